"""Polynomials in the uncentred age, as the book's figures need, with an intercept and a slope for each rat."""

from typing import Literal

import bayesbio as bb
from bayesbio import dist, fn

from .data import DAYS

VAGUE, WIDE = dist.Normal(mean=0, variance=1e6), dist.Uniform(lower=0, upper=20)


def _line_of_rat(model: bb.Model, correlated: bool, suffix: str = "", sd_common: fn.Term | None = None) -> fn.Term:
    """With `sd_common`, each rat has a third effect, which is independent of its line."""
    sd0 = model.parameter(f"sd_intercept{suffix}", WIDE, description="SD of the rats' intercepts", unit="g")
    sd1 = model.parameter(f"sd_slope{suffix}", WIDE, description="SD of the rats' slopes", unit="g per day")
    r = model.parameter(f"correlation{suffix}", dist.Uniform(lower=-1, upper=1)) if correlated else 0
    if sd_common is not None:
        correlations = [[1, r, 0], [r, 1, 0], [0, 0, 1]]
        law = dist.MultivariateNormal(mean=[0, 0, 0], sd=[sd0, sd1, sd_common], correlation_matrix=correlations)
    elif correlated:
        law = dist.MultivariateNormal(mean=[0, 0], sd=[sd0, sd1], correlation=r)
    else:
        law = dist.Normal(mean=0, sd=[sd0, sd1])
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
        mean += sum((group == arm) * _line_of_rat(model, correlated, f"_{arm}") for arm in ("control", "treated"))
    elif errors == "equal":  # the share rho of each error's variance is common to the rat
        rho = model.parameter("rho", dist.Uniform(lower=0, upper=1), description="correlation of any two errors")
        mean += _line_of_rat(model, correlated, sd_common=fn.sqrt(rho)) + sd * model["b"][rat, 2]
        sd *= fn.sqrt(1 - rho)
    else:
        mean += _line_of_rat(model, correlated)
    model.observe("weight", dist.Normal(mean=mean, sd=sd), unit="g")
    return longitudinal.with_ar1_errors(model, "age") if errors == "ar1" else model
