"""Each model's density against SciPy's, and the posteriors against JAGS or the simulated truth."""

import numpy as np
import pyjags
import pytest
from arviz_stats.base import array_stats
from given_draws import fit_with
from helpers import log_density, plan_of
from scipy import special, stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.fields import measurement
from bayesbio.fields.measurement.naive import uncorrected

RNG, COUNT = np.random.default_rng(13), 300
Z = RNG.normal(size=COUNT)
TRUE, EXPOSED = 2 + 0.8 * Z + RNG.normal(size=COUNT), RNG.logistic(size=COUNT) < Z
NOISY = {"z": Z, "x": RNG.normal(TRUE, 0.8), "x2": RNG.normal(TRUE, 0.8), "y": RNG.normal(1 + 2 * TRUE - Z)}
NOISY["x2"][100:] = np.nan
SCORED = {
    "z": Z,
    "x": np.where(RNG.random(COUNT) < np.where(EXPOSED, 0.8, 0.9), EXPOSED, ~EXPOSED).astype(float),
    "checked": np.where(np.arange(COUNT) < 60, EXPOSED, np.nan),
    "y": RNG.normal(2 * EXPOSED - Z),
}


def differences(model, data, points, expected):
    """The log density and `expected` at two points differ by the same amount, once the priors are taken out."""
    flat = {
        name: dist.Uniform(lower=0 if min(each) > 0 else -9, upper=1 if "ity" in name else 9)
        for name, each in points.items()
    }
    result = log_density(plan_of(model.with_priors(flat), data, rewrite=True), points)
    theirs = [expected(**{name: each[at] for name, each in points.items()}) for at in (0, 1)]
    assert np.diff(result) == pytest.approx(np.diff(theirs))


def test_classical_error_leaves_a_bivariate_normal():
    def expected(intercept, beta_x, beta_z, sigma, true_x_intercept, true_x_beta_z, true_x_sigma):
        mean, loading = true_x_intercept + true_x_beta_z * Z, np.array([1, beta_x])
        covariance = true_x_sigma**2 * np.outer(loading, loading) + np.diag([0.8, sigma]) ** 2
        rest = np.c_[NOISY["x"] - mean, NOISY["y"] - intercept - beta_x * mean - beta_z * Z]
        return stats.multivariate_normal(cov=covariance).logpdf(rest).sum()

    points = {"intercept": [1, 0.5], "beta_x": [2, 1.5], "beta_z": [-1, 0.2], "sigma": [1, 2]}
    points |= {"true_x_intercept": [2, 1.8], "true_x_beta_z": [0.8, 0.5], "true_x_sigma": [1, 0.7]}
    differences(measurement.classical("y ~ x + z", "x", error_sd=0.8), NOISY, points, expected)


def test_berkson_error_only_widens_the_residuals():
    def expected(intercept, beta_x, sigma):
        return stats.norm(intercept + beta_x * NOISY["x"], np.hypot(sigma, 0.5 * beta_x)).logpdf(NOISY["y"]).sum()

    points = {"intercept": [1, 0.5], "beta_x": [2, 1.5], "sigma": [1, 2]}
    differences(measurement.berkson("y ~ x", "x", error_sd=0.5), NOISY, points, expected)


@pytest.mark.parametrize("validated", [None, "checked"])
def test_a_misclassified_predictor_is_summed_over(validated):
    def expected(intercept, beta_x, sigma, true_x_intercept, sensitivity):
        true, p = np.array([[0], [1]]), special.expit(true_x_intercept)
        joint = stats.bernoulli.pmf(true, p) * stats.bernoulli.pmf(SCORED["x"], np.where(true, sensitivity, 0.1))
        joint *= stats.norm.pdf(SCORED["y"], intercept + beta_x * true, sigma)
        return np.log((joint * (SCORED["checked"] != 1 - true if validated else 1)).sum(axis=0)).sum()

    model = measurement.misclassified_predictor("y ~ x", "x", sensitivity=(8, 10), specificity=0.9, validated=validated)
    points = {"intercept": [0.1, 0.5], "beta_x": [2, 1.5], "sigma": [1, 2], "true_x_intercept": [0.1, -1]}
    differences(model, SCORED, points | {"sensitivity": [0.8, 0.6]}, expected)


@pytest.mark.parametrize("validated", [None, "checked"])
def test_a_misclassified_response_is_summed_over(validated):
    def expected(intercept, beta_z, specificity):
        true = np.array([[0], [1]])
        joint = stats.bernoulli.pmf(true, special.expit(intercept + beta_z * Z))
        joint *= stats.bernoulli.pmf(SCORED["x"], np.where(true, 0.8, 1 - specificity))
        return np.log((joint * (SCORED["checked"] != 1 - true if validated else 1)).sum(axis=0)).sum()

    model = measurement.misclassified_response("x ~ z", sensitivity=0.8, specificity=(9, 10), validated=validated)
    differences(model, SCORED, {"intercept": [0.1, -1], "beta_z": [1, 0.3], "specificity": [0.9, 0.7]}, expected)


@pytest.mark.parametrize(
    ("model", "plain", "data"),
    [
        (lambda: measurement.classical("y ~ x * z", "x", repeats=["x2"]), ("y ~ x * z", None), NOISY),
        (lambda: measurement.berkson("y ~ x", "x", error_sd=1), ("y ~ x", None), NOISY),
        (lambda: measurement.misclassified_predictor("y ~ x", "x", validated="checked"), ("y ~ x", None), SCORED),
        (lambda: measurement.misclassified_response("x ~ z", validated="checked"), ("x ~ z", "binomial"), SCORED),
    ],
)
def test_undoing_the_correction_gives_the_plain_formula(model, plain, data):
    naive = plan_of(bb.Model.of(uncorrected(plan_of(model(), data).problem.declaration)), data)
    formula = plan_of(bb.formula(plain[0], family=plain[1]), data)
    points = {step.name: [0.7, 1.3] for step in formula.program.parameters}
    assert log_density(naive, points) == pytest.approx(log_density(formula, points))


