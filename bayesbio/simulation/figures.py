"""The studies' figures."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..numerics.arrays import Array
from ..report.figures import NothingToDraw
from ..report.figures.canvas import GREY, Panel, Sheet
from ..report.figures.priors import PRIOR_COLOURS
from .findings import Boundary, Design
from .tables import DesignTables
from .uniformity import ECDF_POINTS, Ranks

if TYPE_CHECKING:
    from .results import Calibration, Simulation

MARKERS = "os^Dv<>"
RED, BAND = "#b2182b", "#dfe3ea"


def _style(prior: int) -> dict[str, Any]:
    return {
        "color": PRIOR_COLOURS[prior % len(PRIOR_COLOURS)],
        "marker": MARKERS[prior % len(MARKERS)],
        "markersize": 4.5,
    }


def _legend(study: Simulation) -> dict[str, Artist]:
    names = [study.aliases.get(problem.prior, problem.prior) for problem in study.problems]
    return {name: Line2D([], [], **_style(prior)) for prior, name in enumerate(names) if len(names) > 1}


def design_sheet(study: Simulation) -> Sheet:
    if not study.rules:
        raise NothingToDraw("The plot shows the stopping boundaries and probabilities, and this design has no rule.")
    panels = [*_boundary_panels(study), *_stopping_panels(study)]
    return Sheet("Boundaries and stopping" if study.designs[0].by_rule else "Stopping", panels, _legend(study))


def boundary_sheet(study: Simulation) -> Sheet:
    return Sheet("Stopping boundaries", _boundary_panels(study), _legend(study))


def stopping_sheet(study: Simulation) -> Sheet:
    return Sheet("Cumulative probability of stopping", _stopping_panels(study), _legend(study))


def _stopping_panels(study: Simulation) -> list[Panel]:
    def draw(designs: list[Design], axes: Axes) -> None:
        for prior, design in enumerate(designs):
            axes.plot(design.looks, np.cumsum(design.p_stop_at), clip_on=False, **_style(prior))
        axes.set(ylim=(0, 1), xticks=designs[0].looks if len(designs[0].looks) < 8 else axes.get_xticks()[1:-1])

    truths = DesignTables(study).by_truth.items() if study.rules else ()
    return [
        Panel(partial(draw, designs), f"If {truth}", "sample size", "cumulative P(stop)") for truth, designs in truths
    ]


def _boundary_panels(study: Simulation) -> list[Panel]:
    tables = DesignTables(study)
    panels = []
    designs = next(iter(tables.by_truth.values()))
    for number in range(len(study.rules)):
        boundaries = {
            prior: design.by_rule[number]
            for prior, design in enumerate(designs)
            if design.by_rule and design.by_rule[number].side
        }
        if not boundaries:
            continue
        first = next(iter(boundaries.values()))
        title = f"Stop{f' for {tables.rule_name(number)}' * (len(study.rules) > 1)} on or "
        title += "above the line" if first.side == ">=" else "below the line"
        if len(first.arms) == 1:
            panels.append(Panel(partial(_draw_one_arm, study, boundaries), title, "sample size", "events"))
            continue
        x_label, y_label = (f"events in the arm of {arm}" for arm in first.arms)
        panels += [
            Panel(partial(_draw_two_arms, boundaries, look), f"n = {n}. {title}", x_label, y_label)
            for look, n in enumerate(tables.looks)
        ]
    return panels


def _draw_one_arm(study: Simulation, boundaries: dict[int, Boundary], axes: Axes) -> None:
    looks = study.designs[0].looks
    for prior, boundary in boundaries.items():
        axes.plot(looks, np.array(boundary.counts, float), **_style(prior))
    if study.interims:
        observed = (
            study.interims[0].n,
            sum(np.nansum(events) for events in study.accruals[0].observed_outcomes.values()),
        )
        axes.plot(*observed, "x", color="black", markersize=9, markeredgewidth=1.8)
        axes.annotate("observed", observed, (8, -10), textcoords="offset points")
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    if len(looks) < 8:
        axes.set_xticks(looks)


def _draw_two_arms(boundaries: dict[int, Boundary], look: int, axes: Axes) -> None:
    for prior, boundary in boundaries.items():
        axes.plot(np.array(boundary.counts[look], float), drawstyle="steps-mid", markevery=0.15, **_style(prior))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


def rank_sheet(study: Calibration) -> Sheet:
    if not len(study.ranks[0].ranks):
        raise NothingToDraw("Every fit failed, so there are no ranks to draw.")
    band = study.ranks[0].allowed()
    ranks = sorted(
        study.ranks, key=lambda ranks_of_one: ranks_of_one.uniform
    )  # so that a failure is never among those left out
    panels = [
        Panel(
            partial(_draw_ecdf_difference, ranks_of_one, band),
            ranks_of_one.quantity + f": {ranks_of_one.reading}" * (not ranks_of_one.uniform),
            "fractional rank",
            "ECDF difference",
        )
        for ranks_of_one in ranks
    ]
    legend: dict[str, Artist] = {
        "ranks": Line2D([], [], color=PRIOR_COLOURS[0]),
        "99% simultaneous band, over all quantities": Patch(color=BAND),
    }
    return Sheet("Calibration", panels, legend)


def _draw_ecdf_difference(ranks: Ranks, band: tuple[Array, Array], axes: Axes) -> None:
    lower, upper, difference = (
        np.r_[0, counts / len(ranks.ranks) - ECDF_POINTS, 0] for counts in (*band, ranks.counts)
    )
    axes.fill_between(fractions := np.r_[0, ECDF_POINTS, 1], lower, upper, color=BAND, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.plot(fractions, difference, color=PRIOR_COLOURS[0] if ranks.uniform else RED)
    axes.set_xlim(0, 1)
