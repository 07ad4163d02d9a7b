"""The dimensions that new data replace or extend: the rows, and the groups to which rows belong.

A BUGS program names no dimensions. There, axes and loop lengths are of one dimension if a loop runs over them together.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...model.binding.graphs import reachable
from ...model.ir.expressions import (
    Call,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Ref,
    Size,
    children,
    free_indexes,
    split_offset,
    walk_scoped,
)
from ...model.ir.statements import ROW, Declaration, Draw, Factor, Statement, base_dimension

type Dimension = int

CORRELATED_ROWS = ("MultivariateNormal", "MultivariateT")  # one such vector may hold the outcomes of all the rows


def bare_indexes(expr: Expr) -> set[str]:
    """The loop indexes that `expr` uses as numbers: `i` in `i - 1`, but not in `group[i]`."""
    if isinstance(expr, Index):
        return {expr.name}
    return set() if isinstance(expr, Ref | Over) else set().union(*map(bare_indexes, children(expr)))


def length_of(loop: Loop) -> Expr:
    """`N`, for a loop from 1 to `N` or from 2 to `N - 1`."""
    length = split_offset(loop.stop)[0]
    while isinstance(length, Call) and length.function == "same_length":
        length = split_offset(length.args[0])[0]
    return length


def references(*exprs: Expr) -> Iterator[tuple[Ref, tuple[Loop, ...]]]:
    """Each reference, with the inner loops around it."""
    return ((node, inner) for expr in exprs for node, inner in walk_scoped(expr) if isinstance(node, Ref))


def _axes_along(index: str, *exprs: Expr) -> list[Expr]:
    return [
        Size(ref.name, axis)
        for ref, inner in references(*exprs)
        if all(loop.index != index for loop in inner)
        for axis, subscript in enumerate(ref.indices)
        if index in bare_indexes(subscript)
    ]


class Dimensions:
    """A dimension is known by the expressions for its length, among which `Size(name, axis)` stands for an axis."""

    def __init__(self, declaration: Declaration, outcomes: Collection[str], rows: Dimension | None = None) -> None:
        """`rows` says which axis of a table of outcomes counts the rows. By default it is the first."""
        self._by_length = self._join(declaration)
        self.rows: set[Dimension] = set()
        self.of_outcomes: set[Dimension] = set()  # all over which an outcome is looped
        self.table_axes: list[Dimension] = []  # of tables of outcomes in which more than one axis may count the rows
        for statement in declaration.statements:
            is_outcome = isinstance(statement, Draw) and statement.target.name in outcomes
            if is_outcome or (isinstance(statement, Factor) and statement.likelihood):
                self._add_outcome(statement, rows)
        named_rows = self.of_length(Size(ROW))
        if named_rows is not None and named_rows in self.of_outcomes:
            self.rows = {named_rows}
            self.table_axes = []
        groups = (self.of_length(Size(variable.name)) for variable in declaration.variables if variable.role == "index")
        self.replaced = self._with_groups(
            declaration, self.of_outcomes | {group for group in groups if group is not None}
        )

    def of_length(self, length: Expr) -> Dimension | None:
        if isinstance(length, Size) and length.axis is None:
            length = Size(base_dimension(length.name))
        return self._by_length.get(length)

    def of_axis(self, name: str, axis: int) -> Dimension | None:
        return self._by_length.get(Size(name, axis))

    def of_loop(self, loop: Loop, *body: Expr) -> Dimension | None:
        """A sum may run along axes of several dimensions. The rows then count first, and the groups second."""
        candidates = [self.of_length(length) for length in (length_of(loop), *_axes_along(loop.index, *body))]
        known = [dimension for dimension in candidates if dimension is not None]
        return min(
            known, key=lambda dimension: (dimension not in self.rows, dimension not in self.of_outcomes), default=None
        )

    def of_loops(self, statement: Statement) -> dict[str, Dimension | None]:
        body = (statement.target, *statement.expressions())
        return {loop.index: self.of_loop(loop, *body) for loop in statement.loops + statement.core}

    def has_rows(self, ref: Ref) -> bool:
        return any(self.of_axis(ref.name, axis) in self.rows for axis in range(len(ref.indices)))

    def axes(self, dimension: Dimension | None) -> list[Size]:
        lengths = (length for length, length_dimension in self._by_length.items() if length_dimension == dimension)
        return [length for length in lengths if isinstance(length, Size) and length.axis is not None]

    @staticmethod
    def _join(declaration: Declaration) -> dict[Expr, Dimension]:
        together: list[list[Expr]] = [
            [Size(base_dimension(dim)), Size(variable.name, axis)]
            for variable in declaration.variables
            for axis, dim in enumerate(variable.dims or ())
        ]
        for statement in declaration.statements:
            body = (statement.target, *statement.expressions())
            together += [[Size(ref.name, axis)] for ref, _ in references(*body) for axis in range(len(ref.indices))]
            for loop in statement.loops + statement.core:
                length = length_of(loop)
                is_shared = not isinstance(length, Const) and not free_indexes(length)
                if lengths := [length] * is_shared + _axes_along(loop.index, *body):
                    together.append(lengths)
        links: dict[Expr, set[Expr]] = {}
        for first, *others in together:
            links.setdefault(first, set()).update(others)
            for other in others:
                links.setdefault(other, set()).add(first)
        numbers: dict[Expr, Dimension] = {}
        for number, length in enumerate(links):
            if length not in numbers:
                numbers |= dict.fromkeys(reachable([length], links), number)
        return numbers

    def _add_outcome(self, statement: Statement, rows: Dimension | None) -> None:
        """Any subscript that a loop moves may count the rows, but not an inner loop of fixed or varying length."""
        dimensions = self.of_loops(statement)
        loops = statement.loops
        if not loops and isinstance(statement, Draw) and statement.distribution.family in CORRELATED_ROWS:
            loops = statement.event
        looped = {loop.index: dimension for loop in loops if (dimension := dimensions[loop.index]) is not None}
        self.of_outcomes |= set(looped.values())
        moving = [(bare_indexes(at) or free_indexes(at)) & looped.keys() for at in statement.target.indices]
        within_row = {
            loop.index
            for loop in loops[1:]
            if isinstance(loop.stop, Const) or (isinstance(loop.start, Const) and free_indexes(loop.stop))
        }
        subscripts = [indexes for indexes in moving if indexes - within_row] or list(filter(None, moving))[:1]
        candidates = [{looped[index] for index in indexes} for indexes in subscripts]
        if any(candidate != candidates[0] for candidate in candidates):
            self.table_axes += [axis for candidate in candidates for axis in candidate if axis not in self.table_axes]
        self.rows |= next((axes for axes in candidates if rows in axes), candidates[0] if candidates else set())

    def _with_groups(self, declaration: Declaration, start: set[Dimension]) -> set[Dimension]:
        """A row reaches its group through a subscript, as in `effect[group[i]]`."""
        reaches: dict[Dimension | None, set[Dimension | None]] = {}
        for statement in declaration.statements:
            dimensions = self.of_loops(statement)
            for ref, inner in references(statement.target, *statement.expressions()):
                for axis, subscript in enumerate(ref.indices):
                    for index in free_indexes(subscript).difference(loop.index for loop in inner) & dimensions.keys():
                        reaches.setdefault(dimensions[index], set()).add(self.of_axis(ref.name, axis))
        reaches.pop(None, None)
        return {dimension for dimension in reachable(start, reaches) if dimension is not None}
