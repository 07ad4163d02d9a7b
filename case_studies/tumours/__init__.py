"""Counts of tumours in four groups of patients who were followed for different times."""

from __future__ import annotations

from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn

DRAWS = 40_000


def simulated() -> dict[str, Any]:
    rng = np.random.default_rng(2012)
    group, weeks = np.repeat(np.arange(4), 10), rng.integers(2, 13, 40)
    return {"group": group + 1, "weeks": weeks, "tumours": rng.poisson(np.array([0.5, 0.7, 0.9, 1.3])[group] * weeks)}


def _prior_moment(bench: bb.Workbench, *groups: int) -> tuple[float, float]:
    """Of the product of those groups' log rates. Their means are zero, so that of two is their covariance."""
    drawn = bench.once("prior", lambda: bb.prior_predictive(bench.case, draws=DRAWS, seed=bench.seed))
    product = np.reshape(drawn["beta"], (DRAWS, -1))[:, groups].prod(axis=1)
    return product.mean(), product.std() / DRAWS**0.5


model = bb.Model("tumours")
group = model.index("group")
mu = model.parameter("mu", dist.Normal(mean=0, variance=0.2), description="mean of the log rates")
beta = model.parameter("beta", dist.Normal(mean=mu, variance=0.1), dims="group", description="log rate")
model.derive("rate", fn.exp(beta), description="tumours a week")
weeks = model.data("weeks", description="time observed", unit="weeks")
model.observe("tumours", dist.Poisson(log_mean=beta[group] + fn.log(weeks)))

case = bb.Case(
    name="tumours",
    question="At what rate do tumours appear in each of four groups of patients?",
    answer=[bb.Estimand("rate", "rate of tumours", unit="a week", element="group {}")],
    text="The log of the time observed is an offset. The log rates are alike, as they share an unknown mean.",
    model=model,
    priors={"notes": {}},
    data=bb.Data(
        values=simulated,
        origin="simulated",
        source=(
            "40 patients drawn at 0.5, 0.7, 0.9 and 1.3 tumours a week. Farrow's notes on generalised linear models "
            "give this model in section 2.1.5, and no data."
        ),
    ),
    figures=[
        bb.Computed("2.1.5", "prior mean of beta[1]", "0.00", lambda bench: _prior_moment(bench, 0)),
        bb.Computed("2.1.5", "prior variance of beta[1]", "0.30", lambda bench: _prior_moment(bench, 0, 0)),
        bb.Computed(
            "2.1.5", "prior covariance of beta[1] and beta[2]", "0.20", lambda bench: _prior_moment(bench, 0, 1)
        ),
    ],
    examples={"notes:tumours": "bayesbio run tumours"},
    omitted={
        "notes:exercise-1": "It asks for a derivation, and has no data and no numbers for its priors.",
        "notes:exercise-1-indices": "The slip is in the subscripts of that exercise, and touches no number.",
    },
)
