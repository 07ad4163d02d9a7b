"""What the cases' own pictures share."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .profiles import BLUE, INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["BLUE", "INK", "band", "blank"]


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
