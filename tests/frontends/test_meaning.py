"""Programs and data that could be read in two ways."""

import numpy as np
import pandas as pd
import pytest
import rdata
from helpers import bugs, log_density, plan_of
from scipy import stats

import bayesbio as bb
from bayesbio.cli import main
from bayesbio.errors import InputError

BINOMIAL = "p ~ dbeta(1, 1); for (i in 1:3) { r[i] ~ dbin(p, n[i]) }"
NORMAL = "mu ~ dnorm(0, 1.0E-6); tau ~ dgamma(1, 1); for (i in 1:3) { y[i] ~ dnorm(mu, tau) }"


def value_of(program, data):
    return plan_of(program, data).problem.bound.constants.arrays["value"]


def saved(folder, text, name="data.txt"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("backend", ["evaluator", "native", "numpyro", "pymc", "stan"])
def test_equals_of_a_parameter_on_each_backend(backend):
    program = """mu ~ dnorm(0, 1); k ~ dcat(w[]); shift[1] <- 0; shift[2] <- 5
        y ~ dnorm(mu + shift[1 + equals(k * 0.1, 0.3)] + equals(3 * mu, 0.3) + round(-k / 2), 1)"""
    plan = plan_of(program, {"w": [1, 1, 1], "y": 4})
    mu = np.array([0.1, 0.1 + 1e-8])
    means = np.add(mu, [1, 0])[:, None] + [0, -1, 4]
    expected = stats.norm.logpdf(mu) + np.log(stats.norm.pdf(4, means).mean(axis=1))
    assert np.diff(log_density(plan, {"mu": mu}, backend)) == pytest.approx(np.diff(expected))


@pytest.mark.parametrize("levels", [["3", "1", "2"], ["low", "unused", "high"]])
def test_an_r_factor_is_passed_as_its_codes(tmp_path, levels):
    dump = f'dose <- structure(c(3L, 1L, 3L), levels = c("{'", "'.join(levels)}"), class = "factor")'
    rdata.write_rds(tmp_path / "d.rds", pd.DataFrame({"dose": pd.Categorical.from_codes([2, 0, 2], levels)}))
    for source in (saved(tmp_path, dump, "d.R"), tmp_path / "d.rds"):
        np.testing.assert_array_equal(value_of("for (i in 1:3) { value[i] <- dose[i] }", source), [3, 1, 3])


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("value <- sum(x[1:N-1])", 11),  # JAGS would read x[0]
        ("value <- sum(x[N+1:N+1])", 1000),  # and here x[5]
        ("value <- inprod(x[1:N+1], x[1:N])", 101010),
        ("value <- inprod(x[1:N+1], x[1:4])", 1010101),
        ("value <- sum(x[1:N+1]) * 1^2", 1110),  # only JAGS has ^
        ("value <- sum(x[1:N+1]); z ~ dflat()", 1111),  # and only WinBUGS has dflat
        ("value <- sum(x[1:(N+1)])", 1111),
        ("value <- sum(x[(1:N)+1])", 1110),
        ("value <- sum(x[(N-1):N])", 110),
        ("value <- sum(x[(1:(N)+(1))]) * length(x)", 4440),
        ("for (i in 1:N+1) { d[i] <- x[i] - x[i-1] }; value <- sum(d[2:4])", 999),
    ],
)
def test_a_range_is_settled_by_the_rest_of_the_program(program, expected):
    assert value_of(program, {"x": [1, 10, 100, 1000], "N": 3}) == expected


def test_a_range_that_nothing_settles_is_refused():
    with pytest.raises(InputError, match=r"1:N\+1 means 1:\(N\+1\) in WinBUGS, but \(1:N\)\+1 in JAGS"):
        value_of("value <- sum(x[1:N+1])", {"x": [1, 10, 100, 1000], "N": 3})


@pytest.mark.parametrize(
    ("more", "data", "hint"),
    [
        ("", {"events": [1, 2, 3]}, "r=events"),
        ("", {"R": [1, 2, 3], "id": [1, 2, 3]}, "r=R"),
        ("q ~ dbeta(1, 1); for (i in 1:3) { s[i] ~ dbin(q, n[i]) }", {"r": [1, 2, 3], "t": [1, 2, 3]}, "s=t"),
        ("for (i in 1:3) { r.2[i] ~ dbin(p, n[i]) }", {"r": [1, 2, 3], "r2": [1, 2, 3]}, "r.2=r2"),
    ],
)
def test_a_misnamed_outcome_is_refused(more, data, hint):
    with pytest.raises(InputError, match=f"--column {hint}"):
        plan_of(f"{BINOMIAL}; {more}", {"n": [9, 9, 9]} | data)


