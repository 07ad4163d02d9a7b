"""Writes the pages that follow from the code: `uv run python docs/generate.py`."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from bayesbio.backends.numpyro.emitter import DISTRIBUTIONS as NUMPYRO
from bayesbio.backends.pymc.emitter import DISTRIBUTIONS as PYMC
from bayesbio.backends.stan.spelling import DENSITIES as STAN

import bayesbio as bb
from bayesbio.frontends.bugs.distributions import DISTRIBUTIONS as BUGS
from bayesbio.model.ir.expressions import Ref
from bayesbio.model.ir.notation import describe
from bayesbio.model.tables.densities import SPELLINGS
from bayesbio.registry.case import now

NOTICE = "<!-- Written by docs/generate.py. -->"
ROMAN = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI"]
NOTES = "notes:"
TOOLBOXES = ("priors", "teaching", "fields.bioassay", "fields.measurement", "fields.survival")
TOOLBOXES += ("fields.longitudinal", "fields.spatial")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def paragraph(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), 120, break_on_hyphens=False, break_long_words=False)


def is_of_the_notes(example: str) -> bool:
    """Their figures go by section. The book numbers its examples in that way only from chapter 12."""
    return example.startswith(NOTES) or bool(re.match(r"\d\.", example))


def place(example: str) -> tuple[int, bool, list[int], str]:
    """The chapter comes first. The notes follow the book."""
    if is_of_the_notes(example):
        return 99, False, [], example
    numeral, numbers = example.partition(".")[0], [int(digits) for digits in re.findall(r"\d+", example)]
    if numeral in ROMAN:
        return ROMAN.index(numeral) + 1, False, numbers, example
    return numbers[0], True, numbers, example


def examples() -> Iterator[str]:
    yield "# The book's examples"
    yield paragraph(
        """The command or call for each example of Lesaffre & Lawson's *Bayesian Biostatistics* and of Farrow's notes,
        or why it has none. `bayesbio verify CASE` checks the values that are counted here; see [Cases](cases.md)."""
    )
    rows: dict[int, list[tuple[Any, list[str]]]] = {}
    for case in bb.cases():
        checked = [figure.example for figure in now(case.figures)]
        for example in dict.fromkeys((*case.examples, *case.omitted)):
            command, reason = case.examples.get(example), case.omitted.get(example)
            how = " ".join(filter(None, (command and f"`{command}`", reason)))
            count = checked.count(example) + checked.count(example.removeprefix(NOTES)) * example.startswith(NOTES)
            cells = [example.removeprefix(NOTES), case.name * bool(command or count), str(count or ""), how]
            rows.setdefault(place(example)[0], []).append((place(example), cells))
    for chapter, chapter_rows in sorted(rows.items()):
        yield "## Farrow's notes" if chapter == 99 else f"## Chapter {chapter}"
        yield table(["Example", "Case", "Values", "How"], (cells for _, cells in sorted(chapter_rows)))


def errata() -> Iterator[str]:
    yield "# Errata"
    yield "Printed values that we find to be wrong. `bayesbio verify` checks each right value."
    wrong = [(figure, case.name) for case in bb.cases() for figure in now(case.figures) if figure.erratum]
    reasons: dict[tuple[str, str, str], list[str]] = {}
    for figure, name in sorted(wrong, key=lambda pair: place(pair[0].example)):
        assert figure.erratum
        corrections = f"{figure.title.partition(';')[0]}: {figure.published} should be {figure.erratum.right}"
        source = "Notes " * is_of_the_notes(figure.example) + figure.example.removeprefix(NOTES)
        reasons.setdefault((source, name, figure.erratum.why), []).append(corrections)
    yield table(
        ["Example", "Case", "Value", "Why"],
        ([example, name, "; ".join(corrections), why] for (example, name, why), corrections in reasons.items()),
    )


def gallery() -> Iterator[str]:
    yield "# Gallery of cases"
    yield paragraph(
        """`bayesbio show CASE` prints a case's model, and `bayesbio run CASE --report page.html` fits it and draws its
        plots. The bare name means the first variant."""
    )
    for case in bb.cases():
        yield f"## {case.name}"
        yield paragraph(f"**{case.question}** {case.text}")
        yield paragraph(f"Data ({case.data.origin}): {case.data.source}")
        if len(case.priors) > 1:
            yield paragraph(f"Priors: {', '.join(f'`{name}`' for name in case.priors)}.")
        lines = []
        for name, variant in case.variants.items():
            details = variant if isinstance(variant, bb.Variant) else bb.Variant()
            facts = [
                details.description,
                details.data and details.data.origin != case.data.origin and f"Data: {details.data.origin}.",
            ]
            facts.append(
                (hard := details.hard or case.hard) and f"**Does not converge at the default settings.** {hard}"
            )
            lines.append(f"- `{case.name}/{name}`" + "".join(f" {fact}" for fact in facts if fact))
        yield from ["\n".join(lines)] * bool(lines)
        if case.hard and not lines:
            yield paragraph(f"**Does not converge at the default settings.** {case.hard}")


def distributions() -> Iterator[str]:
    yield "# Distributions on each engine"
    yield paragraph(
        """Each way to write a distribution is converted once, to the form in the second column, and each engine gets
        that form. A dash means that bayesbio prints its own log density, because the engine has none or loses digits
        in the tails. [Models](models.md#distributions) explains the arguments."""
    )
    in_bugs: dict[tuple[str, frozenset[str]], str] = {}
    for name, (family, *keywords) in BUGS.items():
        in_bugs.setdefault((family, frozenset(keywords)), f"`{name}({', '.join(keywords)})`")
    rows = []
    for name, spellings in SPELLINGS.items():
        for spelling in spellings if hasattr(bb.dist, name) and name not in ("Kernel", "Mixture") else ():
            family, keywords = spelling.family, [word for word in spelling.keywords if word != "first"]
            scalar = spelling.convert and not any(domain.rank for domain in spelling.keywords.values())
            values = spelling.convert(*map(Ref, spelling.keywords)) if scalar and spelling.convert else ()
            texts = [f"{value:g}" if isinstance(value, int | float) else describe(value) for value in values]
            given = [f"{word}={text}" for word, text in zip(family.parameters, texts, strict=False)]
            forms = (PYMC.get(family.key), NUMPYRO.get(family.key), STAN.get(family.key, "").replace("{count}", ""))
            rows.append(
                [
                    f"`{name}({', '.join(keywords)})`",
                    f"`{family.name}({', '.join(given or family.parameters)})`" if spelling.convert else "The same",
                    *(f"`{re.sub('[{}]', '', form)}`" if form else "-" for form in forms),
                    in_bugs.get((name, frozenset(keywords)), ""),
                ]
            )
    yield table(["bayesbio", "Converted to", "PyMC", "NumPyro", "Stan", "BUGS"], rows)


