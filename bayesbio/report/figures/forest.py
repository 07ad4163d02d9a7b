"""The forest plot: of coefficients, effects or subgroups, by one fit or by several engines and priors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from ...analysis.reported import QUANTILES, Reported
from ...inference.posterior import Posterior
from ..intervals import ByFit, Estimates, by_measure, first, full_label, measure_label, with_interval
from ..labels import Labels, colour
from ..numbers import percent
from .canvas import DARK, GREY, Panel, Sheet, plain

MAX_LINES = 150
LINE_HEIGHT = 0.25  # inches
PAPER_WIDTH = 7.4
PHONE_WIDTH = 4.0
_MARKERS = "osD^vP*X"
_RATIO_TICKS = (  # from the finest: the leading digits of the ticks in each decade
    (1, 1.1, 1.2, 1.3, 1.4, 1.5, 7, 8, 9),
    (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6.5, 8),
    (1, 1.5, 2, 3, 5, 7),
    (1, 2, 5),
    (1, 3),
)


@dataclass(frozen=True)
class _Line:
    """A heading, or one fit's estimate."""

    label: str
    fit: Posterior | None = None
    estimate: Reported | None = None


def _lines(labels: Labels, rows: Sequence[ByFit], several_fits: bool) -> list[_Line]:
    lines = []
    section = ""
    for by_fit in rows:
        estimate = first(by_fit)
        if several_fits:
            if len(rows) > 1 or estimate.measure:
                lines.append(_Line(": ".join(filter(None, (estimate.section, full_label(estimate))))))
            lines += [_Line(labels.fit(fit), fit, each) for fit, each in by_fit.items()]
            continue
        if estimate.section not in ("", section):
            lines.append(_Line(estimate.section))
        section = estimate.section
        lines.append(_Line(full_label(estimate), next(iter(by_fit)), estimate))
    return lines


def forest_sheet(labels: Labels, title: str, estimates: Estimates, *, narrow: bool = False) -> Sheet:
    """A panel for each measure. A `narrow` one, for a telephone, leaves the numbers to the table beside it."""
    panels: list[Panel] = []
    several_fits = len(estimates) > 1
    room = MAX_LINES
    total = 0
    for rows in by_measure(estimates):
        every_line = _lines(labels, rows, several_fits)
        total += len(every_line)
        if not (lines := every_line[:room]):
            continue
        room -= len(lines)
        estimate = first(rows[0])
        axis = measure_label(estimate) or (full_label(estimate) if several_fits and len(rows) == 1 else "")
        axis = f"{axis or 'Ratio'} (log scale)" if estimate.is_ratio else axis
        texts = [plain(line.label, 20 if narrow else 36, 4 if narrow else 3) for line in lines]
        heights = [1 + 0.55 * text.count("\n") for text in texts]
        draw = partial(_draw, labels, lines, texts, heights, several_fits, not narrow, not panels)
        panels.append(
            Panel(draw, x_label=axis, height=LINE_HEIGHT * (sum(heights) + 0.4), label_length=30 if narrow else 52)
        )
    notes = [f"The first {MAX_LINES} of {total:,} lines."] * (total > MAX_LINES)
    key: dict[str, Artist] = {}
    if narrow:
        key = {f"median and {percent(labels.findings.level)} interval": Line2D([], [], color=GREY, marker="o")}
    return Sheet(title, panels, key, columns=1, width=PHONE_WIDTH if narrow else PAPER_WIDTH, notes=notes)


def _limits(estimates: Sequence[Reported], is_ratio: bool) -> tuple[float, float]:
    """With the null value. An interval that is far wider than the others runs off the axis, and gets an arrow."""
    values = np.array([[estimate.row[name] for name in QUANTILES] for estimate in estimates], float)
    nulls = np.array([estimate.null for estimate in estimates], float)
    with np.errstate(all="ignore"):
        values, nulls = (np.log(values), np.log(nulls)) if is_ratio else (values, nulls)
        if is_ratio:
            values = values.clip(-600, 600)
            reach = max(np.log(100), 3 * float(np.median(np.nan_to_num(abs(values).max(axis=1)))))
            values = values.clip(-reach, reach)
    shown = np.r_[values.ravel(), nulls]
    shown = shown[np.isfinite(shown)] if np.isfinite(shown).any() else np.zeros(1)
    margin = 0.05 * (np.ptp(shown) or abs(shown[0]) or 1)
    low, high = shown.min() - margin, shown.max() + margin
    return (math.exp(max(low, -690)), math.exp(min(high, 690))) if is_ratio else (low, high)


