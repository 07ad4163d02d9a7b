"""A sceptic's and an enthusiast's priors for the LIPS trial of fluvastatin."""

import math

import bayesbio as bb
from bayesbio import dist, fn, priors

HOPED_FOR = math.log(0.25 / 0.1875)


def one_estimate(
    name: str, effect: float, ratio: str, meaning: str
) -> tuple[bb.Model, dict[str, dict[str, dist.Dist]]]:
    """A study summed up as a log ratio and its standard error, and the priors of a sceptic and an enthusiast."""
    model = bb.Model(name)
    theta = model.parameter("theta", priors.sceptical(effect=effect), description=f"log {meaning}")
    model.derive(ratio, fn.exp(theta), description=meaning)
    se = model.data("se", dims=(), description="standard error of the estimate")
    model.observe("estimate", dist.Normal(mean=theta, sd=se), dims=(), description="the study's estimate of theta")
    enthusiastic = priors.enthusiastic(effect=effect)
    return model, {"sceptical": {}, "enthusiastic": {"theta": enthusiastic}, "flat": {"theta": dist.Flat()}}


def _quantile(prior: str, p: float) -> float:
    return float(priors.Curve(getattr(priors, prior)(effect=HOPED_FOR)).quantile(p))


model, named = one_estimate("lips", HOPED_FOR, "relative_risk", "relative risk, placebo over fluvastatin")

case = bb.Case(
    name="lips",
    question="Would a promising interim result for fluvastatin convince a sceptic?",
    answer=[
        bb.Estimand(
            "relative_risk",
            "relative risk of placebo against fluvastatin",
            null=1,
            above="fluvastatin prevents cardiac events",
        )
    ],
    text=(
        "The trial was designed to detect a fall in major cardiac events from 25% to 18.75%. The sceptic expects no "
        "effect, and gives one as large as that the probability 0.05. The enthusiast expects that effect, and gives "
        "harm the probability 0.05. Try other results with --set estimate=... --set se=..."
    ),
    model=model,
    priors=named,
    data=bb.Data(
        values={"estimate": round(math.log(50 / 32), 4), "se": round(math.sqrt(1 / 50 + 1 / 32 - 2 / 200), 4)},
        origin="fictive",
        source=(
            "An invented interim result, 50 events on placebo and 32 on fluvastatin among 200 patients each. The "
            "design is that of Serruys et al. (2002), from Lesaffre & Lawson (2012), Example V.8."
        ),
    ),
    figures=[
        bb.Computed("V.8", "95% quantile of the sceptical prior", "0.288", lambda _: _quantile("sceptical", 0.95)),
        bb.Computed("V.9", "median of the enthusiastic prior", "0.288", lambda _: _quantile("enthusiastic", 0.5)),
    ],
    examples={
        "V.4": 'bayesbio show osteoporosis --prior "sigma2 ~ jeffreys(Normal, of=variance)"',
        "V.8": "bayesbio compare lips --prior sceptical --prior flat --backend exact --prob 'theta > 0'",
        "V.9": "bayesbio compare lips --prior sceptical --prior enthusiastic --backend exact --prob 'theta > 0'",
    },
    omitted={"V.7": "The investigators' histograms and the interim result of the liver cancer trial are not printed."},
)
