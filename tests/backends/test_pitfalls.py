# ruff: noqa: E501  (the tables read best with one case on each line)
"""Small inputs on which Bayesian tools have gone wrong, with their right values, on every engine.

The models share no names, so that each engine compiles them once, together.
"""

from functools import cache

import mpmath
import numpy as np
import pytest
from helpers import assert_moments, bugs, log_density, plan_of
from scipy import special, stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.model.compilation.density import value_and_gradient

NA = np.nan
# kind: (program, data, the mean and SD of some elements)
POSTERIORS = {
    "precision": ("mu ~ dnorm(0, 0.25); y1 ~ dnorm(mu, 4)", {"y1": 1}, {"mu": (0.941176, 0.485071)}),
    "truncation": ("l ~ dgamma(2, 1); y2 ~ dexp(l) T(3,)", {"y2": 4}, {"l": (1.5, 3**0.5 / 2)}),
    "censoring": ("k ~ dgamma(2, 1); y3 ~ dexp(k); time ~ dexp(k) C(3,)", {"y3": 1, "time": NA}, {"k": (0.6, 3**0.5 / 5)}),
    "support": ("t ~ dbeta(2, 2); y4 ~ dnorm(0, t)", {"y4": 10}, {"t": (0.048947, None)}),
    "flat prior": ("m ~ dflat(); for (i in 1:2) { y5[i] ~ dnorm(m, 1) }", {"y5": [1, 3]}, {"m": (2, 0.707107)}),
    "missing value": (
        "c ~ dnorm(0, 1); for (i in 1:3) { y[i] ~ dnorm(c, 1) }",
        {"y": [1, NA, 3]},
        {"c": (1.333333, 0.577350), "y[2]": (1.333333, 1.154701)},
    ),
    "reserved names": (
        "lower ~ dbeta(1, 1); reject ~ dbin(lower, offset); lambda <- 2 * lower; a.b <- lower + 1; a_b <- lower + 2",
        {"reject": 3, "offset": 10},
        {"lower": (1 / 3, None), "lambda": (2 / 3, None), "a.b": (4 / 3, None), "a_b": (7 / 3, None)},
    ),
    "a tiny spread about a large mean": ("big ~ dflat(); y7 ~ dnorm(big, 1.0E6)", {"y7": 1e6}, {"big": (1e6, 1e-3)}),
}  # fmt: skip


@cache
def joint_fit(engine):
    programs, datas, _ = zip(*POSTERIORS.values(), strict=True)
    return bb.fit(
        bugs("; ".join(programs)),
        data={key: value for data in datas for key, value in data.items()},
        backend=engine,
        seed=0,
    )


@pytest.mark.parametrize("kind", POSTERIORS)
def test_posteriors(kind, engine):
    for key, (mean, sd) in POSTERIORS[kind][2].items():
        assert_moments(joint_fit(engine), key, mean, sd)


def test_supports_and_observations(engine):
    fit = joint_fit(engine)
    assert fit.converged
    assert ((fit["t"] > 0) & (fit["t"] < 1)).all()
    assert (fit["time"] > 3).all()
    assert fit.keys("y") == ["y[2]"]
    np.testing.assert_allclose(fit.log_likelihood()["y"], stats.norm(fit["c"][..., None]).logpdf([1, 3]))
    np.testing.assert_allclose(fit.log_likelihood()["time"][..., 0], -3 * fit["k"])


DENSITIES = """
    for (k in 1:5) { s[k] ~ dflat() }
    weibull ~ dweib(2, s[1]); gamma ~ dgamma(3, s[2]) T(, 1000); rare ~ dbin(s[3], 5000000); late ~ dweib(2, s[4]) C(10,)
    all ~ dbin(s[5], 4)
"""


@pytest.mark.parametrize("backend", ["evaluator", "pymc", "numpyro", "stan"])
def test_densities(backend):
    plan = plan_of(DENSITIES, {"weibull": 0.7, "gamma": 300, "rare": 3849, "late": NA, "all": 4})
    assert log_density(plan, {"s": [[3, 0.01, 0.00077, 3, 1]]}, backend)[0] == pytest.approx(
        -0.034915 - 6.098320 - 5.046489 - 300, abs=2e-6
    )
    if backend != "stan":  # which raises instead, and so rejects the point too
        assert not log_density(plan, {"s": [[3, 0.01, 0.00077, 3, 1.1]]}, backend)[0] > -np.inf


