"""The outcomes, as they were observed."""

from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...analysis.description import Scatter, scatters
from ..labels import Labels, explained
from .canvas import Panel, Sheet

_INK = "#4b5563"
MAX_BINS = 40


def data(labels: Labels, quantities: Sequence[str]) -> Sheet:
    models = labels.findings.models
    panels = []
    for model, (group, *_) in models.items():
        for scatter in scatters(group.problem):
            sample = f"{len(scatter.y):,} of {scatter.total:,} observations" if len(scatter.y) < scatter.total else ""
            title = ": ".join(filter(None, (model * (len(models) > 1), sample)))
            outcome = explained(group.problem, scatter.outcome)
            axis_labels = (
                (explained(group.problem, scatter.covariate), outcome)
                if scatter.covariate
                else (outcome, "observations")
            )
            panels.append(Panel(partial(_draw, scatter), title, *axis_labels))
    return Sheet("Data", panels)


def _draw(scatter: Scatter, axes: Axes) -> None:
    y = scatter.y
    integer_ticks = MaxNLocator(6, integer=True)
    if scatter.x is not None:
        many = len(y) > 500
        axes.plot(scatter.x, y, "o", color=_INK, markersize=2 if many else 3.5, alpha=0.7, mew=0, rasterized=many)
        if scatter.integer:
            axes.yaxis.set_major_locator(integer_ticks)
    elif scatter.integer and y.max() - y.min() <= 2 * MAX_BINS:
        axes.hist(y, range(int(y.min()), int(y.max()) + 2), align="left", rwidth=0.84, color=_INK)
        axes.xaxis.set_major_locator(integer_ticks)
    else:
        axes.hist(y, min(MAX_BINS, 2 + int(len(y) ** 0.5)), color=_INK, edgecolor="white")
