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


def columns_shown(selection: Selection, most: int = MOST_ROWS) -> list[str]:
    """The columns in the formula's order or, if there are too many, those with the strongest support first."""
    table = selection.table
    if len(table) <= most:
        return list(table)
    return sorted(table, key=lambda key: -table[key].get("inclusion", abs(table[key]["mean_per_sd"])))[:most]


def _probability_text(p: float, error: float | None) -> str:
    digits = 3 if error is None else 2
    resolution = 10.0**-digits
    return (
        f"<{resolution}"
        if p < resolution / 2
        else f">{1 - resolution}"
        if p > 1 - resolution / 2
        else numbers.fixed(p, digits)
    )


def _coefficient_table(selection: Selection, flags: str, most: int) -> Table:
    design = selection.design
    weighted = selection.weighted
    rows = []
    for key in (keys := columns_shown(selection, most)):
        row = selection.table[key]
        term = design.term_of[design.columns.index(key)]
        error = None if weighted is None or weighted.errors is None else weighted.errors[term]
        cells = [
            "" if weighted is None else _probability_text(row["inclusion"], error),
            "" if error is None else f"{error:.3f}",
        ]
        decimals, per_sd = (numbers.decimals_for(row[name] / 20) if row[name] else None for name in ("sd", "sd_per_sd"))
        cells += [numbers.fixed(row[name], decimals) for name in ("mean", "sd", "lower", "upper")]
        rows.append([*cells, numbers.fixed(row["mean_per_sd"], per_sd)])
    aligned = zip(*map(numbers.align_decimal_points, zip(*rows, strict=True)), strict=True)
    lines = [Line([key, *cells], failed=not selection.converged) for key, cells in zip(keys, aligned, strict=True)]
    if omitted := len(design.columns) - len(keys):
        lines.append(Line([f"... and {omitted:,} more; see --json"], indented=True))
    limit_labels = (numbers.percent((1 + side * selection.level) / 2) for side in (-1, 1))
    return Table(
        f"Coefficients{', averaged over the models' if weighted else ''}{flags}",
        ["", "inclusion", "MCSE", "mean", "SD", *limit_labels, "mean per SD"],
        lines,
        optional=("MCSE", "mean per SD"),
    ).without_empty_columns()


def _formula_text(terms: Sequence[str]) -> str:
    return " + ".join(terms) or "the intercept alone"


def _model_blocks(selection: Selection, flags: str) -> list[Block]:
    records = selection.model_records(MOST_MODELS)
    lines = []
    cumulative = 0.0
    for record in records:
        cumulative = cumulative + record["probability"]
        text = _formula_text(record["terms"])
        text = text if len(text) <= 48 else f"{text[:36].rpartition(' + ')[0]} + ... ({record['size']})"
        lines.append(Line([_probability_text(record["probability"], None), _probability_text(cumulative, None), text]))
    best = selection.best_model
    median = selection.median_model
    sentences = [f"The most probable model is {_formula_text(best)}."]
    sentences.append(f"The median-probability model is {'the same' if median == best else _formula_text(median)}.")
    return [
        Table(f"The most probable models{flags}", ["probability", "cumulative", "terms"], lines, left=(2,)),
        *map(Text, sentences),
    ]


def _hyperparameter_lines(selection: Selection) -> list[Text]:
    """The posterior median and credible interval of each hyperparameter."""
    fit = selection.fit
    hyperparameters = {"g": selection.averaged.g}
    hyperparameters |= {name: fit[name] for name in ("lambda1", "lambda2", "omega") if fit and name in fit.table}
    texts = []
    for name, draws in hyperparameters.items():
        if draws is not None:
            probabilities = 0.5, (1 - selection.level) / 2, (1 + selection.level) / 2
            median, lower, upper = map(numbers.significant, np.quantile(draws, probabilities).tolist())
            interval = f"{numbers.percent(selection.level)} credible interval {lower} to {upper}"
            texts.append(Text(f"The posterior median of {name} is {median} ({interval})."))
    return texts


def prediction_table(selection: Selection, prediction: Prediction) -> Table:
    posterior = selection.posterior
    table = estimates.prediction_table(Labels(Findings([posterior], predictions={posterior: prediction})))
    return table if selection.converged else replace(table, title=f"{table.title} [NOT CONVERGED]")


def paragraphs(selection: Selection, *, whole: bool = False) -> list[Sequence[Block]]:
    """The table of coefficients shows only its first rows, unless `whole` is true."""
    most = len(selection.table) if whole else MOST_ROWS
    problem = selection.design.problem
    flags = f" [{selection.flags}]" if selection.flags else ""
    opening = [Text(text) for text in (problem.name, problem.question) if text]
    opening += [Text(problem.data.caveat, "caution")] * bool(problem.data.caveat)
    sections: list[Sequence[Block]] = [opening, [_coefficient_table(selection, flags, most)]]
    if selection.weighted:
        table, *sentences = _model_blocks(selection, flags)
        sections += [[table], [*sentences, *_hyperparameter_lines(selection)]]
    else:
        nonzero = [key for key, row in selection.table.items() if row["lower"] * row["upper"] > 0]
        text = (
            f"The credible intervals of {', '.join(nonzero)} exclude 0."
            if nonzero
            else "Every credible interval includes 0."
        )
        sections.append([Text(text), *_hyperparameter_lines(selection)])
    sections.append([*map(Text, selection.notes), Text(f"Seed: {selection.seed}")])
    return [
        section
        for section in (*sections, [Text(f"NOT CONVERGED: {text}", "bad") for text in selection.problems])
        if section
    ]
