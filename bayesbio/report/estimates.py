"""Tables of what was estimated: posteriors, probabilities and predictions."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..analysis.monte_carlo import Probability, value_probabilities
from ..inference.posterior import Posterior
from ..inference.summary import Row
from . import numbers
from .blocks import Line, Table
from .labels import Labels, explained, meaning

ALL_SHOWN = 32  # a quantity that would take more rows than this is cut short
FIRST_SHOWN = 12
MOST_ROWS = 120  # once a table is this long, each further vector shows one element
INTEGER_QUANTITIES = 3
LIKELY_VALUES = 7

type Rows = Mapping[Posterior, Mapping[str, Row]]


def fit_line(labels: Labels, fit: Posterior, cells: Sequence[str], *, indented: bool = False) -> Line:
    return Line([labels.fit(fit), *cells], fit.backend, not fit.converged, indented)


def posterior_table(labels: Labels, intervals: Sequence[str] = ("equal-tailed",), *, monitored: int = 500) -> Table:
    """`monitored` is the most elements to show of a quantity that the user named."""
    fits = labels.findings.fits
    named = {name for fit in fits for name in fit.monitor}
    shown = {fit: set(fit.shown_names) for fit in fits}
    rows = {fit: {k: row for k, row in fit.table.items() if k.partition("[")[0] in shown[fit]} for fit in fits}
    return _summary_table(
        labels, labels.distribution(), rows, intervals, dict.fromkeys(named, monitored), diagnostics=True
    )


def prediction_table(labels: Labels, intervals: Sequence[str] = ("equal-tailed",)) -> Table:
    title = f"Prediction at {labels.findings.predicted_at}" if labels.findings.predicted_at else "Prediction"
    return _summary_table(labels, title, labels.findings.predicted, intervals, {}, diagnostics=False)


def _summary_table(
    labels: Labels, title: str, rows: Rows, intervals: Sequence[str], most: Mapping[str, int], *, diagnostics: bool
) -> Table:
    level = labels.findings.level
    columns = {"mean": "mean", "sd": "SD", "median": "median"}
    if "equal-tailed" in intervals:
        columns |= {"lower": numbers.percent((1 - level) / 2), "upper": numbers.percent((1 + level) / 2)}
    if "HPD" in intervals:
        columns |= {"hpd_lower": "HPD from", "hpd_upper": "HPD to"}
    quantities: dict[str, dict[str, list[Posterior]]] = {}
    for fit, table in rows.items():
        for key in table:
            quantities.setdefault(key.partition("[")[0], {}).setdefault(key, []).append(fit)
    with_modes = not diagnostics or len(_integer_keys(rows)) > INTEGER_QUANTITIES
    lines, notes = list[Line](), list[str]()
    for name, elements in quantities.items():
        shown = len(elements) if len(elements) * len(rows) <= ALL_SHOWN else max(FIRST_SHOWN // len(rows), 1)
        shown = most.get(name, shown if len(lines) < MOST_ROWS else 1)
        own = [(key, fit) for key in list(elements)[:shown] for fit in elements[key]]
        problem, previous = own[0][1].problem, ""
        cells = [
            [*_estimates(rows, key, fit, list(columns)), *_precision(rows[fit][key], with_modes, diagnostics)]
            for key, fit in own
        ]
        aligned = zip(*map(numbers.on_the_point, zip(*cells, strict=True)), strict=True)
        for (key, fit), texts in zip(own, aligned, strict=True):
            if len(rows) == 1:
                lines.append(Line([key, *texts], failed=not fit.converged))
                continue
            if key != previous:
                lines.append(Line([key if previous else explained(problem, key)]))
            lines.append(fit_line(labels, fit, texts, indented=True))
            previous = key
        if len(elements) > shown:
            how = f"--monitor {name} or --json" if diagnostics and name not in most else "--json"
            lines.append(Line([f"... and {len(elements) - shown:,} more of {name}; see {how}"], indented=True))
        if len(rows) == 1 and meaning(problem, name):
            notes.append(explained(problem, name))
    return Table(
        f"{title}, with {numbers.percent(level)} {' and '.join(intervals)} intervals{labels.flags(list(rows))}",
        ["", *columns.values(), "mode", "MCSE", "ESS", "R-hat"],
        lines,
        optional=("median", "MCSE", "ESS", "R-hat"),
        notes=notes,
    ).without_empty_columns()


def _estimates(rows: Rows, key: str, fit: Posterior, columns: Sequence[str]) -> list[str]:
    """Fits whose errors are much alike get the same digits: those of the least precise."""
    row = rows[fit][key]
    if own := row["mcse_mean"]:
        errors = (table[key]["mcse_mean"] or 0 for table in rows.values() if key in table)
        row = row | {"mcse_mean": max(error for error in errors if error <= 2 * own)}
    return numbers.estimates(row, columns)


def _precision(row: Row, with_mode: bool, diagnostics: bool) -> list[str]:
    return [
        numbers.whole(row.get("mode")) if with_mode else "",
        numbers.significant(row["mcse_mean"], 1) if row["mcse_mean"] else "",
        numbers.whole(row["ess_bulk"]) if diagnostics else "",
        numbers.r_hat(row["r_hat"]) if diagnostics else "",
    ]


def _integer_keys(rows: Rows) -> list[str]:
    """Single numbers first."""
    found = (key for table in rows.values() for key, row in table.items() if "mode" in row and row["sd"] != 0)
    return sorted(dict.fromkeys(found), key=lambda key: "[" in key)


def integer_tables(labels: Labels) -> list[Table]:
    """The mode and the likeliest values of the first few integer quantities."""
    fits, tables = labels.findings.fits, []
    for key in _integer_keys({fit: fit.table for fit in fits})[:INTEGER_QUANTITIES]:
        found = {fit: value_probabilities(fit, key) for fit in fits if "mode" in fit.table.get(key, {})}
        totals = Counter[int]()
        for own in found.values():
            totals.update({value: p.value for value, p in own.items()})
        likeliest = [value for value, _ in totals.most_common(LIKELY_VALUES)]
        values = sorted(likeliest)
        cells = [
            [str(fit.table[key]["mode"]), *(_probability(own.get(value), fit) for value in values)]
            for fit, own in found.items()
        ]
        aligned = zip(*map(numbers.on_the_point, zip(*cells, strict=True)), strict=True)
        tables.append(
            Table(
                f"{key}: the probability of each of its likeliest values{labels.flags(list(found))}",
                ["", "mode", *map(str, values)],
                [fit_line(labels, fit, texts) for fit, texts in zip(found, aligned, strict=True)],
                optional=[str(value) for value in likeliest[:0:-1]],
            )
        )
    return tables


def _probability(p: Probability | None, fit: Posterior) -> str:
    unseen = Probability(0) if fit.exact.marginals else Probability.from_draws(0, fit.draws.count)
    return numbers.probability(p or unseen)


def probability_table(labels: Labels, fits: Sequence[Posterior]) -> Table:
    findings, lines = labels.findings, []
    for text in findings.events:
        name = text if text.lstrip().startswith(("P(", "Pr(")) else f"P({text})"
        found = [findings.probabilities[fit][text] for fit in fits]
        values = numbers.on_the_point([numbers.probability(p) for p in found])
        errors = [numbers.significant(p.mcse, 1) if p.mcse else "" for p in found]
        if len(found) == 1:
            lines.append(Line([name, values[0], errors[0]], failed=not fits[0].converged))
        else:
            rows = zip(fits, values, errors, strict=True)
            lines += [Line([name]), *(fit_line(labels, fit, cells, indented=True) for fit, *cells in rows)]
    return Table(
        f"{labels.distribution(fits)} probabilities{labels.flags(fits)}", ["", "probability", "MCSE"], lines
    ).without_empty_columns()


def estimate_tables(labels: Labels, intervals: Sequence[str], *, monitored: int = 500) -> list[Table]:
    findings = labels.findings
    return [
        posterior_table(labels, intervals, monitored=monitored),
        *integer_tables(labels),
        *([probability_table(labels, findings.fits)] if findings.events else []),
        *([prediction_table(labels, intervals)] if findings.predictions else []),
    ]
