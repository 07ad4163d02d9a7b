"""The points of some statements, such as the observations, and any expression at each of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...compiler.structure.patterns import with_rows_inlined
from ...inference.quantities import Draws
from ...model.binding.bound import Bound, new_variable
from ...model.binding.dependencies import written
from ...model.ir.expressions import Expr, Ref, free_indexes
from ...model.ir.statements import Define, Distribution, Draw, Factor, Statement
from ...model.tables.densities import log_density
from ...model.tables.moments import UNDEFINED, moments
from ...numerics.arrays import Array

BLOCK = 2_000_000  # numbers in one array

# What to compute of a statement. Its second argument draws from a distribution at each point.
type Formulas = Callable[[Statement, Callable[[Distribution], Ref]], Sequence[Expr]]


def log_term(statement: Statement, *_: object) -> tuple[Expr]:
    assert isinstance(statement, Draw | Factor)
    return (log_density(statement.distribution, statement.value) if isinstance(statement, Draw) else statement.expr,)


def is_scalar_draw(statement: Statement) -> bool:
    return isinstance(statement, Draw) and not statement.event


def mean_and_variance(statement: Statement, *_: object) -> tuple[Expr, Expr]:
    if isinstance(statement, Draw) and not statement.event:
        return moments(statement.distribution)
    return UNDEFINED, UNDEFINED


def log_sum_exp(values: Array, axis: int = 0) -> Array:
    top = np.nan_to_num(values.max(axis=axis, keepdims=True), neginf=0)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.exp(values - top).sum(axis=axis)) + top.squeeze(axis))


def subset(draws: Draws, rows: Array | slice) -> Draws:
    count = len(np.arange(draws.count)[rows])
    return replace(draws, state={name: values[rows] for name, values in draws.state.items()}, count=count)


def thinned(draws: Draws, most: float) -> Draws:
    return draws if draws.count <= most else subset(draws, np.linspace(0, draws.count - 1, int(most)).astype(int))


def batches(count: int, width: int) -> Iterator[slice]:
    size = max(1, BLOCK // max(width, 1))
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


@dataclass(frozen=True, eq=False)
class Points:
    """The points of some statements, in the order of the statements. `order` gives their order in the data."""

    bound: Bound
    statements: tuple[Statement, ...]

    @classmethod
    def observations(cls, bound: Bound) -> Points:
        return cls(bound, tuple(s for s in bound.statements if bound.is_likelihood(s) and bound.count(s)))

    @classmethod
    def draws_of(cls, bound: Bound, name: str) -> Points:
        return cls(bound, tuple(s for s in bound.statements if bound.is_parameter(s) and s.target.name == name))

    @cached_property
    def starts(self) -> list[int]:
        return [0, *np.cumsum([self.bound.count(s) for s in self.statements]).tolist()]

    @property
    def count(self) -> int:
        return self.starts[-1]

    @cached_property
    def names(self) -> list[str]:
        """The variable of each statement."""
        return [self.bound.declared_name(s.target.name) for s in self.statements]

    @cached_property
    def _coordinates(self) -> list[dict[str, Array]]:
        return [self.bound.constants.points(s.loops) for s in self.statements]

    @cached_property
    def subscripts(self) -> list[Array]:
        """For each statement: a row for each axis of its target that its loops run over."""
        by_statement = []
        for s, at in zip(self.statements, self._coordinates, strict=True):
            looped = [i for i in s.target.indices if free_indexes(i) <= at.keys()]
            by_statement.append(
                np.array([self.bound.constants.at(i, at) for i in looped], int).reshape(
                    len(looped), self.bound.count(s)
                )
            )
        return by_statement

    @cached_property
    def order(self) -> Array:
        depth = max(map(len, self.subscripts))
        keys = [
            np.vstack([np.full(at.shape[1], self.names.index(name)), np.pad(at, ((0, depth - len(at)), (0, 0)))])
            for name, at in zip(self.names, self.subscripts, strict=True)
        ]
        return np.asarray(np.lexsort(np.hstack(keys)[::-1]))

    @cached_property
    def keys(self) -> list[str]:
        """`y[17]` and so on."""
        keys = []
        for name, at in zip(self.names, self.subscripts, strict=True):
            first = self.bound.declaration.origin
            known = name in self.bound.shapes
            labels = [
                self.bound.labels(name, a) if known else range(1, positions.max() + 2 + first)
                for a, positions in enumerate(at)
            ]
            places = (
                ",".join(str(axis_labels[i]) for axis_labels, i in zip(labels, subscript, strict=True))
                for subscript in at.T.tolist()
            )
            keys += [f"{name}[{place}]" if place else name for place in places]
        return keys

    @cached_property
    def values(self) -> Array:
        """What was observed. It is NaN for a censored or multivariate observation."""
        at = self.bound.constants.at
        pairs = zip(self.statements, self._coordinates, strict=True)
        given = [(s, coordinates, is_scalar_draw(s) and self.bound.is_observed(s)) for s, coordinates in pairs]
        return np.concatenate([at(s.target if plain else UNDEFINED, coordinates) for s, coordinates, plain in given])

    @cached_property
    def elements(self) -> Array:
        """The flat position of the element that each point of a scalar parameter draws."""
        return np.concatenate([written(s, self.bound.constants, self.bound.shapes)[:, 0] for s in self.statements])

    @cached_property
    def _inlined(self) -> tuple[Bound, list[Statement]]:
        """So that a few rows can be computed without the rest."""
        bound = self.bound.draft()
        inlined = [with_rows_inlined(s, bound) for s in self.statements]
        return bound.finished(), inlined

    def evaluator(self, formulas: Formulas, part: slice = slice(None)) -> Callable[..., list[Array]]:
        """A function of draws and a generator. It gives each formula's values, by draw and point."""
        bound, inlined = self._inlined
        first, last, _ = part.indices(self.count)
        bound = bound.draft()
        constants = bound.constants
        shapes = dict[str, tuple[int, ...]]()
        added = list[Statement]()
        outputs = list[list[str]]()
        for statement, at, start, stop in zip(inlined, self._coordinates, self.starts, self.starts[1:], strict=False):
            low = max(first, start) - start
            high = min(last, stop) - start
            if low >= high:
                continue
            if high - low < stop - start:
                loop = constants.loop(statement.loops[0].index, high - low, "n_block")
                tables = constants.tables(loop, {index: values[low:high] for index, values in at.items()})
                statement = statement.reindexed((loop,), tables)

            def drawn(distribution: Distribution, loops: tuple = statement.loops) -> Ref:  # type: ignore[type-arg]
                target = new_variable("replicate", loops, constants, shapes)
                added.append(Draw(target=target, loops=loops, distribution=distribution, simulated=True))
                return target

            outputs.append([])
            for expr in formulas(statement, drawn):
                target = new_variable("wanted", statement.loops, constants, shapes)
                added.append(Define(target=target, loops=statement.loops, expr=expr))
                outputs[-1].append(target.name)
        kept = [s for s in bound.statements if isinstance(s, Define) or bound.is_parameter(s)]
        whole = bound.with_statements(kept + added, shapes).finished()
        parts = {}

        def evaluate(draws: Draws, rng: np.random.Generator | None = None) -> list[Array]:
            if (known := frozenset(draws.state)) not in parts:
                parts[known] = whole.computing(
                    {name for statement_outputs in outputs for name in statement_outputs}, known
                )
            values_by_formula = np.empty((len(outputs[0]), draws.count, last - first))
            row = 0
            for batch_run in draws.runs(parts[known], rng):
                for result, names in zip(values_by_formula, zip(*outputs, strict=True), strict=True):
                    pieces = [batch_run.variables[name].reshape(batch_run.batch, -1) for name in names]
                    np.concatenate(pieces, axis=1, out=result[row : row + batch_run.batch])
                row += batch_run.batch
            return list(values_by_formula)

        return evaluate

    def by_points(self, draws: Draws, formulas: Formulas) -> Iterator[tuple[slice, list[Array]]]:
        """Every draw, at some points at a time."""
        for part in batches(self.count, draws.count):
            yield part, self.evaluator(formulas, part)(draws)

    def by_draws(
        self, draws: Draws, formulas: Formulas, rng: np.random.Generator | None = None
    ) -> Iterator[list[Array]]:
        """Every point, at some draws at a time."""
        evaluate = self.evaluator(formulas)
        for part in batches(draws.count, self.count):
            yield evaluate(subset(draws, part), rng)
