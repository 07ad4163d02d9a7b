"""Subscripts and missing values in what a statement reads, checked before an engine starts.

The engines would clamp a subscript or impute a missing covariate.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..ir.expressions import Expr, Loop, Ref, free_indexes, names_read, used_loops, walk, walk_scoped
from ..ir.notation import describe, number
from ..ir.statements import FITTED, Draw, Statement
from .bound import Bound
from .constants import Coordinates

MAX_COUNT = 2**31 - 1  # the engines hold integers in 32 bits


@contextmanager
def located(statement: Statement) -> Iterator[None]:
    """Put the statement's place in its source text before any message about it."""
    try:
        yield
    except InputError as error:
        if not statement.place or re.match(r"Line \d", str(error)):
            raise
        raise InputError(f"{statement.place}: {error}") from None


def bad_subscript(name: str, position: float, size: int, bound: Bound, source: str = "") -> InputError:
    origin = bound.declaration.origin
    if name.startswith(FITTED):
        return InputError(
            f"The model takes a statistic of the fitted {name.removeprefix(FITTED)} for each of {size} groups or "
            "columns, so it has none for a new one. Add the new rows to the data, with any unknown outcomes "
            "missing, and fit again."
        )
    return InputError(
        f"A subscript of {bound.declared_name(name)} is {number(position + origin)}{source}, but it must be "
        f"a whole number from {origin} to {size - 1 + origin}."
    )


def check_rank(ref: Ref, bound: Bound) -> None:
    if ref.name in bound.shapes and (rank := len(bound.shapes[ref.name])) != len(ref.indices):
        name = bound.declared_name(ref.name)
        raise InputError(f"{name} has {rank} dimensions, but is used with {len(ref.indices)} subscripts.")


class Checker:
    """Checks the subscripts and the data that one statement reads."""

    def __init__(self, bound: Bound, statement: Statement) -> None:
        self.bound = bound
        self.statement = statement
        self.constants = bound.constants

    def values_of(self, expr: Expr, inner: tuple[Loop, ...] = ()) -> tuple[Array, Coordinates]:
        """The value of a data expression at every point at which it can differ."""
        coordinates = self.constants.points(used_loops(self.statement.loops + inner, expr))
        return self.constants.at(expr, coordinates), coordinates

    def describe_at(self, expr: Expr, coordinates: Coordinates, point: int) -> str:
        """`expr` at one point, named by its element if it is a plain read of the data."""
        at = {index: values[point : point + 1] for index, values in coordinates.items()}
        if isinstance(expr, Ref) and expr.name in self.bound.shapes:
            positions = tuple(int(self.constants.at(index, at)[0]) for index in expr.indices)
            shape = self.bound.shapes[expr.name]
            return self.bound.element_place(expr.name, int(np.ravel_multi_index(positions, shape)) if shape else 0)
        reads = [node for node in walk(expr) if isinstance(node, Ref) and node.name in self.bound.shapes]
        reads = [read for read in reads if free_indexes(read) <= at.keys()]
        if not reads:
            return describe(expr)
        return f"the value computed from {self.describe_at(reads[0], coordinates, point)}"

    def subscripts(self, *exprs: Expr) -> None:
        scoped = [(node, inner) for expr in exprs for node, inner in walk_scoped(expr) if isinstance(node, Ref)]
        for ref, inner in reversed(scoped):  # a subscript's own subscripts come first
            if ref.name not in self.bound.shapes:
                continue
            check_rank(ref, self.bound)
            for index, size in zip(ref.indices, self.bound.shapes[ref.name], strict=True):
                if self.constants.is_data(index):
                    self.missing(index, inner)
                    values, coordinates = self.values_of(index, inner)
                    if (bad := (values != np.floor(values)) | (values < 0) | (values >= size)).any():
                        origin = self.bound.declaration.origin
                        point = int(bad.argmax())
                        reads_data = names_read(index) & self.bound.shapes.keys()
                        source = f" ({self.describe_at(index + origin, coordinates, point)})" if reads_data else ""
                        raise bad_subscript(ref.name, values[point], size, self.bound, source)

    def missing(self, expr: Expr, inner: tuple[Loop, ...] = ()) -> None:
        for part, loops in self.constants.data_parts(expr, inner):
            if not names_read(part):
                continue
            rectangular = not any(free_indexes(loop.stop) for loop in loops)
            scope = self.statement.loops + loops
            if rectangular and np.isfinite(self.constants.evaluate(part, scope).data).all():
                continue
            values, coordinates = self.values_of(part, loops)
            if not (bad := ~np.isfinite(values) if isinstance(part, Ref) else np.isnan(values)).any():
                continue
            point = int(bad.argmax())
            target = self.bound.declared_name(self.statement.target.name)
            for read, enclosing_loops in () if isinstance(part, Ref) else list(walk_scoped(part, loops)):
                if isinstance(read, Ref):
                    self.missing(read, enclosing_loops)
            state = "infinite" if np.isinf(values[point]) else "missing" if isinstance(part, Ref) else "undefined"
            raise InputError(
                f"{self.describe_at(part, coordinates, point)} is {state}, but {target} needs it. "
                "A covariate must be a finite number, or have a distribution of its own."
            )

    def inputs(self) -> None:
        """Bounds may be missing or infinite, which means that there is none."""
        statement = self.statement
        self.subscripts(*statement.expressions())
        optional = (
            (statement.distribution.lower, statement.distribution.upper, *statement.censored)
            if isinstance(statement, Draw)
            else ()
        )
        for expr in statement.expressions():
            if not any(expr is bound for bound in optional):
                self.missing(expr)
