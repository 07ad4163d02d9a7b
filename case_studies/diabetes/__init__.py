"""Which of ten baseline measurements predict the course of diabetes."""

from pathlib import Path

import bayesbio as bb
from bayesbio import dist

TERMS = ("age", "sex", "bmi", "bp", "s1", "s2", "s3", "s4", "s5", "s6")


def full() -> bb.Model:
    return bb.formula(f"progression ~ {' + '.join(TERMS)}")


def figures() -> list[bb.Computed]:
    from .figures import FIGURES

    return FIGURES


null = bb.Model("diabetes")
mean = null.parameter("intercept", dist.Normal(mean=150, sd=1000))
null.observe("progression", dist.Normal(mean=mean, sd=null.parameter("sigma", dist.HalfNormal(sd=500))))

case = bb.Case(
    name="diabetes",
    question="Which of ten baseline measurements predict how far diabetes progresses in a year?",
    text=(
        "They are age, sex, body mass index, blood pressure and six serum measurements. s1 to s4 are forms of "
        "cholesterol and can stand in for each other, so no one model is convincing. Run bayesbio select diabetes."
    ),
    model=null,
    priors={"weak": {}},
    data=bb.Data(
        values=Path(__file__).with_name("patients.csv"),
        origin="real",
        source="442 patients of Efron, Hastie, Johnstone and Tibshirani (2004), through scikit-learn.",
    ),
    variants={
        "full": bb.Variant(description="All ten measurements.", model=full),
        "null": bb.Variant(
            description="None of them.",
            question="How far does diabetes progress in a year, on average?",
            answer=[bb.Estimand("intercept", "mean progression")],
        ),
    },
    figures=figures,
    examples={
        "XI.1": 'bayesbio.selection.stepwise("diabetes")',
        "XI.2": 'bayesbio.selection.penalised("diabetes", lasso=19.98)',
        "XI.3": "bayesbio select diabetes --method bic",
        "XI.5": "bayesbio select diabetes --search mc3",
        "XI.9": 'bayesbio select diabetes --method lasso --penalty "Gamma(shape=1, rate=1.78)"',
        "XI.10": "bayesbio select diabetes --method elastic-net",
        "XI.13": "bayesbio select diabetes --method bic --window 20",
    },
)
