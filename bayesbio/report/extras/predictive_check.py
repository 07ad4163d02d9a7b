"""The data beside replicates from the model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...analysis.assessment.checks import Check, check_outcomes, checkable_outcomes, fresh_effects
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ..blocks import Block, Line, Table
from ..labels import Labels, discrepancy_label
from ..numbers import decimals_for, fixed, probability


def check(problem: Problem, arguments: Sequence[str]) -> None:
    checkable_outcomes(problem.bound)


def _checks(fit: Posterior) -> dict[bool, list[Check]]:
    kinds = (False, True) if fresh_effects(fit.problem.bound) else (False,)
    return {fresh: check_outcomes(fit, fresh=fresh) for fresh in kinds}


def record(fit: Posterior, arguments: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {"of": own.of, "discrepancy": own.name, "fresh_effects": fresh, "p": own.p.value, "mcse": own.p.mcse}
        | {"observed": float(own.observed.mean()), "replicated": float(own.replicated.mean())}
        for fresh, checks in _checks(fit).items()
        for own in checks
    ]


def _line(own: Check, several: bool) -> Line:
    lower, middle, upper = map(float, np.quantile(own.replicated, (0.025, 0.5, 0.975), method="inverted_cdf"))
    whole = bool((own.replicated == np.round(own.replicated)).all())
    decimals = 0 if whole else decimals_for((upper - lower) / 100) if 0 < upper - lower < np.inf else None
    texts = [fixed(value, decimals) for value in (float(np.median(own.observed)), middle, lower, upper)]
    name = discrepancy_label(own.name) + f" of {own.of}" * several
    return Line([name, *texts, probability(own.p), "surprising" * own.surprising])


def blocks(labels: Labels, arguments: Sequence[str]) -> Iterator[Block]:
    for group in labels.findings.groups:
        suffix = (f" ({name})" if (name := labels.group(group)) else "") + labels.flags([group.best])
        for fresh, checks in _checks(group.best).items():
            several = len({own.of for own in checks}) > 1
            yield Table(
                f"Posterior predictive checks{', with new random effects' * fresh}{suffix}",
                ["", "observed", "replicated", "2.5%", "97.5%", "p", " "],
                [_line(own, several) for own in checks],
                left=(0, 6),
                notes=[
                    "p is the posterior predictive p-value: the probability that the replicated value is the larger."
                ]
                * (not fresh),
            ).without_empty_columns()
