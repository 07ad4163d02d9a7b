"""Copies of variables as they were in the fit, which statistics read in place of the new data."""

from collections.abc import Collection, Iterator

import numpy as np

from ...model.binding.bind import from_origin
from ...model.binding.bound import Bound
from ...model.binding.resolver import Resolver
from ...model.ir.expressions import (
    Const,
    Expr,
    Loop,
    Nested,
    Pick,
    Ref,
    Size,
    Table,
    free_indexes,
    fresh,
    indexes_of,
    map_children,
    names_read,
)
from ...model.ir.statements import FITTED, Define, Draw, Statement, anonymous_size, base_dimension
from ...numerics.arrays import Array


def _nested(array: Array) -> tuple[Nested, ...]:
    return tuple(map(_nested, array)) if array.ndim > 1 else tuple(array.tolist())


class FittedCopies:
    """Only the names in `affected` are copied. All others are the same with the new data as in the fit."""

    def __init__(self, fitted: Bound, affected: Collection[str]) -> None:
        self.fitted = fitted
        self.affected = affected
        self.names: dict[str, str] = {}  # of each copy, by its original
        self.random: dict[str, str] = {}  # the original of each copy that needs the fit's draws
        self._pending: list[str] = []

    def of(self, expr: Expr) -> Expr:
        """`expr` as it was in the fit."""
        match expr:
            case Size(name, axis) if axis is None or name in self.affected:
                return Const(self.size(name, axis))
            case Ref(name, indices):
                return self.element(name, tuple(map(self.of, indices)))
        return map_children(expr, self.of)

    def element(self, name: str, indices: tuple[Expr, ...]) -> Expr:
        if name not in self.affected:
            return Ref(name, indices)
        if not indices and name in self.fitted.constants:
            return Const(self.fitted.constants.arrays[name].item())
        if name not in self.names:
            self.names[name] = fresh(f"{FITTED}{name}", {*self.fitted.shapes, *self.names.values()})
            self._pending.append(name)
        return Ref(self.names[name], indices)

    def size(self, name: str, axis: int | None) -> int:
        if axis is not None:
            return self.fitted.shapes[name][axis]
        labels = anonymous_size(name) or self.fitted.dimensions[base_dimension(name)]
        return labels if isinstance(labels, int) else len(labels)

    def number(self, expr: Expr) -> Const | None:
        """The value in the fit, if `expr` is a single number that follows from the data."""
        if free_indexes(expr) or not all(name in self.fitted.constants for name in names_read(expr)):
            return None
        scratch = self.fitted.draft()
        shifted = from_origin(Define(target=Ref(""), expr=expr), self.fitted.declaration.origin).expressions()[0]
        value = scratch.constants.evaluate(Resolver(scratch).resolve(shifted, ()), ()).data
        return Const(float(value)) if np.ndim(value) == 0 else None

    def statements(self) -> Iterator[Define]:
        """The definitions of the copies. One of an unknown is the start of the unknown itself."""
        origin = self.fitted.declaration.origin
        writers = dict[str, list[Statement]]()
        for statement in self.fitted.declaration.statements:
            writers.setdefault(statement.target.name, []).append(statement)
        while self._pending:
            name = self._pending.pop()
            copy = self.names[name]
            shape = self.fitted.shapes[name]
            loops = tuple(Loop(f"k{axis + 1}", Const(origin), Const(origin + size)) for axis, size in enumerate(shape))
            target = Ref(copy, indexes_of(loops))
            if name in self.fitted.constants:
                table = Table(_nested(self.fitted.constants.arrays[name]))
                yield Define(target=target, loops=loops, expr=Pick(table, tuple(at - origin for at in target.indices)))
            elif name in self.fitted.known_part or any(isinstance(writer, Draw) for writer in writers[name]):
                self.random[copy] = name
                yield Define(target=target, loops=loops, expr=Ref(name, target.indices))
            else:
                for define in writers[name]:
                    yield Define(
                        target=Ref(copy, tuple(map(self.of, define.target.indices))),
                        loops=tuple(Loop(loop.index, self.of(loop.start), self.of(loop.stop)) for loop in define.loops),
                        expr=self.of(define.expressions()[0]),
                    )
