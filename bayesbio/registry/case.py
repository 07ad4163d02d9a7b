"""A case study: a question, a model with its named priors and variants, and its data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from ..errors import unknown
from ..model.binding.graphs import reachable
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.ir.expressions import names_read
from ..model.ir.statements import Declaration, Define, Draw, Factor, Statement
from .figures import Computed, Figure

if TYPE_CHECKING:
    from pathlib import Path

    from ..data import Source

type Origin = Literal["real", "fictive", "surrogate", "simulated"]
type Priors = Mapping[str, Mapping[str, Dist]]
type Pictures = Mapping[str, Callable[[Any], Any]]  # by caption: from a `Fit` to a matplotlib figure
type Later[T] = T | Callable[[], T]  # a function puts off the work until it is needed, so that listing stays quick


def now[T](value: Later[T]) -> T:
    return value() if callable(value) else value


@dataclass(frozen=True, kw_only=True, eq=False)
class Data:
    """A case's data, and where they come from.

    A surrogate has the sufficient statistics of data that cannot be shipped. It gives their posterior exactly, under
    any prior, for the likelihoods of the models in `exact_for`; for any other it is only simulated data.
    """

    values: Later[Source]
    origin: Origin
    source: str
    exact_for: Sequence[Later[Model]] = ()
    book_file: str = ""  # the real data, among the book's companion files
    book_columns: Mapping[str, str] = field(default_factory=dict)
    book_reader: Callable[[Path], Source | list[Path]] | None = None  # if that file needs more than its columns renamed
    map: Later[Source] | None = None  # which also goes with the user's data, unless they bring their own
    book_rows: int | None = None  # only this many of that file's first rows

    def origin_under(self, declaration: Declaration) -> Origin:
        exact = any(_likelihood(now(model).declaration) == _likelihood(declaration) for model in self.exact_for)
        return "simulated" if self.origin == "surrogate" and not exact else self.origin


def _likelihood(declaration: Declaration) -> list[Statement]:
    """The statements through which the data enter a model."""
    given = {
        variable.name for variable in declaration.variables if variable.role in ("data", "index", "observed", "node")
    }
    statements = declaration.statements
    definitions = {s.target.name: names_read(s.expr) for s in statements if isinstance(s, Define)}
    users = {
        name: [user for user, reads in definitions.items() if name in reads] for name in given | definitions.keys()
    }
    with_data = reachable(given, users)
    return [
        s
        for s in statements
        if isinstance(s, Draw | Factor | Define) and names_read(s.target, *s.expressions()) & with_data
    ]


@dataclass(frozen=True, kw_only=True, eq=False)
class Variant:
    """What differs from the case itself."""

    description: str = ""
    model: Later[Model] | None = None
    data: Data | None = None
    priors: Later[Priors] | None = None
    pictures: Pictures | None = None
    text: str = ""
    hard: str = ""  # why its posterior is known not to converge at the default settings


class _BuiltOnUse:
    """A field that is given a model, or a function that builds one, and always holds the model."""

    def __get__(self, case: object, owner: type) -> Model:
        if case is None:
            raise AttributeError("model")  # so that the field has no default
        built: Model = now(vars(case)["model"])
        vars(case)["model"] = built
        return built

    def __set__(self, case: object, model: Later[Model]) -> None:
        vars(case)["model"] = model


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """The first prior is the default, and the case's bare name means its first variant."""

    name: str
    question: str
    model: _BuiltOnUse = _BuiltOnUse()
    data: Data
    priors: Priors = field(default_factory=lambda: {"declared": {}})
    variants: Mapping[str, Variant | Model] = field(default_factory=dict)
    figures: Later[Sequence[Figure | Computed]] = ()
    text: str = ""
    pictures: Pictures = field(default_factory=dict)  # for the report
    hard: str = ""
    examples: Mapping[str, str] = field(default_factory=dict)  # the command or call for a published example
    omitted: Mapping[str, str] = field(default_factory=dict)  # why an example, or a part of it, has none

    def variant(self, name: str | None = None) -> tuple[Model, Data]:
        own = self.only(name)
        return own.model, own.data

    def only(self, variant: str | None) -> Case:
        """The case with just that variant."""
        if variant is not None and variant not in self.variants:
            raise unknown(f"variant of {self.name}", variant, self.variants)
        chosen = self.variants[variant] if variant else next(iter(self.variants.values()), Variant())
        own = Variant(model=chosen) if isinstance(chosen, Model) else chosen
        return replace(
            self,
            name=f"{self.name}/{variant}" if variant else self.name,
            model=now(own.model or self.model),
            data=own.data or self.data,
            priors=now(own.priors or self.priors),
            pictures=self.pictures if own.pictures is None else own.pictures,
            text=own.text or self.text,
            hard=own.hard or self.hard,
            variants={},
        )

    def __repr__(self) -> str:
        return f"{self.name}: {self.question}\n{self.variant()[0]!r}"

    def _repr_html_(self) -> str:
        from html import escape

        model, data = self.variant()
        default = next(iter(self.only(None).priors.values()))
        facts = {"Priors": ", ".join(self.priors), "Variants": ", ".join(self.variants)}
        facts[f"Data ({data.origin_under(model.declaration)})"] = data.source
        return (
            model.with_priors(default).copy(f"{self.name}: {self.question}")._repr_html_()
            + f"<p>{escape(self.text)}</p>"
            + "".join(f"<p><b>{title}:</b> {escape(text)}</p>" for title, text in facts.items() if text)
        )
