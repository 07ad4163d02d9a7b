"""Tables of what was estimated: posteriors, probabilities and predictions."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

from ..analysis.monte_carlo import Probability, value_probabilities
from ..analysis.regressions import condensed_names, in_reading_order
from ..compiler.structure.roles import annotations
from ..inference.posterior import Posterior
from ..inference.summary import Row, never_varied, unreliable_moments
from ..model.keys import ElementKey
from . import numbers
from .blocks import Line, Table
from .condensed import condensed_table
from .labels import Labels, explained, fit_line, listed, listed_in_part, meaning
from .regression import coefficient_scale, fixed_effect_tables

MAX_UNTRUNCATED_ROWS = 32  # a quantity that would take more rows than this is truncated
TRUNCATED_ROWS = 12  # the rows that a truncated quantity keeps
MAX_ROWS = 120  # once a table is this long, each further vector shows one element
MAX_INTEGER_QUANTITIES = 3
MAX_INTEGER_TABLES = 8  # a vector of integers gets a table for every element or for none
MAX_INTEGER_VALUES = 7

# A regression has a table for each of these, with the quantities that have these roles.
_FIXED, _SPREAD, _OTHER = "the fixed effects", "the SDs", "other quantities"
_SPREADS = {"scale": _SPREAD, "correlation": "correlations", "auxiliary": "other parameters"}
_SECTIONS = {_FIXED: ("intercept", "coefficient"), _SPREAD: tuple(_SPREADS), _OTHER: ()}

# What may be wrong with a row, and what the note under the table then says.
_CAVEATS: Sequence[tuple[Callable[[Row], object], str]] = (
    (
        lambda row: row.get("finite_moments") == 0,
        "No mean or SD exists for {}, because the tails are too heavy. Use the median and the interval.",
    ),
    (lambda row: row.get("finite_moments") == 1, "No SD exists for {}, because the tails are too heavy."),
    (
        unreliable_moments,
        f"{numbers.UNRELIABLE} marks a mean or SD of {{}} that is unreliable, because a few extreme draws dominate it. "
        "It may not exist. Use the median and the interval.",
    ),
    (never_varied, "Every draw of {} had the same value. Other values may be possible, but too rare to be drawn."),
    (
        lambda row: (
            ("finite_moments" not in row and None in (row["mean"], row["sd"]))
            or row["upper"] is None
            or row["lower"] is None
        ),
        "Some draws of {} are undefined or too large for the computer, so conditions on them may be wrong too.",
    ),
)

type Rows = Mapping[Posterior, Mapping[str, Row]]


def posterior_tables(labels: Labels, intervals: Sequence[str], *, monitored: int = 500) -> list[Table]:
    """`monitored` is the maximum number of elements to show of a quantity that the user named."""
    fits = labels.findings.fits
    max_elements = dict.fromkeys((name for fit in fits for name in fit.monitor), monitored)
    condensed = {fit: condensed_names(fit) for fit in fits}
    in_sections = any(fit.problem.declaration.regressions for fit in fits)
    sections: dict[str, dict[Posterior, dict[str, Row]]] = {section: {} for section in _SECTIONS}
    for fit in fits:
        for name in sorted(in_reading_order(fit), key=lambda name: _role(fit, name) in ("correlation", "auxiliary")):
            if name in condensed[fit] or (in_sections and _role(fit, name) == "ratio" and name not in fit.monitor):
                continue  # it has a line in another table
            rows = sections[_section(fit, name) if in_sections else _OTHER].setdefault(fit, {})
            rows |= {key: fit.table[key] for key in _distinct_keys(fit, name)}
    filled = {section: rows for section, rows in sections.items() if rows} or {_OTHER: {fit: {} for fit in fits}}
    tables = []
    for section, rows_by_fit in filled.items():
        subject = f" of {section}" * (section != _OTHER or len(filled) > 1)
        if section == _SPREAD:
            roles = {_role(fit, ElementKey(key).variable) for fit, rows in rows_by_fit.items() for key in rows}
            subject = f" of {listed(words for role, words in _SPREADS.items() if role in roles)}"
        if section == _FIXED and (scale := coefficient_scale(list(rows_by_fit))):
            subject += f" on the {scale} scale"
        title = f"{labels.distribution()}{subject}, with {_interval_names(labels, intervals)} credible intervals"
        tables.append(_summary_table(labels, title, rows_by_fit, intervals, max_elements, diagnostics=True))
    return [*tables, condensed_table(labels, condensed)] if any(condensed.values()) else tables


def _role(fit: Posterior, name: str) -> str:
    return "other" if fit.problem.bare else annotations(fit.problem.bound)[name].role


def _section(fit: Posterior, name: str) -> str:
    return next((section for section, roles in _SECTIONS.items() if _role(fit, name) in roles), _OTHER)


def _distinct_keys(fit: Posterior, name: str) -> list[str]:
    """A formula's correlation matrix gives each pair once."""
    keys, variable = fit.keys(name), fit.problem.declaration.variable(name)
    if not (variable and variable.annotation and variable.annotation.role == "correlation" and variable.dims):
        return keys
    size = fit.problem.bound.shapes[name][0]
    return [keys[row * size + column] for row, column in combinations(range(size), 2)]


