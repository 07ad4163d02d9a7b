"""High blood pressure and a self-reported healthy diet in the Insulin Resistance Atherosclerosis Study."""

from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn

PEOPLE = 152
COEFFICIENT = dist.Normal(mean=0, sd=2)
AGREEING = dist.HalfNormal(sd=2)  # or the unseen classes could swap their names


def simulated() -> dict[str, Any]:
    rng = np.random.default_rng(2004)
    glucose, true = rng.lognormal(2.25, 0.2, PEOPLE).round(2), rng.random(PEOPLE) < 0.38
    reported = np.where(rng.random(PEOPLE) < 0.85, true, ~true)
    high = rng.logistic(size=PEOPLE) < -2 - 1.5 * true + 0.1 * glucose
    return {"diet": reported.astype(int), "glucose": glucose, "high_bp": high.astype(int)}


def _line(model: bb.Model, prefix: str, *covariates: str, agreeing: bool = False) -> fn.Term:
    line = model.parameter(f"{prefix}0", COEFFICIENT, description="intercept")
    for number, name in enumerate(covariates, 1):
        prior = AGREEING if agreeing and name == "true_diet" else COEFFICIENT
        line += model.parameter(f"{prefix}{number}", prior, description=f"log odds ratio of {name}") * model[name]
    return line


def _start() -> bb.Model:
    model = bb.Model("blood pressure")
    model.data("glucose", description="fasting glucose / 10")
    return model


def joint() -> bb.Model:
    model = _start()
    share = model.parameter("share", dist.Beta(alpha=2, beta=2), description="share whose diet is truly healthy")
    model.parameter("true_diet", dist.Bernoulli(p=share), dims="row")
    model.observe("diet", dist.Bernoulli(logit=_line(model, "alpha", "true_diet", "glucose", agreeing=True)))
    model.observe("high_bp", dist.Bernoulli(logit=_line(model, "beta", "true_diet", "glucose")))
    return model


def exposure() -> bb.Model:
    model = _start()
    model.data("high_bp")
    model.parameter("true_diet", dist.Bernoulli(logit=_line(model, "alpha", "high_bp", "glucose")))
    model.observe("diet", dist.Bernoulli(logit=_line(model, "beta", "true_diet", "high_bp", "glucose", agreeing=True)))
    return model


def validated() -> bb.Model:
    from bayesbio.fields import measurement

    return measurement.misclassified_predictor(
        "high_bp ~ diet + glucose",
        "diet",
        sensitivity=(85, 100),
        specificity=(85, 100),
        family="binomial",
        vague=True,
        coefficients=COEFFICIENT,
    )


def picture(fit: "bb.Fit") -> Any:
    from bayesbio.fields import measurement

    both = measurement.attenuation(fit, progress=False)
    return both.plot([key for key in ("beta1", "beta_diet") if key in both.keys])


case = bb.Case(
    name="blood-pressure",
    question="Is high blood pressure rarer on a healthy diet, when people misreport their diet?",
    answer=[
        bb.Estimand(
            "exp(beta1)",
            "odds ratio of a truly healthy diet",
            null=1,
            below="high blood pressure is rarer on a healthy diet",
        )
    ],
    text=(
        "The true diet is never seen. Without a validation study the data cannot tell a weak effect from unreliable "
        "reports, so the priors decide much. The book gives neither its priors nor its data, and these are ours."
    ),
    model=joint(),
    priors={"weak": {}},
    data=bb.Data(
        values=simulated,
        origin="simulated",
        source=(
            "152 made-up people, as many as in Lesaffre & Lawson (2012), Section 13.2.2.1. The log odds ratio of a "
            "healthy diet is -1.5, and 85% of the reports are right."
        ),
    ),
    variants={
        "joint": bb.Variant(description="The true diet explains both the report and the blood pressure."),
        "exposure": bb.Variant(
            description="The diet, given the blood pressure.",
            model=exposure,
            pictures={},
            answer=[
                bb.Estimand(
                    "exp(alpha1)",
                    "odds ratio of a truly healthy diet",
                    null=1,
                    below="high blood pressure is rarer on a healthy diet",
                )
            ],
        ),
        "validated": bb.Variant(
            description="With a made-up validation study, in which 85 of 100 reports of each diet were right.",
            model=validated,
            answer=[
                bb.Estimand(
                    "exp(beta_diet)",
                    "odds ratio of a truly healthy diet",
                    null=1,
                    below="high blood pressure is rarer on a healthy diet",
                )
            ],
        ),
    },
    pictures={"The effect of the diet, with and without the correction": picture},
    examples={"13.2.2.1a": "bayesbio run blood-pressure/joint", "13.2.2.1b": "bayesbio run blood-pressure/exposure"},
)
