"""Integrates out conjugate group effects, and draws them afterwards from their exact conditional posteriors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..model.binding.bound import Bound, new_variable
from ..model.binding.graphs import reachable
from ..model.binding.inline import inline
from ..model.binding.ranges import Ranges
from ..model.inputs import Array
from ..model.ir.expressions import ONE, ZERO, Expr, Ref, free_indexes, names_read, substitute
from ..model.ir.statements import Define, Distribution, Draw, Factor, Statement
from ..model.tables.families import guard
from ..model.tables.functions import lgamma, log, log1p, log_choose, log_rising, sqrt, xlogy
from .collapse import constant_term
from .linear import linear_parts
from .pieces import public_name
from .prune import sampled_part
from .units import sum_all, sum_by_unit

# For each prior: the families that it is conjugate to, and the argument through which the effect must enter.
_CONJUGATE = {"Normal": {"Normal": "mean"}, "Gamma": {"Poisson": "mean"}, "Beta": {"Binomial": "p", "Bernoulli": "p"}}


@dataclass(frozen=True)
class _Use:
    """An observation whose argument is `rest + slope * effect`."""

    original: Draw
    effect: Ref
    rest: Expr
    slope: Expr
    units: Array


def integrate_group_effects(bound: Bound) -> tuple[Bound, list[str]]:
    notes = []
    for draw in sorted((s for s in bound.statements if isinstance(s, Draw)), key=bound.count, reverse=True):
        hierarchical = bound.is_parameter(draw) and not bound.constants.is_data(*draw.expressions())
        if (
            hierarchical
            and bound.count(draw) > 1
            and draw.distribution.family in _CONJUGATE
            and (uses := _uses(draw, bound))
        ):
            notes.append(f"Integrated out the group effects {public_name(draw, bound)}, and drew them afterwards.")
            bound = _Integration(bound, draw, uses).result()
    return bound, notes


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
    """The flat position of the effect that each point of `term` reads."""
    coordinates = bound.constants.points(term.loops)
    positions = [bound.constants.at(index, coordinates).astype(int) for index in effect.indices]
    return np.asarray(np.ravel_multi_index(positions, bound.shapes[effect.name]))


def _uses(draw: Draw, bound: Bound) -> list[_Use] | None:
    """Everything that depends on the effects, if all of it is conjugate."""
    if (found := dependents(draw, bound)) is None:
        return None
    (terms, part, changing), constants, uses = found, bound.constants, []
    for term in terms:
        arguments = dict(term.distribution.arguments)
        argument = arguments.pop(_CONJUGATE[draw.distribution.family].get(term.distribution.family, ""), None)
        if argument is None or names_read(*arguments.values()) & changing:
            return None
        parts = linear_parts(
            inline(argument, term.loops, part, changing),
            lambda expr: not names_read(expr) & changing,
            lambda expr: isinstance(expr, Ref) and expr.name == draw.target.name and constants.is_data(*expr.indices),
        )
        effects = [each for each in parts or () if each.atom != ONE]
        if parts is None or len({each.atom for each in effects}) != 1 or any(each.loops for each in effects):
            return None
        rest = sum((sum_all(each.coefficient, each.loops) for each in parts if each.atom == ONE), ZERO)
        effect, slope = effects[0].atom, sum((each.coefficient for each in effects), ZERO)
        if (draw.distribution.family != "Normal" and rest != ZERO) or (
            draw.distribution.family == "Beta" and slope != ONE
        ):
            return None
        if draw.distribution.family == "Gamma" and Ranges(bound).of(slope)[0] < 0:
            return None
        assert isinstance(effect, Ref)
        uses.append(_Use(term, effect, rest, slope, unit_of(effect, term, bound)))
    return uses


class _Integration:
    def __init__(self, bound: Bound, draw: Draw, uses: list[_Use]) -> None:
        self.bound, self.draw, self.uses, self.name = bound, draw, uses, public_name(draw, bound)
        self.added: list[Statement] = []
        self.shapes: dict[str, tuple[int, ...]] = {}

    def result(self) -> Bound:
        family = self.draw.distribution.family
        update = {"Normal": self._normal, "Gamma": self._gamma, "Beta": self._beta}[family]
        arguments, ranges = self.draw.distribution.arguments, Ranges(self.bound)
        marginal, posterior = update(*arguments.values())
        marginal = guard([x > 0 for key, x in arguments.items() if key != "mean" and ranges.of(x)[0] < 0], marginal)
        target = Ref(self.bound.constants.new_name(f"{self.name}_marginal"), self.draw.target.indices)
        conditional = Distribution(family, dict(zip(self.draw.distribution.arguments, posterior, strict=True)))
        self.added += [
            Factor(target=target, loops=self.draw.loops, expr=marginal, place=self.draw.place),
            replace(self.draw, distribution=conditional, simulated=True),
        ]
        replaced = {id(self.draw), *(id(use.original) for use in self.uses)}
        return self.bound.with_statements(
            [s for s in self.bound.statements if id(s) not in replaced] + self.added, self.shapes
        )

    def _sum(self, use: _Use, expr: Expr) -> Expr:
        return sum_by_unit(expr, use.original.loops, use.units, self.draw.loops, self.bound)

    def _statistic(self, hint: str, each: Callable[[_Use], Expr]) -> Expr:
        """One number for each group, under a name."""
        constants, loops, value = self.bound.constants, self.draw.loops, sum(map(each, self.uses), ZERO)
        if constants.is_data(value):
            return constants.add(
                f"{self.name}_{hint}",
                constants.at(value, constants.points(loops)).reshape(constants.shape(loops)),
                *self.draw.target.indices,
            )
        named = new_variable(f"{self.name}_{hint}", loops, constants, self.shapes)
        self.added.append(Define(target=named, loops=loops, expr=value))
        return named

    def _remainder(self, use: _Use, expr: Expr) -> None:
        """The part of an observation's density in which the effect does not appear."""
        term, constants = use.original, self.bound.constants
        name = self.bound.declared_name(term.target.name)
        own = constant_term(sum_all(expr, term.loops), name, self.bound) if constants.is_data(expr) else None
        self.added.append(own or Factor(target=term.target, loops=term.loops, expr=expr, place=term.place))

    def _normal(self, mean: Expr, sd: Expr) -> tuple[Expr, tuple[Expr, Expr]]:
        centres = {}
        for use in self.uses:
            term, at = (
                use.original,
                dict(zip((loop.index for loop in self.draw.loops), use.effect.indices, strict=True)),
            )
            centre = use.rest if mean == ZERO else use.rest + use.slope * substitute(mean, at)
            if free_indexes(centre) and not self.bound.constants.is_data(centre):
                named = new_variable(
                    f"{self.bound.declared_name(term.target.name)}_centre",
                    term.loops,
                    self.bound.constants,
                    self.shapes,
                )
                self.added.append(Define(target=named, loops=term.loops, expr=centre))
                centre = named
            centres[id(use)] = centre
            self.added.append(
                replace(term, distribution=Distribution("Normal", {**term.distribution.arguments, "mean": centre}))
            )

        def weighted(use: _Use, expr: Expr) -> Expr:
            noise = use.original.distribution.arguments["sd"]
            return self._sum(use, expr / noise**2) if free_indexes(noise) else self._sum(use, expr) / noise**2

        information = self._statistic("information", lambda use: weighted(use, use.slope * use.slope))
        score = self._statistic(
            "score", lambda use: weighted(use, use.slope * (use.original.target - centres[id(use)]))
        )
        variance = sd**2 / (1 + sd**2 * information)
        return 0.5 * (score**2 * variance - log1p(sd**2 * information)), (mean + score * variance, sqrt(variance))

    def _gamma(self, shape: Expr, rate: Expr) -> tuple[Expr, tuple[Expr, Expr]]:
        for use in self.uses:
            self._remainder(use, xlogy(use.original.target, use.slope) - lgamma(use.original.target + 1))
        events = self._statistic("events", lambda use: self._sum(use, use.original.target))
        exposure = self._statistic("exposure", lambda use: self._sum(use, use.slope))
        marginal = log_rising(shape, events) - shape * log1p(exposure / rate) - events * log(rate + exposure)
        return marginal, (shape + events, rate + exposure)

    def _beta(self, alpha: Expr, beta: Expr) -> tuple[Expr, tuple[Expr, Expr]]:
        def trials(use: _Use) -> Expr:
            return use.original.distribution.arguments.get("n", ONE)

        for use in self.uses:
            self._remainder(use, log_choose(trials(use), use.original.target))
        yes = self._statistic("successes", lambda use: self._sum(use, use.original.target))
        no = self._statistic("failures", lambda use: self._sum(use, trials(use) - use.original.target))
        return log_rising(alpha, yes) + log_rising(beta, no) - log_rising(alpha + beta, yes + no), (
            alpha + yes,
            beta + no,
        )
