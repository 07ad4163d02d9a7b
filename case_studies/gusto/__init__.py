"""Streptokinase against rt-PA after a heart attack: one very large trial, and two earlier ones."""

from functools import partial

import bayesbio as bb
from bayesbio import dist

# Patients, deaths and nonfatal strokes: under streptokinase, then under rt-PA.
TRIALS = {
    "gusto": ((20173, 1473, 101), (10343, 652, 62)),
    "gissi2": ((10396, 929, 56), (10372, 993, 74)),
    "isis3": ((13780, 1455, 75), (13746, 1418, 95)),
}
OUTCOMES = {"deaths": (1,), "strokes": (2,), "either": (1, 2)}  # the columns that each adds up


def events(outcome: str, trial: str, arm: int) -> int:
    return sum(TRIALS[trial][arm][column] for column in OUTCOMES[outcome])


def risk_difference(outcome: str, *trials: str) -> dict[str, float]:
    """In percentage points. The patients of several trials are pooled."""
    sizes = [sum(TRIALS[trial][arm][0] for trial in trials) for arm in (0, 1)]
    risks = [sum(events(outcome, trial, arm) for trial in trials) / sizes[arm] for arm in (0, 1)]
    variance = sum(risk * (1 - risk) / size for risk, size in zip(risks, sizes, strict=True))
    return {"estimate": 100 * (risks[0] - risks[1]), "se": 100 * variance**0.5}


def _priors(outcome: str) -> dict[str, dict[str, dist.Dist]]:
    earlier = {"gissi2": ["gissi2"], "isis3": ["isis3"], "both": ["gissi2", "isis3"]}
    differences = {name: risk_difference(outcome, *trials) for name, trials in earlier.items()}
    return {"vague": {}} | {
        name: {"ar": dist.Normal(mean=x["estimate"], sd=x["se"])} for name, x in differences.items()
    }


def _data(outcome: str) -> bb.Data:
    source = "The GUSTO Investigators (1993) and Brophy & Joseph (1995), from Lesaffre & Lawson (2012), Table 3.1."
    return bb.Data(values=risk_difference(outcome, "gusto"), origin="real", source=source)


def _variant(outcome: str, description: str, question: str = "") -> bb.Variant:
    event = description.rstrip(".").lower()
    label = "risk under streptokinase less that under rt-PA"
    reduction = bb.Estimand("ar", label, null=0, above=f"rt-PA lowers the risk of {event}", unit="percentage points")
    priors = partial(_priors, outcome)
    return bb.Variant(
        description=description, data=_data(outcome), priors=priors, question=question, answer=[reduction]
    )


def _combined(trial: str, arm: int, printed: str) -> bb.Computed:
    """The exercise prints no answers, so only the table's own sums can be checked."""
    title = f"deaths or strokes in {trial} under {('streptokinase', 'rt-PA')[arm]}"
    return bb.Computed("Table 3.1", title, printed, lambda _: events("either", trial, arm))


model = bb.Model("gusto")
ar = model.parameter(
    "ar", dist.Normal(mean=0, sd=100), description="risk under streptokinase minus that under rt-PA", unit="% points"
)
model.observe("estimate", dist.Normal(mean=ar, sd=model.data("se", dims=())), dims=())

_PRINTED = {"gusto": "1574 714", "gissi2": "985 1067", "isis3": "1530 1513"}

case = bb.Case(
    name="gusto",
    question="Does rt-PA save more lives than streptokinase, once the earlier trials are counted?",
    text=(
        "GUSTO found one death fewer in 100 under rt-PA. GISSI-2 and ISIS-3 had found next to no difference. Each "
        "gives a normal prior for the absolute risk reduction, and so do both together."
    ),
    model=model,
    priors=_priors("deaths"),
    data=_data("deaths"),
    variants={
        "deaths": _variant("deaths", "Death within 30 days."),
        "strokes": _variant(
            "strokes", "Nonfatal stroke.", "Are nonfatal strokes rarer under rt-PA than under streptokinase?"
        ),
        "either": _variant(
            "either", "Death or nonfatal stroke.", "Does rt-PA prevent more deaths and strokes than streptokinase?"
        ),
    },
    figures=[_combined(trial, arm, x) for trial, texts in _PRINTED.items() for arm, x in enumerate(texts.split())],
    examples={
        "ex-3.18": (
            "bayesbio compare gusto --backend exact --prior vague --prior gissi2 --prior isis3 --prior both "
            '--prob "ar > 0"'
        )
    },
)
