"""Replaces rows that the model cannot tell apart by one row each, with their sufficient statistics or a weight.

before:  y[i] ~ Bernoulli(p[arm[i]])
after:   events[a] ~ Binomial(rows[a], p[a])
"""

from dataclasses import replace

import numpy as np

from ....model.binding.bound import Draft
from ....model.binding.checks import MAX_COUNT
from ....model.ir.expressions import ONE, ZERO, Expr, Index, Ref
from ....model.ir.statements import Distribution, Draw, Factor, Statement
from ....model.tables.continuous import LOG_ROOT_TWO_PI
from ....model.tables.densities import log_density
from ....model.tables.functions import lgamma, log, log_choose, sqrt
from ....numerics.arrays import Array
from ...structure.patterns import data_patterns, with_rows_inlined
from ...structure.units import sum_all

FEWEST_ROWS = 30  # below this there is nothing to gain


def collapse_rows(bound: Draft) -> tuple[Draft, list[str]]:
    statements, notes, shapes = list[Statement](), list[str](), dict[str, tuple[int, ...]]()
    for statement in bound.statements:
        collapsed = None
        if (bound.is_observed(statement) or isinstance(statement, Factor)) and bound.count(statement) >= FEWEST_ROWS:
            collapsed = _Collapse(bound, with_rows_inlined(statement, bound), shapes).result()
        statements += [statement] if collapsed is None else collapsed
        if collapsed is not None:
            name = bound.declared_name(statement.target.name)
            notes.append(
                f"Collapsed the {bound.count(statement):,} terms of {name} into {bound.count(collapsed[0]):,}."
            )
    return bound.with_statements(statements, shapes), notes


def constant_term(value: Expr, name: str, bound: Draft) -> Factor:
    """What a rewrite owes the log density, so that a marginal likelihood stays right."""
    constants = bound.constants
    amount = constants.add(f"{name}_constant", constants.evaluate(value).data)
    return Factor(target=Ref(constants.new_name(f"{name}_normaliser")), expr=amount)


class _Collapse:
    def __init__(self, bound: Draft, statement: Statement, shapes: dict[str, tuple[int, ...]]) -> None:
        self.bound, self.constants, self.statement, self.shapes = bound, bound.constants, statement, shapes
        self.name = bound.declared_name(statement.target.name)
        self.coordinates = self.constants.points(statement.loops)

    def result(self) -> list[Statement] | None:
        statement = self.statement
        if isinstance(statement, Draw) and not statement.distribution.truncated:
            pool = {
                "Bernoulli": self._trials,
                "Binomial": self._trials,
                "Poisson": self._counts,
                "Normal": self._normal,
            }
            if statement.distribution.family in pool:
                kept = [expr for keyword, expr in statement.distribution.arguments.items() if keyword != "n"]
                return pool[statement.distribution.family](statement) if self._group(kept, 0.6) else None
        assert isinstance(statement, Draw | Factor)
        expr = log_density(statement.distribution, statement.value) if isinstance(statement, Draw) else statement.expr
        if self.constants.is_data(expr) or not self._group([expr], 0.3):
            return None
        term = self._representative(
            Factor(target=statement.target, loops=statement.loops, expr=expr, place=statement.place)
        )
        return [
            replace(
                term,
                expr=self._column("weight", self.sizes) * term.expr,
                likelihood=self.bound.is_likelihood(statement),
            )
        ]

    def _group(self, exprs: list[Expr], largest_share: float) -> bool:
        """Group the rows by all the data that `exprs` read. Returns whether the groups are few enough to pay."""
        loops = self.statement.loops
        if (
            patterns := data_patterns(exprs, loops, self.constants, largest_share * self.bound.count(self.statement))
        ) is None:
            return False
        self.first, self.group, self.sizes = patterns.first, patterns.of_row, patterns.sizes
        self.loop = self.constants.loop(loops[0].index, len(self.first), f"n_{self.name}_patterns")
        return True

    def _representative[S: Statement](self, statement: S) -> S:
        chosen = {index: values[self.first] for index, values in self.coordinates.items()}
        return statement.reindexed((self.loop,), self.constants.tables(self.loop, chosen))

    def _column(self, suffix: str, values: Array) -> Ref:
        column = self.constants.add(f"{self.name}_{suffix}", values, Index(self.loop.index))
        self.shapes[column.name] = values.shape
        return column

    def _totals(self, expr: Expr) -> Array:
        return np.bincount(self.group, self.constants.at(expr, self.coordinates))

    def _pooled(self, draw: Draw, value: Ref, family: str, arguments: dict[str, Expr], owed: Expr) -> list[Statement]:
        pooled = Draw(target=value, loops=(self.loop,), distribution=Distribution(family, arguments), place=draw.place)
        return [pooled, constant_term(owed, self.name, self.bound)]

    def _trials(self, draw: Draw) -> list[Statement] | None:
        arguments = dict(self._representative(draw).distribution.arguments)
        n = draw.distribution.arguments.get("n", ONE)
        if not self.constants.is_data(n) or self._totals(n).max() > MAX_COUNT:
            return None
        trials, events = self._column("trials", self._totals(n)), self._column("total", self._totals(draw.target))
        owed = sum_all(log_choose(n, draw.target), draw.loops) if n != ONE else ZERO
        owed -= sum_all(log_choose(trials, events), (self.loop,))
        return self._pooled(draw, events, "Binomial", {"n": trials} | arguments | {"n": trials}, owed)

    def _counts(self, draw: Draw) -> list[Statement] | None:
        if (totals := self._totals(draw.target)).max() > MAX_COUNT:
            return None
        ((keyword, rate),) = self._representative(draw).distribution.arguments.items()
        rows, events = self._column("rows", self.sizes), self._column("total", totals)
        owed = sum_all(lgamma(events + 1) - events * log(rows), (self.loop,)) - sum_all(
            lgamma(draw.target + 1), draw.loops
        )
        return self._pooled(
            draw, events, "Poisson", {keyword: rows * rate if keyword == "mean" else log(rows) + rate}, owed
        )

    def _normal(self, draw: Draw) -> list[Statement]:
        mean, sd = self._representative(draw).distribution.arguments.values()
        values, means = self.constants.at(draw.target, self.coordinates), self._totals(draw.target) / self.sizes
        rows, squares = (
            self._column("rows", self.sizes),
            self._column("squares", np.bincount(self.group, (values - means[self.group]) ** 2)),
        )
        owed = -sum_all((rows - 1) * LOG_ROOT_TWO_PI + 0.5 * log(rows), (self.loop,))
        spread = Factor(
            target=squares, loops=(self.loop,), expr=-(rows - 1) * log(sd) - 0.5 * squares / sd**2, place=draw.place
        )
        return [
            *self._pooled(draw, self._column("mean", means), "Normal", {"mean": mean, "sd": sd / sqrt(rows)}, owed),
            spread,
        ]
