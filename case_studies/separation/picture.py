"""The discrimination rule."""

import numpy as np
from matplotlib.figure import Figure

import bayesbio as bb

from ..profiles import BLUE, INK


def rule(fit: bb.Fit) -> Figure:
    data, figure = fit.problem.inputs.values, Figure(figsize=(5.5, 4.2), layout="constrained")
    axes = figure.subplots()
    x1, x2 = np.meshgrid(*(np.linspace(data[name].min() - 0.1, data[name].max() + 0.1, 60) for name in ("x1", "x2")))
    b0, b1, b2 = (np.ravel(fit[name])[:1000, None, None] for name in ("beta0", "beta1", "beta2"))
    share = (1 + np.tanh((b0 + b1 * x1 + b2 * x2) / 2)).mean(axis=0) / 2
    lines = axes.contour(x1, x2, share, [0.1, 0.5, 0.9], colors=BLUE, linewidths=[0.8, 2, 0.8])
    axes.clabel(lines, fmt="P(y = 1) = %g", fontsize=8)
    for value, face in enumerate(("white", INK)):
        own = data["y"] == value
        axes.plot(data["x1"][own], data["x2"][own], "o", color=INK, markerfacecolor=face, label=f"y = {value}")
    axes.set(xlabel="x1", ylabel="x2")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
