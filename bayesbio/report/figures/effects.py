"""Plots of effects and means: a forest plot, and the fitted means and curves over the data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...analysis.effects.answers import Answers
from ...analysis.effects.notes import title
from ...analysis.effects.profiles import Profile, Series, default_questions, profiles
from ...analysis.effects.question import Question
from ...analysis.effects.reported import COUNT_NOTE, reported_effects
from ...analysis.findings import Group
from ...analysis.reported import Reported
from ...errors import InputError
from ...inference.posterior import Posterior
from ..effects import effect_verdicts
from ..labels import Labels
from ..numbers import percent
from ..words import capitalised, in_words
from . import NothingToDraw
from .canvas import GREY, Panel, Sheet, plain, series_colour
from .forest import forest_sheet

MAX_COVARIATES = 9  # that are drawn unasked
MAX_SERIES = 7  # more would repeat the colours


def effect_forest(labels: Labels, answers: Sequence[Answers], measures: Sequence[str] = ()) -> Sheet:
    estimates: dict[Posterior, list[Reported]] = {}
    for each in answers:
        for fit, reported in reported_effects(each, measures).items():
            estimates.setdefault(fit, []).extend(reported)
    sheet = forest_sheet(labels, "; ".join(dict.fromkeys(title(each.first.design) for each in answers)), estimates)
    is_counted = any("(n = " in each.label for reported in estimates.values() for each in reported)
    verdicts = (verdict.text for each in answers for verdict in effect_verdicts(labels, each))
    sheet.notes = [*sheet.notes, *[COUNT_NOTE] * is_counted, *verdicts]
    return sheet


def effects(labels: Labels, quantities: Sequence[str]) -> Sheet:
    """The means behind the effects that were asked for; or those of the named covariates; or those of each."""
    findings = labels.findings
    if findings.questions:
        return means_sheet(labels, list({(each.term, str(each.values)): each for each in findings.questions}.values()))
    return means_sheet(labels, [Question("means", name) for name in quantities])


def means_sheet(labels: Labels, questions: Sequence[Question]) -> Sheet:
    """Each model and prior is drawn from its most precise fit."""
    shown: list[tuple[Group, Profile]] = []
    reason = "The model has no covariates."
    for group in labels.findings.groups:
        try:
            asked = (
                questions or default_questions(group.problem)[: max(MAX_COVARIATES // len(labels.findings.groups), 1)]
            )
        except InputError as error:
            raise NothingToDraw(str(error)) from None
        for question in asked:
            try:
                shown += [(group, profile) for profile in profiles(group.best, question)]
            except InputError as error:
                if questions:
                    raise NothingToDraw(str(error)) from None
                reason = str(error)
    if not shown:
        raise NothingToDraw(reason)
    panels = []
    for group, profile in shown:
        heading = ", ".join(filter(None, (labels.group(group), profile.title)))
        x_label = in_words(group.problem, profile.x_name)
        panels.append(Panel(partial(_draw, profile), heading, x_label, capitalised(profile.y_name)))
    band = f"fitted median, with {percent(labels.findings.level)} credible interval"
    legend: dict[str, Artist] = {band: Line2D([], [], color=GREY, linewidth=1.8)}
    for name in dict.fromkeys(profile.data_name for _, profile in shown if profile.data_name):
        legend[name] = Line2D([], [], **_DATA_STYLES.get(name, _OBSERVED_MEAN), color=GREY)
    return Sheet("Fitted means", panels, legend, height=3.0 if len(panels) < 3 else 2.6)


_OBSERVED_MEAN: dict[str, Any] = {"marker": "x", "markersize": 5, "linestyle": "none"}
_STEPS: dict[str, Any] = {"linewidth": 0.8, "drawstyle": "steps-post"}
_DATA_STYLES: dict[str, dict[str, Any]] = {
    "observation": {"marker": "o", "markersize": 2.8, "alpha": 0.45, "markeredgewidth": 0, "linestyle": "none"},
    "Kaplan-Meier": _STEPS,
    "Turnbull": _STEPS,
}


def _draw(profile: Profile, axes: Axes) -> None:
    every = profile.series[:MAX_SERIES]
    handles = []
    for position, series in enumerate(every):
        if profile.levels:
            shift = 0.6 * ((position + 0.5) / len(every) - 0.5)
            series = replace(series, x=series.x + shift, data_x=series.data_x + shift + 0.2 / (len(every) + 1))
        handles.append(_draw_series(profile, series, series_colour(position), axes))
    if profile.levels:
        step = -(-len(profile.levels) // 20)
        names = [plain(level, 14) for level in profile.levels[::step]]
        is_crowded = sum(len(name.partition("\n")[0]) + 2 for name in names) > 34
        axes.set_xticks(range(0, len(profile.levels), step), names, rotation=90 * is_crowded)
        axes.set_xlim(-0.5, len(profile.levels) - 0.5)
    if profile.is_survival:
        axes.set_ylim(0, 1.02)
    elif len(every) > 1:  # room for the legend
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + 0.11 * min(len(every), 4) * (high - low))
    if len(every) > 1:
        count = f"{len(every)} of {len(profile.series)}" if len(every) < len(profile.series) else None
        axes.legend(handles, [plain(series.label, 30, 1) for series in every], fontsize=8, title=count)


def _draw_series(profile: Profile, series: Series, colour: str, axes: Axes) -> Artist:
    style = _DATA_STYLES.get(profile.data_name, _OBSERVED_MEAN)
    axes.plot(series.data_x, series.data_y, color=colour, rasterized=len(series.data_x) > 500, **style)
    median, lower, upper = series.quantiles
    if profile.levels:
        axes.vlines(series.x, lower, upper, color=colour, linewidth=1.6)
        return axes.plot(series.x, median, "o", color=colour, markersize=5)[0]
    order = np.argsort(series.x)
    axes.fill_between(series.x[order], lower[order], upper[order], color=colour, alpha=0.16, linewidth=0)
    return axes.plot(series.x[order], median[order], color=colour, linewidth=1.8)[0]
