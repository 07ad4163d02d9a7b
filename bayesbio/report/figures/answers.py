"""The plots that give a fit's answer: the kind `forest`, and the figure with which the page opens."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from ...analysis.coefficients import coefficients
from ...analysis.findings import Group
from ...analysis.reported import Reported, coefficient_estimate, coefficient_estimates, quantity_estimate
from ...analysis.shape.curves import Curve
from ...inference.posterior import Posterior
from ...model.keys import ElementKey
from ..answer import answer
from ..intervals import Estimates, full_label
from ..labels import Labels
from ..numbers import percent
from ..words import distinct_words, in_words
from .canvas import BLUE, GREY, Panel, Sheet, chosen_keys, draw_curve, limit_density_axis
from .forest import PHONE_WIDTH, forest_sheet


def forests(labels: Labels, quantities: Sequence[str]) -> Sheet:
    """The effects that were asked for, the named quantities, a regression's coefficients, or the model's answer."""
    if answers := [each for each in labels.findings.answers.values() if not isinstance(each, str)]:
        from .effects import effect_forest

        return effect_forest(labels, answers)
    fits = [fit for group in labels.findings.groups for fit in group.fits]
    if quantities:
        named = {fit: _named(labels.group_of[fit], fit, quantities) for fit in fits}
        return forest_sheet(labels, "Forest plot", named)
    if any(fit.problem.declaration.regressions for fit in fits) and any(map(coefficient_estimates, fits)):
        return forest_sheet(labels, "Coefficients", {fit: coefficient_estimates(fit) for fit in fits})
    result = answer(labels)
    return forest_sheet(labels, "Forest plot", result.estimates if result else {})


def _named(group: Group, fit: Posterior, quantities: Sequence[str]) -> list[Reported]:
    by_key = {coefficient.key: coefficient for coefficient in coefficients(fit, intercept=False)}
    keys = [key for key in chosen_keys(group, quantities, ()) if key in fit.table]
    estimates = []
    for key, words in distinct_words(group.problem, keys).items():
        element = ElementKey(key)
        if key in by_key:
            estimates.append(coefficient_estimate(by_key[key]))
        elif element.has_subscript:
            estimates.append(quantity_estimate(fit, key, element.subscript, in_words(group.problem, element.variable)))
        else:
            estimates.append(quantity_estimate(fit, key, words))
    return estimates


def answer_sheet(labels: Labels, estimates: Estimates, *, narrow: bool = False) -> Sheet:
    """A forest plot, unless there is one estimate, whose whole distribution then has room."""
    every = [estimate for of_fit in estimates.values() for estimate in of_fit]
    if len(every) != 1 or not every[0].density or not (curve := every[0].density()):
        return forest_sheet(labels, f"{labels.distribution()} medians and credible intervals", estimates, narrow=narrow)
    y_label = "probability" if curve.bar_width else "density"
    panel = Panel(partial(_density, every[0], curve), x_label=full_label(every[0]), y_label=y_label, height=1.7)
    shaded = f", with the {percent(labels.findings.level)} credible interval shaded" * (not curve.bar_width)
    return Sheet(f"{labels.distribution()} distribution{shaded}", [panel], width=PHONE_WIDTH if narrow else None)


def _density(estimate: Reported, curve: Curve, axes: Axes) -> None:
    draw_curve(axes, curve, BLUE)
    if not curve.bar_width:
        lower, upper = np.array([estimate.row["lower"], estimate.row["upper"]], float)
        x = np.r_[lower, curve.x[(curve.x > lower) & (curve.x < upper)], upper]
        axes.fill_between(x, np.interp(x, curve.x, curve.y), color=BLUE, alpha=0.18, linewidth=0)
        if estimate.null is not None:
            axes.axvline(estimate.null, color=GREY, linewidth=0.8, linestyle="--")
    limit_density_axis(axes, [curve])
