"""Survival with gastric cancer after chemotherapy, alone or with radiation."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import bayesbio as bb

from . import models


def read_book_file(path: Path) -> dict[str, Any]:
    """It has no header, and numbers the arms from 1."""
    time, death, arm = np.loadtxt(path, delimiter=",", unpack=True, encoding="utf-8-sig")
    return {"time": time, "death": death, "arm": np.where(arm == 1, "chemotherapy", "radiation")}


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


def picture(fit: "bb.Fit") -> Any:
    from bayesbio.fields import survival

    return survival.plot(fit, by="arm")


def _by_formula(family: str, description: str) -> bb.Variant:
    return bb.Variant(description=description, model=partial(models.from_formula, family), priors={"weak": {}})


MEDIAN = "(log(2) / exp(beta0 + mu[{0}]))^(1 / shape[{0}])"  # of an arm's survival times
HAZARD_RATIO = [
    bb.Estimand(
        "hazard_ratio_arm", "hazard ratio of death with radiation", null=1, below="adding radiation lengthens survival"
    )
]

TIME_RATIO = [
    bb.Estimand(
        "exp(-mu_diff)", "ratio of survival times with radiation", null=1, above="adding radiation lengthens survival"
    )
]

case = bb.Case(
    name="gastric",
    question="Does adding radiation to chemotherapy lengthen survival with gastric cancer?",
    answer=[
        bb.Estimand(
            "hazard_ratio", "hazard ratio of death with radiation", null=1, below="adding radiation lengthens survival"
        )
    ],
    text=(
        "With radiation more patients die early, but the curves cross after two years, so no one hazard ratio tells "
        "the story. The book's tables seem to leave the 16 censored patients out of the likelihood; here they count."
    ),
    model=models.weibull,
    priors={"hierarchical": {}},
    data=bb.Data(
        values=Path(__file__).with_name("trial.csv"),
        origin="real",
        source="Stablein et al. (1981), through the R package coin.",
        book_file="gastric-cancer-DOC-10027750.csv",
        book_reader=read_book_file,
    ),
    variants={
        "weibull": bb.Variant(description="Proportional hazards, with one Weibull shape."),
        "frailty": bb.Variant(
            description="The same, with a normal effect on each patient's log hazard.",
            model=partial(models.weibull, frailty=True),
        ),
        "patient-shapes": bb.Variant(
            description="A shape for each patient.",
            model=partial(models.weibull, shapes=("row",)),
            answer=[
                bb.Estimand(
                    "exp(mu[radiation] - mu[chemotherapy])",
                    "hazard ratio with radiation, for patients of the same shape",
                    null=1,
                    below="adding radiation lengthens survival",
                )
            ],
        ),
        "arm-shapes": bb.Variant(
            description="A shape for each arm.",
            model=partial(models.weibull, shapes=("arm",)),
            answer=[
                bb.Estimand(
                    f"{MEDIAN.format('radiation')} / {MEDIAN.format('chemotherapy')}",
                    "ratio of median survival with radiation",
                    null=1,
                    above="adding radiation lengthens median survival",
                )
            ],
        ),
        "loglogistic": bb.Variant(
            description="Accelerated failure time, with logistic errors.", model=models.loglogistic, answer=TIME_RATIO
        ),
        "loglogistic-frailty": bb.Variant(
            description="The same, with a normal effect on each patient's log time.",
            model=partial(models.loglogistic, frailty=True),
            answer=TIME_RATIO,
        ),
        "lognormal": replace(
            _by_formula("lognormal", "Accelerated failure time, with normal errors."),
            answer=[
                bb.Estimand(
                    "time_ratio_arm",
                    "ratio of survival times with radiation",
                    null=1,
                    above="adding radiation lengthens survival",
                )
            ],
        ),
        "piecewise": replace(
            _by_formula("piecewise", "Proportional hazards that are constant between cut points."), answer=HAZARD_RATIO
        ),
        "cox": replace(_by_formula("cox", "Proportional hazards, with a step at each death."), answer=HAZARD_RATIO),
        "toy": bb.Variant(
            description="Ten made-up times with frailties. The two censored ones are imputed.",
            model=models.toy,
            data=bb.Data(
                values={
                    "time": [2.3, 2.3, np.nan, np.nan, 3.5, 4.1, 4.5, 4.5, 5.4, 5.6],
                    "limit": [0, 0, 6, 6, 0, 0, 0, 0, 0, 0],
                },
                origin="fictive",
                source="Lesaffre & Lawson (2012), Figure 14.1.",
            ),
            priors={"vague": {}},
            pictures={},
            question="How long do patients survive, if two of ten times are censored?",
            answer=[bb.Estimand("median", "median survival", element="patient {}")],
        ),
    },
    figures=figures,
    pictures={"Survival in each arm, over the Kaplan-Meier curves": picture},
    examples={
        "14.2.1": "bayesbio run gastric/toy --monitor median",
        "14.3.1a": (
            "bayesbio compare gastric/weibull gastric/frailty gastric/patient-shapes gastric/arm-shapes "
            "--backend native"
        ),
        "14.3.1b": "bayesbio compare gastric/loglogistic gastric/loglogistic-frailty --backend native",
    },
)
