"""The first moves of each sampler, over the contours of the posterior of two quantities."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...analysis.findings import Group
from ...analysis.shape.curves import Contours, contours_of_draws
from ...inference.posterior import Posterior
from ...model.keys import ElementKey
from ..labels import Labels, colour, explained
from . import NothingToDraw
from .canvas import GREY, Panel, Sheet, chosen_keys

MOVES = 60
MASSES = (0.99, 0.9, 0.5)  # within each contour


def _gibbs_update_order(fit: Posterior, keys: Sequence[str]) -> int:
    """1 if Gibbs sampling moves the first quantity and later the second, -1 for the reverse, and otherwise 0."""
    steps = [line.partition(" | ")[0] for line in fit.algorithm.split("\n")[1:]]
    names = [ElementKey(step).variable.partition("^")[0] for step in steps]
    positions = [
        steps.index(key) if key in steps else names.index(name) if (name := ElementKey(key).variable) in names else None
        for key in keys
    ]
    if fit.backend != "gibbs" or "random order" in fit.algorithm or positions[0] is None or positions[1] is None:
        return 0
    return int(np.sign(positions[1] - positions[0]))


def _path(fit: Posterior, keys: Sequence[str], contours: Contours | None, axes: Axes) -> None:
    x, y = (fit.element(key)[0, : MOVES + 1] for key in keys)
    if contours:
        axes.contour(contours.x, contours.y, contours.density, levels=contours.levels, colors=GREY, linewidths=0.7)
    line = x, y
    if order := _gibbs_update_order(fit, keys):
        early, late = slice(1, None), slice(None, -1)
        line = x.repeat(2)[early if order > 0 else late], y.repeat(2)[late if order > 0 else early]
    axes.plot(*line, color=colour(fit.backend), linewidth=0.8)
    axes.plot(x, y, ".", color=colour(fit.backend), markersize=4)
    axes.plot(x[0], y[0], "s", color="black", markersize=5, fillstyle="none")


def _panels(labels: Labels, group: Group, quantities: Sequence[str]) -> list[Panel]:
    keys = chosen_keys(group, quantities, group.leading_parameters)[:2]
    chains = [fit for fit in group.fits if not fit.independent]
    if len(keys) < 2 or not chains:
        return []
    contours = contours_of_draws(np.array([group.best.element(key).ravel() for key in keys]), MASSES)
    x_label, y_label = (explained(group.problem, key) for key in keys)
    source = f" (contours from {labels.backend(group.best)})" * (len(group.fits) > 1 and contours is not None)
    return [
        Panel(partial(_path, fit, keys, contours), labels.fit(fit) + source, x_label, y_label, share_x=group)
        for fit in chains
    ]


def paths(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = [panel for group in labels.findings.groups for panel in _panels(labels, group, quantities)]
    if not panels:
        raise NothingToDraw("A path needs two quantities that vary, and a fit by a Markov chain, such as gibbs.")
    legend = {
        f"first {MOVES} moves of chain 1": Line2D([], [], color="black", marker=".", linewidth=0.8),
        "first draw": Line2D([], [], color="black", marker="s", fillstyle="none", linestyle=""),
        "50%, 90% and 99% of the posterior": Line2D([], [], color=GREY, linewidth=0.7),
    }
    return Sheet("Sampler paths", panels, dict(legend), height=3.0)
