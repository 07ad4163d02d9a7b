"""Straight lines in age, with an intercept and a slope for each child."""

import bayesbio as bb
from bayesbio import dist, fn

VAGUE = dist.Normal(mean=0, variance=1e6)
WIDE = dist.Uniform(lower=0, upper=100)


def _covariance(model: bb.Model, correlated: bool) -> fn.Term:
    sd0 = model.parameter("sigma_b0", WIDE, description="scale of the children's intercepts", unit="mm")
    sd1 = model.parameter("sigma_b1", WIDE, description="scale of the children's slopes", unit="mm per year")
    if not correlated:
        return fn.stack([sd0**2, 0], [0, sd1**2])
    rho = model.parameter("rho", dist.Uniform(lower=-1, upper=1), description="correlation of intercept and slope")
    return fn.stack([sd0**2, rho * sd0 * sd1], [rho * sd0 * sd1, sd1**2])


def _wishart_covariance(model: bb.Model) -> fn.Term:
    prior = wishart_priors()["informative"]["G"]
    covariance = model.parameter("G", prior, dims=("term", "term"), description="covariance of the effects")
    sd0 = model.derive("sigma_b0", fn.sqrt(covariance[0, 0]), description="SD of the children's intercepts")
    sd1 = model.derive("sigma_b1", fn.sqrt(covariance[1, 1]), description="SD of the children's slopes")
    model.derive("rho", covariance[0, 1] / (sd0 * sd1), description="correlation of intercept and slope")
    return covariance


def wishart_priors() -> dict[str, dict[str, dist.Dist]]:
    scales = {
        "informative": [[2, -0.1], [-0.1, 0.02]],
        "small": [[0.001, 0], [0, 0.001]],
        "large": [[100, 0], [0, 100]],
    }
    return {name: {"G": dist.InverseWishart(df=2, scale=scale)} for name, scale in scales.items()}


def _precision(model: bb.Model, suffix: str, whose: str) -> fn.Term:
    tau = model.parameter(f"tau{suffix}", dist.Gamma(shape=0.001, rate=0.001), description=f"precision of {whose}")
    model.derive(f"sigma{suffix}", tau**-0.5, description=f"scale of {whose}", unit="mm")
    return tau


def growth(
    *,
    correlated: bool = True,
    errors_by_sex: bool = True,
    t_errors: bool = False,
    t_effects: bool = False,
    wishart: bool = False,
) -> bb.Model:
    model = bb.Model("growth")
    child, age, female = model.index("child"), model.data("age", unit="years"), model.data("female")
    beta0 = model.parameter("beta0", VAGUE, description="boys' intercept", unit="mm")
    beta1 = model.parameter("beta1", VAGUE, description="boys' slope", unit="mm per year")
    beta2 = model.parameter("beta2", VAGUE, description="girls' further intercept", unit="mm")
    beta3 = model.parameter("beta3", VAGUE, description="girls' further slope", unit="mm per year")
    model.dimension("term", ["intercept", "slope"])
    spread = _wishart_covariance(model) if wishart else _covariance(model, correlated)
    law = (
        dist.MultivariateT(df=3, location=[0, 0], scale=spread)
        if t_effects
        else dist.MultivariateNormal(mean=[0, 0], covariance=spread)
    )
    b = model.parameter("b", law, dims=("child", "term"), description="effects of the child")
    if errors_by_sex:
        boys, girls = _precision(model, "0", "the boys' errors"), _precision(model, "1", "the girls' errors")
        tau = fn.where(female, girls, boys)
    else:
        tau = _precision(model, "", "the errors")
    line = beta0 + beta1 * age + (beta2 + beta3 * age) * female + b[child, 0] + b[child, 1] * age
    errors = dist.StudentT(df=3, location=line, precision=tau) if t_errors else dist.Normal(mean=line, precision=tau)
    model.observe("distance", errors, description="pituitary to pterygomaxillary fissure", unit="mm")
    return model
