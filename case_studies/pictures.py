"""What the cases' own pictures share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import bayesbio as bb

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, BLUE = "#4b5563", "#0072b2"


def blank(across: str, up: str) -> "tuple[Figure, Axes]":
    from matplotlib.figure import Figure

    axes = (figure := Figure(figsize=(7, 3.4), layout="constrained")).subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def band(axes: "Axes", x: ArrayLike, draws: ArrayLike, label: str, alpha: float = 0.25) -> None:
    """The central 95% of draws that have a column for each x."""
    ends = np.quantile(np.asarray(draws, float), [0.025, 0.975], axis=0)
    axes.fill_between(x, ends[0], ends[1], color=BLUE, alpha=alpha, linewidth=0, label=label)


def response(fit: "bb.Fit", mean: str, covariate: str, outcome: str, per: str | None = None) -> "Figure":
    """`mean` is a derived quantity with a value for each row. The outcome is shown as a share of `per`, if given."""
    data = fit.problem.inputs.values
    grid = np.linspace(np.min(data[covariate]), np.max(data[covariate]), 60)
    draws = fit.predict({covariate: grid} | ({per: np.ones(len(grid))} if per else {}), seed=0)[mean]
    figure, axes = blank(covariate, f"{outcome} / {per}" if per else outcome)
    axes.plot(data[covariate], data[outcome] / (data[per] if per else 1), "o", color=INK, label="observed", zorder=3)
    axes.plot(grid, np.median(draws, axis=0), color=BLUE, linewidth=2, label=f"posterior median of {mean}")
    band(axes, grid, draws, "95% interval", alpha=0.15)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def profiles(fit: "bb.Fit", outcome: str, time: str, subject: str, arm: str, arms: Mapping[int, str]) -> "Figure":
    """`arms` gives a title to each value of the covariate `arm`. A binary outcome is shown as proportions."""
    from matplotlib.figure import Figure

    data, figure = fit.problem.inputs.values, Figure(figsize=(7, 3.2), layout="constrained")
    binary, visits = np.isin(data[outcome], (0, 1)).all(), np.unique(data[time])
    grid = visits if binary else np.linspace(visits[0], visits[-1], 40)
    panels = figure.subplots(1, len(arms), sharey=True)
    for axes, (value, title) in zip(panels, arms.items(), strict=True):
        times, seen, subjects = (data[name][data[arm] == value] for name in (time, outcome, subject))
        new = {time: grid, arm: np.full(len(grid), value), subject: ["a new subject"] * len(grid)}
        draws = fit.predict(new, seed=0)[outcome]
        if binary:
            attended = np.unique(times)
            axes.plot(attended, [seen[times == at].mean() for at in attended], "o", color=INK, label="observed share")
        else:
            for number, each in enumerate(np.unique(subjects)):
                rows = np.flatnonzero((subjects == each) & np.isfinite(seen))
                rows, label = rows[np.argsort(times[rows])], None if number else "observed"
                axes.plot(times[rows], seen[rows], color=INK, alpha=0.35, linewidth=0.6, label=label)
            band(axes, grid, draws, "95% of new values", alpha=0.15)
        axes.plot(grid, draws.mean(axis=0), color=BLUE, linewidth=2, label="predicted mean")
        axes.set(title=title, xlabel=_with_unit(fit, time))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel(_with_unit(fit, outcome))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _with_unit(fit: "bb.Fit", name: str) -> str:
    variable = fit.problem.declaration.variable(name)
    return f"{name} ({variable.unit})" if variable and variable.unit else name
