"""A model with its priors and data, in words: what `show` prints."""

from dataclasses import replace

from ..analysis.description import summarise_data
from ..analysis.updating.priors import doubtful_priors
from ..inference.problem import Problem
from ..model.ir.statements import Declaration, Draw
from ..model.notation.equations import written
from ..model.notation.layout import Equation, words
from ..model.notation.text import equation_lines, equation_text, spelt
from ..registry.resolve import DataOptions, PriorLike, Subject
from .blocks import Line, Table
from .labels import listed
from .numbers import significant
from .terminal import WIDTH, paragraph, table_text

_DATA_ROLES = ("data", "index", "observed")


def with_any_data(named: Subject, prior: PriorLike | None, options: DataOptions) -> tuple[Subject, Problem | None]:
    """A model can be shown without data. If it has some, they settle whatever its source left open."""
    subject = named.read_as(options, prior)
    if not (subject.data or options.data is not None or options.values or subject.model.attached_data()):
        return subject, None
    problem = named.problem(prior, options)
    return replace(subject, model=subject.model.suited_to(problem.inputs)), problem


def _equations(declaration: Declaration, only: set[str] | None = None) -> list[Equation]:
    """All of them, or those of the names in `only`. An improper prior is named as such."""
    doubtful = doubtful_priors(declaration)
    equations = []
    for equation in written(declaration).equations:
        if only is None or any(statement.target.name in only for statement in equation.statements):
            draws = (statement.target.name for statement in equation.statements if isinstance(statement, Draw))
            remarks = (words(f"[{doubtful[name]}]") for name in draws if name in doubtful)
            equations.append(replace(equation, asides=(*equation.asides, *remarks)))
    return equations


def statement_lines(declaration: Declaration) -> list[str]:
    """Each equation on one line, with its loops."""
    return list(map(equation_text, _equations(declaration)))


def _varied_equations(subject: Subject) -> dict[str, list[Equation]]:
    named = subject.case.priors if subject.case else {}
    varied = {parameter for changes in named.values() for parameter in changes}
    return {name: _equations(subject.with_prior(name)[1].declaration, varied) for name in named}


def varied_priors(subject: Subject) -> dict[str, list[str]]:
    """Under each named prior, the statements that any of them changes."""
    return {name: list(map(equation_text, equations)) for name, equations in _varied_equations(subject).items()}


def data_table(problem: Problem) -> Table:
    lines = []
    for column in summarise_data(problem):
        mean = (
            "" if column.mean is None else f"{column.mean:.10g}" if column.count == 1 else significant(column.mean, 4)
        )
        extremes = (
            "" if extreme is None or column.count == 1 else f"{extreme:.6g}"
            for extreme in (column.least, column.greatest)
        )
        counts = (f"{count:,}" if count else "" for count in (column.count, column.missing, column.levels))
        lines.append(Line([column.name, *counts, mean, *extremes]))
    all_scalars = all(line.cells[1] == "1" for line in lines)
    header = ["", "values", "missing", "groups", "value" if all_scalars else "mean", "minimum", "maximum"]
    title = "Data" if problem.data.origin == "user" else f"Data ({problem.data.origin})"
    return Table(title, header, lines).without(*["values"] * all_scalars).without_empty_columns()


def _wrapped(equations: list[Equation], indent: str) -> list[str]:
    lines = (line for equation in equations for line in equation_lines(equation, WIDTH - len(indent)))
    return [paragraph(line, indent, "    ") for line in lines]


def subject_text(subject: Subject, prior: str | None, problem: Problem | None) -> str:
    case = subject.case
    prior_name, model = subject.with_prior(prior)
    declaration = model.declaration
    sections = [
        [paragraph(subject.name), *(paragraph(t, "  ", "") for t in (case.question, case.text) if t)] if case else []
    ]
    title = f"Model, under the prior {prior_name}" if case else f"Model {subject.name}"
    sections.append([paragraph(title), *_wrapped(_equations(declaration), "  ")])
    if glossary := written(declaration).glossary:
        sections.append(["Where", *(paragraph(f"{spelt(each.symbol)}: {each.text}", "  ") for each in glossary)])
    if any((priors := _varied_equations(subject)).values()):
        sections.append(["Priors, the default first (choose with --prior)"])
        for name, equations in priors.items():
            sections[-1] += [paragraph(name, "  "), *_wrapped(equations, "    ")]
    if case and case.variants:
        variant_descriptions = {
            f"{case.name}/{name}": getattr(variant, "description", "") for name, variant in case.variants.items()
        }
        sections.append(
            ["Variants", *(paragraph(": ".join(filter(None, pair)), "  ") for pair in variant_descriptions.items())]
        )
    if problem and problem.inputs.values:
        data = problem.data
        title, *rows = table_text(data_table(problem)).splitlines()
        texts = (paragraph(text, "  ", "") for text in (data.source, data.caveat, *data.notes) if text)
        sections += [[title, *texts], rows]
    elif needed := [variable.name for variable in declaration.variables if variable.role in _DATA_ROLES]:
        needed += ["the outcomes"] * any(variable.role == "node" for variable in declaration.variables)
        sections.append(["Data", paragraph(f"Give {listed(needed)} with --data FILE.", "  ")])
    return "\n\n".join("\n".join(section) for section in sections if section)
