"""The figures of a selection."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analysis.findings import Findings
from ..errors import unknown
from ..report.figures.canvas import GREY, Panel, Sheet, plain
from ..report.labels import Labels
from ..report.numbers import percent
from .space import Weighted
from .text import leading

if TYPE_CHECKING:
    from .result import Selection

BLUE, PALE = "#0072B2", "#b8c0cc"
MOST_TERMS = 25
MOST_MODELS = 30


class _Labels(Labels):
    def __init__(self, selection: Selection) -> None:
        super().__init__(Findings([selection.posterior]))
        self.problems = selection.problems

    @property
    def alarms(self) -> list[str]:
        return [f"NOT CONVERGED: {text}" for text in self.problems]


def _rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [plain(name, 22, 1) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)


def _terms(weighted: Weighted) -> list[int]:
    inclusion = weighted.inclusion
    return list(range(len(inclusion))) if len(inclusion) <= MOST_TERMS else np.argsort(-inclusion)[:MOST_TERMS].tolist()


def _inclusion(selection: Selection, weighted: Weighted, axes: Axes) -> None:
    shares = weighted.inclusion[terms := _terms(weighted)]
    axes.barh(range(len(terms)), shares, 0.7, color=[BLUE if share >= 0.5 else PALE for share in shares])
    axes.axvline(0.5, color=GREY, linewidth=0.8, linestyle="--")
    axes.set_xlim(0, 1)
    _rows(axes, [selection.design.terms[term] for term in terms])


def _models(selection: Selection, weighted: Weighted, axes: Axes) -> None:
    terms, widths = _terms(weighted), weighted.probabilities[:MOST_MODELS]
    for row, term in enumerate(terms):
        present = weighted.models[:MOST_MODELS, term]
        lefts = (widths.cumsum() - widths)[present]
        axes.barh(row, widths[present], 0.9, lefts, color=BLUE, edgecolor="white", linewidth=0.4)
    axes.set_xlim(0, widths.sum() or 1)
    _rows(axes, [selection.design.terms[term] for term in terms])


def _size(selection: Selection, weighted: Weighted, axes: Axes) -> None:
    shares = np.bincount(weighted.models.sum(axis=1), weighted.probabilities)
    sizes = np.flatnonzero(shares > 1e-4)
    axes.bar(sizes, shares[sizes], color=BLUE)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))


def _coefficients(selection: Selection, axes: Axes) -> None:
    keys, design = leading(selection, MOST_TERMS), selection.design
    axes.axvline(0, color=GREY, linewidth=0.8)
    for place, key in enumerate(keys):
        row, sd = selection.table[key], design.sds[design.columns.index(key)]
        own = BLUE if row["lower"] * row["upper"] > 0 else GREY
        axes.hlines(place, row["lower"] * sd, row["upper"] * sd, color=own)
        axes.plot(row["mean_per_sd"], place, "o", color=own, markersize=4)
    _rows(axes, keys)


def draw(selection: Selection, kind: str | None) -> Figure:
    count, across = (
        len(selection.design.columns),
        f"mean and {percent(selection.level)} interval, for one SD of the column",
    )
    cut = f" (the first {MOST_TERMS})" * (count > MOST_TERMS)
    panels = {"coefficients": Panel(partial(_coefficients, selection), f"Coefficients{cut}", across)}
    if weighted := selection.weighted:
        cut = f" (the first {MOST_TERMS})" * (len(selection.design.terms) > MOST_TERMS)
        inclusion, models, size = (partial(each, selection, weighted) for each in (_inclusion, _models, _size))
        panels = {
            "inclusion": Panel(inclusion, f"Inclusion{cut}", "posterior probability"),
            **panels,
            "models": Panel(models, "The best models, each as wide as its probability", "cumulative probability"),
            "size": Panel(size, "Size of the model", "terms", "posterior probability"),
        }
    if kind is not None and kind not in panels:
        raise unknown(f"kind of figure for the method {selection.method}", kind, panels)
    chosen = list(panels.values()) if kind is None else [panels[kind]]
    height = max(2.5, 0.9 + 0.16 * min(count, MOST_TERMS))
    return Sheet(f"Selection by {selection.method}", chosen, height=height).figure(_Labels(selection))
