"""Effects and means as a forest plot, or the opening of a page, reports them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...errors import unknown
from ...inference.posterior import Posterior
from ..estimand import Estimand
from ..reported import Reported
from ..shape.curves import curve_of_draws
from .answers import Answers
from .design import Design
from .estimates import Estimate
from .question import Question

ALL_ROWS = "All rows"
COUNT_NOTE = "n is the number of observations, at any level of the covariate, over which an effect is averaged."


def reported_effects(answers: Answers, measures: Sequence[str] = ()) -> dict[Posterior, list[Reported]]:
    """By default the difference and the ratio or, in subgroups, one of them. The whole sample comes before those."""
    offered = dict.fromkeys(each.measure for each in answers.first.estimates if each.measure != "nnt")
    if absent := [measure for measure in measures if measure not in offered]:
        raise unknown("measure to plot", absent[0], offered)
    has_subgroups = any(estimate.by for estimate in answers.first.estimates)
    usual = [measure for measure in offered if measure != "odds_ratio"]
    measures = measures or (usual[-1:] if has_subgroups else usual)
    overall = overall_effect(answers)
    reported = {}
    for fit, answer in answers.of.items():
        estimates = [*(overall.of[fit].estimates if overall else ()), *answer.estimates]
        sizes = _sizes(answer.design)
        reported[fit] = [
            reported_effect(estimate, in_subgroups=has_subgroups, size=sizes.get(tuple(estimate.by.items())))
            for measure in measures
            for estimate in estimates
            if estimate.measure == measure
        ]
    return reported


def _sizes(design: Design) -> dict[tuple[tuple[str, str], ...], float]:
    """Of the sample and of each subgroup, if the subgroups divide the sample. A binomial row counts its trials."""
    if design.visit or design.at or design.question.weights == "equal":
        return {}
    rows = {(): design.counted} | {tuple(subgroup.by.items()): subgroup.rows for subgroup in design.subgroups}
    return {by: float(design.trials[chosen].sum()) for by, chosen in rows.items()}


def overall_effect(answers: Answers) -> Answers | None:
    """The same effect in the whole sample, if the subgroups divide that."""
    design = answers.first.design
    question = design.question
    if question.kind == "means" or not (question.by or question.subgroups) or design.visit or design.at:
        return None
    return Answers(answers.groups, replace(question, by=(), subgroups=(), until=design.until))


def reported_effect(estimate: Estimate, *, in_subgroups: bool = False, size: float | None = None) -> Reported:
    """With subgroups each contrast has an axis of its own, and the lines are the subgroups."""
    contrast = estimate.contrast_label
    if estimate.reference is not None:
        contrast = f"{estimate.term} {contrast}" if _is_number(estimate.reference) else contrast
    measure = [estimate.measure_words, _quantity(estimate)]
    section, label = "", contrast or ALL_ROWS
    if in_subgroups and estimate.measure == "mean":
        section = estimate.subgroup_label
    elif in_subgroups:
        measure.append(contrast)
        *outer, (name, level) = estimate.by.items() or [("", ALL_ROWS)]
        section = ", ".join([*(f"{other} = {value}" for other, value in outer), name])
        label = level if size is None else f"{level} (n = {size:,.0f})"
    return Reported(
        label,
        estimate.row,
        ", ".join(filter(None, measure)),
        estimate.null,
        estimate.is_ratio,
        section=section,
        exceedance=None if estimate.null is None else partial(getattr, estimate, "p_above"),
        density=partial(curve_of_draws, estimate.draws, integer=False),
    )


def effect_estimate(fit: Posterior, question: Question, estimand: Estimand) -> Reported:
    """Of an estimand that is an effect."""
    estimates = {each.measure: each for each in reversed(Answers([[fit]], question).first.estimates)}
    if estimand.measure not in estimates:
        raise unknown("measure", estimand.measure, estimates)
    return replace(reported_effect(estimates[estimand.measure]), label=estimand.label, measure="", unit=estimand.unit)


def _quantity(estimate: Estimate) -> str:
    """Such as "at 365", since the measure's words already say that it is survival."""
    return estimate.quantity.label.removeprefix(estimate.quantity.name).strip()


def _is_number(label: str) -> bool:
    return label.lstrip("-").replace(".", "", 1).isdigit() or label in ("TRUE", "FALSE")
