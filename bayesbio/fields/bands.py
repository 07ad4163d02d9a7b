"""Fitted curves with their bands, in the style and with the warnings of every other figure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..numerics.arrays import Array
from ..report.figures import save
from ..report.figures.canvas import GREY, Sheet
from ..report.labels import Labels
from ..report.outputs import PICTURES, PathLike, checked_output
from .sweeps import interval

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..analysis.findings import Findings

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def band(axes: Axes, x: Array, draws: Array, level: float, number: int) -> None:
    median, lower, upper = interval(draws, level)
    axes.fill_between(x, lower, upper, color=colour(number), alpha=0.16, linewidth=0)
    axes.plot(x, median, color=colour(number), linewidth=1.8)


def legend(labels: Sequence[str], level: float, seen: str = "", **style: Any) -> dict[str, Artist]:
    """`seen` names what stands for the data, which is drawn in that `style`."""
    names = ["posterior median"] if list(labels) == ["all"] else labels
    keys: dict[str, Artist] = {name: Line2D([], [], color=colour(n), linewidth=1.8) for n, name in enumerate(names)}
    keys[f"{100 * level:g}% band"] = Patch(color=GREY, alpha=0.25, linewidth=0)
    return keys | ({seen: Line2D([], [], color=GREY, **style)} if seen else {})


def finished(sheet: Sheet, findings: Findings, path: PathLike | None) -> Figure:
    figure = sheet.figure(Labels(findings))
    if path is not None:
        save(figure, checked_output(path, PICTURES))
    return figure
