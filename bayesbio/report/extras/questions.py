"""Questions that are put to every fit. If a fit cannot answer one, the reason takes the answer's place."""

from collections.abc import Callable, Sequence
from typing import Any

from ...errors import InputError
from ...inference.posterior import Posterior
from ..blocks import Line
from ..labels import Labels, fit_line


def answer_record(questions: Sequence[str], answer: Callable[[str], Any]) -> dict[str, Any]:
    answers = {}
    for question in questions:
        try:
            answers[question] = answer(question)
        except InputError as error:
            answers[question] = {"refused": str(error)}
    return answers


def answer_lines(labels: Labels, questions: Sequence[str], cells: Callable[[Posterior, str], list[str]]) -> list[Line]:
    fits = labels.findings.fits
    lines: list[Line] = []
    for question in questions:
        lines += [Line([question])] * (len(fits) > 1)
        for fit in fits:
            try:
                answer = cells(fit, question)
            except InputError as error:
                lines.append(Line([f"{labels.fit(fit) if fits[1:] else question}: {error}"], indented=len(fits) > 1))
                continue
            lines.append(
                fit_line(labels, fit, answer, indented=True)
                if fits[1:]
                else Line([question, *answer], failed=not fit.converged)
            )
    return lines
