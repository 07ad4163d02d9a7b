"""Points from which to search for further modes. All are on the unconstrained scale."""

from collections.abc import Collection, Iterator
from functools import cached_property, partial

import numpy as np

from ...model.binding.bound import Bound
from ...model.compilation.density import log_density
from ...model.evaluation.run import free_slices, run
from ...model.evaluation.simulation import simulate
from ...model.evaluation.transforms import unconstrain
from ...model.ir.statements import Distribution, Draw
from ...model.lowering.program import Program
from ...model.tables.densities import is_proper
from ...numerics.arrays import Array

LANDMARKS = 12  # values taken from each array of data or of a prior's constants
MAX_LANDMARKS = 120
PRIOR_DRAWS = 200
COMPONENT_DRAWS = 5


class Candidates:
    """`varied` names the parameters in which the density may have several modes."""

    def __init__(self, bound: Bound, program: Program, varied: Collection[str], reference: Array) -> None:
        self.bound, self.program, self.slices = bound, program, free_slices(program)
        self.steps = [step for step in program.parameters if step.name in varied]
        self.coordinates = [at for step in self.steps for at in self._coordinates(step.name)]
        self.reference = run(program, free=reference[None])

    def _coordinates(self, name: str) -> range:
        return range(self.slices[name].start, self.slices[name].stop)

    @cached_property
    def landmarks(self) -> dict[int, tuple[Array, Array, Array]]:
        """For each coordinate: draws from its prior, from each component of a mixture, and the model's numbers."""
        arrays = (spread_out(values, LANDMARKS) for values in self.program.arrays.values())
        numbers, rng = spread_out(np.concatenate([[0.0], *arrays]), MAX_LANDMARKS), np.random.default_rng(0)
        priors = {s.target.name: s for s in self.bound.statements if isinstance(s, Draw)}
        table = {}
        for step in (step for step in self.steps if not step.constraint):
            prior, shape = priors[step.name], self.program.shape(step.name)
            parts = [self._draws(prior, part, COMPONENT_DRAWS, rng) for part in prior.distribution.components]
            kinds = (
                self._draws(prior, prior.distribution, PRIOR_DRAWS, rng),
                np.concatenate([np.empty((0, *shape)), *parts]),
                np.multiply.outer(numbers, np.ones(shape)),
            )
            with np.errstate(all="ignore"):
                free = [unconstrain(values, *self.reference.bounds(step), "") for values in kinds]
            for column, at in enumerate(self._coordinates(step.name)):
                first, second, third = (
                    spread_out(values.reshape(len(values), -1)[:, column]) if len(values) else np.zeros(0)
                    for values in free
                )
                table[at] = first, second, third
        return table

    def _draws(self, prior: Draw, law: Distribution, count: int, rng: np.random.Generator) -> Array:
        constants, shape = self.bound.constants, self.program.shape(prior.target.name)
        if not (is_proper(law) and constants.is_data(*law.expressions())):
            return np.empty((0, *shape))
        at = partial(constants.at, coordinates=constants.points(prior.loops))
        with np.errstate(all="ignore"):
            return simulate(law, at, (count, self.bound.count(prior)), rng).reshape(count, *shape)

    def lines(self, centre: Array) -> Iterator[Array]:
        """Through a point along each coordinate, at its landmarks."""
        for at, kinds in self.landmarks.items():
            values = spread_out(np.concatenate([*kinds, centre[at] + np.array([-1e3, 0, 1e3])]))
            yield np.where(np.arange(len(centre)) == at, values[:, None], centre)

    def peaks(self, centre: Array) -> Array:
        """The points of those lines that are higher than both their neighbours."""
        if not (lines := list(self.lines(centre))):
            return np.empty((0, len(centre)))
        points = np.vstack(lines)
        along = np.split(log_density(self.program, points), np.cumsum([len(line) for line in lines])[:-1])
        return np.asarray(points[np.concatenate([is_peak(values) for values in along])])

    def components(self, centre: Array) -> Array:
        """The point, with one coordinate moved into a component of its mixture prior."""
        moved = (
            np.where(np.arange(len(centre)) == at, value, centre)
            for at, (_, drawn, _) in self.landmarks.items()
            for value in drawn[COMPONENT_DRAWS // 2 :: COMPONENT_DRAWS]
        )
        return np.reshape(list(moved), (-1, len(centre)))

    def dispersed(self, centre: Array, count: int, rng: np.random.Generator) -> Array:
        """In turn: near zero, about the point, from the priors, and at the model's numbers."""
        points, kinds = np.tile(centre, (count, 1)), np.arange(count) % 4
        for at in self.coordinates:
            prior, _, numbers = self.landmarks.get(at, (np.zeros(0),) * 3)
            noise = rng.uniform(-1, 1, count)
            options = [2.5 * noise, centre[at] + noise * (2 + abs(centre[at]))]
            options += [_stratified(values, count, rng) if len(values) else 5 * noise for values in (prior, numbers)]
            points[:, at] = np.choose(kinds, options)
        return points


def _stratified(ordered: Array, count: int, rng: np.random.Generator) -> Array:
    """Of which every fourth value, and so each kind of start, covers the range evenly."""
    strata = -(-count // 4)
    places = (np.repeat(rng.permutation(strata), 4)[:count] + rng.random(count)) / strata
    return np.asarray(ordered[(places * len(ordered)).astype(int)])


def spread_out(values: Array, count: int | None = None) -> Array:
    """The distinct finite values in order, or `count` of them from the least to the greatest."""
    ordered = np.sort(values[np.isfinite(values)], axis=None)
    ordered = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if count is None or len(ordered) <= count:
        return np.asarray(ordered)
    return np.asarray(ordered[np.linspace(0, len(ordered) - 1, count).astype(int)])


def is_peak(values: Array) -> Array:
    inner = (values[1:-1] > values[:-2] + 1e-6) & (values[1:-1] >= values[2:])
    return np.concatenate([[False], inner, [False]])
