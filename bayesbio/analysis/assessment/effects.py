"""Integrates a scalar effect out of each unit's likelihood numerically, at each draw of everything else.

A unit is one observation, or a group of them. Since each reads one element of the effect, all the elements can be
moved to their first node at once, then to their second, and so on.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...inference.quantities import Draws, random_elements
from ...model.evaluation.primitives import NUMPY
from ...model.evaluation.transforms import constrain, unconstrain
from ...model.ir.statements import Define, Draw, Factor
from ...model.tables.densities import is_discrete, is_proper, support
from ...numerics.arrays import Array
from .points import Points, batches, is_scalar_draw, log_term, subset

REACH = 3.7  # of the trapezoid rule in t, where x = sinh(t): nodes are close in the middle, and reach 20 SDs
FEWEST_NODES, MOST_NODES = 27, 400
TOLERANCE = 0.01  # between the rules on all and on every other node. The error of the first is about its square
MOST_ROUNDS = 12
MOST_STATES = 100


def sum_by(groups: Array, terms: Array, count: int) -> Array:
    """For each row, the sum of its terms in each group. Terms of the group -1 are dropped."""
    places = groups + 1 + (count + 1) * np.arange(len(terms))[:, None]
    return np.bincount(places.ravel(), terms.ravel(), len(terms) * (count + 1)).reshape(len(terms), -1)[:, 1:]


@dataclass(frozen=True)
class Integrals:
    """A row for each draw, and a column for each element. The moments are those of its conditional posterior."""

    log_likelihood: Array
    mean: Array
    sd: Array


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
        reached = []
        for sign in (1, -1):  # the largest and the least point that each statement reads
            marks = np.full(len(dependencies.owner[name]), -np.inf)
            marks[prior.elements] = sign * np.arange(prior.count)
            reached.append(dependencies.forward({name: marks}, -np.inf, lambda n: isinstance(statements[n], Define)))
        needed = dependencies.backward(
            n for n, s in enumerate(statements) if isinstance(s, Factor) or bound.is_observed(s)
        )
        of_observation = []
        for number, s in enumerate(statements):
            largest, least = (marks_read.get(number, np.full(bound.count(s), -np.inf)) for marks_read in reached)
            reads = np.isfinite(largest)
            if bound.is_likelihood(s):
                if (largest != -least)[reads].any():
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

    def _log_joint(self, draws: Draws, values: Array) -> Array:
        moved = self.moved(draws, values)
        (likelihood,), (prior,) = (evaluate(moved) for evaluate in self._terms)
        joint = sum_by(self.of_observation, likelihood, self.prior.count) + prior
        return np.where(joint < np.inf, joint, -np.inf)

    def integrals(self, draws: Draws, guess: tuple[Array, Array]) -> Integrals:
        """Some draws at a time. Each batch begins with as many nodes as the last one needed."""
        results = np.empty((3, draws.count, self.prior.count))
        nodes = FEWEST_NODES
        start = 0
        while start < draws.count:
            part = slice(start, start := start + next(batches(draws.count - start, self._width(nodes))).stop)
            results[:, part], nodes = self._settled(subset(draws, part), guess, nodes)
        return Integrals(*results)

    def _width(self, nodes: int) -> int:
        return max(self.prior.count * (len(self._states) if self.discrete else nodes), self.observations.count)

    def _settled(self, draws: Draws, guess: tuple[Array, Array], nodes: int) -> tuple[Array, int]:
        centre, scale = (np.array(np.broadcast_to(moment, (draws.count, self.prior.count))) for moment in guess)
        results = np.empty((3, *centre.shape))
        rows = np.arange(draws.count)
        for _ in range(MOST_ROUNDS):  # the draws for which some grid was misplaced or too coarse go round again
            parts = (rows[part] for part in batches(len(rows), self._width(nodes)))
            estimates = np.concatenate([self._rule(subset(draws, at), centre[at], scale[at], nodes) for at in parts], 1)
            results[:, rows] = estimates[:3]
            shift, spread, error = np.nan_to_num(estimates[3:], nan=3)
            misplaced = (abs(shift) > 1.5 * spread) | (spread < 0.6) | (spread > 2)
            coarse = (error > TOLERANCE) & ~misplaced & (2 * nodes < MOST_NODES)
            centre[rows] += scale[rows] * shift * misplaced
            scale[rows] *= np.where(misplaced, np.maximum(spread, 0.1 * np.hypot(1, shift)), 1)
            rows = rows[(misplaced | coarse).any(axis=1)]
            nodes = 2 * nodes - 1 if coarse.any() else nodes
            if not len(rows):
                break
        return results, nodes

    @np.errstate(all="ignore")
    def _rule(self, draws: Draws, centre: Array, scale: Array, nodes: int) -> Array:
        """The three results, then the posterior's mean and SD in units of the grid, and a measure of the error."""
        if self.discrete:
            states = np.array(self._states, float)[:, None, None]
            total, weights = _normalised(np.array([self._log_joint(draws, state) for state in states]))
            return np.array([total, *_moments(weights, states), 0 * scale, 1 + 0 * scale, 0 * scale])
        t = np.linspace(-REACH, REACH, nodes)[:, None, None]
        values, jacobian = constrain(centre + scale * np.sinh(t), (), *self._ends or (None, None), "", NUMPY)
        logs = np.array([self._log_joint(draws, at) for at in values])
        logs += jacobian + np.log(np.cosh(t) * (t[1] - t[0]))
        total, weights = _normalised(logs)
        error = abs(np.log(2 * weights[::2].sum(axis=0)))
        moments = _moments(weights, np.where(weights > 0, values, 0))
        return np.array([total + np.log(scale), *moments, *_moments(weights, np.sinh(t)), error])


def _normalised(logs: Array) -> tuple[Array, Array]:
    """The log of the total weight along the first axis, and each weight's share of it."""
    top = np.nan_to_num(logs.max(axis=0), neginf=0)
    weights = np.exp(logs - top)
    total = weights.sum(axis=0)
    weights /= total
    return np.log(total) + top, weights


def _moments(weights: Array, values: Array) -> tuple[Array, Array]:
    mean = np.einsum("i...,i...->...", weights, values)
    gaps = values - mean
    return mean, np.sqrt(np.einsum("i...,i...,i...->...", weights, gaps, gaps))


def effects_of(observations: Points) -> list[Effect]:
    """The effects that can be integrated out, from the one with the most elements to that with the fewest."""
    bound = observations.bound
    names = dict.fromkeys(s.target.name for s in bound.statements if bound.is_parameter(s))
    several = (name for name in names if np.prod(bound.shapes[name]) > 1)
    effects = [effect for name in several if (effect := Effect.find(observations, name))]
    return sorted(effects, key=lambda effect: -np.count_nonzero(effect.sizes))
