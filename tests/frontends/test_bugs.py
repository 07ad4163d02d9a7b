# ruff: noqa: E501  (the tables read best with one case on each line)
"""The language as people write it, and what is refused."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_moments, bugs, log_density, plan_of
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesbio as bb

NA = np.nan
PLAIN = "model { mu ~ dnorm(0, 0.25); for (i in 1:N) { y[i] ~ dnorm(mu, 4) } }"
PROGRAMS = [path.read_text() for path in sorted(Path(__file__).with_name("programs").glob("*.bug"))]


@pytest.mark.parametrize(
    "text",
    [
        "model;\r\n{\r\n for( i in 1 : N ) {\r\n\ty[i] ~ dnorm(mu,4)\r\n }\r\n mu ~ dnorm( 0.0,2.5E-1)\r\n}\r\n",
        "var y[N], mu;\nmodel Normal { /* a } */ for (i in 1:N) y[i] ~ dnorm(mu, 4); mu ~ dnorm(0, .25); } # done }",
        "data { n <- length(y) }\nmodel { mu ~ dnorm(0, var) var = 1/4 for (i in 1:n) { y[i] ~ dnorm(mu, 2**2) } }",
        "\ufeffmodel { mu \u223c dnorm(1 \u2212 1, 0.25)\u00a0for (T in 0:N-1) { y[T+1] ~ dnorm(mu, 4) I(,) } }",
        "A title, of sorts\n\n" + PLAIN.replace("model", "MODEL"),
        PLAIN + "\n\nData\nlist(N = 2, y = c(1, 3))\nInits\nlist(mu = 0)",
        "model { mu ~ dnorm(0, 0.25); for (i in 1:N) { z[i] <- 2 * y[i] - y[i]; z[i] ~ dnorm(mu, 4) } }",
        "model { mu ~ dnorm(0, 0.25); for (i in c(2, 1)) { l[i] <- logdensity.norm(y[i], mu, 4); o[i] <- 0; o[i] ~ dloglik(l[i]) } }",
        "model { mu ~ dnorm(0, 0.25); for (i in 1:N) { one[i] <- 1; one[i] ~ dbern(dnorm(y[i], mu, 4)) } }",
    ],
)  # fmt: skip
def test_one_model_in_many_hands(text):
    result = log_density(plan_of(bb.parse_bugs(text), {"N": 2, "y": [1, 3]}), {"mu": [1.7]})[0]
    assert result == pytest.approx(stats.norm(0, 2).logpdf(1.7) + stats.norm(1.7, 0.5).logpdf([1, 3]).sum())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7 %% 3 + 7 %/% 2 + (!0)", 5),
        ("v[] %*% t(v[])", np.outer([3, 1, 3], [3, 1, 3])),
        ("rank(v[], 1) + 10 * ranked(v[], 1)", 13),
        ("(v[2] - 1) * log((v[2] - 1) / 3)", 0),
        ("inverse(M[, ], 1, 2)", -1),
        (" + ".join(["v[2]"] * 600), 600),
    ],
)
def test_what_jags_lacks(text, expected):
    constants = plan_of(f"value <- {text}", {"v": [3, 1, 3], "M": [[2, 1], [1, 1]]}).problem.bound.constants
    np.testing.assert_allclose(constants.arrays["value"], expected)


def test_i_censors_an_observation_and_truncates_a_constant_prior():
    plan = plan_of("r ~ dnorm(1, 1) I(0, ); t ~ dexp(r) I(3, ); k ~ dpois(r) I(2, )", {"t": NA, "k": NA})
    expected = stats.truncnorm(-1, np.inf, 1).logpdf(0.5) - 1.5 + stats.poisson(0.5).logsf(1)
    assert log_density(plan, {"r": [0.5]})[0] == pytest.approx(expected)


def test_a_partly_missing_vector_is_predicted_from_the_rest():
    model = bugs("y[1:2] ~ dmnorm.vcov(m[], S[, ])")
    fit = bb.fit(model, data={"y": [2, NA], "m": [0, 0], "S": [[1, 0.5], [0.5, 1]]}, backend="native", seed=0)
    assert_moments(fit, "y[2]", 1, 0.75**0.5)


def test_a_subscript_may_switch_where_the_density_does_not_jump():
    program = "k ~ dunif(0, 3); for (j in 1:2) { b[j] ~ dnorm(0, 1) }; for (i in 1:2) { y[i] ~ dnorm(b[1 + step(i - k)] * (i - k), 1) }"
    plan = plan_of(program, {"y": [1, 3]}).for_engines
    expected = stats.norm.logpdf([0.3, 0.8, 1 + 0.3 * 0.5, 3 - 0.8 * 0.5]).sum() - np.log(3)
    assert log_density(plan, {"k": [1.5], "b": [[0.3, 0.8]]})[0] == pytest.approx(expected)


def test_a_vector_that_is_only_sorted_converges_and_stays_exchangeable():
    model = bugs("for (k in 1:3) { raw[k] ~ dexp(1) }; s <- sort(raw); y ~ dpois(s[1])")
    fit = bb.fit(model, data={"y": 2}, backend="native", seed=0)
    means = 3 / 4 + np.array([0, 1 / 2, 1 / 2 + 1])  # the least is Gamma(3, 4), and the gaps are exponential
    assert fit.converged
    for k in (1, 2, 3):
        assert_moments(fit, f"s[{k}]", means[k - 1])
        assert_moments(fit, f"raw[{k}]", means.mean())


def test_only_the_elements_that_are_defined_are_reported():
    fit = bb.fit(bugs("for (i in 1:2) { for (j in (i+1):3) { d[i, j] <- m * j } }; m ~ dnorm(0, 1)"), seed=0)
    assert list(fit.table) == ["d[1,2]", "d[1,3]", "d[2,3]", "m"]


def test_per_observation_nodes_appear_only_when_monitored():
    model, data = bugs("m ~ dnorm(0, 1); for (i in 1:2) { r[i] <- y[i] - m; y[i] ~ dnorm(m, 1) }"), {"y": [1, 3]}
    assert list(bb.fit(model, data=data).table) == ["m"]
    assert list(bb.fit(model, data=data, monitor="r").table) == ["m", "r[1]", "r[2]"]


def test_every_precision_is_also_shown_as_an_sd():
    assert "precision=0.25), so sd = 2" in repr(bb.parse_bugs(PLAIN))


def test_the_source_does_not_grow_with_the_data(engine):
    def source(rows):
        return bb.code(bb.parse_bugs(PLAIN), engine, data={"N": rows, "y": np.arange(rows)})

    assert source(200_000) == source(5)


@pytest.mark.parametrize(
    ("body", "place", "reason"),
    [
        ("a <- cut(m)", "3, column 6", "stops information"),
        ("D(C[1], t) <- -m * C[1]", "3, column 1", "numerical solver"),
        ("n ~ dpois(3)\ny[1] ~ dnorm(n, 1)", "3, column 1", "no upper limit"),
        ("z[1] ~ dbern(0.5)\nfor (t in 2:30) { z[t] ~ dbern(0.2 + 0.6 * z[t-1]) }\ny[1] ~ dnorm(z[30], 1)", "4, column 19", "coupled"),
        ("y[1] ~ dnorm(step(m), 1)", "3, column 1", "jumps"),
        ("y[1] ~ dnorm(y[1 + step(m)], 1)", "3, column 1", "jumps"),
        ("a ~ dnorm(m, 1) I(0, )", "3, column 1", r"I\(,\) is ambiguous"),
        ("a ~ dnorm(0, 1) I(m, )", "3, column 1", r"I\(,\) is ambiguous"),
        ("a[1] ~ dnorm(0, 1)\na[2] ~ dnorm(0, 1) I(a[1], )", "4, column 1", r"I\(,\) is ambiguous"),
        ("a[1] ~ dnorm(m, 1) I(, a[2])\na[2] ~ dnorm(m, 1) I(a[1], )", "3, column 1", r"I\(,\) is ambiguous"),
        ("y[1] ~ dbern(0.5) T(1, )", "3, column 1", "cannot be truncated"),
        ("y[1] ~ dhyper(5, 6, 8, 2)", "3, column 8", "different arguments in OpenBUGS and JAGS"),
        ("a <- cumulative(y[1], 0)", "3, column 6", "from a single statement"),
        ("for (i in 1:y[3]) { a[i] <- m }", "3, column 21", "subscript of y is 3, but .* from 1 to 2"),
        ("a[y[0]] <- m", "3, column 1", "subscript of y is 0, but .* from 1 to 2"),
        ("for (i in y[1]:2) { a[i] <- w[i] }", "3, column 21", "w is used, but"),
        ("a ~ dnrom(0, 1)", "3, column 5", "Did you mean 'dnorm'"),
        ("a ~ dnorm(0)", "3, column 5", "takes 2 argument"),
        ("a <- exq(m)", "3, column 6", "Did you mean 'exp'"),
        ("a ~ dnorm(0, 1))", "3, column 16", "cannot stand here"),
        ("a[1:2] ~ mv.car(y[], y[], y[], 1)", "3, column 10", "spatial"),
        ("for (i in 1:2) { a <- i }", "3, column 18", "a is defined more than once"),
        ("a <- b\nb <- a + m", "3, column 1", "a depends on itself"),
        ("a[2] <- m\nb <- a[1]", "4, column 1", r"a\[1\] is used, but"),
        ("for (i in 1:3) { y[i] ~ dnorm(m, 1) }", "3, column 18", "subscript of y is 3"),
        ("a[1] <- m\nb <- a[y[2]]", "4, column 1", r"subscript of a is 3 .*y\[2\]"),
        ("z ~ dbern(0.5)\ny[1] ~ dnorm(y[z], 1)", "4, column 1", "subscript of y is 0"),
        ("a <- inprod(y[], y[1:1])", "3, column 1", "lengths do not match"),
        ("for (i in 1:m) { a[i] <- 1 }", "3, column 18", "depends on m, which is not data"),
        ("y[1] <- m", "3, column 1", "the data must not give it"),
        ("a ~ dgamma(0, 1)", "3, column 1", "must be positive"),
        ("a ~ dflat()", "3, column 1", "improper"),
        ("for (i in 1:100000) { for (j in 1:100000) { a[i, j] <- m } }", "3, column 45", "the limit is"),
        ("a <- " + "exp(" * 200 + "m" + ")" * 200, "3, column", "nested more than"),
        ("a <- " + "sd(y[] * " * 14 + "m" + ")" * 14, "3, column 1", "expands to more than"),
    ],
)  # fmt: skip
def test_refusals_give_the_place_and_the_reason(body, place, reason):
    with pytest.raises(bb.InputError, match=f"Line {place}.*{reason}"):
        bb.code(bb.parse_bugs(f"model {{\nm ~ dnorm(0, 1)\n{body}\n}}"), "stan", data={"y": [1, 3]})


def reads_or_is_refused(text):
    try:
        assert bb.parse_bugs(text).declaration.statements
    except bb.InputError as error:
        assert re.match(r"Line \d+, column \d+: ", str(error))


WORDS = [
    "model",
    "data",
    "var",
    "for",
    "in",
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    ",",
    ";",
    ":",
    "<-",
    "~",
    "+",
    "-",
    "*",
    "/",
    "^",
    "%*%",
    "1",
    "2.5",
    "x",
    "y",
    "i",
    "dnorm",
    "dcat",
    "dwish",
    "dinterval",
    "dloglik",
    "sum",
    "rank",
    "c",
    "t",
    "T(",
    "I(",
    "#",
]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.text() | st.lists(st.sampled_from(WORDS)).map(lambda words: "model { " + " ".join(words) + " }"))
def test_any_text_gives_a_model_or_a_located_error(text):
    reads_or_is_refused(text)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_programs_give_a_model_or_a_located_error(seed):
    rng = np.random.default_rng(seed)
    for program in PROGRAMS * 4:
        tokens = re.findall(r"[\w.]+|<-|\n|\S", program)
        for place in rng.integers(len(tokens), size=rng.integers(1, 3)):
            alike = [token for token in tokens + WORDS if token[0].isalnum() == tokens[place][0].isalnum()]
            tokens[place] = rng.choice(alike)
        reads_or_is_refused(" ".join(tokens))
