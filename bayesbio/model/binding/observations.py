"""Splits a draw into its observed, missing and censored points."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..ir.expressions import Call, Const, Expr, Ref, call
from ..ir.statements import Distribution, Draw, Factor, Statement
from ..tables.densities import family_of, is_discrete, log_density, log_probability, tightest
from ..tables.functions import where
from .bound import Draft, restrict
from .constants import ConstantsBuilder
from .dependencies import written


def split_observed(draw: Draw, bound: Draft) -> Iterator[Draw | Factor]:
    """The draw at its observed points, which then target the constant, and at the rest."""
    name = draw.target.name
    constants = bound.constants
    if name not in bound.known_part:
        yield draw
        return
    part = bound.known_part[name]
    present = ~np.isnan(constants.arrays[part].ravel()[written(draw, constants, bound.shapes)])
    all_present = present.all(axis=1)
    any_present = present.any(axis=1)
    yield from restrict(replace(draw, target=Ref(part, draw.target.indices)), all_present, constants, part)
    yield from restrict(draw, ~any_present, constants, f"{name}_missing")
    for partial in restrict(draw, any_present & ~all_present, constants, f"{name}_partial"):
        family = family_of(draw.distribution)
        if family.discrete or family.constraint:
            raise InputError(f"A {family.name} observation of {name} must be wholly given or wholly missing.")
        density = log_density(partial.distribution, partial.value)
        yield Factor(target=partial.target, loops=partial.loops, expr=density, place=draw.place)
        free = Draw(target=partial.target, loops=partial.loops + partial.event, distribution=Distribution("Flat"))
        yield from restrict(free, ~present[any_present & ~all_present].ravel(), constants, f"{name}_missing")


def split_by_bounds(draw: Draw, constants: ConstantsBuilder) -> list[Draw]:
    """Drop each bound at the points where it is missing or infinite."""
    pieces = [draw]
    for slot in range(4):
        pieces = [part for piece in pieces for part in _split_by_bound(piece, slot, constants)]
    return pieces


def _split_by_bound(draw: Draw, slot: int, constants: ConstantsBuilder) -> list[Draw]:
    bounds: list[Expr | None] = [draw.distribution.lower, draw.distribution.upper, *draw.censored]
    bound = bounds[slot]
    unbounded = np.inf if slot % 2 else -np.inf
    if isinstance(bound, Call) and bound.function == "where" and bound.args[2] == Const(unbounded):
        test = where(bound.args[0], 0, unbounded)
        bound = bound.args[1]  # the bound itself need not be data
        test = test + bound if constants.is_data(bound) else test
        if not constants.is_data(test):
            raise InputError(f"Whether {draw.target.name} is bounded or censored must be known from the data.")
    elif bound is not None and constants.is_data(bound):
        test = bound
    else:
        return [draw]
    values: Array = constants.at(test, constants.points(draw.loops))
    absent = np.isnan(values) | (values == unbounded)
    pieces = []
    for bounds[slot], keep, hint in ((bound, ~absent, "bounded"), (None, absent, "open")):
        distribution = replace(draw.distribution, lower=bounds[0], upper=bounds[1])
        piece = replace(draw, distribution=distribution, censored=(bounds[2], bounds[3]))
        pieces += restrict(piece, keep, constants, f"{draw.target.name}_{hint}")
    return pieces


def resolve_censoring(draw: Draw) -> Iterator[Statement]:
    """A censored value adds the probability of its interval, and is then a draw from within that interval."""
    (above, upto) = draw.censored
    distribution = draw.distribution
    uncensored = replace(draw, censored=(None, None))
    if above is None and upto is None:
        yield uncensored
        return
    yield Factor(
        target=draw.target, loops=draw.loops, expr=log_probability(distribution, above, upto), place=draw.place
    )
    first_possible = call("floor", above) + 1 if above is not None and is_discrete(distribution) else above
    lower, upper = (
        tightest("maximum", first_possible, distribution.lower),
        tightest("minimum", upto, distribution.upper),
    )
    yield replace(uncensored, distribution=replace(distribution, lower=lower, upper=upper))
