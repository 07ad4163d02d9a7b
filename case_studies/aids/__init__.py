"""CD4 counts and survival in a trial of two drugs for patients with HIV."""

from functools import partial
from pathlib import Path
from typing import Any

import bayesbio as bb

from . import models


def figures() -> list[bb.Computed]:
    from .figures import FIGURES

    return FIGURES


def profiles(fit: "bb.Fit") -> Any:
    from bayesbio.fields import longitudinal

    return longitudinal.plot(fit, "month", by="drug")


def survival_curves(fit: "bb.Fit") -> Any:
    from bayesbio.fields import survival

    return survival.plot(fit, by="drug")


_PROFILES = {"Each patient's counts. Those who stay are healthier, so their mean lies above the curve": profiles}

SURVIVAL = [
    bb.Estimand(
        "hazard_ratio_drug", "hazard ratio of death for ddI against ddC", null=1, below="patients live longer on ddI"
    )
]

COUNTS = [
    bb.Estimand(
        "beta_month_drug",
        "monthly change in the root count on ddI less that on ddC",
        null=0,
        above="counts fall more slowly on ddI",
    )
]

case = bb.Case(
    name="aids",
    question="How do CD4 counts and survival differ between ddI and ddC, and how are the two linked?",
    answer=[
        *SURVIVAL,
        *COUNTS,
        bb.Estimand("exp(association_b[intercept])", "hazard ratio for a starting root count that is 1 higher", null=1),
    ],
    text=(
        "467 patients for whom AZT was no option were given ddI (drug = 1) or ddC. Those with low and falling counts "
        "died sooner, so the later counts are missing not at random. A joint model lets the hazard of death depend on "
        "each patient's own intercept and slope."
    ),
    model=partial(models.joint, "exponential"),
    priors={"uniform": {}},
    data=bb.Data(
        values=Path(__file__).with_name("trial.csv"),
        origin="real",
        source="1,405 counts from Guo & Carlin (2004), through the R package JM and SurvSet (GPL-3.0).",
    ),
    variants={
        "exponential": bb.Variant(description="A constant hazard, as Guo and Carlin chose."),
        "weibull": bb.Variant(
            description="A Weibull hazard, as the book chose. Its shape is near 2.5; the book's 6.2 lies in the tail.",
            model=partial(models.joint, "weibull"),
            hard=(
                "The deaths can hardly tell a steeper hazard from a stronger effect of each patient's unseen slope, "
                "so the shape and all the coefficients grow together along a narrowing ridge."
            ),
        ),
        "current-value": bb.Variant(
            description="A Weibull hazard that follows the patient's fitted count at each moment.",
            model=partial(models.joint, "weibull", "value"),
            answer=[
                *SURVIVAL,
                *COUNTS,
                bb.Estimand("hazard_ratio_value", "hazard ratio for a current root count that is 1 higher", null=1),
            ],
        ),
        "wishart": bb.Variant(
            description="A constant hazard, with inverse Wishart priors on the effects' covariance.",
            model=partial(models.joint, "exponential", wishart=True),
            priors=models.wishart_priors,
        ),
        "counts-alone": bb.Variant(
            description="The mixed model by itself, which takes death to be ignorable.",
            model=models.counts,
            pictures=_PROFILES,
            question="Do CD4 counts fall more slowly on ddI than on ddC?",
            answer=COUNTS,
        ),
    },
    figures=figures,
    pictures={**_PROFILES, "Months survived on ddC (0) and ddI (1), over Kaplan-Meier": survival_curves},
    examples={"15.4.2": "bayesbio run aids --criteria"},
)
