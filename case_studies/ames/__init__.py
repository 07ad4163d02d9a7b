"""Colonies of Salmonella that revert under a mutagen, in the Ames test."""

import bayesbio as bb
from bayesbio import dist

from . import dose

REPLICATES = [[15, 21, 29], [19, 21, 24], [14, 19, 22]]

model = bb.Model("ames")
theta = model.parameter("theta", dist.Gamma(shape=0.5, rate=0.025), description="mean count on a plate")
model.observe("count", dist.Poisson(mean=theta), description="revertant colonies")


def figures() -> list[bb.Figure | bb.Computed]:
    from .sequential import FIGURES

    return [*FIGURES, *dose.figures()]


case = bb.Case(
    name="ames",
    question="How many colonies of Salmonella revert on a plate that holds a mutagen?",
    answer=[bb.Estimand("theta", "mean number of colonies on a plate")],
    text=(
        "An assay of quinoline was run three times, on three plates each time. The posterior after one replicate is "
        "the prior for the next, and the end is the same as if all nine plates had come at once. "
        "The variants with doses fit a curve to a second assay."
    ),
    model=model,
    priors={"vague": {}},
    data=bb.Data(
        values={"count": [count for replicate in REPLICATES for count in replicate]},
        origin="real",
        source="Margolin et al. (1989), as printed in Lesaffre & Lawson (2012), Table 5.1.",
    ),
    variants={"sequential": bb.Variant(description="One mean for the nine plates of quinoline."), **dose.VARIANTS},
    figures=figures,
    examples={
        "V.1": 'bayesbio run ames --prior "theta ~ Gamma(shape=65.5, rate=3.025)" --set count=19,21,24',
        **dose.EXAMPLES,
    },
)
