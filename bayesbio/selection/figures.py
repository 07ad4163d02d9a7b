"""The figures of a selection."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analysis.findings import Findings
from ..report.figures.canvas import GREY, Panel, Sheet, plain
from ..report.labels import Labels
from ..report.numbers import percent
from .space import ModelProbabilities
from .text import columns_shown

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


def _label_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [plain(name, 22, 1) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)


def _terms_shown(weighted: ModelProbabilities) -> list[int]:
    inclusion = weighted.inclusion
    return list(range(len(inclusion))) if len(inclusion) <= MOST_TERMS else np.argsort(-inclusion)[:MOST_TERMS].tolist()


def _draw_inclusion(selection: Selection, weighted: ModelProbabilities, axes: Axes) -> None:
    probabilities = weighted.inclusion[terms := _terms_shown(weighted)]
    axes.barh(
        range(len(terms)),
        probabilities,
        0.7,
        color=[BLUE if probability >= 0.5 else PALE for probability in probabilities],
    )
    axes.axvline(0.5, color=GREY, linewidth=0.8, linestyle="--")
    axes.set_xlim(0, 1)
    _label_rows(axes, [selection.design.terms[term] for term in terms])


def _draw_models(selection: Selection, weighted: ModelProbabilities, axes: Axes) -> None:
    terms = _terms_shown(weighted)
    widths = weighted.probabilities[:MOST_MODELS]
    for row, term in enumerate(terms):
        present = weighted.models[:MOST_MODELS, term]
        lefts = (widths.cumsum() - widths)[present]
        axes.barh(row, widths[present], 0.9, lefts, color=BLUE, edgecolor="white", linewidth=0.4)
    axes.set_xlim(0, widths.sum() or 1)
    _label_rows(axes, [selection.design.terms[term] for term in terms])


def _draw_size(selection: Selection, weighted: ModelProbabilities, axes: Axes) -> None:
    probabilities = np.bincount(weighted.models.sum(axis=1), weighted.probabilities)
    sizes = np.flatnonzero(probabilities > 1e-4)
    axes.bar(sizes, probabilities[sizes], color=BLUE)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))


def _draw_coefficients(selection: Selection, axes: Axes) -> None:
    keys = columns_shown(selection, MOST_TERMS)
    design = selection.design
    axes.axvline(0, color=GREY, linewidth=0.8)
    for position, key in enumerate(keys):
        row = selection.table[key]
        sd = design.sds[design.columns.index(key)]
        colour = BLUE if row["lower"] * row["upper"] > 0 else GREY
        axes.hlines(position, row["lower"] * sd, row["upper"] * sd, color=colour)
        axes.plot(row["mean_per_sd"], position, "o", color=colour, markersize=4)
    _label_rows(axes, keys)


def draw(selection: Selection, kind: str | None) -> Figure:
    column_count = len(selection.design.columns)
    x_label = f"mean and {percent(selection.level)} credible interval, per SD of the column"
    suffix = f" (the first {MOST_TERMS})" * (column_count > MOST_TERMS)
    panels = {"coefficients": Panel(partial(_draw_coefficients, selection), f"Coefficients{suffix}", x_label)}
    if weighted := selection.weighted:
        suffix = f" (the first {MOST_TERMS})" * (len(selection.design.terms) > MOST_TERMS)
        inclusion, models, size = (
            partial(draw_panel, selection, weighted) for draw_panel in (_draw_inclusion, _draw_models, _draw_size)
        )
        panels = {
            "inclusion": Panel(inclusion, f"Inclusion{suffix}", "posterior inclusion probability"),
            **panels,
            "models": Panel(models, "The most probable models", "cumulative posterior probability"),
            "size": Panel(size, "Model size", "number of terms", "posterior probability"),
        }
    chosen = list(panels.values()) if kind is None else [panels[kind]]
    height = max(2.5, 0.9 + 0.16 * min(column_count, MOST_TERMS))
    return Sheet(f"Selection by {selection.method}", chosen, height=height).figure(_Labels(selection))
