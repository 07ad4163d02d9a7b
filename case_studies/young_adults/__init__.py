"""Smoking and drinking among young adults: a two-by-two table as one multinomial."""

from __future__ import annotations

import bayesbio as bb
from bayesbio import dist

from ..tables import table

CELLS = ("light-nonsmoker", "light-smoker", "heavy-nonsmoker", "heavy-smoker")

model = bb.Model("young-adults")
model.dimension("cell", CELLS)
theta = model.parameter("theta", dist.Dirichlet(alpha=[1] * 4), dims="cell", description="share of young adults")
model.observe("count", dist.Multinomial(n=model.data("n", dims=()), p=theta), dims="cell")
model.derive("psi", theta[0] * theta[3] / (theta[1] * theta[2]), description="odds ratio of smoking and drinking")


def _prior_spread(bench: bb.Workbench) -> tuple[float, float]:
    import numpy as np

    logs = np.log(bb.prior_predictive(bench.case, draws=40_000, seed=bench.seed)["psi"])
    return logs.std(), ((logs - logs.mean()) ** 2).std() / (2 * logs.std() * len(logs) ** 0.5)


case = bb.Case(
    name="young-adults",
    question="Do young adults who drink more also smoke more?",
    answer=[
        bb.Estimand("psi", "odds ratio of smoking and drinking", null=1, above="heavier drinkers smoke more often")
    ],
    text=(
        "Light drinkers take no or little alcohol, and heavy drinkers a moderate amount or more. Under a Dirichlet "
        "prior the table's posterior is Dirichlet too, and the odds ratio follows draw by draw."
    ),
    model=model,
    priors={"uniform": {}, "jeffreys": {"theta": dist.Dirichlet(alpha=[0.5] * 4)}},
    data=bb.Data(
        values={"count": [180, 41, 216, 64], "n": 501},
        origin="real",
        source="As printed in Lesaffre & Lawson (2012), Example IV.3, which names no source.",
    ),
    figures=[
        *table("IV.3", "median lower upper", {"psi": "1.299 0.839 2.014"}, draws=10_000),
        bb.Computed("IV.3", "prior SD of log(psi)", "2.6", _prior_spread),
    ],
    examples={"IV.3": 'bayesbio run young-adults --prob "psi > 1"'},
)
