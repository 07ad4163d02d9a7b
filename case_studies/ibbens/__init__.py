"""Daily cholesterol intake of Belgian bank employees."""

import bayesbio as bb
from bayesbio import dist

from ..surrogates import normal_scores
from . import subsidiaries


def published() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return [*FIGURES, *subsidiaries.figures()]


model = bb.Model("ibbens")
mu = model.parameter("mu", dist.Normal(mean=328, variance=25), description="mean cholesterol intake", unit="mg/day")
model.observe("cholesterol", dist.Normal(mean=mu, sd=119.5), description="cholesterol intake", unit="mg/day")

case = bb.Case(
    name="ibbens",
    question="What is the mean daily cholesterol intake, given a small new survey and a large earlier one?",
    answer=[bb.Estimand("mu", "mean cholesterol intake", unit="mg/day")],
    text=(
        "The IBBENS survey of 563 employees found a mean of 328 mg/day with a standard error of about 5. That is "
        "the prior for a follow-up survey of 50, whose SD of 119.5 is taken as known."
    ),
    model=model,
    priors={
        "ibbens": {},
        "discounted": {"mu": dist.Normal(mean=328, variance=100)},
        "shifted": {"mu": dist.Normal(mean=340, variance=100)},
        "vague": {"mu": dist.Normal(mean=328, variance=10_000)},
        "student": {"mu": dist.StudentT(df=30, location=328, scale=10)},  # the book misprints 328 as 128
    },
    data=bb.Data(
        values=lambda: {"cholesterol": 318 + 119.5 * normal_scores(50)},
        origin="surrogate",
        source=(
            "50 values with the mean (318) and SD (119.5) of the fictive survey in Lesaffre & Lawson (2012), "
            "Example II.2."
        ),
        exact_for=[model],
    ),
    variants={
        "follow-up": bb.Variant(description="The second survey, with its SD taken as known."),
        **subsidiaries.VARIANTS,
    },
    figures=published,
    examples={
        "II.2": "bayesbio compare ibbens --backend exact --prior discounted --prior shifted --prior vague",
        "III.3": "bayesbio run ibbens",
        "III.4": "bayesbio run ibbens --prior vague --mode",
        "V.2": "bayesbio compare ibbens --backend exact --prior discounted --prior student",
        **subsidiaries.EXAMPLES,
    },
)
