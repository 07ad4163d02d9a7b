"""Survival after a diagnosis of prostate cancer, by county."""

from functools import partial
from typing import Any

import numpy as np

import bayesbio as bb

SIDE, PATIENTS = 8, 1500
SLOPES = {"age": -0.0336, "married": -0.0096, "white": 0.1843, "distant": -0.9643}
COUNTY_EFFECTS = 0.35 * np.cos(np.add.outer(np.arange(SIDE), 0.5 * np.arange(SIDE)) / 2.5).ravel()


def simulated() -> dict[str, Any]:
    rng, county = np.random.default_rng(2011), np.arange(PATIENTS) % SIDE**2
    columns: dict[str, Any] = {"age": rng.normal(69, 9, PATIENTS).round()}
    for name, share in {"married": 0.76, "white": 0.7, "distant": 0.15}.items():
        columns[name] = 1.0 * (rng.random(PATIENTS) < share)
    log_median = 6.7 + sum(slope * columns[name] for name, slope in SLOPES.items()) + COUNTY_EFFECTS[county]
    true, end = rng.lognormal(log_median, 0.8), rng.uniform(12, 120, PATIENTS)
    return columns | {"county": county + 1, "months": np.minimum(true, end).round(1), "death": 1 * (true <= end)}


def counties() -> Any:
    from bayesbio.fields.spatial import lattice

    return lattice(SIDE, SIDE)


def with_counties(terms: str) -> bb.Model:
    from bayesbio.fields import survival

    return survival.model(
        f"Surv(months, death) ~ {' + '.join(SLOPES)}{terms}", family="lognormal", name="prostate", vague=True
    )


def curves(fit: "bb.Fit") -> Any:
    from bayesbio.fields import survival

    return survival.plot(fit, by="distant")


CURVES = {"Survival by the stage at diagnosis, over the Kaplan-Meier curves": curves}

case = bb.Case(
    name="prostate",
    question="Does survival with prostate cancer depend on where a man lives?",
    answer=[bb.Estimand("exp(b_icar)", "ratio of survival times", null=1, element="county {}")],
    text=(
        "In an accelerated failure time model a county's effect multiplies the survival times of its men. The book's "
        "data, from the Louisiana SEER registry, are not public, and it does not give its priors."
    ),
    model=partial(with_counties, " + icar(county)"),
    priors={"weak": {}},
    data=bb.Data(
        values=simulated,
        map=counties,
        origin="simulated",
        source=(
            "1,500 made-up men in 64 square counties, with the slopes in Lesaffre & Lawson (2012), Section 14.3.2, "
            "and a smooth trend across the map."
        ),
    ),
    variants={
        "spatial": bb.Variant(description="Each county's effect is near those of its neighbours."),
        "no-counties": bb.Variant(
            description="No effect of the county.",
            model=partial(with_counties, ""),
            pictures=CURVES,
            question="How does survival with prostate cancer depend on age, marriage, race and stage?",
            answer=[],
        ),
        "independent": bb.Variant(
            description="Independent effects.",
            model=partial(with_counties, " + (1 | county)"),
            pictures=CURVES,
            answer=[bb.Estimand("exp(b_county)", "ratio of survival times", null=1, element="county {}")],
        ),
        "both": bb.Variant(
            description="A spatial and an independent effect.",
            model=partial(with_counties, " + icar(county) + (1 | county)"),
            answer=[bb.Estimand("exp(b_icar + b_county)", "ratio of survival times", null=1, element="county {}")],
        ),
    },
    pictures={**CURVES, "Each county's effect on the log of the survival time": lambda fit: fit.plot("map")},
    examples={
        "14.3.2": "bayesbio compare prostate prostate/no-counties prostate/independent prostate/both --backend native"
    },
)
