import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.analysis.shape.likelihood import maximum_likelihood
from bayesbio.api.calls import plan

VAGUE = dist.Normal(mean=0, sd=10)
GROUPS = np.array([[4.1, 5.2, 4.7], [6.9, 7.4, 6.1], [3.0, 4.4, 3.9], [5.5, 6.6, 5.0], [8.1, 7.0, 7.7]])


def maximised(model, prior=None, **data):
    return maximum_likelihood(plan(model, prior, True, data).problem)


def logistic():
    model = bb.Model()
    a, b = model.parameter("a", VAGUE), model.parameter("b", VAGUE)
    model.derive("odds_ratio", fn.exp(b))
    model.observe("y", dist.Binomial(n=model.data("n"), logit=a + b * model.data("x")))
    return model


def test_a_binomial_risk_whatever_the_prior():
    def deviance(theta):
        return 2 * (stats.binom.logpmf(10, 50, 0.2) - stats.binom.logpmf(10, 50, theta)) - stats.chi2.ppf(0.95, 1)

    limits = optimize.brentq(deviance, 0.01, 0.2), optimize.brentq(deviance, 0.2, 0.9)
    for prior in ("ecass2", "robust", "theta ~ Beta(alpha=90000, beta=10000)"):
        frame = bb.fit("stroke", prior=prior).maximum_likelihood()
        assert frame.loc["theta", ["estimate", "se", "lower", "upper"]].tolist() == pytest.approx(
            [0.2, math.sqrt(0.16 / 50), *limits], rel=1e-5
        )
        assert frame.attrs["log_likelihood"] == pytest.approx(stats.binom.logpmf(10, 50, 0.2))


def test_an_odds_ratio_has_woolfs_error_and_a_profile_that_ignores_the_scale():
    result = maximised(logistic(), data={"x": [0, 1], "y": [251, 138], "n": [411, 149]})
    assert result.estimates["odds_ratio"] == pytest.approx(138 * 160 / (11 * 251))
    assert result.sds["b"] == pytest.approx(math.sqrt(1 / 138 + 1 / 11 + 1 / 251 + 1 / 160), rel=1e-6)

    def profile(b):
        def depth(a):
            return -stats.binom.logpmf([251, 138], [411, 149], special.expit([a, a + b])).sum()

        return optimize.minimize_scalar(depth, (0, 1)).fun

    limits = result.profile_interval("b", 0.9)
    assert [2 * (profile(b) + result.log_likelihood) for b in limits] == pytest.approx([2.705543] * 2, rel=1e-5)
    assert result.profile_interval("odds_ratio", 0.9) == pytest.approx(np.exp(limits), rel=1e-5)
    assert result.ratio("b", 0) == pytest.approx(math.exp(-profile(0) - result.log_likelihood), rel=1e-5)


def test_no_events_put_the_estimate_at_the_edge():
    result = maximised("stroke", values={"events": 0})
    assert (result.estimates["theta"], result.parameters) == (0, 1)
    assert math.isnan(result.sds["theta"])
    assert result.profile_interval("theta") == pytest.approx((0, 1 - math.exp(-3.841459 / 100)), rel=1e-5)


def test_what_involves_an_edge_has_no_standard_error():
    frame = bb.fit("kaldor/merseyside").maximum_likelihood()
    assert frame["se"].dropna().to_dict() == pytest.approx({"theta1": (0.25 / 6) ** 0.5})
    assert frame.loc["odds_ratio", ["lower", "upper"]].tolist() == pytest.approx(
        np.exp(frame.loc["log_odds_ratio", ["lower", "upper"]].tolist()), rel=1e-4
    )
    assert frame.loc["odds_ratio", "upper"] == math.inf


def test_a_ridge_ends_where_the_likelihood_falls():
    model = bb.Model()
    prevalence, sensitivity = (model.parameter(name, dist.Beta(alpha=8, beta=2)) for name in ("p", "s"))
    model.observe("y", dist.Binomial(n=100, p=prevalence * sensitivity), dims=())
    least = optimize.brentq(lambda p: np.diff(stats.binom.logpmf(30, 100, [p, 0.3]))[0] - 3.841459 / 2, 0.1, 0.3)
    assert maximised(model, values={"y": 30}).profile_interval("p") == pytest.approx((least, 1), rel=1e-3)


