"""The steps of one iteration. Each moves some parameters, in all the chains at once, given the rest.

A step may adjust itself while `tuning`, which is only during the warm-up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from ..compiler.conjugacy.conditionals import Conditional
from ..compiler.conjugacy.formulas import formula
from ..model.evaluation.run import cost
from ..numerics.arrays import Array
from .blanket import Blanket, Group
from .markov import metropolis_accepts, slice_step
from .target import State, Target

MOST_STATES = 500  # of one element
MOST_ENUMERATED = 200_000  # the states times the terms that depend on the element
RETUNING_INTERVAL = 50  # iterations between estimates of the proposal's covariance


class Update(Protocol):
    text: str

    def __call__(self, state: State, rng: np.random.Generator, tuning: bool) -> Array | None:
        """Changes `state`. A step that can be rejected returns each chain's acceptance rate."""


class Conjugate:
    """An exact draw from a full conditional that is a standard distribution."""

    def __init__(self, target: Target, conditional: Conditional, overrelax: int) -> None:
        self.conditional = conditional
        self.text = formula(conditional, target.titles)
        self.candidates = overrelax if conditional.family in ("Normal", "Gamma", "Beta") else 1

    def __call__(self, state: State, rng: np.random.Generator, tuning: bool) -> None:
        name = self.conditional.name
        arguments = self.conditional.values(state)
        drawn = [self.conditional.draw(arguments, rng) for _ in range(self.candidates)]
        if self.candidates == 1:
            state[name] = drawn[0]
            return
        # Ordered overrelaxation (Neal 1998): take the value whose rank mirrors that of the current one.
        mirrored = self.candidates - (np.array(drawn) < state[name]).sum(axis=0, keepdims=True)
        state[name] = np.take_along_axis(np.sort([*drawn, state[name]], axis=0), mirrored, 0)[0]


class _OneParameter:
    def __init__(self, target: Target, name: str) -> None:
        self.name = name
        self.coordinates = target.coordinates[name]
        self.blanket = Blanket(target, [name])
        self.groups = self.blanket.groups(name, self.coordinates.units)
        self.title = target.title(name)

    def conditionals(
        self, state: State, free: Array
    ) -> Iterator[tuple[tuple[slice, Array, int], Callable[[Array], Array]]]:
        """Each index of `free` that can move at once, with its log full conditional. Move one before the next."""
        for group in self.groups:
            for coordinate in range(free.shape[2]):
                index = (slice(None), group.units, coordinate)

                def log_density(x: Array, index: tuple[slice, Array, int] = index, group: Group = group) -> Array:
                    (moved := free.copy())[index] = x
                    values, jacobian = self.coordinates.values(moved)
                    return self.blanket.by_unit(state | {self.name: values}, group) + jacobian[:, group.units]

                yield index, log_density


class Enumeration(_OneParameter):
    """A draw of an integer that has few possible values, from the density at each of them."""

    def __init__(self, target: Target, name: str) -> None:
        super().__init__(target, name)
        self.states = float((self.coordinates.highest - self.coordinates.lowest).max() + 1)
        self.text = f"{self.title} | rest ~ Categorical, from the density at each of its {self.states:.0f} values"

    @property
    def affordable(self) -> bool:
        return self.states <= 10 or self.states <= min(MOST_STATES, MOST_ENUMERATED / cost(self.blanket.program))

    def __call__(self, state: State, rng: np.random.Generator, tuning: bool) -> None:
        chains = len(state[self.name])
        states = int(self.states)
        current = state[self.name].reshape(chains, -1).copy()
        repeated = {name: values.repeat(states, axis=0) for name, values in state.items()}
        for group in self.groups:
            options = self.coordinates.lowest.ravel()[group.units] + np.arange(states)[:, None]
            (free := current.repeat(states, axis=0))[:, group.units] = np.tile(options, (chains, 1))
            repeated[self.name], outside = self.coordinates.values(free)
            log_weights = (self.blanket.by_unit(repeated, group) + outside[:, group.units]).reshape(chains, states, -1)
            # The Gumbel-max trick: the largest log weight plus Gumbel noise is a draw by those weights.
            current[:, group.units] = options[0] + (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)
        state[self.name] = current.reshape(state[self.name].shape)


