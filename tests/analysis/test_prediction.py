from dataclasses import replace

import numpy as np
import pytest
from given_draws import fit_with
from helpers import bugs
from scipy import stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.analysis.forecast.prediction import prior_predictive


def follows(draws, reference):
    return stats.kstest(np.ravel(draws), reference.cdf).pvalue > 1e-5


def has_moments(draws, mean, variance):
    squares = (draws - mean) ** 2
    return all(abs(x.mean() - truth) < 5 * x.std() / x.size**0.5 for x, truth in ((draws, mean), (squares, variance)))


def test_the_next_stroke_patients_are_beta_binomial():
    fit = bb.fit("stroke", seed=0)
    for n in (50, 200):
        assert has_moments(fit.predict({"n": n})["events"], *stats.betabinom(n, 19, 133).stats())
    assert has_moments(prior_predictive(fit.problem, 4000, 0).state["events"], *stats.betabinom(50, 9, 93).stats())
    np.testing.assert_array_equal(fit.predict(values={"n": 50})["events"], fit.predict({"n": 50})["events"])


def test_bone_mineral_content_at_new_rows():
    fit = bb.fit("osteoporosis", seed=0)
    assert has_moments(fit.predict({"bmi": 30})["tbbmc"], 2.025, 0.2904**2)
    drawn = fit.predict({"BMI": [20, 60], "tbbmc": [9, 9]})["tbbmc"]
    scale = (0.083 * (1 + 1 / 234 + (60 - 26.33) ** 2 / (233 * 4.35**2))) ** 0.5
    assert follows(drawn[:, 1], stats.t(232, 0.813 + 0.0404 * 60, scale))
    assert fit.predict()["tbbmc"].shape == (4000, 234)
    with pytest.raises(bb.InputError, match="none of what the model reads: bmi"):
        fit.predict({"age": 70})
    with pytest.raises(bb.InputError, match="improper"):
        prior_predictive(fit.problem, 10, 0)


def test_an_old_group_keeps_its_effect_and_a_new_one_does_not_borrow_it():
    model = bb.Model()
    site, size = model.index("site"), model.data("size", dims="site")
    effect = model.parameter("effect", dist.Normal(mean=size, sd=3), dims="site")
    model.observe("y", dist.Normal(mean=model.derive("level", effect[site]), sd=1))
    fit = bb.fit(model, data={"site": ["b", "c"], "size": [1, 2], "y": [11, -8]}, seed=0)
    result = fit.predict({"site": ["a", "c", "a"], "size": [50, 2, 50]})
    assert follows(result["y"][:, 0], stats.norm(50, 10**0.5))
    assert follows(result["y"][:, 1], stats.norm(-7, 1.9**0.5))
    np.testing.assert_array_equal(result["level"][:, 0], result["level"][:, 2])
    np.testing.assert_array_equal(result["level"][:, 1], fit["effect[c]"].ravel())


def test_a_new_row_gets_an_effect_of_its_own():
    model = bb.Model()
    risk = model.parameter("risk", dist.Gamma(shape=2, rate=2), dims="row")
    model.observe("y", dist.Poisson(mean=risk * model.data("e")))
    fit = bb.fit(model, data={"e": [10], "y": [90]}, seed=0)
    assert has_moments(fit.predict({"e": [10]})["y"], 10, 60)
    assert has_moments(fit.predict()["y"], 920 / 12, 920 / 12 + 9200 / 144)


def test_a_bugs_model_predicts_uncensored_values():
    model = bugs("rate ~ dgamma(2, 1); for (i in 1:N) { t[i] ~ dexp(rate * x[i]) C(limit[i], ) }")
    fit = bb.fit(model, data={"N": 2, "x": [1, 1], "t": [1, np.nan], "limit": [0, 3]}, seed=0)
    assert follows(fit.predict()["t"][:, 1], stats.lomax(3, scale=5))
    assert follows(fit.predict({"N": 1, "x": 2})["t"], stats.lomax(3, scale=2.5))


