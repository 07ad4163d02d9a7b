"""One self-contained HTML page. It holds no script and asks nothing of the network."""

import base64
import platform
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ..analysis.findings import Findings, Group
from ..errors import BayesbioError
from ..inference.backends import engine_names, find_engine
from ..inference.plan import Plan
from ..inference.posterior import Posterior
from ..inference.saving.files import atomically
from ..model.notation.equations import shared_and_own
from ..model.notation.mathml import equations_html, glossary_html
from ..registry.catalogue import case_names, find_case
from . import checks, numbers
from .blocks import Block, Line, Table, Text
from .effects import asked_blocks
from .estimates import estimate_tables, probability_table
from .extras import extra_blocks
from .figures import NothingToDraw, sheet
from .figures.canvas import WIDTH, Captions, Sheet
from .figures.encoding import encoded
from .labels import MARK, Labels, colour, explained
from .markup import block_html, document_html, resource
from .model import data_table
from .overview import prior_legend, warnings
from .regression import default_prior_warnings, headers

MAX_HEADLINES = 5  # where there are several models or priors


@dataclass(frozen=True)
class _Picture:
    title: str
    address: str
    narrow: bool


def write_page(findings: Findings, path: Path, as_fit: Callable[[Posterior], object]) -> None:
    """`as_fit` wraps a posterior in the `Fit` that a case's plotting functions take."""
    content = page_html(findings, as_fit)
    with atomically(path) as temporary:
        temporary.write_text(content, "utf-8", errors="replace")


def rendered(template: str, title: str, **context: Any) -> str:
    """The template is the page's body. It may use `figure(picture, caption)` and the filter `blocks`."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["blocks"] = _blocks
    return document_html(title, environment.from_string(template).render(figure=_figure_html, **context))


def page_html(findings: Findings, as_fit: Callable[[Posterior], object]) -> str:
    labels = Labels(findings)
    return rendered(
        resource("page.html"),
        labels.title,
        findings=findings,
        labels=labels,
        checks=checks,
        colour=colour,
        picture=lambda kind: picture(lambda: sheet(labels, kind), labels),
        opening=[*headers(labels), *warnings(labels), *default_prior_warnings(labels), *prior_legend(labels)],
        headlines=_headlines(labels),
        models=[_model_section(labels, groups, as_fit) for groups in findings.models.values()],
        estimates=[*asked_blocks(labels), *estimate_tables(labels, ("equal-tailed", "HPD")), *extra_blocks(labels)],
        programs=_programs(labels),
        versions=_versions(findings),
    )


def _blocks(blocks: Iterable[Block | None]) -> Markup:
    return Markup("\n".join(block_html(block) for block in blocks if block))


def picture(make_sheet: Callable[[], Sheet], captions: Captions) -> _Picture | None:
    try:
        panels = make_sheet()
    except NothingToDraw:
        return None
    return _Picture(panels.title, address(panels.figure(captions, titled=False)), len(panels.panels) == 1)


def _case_picture(title: str, figure: Any) -> _Picture:
    return _Picture(title.rstrip("."), address(figure), bool(figure.get_figwidth() < WIDTH))


def _figure_html(image: _Picture | None, caption: str) -> Markup:
    if image is None:
        return Markup()
    html = Markup('<figure{0}>\n<img src="{1}" alt="{2}">\n<figcaption><b>{2}.</b> {3}</figcaption>\n</figure>')
    return html.format(Markup(' class="narrow"' * image.narrow), image.address, image.title, caption)


def address(figure: Any) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(encoded(figure, 'svg', embedded=True)).decode()}"


def _headlines(labels: Labels) -> list[Table]:
    """The main estimates, from the most precise fit under each prior."""
    findings = labels.findings
    lines = []
    for groups in findings.models.values():
        for key in groups[0].leading[: MAX_HEADLINES if len(findings.groups) > 1 else None]:
            lines += [Line([explained(groups[0].problem, key)])] * (len(findings.groups) > 1)
            for group in groups:
                fit = group.best
                name = labels.group(group) or explained(group.problem, key)
                if row := fit.table.get(key):
                    median, lower, upper = numbers.estimates(row, ("median", "lower", "upper"))
                    backend = labels.backend(fit) + f" {MARK}" * (not fit.converged)
                    cells = [name, numbers.whole(row.get("mode")), median, f"{lower} to {upper}", backend]
                    lines.append(Line(cells, failed=not fit.converged))
    best = [group.best for group in findings.groups]
    header = ["", "mode", "median", f"{numbers.percent(findings.level)} equal-tailed credible interval", "backend"]
    tables = [
        Table(f"{labels.distribution(best)}{labels.flags(best)}", header, lines, left=(0, 4)).without_empty_columns()
    ]
    return [table for table in (*tables, probability_table(labels, best)) if table.lines]


def _model_section(labels: Labels, groups: list[Group], as_fit: Callable[[Posterior], object]) -> dict[str, Any]:
    """The statements that all the priors share are given once."""
    problem = groups[0].problem
    shared, own = shared_and_own([group.problem.declaration for group in groups])
    priors = [
        (labels.prior(group), Markup(equations_html(equations))) for group, equations in zip(groups, own, strict=True)
    ]
    name, _, variant = problem.name.partition("/")
    case = find_case(name) if name in case_names() else None
    is_bundled_case = case and case.question == problem.question and variant in ("", *case.variants)
    case = case.only(variant or None) if case and is_bundled_case else None
    data = problem.data
    return {
        "name": groups[0].model,
        "question": problem.question,
        "background": case.text if case else "",
        "pictures": [
            _case_picture(title, draw(as_fit(groups[0].best)))
            for title, draw in (case.pictures if case else {}).items()
        ],
        "statements": Markup("" if problem.bare else equations_html(shared.equations)),
        "priors": priors if any(own) else [],
        "glossary": Markup(glossary_html(shared.glossary)),
        "data": [
            *(Text(text) for text in (data.source or data.read, *data.notes) if text),
            data.caveat and Text(data.caveat, "caution"),
            problem.inputs.values and data_table(problem),
        ],
    }


def _programs(labels: Labels) -> list[tuple[str, dict[str, str]]]:
    """Each distinct set of programs, with the groups that share it. A prior's constants travel as data."""
    groups_by_source: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for group in (group for group in labels.findings.groups if not group.problem.bare):
        plan = Plan(group.problem, optional_rewrites=False)
        sources = tuple((name, _source(name, plan)) for name in engine_names())
        groups_by_source.setdefault(sources, []).append(labels.group(group))
    return [("; ".join(names), dict(sources)) for sources, names in groups_by_source.items()]


def _source(engine: str, plan: Plan) -> str:
    try:
        return find_engine(engine).code(plan)
    except BayesbioError as error:
        return f"There is no program for this model. {error}"


def _versions(findings: Findings) -> str:
    versions = dict.fromkeys(f"{name} {version}" for fit in findings.fits for name, version in fit.versions.items())
    fitted = f"Fitted with {', '.join(versions)}. " if versions else ""
    return f"{fitted}This page was made with Python {platform.python_version()}."
