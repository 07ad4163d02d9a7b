"""Caries that dental examiners sometimes miss, and sometimes see where there is none."""

from typing import Any

import bayesbio as bb
from bayesbio import dist

from . import surfaces

FLAT = dist.Beta(alpha=1, beta=1)

model = bb.Model("misclassification")
theta = model.parameter("theta", FLAT, description="share of surfaces with caries")
sensitivity = model.parameter("sensitivity", FLAT, description="probability that caries is found")
specificity = model.parameter("specificity", FLAT, description="probability that a sound surface is cleared")
carious = model.data("carious", dims=(), description="surfaces with caries by the benchmark")
sound = model.data("sound", dims=(), description="surfaces without")
model.observe("found", dist.Binomial(n=carious, p=sensitivity), dims=())
model.observe("cleared", dist.Binomial(n=sound, p=specificity), dims=())
true = model.derive("p_true", theta, reported=False)
apparent = model.derive("p_apparent", sensitivity * true + (1 - specificity) * (1 - true), description="share scored")
model.observe("scored", dist.Binomial(n=model.data("n", description="surfaces in the survey"), p=apparent))


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


def picture(fit: "bb.Fit") -> Any:
    from bayesbio.fields import measurement

    return measurement.attenuation(fit, progress=False).plot()


simulated = bb.Data(
    values=surfaces.simulated,
    origin="simulated",
    source=(
        "1,500 made-up surfaces of 50 children, scored with the calibration's errors. The log odds ratio is 3 for an "
        "occlusal surface and -1.5 for a permanent tooth, and the SDs are 1.5 between mouths and 1 between teeth."
    ),
)

case = bb.Case(
    name="misclassification",
    question="How much caries is there, when the examiners make mistakes?",
    answer=[
        bb.Estimand("theta", "share of surfaces that truly have caries"),
        bb.Estimand("p_apparent", "share that is scored as having it"),
    ],
    text=(
        "In a calibration exercise the examiners found 75% of the caries that a benchmark scorer saw, and cleared 98% "
        "of the sound surfaces. Caries is so rare that the other 2% make up most of what they score."
    ),
    model=model,
    priors={"vague": {}},
    data=bb.Data(
        values={"carious": 574, "found": 428, "sound": 4771, "cleared": 4684, "n": [10_800], "scored": [311]},
        origin="real",
        source="The Signal-Tandmobiel study, as printed in Lesaffre & Lawson (2012), Section 13.2.3.1.",
    ),
    variants={
        "prevalence": bb.Variant(description="One share of caries, as if all the surfaces were independent."),
        "uncorrected": bb.Variant(
            description="Surfaces within teeth within mouths, with the scores taken as true.",
            model=surfaces.uncorrected,
            data=simulated,
            pictures={},
            question="Which surfaces are scored as having caries most often?",
            answer=[],
        ),
        "corrected": bb.Variant(
            description="The same, corrected by the calibration's sensitivity and specificity.",
            model=surfaces.corrected,
            data=simulated,
            question="Which surfaces have the most caries, once the examiners' mistakes are allowed for?",
            answer=[],
        ),
    },
    figures=figures,
    pictures={"The posteriors with and without the correction": picture},
    examples={
        "13.2.3.1a": "bayesbio run misclassification",
        "13.2.3.1b": "bayesbio run misclassification/corrected",
    },
)
