"""The top of a surface, and the normal distribution that its curvature there suggests."""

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
from .surface import FINER_NODES, Surface

STEP = 1e-4  # of a finite difference, in SDs
LEVEL = 1e-3  # a slope, for each SD, that counts as none
PROBE = 0.01  # SDs from the top, at which a regular maximum is still a parabola
SAME = 1e-3  # values this close, in SDs, are the same estimate
INTEGRATION_ERROR = 1e-3  # in the log density


def differences(values: Array) -> Array:
    """Central differences, from the values at the rows that `around` gives."""
    above, below = np.split(values, 2)
    with np.errstate(all="ignore"):
        return np.asarray((above - below) / (2 * STEP))


def around(point: Array, directions: Array) -> Array:
    """A step each way along each row of `directions`."""
    return np.asarray(point + STEP * np.vstack([directions, -directions]))


def _curvature(surface: Surface, point: Array, scale: Array) -> Array:
    """Minus the Hessian, in units of `scale`."""
    found = -differences(surface.slope(around(point, np.diag(scale)))) * scale
    return np.asarray(np.nan_to_num((found + found.T) / 2, posinf=0, neginf=0))


def _climb(surface: Surface, start: Array, scale: Array) -> Array | None:
    """None if the search ends where the ground is not level."""
    from scipy.optimize import minimize

    def depth(move: Array) -> tuple[float, Array]:
        point = (start + scale * move)[None]
        slope = surface.slope(point)[0] * scale
        return (-surface.height(point)[0], -slope) if np.isfinite(slope).all() else (math.inf, np.zeros(len(move)))

    with warnings.catch_warnings(action="ignore"):
        found = minimize(  # type: ignore[call-overload]
            depth,
            np.zeros(len(start)),
            jac=True,
            hess=lambda move: _curvature(surface, start + scale * move, scale),
            method="trust-exact",
            options={"gtol": 1e-10, "maxiter": 150, "initial_trust_radius": 3, "max_trust_radius": 1e6},
        )
    return start + scale * found.x if np.isfinite(found.fun) and abs(found.jac).max() < LEVEL else None