class Slice(_OneParameter):
    """A slice-sampling step for each coordinate."""

    def __init__(self, target: Target, name: str) -> None:
        super().__init__(target, name)
        self.widths = np.ones((self.coordinates.units, self.coordinates.size // self.coordinates.units))
        self.text = f"{self.title} | rest: no standard form was found, so a slice step"

    def __call__(self, state: State, rng: np.random.Generator, tuning: bool) -> None:
        free = self.coordinates.free(state[self.name], rng)
        before = free.copy()
        for index, log_density in self.conditionals(state, free):
            free[index] = slice_step(log_density, free[index], self.widths[index[1:]], rng)
        state[self.name] = self.coordinates.values(free)[0]
        if tuning:
            self.widths += 0.1 * (5 * abs(free - before).mean(axis=0) - self.widths)


class RandomWalk(_OneParameter):
    """A random walk for each coordinate, which aims to accept 44% of its proposals."""

    def __init__(self, target: Target, name: str, state: State, step: float | None, rng: np.random.Generator) -> None:
        super().__init__(target, name)
        self.text = f"{self.title}: a random walk, one number at a time"
        self.fixed = bool(step)
        self.tuned = 0
        free = self.coordinates.free(state[name], rng)
        self.steps = np.full(free.shape[1:], step or 1.0)
        for index, log_density in () if step else self.conditionals(state, free):
            self.steps[index[1:]] = 2.4 * np.median(_conditional_sd(log_density, free[index]), axis=0)

    def __call__(self, state: State, rng: np.random.Generator, tuning: bool) -> Array:
        free = self.coordinates.free(state[self.name], rng)
        accepted = np.zeros(free.shape, bool)
        for index, log_density in self.conditionals(state, free):
            candidate = rng.normal(free[index], self.steps[index[1:]])
            accepted[index] = metropolis_accepts(log_density(candidate) - log_density(free[index]), rng)
            free[index] = np.where(accepted[index], candidate, free[index])
        state[self.name] = _accepted_values(state[self.name], self.coordinates.values(free)[0], accepted.any(axis=2))
        if tuning and not self.fixed:
            self.tuned += 1
            self.steps *= np.exp((accepted.mean(axis=0) - 0.44) / self.tuned**0.5)
        return np.asarray(accepted.mean(axis=(1, 2)))


def _conditional_sd(log_density: Callable[[Array], Array], x: Array) -> Array:
    """Roughly the conditional SD: the distance at which the log density has curved down by one half."""
    distance = np.ones(x.shape)
    at_centre = log_density(x)
    for factor in (1e4, 1e2, 10, 3, 1.8, 1.3):
        drop = at_centre - (log_density(x + distance) + log_density(x - distance)) / 2
        distance = np.where(drop < 0.5, distance * factor, distance / factor)
    return distance


def _accepted_values(old: Array, new: Array, moved: Array) -> Array:
    """A rejection repeats the value exactly, without the rounding of a change of coordinates."""
    return np.where(moved[..., None], new.reshape(*moved.shape, -1), old.reshape(*moved.shape, -1)).reshape(old.shape)


class JointRandomWalk:
    """One random walk for several parameters. Its covariance is learnt from the chains (Haario et al. 2001)."""

    def __init__(self, target: Target, walks: Sequence[RandomWalk]) -> None:
        self.parts = {walk.name: walk.coordinates for walk in walks}
        self.blanket = Blanket(target, self.parts)
        self.fixed = walks[0].fixed
        steps = np.concatenate([walk.steps.ravel() for walk in walks])
        self.root = np.diag(steps)
        self.scale = 1.0 if self.fixed else len(steps) ** -0.5
        self.ends = np.cumsum([part.size for part in self.parts.values()])[:-1]
        self.history = list[Array]()
        self.text = f"{', '.join(walk.title for walk in walks)}: one random walk{' together' * (len(steps) > 1)}"

    def __call__(self, state: State, rng: np.random.Generator, tuning: bool) -> Array:
        chains = len(state[next(iter(self.parts))])
        free = np.hstack([part.free(state[name], rng).reshape(chains, -1) for name, part in self.parts.items()])
        candidate = free + self.scale * rng.standard_normal(free.shape) @ self.root.T
        # The current points and the candidates go through the model as one batch.
        both = {name: np.concatenate([values, values]) for name, values in state.items()}
        log_jacobian = 0
        for (name, part), part_free in zip(
            self.parts.items(), np.hsplit(np.vstack([free, candidate]), self.ends), strict=True
        ):
            both[name], terms = part.values(part_free)
            log_jacobian += terms.sum(axis=1)
        current_log_density, candidate_log_density = np.split(self.blanket.log_density(both) + log_jacobian, 2)
        accepted = metropolis_accepts(candidate_log_density - current_log_density, rng)
        state |= {name: _accepted_values(state[name], both[name][chains:], accepted) for name in self.parts}
        if tuning and not self.fixed:
            self._tune(free, accepted.mean())
        return accepted

    def _tune(self, free: Array, acceptance: float) -> None:
        self.history.append(free)
        iterations = len(self.history)
        size = free.shape[1]
        self.scale *= np.exp((acceptance - 0.234 - 0.206 / size) / iterations**0.5)  # the best rates: 44% down to 23%
        if iterations % RETUNING_INTERVAL == 0:
            recent = np.vstack(self.history[max(iterations // 2, iterations - 40 * RETUNING_INTERVAL) :])
            covariance = 2.4**2 * np.atleast_2d(np.cov(recent.T)) + 0.05 * self.root @ self.root.T
            self.root = np.linalg.cholesky(covariance)
