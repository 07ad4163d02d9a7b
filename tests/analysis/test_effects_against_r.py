"""Effects and means beside those of marginaleffects, emmeans and survival. marginaleffects/make.R stored R's values.

Most fits here hold R's own estimates as their draws, so the answers must be the same to many digits.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from given_draws import fit_with
from known_fits import problem_of

import bayesbio as bb
from bayesbio.fields import survival
from bayesbio.inference.quantities import random_elements

FOLDER = Path(__file__).parent / "marginaleffects"
R = json.loads((FOLDER / "values.json").read_text())
ARMS = "rx=Obs,Lev+5FU"
MODELS = {
    "colon": ("status ~ rx * factor(sex) + ns(age, 3) + node4", "colon", {"family": "binomial"}),
    "colon weibull": ("Surv(time, status) ~ rx + age + node4", "colon", {"family": "weibull-aft"}),
    "birthwt": ("bwt ~ smoke * factor(race) + log(lwt) + poly(age, 2) + ui", "birthwt", {}),
    "low": ("low ~ smoke + factor(race) + lwt", "birthwt", {"family": "binomial", "link": "probit"}),
    "rates": ("y ~ trt * age + offset(log(base))", "epil", {"family": "negative-binomial"}),
    "epil": ("y ~ trt * log(base) + log(age) + factor(period) + (1 | subject)", "epil", {"family": "poisson"}),
    "cbpp": ("incidence | trials(size) ~ factor(period) + (1 | herd)", "cbpp", {}),
}


@cache
def at_estimates(name):
    """The coefficients are those that give R's linear predictor, however the two code their terms."""
    text, data, options = MODELS[name]
    model = (survival.model if text.startswith("Surv") else bb.formula)(text, **options)
    data, stored = str(FOLDER / f"{data}.csv"), R["fits"][name]
    sizes = {key: len(elements) for key, elements in random_elements(problem_of(model, data=data).bound).items()}
    fixed = [key for key in sizes if key == "intercept" or key.startswith("beta_")]
    ends = np.cumsum([sizes[key] for key in fixed])
    others = {key: stored[key.partition("_")[0]] for key in sizes if key not in fixed}

    def with_coefficients(values, **changed):
        return fit_with(
            model, data, **dict(zip(fixed, np.split(values, ends[:-1], axis=1), strict=True)), **others | changed
        )

    effects = {key: np.zeros(sizes[key]) for key in sizes if key.startswith("b_")}
    unit = with_coefficients(np.vstack([np.zeros(ends[-1]), np.eye(ends[-1])]), **effects)
    offset, *columns = unit.posterior.draws.shown("eta" if unit.problem.declaration.variable("eta") else "mu")
    design = (np.array(columns) - offset).T
    coefficients = np.linalg.lstsq(design, stored["predictor"] - offset)[0]
    assert design @ coefficients + offset == pytest.approx(stored["predictor"], abs=1e-5, rel=1e-7)
    return with_coefficients(coefficients[None])


def column(effects, measure=None, name="median"):
    rows = effects.summary()
    return rows[rows["measure"] == (measure or rows["measure"][0])][name].to_numpy()