def test_the_gradient_of_a_far_log_survival():
    plan = plan_of("b ~ dflat(); t ~ dweib(2, b) C(10,)", {"t": NA})
    assert value_and_gradient(plan.program, np.array([[3.0]])) == pytest.approx((-300, -100))


def test_a_log_link_on_a_large_covariate_does_not_stick(engine):
    """From the engines' own starting points, chains stay far from the mode with no divergence to show it."""
    x = np.linspace(10, 376, 30)
    y = np.random.default_rng(0).poisson(np.exp(0.5 + 0.008 * x))
    model = bb.Model()
    a, b = (model.parameter(name, dist.Flat()) for name in "ab")
    model.observe("y", dist.Poisson(mean=fn.exp(a + b * model.data("x"))))
    fit = bb.fit(model, data={"x": x, "y": y}, backend=engine, seed=0)
    slopes = np.linspace(0.004, 0.012, 2001)  # with `a` integrated out in closed form
    heights = slopes * (x @ y) - y.sum() * np.log(np.exp(np.outer(slopes, x)).sum(axis=1))
    assert fit.converged
    assert_moments(fit, "b", np.average(slopes, weights=np.exp(heights - heights.max())))


def test_an_improper_posterior_is_not_passed_off_as_converged():
    model = bb.Model()
    model.observe("y", dist.Bernoulli(p=fn.inv_logit(model.parameter("b", dist.Flat()) * model.data("x"))))
    assert not bb.fit(
        model, data={"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}, backend="stan", seed=0, draws=300, warmup=150
    ).converged


def test_two_distant_modes_get_their_shares():
    fit = bb.fit(bugs("m ~ dnorm(0, 0.01); y ~ dnorm(m * m, 100)"), data={"y": 9}, backend="stan", seed=0)
    assert fit.converged
    assert "separate modes" in fit.verdict.warnings[0]
    assert_moments(fit, "m", 0)


@pytest.mark.slow
def test_gradients_in_the_shape_of_a_censored_or_truncated_distribution(engine):
    """JAX has no derivative of the incomplete beta function in its shapes, and Stan's gamma tail has none far out."""
    program = """
        shape ~ dgamma(4, 1); df ~ dgamma(4, 1); size ~ dgamma(4, 1)
        for (i in 1:3) { g[i] ~ dgamma(shape, 1) C(limit[i], ); t[i] ~ dt(0, 1, df) C(limit[i], ); y[i] ~ dnegbin(0.6, size) T(1, ) }
    """
    data = {"g": [2, NA, NA], "t": [2, NA, NA], "limit": [0, 3, 900], "y": [1, 1, 4]}
    fit, grid = bb.fit(bugs(program), data=data, backend=engine, seed=0), np.linspace(0.001, 40, 4000)
    far_gamma = [float(mpmath.log(mpmath.gammainc(shape, 900, mpmath.inf, regularized=True))) for shape in grid]
    likelihoods = {
        "shape": stats.gamma(grid).logpdf(2) + stats.gamma(grid).logsf(3) + far_gamma,
        "df": stats.t(grid).logpdf(2) + stats.t(grid).logsf(3) + stats.t(grid).logsf(900),
        "size": stats.nbinom(grid, 0.6).logpmf([[1], [1], [4]]).sum(axis=0) - 3 * stats.nbinom(grid, 0.6).logsf(0),
    }
    for name, heights in likelihoods.items():
        assert_moments(fit, name, grid @ special.softmax(heights + stats.gamma(4).logpdf(grid)))
    assert not fit.verdict.divergences
    assert fit.stats["n_steps"].mean() < 15


@pytest.mark.slow
def test_a_thin_tail_gets_its_share_of_the_draws():
    """By importance sampling from the prior, 2.74% of this posterior lies on a narrow ridge below 0.3."""
    shares = [bb.fit("strongyloides", seed=seed, progress=False).prob("prevalence < 0.3") for seed in range(30)]
    assert np.mean(shares) == pytest.approx(0.0274, abs=4 * np.std(shares) / 30**0.5)
