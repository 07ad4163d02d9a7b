"""The tables of some fits as a paper has them: labels in words, and no columns about the sampler."""

from collections.abc import Sequence
from dataclasses import replace

from ..analysis.coefficients import coefficients
from ..analysis.effects.answers import Answers
from ..analysis.effects.reported import overall_effect, reported_effect
from ..analysis.findings import Findings, Group
from ..analysis.keys import named_keys
from ..analysis.regressions import condensed_names, in_reading_order
from ..analysis.reported import coefficient_estimates
from ..compiler.structure.roles import annotations
from ..inference.posterior import Posterior
from ..inference.summary import Row
from ..model.keys import ElementKey
from . import checks, numbers
from .answer import coefficient_notes
from .blocks import Block, Line, Table, Text
from .effects import effect_tables, effect_verdicts
from .estimates import MAX_UNTRUNCATED_ROWS, caveats, prediction_table, probability_table
from .export import tables_and_warnings
from .extras import extra_blocks
from .intervals import interval_table, probability_text
from .labels import Labels, alias_definitions, fit_line, listed
from .overview import warnings
from .regression import coefficient_scale, default_prior_warnings, headers
from .words import distinct_words, in_words

_FIRST = ("intercept", "coefficient")


def paper_blocks(
    findings: Findings, quantities: Sequence[str] = (), *, hpd: bool = False, priors: bool = False
) -> list[Block]:
    """Any effects, a regression's ratios and the summary, and then the other tables that were asked for."""
    labels = Labels(findings)
    intervals = ["HPD" if hpd else "equal-tailed"]
    return tables_and_warnings(
        [
            *warnings(labels),
            *(block for answers in findings.answers.values() for block in effect_paper_blocks(labels, answers, hpd)),
            *([] if quantities else _ratio_tables(labels)),
            summary_table(labels, quantities, hpd=hpd),
            *([probability_table(labels, findings.fits)] if findings.events else []),
            *([prediction_table(labels, intervals, whole=True)] if findings.predictions else []),
            *extra_blocks(labels),
            *(checks.prior_blocks(labels) if priors else ()),
        ]
    )


def effect_paper_blocks(labels: Labels, answers: Answers | str, hpd: bool = False) -> list[Block]:
    """The effects, the means that they compare, and how they differ between subgroups."""
    if isinstance(answers, str):
        return [Text(answers, "bad")]
    main, *between = (table.without("MCSE") for table in effect_tables(labels, answers, hpd=hpd))
    if overall := overall_effect(answers):
        whole = effect_tables(labels, overall, hpd=hpd)[0].without("MCSE")
        main = replace(main, lines=[*whole.lines, *main.lines])
    verdicts = effect_verdicts(labels, answers)
    notes = [*main.notes, *_prior_definitions(labels), *(verdict.text for verdict in verdicts)]
    tables = [replace(main, notes=notes)]
    if answers.question.kind == "effects" and answers.first.means:
        means = {
            fit: [
                replace(reported_effect(mean), label=mean.label, measure="")
                for mean in (*(overall.of[fit].means if overall else ()), *answer.means)
            ]
            for fit, answer in answers.of.items()
        }
        design = answers.first.design
        title = "Standardised survival" if design.is_over_time else f"Standardised {design.outcome.words}"
        tables.append(interval_table(labels, f"{title}, with credible intervals", means))
    return [*(verdict for verdict in verdicts if verdict.tone == "bad"), *tables, *between]


def _ratio_tables(labels: Labels) -> list[Table]:
    ratios = {fit: [each for each in coefficient_estimates(fit) if each.is_ratio] for fit in labels.findings.fits}
    if not any(ratios.values()):
        return []
    title = f"Coefficients of {labels.title} as ratios, with credible intervals"
    notes = dict.fromkeys(note for fit in ratios for note in coefficient_notes(fit))
    return [interval_table(labels, title, ratios, [*notes, *_prior_definitions(labels)])]


def _chosen_keys(group: Group) -> tuple[list[str], list[str]]:
    """The elements to give, coefficients first, and the vectors that are left out. None is cut short."""
    fit = group.best
    declared = {} if fit.problem.bare else annotations(fit.problem.bound)
    roles = {name: declared[name].role if name in declared else "other" for name in in_reading_order(fit)}
    names = sorted((name for name in roles if roles[name] != "ratio"), key=lambda name: roles[name] not in _FIRST)
    condensed = condensed_names(fit)
    long = [
        name
        for name in names
        if roles[name] not in _FIRST and name not in fit.monitor
        if name in condensed or len(fit.keys(name)) > MAX_UNTRUNCATED_ROWS
    ]
    left_out = long if len(long) < len(names) else []
    return [key for name in names if name not in left_out for key in fit.keys(name)], left_out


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
    signs: dict[tuple[Posterior, str], str] = {}
    for group in findings.groups:
        keys, left_out = (named_keys(group.problem, quantities), []) if quantities else _chosen_keys(group)
        omitted += [f"{in_words(group.problem, name)} ({len(group.best.keys(name)):,} values)" for name in left_out]
        words = distinct_words(group.problem, keys, with_keys=True)
        for fit in group.fits:
            for key, row in _rows(fit, keys).items():
                entries.setdefault(words[key], []).append((fit, row))
            slopes = (each for each in coefficients(fit, intercept=False) if each.key in words)
            signs |= {(fit, words[each.key]): probability_text(each.p_above) for each in slopes}
    lines = []
    for label, rows in entries.items():
        cells = [
            [*numbers.estimates(row, columns), numbers.whole(row.get("mode")), signs.get((fit, label), "")]
            for fit, row in rows
        ]
        if len(findings.fits) == 1:
            lines.append(Line([label, *cells[0]], failed=not findings.converged))
        else:
            lines.append(Line([label]))
            lines += [fit_line(labels, fit, texts, indented=True) for (fit, _), texts in zip(rows, cells, strict=True)]
    scale = coefficient_scale(findings.fits)
    limits = ["HPD lower", "HPD upper"] if hpd else numbers.limit_names(findings.level)
    notes = [
        f"Intervals are {numbers.percent(findings.level)} {'highest posterior density' if hpd else 'equal-tailed'} "
        f"credible intervals. SD is the {labels.distribution().lower()} standard deviation.",
        *[f"Coefficients are on the {scale} scale."] * bool(scale),
        *(text.text for text in (*headers(labels), *default_prior_warnings(labels))),
        *caveats([(label, row) for label, rows in entries.items() for _, row in rows]),
        *[f"Not shown: {listed(omitted)}."] * bool(omitted),
    ]
    title = f"{labels.distribution()} summary of {labels.title}"
    table = Table(title, ["", "mean", "SD", "median", *limits, "mode", "P(>0)"], lines, notes=notes)
    return _with_context(labels, table.without_empty_columns())


def _with_context(labels: Labels, table: Table) -> Table:
    """With what a table must say when it is pasted elsewhere: its flags, its priors and whether the engines agree."""
    agreement = [verdict.text for verdict in checks.agreement_verdicts(labels)]
    notes = [*table.notes, *_prior_definitions(labels), *agreement]
    return replace(table, title=table.title + labels.flags(), notes=notes)


def _prior_definitions(labels: Labels) -> list[str]:
    return [f"{text}." for text in alias_definitions(labels.aliases)]
