"""Evaluates sufficient statistics at every point of a statement, where all that is not a parameter is data.

    m[i] = rate[g[i]] * e[i]; y[i] ~ Poisson(m[i])     gives, for each i,     y[i] * log(#g[i])  -  e[i] * #g[i]

Parameters are known by number: the elements of all of them, one after another. Deterministic variables and choices
that the data make are looked through point by point, so the names and pieces of a model do not matter.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...model.binding.bound import Bound
from ...model.binding.constants import Coordinates
from ...model.ir.expressions import (
    ONE,
    Call,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Ref,
    call,
    free_indexes,
    map_children,
    substitute,
    walk_scoped,
)
from ...model.ir.statements import Define, Draw
from ...model.tables.densities import family_of, support
from ...numerics.arrays import Array
from .statistics import (
    CONSTANT,
    LINEAR,
    LOG,
    MAX_TERMS,
    Expansion,
    NotConjugate,
    Statistic,
    Term,
    density_summands,
    guarded_by_weights,
    product,
    require,
)

POINT = "@at"  # a coordinate that all points have, so that they can be counted even outside any loop
MOST_PRODUCTS = 16  # a product of long sums is never linear or a single power

type Points = Coordinates


def count(points: Points) -> int:
    return len(points[POINT])


def subset(points: Points, rows: Array) -> Points:
    return {index: values[rows] for index, values in points.items()}


class Monomial(NamedTuple):
    """`factor * parameter ** power` at each point. Where it is constant, the parameter is -1 and the power 0."""

    factor: Array
    parameter: Array
    power: Array

    def raised(self, power: Array | float) -> Monomial:
        return Monomial(self.factor**power, self.parameter, self.power * power)


class Linear(NamedTuple):
    """At each point, `offset` plus `slope * parameter` for every entry whose `row` is that point."""

    offset: Array
    row: Array = np.zeros(0, int)
    parameter: Array = np.zeros(0, int)
    slope: Array = np.zeros(0)

    def scaled(self, factor: Array | float) -> Linear:
        factors = np.broadcast_to(factor, self.offset.shape)
        return Linear(self.offset * factors, self.row, self.parameter, self.slope * factors[self.row])


class Weighted(NamedTuple):
    """`weight * statistic(parameter)`, added to the points `row`."""

    row: Array
    weight: Array
    statistic: Statistic
    parameter: Array


class Remainder(NamedTuple):
    """`weight * expr`, added to the points `row`. The expression is data, or is not a sufficient statistic."""

    row: Array
    weight: Array
    expr: Expr
    points: Points


class Reader:
    """Every parameter of `bound` is a whole array, as after the necessary rewrites."""

    def __init__(self, bound: Bound) -> None:
        self.bound, self.is_data = bound, bound.constants.is_data
        self.priors = [s for s in bound.statements if isinstance(s, Draw) and bound.is_parameter(s)]
        self.numbers: dict[str, Array] = {}  # of each parameter's elements, in its shape
        self.size = 0
        for prior in self.priors:
            require(bound.is_whole(prior))
            shape = bound.shapes[prior.target.name]
            self.numbers[prior.target.name] = np.arange(self.size, self.size + math.prod(shape)).reshape(shape)
            self.size += math.prod(shape)
        self.lower, self.upper = np.repeat([[-np.inf], [np.inf]], self.size, axis=1)
        for prior in self.priors:
            for ends, end in zip((self.lower, self.upper), support(prior.distribution), strict=True):
                if end is not None:
                    ends[self.numbers[prior.target.name].ravel()] = self.data(
                        end, self.points(prior.loops + prior.event)
                    )
        positive = {name for name, numbers in self.numbers.items() if (self.lower[numbers] >= 0).all()}
        simplexes = {s.target.name for s in self.priors if family_of(s.distribution).constraint == "simplex"}
        moving = set(bound.dependencies.owner)
        self._expansion = Expansion(bound, self.numbers, moving, positive, simplexes, MOST_PRODUCTS)

    def points(self, loops: tuple[Loop, ...]) -> Points:
        return self.within(loops, {POINT: np.zeros(1, int)})[0]

    def within(self, loops: tuple[Loop, ...], points: Points) -> tuple[Points, Array]:
        """The points of inner loops, and the outer point that each belongs to."""
        rows = np.arange(count(points))
        for loop in loops:
            start, stop = (self.data(end, points).astype(int) for end in (loop.start, loop.stop))
            lengths = np.maximum(stop - start, 0)
            require(lengths.sum() <= MAX_TERMS)
            outer = np.repeat(np.arange(len(lengths)), lengths)
            index = np.arange(len(outer)) + (start + lengths - np.cumsum(lengths))[outer]
            points, rows = subset(points, outer) | {loop.index: index}, rows[outer]
        return points, rows

    def data(self, expr: Expr, points: Points) -> Array:
        require(self.is_data(expr))
        return self.bound.constants.at(expr, points) if count(points) else np.zeros(0)

    def elements(self, ref: Ref, points: Points) -> Array:
        """Flat positions in the variable."""
        positions = [self.data(index, points).astype(int) for index in ref.indices]
        shape = self.bound.shapes[ref.name]
        return np.asarray(np.ravel_multi_index(positions, shape)) if shape else np.zeros(count(points), int)

    def parameters(self, ref: Ref, points: Points) -> Array:
        return np.asarray(self.numbers[ref.name].ravel()[self.elements(ref, points)])

    def terms(self, expr: Expr, points: Points, weight: Array) -> Iterator[Weighted | Remainder]:
        """`weight * expr` at each point, as a sum."""
        row = np.arange(count(points))
        if self.is_data(expr):
            yield Remainder(row, weight, expr, points)
        elif parts := density_summands(expr, self.is_data):
            for part in parts:
                inside, rows = self.within(part.loops, points)
                factor = 1 if part.coefficient == ONE else self.data(part.coefficient, inside)
                yield from self._terms_at(rows, part.operand, inside, weight[rows] * factor)
        elif guarded := guarded_by_weights(expr):
            inside, rows = self.within(guarded[0].loops, points)
            shares = self.monomial(guarded[0].body, inside)
            require(shares.factor >= 0)
            varying = shares.parameter >= 0  # these must be positive, as they must be under a log
            yield Weighted(rows[varying], np.zeros(varying.sum()), LOG, shares.parameter[varying])
            yield from self.terms(guarded[1], points, weight)
        elif choice := next((node for node, inner in walk_scoped(expr) if not inner and self._is_choice(node)), None):
            for meaning, case_points, rows in self._cases(choice, points):
                yield from self._terms_at(rows, _replaced(expr, choice, meaning), case_points, weight[rows])
        else:
            try:
                evaluated = [self._evaluated(term, points, weight) for term in self._expansion.terms(expr)]
            except NotConjugate:
                yield Remainder(row, weight, expr, points)
            else:
                yield from evaluated

    def _terms_at(self, rows: Array, expr: Expr, points: Points, weight: Array) -> Iterator[Weighted | Remainder]:
        return (term._replace(row=rows[term.row]) for term in self.terms(expr, points, weight))

    def _evaluated(self, term: Term, points: Points, weight: Array) -> Weighted:
        require(term.is_single)
        known = self.data(product(term.known, term.number), points)
        require(np.isfinite(known) | (np.isinf(known) & (weight == 0)))
        row, weight = np.arange(count(points)), np.where(weight == 0, 0, weight * known)
        elements = [self.parameters(base, points) for base in term.unknown if isinstance(base, Ref)]
        if len(elements) == len(term.unknown) > 1:  # different subscripts may still read one element
            require(np.equal(elements, elements[0]).all() and sum(term.unknown.values()))
            return Weighted(row, weight, Statistic("power", sum(term.unknown.values())), elements[0])
        statistic, read = term.statistic
        require(statistic.function in ("power", "log", "log1m"))
        return Weighted(row, weight, statistic, self.parameters(read[0], points) if read else np.full(len(row), -1))

    def _is_choice(self, expr: Expr) -> bool:
        """Whether it takes different forms at different points."""
        match expr:
            case Ref(name, _):
                return name in self.bound.dependencies.owner and name not in self.numbers
            case Call("where", (test, _, _)):
                return self.is_data(test) and not self.is_data(expr)
            case Call("power", (base, power)):
                return self.is_data(power) and bool(free_indexes(power)) and not self.is_data(base)
        return False

    def _cases(self, choice: Expr, points: Points) -> Iterator[tuple[Expr, Points, Array]]:
        """Each form that a choice takes, with the points and the rows at which it does."""
        match choice:
            case Call("where", (test, yes, no)):
                for holds, rows in _grouped(self.data(test, points) != 0):
                    yield yes if holds else no, subset(points, rows), rows
            case Call("power", (base, power)):
                for value, rows in _grouped(self.data(power, points)):
                    yield call("power", base, Const(value)), subset(points, rows), rows
            case Ref(name, _):
                dependencies, elements = self.bound.dependencies, self.elements(choice, points)
                for number, rows in _grouped(dependencies.owner[name][elements]):
                    define = self.bound.statements[number]
                    if number < 0 or not isinstance(define, Define) or number in dependencies.opaque:
                        raise NotConjugate
                    there = subset(self.points(define.loops), dependencies.point[name][elements[rows]])
                    renamed = {loop.index: f"@{len(points)}{loop.index}" for loop in define.loops}
                    yield (
                        substitute(define.expr, {old: Index(new) for old, new in renamed.items()}),
                        subset(points, rows) | {new: there[old] for old, new in renamed.items()},
                        rows,
                    )

    def _powers(self, expr: Expr, points: Points) -> Iterator[Weighted]:
        for term in self.terms(expr, points, np.ones(count(points))):
            if isinstance(term, Remainder):
                values = term.weight * self.data(term.expr, term.points)
                term = Weighted(term.row, values, CONSTANT, np.full(len(values), -1))
            require(term.statistic.function == "power")
            yield term

    def monomial(self, expr: Expr, points: Points) -> Monomial:
        size = count(points)
        whole, terms = Monomial(np.zeros(size), np.full(size, -1), np.zeros(size)), np.zeros(size, int)
        for row, weight, statistic, parameter in self._powers(expr, points):
            terms += np.bincount(row, minlength=size)
            require(terms <= 1)
            whole.factor[row], whole.parameter[row], whole.power[row] = weight, parameter, statistic.power
        return whole

    def linear(self, expr: Expr, points: Points) -> Linear:
        offset = np.zeros(count(points))
        entries = [Linear(offset)[1:]]
        for row, weight, statistic, parameter in self._powers(expr, points):
            if statistic == CONSTANT:
                offset += np.bincount(row, weight, len(offset))
            else:
                require(statistic == LINEAR)
                entries.append((row, parameter, weight))
        return Linear(offset, *map(np.concatenate, zip(*entries, strict=True)))


def _grouped(values: Array) -> Iterator[tuple[Any, Array]]:
    """Each distinct value, and the rows that have it."""
    require(~np.isnan(values))
    return ((value, np.flatnonzero(values == value)) for value in np.unique(values).tolist())


def _replaced(expr: Expr, old: Expr, new: Expr) -> Expr:
    """Not inside inner loops, where the same subscripts may mean other points."""
    if expr == old:
        return new
    return expr if isinstance(expr, Over) else map_children(expr, lambda child: _replaced(child, old, new))
