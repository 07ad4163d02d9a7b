"""`--bayes-factor`: the evidence for a hypothesis."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ...analysis.testing.bayes_factor import bayes_factor, read_hypotheses
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from .. import numbers
from ..blocks import Block, Table
from ..labels import Labels
from .questions import answer_lines, answer_record

NOTE = (
    "Above 1 the data favour the hypothesis over the one after 'vs', or else over the rest of the prior. "
    "A Bayes factor depends on the prior even where the posterior does not."
)


def check(problem: Problem, arguments: Sequence[str]) -> None:
    for text in arguments:
        read_hypotheses(problem, text)


def record(fit: Posterior, arguments: Sequence[str]) -> Any:
    def answer(text: str) -> dict[str, Any]:
        found = bayes_factor(fit, text)
        return {"value": found.value, "mcse": found.mcse, "evidence": found.evidence, **asdict(found)}

    return answer_record(arguments, answer)


def _cells(fit: Posterior, text: str) -> list[str]:
    found = bayes_factor(fit, text)
    digits = 1 if found.limit or (found.log_mcse or 0) > 0.2 else 2 if (found.log_mcse or 0) > 0.005 else 3
    value = numbers.significant(found.value, digits) if abs(found.log_value) < 700 else f"exp({found.log_value:.0f})"
    return [found.limit + value, numbers.significant(found.mcse, 1) if found.mcse else "", found.evidence]


def blocks(labels: Labels, arguments: Sequence[str]) -> list[Block]:
    lines, header = answer_lines(labels, arguments, _cells), ["", "Bayes factor", "MCSE", "evidence"]
    return [Table(f"Bayes factors{labels.flags()}", header, lines, left=(0, 3), notes=[NOTE]).without_empty_columns()]
