"""Units: the element of a group-level parameter on which each point of a statement depends, and sums by unit."""

import math
from collections.abc import Container

import numpy as np

from ...model.binding.bound import Bound, Draft
from ...model.binding.constants import Constants
from ...model.ir.expressions import ZERO, Expr, Index, Loop, Over, Ref, fresh, indexes_of, substitute, walk
from ...model.ir.statements import Define, Statement
from ...model.tables.functions import total
from ...numerics.arrays import Array

type Axes = tuple[int, ...]
type Positions = dict[int, list[Array | None]]


class Units:
    """`units[name][number]` has, for each axis of a parameter, the position that each point of a statement reads.

    It is None for an axis along which some point reads several positions, or none. Definitions are looked through,
    unless they are opaque. The parameter's prior also counts as reading the elements that it draws.
    """

    def __init__(self, bound: Bound) -> None:
        self.bound = bound
        self._positions: dict[str, Positions] = {}

    def __getitem__(self, name: str) -> Positions:
        if name not in self._positions:
            statements, dependencies = self.bound.statements, self.bound.dependencies
            passing = {n for n, s in enumerate(statements) if isinstance(s, Define)} - dependencies.opaque
            positions = self._positions[name] = {}
            for places in np.indices(self.bound.shapes[name], float):
                ends = extremes_read(name, places.ravel(), self.bound, passing)
                for number in (n for n in dependencies.writes if statements[n].target.name == name):
                    drawn, (least, largest) = (
                        places.ravel()[dependencies.writes[number]],
                        ends.get(number, (np.inf, -np.inf)),
                    )
                    ends[number] = np.minimum(least, drawn.min(axis=1)), np.maximum(largest, drawn.max(axis=1))
                for number, (least, largest) in ends.items():
                    positions.setdefault(number, []).append(least.astype(int) if (least == largest).all() else None)
        return self._positions[name]

    def shape(self, name: str, axes: Axes) -> tuple[int, ...]:
        return tuple(self.bound.shapes[name][axis] for axis in axes)

    def of(self, name: str, axes: Axes, number: int) -> Array | None:
        """The flat position along some axes."""
        positions = [each for axis in axes if (each := self[name][number][axis]) is not None]
        return (
            np.asarray(np.ravel_multi_index(positions, self.shape(name, axes)))
            if 0 < len(axes) == len(positions)
            else None
        )


def extremes_read(name: str, marks: Array, bound: Bound, passing: Container[int]) -> dict[int, tuple[Array, Array]]:
    """For each statement that reads a variable, the least and the largest mark of the elements that each point reads.

    Reading goes on through the statements `passing`. A NaN marks nothing, and a point with no marks has inf and -inf.
    """
    negated, largest = (
        bound.dependencies.forward(
            {name: np.where(np.isnan(marks), -np.inf, sign * marks)}, -np.inf, passing.__contains__
        )
        for sign in (-1, 1)
    )
    return {number: (-negated[number], ends) for number, ends in largest.items() if np.isfinite(ends).any()}


def unused_index(hint: str, bound: Bound) -> Index:
    taken = {loop.index for statement in bound.statements for loop in statement.loops}
    for expr in (expr for s in bound.statements for expr in (s.value, *s.expressions())):
        for node in walk(expr):
            taken |= {loop.index for loop in node.loops} if isinstance(node, Over) else set()
    return Index(fresh(hint, taken))


def unit_of(effect: Ref, term: Statement, bound: Bound) -> Array:
    """The flat position of the effect that each point of `term` reads, along as many axes as it has subscripts."""
    coordinates = bound.constants.points(term.loops)
    positions = [bound.constants.at(index, coordinates).astype(int) for index in effect.indices]
    return np.asarray(np.ravel_multi_index(positions, bound.shapes[effect.name][: len(positions)]))


def sum_all(expr: Expr, loops: tuple[Loop, ...]) -> Expr:
    for loop in reversed(loops):
        expr = total(Over((loop,), expr))
    return expr


def sum_by_unit(expr: Expr, loops: tuple[Loop, ...], units: Array, batch: tuple[Loop, ...], bound: Draft) -> Expr:
    """The sum of `expr` over the points of `loops` whose unit is the current point of `batch`."""
    constants, sizes = bound.constants, bound.constants.shape(batch)
    if (axes := _unit_loops(loops, units, sizes, constants)) is not None:
        summed = sum_all(expr, tuple(loop for loop in loops if loop.index not in axes))
        return substitute(summed, {index: Index(batch[axis].index) for index, axis in axes.items()})
    order, counts = np.argsort(units, kind="stable"), np.bincount(units, minlength=math.prod(sizes))
    term, here = unused_index("term", bound), indexes_of(batch)
    start = constants.add("start", (np.cumsum(counts) - counts).reshape(sizes), *here)
    stop = (
        constants.add("count", counts.reshape(sizes), *here) if np.ptp(counts) else constants.add("n_each", counts[0])
    )
    points = {index: constants.look_up(index, at[order], start + term) for index, at in constants.points(loops).items()}
    return total(Over((Loop(term.name, ZERO, stop),), substitute(expr, points)))


def _unit_loops(
    loops: tuple[Loop, ...], units: Array, sizes: tuple[int, ...], constants: Constants
) -> dict[str, int] | None:
    """The loops that are simply the axes of the units, if all those axes are among them."""
    coordinates, axis_of_index = constants.points(loops), dict[str, int]()
    for axis, wanted in enumerate(np.unravel_index(units, sizes) if sizes else ()):
        same = (loop.index for loop in loops if loop.index not in axis_of_index and constants.size(loop) == sizes[axis])
        if (index := next((index for index in same if np.array_equal(coordinates[index], wanted)), None)) is None:
            return None
        axis_of_index[index] = axis
    return axis_of_index
