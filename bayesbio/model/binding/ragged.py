"""Reductions whose length varies from point to point, rewritten over rectangular arrays."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..ir.expressions import (
    ZERO,
    Call,
    Expr,
    Index,
    Loop,
    Over,
    Pick,
    call,
    free_indexes,
    fresh,
    indexes_of,
    map_children,
    substitute,
    used_loops,
)
from ..tables.functions import maximum, minimum, where

if TYPE_CHECKING:
    from .constants import ConstantsBuilder

IDENTITY = {"sum": 0, "prod": 1, "max": -math.inf, "min": math.inf, "logsumexp": -math.inf}


def is_ragged(expr: Expr) -> bool:
    return isinstance(expr, Over) and any(free_indexes(loop.stop) for loop in expr.loops)


def rectangular(expr: Expr, loops: tuple[Loop, ...], constants: ConstantsBuilder, *, stepwise: bool = False) -> Expr:
    """`stepwise` says that only one point of the outer loops is computed at a time, as in a recurrence."""
    match expr:
        case Call(reduction, (Over((loop,), body) as terms,)) if is_ragged(terms):
            outer = used_loops(loops, loop.stop)
            counts = np.maximum(constants.evaluate(loop.stop, outer).data, 0)
            longest = constants.loop(loop.index, int(counts.max()), f"most_{loop.index}")
            if not counts.any():
                return call("add", IDENTITY[reduction], 0)
            if reduction != "sum" or stepwise:
                expr = call(reduction, _padded(loop, longest, body, IDENTITY[reduction], outer, constants))
            elif free_indexes(body).isdisjoint(enclosing.index for enclosing in outer):
                expr = Pick(call("cumsum", Over((longest,), body)), (maximum(loop.stop, 1) - 1,))
                expr = expr if counts.all() else where(loop.stop > 0, expr, 0)
            else:
                expr = _segments(loop, body, outer, {enclosing.index for enclosing in loops}, constants)
        case Over(inner, body):
            return Over(inner, rectangular(body, loops + inner, constants, stepwise=stepwise))
    return map_children(expr, lambda child: rectangular(child, loops, constants, stepwise=stepwise))


def _segments(loop: Loop, body: Expr, outer: tuple[Loop, ...], taken: set[str], constants: ConstantsBuilder) -> Expr:
    coordinates = constants.points((*outer, loop))
    shape = constants.shape(outer)
    flat = constants.loop(fresh("term", taken), len(coordinates[loop.index]), "n_terms")
    segment_ids = np.ravel_multi_index([coordinates[enclosing.index] for enclosing in outer], shape)
    count = outer[0].stop if len(outer) == 1 else constants.add("n_segments", math.prod(shape))
    terms = Over((flat,), substitute(body, constants.tables(flat, coordinates)))
    sums = call("segment_sum", terms, Over((flat,), constants.add("segment", segment_ids, Index(flat.index))), count)
    return Pick(sums, (constants.add("segment", np.arange(math.prod(shape)).reshape(shape), *indexes_of(outer)),))


def _padded(
    loop: Loop, longest: Loop, body: Expr, identity: float, outer: tuple[Loop, ...], constants: ConstantsBuilder
) -> Over:
    """Padding repeats a real term and masks it, so that nothing undefined is ever computed."""
    counts = constants.evaluate(loop.stop, outer).data
    substitutions: dict[str, Expr] = {}
    if (counts <= 0).any():
        donor = np.argwhere(counts > 0)[0]
        substitutions = {
            enclosing.index: where(loop.stop > 0, Index(enclosing.index), int(position))
            for enclosing, position in zip(outer, donor, strict=True)
        }
    substitutions[loop.index] = maximum(minimum(Index(loop.index), loop.stop - 1), ZERO)
    return Over((longest,), where(Index(loop.index) < loop.stop, substitute(body, substitutions), identity))
