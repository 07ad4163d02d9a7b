"""Dose-response models of the Ames test."""

from functools import partial
from typing import Any

import bayesbio as bb
from bayesbio import dist

DATA = bb.Data(
    values={
        "dose": [0, 0.75, 1.5, 3, 4.5, 6] * 2,
        "count": [169, 359, 679, 572, 649, 299, 159, 426, 571, 716, 423, 129],
    },
    origin="real",
    source="1-nitropyrene, from Krewski et al. (1993), as printed in Lesaffre & Lawson (2012), Table 12.3.",
)
_MEANINGS = {"b0": "colonies without the mutagen", "b1": "mutants for each microgram", "b2": "toxicity"}
_VAGUE = {"b0": dist.HalfNormal(sd=1000), "b1": dist.HalfNormal(sd=1000), "b2": dist.HalfNormal(sd=10)}


def toxic(exposure: str, exponent: int | None) -> bb.Model:
    """The exponent is estimated if it is None.

    The book's normal priors are cut to positive values. Otherwise most of the posterior can lie where the toxicity
    is negative, which makes no sense and is far from anything that the book reports.
    """
    from bayesbio.fields import bioassay

    model = bb.Model("ames")
    dose = model.data("dose", unit="micrograms")
    sds = [model.parameter(f"sd_{name}", dist.Uniform(lower=0, upper=5)) for name in _MEANINGS]
    b0, b1, b2 = (
        model.parameter(name, dist.HalfNormal(sd=sd), description=meaning)
        for (name, meaning), sd in zip(_MEANINGS.items(), sds, strict=True)
    )
    theta = exponent or model.parameter("theta", dist.Exponential(rate=1).truncated(lower=1), description="exponent")
    mu = model.derive("mu", bioassay.revertants(dose, b0, b1, b2, theta, exposure=exposure), description="mean count")
    model.observe("count", dist.Poisson(mean=mu), description="revertant colonies")
    return model


def _picture(fit: "bb.Fit") -> Any:
    from bayesbio.fields import bioassay

    return bioassay.plot(fit, "dose")


def _variant(exposure: str, exponent: int | None) -> bb.Variant:
    power = f"the exponent {exponent}" if exponent else "a free exponent"
    return bb.Variant(
        description=f"Doses with {exposure}-term toxicity and {power}. The book's prior overwhelms the data.",
        question="How fast does 1-nitropyrene make mutants of Salmonella, and how toxic is it?",
        answer=[
            bb.Estimand("b1", "number of mutants for each microgram"),
            bb.Estimand("b2", "toxicity"),
            bb.Estimand("b0", "number of colonies without the mutagen"),
        ],
        model=partial(toxic, exposure, exponent),
        data=DATA,
        priors={"hierarchical": {}, "vague": _VAGUE},
        pictures={
            "Mutants rise with the dose, until it kills them. The curve fits only under the prior vague": _picture
        },
        text=(
            "1-nitropyrene was assayed at six doses, on two plates each. A higher dose makes more mutants but also "
            "kills more cells, so the count rises and then falls."
        ),
    )


VARIANTS = {
    "dose": _variant("short", 2),
    "dose-linear": _variant("short", 1),
    "dose-free": _variant("short", None),
    "long-term": _variant("long", 2),
    "long-term-linear": _variant("long", 1),
    "long-term-free": _variant("long", None),
}
EXAMPLES = {
    "12.3a": "bayesbio compare ames/dose ames/dose-linear --backend native",
    "12.3b": "bayesbio run ames/dose-free --criteria",
    "12.3c": "bayesbio compare ames/long-term ames/long-term-linear ames/long-term-free --backend native",
}


def figures() -> list[bb.Figure | bb.Computed]:
    from .dose_figures import FIGURES

    return FIGURES
