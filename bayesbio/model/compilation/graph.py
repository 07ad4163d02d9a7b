"""A computation as a graph of scalar operations over loops, with statements that write arrays.

A node stands for one number at each point of the loops that it depends on, its *axes*. Equal nodes are made once, and
whatever depends on the data alone is computed here, with NumPy. For example

    sum over i of  y[i] * eta[i] - exp(eta[i]) - lgamma(y[i] + 1)

keeps the first two terms in its loop, and the last becomes one constant. Each element of an array is written once, or
else is a sum, so the only order that matters is that an element is complete before it is read.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from ...numerics.arrays import Array
from ..evaluation.evaluator import SubscriptError
from ..evaluation.primitives import NUMPY
from ..ir.expressions import Call, Const, Expr, Ref
from ..tables.derivatives import DERIVATIVES
from ..tables.functions import COMPARISONS, FUNCTIONS, LOGICAL
from .formulas import formula_of

IDENTITIES = {"sum": 0.0, "prod": 1.0, "max": -math.inf, "min": math.inf}  # of the reductions
LARGEST_PRODUCT = 200_000  # elements of data that is made by crossing smaller data


@dataclass(eq=False)
class Axis:
    """A loop. One that encloses another has the lower number."""

    number: int
    size: int
    sequential: bool = False  # each turn may read what the earlier ones wrote


@dataclass(eq=False)
class Buffer:
    size: int
    active: bool = True  # whether the gradient passes through it
    summed: bool = False  # it starts at zero in each call, and is added to
    values: Array | None = None  # if it is data


@dataclass(frozen=True)
class View:
    """An array within a buffer. One that a recurrence makes anew in each turn has a part for each of the `turns`."""

    buffer: Buffer
    shape: tuple[int, ...]
    start: int = 0
    turns: tuple[Axis, ...] = ()


@dataclass(frozen=True)
class Address:
    """The position `start`, plus a multiple of each of some loops' counters and of each of some nodes."""

    buffer: Buffer
    start: int
    strides: tuple[tuple[Axis, int], ...]
    lookups: tuple[tuple[Node, int, int], ...]  # a subscript, its stride, and the length of its dimension

    @property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(node for node, _, _ in self.lookups)

    @property
    def axes(self) -> frozenset[Axis]:
        return frozenset(axis for axis, _ in self.strides).union(*(node.axes for node in self.nodes))


@dataclass(eq=False, slots=True)
class Node:
    number: int  # higher than those of its arguments
    op: str  # a primitive, a reduction, "data", "load" or "fixed"
    args: tuple[Node, ...]
    axes: frozenset[Axis]
    active: bool = False  # whether it has a derivative in the parameters
    values: Array | None = None  # of data, with a dimension for each axis in their order
    literal: bool = False  # a number in the model's text, and not one of its data
    address: Address | None = None  # of a load
    axis: Axis | None = None  # of a reduction
    formula: Node | None = None  # the same value, in operations that the processor has

    @property
    def operands(self) -> tuple[Node, ...]:
        """What computing it takes."""
        return self.args if self.formula is None else (self.formula,)

    @property
    def constant(self) -> float | None:
        return None if self.values is None or self.axes else float(self.values)


@dataclass(eq=False)
class Write:
    """Stores `value` at every point of `axes` or, in a summed buffer, adds it."""

    axes: tuple[Axis, ...]
    address: Address
    value: Node


@dataclass(eq=False)
class Inversion:
    """Inverts a matrix at every point of `axes`, and leaves rubbish in its place."""

    axes: tuple[Axis, ...]
    size: int
    matrix: Address
    inverse: Address
    log_determinant: Address
    reverse: Callable[[Callable[[View], View]], None]  # adds the statements of its gradient, given the adjoint arrays


type Statement = Write | Inversion


def in_order(axes: Iterable[Axis]) -> list[Axis]:
    return sorted(axes, key=lambda axis: axis.number)


