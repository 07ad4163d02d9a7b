"""The rows of a fitted model, and the statements behind whatever one row reads."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...inference.problem import Problem
from ...model.binding.bind import from_origin
from ...model.binding.dependencies import read_of, written
from ...model.binding.domains import place
from ...model.binding.resolver import Resolver
from ...model.ir.expressions import (
    ZERO,
    Const,
    Expr,
    Index,
    Loop,
    Ref,
    free_indexes,
    indexes_of,
    split_offset,
    substitute,
    walk_scoped,
)
from ...model.ir.statements import ROW, Define, Draw, Factor, Statement
from ...model.tables.densities import canonical
from ...model.tables.functions import equal, maximum, minimum, where
from ...numerics.arrays import Array
from ..forecast.scenario import at_fitted_rows

EACH_ROW = "@row"  # the index that runs over the rows of a sample

type Scope = tuple[Loop, ...]  # the loops of the sums around an expression


@dataclass(frozen=True)
class Source:
    """A statement that gives some of the elements that a reference reads."""

    statement: Statement  # with its loops' indexes replaced by `point`
    identity: tuple[str, int]  # the variable, and which of its statements this is
    point: tuple[Expr, ...]
    component: tuple[Expr, ...]  # the element's place in a multivariate draw
    condition: Expr | None  # where the statement holds, unless it gives every element that is read


@dataclass(frozen=True)
class Read:
    """A reference whose subscripts depend on the row."""

    ref: Ref
    scope: Scope
    rows: Array  # the mask of the rows in which it counts


def by_source(sources: Sequence[Source], value: Callable[[Source], Expr], otherwise: Expr) -> Expr:
    """The value of whichever source holds."""
    result = otherwise
    for source in reversed(sources):
        result = value(source) if source.condition is None else where(source.condition, value(source), result)
    return result


class Sample:
    """A row is one element of `variable`, so in a BUGS table `y[i, j]` each cell is a row.

    Statistics of the fitted data, such as `mean(x[])`, are frozen as they are for a prediction.
    """

    def __init__(self, problem: Problem, variable: str) -> None:
        self.problem = problem
        self.scenario = at_fitted_rows(problem)
        self.bound = bound = self.scenario.problem.bound.draft()
        self.constants = bound.constants
        self._resolve = Resolver(self.bound).resolve
        self._pieces: dict[str, list[Statement]] = {}
        self._tables: dict[tuple[str, int], tuple[Ref, list[Ref]]] = {}
        shape = bound.shapes[variable]
        pieces = self.pieces(variable)
        stated = [written(piece, self.constants, bound.shapes).ravel() for piece in pieces]
        self.elements = np.unique(np.concatenate(stated)) if stated else np.arange(math.prod(shape))
        self.count = len(self.elements)
        self.loop = Loop(EACH_ROW, ZERO, Const(self.count))
        row: Expr = Index(EACH_ROW)
        if shape == (self.count,):
            self.element = Ref(variable, (row,))
        else:
            positions = np.unravel_index(self.elements, shape) if shape else ()
            self.element = Ref(variable, tuple(self.constants.add("subscript", axis, row) for axis in positions))

    def of_row(self, expr: Expr) -> Expr:
        """An expression of the declared model's row, as one of this sample's row."""
        return self._resolve(substitute(expr, {ROW: Index(EACH_ROW)}), (self.loop,))

    def values(self, expr: Expr) -> Array:
        """An expression of the data, in each row."""
        return self.constants.at(expr, {EACH_ROW: np.arange(self.count)})

    def pieces(self, name: str) -> list[Statement]:
        """The variable's declared statements over rectangular loops. Binding would have folded those of data alone."""
        if name not in self._pieces:
            declaration = self.bound.declaration
            declared = [s for s in declaration.statements if s.target.name == name and not isinstance(s, Factor)]
            declared = [s for s in declared if isinstance(s, Draw)] if self.is_observed(name) else declared
            placed = (
                piece
                for s in declared
                for piece in place(from_origin(s, declaration.origin), self.constants, self._resolve)
            )
            self._pieces[name] = list(map(self._resolved, placed))
        return self._pieces[name]

    def _resolved(self, piece: Statement) -> Statement:
        piece = piece.map(lambda expr: self._resolve(expr, piece.loops))
        return replace(piece, distribution=canonical(piece.distribution)) if isinstance(piece, Draw) else piece

    @cached_property
    def _drawn(self) -> set[str]:
        return {s.target.name for s in self.bound.declaration.statements if isinstance(s, Draw)}

    def is_observed(self, name: str) -> bool:
        """Whether the variable has a distribution, and the data give some of it."""
        return name in self._drawn and (name in self.constants or name in self.bound.known_part)

    def sources(self, ref: Ref, scope: Scope = ()) -> list[Source]:
        """The statements that give the elements which `ref` reads in some row."""
        pieces = self.pieces(ref.name)
        if len(pieces) == 1 and self.bound.is_whole(pieces[0]):
            return [self._source(pieces[0], (ref.name, 0), ref.indices, None)]
        elements = read_of(ref, (self.loop,), scope, self.constants, self.bound.shapes).elements if pieces else ()
        sources = []
        for number, piece in enumerate(pieces):
            owns, coordinates = self._tables_of(piece, (ref.name, number))
            if (owned := self.constants.arrays[owns.name].ravel()[elements]).any():
                condition = None if owned.all() else equal(Ref(owns.name, ref.indices), 1)
                loops = zip(piece.loops + piece.core, coordinates, strict=True)
                at = tuple(self._position(piece, loop, ref) or Ref(table.name, ref.indices) for loop, table in loops)
                sources.append(self._source(piece, (ref.name, number), at, condition))
        return sources

    def _position(self, piece: Statement, loop: Loop, ref: Ref) -> Expr | None:
        """The loop's index at the element, if one subscript tells it. For another piece's element, any valid index."""
        size = self.constants.size(loop)
        for subscript, index, length in zip(
            piece.target.indices, ref.indices, self.bound.shapes[ref.name], strict=True
        ):
            base, offset = split_offset(subscript)
            if base == Index(loop.index):
                if isinstance(index, Const) or size == length:
                    return index - offset
                return minimum(maximum(index - offset, 0), size - 1)
        return None

    def _tables_of(self, piece: Statement, identity: tuple[str, int]) -> tuple[Ref, list[Ref]]:
        """For each element of the variable, whether the piece gives it, and at which point of its loops."""
        if identity not in self._tables:
            shape = self.bound.shapes[identity[0]]
            elements = written(piece, self.constants, self.bound.shapes).ravel()

            def table(values: Array | float) -> Ref:
                flat = np.zeros(math.prod(shape))
                flat[elements] = values
                return self.constants.add("point", flat.reshape(shape))

            self._tables[identity] = (
                table(1),
                list(map(table, self.constants.points(piece.loops + piece.core).values())),
            )
        return self._tables[identity]

    @staticmethod
    def _source(piece: Statement, identity: tuple[str, int], at: tuple[Expr, ...], condition: Expr | None) -> Source:
        point, component = at[: len(piece.loops)], at[len(piece.loops) :]
        values = {loop.index: position for loop, position in zip(piece.loops, point, strict=True)}
        return Source(piece.map(lambda expr: substitute(expr, values)), identity, point, component, condition)

    def reads(self, expr: Expr, stopping_at: Collection[str] = ()) -> list[Read]:
        """What the row reads, through definitions and the distributions of unknowns, but not through a recurrence."""
        seen: set[tuple[Ref, bytes]] = set()

        def behind(expr: Expr, scope: Scope, rows: Array, path: frozenset[tuple[str, int]]) -> Iterator[Read]:
            for node, inner in walk_scoped(expr, scope):
                if not isinstance(node, Ref) or node.name in stopping_at or not depends_on_row(node, inner):
                    continue
                node = Ref(self.bound.declared_name(node.name), node.indices)
                if (key := (node, rows.tobytes())) in seen:
                    continue
                seen.add(key)
                yield Read(node, inner, rows)
                for source in () if self.is_observed(node.name) else self.sources(node, inner):
                    held = rows & self._holds(source)
                    for part in () if source.identity in path else source.statement.expressions():
                        yield from behind(part, inner, held, path | {source.identity})

        try:
            return list(behind(expr, (), np.ones(self.count, bool), frozenset()))
        except RecursionError:
            raise InputError("The model's definitions are nested too deeply to be written out.") from None

    def _holds(self, source: Source) -> Array | bool:
        condition = source.condition
        if condition is None or not self.is_column(condition):
            return True
        return self.values(condition).astype(bool)

    def is_column(self, expr: Expr) -> bool:
        """Whether the data alone give it one value in each row."""
        return free_indexes(expr) <= {EACH_ROW} and self.constants.is_data(expr)

    def is_defined(self, name: str) -> bool:
        return any(isinstance(piece, Define) for piece in self.pieces(name))

    @property
    def loop_indexes(self) -> dict[str, Array]:
        """For a BUGS table such as `y[i, j]`, the subscripts of each row under the names of their loops."""
        origin = self.bound.declaration.origin
        if len(self.element.indices) < 2 or not origin:
            return {}
        return {
            index.name: self.values(subscript) + origin
            for piece in self.pieces(self.element.name)
            for index, subscript in zip(piece.target.indices, self.element.indices, strict=True)
            if isinstance(index, Index) and index in indexes_of(piece.loops)
        }


def depends_on_row(expr: Expr, scope: Scope = ()) -> bool:
    """Also if it runs along a sum whose length depends on the row, as a running total does."""
    indexes = free_indexes(expr)
    return EACH_ROW in indexes or any(loop.index in indexes and depends_on_row(loop.stop) for loop in scope)