def test_a_new_row_of_a_bugs_model_gets_an_effect_of_its_own():
    model = bugs("for (i in 1:N) { risk[i] ~ dgamma(2, 2); m[i] <- risk[i] * e[i]; y[i] ~ dpois(m[i]) }")
    fit = bb.fit(model, data={"N": 2, "e": [10, 10], "y": [90, 90]}, seed=0)
    result = fit.predict({"N": 3, "e": [10, 10, 10]})
    assert has_moments(result["y"][:, 0], 10, 60)
    assert follows(result.draws["m"][:, 1], stats.gamma(2, scale=5))
    assert has_moments(fit.predict()["y"][:, 0], 920 / 12, 920 / 12 + 9200 / 144)


def test_a_group_of_a_bugs_model_keeps_its_effect():
    effects = "for (j in 1:J) { b[j] ~ dnorm(0, 1) } "
    long = bugs(effects + "for (i in 1:N) { y[i] ~ dnorm(b[g[i]], 1) }")
    fit = bb.fit(long, data={"J": 2, "N": 2, "g": [1, 2], "y": [10, -8]}, seed=0)
    drawn = fit.predict({"J": 3, "g": [2, 3]})["y"]
    assert follows(drawn[:, 0], stats.norm(-4, 1.5**0.5))
    assert follows(drawn[:, 1], stats.norm(0, 2**0.5))
    wide = bugs(effects + "for (j in 1:J) { for (t in 1:2) { y[j, t] ~ dnorm(b[j] + x[j, t], 1) } }")
    fit = bb.fit(wide, data={"J": 2, "x": np.zeros((2, 2)), "y": [[9, 9], [0, 0]]}, seed=0)
    assert follows(fit.predict({"x": np.ones((2, 2))})["y"][:, 0, 0], stats.norm(7, (4 / 3) ** 0.5))


def test_new_rows_are_neither_dropped_nor_filled_in_from_the_fitted_ones():
    model = bugs("b ~ dnorm(0, 1); for (i in 1:N) { y[i] ~ dnorm(b * x[i] + z[i], 1) }")
    fit = bb.fit(model, data={"N": 2, "x": [1, 2], "z": [0, 1], "y": [1, 2]}, draws=10)
    with pytest.raises(bb.InputError, match="x has 3 values, but the loop over y covers only 2"):
        fit.predict({"x": [1, 2, 3], "z": [0, 0, 0]})
    with pytest.raises(bb.InputError, match="no 'z'"):
        fit.predict({"x": [5, 6]})
    with pytest.raises(bb.InputError, match="no new data"):
        fit.predict(columns={"x": "dose"})


def test_the_prior_predictive_of_a_bugs_model_ignores_the_outcomes():
    model = bugs("mu ~ dnorm(3, 0.25); for (i in 1:2) { y[i] ~ dnorm(mu, 1) }")
    drawn = bb.prior_predictive(model, data={"y": [50, 60]}, seed=0)
    assert follows(drawn["mu"], stats.norm(3, 2))
    assert follows(drawn["y"][:, 1], stats.norm(3, 5**0.5))


@pytest.mark.parametrize("rows", [3, 600])
def test_the_error_of_a_prediction_allows_for_slow_chains_however_many_rows(rows):
    model = bb.Model()
    mean = model.derive("mean", model.parameter("b", dist.Normal(mean=0, sd=1)) * model.data("x"))
    model.observe("y", dist.Normal(mean=mean, sd=1))
    slow = np.random.default_rng(0).normal(size=400).repeat(10)  # worth 400 independent draws
    fit = bb.Fit(replace(fit_with(model, {"x": [1, 2], "y": [0, 1]}, b=slow[:, None]).posterior, markov=True))
    error = fit.predict({"x": np.ones(rows)}).summary()["mcse_mean"].iloc[-1]
    assert error == pytest.approx(400**-0.5, rel=0.25)
