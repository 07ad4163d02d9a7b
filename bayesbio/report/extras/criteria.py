"""Criteria for choosing between models, and their ranking."""

import math
from collections.abc import Sequence

from ...analysis.assessment.criteria import criteria_of
from ...analysis.assessment.left_out import assessable
from ...analysis.assessment.ranking import rank
from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ..blocks import Block, Line, Table, Text
from ..labels import Labels
from ..numbers import decimals_for, fixed, significant

# The criteria that a ranking shows by default. The others take longer to compute.
_RANKING = ("dic", "dic_mcse", "p_dic", "waic", "p_waic", "elpd_loo", "elpd_loo_se", "p_loo", "high_pareto_k")
_TITLES = {
    "elpd_loo": "LOO elpd (log pseudo-marginal likelihood)",
    "elpd_loo_se": "  its standard error",
    "p_loo": "  effective parameters",
    "waic": "WAIC",
    "p_waic": "  effective parameters",
    "dic": "DIC",
    "d_bar": "  mean deviance",
    "p_dic": "  pD",
    "marginal_dic": "Marginal DIC",
    "marginal_p_dic": "  pD",
    "aic": "AIC",
    "bic": "BIC",
    "parameters": "  parameters",
    "log_marginal_likelihood": "Log marginal likelihood",
    "log_marginal_likelihood_error": "  its Monte Carlo error",
    "mspe": "Mean squared predictive error",
    "mape": "Mean absolute predictive error",
}
_SIGNIFICANT_DIGITS = {"mspe": 3, "mape": 3, "log_marginal_likelihood_error": 1}
_PLUG_IN = "pD plugs in the posterior means of the parameters as they are declared."


def check(problem: Problem, arguments: Sequence[str]) -> None:
    assessable(problem)


def record(fit: Posterior, arguments: Sequence[str]) -> dict[str, object]:
    criteria = criteria_of(fit)
    values = {name: criteria[name] for name in (_RANKING if arguments else criteria.keys())}
    return values | {"notes": criteria.notes}


def _text(fit: Posterior, name: str) -> str:
    criteria = criteria_of(fit)
    value = criteria[name]
    if name in _SIGNIFICANT_DIGITS:
        return significant(value, _SIGNIFICANT_DIGITS[name])
    if name == "log_marginal_likelihood" and not math.isnan(value):
        return fixed(value, min(2, decimals_for(criteria[f"{name}_error"] or 0.01)))
    return fixed(value, 0 if name == "parameters" else 1)


def _notes(labels: Labels) -> list[str]:
    """A note that holds for every model is given once."""
    groups = labels.findings.groups
    errors = [error for group in groups if not math.isnan(error := criteria_of(group.best)["dic_mcse"])]
    notes = {labels.group(group): criteria_of(group.best).notes for group in groups}
    shared = [note for note in next(iter(notes.values())) if all(note in texts for texts in notes.values())]
    specific = [f"{name}: {note}" for name, model_notes in notes.items() for note in model_notes if note not in shared]
    return [
        f"{_PLUG_IN} The DIC's Monte Carlo error is about {significant(max(errors, default=0), 1)}.",
        *shared,
        *specific,
    ]


def _ranking(labels: Labels, notes: Sequence[str]) -> Block:
    try:
        ranks = rank([group.best for group in labels.findings.groups])
    except InputError as error:
        return Text(str(error))
    lines: list[Line] = []
    for entry in ranks:
        difference = [fixed(entry.difference, 1), fixed(entry.error, 1)] if lines else ["", ""]
        other_criteria = [_text(entry.fit, name) for name in ("p_loo", "waic", "dic", "p_dic")]
        cells = [labels.group(labels.group_of[entry.fit]), _text(entry.fit, "elpd_loo"), *difference, *other_criteria]
        lines.append(Line(cells, failed=not entry.fit.converged))
    return Table(
        f"Ranking by leave-one-out (LOO) cross-validation, best first{labels.flags([entry.fit for entry in ranks])}",
        ["", "LOO elpd", "difference", "SE", "p LOO", "WAIC", "DIC", "pD"],
        lines,
        optional=("p LOO", "WAIC", "pD"),
        notes=["A difference is the log of a pseudo-Bayes factor. One within two SEs of 0 is inconclusive.", *notes],
    )


def blocks(labels: Labels, arguments: Sequence[str]) -> list[Block]:
    groups = labels.findings.groups
    if arguments:
        ranking = _ranking(labels, [])
        return [_ranking(labels, _notes(labels)) if isinstance(ranking, Table) else ranking]
    fits = [group.best for group in groups]
    shown = (name for name in _TITLES if any(not math.isnan(criteria_of(fit)[name]) for fit in fits))
    lines = [Line([_TITLES[name], *(_text(fit, name) for fit in fits)]) for name in shown]
    header = ["", *(labels.group(group) or group.best.backend for group in groups)]
    table = Table(f"Criteria for model comparison{labels.flags(fits)}", header, lines, notes=_notes(labels))
    return [table, *([_ranking(labels, [])] if len(groups) > 1 else [])]
