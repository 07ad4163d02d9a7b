"""Idioms of published programs, against densities written out in SciPy."""

import numpy as np
import pytest
from helpers import assert_moments, bugs, log_density, plan_of
from scipy import stats

import bayesbio as bb

NA = np.nan
normal = stats.norm.logpdf
CUT_POINTS = """
    a[1] ~ dunif(0, 1) I(, a[2]); a[4] ~ dunif(0, 1) I(a[3], 0.5)
    for (k in 2:3) { a[k] ~ dunif(0, 1) I(a[k - 1], a[k + 1]) }
"""


def test_cut_points_that_bound_each_other_keep_their_own_priors():
    plan = plan_of("a[1] ~ dnorm(1, 1) I(, a[2]); a[2] ~ dnorm(2, 4) I(a[1], ); y ~ dnorm(a[2], 1)", {"y": 3})
    points = dict(zip((step.name for step in plan.program.parameters), ([0.3], [0.9]), strict=True))
    assert log_density(plan, points)[0] == pytest.approx(normal([0.3, 0.9, 3], [1, 2, 0.9], [1, 0.5, 1]).sum())


def test_a_new_prior_keeps_its_own_truncation_beside_the_programs_bounds():
    prior = "s ~ ScaledInverseChiSquared(df=4, variance=3).truncated(upper=5)"
    row = bb.fit(bugs("s ~ dnorm(0, 1) I(1, ); y ~ dnorm(0 * s, 1)"), prior=prior, data={"y": 0}).table["s"]
    assert row["mean"] == pytest.approx(stats.invgamma(2, scale=6).expect(lb=1, ub=5, conditional=True), rel=1e-4)


@pytest.mark.slow
def test_cut_points_that_bound_each_other_are_order_statistics(engine):
    fit = bb.fit(bugs(CUT_POINTS), backend=engine, seed=0)
    assert fit.converged
    for k in (1, 2, 3, 4):
        reference = stats.beta(k, 5 - k, scale=0.5)
        assert_moments(fit, f"a[{k}]", reference.mean(), reference.std())


def test_cut_points_with_no_stated_order_find_a_start():
    program = """
        for (k in 2:5) { cut[k] ~ dnorm(k + 0.5, 0.25) }
        for (k in 1:5) { p[k] <- max(0, pnorm(cut[k + 1], 4, 0.25) - pnorm(cut[k], 4, 0.25)) }
        for (i in 1:5) { y[i] ~ dcat(p[]) }
    """
    plan = plan_of(program, {"y": [1, 2, 3, 4, 5], "cut": [1.5, NA, NA, NA, NA, 6.5]})
    (cuts,) = plan.start.constrained(plan.start.modes[0].point[None]).values()
    assert (np.diff([1.5, *cuts[0], 6.5]) > 0).all()


def test_a_forecast_from_a_moving_average_stays_out_of_the_density():
    program = """
        b ~ dnorm(0, 1); e[1] <- 0
        for (t in 2:4) { y[t] ~ dnorm(m[t], 1); m[t] <- b * e[t - 1]; e[t] <- y[t] - m[t] }
    """
    result = log_density(plan_of(program, {"y": [0, 1, 3, NA]}), {"b": [0.4]})[0]
    assert result == pytest.approx(normal([0.4, 1, 3 - 0.4]).sum())


def test_a_loop_that_never_runs_needs_no_data():
    program = "m ~ dnorm(0, 1); for (i in 1:n) { y[i] ~ dnorm(m, 1) }; for (i in (n + 1):N) { y[i] ~ dnorm(m, w[i]) }"
    result = log_density(plan_of(program, {"y": [1, 3], "n": 2, "N": 2}), {"m": [0.4]})[0]
    assert result == pytest.approx(normal([0.4, 0.6, 2.6]).sum())


def test_an_empty_range_adds_nothing_and_multiplies_by_one():
    program = """
        for (i in 1:2) { q[i] ~ dnorm(0, 1); y[i] ~ dnorm(prod(q[i:(i - 1)]) * q[i] + sum(e[1:n]), 1) }
        for (j in 1:n) { e[j] <- q[1] }
    """
    result = log_density(plan_of(program, {"y": [1, 3], "n": 0}), {"q": [[0.4, 0.5]]})[0]
    assert result == pytest.approx(normal([0.4, 0.5, 0.6, 2.5]).sum())


def test_a_ragged_mean_may_include_a_missing_value():
    program = """
        for (i in 1:5) { y[i] ~ dnorm(0, 1) }
        for (j in 1:2) { z[j] ~ dnorm(mean(y[from[j]:(from[j + 1] - 1)]), 1) }
    """
    plan = plan_of(program, {"y": [1, NA, 2, 3, 7], "from": [1, 3, 6], "z": [0, 0]})
    (missing,) = plan.program.parameters
    assert log_density(plan, {missing.name: [[0.4]]})[0] == pytest.approx(normal([1, 0.4, 2, 3, 7, 0.7, 4]).sum())