@pytest.mark.slow
def test_hundreds_of_rates_under_a_wide_prior():
    model, counts = bb.Model(), np.random.default_rng(1).poisson(12, 200)
    model.observe("y", dist.Poisson(mean=12 * model.parameter("rate", dist.Uniform(lower=0, upper=100), dims="row")))
    assert list(maximised(model, data={"y": counts}).estimates.values()) == pytest.approx(counts / 12, rel=1e-5)


def test_separation_has_no_estimate_but_a_lower_limit():
    result = maximised(logistic(), data={"x": [0, 1], "y": [2, 3], "n": [4, 3]})
    assert math.isnan(result.estimates["b"])
    assert (result.estimates["a"], result.sds["a"], result.parameters) == pytest.approx((0, 1, 2), abs=1e-5)
    assert result.log_likelihood == pytest.approx(math.log(6 / 16))
    low, high = result.profile_interval("b")
    assert (result.ratio("b", low), high) == pytest.approx((math.exp(-3.841459 / 2), math.inf), rel=1e-4)
    assert "no single finite maximum in: b" in result.notes[0]


@pytest.mark.parametrize("join", [lambda a, b: a + b, lambda a, b: a * b])
def test_only_what_is_identified_is_estimated(join):
    model = bb.Model()
    a, b = (model.parameter(name, dist.Normal(mean=1, sd=10)) for name in "ab")
    model.observe("y", dist.Normal(mean=model.derive("c", join(a, b)), sd=1))
    result = maximised(model, data={"y": [1, 2, 3, 4]})
    assert np.isnan([result.estimates["a"], result.estimates["b"]]).all()
    assert (result.estimates["c"], result.sds["c"], result.parameters) == pytest.approx((2.5, 0.5, 1), rel=1e-5)


def test_a_prevalence_with_an_unknown_sensitivity_is_one_parameter():
    model = bb.Model()
    prevalence, sensitivity = (model.parameter(name, dist.Beta(alpha=8, beta=2)) for name in ("p", "s"))
    model.observe("y", dist.Binomial(n=100, p=prevalence * sensitivity), dims=())
    result = maximised(model, values={"y": 30})
    assert (result.log_likelihood, result.parameters) == pytest.approx((stats.binom.logpmf(30, 100, 0.3), 1))


def test_a_correlated_prior_does_not_make_coefficients_random():
    model = bb.Model()
    group = model.index("group")
    means = model.parameter("means", dist.Normal(mean=model.parameter("common", VAGUE), sd=1), dims="group")
    model.observe("y", dist.Normal(mean=means[group], sd=1))
    result = maximised(model, data={"y": GROUPS.ravel(), "group": np.repeat(range(5), 3)})
    assert list(result.estimates.values()) == pytest.approx(GROUPS.mean(axis=1))


def one_way(centred):
    model = bb.Model()
    group, mu = model.index("group"), model.parameter("mu", VAGUE)
    tau, sigma = (model.parameter(name, dist.HalfNormal(sd=5)) for name in ("tau", "sigma"))
    effect = model.parameter("effect", dist.Normal(mean=0, sd=tau if centred else 1), dims="group")
    model.observe("y", dist.Normal(mean=mu + (effect[group] if centred else tau * effect[group]), sd=sigma))
    return model


@pytest.mark.parametrize("centred", [True, False])
def test_random_effects_are_integrated_out_as_in_the_analysis_of_variance(centred):
    result = maximised(one_way(centred), data={"y": GROUPS.ravel(), "group": np.repeat(range(5), 3)})
    within = GROUPS.var(axis=1, ddof=1).mean()
    between = GROUPS.mean(axis=1).var() - within / 3
    assert result.estimates == pytest.approx({"mu": GROUPS.mean(), "tau": between**0.5, "sigma": within**0.5}, rel=1e-6)
    marginal = stats.multivariate_normal([GROUPS.mean()] * 3, between + within * np.eye(3))
    assert (result.log_likelihood, result.parameters) == pytest.approx((marginal.logpdf(GROUPS).sum(), 3))


