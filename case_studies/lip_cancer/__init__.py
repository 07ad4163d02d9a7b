"""Male lip cancer deaths in the regions of the former East Germany."""

from dataclasses import replace
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist

from . import models


def simulated() -> dict[str, Any]:
    """From the gamma regression at its published estimates, with made-up expected counts and covariate."""
    rng = np.random.default_rng(1989)
    expected, aff = rng.lognormal(2.15, 0.7, 195).round(2), rng.beta(2, 10, 195).round(4)
    theta = rng.gamma(6.05 * np.exp(0.162 + 1.92 * (aff - aff.mean())), 1 / 6.05)
    return {"observed": rng.poisson(theta * expected), "expected": expected, "aff": aff}


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


data = bb.Data(
    values=simulated,
    origin="simulated",
    source="195 regions drawn from the fit in Lesaffre & Lawson (2012), Example IX.16, to Möhner et al. (1994).",
    book_file="lipcancer.txt",
    book_columns={"observed": "o", "expected": "e"},
)
model = models.poisson_gamma()
uniform = {"alpha": dist.Uniform(lower=0, upper=100), "beta": dist.Uniform(lower=0, upper=100)}
vague: dict[str, dict[str, dist.Dist]] = {"vague": {}}

RISKS = [bb.Estimand("theta", "relative risk", null=1, element="region {}")]

EXPLAINED = "Does outdoor work explain why the risk of dying of lip cancer varies between regions?"
OUTDOOR_WORK = [
    bb.Estimand(
        "exp(0.1 * beta1)",
        "relative risk for 10 percentage points more outdoor workers",
        null=1,
        above="the risk rises with outdoor work",
    ),
    *RISKS,
]

case = bb.Case(
    name="lip-cancer",
    question="How much does the risk of dying of lip cancer vary between regions?",
    answer=[bb.Estimand("sdtheta", "SD of the regions' relative risks"), *RISKS],
    text=(
        "Each row is a region, with its observed and expected deaths. The ratio of the two is noisy where few are "
        "expected, so a hierarchical model shrinks it towards the others. A prediction at new rows is for new regions."
    ),
    model=model,
    priors={"exponential": {}, "uniform": uniform},
    data=data,
    variants={
        "poisson-gamma": model,
        "moments": bb.Variant(
            description="The same, with priors on the mean and variance of the risks.",
            model=models.by_moments,
            priors=vague,
            answer=[bb.Estimand("sqrt(vartheta)", "SD of the regions' relative risks"), *RISKS],
        ),
        "first-thirty": bb.Variant(
            description="Thirty regions only, so that empirical and full Bayes differ.",
            data=replace(
                data, values=lambda: {name: column[:30] for name, column in simulated().items()}, book_rows=30
            ),
            priors={"uniform": uniform, "exponential": {}},
        ),
        "no-pooling": bb.Variant(
            description="Unrelated risks.", model=models.unpooled, priors=vague, pictures={}, answer=RISKS
        ),
        "full-pooling": bb.Variant(
            description="One risk for all regions.",
            model=models.pooled,
            priors=vague,
            pictures={},
            question="What is the relative risk of dying of lip cancer, if all regions have the same?",
            answer=[bb.Estimand("theta", "relative risk of all regions", null=1)],
        ),
        "lognormal": bb.Variant(
            description="Normal effects on the log risk.",
            model=models.lognormal,
            priors=vague,
            answer=[bb.Estimand("sigma_b", "SD of the regions' log relative risks"), *RISKS],
        ),
        "aff": bb.Variant(
            description="Normal effects, and the share of people in agriculture, forestry and fisheries.",
            model=models.with_covariate,
            priors=vague,
            question=EXPLAINED,
            answer=OUTDOOR_WORK,
        ),
        "aff-only": bb.Variant(
            description="That share, and no effects.",
            model=models.covariate_only,
            priors=vague,
            pictures={},
            question=EXPLAINED,
            answer=OUTDOOR_WORK,
        ),
        "t-effects": bb.Variant(
            description="The covariate, and t effects with 3 degrees of freedom.",
            model=models.t_effects,
            priors=vague,
            question=EXPLAINED,
            answer=OUTDOOR_WORK,
        ),
        "gamma-regression": bb.Variant(
            description="Gamma risks whose mean depends on the covariate.",
            model=models.gamma_regression,
            priors=vague,
            question=EXPLAINED,
            answer=OUTDOOR_WORK,
        ),
    },
    figures=figures,
    pictures={"Each region's own ratio, and where the model moves it": lambda fit: fit.plot("shrinkage")},
    examples={
        "IX.1": "bayesbio run lip-cancer --hierarchy",
        "IX.2": "bayesbio compare lip-cancer/no-pooling lip-cancer/full-pooling lip-cancer --backend native",
        "IX.3": "bayesbio compare lip-cancer --prior exponential --prior uniform --hpd",
        "IX.4": "bayesbio compare lip-cancer",
        "IX.5": "bayesbio run lip-cancer --predict expected=100",
        "IX.6": "bayesbio run lip-cancer/first-thirty --hierarchy",
        "IX.13": "bayesbio run lip-cancer/aff",
        "IX.16": "bayesbio run lip-cancer/gamma-regression",
        "IX.17": "bayesbio run lip-cancer/t-effects",
        "X.16": "bayesbio run lip-cancer/aff --influence",
        "X.20": "bayesbio run lip-cancer/full-pooling --predictive-check",
        "X.21": 'bb.fit("lip-cancer/aff").predictive_check(of="b")',
        "16.2.4": "bayesbio compare lip-cancer/lognormal lip-cancer/aff lip-cancer/aff-only --backend native",
    },
    omitted={"16.2.4": "The regions' map is not published, so `sids` stands in for the three spatial models."},
)
