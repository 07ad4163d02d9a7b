"""Scalar expressions in index notation, and the few ways to walk and rewrite them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass

type Operand = Expr | float
type Nested = float | tuple[Nested, ...]


def _binary(function: str, *, swapped: bool = False) -> Callable[[Expr, Operand], Expr]:
    return lambda self, other: call(function, other, self) if swapped else call(function, self, other)


class Expr:
    """Base of all nodes. `==` compares structure; the other operators build expressions."""

    __slots__ = ()

    __add__, __radd__ = _binary("add"), _binary("add", swapped=True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", swapped=True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", swapped=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", swapped=True)
    __pow__ = _binary("power")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __and__, __or__ = _binary("and"), _binary("or")

    def __neg__(self) -> Expr:
        return call("negative", self)


@dataclass(frozen=True, slots=True)
class Const(Expr):
    value: float


@dataclass(frozen=True, slots=True)
class Table(Expr):
    """An array of literal numbers. Only a `Pick` reads it."""

    values: tuple[Nested, ...]


@dataclass(frozen=True, slots=True)
class Index(Expr):
    """The current value of a loop's index."""

    name: str


@dataclass(frozen=True, slots=True)
class Size(Expr):
    """The length of a named dimension or, with `axis`, of one axis of a variable."""

    name: str
    axis: int | None = None


@dataclass(frozen=True, slots=True)
class Label(Expr):
    """The position of a label along a named dimension."""

    dim: str
    text: str


@dataclass(frozen=True, slots=True)
class Ref(Expr):
    """One element of a variable."""

    name: str
    indices: tuple[Expr, ...] = ()


@dataclass(frozen=True, slots=True)
class Value(Expr):
    """Inside a custom kernel, the variable whose density it is."""


@dataclass(frozen=True, slots=True)
class Call(Expr):
    function: str
    args: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Loop:
    """`index` runs from `start` up to, but not including, `stop`."""

    index: str
    start: Expr
    stop: Expr


@dataclass(frozen=True, slots=True)
class Over(Expr):
    """The array that `body` makes as the loops run: an argument of a reduction or a multivariate operation."""

    loops: tuple[Loop, ...]
    body: Expr


@dataclass(frozen=True, slots=True)
class Pick(Expr):
    """One element, counted from 0, of a `Table` or of a call that returns an array."""

    array: Expr
    indices: tuple[Expr, ...]


ZERO, ONE, INFINITY = Const(0), Const(1), Const(float("inf"))

_FOLDED = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "negative": operator.neg}


def wrap(operand: Operand) -> Expr:
    return operand if isinstance(operand, Expr) else Const(operand)


def call(function: str, *operands: Operand) -> Expr:
    """A call, with the trivial arithmetic that shifting indices produces already done."""
    args = tuple(map(wrap, operands))
    numbers = [arg.value for arg in args if isinstance(arg, Const)]
    if function in _FOLDED and len(numbers) == len(args):
        return Const(_FOLDED[function](*numbers))  # type: ignore[operator]
    match function, args:
        case "add" | "subtract", (left, Const(shift)) if float(shift).is_integer():
            base, offset = split_offset(left)
            offset += shift if function == "add" else -shift
            return Call("add" if offset > 0 else "subtract", (base, Const(abs(offset)))) if offset else base
        case ("add", (Const(0), kept)) | ("multiply", (Const(1), kept)):
            return kept
        case ("multiply" | "divide" | "power", (kept, Const(1))) | ("negative", (Call("negative", (kept,)),)):
            return kept
    return Call(function, args)


def split_offset(expr: Expr) -> tuple[Expr, float]:
    """Write `expr` as something plus a whole number."""
    match expr:
        case Call("add" | "subtract" as sign, (base, Const(shift))) if float(shift).is_integer():
            return base, shift if sign == "add" else -shift
    return expr, 0


def children(expr: Expr) -> tuple[Expr, ...]:
    match expr:
        case Ref(_, parts) | Call(_, parts):
            return parts
        case Pick(array, indices):
            return (array, *indices)
        case Over(loops, body):
            return (*(end for loop in loops for end in (loop.start, loop.stop)), body)
    return ()