def test_groups_that_are_too_alike_have_no_spread():
    y = (GROUPS - 0.9 * GROUPS.mean(axis=1, keepdims=True)).ravel()
    result = maximised(one_way(True), data={"y": y, "group": np.repeat(range(5), 3)})
    assert result.estimates == pytest.approx({"mu": y.mean(), "tau": 0, "sigma": y.std()}, rel=1e-5)
    assert result.parameters == 3


def test_effects_that_cannot_be_integrated_are_not_taken_for_parameters():
    model = one_way(False)
    errors = dist.StudentT(df=4, location=model["tau"] * model["effect"][model["group"]], scale=model["sigma"])
    with pytest.raises(bb.InputError, match="effect would have to be integrated out"):
        maximised(model.with_likelihood(y=errors), data={"y": GROUPS.ravel(), "group": np.repeat(range(5), 3)})


def test_a_hyperprior_and_a_prior_on_the_scale_of_the_noise_are_only_priors():
    model = bb.Model()
    variance = model.parameter(
        "variance", dist.InverseGamma(shape=3, scale=model.parameter("h", dist.Exponential(rate=1)))
    )
    model.observe(
        "y", dist.Normal(mean=model.parameter("mu", dist.Normal(mean=0, variance=variance)), variance=variance)
    )
    result = maximised(model, data={"y": GROUPS.ravel()})
    assert result.estimates == pytest.approx({"variance": GROUPS.var(), "mu": GROUPS.mean()}, rel=1e-6)


def test_censored_and_missing_values_in_bugs():
    model = bb.parse_bugs("model { l ~ dgamma(2, 1); for (i in 1:4) { t[i] ~ dexp(l) C(c[i],) }; y ~ dexp(l) }")
    result = maximised(model, data={"t": [1, 2, np.nan, np.nan], "c": [0, 0, 3, 4]})
    assert (result.estimates["l"], result.log_likelihood) == pytest.approx((0.2, 2 * math.log(0.2) - 2))


@pytest.mark.slow
def test_the_toenail_trial_against_adaptive_quadrature():
    # lme4's glmer(onycholysis ~ month + month:treat + (1 | patient), family = binomial, nAGQ = 50)
    result = maximised("toenail")
    assert result.log_likelihood == pytest.approx(-623.9265, abs=1e-3)
    assert [result.estimates[key] for key in ("beta0", "beta1", "beta2", "sigma_b")] == pytest.approx(
        [-1.6868, -0.4025, -0.1656, 4.0147], abs=2e-3
    )


def test_the_joint_mode_is_not_the_marginal_one():
    y, model = GROUPS.ravel(), bb.Model()
    variance = model.parameter("variance", dist.PowerLaw(exponent=-1))
    model.observe("y", dist.Normal(mean=model.parameter("mu", dist.Flat()), variance=variance))
    fit, squares = bb.fit(model, data={"y": y}), 15 * y.var()
    assert fit.mode()["mode"].tolist() == pytest.approx([squares / 16, y.mean()], rel=1e-6)
    joint = fit.laplace()
    assert joint["mode"].tolist() == pytest.approx([squares / 17, y.mean()], rel=1e-6)
    assert joint["sd"].tolist() == pytest.approx([squares / 17 * (2 / 17) ** 0.5, (squares / 17 / 15) ** 0.5], rel=1e-6)


def test_a_simplex_has_the_multinomial_covariance():
    model, counts = bb.Model(), np.array([12, 5, 3])
    model.observe("y", dist.Multinomial(n=20, p=model.parameter("p", dist.Dirichlet(alpha=[1, 1, 1]))), dims=3)
    frame, p = bb.fit(model, data={"y": counts}).laplace(), counts / 20
    assert frame["mode"].tolist() == pytest.approx(p)
    assert np.array(frame.attrs["covariance"]) == pytest.approx((np.diag(p) - np.outer(p, p)) / 20, rel=1e-5)


def test_a_pole_is_a_marginal_mode_but_has_no_normal_approximation():
    fit = bb.fit("stroke", prior="jeffreys", values={"events": 0})
    assert fit.mode().loc["theta", "mode"] == 0
    with pytest.raises(bb.InputError, match="no smooth maximum"):
        fit.laplace()
