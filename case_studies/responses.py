"""The picture of a regression on one covariate: what was seen, and the mean response with its interval."""

from typing import TYPE_CHECKING

import numpy as np

import bayesbio as bb

from .profiles import BLUE, INK

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def response(fit: "bb.Fit", mean: str, covariate: str, outcome: str, per: str | None = None) -> "Figure":
    """`mean` is a derived quantity with a value for each row. The outcome is shown as a share of `per`, if given."""
    from matplotlib.figure import Figure

    data, figure = fit.problem.inputs.values, Figure(figsize=(6, 3.4), layout="constrained")
    grid = np.linspace(np.min(data[covariate]), np.max(data[covariate]), 60)
    draws = fit.predict({covariate: grid} | ({per: np.ones(len(grid))} if per else {}), seed=0)[mean]
    lower, median, upper = np.quantile(draws, [(1 - fit.level) / 2, 0.5, (1 + fit.level) / 2], axis=0)
    axes = figure.subplots()
    axes.plot(data[covariate], data[outcome] / (data[per] if per else 1), "o", color=INK, label="observed", zorder=3)
    axes.plot(grid, median, color=BLUE, linewidth=2, label=f"posterior median of {mean}")
    axes.fill_between(grid, lower, upper, color=BLUE, alpha=0.15, linewidth=0, label=f"{100 * fit.level:g}% interval")
    axes.set(xlabel=covariate, ylabel=f"{outcome} / {per}" if per else outcome)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
