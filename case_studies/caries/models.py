"""The variants of chapter 10: other distributions for the counts."""

import bayesbio as bb
from bayesbio import dist

DMFT = {"description": "decayed, missing or filled teeth", "unit": "teeth"}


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


def _inflated(counts: str) -> bb.Model:
    model = bb.formula("dmft ~ 1", family=f"zero-inflated-{counts}", name="caries")
    model.derive("theta", (1 - model["p_zero"]) * model["mu"], description="mean dmft index", unit="teeth")
    return model


VARIANTS: dict[str, bb.Variant] = {
    "binomial": bb.Variant(
        description="Each of 20 teeth is affected with the same probability.",
        model=binomial,
        priors={"beta": {}, "uniform": {"theta": dist.Uniform(lower=0, upper=1)}},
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
}
EXAMPLES: dict[str, str] = {}
OMITTED: dict[str, str] = {}


def figures() -> list[bb.Figure | bb.Computed]:
    return []