def _entry(name: str, thing: Any) -> str:
    signature = ""
    if callable(thing) and not (inspect.isclass(thing) and issubclass(thing, Exception)):
        parameters = [
            parameter.replace(
                annotation=parameter.empty, default=parameter.default if "<" not in repr(parameter.default) else ...
            )
            if parameter.default is not parameter.empty
            else parameter.replace(annotation=parameter.empty)
            for word, parameter in inspect.signature(thing).parameters.items()
            if word not in ("self", "cls") and not word.startswith("_")
        ]
        signature = str(inspect.Signature(parameters)).replace("Ellipsis", "...")
    about = (thing.__doc__ or "").strip().split("\n\n")[0]
    return f"- `{name}{signature}`" + f": {' '.join(about.split())}" * bool(about and "(" not in about.split()[0])


def _public(module: ModuleType) -> list[tuple[str, Any]]:
    defined = [name for name, thing in vars(module).items() if getattr(thing, "__module__", "") == module.__name__]
    names = (name for name in getattr(module, "__all__", defined) if not name.startswith("_"))
    return [(name, thing) for name in sorted(names, key=str.lower) if callable(thing := getattr(module, name))]


def reference() -> Iterator[str]:
    yield "# Python reference"
    yield "Every public call. `help()` has the types, and [Python](python.md) is the introduction."
    for module in (bb, *(import_module(f"bayesbio.{name}") for name in TOOLBOXES)):
        yield f"## {module.__name__}"
        yield "\n".join(_entry(name, thing) for name, thing in _public(module))
    for kind in (bb.Model, bb.Fit, bb.Comparison):
        yield f"## Methods of {kind.__name__}"
        methods = inspect.getmembers(kind, inspect.isfunction)
        ours = (pair for pair in methods if pair[1].__doc__ and ".inference." not in pair[1].__module__)
        yield "\n".join(_entry(name, thing) for name, thing in ours if not name.startswith("_"))


def pages() -> dict[Path, str]:
    return {
        Path(__file__).with_name(f"{page.__name__}.md"): "\n\n".join([*page(), NOTICE]) + "\n"
        for page in (examples, errata, gallery, distributions, reference)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
