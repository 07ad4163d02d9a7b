"""Each backend's posterior, one over another."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...analysis.findings import SMALL, Group
from ...analysis.shape.curves import posterior_curve
from ...inference.summary import Row
from ...model.keys import ElementKey
from ..labels import MARK, Labels, colour
from ..numbers import percent
from ..words import axis_label
from .canvas import GREY, Panel, Sheet, chosen_keys, density_label, draw_curve, plain

MAX_INTERVALS = 40


def backend_legend(labels: Labels) -> dict[str, Artist]:
    fits = labels.findings.fits
    failed = {fit.backend for fit in fits if not fit.converged}
    return {
        fit.backend + f" {MARK}" * (fit.backend in failed): Line2D([], [], color=colour(fit.backend), linewidth=3)
        for fit in fits
    }


def interval_legend(labels: Labels) -> dict[str, Artist]:
    name = f"median and {percent(labels.findings.level)} equal-tailed credible interval"
    return {name: Line2D([], [], color=GREY, marker="o", markersize=4)}


def draw_intervals(axes: Axes, rows: Sequence[tuple[Row, str]]) -> None:
    """In a strip under the densities, a line for each row in its colour."""
    top = axes.get_ylim()[1]
    step = top * min(0.05, 0.3 / len(rows))
    for number, (row, line_colour) in enumerate(rows, 1):
        points = np.array([row["lower"], row["median"], row["upper"]], float)
        axes.plot(
            points, [-step * number] * 3, color=line_colour, marker="o", markersize=3.5, markevery=[1], scalex=False
        )
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= top])
    axes.set_ylim(-step * (len(rows) + 0.8), top)
    axes.spines["left"].set_bounds(0, top)
    axes.axhline(0, color=GREY, linewidth=0.5)


def posteriors(labels: Labels, quantities: Sequence[str]) -> Sheet:
    """A long vector gets one panel of intervals, in place of a density for each element."""
    panels: dict[str, list[Panel]] = {}
    groups = labels.findings.groups
    for group in groups:
        long_vectors = [
            name for name, keys in group.keys.items() if len(keys) > SMALL and name in (quantities or group.keys)
        ]
        title = labels.group(group)
        for key in chosen_keys(group, quantities, group.leading):
            if key in quantities or ElementKey(key).variable not in long_vectors:
                draw = partial(_densities, group, key)
                x_label = axis_label(group.problem, key)
                panels.setdefault(key, []).append(Panel(draw, title, x_label, density_label(group, key), key))
        for name in long_vectors:
            count = len(group.keys[name])
            x_label = f"{count:,} elements" if count <= MAX_INTERVALS else f"{MAX_INTERVALS} of {count:,} elements"
            x_label += ", evenly spaced by median" * (count > MAX_INTERVALS)
            panel = Panel(partial(_caterpillar, group, name), title, x_label, axis_label(group.problem, name))
            panels.setdefault(name, []).append(panel)
    columns = len(groups) if len(groups) in (2, 3) else None
    legend = backend_legend(labels) | interval_legend(labels)
    return Sheet(labels.distribution(), [panel for row in panels.values() for panel in row], legend, columns)


def _densities(group: Group, key: str, axes: Axes) -> None:
    fits = [fit for fit in group.fits if key in fit.table]
    for position, fit in enumerate(fits):
        if curve := posterior_curve(fit, key):
            line_colour = colour(fit.backend)
            style = "-" if fit.converged else ":"
            draw_curve(axes, curve, line_colour, slot=(position, len(fits)), linestyle=style)
            if fit is group.best and not curve.bar_width:
                axes.fill_between(curve.x, curve.y, color=line_colour, alpha=0.07, linewidth=0)
    draw_intervals(axes, [(fit.table[key], colour(fit.backend)) for fit in fits])


def _caterpillar(group: Group, name: str, axes: Axes) -> None:
    keys = group.keys[name]
    fits = [fit for fit in group.fits if name in fit.names]
    if len(keys) > MAX_INTERVALS:
        keys = sorted(keys, key=lambda key: group.best.table[key]["median"] or 0)
        keys = [keys[position] for position in np.linspace(0, len(keys) - 1, MAX_INTERVALS).astype(int)]
    for position, fit in enumerate(fits):
        rows = [[fit.table.get(key, {}).get(column) for key in keys] for column in ("lower", "median", "upper")]
        lower, median, upper = np.array(rows, float)
        x = np.arange(len(keys)) + 0.7 * ((position + 0.5) / len(fits) - 0.5)
        axes.vlines(x, lower, upper, color=colour(fit.backend), linewidth=0.8)
        axes.plot(x, median, "o", color=colour(fit.backend), markersize=2)
    ticks = range(0, len(keys), -(-len(keys) // 14))
    texts = (ElementKey(keys[position]).subscript for position in ticks)
    short = [plain(text if len(text) <= 12 else f"{text[:5]}\u2026{text[-6:]}") for text in texts]
    axes.set_xticks(ticks, short, rotation=90, size=7)
