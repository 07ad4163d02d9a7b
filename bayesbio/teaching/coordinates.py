"""A parameter on the unconstrained scale, so that a step cannot leave a fixed support."""

import math

import numpy as np

from ..model.binding.bound import Bound
from ..model.binding.ranges import Ranges
from ..model.evaluation.transforms import constrain, unconstrain
from ..model.ir.expressions import Expr
from ..model.ir.statements import Draw
from ..model.lowering.unconstrained import free_shape
from ..model.tables.densities import family_of, is_discrete, support
from ..numerics.arrays import Array


class Coordinates:
    """Unconstrained values have the axes chain, unit and coordinate. A unit is one element, vector or matrix."""

    def __init__(self, prior: Draw, bound: Bound) -> None:
        self.shape = bound.shapes[prior.target.name]
        self.units = bound.count(prior)
        self.discrete = is_discrete(prior.distribution)
        self.constraint = family_of(prior.distribution).constraint
        self.size = math.prod(free_shape(self.constraint, self.shape))

        def fixed(end: Expr | None, side: int) -> Array | None:
            """A bound that moves with other parameters is left to the density, which is zero beyond it."""
            if end is None or self.constraint:
                return None
            if bound.constants.is_data(end):
                values = bound.constants.at(end, bound.constants.points(prior.loops + prior.event))
            else:
                values = np.full(self.size, Ranges(bound).of(end)[side])
            return values.reshape(self.shape) if np.isfinite(values).all() else None

        self.lower, self.upper = (fixed(end, side) for side, end in enumerate(support(prior.distribution)))
        if self.discrete:
            self.lowest = np.ceil(np.full(self.shape, -np.inf) if self.lower is None else self.lower)
            self.highest = np.floor(np.full(self.shape, np.inf) if self.upper is None else self.upper)

    def values(self, free: Array) -> tuple[Array, Array]:
        """The parameter, and the log Jacobian of each unit."""
        free = free.reshape(len(free), *free_shape(self.constraint, self.shape))
        if self.discrete:
            values = np.floor(free).clip(self.lowest, self.highest)
            log_jacobian = np.where(values == np.floor(free), 0, -np.inf)
        else:
            values, log_jacobian = constrain(free, self.shape, self.lower, self.upper, self.constraint)
        return values, log_jacobian.reshape(len(free), self.units, -1).sum(axis=2)

    def free(self, values: Array, rng: np.random.Generator) -> Array:
        """An integer k stands for all of the interval from k to k + 1."""
        if self.discrete:
            free = values + rng.random(values.shape)
        else:
            free = unconstrain(values, self.lower, self.upper, self.constraint)
        return np.array(free, float).reshape(len(values), self.units, -1)

    def scattered(self, count: int, spread: float, rng: np.random.Generator) -> Array:
        """Random values of the parameter, as candidates for a starting point."""
        if not self.discrete:
            return self.values(min(spread, 3) * rng.uniform(-1, 1, (count, self.size)))[0]
        lowest = np.where(np.isfinite(self.lowest), self.lowest, np.minimum(self.highest, 0) - spread)
        span = np.where(np.isfinite(self.highest), self.highest + 1 - lowest, 3 * spread)
        return self.values(lowest + span * rng.random((count, *self.shape)))[0]
