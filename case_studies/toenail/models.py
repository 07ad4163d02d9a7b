"""Mixed models of the two outcomes. The treatment has no main effect, since the trial was randomised."""

import math

import bayesbio as bb
from bayesbio import dist, fn

VAGUE = dist.Normal(mean=0, sd=100)
WIDE = dist.Uniform(lower=0, upper=100)
SEPARATED = "moderate or severe separation of the nail"


def _trend(model: bb.Model) -> fn.Term:
    model.index("patient")
    month = model.data("month", description="of the scheduled visit")
    treat = model.data("treat", description="1 for terbinafine (Lamisil), 0 for itraconazole")
    beta0 = model.parameter("beta0", VAGUE, description="intercept")
    beta1 = model.parameter("beta1", VAGUE, description="slope under itraconazole")
    beta2 = model.parameter("beta2", VAGUE, description="further slope under terbinafine")
    return beta0 + beta1 * month + beta2 * month * treat


def _patient_lines(model: bb.Model) -> fn.Term:
    model.dimension("term", ["intercept", "slope"])
    prior = dist.InverseWishart(df=2, scale=[[0.1, 0], [0, 0.1]])
    covariance = model.parameter("G", prior, dims=("term", "term"), description="covariance of the effects")
    sd0 = model.derive("sigma_b0", fn.sqrt(covariance[0, 0]), description="SD of the patients' intercepts")
    sd1 = model.derive("sigma_b1", fn.sqrt(covariance[1, 1]), description="SD of the patients' slopes")
    model.derive("rho", covariance[0, 1] / (sd0 * sd1), description="correlation of intercept and slope")
    law = dist.MultivariateNormal(mean=[0, 0], covariance=covariance)
    b = model.parameter("b", law, dims=("patient", "term"), description="effects of the patient")
    return b[model["patient"], 0] + b[model["patient"], 1] * model["month"]


def random_intercept() -> bb.Model:
    model = bb.Model("toenail")
    trend = _trend(model)
    sd = model.parameter("sigma_b", WIDE, description="SD of the patients' intercepts")
    variance = model.derive("sigma2_b", sd**2, description="variance of the patients' intercepts")
    model.derive("icc", variance / (variance + math.pi**2 / 3), description="intraclass correlation")
    b = model.parameter("b", dist.Normal(mean=0, sd=sd), dims="patient", description="effect of the patient")
    model.observe("onycholysis", dist.Bernoulli(logit=trend + b[model["patient"]]), description=SEPARATED)
    return model


def random_slope() -> bb.Model:
    model = bb.Model("toenail")
    model.observe("onycholysis", dist.Bernoulli(logit=_trend(model) + _patient_lines(model)), description=SEPARATED)
    return model


def nail_length() -> bb.Model:
    model = bb.Model("toenail")
    mean = _trend(model) + _patient_lines(model)
    variance = model.parameter(
        "sigma2", dist.InverseGamma(shape=0.001, scale=0.001), description="residual variance", unit="mm²"
    )
    model.derive("sigma", fn.sqrt(variance), description="residual SD", unit="mm")
    model.observe("length", dist.Normal(mean=mean, variance=variance), description="unaffected nail length", unit="mm")
    return model
