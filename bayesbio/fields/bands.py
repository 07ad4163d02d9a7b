"""Fitted curves with their credible bands, in the style and with the warnings of every other plot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..numerics.arrays import Array
from ..report.figures import save
from ..report.figures.canvas import GREY, Sheet, series_colour
from ..report.labels import Labels
from ..report.outputs import PICTURES, PathLike, checked_output
from .grouping import median_and_interval

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..analysis.findings import Findings

colour = series_colour


def band(axes: Axes, x: Array, draws: Array, level: float, position: int) -> None:
    """Draw the posterior median and the pointwise credible band, in the colour of the group at `position`."""
    median, lower, upper = median_and_interval(draws, level)
    axes.fill_between(x, lower, upper, color=colour(position), alpha=0.16, linewidth=0)
    axes.plot(x, median, color=colour(position), linewidth=1.8)


def legend(labels: Sequence[str], level: float, data_label: str = "", **style: Any) -> dict[str, Artist]:
    """The legend's entries. `data_label` names the marks of the observed data, which are drawn in `style`."""
    names = ["posterior median"] if list(labels) == ["all"] else labels
    entries: dict[str, Artist] = {
        name: Line2D([], [], color=colour(position), linewidth=1.8) for position, name in enumerate(names)
    }
    entries[f"{100 * level:g}% credible band"] = Patch(color=GREY, alpha=0.25, linewidth=0)
    return entries | ({data_label: Line2D([], [], color=GREY, **style)} if data_label else {})


def render(sheet: Sheet, findings: Findings, path: PathLike | None) -> Figure:
    """Draw the sheet with the fit's warnings, and save it if there is a path."""
    figure = sheet.figure(Labels(findings))
    if path is not None:
        save(figure, checked_output(path, PICTURES))
    return figure
