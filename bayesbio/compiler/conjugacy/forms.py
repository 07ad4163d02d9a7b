"""Reads an expression, at many points at once, as a power of one parameter or as a linear function of several.

Parameters are known by number: the elements of all of them, one after another. Deterministic variables and choices
that the data make are looked through point by point, so the names and pieces of a model do not matter.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...model.binding.bound import Bound
from ...model.binding.constants import Coordinates
from ...model.ir.expressions import Call, Expr, Loop, Over, Ref, call
from ...model.ir.statements import Define
from ...numerics.arrays import Array

MAX_TERMS = 20_000_000  # in the sums of one statement
POINT = "@at"  # a coordinate that all points have, so that they can be counted even outside any loop


class NotConjugate(Exception):
    """The model has no closed form that is known here."""


def require(condition: object) -> None:
    if not np.all(condition):  # type: ignore[call-overload]
        raise NotConjugate


def count(points: Coordinates) -> int:
    return len(points[POINT])


def subset(points: Coordinates, rows: Array) -> Coordinates:
    return {index: values[rows] for index, values in points.items()}


class Monomial(NamedTuple):
    """`factor * parameter ** power` at each point. Where it is constant, the parameter is -1 and the power 0."""

    factor: Array
    parameter: Array
    power: Array

    def times(self, other: Monomial) -> Monomial:
        require((self.parameter == other.parameter) | (self.parameter < 0) | (other.parameter < 0))
        return Monomial(
            self.factor * other.factor, np.maximum(self.parameter, other.parameter), self.power + other.power
        )

    def raised(self, power: Array | float) -> Monomial:
        return Monomial(self.factor**power, self.parameter, self.power * power)


class Linear(NamedTuple):
    """At each point, `offset` plus `slope * parameter` for every entry whose `row` is that point."""

    offset: Array
    row: Array = np.zeros(0, int)
    parameter: Array = np.zeros(0, int)
    slope: Array = np.zeros(0)

    def plus(self, other: Linear) -> Linear:
        return Linear(self.offset + other.offset, *map(np.concatenate, zip(self[1:], other[1:], strict=True)))

    def scaled(self, factor: Array | float) -> Linear:
        factors = np.broadcast_to(factor, self.offset.shape)
        return Linear(self.offset * factors, self.row, self.parameter, self.slope * factors[self.row])

    def gathered(self, rows: Array, size: int) -> Linear:
        """Each point added into its row of `size` new ones."""
        return Linear(np.bincount(rows, self.offset, size), rows[self.row], self.parameter, self.slope)


class Reader:
    """Every parameter of `bound` is a whole array, as after the necessary rewrites."""

    def __init__(self, bound: Bound) -> None:
        self.bound, self.is_data = bound, bound.constants.is_data
        self.numbers: dict[str, Array] = {}  # of each parameter's elements, in its shape
        self.size = 0
        for statement in filter(bound.is_parameter, bound.statements):
            require(bound.is_whole(statement))
            shape = bound.shapes[statement.target.name]
            self.numbers[statement.target.name] = np.arange(self.size, self.size + math.prod(shape)).reshape(shape)
            self.size += math.prod(shape)

    def points(self, loops: tuple[Loop, ...]) -> Coordinates:
        return self.within(loops, {POINT: np.zeros(1, int)})[0]

    def within(self, loops: tuple[Loop, ...], points: Coordinates) -> tuple[Coordinates, Array]:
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

    def data(self, expr: Expr, points: Coordinates) -> Array:
        require(self.is_data(expr))
        return self.bound.constants.at(expr, points) if count(points) else np.zeros(0)

    def elements(self, ref: Ref, points: Coordinates) -> Array:
        """Flat positions in the variable."""
        positions = [self.data(index, points).astype(int) for index in ref.indices]
        shape = self.bound.shapes[ref.name]
        return np.asarray(np.ravel_multi_index(positions, shape)) if shape else np.zeros(count(points), int)

    def parameters(self, ref: Ref, points: Coordinates) -> Array:
        return np.asarray(self.numbers[ref.name].ravel()[self.elements(ref, points)])

    def cases(self, expr: Expr, points: Coordinates) -> Iterator[tuple[Expr, Coordinates, Array]]:
        """What a deterministic variable or a choice stands for, with its own points and the rows where it does."""
        match expr:
            case Call("where", (test, yes, no)):
                chosen = self.data(test, points) != 0
                for branch, rows in ((yes, np.flatnonzero(chosen)), (no, np.flatnonzero(~chosen))):
                    if len(rows):
                        yield branch, subset(points, rows), rows
            case Ref(name, _) if name in self.bound.dependencies.owner:
                dependencies, elements = self.bound.dependencies, self.elements(expr, points)
                owners = dependencies.owner[name][elements]
                for number in sorted(set(owners.tolist())):
                    define, rows = self.bound.statements[number], np.flatnonzero(owners == number)
                    if number < 0 or not isinstance(define, Define) or number in dependencies.opaque:
                        raise NotConjugate
                    at = dependencies.point[name][elements[rows]]
                    yield define.expr, subset(self.points(define.loops), at), rows
            case _:
                raise NotConjugate

    def monomial(self, expr: Expr, points: Coordinates) -> Monomial:
        """It holds for positive values of the parameter."""
        size = count(points)
        if self.is_data(expr):
            return Monomial(self.data(expr, points), np.full(size, -1), np.zeros(size))
        match expr:
            case Ref(name, _) if name in self.numbers:
                return Monomial(np.ones(size), self.parameters(expr, points), np.ones(size))
            case Call("multiply", (left, right)):
                return self.monomial(left, points).times(self.monomial(right, points))
            case Call("divide", (left, right)):
                return self.monomial(left, points).times(self.monomial(right, points).raised(-1.0))
            case Call("sqrt", (base,)):
                return self.monomial(base, points).raised(0.5)
            case Call("power", (base, power)):
                return self.monomial(base, points).raised(self.data(power, points))
            case Call("exp", (Call("log", (inner,)),)):
                return self.monomial(inner, points)
            case Call("exp", (Call("add", (left, right)),)):
                return self.monomial(call("exp", left) * call("exp", right), points)
        exponential = isinstance(expr, Call) and expr.function == "exp"
        whole = Monomial(np.empty(size), np.empty(size, int), np.empty(size))
        for part, case_points, rows in self.cases(
            expr.args[0] if isinstance(expr, Call) and exponential else expr, points
        ):
            case_monomial = self.monomial(call("exp", part) if exponential else part, case_points)
            whole.factor[rows], whole.parameter[rows], whole.power[rows] = case_monomial
        return whole

    def linear(self, expr: Expr, points: Coordinates) -> Linear:
        size = count(points)
        if self.is_data(expr):
            return Linear(self.data(expr, points))
        match expr:
            case Ref(name, _) if name in self.numbers:
                return Linear(np.zeros(size), np.arange(size), self.parameters(expr, points), np.ones(size))
            case Call("add", (left, right)):
                return self.linear(left, points).plus(self.linear(right, points))
            case Call("subtract", (left, right)):
                return self.linear(left, points).plus(self.linear(right, points).scaled(-1))
            case Call("negative", (inner,)):
                return self.linear(inner, points).scaled(-1)
            case Call("sum", (Over(loops, body),)):
                inside, rows = self.within(loops, points)
                return self.linear(body, inside).gathered(rows, size)
        if scaling := self.scaling(expr):
            return self.linear(scaling[0], points).scaled(self.data(scaling[1], points))
        whole = Linear(np.zeros(size))
        for part, case_points, rows in self.cases(expr, points):
            whole = whole.plus(self.linear(part, case_points).gathered(rows, size))
        return whole

    def scaling(self, expr: Expr) -> tuple[Expr, Expr] | None:
        """Something, and the data that it is multiplied by."""
        match expr:
            case Call("multiply", (left, right)) if self.is_data(left) or self.is_data(right):
                return (right, left) if self.is_data(left) else (left, right)
            case Call("divide", (left, right)) if self.is_data(right):
                return left, 1 / right
        return None
