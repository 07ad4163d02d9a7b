"""The exact backend against published figures, closed forms and SciPy, and on posteriors that it must not vouch for."""

from itertools import pairwise

import numpy as np
import pytest
from bayesbio.backends.exact import backend
from bayesbio.backends.exact.quadrature import quadrature_answer
from helpers import bugs, plan_of
from scipy import integrate, optimize, stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.errors import InputError

LIMITS = ("median", "lower", "upper")
LEVELS = np.array([0.5, 0.025, 0.975])


def exact(model, prior=None, **data):
    model = bugs(model) if isinstance(model, str) and "~" in model else model
    return bb.fit(model, backend="exact", prior=prior, data=data or None, seed=1, progress=False)


def assert_row(row, reference, accuracy=1e-5):
    """To `accuracy` times the interval's width."""
    assert row["mcse_mean"] is None
    expected = [reference.mean(), reference.std(), *reference.ppf(LEVELS)]
    for column, value in zip(("mean", "sd", *LIMITS), expected, strict=True):
        close = pytest.approx(value, abs=accuracy * (expected[4] - expected[3]))
        assert row[column] == (close if np.isfinite(value) else None), column


class Integrated:
    """A density known up to a constant, by adaptive quadrature between the points `breaks`."""

    def __init__(self, kernel, *breaks):
        self.kernel, self.breaks = kernel, np.array(breaks, float)
        self.total = self.integral(lambda x: 1)

    def integral(self, function, upto=np.inf):
        ends = np.unique(self.breaks.clip(max=upto))
        parts = pairwise(ends)
        return sum(integrate.quad(lambda x: function(x) * self.kernel(x), *part, epsabs=1e-14)[0] for part in parts)

    def mean(self):
        return self.integral(lambda x: x) / self.total

    def std(self):
        return np.sqrt(self.integral(lambda x: x * x) / self.total - self.mean() ** 2)

    def ppf(self, levels):
        def excess(x, level):
            return self.integral(lambda _: 1, x) / self.total - level

        return [optimize.brentq(excess, *self.breaks[[0, -1]], args=(level,)) for level in levels]


def bell(x, mean, sd):
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


@pytest.mark.parametrize(
    ("case", "prior", "key", "figures"),
    [
        ("stroke", "ecass2", "theta", {"sd": "0.026737", "hpd_lower": "0.07463", "hpd_upper": "0.17818"}),
        ("ibbens", "vague", "mu", {"mean": "318.278", "lower": "285.618", "upper": "350.938"}),
        ("caries", "gamma", "theta", {"mean": "2.242877", "hpd_lower": "2.19845", "hpd_upper": "2.28743"}),
        ("caries/first-ten", "lognormal", "theta", {"mean": "2.5152", "sd": "0.46592", "upper": "3.5124"}),
        ("osteoporosis", "reference", "beta1", {"sd": "0.004358", "lower": "0.03185", "upper": "0.04895"}),
        ("osteoporosis", "reference", "sigma2", {"mean": "0.08372", "sd": "0.00784", "lower": "0.06975"}),
        ("osteoporosis", "vague", "beta0", {"mean": "0.8130", "sd": "0.1163", "lower": "0.5849"}),
        ("coal-mining", "raftery-akman", "ratio", {"mean": "3.4217", "median": "3.38"}),
        ("coal-mining", "tanner", "lambda", {"mean": "0.9266", "sd": "0.1172", "lower": "0.7104", "upper": "1.1691"}),
    ],
)
def test_headline_figures(case, prior, key, figures):
    """Recomputed from Lesaffre & Lawson (2012), to the digits shown."""
    row = exact(case, prior).table[key]
    assert {column: f"{row[column]:.{len(text.partition('.')[2])}f}" for column, text in figures.items()} == figures
    assert [row[column] for column in ("mcse_mean", "ess_bulk", "ess_tail", "r_hat")] == [None] * 4


