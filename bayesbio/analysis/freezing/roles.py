"""What each variable of a model is for, as far as new data are concerned."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from ...compiler.structure.graph import VariableGraph
from ...model.binding.bound import Bound
from ...model.binding.graphs import reachable
from ...model.ir.expressions import Const, Expr, Over, Ref, Size, free_indexes, names_read, walk
from ...model.ir.statements import FITTED, Declaration, Define, Draw, Statement, base_dimension
from ..rows import per_row
from .changes import Changes
from .dimensions import Dimension, Dimensions, length_of, references


def _size_of(dim: str) -> str:
    """A column of groups has the name of its dimension, and may change while the dimension does not."""
    return f"size({base_dimension(dim)})"


def names_used(*exprs: Expr) -> set[str]:
    """The variables that are read, and the variables and dimensions whose length is taken."""
    nodes = (node for expr in exprs for node in walk(expr) if isinstance(node, Ref | Size))
    return {_size_of(node.name) if isinstance(node, Size) and node.axis is None else node.name for node in nodes}


def _loop_ends(statement: Statement) -> list[Expr]:
    return [end for loop in statement.loops + statement.core for end in (loop.start, loop.stop)]


def _graph(statements: Iterable[Statement], *, through_draws: bool) -> VariableGraph:
    def used(statement: Statement) -> set[str]:
        values = statement.expressions() if through_draws or isinstance(statement, Define) else ()
        return names_used(*_loop_ends(statement), *statement.target.indices, *values)

    return VariableGraph(statements, used)


class Roles:
    def __init__(
        self, fitted: Bound, outcomes: Collection[str], changes: Changes, rows: Dimension | None = None
    ) -> None:
        self.fitted = fitted
        self.outcomes = frozenset(outcomes)
        self.dimensions = dimensions = Dimensions(fitted.declaration, outcomes, rows)
        statements = fitted.declaration.statements
        self.drawn = {s.target.name for s in statements if isinstance(s, Draw)}
        self.graph = _graph(statements, through_draws=False)
        self.reads = self.graph.needs  # by each variable that the model writes
        changed = {*changes.names, *map(_size_of, changes.dimensions)}
        for dimension in () if changes.replicates else dimensions.rows:  # a column that is not given again goes too
            if not changes.names.isdisjoint(columns := {axis.name for axis in dimensions.axes(dimension)}):
                changed |= {name for name in columns if name in fitted.constants}
        self.affected = self.graph.descendants(changed)
        self.from_outcomes = self.graph.descendants(outcomes)
        scored = (s.target.name for s in statements if not isinstance(s, Define))
        self.in_posterior = _graph(statements, through_draws=True).ancestors(scored)  # the rest is only reported
        self.layout = self._layout()
        self.lengths = self._lengths_of_reductions()
        effects = self.drawn - {*outcomes, *fitted.constants.arrays, *per_row(fitted.declaration, outcomes)}
        self.subjects_keep_effects = any(dimensions.has_rows(s.target) for s in statements if s.target.name in effects)

    def counts_rows(self, name: str) -> bool:
        """Whether the data give the number of rows by this name, in all or by group, although no loop uses it."""
        shapes = self.fitted.shapes
        arrays = self.fitted.constants.arrays
        axes = (axis for rows in self.dimensions.rows for axis in self.dimensions.axes(rows) if axis.name in shapes)
        return name in arrays and any(arrays[name].sum() == shapes[axis.name][axis.axis or 0] for axis in axes)

    def _layout(self) -> set[str]:
        """What says how many rows and groups there are, and which row comes before which."""
        declaration = self.fitted.declaration
        dimensions = self.dimensions
        lengths, positions = set[str](), set[str]()
        for statement in declaration.statements:
            of_loops = dimensions.of_loops(statement)
            for loop in statement.loops + statement.core:
                if of_loops[loop.index] in dimensions.replaced:
                    lengths |= names_read(loop.start, loop.stop)
            for ref, _ in references(*statement.expressions()):
                on_rows = (
                    at for axis, at in enumerate(ref.indices) if dimensions.of_axis(ref.name, axis) in dimensions.rows
                )
                positions |= names_read(*filter(free_indexes, on_rows))
        prepared = {variable.name for variable in declaration.variables if variable.role == "prepared"}
        by_row = {s.target.name for s in declaration.statements if dimensions.has_rows(s.target)} & prepared
        among_rows = reachable(positions & by_row, {name: self.reads[name] & by_row for name in by_row})
        return self.graph.ancestors(lengths) | among_rows

    def _lengths_of_reductions(self) -> dict[Expr, Dimension | None]:
        """Such as `n` in `sum(x[1:n]) / n`, where no loop of the model ends at `n`."""
        nodes = (node for s in self.fitted.declaration.statements for expr in s.expressions() for node in walk(expr))
        return {
            length_of(loop): self.dimensions.of_loop(loop, node.body)
            for node in nodes
            if isinstance(node, Over)
            for loop in node.loops
            if not isinstance(length_of(loop), Const) and names_read(loop.stop)
        }

    def without_leftovers(self, frozen: Declaration) -> Declaration:
        """Without the columns that only fed statistics, which would ask the new data for values that nothing needs."""
        old = self.fitted.declaration.statements
        read = set().union(*_graph(old, through_draws=True).needs.values())
        by_row = {s.target.name for s in old if isinstance(s, Define) and self.dimensions.has_rows(s.target)}
        optional = {name for name in by_row & read if name in self.fitted.constants} - self.drawn
        prepared = {variable.name for variable in frozen.variables if variable.role == "prepared"}
        optional |= {name for name in prepared if name.startswith(FITTED)}
        graph = _graph(frozen.statements, through_draws=True)
        unused = optional - graph.ancestors(graph.needs.keys() - optional)
        return replace(
            frozen,
            variables=tuple(variable for variable in frozen.variables if variable.name not in unused),
            statements=tuple(s for s in frozen.statements if s.target.name not in unused),
        )
