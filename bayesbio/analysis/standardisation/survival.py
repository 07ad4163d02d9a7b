"""Survival curves, and their restricted means, from an average over the rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...model.ir.expressions import Index, Ref
from ...model.ir.statements import JUMPS, ROW
from ...model.lowering.expansion.censoring import BASELINE, CUMULATIVE_HAZARD, LOG_SURVIVAL, ROUND_OFF
from ...model.tables.functions import exp
from ...numerics import survival_integrals
from ...numerics.arrays import Array
from ...numerics.survival_integrals import Curve
from ..event_times import CUTS, TIME, Times
from .averaging import Average
from .curves import Curves, Group

MAX_STEPS = 300  # a Cox model's curve with more steps is interpolated, and not every step is plotted
SPACING = 0.2  # in the log cumulative hazard. A spline through such points is within 0.00002 of the curve.


def jumps_of(problem: Problem) -> Array | None:
    """The event times at which the cumulative hazard jumps, if this is a Cox model."""
    return problem.bound.constants.arrays.get(JUMPS)


def _is_stepwise(problem: Problem) -> bool:
    return jumps_of(problem) is not None and problem.declaration.variable(BASELINE) is not None


def time_variable(problem: Problem) -> str:
    """What a survival curve follows: the time or, in a Cox model, the cumulative baseline hazard."""
    return BASELINE if _is_stepwise(problem) else TIME


def check_times(problem: Problem, grid: Array, end: float) -> None:
    if grid.min() < 0:
        raise InputError(f"A time cannot be negative, as {grid.min():g} is.")
    if jumps_of(problem) is not None and grid.max() > end * (1 + ROUND_OFF):
        raise InputError(f"The Cox model says nothing beyond the end of follow-up, {end:g}.")


def survival_curve(problem: Problem, average: Average) -> Curve:
    """The survival function, from the average that follows `time_variable`."""
    if (jumps := jumps_of(problem)) is None or not _is_stepwise(problem):
        return partial(_smooth_survival, average.at)
    cumulative_hazard = average.unknowns.draws.shown(CUMULATIVE_HAZARD)
    if not (np.isfinite(cumulative_hazard).all() and cumulative_hazard[:, 0].all()):
        raise InputError(
            "In some draws the rows' hazards differ by more than floating-point numbers can hold, so there are no "
            "curves. Look for an outlying covariate, or give the coefficients a less vague prior."
        )
    return partial(_step_survival, average.at, jumps, cumulative_hazard)


def fitted_curves(fit: Posterior, groups: Sequence[Group], points: int) -> Iterator[Curve]:
    """Each group's survival function. All use the same draws, thinned to suit about `points` times."""
    survival = exp(Ref(LOG_SURVIVAL, (Index(ROW),)))
    curves = Curves(fit, survival, time_variable(fit.problem), groups, points)
    return (survival_curve(fit.problem, average) for average in curves.averages)


def _steps(curve: Curve, jumps: Array, end: float) -> tuple[Array, Array]:
    """The ends of a Cox model's steps, and the survival on each step."""
    edges = np.r_[0, jumps, end]
    return edges, curve((edges[:-1] + edges[1:]) / 2)


def median_time(problem: Problem, curve: Curve, times: Times, horizon: float) -> Array:
    """In each draw. It is infinite if the curve is still above one half at `horizon`, or at a Cox model's end."""
    if (jumps := jumps_of(problem)) is None:
        return survival_integrals.median(curve, horizon, _typical_time(times))
    edges, survival = _steps(curve, jumps, times.end)
    below_half = survival <= 0.5
    return np.where(below_half.any(axis=1), edges[below_half.argmax(axis=1)], np.inf)


def _typical_time(times: Times) -> float:
    return float(np.median(times.events)) or times.end


def restricted_mean(problem: Problem, curve: Curve, times: Times, until: float) -> Array:
    """The area under the curve from 0 to `until`, in each draw."""
    if (jumps := jumps_of(problem)) is None:
        breakpoints = np.r_[problem.bound.constants.arrays.get(CUTS, []), times.end]
        return survival_integrals.restricted_mean(curve, until, _typical_time(times), breakpoints)
    edges, survival = _steps(curve, jumps[jumps < until], until)
    return np.asarray(survival @ np.diff(edges))


def _smooth_survival(curve: Curve, times: Array) -> Array:
    return curve(times.clip(np.finfo(float).tiny))


def _step_survival(survival_at: Curve, jumps: Array, cumulative_hazard: Array, times: Array) -> Array:
    """Survival is smooth in the log cumulative hazard, so a spline spares the work of every row at every step."""
    jumps_passed = np.searchsorted(jumps, times * (1 + ROUND_OFF), side="right")
    steps, step_of_time = np.unique((jumps_passed - 1).clip(0), return_inverse=True)
    first, last = np.log(cumulative_hazard[:, steps[[0, -1]]]).T
    node_count = 4 + math.ceil((last - first).max() / SPACING)
    if len(steps) <= max(MAX_STEPS, node_count):
        return np.where(jumps_passed > 0, survival_at(cumulative_hazard[:, steps])[:, step_of_time], 1)

    from scipy.interpolate import CubicSpline

    nodes = np.linspace(first, last + 1e-6, node_count, axis=1)
    survival = np.empty((len(cumulative_hazard), len(times)))
    for draw, at_nodes in enumerate(survival_at(np.exp(nodes))):
        interpolated = CubicSpline(nodes[draw], at_nodes)(np.log(cumulative_hazard[draw, steps])).clip(0, 1)
        survival[draw] = np.where(jumps_passed > 0, interpolated[step_of_time], 1)
    return survival