def test_probabilities_and_the_marginal_likelihood():
    fit, beta = exact("stroke"), stats.beta(19, 133)
    for event, expected in {
        "theta > 0.2": beta.sf(0.2),
        "0.088 >= theta": beta.cdf(0.088),
        "0.12 < theta < 0.12001": beta.cdf(0.12001) - beta.cdf(0.12),
        "log(theta) < -2.5 or theta / (1 - theta) > 0.25": beta.cdf(np.exp(-2.5)) + beta.sf(0.2),
        "theta == 0.125": 0,
        "theta > -1": 1,
    }.items():
        assert fit.prob(event) == pytest.approx(expected, abs=1e-8), event
    assert fit.exact.log_marginal_likelihood == pytest.approx(stats.betabinom.logpmf(10, 50, 9, 93))
    assert exact("osteoporosis").exact.log_marginal_likelihood is None


def test_a_change_point_against_its_mixture_of_gammas():
    fit = exact("coal-mining", "raftery-akman")
    counts, years = fit.problem.inputs.values["disasters"], np.arange(1, 112)
    early, late = np.cumsum(counts)[:-1] + 0.5, counts.sum() - np.cumsum(counts)[:-1] + 0.5
    logs = -stats.gamma.logpdf(1, early, scale=1 / years) - stats.gamma.logpdf(1, late, scale=1 / (112 - years))
    weights = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    np.testing.assert_allclose(fit.exact.marginals["change_year"].density, weights, atol=1e-8)
    assert fit.prob("change_year <= 1890") == pytest.approx(weights[:40].sum(), abs=1e-8)
    assert [fit.table["change_year"][column] for column in ("mode", *LIMITS)] == [1891, 1890, 1886, 1896]
    ratio = stats.betaprime(early, late, scale=(112 - years) / years)
    assert [weights @ ratio.cdf(fit.table["ratio"][column]) for column in LIMITS] == pytest.approx(LEVELS, abs=1e-6)
    assert stats.kstest(fit["ratio"].ravel(), lambda x: ratio.cdf(x[:, None]) @ weights).pvalue > 1e-4


@pytest.mark.parametrize(
    ("model", "data", "reference"),
    [
        ("t ~ dbeta(0.5, 0.5); y ~ dbin(t, 20)", {"y": 0}, stats.beta(0.5, 20.5)),
        ("t ~ dbeta(0.5, 0.5); y ~ dbin(t, 20)", {"y": 20}, stats.beta(20.5, 0.5)),
        ("t ~ dbeta(1, 1); y ~ dbin(t, 5000000)", {"y": 3849}, stats.beta(3850.0, 4996152.0)),
        ("t ~ dgamma(0.001, 0.001); y ~ dpois(t)", {"y": 0}, stats.gamma(0.001, scale=1 / 1.001)),
        *((f"t ~ dflat(); y ~ dt(t, 4, {df})", {"y": 7}, stats.t(df, 7, 0.5)) for df in (1, 2, 3)),
        ("t ~ dflat(); y ~ ddexp(t, 2)", {"y": 7}, stats.laplace(7, 0.5)),
        ("t ~ dunif(0, 3); y ~ dnorm(t, 1)", {"y": -1}, stats.truncnorm(1, 4, -1)),
        ("t ~ dnorm(0, 1) T(, -2); y ~ dnorm(t, 1)", {"y": 0}, stats.truncnorm(-np.inf, -(8**0.5), 0, 0.5**0.5)),
    ],
)
def test_poles_heavy_tails_kinks_and_bounds(model, data, reference):
    fit = exact(model, **data)
    assert_row(fit.table["t"], reference)
    if reference.ppf(0.01) != 0:  # otherwise the draws underflow
        assert stats.kstest(fit["t"].ravel(), reference.cdf).pvalue > 1e-4


def test_the_hpd_interval_reaches_a_bound_where_the_density_is_highest():
    row = exact("t ~ dbeta(1, 1); y ~ dbin(t, 20)", y=0).table["t"]
    assert (row["hpd_lower"], row["hpd_upper"]) == (0, pytest.approx(1 - 0.05 ** (1 / 21)))


