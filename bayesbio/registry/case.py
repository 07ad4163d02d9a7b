"""A case study: a question, a model with its named priors and variants, and its data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from ..analysis.estimand import Estimand
from ..compiler.structure.graph import VariableGraph
from ..errors import unknown
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.ir.expressions import names_read
from ..model.ir.statements import Declaration, Define, Draw, Factor, Statement
from ..model.lowering.expansion import expand
from .figures import Computed, Figure

if TYPE_CHECKING:
    from pathlib import Path

    from ..data import Source

type Origin = Literal["real", "fictive", "surrogate", "simulated"]
type Priors = Mapping[str, Mapping[str, Dist]]
type Pictures = Mapping[str, Callable[[Any], Any]]  # by caption: from a `Fit` to a matplotlib figure
type Later[T] = T | Callable[[], T]  # a function puts off the work until it is needed, so that listing stays quick


def now[T](value: Later[T]) -> T:
    """The value itself, if a function stood for it."""
    return value() if callable(value) else value


@dataclass(frozen=True, kw_only=True, eq=False)
class Data:
    """Data together with a statement of where they come from.

    Surrogate data are made to have the sufficient statistics of data that cannot be distributed. They give the same
    posterior, under any prior, for the likelihoods of the models in `exact_for`. For any other model they are only
    simulated data.

    Parameters
    ----------
    values : DataFrame, dict or path, or a function that returns one
        The data.
    origin : {"real", "fictive", "surrogate", "simulated"}
        Surrogate and simulated data are labelled as such in every result.
    source : str
        The study or publication, with its credit and licence.
    exact_for : list of Model, optional
        The models for which surrogate data give the posterior of the real data.
    book_file : str, optional
        The name of the real data among the book's companion files.
    book_columns : dict of str to str, optional
        The column of that file that holds each of the model's variables.
    book_reader : function, optional
        Reads that file, given its path, if it needs more than its columns renamed.
    map : path or dict, optional
        The neighbours of a spatial model's areas. They also go with a user's data that bring no map.
    book_rows : int, optional
        Use only this many of that file's first rows.

    Examples
    --------
    >>> data = bb.Data(values={"events": 3, "n": 20}, origin="fictive", source="Made up for the class.")
    >>> bb.fit("stroke", data, prior="flat", progress=False).as_prior()
    {'theta': Beta(alpha=4, beta=18)}
    """

    values: Later[Source]
    origin: Origin
    source: str
    exact_for: Sequence[Later[Model]] = ()
    book_file: str = ""
    book_columns: Mapping[str, str] = field(default_factory=dict)
    book_reader: Callable[[Path], Source | list[Path]] | None = None
    map: Later[Source] | None = None
    book_rows: int | None = None

    def origin_under(self, declaration: Declaration) -> Origin:
        """Say what kind of data these are for a given model.

        Parameters
        ----------
        declaration : Declaration
            The model's `declaration`.

        Returns
        -------
        str
            The `origin`. Surrogate data count as "simulated" under a likelihood that they were not made for.

        Examples
        --------
        >>> case = bb.case("stroke")
        >>> data = bb.Data(values={"events": 3, "n": 20}, origin="surrogate", source="Made up for the class.")
        >>> data.origin_under(case.model.declaration)
        'simulated'
        """
        exact = any(_likelihood(now(model).declaration) == _likelihood(declaration) for model in self.exact_for)
        return "simulated" if self.origin == "surrogate" and not exact else self.origin


def _likelihood(declaration: Declaration) -> list[Statement]:
    """The statements through which the data enter a model."""
    given = {
        variable.name for variable in declaration.variables if variable.role in ("data", "index", "observed", "node")
    }
    statements = expand(declaration).statements
    depends_on_data = VariableGraph.of_definitions(statements).descendants(given)
    return [
        statement
        for statement in statements
        if isinstance(statement, Draw | Factor | Define)
        and names_read(statement.target, *statement.expressions()) & depends_on_data
    ]


@dataclass(frozen=True, kw_only=True, eq=False)
class Variant:
    """A variant of a case study. Whatever it does not give is taken from the case.

    Parameters
    ----------
    description : str, optional
        One line that says what differs.
    model : Model, or a function that returns one, optional
        Replaces the case's model.
    data : Data, optional
        Replaces the case's data.
    priors : dict, or a function that returns one, optional
        Replaces the case's named priors.
    pictures : dict of str to function, optional
        Replaces the case's plots.
    text : str, optional
        Replaces the case's background text.
    hard : str, optional
        Why this posterior is known not to converge at the default settings.
    question : str, optional
        What this variant asks, if that is not what the case asks.
    answer : list of Estimand, optional
        Replaces the quantities that answer the question.

    Examples
    --------
    >>> from dataclasses import replace
    >>> pilot = bb.Data(values={"events": 3, "n": 20}, origin="fictive", source="Made up for the class.")
    >>> case = replace(bb.case("stroke"), variants={"pilot": bb.Variant(description="A pilot study.", data=pilot)})
    >>> case.only("pilot").data.origin
    'fictive'
    """

    description: str = ""
    model: Later[Model] | None = None
    data: Data | None = None
    priors: Later[Priors] | None = None
    pictures: Pictures | None = None
    text: str = ""
    hard: str = ""
    question: str = ""
    answer: Sequence[Estimand] | None = None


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
    """A case study: a question, a model with its named priors and variants, the data, and published results.

    Parameters
    ----------
    name : str
        The name by which commands find the case.
    question : str
        What the study asks.
    model : Model, or a function that returns one
        The model. A function is called only when the model is first needed.
    data : Data
        The data, with their origin.
    priors : dict, optional
        Named priors, each a dict of distributions by parameter. The first is the default.
    variants : dict of str to Variant or Model, optional
        Other models or data, by name. The case's name alone means the first variant.
    figures : list of Figure or Computed, or a function that returns one, optional
        The published values that `bb.verify` recomputes.
    text : str, optional
        The background of the study.
    pictures : dict of str to function, optional
        Plots for the report, by caption. Each function takes a `Fit` and returns a matplotlib figure.
    hard : str, optional
        Why the posterior is known not to converge at the default settings.
    examples : dict of str to str, optional
        The command or call that repeats each published example.
    omitted : dict of str to str, optional
        Why a published example, or a part of it, is not repeated.
    answer : list of Estimand, optional
        The quantities that answer the question, with which the report opens. By default, a regression's coefficients
        or the model's main quantities.

    Examples
    --------
    >>> model = bb.Model("coin")
    >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
    >>> heads = model.observe("heads", bb.dist.Binomial(n=20, p=theta), dims=())
    >>> data = bb.Data(values={"heads": 14}, origin="fictive", source="Made up for the class.")
    >>> case = bb.Case(name="coin", question="Is the coin fair?", model=model, data=data)
    >>> bb.fit(case, progress=False).as_prior()
    {'theta': Beta(alpha=15, beta=7)}
    """

    name: str
    question: str
    model: _BuiltOnUse = _BuiltOnUse()
    data: Data
    priors: Priors = field(default_factory=lambda: {"declared": {}})
    variants: Mapping[str, Variant | Model] = field(default_factory=dict)
    figures: Later[Sequence[Figure | Computed]] = ()
    text: str = ""
    pictures: Pictures = field(default_factory=dict)
    hard: str = ""
    examples: Mapping[str, str] = field(default_factory=dict)
    omitted: Mapping[str, str] = field(default_factory=dict)
    answer: Sequence[Estimand] = ()

    def variant(self, name: str | None = None) -> tuple[Model, Data]:
        """Return the model and the data of one variant.

        Parameters
        ----------
        name : str, optional
            The variant. By default, the first.

        Returns
        -------
        tuple of Model and Data
            The variant's model and data, or the case's where the variant has none.

        Examples
        --------
        >>> model, data = bb.case("caries").variant("first-ten")
        >>> isinstance(model, bb.Model)
        True
        """
        case = self.only(name)
        return case.model, case.data

    def only(self, variant: str | None) -> Case:
        """Return one variant as a case in itself.

        Parameters
        ----------
        variant : str or None
            The variant. None means the first.

        Returns
        -------
        Case
            A case with that variant's model, data and priors, and no variants.

        Examples
        --------
        >>> bb.case("caries").only("first-ten").name
        'caries/first-ten'
        """
        if variant is not None and variant not in self.variants:
            raise unknown(f"variant of {self.name}", variant, self.variants)
        chosen = self.variants[variant] if variant else next(iter(self.variants.values()), Variant())
        changes = Variant(model=chosen) if isinstance(chosen, Model) else chosen
        return replace(
            self,
            name=f"{self.name}/{variant}" if variant else self.name,
            model=now(changes.model or self.model),
            data=changes.data or self.data,
            priors=now(changes.priors or self.priors),
            pictures=self.pictures if changes.pictures is None else changes.pictures,
            text=changes.text or self.text,
            hard=changes.hard or self.hard,
            question=changes.question or self.question,
            answer=self.answer if changes.answer is None else changes.answer,
            variants={},
        )

    def __repr__(self) -> str:
        return f"{self.name}: {self.question}\n{self.variant()[0]!r}"

    def _repr_html_(self) -> str:
        from html import escape

        model, data = self.variant()
        default_prior = next(iter(self.only(None).priors.values()))
        facts = {"Priors": ", ".join(self.priors), "Variants": ", ".join(self.variants)}
        facts[f"Data ({data.origin_under(model.declaration)})"] = data.source
        return (
            model.with_priors(default_prior).copy(f"{self.name}: {self.question}")._repr_html_()
            + f"<p>{escape(self.text)}</p>"
            + "".join(f"<p><b>{title}:</b> {escape(text)}</p>" for title, text in facts.items() if text)
        )
