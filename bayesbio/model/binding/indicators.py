"""What BUGS's I(,) means on a parameter. It multiplies the density by an indicator, and does not renormalise it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..ir.expressions import Expr, Ref
from ..ir.statements import Draw, Factor, Statement
from ..tables.densities import canonical, is_discrete, log_normaliser, tightest
from .bound import Bound, Draft
from .checks import located
from .dependencies import written
from .observations import split_by_bounds


def resolve_indicators(statements: Sequence[Statement], bound: Draft, observed: Collection[str]) -> Iterator[Statement]:
    """On a node in `observed`, I(,) censors. Elsewhere it becomes a truncation, or is refused."""
    draws = [
        statement
        for statement in statements
        if isinstance(statement, Draw) and statement.truncates_prior and statement.target.name not in observed
    ]
    for statement in statements:
        if not isinstance(statement, Draw) or statement not in draws:
            yield statement
        elif bound.constants.is_data(*statement.expressions()):
            yield _truncated(statement, *statement.censored)
        else:
            with located(statement):
                yield from _in_order(
                    statement, [draw for draw in draws if draw.target.name == statement.target.name], bound
                )


def _truncated(draw: Draw, above: Expr | None, upto: Expr | None) -> Draw:
    first_possible = above + 1 if above is not None and is_discrete(draw.distribution) else above
    prior = draw.distribution  # a prior that replaces the program's may be truncated itself
    lower, upper = tightest("maximum", first_possible, prior.lower), tightest("minimum", upto, prior.upper)
    return replace(draw, distribution=replace(prior, lower=lower, upper=upper), censored=(None, None))


def _in_order(draw: Draw, siblings: list[Draw], bound: Draft) -> Iterator[Statement]:
    """Cut points that each name their neighbours as bounds have their own priors, restricted to that order.

    Each is then bounded by the one below it and by the top of its chain, and the truncation's normaliser is undone.
    """
    name = draw.target.name
    constants = bound.constants
    ambiguous = InputError(
        f"I(,) is ambiguous here, because {name} is not in the data and its distribution or bounds "
        "involve other unknowns. Write T(,) to truncate the distribution, or C(,) to censor the value."
    )
    size = int(np.prod(bound.shapes[name]))
    neighbours = np.full((2, size), -1)
    ceilings = np.full(size, np.inf)
    for sibling in siblings:
        if is_discrete(sibling.distribution) or not constants.is_data(*sibling.distribution.expressions()):
            raise ambiguous
        for side, end in enumerate(sibling.censored):
            if isinstance(end, Ref) and end.name == name and constants.is_data(*end.indices):
                neighbours[side, _elements(sibling, bound)] = _elements(replace(sibling, target=end), bound)
            elif end is not None and not constants.is_data(end):
                raise ambiguous
            elif end is not None and side:
                ceilings[_elements(sibling, bound)] = constants.at(end, constants.points(sibling.loops))
    for one_side, other_side in (neighbours, neighbours[::-1]):
        if (other_side[one_side[one_side >= 0]] != np.flatnonzero(one_side >= 0)).any():
            raise ambiguous
    top = np.where(neighbours[1] >= 0, neighbours[1], np.arange(size))
    for _ in range(size.bit_length()):
        top = top[top]
    ceiling = None
    if np.isfinite(values := ceilings[top])[_elements(draw, bound)].any():
        ceiling = constants.add(f"{name}_ceiling", values.reshape(bound.shapes[name]), *draw.target.indices)
    for part in split_by_bounds(_truncated(draw, draw.censored[0], ceiling), constants):
        normaliser = log_normaliser(canonical(part.distribution))
        yield part
        yield Factor(target=part.target, loops=part.loops, expr=normaliser, likelihood=False, place=part.place)


def _elements(draw: Draw, bound: Bound) -> Array:
    return written(draw, bound.constants, bound.shapes).ravel()