@pytest.mark.parametrize(
    "backend",
    ["evaluator", "native", *(pytest.param(name, marks=pytest.mark.slow) for name in ("pymc", "numpyro", "stan"))],
)
def test_tables_with_different_margins(backend):
    y, first, events = np.array([[0, 1, 4, 6], [10, 4, 9, 6], [0, 3, 5, 9]])
    model = bb.Model("tables")
    odds_ratio = bb.fn.exp(model.parameter("b", bb.dist.Normal(mean=0, sd=1)))
    margins = {"n1": model.data("first"), "n2": 5, "events": model.data("events")}
    model.observe("y", bb.dist.Hypergeometric(**margins, odds_ratio=odds_ratio))
    plan = plan_of(model, {"y": y, "first": first, "events": events})
    expected = normal(0.4) + stats.nchypergeom_fisher.logpmf(y, first + 5, first, events, np.exp(0.4)).sum()
    assert log_density(plan, {"b": [0.4]}, backend)[0] == pytest.approx(expected)


def test_the_geometric_counts_trials():
    result = log_density(plan_of("p ~ dunif(0, 1); y ~ dgeom(p)", {"y": 3}), {"p": [0.4]})[0]
    assert result == pytest.approx(np.log(0.6 * 0.6 * 0.4))


def test_functions_of_a_node_use_its_own_distribution():
    program = """
        for (i in 1:2) { y[i] ~ dnorm(i, 4) }
        for (j in 1:2) { f[j] <- density(y[j], 0.5); F[j] <- cumulative(y[3 - j], y[j]); D[j] <- deviance(y[j], y[j]) }
    """
    arrays = plan_of(program, {"y": [1.2, 3]}).problem.bound.constants.arrays
    np.testing.assert_allclose(arrays["f"], stats.norm([1, 2], 0.5).pdf(0.5))
    np.testing.assert_allclose(arrays["F"], stats.norm([2, 1], 0.5).cdf([1.2, 3]))
    np.testing.assert_allclose(arrays["D"], -2 * normal([1.2, 3], [1, 2], 0.5))


CENSORED = "for (i in 1:3) { c[i] ~ dinterval(t[i], limit[i]); t[i] ~ dexp(r) }; r ~ dexp(1)"


@pytest.mark.parametrize("program", [CENSORED, CENSORED.replace("; t[i] ~", "}; for (j in 1:3) { t[j] ~")])
def test_dinterval_in_the_same_loop_or_another(program):
    plan = plan_of(program, {"c": [0, 1, 0], "t": [1, NA, NA], "limit": [2, 3, 4]})
    exponential = stats.expon(scale=1 / 0.4)
    assert log_density(plan, {"r": [0.4]})[0] == pytest.approx(
        -0.4 + exponential.logpdf(1) + exponential.logsf(3) + exponential.logcdf(4)
    )


def test_dinterval_is_shown_as_censoring():
    shown = " ".join(repr(bugs(CENSORED)).split())
    assert "censored where missing: above limit[i] if c[i] > 0, at most limit[i] if c[i] < 1" in shown


PROGRAM = "model { mu ~ dnorm(0, 0.25); y ~ dnorm(mu, 4) }\n"


@pytest.mark.parametrize(
    "document",
    [
        PROGRAM + "Data\nlist(y = 1)\nInits\nlist(mu = 9)",
        PROGRAM + "# Data\nlist(y = 1)\n#Initial values (2 chains)\n#chain 1\nlist(mu = 9)\nlist(mu = 8)",
        "A title\nData: list(y = 1)\n" + PROGRAM + "Inits list(mu = 9)",
    ],
)
def test_a_document_supplies_its_own_data_unless_others_are_given(document, tmp_path):
    (path := tmp_path / "model.txt").write_text(document)
    assert bb.fit(path).table["mu"]["mean"] == pytest.approx(4 / 4.25)
    assert bb.fit(path, data={"y": 2}).table["mu"]["mean"] == pytest.approx(8 / 4.25)


@pytest.mark.parametrize("rest", ["list(mu = 9)", "Inits\nlist(mu = 9)", "Data (none)\nInits\nlist(mu = 9)"])
def test_initial_values_are_never_taken_for_data(rest):
    assert bb.parse_bugs(PROGRAM + rest).attached_data() is None


def test_statements_after_the_closing_brace_are_not_passed_over():
    with pytest.raises(bb.InputError, match="Line 2, column 1"):
        bb.parse_bugs(PROGRAM + "initial ~ dnorm(0, 1)")
