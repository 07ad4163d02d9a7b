"""Residuals, influence and predictive checks."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ...analysis.assessment import cases, checks
from ...model.evaluation.primitives import special
from ...model.keys import ElementKey
from ...numerics.arrays import Array
from ..labels import Labels, discrepancy_label
from ..numbers import probability
from .canvas import GREY, Panel, Sheet, chosen_keys, plain

INK, ACCENT = "#0072B2", "#D55E00"
NAMED = 3


def scatter(axes: Axes, x: Array, y: Array, colour: str = INK) -> None:
    many = len(x) > 500
    axes.plot(x, y, "o", color=colour, markersize=2 if many else 3.5, alpha=0.7, mew=0, rasterized=many)


def _points(x: Array, y: Array, keys: Sequence[str], lines: Sequence[float], axes: Axes) -> None:
    """The furthest from zero are named."""
    scatter(axes, x, y)
    for height in lines:
        axes.axhline(height, color=GREY, linewidth=0.6, linestyle="--" if height else "-")
    places, named = (
        np.c_[x, 3 * y] / np.maximum([np.ptp(own[np.isfinite(own)]) for own in (x, y)], 1e-300),
        list[Array](),
    )
    for row in np.argsort(-np.nan_to_num(abs(y)))[:NAMED]:
        if any(abs(places[row] - place).max() < 0.15 for place in named):
            continue
        named.append(places[row])
        side = 1 if x[row] < (np.nanmin(x) + np.nanmax(x)) / 2 else -1
        name = plain(ElementKey(keys[row]).subscript or keys[row], 14, 1)
        align = "left" if side > 0 else "right"
        axes.annotate(name, (x[row], y[row]), (4 * side, 0), textcoords="offset points", size=8, ha=align, va="center")


def _normal_plot(values: Array, axes: Axes) -> None:
    ordered = np.sort(values[np.isfinite(values)])
    scatter(axes, special("ndtri")((np.arange(len(ordered)) + 0.5) / len(ordered)), ordered)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)


def residuals(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels, bands = [], (-cases.OUTLYING, 0, cases.OUTLYING)
    for group in labels.findings.groups:
        found, title, up = cases.residuals(group.best), labels.group(group), "standardised residual"
        fitted, residual = found.values["fitted"], found.values["residual"]
        if np.isfinite(residual).any():
            order = np.arange(1, len(fitted) + 1)
            panels += [
                Panel(partial(_points, fitted, residual, found.keys, bands), title, "fitted value", up),
                Panel(partial(_points, order, residual, found.keys, bands), title, "observation", up),
                Panel(partial(_normal_plot, residual), title, "normal quantile", up),
            ]
    return Sheet("Residuals", panels)


def influence(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    for group in labels.findings.groups:
        keys = chosen_keys(group, quantities, group.leading[:4])
        found = cases.influence(group.best, keys)
        shown = {"-log CPO": -found.values["log_cpo"], "Kullback-Leibler divergence": found.values["kl"]}
        shown |= {f"shift of {key}, in SDs": found.values[f"shift {key}"] for key in keys}
        order = np.arange(1, len(found.keys) + 1)
        for up, values in shown.items():
            draw = partial(_points, order, values, found.keys, () if "CPO" in up else (0,))
            panels.append(Panel(draw, labels.group(group), "observation left out", up))
    return Sheet("Influence", panels)


def _check(check: checks.Check, axes: Axes) -> None:
    """A statistic is one line. A discrepancy moves with the parameters, so it has a histogram of its own."""
    both = np.r_[check.observed, check.replicated]
    low, high = np.quantile(both[np.isfinite(both)], (0.002, 0.998))
    whole = (both == np.round(both)).all() and high - low < 60
    bins = np.arange(round(low) - 0.5, high + 1) if whole else np.linspace(low, high + 1e-12, 36)
    axes.hist(check.replicated, bins.tolist(), color=INK, alpha=0.6)
    if np.ptp(check.observed):
        axes.hist(check.observed, bins.tolist(), color=ACCENT, histtype="step", linewidth=1.4)
    else:
        axes.axvline(check.observed[0], color=ACCENT)
    axes.set_yticks([])


def predictive_checks(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    for group in labels.findings.groups:
        named = [own for name in quantities for own in checks.check(group.best, name)]
        for own in named or checks.check_outcomes(group.best):
            title = ": ".join(
                filter(
                    None, (labels.group(group), f"p = {probability(own.p)}".replace("= <", "< ").replace("= >", "> "))
                )
            )
            panels.append(Panel(partial(_check, own), title, f"{discrepancy_label(own.name)} of {own.of}"))
    legend = {"observed": Line2D([], [], color=ACCENT), "replicated": Patch(color=INK, alpha=0.6)}
    return Sheet("Posterior predictive checks", panels, legend, height=1.8)