def map_children(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    match expr:
        case Ref(name, indices):
            return Ref(name, tuple(map(change, indices)))
        case Call(function, args):
            return call(function, *map(change, args))
        case Pick(array, indices):
            return Pick(change(array), tuple(map(change, indices)))
        case Over(loops, body):
            return Over(tuple(Loop(loop.index, change(loop.start), change(loop.stop)) for loop in loops), change(body))
    return expr


def transform(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node, innermost first."""
    return change(map_children(expr, lambda child: transform(child, change)))


def walk(expr: Expr) -> Iterator[Expr]:
    pending = [expr]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def walk_scoped(expr: Expr, inner: tuple[Loop, ...] = ()) -> Iterator[tuple[Expr, tuple[Loop, ...]]]:
    """Every node, with the loops inside `expr` that enclose it."""
    yield expr, inner
    if isinstance(expr, Over):
        for loop in expr.loops:
            yield from walk_scoped(loop.stop, inner)
        yield from walk_scoped(expr.body, inner + expr.loops)
    else:
        for child in children(expr):
            yield from walk_scoped(child, inner)


def walk_with_depth(expr: Expr) -> Iterator[tuple[Expr, int]]:
    """Every node, with its level: 1 for `expr` itself."""
    pending = [(expr, 1)]
    while pending:
        node, depth = pending.pop()
        yield node, depth
        pending += [(child, depth + 1) for child in children(node)]


def names_read(*exprs: Expr) -> set[str]:
    return {node.name for expr in exprs for node in walk(expr) if isinstance(node, Ref)}


def free_indexes(*exprs: Expr) -> set[str]:
    free: set[str] = set()
    for expr in exprs:
        if isinstance(expr, Index):
            free.add(expr.name)
        elif isinstance(expr, Over):
            free |= free_indexes(expr.body) - {loop.index for loop in expr.loops}
            free |= free_indexes(*children(expr)[:-1])
        else:
            free |= free_indexes(*children(expr))
    return free


def fresh(hint: str, taken: Container[str]) -> str:
    name = hint
    count = 1
    while name in taken:
        count += 1
        name = f"{hint}_{count}"
    return name


def substitute(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    """Replace free indexes, renaming any inner loop that would capture a replacement."""
    if isinstance(expr, Index):
        return values.get(expr.name, expr)
    if not isinstance(expr, Over):
        return map_children(expr, lambda child: substitute(child, values))
    outer = free_indexes(expr)
    inner = {name: value for name, value in values.items() if name in outer}
    taken = free_indexes(*inner.values()) | outer
    loops = []
    for loop in expr.loops:
        name = fresh(loop.index, taken)
        taken.add(name)
        inner[loop.index] = Index(name)
        loops.append(Loop(name, substitute(loop.start, values), substitute(loop.stop, values)))
    return Over(tuple(loops), substitute(expr.body, inner))


def indexes_of(loops: tuple[Loop, ...]) -> tuple[Expr, ...]:
    return tuple(Index(loop.index) for loop in loops)


def element(array: Expr, *positions: Expr) -> Expr:
    """One element of an `Over`, counted from 0."""
    assert isinstance(array, Over)
    pairs = zip(array.loops, positions, strict=True)
    return substitute(array.body, {loop.index: position + loop.start for loop, position in pairs})


def length(array: Expr, axis: int = 0) -> Expr:
    assert isinstance(array, Over)
    return array.loops[axis].stop - array.loops[axis].start


def over(sizes: tuple[Expr, ...], body: Callable[..., Expr], *avoiding: Expr) -> Over:
    """The array of `body` at every position. Its indexes differ from all those in `avoiding`."""
    taken = {node.name for expr in (*avoiding, *sizes) for node in walk(expr) if isinstance(node, Index)}
    loops = []
    for size in sizes:
        loops.append(Loop(fresh("k", taken), ZERO, size))
        taken.add(loops[-1].index)
    return Over(tuple(loops), body(*indexes_of(tuple(loops))))


def elementwise(body: Callable[..., Expr], *arrays: Expr) -> Over:
    """The array that `body` makes of the matching elements of `arrays`."""
    assert isinstance(arrays[0], Over)
    sizes = tuple(length(arrays[0], axis) for axis in range(len(arrays[0].loops)))
    return over(sizes, lambda *at: body(*(element(array, *at) for array in arrays)), *arrays)


def used_loops(loops: tuple[Loop, ...], *exprs: Expr) -> tuple[Loop, ...]:
    """The loops that the expressions use, with those that the bounds of these use."""
    wanted = free_indexes(*exprs)
    kept = []
    for loop in reversed(loops):
        if loop.index in wanted:
            wanted = wanted - {loop.index} | free_indexes(loop.start, loop.stop)
            kept.append(loop)
    return tuple(reversed(kept))
