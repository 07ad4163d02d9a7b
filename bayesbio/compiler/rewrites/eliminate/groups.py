"""Integrates out conjugate group effects, and draws them afterwards from their exact conditional posteriors.

before:  t[j] ~ Normal(mu, tau); y[j] ~ Normal(t[j], se[j])
after:   y[j] ~ Normal(mu, sqrt(tau^2 + se[j]^2)); t[j] is drawn afterwards
"""

from typing import NamedTuple

from ....model.binding.bound import Draft
from ....model.binding.inline import inline
from ....model.binding.ranges import Ranges
from ....model.ir.expressions import ONE, ZERO, Const, Expr, Ref, free_indexes, names_read
from ....model.ir.statements import Draw
from ....model.tables.functions import equal
from ...structure.affine import Product, linear_parts
from ...structure.graph import FactorGraph
from ...structure.roles import is_per_observation
from ...structure.units import sum_all, unit_of
from ..pieces import public_name
from ..vectors import is_short_vector
from .marginals import Integration, Use
from .prune import sampled_part

# For each prior: the families that it is conjugate to, and the argument through which the effect must enter.
_CONJUGATE = {
    "Normal": {"Normal": "mean"},
    "MultivariateNormal": {"Normal": "mean"},
    "Gamma": {"Poisson": "mean"},
    "Beta": {"Binomial": "p", "Bernoulli": "p"},
}


def integrate_group_effects(bound: Draft) -> tuple[Draft, list[str]]:
    notes = []
    for draw in sorted((s for s in bound.statements if isinstance(s, Draw)), key=bound.count, reverse=True):
        if _may_be_conjugate(draw, bound) and (uses := _uses(draw, bound)):
            notes.append(f"Integrated out the group effects {public_name(draw, bound)}, and drew them afterwards.")
            bound = Integration(bound, draw, uses).result()
    return bound, notes


def _may_be_conjugate(draw: Draw, bound: Draft) -> bool:
    hierarchical = bound.is_parameter(draw) and not bound.constants.is_data(*draw.expressions())
    grouped = is_short_vector(draw, bound) if draw.event else bound.count(draw) > 1
    hierarchical |= draw.distribution.family == "Normal" and is_per_observation(draw, bound)
    return hierarchical and grouped and draw.distribution.family in _CONJUGATE


class Dependents(NamedTuple):
    terms: list[Draw]
    part: Draft  # the sampled statements
    changing: set[str]  # the effects, and every definition between them and the terms


def dependents(draw: Draw, bound: Draft) -> Dependents | None:
    """What depends on some effects, if it is all plain observations."""
    graph = FactorGraph(part := sampled_part(bound))
    effects = graph.number(draw)
    assert effects is not None
    blanket = graph.blanket([effects])
    users = [part.statements[number] for number in sorted(blanket - graph.definitions - {effects})]
    terms = [s for s in users if isinstance(s, Draw) and bound.is_observed(s) and not s.distribution.truncated]
    if draw.distribution.truncated or graph.needs[effects] & blanket or len(terms) < len(users):
        return None
    return Dependents(terms, part, graph.changing([effects]))


def _uses(draw: Draw, bound: Draft) -> list[Use] | None:
    """Everything that depends on the effects, if all of it is conjugate."""
    if (dependent := dependents(draw, bound)) is None:
        return None
    uses = [use for term in dependent.terms if (use := _use(term, draw, dependent, bound)) is not None]
    return uses if len(uses) == len(dependent.terms) else None


def _use(term: Draw, draw: Draw, dependent: Dependents, bound: Draft) -> Use | None:
    family, name, changing = draw.distribution.family, draw.target.name, dependent.changing
    arguments = dict(term.distribution.arguments)
    argument = arguments.pop(_CONJUGATE[family].get(term.distribution.family, ""), None)
    if argument is None or names_read(*arguments.values()) & changing:
        return None
    parts = linear_parts(
        inline(argument, term.loops, dependent.part, changing),
        lambda expr: not names_read(expr) & changing,
        lambda expr: isinstance(expr, Ref) and expr.name == name and bound.constants.is_data(*expr.indices),
    )
    effects = [(each, each.atom) for each in parts or () if isinstance(each.atom, Ref)]
    groups = list(dict.fromkeys(Ref(atom.name, atom.indices[: len(draw.loops)]) for _, atom in effects))
    if parts is None or not groups or not free_indexes(*groups) <= {loop.index for loop in term.loops}:
        return None
    units, *others = (unit_of(group, term, bound) for group in groups)
    if any((other != units).any() for other in others):
        return None
    rest = _total([each for each in parts if each.atom == ONE])
    if draw.event:
        slopes = [_slope_of_component(effects, place) for place in range(bound.shapes[name][-1])]
    else:
        slopes = [_total([each for each, _ in effects])]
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
