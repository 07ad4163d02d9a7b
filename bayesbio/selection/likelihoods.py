"""Binomial and Poisson regressions, many at a time, by Newton's method."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from ..errors import InputError
from ..numerics.arrays import Array
from .design import Design

MOST_STEPS = 100
TOLERANCE = 1e-9  # of the log posterior
QUADRATIC = 1e-3  # a step that moves no row's predictor by more than this leaves the curvature as it is
BLOCK = 8192  # rows at a time, which stay in the processor's cache
ROWS_PER_COLUMN = 20  # with fewer, the full model is no guide to the others


def terms(link: str, y: Array, n: Array, eta: Array) -> tuple[Array, Array, Array]:
    """Each row's log likelihood less a constant, its slope in the predictor, and its negative curvature."""
    if link == "log":
        mean = n * np.exp(eta)
        return y * eta - mean, y - mean, mean
    if link == "logit":
        odds = np.exp(-abs(eta))
        likelier = 1 / (1 + odds)
        p = 0.5 + np.copysign(likelier - 0.5, eta)
        return y * eta + n * (np.log(likelier) - np.maximum(eta, 0)), y - n * p, n * odds * likelier**2
    if link == "cloglog":
        rate = np.exp(eta.clip(-700, 700))
        p = -np.expm1(-rate)
        slope = rate * np.exp(-rate) / p
        misses = (n - y) * rate
        return y * np.log(p) - misses, y * slope - misses, y * slope * (slope + rate - 1) + misses
    if (n == 1).all():
        return _probit(eta, 2 * y - 1)
    events, others = _probit(eta, 1), _probit(eta, -1)
    value, slope, curvature = (y * a + (n - y) * b for a, b in zip(events, others, strict=True))
    return value, slope, curvature


def _probit(eta: Array, sign: Array | int) -> tuple[Array, Array, Array]:
    z = sign * eta
    value = log_ndtr(z)
    hazard = np.exp(-(z**2) / 2 - value) / np.sqrt(2 * np.pi)
    return value, sign * hazard, hazard * (hazard + z)


class Peak(NamedTuple):
    """A point at or beside the mode of each model's posterior, and the log likelihood there with two derivatives."""

    at: Array
    value: Array
    slope: Array
    curvature: Array


class Likelihood:
    """Rows that differ only in their outcomes are pooled. Column 0 is the intercept's.

    A model is a row of `columns`, with a `root` that maps its own coordinates to their coefficients and leaves the
    intercept as it is. `precision` is that of each coordinate's normal prior about 0.
    """

    def __init__(self, design: Design) -> None:
        distinct, rows = np.unique(np.column_stack([design.offset, design.x]), axis=0, return_inverse=True)
        self.link, self.offset = design.link, distinct[:, 0].copy()
        self.x = np.ascontiguousarray(np.vstack([np.ones(len(distinct)), distinct[:, 1:].T]))
        self.y, self.trials = (np.bincount(rows.ravel(), own) for own in (design.y, design.trials))
        self.largest = abs(self.x).max(axis=1)

    @cached_property
    def null(self) -> Peak:
        start = -self.offset.mean()
        if self.link == "log":
            start = np.log(self.y.sum() / (self.trials @ np.exp(self.offset)))
        return self._climb(np.zeros((1, 1), int), np.ones((1, 1, 1)), np.zeros((1, 1)), np.full((1, 1), start))

    @cached_property
    def _full(self) -> Peak:
        """A prior on the slopes keeps it finite."""
        columns = np.arange(len(self.x))[None]
        return self._climb(columns, np.eye(columns.size)[None], 1.0 * (columns > 0), self._from_null(columns))

    def _from_null(self, columns: Array) -> Array:
        return np.asarray(self.null.at * (columns == 0))

    def peaks(self, columns: Array, root: Array, precision: Array, guess: Array | None = None) -> Peak:
        """The likelihood's expansion about the full model all but gives the mode of any model that fits as well."""
        if guess is None and len(self.y) >= ROWS_PER_COLUMN * len(self.x):
            at, _, slope, curvature = (own[0] for own in self._full)
            pull = np.vecmat((slope + curvature @ at)[columns], root)
            guess = _newton(root.mT @ curvature[columns[:, :, None], columns[:, None]] @ root, precision, pull)
        return self._climb(columns, root, precision, self._from_null(columns), guess)

    def _expansion(self, columns: Array, root: Array, at: Array) -> tuple[Array, Array, Array]:
        coefficients = np.matvec(root, at)[:, None]
        value, slope, curvature = np.zeros(len(at)), np.zeros(at.shape), np.zeros(root.shape)
        for start in range(0, len(self.y), BLOCK):
            x = self.x[columns, (rows := slice(start, start + BLOCK))]
            own = terms(self.link, self.y[rows], self.trials[rows], (coefficients @ x)[:, 0] + self.offset[rows])
            value += own[0].sum(axis=1)
            slope += np.matvec(x, own[1])
            curvature += (x * own[2][:, None]) @ x.mT
        return value, np.vecmat(slope, root), root.mT @ curvature @ root

    @np.errstate(all="ignore")
    def _climb(self, columns: Array, root: Array, precision: Array, start: Array, guess: Array | None = None) -> Peak:
        """A guess is taken only if it is better than the null model."""
        count, active = len(start), np.arange(len(start))
        peak = Peak(start.copy(), np.zeros(count), np.zeros(start.shape), np.zeros(root.shape))
        height = np.full(count, -np.inf if guess is None else self.null.value[0])
        step = np.zeros(start.shape) if guess is None else guess - start
        for number in range(MOST_STEPS):
            trial = peak.at[active] + step[active]
            value, slope, curvature = self._expansion(columns[active], root[active], trial)
            reached = value - (precision[active] * trial**2).sum(axis=1) / 2
            rose = np.isfinite(reached) & (reached >= height[active] - TOLERANCE * (1 + abs(value) * 1e-3))
            moved, fell = active[rose], active[~rose]
            step[fell] = step[fell] / 2 if number else 0
            for kept, own in zip((height, *peak), (reached, trial, value, slope, curvature), strict=True):
                kept[moved] = own[rose]
            pull = peak.slope[moved] - precision[moved] * peak.at[moved]
            step[moved] = _newton(peak.curvature[moved], precision[moved], pull)
            reach = np.vecdot(abs(np.matvec(root[moved], step[moved])), self.largest[columns[moved]])
            active = np.setdiff1d(active, moved[(np.vecdot(pull, step[moved]) < TOLERANCE) | (reach < QUADRATIC)])
            if not len(active):
                return peak
        raise InputError("A model's likelihood has no peak that can be found. Look for extreme values in the data.")


def _newton(curvature: Array, precision: Array, pull: Array) -> Array:
    whole = curvature + (precision + 1e-12)[..., None] * np.eye(pull.shape[1])
    return np.asarray(np.linalg.solve(whole, pull[..., None])[..., 0])
