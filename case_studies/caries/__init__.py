"""Caries experience of seven-year-olds in the Signal-Tandmobiel study."""

import math

import numpy as np

import bayesbio as bb
from bayesbio import dist

from ..surrogates import shuffled
from . import models
from .figures import FIGURES

# Made up, in the shape of a negative binomial: 4351 counts of 0 to 20 that add up to 9758, with variance 7.93.
FREQUENCIES = [1473, 821, 650, 416, 289, 203, 143, 102, 72, 52, 37, 27, 19, 14, 10, 7, 5, 4, 3, 2, 2]

model = bb.Model("caries")
theta = model.parameter("theta", dist.Gamma(shape=3, rate=1), description="mean dmft index", unit="teeth")
model.observe("dmft", dist.Poisson(mean=theta), description="decayed, missing or filled teeth", unit="teeth")

overdispersed = model.copy()
size = overdispersed.parameter("size", dist.Gamma(shape=1, rate=0.1), description="inverse of the overdispersion")
overdispersed = overdispersed.with_likelihood(dmft=dist.NegativeBinomial(size=size, mean=theta))

case = bb.Case(
    name="caries",
    question="How many primary teeth of a Flemish seven-year-old are decayed, missing or filled, on average?",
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
        **models.VARIANTS,
    },
    figures=lambda: [*FIGURES, *models.figures()],
    examples=models.EXAMPLES,
    omitted=models.OMITTED,
)
