"""The prevalence of Strongyloides infection among Cambodian refugees in Montreal."""

import bayesbio as bb
from bayesbio import dist, priors

from ..cysticercosis import imperfect_test

# priors.from_interval of [0.65, 0.95] and [0.35, 0.995], written out because the search would slow every listing.
SENSITIVITY, SPECIFICITY = dist.Beta(alpha=18.5261, beta=3.864652), dist.Beta(alpha=3.365968, beta=0.9076868)


def _limit(name: str, prior: dist.Dist, p: float, printed: str) -> bb.Computed:
    title = f"{100 * p:g}% quantile of the prior of the {name}"
    # The target 0.995 lies on the very edge of what rounds to 1.00, and the written-out arguments are rounded.
    return bb.Computed("ex-7.8", title, printed, lambda _: float(priors.Curve(prior).quantile(p)), slack=1e-6)


case = bb.Case(
    name="strongyloides",
    question="What share of Cambodian refugees have Strongyloides, if 125 of 162 are positive on serology?",
    answer=[
        bb.Estimand("prevalence", "share that is truly infected"),
        bb.Estimand("sensitivity", "sensitivity of the test"),
        bb.Estimand("specificity", "specificity of the test"),
    ],
    text=(
        "The literature and experts put the test's sensitivity from 0.65 to 0.95 and its specificity from 0.35 to "
        "1.00, with probability 0.95. No beta distribution has a quantile at 1, so the prior quantiles reads 1.00 as "
        "0.995. The prior moments takes each interval's middle as the mean, and a quarter of its width as the SD."
    ),
    model=imperfect_test("strongyloides", SENSITIVITY, SPECIFICITY),
    priors={
        "quantiles": {},
        "moments": {
            "sensitivity": priors.from_moments("Beta", mean=0.8, sd=0.3 / 4),
            "specificity": priors.from_moments("Beta", mean=0.675, sd=0.65 / 4),
        },
    },
    data=bb.Data(
        values={"positive": 125, "n": 162},
        origin="real",
        source="Joseph et al. (1995), as printed in Lesaffre & Lawson (2012), Exercise 7.8.",
    ),
    figures=[
        _limit("sensitivity", SENSITIVITY, 0.025, "0.65"),
        _limit("sensitivity", SENSITIVITY, 0.975, "0.95"),
        _limit("specificity", SPECIFICITY, 0.025, "0.35"),
        _limit("specificity", SPECIFICITY, 0.975, "1.00"),
    ],
    examples={"ex-7.8": "bayesbio compare strongyloides --prior quantiles --prior moments --backend native"},
)
