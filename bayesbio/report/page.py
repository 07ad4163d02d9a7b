"""One self-contained HTML page. It holds no script and asks nothing of the network."""

import base64
import platform
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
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
from ..model.notation.equations import shared_and_specific
from ..model.notation.mathml import equations_html, glossary_html
from . import checks
from .answer import answer, case_of, question_of
from .blocks import Block, Text
from .effects import asked_blocks, effect_verdicts
from .estimates import estimate_tables, probability_table
from .extras import extra_blocks
from .figures import NothingToDraw, sheet
from .figures.answers import answer_sheet
from .figures.canvas import WIDTH, Captions, Sheet, with_fonts
from .figures.effects import means_sheet
from .figures.encoding import encoded
from .figures.forest import PHONE_WIDTH
from .labels import Labels, colour
from .markup import block_html, document_html, resource
from .methods import methods_blocks
from .model import data_table
from .overview import prior_legend, warnings
from .regression import default_prior_warnings, headers


@dataclass(frozen=True)
class _Picture:
    title: str
    address: str
    narrow: bool
    phone_address: str = ""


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
        opening=[*warnings(labels), *prior_legend(labels)],
        context=[*headers(labels), *default_prior_warnings(labels)],
        answer=_answer_section(labels),
        models=[_model_section(labels, groups, as_fit) for groups in findings.models.values()],
        estimates=[*asked_blocks(labels), *estimate_tables(labels, ("equal-tailed", "HPD")), *extra_blocks(labels)],
        programs=_programs(labels),
        methods=methods_blocks(findings),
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
    return _Picture(title.rstrip("."), address(with_fonts(figure)), bool(figure.get_figwidth() < WIDTH))


def _figure_html(image: _Picture | None, caption: str) -> Markup:
    if image is None:
        return Markup()
    html = Markup('<img src="{}" alt="{}">').format(image.address, image.title)
    if image.phone_address:
        source = Markup('<source media="(max-width: 520px)" srcset="{}">').format(image.phone_address)
        html = Markup("<picture>{}{}</picture>").format(source, html)
    figure = Markup("<figure{}>\n{}\n<figcaption><b>{}.</b> {}</figcaption>\n</figure>")
    return figure.format(Markup(' class="narrow"' * image.narrow), html, image.title, caption)


def address(figure: Any) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(encoded(figure, 'svg', embedded=True)).decode()}"


def _answer_section(labels: Labels) -> dict[str, Any]:
    """The sentences, the tables and the figure, which is drawn again for the width of a telephone."""
    probabilities = probability_table(labels, [group.best for group in labels.findings.groups])
    tables = [probabilities] * bool(probabilities.lines)
    if (result := answer(labels)) is None:
        return {"sentences": [], "tables": tables, "picture": None, "means": None}
    asked = (answers for answers in labels.findings.answers.values() if not isinstance(answers, str))
    wide, narrow = (picture(partial(answer_sheet, labels, result.estimates, narrow=n), labels) for n in (False, True))
    means = cache(partial(means_sheet, labels, result.curves))
    wide_means = picture(means, labels) if result.curves else None
    narrow_means = wide_means and picture(lambda: replace(means(), columns=1, width=PHONE_WIDTH, height=2.4), labels)
    return {
        "sentences": result.sentences,
        "tables": [result.table, *tables, *(text for each in asked for text in effect_verdicts(labels, each))],
        "picture": wide and narrow and replace(wide, narrow=True, phone_address=narrow.address),
        "means": wide_means and narrow_means and replace(wide_means, phone_address=narrow_means.address),
    }


def _model_section(labels: Labels, groups: list[Group], as_fit: Callable[[Posterior], object]) -> dict[str, Any]:
    """The statements that all the priors share are given once."""
    problem = groups[0].problem
    shared, specific = shared_and_specific([group.problem.declaration for group in groups])
    priors = [
        (labels.prior(group), Markup(equations_html(equations)))
        for group, equations in zip(groups, specific, strict=True)
    ]
    case = case_of(problem)
    data = problem.data
    return {
        "name": groups[0].model,
        "question": question_of(problem, labels.findings.questions),
        "background": case.text if case else "",
        "pictures": [
            _case_picture(title, draw(as_fit(groups[0].best)))
            for title, draw in (case.pictures if case else {}).items()
        ],
        "statements": Markup("" if problem.bare else equations_html(shared.equations)),
        "priors": priors if any(specific) else [],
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
