"""Turns a statement's declared loops into rectangular ones that count from 0."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..ir.expressions import (
    ZERO,
    Call,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Ref,
    children,
    free_indexes,
    fresh,
    indexes_of,
    map_children,
    names_read,
    split_offset,
    substitute,
    used_loops,
)
from ..ir.notation import describe
from ..ir.statements import Statement
from ..tables.functions import REDUCTIONS
from .bound import restrict
from .constants import ConstantsBuilder, check_size
from .ragged import is_ragged

MAX_LENGTHS = 100  # each length of a ragged vector argument becomes a statement of its own

type Resolve = Callable[[Expr, tuple[Loop, ...]], Expr]


def _count(loop: Loop, start: Expr, stop: Expr, scope: tuple[Loop, ...], constants: ConstantsBuilder) -> Expr:
    """The number of turns: a literal, a scalar constant, or an expression in `scope` if it really varies."""
    if not constants.is_data(start, stop):
        unknown = min(name for name in names_read(start, stop) if name not in constants)
        raise InputError(f"A loop or range here depends on {unknown}, which is not data.")
    (low, low_offset) = split_offset(start)
    (high, high_offset) = split_offset(stop)
    count = Const(high_offset - low_offset) if low == high else stop - start
    values = constants.at(count, constants.points(used_loops(scope, count)))
    if (values != np.floor(values)).any():
        raise InputError(
            f"The range of {loop.index} is missing or not in whole numbers: it ends at {describe(stop - 1)}."
        )
    values = np.maximum(values, 0)
    check_size(values.max(initial=0), f"The loop over {loop.index}")
    if values.size and values.min() != values.max():
        return count
    size = int(values.max(initial=0))
    if isinstance(count, Const):
        return Const(size)
    if isinstance(count, Ref) and not count.indices and size:
        return count
    return constants.add(f"n_{loop.index}" if free_indexes(count) else describe(count), size)


def place[S: Statement](statement: S, constants: ConstantsBuilder, resolve: Resolve) -> list[S]:
    """The statement over rectangular loops, with its target resolved. What it reads is left for later."""
    loops: tuple[Loop, ...] = ()
    values: dict[str, Expr] = {}
    for loop in statement.loops:
        start, stop = (resolve(substitute(end, values), loops) for end in (loop.start, loop.stop))
        new_loop = Loop(
            fresh(loop.index, {kept.index for kept in loops}), ZERO, _count(loop, start, stop, loops, constants)
        )
        values[loop.index] = Index(new_loop.index) + start
        if varying := used_loops(loops, new_loop.stop):
            coordinates = constants.points((*varying, new_loop))
            new_loop = constants.loop(new_loop.index, len(coordinates[new_loop.index]), f"n_{statement.target.name}")
            tables = constants.tables(new_loop, coordinates)
            values = {index: substitute(value, tables) for index, value in values.items()}
            loops = tuple(kept for kept in loops if kept not in varying)
        loops += (new_loop,)
        check_size(math.prod(constants.shape(loops)), f"The loop over {loop.index}")
        if not constants.size(new_loop):
            return []
    statement = statement.reindexed(loops, values)
    statement = statement.with_value(resolve_target(statement.value, loops, constants, resolve))
    # A single turn that the target does not use, as where a condition holds in every row, is no axis of it.
    once = [loop for loop in loops if constants.size(loop) == 1 and loop.index not in free_indexes(statement.value)]
    if once:
        loops = tuple(loop for loop in loops if loop not in once)
        statement = statement.reindexed(loops, {loop.index: ZERO for loop in once})
    subscripts = statement.target.indices[: len(loops)]
    if set(subscripts) == set(indexes_of(loops)):
        statement = replace(statement, loops=tuple(sorted(loops, key=lambda kept: subscripts.index(Index(kept.index)))))
    return split_by_length(statement, constants, target_only=True)


def resolve_target(value: Expr, scope: tuple[Loop, ...], constants: ConstantsBuilder, resolve: Resolve) -> Expr:
    if isinstance(value, Over):
        loops, body = from_zero(value, scope, constants, resolve)
        return Over(loops, resolve_target(body, scope + loops, constants, resolve))
    resolved = map_children(value, lambda index: resolve(index, scope))
    if not constants.is_data(*children(resolved)):
        raise InputError(f"The subscripts on the left of {describe(value)} must be data.")
    return resolved


def from_zero(
    array: Over, scope: tuple[Loop, ...], constants: ConstantsBuilder, resolve: Resolve
) -> tuple[tuple[Loop, ...], Expr]:
    """The loops of an inner array, from 0 and with indexes unlike those of `scope`, and its body in their terms."""
    loops: tuple[Loop, ...] = ()
    values: dict[str, Expr] = {}
    for loop in array.loops:
        start, stop = resolve(loop.start, scope), resolve(loop.stop, scope)
        index = fresh(loop.index, {enclosing.index for enclosing in scope + loops})
        loops += (Loop(index, ZERO, _count(loop, start, stop, scope, constants)),)
        values[loop.index] = Index(index) + start
    return loops, substitute(array.body, values)


def _ragged_lengths(expr: Expr, reduced: bool = False) -> list[Expr]:
    """The varying lengths of the arrays that are not simply reduced."""
    if isinstance(expr, Over) and is_ragged(expr) and not reduced:
        return [loop.stop for loop in expr.loops if free_indexes(loop.stop)]
    reduces = isinstance(expr, Call) and expr.function in REDUCTIONS
    return [length for child in children(expr) for length in _ragged_lengths(child, reduces)]


def split_by_length[S: Statement](statement: S, constants: ConstantsBuilder, *, target_only: bool = False) -> list[S]:
    """One statement for each length of a vector or matrix whose length varies from point to point."""
    exprs = (statement.value,) if target_only else statement.expressions()
    lengths = [length for expr in exprs for length in _ragged_lengths(expr)]
    if not lengths:
        return [statement]
    if not free_indexes(lengths[0]) <= {loop.index for loop in statement.loops}:
        raise InputError("A vector or matrix operation inside a sum must have the same size in every term.")
    sizes: Array = np.maximum(constants.at(lengths[0], constants.points(statement.loops)), 0)
    if len(distinct := np.unique(sizes)) > MAX_LENGTHS:
        raise InputError(f"A vector here takes {len(distinct)} different lengths; the limit is {MAX_LENGTHS}.")
    pieces = []
    for size in distinct:
        fixed = _fix_length(statement, lengths[0], Const(int(size)))
        for piece in restrict(fixed, sizes == size, constants, statement.target.name):
            pieces += split_by_length(piece, constants, target_only=target_only)
    return pieces


def _fix_length[S: Statement](statement: S, varying: Expr, size: Const) -> S:
    def fix(expr: Expr) -> Expr:
        return size if expr == varying else map_children(expr, fix)

    return statement.map(fix).with_value(fix(statement.value))
