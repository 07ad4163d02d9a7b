"""The age at which a permanent incisor emerges, seen only at yearly examinations."""

from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist

from ..pictures import BLUE, INK, blank

SHOWN = 50


def simulated() -> dict[str, Any]:
    """Six yearly examinations from about the age of seven, of which a child misses one in ten."""
    rng = np.random.default_rng(22)
    emergence = rng.normal(8.03, 0.90, (500, 1))
    visits = (rng.uniform(6.4, 7.7, (500, 1)) + np.arange(6) + rng.normal(0, 0.1, (500, 6))).round(1)
    visits[:, 1:][rng.random((500, 5)) < 0.1] = np.nan
    visits[:, 2:][rng.random(500) < 0.1] = np.nan  # left the study
    before, after = (np.where(side, visits, np.nan) for side in (visits < emergence, visits >= emergence))
    bounds = {"last_without": np.fmax.reduce(before, axis=1), "first_with": np.fmin.reduce(after, axis=1)}
    return bounds | {"age": np.full(500, np.nan)}


def intervals(fit: "bb.Fit") -> Any:
    data, ages = fit.problem.inputs.values, fit["age"][..., :SHOWN]
    child, ends = np.arange(1, ages.shape[-1] + 1), np.quantile(ages, [0.025, 0.975], axis=(0, 1))
    least, most = np.nanmin(ends) - 0.3, np.nanmax(ends) + 0.3
    figure, axes = blank("child", "age at emergence (years)")
    seen = np.fmax(data["last_without"][:SHOWN], least), np.fmin(data["first_with"][:SHOWN], most)
    axes.vlines(child, *seen, color=INK, alpha=0.25, linewidth=5, label="between examinations")
    axes.vlines(child, ends[0], ends[1], color=BLUE, linewidth=1)
    axes.plot(child, ages.mean(axis=(0, 1)), ".", color=BLUE, label="posterior mean and 95% interval")
    axes.set_ylim(least, most)
    figure.legend(frameon=False, ncols=2, loc="outside upper center")
    return figure


model = bb.Model("tooth-emergence")
lower = model.data("last_without", description="age at the last examination without the tooth", unit="years")
upper = model.data("first_with", description="age at the first examination with it", unit="years")
mu = model.parameter("mu", dist.Normal(mean=0, sd=1000), description="mean age at emergence", unit="years")
sigma = model.parameter("sigma", dist.Uniform(lower=0, upper=100), description="SD of that age", unit="years")
model.observe(
    "age", dist.Normal(mean=mu, sd=sigma), censored=(lower, upper), description="age at emergence", unit="years"
)

case = bb.Case(
    name="tooth-emergence",
    question="At what age does the upper left lateral incisor emerge in Flemish children?",
    answer=[
        bb.Estimand("mu", "mean age at emergence", unit="years"),
        bb.Estimand("sigma", "SD of that age", unit="years"),
    ],
    text=(
        "No age is seen: each lies between two examinations, before the first, or after the last. An empty bound is "
        "open, and the column age is empty unless an age is known. The book does not print its priors, and its "
        "random sample of 500 children is not to be had."
    ),
    model=model,
    priors={"vague": {}},
    data=bb.Data(
        values=simulated,
        origin="simulated",
        source="500 children drawn from the fit in Lesaffre & Lawson (2012), Example VII.8, with made-up visits.",
    ),
    pictures={f"The first {SHOWN} children: what was seen, and what is inferred.": intervals},
    examples={"VII.8": "bayesbio run tooth-emergence"},
)
