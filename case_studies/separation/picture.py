"""The discrimination rule."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

import bayesbio as bb

from ..pictures import BLUE, INK, blank


def rule(fit: bb.Fit) -> Figure:
    data, (figure, axes) = fit.problem.inputs.values, blank("x1", "x2")
    x1, x2 = np.meshgrid(*(np.linspace(data[name].min() - 0.1, data[name].max() + 0.1, 60) for name in ("x1", "x2")))
    b0, b1, b2 = (np.ravel(fit[name])[:1000, None, None] for name in ("beta0", "beta1", "beta2"))
    share = (1 + np.tanh((b0 + b1 * x1 + b2 * x2) / 2)).mean(axis=0) / 2
    for levels, width, label in (([0.5], 2, "P(y = 1) is 0.5"), ([0.1, 0.9], 0.8, "0.1 and 0.9")):
        axes.contour(x1, x2, share, levels, colors=BLUE, linewidths=width)
        axes.plot([], [], color=BLUE, linewidth=width, label=label)
    for value, face in enumerate(("white", INK)):
        in_class = data["y"] == value
        axes.plot(
            data["x1"][in_class], data["x2"][in_class], "o", color=INK, markerfacecolor=face, label=f"y = {value}"
        )
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
