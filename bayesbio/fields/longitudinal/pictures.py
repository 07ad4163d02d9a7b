"""The subjects' profiles, under the fitted curves and their bands."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from ...analysis.event_times import ENTRY, LOG_SURVIVAL, TIME, read_times
from ...errors import InputError, unknown
from ...model.builder.model import Model
from ...numerics.arrays import Array
from ...report.figures.canvas import GREY, MOST_PANELS, Panel, Sheet
from ...report.labels import explained
from .. import bands, sweeps
from ..survival import product_limit
from ..sweeps import Group
from .profiles import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ...api.fit import Fit
    from ...report.outputs import PathLike

MOST_LINES = 300  # in one panel
SOME_SUBJECTS = 12
_MEANS: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 4.5, "markerfacecolor": "white", "mec": "black"}


def _spaced(values: Array, count: int) -> Array:
    return np.asarray(values[np.unique(np.linspace(0, len(values) - 1, count).round().astype(int))])


def _lines(study: Study, rows: Array) -> list[Array]:
    rows = rows[np.isin(study.who[rows], _spaced(np.unique(study.who[rows]), MOST_LINES))]
    rows = rows[np.lexsort((study.when[rows], study.who[rows]))]
    return np.split(np.c_[study.when[rows], study.seen[rows]], np.flatnonzero(np.diff(study.who[rows])) + 1)


def _panels(study: Study, draws: Sequence[Any], titles: Sequence[str]) -> list[Panel]:
    """All on the same scales."""
    problem, drawn = study.fit.problem, list["Axes"]()

    def shared(draw: Any, axes: Axes) -> None:
        if drawn:
            axes.sharey(drawn[0])
        drawn.append(axes)
        draw(axes)
        if study.visits is not None and len(study.visits) <= 8:
            axes.set_xticks(study.visits)

    across, up = explained(problem, study.time), explained(problem, study.outcome.target.name)
    return [Panel(partial(shared, draw), title, across, up, "time") for draw, title in zip(draws, titles, strict=True)]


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
    study, groups = Study.of(fit, time, subject), sweeps.groups(fit, by)
    grid, family = study.grid(60), study.outcome.distribution.family

    def draw(number: int, fitted: Array, axes: Axes) -> None:
        rows = groups[number].rows[~np.isnan(study.seen[groups[number].rows])]
        if family != "Bernoulli" and len(rows):
            lines = _lines(study, rows)
            faint = min(0.45, 3.5 / np.sqrt(len(lines)))
            axes.add_collection(LineCollection(lines, colors=GREY, linewidths=0.5, alpha=faint, zorder=0))
        bands.band(axes, grid, fitted, fit.level, 0)
        if study.visits is not None:
            visits, place = np.unique(study.when[rows], return_inverse=True)
            axes.plot(visits, np.bincount(place, study.seen[rows]) / np.bincount(place), **_MEANS)
        if family in ("Poisson", "NegativeBinomial") and np.nanmax(study.seen) > 10 * (1 + np.nanmedian(study.seen)):
            axes.set_yscale("asinh")
            axes.set_yticks(ticks := [0, *(k * 10**p for p in range(10) for k in (1, 3))], map(str, ticks))
            axes.set_ylim(0, 1.1 * np.nanmax(study.seen))

    draws = [partial(draw, number, own) for number, own in enumerate(study.fitted(grid, groups, typical=True))]
    keys = bands.legend(
        [f"typical {study.subject}"], fit.level, f"each {study.subject}" * (family != "Bernoulli"), lw=0.6
    )
    keys |= {"mean of those seen": Line2D([], [], **_MEANS)} if study.visits is not None else {}
    panels = _panels(study, draws, [group.label * (by is not None) for group in groups])
    return bands.finished(Sheet("Profiles", panels, keys, height=3), fit.findings, path)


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
    study = Study.of(fit, time, subject)
    known, seen = fit.problem.inputs.labels[study.subject], ~np.isnan(study.seen)
    if labels is None:
        codes, place = np.unique(study.who[seen], return_inverse=True)
        ranked = codes[np.argsort(np.bincount(place, study.seen[seen]) / np.bincount(place))]
        labels = [known[int(code)] for code in _spaced(ranked, SOME_SUBJECTS)]
    texts = sweeps.label_texts(labels)
    if strange := [text for text in texts if text not in known]:
        raise unknown(study.subject, strange[0], known)
    if not 0 < len(texts) <= MOST_PANELS:
        raise InputError(f"Name from 1 to {MOST_PANELS} of the {study.subject} labels, not {len(texts)}.")
    groups = [Group(f"{study.subject} {text}", np.flatnonzero(study.who == known.index(text)), {}) for text in texts]
    grid = study.grid(40)

    def draw(rows: Array, fitted: Array, axes: Axes) -> None:
        bands.band(axes, grid, fitted, fit.level, 0)
        axes.plot(study.when[rows], study.seen[rows], "o", color=GREY, markersize=4)

    fitted = study.fitted(grid, groups, typical=False)
    draws = [partial(draw, group.rows, own) for group, own in zip(groups, fitted, strict=True)]
    keys = bands.legend(["all"], fit.level, "observed", marker="o", linestyle="")
    panels = _panels(study, draws, [group.label for group in groups])
    return bands.finished(Sheet("Own profiles", panels, keys, 4 if len(texts) < 17 else 3, 2), fit.findings, path)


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
    groups, grid = sweeps.groups(fit, by), np.linspace(0, times.end, 60).clip(np.finfo(float).tiny)
    firsts = [Group(group.label, group.rows[times.entry[group.rows] == 0], {}) for group in groups]
    if empty := [group.label for group in firsts if not len(group.rows)]:
        raise InputError(f"No follow-up starts at 0 with {empty[0]}.")
    fitted = sweeps.sweep(fit, (-Model.of(declaration)[LOG_SURVIVAL]).expr, TIME, grid, firsts)

    def draw(axes: Axes) -> None:
        for number, (group, own) in enumerate(zip(groups, fitted, strict=True)):
            bands.band(axes, grid, own, fit.level, number)
            when, visits = np.unique((seen := times.at(group.rows)).events, return_counts=True)
            total = np.cumsum(visits / product_limit.at_risk(seen, when))
            axes.step(np.r_[0, when], np.r_[0, total], where="post", color=bands.colour(number), linewidth=0.8)

    keys = bands.legend([group.label for group in groups], fit.level, "Nelson-Aalen", linewidth=0.8)
    panel = Panel(draw, "", "time", "mean number of visits so far")
    return bands.finished(Sheet("Visits", [panel], keys, height=3.2), fit.findings, path)