def test_the_table_and_the_figure_of_attenuation():
    data, noise = {name: NOISY[name] for name in ("x", "y")}, np.random.default_rng(0).normal(0, 0.05, (400, 1))
    given = {"intercept": 1 + noise, "beta_x": 2 + noise, "sigma": 1, "true_x": TRUE}
    fit = fit_with(measurement.berkson("y ~ x", "x", error_sd=1), data, **given)
    both = measurement.attenuation(fit, progress=False)
    row = both.summary().loc["beta_x"]
    assert row["attenuation"].item() == pytest.approx(np.polyfit(data["x"], data["y"], 1)[0] / 2, abs=0.01)
    x, y = both.plot().axes[0].lines[-1].get_data()
    assert y == pytest.approx(1 + 2 * x + np.median(noise) * (1 + x))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: measurement.classical("y ~ x", "x"), "error_sd or repeats"),
        (lambda: measurement.classical("y ~ x", "x", error_sd=9), "itself has an SD"),
        (lambda: measurement.classical("y ~ x", "w", error_sd=1), "covariate of the formula"),
        (lambda: measurement.classical("y ~ x + x2", "x", repeats=["x2"]), "x2"),
        (lambda: measurement.berkson("y ~ x", "x", error_sd=-1), "positive number"),
        (lambda: measurement.misclassified_response("x ~ z", sensitivity=0.9), "specificity cannot be learnt"),
        (lambda: measurement.misclassified_response("x ~ z", sensitivity=75, specificity=98), "a probability"),
        (lambda: measurement.misclassified_response("x ~ z", sensitivity=(0.8, 0.9), specificity=1), "counts such"),
        (lambda: measurement.misclassified_response("x ~ z", sensitivity=0.3, specificity=(6, 10)), "chance"),
        (lambda: measurement.misclassified_predictor("y ~ x", "x", sensitivity=0.9, specificity=0.9), "x in row 1"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(bb.InputError, match=message):
        plan_of(make(), NOISY)


def test_a_validated_response_must_use_the_same_words():
    data = {"z": [0, 1, 2, 3], "x": ["ill", "well"] * 2, "checked": ["sick", "healthy", None, None]}
    with pytest.raises(bb.InputError, match="coded alike"):
        plan_of(measurement.misclassified_response("x ~ z", validated="checked"), data)


LOGISTIC = """model {
  for (i in 1:N) {
    t[i] ~ dnorm(a0 + a1 * z[i], pow(s, -2)); x[i] ~ dnorm(t[i], pow(u, -2)); x2[i] ~ dnorm(t[i], pow(u, -2))
    y[i] ~ dbern(ilogit(b0 + b1 * t[i] + b2 * z[i]))
  }
  a0 ~ dnorm(0, 0.1); a1 ~ dnorm(0, 0.1); b0 ~ dnorm(0, 0.1); b1 ~ dnorm(0, 0.1); b2 ~ dnorm(0, 0.1)
  s ~ dunif(0, 5); u ~ dunif(0, 5)
}"""


@pytest.mark.slow
def test_a_logistic_regression_with_repeats_agrees_with_jags(engine):
    data = NOISY | {"y": (np.random.default_rng(1).logistic(size=COUNT) < TRUE - 2 - Z).astype(float)}
    names = {"beta_x": "b1", "beta_z": "b2", "true_x_sigma": "s", "error_sd": "u"}
    normal, uniform = dist.Normal(mean=0, precision=0.1), dist.Uniform(lower=0, upper=5)
    model = measurement.classical("y ~ x + z", "x", repeats=["x2"], family="binomial", coefficients=normal)
    model = model.with_priors(true_x_intercept=normal, true_x_beta_z=normal, true_x_sigma=uniform, error_sd=uniform)
    fit = bb.fit(model, data=data, backend=engine, seed=1)
    given = {name: np.ma.masked_invalid(each) for name, each in data.items()} | {"N": COUNT}
    starts = [{".RNG.name": "base::Mersenne-Twister", ".RNG.seed": chain} for chain in (1, 2)]
    theirs = pyjags.Model(LOGISTIC, data=given, init=starts, chains=2, progress_bar=False).sample(5000, names.values())
    assert fit.converged
    for ours, name in names.items():
        draws, row = theirs[name][0].T, fit.table[ours]
        assert abs(row["mean"] - draws.mean()) < 5 * np.hypot(row["mcse_mean"], array_stats.mcse(draws))


@pytest.mark.slow
def test_a_curve_in_a_berkson_covariate_is_recovered():
    rng, x = np.random.default_rng(2), np.linspace(0, 4, 200)
    true = rng.normal(x, 0.4)
    data = {"x": x, "y": rng.normal(1 + true + 0.3 * true**2, 1.5)}
    fit = bb.fit(measurement.berkson("y ~ x + I(x^2)", "x", error_sd=0.4), data=data, seed=1)
    assert fit.converged
    for key, truth in {"intercept": 1, "beta_x": 1, "beta_x_2": 0.3, "sigma": 1.5}.items():
        assert abs(fit.table[key]["mean"] - truth) < 3 * fit.table[key]["sd"]
