"""A case-control study of chemotherapy and leukaemia in survivors of Hodgkin's disease."""

import math

import bayesbio as bb
from bayesbio import dist, fn

COUNTS = {"controls": 411, "exposed_controls": 251, "cases": 149, "exposed_cases": 138}
SOURCE = "Kaldor et al. (1990), as printed in Lesaffre & Lawson (2012), Example I.4. The matching is ignored."

model = bb.Model("kaldor")
theta1 = model.parameter("theta1", dist.Beta(alpha=1, beta=1), description="share of controls who had chemotherapy")
theta2 = model.parameter("theta2", dist.Beta(alpha=1, beta=1), description="share of cases who had chemotherapy")
model.observe("exposed_controls", dist.Binomial(n=model.data("controls", dims=()), p=theta1), dims=())
model.observe("exposed_cases", dist.Binomial(n=model.data("cases", dims=()), p=theta2), dims=())
model.derive("difference", theta2 - theta1)
model.derive("odds_ratio", fn.exp(model.derive("log_odds_ratio", fn.logit(theta2) - fn.logit(theta1))))

PROPER = {"uniform": {}, "jeffreys": dict.fromkeys(("theta1", "theta2"), dist.Beta(alpha=0.5, beta=0.5))}
HALDANE = dist.Kernel(lambda x: -fn.log(x) - fn.log(1 - x), lower=0, upper=1)


def normal_likelihood() -> bb.Model:
    normal = bb.Model("kaldor")
    gamma = normal.parameter("log_odds_ratio", dist.Normal(mean=math.log(5), sd=10_000))
    normal.observe("estimate", dist.Normal(mean=gamma, sd=normal.data("se", dims=())), dims=())
    normal.derive("odds_ratio", fn.exp(gamma))
    return normal


def log_odds_ratio() -> dict[str, float]:
    """With Woolf's standard error."""
    a, b = COUNTS["exposed_cases"], COUNTS["exposed_controls"]
    c, d = COUNTS["cases"] - a, COUNTS["controls"] - b
    return {"estimate": math.log(a * d / (b * c)), "se": math.sqrt(1 / a + 1 / b + 1 / c + 1 / d)}


def published() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


case = bb.Case(
    name="kaldor",
    question="Does chemotherapy for Hodgkin's disease raise the risk of leukaemia?",
    answer=[bb.Estimand("odds_ratio", "odds ratio", null=1, above="chemotherapy goes with a higher risk of leukaemia")],
    text="Of 149 survivors who developed leukaemia, 138 had had chemotherapy. Of 411 who did not, 251 had.",
    model=model,
    priors={**PROPER, "haldane": {"theta1": HALDANE, "theta2": HALDANE}},
    data=bb.Data(values=COUNTS, origin="real", source=SOURCE),
    variants={
        "binomial": bb.Variant(description="The number exposed, among the controls and among the cases."),
        "normal": bb.Variant(
            description="A normal likelihood for the log odds ratio. Experts expected an odds ratio of 1 to 25.",
            model=normal_likelihood,
            data=bb.Data(values=log_odds_ratio, origin="real", source=SOURCE),
            priors={"vague": {}, "expert": {"log_odds_ratio": dist.Normal(mean=math.log(5), sd=0.82)}},
        ),
        "merseyside": bb.Variant(
            description="A registry with two cases, both exposed. The likelihood has no finite odds ratio.",
            data=bb.Data(
                values={"controls": 6, "exposed_controls": 3, "cases": 2, "exposed_cases": 2},
                origin="real",
                source="Ashby et al. (1993), as printed in Lesaffre & Lawson (2012), Example I.5.",
            ),
            priors=PROPER,
        ),
    },
    figures=published,
    examples={
        "I.4": "bayesbio run kaldor --mode",
        "I.5": 'bayesbio run kaldor/merseyside --mode --prob "odds_ratio > 1"',
        "III.9": "bayesbio compare kaldor/normal --backend exact --prior vague --prior expert",
        "IV.4": "bayesbio compare kaldor --backend exact --prior uniform --prior jeffreys --prior haldane",
    },
)
