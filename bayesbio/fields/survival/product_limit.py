"""The survival curve that assumes no model. Each function gives the times of its steps, and its height after each."""

import numpy as np

from ...analysis.event_times import Times
from ...numerics.arrays import Array

MOST_ITERATIONS = 20_000
TOLERANCE = 1e-8


def steps(times: Times) -> tuple[Array, Array]:
    return _turnbull(times) if times.has_intervals else _kaplan_meier(times)


def at_risk(times: Times, when: Array) -> Array:
    entered = np.where(times.entry > 0, times.entry, -np.inf)
    counts: Array = np.searchsorted(np.sort(entered), when) - np.searchsorted(np.sort(times.time), when)
    return counts


def _kaplan_meier(times: Times) -> tuple[Array, Array]:
    when, events = np.unique(times.events, return_counts=True)
    return when, np.cumprod(1 - events / at_risk(times, when))


def _turnbull(times: Times) -> tuple[Array, Array]:
    """Self-consistent masses at the upper limits. Where within its interval a mass lies, the data cannot say."""
    late = times.entry[times.entry > 0]
    when = np.unique(np.r_[times.upper, late])
    waited = np.bincount(np.searchsorted(when, late, side="right"), minlength=len(when) + 1)[:-1]
    last = np.searchsorted(when, times.upper) + 1
    first = np.where(times.exact, last - 1, np.searchsorted(when, times.time, side="right"))
    (first, last), counts = np.unique([first, last], axis=1, return_counts=True)
    mass = np.full(len(when), 1 / len(when))
    for _ in range(MOST_ITERATIONS):
        total = np.r_[0, mass.cumsum()]
        weights = counts / (total[last] - total[first]) / counts.sum()
        gain = (np.bincount(first, weights, len(total)) - np.bincount(last, weights, len(total))).cumsum()[:-1]
        if len(late):  # each row that entered late stands also for those like it whose event came first
            stands_for = waited / np.maximum(mass[::-1].cumsum()[::-1], TOLERANCE)
            gain *= counts.sum() / (counts.sum() - len(late) + stands_for.cumsum())
            gain /= mass @ gain
        mass, before = mass * gain, mass
        if abs(mass - before).max() < TOLERANCE:
            break
    return when[np.isfinite(when)], (1 - mass.cumsum()).clip(0)[np.isfinite(when)]
