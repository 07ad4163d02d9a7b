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
from .uniformity import PLACES, Ranks

if TYPE_CHECKING:
    from .results import Calibration, Simulation

MARKERS = "os^Dv<>"
RED, BAND = "#b2182b", "#dfe3ea"


def _style(at: int) -> dict[str, Any]:
    return {"color": PRIOR_COLOURS[at % len(PRIOR_COLOURS)], "marker": MARKERS[at % len(MARKERS)], "markersize": 4.5}


def _legend(study: Simulation) -> dict[str, Artist]:
    names = [study.aliases.get(problem.prior, problem.prior) for problem in study.problems]
    return {name: Line2D([], [], **_style(at)) for at, name in enumerate(names) if len(names) > 1}


def design_sheet(study: Simulation) -> Sheet:
    if not study.rules:
        raise NothingToDraw("The plot shows the stopping boundaries and probabilities, and this design has no rule.")
    panels = [*_boundary_panels(study), *_stopping_panels(study)]
    return Sheet("Boundaries and stopping" if study.designs[0].by_rule else "Stopping", panels, _legend(study))


def boundary_sheet(study: Simulation) -> Sheet:
    return Sheet("Stopping boundaries", _boundary_panels(study), _legend(study))


def stopping_sheet(study: Simulation) -> Sheet:
    return Sheet("The chance of having stopped", _stopping_panels(study), _legend(study))


def _stopping_panels(study: Simulation) -> list[Panel]:
    def draw(designs: list[Design], axes: Axes) -> None:
        for at, own in enumerate(designs):
            axes.plot(own.looks, np.cumsum(own.p_stop_at), clip_on=False, **_style(at))
        axes.set(ylim=(0, 1), xticks=designs[0].looks if len(designs[0].looks) < 8 else axes.get_xticks()[1:-1])

    truths = DesignTables(study).by_truth.items() if study.rules else ()
    return [Panel(partial(draw, designs), f"If {truth}", "n", "chance of having stopped") for truth, designs in truths]


def _boundary_panels(study: Simulation) -> list[Panel]:
    tables, panels = DesignTables(study), []
    designs = next(iter(tables.by_truth.values()))
    for number in range(len(study.rules)):
        found = {at: own.by_rule[number] for at, own in enumerate(designs) if own.by_rule and own.by_rule[number].side}
        if not found:
            continue
        first = next(iter(found.values()))
        title = f"Stop{f' for {tables.rule_name(number)}' * (len(study.rules) > 1)} on or "
        title += "above the line" if first.side == ">=" else "below the line"
        if len(first.arms) == 1:
            panels.append(Panel(partial(_one_arm, study, found), title, "n", "events"))
            continue
        across, up = (f"events in the arm of {arm}" for arm in first.arms)
        panels += [
            Panel(partial(_two_arms, found, at), f"n = {n}. {title}", across, up) for at, n in enumerate(tables.looks)
        ]
    return panels


def _one_arm(study: Simulation, boundaries: dict[int, Boundary], axes: Axes) -> None:
    looks = study.designs[0].looks
    for at, boundary in boundaries.items():
        axes.plot(looks, np.array(boundary.counts, float), **_style(at))
    if study.interims:
        now = study.interims[0].n, sum(np.nansum(own) for own in study.accruals[0].in_hand.values())
        axes.plot(*now, "x", color="black", markersize=9, markeredgewidth=1.8)
        axes.annotate("observed", now, (8, -10), textcoords="offset points")
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    if len(looks) < 8:
        axes.set_xticks(looks)


def _two_arms(boundaries: dict[int, Boundary], look: int, axes: Axes) -> None:
    for at, boundary in boundaries.items():
        axes.plot(np.array(boundary.counts[look], float), drawstyle="steps-mid", markevery=0.15, **_style(at))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


def rank_sheet(study: Calibration) -> Sheet:
    if not len(study.ranks[0].ranks):
        raise NothingToDraw("Every fit failed, so there are no ranks to draw.")
    allowed = study.ranks[0].allowed()
    ranks = sorted(study.ranks, key=lambda own: own.uniform)  # so that a failure is never among those left out
    panels = [
        Panel(
            partial(_ranks, own, allowed),
            own.quantity + f": {own.reading}" * (not own.uniform),
            "fractional rank",
            "ECDF less uniform",
        )
        for own in ranks
    ]
    legend: dict[str, Artist] = {
        "ranks": Line2D([], [], color=PRIOR_COLOURS[0]),
        "99% simultaneous band, over all quantities": Patch(color=BAND),
    }
    return Sheet("Calibration", panels, legend)


def _ranks(ranks: Ranks, allowed: tuple[Array, Array], axes: Axes) -> None:
    least, most, own = (np.r_[0, counts / len(ranks.ranks) - PLACES, 0] for counts in (*allowed, ranks.counts))
    axes.fill_between(places := np.r_[0, PLACES, 1], least, most, color=BAND, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.plot(places, own, color=PRIOR_COLOURS[0] if ranks.uniform else RED)
    axes.set_xlim(0, 1)
