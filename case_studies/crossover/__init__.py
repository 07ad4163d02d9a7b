"""A cross-over trial of two drugs for high blood pressure: four ways to weigh a null hypothesis."""

import bayesbio as bb
from bayesbio import dist

model = bb.Model("crossover")
theta = model.parameter("theta", dist.Beta(alpha=1, beta=1), description="chance that drug A does better")
model.observe("successes", dist.Binomial(n=model.data("n", dims=(), description="patients"), p=theta), dims=())


def z_statistic() -> bb.Model:
    normal = bb.Model("crossover")
    effect = normal.parameter("effect", dist.Normal(mean=0, sd=2), unit="standard errors")
    normal.observe("z", dist.Normal(mean=effect, sd=1), dims=())
    return normal


def published() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


case = bb.Case(
    name="crossover",
    question="Does drug A lower blood pressure more than drug B, if it did so in 21 of 30 patients?",
    answer=[
        bb.Estimand("theta", "share of patients who do better on drug A", null=0.5, above="drug A is the better drug")
    ],
    text=(
        "The P-value for no difference is 0.043 and the contour probability 0.023. Yet the Bayes factor of no "
        "difference, against a flat prior, is 0.41, which is hardly evidence at all."
    ),
    model=model,
    priors={"flat": {}},
    data=bb.Data(
        values={"successes": 21, "n": 30}, origin="fictive", source="Lesaffre & Lawson (2012), Example III.14."
    ),
    variants={
        "binomial": bb.Variant(description="The patients who did better on drug A."),
        "z": bb.Variant(
            description="Any result with P = 0.05. No prior gives a Bayes factor below its likelihood ratio.",
            model=z_statistic,
            data=bb.Data(values={"z": 1.96}, origin="fictive", source="Lesaffre & Lawson (2012), Section 3.8.3."),
            priors={"moderate": {}, "wide": {"effect": dist.Normal(mean=0, sd=100)}},
            question="How strong is the evidence of an effect in a result with P = 0.05?",
            answer=[bb.Estimand("effect", "effect", null=0, above="the effect is positive", unit="standard errors")],
        ),
    },
    figures=published,
    examples={
        "III.14": "bayesbio run crossover --contour theta=0.5",
        "III.15": (
            'bayesbio run crossover --bayes-factor "theta = 0.5 vs theta = 0.8" --bayes-factor "theta < 0.5" '
            '--bayes-factor "theta = 0.5"'
        ),
        "sec-3.8.3": 'bb.fit("crossover/z").likelihood_ratio("effect = 0")',
    },
)
