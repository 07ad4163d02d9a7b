"""Integrates out conjugate group effects, and draws them afterwards from their exact conditional posteriors."""

from typing import NamedTuple

import numpy as np

from ..model.binding.bound import Bound
from ..model.binding.graphs import reachable
from ..model.binding.inline import inline
from ..model.binding.ranges import Ranges
from ..model.inputs import Array
from ..model.ir.expressions import ONE, ZERO, Const, Expr, Ref, free_indexes, names_read
from ..model.ir.statements import Define, Draw
from ..model.tables.functions import equal
from .linear import Product, linear_parts
from .marginals import Integration, Use
from .pieces import public_name
from .prune import sampled_part
from .units import sum_all
from .vectors import MOST_COMPONENTS, is_short_vector

# For each prior: the families that it is conjugate to, and the argument through which the effect must enter.
_CONJUGATE = {
    "Normal": {"Normal": "mean"},
    "MultivariateNormal": {"Normal": "mean"},
    "Gamma": {"Poisson": "mean"},
    "Beta": {"Binomial": "p", "Bernoulli": "p"},
}


def integrate_group_effects(bound: Bound) -> tuple[Bound, list[str]]:
    notes, waiting = [], sorted((s for s in bound.statements if isinstance(s, Draw)), key=bound.count, reverse=True)
    waiting = [draw for draw in waiting if _may_be_conjugate(draw, bound)]
    while waiting:
        if not (uses := _uses(draws := [waiting.pop(0)], bound)):
            continue
        for other in waiting:  # such as the slopes that go with some intercepts
            alike = {draws[0].distribution.family, other.distribution.family} == {"Normal"}
            alike &= bound.shapes[other.target.name] == bound.shapes[draws[0].target.name]
            if alike and len(draws) < MOST_COMPONENTS and (joint := _uses([*draws, other], bound)):
                draws, uses = [*draws, other], joint
        names = " and ".join(dict.fromkeys(public_name(draw, bound) for draw in draws))
        notes.append(f"Integrated out the group effects {names}, and drew them afterwards.")
        bound, waiting = Integration(bound, draws, uses).result(), [draw for draw in waiting if draw not in draws]
    return bound, notes


def _may_be_conjugate(draw: Draw, bound: Bound) -> bool:
    hierarchical = bound.is_parameter(draw) and not bound.constants.is_data(*draw.expressions())
    grouped = is_short_vector(draw, bound) if draw.event else bound.count(draw) > 1
    return hierarchical and grouped and draw.distribution.family in _CONJUGATE


class Dependents(NamedTuple):
    terms: list[Draw]
    part: Bound  # the sampled statements
    changing: set[str]  # the effects, and every definition between them and the terms


def dependents(draw: Draw, bound: Bound) -> Dependents | None:
    """What depends on some effects, if it is all plain observations."""
    part = sampled_part(bound)
    statements, needs = part.statements, part.dependencies.needs
    own = next(number for number, statement in enumerate(statements) if statement is draw)
    passing = [number for number, statement in enumerate(statements) if isinstance(statement, Define) or number == own]
    reached = reachable([own], {n: [user for user, needed in needs.items() if n in needed] for n in passing})
    users = [statements[number] for number in sorted(reached.difference(passing))]
    terms = [s for s in users if isinstance(s, Draw) and bound.is_observed(s) and not s.distribution.truncated]
    if draw.distribution.truncated or needs[own] & reached or len(terms) < len(users):
        return None
    return Dependents(terms, part, {statements[number].target.name for number in reached.intersection(passing)})


def unit_of(effect: Ref, term: Draw, bound: Bound) -> Array:
    """The flat position of the effect that each point of `term` reads, along as many axes as it has subscripts."""
    coordinates = bound.constants.points(term.loops)
    positions = [bound.constants.at(index, coordinates).astype(int) for index in effect.indices]
    return np.asarray(np.ravel_multi_index(positions, bound.shapes[effect.name][: len(positions)]))


def _uses(draws: list[Draw], bound: Bound) -> list[Use] | None:
    """Everything that depends on the effects, if all of it is conjugate and they have an observation in common."""
    found = [each for draw in draws if (each := dependents(draw, bound)) is not None]
    if len(found) < len(draws) or not set.intersection(*(set(map(id, each.terms)) for each in found)):
        return None
    terms = list({id(term): term for each in found for term in each.terms}.values())
    together = Dependents(terms, found[0].part, set().union(*(each.changing for each in found)))
    uses = [use for term in terms if (use := _use(term, draws, together, bound)) is not None]
    return uses if len(uses) == len(terms) else None


def _use(term: Draw, draws: list[Draw], found: Dependents, bound: Bound) -> Use | None:
    family, names, changing = draws[0].distribution.family, [draw.target.name for draw in draws], found.changing
    arguments = dict(term.distribution.arguments)
    argument = arguments.pop(_CONJUGATE[family].get(term.distribution.family, ""), None)
    if argument is None or names_read(*arguments.values()) & changing:
        return None
    parts = linear_parts(
        inline(argument, term.loops, found.part, changing),
        lambda expr: not names_read(expr) & changing,
        lambda expr: isinstance(expr, Ref) and expr.name in names and bound.constants.is_data(*expr.indices),
    )
    effects = [(each, each.atom) for each in parts or () if isinstance(each.atom, Ref)]
    groups = list(dict.fromkeys(Ref(atom.name, atom.indices[: len(draws[0].loops)]) for _, atom in effects))
    if parts is None or not groups or not free_indexes(*groups) <= {loop.index for loop in term.loops}:
        return None
    units, *others = (unit_of(group, term, bound) for group in groups)
    if any((other != units).any() for other in others):
        return None
    rest = _total([each for each in parts if each.atom == ONE])
    if draws[0].event:
        slopes = [_slope_of_component(effects, place) for place in range(bound.shapes[names[0]][-1])]
    else:
        slopes = [_total([each for each, atom in effects if atom.name == name]) for name in names]
    if (family in ("Gamma", "Beta") and rest != ZERO) or (family == "Beta" and slopes != [ONE]):
        return None
    if family == "Gamma" and Ranges(bound).of(slopes[0])[0] < 0:
        return None
    return Use(term, groups[0].indices, rest, slopes, units)


def _total(parts: list[Product]) -> Expr:
    return sum((sum_all(each.coefficient, each.loops) for each in parts), ZERO)


def _slope_of_component(effects: list[tuple[Product, Ref]], place: int) -> Expr:
    fixed = [each for each, atom in effects if atom.indices[-1] == Const(place)]
    varying = [
        Product(each.coefficient * equal(atom.indices[-1], place), loops=each.loops)
        for each, atom in effects
        if not isinstance(atom.indices[-1], Const)
    ]
    return _total(fixed + varying)
