import numpy as np
import pytest
from scipy import optimize, stats

import bayesbio as bb
from bayesbio import dist

Y = np.array([6.1, 7.4, 8.0, 5.9, 7.7, 6.8, 9.1, 7.2, 6.5, 7.0])


def test_the_likeliest_counts_are_those_of_the_beta_binomial():
    predicted, law = bb.fit("stroke", seed=1).predict({"n": 50}), stats.betabinom(50, 19, 133)
    for level in (0.5, 0.8, 0.95):
        order = np.argsort(-law.pmf(range(51)))
        right = order[: np.searchsorted(law.pmf(order).cumsum(), level) + 1]
        result = predicted.highest_set(level=level)
        assert result.intervals == ((right.min(), right.max()),)
        assert abs(result.probability - law.pmf(right).sum()) < 4.5 * result.mcse < 0.012
    assert predicted.reference_range().intervals == (law.interval(0.95),)


def normal(likelihood=dist.Normal):
    model = bb.Model()
    mu, sd = model.parameter("mu", dist.Flat()), model.parameter("sd", dist.PowerLaw(exponent=-1))
    model.observe("y", likelihood(mean=mu, sd=sd))
    return model


def test_a_reference_range_is_the_t_interval_on_any_monotone_scale():
    predicted = bb.fit(normal(), data={"y": Y}, seed=1).predict()
    low, high = stats.t.interval(0.95, 9, Y.mean(), Y.std(ddof=1) * 1.1**0.5)
    for transform, right in ((None, (low, high)), (lambda y: 1e4 / y**2, (1e4 / high**2, 1e4 / low**2))):
        result = predicted.reference_range("y[1]", transform=transform)
        assert (abs(np.subtract(result.intervals[0], right)) < 4.5 * np.array(result.limit_mcse)).all()
        assert max(result.limit_mcse) < 0.01 * right[1]
    with pytest.raises(bb.InputError, match="rise or fall"):
        predicted.reference_range("y[1]", transform=lambda y: (y - 7) ** 2)
    with pytest.raises(bb.InputError, match=r'as in "y\[1\]"'):
        predicted.reference_range()


def test_a_skewed_outcome_has_the_shortest_set():
    model = normal(lambda mean, sd: dist.LogNormal(meanlog=mean, sdlog=sd))
    result = bb.fit(model, data={"y": np.exp(Y / 2)}, seed=1).predict().highest_set("y[1]", level=0.9)
    logs = stats.t(9, Y.mean() / 2, Y.std(ddof=1) * 1.1**0.5 / 2)
    tail = optimize.minimize_scalar(lambda p: np.ptp(np.exp(logs.ppf([p, p + 0.9]))), bounds=(0.001, 0.09)).x
    assert result.intervals[0] == pytest.approx(np.exp(logs.ppf([tail, tail + 0.9])), rel=0.02)


def test_two_modes_give_two_intervals():
    model = bb.Model()
    share, parts = (
        model.parameter("share", dist.Beta(alpha=5e4, beta=5e4)),
        [dist.Normal(mean=m, sd=1) for m in (0, 10)],
    )
    model.observe("y", dist.Mixture(weights=[share, 1 - share], components=parts), dims=())
    result = bb.fit(model, values={"y": 0}, seed=1).predict().highest_set()
    assert np.ravel(result.intervals) == pytest.approx([-1.96, 1.96, 8.04, 11.96], abs=0.002)
