"""Questions that are put to every fit. One that a fit cannot answer gets the reason, and costs no other result."""

from collections.abc import Callable, Sequence
from typing import Any

from ...errors import InputError
from ...inference.posterior import Posterior
from ..blocks import Line
from ..estimates import fit_line
from ..labels import Labels


def answer_record(questions: Sequence[str], answer: Callable[[str], Any]) -> dict[str, Any]:
    found = {}
    for question in questions:
        try:
            found[question] = answer(question)
        except InputError as error:
            found[question] = {"refused": str(error)}
    return found


def answer_lines(labels: Labels, questions: Sequence[str], cells: Callable[[Posterior, str], list[str]]) -> list[Line]:
    fits, lines = labels.findings.fits, list[Line]()
    for question in questions:
        lines += [Line([question])] * (len(fits) > 1)
        for fit in fits:
            try:
                own = cells(fit, question)
            except InputError as error:
                lines.append(Line([f"{labels.fit(fit) if fits[1:] else question}: {error}"], indented=len(fits) > 1))
                continue
            lines.append(
                fit_line(labels, fit, own, indented=True)
                if fits[1:]
                else Line([question, *own], failed=not fit.converged)
            )
    return lines
