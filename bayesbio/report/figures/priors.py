"""What the prior does: beside the likelihood, beside other priors, and as a prediction of the data."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...analysis.findings import Group
from ...analysis.shape.curves import Curve, Updating, curve_of_draws
from ...analysis.updating.sensitivity import PriorCheck
from ...model.keys import ElementKey
from ..labels import MARK, Labels, colour, explained
from . import NothingToDraw
from .canvas import GREY, Panel, Sheet, cap_height, chosen_keys, draw_curve, height_label
from .posteriors import draw_intervals, interval_legend

MOST_PARAMETERS = 6
# From Paul Tol's muted palette. These are kept apart from the backends' colours, and each has its own dashes too.
PRIOR_COLOURS = ("#332288", "#CC6677", "#999933", "#88CCEE", "#882255", "#DDCC77", "#AA4499")
_DASHES = ("-", "--", "-.", ":")
_PRIOR: dict[str, Any] = {"color": "#AA4499", "linestyle": "--"}
_LIKELIHOOD: dict[str, Any] = {"color": "#8b93a1", "linestyle": ":", "linewidth": 2}


def _prior_name(group: Group, key: str) -> str:
    kind = group.doubtful_priors.get(ElementKey(key).variable)
    return f"{kind} prior, on an arbitrary scale" if kind else ""


def _outline(axes: Axes, curve: Curve | None, **style: Any) -> None:
    """Steps for an integer quantity, which has no values between its own."""
    if curve:
        axes.plot(curve.x, curve.y, drawstyle="steps-mid" if curve.bar_width else "default", **style)


def updating(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels: dict[str, list[Panel]] = {}
    groups = labels.findings.groups
    legend: dict[str, Artist] = {}
    drawn: list[Updating] = []
    for group in groups:
        for key in chosen_keys(group, quantities, group.leading_parameters[:MOST_PARAMETERS]):
            if found := labels.findings.updating(group.model, key).get(group):
                title = ": ".join(filter(None, (labels.group(group), _prior_name(group, key))))
                draw, across = partial(_updating, group, found), explained(group.problem, key)
                panels.setdefault(key, []).append(Panel(draw, title, across, height_label(group, key), key))
                name = f"posterior ({group.best.backend}{'' if group.best.converged else f' {MARK}'})"
                legend[name] = Line2D([], [], color=colour(group.best.backend))
                drawn.append(found)
    if any(each.likelihood for each in drawn):
        legend = {"scaled likelihood": Line2D([], [], **_LIKELIHOOD), **legend}
    if any(each.prior for each in drawn):
        legend = {"prior": Line2D([], [], **_PRIOR), **legend}
    columns = len(groups) if len(groups) in (2, 3) else None
    return Sheet(
        "Prior, likelihood and posterior", [panel for own in panels.values() for panel in own], legend, columns
    )


def _updating(group: Group, found: Updating, axes: Axes) -> None:
    posterior, own = found.posterior, colour(group.best.backend)
    draw_curve(axes, posterior, own)
    if not posterior.bar_width:
        axes.fill_between(posterior.x, posterior.y, color=own, alpha=0.07, linewidth=0)
    dots = {"linestyle": "", "marker": "o", "markersize": 3} if posterior.bar_width else {}
    _outline(axes, found.likelihood, **(_LIKELIHOOD | dots))
    _outline(axes, found.prior, **_PRIOR)
    cap_height(axes, [found.prior, found.likelihood, posterior])


def several_priors(labels: Labels, quantities: Sequence[str]) -> Sheet:
    """For each quantity, the priors on the left and what became of them on the right."""
    findings, panels = labels.findings, []
    names = dict.fromkeys(map(labels.prior, findings.groups))
    pairs = zip(names, cycle(PRIOR_COLOURS), cycle(_DASHES))
    styles: dict[str, Any] = {name: {"color": own, "linestyle": dashes} for name, own, dashes in pairs}
    for model, groups in findings.models.items():
        of = f", {model}" if len(findings.models) > 1 else ""
        for key in chosen_keys(groups[0], quantities, groups[0].leading[:MOST_PARAMETERS]):
            found = [(g, each, styles[labels.prior(g)]) for g, each in findings.updating(model, key).items()]
            if not found:
                continue
            across, up = explained(groups[0].problem, key), height_label(groups[0], key)
            scaled = [labels.prior(g) for g, each, _ in found if each.prior and _prior_name(g, key)]
            note = f" (improper, on an arbitrary scale: {', '.join(scaled)})" if scaled else ""
            panels.append(Panel(partial(_priors, found), f"Prior{of}{note}", across, up, (model, key)))
            panels.append(Panel(partial(_posteriors, key, found), f"Posterior{of}", across, up, (model, key)))
    failed = {labels.prior(group) for group in findings.groups if not group.best.converged}
    legend: dict[str, Artist] = {n + f" {MARK}" * (n in failed): Line2D([], [], **own) for n, own in styles.items()}
    return Sheet("Priors compared", panels, legend | interval_legend(labels), columns=2)


type _Styled = Sequence[tuple[Group, Updating, dict[str, Any]]]


def _priors(found: _Styled, axes: Axes) -> None:
    for _, each, style in found:
        _outline(axes, each.prior, **style)
    cap_height(axes, [each.prior for _, each, _ in found])
    if not any(each.prior for _, each, _ in found):
        text = "No prior can be drawn: this depends on\nother quantities, whose prior is improper\nor too wide."
        axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=GREY)
        axes.set_yticks([])


def _posteriors(key: str, found: _Styled, axes: Axes) -> None:
    for place, (_, each, style) in enumerate(found):
        draw_curve(axes, each.posterior, style["color"], slot=(place, len(found)), linestyle=style["linestyle"])
    cap_height(axes, [each.posterior for _, each, _ in found])
    draw_intervals(axes, [(group.best.table[key], style["color"]) for group, _, style in found])


def prior_predictive(labels: Labels, quantities: Sequence[str]) -> Sheet:
    groups, panels = labels.findings.groups, []
    for group in groups:
        for check in group.prior_checks:
            across = f"{check.statistic} {explained(group.problem, check.outcome)}".strip()
            up = "probability" if check.integer else "density"
            panels.append(Panel(partial(_check, check), labels.group(group), across, up))
    if not panels and isinstance(why := groups[0].prior_predictive, str):
        raise NothingToDraw(f"There are no prior predictive draws. {why}")
    legend: dict[str, Artist] = {
        "prior predictive distribution": Line2D([], [], color=_PRIOR["color"], linewidth=3),
        "observed": Line2D([], [], color="black", linestyle="--"),
    }
    return Sheet("Prior predictive check", panels, legend)


def _check(check: PriorCheck, axes: Axes) -> None:
    if curve := curve_of_draws(check.predicted, integer=check.integer):
        draw_curve(axes, curve, _PRIOR["color"])
    axes.axvline(check.observed, color="black", linestyle="--", linewidth=1.2)
    axes.set_ylim(0)