def test_a_replicate_beside_an_unused_column_is_no_misnamed_outcome():
    program = bugs(BINOMIAL + "for (i in 1:3) { r.rep[i] ~ dbin(p, n[i]) }")
    fit = bb.fit(program, data={"n": [9, 9, 9], "r": [1, 2, 3], "id": [1, 2, 3]}, progress=False)
    assert fit.table["p"]["mean"] == pytest.approx(7 / 29)


@pytest.mark.parametrize(
    ("data", "options"), [("", []), (", r = c(NA, NA, NA)", []), (", events = c(1, 2, 3)", ["--set", "r=NA"])]
)
def test_a_run_without_observations_is_headed_as_the_prior(tmp_path, capsys, data, options):
    model, data = saved(tmp_path, f"model {{ {BINOMIAL} }}", "m.bug"), saved(tmp_path, f"list(n = c(9, 9, 9){data})")
    assert main(["run", str(model), "--data", str(data), "--prob", "p > 0.5", *options]) == 0
    printed = capsys.readouterr().out
    assert "Prior, with" in printed
    assert "Posterior" not in printed


@pytest.mark.parametrize(
    "text",
    [
        "# Data\ny[]\n1\n2\n4\nEND\n\n# Inits\nlist(tau = 1)",
        "list(y = c(1, 2, 4))\n## -- Initial values for chain 1 --\nlist(tau = 1)\nlist(tau = 2)",
        "# starting values\ntau <- 1\n# The data\n# initial weights\ny <- c(1, 2, 4)",
        "my.data <- list(y = c(1, 2, 4))\nmy.inits <- list(tau = 1)",
        "list(\n# inits are elsewhere\ny = c(1, 2, 4))",
    ],
)
def test_initial_values_under_a_heading_are_not_data(tmp_path, text):
    assert plan_of(NORMAL, saved(tmp_path, text)).problem.inputs.values.keys() == {"y"}


@pytest.mark.parametrize(
    "texts",
    [
        ["y[]\n1\n2\n4\nEND\nlist(tau = 1)"],
        ["list(y = c(1, 2, 4))", "list(mu = 0, tau = 1)"],
        ["y\n1\n2\n4", '{"mu": 0}'],
        ["y <- c(1, 2, 4)\nstart <- list(mu = 0)"],
    ],
)
def test_initial_values_without_a_heading_are_refused(tmp_path, texts):
    with pytest.raises(InputError, match="look like initial values"):
        plan_of(NORMAL, [saved(tmp_path, text, f"{number}.txt") for number, text in enumerate(texts)])


def test_a_parameter_among_the_data_is_fixed_as_in_jags(tmp_path):
    problem = plan_of(NORMAL, saved(tmp_path, "list(y = c(1, 2, 4), tau = 2)")).problem
    assert problem.inputs.values["tau"] == 2
    assert "tau has a prior, but the data give its value" in problem.data.notes[0]


@pytest.mark.parametrize(("step", "shift"), [("{0} + 0.001", 1.5), ("({0} + {0}) / 2", 0)])
def test_a_long_chain_of_definitions(step, shift):
    chain = "\n".join(f"a{k + 1} <- {step.format(f'a{k}')}" for k in range(1500))
    fit = bb.fit(bugs(f"a0 ~ dnorm(0, 1); {chain}; y ~ dnorm(a1500, 1)"), data={"y": 3}, seed=1, progress=False)
    assert fit.table["a0"]["mean"] == pytest.approx((3 - shift) / 2, abs=1e-6)
    assert fit.table["a1500"]["mean"] == pytest.approx((3 + shift) / 2, abs=0.05)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x" + " - x - x + x" * 500, -998),
        ("x" + " / x / x * x" * 500, 2.0**-499),
        ("max(x" + ", x - 1" * 1500 + ")", 2),
    ],
    ids=["differences", "ratios", "arguments"],
)
def test_a_long_expression(text, expected):
    assert value_of(f"value <- {text}", {"x": 2}) == expected


def test_a_deep_expression_is_refused_with_its_place():
    with pytest.raises(InputError, match=r"Line 1.*deep"):
        bugs("x ~ dnorm(0, 1); y <- " + "(" * 20 + "x" + (" - x" * 12 + ")") * 20)
