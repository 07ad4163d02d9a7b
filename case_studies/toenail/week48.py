"""The comparison of the two treatments at week 48."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn

from ..surrogates import normal_scores

ARMS = {1: (131, 9.07, 4.92), 0: (133, 7.70, 5.33)}  # by `treat`: patients, mean and SD
REFERENCE = dist.PowerLaw(exponent=-1)


def surrogate() -> dict[str, Any]:
    """Skewed, so that no length is negative."""
    lengths = []
    for count, mean, sd in ARMS.values():
        scores = abs(normal_scores(count))
        lengths.append(mean + sd * (scores - scores.mean()) / scores.std(ddof=1))
    return {
        "treat": np.repeat(list(ARMS), [len(arm_lengths) for arm_lengths in lengths]),
        "length": np.concatenate(lengths),
    }


def _model(pooled: bool) -> bb.Model:
    model = bb.Model("toenail")
    treated = model.data("treat", description="1 for terbinafine (A), 0 for itraconazole (B)") == 1
    mu_a, mu_b = (model.parameter(f"mu_{arm}", dist.Flat(), unit="mm") for arm in "ab")
    model.derive("delta", mu_a - mu_b, description="gain in unaffected nail under terbinafine", unit="mm")
    model.derive("mean_ratio", mu_a / mu_b)
    if pooled:
        variance = model.parameter("sigma2", REFERENCE)
    else:
        sigma2_a, sigma2_b = (model.parameter(f"sigma2_{arm}", REFERENCE) for arm in "ab")
        model.derive("sd_ratio", fn.sqrt(sigma2_b / sigma2_a), description="SD under B over that under A")
        variance = fn.where(treated, sigma2_a, sigma2_b)
    model.observe("length", dist.Normal(mean=fn.where(treated, mu_a, mu_b), variance=variance), unit="mm")
    return model


def separate() -> bb.Model:
    return _model(False)


def pooled() -> bb.Model:
    return _model(True)


def priors() -> dict[str, dict[str, dist.Dist]]:
    """The book centres its sceptic on a delta of -0.5 and a variance ratio of 2. The spreads are ours."""
    model = separate()
    return {
        "reference": {},
        "sceptical": {
            "mu_a": dist.Normal(mean=model["mu_b"] - 0.5, sd=1.5),
            "sigma2_b": dist.LogNormal(meanlog=math.log(2) + fn.log(model["sigma2_a"]), sdlog=0.25),
        },
    }


DATA = bb.Data(
    values=surrogate,
    origin="surrogate",
    source="264 lengths with each arm's mean and SD in De Backer et al. (1996), from Lesaffre & Lawson (2012), I.1.",
    exact_for=[separate, pooled],
)
QUESTION = "Is more of the nail healthy after 48 weeks under terbinafine than under itraconazole?"
GAIN = [
    bb.Estimand("delta", "gain in unaffected nail", null=0, above="terbinafine leaves more healthy nail", unit="mm")
]

VARIANTS = {
    "week48": bb.Variant(
        description="The length of unaffected nail at week 48. Each arm has its own mean and variance.",
        model=separate,
        data=DATA,
        priors=priors,
        question=QUESTION,
        answer=GAIN,
    ),
    "week48-pooled": bb.Variant(
        description="The same with one variance, which gives the interval and the P-value of the t-test.",
        model=pooled,
        data=DATA,
        priors={"reference": {}},
        question=QUESTION,
        answer=GAIN,
    ),
}
EXAMPLES = {
    "I.1": "bayesbio run toenail/week48-pooled --contour delta=0",
    "I.6": "bayesbio run toenail/week48-pooled",
    "I.12": 'bayesbio compare toenail/week48 --backend native --prior reference --prior sceptical --prob "delta > 0"',
}
OMITTED = {"I.2": "It pictures the t statistic's null distribution over repeated trials. Its P-value is that of I.1."}


def figures() -> list[bb.Figure | bb.Computed]:
    from ..classical import with_error
    from ..tables import table

    def t_statistic(bench: bb.Workbench) -> float:
        """The standard error of maximum likelihood divides by n, and that of the t-test by n - 2."""
        row, count = bench.fit("week48-pooled").maximum_likelihood("delta").iloc[0], len(surrogate()["length"])
        return float(row["estimate"] / row["se"] * math.sqrt(1 - 2 / count))

    def p_value(bench: bb.Workbench) -> tuple[float, float]:
        return with_error(bench.fit("week48-pooled").contour("delta = 0"))

    # Two means that are each printed to 0.005 leave delta open by 0.01, t by 0.016 and P by 0.0013.
    return [
        *table("I.1", "mean", {"delta": "1.38"}, variant="week48-pooled", slack=0.01),
        bb.Computed("I.1", "t statistic of delta", "2.19", t_statistic, "week48-pooled", slack=0.016),
        bb.Computed("I.1", "P-value, as the contour probability of 0", "0.030", p_value, "week48-pooled", slack=0.0013),
        *table("I.6", "lower upper", {"delta": "0.14 2.62"}, variant="week48-pooled", slack=0.01),
        bb.Figure("I.12", "probability", "delta > 0", "0.98", variant="week48"),
    ]