@dataclass(frozen=True, eq=False)
class Peak:
    """An estimate is NaN if the top does not settle it. An SD is NaN there too, and at the edge of a range."""

    surface: Surface
    point: Array
    scale: Array
    start: Array

    @classmethod
    def of(cls, surface: Surface) -> Self:
        ends = ((_climb(surface, start, scale), scale, start) for start, scale in surface.starts)
        peaks = [cls(surface, point, scale, start) for point, scale, start in ends if point is not None]
        if not peaks:
            raise InputError(
                f"The {surface.name} has no smooth maximum: it rises without limit, or is highest at a corner."
            )
        peak = max(peaks, key=lambda peak: peak.height)
        if surface.effects:
            finer = Surface(surface.problem, priors=surface.priors, nodes=FINER_NODES)
            if not abs(finer.height(peak.point[None])[0] - peak.height) < INTEGRATION_ERROR:
                raise InputError(f"{', '.join(surface.integrated)} could not be integrated out accurately enough.")
        return peak

    @cached_property
    def height(self) -> float:
        return float(self.surface.height(self.point[None])[0])

    @cached_property
    def _axes(self) -> tuple[Array, Array]:
        """Uncorrelated moves of one SD; then the directions in which the top is a ridge, or lies at infinity."""
        curvatures, vectors = np.linalg.eigh(_curvature(self.surface, self.point, self.scale))
        units = vectors.T * self.scale
        moves = units / np.sqrt(np.maximum(curvatures, 1e-30))[:, None]
        drops = self.height - self.surface.height(self.point + PROBE * np.vstack([moves, -moves])).reshape(2, -1)
        regular = (abs(drops / (PROBE**2 / 2) - 1) < 0.5).all(axis=0)
        return moves[regular], units[~regular]

    @property
    def moves(self) -> Array:
        return self._axes[0]

    @cached_property
    def _loadings(self) -> Array:
        """How far each element moves with each of `moves`. At the top this is exact on any scale."""
        if not len(self.moves):
            return np.zeros((0, len(self.surface.ranges)))
        return differences(self.surface.values(around(self.point, self.moves)))

    @cached_property
    def _tolerances(self) -> Array:
        spreads = differences(self.surface.values(around(self.start, np.diag(self.scale))))
        return np.asarray(SAME * np.linalg.norm(spreads, axis=0))

    @cached_property
    def _estimates(self) -> Array:
        values, loose = self.surface.values(self.point[None])[0], self._axes[1]
        if not len(loose):
            return np.asarray(values)
        # Searches from either side end at other points of a ridge. What differs among them is not determined.
        shove = np.random.default_rng(0).uniform(0.5, 1, len(loose)) @ loose
        for sign in (1, -1):
            if (other := _climb(self.surface, self.point + sign * shove, self.scale)) is not None:
                with np.errstate(all="ignore"):
                    values[~(abs(self.surface.values(other[None])[0] - values) <= self._tolerances)] = np.nan
        for ends in np.round(list(self.surface.ranges.values()), 15).T:
            values = np.where(abs(values - ends) < self._tolerances, ends, values)
        return np.asarray(values)

    @cached_property
    def _sds(self) -> Array:
        sds = np.linalg.norm(self._loadings, axis=0)
        undefined = np.isnan(self._estimates)
        if self.rank > len(self.moves):  # whatever involves a parameter at an edge would seem too certain
            reaches = differences(self.surface.values(around(self.start, self._axes[1])))
            undefined |= np.linalg.norm(reaches, axis=0) > self._tolerances
        return np.where(undefined, np.nan, sds)

    @property
    def estimates(self) -> dict[str, float]:
        """By element key."""
        return dict(zip(self.surface.ranges, self._estimates.tolist(), strict=True))

    @property
    def sds(self) -> dict[str, float]:
        return dict(zip(self.surface.ranges, self._sds.tolist(), strict=True))

    @property
    def covariance(self) -> Array:
        """Among the elements, in the order of `estimates`."""
        loadings = self._loadings + 0 * self._sds
        return np.asarray(loadings.T @ loadings)

    @cached_property
    def rank(self) -> int:
        """The number of parameters, less those along which the surface is level both ways."""
        loose = self._axes[1]
        if not len(loose):
            return len(self.moves)
        # On a ridge the top is found again after going back to the start along it. At an edge it is not.
        from scipy.optimize import minimize

        back = self.point + (loose / self.scale) @ ((self.start - self.point) / self.scale) @ loose

        def drop(move: Array) -> float:
            return float(self.height - self.surface.height((back + move @ self.moves)[None])[0])

        with warnings.catch_warnings(action="ignore"):
            stay = np.zeros(len(self.moves))
            if (minimize(drop, stay).fun if len(stay) else drop(stay)) < 1e-6:
                return len(self.moves)
        # Near the start nothing has run off to an edge, so only a ridge leaves a direction unused.
        spread = np.random.default_rng(0).standard_normal((2 * self.surface.size + 4, self.surface.size))
        slopes = self.surface.slope(self.start + STEP * self.scale * spread) * self.scale
        sizes = np.linalg.svd(np.nan_to_num(slopes), compute_uv=False)
        return max(len(self.moves), int((sizes > 1e-3 * STEP * max(sizes[0], 1)).sum()))

    def intervals(self, level: float) -> dict[str, tuple[float, float]]:
        """The estimate plus and minus so many SDs, on each element's own scale."""
        reach, sds = NormalDist().inv_cdf((1 + Request(level=level).level) / 2), self.sds
        return {key: (top - reach * sds[key], top + reach * sds[key]) for key, top in self.estimates.items()}

    @property
    def notes(self) -> list[str]:
        estimates, sds, surface = self.estimates, self.sds, self.surface
        kinds = {
            "Integrated out": surface.integrated,
            f"The {surface.name} has no single finite maximum in": [k for k, x in estimates.items() if math.isnan(x)],
            "No SD follows from the curvature at the edge of a range, for": [
                key for key, sd in sds.items() if math.isnan(sd) and not math.isnan(estimates[key])
            ],
        }
        return [
            f"{what}: {', '.join(keys[:8])}{' and others' * (len(keys) > 8)}." for what, keys in kinds.items() if keys
        ]
