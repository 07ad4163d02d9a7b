"""The data, and everything computed from the data alone."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..evaluation.evaluator import Evaluator, Tensor
from ..evaluation.primitives import keeping_missing
from ..ir.expressions import (
    ZERO,
    Call,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Ref,
    Table,
    Value,
    children,
    free_indexes,
    fresh,
    substitute,
    used_loops,
    walk,
)
from ..tables.functions import FUNCTIONS
from .ragged import is_ragged, rectangular

MAX_POINTS = 100_000_000  # in one statement or one array

type Coordinates = dict[str, Array]


def check_size(count: float, what: str) -> None:
    if count > MAX_POINTS:
        raise InputError(f"{what} would have {count:.3g} elements; the limit is {MAX_POINTS:,}.")


class Generated(NamedTuple):
    """What is known of a name that binding or a rewrite made up."""

    hint: str  # what it would be called if that name were free
    origin: str | None = None  # the variable that it stands for
    is_look_up: bool = False  # whether it only holds the positions at which other arrays are read


def _read_only(array: Array) -> Array:
    if array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    return array


class Constants:
    """Named arrays, which never change. To add some, take a `builder()`."""

    def __init__(
        self, arrays: Mapping[str, Array], reserved: Iterable[str] = (), generated: Mapping[str, Generated] = {}
    ) -> None:
        self.arrays: Mapping[str, Array] = MappingProxyType({name: _read_only(array) for name, array in arrays.items()})
        self.reserved = frozenset(reserved)  # the model's names, which no generated name may repeat
        self.generated: Mapping[str, Generated] = MappingProxyType(dict(generated))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (dict(self.arrays), self.reserved, dict(self.generated))

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def builder(self) -> ConstantsBuilder:
        """A copy to add to. These constants do not see its additions."""
        return ConstantsBuilder(self.arrays, self.reserved, self.generated)

    def is_data(self, *exprs: Expr) -> bool:
        nodes = (node for expr in exprs for node in walk(expr))
        return not any(isinstance(node, Value) or (isinstance(node, Ref) and node.name not in self) for node in nodes)

    def data_parts(self, expr: Expr, inner: tuple[Loop, ...] = ()) -> Iterator[tuple[Expr, tuple[Loop, ...]]]:
        """The largest scalar parts of `expr` that depend on data alone, each with the loops inside `expr` around it."""
        if isinstance(expr, Over):
            yield from self.data_parts(expr.body, inner + expr.loops)
        elif not self.is_data(expr):
            for child in children(expr):
                yield from self.data_parts(child, inner)
        elif not returns_array(expr):
            yield expr, inner

    def size(self, loop: Loop) -> int:
        return int(loop.stop.value if isinstance(loop.stop, Const) else self.evaluate(loop.stop).data)

    def shape(self, loops: Iterable[Loop]) -> tuple[int, ...]:
        return tuple(map(self.size, loops))

    def evaluate(self, expr: Expr, loops: tuple[Loop, ...] = ()) -> Tensor:
        """`expr` over those of the rectangular `loops` that it uses."""
        source: Constants = self
        if any(map(is_ragged, walk(expr))):
            source = self.builder()
            expr = rectangular(expr, loops, source)
        evaluator = Evaluator(source.arrays, primitives=keeping_missing())
        with np.errstate(all="ignore"):
            sizes = evaluator.sizes(used_loops(loops, expr), {})
            check_size(math.prod(sizes.values()), "An expression")
            return Tensor(np.asarray(evaluator.spread(evaluator.evaluate(expr, sizes), sizes)), tuple(sizes))

    def points(self, loops: Iterable[Loop]) -> Coordinates:
        """Every point of loops that may be ragged, in the order in which they run."""
        coordinates: Coordinates = {}
        for loop in loops:
            counts = np.maximum(self.at(loop.stop, coordinates), 0)
            check_size(counts.sum(), f"The loop over {loop.index}")
            counts = counts.astype(int)
            coordinates = {index: np.repeat(values, counts) for index, values in coordinates.items()}
            coordinates[loop.index] = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return coordinates

    def at(self, expr: Expr, coordinates: Mapping[str, Array]) -> Array:
        """`expr` at each point, along the first axis."""
        scratch = self.builder()
        used = free_indexes(expr)
        count = len(next(iter(coordinates.values()))) if coordinates else 1
        loop = Loop("@point", ZERO, Const(count))
        tables = scratch.tables(loop, {index: values for index, values in coordinates.items() if index in used})
        data, axes = scratch.evaluate(substitute(expr, tables), (loop,))
        return data if axes else np.broadcast_to(data, (count, *data.shape))


class ConstantsBuilder(Constants):
    """The constants of one piece of work, such as a rewrite, which adds arrays and names as it goes."""

    arrays: dict[str, Array]
    generated: dict[str, Generated]

    def __init__(
        self, arrays: Mapping[str, Array], reserved: Iterable[str] = (), generated: Mapping[str, Generated] = {}
    ) -> None:
        self.arrays = dict(arrays.items())
        self.reserved = frozenset(reserved)
        self.generated = dict(generated.items())

    def finished(self) -> Constants:
        return Constants(self.arrays, self.reserved, self.generated)

    def _register(self, name: Generated) -> str:
        unique = fresh(name.hint, {*self.arrays, *self.generated, *self.reserved})
        self.generated[unique] = name
        return unique

    def new_name(self, hint: str, origin: str | None = None) -> str:
        """`origin` is the variable that it stands for, under whose name messages speak of it."""
        return self._register(Generated(hint, origin))

    def add(self, hint: str, array: Array | float, *indices: Expr) -> Ref:
        name = self.new_name(hint)
        self.arrays[name] = np.asarray(array, float)
        return Ref(name, indices)

    def look_up(self, index: str, positions: Array, *indices: Expr) -> Ref:
        """A table of the values that a subscript takes."""
        name = self._register(Generated(f"{index}_index", is_look_up=True))
        self.arrays[name] = np.asarray(positions, float)
        return Ref(name, indices)

    def loop(self, index: str, size: int, hint: str) -> Loop:
        """A loop whose length is data."""
        return Loop(index, ZERO, self.add(hint, size))

    def tables(self, loop: Loop, coordinates: Mapping[str, Array]) -> dict[str, Expr]:
        """Each old index as a look-up by the index of one flat loop."""
        return {index: self.look_up(index, values, Index(loop.index)) for index, values in coordinates.items()}


def returns_array(expr: Expr) -> bool:
    return isinstance(expr, Table) or (isinstance(expr, Call) and FUNCTIONS[expr.function].result_rank > 0)