EQUAL, TYPICAL = {"weights": "equal"}, {"random_effects": "typical"}
QUESTIONS = {
    "colon difference": lambda fit: (fit.effect(ARMS),),
    "colon ratio": lambda fit: (fit.effect(ARMS), "ratio"),
    "colon odds ratio": lambda fit: (fit.effect(ARMS), "odds_ratio"),
    "colon by sex": lambda fit: (fit.effect(ARMS, by="sex"),),
    "colon at": lambda fit: (fit.effect(ARMS, at={"age": 60, "node4": 1}),),
    "colon ages": lambda fit: (fit.effect("age", [60, 70]),),
    "colon slope": lambda fit: (fit.effect("age"),),
    "colon means": lambda fit: (fit.means("rx=Obs,Lev,Lev+5FU"),),
    "colon emmeans": lambda fit: (fit.means("rx=Obs,Lev,Lev+5FU", **EQUAL),),
    "colon weibull": lambda fit: (fit.means(ARMS, times=[365, 1825], until=1825),),
    "birthwt difference": lambda fit: (fit.effect("smoke"),),
    "birthwt slope": lambda fit: (fit.effect("lwt"),),
    "birthwt emmeans": lambda fit: (fit.means("smoke"),),
    "birthwt emmeans by race": lambda fit: (fit.means("smoke", by="race"),),
    "birthwt emmeans contrast": lambda fit: (fit.effect("smoke", **EQUAL),),
    "birthwt emtrends": lambda fit: (fit.effect("lwt", **EQUAL),),
    "low by race": lambda fit: (fit.effect("smoke", by="race"),),
    "rates means": lambda fit: (fit.means("trt"),),
    "rates for one": lambda fit: (fit.means("trt", at={"base": 1}),),
    "epil typical": lambda fit: (fit.effect("trt", **TYPICAL),),
    "epil fitted": lambda fit: (fit.effect("trt", by="period", random_effects="fitted"),),
    "epil emmeans": lambda fit: (fit.means("trt", **EQUAL, **TYPICAL),),
    "epil population": lambda fit: (fit.means("trt"),),
    "cbpp emmeans": lambda fit: (fit.means("period", **EQUAL, **TYPICAL),),
    "cbpp fitted": lambda fit: (fit.effect("period", random_effects="fitted"),),
    "cbpp herd 5": lambda fit: (fit.means("period", at={"herd": 5}),),
    "cbpp population": lambda fit: (fit.means("period"),),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_same_estimates_give_the_same_answers(name):
    fit = at_estimates(name if name in MODELS else name.split()[0])
    assert column(*QUESTIONS[name](fit)) == pytest.approx(R["values"][name]["estimate"], rel=2e-5, abs=1e-8)


def test_all_pairs_and_the_difference_between_subgroups():
    fit = at_estimates("colon")
    pairs = column(fit.effect("rx=Obs,Lev,Lev+5FU", pairs=True))
    assert sorted(pairs) == pytest.approx(sorted(R["values"]["colon pairs"]["estimate"]), rel=1e-5)
    between = fit.effect(ARMS, by="sex").between_subgroups()
    assert [between["median"][0]] == pytest.approx(R["values"]["colon between sexes"]["estimate"], rel=1e-5)


@pytest.mark.parametrize("name", ["colon", "birthwt", "cbpp", "epil"])
def test_a_posterior_is_close_to_the_estimate_and_its_standard_error(name):
    """The priors are weak. lme4 takes the SD of the effects as known, so a mixed model's posterior is wider."""
    text, data, options = MODELS[name]
    fit = bb.fit(text, data=FOLDER / f"{data}.csv", seed=1, progress=False, **options)
    key = {"colon": "colon by sex", "birthwt": "birthwt emmeans by race"}.get(name, f"{name} emmeans")
    (effects,), stored = QUESTIONS[key](fit), R["values"][key]
    assert (abs(column(effects) - stored["estimate"]) < 0.3 * np.array(stored["se"])).all()
    assert column(effects, name="sd") == pytest.approx(stored["se"], rel=0.2 if "|" in text else 0.1)


@pytest.mark.slow
def test_a_cox_model_is_close_to_the_mean_of_survfits_curves():
    text = "Surv(time, status) ~ rx + age + node4"
    fit = bb.fit(text, family="cox", data=FOLDER / "colon.csv", seed=1, progress=False)
    effect = fit.effect(ARMS, times=1825, until=1825)
    assert (abs(column(effect) - R["values"]["colon cox"]["estimate"]) < 0.15 * column(effect, name="sd")).all()
    assert column(fit.effect(ARMS, at={"time": 1825})) == pytest.approx(column(effect)[:1])
