"""Plots of the subjects' profiles, with the fitted curves and their credible bands."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from ...analysis import product_limit
from ...analysis.event_times import ENTRY, TIME, read_times
from ...analysis.standardisation.covariates import as_labels
from ...analysis.standardisation.curves import Group, curves_at
from ...errors import InputError, unknown
from ...model.builder.model import Model
from ...model.lowering.expansion.censoring import LOG_SURVIVAL
from ...numerics.arrays import Array
from ...report.figures.canvas import GREY, MAX_PANELS, Panel, Sheet
from ...report.labels import explained
from .. import bands, grouping
from .profiles import LongitudinalFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ...api.fit import Fit
    from ...report.outputs import PathLike

MAX_PROFILES = 300  # in one panel
DEFAULT_SUBJECTS = 12
_MEAN_MARKERS: dict[str, Any] = {
    "marker": "o",
    "linestyle": "",
    "markersize": 4.5,
    "markerfacecolor": "white",
    "mec": "black",
}


def _evenly_spaced(values: Array, count: int) -> Array:
    return np.asarray(values[np.unique(np.linspace(0, len(values) - 1, count).round().astype(int))])


def _observed_profiles(study: LongitudinalFit, rows: Array) -> list[Array]:
    rows = rows[np.isin(study.subject_codes[rows], _evenly_spaced(np.unique(study.subject_codes[rows]), MAX_PROFILES))]
    rows = rows[np.lexsort((study.times[rows], study.subject_codes[rows]))]
    return np.split(
        np.c_[study.times[rows], study.observed[rows]], np.flatnonzero(np.diff(study.subject_codes[rows])) + 1
    )


def _panels(study: LongitudinalFit, painters: Sequence[Any], titles: Sequence[str]) -> list[Panel]:
    """A panel for each painter, all with the same vertical scale."""
    problem = study.fit.problem
    drawn: list[Axes] = []

    def shared(painter: Any, axes: Axes) -> None:
        if drawn:
            axes.sharey(drawn[0])
        drawn.append(axes)
        painter(axes)
        if study.visits is not None and len(study.visits) <= 8:
            axes.set_xticks(study.visits)

    x_label, y_label = explained(problem, study.time), explained(problem, study.outcome.target.name)
    return [
        Panel(partial(shared, painter), title, x_label, y_label, "time")
        for painter, title in zip(painters, titles, strict=True)
    ]


def plot(
    fit: Fit, time: str, *, by: str | None = None, subject: str | None = None, path: PathLike | None = None
) -> Figure:
    """Plot the subjects' profiles, the observed mean at each visit, and the fitted curve of a typical subject.

    Parameters
    ----------
    fit : Fit
        A fit of a longitudinal model.
    time : str
        The column that holds the time of each measurement.
    by : str, optional
        A column of the model. There is one panel for each of its values, with at most 300 subjects' profiles.
    subject : str, optional
        The column that labels the subjects. The default is the one grouping factor that has random effects.
    path : str or path, optional
        A file, such as "curves.png", in which to save the figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> from bayesbio.fields import longitudinal
    >>> scores = [10, 12, 15, 8, 11, 12, 13, 14, 17, 9, 12, 13]  # made up
    >>> visits = {"patient": list("aaabbbcccddd"), "week": [0, 1, 2] * 4, "score": scores}
    >>> fit = bb.fit("score ~ week + (1 | patient)", data=visits, seed=1, progress=False)
    >>> figure = longitudinal.plot(fit, "week", path="profiles.png")
    """
    study = LongitudinalFit.of(fit, time, subject)
    groups = grouping.groups(fit, by)
    grid = study.grid(60)
    family = study.outcome.distribution.family

    def draw(position: int, fitted: Array, axes: Axes) -> None:
        rows = groups[position].rows[~np.isnan(study.observed[groups[position].rows])]
        if family != "Bernoulli" and len(rows):
            lines = _observed_profiles(study, rows)
            opacity = min(0.45, 3.5 / np.sqrt(len(lines)))
            axes.add_collection(LineCollection(lines, colors=GREY, linewidths=0.5, alpha=opacity, zorder=0))
        bands.band(axes, grid, fitted, fit.level, 0)
        if study.visits is not None:
            visits, visit_of_row = np.unique(study.times[rows], return_inverse=True)
            axes.plot(
                visits, np.bincount(visit_of_row, study.observed[rows]) / np.bincount(visit_of_row), **_MEAN_MARKERS
            )
        if family in ("Poisson", "NegativeBinomial") and np.nanmax(study.observed) > 10 * (
            1 + np.nanmedian(study.observed)
        ):
            axes.set_yscale("asinh")
            axes.set_yticks(ticks := [0, *(k * 10**p for p in range(10) for k in (1, 3))], map(str, ticks))
            axes.set_ylim(0, 1.1 * np.nanmax(study.observed))

    painters = [
        partial(draw, position, profile) for position, profile in enumerate(study.fitted(grid, groups, typical=True))
    ]
    legend = bands.legend(
        [f"typical {study.subject}"], fit.level, f"each {study.subject}" * (family != "Bernoulli"), lw=0.6
    )
    legend |= {"observed mean": Line2D([], [], **_MEAN_MARKERS)} if study.visits is not None else {}
    panels = _panels(study, painters, [group.label * (by is not None) for group in groups])
    return bands.render(Sheet("Profiles", panels, legend, height=3), fit.findings, path)


def plot_subjects(
    fit: Fit,
    time: str,
    labels: Sequence[object] | None = None,
    *,
    subject: str | None = None,
    path: PathLike | None = None,
) -> Figure:
    """Plot the measurements and the subject-specific fitted curve of some subjects, with a panel for each.

    Parameters
    ----------
    fit : Fit
        A fit of a longitudinal model.
    time : str
        The column that holds the time of each measurement.
    labels : sequence, optional
        The labels of the subjects. The default is twelve subjects, from the lowest mean outcome to the highest.
    subject : str, optional
        The column that labels the subjects. The default is the one grouping factor that has random effects.
    path : str or path, optional
        A file, such as "curves.png", in which to save the figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> from bayesbio.fields import longitudinal
    >>> scores = [10, 12, 15, 8, 11, 12, 13, 14, 17, 9, 12, 13]  # made up
    >>> visits = {"patient": list("aaabbbcccddd"), "week": [0, 1, 2] * 4, "score": scores}
    >>> fit = bb.fit("score ~ week + (1 | patient)", data=visits, seed=1, progress=False)
    >>> figure = longitudinal.plot_subjects(fit, "week", ["a", "b"], path="subjects.png")
    """
    study = LongitudinalFit.of(fit, time, subject)
    known = fit.problem.inputs.labels[study.subject]
    is_observed = ~np.isnan(study.observed)
    if labels is None:
        codes, subject_of_row = np.unique(study.subject_codes[is_observed], return_inverse=True)
        ranked = codes[
            np.argsort(np.bincount(subject_of_row, study.observed[is_observed]) / np.bincount(subject_of_row))
        ]
        labels = [known[int(code)] for code in _evenly_spaced(ranked, DEFAULT_SUBJECTS)]
    chosen = as_labels(labels)
    if unknown_labels := [label for label in chosen if label not in known]:
        raise unknown(study.subject, unknown_labels[0], known)
    if not 0 < len(chosen) <= MAX_PANELS:
        raise InputError(f"Name from 1 to {MAX_PANELS} of the {study.subject} labels, not {len(chosen)}.")
    groups = [
        Group(f"{study.subject} {label}", np.flatnonzero(study.subject_codes == known.index(label)), {})
        for label in chosen
    ]
    grid = study.grid(40)

    def draw(rows: Array, fitted: Array, axes: Axes) -> None:
        bands.band(axes, grid, fitted, fit.level, 0)
        axes.plot(study.times[rows], study.observed[rows], "o", color=GREY, markersize=4)

    fitted = study.fitted(grid, groups, typical=False)
    painters = [partial(draw, group.rows, profile) for group, profile in zip(groups, fitted, strict=True)]
    legend = bands.legend(["all"], fit.level, "observed", marker="o", linestyle="")
    panels = _panels(study, painters, [group.label for group in groups])
    return bands.render(
        Sheet("Subject-specific profiles", panels, legend, 4 if len(chosen) < 17 else 3, 2), fit.findings, path
    )


def plot_visits(fit: Fit, *, by: str | None = None, path: PathLike | None = None) -> Figure:
    """Plot the fitted mean cumulative number of visits and its credible band over the Nelson-Aalen estimate.

    Parameters
    ----------
    fit : Fit
        A fit of `Surv(start, stop, visited)` to a table from `visit_intervals`.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    path : str or path, optional
        A file, such as "curves.png", in which to save the figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import pandas as pd
    >>> from bayesbio.fields import longitudinal
    >>> visits = pd.DataFrame({"patient": ["a", "a", "b"], "month": [2, 7, 4]})
    >>> intervals = longitudinal.visit_intervals(visits, subject="patient", time="month", end=12)
    >>> fit = bb.fit("Surv(start, stop, visited) ~ 1", family="exponential", data=intervals, progress=False)
    >>> figure = longitudinal.plot_visits(fit, path="visits.png")
    """
    declaration = fit.problem.declaration
    times = read_times(declaration, fit.problem.inputs).tied()
    if not declaration.variable(ENTRY):
        raise InputError("This needs a model of Surv(start, stop, visited).")
    groups = grouping.groups(fit, by)
    grid = np.linspace(0, times.end, 60).clip(np.finfo(float).tiny)
    first_intervals = [Group(group.label, group.rows[times.entry[group.rows] == 0], {}) for group in groups]
    if empty := [group.label for group in first_intervals if not len(group.rows)]:
        raise InputError(f"No follow-up starts at 0 with {empty[0]}.")
    fitted = curves_at(fit.posterior, (-Model.of(declaration)[LOG_SURVIVAL]).expr, TIME, grid, first_intervals)

    def draw(axes: Axes) -> None:
        for position, (group, cumulative_mean) in enumerate(zip(groups, fitted, strict=True)):
            bands.band(axes, grid, cumulative_mean, fit.level, position)
            intervals = times.at(group.rows)
            visit_times, visits = np.unique(intervals.events, return_counts=True)
            nelson_aalen = np.cumsum(visits / product_limit.at_risk(intervals, visit_times))
            axes.step(
                np.r_[0, visit_times], np.r_[0, nelson_aalen], where="post", color=bands.colour(position), linewidth=0.8
            )

    legend = bands.legend([group.label for group in groups], fit.level, "Nelson-Aalen", linewidth=0.8)
    panel = Panel(draw, "", "time", "mean cumulative number of visits")
    return bands.render(Sheet("Visits", [panel], legend, height=3.2), fit.findings, path)
