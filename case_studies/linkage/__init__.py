"""Genetic linkage, from four classes of offspring."""

from typing import Any

import bayesbio as bb
from bayesbio import dist, fn


def _classes() -> tuple[bb.Model, Any]:
    model = bb.Model("linkage")
    model.dimension("phenotype", ("AB", "Ab", "aB", "ab"))
    return model, model.position("phenotype")


def _share(model: bb.Model) -> Any:
    theta = model.parameter("theta", dist.Beta(alpha=1, beta=1), description="squared recombination fraction")
    model.derive("recombination", fn.sqrt(theta), description="recombination fraction")
    return theta


def _observe(model: bb.Model, shares: Any) -> bb.Model:
    model.observe("count", dist.Multinomial(n=model.data("n", dims=()), p=shares), dims="phenotype")
    return model


def repulsion() -> bb.Model:
    model, place = _classes()
    theta = _share(model)
    return _observe(model, fn.stack(2 + theta, 1 - theta, 1 - theta, theta)[place] / 4)


def augmented() -> bb.Model:
    """The first class is split in two, with the probabilities 1 / 2 and theta / 4."""
    model, _ = _classes()
    count, theta = model.data("count", dims="phenotype"), _share(model)
    z = model.parameter("z", dist.DiscreteUniform(lower=0, upper=count["AB"]), description="hidden part of class AB")
    rest = count["AB"] - z
    kernel = (z + count["ab"]) * fn.log(theta / 4) + (count["Ab"] + count["aB"]) * fn.log((1 - theta) / 4)
    arrangements = fn.lgamma(fn.sum(count, over="phenotype") + 1) - fn.sum(fn.lgamma(count + 1), over="phenotype")
    splits = fn.lgamma(count["AB"] + 2) - fn.lgamma(z + 1) - fn.lgamma(rest + 1)  # this also undoes z's uniform
    model.factor("completed", kernel - rest * fn.log(2) + arrangements + splits)
    return model


def coupling() -> bb.Model:
    """The prior of theta is flat whatever the power, so only what depends on the parameterisation changes."""
    model, place = _classes()
    power = model.data("power", dims=())
    psi = model.parameter("psi", dist.Beta(alpha=1 / power, beta=1), description="theta to that power")
    theta = model.derive("theta", psi ** (1 / power), description="recombination fraction")
    neither = (1 - theta) ** 2
    return _observe(model, fn.stack(2 + neither, 1 - neither, 1 - neither, neither)[place] / 4)


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


model = repulsion()
case = bb.Case(
    name="linkage",
    question="How closely are two genes linked, judging by the four classes of 197 offspring?",
    answer=[bb.Estimand("recombination", "recombination fraction")],
    text="The posterior is no standard one. Splitting the first class by a hidden count makes it a beta.",
    model=model,
    priors={"flat": {}},
    data=bb.Data(
        values={"count": [125, 18, 20, 34], "n": 197, "power": 1},
        origin="real",
        source="The counts of Tanner (1993), as printed in Lesaffre & Lawson (2012), Example VII.6.",
    ),
    variants={
        "repulsion": model,
        "augmented": bb.Variant(description="The same posterior, with the hidden count z.", model=augmented),
        "coupling": bb.Variant(
            description="The genes in coupling, with a power of the recombination fraction as the parameter.",
            model=coupling,
            answer=[bb.Estimand("theta", "recombination fraction")],
        ),
    },
    figures=figures,
    examples={
        "VI.2": (
            'teaching.gibbs({"x": lambda rng, now: rng.binomial(30, now["y"]), '
            '"y": lambda rng, now: rng.beta(now["x"] + 2, 34 - now["x"])}, {"x": 10, "y": 0.3}, draws=500)'
        ),
        "VII.6": "bayesbio run linkage/augmented --backend gibbs",
        "X.11": "bayesbio run linkage/coupling --set power=20 --criteria",
    },
)
