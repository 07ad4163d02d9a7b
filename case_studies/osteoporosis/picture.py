"""The women, and the line through them."""

from typing import Any

import numpy as np

import bayesbio as bb

from ..pictures import BLUE, INK, band, blank


def fitted_line(fit: "bb.Fit") -> Any:
    data = fit.problem.inputs.values
    grid = np.linspace(data["bmi"].min(), data["bmi"].max(), 30)
    lines = fit["beta0"].reshape(-1, 1) + fit["beta1"].reshape(-1, 1) * grid
    figure, axes = blank("body mass index (kg/m²)", "bone mineral content (kg)")
    band(axes, grid, fit.predict({"bmi": grid}, seed=0)["tbbmc"], "95% of new women", alpha=0.1)
    band(axes, grid, lines, "95% interval of the line", alpha=0.35)
    axes.plot(data["bmi"], data["tbbmc"], ".", color=INK, markersize=4)
    axes.plot(grid, lines.mean(axis=0), color=BLUE)
    axes.legend(frameon=False)
    return figure
