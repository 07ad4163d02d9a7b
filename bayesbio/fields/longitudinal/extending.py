"""What the blocks share: each takes a model or a formula, and makes a larger one when the data arrive."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from ...errors import InputError
from ...frontends.formulas import FormulaModel, formula
from ...model.builder.model import Model
from ...model.builder.term import Term
from ...model.inputs import Inputs
from ...model.ir.expressions import Expr, Over, Ref, Size, map_children, names_read, substitute
from ...model.ir.statements import ROW, Declaration, Define, Draw, Statement, Variable
from ..composing import reading, undecided_in

type Change = Callable[[Model, Inputs | None], Model]


def as_model(model: str | Model) -> Model:
    if not isinstance(model, str | Model):
        raise InputError(f"This needs a formula or a bayesbio.Model, not {type(model).__name__}.")
    model = formula(model) if isinstance(model, str) else model
    if any(variable.dims is None for variable in model.declaration.variables):
        raise InputError("This needs a model with named dimensions, from a formula or Python, and not from BUGS.")
    return model


def settled(model: Model, inputs: Inputs | None) -> Model:
    """A plain copy."""
    factors = (variable.name for variable in model.declaration.variables if variable.role == "index")
    if inputs and (both := [name for name in factors if name not in inputs.labels]):
        raise InputError(
            f"{both[0]} is a number in one formula and a factor in another. Give one of them a copy of it."
        )
    return Model.of((model.suited_to(inputs) if inputs else model).declaration)


def extended(model: Model, title: str, change: Change, undecided: Collection[str] = ()) -> Model:
    """`undecided` are the new columns that may hold numbers or labels."""

    def build(inputs: Inputs | None) -> Model:
        return change(settled(model, inputs), inputs).copy(f"{model.name}, {title}")

    new = {name for name in undecided if not model.declaration.variable(name)}
    return FormulaModel.until_data(build(None), build, undecided_in(model) | new)


def replaced(model: Model, old: Statement, new: Statement) -> Model:
    """`new` goes last, after whatever has been declared for it."""
    kept = (statement for statement in model.declaration.statements if statement is not old)
    return Model.of(replace(model.declaration, statements=(*kept, new)))


def effects_of(declaration: Declaration, group: str) -> list[Variable]:
    """The random effects: their distribution has unknowns, as that of a fixed factor's coefficients has not."""
    unknowns = {variable.name for variable in declaration.variables if variable.role != "data"}
    draws = (s for s in declaration.statements if isinstance(s, Draw))
    random = {s.target.name for s in draws if names_read(*s.expressions()) & unknowns}
    return [v for v in declaration.variables if v.role == "parameter" and v.name in random and group in (v.dims or ())]


def few_first(model: Model) -> Model:
    """Tables follow the order of the statements, so the many effects come after the few parameters."""
    declaration = model.declaration
    long = {ROW, *(v.name for v in declaration.variables if v.role == "index" and effects_of(declaration, v.name))}
    few = {v.name for v in declaration.variables if long.isdisjoint(v.dims or ())}
    statements = sorted(declaration.statements, key=lambda statement: statement.target.name not in few)
    return Model.of(replace(declaration, statements=tuple(statements)))


def joined(first: Model, second: Model, prefix: str, kept: Callable[[str], bool]) -> Model:
    """Two models of the same rows. What the second declares gets the prefix, unless its name is to be `kept`."""
    one, own = first.declaration, (v.name for v in second.declaration.variables if v.role not in ("data", "index"))
    two = reading(second.declaration, {name: prefix + name for name in own if not kept(name)}, targets=True)
    if twice := [v.name for v in two.variables if v.role not in ("data", "index") and one.variable(v.name)]:
        raise InputError(f"{twice[0]} is already declared in the model.")
    if unlike := [dim for dim, labels in two.labels.items() if one.labels.get(dim, labels) != labels]:
        raise InputError(f"{unlike[0]} differs between the two formulas. Write the term alike in both.")
    variables = one.variables + tuple(v for v in two.variables if not one.variable(v.name))
    labels, ties = {**one.labels, **two.labels}, one.equal_sizes + two.equal_sizes
    statements, statistics = one.statements + two.statements, one.statistics + two.statistics
    return Model.of(Declaration(one.name, variables, statements, labels, ties, statistics=statistics))


def written_out(declaration: Declaration, expr: Expr, given: Mapping[str, Expr]) -> Expr:
    """`expr` with the `given` variables replaced, also inside whatever is defined for each row."""
    by_row = {variable.name for variable in declaration.variables if ROW in (variable.dims or ())}
    defines = {s.target.name: s for s in declaration.statements if isinstance(s, Define) and s.target.name in by_row}

    def change(node: Expr) -> Expr:
        if isinstance(node, Over) and any(loop.stop == Size(ROW) for loop in node.loops):
            return node  # a statistic of the fitted rows, such as the mean time
        node = map_children(node, change)
        if isinstance(node, Ref) and node.name in given:
            return given[node.name]
        if isinstance(node, Ref) and (define := defines.get(node.name)):
            inner = change(define.expr)
            at = {loop.index: index for loop, index in zip(define.loops, node.indices, strict=True)}
            return substitute(inner, at)
        return node

    return change(expr)


def of_rows(expr: Expr) -> Term:
    return Term(expr, (ROW,))
