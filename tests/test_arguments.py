"""The arguments that the public calls share: data after the model, `priors=`, and real signatures."""

import inspect

import numpy as np
import pandas as pd
import pytest

import bayesbio as bb
from bayesbio import dist, selection
from bayesbio.api.calls import plan

PATIENTS = pd.DataFrame({"age": [35, 42, 50, 57, 63, 71], "sbp": [118, 125, 129, 139, 141, 152]})  # made up
FLAT = {"intercept": dist.Flat(), "beta_age": dist.Flat(), "sigma2": dist.InverseGamma(shape=2, scale=3)}
CALLS = [bb.fit, bb.compare, bb.prior_predictive, bb.code, bb.graph, bb.export, bb.check_translation, bb.calibrate]
CALLS += [bb.simulate, bb.select, selection.stepwise, selection.penalised]


@pytest.mark.parametrize("call", CALLS)
def test_the_data_keywords_are_in_the_signature(call):
    parameters = inspect.signature(call).parameters
    assert {"data", "columns", "values", "family", "link", "encoding", "distinct", "book_data"} <= set(parameters)
    assert all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values())
    with pytest.raises(TypeError, match=rf"{call.__name__}\(\) .* 'famly'. Did you mean 'family'"):
        call("sbp ~ age", famly="normal")


def test_a_formula_with_data_and_flat_priors_gives_least_squares():
    fit = bb.fit("sbp ~ age", PATIENTS, priors=FLAT, backend="exact", progress=False)
    (slope, intercept), (rss,), *_ = np.polyfit(PATIENTS.age, PATIENTS.sbp, 1, full=True)
    means = fit.summary()["mean"]
    assert means[["intercept", "beta_age"]].tolist() == pytest.approx([intercept, slope])
    assert means["sigma2"] == pytest.approx((3 + rss / 2) / (2 + (6 - 2) / 2 - 1))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("sbp ~ age", {"priors": {"beta_age": dist.Normal(mean=0, sd=1)}}),
        ("sbp ~ age", {"priors": FLAT, "family": "lognormal"}),
        ("sbp ~ age", {"coefficients": dist.Normal(mean=0, sd=1), "family": "poisson"}),
        ("sbp ~ (1 | arm)", {"priors": {"var_arm": dist.InverseGamma(shape=2, scale=3)}}),
    ],
)
def test_the_text_of_a_formula_takes_what_bb_formula_takes(text, options):
    data = PATIENTS.assign(arm=list("aabbcc"))
    model = bb.formula(text, **options)
    assert bb.code(text, "stan", data, **options) == bb.code(model, "stan", data=data)


def test_a_survival_formula_takes_a_prior_for_its_coefficients():
    data = PATIENTS.assign(died=[1, 0, 1, 1, 0, 1])
    options = {"data": data, "family": "weibull", "coefficients": dist.Normal(mean=0, sd=0.125)}
    assert "0.125" in repr(bb.Model.of(plan("Surv(sbp, died) ~ age", None, False, options).problem.declaration))


def test_data_follow_the_model_in_the_other_calls():
    comparison = bb.compare("sbp ~ age", PATIENTS, priors=FLAT, backends="exact", progress=False)
    assert comparison.fits[0].table["beta_age"]["mean"] == pytest.approx(np.polyfit(PATIENTS.age, PATIENTS.sbp, 1)[0])
    assert bb.prior_predictive("sbp ~ age", PATIENTS, draws=10)["sbp"].shape == (10, 6)
    assert selection.stepwise("sbp ~ age", PATIENTS) == ("age",)
    assert bb.graph("sbp ~ age", PATIENTS, priors=FLAT).axes


def test_ambiguous_arguments_are_refused():
    with pytest.raises(bb.InputError, match="either prior= or priors="):
        bb.fit("stroke", prior="flat", priors="flat")
    with pytest.raises(bb.InputError, match="use compare"):
        bb.fit("stroke", priors=["flat", "ecass2"])
    with pytest.raises(bb.InputError, match="given twice"):
        bb.compare("sbp ~ age", PATIENTS, data=PATIENTS)
    with pytest.raises(bb.InputError, match="Did you mean 'beta_age'"):
        bb.fit("sbp ~ age", PATIENTS, priors={**FLAT, "beta_aeg": dist.Flat()})
    with pytest.raises(bb.InputError, match="goes with a formula"):
        bb.fit("stroke", coefficients=dist.Flat())


def test_a_fit_lists_what_users_may_call_and_holds_its_posterior():
    fit = bb.fit("stroke", progress=False)
    assert {"summary", "prob", "geweke", "criteria", "converged", "verdict", "exact", "problem"} <= set(dir(fit))
    assert set(dir(fit)).isdisjoint({"state", "extended", "carried", "rows", "evaluate", "findings", "of"})
    assert bb.Fit(fit.posterior).table == fit.table
