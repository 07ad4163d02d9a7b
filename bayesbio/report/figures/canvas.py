"""What every figure shares: a grid of panels, the style, and the warnings that must travel with a result."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...analysis.findings import Group
from ...analysis.keys import tidy_key
from ...analysis.shape.curves import Curve
from ...model.keys import ElementKey
from ..labels import alias_definitions
from . import NothingToDraw
from .encoding import LACKING_FONT, encoded
from .fonts import add_fallback_fonts

MAX_PANELS = 18
WIDTH = 9.6  # inches
GREY = "#6b7280"
DARK = "#1f2430"
BLUE = "#0072B2"
_SERIES_COLOURS = (BLUE, "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's
AXIS_HEIGHT = 0.42  # for the ticks under a panel, and again half as much for each line of its label
_STYLE: Any = {
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "axes.grid": False,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "text.usetex": False,
    "text.parse_math": True,  # or `plain`'s backslashes would be drawn
}
_FONT_NOTE: Any = {"ha": "right", "va": "bottom", "size": 7, "color": GREY, "gid": LACKING_FONT}


class Picture(Figure):
    """Shows itself in a notebook, whether or not pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        return encoded(self, "png", dpi=100)


def series_colour(position: int) -> str:
    return _SERIES_COLOURS[position % len(_SERIES_COLOURS)]


def plain(text: str, width: int = 44, lines: int = 2) -> str:
    """A user's text, wrapped, and safe from matplotlib, which reads what stands between dollars as a formula."""
    text = re.sub(r"[\x00-\x1f\x7f]", " ", text)
    return textwrap.fill(text, width, max_lines=lines, placeholder="\u2026", break_on_hyphens=False).replace("$", r"\$")


class Captions(Protocol):
    """What is written around a figure's panels. `Labels` gives it for fits."""

    @property
    def title(self) -> str: ...
    @property
    def aliases(self) -> dict[str, str]: ...
    @property
    def alarms(self) -> list[str]: ...
    @property
    def caveats(self) -> list[str]: ...


@dataclass(frozen=True)
class Panel:
    draw: Callable[[Axes], None]
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    share_x: object = None  # panels with the same value here have the same horizontal range
    height: float | None = None  # of the area inside the axes, in inches, in a sheet of one column
    label_length: int | None = None  # of a line of `x_label`, where long tick labels leave the axes narrow


