"""Shrinkage, the intraclass correlation, and empirical beside full Bayes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...analysis.assessment.hierarchy import Hierarchy, group_effects
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ..blocks import Block, Line, Table
from ..labels import Labels
from ..numbers import decimals_for, estimates, fixed, percent, significant

MAX_GROUPS = 10


def check(problem: Problem, arguments: Sequence[str]) -> None:
    group_effects(problem.bound)


def record(fit: Posterior, arguments: Sequence[str]) -> dict[str, Any]:
    records = {}
    for name in group_effects(fit.problem.bound):
        hierarchy = Hierarchy(fit, name)
        columns = {column: values.tolist() for column, values in hierarchy.groups.values.items()}
        groups = {
            key: {column: values[row] for column, values in columns.items()}
            for row, key in enumerate(hierarchy.groups.keys)
        }
        records[name] = {
            "groups": groups,
            "icc": hierarchy.icc,
            "empirical_bayes": hierarchy.estimates,
            "notes": hierarchy.notes,
        }
    return records


def _table(hierarchy: Hierarchy, title: str) -> Table:
    keys = hierarchy.groups.keys
    values = hierarchy.groups.values
    decimals = decimals_for(float(np.median(values["sd"])) / 20)
    lines = [
        Line(
            [
                keys[row],
                str(values["observations"][row]),
                fixed(values["shrinkage"][row], 2),
                *(fixed(values[name][row], decimals) for name in ("unpooled", "mean", "sd", "eb_mean", "eb_sd")),
            ]
        )
        for row in range(min(len(keys), MAX_GROUPS))
    ]
    lines += [Line([f"... and {len(keys) - MAX_GROUPS} more; see --json"], indented=True)] * (len(keys) > MAX_GROUPS)
    notes = ["Shrinkage is the weight on the population mean."]
    if hyperparameters := [
        f"{key} = {significant(estimate, 3)}"
        for key, estimate in hierarchy.estimates.items()
        if key in hierarchy.fit.state
    ]:
        notes.append(f"Empirical Bayes (EB) fixes {', '.join(hyperparameters)}, by maximum likelihood.")
    if hierarchy.icc:
        median, lower, upper = estimates(hierarchy.icc, ("median", "lower", "upper"))
        level = percent(hierarchy.fit.level)
        notes.append(f"Intraclass correlation: median {median}, {level} credible interval {lower} to {upper}.")
    header = ["", "n", "shrinkage", "unpooled", "mean", "SD", "EB mean", "EB SD"]
    return Table(title, header, lines, notes=[*notes, *hierarchy.notes])


def blocks(labels: Labels, arguments: Sequence[str]) -> Iterator[Block]:
    for group in labels.findings.groups:
        suffix = labels.group_suffix(group)
        for effect in group_effects(group.problem.bound):
            yield _table(Hierarchy(group.best, effect), f"Random effects: shrinkage of {effect}{suffix}")
