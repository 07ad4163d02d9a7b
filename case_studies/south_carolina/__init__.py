"""Deaths from congenital abnormalities in the counties of South Carolina, 1990."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist

from ..mapping import MAP


def simulated() -> dict[str, Any]:
    rng = np.random.default_rng(1990)
    expected = rng.lognormal(1.05, 0.9, 48).round(2)
    return {"y": rng.poisson(expected * rng.lognormal(0, 0.2, 48)), "e": expected}


def squares() -> dict[str, Any]:
    from bayesbio.fields.spatial import lattice

    return lattice(6, 8)


def with_its_map(counts: Path) -> list[Path]:
    return [counts, counts.with_name("SC_SPLus_export_map.txt")]


def with_effects(terms: str, *sds: str) -> Callable[[], bb.Model]:
    return lambda: bb.formula(
        f"y ~ {terms} + offset(log(e))",
        family="poisson",
        priors=dict.fromkeys(sds, dist.Uniform(lower=0, upper=10)),
        coefficients=dist.Normal(mean=0, variance=1000),
        name="south carolina",
    )


def figures() -> list[bb.Computed]:
    from ..assessment import criteria

    return [
        *criteria("16.2.5.2b", "dic p_dic", "170.9 4.98", "exchangeable", needs_data=True),
        *criteria("16.2.5.2b", "dic p_dic", "172.6 7.9", "convolution", needs_data=True),
    ]


case = bb.Case(
    name="south-carolina",
    question="Do deaths from congenital abnormalities cluster in some counties of South Carolina?",
    answer=[bb.Estimand("risk", "relative risk", null=1, element="county {}")],
    text="A few counties have a high crude ratio. Exceedance probabilities show whether that is more than chance.",
    model=with_effects("icar(row) + (1 | row)", "sd_icar", "sd_row"),
    data=bb.Data(
        values=simulated,
        map=squares,
        origin="simulated",
        source="Made-up counts in 48 squares, in place of the 46 counties of Lesaffre & Lawson (2012), section 16.2.5.",
        book_file="sc_congenital_1990.txt",
        book_reader=with_its_map,
    ),
    variants={
        "convolution": bb.Variant(description="A spatial and an unstructured effect."),
        "exchangeable": bb.Variant(
            description="The unstructured effect alone.",
            model=with_effects("(1 | row)", "sd_row"),
            pictures={},
            answer=[bb.Estimand("exp(intercept + b_row)", "relative risk", null=1, element="county {}")],
        ),
    },
    pictures=MAP,
    figures=figures,
    examples={"16.2.5.2b": "bayesbio compare south-carolina/convolution south-carolina/exchangeable --backend native"},
    omitted={"16.2.5.2b": "The two models with a trend are left out: the book does not give the counties' centroids."},
)
