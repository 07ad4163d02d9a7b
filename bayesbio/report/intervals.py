"""Estimates with their intervals, as a sentence, a short table and a forest plot all give them."""

import math
from collections.abc import Mapping, Sequence

from ..analysis.monte_carlo import Probability
from ..analysis.reported import QUANTILES, Reported
from ..inference.posterior import Posterior
from . import numbers
from .blocks import Line, Table
from .labels import Labels, fit_line
from .words import capitalised

WIDE = 20  # the ratio of an interval's limits beyond which they get different numbers of decimals

type Estimates = Mapping[Posterior, Sequence[Reported]]
type ByFit = dict[Posterior, Reported]


def quantile_texts(estimate: Reported) -> list[str]:
    """The median and the limits, with about two digits of the interval's width, or fewer if fewer are known."""
    row = estimate.row
    values = [row[name] for name in QUANTILES]
    _, lower, upper = values
    if lower is None or upper is None or lower == upper or isinstance(lower, int):
        return [
            numbers.fixed(value, None) if isinstance(value, int) else numbers.significant(value, 3) for value in values
        ]
    if lower > 0 and upper > WIDE * lower:  # each number's error is in proportion to it
        spreads = [min(math.log(upper / lower) / 4, 1) * (value or lower) for value in values]
    else:
        spreads = [(upper - lower) / 4] * 3
    texts = (numbers.fixed(value, _decimals(estimate, spread)) for value, spread in zip(values, spreads, strict=True))
    return [
        text if text.strip("0.") or lower <= 0 <= upper else numbers.significant(value, 1)
        for text, value in zip(texts, values, strict=True)
    ]


def _decimals(estimate: Reported, spread: float) -> int:
    """Two digits of the spread, or one for a ratio near 1, as journals print them; and none below the error."""
    decimals = 1 - math.floor(math.log10(spread * (3 if estimate.is_ratio and spread < 0.1 else 1)))
    decimals = max(decimals, 0) if spread < 1000 else decimals
    size = estimate.row.get("ess_bulk")
    return min(decimals, numbers.decimals_for(spread / math.sqrt(size))) if size else decimals


def with_interval(estimate: Reported, name: str = "") -> str:
    """Such as "1.14 (0.73 to 1.78)". `name` says what the interval is."""
    median, lower, upper = quantile_texts(estimate)
    unit = f" {estimate.unit}" if name and estimate.unit else ""
    return f"{median}{unit} ({f'{name} {lower}'.strip()} to {upper})"


def probability_text(p: Probability) -> str:
    """To two decimals, or three near 0 and 1, if so many are known."""
    if p.mcse is None and not 0.0005 < p.value < 0.9995:
        return "<0.001" if p.value < 0.5 else ">0.999"
    least_error = 0.005 if 0.05 < p.value < 0.95 else 0.0005
    return numbers.probability(Probability(p.value, max(p.mcse or 0, least_error)))


def full_label(estimate: Reported) -> str:
    """Under a measure's heading the labels are the user's own, which keep their case."""
    return (
        estimate.label
        if estimate.measure
        else capitalised(estimate.label) + f" ({estimate.unit})" * bool(estimate.unit)
    )


def measure_label(estimate: Reported) -> str:
    return capitalised(estimate.measure) + f" ({estimate.unit})" * bool(estimate.unit and estimate.measure)


def by_measure(estimates: Estimates) -> list[list[ByFit]]:
    """The estimates that can share an axis, with each one's value in every fit that has it."""
    measures: dict[object, dict[object, ByFit]] = {}
    for fit, of_fit in estimates.items():
        for estimate in of_fit:
            axis = estimate.measure or ("ratio" if estimate.is_ratio else estimate.label), estimate.unit
            measures.setdefault(axis, {}).setdefault((estimate.section, estimate.label), {})[fit] = estimate
    return [list(rows.values()) for rows in measures.values()]


def first(by_fit: ByFit) -> Reported:
    return next(iter(by_fit.values()))


def interval_table(labels: Labels, title: str, estimates: Estimates, notes: Sequence[str] = ()) -> Table:
    """A table narrow enough for a telephone. With several fits, each estimate has a line for each."""
    nulls = {estimate.null for of_fit in estimates.values() for estimate in of_fit if estimate.exceedance}
    lines = []
    for rows in by_measure(estimates):
        measure = measure_label(first(rows[0]))
        section = None
        for by_fit in rows:
            estimate = first(by_fit)
            heading = ", ".join(filter(None, (measure, estimate.section)))
            if len(estimates) > 1:
                lines.append(
                    Line([": ".join(filter(None, (heading, estimate.label))) if heading else full_label(estimate)])
                )
                lines += [fit_line(labels, fit, _cells(each, nulls), indented=True) for fit, each in by_fit.items()]
                continue
            if section is None and measure:
                lines.append(Line([measure]))
            if estimate.section not in ("", section):
                lines.append(Line([estimate.section]))
            section = estimate.section
            cells = [full_label(estimate), *_cells(estimate, nulls)]
            lines.append(Line(cells, failed=not next(iter(by_fit)).converged, indented=bool(heading)))
    above = f"P(>{next(iter(nulls)):g})" if len(nulls) == 1 else "probability"
    header = ["", "median", *numbers.limit_names(labels.findings.level), "mode", above]
    return Table(title + labels.flags(list(estimates)), header, lines, notes=notes).without_empty_columns()


def _cells(estimate: Reported, nulls: set[float | None]) -> list[str]:
    above = "" if estimate.p_above is None else probability_text(estimate.p_above)
    if above and len(nulls) > 1:
        above = f"P(>{estimate.null:g}) {above if above[0] in '<>' else f'= {above}'}"
    return [*quantile_texts(estimate), numbers.whole(estimate.row.get("mode")), above]
