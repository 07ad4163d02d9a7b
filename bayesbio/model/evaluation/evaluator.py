"""Evaluates an expression at every point of some rectangular loops, for a whole batch of draws at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from string import ascii_letters
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..ir.expressions import Call, Const, Expr, Index, Loop, Over, Pick, Ref, Table
from ..tables.densities import FAMILIES as _FAMILIES  # noqa: F401  (loads the densities into FUNCTIONS)
from ..tables.functions import FUNCTIONS
from .primitives import NUMPY, Primitives

DRAW = "@draw"  # the axis of the batch

# The size of every axis in force, outermost first. The index of a recurrence has no axis: it is in `steps`.
type Sizes = dict[str, int]


class Tensor(NamedTuple):
    """An array whose leading axes are named by loop indexes. Any further axes are core axes."""

    data: Any
    axes: tuple[str, ...] = ()


class SubscriptError(InputError):
    def __init__(self, name: str, axis: int, position: float, size: int) -> None:
        super().__init__(f"A subscript of {name} is out of range: position {position:g}, from 0, of {size}.")
        self.name = name
        self.axis = axis
        self.position = position
        self.size = size


class Evaluator:
    """`variables` have the batch as their first axis; `constants` do not."""

    def __init__(
        self,
        constants: Mapping[str, Array],
        variables: dict[str, Any] | None = None,
        batch: int = 1,
        primitives: Primitives = NUMPY,
    ) -> None:
        self.constants = constants
        self.variables = {} if variables is None else variables
        self.batch = batch
        self.primitives = primitives
        self.steps: dict[str, int] = {}

    def sizes(self, loops: Iterable[Loop], outer: Sizes | None = None) -> Sizes:
        inner = {loop.index: int(self.evaluate(loop.stop, {}).data) for loop in loops}
        kept = {DRAW: self.batch} if outer is None else outer
        return {axis: size for axis, size in kept.items() if axis not in inner} | inner

    def spread(self, tensor: Tensor, sizes: Sizes) -> Any:
        """The data, repeated to fill every axis of `sizes`."""
        data = self.align(tensor, tuple(sizes))
        shape = (*sizes.values(), *self._shape(data)[len(sizes) :])
        return data if self._shape(data) == shape else self.primitives["broadcast_to"](data, shape)

    def at_every_point(self, expr: Expr, loops: Iterable[Loop]) -> Any:
        """The batch is the first axis, and then come the loops."""
        sizes = self.sizes(loops)
        return self.spread(self.evaluate(expr, sizes), sizes)

    def align(self, tensor: Tensor, axes: Sequence[str]) -> Any:
        """The data, ready to broadcast against `axes`."""
        data, tensor_axes = tensor
        if tuple(axes) == tensor_axes:
            return data
        shape = self._shape(data)
        order = [tensor_axes.index(axis) for axis in axes if axis in tensor_axes]
        if order != sorted(order):
            data = self.primitives["transpose"](data, (*order, *range(len(tensor_axes), len(shape))))
        leading = (shape[tensor_axes.index(axis)] if axis in tensor_axes else 1 for axis in axes)
        return self.primitives["reshape"](data, (*leading, *shape[len(tensor_axes) :]))

    def apply(self, function: str, *args: Any) -> Any:
        """A function of the language on plain arrays."""
        row = FUNCTIONS[function]
        if row.definition is None:
            return self.primitives[function](*args)
        return self.on_arrays(row.definition, dict(zip(row.parameters, args, strict=True)))

    def on_arrays(self, expr: Expr, arrays: Mapping[str, Any]) -> Any:
        """An elementwise expression, whose names stand for arrays that broadcast together."""
        if isinstance(expr, Call):
            return self.apply(expr.function, *(self.on_arrays(arg, arrays) for arg in expr.args))
        assert isinstance(expr, Const | Ref)
        return np.float64(expr.value) if isinstance(expr, Const) else arrays[expr.name]

    def evaluate(self, expr: Expr, sizes: Sizes) -> Tensor:
        match expr:
            case Const(value):
                return Tensor(np.float64(value))
            case Table(values):
                return Tensor(np.array(values, float))
            case Index(name) if name in self.steps:
                return Tensor(np.float64(self.steps[name]))
            case Index(name):
                return Tensor(np.arange(sizes[name], dtype=float), (name,))
            case Ref(name, indices):
                array = (
                    Tensor(self.variables[name], (DRAW,)) if name in self.variables else Tensor(self.constants[name])
                )
                return self._gather(name, array, indices, sizes)
            case Pick(array_expr, indices):
                return self._gather("an array", self.evaluate(array_expr, sizes), indices, sizes)
            case Over(loops, body):
                inner = self.sizes(loops, sizes)
                tensor = self.evaluate(body, inner)
                core_axes = {loop.index for loop in loops}
                kept = {axis: size for axis, size in inner.items() if axis in core_axes or axis in tensor.axes}
                return Tensor(self.spread(tensor, kept), tuple(axis for axis in kept if axis not in core_axes))
            case Call("sum", (Over((loop,), Call("multiply", (left, right))),)):
                return self._contract(loop, left, right, sizes)
            case Call("segment_sum", (terms, segments, count)):
                tensor = self.evaluate(terms, sizes)
                ids, length = (self.evaluate(part, sizes).data.astype(int) for part in (segments, count))
                return Tensor(self.primitives["segment_sum"](tensor.data, ids, int(length)), tensor.axes)
            case Call(function, args):
                tensors = [self.evaluate(arg, sizes) for arg in args]
                joint = self._joint(tensors, sizes)
                if function == "stack":
                    return Tensor(self.apply(function, *(self.spread(t, joint) for t in tensors)), tuple(joint))
                return Tensor(self.apply(function, *(self.align(t, tuple(joint)) for t in tensors)), tuple(joint))
        raise TypeError(expr)

    def positions(self, name: str, shape: Sequence[int], indices: Sequence[Expr], sizes: Sizes) -> list[Tensor]:
        """Subscripts as checked integers. An engine would clamp or wrap a bad one."""
        subscripts = []
        for axis, (index, size) in enumerate(zip(indices, shape, strict=True)):
            data, axes = self.evaluate(index, sizes)
            data = np.asarray(self.primitives["plain"](data))
            integers = data.astype(int)
            if (bad := (integers != data) | (integers < 0) | (integers >= size)).any():
                raise SubscriptError(name, axis, data[bad].flat[0], size)
            subscripts.append(Tensor(integers, axes))
        return subscripts

    def _shape(self, data: Any) -> tuple[int, ...]:
        return np.shape(self.primitives["plain"](data))

    @staticmethod
    def _joint(tensors: Iterable[Tensor], sizes: Sizes) -> Sizes:
        used = {axis for tensor in tensors for axis in tensor.axes}
        return {axis: size for axis, size in sizes.items() if axis in used}

    def _gather(self, name: str, array: Tensor, indices: tuple[Expr, ...], sizes: Sizes) -> Tensor:
        shape = self._shape(array.data)[len(array.axes) :]
        bare = tuple(index.name for index in indices if isinstance(index, Index) and index.name not in self.steps)
        if tuple(sizes[axis] for axis in bare) == shape and len({*bare, *array.axes}) == len(array.axes) + len(shape):
            return Tensor(array.data, array.axes + bare)
        picks = self.positions(name, shape, indices, sizes)
        joint = tuple(self._joint(picks, sizes))
        if set(joint).isdisjoint(array.axes):
            where = (*(slice(None) for _ in array.axes), *(self.align(pick, joint) for pick in picks))
            return Tensor(array.data[where], array.axes + joint)
        picks = [Tensor(np.arange(sizes[axis]), (axis,)) for axis in array.axes] + picks
        joint = tuple(self._joint(picks, sizes))
        return Tensor(array.data[tuple(self.align(pick, joint) for pick in picks)], joint)

    def _contract(self, loop: Loop, left: Expr, right: Expr, sizes: Sizes) -> Tensor:
        """A sum of products, without forming the products."""
        inner = self.sizes((loop,), sizes)
        a, b = self.evaluate(left, inner), self.evaluate(right, inner)
        if loop.index not in a.axes + b.axes:
            a = Tensor(self.primitives["multiply"](a.data, inner[loop.index]), a.axes)
        axes = tuple(axis for axis in self._joint((a, b), inner) if axis != loop.index)
        letters = dict(zip(inner, ascii_letters, strict=False))
        first, second, result = ("".join(letters[axis] for axis in names) for names in (a.axes, b.axes, axes))
        return Tensor(self.primitives["einsum"](f"{first},{second}->{result}", a.data, b.data, optimize=True), axes)
