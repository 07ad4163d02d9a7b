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
    shown = np.clip(values, norm.vmin, norm.vmax)
    if areas.rings:
        outlines = PolyCollection([ring for _, ring in areas.rings], norm=norm, cmap=colours, edgecolors=GREY)
        outlines.set(array=shown[[area for area, _ in areas.rings]], linewidth=0.3 * (areas.count < 300))
        outlines.set_rasterized(areas.count > 500)
        drawn = axes.add_collection(outlines)
        axes.autoscale()
    else:
        places = areas.layout()
        axes.add_collection(LineCollection(list(places[areas.edges]), color=GREY, linewidth=0.4, zorder=0))
        size = min(90, 5000 / areas.count)
        drawn = axes.scatter(
            places[:, 0], places[:, 1], size, shown, norm=norm, cmap=colours, edgecolors=GREY, linewidths=0.4
        )
    axes.set_aspect("equal")
    axes.set_axis_off()
    beyond = ("neither", "min", "max", "both")[(values < shown).any() + 2 * (values > shown).any()]
    assert axes.figure is not None
    bar = axes.figure.colorbar(drawn, ax=axes, shrink=0.8, extend=beyond, format="%g")
    if isinstance(norm, LogNorm):
        bar.set_ticks(LogLocator(2) if (norm.vmax or 0) < 20 else LogLocator())
        bar.minorticks_off()


def _panels(areas: Areas, name: str, title: str) -> list[Panel]:
    """A positive quantity about 1 is taken for a ratio, and anything else for a difference."""
    draws = areas.draws(name)
    median = areas.spread(name, np.median(draws, axis=0))
    centre = int(draws.min() > 0 and np.nanmin(median) < 1 < np.nanmax(median))
    reach = np.nanmax(abs(np.r_[np.log(median), 0.7] if centre else median))
    norm = LogNorm(np.exp(-reach), np.exp(reach)) if centre else Normalize(-reach, reach)
    crude = areas.crude_risk() if name == "risk" else None
    shown = [] if crude is None else [("observed / expected", crude, norm, "RdBu_r")]
    if draws.min() < centre < draws.max():
        above = areas.spread(name, (draws > centre).mean(axis=0))
        shown += [
            (f"median of {name}", median, norm, "RdBu_r"),
            (f"P({name} > {centre})", above, Normalize(0, 1), "PuOr_r"),
        ]
    else:
        shown = [(f"median of {name}", median, Normalize(np.nanmin(median), np.nanmax(median)), "viridis")]
    return [Panel(partial(_choropleth, areas, *own[1:]), title + own[0]) for own in shown]


def maps(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels, wide, schematic = [], False, False
    for group in labels.findings.groups:
        try:
            areas = Areas(group.best)
        except InputError as error:
            raise NothingToDraw(str(error)) from None
        for name in quantities or areas.names[:1]:
            panels += _panels(areas, name, f"{own}: " if (own := labels.group(group)) else "")
        width, height = np.ptp(np.vstack([ring for _, ring in areas.rings]), axis=0) if areas.rings else (1, 1)
        wide, schematic = wide or width > 2 * height, schematic or not areas.rings
    title = "Neighbourhood graph" if schematic else "Maps"
    return Sheet(title, panels, columns=1 if wide else None, height=2.2 if wide else 2.7)
