"""Regressions of HDL on an LDL that is measured with error."""

import bayesbio as bb
from bayesbio import dist, fn

VAGUE = dist.Gamma(shape=0.05, rate=0.005)


def _line(model: bb.Model, ldl: fn.Term) -> fn.Term:
    beta0 = model.parameter("beta0", dist.Normal(mean=0, variance=1e5), description="intercept")
    return beta0 + model.parameter("beta1", dist.Normal(mean=0, variance=1000), description="slope") * ldl


def _sd(model: bb.Model, name: str, precision: str, of: str) -> fn.Term:
    return model.derive(name, model.parameter(precision, VAGUE) ** -0.5, description=f"SD of {of}")


def structural() -> bb.Model:
    """The true values are gamma, and the readings are normal about them.

    A normal density is the same either way round. Written about the reading, a true value can follow an error that is
    almost nil, so the gamma density comes in as a further term.
    """
    model = bb.Model("cholesterol")
    ldl = model.data("ldl", description="LDL cholesterol, as measured")
    error, spread = _sd(model, "sdldlu", "tau_u", "the measurement error"), _sd(model, "sdldl", "tau_ldl", "true LDL")
    ratio = model.parameter("gamma", VAGUE, description="mean of true LDL, in SDs")
    model.derive("lambda", spread**2 / (spread**2 + error**2), description="reliability")
    true = model.parameter("true_ldl", dist.Normal(mean=ldl, sd=error), description="true LDL")
    shape, rate = ratio**2, ratio / spread
    model.factor("population", shape * fn.log(rate * true) - fn.log(true) - rate * true - fn.lgamma(shape), prior=True)
    model.observe("hdl", dist.Normal(mean=_line(model, true), sd=_sd(model, "sde", "tau_e", "the residuals")))
    return model


def random_effect() -> bb.Model:
    model = bb.Model("cholesterol")
    line = _line(model, model.data("ldl", description="LDL cholesterol, as measured"))
    residual, effect_sd = _sd(model, "sde", "tau_e", "the residuals"), _sd(model, "sdeps", "tau_eps", "the effects")
    model.derive(
        "Rat", residual**2 / (residual**2 + effect_sd**2), description="share of the variance that is residual"
    )
    effect = model.parameter("eps", dist.Normal(mean=0, sd=effect_sd), dims="row", description="effect of the person")
    model.observe("hdl", dist.Normal(mean=line + effect, sd=residual))
    return model


def repeated() -> bb.Model:
    from bayesbio.fields import measurement

    return measurement.classical("hdl ~ ldl", "ldl", repeats=["ldl2"])


def berkson() -> bb.Model:
    from bayesbio.fields import measurement

    return measurement.berkson("hdl ~ ldl", "ldl", error_sd=20)
