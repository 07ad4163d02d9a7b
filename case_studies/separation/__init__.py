"""A logistic regression whose classes a line separates, so that only the prior keeps the coefficients finite."""

from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist

COEFFICIENTS = ("beta0", "beta1", "beta2")


def points() -> dict[str, Any]:
    """Twelve points of each class on their own side of x1 + x2 = 0, and two of each on that line."""
    rng = np.random.default_rng(5)
    along = np.append(rng.uniform(-1, 1, 24), [-0.6, 0.2, -0.2, 0.6])
    across = np.append(np.repeat([-1, 1], 12) * rng.uniform(0.1, 0.8, 24), np.zeros(4))
    x1, x2 = np.round(0.7 * (across + along), 2), np.round(0.7 * (across - along), 2)
    return {"x1": x1, "x2": x2, "y": np.repeat([0, 1, 0, 1], [12, 12, 2, 2])}


def _rule(fit: "bb.Fit") -> Any:
    from .picture import rule

    return rule(fit)


model = bb.Model("separation")
RIDGE = dist.Normal(mean=0, sd=10)
beta0 = model.parameter("beta0", RIDGE, description="log odds at the origin")
beta1 = model.parameter("beta1", RIDGE, description="slope in x1")
beta2 = model.parameter("beta2", RIDGE, description="slope in x2")
model.observe(
    "y", dist.Bernoulli(logit=beta0 + beta1 * model.data("x1") + beta2 * model.data("x2")), description="class"
)

case = bb.Case(
    name="separation",
    question="Where is the boundary between two classes that do not overlap?",
    answer=[
        bb.Estimand("-beta1 / beta2", "slope of the boundary in the plane of x1 and x2"),
        bb.Estimand("-beta0 / beta2", "value of x2 at which it crosses x1 = 0"),
    ],
    text=(
        "The likelihood rises for ever as the slopes grow, so there is no maximum-likelihood estimate and a flat prior "
        "gives no posterior. Each proper prior gives much the same boundary, and its own idea of how sharp it is. The "
        "regressors have a mean near 0 and an SD near 0.5, the scale for which Cauchy(0, 2.5) is meant."
    ),
    model=model,
    priors={
        "ridge": {},
        "t2": dict.fromkeys(COEFFICIENTS, dist.StudentT(df=2, location=0, scale=2.5)),
        "cauchy": dict.fromkeys(COEFFICIENTS, dist.Cauchy(location=0, scale=2.5)),
    },
    data=bb.Data(
        values=points,
        origin="simulated",
        source="28 points with quasi-complete separation, on the pattern of Lesaffre & Lawson (2012), Figure 5.6.",
    ),
    variants={
        "weak": bb.Variant(description="Priors that keep the slopes moderate."),
        "diffuse": bb.Variant(
            description="The usual vague prior, under which the book's sampler failed.",
            priors={"diffuse": dict.fromkeys(COEFFICIENTS, dist.Normal(mean=0, sd=1000))},
            hard="The posterior is a ridge hundreds of times as long as it is wide, so transitions diverge.",
        ),
    },
    pictures={"The two classes, and where each is as likely as the other": _rule},
    examples={"V.10": "bayesbio compare separation --prior ridge --prior t2 --prior cauchy --backend native"},
)
