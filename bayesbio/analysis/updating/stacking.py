"""The fitted data, followed by new data as further rows."""

from collections.abc import Collection, Mapping

import numpy as np

from ...errors import InputError
from ...inference.problem import Problem
from ...model.ir.expressions import Const, Index, Pick, Ref, Size, Table, names_read, walk
from ...model.ir.statements import EVENT, ROW, Draw, Statement
from ...numerics.arrays import Array
from ..event_times import ENTRY, TIME, UPPER
from ..freezing.changes import begins_with
from ..freezing.dimensions import Dimensions, length_of, references
from ..rows import per_row


def stacked(problem: Problem, outcomes: Collection[str], new: Mapping[str, Array]) -> dict[str, Array]:
    """The names in `new`, with the fitted values first. What has no rows must be the same in both."""
    relisted = (TIME, EVENT, ENTRY, UPPER)  # see for_all_rows
    if any(holds_list(s, ROW) for s in problem.declaration.statements if s.target.name not in relisted):
        raise InputError(
            "The model holds a list with a value for each fitted row, so it cannot take further rows. "
            "Fit all the data at once."
        )
    dimensions = Dimensions(problem.declaration, outcomes)
    old = problem.inputs.values
    is_program = ROW not in problem.bound.dimensions and _can_grow(problem, dimensions, outcomes)
    merged = {}
    for name, given in new.items():
        longer = _in_program(problem, dimensions, name, given) if is_program else _in_table(problem, name, given)
        if longer is None and (name in outcomes or not np.array_equal(given, old[name], equal_nan=True)):
            raise InputError(
                f"This posterior has no closed form, and the new {name} cannot be added as further rows. Fit all the "
                "data at once, or give the next fit prior=fit.as_prior(approximate=True)."
            )
        merged[name] = old[name] if longer is None else longer
    if is_program:
        _check_counts(problem, dimensions, merged)
    return merged


def holds_list(statement: Statement, dim: str) -> bool:
    """Whether the statement itself lists a number for each position along the dimension."""
    nodes = (node for expr in statement.expressions() for node in walk(expr))
    return any(
        isinstance(node, Pick) and isinstance(node.array, Table) and Index(dim) in node.indices for node in nodes
    )


def _in_table(problem: Problem, name: str, given: Array) -> Array | None:
    old = problem.inputs.values[name]
    rows = problem.bound.dimensions.get(ROW)
    has_rows = problem.bound.dims(name)[:1] == (ROW,) or (old.shape == (rows,) and name not in problem.inputs.by_group)
    return np.concatenate([old, np.atleast_1d(given)]) if has_rows and given.shape[1:] == old.shape[1:] else None


def _in_program(problem: Problem, dimensions: Dimensions, name: str, given: Array) -> Array | None:
    """In BUGS the numbers of rows and of groups are data too."""
    shape = problem.bound.shapes[name]
    counted = dimensions.of_length(Ref(name))
    old = problem.inputs.values[name].reshape(shape)
    if counted in dimensions.rows:
        return np.asarray(old + given)
    if counted in dimensions.replaced - dimensions.of_outcomes:
        return np.asarray(np.maximum(old, given))
    axes = [dimensions.of_axis(name, axis) for axis in range(len(shape))]
    if [axis for axis, dimension in enumerate(axes) if dimension in dimensions.rows] == [0]:
        return np.concatenate([old, np.atleast_1d(given)]) if given.shape[1:] == shape[1:] else None
    of_groups = bool(axes) and axes[0] in dimensions.replaced - dimensions.of_outcomes
    return given if of_groups and begins_with(given, old) else None


def _can_grow(problem: Problem, dimensions: Dimensions, outcomes: Collection[str]) -> bool:
    """Not if the program fixes the number of rows, refers to them by number or draws them jointly.

    Nor if its outcomes are a table whose lines have effects: a new line might be a new subject or a fitted one.
    """
    by_row = per_row(problem.declaration, outcomes)
    for statement in problem.declaration.statements:
        of_loops = dimensions.of_loops(statement)
        if any(of_loops[loop.index] in dimensions.rows for loop in statement.core):
            return False
        for loop in statement.loops:
            length = length_of(loop)
            is_count = isinstance(length, Size) or (isinstance(length, Ref) and not length.indices)
            if of_loops[loop.index] in dimensions.rows and not (is_count and isinstance(loop.start, Const)):
                return False
        for ref, _ in references(statement.target, *statement.expressions()):
            on_rows = (
                at for axis, at in enumerate(ref.indices) if dimensions.of_axis(ref.name, axis) in dimensions.rows
            )
            if names_read(*on_rows):
                return False
        if (
            isinstance(statement, Draw)
            and dimensions.has_rows(statement.target)
            and statement.target.name not in by_row
        ):
            return False
    return True


def _check_counts(problem: Problem, dimensions: Dimensions, merged: Mapping[str, Array]) -> None:
    """A loop that is shorter than its columns would leave out the wrong rows."""
    for name, count in merged.items():
        if (rows := dimensions.of_length(Ref(name))) in dimensions.rows:
            for column in (axis.name for axis in dimensions.axes(rows) if axis.name in merged):
                if len(merged[column]) != count or problem.bound.shapes[column][0] != problem.inputs.values[name]:
                    raise InputError(
                        f"To update, {name} must be the length of {column} in both the old and the new data."
                    )
