"""Whether a child has any caries, by sex and by how far east the school lies."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn


def regression(link: str) -> bb.Model:
    model, vague = bb.Model("caries"), dist.Normal(mean=0, sd=10)
    girl = model.data("gender", description="1 for a girl")
    east = model.data("xcen", description="x-coordinate of the school's municipality", unit="km")
    intercept = model.parameter("intercept", vague)
    for_girls = model.parameter("beta_gender", vague, description="girls against boys")
    gradient = model.parameter("beta_x", vague, description="gradient from west to east", unit="per km")
    likelihood = dist.Bernoulli(**{link: intercept + for_girls * girl + gradient * east})
    model.observe("caries", likelihood, description="any decayed, missing or filled tooth")
    if link == "logit":
        model.derive("odds_ratio", fn.exp(100 * gradient), description="for 100 km further east")
    return model


def simulated() -> dict[str, Any]:
    rng = np.random.default_rng(2000)
    girl, east = rng.permutation(500) < 255, rng.uniform(30, 250, 500).round(1)
    caries = rng.logistic(size=500) < -0.59 - 0.0379 * girl + 0.0052 * east
    return {"gender": girl.astype(int), "xcen": east, "caries": caries.astype(int)}


def _read(path: Path) -> dict[str, Any]:
    import pandas as pd

    frame = pd.read_csv(path, sep=r"\s+")
    return {"gender": frame["gender"], "xcen": frame["xcen"], "caries": np.sign(frame["dmft"])}


def _answer(link: str) -> list[bb.Estimand]:
    measure, scale, null = ("odds ratio", "exp", 1) if link == "logit" else ("change in the probit", "", 0)
    return [
        bb.Estimand(
            f"{scale}(100 * beta_x)",
            f"{measure} for 100 km further east",
            null=null,
            above="caries is commoner in the east",
        ),
        bb.Estimand(
            f"{scale}(beta_gender)", f"{measure} for girls against boys", null=null, above="it is commoner in girls"
        ),
    ]


_DATA = bb.Data(
    values=simulated,
    origin="simulated",
    source="500 children drawn from the fit in Lesaffre & Lawson (2012), Table 6.2.",
    book_file="caries.txt",
    book_reader=_read,
)
VARIANTS = {
    name: bb.Variant(
        description=f"A {name} regression of having any caries, in 500 children.",
        question="Is caries commoner in the east of Flanders, and in girls?",
        answer=_answer(link),
        model=partial(regression, link),
        data=_DATA,
        priors={"vague": {}},
    )
    for name, link in (("logistic", "logit"), ("probit", "probit"))
}
