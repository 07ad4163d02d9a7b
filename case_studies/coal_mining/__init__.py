"""A change in the rate of British coal-mining disasters."""

from pathlib import Path
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn

from ..pictures import BLUE, INK, band, blank
from .figures import FIGURES

# Tanner's Gamma(0.5, b) with b ~ Gamma(0, 1), after b is integrated out. It is improper.
tanner = dist.Kernel(lambda x: -0.5 * (fn.log(x) + fn.log1p(x)), lower=0)
raftery_akman = dist.PowerLaw(exponent=-0.5)

model = bb.Model("coal-mining")
year = model.data("year")
early = model.parameter("theta", tanner, description="rate up to the change", unit="disasters/year")
late = model.parameter("lambda", tanner, description="rate after the change", unit="disasters/year")
change = model.parameter(
    "change_year", dist.DiscreteUniform(lower=1851, upper=1961), description="last year of the early rate"
)
model.observe("disasters", dist.Poisson(mean=fn.where(year <= change, early, late)))
model.derive("ratio", early / late, description="early rate over late rate")


def hierarchical() -> bb.Model:
    """With each b left in, every full conditional is a standard distribution."""
    extended, hyperprior = model.copy(), dist.Kernel(lambda b: -fn.log(b) - b, lower=0)
    rates = {"theta": extended.parameter("b1", hyperprior), "lambda": extended.parameter("b2", hyperprior)}
    return extended.with_priors({name: dist.Gamma(shape=0.5, rate=b) for name, b in rates.items()})


def rates(fit: "bb.Fit") -> Any:
    data = fit.problem.inputs.values
    order = np.argsort(data["year"])
    years, (first, second, last) = (
        data["year"][order],
        (fit[name].reshape(-1, 1) for name in ("theta", "lambda", "change_year")),
    )
    draws = np.where(years <= last, first, second)
    figure, axes = blank("year", "disasters")
    axes.plot(years, data["disasters"][order], ".", color=INK, label="observed")
    band(axes, years, draws, "95% interval")
    axes.plot(years, draws.mean(axis=0), color=BLUE, label="posterior mean rate")
    axes.legend(frameon=False)
    return figure


case = bb.Case(
    name="coal-mining",
    question="When did the rate of British coal-mining disasters change, and by how much?",
    answer=[
        bb.Estimand("change_year", "last year of the early rate"),
        bb.Estimand("ratio", "ratio of the early rate to the late rate", null=1, above="the rate fell"),
        bb.Estimand("theta", "early rate", unit="disasters a year"),
        bb.Estimand("lambda", "late rate", unit="disasters a year"),
    ],
    text=(
        "Yearly counts for 1851-1962. The change may not fall in the last year: no data would then inform the late "
        "rate, and its improper prior would make the posterior improper."
    ),
    model=model,
    priors={"tanner": {}, "raftery-akman": {"theta": raftery_akman, "lambda": raftery_akman}},
    data=bb.Data(
        values=Path(__file__).with_name("disasters.json"),
        origin="real",
        source=(
            "Jarrett (1979), Biometrika 66, 191-193: the dates in the R package boot (unlimited distribution), "
            "counted by year."
        ),
    ),
    variants={
        "change-point": model,
        "hierarchical": bb.Variant(
            description="Tanner's prior with its two hyperparameters, as the book's Gibbs sampler has it.",
            model=hierarchical,
            priors={"tanner": {}},
        ),
    },
    figures=FIGURES,
    pictures={"The yearly counts, and the rate.": rates},
    examples={"VI.4": "bayesbio run coal-mining/hierarchical --backend gibbs"},
)
