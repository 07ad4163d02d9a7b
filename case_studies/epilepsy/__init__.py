"""Seizures at four visits in a trial of progabide against placebo."""

from functools import partial
from pathlib import Path
from typing import Any

import bayesbio as bb

from .models import seizures


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


def picture(fit: "bb.Fit") -> Any:
    from bayesbio.fields import longitudinal

    return longitudinal.plot(fit, "visit", by="treated")


case = bb.Case(
    name="epilepsy",
    question="Does an anticonvulsant reduce the number of seizures?",
    answer=[
        bb.Estimand(
            "exp(treatment + interaction * log(22 / 4))",
            "rate ratio at the median baseline of 22 seizures",
            null=1,
            below="the drug reduces a typical patient's seizures",
        ),
        bb.Estimand("exp(treatment + interaction * log(80 / 4))", "rate ratio at a baseline of 80 seizures", null=1),
    ],
    text=(
        "Fifty-nine patients counted their seizures before each of four visits. The counts vary far more than Poisson "
        "counts would, so each patient and each count has an effect. The treatment interacts with the baseline, "
        "so its coefficient is the effect on a patient with one seizure in two weeks: fewer than anyone had."
    ),
    model=seizures,
    priors={"vague": {}},
    data=bb.Data(
        values=Path(__file__).with_name("seizures.csv"),
        origin="real",
        source="236 counts from Thall & Vail (1990), through the R package MASS (GPL-2.0 or GPL-3.0).",
    ),
    variants={
        "overdispersed": bb.Variant(description="An effect of each patient, and one of each count."),
        "ar1": bb.Variant(
            description="The same, with an autoregressive effect of the visit. The book does not give its priors.",
            model=partial(seizures, by_visit=True),
            hard="Four visits cannot settle an SD and an autoregression, so a few transitions diverge.",
        ),
    },
    figures=figures,
    pictures={"Each patient's seizures, and those of a typical patient in each arm": picture},
    examples={
        "15.1.3.1a": "bayesbio run epilepsy --criteria --influence",
        "15.1.3.1b": "bayesbio compare epilepsy/overdispersed epilepsy/ar1 --criteria --backend native",
    },
)
