"""How the chains moved: a row for each of the slowest quantities, and a column for each fit."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator

from ...analysis import chains
from ...inference.posterior import Posterior
from ..labels import Labels, colour
from . import NothingToDraw
from .canvas import GREY, MOST_PANELS, Panel, Sheet, chosen_keys

MOST_QUANTITIES = 3
MOST_CHAINS = 8
MOST_POINTS = 2000  # of each chain in a trace


def _sheet(
    labels: Labels,
    quantities: Sequence[str],
    title: str,
    draw: Callable[[Posterior, str, Axes], None],
    across: str,
    up: str,
) -> Sheet:
    groups = [group for group in labels.findings.groups if not all(fit.independent for fit in group.fits)]
    if not groups:
        raise NothingToDraw("These draws are independent: there are no chains to look at.")
    counts = [sum(not fit.independent for fit in group.fits) for group in groups]
    most = max(1, min(MOST_QUANTITIES, MOST_PANELS * 2 // 3 // sum(counts)))
    panels = [
        Panel(partial(draw, fit, key), f"{labels.fit(fit)}: {key}", across, up or _with_unit(fit, key))
        for group in sorted(groups, key=lambda group: all(fit.converged for fit in group.fits))
        for key in chosen_keys(group, quantities, group.slowest[:most])
        for fit in group.fits
        if not fit.independent and key in fit.table
    ]
    return Sheet(title, panels, columns=counts[0] if counts[0] in (2, 3, 4) else None, height=1.75)


def _with_unit(fit: Posterior, key: str) -> str:
    variable = fit.problem.declaration.variable(key.partition("[")[0])
    return variable.unit if variable and variable.unit else key


def _shades(fit: Posterior) -> list[tuple[float, ...]]:
    """One for each chain, from dark to light, of the backend's colour."""
    base = np.array(to_rgb(colour(fit.backend)))
    steps = np.linspace(-0.55, 0.6, min(fit.settings.chains, MOST_CHAINS))
    return [tuple(base * (1 + step) if step < 0 else base + (1 - base) * step) for step in steps]


def _trace(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    at = np.arange(0, draws.shape[1], -(-draws.shape[1] // MOST_POINTS))
    for chain, shade in zip(draws, _shades(fit), strict=False):
        axes.plot(at + 1, chain[at], color=shade, linewidth=0.45, alpha=0.75, rasterized=True)
    if "diverging" in fit.stats and len(diverged := np.flatnonzero(fit.stats["diverging"].any(axis=0))):
        axes.vlines(diverged + 1, 0, 0.06, transform=axes.get_xaxis_transform(), color="#b2182b", rasterized=True)
        axes.set_xlabel("draw (red ticks: divergences)")
    if "mode" in fit.table[key]:
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    axes.margins(x=0)


def _rank(fit: Posterior, key: str, axes: Axes) -> None:
    heights = chains.rank_histograms(fit.element(key))[:MOST_CHAINS]
    step, edges = max(1.6, 1.1 * heights.max()), np.linspace(0, 100, heights.shape[1] + 1)
    for place, (own, shade) in enumerate(zip(heights, _shades(fit), strict=True)):
        axes.stairs(place * step + own, edges, baseline=place * step, fill=True, color=shade)
    expected = np.arange(len(heights)) * step + 1
    axes.hlines(expected, 0, 100, color="black", linewidth=0.6, linestyle="--")
    axes.set_yticks(expected - 0.5, [str(chain + 1) for chain in range(len(heights))])
    axes.margins(x=0)


def _autocorrelation(fit: Posterior, key: str, axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)
    found = chains.autocorrelations(fit.element(key))
    for own, shade in zip(found, _shades(fit), strict=False):
        axes.plot(own, color=shade, linewidth=1)
    axes.set_ylim(min(-0.25, np.nan_to_num(found).min() - 0.05), 1.05)


def traces(labels: Labels, quantities: Sequence[str]) -> Sheet:
    return _sheet(labels, quantities, "Traces", _trace, "draw", "")


def ranks(labels: Labels, quantities: Sequence[str]) -> Sheet:
    return _sheet(labels, quantities, "Ranks", _rank, "rank among all chains (%)", "chain")


def autocorrelations(labels: Labels, quantities: Sequence[str]) -> Sheet:
    return _sheet(labels, quantities, "Autocorrelation", _autocorrelation, "lag", "autocorrelation")
