"""The maximum of a log likelihood or a log posterior density, and the normal approximation at that point."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from ...errors import InputError
from ...inference.settings import Request
from ...numerics.arrays import Array
from ...numerics.newton import NewtonOptimiser
from .objective import NODES, Objective

STEP = 1e-4  # of a finite difference, in SDs
ZERO_GRADIENT = 1e-3  # a gradient, per SD, that counts as zero
PROBE = 0.01  # SDs from the maximum, at which a regular maximum is still a parabola
SAME_ESTIMATE = 1e-3  # values this close, in SDs, are the same estimate
INTEGRATION_ERROR = 1e-3  # in the log density


def differences(values: Array) -> Array:
    """Central differences, from the values at the rows that `around` gives."""
    above, below = np.split(values, 2)
    with np.errstate(all="ignore"):
        return np.asarray((above - below) / (2 * STEP))


def around(point: Array, directions: Array) -> Array:
    """A step each way along each row of `directions`."""
    return np.asarray(point + STEP * np.vstack([directions, -directions]))


def _observed_information(objective: Objective, point: Array, scale: Array) -> Array:
    """Minus the Hessian, in units of `scale`."""
    information = -differences(objective.gradient(around(point, np.diag(scale)))) * scale
    return np.asarray(np.nan_to_num((information + information.T) / 2, posinf=0, neginf=0))


def _maximise(objective: Objective, start: Array, scale: Array) -> Array | None:
    """None if the search ends where the gradient is not zero."""
    optimiser = NewtonOptimiser(objective.density, np.ones(objective.size, bool), objective.size, decrement=1e-20)
    (mode,) = optimiser.maximise(start[None], iterations=150)
    reached = np.isfinite(mode.log_density) and abs(objective.gradient(mode.point[None]) * scale).max() < ZERO_GRADIENT
    return mode.point if reached else None


@dataclass(frozen=True, eq=False)
class NormalApproximation:
    """The maximum of an objective, with the inverse of the observed information as its covariance.

    An estimate is NaN if it is not identified. An SD is NaN there too, and on the boundary of a parameter's range.
    """

    objective: Objective
    point: Array
    scale: Array
    start: Array

    @classmethod
    def of(cls, objective: Objective) -> Self:
        ends = ((_maximise(objective, start, scale), scale, start) for start, scale in objective.starts)
        maxima = [cls(objective, point, scale, start) for point, scale, start in ends if point is not None]
        if not maxima:
            raise InputError(
                f"The {objective.name} has no smooth maximum: it rises without limit, or is highest at a corner."
            )
        best = max(maxima, key=lambda maximum: maximum.log_density)
        if objective.effects:
            finer = Objective(objective.problem, priors=objective.priors, nodes=NODES.finer())
            if not abs(finer.log_density(best.point[None])[0] - best.log_density) < INTEGRATION_ERROR:
                raise InputError(f"{', '.join(objective.integrated)} could not be integrated out accurately enough.")
        return best

    @cached_property
    def log_density(self) -> float:
        return float(self.objective.log_density(self.point[None])[0])

    @cached_property
    def _axes(self) -> tuple[Array, Array]:
        """The principal axes, each one SD long; then the directions in which the maximum is a ridge or at infinity."""
        curvatures, vectors = np.linalg.eigh(_observed_information(self.objective, self.point, self.scale))
        units = vectors.T * self.scale
        moves = units / np.sqrt(np.maximum(curvatures, 1e-30))[:, None]
        drops = self.log_density - self.objective.log_density(self.point + PROBE * np.vstack([moves, -moves])).reshape(
            2, -1
        )
        regular = (abs(drops / (PROBE**2 / 2) - 1) < 0.5).all(axis=0)
        return moves[regular], units[~regular]

    @property
    def principal_axes(self) -> Array:
        return self._axes[0]

    @cached_property
    def _loadings(self) -> Array:
        """How far each element moves along each principal axis. At the maximum this is exact on any scale."""
        if not len(self.principal_axes):
            return np.zeros((0, len(self.objective.ranges)))
        return differences(self.objective.values(around(self.point, self.principal_axes)))

    @cached_property
    def _tolerances(self) -> Array:
        spreads = differences(self.objective.values(around(self.start, np.diag(self.scale))))
        return np.asarray(SAME_ESTIMATE * np.linalg.norm(spreads, axis=0))

    @cached_property
    def _estimates(self) -> Array:
        values = self.objective.values(self.point[None])[0]
        flat_directions = self._axes[1]
        if not len(flat_directions):
            return np.asarray(values)
        # Searches from either side end at other points of a ridge. What differs among them is not determined.
        offset = np.random.default_rng(0).uniform(0.5, 1, len(flat_directions)) @ flat_directions
        for sign in (1, -1):
            if (other := _maximise(self.objective, self.point + sign * offset, self.scale)) is not None:
                with np.errstate(all="ignore"):
                    values[~(abs(self.objective.values(other[None])[0] - values) <= self._tolerances)] = np.nan
        for ends in np.round(list(self.objective.ranges.values()), 15).T:
            values = np.where(abs(values - ends) < self._tolerances, ends, values)
        return np.asarray(values)

    @cached_property
    def _sds(self) -> Array:
        sds = np.linalg.norm(self._loadings, axis=0)
        undefined = np.isnan(self._estimates)
        if self.rank > len(self.principal_axes):  # whatever involves a parameter at an edge would seem too certain
            reaches = differences(self.objective.values(around(self.start, self._axes[1])))
            undefined |= np.linalg.norm(reaches, axis=0) > self._tolerances
        return np.where(undefined, np.nan, sds)

    @property
    def estimates(self) -> dict[str, float]:
        """By element key."""
        return dict(zip(self.objective.ranges, self._estimates.tolist(), strict=True))

    @property
    def sds(self) -> dict[str, float]:
        return dict(zip(self.objective.ranges, self._sds.tolist(), strict=True))

    @property
    def covariance(self) -> Array:
        """Among the elements, in the order of `estimates`."""
        loadings = self._loadings + 0 * self._sds
        return np.asarray(loadings.T @ loadings)

    @cached_property
    def rank(self) -> int:
        """The number of parameters, less those along which the objective is flat both ways."""
        flat_directions = self._axes[1]
        if not len(flat_directions):
            return len(self.principal_axes)
        # On a ridge the maximum is found again after going back to the start along it. At an edge it is not.
        from scipy.optimize import minimize

        back = self.point + (flat_directions / self.scale) @ ((self.start - self.point) / self.scale) @ flat_directions

        def drop(move: Array) -> float:
            return float(self.log_density - self.objective.log_density((back + move @ self.principal_axes)[None])[0])

        with warnings.catch_warnings(action="ignore"):
            stay = np.zeros(len(self.principal_axes))
            if (minimize(drop, stay).fun if len(stay) else drop(stay)) < 1e-6:
                return len(self.principal_axes)
        # Near the start nothing has run off to an edge, so only a ridge leaves a direction unused.
        spread = np.random.default_rng(0).standard_normal((2 * self.objective.size + 4, self.objective.size))
        gradients = self.objective.gradient(self.start + STEP * self.scale * spread) * self.scale
        sizes = np.linalg.svd(np.nan_to_num(gradients), compute_uv=False)
        return max(len(self.principal_axes), int((sizes > 1e-3 * STEP * max(sizes[0], 1)).sum()))

    def intervals(self, level: float) -> dict[str, tuple[float, float]]:
        """The estimate plus and minus z SDs (a Wald interval), on the scale of each element."""
        z = NormalDist().inv_cdf((1 + Request(level=level).level) / 2)
        sds = self.sds
        return {key: (estimate - z * sds[key], estimate + z * sds[key]) for key, estimate in self.estimates.items()}

    @property
    def notes(self) -> list[str]:
        estimates = self.estimates
        sds = self.sds
        objective = self.objective
        kinds = {
            "Integrated out": objective.integrated,
            f"The {objective.name} has no single finite maximum in": [k for k, x in estimates.items() if math.isnan(x)],
            "No SD follows from the curvature at the edge of a range, for": [
                key for key, sd in sds.items() if math.isnan(sd) and not math.isnan(estimates[key])
            ],
        }
        return [
            f"{what}: {', '.join(keys[:8])}{' and others' * (len(keys) > 8)}." for what, keys in kinds.items() if keys
        ]
