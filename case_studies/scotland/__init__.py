"""Male lip cancer in the districts of Scotland."""

from pathlib import Path
from typing import Any

import numpy as np

import bayesbio as bb

from ..mapping import MAP, risk_model


def simulated() -> dict[str, Any]:
    """The districts are listed from the highest risk to the lowest, which also runs roughly from north to south."""
    rng = np.random.default_rng(1987)
    expected, aff = rng.lognormal(1.8, 0.9, 56).round(1), rng.choice([0, 0.01, 0.07, 0.1, 0.16, 0.24], 56)
    risk = np.exp(-0.3 + 4 * aff + np.linspace(0.8, -0.8, 56))
    return {"observed": rng.poisson(expected * risk), "expected": expected, "aff": aff}


case = bb.Case(
    name="scotland",
    question="Is lip cancer commoner in the Scottish districts where more men work out of doors?",
    answer=[
        bb.Estimand(
            "exp(0.1 * beta_aff)",
            "relative risk for 10 percentage points more outdoor workers",
            null=1,
            above="lip cancer is commoner where more men work out of doors",
        ),
        bb.Estimand("risk", "relative risk", null=1, element="district {}"),
    ],
    text=(
        "Your own file needs observed, expected and aff for the 56 districts, in Clayton and Kaldor's order. Orkney, "
        "Shetland and the Western Isles have no neighbours, so each has an independent effect."
    ),
    model=risk_model("scotland", "observed", "aff + bym2(row)"),
    data=bb.Data(
        values=simulated,
        map=Path(__file__).with_name("neighbours.txt"),
        origin="simulated",
        source="Made-up counts on the real map of 56 districts, which comes through libpysal (BSD-3-Clause).",
        book_file="scotland.csv",
    ),
    variants={
        "bym2": bb.Variant(description="A spatial and an unstructured effect."),
        "icar": bb.Variant(
            description="An intrinsic CAR effect alone.", model=risk_model("scotland", "observed", "aff + icar(row)")
        ),
    },
    pictures=MAP,
)
