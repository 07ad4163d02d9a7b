"""What the `with_` calls share. Each takes a model or a formula, and extends it when the data arrive."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from ...errors import InputError
from ...frontends.formulas import FormulaModel, formula
from ...model.builder.model import Model
from ...model.builder.term import Term
from ...model.inputs import Inputs
from ...model.ir.expressions import Expr, Over, Ref, Size, map_children, names_read, substitute
from ...model.ir.statements import ROW, Declaration, Define, Draw, Statement, Variable
from ..composing import renamed, untyped_columns, with_label_prefix

type Change = Callable[[Model, Inputs | None], Model]


def checked_model(model: str | Model) -> Model:
    if not isinstance(model, str | Model):
        raise InputError(f"This needs a formula or a bayesbio.Model, not {type(model).__name__}.")
    model = formula(model) if isinstance(model, str) else model
    if any(variable.dims is None for variable in model.declaration.variables):
        raise InputError("This needs a model with named dimensions, from a formula or Python, and not from BUGS.")
    return model


def resolved(model: Model, inputs: Inputs | None) -> Model:
    """A plain copy of the model, with whatever a formula leaves to the data decided by the `inputs`."""
    factors = (variable.name for variable in model.declaration.variables if variable.role == "index")
    if inputs and (numeric := [name for name in factors if name not in inputs.labels]):
        raise InputError(
            f"{numeric[0]} is a number in one formula and a factor in another. Give one of them a copy of it."
        )
    return Model.of((model.suited_to(inputs) if inputs else model).declaration)


def extended(model: Model, title: str, change: Change, undecided: Collection[str] = ()) -> Model:
    """The model after `change`, which runs again on the data. `undecided` are new columns of numbers or labels."""

    def build(inputs: Inputs | None) -> Model:
        return change(resolved(model, inputs), inputs).copy(f"{model.name}, {title}")

    new_columns = {name for name in undecided if not model.declaration.variable(name)}
    return FormulaModel.until_data(build(None), build, untyped_columns(model) | new_columns)


def replaced(model: Model, old: Statement, new: Statement) -> Model:
    """`new` goes last, after whatever has been declared for it."""
    kept = (statement for statement in model.declaration.statements if statement is not old)
    return Model.of(replace(model.declaration, statements=(*kept, new)))


def random_effects(declaration: Declaration, group: str) -> list[Variable]:
    """The group's random effects. Unlike the prior of a fixed effect, their distribution has unknown parameters."""
    unknowns = {variable.name for variable in declaration.variables if variable.role != "data"}
    draws = (s for s in declaration.statements if isinstance(s, Draw))
    random = {s.target.name for s in draws if names_read(*s.expressions()) & unknowns}
    return [v for v in declaration.variables if v.role == "parameter" and v.name in random and group in (v.dims or ())]


def parameters_before_effects(model: Model) -> Model:
    """Tables follow the order of the statements, so the many effects come after the few parameters."""
    declaration = model.declaration
    long_dims = {
        ROW,
        *(v.name for v in declaration.variables if v.role == "index" and random_effects(declaration, v.name)),
    }
    parameters = {v.name for v in declaration.variables if long_dims.isdisjoint(v.dims or ())}
    statements = sorted(declaration.statements, key=lambda statement: statement.target.name not in parameters)
    return Model.of(replace(declaration, statements=tuple(statements)))


def joined(first: Model, second: Model, prefix: str, kept: Callable[[str], bool]) -> Model:
    """Join two models of the same rows. What the second declares gets the prefix, unless its name is to be `kept`."""
    base = first.declaration
    declared = (v.name for v in second.declaration.variables if v.role not in ("data", "index"))
    addition = renamed(second.declaration, {name: prefix + name for name in declared if not kept(name)}, targets=True)
    addition = with_label_prefix(addition, f"{prefix.strip('_')}: ")
    if duplicates := [v.name for v in addition.variables if v.role not in ("data", "index") and base.variable(v.name)]:
        raise InputError(f"{duplicates[0]} is already declared in the model.")
    if conflicts := [dim for dim, labels in addition.labels.items() if base.labels.get(dim, labels) != labels]:
        raise InputError(f"{conflicts[0]} differs between the two formulas. Write the term alike in both.")
    variables = base.variables + tuple(v for v in addition.variables if not base.variable(v.name))
    labels = {**base.labels, **addition.labels}
    equal_sizes = base.equal_sizes + addition.equal_sizes
    statements = base.statements + addition.statements
    statistics = base.statistics + addition.statistics
    return Model.of(
        Declaration(
            base.name,
            variables,
            statements,
            labels,
            equal_sizes,
            statistics=statistics,
            regressions=base.regressions + addition.regressions,
        )
    )


def written_out(declaration: Declaration, expr: Expr, given: Mapping[str, Expr]) -> Expr:
    """`expr` with the `given` variables replaced, also inside whatever is defined for each row."""
    by_row = {variable.name for variable in declaration.variables if ROW in (variable.dims or ())}
    definitions = {
        s.target.name: s for s in declaration.statements if isinstance(s, Define) and s.target.name in by_row
    }

    def inline(node: Expr) -> Expr:
        if isinstance(node, Over) and any(loop.stop == Size(ROW) for loop in node.loops):
            return node  # a statistic of the fitted rows, such as the mean time
        node = map_children(node, inline)
        if isinstance(node, Ref) and node.name in given:
            return given[node.name]
        if isinstance(node, Ref) and (definition := definitions.get(node.name)):
            inner = inline(definition.expr)
            index_values = {loop.index: index for loop, index in zip(definition.loops, node.indices, strict=True)}
            return substitute(inner, index_values)
        return node

    return inline(expr)


def row_term(expr: Expr) -> Term:
    return Term(expr, (ROW,))
