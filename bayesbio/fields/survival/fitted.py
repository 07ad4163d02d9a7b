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
from ...numerics.survival_integrals import Curve
from ..sweeps import Group, Sweep

if TYPE_CHECKING:
    from ...api.fit import Fit

MAX_STEPS = 300  # a Cox model's curve with more steps is interpolated, and not every step is plotted
SPACING = 0.2  # in the log cumulative hazard. A spline through such points is within 0.00002 of the curve.


def jumps_of(fit: Fit) -> Array | None:
    """The event times at which the cumulative hazard jumps, if this is a Cox model."""
    return fit.problem.bound.constants.arrays.get(JUMPS)


def fitted_curves(fit: Fit, groups: Sequence[Group], points: int) -> Iterator[Curve]:
    """Each group's survival function. All use the same draws, thinned to suit about `points` times."""
    declaration = fit.problem.declaration
    survival = fn.exp(Model.of(declaration)[LOG_SURVIVAL]).expr
    if (jumps := jumps_of(fit)) is None or not declaration.variable(BASELINE):
        sweep = Sweep(fit, survival, TIME, groups, points)
        return (partial(_smooth_survival, partial(sweep.at, position)) for position in range(len(groups)))
    sweep = Sweep(fit, survival, BASELINE, groups, points)
    cumulative_hazard = thinned(fit.posterior.draws, sweep.count).shown(CUMULATIVE_HAZARD)
    if not (np.isfinite(cumulative_hazard).all() and cumulative_hazard[:, 0].all()):
        raise InputError(
            "In some draws the rows' hazards differ by more than floating-point numbers can hold, so there are no "
            "curves. Look for an outlying covariate, or give the coefficients a less vague prior."
        )
    return (
        partial(_step_survival, partial(sweep.at, position), jumps, cumulative_hazard)
        for position in range(len(groups))
    )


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
