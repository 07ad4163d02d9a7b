"""A log-linear model of the counts, in which no covariate is centred."""

import bayesbio as bb
from bayesbio import dist, fn

VAGUE, WIDE = dist.Normal(mean=0, variance=1e6), dist.Uniform(lower=0, upper=100)


def _visit_effects(model: bb.Model) -> fn.Term:
    """Each is `lambda` times the one before, plus a shock."""
    carried = model.parameter("lambda", dist.Uniform(lower=-1, upper=1), description="autoregression of the visits")
    sd = model.parameter("sd_gamma", dist.HalfNormal(sd=0.5), description="SD of the shocks")
    shock = model.parameter("shock", dist.Normal(mean=0, sd=1), dims="visit").renamed("visit", "visit'")
    lag = model.position("visit") - model.position("visit'")
    effect = sd * fn.sum((lag >= 0) * carried ** abs(lag) * shock, "visit'")
    return model.derive("gamma", effect, description="effect of the visit")


def seizures(*, by_visit: bool = False) -> bb.Model:
    model = bb.Model("epilepsy")
    patient, visit, treated = model.index("patient"), model.index("visit"), model.data("treated")
    baseline = fn.log(model.data("baseline", description="seizures in the eight weeks before the trial") / 4)
    terms = {"log_baseline": baseline, "treatment": treated, "log_age": fn.log(model.data("age", unit="years"))}
    eta = model.parameter("intercept", VAGUE)
    for name, column in (terms | {"interaction": baseline * treated}).items():
        eta += model.parameter(name, VAGUE) * column
    sd_kappa = model.parameter("sd_kappa", WIDE, description="SD of the patients' effects")
    sd_psi = model.parameter("sd_psi", WIDE, description="SD of the single counts' effects")
    eta += _visit_effects(model)[visit] if by_visit else 0
    eta += model.parameter("kappa", dist.Normal(mean=0, sd=sd_kappa), dims="patient")[patient]
    eta += model.parameter("psi", dist.Normal(mean=0, sd=sd_psi), dims="row")
    model.observe("seizures", dist.Poisson(log_mean=eta), description="in two weeks")
    return model
