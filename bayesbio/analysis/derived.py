"""Adds quantities to a finished fit. Each becomes a statement of its model, so all else treats it like any other."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError, unknown
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..inference.quantities import find_element, quantity_names, shown_elements
from ..model.binding.bound import Bound
from ..model.builder.term import loops_over
from ..model.ir.annotations import Annotation
from ..model.ir.expressions import Call, Const, Expr, Index, Loop, Over, Ref, call, map_children, names_read
from ..model.ir.statements import Declaration, Define, Variable
from ..model.keys import ElementKey

ADDED = Annotation("added")


class _Axes(NamedTuple):
    """The axes of a whole vector or matrix in an expression."""

    name: str
    shape: tuple[int, ...]
    dims: tuple[str, ...] | None  # None in a BUGS program
    loops: tuple[Loop, ...]


def added_names(declaration: Declaration) -> list[str]:
    return [variable.name for variable in declaration.variables if variable.annotation == ADDED]


def as_fitted(declaration: Declaration) -> Declaration:
    """Without the quantities that were added afterwards."""
    return _without(declaration, added_names(declaration))


def without_added(problem: Problem) -> Problem:
    """For other data, which may lack the rows or groups that those quantities name."""
    declaration = as_fitted(problem.declaration)
    return problem if declaration is problem.declaration else replace(problem, declaration=declaration)


def _without(declaration: Declaration, names: list[str]) -> Declaration:
    if not names:
        return declaration
    return replace(
        declaration,
        variables=tuple(variable for variable in declaration.variables if variable.name not in names),
        statements=tuple(statement for statement in declaration.statements if statement.target.name not in names),
    )


def with_derived(posterior: Posterior, definitions: Iterable[str]) -> Posterior:
    """The same draws, with the quantities that texts such as "ratio = p1 / p2" define."""
    if (problem := problem_with_derived(posterior.problem, definitions)) is posterior.problem:
        return posterior
    monitor = tuple(dict.fromkeys((*posterior.monitor, *added_names(problem.declaration))))
    return replace(posterior, problem=problem, monitor=monitor)


def problem_with_derived(problem: Problem, definitions: Iterable[str]) -> Problem:
    """Refuses a bad definition without any draws. A name that was added before gets its new definition."""
    for text in definitions:
        from ..frontends.queries import parse_definitions

        for name, expr in parse_definitions(text):
            problem = _with_definition(problem, name, expr)
    return problem


def _with_definition(problem: Problem, name: str, expr: Expr) -> Problem:
    bound, declaration = problem.bound, problem.declaration
    read = {ElementKey(key).variable for key in names_read(expr)}
    taken = {*bound.shapes, *bound.dimensions, *(statement.target.name for statement in declaration.statements)}
    if name in taken and name not in added_names(declaration):
        raise InputError(f"The model already uses the name {name}. Choose another for the derived quantity.")
    if not read:
        raise InputError(f"{name} must be computed from at least one of the model's quantities.")
    if name in taken and name in bound.computing(read).dependencies.owner:
        raise InputError(f"{name} cannot be computed from itself. Choose another name.")
    value, axes = _resolved(expr, bound)
    loops = axes.loops if axes else ()
    statement = Define(target=Ref(name, tuple(Index(loop.index) for loop in loops)), loops=loops, expr=value)
    declaration = _without(declaration, [name])
    variables = (*declaration.variables, Variable(name, "derived", axes.dims if axes else (), annotation=ADDED))
    extended = replace(
        problem, declaration=replace(declaration, variables=variables, statements=(*declaration.statements, statement))
    )
    _ = extended.bound  # binding refuses an element that has no value
    return extended


def _resolved(expr: Expr, bound: Bound) -> tuple[Expr, _Axes | None]:
    """The expression in index notation. Whole arrays in it are combined element by element, over the given axes."""
    arrays: list[_Axes] = []

    def resolve(node: Expr) -> Expr:
        match node:
            case Ref(key) if ElementKey(key).has_subscript:
                return _element(key, bound)
            case Ref(name):
                if (axes := _axes(name, bound)).shape:
                    arrays.append(axes)
                return Ref(name, tuple(Index(loop.index) for loop in axes.loops))
            case Call("sum" | "mean" | "min" | "max" as reduction, (argument,)):
                return _reduced(reduction, *_resolved(argument, bound))
        return map_children(node, resolve)

    value = resolve(expr)
    if other := next((axes for axes in arrays if axes[1:3] != arrays[0][1:3]), None):
        raise InputError(
            f"{arrays[0].name} and {other.name} do not have the same elements, so they cannot be combined one by one. "
            f"Name single elements, such as {bound.element_name(other.name, 0)}."
        )
    return value, arrays[0] if arrays else None


def _reduced(reduction: str, value: Expr, axes: _Axes | None) -> Expr:
    if axes is None:
        raise InputError(
            f"{reduction}() works over the elements of a vector, in each draw, and this is a single number. "
            "The summary gives the posterior mean."
        )
    for loop in reversed(axes.loops):
        value = call("sum" if reduction == "mean" else reduction, Over((loop,), value))
    return value / int(np.prod(axes.shape)) if reduction == "mean" else value


def _axes(name: str, bound: Bound) -> _Axes:
    variable = bound.declaration.variable(name)
    if variable is None or name not in bound.shapes:
        raise unknown("quantity", name, quantity_names(bound))
    if variable.role == "index":
        raise InputError(f"{name} holds labels, so it cannot be used in arithmetic.")
    shape, first = bound.shapes[name], bound.declaration.origin
    if variable.dims is not None:
        return _Axes(name, shape, variable.dims, loops_over(variable.dims))
    loops = tuple(Loop(f"i{axis + 1}", Const(first), Const(first + size)) for axis, size in enumerate(shape))
    return _Axes(name, shape, None, loops)


def _element(key: str, bound: Bound) -> Ref:
    name, place = find_element(bound, key)
    subscripts = np.unravel_index(shown_elements(bound, name)[place], bound.shapes[name])
    return Ref(name, tuple(Const(int(subscript) + bound.declaration.origin) for subscript in subscripts))
