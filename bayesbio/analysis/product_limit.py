"""The Kaplan-Meier estimator, and Turnbull's for left or interval censoring."""

import numpy as np

from ..numerics.arrays import Array
from .event_times import Times

MAX_ITERATIONS = 20_000
TOLERANCE = 1e-8


def steps(times: Times) -> tuple[Array, Array]:
    """The times at which the estimate steps down, and the survival probability after each."""
    return _turnbull(times) if times.has_intervals else _kaplan_meier(times)


def at_risk(times: Times, when: Array) -> Array:
    """The size of the risk set at each of the times `when`."""
    entered = np.where(times.entry > 0, times.entry, -np.inf)
    counts: Array = np.searchsorted(np.sort(entered), when) - np.searchsorted(np.sort(times.time), when)
    return counts


def _kaplan_meier(times: Times) -> tuple[Array, Array]:
    event_times, events = np.unique(times.events, return_counts=True)
    return event_times, np.cumprod(1 - events / at_risk(times, event_times))


def _turnbull(times: Times) -> tuple[Array, Array]:
    """Turnbull's self-consistency (EM) algorithm. Each mass is put at the upper limit of its interval."""
    entry_times = times.entry[times.entry > 0]
    support = np.unique(np.r_[times.upper, entry_times])
    entries_before = np.bincount(np.searchsorted(support, entry_times, side="right"), minlength=len(support) + 1)[:-1]
    last = np.searchsorted(support, times.upper) + 1
    first = np.where(times.exact, last - 1, np.searchsorted(support, times.time, side="right"))
    (first, last), counts = np.unique([first, last], axis=1, return_counts=True)
    mass = np.full(len(support), 1 / len(support))
    for _ in range(MAX_ITERATIONS):
        cumulative = np.r_[0, mass.cumsum()]
        weights = counts / (cumulative[last] - cumulative[first]) / counts.sum()
        multiplier = (
            np.bincount(first, weights, len(cumulative)) - np.bincount(last, weights, len(cumulative))
        ).cumsum()[:-1]
        if len(entry_times):  # left truncation: a row also stands for those whose event came before their entry
            truncated_rows = entries_before / np.maximum(mass[::-1].cumsum()[::-1], TOLERANCE)
            multiplier *= counts.sum() / (counts.sum() - len(entry_times) + truncated_rows.cumsum())
            multiplier /= mass @ multiplier
        mass, previous_mass = mass * multiplier, mass
        if abs(mass - previous_mass).max() < TOLERANCE:
            break
    return support[np.isfinite(support)], (1 - mass.cumsum()).clip(0)[np.isfinite(support)]
