"""Binomial and Poisson regressions, many at a time, by Newton's method."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr

from ..errors import InputError
from ..model.inputs import Array
from .design import Design

MOST_STEPS = 100
TOLERANCE = 1e-9  # of the log posterior


def terms(design: Design, eta: Array) -> tuple[Array, Array, Array]:
    """Each row's log likelihood less a constant, its slope in the predictor, and its negative curvature."""
    y, n = design.y, design.trials
    if design.link == "log":
        mean = np.exp(eta)
        return y * eta - mean, y - mean, mean
    if design.link == "logit":
        p = expit(eta)
        return y * eta - n * np.logaddexp(0, eta), y - n * p, n * p * (1 - p)
    if design.link == "cloglog":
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
    """The mode of each model's posterior, and the log likelihood there with its two derivatives."""

    at: Array
    value: Array
    slope: Array
    curvature: Array


@np.errstate(all="ignore")
def climb(design: Design, x: Array, precision: Array, start: Array) -> Peak:
    """`x` has the axes model, coefficient and row. `precision` is that of each one's normal prior about 0."""
    count, size = start.shape
    peak = Peak(start.copy(), np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))
    height, step, active = np.full(count, -np.inf), np.zeros((count, size)), np.arange(count)
    for _ in range(MOST_STEPS):
        own, trial = x if len(active) == count else x[active], peak.at[active] + step[active]
        value, slope, curvature = terms(design, (trial[:, None] @ own)[:, 0] + design.offset)
        value = value.sum(axis=1)
        reached = value - (precision[active] * trial**2).sum(axis=1) / 2
        rose = reached >= height[active] - TOLERANCE * (1 + abs(value) * 1e-3)
        step[active[~rose]] /= 2
        if not rose.all():
            own, trial, value, slope, curvature = (each[rose] for each in (own, trial, value, slope, curvature))
        moved = active[rose]
        height[moved], peak.at[moved], peak.value[moved] = reached[rose], trial, value
        peak.slope[moved], peak.curvature[moved] = np.matvec(own, slope), (own * curvature[:, None]) @ own.mT
        pull = peak.slope[moved] - precision[moved] * trial
        whole = peak.curvature[moved] + (precision[moved] + 1e-12)[..., None] * np.eye(size)
        step[moved] = np.linalg.solve(whole, pull[..., None])[..., 0]
        active = np.setdiff1d(active, moved[np.vecdot(pull, step[moved]) < TOLERANCE])
        if not len(active):
            return peak
    raise InputError("A model's likelihood has no peak that can be found. Look for extreme values in the data.")
