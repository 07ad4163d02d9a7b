"""Takes the linear predictors out of an expression, so that each costs one matrix product for many draws."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np

from ...compiler.structure.affine import Product, linear_parts, summands
from ...model.binding.constants import Constants
from ...model.evaluation.evaluator import DRAW, Evaluator
from ...model.ir.expressions import (
    ONE,
    ZERO,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Ref,
    children,
    free_indexes,
    map_children,
    substitute,
)
from ...model.tables.functions import total
from ...numerics.arrays import Array
from .covariates import patterns

UNIT = "@unit"  # the index of what is averaged over: the distinct rows, or the cells of a grid
WIDE = 12  # columns. A wider term is usually a factor, whose few distinct rows are then worked out once


def data_columns(expr: Expr, constants: Constants, index: str = UNIT) -> Iterator[Expr]:
    """The parts of `expr` that are data, and through which alone it depends on the index."""
    if index not in (indexes := free_indexes(expr)):
        return
    if indexes == {index} and isinstance(expr, Index | Ref) and constants.is_data(expr):
        yield expr
    else:
        for child in children(expr):
            yield from data_columns(child, constants, index)


def _summed(term: Product) -> Expr:
    return reduce(lambda inner, loop: total(Over((loop,), inner)), reversed(term.loops), term.coefficient * term.atom)


class LinearPredictor:
    """A sum of terms, most of which are a column of data times a coefficient."""

    def __init__(self, terms: list[Product], constants: Constants, count: int) -> None:
        self.count = count
        self._constants = constants
        self.columns = [column for term in terms for column in data_columns(_summed(term), constants)]
        separable = [term for term in terms if UNIT not in free_indexes(term.atom)]
        self._others = [_summed(term) for term in terms if UNIT in free_indexes(term.atom)]
        self._narrow = [term for term in separable if self._width(term) <= WIDE]
        self._design = np.empty((sum(map(self._width, self._narrow)), count))
        start = 0
        for term in self._narrow:
            self._design[start : (start := start + self._width(term))] = self._columns(term, np.arange(count))
        self._wide = []
        for term in (term for term in separable if self._width(term) > WIDE):
            every = {UNIT: np.arange(count)}
            columns = [constants.at(column, every) for column in data_columns(term.coefficient, constants)]
            first, codes = patterns(columns, count)
            self._wide.append((term, self._columns(term, first), codes))

    def _width(self, term: Product) -> int:
        return math.prod(self._constants.shape(term.loops))

    def _columns(self, term: Product, units: Array) -> Array:
        evaluator = Evaluator({**self._constants.arrays, "@chosen": units})
        sizes = evaluator.sizes((*term.loops, Loop(UNIT, ZERO, Const(len(units)))), {})
        columns = substitute(term.coefficient, {UNIT: Ref("@chosen", (Index(UNIT),))})
        return np.reshape(evaluator.spread(evaluator.evaluate(columns, sizes), sizes), (-1, len(units)))

    @staticmethod
    def _coefficients(term: Product, evaluator: Evaluator) -> Array:
        sizes = evaluator.sizes(term.loops)
        return np.reshape(evaluator.spread(evaluator.evaluate(term.atom, sizes), sizes), (evaluator.batch, -1))

    def values(self, evaluator: Evaluator) -> Array:
        """By draw and unit."""
        coefficients = [self._coefficients(term, evaluator) for term in self._narrow]
        values: Array = np.hstack([np.zeros((evaluator.batch, 0)), *coefficients]) @ self._design
        for term, columns, codes in self._wide:
            values += (self._coefficients(term, evaluator) @ columns)[:, codes]
        sizes = {DRAW: evaluator.batch, UNIT: self.count}
        for other in self._others:
            values += evaluator.align(evaluator.evaluate(other, sizes), tuple(sizes))
        return values


def without_predictors(expr: Expr, constants: Constants, count: int) -> tuple[Expr, dict[str, LinearPredictor]]:
    """The expression with a name in place of each linear predictor, and the predictors by those names."""
    predictors: dict[tuple[Product, ...], str] = {}

    def is_atom(part: Expr) -> bool:
        return UNIT not in free_indexes(part) or not summands(part, constants.is_data)

    def is_of_unit(term: Product) -> bool:
        """Whether it varies only with the draw and the unit."""
        return free_indexes(_summed(term)) <= {UNIT}

    def is_slope(term: Product) -> bool:
        if UNIT in free_indexes(term.atom):
            return isinstance(term.atom, Ref)
        return UNIT in free_indexes(term.coefficient)

    def change(node: Expr) -> Expr:
        if UNIT not in free_indexes(node) or constants.is_data(node):
            return node
        terms = linear_parts(node, constants.is_data, is_atom) or []
        taken = tuple(filter(is_of_unit, terms))
        is_multiple = len(terms) == 1 and not terms[0].loops and terms[0].coefficient == ONE
        if is_multiple or not any(map(is_slope, taken)):
            return map_children(node, change)
        name = predictors.setdefault(taken, f"@predictor{len(predictors)}")
        rest = (map_children(_summed(term), change) for term in terms if not is_of_unit(term))
        return reduce(add, rest, Ref(name))

    changed = change(expr)
    return changed, {name: LinearPredictor(list(terms), constants, count) for terms, name in predictors.items()}
