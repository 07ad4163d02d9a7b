"""A planned trial has no outcomes, so a formula's default priors take their scale from the true values."""

import numpy as np
import pytest
from scipy import stats

import bayesbio as bb
from bayesbio.model.ir.expressions import Call, Const
from bayesbio.model.ir.statements import Draw
from bayesbio.simulation.priors import problem_to_study

QUIETLY = {"seed": 0, "workers": 1, "progress": False}


def design(outcome=np.nan):
    return {"arm": ["a", "b"] * 32, "y": np.resize(outcome, 64), "g": np.arange(64) // 8}


def where_coefficients_are_zero(expr):
    """A centred intercept's prior mean is a number less a sum over the coefficients."""
    match expr:
        case Call("subtract", (Const(centre), _)):
            return centre
        case Call("negative"):
            return 0
    return getattr(expr, "value", None)


def priors_of(model, scenarios, outcome=np.nan, prior=None, **options):
    problem = problem_to_study(model, prior, {"data": design(outcome), **options}, scenarios)
    draws = (s for s in problem.declaration.statements if isinstance(s, Draw))
    return {
        s.target.name: {key: where_coefficients_are_zero(value) for key, value in s.distribution.arguments.items()}
        for s in draws
    }


@pytest.mark.parametrize(
    ("level", "sigma", "outcome"), [(350, 80, np.nan), (1e6, 10, 0), (1e-3, 1e-4, 1), (350, 80, [0, 0, 1])]
)
def test_the_error_rates_are_those_of_a_t_test_in_any_units(level, sigma, outcome):
    truth = {"intercept": level, "sigma": sigma, "beta_arm[b]": [0, sigma / 2]}
    rule = "P(beta_arm[b] > 0) > 0.9"
    study = bb.simulate(
        "y ~ arm", family="normal", data=design(outcome), stop=rule, truth=truth, replicates=250, **QUIETLY
    )
    for simulated, shift in zip(study.designs, (0, 2), strict=True):
        power = stats.nct.sf(stats.t.ppf(0.9, 62), 62, shift)
        assert simulated.p_stop == pytest.approx(power, abs=3.5 * np.sqrt(power * (1 - power) / 250))
        assert list(simulated.tally.fits) == ["importance sampling"]
    assert bool(study.interims) == isinstance(outcome, list)


@pytest.mark.parametrize("outcome", [np.nan, 0, 1])
@pytest.mark.parametrize(
    ("model", "options", "truth"),
    [
        ("y ~ 1", {}, {"intercept": 350, "sigma": 80}),
        ("y ~ 0 + arm", {}, {"beta_arm": 350, "sigma": 80}),
        ("y ~ arm + (1 | g)", {}, {"intercept": 0, "beta_arm": 1, "sigma": 1, "sd_g": 900}),
        ("y ~ arm", {"family": "t"}, {"intercept": 350, "beta_arm": 40, "sigma": 80, "nu": 3}),
        ("log(y) ~ arm", {}, {"intercept": 30, "beta_arm": 0.1, "sigma": 0.2}),
        ("y ~ arm", {"link": "log"}, {"intercept": 12, "beta_arm": 0.1, "sigma": 9000}),
        ("y ~ arm", {"family": "gamma"}, {"intercept": -25, "beta_arm": 0.1, "shape": 2}),
        ("y ~ arm", {"family": "poisson"}, {"intercept": 12, "beta_arm": 0.1}),
    ],
)
def test_the_priors_cover_the_truth_and_are_not_centred_on_it(model, options, truth, outcome):
    priors = priors_of(model, [truth], outcome, **options)
    for name in truth.keys() - {"nu", "shape"}:
        no_events = (name, options.get("family"), outcome) == ("intercept", "poisson", 0)
        centre = round(np.log(0.5 / 64), 3) if no_events else 0  # the crude rate, as in a fit
        assert priors[name].get("mean", 0) == centre
        assert 2 * abs(truth[name] - centre) <= priors[name]["sd"] <= 100 * max(map(abs, truth.values()))
    if "sd_g" in truth:
        assert priors["beta_arm"]["sd"] >= 10 * truth["sd_g"]


def test_outcomes_on_the_scale_of_the_truth_keep_the_priors_of_a_fit():
    outcome = np.random.default_rng(0).normal(350, 80, 64)
    truth = {"intercept": 300, "beta_arm": 60, "sigma": 100}
    assert priors_of("y ~ arm", [truth], outcome) == priors_of("y ~ arm", [], outcome)


def test_a_stated_prior_is_kept_and_gives_the_scale_if_it_is_drawn_from():
    truth = {"intercept": 0, "beta_arm": "prior", "sigma": "prior"}
    priors = priors_of("y ~ arm", [truth], prior="sigma ~ Uniform(lower=70, upper=90)")
    assert priors["sigma"] == {"lower": 70, "upper": 90}
    assert priors["beta_arm"] == {"mean": 0, "sd": 2000}
    for scenario in (truth, {}):
        with pytest.raises(bb.InputError, match="nothing gives the default priors a scale"):
            priors_of("y ~ arm", [scenario])


def test_the_priors_are_shown_everywhere(tmp_path):
    truth = {"intercept": 350, "sigma": [8, 80], "beta_arm": 0}
    simulation = bb.simulate("y ~ arm", data=design(), truth=truth, replicates=10, **QUIETLY)
    calibration = bb.calibrate("y ~ 1", data=design(7), replicates=20, backend="exact", **QUIETLY)
    for study, sd in ((simulation, 500), (calibration, 5)):
        line = f"sigma ~ HalfNormal(sd={sd})"
        assert line in study.priors["declared"]
        assert study.record()["priors"] == study.priors
        assert line in repr(study) and line in study._repr_html_()
        page = study.report(tmp_path / "page.html").read_text("utf-8")
        assert "HalfNormal" in page and f">{sd}<" in page
    assert "y is the same in every row" in repr(calibration)
