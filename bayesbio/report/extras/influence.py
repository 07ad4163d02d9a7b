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

MAX_OBSERVATIONS = 5


def check(problem: Problem, arguments: Sequence[str]) -> None:
    assessable(problem)


def record(fit: Posterior, arguments: Sequence[str]) -> dict[str, dict[str, float]]:
    residual_table = residuals(fit)
    influence_table = influence(fit, Findings([fit]).groups[0].leading)
    columns = {name: values.tolist() for name, values in (residual_table.values | influence_table.values).items()}
    return {key: {name: values[row] for name, values in columns.items()} for row, key in enumerate(residual_table.keys)}


def blocks(labels: Labels, arguments: Sequence[str]) -> Iterator[Block]:
    for group in labels.findings.groups:
        residual_table = residuals(group.best)
        columns = residual_table.values | influence(group.best, group.leading).values
        suffix = labels.group_suffix(group)
        lines = [
            Line(
                [
                    residual_table.keys[row],
                    fixed(float(columns["observed"][row]), None),
                    significant(columns["fitted"][row], 3),
                    *(fixed(columns[name][row], 2) for name in ("residual", "p_outlier", "loo_residual")),
                    significant(np.exp(columns["log_cpo"][row])),
                ]
            )
            for row in np.argsort(columns["log_cpo"])[:MAX_OBSERVATIONS]
        ]
        header = ["", "observed", "fitted", "residual", f"P(beyond {OUTLYING})", "LOO residual", "CPO"]
        yield Table(
            f"Most outlying observations{suffix}",
            header,
            lines,
            notes=["Residuals are standardised. CPO is the conditional predictive ordinate."],
        )
        lines = []
        for row in np.argsort(-columns["kl"])[:MAX_OBSERVATIONS]:
            shifts = {key: float(np.nan_to_num(columns[f"shift {key}"][row])) for key in group.leading}
            most_affected = max(shifts, key=lambda key: abs(shifts[key]), default="")
            cells = [
                significant(columns["kl"][row]),
                fixed(columns["pareto_k"][row], 2),
                most_affected,
                fixed(shifts.get(most_affected), 2),
            ]
            lines.append(Line([residual_table.keys[row], *cells]))
        notes = [
            "KL is the Kullback-Leibler divergence between the posteriors with and without the observation. The shift "
            f"is the change in a posterior mean, in SDs. Where Pareto k exceeds {HIGH_K}, both are underestimated."
        ]
        header = ["", "KL", "Pareto k", "most affected", "shift"]
        yield Table(f"Most influential observations{suffix}", header, lines, left=(0, 3), notes=notes)
