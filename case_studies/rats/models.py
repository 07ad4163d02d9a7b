"""Polynomials in the uncentred age, as the book's figures need, with an intercept and a slope for each rat."""

from typing import Literal

import bayesbio as bb
from bayesbio import dist, fn

from .data import DAYS

VAGUE, WIDE = dist.Normal(mean=0, variance=1e6), dist.Uniform(lower=0, upper=20)


def _own_line(model: bb.Model, correlated: bool, suffix: str = "", common: fn.Term | None = None) -> fn.Term:
    """`common` is the variance of a third effect, which the caller uses."""
    sd0 = model.parameter(f"sd_intercept{suffix}", WIDE, description="SD of the rats' intercepts", unit="g")
    sd1 = model.parameter(f"sd_slope{suffix}", WIDE, description="SD of the rats' slopes", unit="g per day")
    cor = model.parameter(f"correlation{suffix}", dist.Uniform(lower=-1, upper=1)) if correlated else 0
    rows = [[sd0**2, cor * sd0 * sd1], [cor * sd0 * sd1, sd1**2]]
    spread = fn.stack(*rows) if common is None else fn.stack(*([*row, 0] for row in rows), [0, 0, common])
    law = dist.MultivariateNormal(mean=[0] * (2 if common is None else 3), covariance=spread)
    b = model.parameter(f"b{suffix}", law, dims=("rat", "term"), description="effects of the rat")
    return b[model["rat"], 0] + b[model["rat"], 1] * model["age"]


def growth(
    *,
    curved: Literal["neither", "treated", "both"] = "neither",
    correlated: bool = True,
    apart: bool = False,
    sd_by_group: bool = True,
    errors: Literal["independent", "ar1", "equal"] = "independent",
) -> bb.Model:
    from bayesbio.fields import longitudinal

    model = bb.Model("rats")
    rat, group, age = model.index("rat"), model.index("group"), model.data("age", unit="days")
    model.dimension("term", ["intercept", "slope", *["common"] * (errors == "equal")])
    powers = [model.parameter(name, VAGUE, dims="group") for name in ("intercept", "linear")]
    if curved == "both":
        powers += [model.parameter(name, VAGUE, dims="group") for name in ("quadratic", "cubic")]
    elif curved == "treated":
        treated = model.position("group") == model.position("group")["treated"]
        powers += [model.parameter(name, VAGUE) * treated for name in ("quadratic", "cubic")]
    sigma = model.parameter(
        "sigma", WIDE, dims="group" if sd_by_group else (), description="SD of the errors", unit="g"
    )
    day = fn.stack(*DAYS)[model.dimension("day", DAYS)]
    curve = sum((beta * day**power for power, beta in enumerate(powers[1:], 1)), powers[0])
    model.derive("delta", curve["treated"] - curve["control"], description="treated less control", unit="g")
    mean = sum((beta[group] * age**power for power, beta in enumerate(powers[1:], 1)), powers[0][group])
    sd = sigma[group] if sd_by_group else sigma
    if apart:
        mean += sum((group == own) * _own_line(model, correlated, f"_{own}") for own in ("control", "treated"))
    elif errors == "equal":  # the share rho of each error is common to the rat, and is integrated out with its line
        rho = model.parameter("rho", dist.Uniform(lower=0, upper=1), description="correlation of any two errors")
        mean += _own_line(model, correlated, common=rho) + sd * model["b"][rat, 2]
        sd *= fn.sqrt(1 - rho)
    else:
        mean += _own_line(model, correlated)
    model.observe("weight", dist.Normal(mean=mean, sd=sd), unit="g")
    return longitudinal.with_ar1_errors(model, "age") if errors == "ar1" else model
