"""Gives every sampled statement an array of its own, because an engine declares parameters only as whole arrays.

before:  b[1] = 0; b[k] ~ Normal(0, 10) for k in 2:K
after:   b_free[k] ~ Normal(0, 10) for k in 1:(K - 1); b[1] = 0; b[k + 1] = b_free[k]
"""

import math
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...model.binding.bound import Bound, Draft, new_variable
from ...model.binding.checks import located
from ...model.binding.dependencies import written
from ...model.ir.expressions import Const, Expr, Ref
from ...model.ir.statements import Define, Distribution, Draw, Statement
from ...model.tables.densities import family_of, is_discrete, support
from ...numerics.arrays import Array
from ..structure.graph import FactorGraph

MAX_CHAINED_BOUNDS = 100


def separate_parameters(bound: Draft) -> tuple[Bound, list[str]]:
    shapes: dict[str, tuple[int, ...]] = {}
    statements: list[Statement] = []
    for number, statement in enumerate(bound.statements):
        if not isinstance(statement, Draw) or not bound.is_parameter(statement):
            statements.append(statement)
        elif _bounds_itself(number, bound):
            statements += [part for point in _points(statement, bound) for part in separated(point, bound, shapes)]
        else:
            statements += [statement] if bound.is_whole(statement) else separated(statement, bound, shapes)
    return bound.with_statements(statements, shapes), []


def separated(draw: Draw, bound: Draft, shapes: dict[str, tuple[int, ...]], suffix: str = "free") -> list[Statement]:
    """A draw of a new array, and the definition that copies it into place."""
    loops = draw.loops + draw.event
    piece = new_variable(f"{draw.target.name}_{suffix}", loops, bound.constants, shapes, draw.target.name)
    return [replace(draw, target=piece), Define(target=draw.target, loops=loops, expr=piece, place=draw.place)]


def public_name(draw: Statement, bound: Bound) -> str:
    """The declared variable that a parameter stands for."""
    name, generated = draw.target.name, bound.constants.generated
    while name in generated and (origin := generated[name].origin):
        name = origin
    return bound.declared_name(name)


def copies_of(name: str, bound: Bound) -> list[tuple[str, Array, Array]]:
    """Each declared variable that holds elements of a parameter, with their flat places there and in the parameter."""
    if bound.declaration.variable(name):
        every = np.arange(math.prod(bound.shapes[name]))
        return [(name, every, every)]
    copies = []
    for s in bound.statements:
        if (
            isinstance(s, Define)
            and isinstance(s.expr, Ref)
            and s.expr.name == name
            and bound.constants.is_data(*s.expr.indices)
        ):
            there, here = (
                written(source, bound.constants, bound.shapes).ravel() for source in (s, s.with_value(s.expr))
            )
            for declared, places, source in copies_of(s.target.name, bound):
                where = np.full(math.prod(bound.shapes[s.target.name]), -1)
                where[source] = places
                copies.append((declared, where[there][where[there] >= 0], here[where[there] >= 0]))
    return copies


def _bounds_itself(number: int, bound: Bound) -> bool:
    """Whether the support of one element depends on another of the same statement, as in an order constraint."""
    draw = bound.statements[number]
    assert isinstance(draw, Draw)
    ends = [end for end in support(draw.distribution) if end is not None]
    return bool(ends) and not is_discrete(draw.distribution) and number in FactorGraph(bound).feeding(draw, ends)


def _points(draw: Draw, bound: Bound) -> list[Draw]:
    if (count := bound.count(draw)) > MAX_CHAINED_BOUNDS:
        with located(draw):
            raise InputError(
                f"{count} elements of {draw.target.name} bound each other; the limit is {MAX_CHAINED_BOUNDS}."
            )
    coordinates = bound.constants.points(draw.loops)
    return [
        draw.reindexed((), {index: Const(int(at[point])) for index, at in coordinates.items()})
        for point in range(count)
    ]


def flat_on_support(draw: Draw, lower: Expr | None, upper: Expr | None) -> Draw:
    """The same parameter with no density of its own, for a rewrite that has moved its prior elsewhere."""
    if constraint := family_of(draw.distribution).constraint:
        return replace(draw, distribution=Distribution(f"Flat {constraint}"))
    flat = Distribution("Flat integer" if is_discrete(draw.distribution) else "Flat", {}, lower, upper)
    return replace(draw, distribution=flat, loops=draw.loops + draw.event, event=())
