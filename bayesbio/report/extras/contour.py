"""`--contour`: how far out in the posterior a value lies."""

from collections.abc import Sequence
from typing import Any

from ...analysis.testing.hypotheses import contour_probability, read_point
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from .. import numbers
from ..blocks import Block, Table
from ..labels import Labels
from .questions import answer_lines, answer_record

NOTE = "The probability outside the smallest HPD region that contains the value."


def check(problem: Problem, arguments: Sequence[str]) -> None:
    for text in arguments:
        read_point(problem, text)


def record(fit: Posterior, arguments: Sequence[str]) -> Any:
    return answer_record(arguments, lambda text: contour_probability(fit, text).record())


def _cells(fit: Posterior, text: str) -> list[str]:
    contour = contour_probability(fit, text)
    shown = "<1e-08" if contour.mcse is None and contour.value < 1e-8 else numbers.probability(contour)
    return [shown, numbers.significant(contour.mcse, 1) if contour.mcse else ""]


def blocks(labels: Labels, arguments: Sequence[str]) -> list[Block]:
    lines = answer_lines(labels, arguments, _cells)
    title = f"Contour probabilities{labels.flags()}"
    return [Table(title, ["", "probability", "MCSE"], lines, notes=[NOTE]).without_empty_columns()]
