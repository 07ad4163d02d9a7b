"""Bone mineral content against body mass index in elderly women."""

import math
from typing import Any

import bayesbio as bb
from bayesbio import dist

from ..surrogates import normal_scores
from . import models, sampling
from .picture import fitted_line


def surrogate() -> dict[str, Any]:
    """Noise is made orthogonal to the line and scaled, so that least squares gives the published fit exactly."""
    scores, noise = normal_scores(234), normal_scores(234, stride=math.sqrt(2))
    noise -= scores * (scores @ noise) / (scores @ scores)
    bmi = 26.33 + 4.35 * scores
    return {"bmi": bmi, "tbbmc": 0.813 + 0.0404 * bmi + noise * math.sqrt(232 * 0.0830 / (noise @ noise))}


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return [*FIGURES, *models.figures()]


model = bb.Model("osteoporosis")
bmi = model.data("bmi", description="body mass index", unit="kg/m²")
beta0 = model.parameter("beta0", dist.Flat(), description="intercept", unit="kg")
beta1 = model.parameter("beta1", dist.Flat(), description="slope", unit="kg per kg/m²")
sigma2 = model.parameter("sigma2", dist.PowerLaw(exponent=-1), description="residual variance", unit="kg²")
line = beta0 + beta1 * bmi
model.observe(
    "tbbmc", dist.Normal(mean=line, variance=sigma2), description="total body bone mineral content", unit="kg"
)

case = bb.Case(
    name="osteoporosis",
    question="How does total body bone mineral content rise with body mass index in elderly women?",
    answer=[
        bb.Estimand(
            "beta1", "rise for each unit of BMI", null=0, above="bone mineral content rises with BMI", unit="kg"
        )
    ],
    text=(
        "A straight line for 234 women. Under the reference prior, 1 / sigma2, the posterior is centred on "
        "least squares."
    ),
    model=model,
    priors={
        "reference": {},
        "vague": {
            "beta0": dist.Normal(mean=0, variance=1e6),
            "beta1": dist.Normal(mean=0, variance=1e6),
            "sigma2": dist.InverseGamma(shape=0.001, scale=0.001),
        },
    },
    data=bb.Data(
        values=surrogate,
        origin="surrogate",
        source=(
            "234 pairs with the least-squares fit of Boonen et al. (1996), as in Lesaffre & Lawson (2012), "
            "Example IV.7. The mean and SD of BMI are inferred from the published standard errors."
        ),
        exact_for=[model, sampling.centred, sampling.blocked],
        book_file="osteop.txt",
    ),
    variants={
        "linear": bb.Variant(model=model, pictures={"The fitted line.": fitted_line}),
        **sampling.VARIANTS,
        **models.VARIANTS,
    },
    figures=figures,
    examples=sampling.EXAMPLES | models.EXAMPLES,
    omitted=sampling.OMITTED | models.OMITTED,
)
