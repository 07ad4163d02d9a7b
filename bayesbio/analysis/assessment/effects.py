"""Integrates a scalar effect out of each unit's likelihood numerically, at each draw of everything else.

A unit is one observation, or a group of them. Since each reads one element of the effect, all the elements can be
moved to their first node at once, then to their second, and so on.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...compiler.structure.graph import FactorGraph
from ...compiler.structure.units import extremes_read
from ...inference.quantities import Draws, random_elements
from ...model.evaluation.transforms import constrain, unconstrain
from ...model.ir.statements import Define, Draw, Factor
from ...model.tables.densities import is_discrete, is_proper, support
from ...numerics.arrays import Array
from ...numerics.quadrature import Integrals, integrate, weighted_sum
from .points import Points, batches, is_scalar_draw, log_term, subset

MOST_STATES = 100


def sum_by(groups: Array, terms: Array, count: int) -> Array:
    """For each row, the sum of its terms in each group. Terms of the group -1 are dropped."""
    places = groups + 1 + (count + 1) * np.arange(len(terms))[:, None]
    return np.bincount(places.ravel(), terms.ravel(), len(terms) * (count + 1)).reshape(len(terms), -1)[:, 1:]


@dataclass(frozen=True, eq=False)
class Effect:
    """A parameter whose elements are independent given the rest, and of which each observation reads at most one."""

    name: str
    observations: Points
    prior: Points
    of_observation: Array  # the point of `prior` that each observation reads, or -1

    @classmethod
    def find(cls, observations: Points, name: str) -> Effect | None:
        bound = observations.bound
        prior = Points.draws_of(observations.bound, name)
        priors = [s.distribution for s in prior.statements if isinstance(s, Draw) and is_scalar_draw(s)]
        if not priors or len(priors) < len(prior.statements) or not all(map(is_proper, priors)):
            return None
        ends = {support(distribution) for distribution in priors}
        if len(ends) > 1 or not bound.constants.is_data(*(end for end in min(ends) if end is not None)):
            return None
        dependencies = bound.dependencies
        statements = bound.statements
        marks = np.full(len(dependencies.owner[name]), np.nan)
        marks[prior.elements] = np.arange(prior.count)
        reached = extremes_read(name, marks, bound, FactorGraph(bound).definitions)
        needed = dependencies.backward(
            n for n, s in enumerate(statements) if isinstance(s, Factor) or bound.is_observed(s)
        )
        of_observation = []
        for number, s in enumerate(statements):
            least, largest = reached.get(number) or np.full((2, bound.count(s)), -np.inf)
            reads = np.isfinite(largest)
            if bound.is_likelihood(s):
                if (largest != least)[reads].any():
                    return None
                of_observation.append(np.where(reads, largest, -1).astype(int))
            elif not isinstance(s, Define) and (reads & needed[number]).any():
                return None
        effect = cls(name, observations, prior, np.concatenate(of_observation))
        usable = effect._ends is not None and (not effect.discrete or len(effect._states) in range(1, MOST_STATES))
        return effect if usable and effect.of_observation.max() >= 0 else None

    @cached_property
    def discrete(self) -> bool:
        return all(isinstance(s, Draw) and is_discrete(s.distribution) for s in self.prior.statements)

    @cached_property
    def _ends(self) -> tuple[float | None, float | None] | None:
        """None if they differ between the elements."""
        first = self.prior.statements[0]
        assert isinstance(first, Draw)
        constants = self.prior.bound.constants
        ends = [
            None if end is None else constants.evaluate(end, first.loops).data for end in support(first.distribution)
        ]
        if any(end is not None and np.ptp(end) for end in ends):
            return None
        lower, upper = (None if end is None else float(end.flat[0]) for end in ends)
        return lower, upper

    @property
    def _states(self) -> range:
        lower, upper = self._ends or (None, None)
        return range(0) if lower is None or upper is None else range(int(lower), int(upper) + 1)

    @cached_property
    def columns(self) -> Array:
        """Where each point of `prior` stands in the state."""
        return np.searchsorted(random_elements(self.prior.bound)[self.name], self.prior.elements)

    @cached_property
    def sizes(self) -> Array:
        """The number of observations that read each element."""
        return np.bincount(self.of_observation + 1, minlength=self.prior.count + 1)[1:]

    def moved(self, draws: Draws, values: Array) -> Draws:
        state = np.empty((draws.count, self.prior.count))
        state[:, self.columns] = values
        return replace(draws, state={**draws.state, self.name: state})

    def guess(self, draws: Draws) -> tuple[Array, Array]:
        """The centre and scale of each element's draws, unconstrained: where `integrals` first looks."""
        with np.errstate(all="ignore"):
            free = unconstrain(draws.state[self.name][:, self.columns], *self._ends or (None, None), "")
        free = np.nan_to_num(free, posinf=36, neginf=-700)
        return free.mean(axis=0), np.maximum(free.std(axis=0), 1e-12)

    @cached_property
    def _terms(self) -> tuple:  # type: ignore[type-arg]
        return self.observations.evaluator(log_term), self.prior.evaluator(log_term)

    @np.errstate(all="ignore")
    def _log_joint(self, draws: Draws, nodes: Array) -> Array:
        """By node, draw and element."""
        joint = np.empty((len(nodes), draws.count, self.prior.count))
        for values, at_node in zip(nodes, joint, strict=True):
            moved = self.moved(draws, values)
            (likelihood,), (prior,) = (evaluate(moved) for evaluate in self._terms)
            at_node[:] = sum_by(self.of_observation, likelihood, self.prior.count) + prior
        return np.where(joint < np.inf, joint, -np.inf)

    def integrals(self, draws: Draws, guess: tuple[Array, Array]) -> Integrals:
        """Each element's likelihood, and the moments of its conditional posterior, with a row for each draw."""
        if self.discrete:
            states = np.array(self._states, float)[:, None, None]
            parts = batches(draws.count, max(self.prior.count * len(states), self.observations.count))
            sums = [weighted_sum(self._log_joint(subset(draws, part), states), states) for part in parts]
            return Integrals(*np.concatenate(sums, axis=1))

        def integrand(rows: Array, free: Array) -> tuple[Array, Array]:
            values, jacobian = constrain(free, (), *self._ends or (None, None), "")
            return self._log_joint(subset(draws, rows), values) + jacobian, values

        centre, scale = (np.broadcast_to(moment, (draws.count, self.prior.count)) for moment in guess)
        return integrate(integrand, centre, scale, self.observations.count)


def effects_of(observations: Points) -> list[Effect]:
    """The effects that can be integrated out, from the one with the most elements to that with the fewest."""
    bound = observations.bound
    names = dict.fromkeys(s.target.name for s in bound.statements if bound.is_parameter(s))
    several = (name for name in names if np.prod(bound.shapes[name]) > 1)
    effects = [effect for name in several if (effect := Effect.find(observations, name))]
    return sorted(effects, key=lambda effect: -np.count_nonzero(effect.sizes))
