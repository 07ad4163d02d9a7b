"""Premature birth and death in the first year, by the mother's age and smoking."""

from typing import Any

import bayesbio as bb
from bayesbio import dist, fn

GROUPS = ["young_nonsmoker", "young_smoker", "older_nonsmoker", "older_smoker"]
ADVERSE = ["term_died", "premature_alive", "premature_died"]
COUNTS = [[4012, 24, 315, 50], [459, 6, 40, 9], [1594, 14, 147, 41], [124, 1, 11, 4]]
VALUES = {"counts": COUNTS, "n": [sum(row) for row in COUNTS], "age": [-1, -1, 1, 1], "smoke": [-1, 1, -1, 1]}
PRINTED_SMOKE = [1, -1, -1, 1]
SOURCE = "Freeman (1987), as printed in Farrow's notes on generalised linear models, section 2.3.2."

model = bb.Model("babies")
model.dimension("group", GROUPS)
model.dimension("outcome", ["term_alive", *ADVERSE])
model.dimension("adverse", ADVERSE)


def _effects(suffix: str, mean: float, variance: float, meaning: str) -> Any:
    """One for each adverse outcome, alike because they share an unknown mean."""
    shared = model.parameter(
        f"mu{suffix}", dist.Normal(mean=mean, variance=variance), description=f"mean of beta{suffix}"
    )
    prior = dist.Normal(mean=shared, variance=variance)
    return model.parameter(f"beta{suffix}", prior, dims="adverse", description=meaning)


age = model.data("age", dims="group", description="-1 for young mothers, 1 for older ones")
smoke = model.data("smoke", dims="group", description="-1 for nonsmokers, 1 for smokers")
beta0 = _effects("0", -2, 1, "mean log odds of an outcome, over that of a baby alive at term")
betaa = _effects("a", 0, 0.1, "half the effect of age")
betas = _effects("s", 0, 0.1, "half the effect of smoking")
betaas = _effects("as", 0, 0.05, "interaction of age and smoking")
eta = model.derive("eta", beta0 + betaa * age + betas * smoke + betaas * age * smoke, reported=False)
logits = fn.stack(0, *(eta[outcome] for outcome in ADVERSE))
n = model.data("n", dims="group", description="babies")
model.observe("counts", dist.Multinomial(n=n, logits=logits), dims=("group", "outcome"))

_REVERSED = "The file's column is age times smoking, so the effects of smoking and of the interaction trade places."


def _code(group: int) -> bb.Computed:
    return bb.Computed(
        "2.3.2",
        f"smoking code of {GROUPS[group]} in the data file",
        str(PRINTED_SMOKE[group]),
        lambda bench: float(bench.data()["smoke"][group]),
        erratum=bb.Erratum("-1" if GROUPS[group].endswith("nonsmoker") else "1", _REVERSED),
    )


case = bb.Case(
    name="babies",
    question="Do a mother's age and smoking change the chances that her baby is premature, or dies in its first year?",
    answer=[
        bb.Estimand("exp(2 * betas)", "odds ratio of smoking", null=1),
        bb.Estimand("exp(2 * betaa)", "odds ratio of an older mother", null=1),
    ],
    text=(
        "Each of four groups of mothers has counts of four outcomes, which a multinomial logit model compares with a "
        "baby born at term and alive. The data file in the notes reverses the smoking codes of the young mothers."
    ),
    model=model,
    priors={"notes": {}},
    data=bb.Data(values=VALUES, origin="real", source=SOURCE),
    variants={
        "corrected": bb.Variant(description="The smoking codes that the text describes."),
        "printed-codes": bb.Variant(
            description="The wrong codes of the data file, under which smoking seems to protect.",
            data=bb.Data(
                values=VALUES | {"smoke": PRINTED_SMOKE}, origin="real", source=f"{SOURCE} Two smoking codes are wrong."
            ),
        ),
    },
    figures=[_code(0), _code(1)],
    examples={"notes:babies": "bayesbio run babies", "notes:babies-smoke-coding": "bayesbio run babies/printed-codes"},
)
