"""The Folin-Wu blood test for diabetes: Bayes's theorem for one patient, and the test's own uncertainty."""

import bayesbio as bb
from bayesbio import dist, fn

SOURCE = "Boston City Hospital, from Fisher & van Belle (1993), as printed in Lesaffre & Lawson (2012), Example I.10."

model = bb.Model("screening")
_prevalence, _sensitivity, _specificity = (
    model.data(name, dims=()) for name in ("prevalence", "sensitivity", "specificity")
)
_ill = model.parameter("ill", dist.Bernoulli(p=_prevalence), description="1 if the patient has the disease")
model.observe("positive", dist.Bernoulli(p=fn.where(_ill == 1, _sensitivity, 1 - _specificity)), dims=())


def accuracy() -> bb.Model:
    screening, flat = bb.Model("screening"), dist.Beta(alpha=1, beta=1)
    sensitivity, specificity = screening.parameter("sensitivity", flat), screening.parameter("specificity", flat)
    share = screening.parameter("share_ill", flat, description="prevalence in the hospital")
    n = screening.data("n", dims=())
    diabetics = screening.observe("diabetics", dist.Binomial(n=n, p=share), dims=())
    screening.observe("true_positives", dist.Binomial(n=diabetics, p=sensitivity), dims=())
    screening.observe("true_negatives", dist.Binomial(n=n - diabetics, p=specificity), dims=())
    prevalence = screening.data("prevalence", dims=(), description="in the population to be screened")
    detected, cleared = prevalence * sensitivity, (1 - prevalence) * specificity
    screening.derive(
        "ppv", detected / (detected + 1 - prevalence - cleared), description="chance of disease if positive"
    )
    screening.derive("npv", cleared / (cleared + prevalence - detected), description="chance of health if negative")
    return screening


def figures() -> list[bb.Figure | bb.Computed]:
    from ..classical import by_likelihood

    def after_evidence(factor: float, printed: str) -> bb.Figure:
        """A positive result's Bayes factor is the sensitivity over one minus the specificity."""
        values = {"prevalence": 0.1, "sensitivity": factor / 200, "specificity": 0.995}
        return bb.Figure("Section 3.8.2", "probability", "ill == 1", printed, values=values)

    estimates = {"sensitivity": "0.80", "specificity": "0.90", "share_ill": "0.12"}
    return [
        *(
            each
            for key, x in estimates.items()
            for each in by_likelihood("I.10", key, {"estimate": x}, variant="accuracy")
        ),
        bb.Figure("I.10", "probability", "ill == 1", "0.20"),
        bb.Figure("I.10", "probability", "ill == 0", "0.99", values={"positive": 0}),
        bb.Figure("I.10", "probability", "ill == 1", "0.47", values={"prevalence": 0.1}),
        after_evidence(3.2, "0.26"),
        after_evidence(100, "0.92"),
    ]


case = bb.Case(
    name="screening",
    question="How likely is diabetes after a positive blood test?",
    answer=[
        bb.Estimand("ill", "disease (1 if present)", null=0.5, above="a patient with a positive test has diabetes")
    ],
    text=(
        "The test finds 80% of diabetics and clears 90% of the others. Where 3% have the disease, most positive "
        "results are still false. The same sum gives the chance that a significant finding is true, with the power "
        "as the sensitivity and one minus the significance level as the specificity."
    ),
    model=model,
    priors={"prevalence": {}},
    data=bb.Data(
        values={"positive": 1, "prevalence": 0.03, "sensitivity": 0.8, "specificity": 0.9}, origin="real", source=SOURCE
    ),
    variants={
        "patient": bb.Variant(description="One patient, with the test's accuracy taken as known."),
        "accuracy": bb.Variant(
            description="The accuracy, estimated from 580 patients, and the predictive values that follow.",
            model=accuracy,
            priors={"flat": {}},
            data=bb.Data(
                values={"n": 580, "diabetics": 70, "true_positives": 56, "true_negatives": 461, "prevalence": 0.03},
                origin="real",
                source=SOURCE,
            ),
            answer=[
                bb.Estimand("ppv", "chance of diabetes after a positive test"),
                bb.Estimand("npv", "chance of health after a negative test"),
                bb.Estimand("sensitivity", "sensitivity"),
                bb.Estimand("specificity", "specificity"),
            ],
        ),
    },
    figures=figures,
    examples={
        "I.10": "bayesbio run screening --set prevalence=0.1",
        "I.11": "bayesbio run screening --set prevalence=0.1 --set sensitivity=0.8 --set specificity=0.95",
        "sec-3.8.2": 'bb.fit("screening").bayes_factor("ill = 1").probability(prior=0.1)',
    },
)
