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

LISTED = 10


def check(problem: Problem, arguments: Sequence[str]) -> None:
    group_effects(problem.bound)


def record(fit: Posterior, arguments: Sequence[str]) -> dict[str, Any]:
    found = {}
    for name in group_effects(fit.problem.bound):
        own = Hierarchy(fit, name)
        columns = {column: values.tolist() for column, values in own.groups.values.items()}
        groups = {key: {n: values[row] for n, values in columns.items()} for row, key in enumerate(own.groups.keys)}
        found[name] = {"groups": groups, "icc": own.icc, "empirical_bayes": own.estimates, "notes": own.notes}
    return found


def _table(own: Hierarchy, title: str) -> Table:
    keys, values = own.groups.keys, own.groups.values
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
        for row in range(min(len(keys), LISTED))
    ]
    lines += [Line([f"... and {len(keys) - LISTED} more; see --json"], indented=True)] * (len(keys) > LISTED)
    notes = ["Shrinkage is the weight on the population mean."]
    if hyper := [f"{key} = {significant(v, 3)}" for key, v in own.estimates.items() if key in own.fit.state]:
        notes.append(f"Empirical Bayes (EB) fixes {', '.join(hyper)}, by maximum likelihood.")
    if own.icc:
        median, lower, upper = estimates(own.icc, ("median", "lower", "upper"))
        notes.append(
            f"Intraclass correlation: median {median}, {percent(own.fit.level)} credible interval {lower} to {upper}."
        )
    header = ["", "n", "shrinkage", "unpooled", "mean", "SD", "EB mean", "EB SD"]
    return Table(title, header, lines, notes=[*notes, *own.notes])


def blocks(labels: Labels, arguments: Sequence[str]) -> Iterator[Block]:
    for group in labels.findings.groups:
        suffix = (f" ({name})" if (name := labels.group(group)) else "") + labels.flags([group.best])
        for effect in group_effects(group.problem.bound):
            yield _table(Hierarchy(group.best, effect), f"Random effects: shrinkage of {effect}{suffix}")
