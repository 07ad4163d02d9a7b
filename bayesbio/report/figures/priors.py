"""Plots of the prior: with the likelihood and the posterior, beside other priors, and the prior predictive check."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...analysis.findings import Group
from ...analysis.shape.curves import Curve, Triplot, curve_of_draws
from ...analysis.updating.sensitivity import PriorCheck
from ...model.keys import ElementKey
from ..labels import MARK, Labels, colour, explained
from ..words import axis_label
from . import NothingToDraw
from .canvas import GREY, Panel, Sheet, chosen_keys, density_label, draw_curve, limit_density_axis
from .posteriors import draw_intervals, interval_legend

MAX_PARAMETERS = 6
# From Paul Tol's muted palette. These are kept apart from the backends' colours, and each has its own dashes too.
PRIOR_COLOURS = ("#332288", "#CC6677", "#999933", "#88CCEE", "#882255", "#DDCC77", "#AA4499")
_DASHES = ("-", "--", "-.", ":")
_PRIOR: dict[str, Any] = {"color": "#AA4499", "linestyle": "--"}
_LIKELIHOOD: dict[str, Any] = {"color": "#8b93a1", "linestyle": ":", "linewidth": 2}


def _improper_note(group: Group, key: str) -> str:
    kind = group.doubtful_priors.get(ElementKey(key).variable)
    return f"{kind} prior, on an arbitrary scale" if kind else ""


def _outline(axes: Axes, curve: Curve | None, **style: Any) -> None:
    """A line for a continuous quantity, and steps for an integer one."""
    if curve:
        axes.plot(curve.x, curve.y, drawstyle="steps-mid" if curve.bar_width else "default", **style)


def updating(labels: Labels, quantities: Sequence[str]) -> Sheet:
    panels: dict[str, list[Panel]] = {}
    groups = labels.findings.groups
    legend: dict[str, Artist] = {}
    drawn: list[Triplot] = []
    for group in groups:
        for key in chosen_keys(group, quantities, group.leading_parameters[:MAX_PARAMETERS]):
            if curves := labels.findings.updating(group.model, key).get(group):
                title = ": ".join(filter(None, (labels.group(group), _improper_note(group, key))))
                draw = partial(_updating, group, curves)
                x_label = axis_label(group.problem, key)
                panels.setdefault(key, []).append(Panel(draw, title, x_label, density_label(group, key), key))
                name = f"posterior ({group.best.backend}{'' if group.best.converged else f' {MARK}'})"
                legend[name] = Line2D([], [], color=colour(group.best.backend))
                drawn.append(curves)
    if any(panel_curves.likelihood for panel_curves in drawn):
        legend = {"scaled likelihood": Line2D([], [], **_LIKELIHOOD), **legend}
    if any(panel_curves.prior for panel_curves in drawn):
        legend = {"prior": Line2D([], [], **_PRIOR), **legend}
    columns = len(groups) if len(groups) in (2, 3) else None
    return Sheet(
        "Prior, likelihood and posterior", [panel for row in panels.values() for panel in row], legend, columns
    )


def _updating(group: Group, curves: Triplot, axes: Axes) -> None:
    posterior = curves.posterior
    line_colour = colour(group.best.backend)
    draw_curve(axes, posterior, line_colour)
    if not posterior.bar_width:
        axes.fill_between(posterior.x, posterior.y, color=line_colour, alpha=0.07, linewidth=0)
    dots = {"linestyle": "", "marker": "o", "markersize": 3} if posterior.bar_width else {}
    _outline(axes, curves.likelihood, **(_LIKELIHOOD | dots))
    _outline(axes, curves.prior, **_PRIOR)
    limit_density_axis(axes, [curves.prior, curves.likelihood, posterior])


def several_priors(labels: Labels, quantities: Sequence[str]) -> Sheet:
    """For each quantity, the priors on the left and their posteriors on the right."""
    findings = labels.findings
    panels = []
    names = dict.fromkeys(map(labels.prior, findings.groups))
    pairs = zip(names, cycle(PRIOR_COLOURS), cycle(_DASHES))
    styles: dict[str, Any] = {name: {"color": shade, "linestyle": dashes} for name, shade, dashes in pairs}
    for model, groups in findings.models.items():
        model_suffix = f", {model}" if len(findings.models) > 1 else ""
        for key in chosen_keys(groups[0], quantities, groups[0].leading[:MAX_PARAMETERS]):
            styled = [(g, curves, styles[labels.prior(g)]) for g, curves in findings.updating(model, key).items()]
            if not styled:
                continue
            x_label = axis_label(groups[0].problem, key)
            y_label = density_label(groups[0], key)
            improper = [labels.prior(g) for g, curves, _ in styled if curves.prior and _improper_note(g, key)]
            note = f" (improper, on an arbitrary scale: {', '.join(improper)})" if improper else ""
            panels.append(Panel(partial(_priors, styled), f"Prior{model_suffix}{note}", x_label, y_label, (model, key)))
            panels.append(
                Panel(partial(_posteriors, key, styled), f"Posterior{model_suffix}", x_label, y_label, (model, key))
            )
    failed = {labels.prior(group) for group in findings.groups if not group.best.converged}
    legend: dict[str, Artist] = {
        name + f" {MARK}" * (name in failed): Line2D([], [], **style) for name, style in styles.items()
    }
    return Sheet("Priors compared", panels, legend | interval_legend(labels), columns=2)


type _Styled = Sequence[tuple[Group, Triplot, dict[str, Any]]]


def _priors(styled: _Styled, axes: Axes) -> None:
    for _, curves, style in styled:
        _outline(axes, curves.prior, **style)
    limit_density_axis(axes, [curves.prior for _, curves, _ in styled])
    if not any(curves.prior for _, curves, _ in styled):
        text = "No prior can be drawn: this depends on\nother quantities, whose prior is improper\nor too wide."
        axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=GREY)
        axes.set_yticks([])


def _posteriors(key: str, styled: _Styled, axes: Axes) -> None:
    for position, (_, curves, style) in enumerate(styled):
        draw_curve(axes, curves.posterior, style["color"], slot=(position, len(styled)), linestyle=style["linestyle"])
    limit_density_axis(axes, [curves.posterior for _, curves, _ in styled])
    draw_intervals(axes, [(group.best.table[key], style["color"]) for group, _, style in styled])


def prior_predictive(labels: Labels, quantities: Sequence[str]) -> Sheet:
    groups = labels.findings.groups
    panels = []
    for group in groups:
        for check in group.prior_checks:
            x_label = f"{check.statistic} {explained(group.problem, check.outcome)}".strip()
            y_label = "probability" if check.integer else "density"
            panels.append(Panel(partial(_prior_predictive_panel, check), labels.group(group), x_label, y_label))
    if not panels and isinstance(reason := groups[0].prior_predictive, str):
        raise NothingToDraw(f"There are no prior predictive draws. {reason}")
    legend: dict[str, Artist] = {
        "prior predictive distribution": Line2D([], [], color=_PRIOR["color"], linewidth=3),
        "observed": Line2D([], [], color="black", linestyle="--"),
    }
    return Sheet("Prior predictive check", panels, legend)


def _prior_predictive_panel(check: PriorCheck, axes: Axes) -> None:
    if curve := curve_of_draws(check.predicted, integer=check.integer):
        draw_curve(axes, curve, _PRIOR["color"])
    axes.axvline(check.observed, color="black", linestyle="--", linewidth=1.2)
    axes.set_ylim(0)
