"""Sudden infant deaths in the counties of North Carolina."""

from dataclasses import replace
from pathlib import Path

import bayesbio as bb

from ..mapping import MAP, risk_model

HERE = Path(__file__).parent
SHARE = "I(nonwhite_births / births)"


def variant(description: str, terms: str) -> bb.Variant:
    return bb.Variant(description=description, model=risk_model("sids", "deaths", terms))


case = bb.Case(
    name="sids",
    question="Where in North Carolina was the risk of sudden infant death raised?",
    answer=[bb.Estimand("risk", "relative risk", null=1)],
    text=(
        "Most counties expect only a few deaths, so a map of observed over expected is mostly noise. A spatial prior "
        "borrows from each county's neighbours. An association between counties need not hold between infants."
    ),
    model=risk_model("sids", "deaths", "bym2(county)"),
    data=bb.Data(
        values=HERE / "deaths.csv",
        map=HERE / "counties.geojson",
        origin="real",
        source="667 deaths in 100 counties, 1974-78, from Cressie (1993), through libpysal (BSD-3-Clause).",
    ),
    variants={
        "bym2": bb.Variant(description="A spatial and an unstructured effect, with one SD and a share."),
        "icar": variant("An intrinsic CAR effect alone.", "icar(county)"),
        "bym": variant("The two effects with an SD each.", "icar(county) + (1 | county)"),
        "proper": variant("A proper CAR effect, whose dependence is estimated.", "car(county)"),
        "ecological": replace(
            variant("With the share of non-white births.", f"{SHARE} + bym2(county)"),
            question="Was sudden infant death commoner in the counties with more non-white births?",
            answer=[
                bb.Estimand(
                    "exp(0.1 * beta_nonwhite_births_births)",
                    "relative risk for 10 percentage points more non-white births",
                    null=1,
                    above="the risk was higher in such counties",
                ),
                bb.Estimand("risk", "relative risk", null=1),
            ],
        ),
    },
    pictures=MAP,
    examples={
        "16.2.5.2a": "bayesbio run sids/icar --plot risk.png --plot-kind map",
    },
)
