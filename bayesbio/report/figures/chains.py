"""How the chains moved: a row for each of the slowest quantities, and a column for each fit."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ...analysis.convergence import chains, classical
from ...analysis.convergence.diagnosis import NO_CHAINS
from ...inference.posterior import Posterior
from ...model.keys import ElementKey
from ...numerics.arrays import Array
from ..labels import Labels, colour
from . import NothingToDraw
from .canvas import GREY, MOST_PANELS, Panel, Sheet, chosen_keys, plain

MOST_QUANTITIES = 3
MOST_CHAINS = 8
MOST_POINTS = 2000  # of each chain in a trace
MOST_CORRELATED = 12
STEPS = 20  # at which a test is repeated along the chains
_RATIOS: dict[str, tuple[str, Any]] = {
    "psrf": ("PSRF", "-"),
    "upper": ("its 97.5% limit", "--"),
    "interval_ratio": ("80% interval ratio", ":"),
}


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
        raise NothingToDraw(NO_CHAINS)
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
    variable = fit.problem.declaration.variable(ElementKey(key).variable)
    return variable.unit if variable and variable.unit else key


def _shades(fit: Posterior) -> list[tuple[float, ...]]:
    """One for each chain, from dark to light, of the backend's colour."""
    base = np.array(to_rgb(colour(fit.backend)))
    steps = np.linspace(-0.7, 0.35, min(fit.settings.chains, MOST_CHAINS))
    return [tuple(base * (1 + step) if step < 0 else base + (1 - base) * step) for step in steps]


def _trace(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    at = np.arange(0, draws.shape[1], -(-draws.shape[1] // MOST_POINTS))
    for chain, shade in zip(draws, _shades(fit), strict=False):
        axes.plot(at + 1, chain[at], color=shade, linewidth=0.45 if len(at) > 300 else 0.9, alpha=0.75, rasterized=True)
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


def _along(fit: Posterior, series: Array, axes: Axes, reference: float) -> None:
    at = np.unique(np.linspace(0, series.shape[1] - 1, MOST_POINTS).astype(int))
    axes.axhline(reference, color=GREY, linewidth=0.6, linestyle="--")
    for own, shade in zip(series, _shades(fit), strict=False):
        axes.plot(at + 1, own[at], color=shade, linewidth=0.9)
    axes.margins(x=0)


def _running_mean(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    means = chains.running_means(draws)
    _along(fit, means, axes, draws.mean())
    # The mean of the first few draws would flatten all that follows.
    later = means[:, means.shape[1] // 50 :]
    if 0 < (spread := np.ptp(later)) < np.inf:
        axes.set_ylim(later.min() - 0.2 * spread, later.max() + 0.2 * spread)


def _cusum(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    shuffled = chains.cusums(np.random.default_rng(0).permutation(draws[0]))
    at = np.unique(np.linspace(0, len(shuffled) - 1, MOST_POINTS).astype(int))
    axes.plot(at + 1, shuffled[at], color="black", linewidth=0.5, zorder=3)
    _along(fit, chains.cusums(draws), axes, 0)


def _geweke(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    starts = np.linspace(0, draws.shape[1] // 2, STEPS).astype(int)
    scores = np.transpose([classical.geweke(draws[:, start:])["z"] for start in starts])
    axes.axhspan(-1.96, 1.96, color=GREY, alpha=0.15, linewidth=0)
    for own, shade in zip(scores, _shades(fit), strict=False):
        axes.plot(starts, own, color=shade, linewidth=0.6, marker="o", markersize=2.5)


def _gelman_rubin(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    ends = np.linspace(0, draws.shape[1], STEPS + 1).astype(int)[1:].clip(4)
    found = [classical.gelman_rubin(draws[:, end // 2 : end]) for end in ends]
    axes.axhspan(1, 1.1, color=GREY, alpha=0.15, linewidth=0)
    for name, (_, style) in _RATIOS.items():
        axes.plot(ends, [each[name] for each in found], color=colour(fit.backend), linestyle=style, linewidth=1.1)


def _correlations(fit: Posterior, keys: Sequence[str], axes: Axes) -> None:
    matrix, names = chains.cross_correlations([fit.element(key) for key in keys]), [plain(key, 16, 1) for key in keys]
    axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    axes.set_xticks(range(len(keys)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(keys)), names)
    axes.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(matrix):
        shade, size = "white" if abs(value) > 0.6 else "black", min(9, 60 / len(keys))
        axes.text(column, row, f"{round(value, 2) + 0:.2f}", ha="center", va="center", color=shade, size=size)


def traces(labels: Labels, quantities: Sequence[str]) -> Sheet:
    return _sheet(labels, quantities, "Trace plots", _trace, "draw", "")


def ranks(labels: Labels, quantities: Sequence[str]) -> Sheet:
    return _sheet(labels, quantities, "Rank plots", _rank, "rank among all chains (%)", "chain")


def autocorrelations(labels: Labels, quantities: Sequence[str]) -> Sheet:
    return _sheet(labels, quantities, "Autocorrelation", _autocorrelation, "lag", "autocorrelation")


def running_means(labels: Labels, quantities: Sequence[str]) -> Sheet:
    return _sheet(labels, quantities, "Running means", _running_mean, "draw", "")


def cusums(labels: Labels, quantities: Sequence[str]) -> Sheet:
    sheet = _sheet(labels, quantities, "Cusum paths", _cusum, "draw", "cumulative sum of deviations")
    sheet.legend = {"a shuffled chain, which shows independent draws": Line2D([], [], color="black", linewidth=0.5)}
    return sheet


def gewekes(labels: Labels, quantities: Sequence[str]) -> Sheet:
    return _sheet(labels, quantities, "Geweke's test", _geweke, "draws discarded", "z")


def gelman_rubins(labels: Labels, quantities: Sequence[str]) -> Sheet:
    sheet = _sheet(
        labels,
        quantities,
        "Gelman and Rubin's diagnostic",
        _gelman_rubin,
        "draws so far (their later half is used)",
        "ratio",
    )
    if all(fit.independent or fit.settings.chains < 2 for fit in labels.findings.fits):
        raise NothingToDraw("Gelman and Rubin's diagnostic compares chains, and there is only one.")
    sheet.legend = {name: Line2D([], [], color=GREY, linestyle=style) for name, style in _RATIOS.values()}
    return sheet


def cross_correlations(labels: Labels, quantities: Sequence[str]) -> Sheet:
    """Of the parameters, since a derived quantity is bound to follow them. Independent draws have these too."""
    panels = []
    for group in labels.findings.groups:
        parameters = [key for name, keys in group.keys.items() if name in group.best.state for key in keys]
        chosen = dict.fromkeys(chosen_keys(group, quantities, [*group.leading_parameters, *parameters]))
        for fit in group.fits:
            if len(keys := [key for key in chosen if key in fit.table]) > 1:
                cut = f", the first {MOST_CORRELATED} of {len(keys):,}" * (len(keys) > MOST_CORRELATED)
                panels.append(Panel(partial(_correlations, fit, keys[:MOST_CORRELATED]), labels.fit(fit) + cut))
    if not panels:
        raise NothingToDraw("Cross-correlations need two quantities that vary.")
    return Sheet("Cross-correlations", panels, columns=2, height=4.2)
