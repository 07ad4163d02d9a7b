"""The tables of some fits as a paper has them: labels in words, and no columns about the sampler."""

from collections.abc import Sequence
from dataclasses import replace

from ..analysis.findings import Findings, Group
from ..analysis.keys import named_keys
from ..inference.posterior import Posterior
from ..inference.summary import Row
from ..model.keys import ElementKey
from . import checks, numbers
from .blocks import Block, Line, Table
from .estimates import MAX_UNTRUNCATED_ROWS, caveats, prediction_table, probability_table
from .export import tables_and_warnings
from .extras import extra_blocks
from .labels import Labels, alias_definitions, fit_line, listed
from .overview import warnings
from .words import distinct_words, in_words


def paper_blocks(
    findings: Findings, quantities: Sequence[str] = (), *, hpd: bool = False, priors: bool = False
) -> list[Block]:
    """The summary, then every table that was asked for."""
    labels = Labels(findings)
    intervals = ["HPD" if hpd else "equal-tailed"]
    return tables_and_warnings(
        [
            *warnings(labels),
            summary_table(labels, quantities, hpd=hpd),
            *([probability_table(labels, findings.fits)] if findings.events else []),
            *([prediction_table(labels, intervals, whole=True)] if findings.predictions else []),
            *extra_blocks(labels),
            *(checks.prior_blocks(labels) if priors else ()),
        ]
    )


def _chosen_keys(group: Group) -> tuple[list[str], list[str]]:
    """The elements to give, and the long vectors that are left out. A vector is given whole or not at all."""
    fit = group.best
    long = [name for name in fit.shown_names if len(fit.keys(name)) > MAX_UNTRUNCATED_ROWS and name not in fit.monitor]
    left_out = long if len(long) < len(fit.shown_names) else []
    return [key for name in fit.shown_names if name not in left_out for key in fit.keys(name)], left_out


def _rows(fit: Posterior, keys: Sequence[str]) -> dict[str, Row]:
    """A quantity that was named need not be in the summary."""
    further = [] if fit.problem.bare else {ElementKey(key).variable for key in keys if key not in fit.table}
    rows = fit.table | fit.rows(further, fit.level) if further else fit.table
    return {key: rows[key] for key in keys if key in rows}


def summary_table(labels: Labels, quantities: Sequence[str] = (), *, hpd: bool = False) -> Table:
    findings = labels.findings
    columns = ("mean", "sd", "median", *(("hpd_lower", "hpd_upper") if hpd else ("lower", "upper")))
    entries: dict[str, list[tuple[Posterior, Row]]] = {}
    omitted: list[str] = []
    for group in findings.groups:
        keys, left_out = (named_keys(group.problem, quantities), []) if quantities else _chosen_keys(group)
        omitted += [f"{in_words(group.problem, name)} ({len(group.best.keys(name)):,} values)" for name in left_out]
        words = distinct_words(group.problem, keys, with_keys=True)
        for fit in group.fits:
            for key, row in _rows(fit, keys).items():
                entries.setdefault(words[key], []).append((fit, row))
    lines = []
    for label, rows in entries.items():
        cells = [[*numbers.estimates(row, columns), numbers.whole(row.get("mode"))] for _, row in rows]
        if len(findings.fits) == 1:
            lines.append(Line([label, *cells[0]], failed=not findings.converged))
        else:
            lines.append(Line([label]))
            lines += [fit_line(labels, fit, texts, indented=True) for (fit, _), texts in zip(rows, cells, strict=True)]
    limits = ["HPD lower", "HPD upper"] if hpd else numbers.limit_names(findings.level)
    notes = [
        f"Intervals are {numbers.percent(findings.level)} {'highest posterior density' if hpd else 'equal-tailed'} "
        f"credible intervals. SD is the {labels.distribution().lower()} standard deviation.",
        *caveats([(label, row) for label, rows in entries.items() for _, row in rows]),
        *[f"Not shown: {listed(omitted)}."] * bool(omitted),
    ]
    title = f"{labels.distribution()} summary of {labels.title}"
    table = Table(title, ["", "mean", "SD", "median", *limits, "mode"], lines, notes=notes)
    return with_context(labels, table.without_empty_columns())


def with_context(labels: Labels, table: Table) -> Table:
    """With what a table must say when it is pasted elsewhere: its flags, its priors and whether the engines agree."""
    agreement = [verdict.text for verdict in checks.agreement_verdicts(labels)]
    notes = [*table.notes, *(f"{text}." for text in alias_definitions(labels.aliases)), *agreement]
    return replace(table, title=table.title + labels.flags(), notes=notes)
