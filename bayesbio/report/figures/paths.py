"""The first moves of each sampler, over the contours of the posterior of two quantities."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...analysis.findings import Group
from ...inference.posterior import Posterior
from ...model.keys import ElementKey
from ...numerics.arrays import Array
from ..labels import Labels, colour, explained
from . import NothingToDraw
from .canvas import GREY, Panel, Sheet, chosen_keys

MOVES = 60
MASSES = (0.99, 0.9, 0.5)  # within each contour
MAX_DRAWS = 3000  # for the kernel density estimate
GRID = 60

type Contours = tuple[Array, Array, Array, Array]  # x, y and the density on a grid; the levels


def _contours(points: Array) -> Contours | None:
    """The grid and the kernel follow the draws' own covariance, so that a narrow ridge stays narrow."""
    from scipy.stats import gaussian_kde

    points = points[:, np.isfinite(points).all(axis=0)]
    points = points[:, :: max(1, -(-points.shape[1] // MAX_DRAWS))]
    if points.shape[1] < 50 or not abs(np.corrcoef(points)[0, 1]) < 1 - 1e-12:
        return None
    centre = points.mean(axis=1, keepdims=True)
    cholesky = np.linalg.cholesky(np.cov(points))
    whitened = np.linalg.solve(cholesky, points - centre)
    bandwidth = 1.4 * points.shape[1] ** (-1 / 6)
    kde = gaussian_kde(whitened * np.sqrt(1 - bandwidth**2), bandwidth)  # shrunk, as smoothing adds variance
    limits = np.quantile(whitened, [0.001, 0.999], axis=1) + np.array([[-1], [1]])
    grid = np.array(np.meshgrid(*np.linspace(limits[0], limits[1], GRID).T)).reshape(2, -1)
    densities = kde(grid)
    ordered = np.sort(densities)[::-1]
    levels = np.unique(ordered[np.searchsorted(ordered.cumsum() / ordered.sum(), MASSES)])
    x, y = (centre + cholesky @ grid).reshape(2, GRID, GRID)
    return x, y, densities.reshape(GRID, GRID), levels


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
        axes.contour(*contours[:3], levels=contours[3], colors=GREY, linewidths=0.7)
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
    with np.errstate(all="ignore"):
        contours = _contours(np.array([group.best.element(key).ravel() for key in keys]))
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
