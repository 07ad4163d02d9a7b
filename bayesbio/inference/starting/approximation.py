"""Approximations to a posterior about one mode, and mixtures of them, to propose points from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...numerics.arrays import Array
from ...numerics.newton import Mode

MOST_FITTED = 40  # coordinates, for a covariance that is estimated from points


@dataclass(frozen=True, eq=False)
class Approximation:
    """A location and a Cholesky factor. Given the `dense` coordinates, the others are independent.

    A point is `mean + errors`, where each dense coordinate's error also moves the later ones by its `slopes`.
    """

    mean: Array
    scale: Array  # of each coordinate's error
    dense: Array
    slopes: Array  # a column for each dense coordinate

    @classmethod
    def about(cls, mode: Mode) -> Approximation:
        """The normal approximation."""
        if mode.directions is None or not len(mode.dense) or not np.isfinite(mode.directions).all():
            return cls(mode.point, mode.scale, np.zeros(0, int), np.zeros((len(mode.point), 0)))
        return cls._triangular(mode.point, mode.scale, mode.dense, mode.directions)

    @classmethod
    def fitted(cls, points: Array) -> Approximation | None:
        """With the moments of these points, if there are enough of them."""
        count, size = points.shape
        if size > MOST_FITTED or count < 10 + 4 * size or not np.ptp(points, axis=0).all():
            return None
        mean = points.mean(axis=0)
        return cls._triangular(mean, np.ones(size), np.arange(size), (points - mean).T / np.sqrt(count))

    @classmethod
    def _triangular(cls, mean: Array, scale: Array, dense: Array, directions: Array) -> Approximation:
        root = directions @ np.linalg.qr(directions[dense].T)[0]
        diagonal = np.diag(root[dense])
        diagonal = np.where(abs(diagonal) > 1e-150, diagonal, 1e-150)
        slopes, scale = root / diagonal, scale.copy()
        slopes[dense], scale[dense] = np.tril(slopes[dense], -1), abs(diagonal)
        return cls(mean, scale, dense, slopes)

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self.slopes[self.dense] + np.eye(len(self.dense)))

    def errors(self, deviations: Array) -> Array:
        """The independent errors that give these deviations from the mean."""
        return np.asarray(deviations - deviations[:, self.dense] @ self._inverse.T @ self.slopes.T)

    def deviations(self, errors: Array) -> Array:
        return np.asarray(errors + errors[:, self.dense] @ self.slopes.T)

    def standardised(self, points: Array) -> Array:
        return np.asarray(self.errors(points - self.mean) / self.scale)

    def located(self, standard: Array) -> Array:
        return np.asarray(self.mean + self.deviations(standard * self.scale))

    def overlaps(self, other: Approximation) -> bool:
        """Whether each is within about three SDs of the other's mean, with much the same shape."""
        distance = max((a.standardised(b.mean[None]) ** 2).sum() for a, b in ((self, other), (other, self)))
        ratios = np.log(self.scale / other.scale)
        return bool(distance < 10 and abs(ratios).max() < 1 and abs(ratios.sum()) < 1 + 0.02 * len(self.mean))


@dataclass(frozen=True)
class StandardT:
    """A spherical t distribution. Its long tails keep a proposal from being narrower than the posterior."""

    size: int

    @property
    def df(self) -> float:
        return 3 + self.size

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        stretch = np.sqrt(self.df / rng.chisquare(self.df, (count, 1)))
        return np.asarray(rng.standard_normal((count, self.size)) * stretch)

    def log_density(self, standard: Array) -> Array:
        """Up to a constant."""
        return np.asarray(-(self.df + self.size) / 2 * np.log1p((standard**2).sum(axis=1) / self.df))


@dataclass(frozen=True, eq=False)
class Mixture:
    """Of t distributions, each with the location and scale of an approximation."""

    components: Sequence[Approximation]
    weights: Array  # they add up to one

    @property
    def base(self) -> StandardT:
        return StandardT(len(self.components[0].mean))

    def log_terms(self, points: Array) -> Array:
        """The weighted log density of each component, in a column, at each point."""
        terms = [self.base.log_density(c.standardised(points)) - np.log(c.scale).sum() for c in self.components]
        weighted = np.column_stack(terms) + np.log(self.weights)
        return np.where(np.isnan(weighted), -np.inf, weighted)

    def standardised(self, points: Array, chosen: Array) -> Array:
        result = np.empty_like(points)
        for number in np.unique(chosen):
            result[chosen == number] = self.components[number].standardised(points[chosen == number])
        return result

    def located(self, standard: Array, chosen: Array) -> Array:
        result = np.empty_like(standard)
        for number in np.unique(chosen):
            result[chosen == number] = self.components[number].located(standard[chosen == number])
        return result
