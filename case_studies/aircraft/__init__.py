"""Plane crashes in the week after a murder and suicide, against the press coverage that it had."""

import bayesbio as bb
from bayesbio import dist, fn

from ..pictures import response

model = bb.Model("aircraft")
beta0 = model.parameter("beta0", dist.Normal(mean=1, variance=4), description="log mean count with no coverage")
beta1 = model.parameter("beta1", dist.Normal(mean=0, variance=0.0001), description="slope of the log mean")
coverage = model.data("coverage", description="index of newspaper coverage")
mean = model.derive("expected", fn.exp(beta0 + beta1 * coverage), description="mean number of crashes")
model.observe("crashes", dist.Poisson(mean=mean), description="crashes with several deaths in the next week")

case = bb.Case(
    name="aircraft",
    question="Do more planes crash after a murder and suicide that the newspapers made much of?",
    answer=[
        bb.Estimand(
            "exp(100 * beta1)",
            "rate ratio of crashes for 100 more points of coverage",
            null=1,
            above="crashes rise with the coverage",
        )
    ],
    text="A Poisson regression on 17 such events. It can show an association, and cannot show a cause.",
    model=model,
    priors={"notes": {}},
    data=bb.Data(
        values={
            "coverage": [376, 347, 322, 104, 103, 98, 96, 85, 82, 63, 44, 40, 5, 5, 0, 0, 0],
            "crashes": [8, 5, 8, 4, 6, 4, 8, 6, 4, 2, 7, 4, 3, 2, 4, 3, 2],
        },
        origin="real",
        source="Phillips (1978), as printed in Farrow's notes on generalised linear models, section 2.4.3.",
    ),
    pictures={"Crashes against coverage": lambda fit: response(fit, "expected", "coverage", "crashes")},
    examples={"notes:aircraft": "bayesbio run aircraft --prob 'beta1 > 0'"},
    omitted={
        "notes:alpha-particles": "A thought experiment with no data or prior. Its model is that of aircraft.",
        "notes:water-pipes": "It has no data or prior. tumours has the same kind of offset.",
    },
)
