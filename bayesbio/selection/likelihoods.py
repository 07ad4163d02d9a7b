"""Binomial and Poisson regressions, fitted many at a time by Newton's method."""

from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from ..errors import InputError
from ..numerics.arrays import Array
from ..numerics.newton import Expansion, maximise_concave, newton_step
from .design import Design

NEGLIGIBLE_STEP = 1e-3  # a step that moves no row's predictor by more than this leaves the curvature as it is
BLOCK_ROWS = 8192  # rows at a time, which stay in the processor's cache
ROWS_PER_COLUMN = 20  # with fewer, the full model is no guide to the others


def log_likelihood_terms(link: str, y: Array, n: Array, eta: Array) -> tuple[Array, Array, Array]:
    """Each row's log likelihood (up to a constant), score and observed information in the linear predictor."""
    if link == "log":
        mean = n * np.exp(eta)
        return y * eta - mean, y - mean, mean
    if link == "logit":
        odds = np.exp(-abs(eta))
        larger_probability = 1 / (1 + odds)
        p = 0.5 + np.copysign(larger_probability - 0.5, eta)
        return (
            y * eta + n * (np.log(larger_probability) - np.maximum(eta, 0)),
            y - n * p,
            n * odds * larger_probability**2,
        )
    if link == "cloglog":
        rate = np.exp(eta.clip(-700, 700))
        p = -np.expm1(-rate)
        score = rate * np.exp(-rate) / p
        failure_hazard = (n - y) * rate
        return (
            y * np.log(p) - failure_hazard,
            y * score - failure_hazard,
            y * score * (score + rate - 1) + failure_hazard,
        )
    if (n == 1).all():
        return _probit(eta, 2 * y - 1)
    events = _probit(eta, 1)
    non_events = _probit(eta, -1)
    log_likelihood, score, information = (y * a + (n - y) * b for a, b in zip(events, non_events, strict=True))
    return log_likelihood, score, information


def _probit(eta: Array, sign: Array | int) -> tuple[Array, Array, Array]:
    z = sign * eta
    log_likelihood = log_ndtr(z)
    inverse_mills = np.exp(-(z**2) / 2 - log_likelihood) / np.sqrt(2 * np.pi)
    return log_likelihood, sign * inverse_mills, inverse_mills * (inverse_mills + z)


class Likelihood:
    """Rows that differ only in their outcomes are pooled. Column 0 is the intercept's.

    A model is a row of `columns`, with a `root` that maps whitened coordinates to the coefficients and leaves the
    intercept as it is. `precision` is that of each coordinate's normal prior about 0.
    """

    def __init__(self, design: Design) -> None:
        distinct, rows = np.unique(np.column_stack([design.offset, design.x]), axis=0, return_inverse=True)
        self.link = design.link
        self.offset = distinct[:, 0].copy()
        self.x = np.ascontiguousarray(np.vstack([np.ones(len(distinct)), distinct[:, 1:].T]))
        self.y, self.trials = (np.bincount(rows.ravel(), counts) for counts in (design.y, design.trials))
        self.largest_x = abs(self.x).max(axis=1)

    @cached_property
    def null(self) -> Expansion:
        start = -self.offset.mean()
        if self.link == "log":
            start = np.log(self.y.sum() / (self.trials @ np.exp(self.offset)))
        return self._maximise(np.zeros((1, 1), int), np.ones((1, 1, 1)), np.zeros((1, 1)), np.full((1, 1), start))

    @cached_property
    def _full(self) -> Expansion:
        """The mode of the model with all the columns. A standard normal prior on the slopes keeps it finite."""
        columns = np.arange(len(self.x))[None]
        return self._maximise(columns, np.eye(columns.size)[None], 1.0 * (columns > 0), self._from_null(columns))

    def _from_null(self, columns: Array) -> Array:
        return np.asarray(self.null.point * (columns == 0))

    def at_modes(self, columns: Array, root: Array, precision: Array, guess: Array | None = None) -> Expansion:
        """The expansion at each model's mode. That of the full model gives a good start for models that fit as well."""
        if guess is None and len(self.y) >= ROWS_PER_COLUMN * len(self.x):
            point, _, score, information = (part[0] for part in self._full)
            gradient = np.vecmat((score + information @ point)[columns], root)
            whitened = root.mT @ information[columns[:, :, None], columns[:, None]] @ root
            guess = newton_step(whitened + _diagonal(precision), gradient)
        return self._maximise(columns, root, precision, self._from_null(columns), guess)

    def _expansion(self, columns: Array, root: Array, point: Array) -> tuple[Array, Array, Array]:
        coefficients = np.matvec(root, point)[:, None]
        log_likelihood = np.zeros(len(point))
        score = np.zeros(point.shape)
        information = np.zeros(root.shape)
        for start in range(0, len(self.y), BLOCK_ROWS):
            x = self.x[columns, (rows := slice(start, start + BLOCK_ROWS))]
            eta = (coefficients @ x)[:, 0] + self.offset[rows]
            row_logs, row_scores, row_information = log_likelihood_terms(
                self.link, self.y[rows], self.trials[rows], eta
            )
            log_likelihood += row_logs.sum(axis=1)
            score += np.matvec(x, row_scores)
            information += (x * row_information[:, None]) @ x.mT
        return log_likelihood, np.vecmat(score, root), root.mT @ information @ root

    def _maximise(
        self, columns: Array, root: Array, precision: Array, start: Array, guess: Array | None = None
    ) -> Expansion:
        """A guess is used only if it is better than the null model."""

        def is_negligible(rows: Array, steps: Array) -> Array:
            largest_change = np.vecdot(abs(np.matvec(root[rows], steps)), self.largest_x[columns[rows]])
            return np.asarray(largest_change < NEGLIGIBLE_STEP)

        best, converged = maximise_concave(
            lambda rows, points: self._expansion(columns[rows], root[rows], points),
            _diagonal(precision),
            start,
            None if guess is None else (guess, self.null.log_likelihood[0]),
            is_negligible,
        )
        if not converged:
            raise InputError(
                "A model's likelihood has no maximum that can be found. Look for extreme values in the data."
            )
        return best


def _diagonal(entries: Array) -> Array:
    return np.asarray(entries[..., None] * np.eye(entries.shape[-1]))
