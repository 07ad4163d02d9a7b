"""Survival with a glioma, and more genes than patients."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist

GENES = tuple(f"gene{number}" for number in range(1, 116))  # in the order of the book's file
LASSO_GENES = {f"gene{number}" for number in (32, 43, 65, 81, 102, 103, 104, 106, 113)}  # those that the book prints


def simulated() -> dict[str, Any]:
    """The genes share five patterns of expression. Only gene1, gene2 and gene3 affect survival."""
    rng = np.random.default_rng(2009)
    z = rng.normal(size=(len(GENES), 5)) @ rng.normal(size=(5, 100)) / 3 + rng.normal(size=(len(GENES), 100))
    time = np.exp(1 - 0.5 * z[0] + 0.4 * z[1] - 0.3 * z[2] + 0.8 * rng.normal(size=100))
    return {"time": time.round(4), **dict(zip(GENES, (7 + z).round(3), strict=True))}


def numbered(path: Path) -> dict[str, Any]:
    return dict(zip(("time", *GENES), np.loadtxt(path, skiprows=1, unpack=True), strict=True))


def full() -> bb.Model:
    wide, narrow = dist.Normal(mean=0, sd=100), dist.Normal(mean=0, sd=0.03)
    return bb.formula(f"log(time) ~ {' + '.join(GENES)}", coefficients=narrow, priors={"intercept": wide})


def first_on_the_path(bench: bb.Workbench) -> int:
    """The book's genes are those of the time itself, although its text takes logs."""
    from bayesbio.selection import penalised

    model, data = bb.formula(f"time ~ {' + '.join(GENES)}", coefficients=dist.Flat()), bench.data()
    low, high = 0.0, float(data["time"].std() * np.sqrt(len(data["time"])))
    for _ in range(20):
        penalty = (low + high) / 2
        chosen = {gene for gene, b in penalised(model, lasso=penalty, data=data).items() if b}
        if len(chosen) == len(LASSO_GENES):
            break
        low, high = (penalty, high) if len(chosen) > len(LASSO_GENES) else (low, penalty)
    return len(chosen & LASSO_GENES)


null = bb.Model("glioma")
centre = null.parameter("intercept", dist.Normal(mean=0, sd=100))
null.observe("time", dist.LogNormal(meanlog=centre, sdlog=null.parameter("sigma", dist.HalfNormal(sd=10))))

case = bb.Case(
    name="glioma",
    question="Which of 115 genes are related to survival, in 100 patients with a glioma?",
    text=(
        "With more genes than patients least squares has no answer, and there are too many models to list. The prior "
        "must shrink the coefficients, or expect few of them to matter. Run bayesbio select glioma."
    ),
    model=null,
    priors={"shrinking": {}},
    data=bb.Data(
        values=simulated,
        origin="simulated",
        source="100 made-up patients, in the form of those of Lesaffre & Lawson (2012), Example XI.11.",
        book_file="glioma.txt",
        book_reader=numbered,
    ),
    variants={
        "full": bb.Variant(description="Every gene, each with a small effect on the log of the time.", model=full),
        "null": bb.Variant(
            description="No gene.",
            priors={"weak": {}},
            question="How long do patients with a glioma survive?",
            answer=[bb.Estimand("exp(intercept)", "median survival time")],
        ),
    },
    figures=[
        bb.Computed(
            "XI.11",
            "printed genes among the lasso's first nine; time not logged",
            "9",
            first_on_the_path,
            needs_data=True,
        )
    ],
    examples={"XI.11": "bayesbio select glioma --method spike-and-slab"},
)