def prediction_table(labels: Labels, intervals: Sequence[str] = ("equal-tailed",), *, whole: bool = False) -> Table:
    predicted = labels.findings.predicted
    counts = {ElementKey(key).variable: len(rows) for rows in predicted.values() for key in rows} if whole else {}
    title = f"Prediction at {labels.findings.predicted_at}" if labels.findings.predicted_at else "Prediction"
    title += f", with {_interval_names(labels, intervals)} prediction intervals"
    return _summary_table(labels, title, predicted, intervals, counts, diagnostics=False)


def _interval_names(labels: Labels, intervals: Sequence[str]) -> str:
    return f"{numbers.percent(labels.findings.level)} {' and '.join(intervals)}"


def _summary_table(
    labels: Labels,
    title: str,
    rows: Rows,
    intervals: Sequence[str],
    max_elements: Mapping[str, int],
    *,
    diagnostics: bool,
) -> Table:
    level = labels.findings.level
    columns = {"mean": "mean", "sd": "SD", "median": "median"}
    if "equal-tailed" in intervals:
        columns |= {"lower": numbers.percent((1 - level) / 2), "upper": numbers.percent((1 + level) / 2)}
    if "HPD" in intervals:
        columns |= {"hpd_lower": "HPD lower", "hpd_upper": "HPD upper"}
    quantities: dict[str, dict[str, list[Posterior]]] = {}
    for fit, table in rows.items():
        for key in table:
            quantities.setdefault(ElementKey(key).variable, {}).setdefault(key, []).append(fit)
    with_modes = not diagnostics or bool(_tabulated(_integer_keys(rows))[1])
    several = len(labels.findings.fits if diagnostics else rows) > 1
    lines: list[Line] = []
    notes: list[str] = []
    displayed: list[tuple[str, Row]] = []
    for name, elements in quantities.items():
        shown_count = (
            len(elements) if len(elements) * len(rows) <= MAX_UNTRUNCATED_ROWS else max(TRUNCATED_ROWS // len(rows), 1)
        )
        shown_count = max_elements.get(name, shown_count if len(lines) < MAX_ROWS else 1)
        entries = [(key, fit) for key in list(elements)[:shown_count] for fit in elements[key]]
        displayed += [(key, rows[fit][key]) for key, fit in entries]
        problem = entries[0][1].problem
        previous_key = ""
        cells = [
            [
                *_estimates(rows, key, fit, list(columns)),
                *_mode_and_diagnostics(rows[fit][key], with_modes, diagnostics),
            ]
            for key, fit in entries
        ]
        aligned = zip(*map(numbers.align_decimal_points, zip(*cells, strict=True)), strict=True)
        for (key, fit), texts in zip(entries, aligned, strict=True):
            if not several:
                lines.append(Line([key, *texts], failed=not fit.converged))
                continue
            if key != previous_key:
                lines.append(Line([key if previous_key else explained(problem, key)]))
            lines.append(fit_line(labels, fit, texts, indented=True))
            previous_key = key
        if len(elements) > shown_count:
            option = f"--monitor {name} or --json" if diagnostics and name not in max_elements else "--json"
            lines.append(Line([f"... and {len(elements) - shown_count:,} more of {name}; see {option}"], indented=True))
        if not several and meaning(problem, name):
            notes.append(explained(problem, name))
    return Table(
        title + labels.flags(list(rows)),
        ["", *columns.values(), "mode", "MCSE", "ESS", "R-hat"],
        lines,
        optional=("median", "MCSE", "ESS", "R-hat", *("HPD lower", "HPD upper") * (len(intervals) > 1)),
        notes=[*notes, *caveats(displayed)],
    ).without_empty_columns()


def caveats(rows: Sequence[tuple[str, Row]]) -> list[str]:
    subjects = (([key for key, row in rows if applies(row)], note) for applies, note in _CAVEATS)
    return [note.format(listed_in_part(keys)) for keys, note in subjects if keys]


def _estimates(rows: Rows, key: str, fit: Posterior, columns: Sequence[str]) -> list[str]:
    """Fits with similar Monte Carlo errors get the same number of digits: that of the least precise fit."""
    row = rows[fit][key]
    if mcse := row["mcse_mean"]:
        errors = (table[key]["mcse_mean"] or 0 for table in rows.values() if key in table)
        row = row | {"mcse_mean": max(error for error in errors if error <= 2 * mcse)}
    return numbers.estimates(row, columns)


def _mode_and_diagnostics(row: Row, with_mode: bool, diagnostics: bool) -> list[str]:
    return [
        numbers.whole(row.get("mode")) if with_mode else "",
        numbers.significant(row["mcse_mean"], 1) if row["mcse_mean"] else "",
        numbers.whole(row["ess_bulk"]) if diagnostics else "",
        numbers.r_hat(row["r_hat"]) if diagnostics else "",
    ]


def _integer_keys(rows: Rows) -> list[str]:
    """The keys of the integer-valued elements, with scalars first."""
    integers = [(key, row) for table in rows.values() for key, row in table.items() if "mode" in row]
    varying = {ElementKey(key).variable for key, row in integers if row["sd"] != 0}
    # A rank that is the same in every draw belongs beside the other ranks.
    keys = (
        key for key, row in integers if row["sd"] != 0 or (never_varied(row) and ElementKey(key).variable in varying)
    )
    return sorted(dict.fromkeys(keys), key=lambda key: ElementKey(key).has_subscript)


def _tabulated(keys: Sequence[str]) -> tuple[list[str], list[str]]:
    """The elements that get a table of their most probable values, and the names of the quantities that get none."""
    quantities: dict[str, list[str]] = {}
    for key in keys:
        quantities.setdefault(ElementKey(key).variable, []).append(key)
    chosen: dict[str, list[str]] = {}
    for name, elements in quantities.items():
        if (
            len(chosen) < MAX_INTEGER_QUANTITIES
            and sum(map(len, chosen.values())) + len(elements) <= MAX_INTEGER_TABLES
        ):
            chosen[name] = elements
    left_out = [name for name in quantities if name not in chosen]
    return [key for elements in chosen.values() for key in elements], left_out


def integer_tables(labels: Labels) -> list[Table]:
    """The mode and the most probable values of the first few integer quantities."""
    fits = labels.findings.fits
    tables = []
    condensed = {name for fit in fits for name in condensed_names(fit)}
    integers = _integer_keys({fit: fit.table for fit in fits})
    keys, left_out = _tabulated([key for key in integers if ElementKey(key).variable not in condensed])
    for key in keys:
        distributions = {fit: value_probabilities(fit, key) for fit in fits if "mode" in fit.table.get(key, {})}
        totals = Counter[int]()
        for probabilities in distributions.values():
            totals.update({value: p.value for value, p in probabilities.items()})
        most_probable = [value for value, _ in totals.most_common(MAX_INTEGER_VALUES)]
        values = sorted(most_probable)
        cells = [
            [str(fit.table[key]["mode"]), *(_probability(probabilities.get(value), fit, key) for value in values)]
            for fit, probabilities in distributions.items()
        ]
        aligned = zip(*map(numbers.align_decimal_points, zip(*cells, strict=True)), strict=True)
        notes = []
        if left_out and key == keys[-1]:
            notes = [
                f"There is no such table for {listed_in_part(left_out)}. Use --prob for the probability of any value."
            ]
        tables.append(
            Table(
                f"{key}: the most probable values, with their probabilities{labels.flags(list(distributions))}",
                ["", "mode", *map(str, values)],
                [fit_line(labels, fit, texts) for fit, texts in zip(distributions, aligned, strict=True)],
                optional=[str(value) for value in most_probable[:0:-1]],
                notes=notes,
            )
        )
    return tables


def _probability(p: Probability | None, fit: Posterior, key: str) -> str:
    unseen = Probability(0) if key in fit.exact.marginals else Probability.from_draws(0, fit.draws.count)
    return numbers.probability(p or unseen)


def probability_table(labels: Labels, fits: Sequence[Posterior]) -> Table:
    findings = labels.findings
    lines = []
    for text in findings.events:
        name = text if text.lstrip().startswith(("P(", "Pr(")) else f"P({text})"
        probabilities = [findings.probabilities[fit][text] for fit in fits]
        values = numbers.align_decimal_points([numbers.probability(p) for p in probabilities])
        errors = [numbers.significant(p.mcse, 1) if p.mcse else "" for p in probabilities]
        if len(probabilities) == 1:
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
        *fixed_effect_tables(labels, intervals),
        *posterior_tables(labels, intervals, monitored=monitored),
        *integer_tables(labels),
        *([probability_table(labels, findings.fits)] if findings.events else []),
        *([prediction_table(labels, intervals)] if findings.predictions else []),
    ]
