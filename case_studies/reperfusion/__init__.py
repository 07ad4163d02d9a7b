"""The return of blood flow to a mouse's leg after its artery is blocked."""

from dataclasses import replace
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn

from ..pictures import profiles

VAGUE = dist.Normal(mean=0, sd=100)
WIDE = dist.Uniform(lower=0, upper=100)


def simulated() -> dict[str, Any]:
    """The design and delta are the study's. The other values are made up, and a ratio below 0 is set to 0."""
    rng, days, deficient = np.random.default_rng(2007), np.array([0, 3, 7, 14, 21, 28]), np.arange(20)[:, None] // 10
    rate = np.exp(-1.5 - 0.7 * deficient + rng.normal(0, 0.5, (20, 1)))
    ratio = (0.95 - 0.15 * deficient) * -np.expm1(-rate * days) + rng.normal(0, 0.1, (20, 6))
    ratio[-1, -1] = np.nan
    return {
        "mouse": np.repeat(np.arange(1, 21), 6),
        "deficient": np.repeat(deficient, 6),
        "day": np.tile(days, 20),
        "ratio": ratio.clip(0).ravel().round(2),
    }


def with_outlier() -> dict[str, Any]:
    data = simulated()
    data["ratio"][19] += 1
    return data


model = bb.Model("reperfusion")
mouse, day = model.index("mouse"), model.data("day", description="time since the artery was blocked")
deficient = model.data("deficient", description="1 for mice without MHC class II, 0 for the wild type")
beta1 = model.parameter("beta1", VAGUE, description="final ratio of the wild type")
beta2 = model.parameter("beta2", VAGUE, description="final ratio of deficient mice")
beta3 = model.parameter("beta3", VAGUE, description="log rate of recovery of the wild type")
beta4 = model.parameter("beta4", VAGUE, description="log rate of recovery of deficient mice")
model.derive("delta", beta3 - beta4, description="difference of the log rates")
sigma_b = model.parameter("sigma_b", WIDE, description="SD of the mice's log rates")
sigma = model.parameter("sigma", WIDE, description="scale of the errors")
b = model.parameter("b", dist.Normal(mean=0, sd=sigma_b), dims="mouse", description="effect of the mouse")
rate = fn.exp(fn.where(deficient, beta4, beta3) + b[mouse])
curve = fn.where(deficient, beta2, beta1) * -fn.expm1(-rate * day)
model.observe("ratio", dist.Normal(mean=curve, sd=sigma), description="blood flow in the blocked leg over the other")

data = bb.Data(
    values=simulated,
    origin="simulated",
    source="20 mice as in van Weel et al. (2007), drawn from the model of Lesaffre & Lawson (2012), Example IX.18.",
)

case = bb.Case(
    name="reperfusion",
    question="Does blood flow return more slowly to a blocked leg in mice that lack MHC class II cells?",
    answer=[
        bb.Estimand(
            "exp(-delta)",
            "rate of recovery of deficient mice over that of the wild type",
            null=1,
            below="flow returns more slowly in deficient mice",
        )
    ],
    text=(
        "The flow rises from 0 towards a final level, at a rate that differs between mice: a nonlinear mixed model. "
        "The book prints t inside the inner exponential of equation 9.20. Here the rate multiplies t, as its text says."
    ),
    model=model,
    priors={"vague": {}},
    data=data,
    variants={
        "normal": model,
        "outlier": bb.Variant(
            description="The ratio in row 20, of mouse 4, is raised by 1, to show its influence.",
            data=replace(data, values=with_outlier),
        ),
        "t-errors": bb.Variant(
            description="That outlier, under t errors with 3 degrees of freedom.",
            model=lambda: model.with_likelihood(ratio=dist.StudentT(df=3, location=curve, scale=sigma)),
            data=replace(data, values=with_outlier),
        ),
    },
    pictures={
        "Each mouse's recovery, and that predicted of a new mouse": lambda fit: profiles(
            fit, "ratio", "day", "mouse", "deficient", {0: "Wild type", 1: "Without MHC class II"}
        )
    },
    examples={
        "IX.18": 'bayesbio run reperfusion --prob "delta > 0"',
        "X.18": 'bb.fit("reperfusion/outlier").influence("delta", by="mouse")',
    },
)
