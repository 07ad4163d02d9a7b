"""Each group's survival curve in each draw, averaged over the group's rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...analysis.assessment.points import thinned
from ...analysis.event_times import BASELINE, CUMULATIVE_HAZARD, LOG_SURVIVAL, ROUND_OFF, TIME
from ...errors import InputError
from ...model.builder import fn
from ...model.builder.model import Model
from ...model.ir.statements import JUMPS
from ...numerics.arrays import Array
from ..sweeps import Group, Sweep
from .integrals import Curve

if TYPE_CHECKING:
    from ...api.fit import Fit

MOST_STEPS = 300  # of a Cox model's curve that are each worked out from every row, or are each drawn
SPACING = 0.2  # in the log cumulative hazard. A spline through such points is within 0.00002 of the curve.


def jumps_of(fit: Fit) -> Array | None:
    """The times of the steps, if this is a Cox model."""
    return fit.problem.bound.constants.arrays.get(JUMPS)


def fitted_curves(fit: Fit, groups: Sequence[Group], points: int) -> Iterator[Curve]:
    """All use the same draws: as many as suit about `points` times."""
    declaration = fit.problem.declaration
    survival = fn.exp(Model.of(declaration)[LOG_SURVIVAL]).expr
    if (jumps := jumps_of(fit)) is None or not declaration.variable(BASELINE):
        sweep = Sweep(fit, survival, TIME, groups, points)
        return (partial(_in_time, partial(sweep.at, number)) for number in range(len(groups)))
    sweep = Sweep(fit, survival, BASELINE, groups, points)
    hazard = thinned(fit.posterior.draws, sweep.count).shown(CUMULATIVE_HAZARD)
    if not (np.isfinite(hazard).all() and hazard[:, 0].all()):
        raise InputError(
            "In some draws the rows' hazards differ by more than a computer's numbers can hold, so there are no "
            "curves. Look for an outlying covariate, or give the coefficients a less vague prior."
        )
    return (partial(_in_steps, partial(sweep.at, number), jumps, hazard) for number in range(len(groups)))


def _in_time(curve: Curve, times: Array) -> Array:
    return curve(times.clip(np.finfo(float).tiny))


def _in_steps(of_hazard: Curve, jumps: Array, hazard: Array, times: Array) -> Array:
    """Survival is smooth in the log cumulative hazard, so a spline spares the work of every row at every step."""
    passed = np.searchsorted(jumps, times * (1 + ROUND_OFF), side="right")
    steps, step_of_time = np.unique((passed - 1).clip(0), return_inverse=True)
    first, last = np.log(hazard[:, steps[[0, -1]]]).T
    count = 4 + math.ceil((last - first).max() / SPACING)
    if len(steps) <= max(MOST_STEPS, count):
        return np.where(passed > 0, of_hazard(hazard[:, steps])[:, step_of_time], 1)

    from scipy.interpolate import CubicSpline

    nodes = np.linspace(first, last + 1e-6, count, axis=1)
    survival = np.empty((len(hazard), len(times)))
    for draw, heights in enumerate(of_hazard(np.exp(nodes))):
        between = CubicSpline(nodes[draw], heights)(np.log(hazard[draw, steps])).clip(0, 1)
        survival[draw] = np.where(passed > 0, between[step_of_time], 1)
    return survival
