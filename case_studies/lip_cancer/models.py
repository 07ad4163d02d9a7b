"""The models of the regions' relative risks."""

import bayesbio as bb
from bayesbio import dist, fn

VAGUE = dist.Normal(mean=0, sd=1000)
WIDE = dist.Uniform(lower=0, upper=100)
RISK = "relative risk"


def _with_deaths(model: bb.Model) -> bb.Model:
    expected = model.data("expected", description="age-standardised expected deaths")
    model.observe("observed", dist.Poisson(mean=model["theta"] * expected), description="deaths")
    return model


def poisson_gamma() -> bb.Model:
    model = bb.Model("lip cancer")
    alpha = model.parameter("alpha", dist.Exponential(rate=0.1), description="shape of the risks")
    beta = model.parameter("beta", dist.Exponential(rate=0.1), description="rate of the risks")
    model.derive("mtheta", alpha / beta, description="mean of the risks")
    model.derive("vartheta", alpha / beta**2, description="variance of the risks")
    model.derive("sdtheta", fn.sqrt(alpha) / beta, description="SD of the risks")
    model.parameter("theta", dist.Gamma(shape=alpha, rate=beta), dims="row", description=RISK)
    _with_deaths(model).derive("shrinkage", beta / (beta + model["expected"]), description="weight of the mean risk")
    return model


def by_moments() -> bb.Model:
    model = bb.Model("lip cancer")
    mean = model.parameter("mtheta", dist.HalfNormal(sd=1000**0.5), description="mean of the risks")
    variance = model.parameter(
        "vartheta", dist.InverseGamma(shape=0.001, scale=0.001), description="variance of the risks"
    )
    alpha = model.derive("alpha", mean**2 / variance, description="shape of the risks")
    beta = model.derive("beta", mean / variance, description="rate of the risks")
    model.parameter("theta", dist.Gamma(shape=alpha, rate=beta), dims="row", description=RISK)
    return _with_deaths(model)


def unpooled() -> bb.Model:
    model = bb.Model("lip cancer")
    model.parameter("theta", WIDE, dims="row", description=RISK)
    return _with_deaths(model)


def pooled() -> bb.Model:
    model = bb.Model("lip cancer")
    model.parameter("theta", WIDE, description=RISK)
    return _with_deaths(model)


def _line(model: bb.Model) -> fn.Term:
    """The covariate is centred only in what is reported, so that a prediction does not centre on its new rows."""
    aff = model.data("aff", description="share in agriculture, forestry and fisheries")
    intercept = model.parameter("intercept", VAGUE, description="log risk where aff is 0")
    slope = model.parameter("beta1", VAGUE, description="slope of the log risk")
    model.derive("beta0", intercept + slope * fn.mean(aff), description="log risk at the mean of aff")
    return intercept + slope * aff


def _with_effects(model: bb.Model, log_risk: fn.Term) -> bb.Model:
    scale = model.parameter("sigma_b", WIDE, description="scale of the effects")
    effect = model.parameter("b", dist.Normal(mean=0, sd=scale), dims="row", description="effect of the region")
    model.derive("theta", fn.exp(log_risk + effect), description=RISK)
    expected = model.data("expected", description="age-standardised expected deaths")
    model.observe("observed", dist.Poisson(log_mean=fn.log(expected) + log_risk + effect), description="deaths")
    return model


def lognormal() -> bb.Model:
    model = bb.Model("lip cancer")
    return _with_effects(model, model.parameter("beta0", VAGUE, description="mean log risk"))


def with_covariate() -> bb.Model:
    model = bb.Model("lip cancer")
    return _with_effects(model, _line(model))


def covariate_only() -> bb.Model:
    model = bb.Model("lip cancer")
    model.derive("theta", fn.exp(_line(model)), description=RISK)
    return _with_deaths(model)


def t_effects() -> bb.Model:
    model = with_covariate()
    model.derive("sd_b", 3**0.5 * model["sigma_b"], description="SD of the effects")
    return model.with_priors(b=dist.StudentT(df=3, location=0, scale=model["sigma_b"]))


def gamma_regression() -> bb.Model:
    model = bb.Model("lip cancer")
    mean = fn.exp(_line(model))
    spread = model.parameter("spread", WIDE, description="SD of the risks where their mean is 1")
    rate = model.derive("lambda", spread**-2, description="rate of the risks")
    model.parameter("theta", dist.Gamma(shape=mean * rate, rate=rate), dims="row", description=RISK)
    return _with_deaths(model)
