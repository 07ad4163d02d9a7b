"""The book's models of the gastric trial, and of its ten made-up times."""

from __future__ import annotations

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.fields import survival

WIDE = dist.Uniform(lower=0, upper=5)


def _normal(model: bb.Model, name: str, description: str, dims: tuple[str, ...] = ()) -> fn.Term:
    sd = model.parameter(f"sd_{name}", WIDE, description=f"prior SD of {name}")
    return model.parameter(name, dist.Normal(mean=0, sd=sd), dims=dims, description=description)


def _start(frailty: bool) -> tuple[survival.SurvivalModel, fn.Term]:
    """The data identify only the sum of the intercept and an arm's effect."""
    model = survival.SurvivalModel("gastric")
    model.data("time", unit="days")
    model.data("death")
    arm = model.index("arm")
    line = _normal(model, "beta0", "intercept") + _normal(model, "mu", "effect of the arm", ("arm",))[arm]
    return model, line + _normal(model, "v", "frailty", ("row",)) if frailty else line


def weibull(*, frailty: bool = False, shapes: tuple[str, ...] = ()) -> bb.Model:
    """`shapes` is the dimension over which the shape varies, if any."""
    model, log_rate = _start(frailty)
    shape = model.derive("shape", fn.exp(_normal(model, "log_shape", "", shapes)), description="Weibull shape")
    if not shapes:
        ratio = fn.exp(model["mu"][1] - model["mu"][0])
        model.derive("hazard_ratio", ratio, description="of the second arm to the first")
    row_shape = shape[model["arm"]] if shapes == ("arm",) else shape
    model.observe_times(dist.Weibull(shape=row_shape, multiplier=fn.exp(log_rate)), model["time"], model["death"])
    return model


def loglogistic(*, frailty: bool = False) -> bb.Model:
    model, log_median = _start(frailty)
    sigma = model.parameter("sigma", WIDE, description="scale of the log time")
    model.derive(
        "mu_diff", model["mu"][0] - model["mu"][1], description="log time ratio of the first arm to the second"
    )
    times = dist.LogLogistic(shape=1 / sigma, scale=fn.exp(log_median))
    model.observe_times(times, model["time"] + 0.01, model["death"])
    return model


def from_formula(family: str) -> bb.Model:
    return survival.model("Surv(time, death) ~ arm", family=family, name="gastric", vague=True)


def toy() -> bb.Model:
    """As in BUGS: a censored time is a missing value with a lower limit, and is imputed."""
    model = bb.Model("ten times")
    limit = model.data("limit", description="when a missing time was censored")
    beta0 = model.parameter("beta0", dist.Normal(mean=0, precision=1e-4), description="log rate")
    shape = model.parameter("rho", dist.Gamma(shape=1, rate=1e-4), description="Weibull shape")
    sd = model.parameter("sd_v", dist.Uniform(lower=0, upper=10), description="SD of the frailties")
    rate = fn.exp(beta0 + model.parameter("v", dist.Normal(mean=0, sd=sd), dims="row", description="frailty"))
    time = model.observe("time", dist.Weibull(shape=shape, multiplier=rate), censored=(limit, None))
    model.derive("median", (fn.log(2) / rate) ** (1 / shape), description="median survival")
    model.derive("survival", fn.exp(-rate * time**shape), description="probability of surviving to the row's time")
    return model
