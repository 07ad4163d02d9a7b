"""Carries what the user does to a provisional model over to the one that the data settle."""

from dataclasses import replace

from ...errors import unknown
from ...model.builder.term import loops_over
from ...model.ir.expressions import Expr, Index, Ref, names_read, transform
from ...model.ir.statements import Declaration, Define, Draw, Statement, Variable


def with_changes(final: Declaration, as_read: Declaration, changed: Declaration) -> Declaration:
    """`final`, with whatever was done to `as_read` to make `changed`."""
    before, after = (
        {statement.target.name: statement for statement in declaration.statements} for declaration in (as_read, changed)
    )
    statements: list[Statement] = []
    for statement in final.statements:
        old = before.get(statement.target.name)
        new = after.pop(statement.target.name, None)
        if old is new:  # not merely equal: the user's prior may happen to be the placeholder
            statements.append(statement)
        elif isinstance(statement, Draw) and isinstance(new, Draw):
            statements.append(replace(statement, distribution=new.distribution, censored=new.censored, default=False))
        elif new is not None:
            statements.append(new)
    if absent := [name for name, new in after.items() if before.get(name, new) is not new]:
        raise unknown(
            "parameter", absent[0], (variable.name for variable in final.variables if variable.role == "parameter")
        )
    dropped = {variable.name for variable in as_read.variables if variable not in changed.variables}
    added = [variable for variable in changed.variables if variable not in as_read.variables]
    single = {variable.name for variable in as_read.variables if variable.dims == ()}
    grown = {variable.name: variable.dims for variable in final.variables if variable.dims and variable.name in single}
    statements += [_for_each_level(new, grown) for name, new in after.items() if name not in before]
    return Declaration(
        changed.name,
        (
            *(variable for variable in final.variables if variable.name not in dropped),
            *(_widened(variable, grown) for variable in added),
        ),
        tuple(statements),
        {**{dim: labels for dim, labels in changed.labels.items() if dim not in as_read.labels}, **final.labels},
        final.equal_sizes + changed.equal_sizes[len(as_read.equal_sizes) :],
        statistics=final.statistics,
        regressions=final.regressions,
    )


def _for_each_level(statement: Statement, grown: dict[str, tuple[str, ...]]) -> Statement:
    """What is derived from a slope that turns out to be a factor's coefficients gains their dimensions too."""
    read = names_read(*statement.expressions())
    dims = tuple(dict.fromkeys(dim for name, new_dims in grown.items() if name in read for dim in new_dims))
    if not dims or not isinstance(statement, Define) or any(loop.index in dims for loop in statement.loops):
        return statement
    grown[statement.target.name] = dims

    def subscripted(node: Expr) -> Expr:
        return Ref(node.name, (*node.indices, *map(Index, grown.get(node.name, ())))) if isinstance(node, Ref) else node

    wider = statement.map(lambda expr: transform(expr, subscripted)).with_value(subscripted(statement.target))
    return replace(wider, loops=statement.loops + loops_over(dims))


def _widened(variable: Variable, grown: dict[str, tuple[str, ...]]) -> Variable:
    return (
        replace(variable, dims=(*(variable.dims or ()), *grown[variable.name])) if variable.name in grown else variable
    )
