"""Sums over a change point in linear time.

    before:  k ~ Categorical(p); y[t] ~ Poisson(early if t <= k else late)
    after:   log weight of k = sum_{t <= k} log Poisson(y[t] | early) + sum_{t > k} log Poisson(y[t] | late)

If the state enters each term only through one comparison, such as `year <= change`, then with the points in order
every state splits them into those before and those after, and its sum is read off two cumulative sums.
"""

import math

import numpy as np

from ....model.binding.constants import ConstantsBuilder
from ....model.ir.expressions import (
    Call,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Pick,
    call,
    free_indexes,
    map_children,
    substitute,
    walk,
)
from ....model.tables.functions import where

_INEQUALITIES = ("less", "less_equal", "greater", "greater_equal")


def sum_by_threshold(
    expr: Expr, loops: tuple[Loop, ...], states: Loop, constants: ConstantsBuilder, hint: str
) -> Expr | None:
    """The sum of `expr` over `loops` in the current state, or None if it has not that form."""
    loop_indexes = {loop.index for loop in loops}
    tests = {
        node
        for node in walk(expr)
        if isinstance(node, Call) and node.function in _INEQUALITIES and states.index in free_indexes(node)
        if free_indexes(node) - {states.index} <= loop_indexes
        and free_indexes(node) & loop_indexes
        and constants.is_data(node)
    }
    if len(tests) != 1 or not all(_separates(side, states.index) for test in tests for side in test.args):
        return None
    (test,) = tests
    holding, failing = (_replaced(expr, test, Const(value)) for value in (1, 0))
    if states.index in free_indexes(holding, failing):
        return None
    coordinates = constants.points(loops)
    gap = constants.at(substitute(test.args[0] - test.args[1], {states.index: Const(0)}), coordinates)
    order = np.argsort(gap if test.function.startswith("less") else -gap, kind="stable")
    # In this order the test holds for a leading run of points. Bisection finds its length in every state at once.
    low, high = np.zeros(constants.size(states), int), np.full(constants.size(states), len(order))
    for _ in range(math.ceil(math.log2(len(order) + 1))):
        middle = np.minimum((low + high) // 2, len(order) - 1)
        at = {index: values[order[middle]] for index, values in coordinates.items()}
        holds = constants.at(test, at | {states.index: np.arange(len(middle))}) > 0
        low, high = np.where(holds, middle + 1, low), np.where(holds, high, np.minimum(middle, high))
    flat = loops[0] if len(loops) == 1 else constants.loop(loops[0].index, len(order), "n_terms")

    def leading(terms: Expr, points: np.ndarray, counts: np.ndarray, side: str) -> Expr:
        word = "ordered" if side == "before" else "reversed"
        tables = {
            index: constants.add(word, values[points], Index(flat.index)) for index, values in coordinates.items()
        }
        ordered = terms if len(loops) == 1 and (np.diff(points) > 0).all() else substitute(terms, tables)
        last = constants.add(f"{hint}_{side}", np.maximum(counts - 1, 0), Index(states.index))
        running = Pick(call("cumsum", Over((flat,), ordered)), (last,))
        return (
            running
            if counts.all()
            else where(constants.add(f"any_{side}", counts > 0, Index(states.index)), running, 0)
        )

    return leading(holding, order, low, "before") + leading(failing, order[::-1], len(order) - low, "after")


def _separates(expr: Expr, state: str) -> bool:
    """Whether `expr` is a function of the state plus a function of the point, so that all states share one order."""
    if state not in (used := free_indexes(expr)) or used == {state}:
        return True
    return (
        isinstance(expr, Call)
        and expr.function in ("add", "subtract", "negative")
        and all(_separates(a, state) for a in expr.args)
    )


def _replaced(expr: Expr, old: Expr, new: Const) -> Expr:
    match new if expr == old else map_children(expr, lambda child: _replaced(child, old, new)):
        case Call("where", (Const(test), yes, no)):
            return yes if test else no
        case changed:
            return changed
