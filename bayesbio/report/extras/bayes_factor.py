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
        factor = bayes_factor(fit, text)
        return {"value": factor.value, "mcse": factor.mcse, "evidence": factor.evidence, **asdict(factor)}

    return answer_record(arguments, answer)


def _cells(fit: Posterior, text: str) -> list[str]:
    factor = bayes_factor(fit, text)
    digits = 1 if factor.limit or (factor.log_mcse or 0) > 0.2 else 2 if (factor.log_mcse or 0) > 0.005 else 3
    value = numbers.significant(factor.value, digits) if abs(factor.log_value) < 700 else f"exp({factor.log_value:.0f})"
    return [factor.limit + value, numbers.significant(factor.mcse, 1) if factor.mcse else "", factor.evidence]


def blocks(labels: Labels, arguments: Sequence[str]) -> list[Block]:
    lines = answer_lines(labels, arguments, _cells)
    header = ["", "Bayes factor", "MCSE", "evidence"]
    return [Table(f"Bayes factors{labels.flags()}", header, lines, left=(0, 3), notes=[NOTE]).without_empty_columns()]
