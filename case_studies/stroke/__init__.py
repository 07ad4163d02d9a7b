"""Symptomatic brain haemorrhage under rt-PA, at the interim analysis of a stroke trial."""

import bayesbio as bb
from bayesbio import dist

from .figures import FIGURES

model = bb.Model("stroke")
n = model.data("n", dims=(), description="patients treated")
theta = model.parameter("theta", dist.Beta(alpha=9, beta=93), description="risk of haemorrhage")
model.observe("events", dist.Binomial(n=n, p=theta), dims=(), description="haemorrhages")

case = bb.Case(
    name="stroke",
    question="How likely is a brain haemorrhage under rt-PA, after 10 among the first 50 patients?",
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
    figures=FIGURES,
)
