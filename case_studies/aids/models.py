"""Model XI of Guo & Carlin (2004), with the priors of Lesaffre & Lawson (2012)."""

import bayesbio as bb
from bayesbio import dist, fn

VAGUE, WIDE = dist.Normal(mean=0, sd=100), dist.Uniform(lower=0, upper=20)
BASELINE = ("gender", "prev", "stratum")


def wishart_priors() -> dict[str, dict[str, dist.Dist]]:
    scales = {"large": 100, "small": 0.001}
    return {name: {"G": dist.InverseWishart(df=2, scale=[[scale, 0], [0, scale]])} for name, scale in scales.items()}


def _covariance(model: bb.Model, wishart: bool) -> fn.Term:
    if wishart:
        return model.parameter("G", wishart_priors()["large"]["G"], dims=("term", "term"))
    sd0 = model.parameter("sd_intercept", WIDE, description="SD of the patients' intercepts")
    sd1 = model.parameter("sd_slope", WIDE, description="SD of the patients' slopes")
    both = sd0 * sd1 * model.parameter("correlation", dist.Uniform(lower=-1, upper=1))
    return fn.stack([model.derive("g11", sd0**2), both], [both, model.derive("g22", sd1**2)])


def counts(*, wishart: bool = False) -> bb.Model:
    model = bb.Model("aids")
    patient, month = model.index("patient"), model.data("month")
    terms = {"month": month, "month_drug": month * model.data("drug")} | {name: model.data(name) for name in BASELINE}
    mean = model.parameter("intercept", VAGUE)
    for name, column in terms.items():
        mean += model.parameter(f"beta_{name}", VAGUE) * column
    sigma2 = model.parameter("sigma2", dist.InverseGamma(shape=0.1, scale=0.1), description="variance of the errors")
    model.dimension("term", ["intercept", "slope"])
    law = dist.MultivariateNormal(mean=[0, 0], covariance=_covariance(model, wishart))
    b = model.parameter("b", law, dims=("patient", "term"), description="effects of the patient")
    mean += b[patient, 0] + b[patient, 1] * month
    model.observe("root_cd4", dist.Normal(mean=mean, variance=sigma2), description="square root of the CD4 count")
    return model


def joint(family: str, association: str = "effects", *, wishart: bool = False) -> bb.Model:
    from bayesbio.fields import longitudinal

    event = f"Surv(time, death) ~ drug + {' + '.join(BASELINE)}"
    model = longitudinal.with_survival(
        counts(wishart=wishart), event, time="month", association=association, family=family
    )
    slopes = ["event_intercept", *(f"event_beta_{name}" for name in ("drug", *BASELINE))]
    priors = dict.fromkeys([*slopes, "association_b" if association == "effects" else "association"], VAGUE)
    shape = {"event_shape": dist.Gamma(shape=1, rate=1)} if family == "weibull" else {}
    return model.with_priors(priors | shape).copy("aids")
