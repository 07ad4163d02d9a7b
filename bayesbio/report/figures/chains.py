"""Convergence plots: a row for each of the quantities with the smallest ESS, and a column for each fit."""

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
from .canvas import GREY, MAX_PANELS, Panel, Sheet, chosen_keys, plain

MAX_QUANTITIES = 3
MAX_CHAINS = 8
MAX_POINTS = 2000  # of each chain in a trace
MAX_CORRELATED = 12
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
    x_label: str,
    y_label: str,
) -> Sheet:
    groups = [group for group in labels.findings.groups if not all(fit.independent for fit in group.fits)]
    if not groups:
        raise NothingToDraw(NO_CHAINS)
    counts = [sum(not fit.independent for fit in group.fits) for group in groups]
    quantities_per_fit = max(1, min(MAX_QUANTITIES, MAX_PANELS * 2 // 3 // sum(counts)))
    panels = [
        Panel(partial(draw, fit, key), f"{labels.fit(fit)}: {key}", x_label, y_label or _with_unit(fit, key))
        for group in sorted(groups, key=lambda group: all(fit.converged for fit in group.fits))
        for key in chosen_keys(group, quantities, group.slowest[:quantities_per_fit])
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
    steps = np.linspace(-0.7, 0.35, min(fit.settings.chains, MAX_CHAINS))
    return [tuple(base * (1 + step) if step < 0 else base + (1 - base) * step) for step in steps]


def _trace(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    iterations = np.arange(0, draws.shape[1], -(-draws.shape[1] // MAX_POINTS))
    for chain, shade in zip(draws, _shades(fit), strict=False):
        axes.plot(
            iterations + 1,
            chain[iterations],
            color=shade,
            linewidth=0.45 if len(iterations) > 300 else 0.9,
            alpha=0.75,
            rasterized=True,
        )
    if "diverging" in fit.stats and len(diverged := np.flatnonzero(fit.stats["diverging"].any(axis=0))):
        axes.vlines(diverged + 1, 0, 0.06, transform=axes.get_xaxis_transform(), color="#b2182b", rasterized=True)
        axes.set_xlabel("draw (red ticks: divergences)")
    if "mode" in fit.table[key]:
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    axes.margins(x=0)


def _rank(fit: Posterior, key: str, axes: Axes) -> None:
    histograms = chains.rank_histograms(fit.element(key))[:MAX_CHAINS]
    step = max(1.6, 1.1 * histograms.max())
    edges = np.linspace(0, 100, histograms.shape[1] + 1)
    for row, (histogram, shade) in enumerate(zip(histograms, _shades(fit), strict=True)):
        axes.stairs(row * step + histogram, edges, baseline=row * step, fill=True, color=shade)
    expected = np.arange(len(histograms)) * step + 1
    axes.hlines(expected, 0, 100, color="black", linewidth=0.6, linestyle="--")
    axes.set_yticks(expected - 0.5, [str(chain + 1) for chain in range(len(histograms))])
    axes.margins(x=0)


def _autocorrelation(fit: Posterior, key: str, axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)
    correlations = chains.autocorrelations(fit.element(key))
    for chain, shade in zip(correlations, _shades(fit), strict=False):
        axes.plot(chain, color=shade, linewidth=1)
    axes.set_ylim(min(-0.25, np.nan_to_num(correlations).min() - 0.05), 1.05)


def _plot_series(fit: Posterior, series: Array, axes: Axes, reference: float) -> None:
    iterations = np.unique(np.linspace(0, series.shape[1] - 1, MAX_POINTS).astype(int))
    axes.axhline(reference, color=GREY, linewidth=0.6, linestyle="--")
    for chain, shade in zip(series, _shades(fit), strict=False):
        axes.plot(iterations + 1, chain[iterations], color=shade, linewidth=0.9)
    axes.margins(x=0)


def _running_mean(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    means = chains.running_means(draws)
    _plot_series(fit, means, axes, draws.mean())
    # The mean of the first few draws would flatten all that follows.
    later = means[:, means.shape[1] // 50 :]
    if 0 < (spread := np.ptp(later)) < np.inf:
        axes.set_ylim(later.min() - 0.2 * spread, later.max() + 0.2 * spread)


def _cusum(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    shuffled = chains.cusums(np.random.default_rng(0).permutation(draws[0]))
    iterations = np.unique(np.linspace(0, len(shuffled) - 1, MAX_POINTS).astype(int))
    axes.plot(iterations + 1, shuffled[iterations], color="black", linewidth=0.5, zorder=3)
    _plot_series(fit, chains.cusums(draws), axes, 0)


def _geweke(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    starts = np.linspace(0, draws.shape[1] // 2, STEPS).astype(int)
    scores = np.transpose([classical.geweke(draws[:, start:])["z"] for start in starts])
    axes.axhspan(-1.96, 1.96, color=GREY, alpha=0.15, linewidth=0)
    for chain_scores, shade in zip(scores, _shades(fit), strict=False):
        axes.plot(starts, chain_scores, color=shade, linewidth=0.6, marker="o", markersize=2.5)


def _gelman_rubin(fit: Posterior, key: str, axes: Axes) -> None:
    draws = fit.element(key)
    ends = np.linspace(0, draws.shape[1], STEPS + 1).astype(int)[1:].clip(4)
    results = [classical.gelman_rubin(draws[:, end // 2 : end]) for end in ends]
    axes.axhspan(1, 1.1, color=GREY, alpha=0.15, linewidth=0)
    for name, (_, style) in _RATIOS.items():
        axes.plot(ends, [result[name] for result in results], color=colour(fit.backend), linestyle=style, linewidth=1.1)


def _correlations(fit: Posterior, keys: Sequence[str], axes: Axes) -> None:
    matrix = chains.cross_correlations([fit.element(key) for key in keys])
    names = [plain(key, 16, 1) for key in keys]
    axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    axes.set_xticks(range(len(keys)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(keys)), names)
    axes.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(matrix):
        shade = "white" if abs(value) > 0.6 else "black"
        size = min(9, 60 / len(keys))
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
    sheet.legend = {
        "a shuffled chain, which behaves like independent draws": Line2D([], [], color="black", linewidth=0.5)
    }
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
    """Posterior correlations, by default of the parameters only. Independent draws can be plotted too."""
    panels = []
    for group in labels.findings.groups:
        parameters = [key for name, keys in group.keys.items() if name in group.best.state for key in keys]
        chosen = dict.fromkeys(chosen_keys(group, quantities, [*group.leading_parameters, *parameters]))
        for fit in group.fits:
            if len(keys := [key for key in chosen if key in fit.table]) > 1:
                truncation_note = f", the first {MAX_CORRELATED} of {len(keys):,}" * (len(keys) > MAX_CORRELATED)
                panels.append(
                    Panel(partial(_correlations, fit, keys[:MAX_CORRELATED]), labels.fit(fit) + truncation_note)
                )
    if not panels:
        raise NothingToDraw("Cross-correlations need two quantities that vary.")
    return Sheet("Cross-correlations", panels, columns=2, height=4.2)
