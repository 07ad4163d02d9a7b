"""Flour beetles killed by carbon disulphide."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bayesbio as bb
from bayesbio import dist, fn

type Link = Callable[[Any], fn.Term]

LINKS: dict[str, tuple[Link, Link]] = {
    "logit": (fn.logit, fn.inv_logit),
    "probit": (fn.probit, fn.inv_probit),
    "cloglog": (fn.cloglog, fn.inv_cloglog),
}
DATA = {
    "dose": [1.6907, 1.7242, 1.7552, 1.7842, 1.8113, 1.8369, 1.8610, 1.8839],
    "n": [59, 60, 62, 56, 63, 59, 62, 60],
    "killed": [6, 13, 18, 28, 52, 53, 61, 60],
}


def with_link(name: str) -> bb.Model:
    """The centring is in the intercept's prior, so that a prediction does not centre on its new doses."""
    model, (link, inverse) = bb.Model("beetles"), LINKS[name]
    dose, n = model.data("dose", description="log10 concentration"), model.data("n", description="beetles exposed")
    sd0 = model.parameter("sd0", dist.Uniform(lower=0, upper=5), description="prior SD of the line at the mean dose")
    sd1 = model.parameter("sd1", dist.Uniform(lower=0, upper=5), description="prior SD of the slope")
    beta1 = model.parameter("beta1", dist.Normal(mean=0, sd=sd1), description="slope")
    beta0 = model.parameter("beta0", dist.Normal(mean=-beta1 * fn.mean(dose), sd=sd0), description="intercept")
    model.derive("ld50", (link(0.5) - beta0) / beta1, description="dose that kills half")
    p = model.derive("p", inverse(beta0 + beta1 * dose), description="probability of death")
    model.derive("fitted", n * p, description="expected deaths")
    model.observe("killed", dist.Binomial(n=n, p=p), description="beetles killed")
    return model


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


def picture(fit: "bb.Fit") -> Any:
    from bayesbio.fields import bioassay

    return bioassay.plot(fit, "dose")


model = with_link("logit")
vague = {
    "beta0": dist.Normal(mean=-model["beta1"] * fn.mean(model["dose"]), variance=1000),
    "beta1": dist.Normal(mean=0, variance=1000),
}

case = bb.Case(
    name="beetles",
    question="What dose of carbon disulphide kills half of the flour beetles in five hours?",
    answer=[bb.Estimand("ld50", "log10 of the concentration that kills half")],
    text=(
        "The links differ mainly in their tails. The book's prior is far from vague: it pulls the logit slope from 34 "
        "to 27, and causes most of that link's poor DIC. Under the prior called vague, sd0 and sd1 play no part."
    ),
    model=model,
    priors={"hierarchical": {}, "vague": vague},
    data=bb.Data(
        values=DATA,
        origin="real",
        source=(
            "Bliss (1935). Table 12.1 of Lesaffre & Lawson (2012) has 52 deaths at the sixth dose, but its results "
            "come from the original 53."
        ),
    ),
    variants={name: bb.Variant(description=f"The {name} link.", model=partial(with_link, name)) for name in LINKS},
    figures=figures,
    pictures={"The probability of death, and the dose that kills half": picture},
    examples={"12.1.2": "bayesbio compare beetles/logit beetles/probit beetles/cloglog --backend native"},
)