@pytest.mark.parametrize(
    ("model", "y", "kernel", "breaks"),
    [
        ("t ~ dbeta(2, 2); y ~ dnorm(0, t)", 10, lambda t: 6 * t * (1 - t) * bell(10, 0, t**-0.5), (0, 0.2, 1)),
        ("t ~ dnorm(1, 0.25); y ~ dnorm(t * t, 4)", 4, lambda t: bell(t, 1, 2) * bell(4, t * t, 0.5), (-4, 0, 4)),
        (
            "t ~ dnorm(10, 1.0E-4); y ~ dnorm(t * t, 1.0E-4)",
            10_000,
            lambda t: bell(t, 10, 100) * bell(10_000, t * t, 100),
            (-110, -90, 90, 110),
        ),
    ],
)
def test_one_or_two_modes_against_adaptive_quadrature(model, y, kernel, breaks):
    fit, reference = exact(model, y=y), Integrated(kernel, *breaks)
    assert_row(fit.table["t"], reference)
    assert fit.exact.log_marginal_likelihood == pytest.approx(np.log(reference.total), abs=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_a_narrow_spike_in_the_prior_is_integrated_or_declined(seed):
    rng = np.random.default_rng(seed)
    place, width = rng.uniform(-2, 2), 10 ** rng.uniform(-7, -1)
    model = bb.Model()
    prior = dist.Mixture(weights=[0.1, 0.9], components=[dist.Normal(mean=place, sd=width), dist.Normal(mean=0, sd=2)])
    model.observe("y", dist.Logistic(location=model.parameter("t", prior), scale=1))
    if reason := backend.declines(plan_of(model, {"y": [0.3]}, True)):
        assert "narrow peak" in reason and width < 0.01
        return
    reference = Integrated(
        lambda t: (0.1 * bell(t, place, width) + 0.9 * bell(t, 0, 2)) / np.cosh((t - 0.3) / 2) ** 2,
        *(-20, place - 9 * width, place + 9 * width, 20),
    )
    assert_row(exact(model, y=[0.3]).table["t"], reference)


def test_a_mixture_of_conjugate_priors():
    """Lesaffre & Lawson (2012), Example V.3, with the second parameters as scales."""
    parts = [dist.Gamma(shape=a, scale=b) for a, b in [(2.5, 1.75), (3.8, 0.67), (6, 0.3)]]
    fit = exact("caries/first-ten", {"theta": dist.Mixture(weights=[0.15, 0.30, 0.55], components=parts)})
    assert fit.algorithm.startswith("closed form")
    assert (round(fit.table["theta"]["mean"], 4), round(fit.table["theta"]["sd"] ** 2, 5)) == (2.4991, 0.21659)


def test_a_robust_prior_with_two_distant_modes():
    model = bb.Model()
    prior = dist.Mixture(weights=[3, 1], components=[dist.Normal(mean=0, sd=0.01), dist.Normal(mean=9, sd=0.5)])
    model.observe("y", dist.Normal(mean=model.parameter("t", prior), sd=3))
    reference = Integrated(lambda t: (3 * bell(t, 0, 0.01) + bell(t, 9, 0.5)) * bell(5, t, 3), -0.1, 0.1, 5, 13)
    assert_row(exact(model, y=[5]).table["t"], reference)


@pytest.mark.parametrize("seed", range(4))
def test_quadrature_in_three_dimensions_reproduces_a_closed_form(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(26, 4, size := rng.integers(20, 200))
    data = {"N": size, "x": x, "y": 10 ** rng.uniform(-2, 2) * (1 + 0.1 * x + rng.normal(size=size))}
    model = (
        "tau ~ dgamma(2, 0.1); sigma <- 1 / sqrt(tau); a ~ dnorm(0, tau / 1000); b ~ dnorm(0, tau);"
        "at30 <- a + 30 * b; for (i in 1:N) { y[i] ~ dnorm(a + b * x[i], tau) }"
    )
    closed, grid = exact(model, **data), quadrature_answer(plan_of(model, data, True))
    assert closed.algorithm == "closed form"
    assert grid.log_evidence == pytest.approx(closed.exact.log_marginal_likelihood, abs=1e-7)
    for key, row in closed.table.items():
        assert grid.marginals[key].row(0.95) == pytest.approx(row, abs=1e-4 * row["sd"]), key


def test_group_effects_that_are_integrated_out_leave_the_marginal_likelihood():
    y, sd = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
    fit = exact(
        "m ~ dnorm(0, 1.0E-4); s ~ dunif(0, 100);"
        "for (i in 1:8) { t[i] ~ dnorm(m, 1 / (s * s)); y[i] ~ dnorm(t[i], 1 / (sd[i] * sd[i])) }",
        y=y,
        sd=sd,
    )

    def kernel(s):
        covariance = np.diag(s * s + sd * sd) + 1e4
        return 1e14 * np.exp(-y @ np.linalg.solve(covariance, y) / 2) / np.sqrt(np.linalg.det(2 * np.pi * covariance))

    reference = Integrated(kernel, 0, 20, 100)
    assert_row(fit.table["s"], reference)
    assert fit.exact.log_marginal_likelihood == pytest.approx(np.log(reference.total / 1e16), abs=1e-7)
    assert fit.table["t[1]"]["mcse_mean"] > 0


def test_functions_of_two_conjugate_rates():
    fit = exact(
        "a ~ dgamma(2, 1); b ~ dgamma(0.5, 1); y ~ dpois(a); z ~ dpois(b); r <- a / b; more <- step(a - b)", y=4, z=1
    )
    assert_row(fit.table["r"], stats.betaprime(6, 1.5))  # it has a mean but no variance
    assert abs(fit.table["more"]["mean"] - stats.betaprime.sf(1, 6, 1.5)) < 5 * fit.table["more"]["mcse_mean"]


@pytest.mark.parametrize("formula", [lambda t: t * t, lambda t: fn.maximum(t, 0), lambda t: 1 / t])
def test_a_function_that_turns_back_or_has_an_atom_comes_from_the_draws(formula):
    model = bb.Model()
    t = model.parameter("t", dist.Logistic(location=0, scale=1))
    model.observe("y", dist.Normal(mean=t, sd=1))
    model.derive("f", formula(t))
    assert list(exact(model, y=[0.4]).exact.marginals) == ["t"]


def test_discrete_parameters_alone_are_enumerated():
    fit = exact("for (i in 1:2) { k[i] ~ dcat(w[]); y[i] ~ dpois(k[i]) }", w=[1, 1, 2], y=[2, 0])
    joint = np.array([0.25, 0.25, 0.5]) * stats.poisson.pmf([[2], [0]], [1, 2, 3])
    for key, row in zip(("k[1]", "k[2]"), joint, strict=True):
        np.testing.assert_allclose(fit.exact.marginals[key].density, row / row.sum())
    assert fit.exact.log_marginal_likelihood == pytest.approx(np.log(joint.sum(axis=1)).sum())


LOGISTIC = "a ~ dflat(); b ~ dflat(); for (i in 1:6) { logit(p[i]) <- a + b * x[i]; y[i] ~ dbern(p[i]) }"
SCREENING = "p ~ dbeta(1, 1); se ~ dbeta({}); sp ~ dbeta({}); y ~ dbin(p * se + (1 - p) * (1 - sp), 868)"


@pytest.mark.parametrize(
    ("model", "data", "reason"),
    [
        (LOGISTIC, {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 0, 1, 1, 1]}, "improper"),
        (LOGISTIC, {"x": [1, 2, 3, 3, 4, 5], "y": [0, 0, 0, 1, 1, 1]}, "improper"),
        ("t ~ dflat(); y ~ dbin(0.1 + 0.8 * ilogit(t), 400)", {"y": 200}, "improper"),  # a plateau far below the mode
        (SCREENING.format("1, 1", "1, 1"), {"y": 496}, "ridge"),
        (SCREENING.format("21, 12", "32, 4"), {"y": 496}, "ridge"),
        ("t ~ dnorm(10, 1.0E-4); y ~ dnorm(t * t, 1)", {"y": 10_000}, "distant modes"),
        ("t ~ dgamma(2, 1); y ~ dunif(0, t)", {"y": 1}, "drops to zero"),
        ("t ~ dbeta(1, 0.01); y ~ dnorm(t, 1)", {"y": 1}, "cannot be computed"),  # most of it rounds to one
        ("for (i in 1:4) { t[i] ~ dlogis(0, 1) } y ~ dnorm(sum(t[]), 1)", {"y": 1}, "4 continuous dimensions"),
    ],
)
def test_what_cannot_be_vouched_for_is_declined(model, data, reason):
    with pytest.raises(InputError, match=f"declines.*{reason}"):
        exact(model, **data)


def test_auto_reports_a_posterior_that_is_proved_improper():
    with pytest.raises(InputError, match="posterior of theta is improper"):
        bb.fit("caries", prior={"theta": dist.PowerLaw(exponent=-1)}, data={"dmft": [0, 0]}, progress=False)
