"""The meta-analytic predictive prior, against weighted draws from the hierarchy's own prior."""

import numpy as np
import pytest
from scipy import special, stats

import bayesbio as bb
from bayesbio import dist, priors


def by_weighting(likelihood, trials, centre, scale=1.0):
    rng, count = np.random.default_rng(0), 400_000
    average, sd = rng.normal(centre, 2, count), abs(rng.normal(0, scale, count))
    effects = average + sd * rng.standard_normal((trials + 1, count))
    return effects[-1], likelihood(effects[:-1].T).prod(axis=1)


@pytest.mark.parametrize(
    ("options", "likelihood", "centre", "inverse"),
    [
        ({"events": [8], "n": [100]}, lambda x: stats.binom.pmf(8, 100, special.expit(x)), 0, special.expit),
        pytest.param(
            {"events": [0, 4], "n": [30, 25]},
            lambda x: stats.binom.pmf([0, 4], [30, 25], special.expit(x)),
            0,
            special.expit,
            marks=pytest.mark.slow,
        ),
        pytest.param(
            {"events": [3, 9], "exposure": [100, 140]},
            lambda x: stats.poisson.pmf([3, 9], np.exp(x) * [100, 140]),
            np.log(0.05),
            np.exp,
            marks=pytest.mark.slow,
        ),
        pytest.param(
            {"means": [1, 2], "errors": [0.5, 0.3], "heterogeneity": dist.HalfNormal(sd=1)}
            | {"average": dist.Normal(mean=0, sd=2)},
            lambda x: stats.norm.pdf([1, 2], x, [0.5, 0.3]),
            0,
            lambda x: x,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_mixture_is_the_new_trials_distribution(options, likelihood, centre, inverse):
    new, weights = by_weighting(likelihood, len(next(iter(options.values()))), centre)
    shares = [0.025, 0.1, 0.3, 0.5, 0.7, 0.9, 0.975]
    quantiles = inverse(np.quantile(new, shares, weights=weights, method="inverted_cdf"))
    assert priors.Curve(priors.meta_analytic(**options)).cdf(quantiles) == pytest.approx(shares, abs=0.02)


def test_it_monitors_a_trial_exactly():
    prior = priors.robust(priors.meta_analytic(events=[8, 14, 6], n=[100, 150, 90], components=2))
    study = bb.simulate("stroke", looks=[50, 100], stop="P(theta > 0.12) > 0.95", priors=["flat", {"theta": prior}])
    flat, historical = study.designs
    assert historical.tally is None
    assert (np.array(historical.boundaries) > flat.boundaries).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": [1]}, "Give the earlier trials"),
        ({"events": [1, 2], "n": [10]}, "has 2 values"),
        ({"events": [11], "n": [10]}, "more than its patients"),
        ({"means": [1], "errors": [1]}, "give heterogeneity"),
        ({"events": [1], "n": [10], "heterogeneity": dist.Normal(mean=0, sd=1)}, "negative"),
        ({"means": [0, 900], "errors": [1, 1], "heterogeneity": dist.HalfNormal(sd=1)}, "conflict"),
    ],
)
def test_bad_history_is_refused(options, message):
    with pytest.raises(bb.InputError, match=message):
        priors.meta_analytic(**options)


def test_the_text_of_a_prior_can_make_one():
    text = "theta ~ meta_analytic(events=[8, 14], n=[100, 150], heterogeneity=HalfNormal(sd=0.5), components=1)"
    made = priors.meta_analytic(events=[8, 14], n=[100, 150], heterogeneity=dist.HalfNormal(sd=0.5), components=1)
    fits = [bb.fit("stroke", prior=prior, backend="exact") for prior in (text, {"theta": made})]
    assert fits[0].table["theta"]["mean"] == fits[1].table["theta"]["mean"]
