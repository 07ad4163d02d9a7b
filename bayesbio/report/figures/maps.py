"""Choropleth maps."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import LogLocator

from ...analysis.areas import Areas
from ...errors import InputError
from ...numerics.arrays import Array
from ..labels import Labels
from . import NothingToDraw
from .canvas import GREY, Panel, Sheet


def _choropleth(areas: Areas, values: Array, norm: Normalize, colours: str, axes: Axes) -> None:
    clipped = np.clip(values, norm.vmin, norm.vmax)
    if areas.rings:
        outlines = PolyCollection([ring for _, ring in areas.rings], norm=norm, cmap=colours, edgecolors=GREY)
        outlines.set(array=clipped[[area for area, _ in areas.rings]], linewidth=0.3 * (areas.count < 300))
        outlines.set_rasterized(areas.count > 500)
        collection = axes.add_collection(outlines)
        axes.autoscale()
    else:
        positions = areas.layout()
        axes.add_collection(LineCollection(list(positions[areas.edges]), color=GREY, linewidth=0.4, zorder=0))
        size = min(90, 5000 / areas.count)
        collection = axes.scatter(
            positions[:, 0], positions[:, 1], size, clipped, norm=norm, cmap=colours, edgecolors=GREY, linewidths=0.4
        )
    axes.set_aspect("equal")
    axes.set_axis_off()
    extend = ("neither", "min", "max", "both")[(values < clipped).any() + 2 * (values > clipped).any()]
    assert axes.figure is not None
    bar = axes.figure.colorbar(collection, ax=axes, shrink=0.8, extend=extend, format="%g")
    if isinstance(norm, LogNorm):
        bar.set_ticks(LogLocator(2) if (norm.vmax or 0) < 20 else LogLocator())
        bar.minorticks_off()


def _panels(areas: Areas, name: str, title: str) -> list[Panel]:
    """A positive quantity with medians on both sides of 1 is drawn as a ratio, and anything else as a difference."""
    draws = areas.draws(name)
    median = areas.spread(name, np.median(draws, axis=0))
    null_value = int(draws.min() > 0 and np.nanmin(median) < 1 < np.nanmax(median))
    limit = np.nanmax(abs(np.r_[np.log(median), 0.7] if null_value else median))
    norm = LogNorm(np.exp(-limit), np.exp(limit)) if null_value else Normalize(-limit, limit)
    crude = areas.crude_risk() if name == "risk" else None
    layers = [] if crude is None else [("observed / expected", crude, norm, "RdBu_r")]
    if draws.min() < null_value < draws.max():
        exceedance = areas.spread(name, (draws > null_value).mean(axis=0))
        layers += [
            (f"median of {name}", median, norm, "RdBu_r"),
            (f"P({name} > {null_value})", exceedance, Normalize(0, 1), "PuOr_r"),
        ]
    else:
        layers = [(f"median of {name}", median, Normalize(np.nanmin(median), np.nanmax(median)), "viridis")]
    return [
        Panel(partial(_choropleth, areas, values, scale, colours), title + heading)
        for heading, values, scale, colours in layers
    ]


def maps(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    wide = schematic = False
    for group in labels.findings.groups:
        try:
            areas = Areas(group.best)
        except InputError as error:
            raise NothingToDraw(str(error)) from None
        for name in quantities or areas.names[:1]:
            panels += _panels(areas, name, f"{label}: " if (label := labels.group(group)) else "")
        width, height = np.ptp(np.vstack([ring for _, ring in areas.rings]), axis=0) if areas.rings else (1, 1)
        wide = wide or width > 2 * height
        schematic = schematic or not areas.rings
    title = "Neighbourhood graph" if schematic else "Maps"
    return Sheet(title, panels, columns=1 if wide else None, height=2.2 if wide else 2.7)
