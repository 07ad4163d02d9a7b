"""A model with its priors and data, in words: what `show` prints."""

import re
from dataclasses import replace

from ..analysis.description import summarise_data
from ..analysis.updating.priors import doubtful_priors
from ..inference.problem import Problem
from ..model.ir.notation import describe_model
from ..model.ir.statements import Declaration, Draw
from ..registry.resolve import DataOptions, PriorLike, Subject
from .blocks import Line, Table
from .labels import listed, variable_meaning
from .numbers import significant
from .terminal import paragraph, table_text

_HELD = "\u00a0"  # a space at which no line is broken
_GIVEN = ("data", "index", "observed")


def with_any_data(named: Subject, prior: PriorLike | None, options: DataOptions) -> tuple[Subject, Problem | None]:
    """A model can be shown without data. If it has some, they settle whatever its source left open."""
    subject = named.read_as(options, prior)
    if not (subject.data or options.data is not None or options.values or subject.model.attached_data()):
        return subject, None
    problem = named.problem(prior, options)
    return replace(subject, model=subject.model.suited_to(problem.inputs)), problem


def statement_lines(declaration: Declaration, only: set[str] | None = None) -> list[str]:
    """Each statement, or those of the names in `only`, with its loops. An improper prior is named as such."""
    doubtful, lines = doubtful_priors(declaration), []
    for statement, (text, loops) in zip(declaration.statements, describe_model(declaration), strict=True):
        name = statement.target.name
        if only is None or name in only:
            remark = f"[{doubtful[name]}]" if isinstance(statement, Draw) and name in doubtful else ""
            lines.append("  ".join(filter(None, (text, loops, remark))))
    return lines


def varied_priors(subject: Subject) -> dict[str, list[str]]:
    """Under each named prior, the statements that any of them changes."""
    named = subject.case.priors if subject.case else {}
    varied = {parameter for changes in named.values() for parameter in changes}
    return {name: statement_lines(subject.with_prior(name)[1].declaration, varied) for name in named}


def data_table(problem: Problem) -> Table:
    lines = []
    for each in summarise_data(problem):
        mean = "" if each.mean is None else f"{each.mean:.10g}" if each.count == 1 else significant(each.mean, 4)
        ends = ("" if end is None or each.count == 1 else f"{end:.6g}" for end in (each.least, each.greatest))
        counts = (f"{count:,}" if count else "" for count in (each.count, each.missing, each.levels))
        lines.append(Line([each.name, *counts, mean, *ends]))
    single = all(line.cells[1] == "1" for line in lines)
    header = ["", "values", "missing", "groups", "value" if single else "mean", "minimum", "maximum"]
    title = "Data" if problem.data.origin == "user" else f"Data ({problem.data.origin})"
    return Table(title, header, lines).without(*["values"] * single).without_empty_columns()


def _formula(text: str, indent: str = "  ") -> str:
    """Broken between arguments, or before the loops, wherever that is enough."""
    held = (part.replace(" ", _HELD) if len(part) < 60 else part for part in re.split(r"((?<=,) |  )", text))
    joined = "".join(part if part.strip(_HELD) else " " * len(part) for part in held)
    return paragraph(joined, indent, "    ").replace(_HELD, " ")


def subject_text(subject: Subject, prior: str | None, problem: Problem | None) -> str:
    case, (prior_name, chosen) = subject.case, subject.with_prior(prior)
    declaration = chosen.declaration
    sections = [
        [paragraph(subject.name), *(paragraph(t, "  ", "") for t in (case.question, case.text) if t)] if case else []
    ]
    title = f"Model, under the prior {prior_name}" if case else f"Model {subject.name}"
    sections.append([paragraph(title), *map(_formula, statement_lines(declaration))])
    if described := [v for v in declaration.variables if v.description or v.unit]:
        sections.append(["Where", *(paragraph(f"{v.name}: {variable_meaning(v)}", "  ") for v in described)])
    if any((priors := varied_priors(subject)).values()):
        sections.append(["Priors, the default first (choose with --prior)"])
        for name, lines in priors.items():
            sections[-1] += [paragraph(name, "  "), *(_formula(line, "    ") for line in lines)]
    if case and case.variants:
        about = {f"{case.name}/{name}": getattr(own, "description", "") for name, own in case.variants.items()}
        sections.append(["Variants", *(paragraph(": ".join(filter(None, pair)), "  ") for pair in about.items())])
    if problem and problem.inputs.values:
        data = problem.data
        title, *rows = table_text(data_table(problem)).splitlines()
        texts = (paragraph(text, "  ", "") for text in (data.source, data.caveat, *data.notes) if text)
        sections += [[title, *texts], rows]
    elif needed := [variable.name for variable in declaration.variables if variable.role in _GIVEN]:
        needed += ["the outcomes"] * any(variable.role == "node" for variable in declaration.variables)
        sections.append(["Data", paragraph(f"Give {listed(needed)} with --data FILE.", "  ")])
    return "\n\n".join("\n".join(section) for section in sections if section)
