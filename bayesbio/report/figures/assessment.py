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

INK = "#0072B2"
ACCENT = "#D55E00"
MAX_LABELLED_POINTS = 3


def scatter(axes: Axes, x: Array, y: Array, colour: str = INK) -> None:
    many = len(x) > 500
    axes.plot(x, y, "o", color=colour, markersize=2 if many else 3.5, alpha=0.7, mew=0, rasterized=many)


def _labelled_scatter(x: Array, y: Array, keys: Sequence[str], reference_lines: Sequence[float], axes: Axes) -> None:
    """The points that are furthest from zero are labelled, unless their labels would overlap."""
    scatter(axes, x, y)
    for level in reference_lines:
        axes.axhline(level, color=GREY, linewidth=0.6, linestyle="--" if level else "-")
    positions = np.c_[x, 3 * y] / np.maximum([np.ptp(values[np.isfinite(values)]) for values in (x, y)], 1e-300)
    labelled: list[Array] = []
    for row in np.argsort(-np.nan_to_num(abs(y)))[:MAX_LABELLED_POINTS]:
        if any(abs(positions[row] - position).max() < 0.15 for position in labelled):
            continue
        labelled.append(positions[row])
        side = 1 if x[row] < (np.nanmin(x) + np.nanmax(x)) / 2 else -1
        name = plain(ElementKey(keys[row]).subscript or keys[row], 14, 1)
        align = "left" if side > 0 else "right"
        axes.annotate(name, (x[row], y[row]), (4 * side, 0), textcoords="offset points", size=8, ha=align, va="center")


def _normal_qq_plot(values: Array, axes: Axes) -> None:
    ordered = np.sort(values[np.isfinite(values)])
    scatter(axes, special("ndtri")((np.arange(len(ordered)) + 0.5) / len(ordered)), ordered)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)


def residuals(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    reference_lines = (-cases.OUTLYING, 0, cases.OUTLYING)
    y_label = "standardised residual"
    for group in labels.findings.groups:
        table = cases.residuals(group.best)
        title = labels.group(group)
        fitted, residual = table.values["fitted"], table.values["residual"]
        if np.isfinite(residual).any():
            order = np.arange(1, len(fitted) + 1)
            panels += [
                Panel(
                    partial(_labelled_scatter, fitted, residual, table.keys, reference_lines),
                    title,
                    "fitted value",
                    y_label,
                ),
                Panel(
                    partial(_labelled_scatter, order, residual, table.keys, reference_lines),
                    title,
                    "observation",
                    y_label,
                ),
                Panel(partial(_normal_qq_plot, residual), title, "normal quantile", y_label),
            ]
    return Sheet("Residuals", panels)


def influence(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    for group in labels.findings.groups:
        keys = chosen_keys(group, quantities, group.leading[:4])
        table = cases.influence(group.best, keys)
        measures = {"-log CPO": -table.values["log_cpo"], "Kullback-Leibler divergence": table.values["kl"]}
        measures |= {f"shift of {key}, in SDs": table.values[f"shift {key}"] for key in keys}
        order = np.arange(1, len(table.keys) + 1)
        for y_label, values in measures.items():
            draw = partial(_labelled_scatter, order, values, table.keys, () if "CPO" in y_label else (0,))
            panels.append(Panel(draw, labels.group(group), "observation left out", y_label))
    return Sheet("Influence", panels)


def _check_histogram(check: checks.Check, axes: Axes) -> None:
    """A statistic is one line. A discrepancy moves with the parameters, so it is drawn as a second histogram."""
    pooled = np.r_[check.observed, check.replicated]
    low, high = np.quantile(pooled[np.isfinite(pooled)], (0.002, 0.998))
    is_integer = (pooled == np.round(pooled)).all() and high - low < 60
    bins = np.arange(round(low) - 0.5, high + 1) if is_integer else np.linspace(low, high + 1e-12, 36)
    axes.hist(check.replicated, bins.tolist(), color=INK, alpha=0.6)
    if np.ptp(check.observed):
        axes.hist(check.observed, bins.tolist(), color=ACCENT, histtype="step", linewidth=1.4)
    else:
        axes.axvline(check.observed[0], color=ACCENT)
    axes.set_yticks([])


def predictive_checks(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels = []
    for group in labels.findings.groups:
        requested = [check for name in quantities for check in checks.check(group.best, name)]
        for check in requested or checks.check_outcomes(group.best):
            p_value = f"p = {probability(check.p)}".replace("= <", "< ").replace("= >", "> ")
            title = ": ".join(filter(None, (labels.group(group), p_value)))
            panels.append(
                Panel(partial(_check_histogram, check), title, f"{discrepancy_label(check.name)} of {check.of}")
            )
    legend = {"observed": Line2D([], [], color=ACCENT), "replicated": Patch(color=INK, alpha=0.6)}
    return Sheet("Posterior predictive checks", panels, legend, height=1.8)
