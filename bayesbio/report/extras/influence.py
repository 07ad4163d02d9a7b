"""The most outlying and the most influential observations."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...analysis.assessment.cases import OUTLYING, influence, residuals
from ...analysis.assessment.left_out import HIGH_K, assessable
from ...analysis.findings import Findings
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ..blocks import Block, Line, Table
from ..labels import Labels
from ..numbers import fixed, significant

LISTED = 5


def check(problem: Problem, arguments: Sequence[str]) -> None:
    assessable(problem)


def record(fit: Posterior, arguments: Sequence[str]) -> dict[str, dict[str, float]]:
    first, second = residuals(fit), influence(fit, Findings([fit]).groups[0].leading)
    columns = {name: values.tolist() for name, values in (first.values | second.values).items()}
    return {key: {name: values[row] for name, values in columns.items()} for row, key in enumerate(first.keys)}


def blocks(labels: Labels, arguments: Sequence[str]) -> Iterator[Block]:
    for group in labels.findings.groups:
        first, second = residuals(group.best), influence(group.best, group.leading)
        own, suffix = first.values | second.values, f" ({name})" if (name := labels.group(group)) else ""
        suffix += labels.flags([group.best])
        lines = [
            Line(
                [
                    first.keys[row],
                    fixed(float(own["observed"][row]), None),
                    significant(own["fitted"][row], 3),
                    *(fixed(own[name][row], 2) for name in ("residual", "p_outlier", "loo_residual")),
                    significant(np.exp(own["log_cpo"][row])),
                ]
            )
            for row in np.argsort(own["log_cpo"])[:LISTED]
        ]
        header = ["", "observed", "fitted", "residual", f"P(beyond {OUTLYING})", "LOO residual", "CPO"]
        yield Table(
            f"Most outlying observations{suffix}",
            header,
            lines,
            notes=["Residuals are standardised. CPO is the conditional predictive ordinate."],
        )
        lines = []
        for row in np.argsort(-own["kl"])[:LISTED]:
            shifts = {key: float(np.nan_to_num(own[f"shift {key}"][row])) for key in group.leading}
            moved = max(shifts, key=lambda key: abs(shifts[key]), default="")
            cells = [significant(own["kl"][row]), fixed(own["pareto_k"][row], 2), moved, fixed(shifts.get(moved), 2)]
            lines.append(Line([first.keys[row], *cells]))
        notes = [
            "KL is the Kullback-Leibler divergence between the posteriors with and without the observation. The shift "
            f"is the change in a posterior mean, in SDs. Where Pareto k exceeds {HIGH_K}, both are underestimated."
        ]
        header = ["", "KL", "Pareto k", "most affected", "shift"]
        yield Table(f"Most influential observations{suffix}", header, lines, left=(0, 3), notes=notes)
