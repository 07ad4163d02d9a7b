import numpy as np
import pytest
from given_draws import fit_with
from scipy import special, stats

import bayesbio as bb
from bayesbio.fields import bioassay

DATA = {
    "dose": [1, 2, 4, 8, 16, 32] * 2,
    "sex": ["male"] * 6 + ["female"] * 6,
    "n": [20] * 12,
    "dead": [1, 4, 9, 13, 18, 20, 0, 2, 6, 10, 12, 16],
}
LINKS = {"logit": special.logit, "probit": special.ndtri, "cloglog": lambda p: np.log(-np.log1p(-p))}
INTERCEPTS, SLOPES = np.random.default_rng(0).normal([[-3], [1.5]], [[0.3], [0.1]], (2, 200))


def budworms(dose="log(dose)", link="logit", sign=1):
    model = bb.formula(f"dead | trials(n) ~ {dose} + sex", link=link)
    slope = {"beta_log_dose" if "log" in dose else "beta_dose": sign * SLOPES[:, None]}
    return fit_with(model, DATA, intercept=sign * INTERCEPTS[:, None], beta_sex=0.9, **slope)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(("dose", "sign"), [("log(dose)", 1), ("log(dose)", -1), ("dose", 1)])
def test_any_lethal_dose_is_the_closed_form(link, dose, sign):
    result = bioassay.lethal_dose_draws(budworms(dose, link, sign), "dose", [0.1, 50, 99], by="sex")
    for percent in (0.1, 50, 99):
        for sex, shift in (("female", 0), ("male", 0.9)):
            x = (LINKS[link](percent / 100) - sign * INTERCEPTS - shift) / (sign * SLOPES)
            expected = np.exp(x) if "log" in dose else x
            assert result[f"sex = {sex}", f"LD{percent:g}"] == pytest.approx(expected, rel=1e-6)


def test_relative_potency_and_the_curve():
    fit = budworms()
    ratio = bioassay.lethal_doses(fit, "dose", by="sex", level=0.8).loc[("sex = male", "LD50 ratio")]
    expected = np.quantile(np.exp(-0.9 / SLOPES), [0.5, 0.1, 0.9])
    assert ratio[["median", "lower", "upper"]].to_list() == pytest.approx(expected)
    lines = INTERCEPTS + SLOPES * np.log(5)
    both = (special.expit(lines) + special.expit(lines + 0.9)) / 2
    assert bioassay.curve(fit, "dose", [5])["mean"].item() == pytest.approx(both.mean())


def test_a_dose_that_is_never_reached_is_infinite():
    fit = fit_with(
        bb.formula("dead | trials(n) ~ exp(-dose)"),
        DATA,
        intercept=-1,
        beta_exp_dose=-3,
    )
    assert bioassay.lethal_doses(fit, "dose")["median"].item() == np.inf


def test_natural_mortality_is_in_the_likelihood_and_not_in_the_lethal_dose():
    model = bioassay.with_natural_response(bb.formula("dead | trials(n) ~ log(dose)"), responded=2, controls=40)
    fit = fit_with(model, DATA, intercept=-3, beta_log_dose=1.5, natural=0.1)
    p = 0.1 + 0.9 * special.expit(-3 + 1.5 * np.log(DATA["dose"]))
    assert fit.log_likelihood()["dead"][0, 0] == pytest.approx(stats.binom.logpmf(DATA["dead"], 20, p))
    assert fit.log_prior()["natural"][0, 0] == pytest.approx(stats.beta.logpdf(0.1, 3, 39))
    assert bioassay.lethal_doses(fit, "dose")["median"].item() == pytest.approx(np.exp(2))


def test_the_figure_shows_the_observed_shares():
    (axes,) = bioassay.plot(budworms(), "dose", by="sex").axes
    points = [line.get_ydata() for line in axes.lines if line.get_marker() == "o"]
    assert np.concatenate(points[::-1]) == pytest.approx(np.array(DATA["dead"]) / 20)
    assert axes.get_xscale() == "log"


def test_the_beetles_are_predicted_at_a_new_dose_without_recentring():
    fit = fit_with("beetles/cloglog", None, sd0=1, sd1=4, beta0=-35, beta1=19.6)
    assert fit.predict({"dose": [1.7], "n": [10]})["p"][0] == pytest.approx(-np.expm1(-np.exp(-35 + 19.6 * 1.7)))
    assert bioassay.lethal_doses(fit, "dose")["mean"].item() == pytest.approx(fit["ld50"].mean(), rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dose": "sex"}, "not a factor"),
        ({"dose": "doze"}, "dose"),
        ({"dose": "n"}, "varies"),
        ({"dose": "dose", "percents": 100}, "between 0 and 100"),
        ({"dose": "dose", "at": {"sex": "mail"}}, "male"),
        ({"dose": "dose", "at": {"dose": 3}}, "does not vary"),
        ({"dose": "dose", "at": {"n": [10, 20]}}, "does not vary with n"),
        ({"dose": "dose", "at": {"sex": None}}, "level of sex"),
        ({"dose": "dose", "at": "sex"}, "maps columns"),
        ({"dose": "dose", "by": ["sex"]}, "one column"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(bb.InputError, match=message):
        bioassay.lethal_doses(budworms(), **arguments)


@pytest.mark.parametrize(("term", "ld50"), [("log(dose + 1)", np.expm1(2)), ("sqrt(dose)", 4), ("dose", 2)])
@pytest.mark.parametrize("doses", [[0, 1, 10, 100, 1000], [0, 0, 0, 1000, 1000]])
def test_a_lethal_dose_close_to_the_controls(term, ld50, doses):
    model = bb.formula(f"dead | trials(n) ~ {term}")
    (slope,) = (v.name for v in model.declaration.variables if v.name.startswith("beta"))
    fit = fit_with(model, {"dose": doses, "n": [20] * 5, "dead": [0, 3, 10, 17, 20]}, intercept=-2, **{slope: 1})
    assert bioassay.lethal_doses(fit, "dose")["median"].item() == pytest.approx(ld50)


def test_positive_doses_hide_no_pole():
    slopes = np.random.default_rng(0).normal(20, 1.5, (200, 1))
    intercepts = -1.78 * slopes + np.random.default_rng(1).normal(0, 0.1, (200, 1))
    fit = fit_with("beetles/cloglog", None, sd0=1, sd1=4, beta0=intercepts, beta1=slopes)
    assert np.isnan(bioassay.lethal_doses(fit, "dose")["mean"].item())


@pytest.mark.parametrize(("slope", "has_mean"), [("free", False), ("positive", True), ("about the LD50", True)])
def test_a_lethal_dose_has_no_mean_if_the_slope_may_be_zero(slope, has_mean):
    model = bb.Model("assay")
    a = model.parameter("a", bb.dist.Normal(mean=0, sd=10))
    b = model.parameter("b", bb.dist.LogNormal(meanlog=0, sdlog=1) if slope == "positive" else bb.dist.Flat())
    dose = model.data("dose")
    p = bb.fn.inv_logit(b * (dose - a) if slope == "about the LD50" else a + b * dose)
    model.observe("dead", bb.dist.Binomial(n=20, p=p))
    rng = np.random.default_rng(0)
    draws = {"a": rng.normal(0.3, 0.2, (200, 1)), "b": rng.normal(1, 0.1, (200, 1))}
    row = bioassay.lethal_doses(fit_with(model, {"dose": [-2, 0, 2], "dead": [3, 11, 18]}, **draws), "dose").iloc[0]
    assert np.isfinite(row[["mean", "sd", "median"]].to_numpy(float)).tolist() == [has_mean, has_mean, True]
