"""The growth of the jaw in Potthoff and Roy's 27 children."""

from functools import partial
from pathlib import Path

import bayesbio as bb

from ..pictures import profiles
from .models import growth, wishart_priors


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


def _variant(description: str, **options: bool) -> bb.Variant:
    return bb.Variant(description=description, model=partial(growth, **options))


case = bb.Case(
    name="growth",
    question="Does the jaw grow faster in boys than in girls, and which mixed model describes its growth best?",
    answer=[
        bb.Estimand(
            "beta3", "growth of girls less that of boys", null=0, below="the jaw grows faster in boys", unit="mm a year"
        ),
        bb.Estimand("beta1", "growth of boys", unit="mm a year"),
        bb.Estimand("beta1 + beta3", "growth of girls", unit="mm a year"),
    ],
    text=(
        "A distance on X-rays of the skull of 16 boys and 11 girls, at ages 8, 10, 12 and 14. Each child has a line "
        "of its own. The variants are the book's seven models, which differ in their variances and tails."
    ),
    model=growth(),
    priors={"vague": {}},
    data=bb.Data(
        values=Path(__file__).with_name("distances.csv"),
        origin="real",
        source="108 distances from Potthoff & Roy (1964), through the R package nlme (GPL-2.0-or-later).",
    ),
    variants={
        "m1": bb.Variant(description="Correlated normal effects, and normal errors with an SD for each sex."),
        "m2": _variant("As m1, with uncorrelated effects.", correlated=False),
        "m3": _variant("Uncorrelated effects, and one SD of the errors.", correlated=False, errors_by_sex=False),
        "m4": _variant("As m1, with one SD of the errors.", errors_by_sex=False),
        "m5": _variant("As m1, with t effects and t errors on 3 degrees of freedom.", t_errors=True, t_effects=True),
        "m6": _variant("As m1, with t errors.", t_errors=True),
        "m7": _variant("As m1, with t effects.", t_effects=True),
        "wishart": bb.Variant(
            description="As m1, with inverse Wishart priors on the effects' covariance, whose scale matters.",
            model=partial(growth, wishart=True),
            priors=wishart_priors,
        ),
    },
    figures=figures,
    pictures={
        "Each child's growth, and that predicted of a new child": lambda fit: profiles(
            fit, "distance", "age", "child", "female", {0: "Boys", 1: "Girls"}
        )
    },
    examples={
        "X.5": "bayesbio run growth/m4 --criteria",
        "X.8": "bayesbio compare growth/m1 growth/m2 growth/m3 growth/m4 growth/m5 growth/m6 growth/m7 --criteria"
        " --backend native",
        "X.9": "bayesbio run growth/m4 --criteria",
    },
)