def _ratio_axis(axes: Axes, low: float, high: float, most: int) -> None:
    axes.set_xscale("log")
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    choices = [[digit * 10.0**power for power in decades for digit in digits] for digits in _RATIO_TICKS]
    choices = choices[0 if low > 0.65 and high < 1.6 else 1 :]
    choices += [[10.0**power for power in decades if power % step == 0] for step in (1, 2, 5, 20, 100, 300)]
    inside = ([tick for tick in ticks if low <= tick <= high] for ticks in choices)
    ticks = next(ticks for ticks in inside if len(ticks) <= most)
    if len(ticks) < 3 and high < 2 * low:  # so short a range is nearly linear
        ticks = [tick for tick in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high]
    axes.set_xticks(ticks)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:g}"))
    axes.xaxis.set_minor_locator(NullLocator())


def _draw(
    labels: Labels,
    lines: Sequence[_Line],
    texts: Sequence[str],
    heights: Sequence[float],
    several_fits: bool,
    with_numbers: bool,
    with_header: bool,
    axes: Axes,
) -> None:
    estimates = [line.estimate for line in lines if line.estimate]
    is_ratio = all(estimate.is_ratio for estimate in estimates) and bool(estimates)
    low, high = _limits(estimates, is_ratio) if estimates else (0, 1)
    if is_ratio:
        _ratio_axis(axes, low, high, 7 if with_numbers else 5)
    elif all("mode" in estimate.row for estimate in estimates):
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    for null in {estimate.null for estimate in estimates if estimate.null is not None}:
        axes.axvline(null, color=GREY, linewidth=0.8, linestyle="--", zorder=1)
    places = np.cumsum(heights) - np.divide(heights, 2)
    axes.set(xlim=(low, high), ylim=(sum(heights) + 0.2, -0.2))
    axes.set_yticks(places, texts, size=9)
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)
    assert axes.figure is not None
    beside: dict[str, Any] = {"size": 9, "va": "center"}
    beside["transform"] = axes.get_yaxis_transform() + ScaledTranslation(0.12, 0, axes.figure.dpi_scale_trans)
    if with_numbers and with_header:
        axes.text(1, -0.5, f"Median ({percent(labels.findings.level)} CrI)", weight="bold", **beside)
    for line, place, tick in zip(lines, places, axes.get_yticklabels(), strict=True):
        if line.fit is None or line.estimate is None:
            tick.set_fontweight("bold")
            continue
        group = labels.findings.groups.index(labels.group_of[line.fit])
        style = colour(line.fit.backend) if several_fits else DARK, _MARKERS[group % len(_MARKERS)], line.fit.converged
        _interval(axes, place, line.estimate, *style)
        if with_numbers:
            axes.text(1, place, with_interval(line.estimate), **beside)


def _interval(axes: Axes, place: float, estimate: Reported, line_colour: str, marker: str, converged: bool) -> None:
    low, high = axes.get_xlim()
    median, lower, upper = np.array([estimate.row[name] for name in QUANTILES], float)
    lower, upper = np.nan_to_num(lower, nan=-np.inf), np.nan_to_num(upper, nan=np.inf)
    axes.plot(np.clip([lower, upper], low, high), [place] * 2, "-" if converged else ":", color=line_colour)
    for beyond, end, arrow in ((lower < low, low, "<"), (upper > high, high, ">")):
        if beyond:
            axes.plot(end, place, arrow, color=line_colour, markersize=5, clip_on=False)
    axes.plot(median, place, marker, color=line_colour, markersize=5, mfc=line_colour if converged else "white")
