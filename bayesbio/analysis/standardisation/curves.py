"""A quantity of each row as a curve in one covariate or in time, averaged over the rows of a group."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...inference.quantities import Draws
from ...model.builder.term import loops_over
from ...model.ir.expressions import Const, Expr, Index, Over, Ref, names_read, walk
from ...model.ir.statements import ROW, Define, Variable
from ...numerics.arrays import Array
from ..assessment.points import thinned
from .averaging import GRID, Average, Rows, Unknowns
from .covariates import Covariate
from .population import Integrand
from .sample import EACH_ROW, Sample
from .writing import Setting, Writer

MAX_NUMBERS = 50_000_000  # larger curves use fewer of the fit's draws
MIN_DRAWS = 400
_QUANTITY = "curve.quantity"


@dataclass(frozen=True)
class Group:
    """The rows over which one curve is averaged."""

    label: str
    rows: Array
    fixed: Mapping[str, float]  # covariate values that replace the observed ones in these rows


def whole_variables(values: Mapping[str, Expr]) -> dict[Covariate, Expr]:
    """The values of a `Setting`, for variables that have one number in each row."""
    return {Covariate(name, name, np.zeros(0)): value for name, value in values.items()}


def _with_quantity(problem: Problem, expr: Expr) -> tuple[Problem, Expr]:
    """A sum in the expression may be a statistic of the rows, which is frozen only if the model declares it."""
    if not any(isinstance(node, Over) for node in walk(expr)):
        return problem, expr
    target, declaration = Ref(_QUANTITY, (Index(ROW),)), problem.declaration
    variables = (*declaration.variables, Variable(_QUANTITY, "derived", (ROW,)))
    statements = (*declaration.statements, Define(target=target, loops=loops_over((ROW,)), expr=expr))
    return replace(problem, declaration=replace(declaration, variables=variables, statements=statements)), target


class Curves:
    """`expr` as a function of `along`, for each group. All use the same draws, thinned to suit a grid of `points`.

    Each row keeps its fitted random effects, apart from those in `typical`, which are set to their means.
    """

    def __init__(
        self,
        fit: Posterior,
        expr: Expr,
        along: str,
        groups: Sequence[Group],
        points: int,
        *,
        typical: Collection[str] = (),
        may_be_flat: bool = False,
    ) -> None:
        problem, expr = _with_quantity(fit.problem, expr)
        sample = Sample(problem, along)
        expr = sample.of_row(expr)
        draws = sample.scenario.fitted_draws(fit)[0]
        self.averages = []
        for group in groups:
            values = whole_variables({along: GRID} | {name: Const(code) for name, code in group.fixed.items()})
            writer = Writer(sample, Setting(values, typical=typical))
            written = writer.written_out(expr)
            if GRID.name not in names_read(written) and not may_be_flat:
                raise InputError(f"The model's curve does not vary with {along}.")
            if unused := group.fixed.keys() - writer.used:
                raise InputError(f"The model's curve does not vary with {min(unused)}, so at= cannot set it.")
            rows = Rows({EACH_ROW: group.rows}, np.ones(len(group.rows)))
            self.averages.append(Average(Integrand(written), sample.constants, Unknowns(draws), rows))
        most = max(MIN_DRAWS, MAX_NUMBERS // (points * sum(average.units for average in self.averages)))
        self.draws = thinned(draws, most)
        self.averages = self.with_draws(self.draws).averages

    def with_draws(self, draws: Draws) -> Curves:
        curves, unknowns = copy(self), Unknowns(draws)
        curves.draws, curves.averages = draws, [average.with_unknowns(unknowns) for average in self.averages]
        return curves

    def at(self, group: int, grid: Array) -> Array:
        """The group's curve, by draw and point. If `grid` is a matrix, it has a row of points for each draw."""
        return self.averages[group].at(grid)


def curves_at(fit: Posterior, expr: Expr, along: str, grid: Array, groups: Sequence[Group]) -> list[Array]:
    """For each group, `expr` by draw and by value of `along`."""
    return [average.at(grid) for average in Curves(fit, expr, along, groups, len(grid)).averages]
