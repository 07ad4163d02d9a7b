"""Survival curves from a fit, the summaries that follow from them, and their plot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...analysis import product_limit
from ...analysis.event_times import COUNTED, TIME, Times, read_times
from ...analysis.standardisation.covariates import numbers
from ...analysis.standardisation.curves import Group
from ...analysis.standardisation.survival import (
    MAX_STEPS,
    check_times,
    fitted_curves,
    jumps_of,
    median_time,
    restricted_mean,
)
from ...errors import InputError
from ...model.ir.expressions import Ref
from ...model.lowering.expansion.censoring import ROUND_OFF
from ...numerics.arrays import Array
from .. import grouping
from ..grouping import CovariateValues

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ...api.fit import Fit
    from ...report.outputs import PathLike

MAX_CENSORING_MARKS = 200  # on one curve
USUAL_POINTS = 200  # about how often a median and a restricted mean evaluate a curve


def _times(fit: Fit) -> Times:
    return read_times(fit.problem.declaration, fit.problem.inputs)


def _groups(fit: Fit, by: str | None, at: CovariateValues | None = None) -> list[Group]:
    """In a joint model's long table, only one row of each subject counts."""
    groups = grouping.groups(fit, by, at)
    counted = fit.problem.bound.constants.arrays.get(COUNTED)
    if counted is None:
        return groups
    return [replace(group, rows=rows) for group in groups if len(rows := group.rows[counted[group.rows] == 1])]


def _survival(fit: Fit, grid: Array, groups: Sequence[Group]) -> list[Array]:
    check_times(fit.problem, grid, _times(fit).end)
    return [curve(grid) for curve in fitted_curves(fit.posterior, groups, len(grid))]


