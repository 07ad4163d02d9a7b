"""Posterior predictive checks: the observed data beside replicated data."""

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
        {
            "of": result.of,
            "discrepancy": result.name,
            "fresh_effects": fresh,
            "p": result.p.value,
            "mcse": result.p.mcse,
        }
        | {"observed": float(result.observed.mean()), "replicated": float(result.replicated.mean())}
        for fresh, checks in _checks(fit).items()
        for result in checks
    ]


def _line(result: Check, several_outcomes: bool) -> Line:
    lower, median, upper = map(float, np.quantile(result.replicated, (0.025, 0.5, 0.975), method="inverted_cdf"))
    is_integer = bool((result.replicated == np.round(result.replicated)).all())
    decimals = 0 if is_integer else decimals_for((upper - lower) / 100) if 0 < upper - lower < np.inf else None
    texts = [fixed(value, decimals) for value in (float(np.median(result.observed)), median, lower, upper)]
    name = discrepancy_label(result.name) + f" of {result.of}" * several_outcomes
    return Line([name, *texts, probability(result.p), "surprising" * result.surprising])


def blocks(labels: Labels, arguments: Sequence[str]) -> Iterator[Block]:
    for group in labels.findings.groups:
        suffix = labels.group_suffix(group)
        for fresh, checks in _checks(group.best).items():
            several_outcomes = len({result.of for result in checks}) > 1
            yield Table(
                f"Posterior predictive checks{', with new random effects' * fresh}{suffix}",
                ["", "observed", "replicated", "2.5%", "97.5%", "p", " "],
                [_line(result, several_outcomes) for result in checks],
                left=(0, 6),
                notes=[
                    "p is the posterior predictive p-value: the probability that the replicated value is the larger."
                ]
                * (not fresh),
            ).without_empty_columns()
