"""A trial of two oral drugs for toenail fungus, with seven visits in a year."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import bayesbio as bb

from ..pictures import profiles
from . import models, week48


def simulated_lengths() -> dict[str, Any]:
    """From the linear mixed model at its published estimates, but never below 0. The intercept is made up."""
    rng, months = np.random.default_rng(1996), np.array([0, 1, 2, 3, 6, 9, 12])
    first, second = rng.standard_normal((2, 298, 1))
    treat = np.arange(298)[:, None] % 2
    slope = 0.58 + 0.057 * treat + 0.48 * (-0.39 * first + (1 - 0.39**2) ** 0.5 * second)
    length = 2.7 + 2.71 * first + slope * months + rng.normal(0, 1.78, (298, 7))
    return {
        "patient": np.repeat(np.arange(1, 299), 7),
        "treat": np.repeat(treat, 7),
        "month": np.tile(months, 298),
        "length": length.ravel().clip(0).round(1),
    }


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES + week48.figures()


def _picture(outcome: str) -> dict[str, Callable[["bb.Fit"], Any]]:
    arms = {0: "Itraconazole", 1: "Terbinafine"}
    caption = "The course of the patients, and that predicted of a new one"
    return {caption: lambda fit: profiles(fit, outcome, "month", "patient", "treat", arms)}


model = models.random_intercept()

case = bb.Case(
    name="toenail",
    question="Does terbinafine clear a fungal infection of the toenail faster than itraconazole?",
    answer=[
        bb.Estimand(
            "exp(beta2)",
            "monthly odds ratio of a separated nail under terbinafine",
            null=1,
            below="terbinafine clears the infection faster",
        )
    ],
    text=(
        "Patients took either drug for 12 weeks, and were seen at months 0, 1, 2, 3, 6, 9 and 12. A patient's visits "
        "resemble each other, which random effects allow for. The coefficients compare patients with the same effects."
    ),
    model=model,
    priors={"vague": {}},
    data=bb.Data(
        values=Path(__file__).with_name("onycholysis.csv"),
        origin="real",
        source="1908 visits of 294 patients from De Backer et al. (1998), through the R package HSAUR3 (GPL-2.0-only).",
    ),
    variants={
        "binary": bb.Variant(pictures=_picture("onycholysis")),
        "slopes": bb.Variant(
            description="Each patient has an intercept and a slope, which are correlated.",
            model=models.random_slope,
            pictures=_picture("onycholysis"),
        ),
        "length": bb.Variant(
            description="The length of unaffected nail, with a correlated intercept and slope for each patient.",
            model=models.nail_length,
            pictures=_picture("length"),
            data=bb.Data(
                values=simulated_lengths,
                origin="simulated",
                source="298 patients drawn from the fit in Lesaffre & Lawson (2012), Example IX.12.",
                book_file="toenail.txt",
                book_columns={"patient": "id", "month": "time", "length": "response"},
            ),
            question="Does healthy nail grow faster under terbinafine than under itraconazole?",
            answer=[
                bb.Estimand(
                    "beta2",
                    "further growth under terbinafine",
                    null=0,
                    above="healthy nail grows faster under terbinafine",
                    unit="mm a month",
                )
            ],
        ),
        **week48.VARIANTS,
    },
    figures=figures,
    examples={
        "IX.12": "bayesbio run toenail/length",
        "IX.14": "bayesbio run toenail",
        "IX.15": "bayesbio run toenail/slopes",
        "IX.19": 'bb.fit("toenail/length").predict({"patient": 2, "treat": 0, "month": 12})',
        "X.22": 'bb.fit("toenail").predictive_check(of="b")',
        "X.23": 'bb.fit("toenail").predictive_check("kolmogorov-smirnov", of="b")',
        **week48.EXAMPLES,
    },
    omitted={**week48.OMITTED},
)
