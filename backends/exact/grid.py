"""The trapezoid rule on a product grid about the mode.

The nodes are evenly spaced in coordinates `t`, which are whitened near the mode and logarithmic far from it. For a
smooth density that dies away at the faces, each halving of the step squares the error.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbio.model.compilation.density import log_density
from bayesbio.model.evaluation.run import cost
from bayesbio.model.lowering.program import Program
from bayesbio.numerics.arrays import Array

BEND = 3.0  # in SDs: where even spacing gives way to logarithmic
MAX_WORK = 60_000_000  # nodes times the terms of the density: a second or two
MAX_NODES = 1_200_000
MAX_SIDE = 40_000


def affordable(program: Program, shape: tuple[int, ...]) -> bool:
    nodes = math.prod(shape)
    return nodes * cost(program) <= MAX_WORK and nodes <= MAX_NODES and max(shape, default=0) <= MAX_SIDE


@dataclass(frozen=True, eq=False)
class Frame:
    """The map between `t` and the unconstrained parameters. Points are rows."""

    program: Program
    centre: Array
    root: Array  # of the covariance at the mode

    def free(self, t: Array) -> Array:
        # Not a matrix product: for so few columns, the threads of BLAS cost far more than they save.
        return np.asarray(self.centre + np.einsum("pj,ij->ip", np.sinh(t / BEND), BEND * self.root).T)

    def locate(self, free: Array) -> Array:
        return np.asarray(BEND * np.arcsinh((free - self.centre) @ np.linalg.inv(self.root).T / BEND))

    def log_jacobian(self, t: Array) -> Array:
        return np.asarray(np.log(np.cosh(t.T / BEND)).sum(axis=0) + np.linalg.slogdet(self.root)[1])

    def log_density(self, t: Array) -> Array:
        return np.asarray(log_density(self.program, self.free(t)) + self.log_jacobian(t))


@dataclass(frozen=True, eq=False)
class Grid:
    frame: Frame
    step: float
    first: Array  # the least corner
    logs: Array  # the log density of t at each node

    @classmethod
    def covering(cls, frame: Frame, step: float, first: Array, last: Array, known: Grid | None = None) -> Grid:
        """The nodes of `known` must be among the new ones."""
        grid = cls(frame, step, first, np.full(np.rint((last - first) / step).astype(int) + 1, np.nan))
        if known is not None:
            stride, starts = round(known.step / step), np.rint((known.first - first) / step).astype(int)
            grid.logs[np.ix_(*(at + stride * np.arange(n) for at, n in zip(starts, known.logs.shape, strict=True)))] = (
                known.logs
            )
        new = np.isnan(grid.logs)
        grid.logs[new] = frame.log_density(grid.nodes(new))
        return grid

    @property
    def last(self) -> Array:
        return np.asarray(self.first + self.step * (np.array(self.logs.shape) - 1))

    def nodes(self, mask: Array) -> Array:
        return np.asarray(self.first + self.step * np.argwhere(mask))

    @cached_property
    def free(self) -> Array:
        """Every node, as unconstrained parameters."""
        return self.frame.free(self.nodes(np.ones(self.logs.shape, bool)))

    @cached_property
    def weights(self) -> Array:
        """They add up to one."""
        weights = np.exp(self.logs - self.logs.max())
        return np.asarray(weights / weights.sum())

    @property
    def log_integral(self) -> float:
        return float(self.logs.max() - np.log(self.weights.max()) + self.logs.ndim * math.log(self.step))

    @property
    def coarse(self) -> Grid:
        return Grid(self.frame, 2 * self.step, self.first, next(halves(self.logs)))

    def summed(self, axes: tuple[int, ...]) -> Grid:
        """With the weights along these axes gathered on the centre."""
        first = np.where(np.isin(np.arange(self.logs.ndim), axes), 0, self.first)
        return Grid(self.frame, self.step, first, np.log(self.weights.sum(axes, keepdims=True)))

    @property
    def roughness(self) -> float:
        """The largest relative error in the integral among the grids of twice the step."""
        return max(abs(math.ldexp(part.sum(), self.logs.ndim) - 1) for part in halves(self.weights))

    def misses(self, t: Array, logs: Array) -> float:
        """Roughly the largest probability that lies unseen about any of these points, whose log densities are known."""
        densities, predicted = np.exp(logs - self.logs.max()), (self.weights / self.weights.max()).reshape(1, -1)
        for axis, size in enumerate(self.logs.shape):
            kernel = np.sinc((t[:, [axis]] - self.first[axis]) / self.step - np.arange(size))
            rest = predicted.reshape(len(predicted), size, -1)
            predicted = (kernel[:, None] @ rest)[:, 0] if axis else kernel @ rest[0]
        return float(abs(densities - predicted[:, 0]).max() * self.step)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """Unconstrained points, by rejection from the density whose log is multilinear within each cell."""
        if not self.logs.ndim:
            return np.empty((size, 0))
        logs, accepted = np.maximum(self.logs - self.logs.max(), -100), np.empty((0, self.logs.ndim))
        ceiling = logs
        for axis in range(logs.ndim):
            ceiling = np.maximum(np.delete(ceiling, 0, axis), np.delete(ceiling, -1, axis))
        running = np.cumsum(np.exp(ceiling))
        while len(accepted) < size:
            cells = np.unravel_index(np.searchsorted(running, running[-1] * rng.random(2 * size)), ceiling.shape)
            corner, within = np.transpose(cells), rng.random((2 * size, logs.ndim))
            interpolated = sum(
                np.where(side, within, 1 - within).prod(axis=1) * logs[tuple((corner + side).T)]
                for side in itertools.product((0, 1), repeat=logs.ndim)
            )
            accepted = np.vstack(
                [accepted, (corner + within)[rng.random(2 * size) < np.exp(interpolated - ceiling[cells])]]
            )
        return self.frame.free(self.first + self.step * accepted[:size])


def halves(array: Array) -> Iterator[Array]:
    """Every way to keep each second node along all the axes."""
    for starts in itertools.product((0, 1), repeat=array.ndim):
        yield array[tuple(slice(start, None, 2) for start in starts)]


def face_shares(terms: Array) -> Array:
    """The part of a sum of positive terms that lies on the lower faces (first row) and on the upper."""
    return np.array([[terms.take(end, axis).sum() for axis in range(terms.ndim)] for end in (0, -1)]) / terms.sum()  # type: ignore[no-any-return]


def cliff_share(terms: Array, void: Array) -> float:
    """The part of a sum of positive terms that lies next to the nodes in the mask `void`."""
    near = void.copy()
    for axis in range(void.ndim if void.any() else 0):
        marks, void_along = np.moveaxis(near, axis, 0), np.moveaxis(void, axis, 0)
        marks[1:] |= void_along[:-1]
        marks[:-1] |= void_along[1:]
    return float(terms[near].sum() / terms.sum())
