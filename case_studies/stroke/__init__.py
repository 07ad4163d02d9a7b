"""Symptomatic brain haemorrhage under rt-PA, at the interim analysis of a stroke trial."""

import bayesbio as bb
from bayesbio import dist, fn

model = bb.Model("stroke")
n = model.data("n", dims=(), description="patients treated")
theta = model.parameter("theta", dist.Beta(alpha=9, beta=93), description="risk of haemorrhage")
model.observe("events", dist.Binomial(n=n, p=theta), dims=(), description="haemorrhages")


def log_risk() -> bb.Model:
    extended = model.copy()
    extended.derive("log_theta", fn.log(theta))
    return extended


def published() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


case = bb.Case(
    name="stroke",
    question="How likely is a brain haemorrhage under rt-PA, after 10 among the first 50 patients?",
    answer=[bb.Estimand("theta", "risk of a haemorrhage")],
    text="The earlier ECASS 2 trial saw 8 haemorrhages in 100 patients, which makes a flat prior Beta(9, 93).",
    model=model,
    priors={
        "ecass2": {},
        "flat": {"theta": dist.Beta(alpha=1, beta=1)},
        "jeffreys": {"theta": dist.Beta(alpha=0.5, beta=0.5)},
        "expert": {"theta": dist.Beta(alpha=7.2, beta=56.2)},
        "robust": {
            "theta": dist.Mixture(
                weights=[0.8, 0.2], components=[dist.Beta(alpha=9, beta=93), dist.Beta(alpha=1, beta=1)]
            )
        },
    },
    data=bb.Data(
        values={"events": 10, "n": 50},
        origin="fictive",
        source="Counts invented by Lesaffre & Lawson (2012), Example II.1, on the pattern of the ECASS trials.",
    ),
    variants={
        "risk": bb.Variant(description="The risk itself."),
        "log": bb.Variant(description="Its log too, whose HPD interval is not the log of the risk's.", model=log_risk),
    },
    figures=published,
    examples={
        "II.1": 'bb.fit("stroke", prior="flat", values={"events": 8, "n": 100}).update({"events": 10, "n": 50})',
        "II.4": "bayesbio run stroke/log",
        "III.1": 'bayesbio run stroke --prob "theta > 0.2" --prob "theta < 0.088"',
        "III.2": "bayesbio compare stroke --backend exact --prior ecass2 --prior flat --mode",
        "III.5": "bayesbio run stroke/log --hpd",
        "III.7": 'bb.fit("stroke", prior="flat", values={"events": 8, "n": 100}).predict({"n": 50}).highest_set()',
        "III.12": "bayesbio run stroke/log --backend native --hpd",
        "V.5": 'bayesbio run stroke --prior "theta ~ from_mode(Beta, mode=0.1, lower=0.05, upper=0.2)"',
    },
)
