"""Serum alkaline phosphatase in healthy patients, which is nearly normal as y = 100 / sqrt(alp)."""

from pathlib import Path
from typing import Any

import bayesbio as bb
from bayesbio import dist

from ..surrogates import normal_scores

# The published SD of 1.4 is too coarse. These follow from the published range of 104.45 to 508.95 for alp.
MEAN, SD = 7.10865, 1.36531


def _model(known_sd: bool) -> bb.Model:
    normal = bb.Model("alp")
    mu = normal.parameter("mu", dist.Flat(), description="mean of 100 / sqrt(alp)")
    if known_sd:
        likelihood = dist.Normal(mean=mu, sd=normal.data("sigma", dims=()))
    else:
        sigma2 = normal.parameter("sigma2", dist.PowerLaw(exponent=-1), description="its variance")
        likelihood = dist.Normal(mean=mu, variance=sigma2)
    normal.observe("y", likelihood, description="100 / sqrt(alp)")
    return normal


def _known_sd() -> bb.Model:
    return _model(True)


def _prospective(path: Path) -> dict[str, Any]:
    """The file also holds the 65 patients of the earlier survey."""
    import pandas as pd

    rows = pd.read_csv(path, sep=r"\s+")
    y = 100 / rows["alkfos"][rows["artikel"] == 0].to_numpy() ** 0.5
    return {"y": y, "sigma": y.std(ddof=1)}


def published() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


model = _model(False)
_RANGE = '.predict().reference_range("y[1]", transform=lambda y: 10000 / y**2)'

case = bb.Case(
    name="alp",
    question="What is the reference range of serum alkaline phosphatase?",
    answer=[
        bb.Estimand("10000 / (mu + 1.96 * sqrt(sigma2))^2", "lower limit of the 95% reference range"),
        bb.Estimand("10000 / (mu - 1.96 * sqrt(sigma2))^2", "upper limit of the 95% reference range"),
    ],
    text=(
        "250 healthy patients were measured prospectively. The informative priors come from an earlier survey of 65, "
        "with a mean of 5.25 and an SD of 1.66. It conflicts with the new data, which the conjugate prior turns into "
        "a larger variance."
    ),
    model=model,
    priors={
        "reference": {},
        "conjugate": {
            "mu": dist.Normal(mean=5.25, variance=model["sigma2"] / 65),
            "sigma2": dist.ScaledInverseChiSquared(df=64, variance=1.66**2),
        },
        "independent": {
            "mu": dist.Normal(mean=5.25, variance=2.75 / 65),
            "sigma2": dist.ScaledInverseChiSquared(df=64, variance=2.75),
        },
    },
    data=bb.Data(
        values=lambda: {"y": MEAN + SD * normal_scores(250), "sigma": SD},
        origin="surrogate",
        source="250 values with the mean and SD of Topal et al. (2003), from Lesaffre & Lawson (2012), Example III.6.",
        exact_for=[model, _known_sd],
        book_file="ALP.txt",
        book_reader=_prospective,
    ),
    variants={
        "normal": bb.Variant(description="The mean and the variance are both unknown."),
        "known-sd": bb.Variant(
            description="The sample's SD is taken as known.",
            model=_known_sd,
            priors={"flat": {}},
            question="What is the median serum alkaline phosphatase of healthy patients?",
            answer=[bb.Estimand("10000 / mu^2", "median alkaline phosphatase")],
        ),
    },
    figures=published,
    examples={
        "III.6": f'bb.fit("alp/known-sd"){_RANGE}',
        "IV.1": "bayesbio run alp --mode",
        "IV.2": f'bb.fit("alp", prior="conjugate"){_RANGE}',
        "IV.5": "bayesbio run alp --backend exact --chains 1 --draws 1000",
        "IV.6": "bayesbio compare alp --backend exact --prior conjugate --prior independent",
        "VI.1": "bayesbio compare alp --backend exact --backend gibbs",
        "VI.3": "bayesbio compare alp --prior independent --backend exact --backend gibbs",
        "VI.7": "bayesbio compare alp --backend exact --backend metropolis",
    },
)
