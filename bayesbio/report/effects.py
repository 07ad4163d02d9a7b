"""Tables of effects and means, for one fit or by engine and prior."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from . import numbers
from .blocks import Block, Line, Table, Text
from .checks import agreement_verdict
from .labels import Labels, fit_line

if TYPE_CHECKING:
    from ..analysis.effects.answer import Answer
    from ..analysis.effects.answers import Answers
    from ..analysis.effects.estimates import Estimate

_SAME_NOTE = "The model makes the effect the same in every subgroup. An interaction would let it differ."
_NNT_NOTE = "The number needed to treat is 1 / difference, so it is negative where the level lowers the probability."


def median_and_interval(estimate: Estimate, *, hpd: bool = False) -> tuple[str, str]:
    """As text. A number needed to treat has both branches of its interval, if the difference's includes 0."""
    if estimate.measure != "nnt":
        limits = ("hpd_lower", "hpd_upper") if hpd else ("lower", "upper")
        median, lower, upper = numbers.estimates(estimate.row, ("median", *limits))
        return median, f"{lower} to {upper}"
    median, lower, upper = (_needed(estimate.row[name]) for name in ("median", "lower", "upper"))
    if estimate.through_infinity:
        return median, f"-inf to {upper}, {lower} to inf"
    return median, f"{lower} to {upper}"


def _needed(value: float | None) -> str:
    return "inf" if value is None else numbers.significant(value, 2)


def _cells(estimate: Estimate, hpd: bool) -> list[str]:
    sides = (None, None) if estimate.measure == "nnt" else (estimate.p_below, estimate.p_above)
    return [*median_and_interval(estimate, hpd=hpd), *(numbers.probability(p) if p else "" for p in sides)]


def _table(
    labels: Labels, answers: Answers, title: str, rows: Callable[[Answer], Sequence[Estimate]], hpd: bool
) -> Table:
    fits = list(answers.of)
    same: dict[tuple[str, str], list[Estimate]] = {}
    for answer in answers.of.values():
        for estimate in rows(answer):
            same.setdefault((estimate.label, estimate.measure_words), []).append(estimate)
    lines: list[Line] = []
    heading = ""
    for (label, measure), estimates in same.items():
        first = estimates[0]
        if len(fits) > 1:
            lines.append(Line([label if first.measure == "mean" else f"{label}: {measure}"]))
            lines += [fit_line(labels, each.fit, _cells(each, hpd), indented=True) for each in estimates]
        elif first.measure == "mean":
            lines.append(Line([label, *_cells(first, hpd)], failed=not first.fit.converged))
        else:
            lines += [Line([label])] * (label != heading)
            lines.append(Line([measure, *_cells(first, hpd)], failed=not first.fit.converged, indented=True))
            heading = label
    interval = f"{numbers.percent(fits[0].level)} {'HPD' if hpd else 'credible'} interval"
    header = ["", "median", interval, "P(lower)", "P(higher)"]
    return Table(title + labels.flags(fits), header, lines, optional=("P(lower)",)).without_empty_columns()


def effect_tables(labels: Labels, answers: Answers, *, hpd: bool = False) -> list[Table]:
    """The effects or means and then, if there are subgroups, how the effect differs between them."""
    from ..analysis.effects.notes import notes, title

    designs = [answer.design for answer in answers.of.values()]
    heading = "; ".join(dict.fromkeys(map(title, designs)))
    remarks = list(dict.fromkeys(note for design in designs for note in notes(design)))
    remarks += [_NNT_NOTE] * any(estimate.measure == "nnt" for estimate in answers.first.estimates)
    main = _table(labels, answers, heading, lambda answer: answer.estimates, hpd)
    between = _table(labels, answers, "How the effect differs between subgroups", lambda answer: answer.between, hpd)
    differences = [estimate for answer in answers.of.values() for estimate in answer.between]
    if all(estimate.is_null for estimate in differences):
        return [replace(main, notes=remarks + [_SAME_NOTE] * bool(differences))]
    return [replace(main, notes=remarks), between]


def effect_verdicts(labels: Labels, answers: Answers) -> list[Text]:
    """Whether the fits of each model and prior agree on these effects or means."""
    verdicts = (
        agreement_verdict(labels, labels.group_of[fits[0]], fits, answers.agreement[fits[0]])
        for fits in answers.groups
        if len(fits) > 1
    )
    return [Text(f"On these {answers.question.kind}: {verdict.text}", verdict.tone) for verdict in verdicts]


def effect_blocks(labels: Labels, answers: Answers, *, hpd: bool = False) -> list[Block]:
    return [*effect_tables(labels, answers, hpd=hpd), *effect_verdicts(labels, answers)]


def asked_blocks(labels: Labels, *, hpd: bool = False) -> list[Block]:
    """For every question in the findings. If one has no answer, the reason takes its place."""
    blocks: list[Block] = []
    for question, answers in labels.findings.answers.items():
        if isinstance(answers, str):
            blocks.append(Text(f"No {question.kind} for {question.term}: {answers}", "bad"))
        else:
            blocks += effect_blocks(labels, answers, hpd=hpd)
    return blocks
