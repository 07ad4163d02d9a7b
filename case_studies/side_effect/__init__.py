"""The risk of a side effect at seven doses of a drug."""

import bayesbio as bb
from bayesbio import dist, fn

from ..pictures import response

model = bb.Model("side effect")
beta2 = model.parameter("beta2", dist.Normal(mean=-0.27, precision=2.17), description="log odds at the dose 2")
beta = model.parameter("beta", dist.Normal(mean=0.47, precision=10.12), description="slope of the log odds")
model.derive("alpha", beta2 - 2 * beta, description="log odds at the dose 0")
risk = model.derive(
    "risk", fn.inv_logit(beta2 + beta * (model.data("dose") - 2)), description="risk of the side effect"
)
n = model.data("n", description="patients")
model.observe("effects", dist.Binomial(n=n, p=risk), description="patients with the side effect")


def figures() -> list[bb.Figure | bb.Computed]:
    from .elicitation import FIGURES

    return FIGURES


case = bb.Case(
    name="side-effect",
    question="How does the risk of a side effect rise with the dose?",
    answer=[
        bb.Estimand("exp(beta)", "odds ratio for one more unit of dose", null=1, above="the risk rises with the dose")
    ],
    text=(
        "The prior follows from 90% intervals for the risk: 0.2 to 0.7 at the dose 2, and 0.3 to 0.9 at the dose 4. "
        "The notes' program has another prior for the slope, by two slips of arithmetic. That one "
        "is called printed-code here."
    ),
    model=model,
    priors={"elicited": {}, "printed-code": {"beta": dist.Normal(mean=0.81, precision=8.61)}},
    data=bb.Data(
        values={
            "dose": [0.9, 1.1, 1.8, 2.3, 3.0, 3.3, 4.0],
            "n": [46, 72, 118, 96, 84, 53, 38],
            "effects": [17, 22, 52, 58, 56, 43, 30],
        },
        origin="fictive",
        source="An example in Farrow's notes on generalised linear models, section 2.2.2, which names no study.",
    ),
    figures=figures,
    pictures={"The risk at each dose": lambda fit: response(fit, "risk", "dose", "effects", per="n")},
    examples={
        "notes:side-effect": "bayesbio run side-effect",
        "notes:side-effect-elicitation": "priors.line({2: (0.2, 0.7), 4: (0.3, 0.9)}, level=0.9).moments(origin=2)",
        "notes:side-effect-slope-prior": (
            "bayesbio compare side-effect --prior elicited --prior printed-code --backend exact"
        ),
        "notes:exercise-2": "priors.line({50: (0.05, 0.2), 70: (0.1, 0.4)}, correlation=0.8).joint()",
    },
    omitted={
        "notes:exercise-3": "The table of passes by hours of tuition is missing from the notes.",
        "notes:tuition-data-missing": "Without that table there is nothing to fit.",
        "notes:software-name": "It concerns only the name of the R package, BRugs or rjags.",
        "notes:text-damage": "The damage is to the plain text of the listings, and touches no number.",
    },
)