@dataclass
class Graph:
    tape: list[Node | Statement] = field(default_factory=list)  # everything, in the order in which it was made
    _made: dict[Hashable, Node] = field(default_factory=dict)
    _numbers: count[int] = field(default_factory=count)

    def axis(self, size: int, *, sequential: bool = False) -> Axis:
        return Axis(next(self._numbers), size, sequential)

    def _node(self, op: str, args: tuple[Node, ...], axes: frozenset[Axis], active: bool) -> Node:
        self.tape.append(node := Node(next(self._numbers), op, args, axes, active))
        return node

    def number(self, value: float, *, literal: bool = True) -> Node:
        literal = literal or value in (0, 1, -1)
        if (key := (repr(float(value)), literal)) not in self._made:
            self._made[key] = Node(next(self._numbers), "data", (), frozenset(), False, np.array(value, float), literal)
        return self._made[key]

    def data(self, values: Array, axes: Sequence[Axis], *, literal: bool = False) -> Node:
        if (values == values.flat[0]).all() or not axes:
            return self.number(values.flat[0], literal=literal)
        return Node(next(self._numbers), "data", (), frozenset(axes), False, np.asarray(values, float))

    def counter(self, axis: Axis) -> Node:
        if axis not in self._made:
            self._made[axis] = self.data(np.arange(axis.size), [axis])
        return self._made[axis]

    @staticmethod
    def _aligned(nodes: Sequence[Node]) -> tuple[list[Axis], list[Array]]:
        axes = in_order(frozenset[Axis]().union(*(node.axes for node in nodes)))
        shapes = ([axis.size if axis in node.axes else 1 for axis in axes] for node in nodes)
        return axes, [np.reshape(np.asarray(node.values), shape) for node, shape in zip(nodes, shapes, strict=True)]

    def read_data(self, name: str, values: Array, subscripts: Sequence[Node]) -> Node:
        key = (name, *subscripts)
        if key not in self._made:
            if all(subscript.values is not None for subscript in subscripts):
                _check(name, subscripts, values.shape)
                axes, positions = self._aligned(subscripts)
                self._made[key] = self.data(np.asarray(values[*(at.astype(int) for at in positions)]), axes)
            else:
                table = Buffer(values.size, active=False, values=values.ravel().astype(float))
                self._made[key] = self.load(self.address(View(table, values.shape), subscripts))
        return self._made[key]

    def address(self, view: View, subscripts: Sequence[Node], varying: Iterable[Axis] = ()) -> Address:
        """`varying` are the loops during which the array changes."""
        shape = (*(turn.size for turn in view.turns), *view.shape)
        subscripts = [*map(self.counter, view.turns), *subscripts]
        _check("an array", subscripts, shape)
        start, strides, lookups = view.start, dict.fromkeys(varying, 0), []
        for dimension, subscript in enumerate(subscripts):
            stride, values = math.prod(shape[dimension + 1 :]), subscript.values
            if values is None or values.ndim > 1 or (values.ndim and np.ptp(np.diff(values))):
                lookups.append((subscript, stride, shape[dimension]))
                continue
            start += stride * int(values.flat[0])
            for axis in subscript.axes:
                strides[axis] = strides.get(axis, 0) + stride * int(values[1] - values[0])
        return Address(view.buffer, start, tuple((axis, strides[axis]) for axis in in_order(strides)), tuple(lookups))

    def load(self, address: Address) -> Node:
        if address not in self._made:
            node = self._made[address] = self._node("load", address.nodes, address.axes, address.buffer.active)
            node.address = address
        return self._made[address]

    def write(self, axes: Iterable[Axis], address: Address, value: Node) -> None:
        self.tape.append(Write(tuple(axis for axis in axes if axis.size > 1), address, value))

    def fixed(self, node: Node) -> Node:
        """The same value, with no derivative."""
        if not node.active:
            return node
        fixed = self._node("fixed", (node,), node.axes, False)
        fixed.formula = node
        return fixed

    def apply(self, expr: Expr, arguments: Mapping[str, Node]) -> Node:
        """An elementwise expression, whose names stand for nodes."""
        made: dict[int, Node] = {}

        def build(part: Expr) -> Node:
            if isinstance(part, Ref):
                return arguments[part.name]
            if isinstance(part, Const):
                return self.number(part.value)
            assert isinstance(part, Call)
            if id(part) not in made:
                chosen = build(part.args[0]).constant if part.function == "where" else None
                made[id(part)] = (
                    self.op(part.function, *map(build, part.args))
                    if chosen is None
                    else build(part.args[1 if chosen else 2])
                )
            return made[id(part)]

        return build(expr)

    def op(self, function: str, *operands: Node | float) -> Node:
        args = tuple(operand if isinstance(operand, Node) else self.number(operand) for operand in operands)
        if (key := (function, *args)) not in self._made:
            self._made[key] = self._new_op(function, args)
        return self._made[key]

    def _new_op(self, function: str, args: tuple[Node, ...]) -> Node:
        if (row := FUNCTIONS.get(function)) is not None and row.definition is not None:
            return self.apply(row.definition, dict(zip(row.parameters, args, strict=True)))
        axes = frozenset[Axis]().union(*(arg.axes for arg in args))
        if function in NUMPY and all(arg.values is not None for arg in args):
            order, arrays = self._aligned(args)
            if math.prod(axis.size for axis in axes) <= max(LARGEST_PRODUCT, *(array.size for array in arrays)):
                with np.errstate(all="ignore"):
                    values = np.asarray(NUMPY[function](*arrays))
                return self.data(values, order, literal=all(arg.literal for arg in args))
        if (simpler := self._simplified(function, args)) is not None:
            return simpler
        formula = None
        if (definition := formula_of(function)) is not None:
            formula = self.apply(definition[1], dict(zip(definition[0], args, strict=True)))
        differentiated = args[1:] if function == "where" else args if function in DERIVATIVES else ()
        node = self._node(function, args, axes, any(arg.active for arg in differentiated))
        node.formula = formula
        return node

    def _simplified(self, function: str, args: tuple[Node, ...]) -> Node | None:
        first, last = args[0], args[-1]
        match function, first.constant, last.constant:
            case "where", float(condition), _:
                return args[1 if condition else 2]
            case "where", _, _ if args[1] is last:
                return last
            case ("add", 0, _) | ("multiply", 1, _) | ("multiply" | "and", _, 0):
                return last
            case ("add" | "subtract", _, 0) | ("multiply" | "divide" | "power", _, 1) | ("multiply" | "and", 0, _):
                return first
            case ("and", 1, _) | ("and", _, 1) if (other := last if first.constant else first).op in (
                COMPARISONS | LOGICAL
            ):
                return other
            case ("subtract", 0, _) | ("multiply", -1, _):
                return self.op("negative", last)
            case "multiply", _, -1:
                return self.op("negative", first)
            case "negative", _, _ if first.op == "negative":
                return first.args[0]
            case "abs", _, _ if first.op == "negative":
                return self.op("abs", first.args[0])
            case "add", _, _ if last.op == "negative":
                return self.op("subtract", first, last.args[0])
            case "power", _, 0:
                return self.number(1)
            case "power", _, 0.5:
                return self.op("sqrt", first)
            case "power", _, 2 | 3 | 4 as exponent:
                return self.op("multiply", self.op("power", first, exponent - 1), first)
            case "power", _, -0.5 | -1 | -2 as exponent:
                return self.op("divide", 1, self.op("power", first, -exponent))
            case "divide", None, _ if last.axes < first.axes:  # the reciprocal is taken outside the loop
                return self.op("multiply", first, self.op("divide", 1, last))
        return None

    def reduce(self, kind: str, axis: Axis, body: Node) -> Node:
        """`kind` is one of `IDENTITIES`, or "logsumexp"."""
        if (key := (kind, axis, body)) not in self._made:
            self._made[key] = self._new_reduction(kind, axis, body)
        return self._made[key]

    def _new_reduction(self, kind: str, axis: Axis, body: Node) -> Node:
        if kind == "logsumexp":
            largest = self.op("maximum", self.reduce("max", axis, self.fixed(body)), -1e300)
            total = self.reduce("sum", axis, self.op("exp", self.op("subtract", body, largest)))
            return self.op("add", largest, self.op("log", total))
        if axis not in body.axes:
            return (
                body if kind in ("max", "min") else self.op("multiply" if kind == "sum" else "power", body, axis.size)
            )
        if body.values is not None:
            axes = in_order(body.axes)
            return self.data(getattr(np, kind)(body.values, axes.index(axis)), in_order(body.axes - {axis}))
        if kind == "sum" and (shorter := self._with_less_inside(axis, body)) is not None:
            return shorter
        node = self._node(kind, (body,), body.axes - {axis}, body.active)
        node.axis = axis
        return node

    def _with_less_inside(self, axis: Axis, body: Node) -> Node | None:
        """The sum, with whatever does not need the loop taken out of it."""
        inside = [axis in arg.axes for arg in body.args]
        summed = None
        match body.op:
            case "negative":
                summed = [True]
            case "add" | "subtract" if not all(inside) or any(arg.values is not None for arg in body.args):
                summed = [True, True]
            case "multiply" if not all(inside):
                summed = inside
            case "where" if not inside[0] and not all(inside[1:]):
                summed = [False, True, True]
        if summed is None:
            return None
        pairs = zip(body.args, summed, strict=True)
        return self.op(body.op, *(self.reduce("sum", axis, arg) if wanted else arg for arg, wanted in pairs))

    def total(self, axes: Sequence[Axis], body: Node) -> Node:
        for axis in reversed(axes):
            body = self.reduce("sum", axis, body)
        return body


def _check(name: str, subscripts: Sequence[Node], shape: Sequence[int]) -> None:
    """Machine code would read past the end of an array. A subscript that is computed there is clamped."""
    for dimension, (subscript, size) in enumerate(zip(subscripts, shape, strict=True)):
        if (values := subscript.values) is not None and not 0 <= values.min() <= values.max() < size:
            raise SubscriptError(name, dimension, values.min() if values.min() < 0 else values.max(), size)
