"""The page for a safety board, and that of a calibration."""

from __future__ import annotations

import sys
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from ..analysis.findings import Findings
from ..inference.jobs import versions
from ..model.keys import ElementKey
from ..model.notation.equations import shared_and_specific
from ..model.notation.mathml import equations_html, glossary_html
from ..report import numbers
from ..report.blocks import Block, Line, Table, Text
from ..report.figures import sheet
from ..report.labels import Labels, explained, listed
from ..report.model import data_table
from ..report.page import picture, rendered
from . import figures
from .rules import keys_read
from .tables import DesignTables, calibration_overview, data_notes, opening

if TYPE_CHECKING:
    from .results import Calibration, Simulation, StudyResult

MOST_COUNTS = 24


def _page(study: StudyResult, template: str, **context: Any) -> str:
    shared, specific = shared_and_specific([problem.declaration for problem in study.problems])
    priors = [
        (study.aliases.get(problem.prior, problem.prior), Markup(equations_html(equations)))
        for problem, equations in zip(study.problems, specific, strict=True)
        if equations
    ]
    return rendered(
        files(__package__).joinpath("page.html").read_text("utf-8"),
        study.title,
        kind=template,
        study=study,
        statements=Markup(equations_html(shared.equations)),
        priors=priors,
        glossary=Markup(glossary_html(shared.glossary)),
        version=versions("bayesbio")["bayesbio"],
        **context,
    )


def board_page(study: Simulation) -> str:
    tables = DesignTables(study)
    problem = study.problems[0]
    posteriors = None
    if study.interims:
        labels = Labels(Findings([interim.fit for interim in study.interims]))
        kind = "priors" if len(study.interims) > 1 else "posterior"
        keys = keys_read(study.rules)
        posteriors = picture(lambda: sheet(labels, kind, keys), labels)
    source = [Text(text) for text in (problem.data.source or problem.data.read, *problem.data.notes) if text]
    return _page(
        study,
        "board",
        tables=tables,
        opening=opening(study) + ([] if study.interims else data_notes(study)),
        verdict=_verdict(study, tables),
        boundaries=tables.boundaries(sys.maxsize),
        two_arms=any(len(boundary.arms) == 2 for design in study.designs for boundary in design.by_rule or ()),
        meanings=[Text(text) for key in keys_read(study.rules) if (text := explained(problem, key)) != key],
        data=[*source, _data(study), _estimates(study, tables)] if study.interims else [],
        posteriors=posteriors,
        boundary_picture=picture(lambda: figures.boundary_sheet(study), study),
        stopping_picture=picture(lambda: figures.stopping_sheet(study), study),
    )


def _verdict(study: Simulation, tables: DesignTables) -> list[Block]:
    if not study.interims:
        return []
    stopping, continuing = (
        [tables.prior(interim) for interim in study.interims if any(interim.met) == met] for met in (True, False)
    )
    now = f"At n = {study.interims[0].n}"
    several = len(study.interims) > 1
    if stopping and continuing:
        text = "the decision depends on the prior. "
        text += f"A rule is met under {listed(stopping)}, but not {' or '.join(continuing)}."
    else:
        text = (
            ("a stopping rule is met" if stopping else "no stopping rule is met")
            + ", under every prior" * several
            + "."
        )
    return [Text(f"{now}, {text}", "caution" if stopping else "good")]


def _data(study: Simulation) -> Table:
    """Arms that are given as counts are shown in full."""
    accrual = study.accruals[0]
    bound = accrual.problem.bound
    arrays = {name: bound.constants.arrays[name] for name in accrual.counters} | accrual.observed_outcomes
    if not accrual.counters or not 2 < sum(values.size for values in arrays.values()) <= MOST_COUNTS:
        return data_table(accrual.problem)
    lines = [
        Line([bound.element_name(name, position), f"{value:g}"])
        for name, values in arrays.items()
        for position, value in enumerate(values.ravel())
    ]
    return Table("Data", ["", "value"], lines)


def _estimates(study: Simulation, tables: DesignTables) -> Table:
    lines = []
    for key in keys_read(study.rules):
        lines.append(Line([explained(study.problems[0], key)]))
        for interim in study.interims:
            if row := interim.fit.rows([ElementKey(key).variable], study.level).get(key):
                median, lower, upper = numbers.estimates(row, ("median", "lower", "upper"))
                lines.append(
                    Line([tables.prior(interim), median, f"{lower} to {upper}"], failed=not interim.fit.converged)
                )
    return Table(
        "Estimates from these data", ["prior", "median", f"{numbers.percent(study.level)} credible interval"], lines
    )


def calibration_page(study: Calibration) -> str:
    blocks = [block for paragraph in calibration_overview(study, with_priors=False) for block in paragraph][1:]
    return _page(study, "calibration", overview=blocks, ranks=picture(study.sheet, study))
