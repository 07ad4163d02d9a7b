"""Survival curves from a fit, what follows from them, and their figure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from ...model.builder import fn
from ...model.builder.model import Model
from ...model.inputs import Array
from ...model.ir.expressions import Ref
from .. import sweeps
from ..sweeps import Group, Settings
from . import product_limit
from .times import COUNTED, JUMPS, LOG_SURVIVAL, TIME, Times, read_times

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ...report.outputs import PathLike
    from ...results import Fit

MOST_TICKS = 200  # for censored times, on one curve


def _times(fit: Fit) -> Times:
    return read_times(fit.problem.declaration, fit.problem.inputs)


def _groups(fit: Fit, by: str | None, at: Settings | None = None) -> list[Group]:
    """In a joint model's long table, only one row of each subject counts."""
    groups, counted = sweeps.groups(fit, by, at), fit.problem.bound.constants.arrays.get(COUNTED)
    if counted is None:
        return groups
    return [replace(group, rows=rows) for group in groups if len(rows := group.rows[counted[group.rows] == 1])]


def _survival(fit: Fit, grid: Array, groups: Sequence[Group]) -> list[Array]:
    if grid.min() < 0:
        raise InputError(f"A time cannot be negative, as {grid.min():g} is.")
    if JUMPS in fit.problem.bound.constants and grid.max() > (end := _times(fit).end):
        raise InputError(f"The Cox model says nothing beyond the end of follow-up, {end:g}.")
    survival = fn.exp(Model.of(fit.problem.declaration)[LOG_SURVIVAL])
    return sweeps.sweep(fit, survival.expr, TIME, grid.clip(np.finfo(float).tiny), groups)


def _grid(fit: Fit, times: Times, end: float, count: int) -> Array:
    """Close together where the events are, and on both sides of each step of a Cox model."""
    if (jumps := fit.problem.bound.constants.arrays.get(JUMPS)) is not None:
        points = np.r_[jumps, np.nextafter(jumps, 0)]
    else:
        points = np.r_[np.linspace(0, end, count), np.quantile(times.events, np.linspace(0, 1, count))]
    return np.unique(np.r_[0, points[points < end], end])


def curves(
    fit: Fit, times: Sequence[float], *, by: str | None = None, at: Settings | None = None, level: float | None = None
) -> pd.DataFrame:
    """The probability of surviving beyond each of `times`."""
    _times(fit)
    grid, groups = sweeps.numbers(times, "The times"), _groups(fit, by, at)
    fitted = zip(groups, _survival(fit, grid, groups), strict=True)
    draws = {(group.label, time): own[:, place] for group, own in fitted for place, time in enumerate(grid)}
    return sweeps.estimates(fit, draws, ["group", "time"], level)


def summary_draws(
    fit: Fit, *, by: str | None = None, at: Settings | None = None, until: float | None = None
) -> dict[tuple[str, str], Array]:
    """The draws behind `summary`, by group and quantity."""
    times, groups = _times(fit), _groups(fit, by, at)
    until = min(times.at(g.rows).end for g in groups) if until is None else sweeps.numbers(until, "until")[0]
    if until <= 0:
        raise InputError(f"until must be above 0, not {until:g}.")
    grid = np.union1d(_grid(fit, times, max(until, times.end), 100), until)
    draws: dict[tuple[str, str], Array] = {}
    for group, own in zip(groups, _survival(fit, grid, groups), strict=True):
        area = np.trapezoid(own[:, grid <= until], grid[grid <= until])
        found = {"median survival": _median(grid, own), f"restricted mean to {until:g}": area}
        draws |= {(group.label, name): values for name, values in found.items()}
        if group is not groups[0]:
            with np.errstate(invalid="ignore"):
                draws |= {
                    (group.label, f"difference in {name}"): values - draws[groups[0].label, name]
                    for name, values in found.items()
                }
    return draws


def _median(grid: Array, survival: Array) -> Array:
    """Infinite if it is not reached."""
    place, each = (survival <= 0.5).argmax(axis=1), np.arange(len(survival))
    before, after = survival[each, place - 1], survival[each, place]
    with np.errstate(all="ignore"):
        between = grid[place - 1] + (grid[place] - grid[place - 1]) * (before - 0.5) / (before - after)
    return np.where(after > 0.5, np.inf, np.where(place > 0, between, 0))


def summary(
    fit: Fit,
    *,
    by: str | None = None,
    at: Settings | None = None,
    until: float | None = None,
    level: float | None = None,
) -> pd.DataFrame:
    """Median survival and the mean survival up to `until`, and how each group differs from the first."""
    draws: dict[Any, Array] = summary_draws(fit, by=by, at=at, until=until)
    return sweeps.estimates(fit, draws, ["group", "quantity"], level)


def kaplan_meier(fit: Fit, *, by: str | None = None) -> pd.DataFrame:
    """The survival of the fit's data after each event, without the model. With intervals it is Turnbull's estimate."""
    import pandas as pd

    times = _times(fit)
    rows = [
        (group.label, *step)
        for group in _groups(fit, by)
        for step in zip(*product_limit.steps(times.at(group.rows)), strict=True)
    ]
    return pd.DataFrame(rows, columns=["group", "time", "survival"]).set_index(["group", "time"])


def _draw_seen(axes: Axes, times: Times, colour: str, *, ticked: bool) -> None:
    when, height = product_limit.steps(times)
    when, height = np.r_[0, when], np.r_[1, height]
    axes.step(np.r_[when, times.end], np.r_[height, height[-1]], where="post", color=colour, linewidth=0.8)
    if ticked:
        censored = np.unique(times.time[~times.exact])
        axes.plot(censored, height[np.searchsorted(when, censored, side="right") - 1], "|", color=colour, markersize=6)


def plot(fit: Fit, *, by: str | None = None, at: Settings | None = None, path: PathLike | None = None) -> Figure:
    """The fitted curves with their bands: over Kaplan-Meier, unless `at` changes the covariates."""
    from ...report.figures.canvas import Panel, Sheet
    from ...report.labels import explained
    from .. import bands

    times, groups = _times(fit), _groups(fit, by, at)
    grid = _grid(fit, times, times.end, 50)
    fitted = _survival(fit, grid, groups)
    # In all groups or in none, or one would seem to have no censored times.
    censored = (np.unique(times.time[group.rows][~times.exact[group.rows]]) for group in groups)
    ticked = not times.has_intervals and max(map(len, censored)) <= MOST_TICKS

    def draw(axes: Axes) -> None:
        for number, (group, own) in enumerate(zip(groups, fitted, strict=True)):
            bands.band(axes, grid, own, fit.level, number)
            if not at:
                _draw_seen(axes, times.at(group.rows), bands.colour(number), ticked=ticked)
        axes.set(xlim=(0, times.end * 1.01), ylim=(0, 1.02))

    source = next(s.expressions()[0] for s in fit.problem.declaration.statements if s.target.name == TIME)
    across = explained(fit.problem, source.name) if isinstance(source, Ref) and not times.has_intervals else "time"
    seen = "" if at else "Turnbull" if times.has_intervals else "Kaplan-Meier"
    keys = bands.legend([group.label for group in groups], fit.level, seen, linewidth=0.8)
    return bands.finished(
        Sheet("Survival", [Panel(draw, "", across, "share surviving")], keys, height=3.2), fit.findings, path
    )
