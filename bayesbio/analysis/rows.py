"""Which variables have a value for each row. A BUGS program names no dimensions, so there the subscripts tell."""

from collections.abc import Collection

from ..model.binding.graphs import reachable
from ..model.ir.expressions import Index, Ref, walk
from ..model.ir.statements import ROW, Declaration, Draw

type Axis = tuple[str, int]  # a variable, and the number of one of its axes


def aligned_axes(declaration: Declaration, outcome: str) -> dict[int, set[Axis]]:
    """For each axis over which an outcome is looped, the axes that run in step with it: `x[i]` does, `b[g[i]]` not."""
    links: dict[Axis, set[Axis]] = {}
    looped: set[int] = set()
    for s in declaration.statements:
        refs = [node for expr in (s.target, *s.expressions()) for node in walk(expr) if isinstance(node, Ref)]
        for index in (Index(loop.index) for loop in s.loops):
            together = {
                (ref.name, axis) for ref in refs for axis, subscript in enumerate(ref.indices) if subscript == index
            }
            for aligned in together:
                links.setdefault(aligned, set()).update(together)
            if isinstance(s, Draw) and s.target.name == outcome:
                looped |= {axis for axis, subscript in enumerate(s.target.indices) if subscript == index}
    return {axis: set(reachable({(outcome, axis)}, links)) for axis in looped}


def per_row(declaration: Declaration, outcomes: Collection[str]) -> set[str]:
    """In BUGS a row is one observation: beside `y[i, j]`, `error[i, j]` is a row's and `level[i]` a group's."""
    names = {variable.name for variable in declaration.variables if ROW in (variable.dims or ())}
    for outcome in (
        variable.name for variable in declaration.variables if variable.dims is None and variable.name in outcomes
    ):
        if along := [{name for name, _ in axes} for axes in aligned_axes(declaration, outcome).values()]:
            names |= set.intersection(*along)
    return names
