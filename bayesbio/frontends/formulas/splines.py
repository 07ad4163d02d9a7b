"""Splines. Each basis is a linear combination of truncated powers, so the model holds only knots and weights."""

from dataclasses import dataclass

import numpy as np

from ...numerics.arrays import Array


@dataclass(frozen=True)
class TruncatedPowers:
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


def piecewise(degree: int, knots: Array) -> tuple[TruncatedPowers, Array]:
    """Polynomials joined at the knots: the span of B-splines."""
    powers = np.r_[1 : degree + 1, np.full(len(knots), degree)]
    return TruncatedPowers(np.r_[np.full(degree, 0.5), knots], powers, degree), np.eye(len(powers))


def natural(knots: Array) -> tuple[TruncatedPowers, Array]:
    """Natural cubic splines, which are linear beyond the boundary knots. The first is the linear term."""
    all_knots = np.r_[0, knots, 1]
    weights = np.zeros((len(all_knots) + 1, len(all_knots) - 1))
    weights[0, 0] = 1
    weights[1:, 1:] = np.linalg.svd(np.vander(all_knots, 2).T)[2][2:].T
    return TruncatedPowers(np.r_[0.5, all_knots], np.r_[1, np.full(len(all_knots), 3)], 1), weights


def orthogonal(values: Array, weights: Array) -> Array | None:
    """Weights under which the columns are uncorrelated with unit variance, or None if they are collinear."""
    columns = (values - values.mean(axis=0)) @ weights
    r_factor = np.linalg.qr(columns / np.sqrt(len(columns)), mode="r")
    if len(r_factor) < columns.shape[1] or np.linalg.cond(r_factor) > 1e11:
        return None
    orthogonal_weights: Array = weights @ np.linalg.inv(r_factor * np.sign(np.diag(r_factor))[:, None])
    return orthogonal_weights


def penalised_weights(raw: TruncatedPowers, weights: Array, values: Array) -> Array:
    """The Demmler-Reinsch basis of orthogonal natural splines, without the linear term.

    The sum of its squared coefficients is proportional to the integrated squared second derivative. Together its
    columns have unit variance in the data.
    """
    ends = raw.knots[1:]
    nodes, quadrature_weights = np.polynomial.legendre.leggauss(2)
    u = (ends[:-1, None] + np.diff(ends)[:, None] * (nodes + 1) / 2).ravel()
    second_derivatives = (
        raw.at(u, 2) @ weights[:, 1:] * np.sqrt(np.outer(np.diff(ends), quadrature_weights).reshape(-1, 1))
    )
    _, singular_values, directions = np.linalg.svd(second_derivatives, full_matrices=False)
    penalised: Array = weights[:, 1:] @ (directions.T / singular_values)[:, ::-1]
    return penalised / float(np.sqrt((values @ penalised).var(axis=0).sum()))
