"""Schoolchildren by the size of their tonsils and whether they carry Streptococcus pyogenes."""

import bayesbio as bb
from bayesbio import dist, fn

SIZES = ["normal", "large", "very_large"]
CARRIER = [1, 1, 1, -1, -1, -1]
ENLARGED = [-2, 1, 1] * 2
VERY_LARGE = [0, -1, 1] * 2

model = bb.Model("tonsils")
size = model.dimension("size", SIZES)
model.dimension("cell", [f"{status}_{each}" for status in ("carrier", "noncarrier") for each in SIZES])
model.dimension("effect", ["carrier", "enlarged", "very_large", "carrier_enlarged", "carrier_very_large"])
prior = dist.Normal(mean=[-1.5, 0, 0, 0, 0], variance=[2.5, 1.6, 1.6, 1, 1])
beta = model.parameter("beta", prior, dims="effect", description="contrasts of the cells' log probabilities")
design = model.data("design", dims=("cell", "effect"), description="zero-sum codes of each cell")
logits = design @ beta
risk = model.derive("risk", fn.inv_logit(logits[size] - logits[size + 3]), description="share of carriers")
for larger in SIZES[1:]:
    meaning = f"log relative risk, {larger.replace('_', ' ')} over normal tonsils"
    model.derive(f"log_rr_{larger}", fn.log(risk[larger] / risk["normal"]), description=meaning)
n = model.data("n", dims=(), description="children")
model.observe("counts", dist.Multinomial(n=n, logits=logits), dims="cell")

case = bb.Case(
    name="tonsils",
    question="Are children with larger tonsils more often carriers of Streptococcus pyogenes?",
    answer=[
        bb.Estimand(
            "exp(log_rr_very_large)",
            "relative risk for very large against normal tonsils",
            null=1,
            above="children with very large tonsils are more often carriers",
        ),
        bb.Estimand("exp(log_rr_large)", "relative risk for large against normal tonsils", null=1),
    ],
    text=(
        "A log-linear model of the two-by-three table. Size is ordered, so one contrast sets enlarged tonsils against "
        "normal ones and another very large against large. Their interactions with carriage hold the association."
    ),
    model=model,
    priors={"notes": {}},
    data=bb.Data(
        values={
            "counts": [19, 29, 24, 497, 560, 269],
            "n": 1398,
            "design": [[c, e, v, c * e, c * v] for c, e, v in zip(CARRIER, ENLARGED, VERY_LARGE, strict=True)],
        },
        origin="real",
        source="Krzanowski (1988), as printed in Farrow's notes on generalised linear models, section 2.3.4.",
    ),
    examples={"notes:tonsils": "bayesbio run tonsils --prob 'log_rr_very_large > 0'"},
)