def _plotted_times(fit: Fit, times: Times) -> Array:
    """Close together where the events are, and on both sides of each step of a Cox model that can be seen."""
    if (jumps := jumps_of(fit.problem)) is None:
        points = np.r_[np.linspace(0, times.end, 50), np.quantile(times.events, np.linspace(0, 1, 50))]
    else:
        if len(jumps) > MAX_STEPS:  # evenly in number and in time, because the last steps are few and large
            evenly = np.searchsorted(jumps, np.linspace(0, jumps[-1], MAX_STEPS))
            jumps = np.r_[jumps[:: len(jumps) // MAX_STEPS], jumps[evenly]]
        points = np.r_[jumps, jumps * (1 - 2 * ROUND_OFF)]
    return np.unique(np.r_[0, points[points < times.end], times.end])


def curves(
    fit: Fit,
    times: Sequence[float],
    *,
    by: str | None = None,
    at: CovariateValues | None = None,
    level: float | None = None,
) -> pd.DataFrame:
    """Return the fitted probability of surviving beyond some times.

    Parameters
    ----------
    fit : Fit
        A fit of a survival model or a joint model.
    times : sequence of float
        The times. For a Cox model they must lie within the follow-up.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    at : mapping, optional
        For some columns, a value or a list of values that every row is given in turn, as in `{"age": [40, 60]}`.
    level : float, optional
        The probability of the equal-tailed credible intervals. The default is that of the fit.

    Returns
    -------
    pandas.DataFrame
        It has a row for each group and time.
        The columns are the posterior `mean`, `sd` and `median`, and the `lower` and `upper` credible limits.

    Examples
    --------
    >>> from bayesbio.fields import survival
    >>> model = survival.model("Surv(time, death) ~ arm", family="exponential")
    >>> fit = bb.fit(model, data=bb.case("gastric").data.values, seed=1, progress=False)
    >>> survival.curves(fit, [365, 730], by="arm")["median"].round(1)
    group               time
    arm = chemotherapy  365.0    0.6
                        730.0    0.4
    arm = radiation     365.0    0.5
                        730.0    0.3
    Name: median, dtype: float64
    """
    _times(fit)  # refuses a fit that is not of a survival model
    grid = numbers(times, "The times")
    groups = _groups(fit, by, at)
    fitted = zip(groups, _survival(fit, grid, groups), strict=True)
    draws = {(group.label, time): survival[:, column] for group, survival in fitted for column, time in enumerate(grid)}
    return grouping.estimates(fit, draws, ["group", "time"], level)


def summary_draws(
    fit: Fit, *, by: str | None = None, at: CovariateValues | None = None, until: float | None = None
) -> dict[tuple[str, str], Array]:
    """Return the posterior draws of the quantities in `summary`.

    Parameters
    ----------
    fit : Fit
        A fit of a survival model or a joint model.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    at : mapping, optional
        For some columns, a value or a list of values that every row is given in turn, as in `{"age": [40, 60]}`.
    until : float, optional
        The horizon of the restricted mean. The default is the shortest of the groups' follow-up times.

    Returns
    -------
    dict
        An array of draws for each group and quantity, such as `("all", "median survival")`.

    Examples
    --------
    >>> from bayesbio.fields import survival
    >>> model = survival.model("Surv(time, death) ~ arm", family="exponential")
    >>> fit = bb.fit(model, data=bb.case("gastric").data.values, seed=1, progress=False)
    >>> draws = survival.summary_draws(fit, until=1000)
    >>> list(draws)
    [('all', 'median survival'), ('all', 'restricted mean to 1000')]
    >>> print((draws["all", "median survival"] > 365).mean().round(1))
    1.0
    """
    times = _times(fit)
    groups = _groups(fit, by, at)
    until = min(times.at(g.rows).end for g in groups) if until is None else numbers(until, "until")[0]
    if until <= 0:
        raise InputError(f"until must be above 0, not {until:g}.")
    check_times(fit.problem, np.array([until]), times.end)
    draws: dict[tuple[str, str], Array] = {}
    for group, (median, area) in zip(groups, _medians_and_restricted_means(fit, times, groups, until), strict=True):
        quantities = {"median survival": median, f"restricted mean to {until:g}": area}
        draws |= {(group.label, name): values for name, values in quantities.items()}
        if group is not groups[0]:
            with np.errstate(invalid="ignore"):
                draws |= {
                    (group.label, f"difference in {name}"): values - draws[groups[0].label, name]
                    for name, values in quantities.items()
                }
    return draws


def _medians_and_restricted_means(
    fit: Fit, times: Times, groups: Sequence[Group], until: float
) -> Iterator[tuple[Array, Array]]:
    """A median is infinite if it is reached neither in the follow-up nor by `until`."""
    problem = fit.problem
    points = USUAL_POINTS if (jumps := jumps_of(problem)) is None else len(jumps) + 2
    for curve in fitted_curves(fit.posterior, groups, points):
        yield median_time(problem, curve, times, max(until, times.end)), restricted_mean(problem, curve, times, until)


def summary(
    fit: Fit,
    *,
    by: str | None = None,
    at: CovariateValues | None = None,
    until: float | None = None,
    level: float | None = None,
) -> pd.DataFrame:
    """Return the median and the restricted mean survival time of each group, and its difference from the first group.

    Parameters
    ----------
    fit : Fit
        A fit of a survival model or a joint model.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    at : mapping, optional
        For some columns, a value or a list of values that every row is given in turn, as in `{"age": [40, 60]}`.
    until : float, optional
        The horizon of the restricted mean. The default is the shortest of the groups' follow-up times.
    level : float, optional
        The probability of the equal-tailed credible intervals. The default is that of the fit.

    Returns
    -------
    pandas.DataFrame
        It has a row for each group and quantity.
        The columns are the posterior `mean`, `sd` and `median`, and the `lower` and `upper` credible limits.
        A median survival time is infinite if it is reached neither in the follow-up nor by `until`.

    Examples
    --------
    >>> from bayesbio.fields import survival
    >>> model = survival.model("Surv(time, death) ~ arm", family="exponential")
    >>> fit = bb.fit(model, data=bb.case("gastric").data.values, seed=1, progress=False)
    >>> survival.summary(fit, until=1000)["median"].round(-2)
    group  quantity
    all    median survival            400.0
           restricted mean to 1000    500.0
    Name: median, dtype: float64
    """
    draws: dict[Any, Array] = summary_draws(fit, by=by, at=at, until=until)
    return grouping.estimates(fit, draws, ["group", "quantity"], level)


def kaplan_meier(fit: Fit, *, by: str | None = None) -> pd.DataFrame:
    """Return the Kaplan-Meier estimate from the data of a fit, or Turnbull's if any time is left- or interval-censored.

    Parameters
    ----------
    fit : Fit
        A fit of a survival model or a joint model. Only its data are used.
    by : str, optional
        A column of the model. There is one estimate for each of its values.

    Returns
    -------
    pandas.DataFrame
        It has a row for each group and event time. The column `survival` is the estimate just after that time.

    Examples
    --------
    >>> from bayesbio.fields import survival
    >>> model = survival.model("Surv(time, death) ~ 1", family="exponential")
    >>> fit = bb.fit(model, data={"time": [2, 3, 5, 7, 8], "death": [1, 0, 1, 1, 0]}, progress=False)
    >>> survival.kaplan_meier(fit).round(2)
                survival
    group time
    all   2.0       0.80
          5.0       0.53
          7.0       0.27
    """
    import pandas as pd

    times = _times(fit).tied()
    rows = [
        (group.label, *step)
        for group in _groups(fit, by)
        for step in zip(*product_limit.steps(times.at(group.rows)), strict=True)
    ]
    return pd.DataFrame(rows, columns=["group", "time", "survival"]).set_index(["group", "time"])


def _draw_kaplan_meier(axes: Axes, times: Times, colour: str, *, mark_censored: bool) -> None:
    step_times, survival = product_limit.steps(times)
    step_times, survival = np.r_[0, step_times], np.r_[1, survival]
    axes.step(np.r_[step_times, times.end], np.r_[survival, survival[-1]], where="post", color=colour, linewidth=0.8)
    if mark_censored:
        censored = np.unique(times.time[~times.exact])
        axes.plot(
            censored, survival[np.searchsorted(step_times, censored, side="right") - 1], "|", color=colour, markersize=6
        )


def plot(fit: Fit, *, by: str | None = None, at: CovariateValues | None = None, path: PathLike | None = None) -> Figure:
    """Plot the fitted survival curves and their credible bands over the Kaplan-Meier estimates.

    Turnbull's estimate is shown if any time is left- or interval-censored. With `at`, neither estimate is shown.

    Parameters
    ----------
    fit : Fit
        A fit of a survival model or a joint model.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    at : mapping, optional
        For some columns, a value or a list of values that every row is given in turn, as in `{"age": [40, 60]}`.
    path : str or path, optional
        A file, such as "curves.png", in which to save the figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> from bayesbio.fields import survival
    >>> model = survival.model("Surv(time, death) ~ arm", family="exponential")
    >>> fit = bb.fit(model, data=bb.case("gastric").data.values, seed=1, progress=False)
    >>> figure = survival.plot(fit, by="arm", path="curves.png")
    """
    from ...report.figures.canvas import Panel, Sheet
    from ...report.labels import explained
    from .. import bands

    times = _times(fit).tied()
    groups = _groups(fit, by, at)
    grid = _plotted_times(fit, times)
    fitted = _survival(fit, grid, groups)
    # Censored times are marked in all groups or in none, or one would seem to have none.
    censored = (np.unique(times.time[group.rows][~times.exact[group.rows]]) for group in groups)
    mark_censored = not times.has_intervals and max(map(len, censored)) <= MAX_CENSORING_MARKS

    def draw(axes: Axes) -> None:
        for position, (group, survival) in enumerate(zip(groups, fitted, strict=True)):
            bands.band(axes, grid, survival, fit.level, position)
            if not at:
                _draw_kaplan_meier(axes, times.at(group.rows), bands.colour(position), mark_censored=mark_censored)
        axes.set(xlim=(0, times.end * 1.01), ylim=(0, 1.02))

    source = next(s.expressions()[0] for s in fit.problem.declaration.statements if s.target.name == TIME)
    x_label = explained(fit.problem, source.name) if isinstance(source, Ref) and not times.has_intervals else "time"
    estimator = "" if at else "Turnbull" if times.has_intervals else "Kaplan-Meier"
    legend = bands.legend([group.label for group in groups], fit.level, estimator, linewidth=0.8)
    return bands.render(
        Sheet("Survival", [Panel(draw, "", x_label, "survival probability")], legend, height=3.2), fit.findings, path
    )
