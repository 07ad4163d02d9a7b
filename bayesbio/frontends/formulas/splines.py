"""Curves. Each basis is a fixed mixture of truncated powers, so the model holds only knots and weights."""

from dataclasses import dataclass

import numpy as np

from ...numerics.arrays import Array


@dataclass(frozen=True)
class Powers:
    """The functions `(u - knot) ** power` of u in [0, 1]. All but the first `whole` are zero below their knot."""

    knots: Array
    powers: Array
    whole: int

    def at(self, u: Array, derivative: int = 0) -> Array:
        shifted = u[:, None] - self.knots
        shifted[:, self.whole :] = np.maximum(shifted[:, self.whole :], 0)
        factor = np.prod([self.powers - step for step in range(derivative)], axis=0)
        values: Array = factor * shifted ** np.maximum(self.powers - derivative, 0)
        return values


def piecewise(degree: int, knots: Array) -> tuple[Powers, Array]:
    """Polynomials joined at the knots: the span of B-splines."""
    powers = np.r_[1 : degree + 1, np.full(len(knots), degree)]
    return Powers(np.r_[np.full(degree, 0.5), knots], powers, degree), np.eye(len(powers))


def natural(knots: Array) -> tuple[Powers, Array]:
    """Cubic splines that are straight beyond the data. The first is the line."""
    every = np.r_[0, knots, 1]
    weights = np.zeros((len(every) + 1, len(every) - 1))
    weights[0, 0], weights[1:, 1:] = 1, np.linalg.svd(np.vander(every, 2).T)[2][2:].T
    return Powers(np.r_[0.5, every], np.r_[1, np.full(len(every), 3)], 1), weights


def orthogonal(values: Array, weights: Array) -> Array | None:
    """Weights under which the columns are uncorrelated with unit variance, unless the data cannot tell them apart."""
    columns = (values - values.mean(axis=0)) @ weights
    triangle = np.linalg.qr(columns / np.sqrt(len(columns)), mode="r")
    if len(triangle) < columns.shape[1] or np.linalg.cond(triangle) > 1e11:
        return None
    mixed: Array = weights @ np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])
    return mixed


def wiggles(raw: Powers, weights: Array, values: Array) -> Array:
    """Of orthogonal natural splines: all but the line, so that the sum of squared coefficients is the curvature.

    Together they have unit variance in the data.
    """
    ends = raw.knots[1:]
    nodes, masses = np.polynomial.legendre.leggauss(2)
    u = (ends[:-1, None] + np.diff(ends)[:, None] * (nodes + 1) / 2).ravel()
    second = raw.at(u, 2) @ weights[:, 1:] * np.sqrt(np.outer(np.diff(ends), masses).reshape(-1, 1))
    _, roughness, directions = np.linalg.svd(second, full_matrices=False)
    mixed: Array = weights[:, 1:] @ (directions.T / roughness)[:, ::-1]
    return mixed / float(np.sqrt((values @ mixed).var(axis=0).sum()))
