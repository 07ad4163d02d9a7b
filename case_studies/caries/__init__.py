"""Caries experience of seven-year-olds in the Signal-Tandmobiel study."""

import math

import numpy as np

import bayesbio as bb
from bayesbio import dist

from ..surrogates import shuffled
from . import experience, models

# Made up, in the shape of a negative binomial: 4351 counts of 0 to 20 that add up to 9758, with variance 7.93.
FREQUENCIES = [1473, 821, 650, 416, 289, 203, 143, 102, 72, 52, 37, 27, 19, 14, 10, 7, 5, 4, 3, 2, 2]
MIXTURE = (
    "theta ~ Mixture(weights=[0.15, 0.30, 0.55], components=["
    "Gamma(shape=2.5, scale=1.75), Gamma(shape=3.8, scale=0.67), Gamma(shape=6, scale=0.3)])"
)


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return [*FIGURES, *models.figures()]


model = bb.Model("caries")
theta = model.parameter("theta", dist.Gamma(shape=3, rate=1), description="mean dmft index", unit="teeth")
model.observe("dmft", dist.Poisson(mean=theta), description="decayed, missing or filled teeth", unit="teeth")

overdispersed = model.copy()
size = overdispersed.parameter("size", dist.Gamma(shape=1, rate=0.1), description="inverse of the overdispersion")
overdispersed = overdispersed.with_likelihood(dmft=dist.NegativeBinomial(size=size, mean=theta))

case = bb.Case(
    name="caries",
    question="How many primary teeth of a Flemish seven-year-old are decayed, missing or filled, on average?",
    answer=[bb.Estimand("theta", "mean dmft index", unit="teeth")],
    text="Earlier Belgian surveys found means from 1.4 to 4.1, which the prior Gamma(3, 1) covers.",
    model=model,
    priors={
        "gamma": {},
        "vague": {"theta": dist.Gamma(shape=1, rate=0.0001)},
        "lognormal": {"theta": dist.LogNormal(meanlog=math.log(2), sdlog=0.5)},
    },
    data=bb.Data(
        values=lambda: {"dmft": shuffled(np.repeat(np.arange(21), FREQUENCIES))},
        origin="surrogate",
        source=(
            "4351 counts with the total (9758) of Vanobbergen et al. (2000), as in Lesaffre & Lawson (2012), "
            "Example II.3."
        ),
        exact_for=[model],
        book_file="dmft.txt",
        book_columns={"dmft": "Y"},
    ),
    variants={
        "poisson": model,
        "first-ten": bb.Variant(
            description="The first ten children only, so that the prior matters.",
            data=bb.Data(
                values={"dmft": [0, 0, 1, 1, 2, 2, 3, 4, 5, 8]},
                origin="surrogate",
                source="Ten counts with the total (26) in Lesaffre & Lawson (2012), Example III.10.",
                exact_for=[model],
                book_file="dmft.txt",
                book_columns={"dmft": "Y"},
                book_rows=10,
            ),
        ),
        "negative-binomial": bb.Variant(
            description="Counts that vary more than Poisson counts do.", model=overdispersed
        ),
        **experience.VARIANTS,
        **models.VARIANTS,
    },
    figures=figures,
    examples={
        "II.3": "bayesbio run caries --mode",
        "III.8": 'bb.fit("caries").predict().prob("dmft[1] == 0")',
        "III.10": "bayesbio run caries/first-ten --mode",
        "III.11": "bayesbio run caries/first-ten --prior lognormal",
        "III.13": (
            "teaching.accept_reject(lambda x: stats.gamma(26, scale=0.1).logpdf(x) - 2 * np.log(x / 2) ** 2, "
            "stats.gamma(26, scale=0.1), log_bound=0, proposals=1000)"
        ),
        "III.16": (
            'bb.fit(bb.parse_bugs("model { theta ~ dnorm(0, 1); z ~ dnorm(theta * sqrt(n), 1) }"), '
            'values={"z": 1.96, "n": 1000}).bayes_factor("theta = 0")'
        ),
        "V.3": f'bayesbio run caries/first-ten --prior "{MIXTURE}"',
        "VI.9": "bayesbio compare caries/logistic --backend gibbs --backend metropolis --backend native",
        "VI.10": 'teaching.poisson_or_negative_binomial(bb.fit("caries").problem.inputs.values["dmft"], draws=10000)',
        "VII.9": "teaching.probit_regression([[1, 0], [1, 1], [1, 2], [1, 3]], [0, 1, 0, 1], draws=5000)",
        **models.EXAMPLES,
    },
)
