"""Finds the rows that a model cannot tell apart."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...model.binding.bound import Draft
from ...model.binding.constants import Constants
from ...model.binding.inline import inline
from ...model.binding.ragged import is_ragged
from ...model.ir.expressions import Expr, Loop, Over, free_indexes, used_loops, walk
from ...model.ir.statements import Statement
from ...numerics.arrays import Array

MAX_SIGNATURE = 50_000_000


@dataclass(frozen=True)
class Patterns:
    first: Array  # the first row of each pattern
    of_row: Array
    sizes: Array


def with_rows_inlined[S: Statement](statement: S, bound: Draft) -> S:
    """The statement with every per-row definition that it reads written out."""
    count = bound.count(statement)
    per_row = {name for name in bound.dependencies.owner if math.prod(bound.shapes[name]) >= count}
    return statement.map(lambda expr: inline(expr, statement.loops, bound, per_row))


def distinct_rows(blocks: list[Array], count: int, most: float) -> Patterns | None:
    """The distinct rows of some matrices side by side, or None if there are more than `most`."""
    # Sorting one random projection is far quicker than sorting rows. That equal keys mean equal rows is checked.
    key, rng = np.zeros(count), np.random.default_rng(0)
    for block in blocks:
        # An infinity, such as the log of an impossible count, must not drown the other columns.
        modest = np.nan_to_num(block, nan=math.e, posinf=math.pi, neginf=-math.pi).clip(-1e150, 1e150)
        key += np.einsum("ij,j->i", modest, rng.random(block.shape[1]))
    patterns = Patterns(*np.unique(key, return_index=True, return_inverse=True, return_counts=True)[1:])
    if len(patterns.first) > most:
        return None
    return (
        patterns
        if all(np.array_equal(block, block[patterns.first[patterns.of_row]], equal_nan=True) for block in blocks)
        else None
    )


def data_patterns(exprs: Iterable[Expr], loops: tuple[Loop, ...], constants: Constants, most: float) -> Patterns | None:
    """The points of `loops`, grouped by all the data that `exprs` read."""
    exprs, loop_indexes, count = list(exprs), {loop.index for loop in loops}, math.prod(constants.shape(loops))
    if any(is_ragged(node) for expr in exprs for node in walk(expr)):
        return None
    parts = {(part, used_loops(inner, part)): None for expr in exprs for part, inner in constants.data_parts(expr)}
    varying = [(part, inner) for part, inner in parts if free_indexes(part) & loop_indexes]
    if count * sum(math.prod(constants.shape(inner)) for _, inner in varying) > MAX_SIGNATURE:
        return None
    coordinates = constants.points(loops)
    blocks = [
        constants.at(Over(inner, part) if inner else part, coordinates).reshape(count, -1) for part, inner in varying
    ]
    return distinct_rows(blocks, count, most)
