"""Priors that change a model, against closed forms and direct sums."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesbio as bb
from bayesbio import dist, fn, priors
from bayesbio.analysis.updating.priors import fixed_prior

NOW = {"x": np.array([1.0, 2, 3, 4, 6]), "y": np.array([1.2, 1.9, 3.4, 3.8, 6.5])}
THEN = {"x": np.array([0.0, 7, 9]), "y": np.array([1.0, 6, 7.5])}
DOSES = {"dose": [0, 1, 2], "n": [10, 10, 10], "y": [1, 4, 8]}


def means(fit, *names):
    return [fit.table[name]["mean"] for name in names]


def regression(centred=False, variance=None):
    model = bb.Model()
    x = model.data("x")
    a, b = model.parameter("a", dist.Flat()), model.parameter("b", dist.Flat())
    variance = variance or model.parameter("variance", dist.PowerLaw(exponent=-1))
    mu = model.derive("mu", a + b * (x - fn.mean(x) if centred else x))
    model.observe("y", dist.Normal(mean=mu, variance=variance))
    return model


def logistic():
    model = bb.Model()
    a, b = model.parameter("a", dist.Flat()), model.parameter("b", dist.Flat())
    model.observe("y", dist.Binomial(n=model.data("n"), logit=a + b * model.data("dose")))
    return model


@pytest.mark.parametrize("weight", [0, 0.3, 1])
def test_a_power_prior_is_weighted_least_squares_about_the_current_centre(weight):
    fit = bb.fit(priors.with_power_prior(regression(True, 1), THEN, weight=weight), data=NOW)
    x, y = (np.concatenate([NOW[name], THEN[name]]) for name in "xy")
    slope, height = np.polyfit(x - NOW["x"].mean(), y, 1, w=np.sqrt([1] * 5 + [weight] * 3))
    assert means(fit, "a", "b") == pytest.approx([height, slope], rel=1e-5)


@pytest.mark.slow
def test_a_power_prior_on_a_formula_keeps_the_current_levels_and_centre():
    now, then = NOW | {"arm": list("abbab")}, THEN | {"arm": list("bbb")}
    model = bb.formula("y ~ center(x) + arm", coefficients=dist.Flat())
    with pytest.raises(bb.InputError, match="data="):
        priors.with_power_prior(model, then, weight=0.4)
    fit = bb.fit(priors.with_power_prior(model, then, weight=0.4, data=now), data=now, seed=0)
    x, y, arm = (np.concatenate([now[name], then[name]]) for name in ("x", "y", "arm"))
    root = np.sqrt([1] * 5 + [0.4] * 3)
    design = np.column_stack([np.ones(8), x - NOW["x"].mean(), arm == "b"])
    expected = np.linalg.lstsq(design * root[:, None], y * root)[0]
    for name, value in zip(("intercept", "beta_x", "beta_arm[b]"), expected, strict=True):
        assert fit.table[name]["mean"] == pytest.approx(value, abs=1e-4 + 4.5 * (fit.table[name]["mcse_mean"] or 0))


def test_a_g_prior_on_a_formula():
    model = bb.formula("y ~ x", priors={"sigma": dist.PowerLaw(exponent=-1)})
    model = priors.with_g_prior(model, {"intercept": 1, "beta_x": model["x"]}, variance=model["sigma"] ** 2, data=NOW)
    expected = 5 / 6 * np.polyfit(NOW["x"], NOW["y"], 1)
    assert means(bb.fit(model, data=NOW), "beta_x", "intercept") == pytest.approx(expected)


def test_a_power_prior_on_single_numbers():
    flat = bb.case("stroke").model.with_priors(theta=dist.Beta(alpha=1, beta=1))
    model = priors.with_power_prior(flat, {"events": 8, "n": 100}, weight=0.5)
    assert means(bb.fit(model, data={"events": 10, "n": 50}), "theta") == pytest.approx([15 / 102], rel=1e-5)
    with pytest.raises(bb.InputError, match="events"):
        priors.with_power_prior(flat, {"events": 8, "n": 5}, weight=0.5)
    with pytest.raises(bb.InputError, match="'n'"):
        priors.with_power_prior(flat, {"events": 8}, weight=0.5)


def test_the_initial_prior_is_not_shown_as_if_it_were_the_power_prior():
    model = priors.with_power_prior(bb.case("stroke").model, {"events": 30, "n": 100}, weight=0.5)
    assert fixed_prior(bb.fit(model, data={"events": 10, "n": 50}).problem.bound, "theta", 0) is None


def trial():
    model = bb.Model()
    arm = model.index("arm")
    rate = model.parameter("rate", dist.Gamma(shape=1, rate=1), dims="arm")
    model.derive("new_rate", rate["new"])
    model.observe("time", dist.Exponential(rate=rate[arm]), censored=(model.data("last"), None))
    controls = {"arm": ["usual"] * 4, "time": [3, None, 1, None], "last": [None, 6, None, None]}
    now = {"arm": ["new", "usual", "new"], "time": [2, 1, None], "last": [None, None, 5]}
    return priors.with_power_prior(model, controls, weight=0.5), now


def test_a_power_prior_from_censored_controls():
    model, now = trial()
    assert means(bb.fit(model, data=now), "rate[new]", "rate[usual]") == pytest.approx([2 / 8, 3 / 7], rel=1e-4)


def test_a_power_prior_refuses_rows_that_do_not_stand_alone():
    model = bb.Model()
    row_effect = model.parameter("own", dist.Normal(mean=0, sd=1), dims="row")
    model.observe("y", dist.Normal(mean=row_effect, sd=1))
    with pytest.raises(bb.InputError, match="each current row"):
        priors.with_power_prior(model, THEN, weight=0.5)
    model = regression()
    running = model.with_likelihood(y=dist.Normal(mean=model["a"] * fn.cumsum(model["x"]), sd=1))
    with pytest.raises(bb.InputError, match="stands alone"):
        priors.with_power_prior(running, THEN, weight=0.5)


def test_conjugate_power_priors():
    normal = priors.power(dist.Normal(mean=0, variance=4), mean=3, sd=2, n=6, weight=0.5)
    assert priors.Curve(normal).quantile([0.1, 0.5]) == pytest.approx(stats.norm(9 / 4, 1).ppf([0.1, 0.5]))
    gamma = priors.power(dist.Gamma(shape=1, scale=2), events=30, n=10, weight=0.1)
    assert priors.Curve(gamma).cdf(2) == pytest.approx(stats.gamma(4, scale=1 / 1.5).cdf(2))


def test_an_unknown_weight_gives_the_normalised_power_prior():
    model = bb.Model()
    weight = model.parameter("weight", dist.Beta(alpha=1, beta=1))
    theta = model.parameter("theta", priors.power(dist.Beta(alpha=1, beta=1), events=8, n=100, weight=weight))
    model.observe("y", dist.Binomial(n=50, p=theta), dims=())
    w = np.linspace(0, 1, 2001)
    evidence = stats.betabinom.pmf(10, 50, 1 + 8 * w, 1 + 92 * w)
    expected = integrate.simpson(w * evidence) / integrate.simpson(evidence)
    assert means(bb.fit(model, data={"y": 10}), "weight") == pytest.approx([expected], rel=1e-4)


def with_g(g=None):
    model = regression()
    return priors.with_g_prior(model, {"a": 1, "b": model["x"]}, variance=model["variance"], g=g)


@pytest.mark.parametrize(("g", "shrinkage"), [(None, 5 / 6), (3, 3 / 4)])
def test_a_g_prior_shrinks_least_squares(g, shrinkage):
    fit = bb.fit(with_g(g), data=NOW)
    assert means(fit, "b", "a") == pytest.approx(shrinkage * np.polyfit(NOW["x"], NOW["y"], 1))
    assert fit.predict({"x": [0, 10]}).draws["y"].shape[-1] == 2


def test_a_g_prior_in_text():
    model = bb.Model()
    model.dimension("k", ["one", "x"])
    b = model.parameter("b", dist.Flat(), dims="k")
    model.observe("y", dist.Normal(mean=model.data("X", dims=("row", "k")) @ b, sd=1))
    data = {"X": np.column_stack([np.ones(5), NOW["x"]]), "y": NOW["y"]}
    fit = bb.fit(model, data=data, prior="b ~ g_prior(X, variance=1, g=1, mean=[0, 2])")
    assert means(fit, "b[x]", "b[one]") == pytest.approx((np.polyfit(NOW["x"], NOW["y"], 1) + np.array([2, 0])) / 2)


def with_means():
    beliefs = {"low": dist.Beta(alpha=2, beta=8), "high": dist.Beta(alpha=5, beta=3)}
    return priors.with_conditional_means(logistic(), {"a": [1, 1], "b": [0.5, 3]}, beliefs)


def test_beta_conditional_means_are_further_binomial_data():
    a, b = np.meshgrid(np.linspace(-7, 4, 401), np.linspace(-3, 6, 401))
    rows = [(0, 1, 9), (1, 4, 6), (2, 8, 2), (0.5, 2, 8), (3, 5, 3)]
    weights = np.prod([special.expit(a + b * x) ** y * special.expit(-a - b * x) ** z for x, y, z in rows], axis=0)
    fit = bb.fit(with_means(), data=DOSES, seed=0)
    for name, grid in {"a": a, "b": b}.items():
        error = 4.5 * np.nan_to_num(fit.table[name]["mcse_mean"] or 0)
        assert fit.table[name]["mean"] == pytest.approx(np.average(grid, weights=weights), abs=1e-4 + error)
    with pytest.raises(bb.InputError, match="linearly independent"):
        priors.with_conditional_means(
            logistic(), {"a": [1, 1], "b": [2, 2]}, dict.fromkeys("uv", dist.Beta(alpha=1, beta=1))
        )


def test_conditional_means_of_a_vector():
    model = bb.Model()
    model.dimension("k", ["one", "x"])
    b = model.parameter("b", dist.Flat(), dims="k")
    model.observe("y", dist.Poisson(log_mean=b["one"] + b["x"] * model.data("x")))
    beliefs = {"at_0": dist.Gamma(shape=2, rate=1), "at_2": dist.Gamma(shape=6, rate=2)}
    model = priors.with_conditional_means(model, {"b": [[1, 0], [1, 2]]}, beliefs, link="log")
    fit = bb.fit(model, data={"x": [0, 2], "y": [3, 9]})
    assert means(fit, "at_0", "at_2", "b[one]") == pytest.approx([2.5, 5, special.digamma(5) - np.log(2)], rel=1e-4)


@pytest.mark.parametrize("correlation", [None, 0.8, -0.3])
def test_a_line_reproduces_its_intervals(correlation):
    line = priors.line({2: (0.2, 0.7), 4: (0.3, 0.9)}, level=0.9, correlation=correlation)
    drawn = bb.prior_predictive(
        model := logistic(), prior=line.priors(model, "a", "b"), data=DOSES, draws=40_000, seed=0
    )
    low, high = (np.ravel(drawn["a"] + dose * drawn["b"]) for dose in (2, 4))
    assert np.quantile(special.expit([low, high]), [0.05, 0.95], axis=1).T.ravel() == pytest.approx(
        [0.2, 0.7, 0.3, 0.9], abs=0.01
    )
    assert np.corrcoef(low, high if correlation else drawn["b"].ravel())[0, 1] == pytest.approx(
        correlation or 0, abs=0.02
    )


def test_a_line_with_an_independent_slope_must_widen():
    with pytest.raises(bb.InputError, match="narrower interval first"):
        priors.line({4: (0.3, 0.9), 2: (0.2, 0.7)})


@pytest.mark.slow
def test_every_engine_takes_these_priors(engine):
    for model, data in (trial(), (with_g(), NOW), (with_means(), DOSES)):
        checks = bb.check_translation(model, data=data, backends=engine)
        assert checks
        assert all(check.equal for check in checks)
