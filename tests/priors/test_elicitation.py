"""Elicited priors, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

import bayesbio as bb
from bayesbio import dist, priors

SCIPY = {
    "Beta": stats.beta,
    "Gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "InverseGamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
    "LogNormal": lambda meanlog, sdlog: stats.lognorm(sdlog, scale=np.exp(meanlog)),
    "Normal": stats.norm,
    "Logistic": stats.logistic,
    "Cauchy": stats.cauchy,
    "Exponential": lambda rate: stats.expon(scale=1 / rate),
    "HalfNormal": lambda sd: stats.halfnorm(scale=sd),
    "HalfCauchy": lambda scale: stats.halfcauchy(scale=scale),
}
POSITIVE = ["Gamma", "InverseGamma", "LogNormal"]
LOCATED = ["Normal", "Logistic", "Cauchy"]


def frozen(prior):
    return SCIPY[prior.family](*(term.expr.value for term in prior.arguments.values()))


@pytest.mark.parametrize(
    ("family", "lower", "upper"),
    [("Beta", *pair) for pair in [(0.05, 0.2), (1e-6, 2e-6), (0.001, 0.9999), (0.499, 0.501), (1e-12, 0.5)]]
    + [(family, *pair) for family in POSITIVE for pair in [(1, 3), (1e-7, 1e-2), (1000, 1001), (1e-4, 1e6)]]
    + [(family, *pair) for family in LOCATED for pair in [(-3, 1), (1e6, 1e6 + 0.01), (-1e-8, 1e-8)]],
)
@pytest.mark.parametrize("level", [0.5, 0.95])
def test_an_interval_is_reproduced(family, lower, upper, level):
    prior = priors.from_interval(family, lower=lower, upper=upper, level=level)
    assert frozen(prior).cdf([lower, upper]) == pytest.approx([(1 - level) / 2, (1 + level) / 2], abs=1e-4)


@pytest.mark.parametrize("family", ["Exponential", "HalfNormal", "HalfCauchy"])
def test_one_quantile_fixes_a_scale(family):
    assert frozen(priors.from_quantiles(family, probabilities=[0.99], values=[3])).cdf(3) == pytest.approx(0.99)


def test_more_quantiles_are_fitted_or_refused():
    p = [0.9, 0.1, 0.5, 0.3]
    result = priors.from_quantiles(dist.Gamma, probabilities=p, values=stats.gamma(3, scale=2).ppf(p))
    assert frozen(result).stats() == pytest.approx((6, 12), rel=1e-5)
    skewed = {"probabilities": [0.25, 0.5, 0.75], "values": [1, 2, 10]}
    with pytest.raises(bb.InputError, match=r"below 2, not 0\.5"):
        priors.from_quantiles("Gamma", **skewed)
    assert frozen(priors.from_quantiles("Gamma", **skewed, tolerance=0.1)).cdf(2) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("family", "mode", "lower", "upper"),
    [
        *[("Beta", *each) for each in [(0.1, 0.05, 0.2), (0.9, 0.7, None), (1e-5, None, 1e-4), (0.7, 0.35, 1)]],
        *[(family, *each) for family in POSITIVE for each in [(2, 1, 5), (1e-6, None, 1e-4), (5000, 4999, 5001)]],
        *[(family, *each) for family in LOCATED for each in [(0, -1, 3), (-1e7, None, 1e9)]],
    ],
)
def test_a_mode_and_an_interval_are_both_reproduced(family, mode, lower, upper):
    law = frozen(priors.from_mode(family, mode=mode, lower=lower, upper=upper))
    assert law.cdf(upper or np.inf) - law.cdf(lower or -np.inf) == pytest.approx(0.95, abs=1e-5)
    step = 1e-3 * min(abs(end - mode) for end in (lower, upper, 0) if end is not None and end != mode)
    assert law.logpdf(mode) > law.logpdf([mode - step, mode + step]).max()


@pytest.mark.parametrize(
    ("family", "mode", "lower", "upper", "level"), [("Beta", 0.1, 0.0999, 0.9, 0.99), ("Cauchy", 0, -1, 1, 0.9999)]
)
def test_a_mode_whose_distribution_is_far_narrower_than_its_interval(family, mode, lower, upper, level):
    law = frozen(priors.from_mode(family, mode=mode, lower=lower, upper=upper, level=level))
    assert law.cdf(lower) + law.sf(upper) == pytest.approx(1 - level, rel=1e-3)


def test_a_mode_at_the_edge():
    assert frozen(priors.from_mode("Beta", mode=1, lower=0.9)).args == pytest.approx((np.log(0.05) / np.log(0.9), 1))


@pytest.mark.parametrize("family", ["Beta", *POSITIVE, "Normal", "Logistic"])
def test_moments(family):
    assert frozen(priors.from_moments(family, mean=0.3, sd=0.1)).stats() == pytest.approx((0.3, 0.01), rel=1e-5)


def test_a_histogram_gives_back_its_source():
    edges = np.array([0, 0.1, 0.15, 0.3, 1])
    result = priors.from_histogram("Beta", edges=edges, masses=20 * np.diff(stats.beta(4, 17).cdf(edges)))
    assert frozen(result).args == pytest.approx((4, 17), rel=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: priors.from_interval("Beta", lower=0.35, upper=1), "strictly between 0 and 1, and 1 is not"),
        (lambda: priors.from_interval("Beta", lower=0.3, upper=0.2), "lower must be below upper"),
        (lambda: priors.from_interval("Beta", lower=0.1, upper=0.2, level=95), "level must be between 0 and 1"),
        (lambda: priors.from_interval("Gama", lower=1, upper=2), "Did you mean 'Gamma'"),
        (lambda: priors.from_interval("Normal", lower=np.nan, upper=2), "lower must be finite"),
        (lambda: priors.from_quantiles("Beta", probabilities=[0.1, 0.9], values=[0.4, 0.2]), "greater quantile"),
        (lambda: priors.from_quantiles("Beta", probabilities=[0.1], values=[0.4]), "two quantiles"),
        (lambda: priors.from_mode("Beta", mode=0.5, lower=0.01, upper=0.99), "narrower interval"),
        (lambda: priors.from_mode("Beta", mode=0.5, lower=0.6, upper=0.9), "inside the interval"),
        (lambda: priors.from_mode("Gamma", mode=2), "Give lower="),
        (lambda: priors.from_moments("Beta", mean=0.5, sd=0.6), "SD below 0.5"),
        (lambda: priors.from_histogram("Beta", edges=[0, 1], masses=[1, 2]), "needs 3 edges"),
        (lambda: priors.Curve(dist.Flat()), "not a proper density"),
        (lambda: priors.Curve(dist.Beta(alpha=-1, beta=1)), "must be positive"),
    ],
)
def test_impossible_statements_are_refused(make, message):
    with pytest.raises(bb.InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        (dist.Beta(alpha=0.1, beta=3), stats.beta(0.1, 3)),
        (dist.Normal(mean=-1e5, variance=4), stats.norm(-1e5, 2)),
        (dist.Normal(mean=0, sd=1).truncated(lower=-1, upper=3), stats.truncnorm(-1, 3)),
        (
            dist.Mixture(weights=[1, 1], components=[dist.Beta(alpha=2, beta=1), dist.Beta(alpha=1, beta=2)]),
            stats.uniform(),
        ),
    ],
)
def test_a_curve(prior, law):
    curve, p = priors.Curve(prior), np.array([1e-6, 0.025, 0.5, 0.9])
    assert curve.quantile([0, *p, 1]) == pytest.approx(law.ppf([0, *p, 1]), rel=1e-8, abs=0)
    assert curve.cdf(law.ppf(p)) == pytest.approx(p)
    assert curve.density(law.ppf(p)) == pytest.approx(law.pdf(law.ppf(p)))
