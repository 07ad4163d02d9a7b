"""Caterpillar and shrinkage plots of random effects."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from ...analysis.assessment.hierarchy import Hierarchy, group_effects
from ...analysis.findings import Group
from ...analysis.shape.objective import unknowns_to_integrate
from ...model.keys import ElementKey
from ...numerics.arrays import Array
from ..labels import Labels
from ..words import axis_label
from .assessment import ACCENT, INK, scatter
from .canvas import GREY, Panel, Sheet, plain
from .posteriors import interval_legend

MAX_LABELLED = 40
MAX_LINES = 300


def _caterpillar(group: Group, name: str, axes: Axes) -> None:
    table = group.best.table
    keys = sorted(group.keys[name], key=lambda key: table[key]["median"] or 0)
    lower, median, upper = np.array(
        [[table[key][column] for key in keys] for column in ("lower", "median", "upper")], float
    )
    ranks = np.arange(1, len(keys) + 1)
    labelled = len(keys) <= MAX_LABELLED
    axes.hlines(ranks, lower, upper, color=GREY, linewidth=1 if labelled else 0.4, rasterized=len(keys) > 500)
    axes.plot(median, ranks, "o", color=INK, markersize=4 if labelled else 1.8, rasterized=len(keys) > 500)
    axes.axvline(median.mean(), color=ACCENT, linewidth=0.8)
    if labelled:
        axes.set_yticks(
            ranks, [plain(ElementKey(key).subscript, 16, 1) for key in keys], size=min(8.5, 260 / len(keys))
        )


def caterpillars(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    for group in labels.findings.groups:
        vectors = [name for name, keys in group.keys.items() if len(keys) > 1]
        wanted = quantities or unknowns_to_integrate(group.problem.bound) or vectors
        for name in (name for name in vectors if name in wanted):
            y_label = "rank" * (len(group.keys[name]) > MAX_LABELLED)
            panels.append(
                Panel(partial(_caterpillar, group, name), labels.group(group), axis_label(group.problem, name), y_label)
            )
    legend = interval_legend(labels) | {"mean of the medians": Line2D([], [], color=ACCENT, linewidth=0.8)}
    return Sheet("Caterpillar plot", panels, legend, columns=2, height=3.8)


def _shrinkage_lines(values: dict[str, Array], axes: Axes) -> None:
    rows = np.flatnonzero(np.isfinite(values["unpooled"]))
    rows = rows[:: max(1, len(rows) // MAX_LINES)]
    lines = [[(values["unpooled"][row], 1), (values["mean"][row], 0)] for row in rows]
    axes.add_collection(LineCollection(lines, color=GREY, linewidth=0.9 if len(rows) < 40 else 0.3))
    for level, name in enumerate(("mean", "unpooled")):
        scatter(axes, values[name][rows], np.full(len(rows), level))
    axes.axvline(values["population"].mean(), color=ACCENT, linewidth=0.8)
    axes.set_yticks([0, 1], ["posterior\nmean", "unpooled\nestimate"])


def _shrinkage_factors(values: dict[str, Array], axes: Axes) -> None:
    scatter(axes, values["mean"], values["shrinkage"])
    axes.set_ylim(0, 1)


def shrinkage(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    for group in labels.findings.groups:
        for name in (name for name in group_effects(group.problem.bound) if not quantities or name in quantities):
            values = Hierarchy(group.best, name).pooling.values
            x_label = axis_label(group.problem, name)
            absent = int(np.isnan(values["unpooled"]).sum())
            title = ": ".join(
                filter(None, (labels.group(group), f"{absent} groups have no unpooled estimate" * bool(absent)))
            )
            panels += [
                Panel(partial(_shrinkage_lines, values), title, x_label),
                Panel(
                    partial(_shrinkage_factors, values),
                    labels.group(group),
                    f"posterior mean of {name}",
                    "shrinkage factor",
                ),
            ]
    return Sheet("Shrinkage", panels, {"population mean": Line2D([], [], color=ACCENT, linewidth=0.8)}, columns=2)
