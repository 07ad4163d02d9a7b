"""The variants of chapter 10: other distributions for the counts."""

from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist

DMFT: dict[str, Any] = {"description": "decayed, missing or filled teeth", "unit": "teeth"}


def binomial() -> bb.Model:
    model = bb.Model("caries")
    theta = model.parameter(
        "theta", dist.Beta(alpha=2.9, beta=16.5), description="probability that a tooth is affected"
    )
    model.observe("dmft", dist.Binomial(n=20, p=theta), **DMFT)
    return model


def poisson_gamma() -> bb.Model:
    model = bb.Model("caries")
    alpha = model.parameter("alpha", dist.Uniform(lower=0, upper=1), description="shape of the children's means")
    beta = model.parameter("beta", dist.Uniform(lower=0, upper=1), description="rate of the children's means")
    theta = model.derive("theta", alpha / beta, description="mean dmft index", unit="teeth")
    model.observe("dmft", dist.NegativeBinomial(size=alpha, mean=theta), **DMFT)
    return model


def children() -> dict[str, Any]:
    """Counts that vary more than the regression allows. `candy` and `frbr` score sweets and brushing."""
    rng = np.random.default_rng(2000)
    age, gender = rng.normal(60, 4, 500).round(1), rng.integers(0, 2, 500)
    candy, brushing = rng.integers(1, 5, 500), rng.integers(1, 7, 500)
    mean = 2.2 * np.exp(0.1 * (candy - 2.5) - 0.1 * (brushing - 3.5)) * rng.gamma(0.6, 1 / 0.6, 500)
    return {"dmft": rng.poisson(mean).clip(0, 20), "age": age, "gender": gender, "candy": candy, "frbr": brushing}


def _inflated(counts: str) -> bb.Model:
    model = bb.formula("dmft ~ 1", family=f"zero-inflated-{counts}", name="caries", vague=True)
    model.derive("theta", (1 - model["p_zero"]) * model["mu"], description="mean dmft index", unit="teeth")
    return model


VARIANTS: dict[str, bb.Variant] = {
    "binomial": bb.Variant(
        description="Each of 20 teeth is affected with the same probability.",
        model=binomial,
        priors={"beta": {}, "uniform": {"theta": dist.Uniform(lower=0, upper=1)}},
        answer=[bb.Estimand("20 * theta", "mean dmft index", unit="teeth")],
    ),
    "poisson-gamma": bb.Variant(
        description="The negative binomial, as Poisson counts whose means follow a gamma distribution.",
        model=poisson_gamma,
        priors={"uniform": {}, "wide": dict.fromkeys(("alpha", "beta"), dist.Uniform(lower=0, upper=10))},
    ),
    "zero-inflated": bb.Variant(
        description="Some children have no caries for certain, and the rest have Poisson counts.",
        model=lambda: _inflated("poisson"),
        priors={"weak": {}},
    ),
    "zero-inflated-negative-binomial": bb.Variant(
        description="Some children have no caries for certain, and the rest have negative binomial counts.",
        model=lambda: _inflated("negative-binomial"),
        priors={"weak": {}},
    ),
    "regression": bb.Variant(
        description="A Poisson regression of 500 children's counts, in which to look for outliers.",
        model=lambda: bb.formula("dmft ~ age + gender + candy + frbr", family="poisson", name="caries", vague=True),
        data=bb.Data(
            values=children,
            origin="simulated",
            source="500 made-up children, with the covariates of Lesaffre & Lawson (2012), Exercise 10.12.",
            book_file="caries.txt",
        ),
        priors={"weak": {}},
        question="How does a child's number of affected teeth depend on age, sex, sweets and brushing?",
        answer=[],
    ),
}
_THREE = "caries caries/binomial caries/poisson-gamma"
EXAMPLES = {
    "X.1": "bayesbio compare caries caries/binomial --criteria --backend exact",
    "X.2": f"bayesbio compare {_THREE} --criteria --backend native",
    "X.3": f"bayesbio compare {_THREE} caries/zero-inflated --backend native",
    "X.15": "bayesbio run caries/regression --influence",
}


def figures() -> list[bb.Figure | bb.Computed]:
    from .model_figures import FIGURES

    return FIGURES
