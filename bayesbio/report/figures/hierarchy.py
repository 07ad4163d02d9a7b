"""Group effects: in order, and against what each group's own data say."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from ...analysis.assessment.hierarchy import Hierarchy, group_effects
from ...analysis.findings import Group
from ...analysis.shape.surface import random_effects
from ...model.keys import ElementKey
from ...numerics.arrays import Array
from ..labels import Labels, explained
from .assessment import ACCENT, INK, scatter
from .canvas import GREY, Panel, Sheet, plain
from .posteriors import interval_legend

MOST_NAMED, MOST_LINES = 40, 300


def _caterpillar(group: Group, name: str, axes: Axes) -> None:
    table = group.best.table
    keys = sorted(group.keys[name], key=lambda key: table[key]["median"] or 0)
    lower, median, upper = np.array([[table[key][own] for key in keys] for own in ("lower", "median", "upper")], float)
    ranks, few = np.arange(1, len(keys) + 1), len(keys) <= MOST_NAMED
    axes.hlines(ranks, lower, upper, color=GREY, linewidth=1 if few else 0.4, rasterized=len(keys) > 500)
    axes.plot(median, ranks, "o", color=INK, markersize=4 if few else 1.8, rasterized=len(keys) > 500)
    axes.axvline(median.mean(), color=ACCENT, linewidth=0.8)
    if few:
        axes.set_yticks(
            ranks, [plain(ElementKey(key).subscript, 16, 1) for key in keys], size=min(8.5, 260 / len(keys))
        )


def caterpillars(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    for group in labels.findings.groups:
        vectors = [name for name, keys in group.keys.items() if len(keys) > 1]
        wanted = quantities or random_effects(group.problem.bound) or vectors
        for name in (name for name in vectors if name in wanted):
            up = "rank" * (len(group.keys[name]) > MOST_NAMED)
            panels.append(
                Panel(partial(_caterpillar, group, name), labels.group(group), explained(group.problem, name), up)
            )
    legend = interval_legend(labels) | {"mean of the medians": Line2D([], [], color=ACCENT, linewidth=0.8)}
    return Sheet("Caterpillar plot", panels, legend, columns=2, height=3.8)


def _pull(values: dict[str, Array], axes: Axes) -> None:
    rows = np.flatnonzero(np.isfinite(values["unpooled"]))
    rows = rows[:: max(1, len(rows) // MOST_LINES)]
    lines = [[(values["unpooled"][row], 1), (values["mean"][row], 0)] for row in rows]
    axes.add_collection(LineCollection(lines, color=GREY, linewidth=0.9 if len(rows) < 40 else 0.3))
    for height, name in enumerate(("mean", "unpooled")):
        scatter(axes, values[name][rows], np.full(len(rows), height))
    axes.axvline(values["population"].mean(), color=ACCENT, linewidth=0.8)
    axes.set_yticks([0, 1], ["posterior\nmean", "unpooled\nestimate"])


def _weights(values: dict[str, Array], axes: Axes) -> None:
    scatter(axes, values["mean"], values["shrinkage"])
    axes.set_ylim(0, 1)


def shrinkage(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    for group in labels.findings.groups:
        for name in (name for name in group_effects(group.problem.bound) if not quantities or name in quantities):
            values, across = Hierarchy(group.best, name).pooling.values, explained(group.problem, name)
            absent = int(np.isnan(values["unpooled"]).sum())
            title = ": ".join(
                filter(None, (labels.group(group), f"{absent} groups have no unpooled estimate" * bool(absent)))
            )
            panels += [
                Panel(partial(_pull, values), title, across),
                Panel(
                    partial(_weights, values),
                    labels.group(group),
                    f"posterior mean of {name}",
                    "shrinkage factor",
                ),
            ]
    return Sheet("Shrinkage", panels, {"population mean": Line2D([], [], color=ACCENT, linewidth=0.8)}, columns=2)
