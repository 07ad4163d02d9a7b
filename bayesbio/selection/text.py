"""A selection in tables and words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..analysis.findings import Findings
from ..report import estimates, numbers
from ..report.blocks import Block, Line, Table, Text
from ..report.labels import Labels

if TYPE_CHECKING:
    from ..analysis.forecast.prediction import Prediction
    from .result import Selection

MOST_ROWS = 25
MOST_MODELS = 8


def leading(selection: Selection, most: int = MOST_ROWS) -> list[str]:
    """The columns in their own order or, if there are too many, the clearest first."""
    table = selection.table
    if len(table) <= most:
        return list(table)
    return sorted(table, key=lambda key: -table[key].get("inclusion", abs(table[key]["mean_per_sd"])))[:most]


def _share(p: float, error: float | None) -> str:
    digits = 3 if error is None else 2
    least = 10.0**-digits
    return f"<{least}" if p < least / 2 else f">{1 - least}" if p > 1 - least / 2 else numbers.fixed(p, digits)


def _coefficients(selection: Selection, flags: str) -> Table:
    design, weighted, rows = selection.design, selection.weighted, []
    for key in (keys := leading(selection)):
        row, term = selection.table[key], design.term_of[design.columns.index(key)]
        error = None if weighted is None or weighted.errors is None else weighted.errors[term]
        cells = ["" if weighted is None else _share(row["inclusion"], error), "" if error is None else f"{error:.3f}"]
        decimals, per_sd = (numbers.decimals_for(row[name] / 20) if row[name] else None for name in ("sd", "sd_per_sd"))
        cells += [numbers.fixed(row[name], decimals) for name in ("mean", "sd", "lower", "upper")]
        rows.append([*cells, numbers.fixed(row["mean_per_sd"], per_sd)])
    aligned = zip(*map(numbers.on_the_point, zip(*rows, strict=True)), strict=True)
    lines = [Line([key, *cells], failed=not selection.converged) for key, cells in zip(keys, aligned, strict=True)]
    if more := len(design.columns) - len(keys):
        lines.append(Line([f"... and {more:,} more; see --json"], indented=True))
    ends = (numbers.percent((1 + side * selection.level) / 2) for side in (-1, 1))
    return Table(
        f"Coefficients{', averaged over the models' if weighted else ''}{flags}",
        ["", "inclusion", "MCSE", "mean", "SD", *ends, "mean per SD"],
        lines,
        optional=("MCSE", "mean per SD"),
    ).without_empty_columns()


def _terms(terms: Sequence[str]) -> str:
    return " + ".join(terms) or "the intercept alone"


def _models(selection: Selection, flags: str) -> list[Block]:
    records, lines, total = selection.model_records(MOST_MODELS), [], 0.0
    for record in records:
        total, text = total + record["probability"], _terms(record["terms"])
        text = text if len(text) <= 52 else f"{text[:40].rpartition(' + ')[0]} + ... ({record['size']})"
        lines.append(Line([_share(record["probability"], None), _share(total, None), text]))
    best, median = selection.best_model, selection.median_model
    verdicts = [f"The most probable model is {_terms(best)}."]
    verdicts.append(f"The median-probability model is {'the same' if median == best else _terms(median)}.")
    return [
        Table(f"The best models{flags}", ["probability", "in all", "terms"], lines, left=(2,)),
        *map(Text, verdicts),
    ]


def _intervals(selection: Selection) -> list[Text]:
    """Of whatever scales the prior."""
    fit, found = selection.fit, {"g": selection.averaged.g}
    found |= {name: fit[name] for name in ("lambda1", "lambda2", "omega") if fit and name in fit.table}
    texts = []
    for name, draws in found.items():
        if draws is not None:
            shares = 0.5, (1 - selection.level) / 2, (1 + selection.level) / 2
            median, lower, upper = map(numbers.significant, np.quantile(draws, shares).tolist())
            texts.append(
                Text(
                    f"{name} has the median {median}, with {numbers.percent(selection.level)} from {lower} to {upper}."
                )
            )
    return texts


def prediction_table(selection: Selection, prediction: Prediction) -> Table:
    own = selection.posterior
    table = estimates.prediction_table(Labels(Findings([own], predictions={own: prediction})))
    return table if selection.converged else replace(table, title=f"{table.title} [NOT CONVERGED]")


def paragraphs(selection: Selection) -> list[Sequence[Block]]:
    problem, flags = selection.design.problem, f" [{selection.flags}]" if selection.flags else ""
    opening = [Text(text) for text in (problem.name, problem.question) if text]
    opening += [Text(problem.data.caveat, "caution")] * bool(problem.data.caveat)
    found: list[Sequence[Block]] = [opening, [_coefficients(selection, flags)]]
    if selection.weighted:
        table, *verdicts = _models(selection, flags)
        found += [[table], [*verdicts, *_intervals(selection)]]
    else:
        clear = [key for key, row in selection.table.items() if row["lower"] * row["upper"] > 0]
        text = f"The intervals of {', '.join(clear)} exclude 0." if clear else "Every interval includes 0."
        found.append([Text(text), *_intervals(selection)])
    found.append([*map(Text, selection.notes), Text(f"Seed: {selection.seed}")])
    return [own for own in (*found, [Text(f"NOT CONVERGED: {text}", "bad") for text in selection.problems]) if own]