@dataclass
class Sheet:
    """A grid of panels with a title and a legend, which is not drawn until `figure` is called."""

    title: str
    panels: Sequence[Panel]
    legend: dict[str, Artist] = field(default_factory=dict)
    columns: int | None = None
    height: float = 2.5  # of a row, in inches
    width: float | None = None
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.panels:
            raise NothingToDraw(f"There is nothing to draw for the plot '{self.title}'.")

    def figure(self, labels: Captions, *, titled: bool = True) -> Figure:
        count = len(self.panels)
        columns = min(self.columns or (2 if count == 4 else 3), count)
        panels = self.panels[: MAX_PANELS // columns * columns]
        rows = math.ceil(len(panels) / columns)
        width = self.width or (WIDTH if columns > 1 else WIDTH * 0.7)
        left_out = [f"The first {len(panels)} of {count} panels."] * (len(panels) < count)
        aliases = alias_definitions(labels.aliases) * titled
        footer = "\n".join(
            plain(text, int(width * 15), 3)
            for text in (*labels.alarms, *labels.caveats, *aliases, *left_out, *self.notes)
        )
        legend_lengths = [7 + len(name) for name in self.legend] or [1]
        legend_columns = (
            len(legend_lengths) if sum(legend_lengths) < width * 13 else max(1, int(width * 13 / max(legend_lengths)))
        )
        top = 0.1 + 0.35 * titled + 0.24 * math.ceil(len(self.legend) / legend_columns)
        bottom = 0.15 * (footer.count("\n") + 1) + 0.08 if footer else 0
        own_heights = [panel.height for panel in panels if panel.height]
        height = top + bottom + rows * (self.height if rows > 1 else self.height * 1.2)
        if own_heights:
            axis_heights = (AXIS_HEIGHT * (1 + 0.5 * bool(panel.x_label)) for panel in panels)
            height = top + bottom + 0.2 + sum(own_heights) + sum(axis_heights)
        with mpl.rc_context(_STYLE):
            figure = Picture((width, height), facecolor="white")
            panel_area = (0, bottom / height, 1, 1 - (top + bottom) / height)
            figure.set_layout_engine("constrained", rect=panel_area, h_pad=0.08, w_pad=0.08)
            shared: dict[object, Axes] = {}
            grid = figure.add_gridspec(rows, columns, height_ratios=own_heights or None)
            for number, panel in enumerate(panels):
                axes = figure.add_subplot(grid[number], sharex=shared.get(panel.share_x))
                if panel.share_x is not None:
                    shared.setdefault(panel.share_x, axes)
                axes.locator_params(nbins=5)
                line_length = int(width / columns * 12)
                axes.set(
                    title=plain(panel.title, line_length),
                    xlabel=plain(panel.x_label, panel.label_length or line_length, 3),
                )
                axes.set_ylabel(plain(panel.y_label, int(self.height * 11), 3))
                panel.draw(axes)
            if titled:
                title = f"{self.title}: {labels.title}"
                title = plain(self.title if self.width and len(title) > width * 10 else title, int(width * 10), 1)
                figure.text(0.01, 1 - 0.1 / height, title, va="top", size=11, weight="bold")
            if self.legend:
                names = [plain(name, 60, 1) for name in self.legend]
                anchor = (0.5, 1 - 0.33 * titled / height)
                handles = list(self.legend.values())
                figure.legend(handles, names, loc="upper center", ncols=legend_columns, bbox_to_anchor=anchor)
            figure.text(0.01, 0.05 / height, footer, va="bottom", size=8, color="#b2182b" if labels.alarms else "#333")
        return with_fonts(figure)


def with_fonts(figure: Figure) -> Figure:
    """With the fonts that its labels need. If this computer has none for some letters, the figure says so."""
    if add_fallback_fonts(figure):
        figure.text(0.99, 0.005, "No font here has some of these letters. Install the Noto fonts.", **_FONT_NOTE)
    return figure


def draw_curve(axes: Axes, curve: Curve, colour: str, *, slot: tuple[int, int] = (0, 1), **line: Any) -> None:
    """An integer quantity gets bars, side by side: `slot` is which of how many this one is."""
    if not curve.bar_width:
        axes.plot(curve.x, curve.y, color=colour, **line)
        return
    width = 0.84 * curve.bar_width / slot[1]
    edges = (curve.x[:, None] + width * (slot[0] - slot[1] / 2) + [0, width]).ravel()
    axes.stairs([bar_top for y in curve.y for bar_top in (y, 0)][:-1], edges, fill=True, color=colour, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def limit_density_axis(axes: Axes, curves: Iterable[Curve | None]) -> None:
    """Limit the vertical axis, so that a density with a pole at the edge of its support does not flatten the rest."""
    peaks: list[float] = []
    poles: list[float] = []
    for curve in filter(None, curves):
        margin = len(curve.y) // 30
        inner = curve.y[margin : len(curve.y) - margin].max()
        if curve.bar_width or curve.y.max() < 2 * inner:
            peaks.append(curve.y.max())
        else:
            poles.append(2 * inner)
    top = max(peaks) * (1.5 if poles else 1) if peaks else min(poles, default=0)
    if top > 0:
        axes.set_ylim(0, 1.06 * top)


def density_label(group: Group, key: str) -> str:
    return "probability" if "mode" in group.best.table.get(key, {}) else "density"


def chosen_keys(group: Group, quantities: Sequence[str], default: Sequence[str]) -> list[str]:
    """The elements that the user named, of those that vary in this group's fits."""
    keys = []
    for quantity in quantities:
        if not ElementKey(quantity).has_subscript:
            keys += group.keys.get(quantity, [])
        elif ElementKey(quantity).variable in group.keys:
            keys.append(tidy_key(group.problem, quantity))
    return keys if quantities else list(default)
