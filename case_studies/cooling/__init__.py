"""Survival after cardiac arrest with endovascular cooling, discounted because the study was not randomised."""

from __future__ import annotations

import math
from statistics import NormalDist

import bayesbio as bb
from bayesbio import dist, fn

from ..lips import one_estimate

Z = NormalDist().inv_cdf(0.975)
COUNTS = {"survived": [67, 466], "n": [97, 941], "cooled": [1, 0]}
SOURCE = "Holzer et al. (2006), as printed in Lesaffre & Lawson (2012), Exercise 5.15."


def crude() -> bb.Model:
    model = bb.Model("cooling")
    baseline = model.parameter("baseline", dist.Flat(), description="log odds of survival without cooling")
    theta = model.parameter("theta", dist.Flat(), description="log odds ratio of survival")
    model.derive("odds_ratio", fn.exp(theta), description="odds ratio of survival")
    logit = baseline + theta * model.data("cooled")
    model.observe("survived", dist.Binomial(n=model.data("n", description="patients"), logit=logit))
    return model


def _crude(title: str, printed: str, column: str) -> bb.Computed:
    def compute(bench: bb.Workbench) -> float:
        estimates = bench.once("maximum", lambda: bench.fit("crude").maximum_likelihood("theta"))
        return math.exp(estimates[column].iloc[0])

    return bb.Computed("ex-5.15", title, printed, compute, "crude")


model, named = one_estimate("cooling", math.log(1.96), "odds_ratio", "odds ratio of survival")

case = bb.Case(
    name="cooling",
    question="Does cooling after a cardiac arrest still seem to save lives, to a sceptic?",
    answer=[bb.Estimand("odds_ratio", "odds ratio of survival", null=1, above="cooling saves lives")],
    text=(
        "A cohort study found an adjusted odds ratio of 1.96, with the 95% interval 1.19 to 3.23. The sceptic expects "
        "no effect, and gives one as large as that the probability 0.05."
    ),
    model=model,
    priors=named,
    data=bb.Data(
        values={"estimate": math.log(1.96), "se": math.log(3.23 / 1.19) / (2 * Z)}, origin="real", source=SOURCE
    ),
    variants={
        "adjusted": bb.Variant(description="The published adjusted odds ratio, with a normal likelihood."),
        "crude": bb.Variant(
            description="The survivors among 97 cooled patients and 941 others, with no adjustment.",
            model=crude,
            data=bb.Data(values=COUNTS, origin="real", source=SOURCE),
            priors={"flat": {}},
        ),
    },
    figures=[
        bb.Figure("ex-5.15", "lower", "odds_ratio", "1.19", "flat"),
        bb.Figure("ex-5.15", "upper", "odds_ratio", "3.23", "flat"),
        _crude("crude odds ratio", "2.28", "estimate"),
        _crude("its lower confidence limit", "1.45", "wald_lower"),
        _crude("its upper confidence limit", "3.57", "wald_upper"),
    ],
    examples={"ex-5.15": "bayesbio compare cooling --prior sceptical --prior flat --backend exact"},
)
