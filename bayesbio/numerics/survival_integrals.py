"""The median and the restricted mean of each draw's survival curve, wherever in time the curve falls.

A curve takes a vector of times, or a matrix with a row for each draw, and gives the survival by draw and time.
SciPy's integrators never look at the ends of an interval, so they can miss a steep fall; the rule here does.
"""

from collections.abc import Callable

import numpy as np

from .arrays import Array

type Curve = Callable[[Array], Array]

EARLIEST = 1e-300
TOLERANCE = 1e-4  # of the coarse rule on one interval, relative to the whole area. The fine rule is far closer.
_NODES = (1 - np.cos(np.pi * np.arange(9) / 8)) / 2  # Clenshaw-Curtis, on 0 to 1
_FINE, _COARSE = (
    np.linalg.solve(np.vander(nodes, increasing=True).T, 1 / np.arange(1, len(nodes) + 1))
    for nodes in (_NODES, _NODES[::2])
)
_STEPS = 2.0 ** np.arange(10)  # in log time, away from a typical time


def restricted_mean(curve: Curve, until: float, typical_time: float, breakpoints: Array) -> Array:
    """The area under the curve from 0 to `until`, by adaptive quadrature in log time."""
    log_times = np.r_[
        np.log(typical_time) + np.r_[-_STEPS, 0, _STEPS], np.log(breakpoints[breakpoints > 0]), np.log(until)
    ]
    edges = np.unique(log_times.clip(np.log(EARLIEST), np.log(until)))
    at_edges = curve(np.exp(edges)).T
    area_lower_bound = (np.exp(edges)[:, None] * at_edges).max(axis=0)  # a rectangle that fits under the curve
    area = np.exp(edges[0]) * at_edges[0]
    pending = list(zip(edges[-2::-1], edges[:0:-1], at_edges[-2::-1], at_edges[:0:-1], strict=True))
    while pending:
        start, end, at_start, at_end = pending.pop()
        width = np.exp(end) - np.exp(start)
        if not (width * abs(at_start - at_end) > TOLERANCE**2 * area_lower_bound).any():
            area = area + width * (at_start + at_end) / 2
            continue
        times = np.exp(start + (end - start) * _NODES)
        survival = np.column_stack([at_start, curve(times[1:-1]), at_end])
        area_lower_bound = np.maximum(area_lower_bound, (times * survival).max(axis=1))
        # The area under the survival at the end is a rectangle, which needs no quadrature.
        integrand = (end - start) * times * (survival - at_end[:, None])
        if (abs(integrand @ _FINE - integrand[:, ::2] @ _COARSE) > TOLERANCE * area_lower_bound).any():
            middle, at_middle = (start + end) / 2, survival[:, len(_NODES) // 2]
            pending += [(middle, end, at_middle, at_end), (start, middle, at_start, at_middle)]
        else:
            area = area + width * at_end + integrand @ _FINE
    return np.asarray(area)


def median(curve: Curve, horizon: float, typical_time: float) -> Array:
    """The median survival time, at which the curve falls to one half. It is infinite if that is after `horizon`."""
    from scipy.optimize.elementwise import find_root

    log_times = np.r_[np.log(EARLIEST), np.log(typical_time) + np.r_[-_STEPS, 0, _STEPS], np.log(horizon)]
    edges = np.unique(log_times.clip(np.log(EARLIEST), np.log(horizon)))
    below_half = curve(np.exp(edges)) <= 0.5
    after = below_half.argmax(axis=1).clip(1)

    def excess(log_time: Array, draws: Array) -> Array:
        times = np.full((len(below_half), 1), typical_time)
        times[draws.astype(int), 0] = np.exp(log_time)
        return np.asarray(curve(times)[draws.astype(int), 0] - 0.5)

    draws = np.arange(len(below_half))
    root = find_root(excess, (edges[after - 1], edges[after]), args=(draws,), tolerances={"xatol": 1e-10})
    return np.where(below_half[:, 0], 0, np.where(below_half.any(axis=1), np.exp(root.x), np.inf))
