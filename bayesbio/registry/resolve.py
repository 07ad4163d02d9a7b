"""From what a user names (a case, a file or a model; a prior; data) to a `Problem`."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from ..data import Loaded, Source, load, with_encoding
from ..data.dataset import fold
from ..errors import InputError, unknown
from ..frontends.files import read_model
from ..frontends.habits import respelt
from ..inference.problem import Problem, Provenance
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.inputs import AREA_OF_ROW, Inputs
from ..model.ir.expressions import names_read
from ..model.ir.statements import Declaration
from ..model.lowering.expansion import expand
from .case import Case, Data, now
from .catalogue import case_names, find_case
from .roles import Roles, without_blank_outcomes

BOOK_DATA = "BAYESBIO_BOOK_DATA"

type ModelLike = str | os.PathLike[str] | Model | Case
type Revision = Callable[[Declaration, Inputs], Inputs]
type PriorLike = str | Mapping[str, Dist]

_CAVEATS = {
    "surrogate": (
        "Surrogate data: made to have the published sufficient statistics, so the posterior is that of the real data."
    ),
    "simulated": "Simulated data: the results say nothing about the real study.",
}


@dataclass(frozen=True)
class DataOptions:
    data: Source | Data | Sequence[Source] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)
    book_data: str | os.PathLike[str] | None = None
    family: str | None = None
    link: str | None = None
    coefficients: Dist | None = None
    encoding: str | None = None
    distinct: str | Sequence[str] = ()
    needs_outcomes: bool = True  # otherwise nobody expects the outcomes to be observed

    @property
    def has_data(self) -> bool:
        return bool(self.data) if isinstance(self.data, list | tuple) else self.data is not None


@dataclass(frozen=True)
class Subject:
    """A model as the user named it, before a prior and data are chosen."""

    name: str
    model: Model
    case: Case | None = None
    data: Data | None = None
    formula: str = ""  # if the model was named by its text
    formula_arguments: Mapping[str, Any] = field(default_factory=dict)  # with which that text was read

    def read_as(self, options: DataOptions, prior: PriorLike | None = None) -> "Subject":
        """With a formula read under the options' family, link and prior for the coefficients.

        A prior for a name that the formula does not yet have as a parameter goes to the formula too: one for
        `sigma2` makes the variance the parameter, in place of the SD.
        """
        offered = {"family": options.family, "link": options.link, "coefficients": options.coefficients}
        arguments = {name: value for name, value in offered.items() if value is not None}
        if not self.formula:
            if arguments:
                what = "A family or link" if arguments.keys() - {"coefficients"} else "coefficients="
                raise InputError(f'{what} goes with a formula, such as "y ~ x", which {self.name} is not.')
            return self
        subject = self._reread(arguments)
        parameters = {variable.name for variable in subject.model.declaration.variables if variable.role == "parameter"}
        for name, distribution in prior.items() if isinstance(prior, Mapping) else ():
            formula_priors = subject.formula_arguments.get("priors", {})
            if name not in parameters and name not in formula_priors:
                with suppress(InputError):  # the data may yet bring that parameter; `with_prior` refuses it if not
                    subject = subject._reread({"priors": {**formula_priors, name: distribution}})
        return subject

    def _reread(self, arguments: Mapping[str, Any]) -> "Subject":
        if all(self.formula_arguments.get(name) is value for name, value in arguments.items()):
            return self
        return _of_formula(self.formula, **{**self.formula_arguments, **arguments})

    def with_prior(self, prior: PriorLike | None) -> tuple[str, Model]:
        """The prior's name, and the model under it. A user's prior changes only the parameters that it names."""
        named_priors = self.case.priors if self.case else {"declared": {}}
        default = next(iter(named_priors))
        if prior is None or (isinstance(prior, str) and "~" not in prior):
            if (name := prior or default) not in named_priors:
                advice = respelt(name, self.model.declaration)
                raise InputError(advice) if advice else unknown("prior", name, named_priors)
            return name, self.model.with_priors(named_priors[name])
        model = self.model.with_priors(named_priors[default])
        if not isinstance(prior, str):
            return "; ".join(f"{name} ~ {distribution!r}" for name, distribution in prior.items()), model.with_priors(
                prior
            )
        from ..frontends.queries import parse_priors
        from ..priors.text import MAKERS

        return prior.strip(), model.with_priors(parse_priors(prior, model, MAKERS))

    def problem(self, prior: PriorLike | None, options: DataOptions, revise: Revision | None = None) -> Problem:
        """Join the model to its prior and data, and refuse bad input. `revise` may first change the inputs."""
        if (subject := self.read_as(options, prior)) is not self:
            return subject.problem(prior, options, revise)
        _, model = self.with_prior(None if self.model.provisional and not self.case else prior)
        if self.data is None and not options.has_data:
            options = replace(options, data=self.model.attached_data())
        inputs, provenance, loaded = _read_data(model, self.data, options)
        provisional = expand(model.declaration)
        roles = Roles(provisional, loaded)
        roles.refuse_initial_values()
        inputs = without_blank_outcomes(inputs, provisional, options.values)
        inputs = revise(provisional, inputs) if revise else inputs
        prior_name, model = replace(self, model=self.model.suited_to(inputs)).with_prior(prior)
        if loaded.map_mismatch and not _finds_areas_by_label(model.declaration):
            raise InputError(loaded.map_mismatch)
        provenance = replace(provenance, notes=(*provenance.notes, *roles.notes()))
        problem = Problem(
            self.name, model.declaration, inputs, prior_name, self.case.question if self.case else "", provenance
        )
        bound = problem.bound
        if options.needs_outcomes:
            roles.refuse_misnamed_outcome(bound)
        return problem


def _finds_areas_by_label(declaration: Declaration) -> bool:
    """Otherwise the first row is the map's first area, and so on."""
    return any(
        statement.target.name == AREA_OF_ROW and names_read(*statement.expressions())
        for statement in declaration.statements
    )


def _of_formula(text: str, **arguments: Any) -> Subject:
    """An outcome such as `Surv(time, death)` goes to the reader that is registered under its name."""
    from ..frontends.formulas import formula

    readers = entry_points(group="bayesbio.outcomes", name=text.partition("(")[0].strip())
    if readers and arguments.get("link"):
        raise InputError(f"{text.partition('~')[0].strip()} takes a family, but no link.")
    read = next(iter(readers)).load() if readers else formula
    model = read(text, **arguments)
    return Subject(model.name, model, formula=text, formula_arguments=arguments)


def subject_of(model: ModelLike, encoding: str | None = None) -> Subject:
    """Tell a formula from a case's name and from a model file, and read it."""
    if isinstance(model, Model):
        return Subject(model.name, model)
    if isinstance(model, Case):
        return _of_case(model, None)
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"A model is a case's name, a formula, a file, a bayesbio.Model or a Case, not {type(model).__name__}."
        )
    if isinstance(model, str) and "~" in model[1:] and not os.path.isfile(model):  # noqa: PTH113  (any length)
        return _of_formula(model)
    name, _, variant = os.fspath(model).partition("/")
    path = Path(os.path.expanduser(model))  # noqa: PTH111  (an unknown user is no error)
    if isinstance(model, str) and not path.suffix and (name in case_names() or not path.is_file()):
        return _of_case(find_case(name), variant or None)
    from_file = read_model(path, encoding)
    return Subject(path.stem if from_file.name == "model" else from_file.name, from_file)


def _of_case(case: Case, variant: str | None) -> Subject:
    chosen = case.only(variant)
    return Subject(
        chosen.name, chosen.model, replace(case, priors=chosen.priors, question=chosen.question), chosen.data
    )


def _read_data(model: Model, case_data: Data | None, options: DataOptions) -> tuple[Inputs, Provenance, Loaded]:
    """Read the user's data if there are any, else the book's companion file if it is there, else the case's data."""
    given = options.data
    maps = (now(data.map) for data in (given, case_data) if isinstance(data, Data) and data.map is not None)
    default_map = next(maps, None)
    sourced = given if isinstance(given, Data) else None if options.has_data else case_data  # data with a stated origin
    columns = dict(options.columns)
    row_limit = None
    origin = "user"
    source = ""
    if sourced is None:
        sources = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    elif path := _book_file(sourced, options):
        book_sources = sourced.book_reader(path) if sourced.book_reader else path
        sources = list(book_sources) if isinstance(book_sources, list) else [book_sources]
        columns = dict(sourced.book_columns) | columns
        row_limit = sourced.book_rows
        origin = "real"
        source = f"The book's companion file {sourced.book_file}."
    else:
        sources = [now(sourced.values)]
        origin = sourced.origin_under(model.declaration)
        source = sourced.source
    needs = model.needs()
    if not sources and (lacking := [need.name for need in needs if need.required and need.name not in options.values]):
        raise InputError(f"The model needs data for {', '.join(lacking)}. Give a file with --data, or data= in Python.")
    distinct = [options.distinct] if isinstance(options.distinct, str) else options.distinct
    sources = with_encoding(sources, options.encoding)
    loaded = load(sources, needs, columns=columns, overrides=options.values, fallback=default_map, distinct=distinct)  # type: ignore[arg-type]
    inputs = loaded.inputs
    notes = loaded.notes
    description = (
        loaded.description if sourced is None else loaded.description.replace("the given values", "the case's data")
    )
    if row_limit is not None:
        inputs = replace(inputs, values={name: values[:row_limit] for name, values in inputs.values.items()})
        notes += (f"Only the first {row_limit} rows are used.",)
    if sourced is not None and options.values:
        origin = "simulated" if origin == "surrogate" else origin
        source += f" Changed by the user: {', '.join(options.values)}."
    distinct_groups = tuple(
        name for name in inputs.labels if {fold(name), fold(loaded.used[name][0].name)} & set(map(fold, distinct))
    )
    return inputs, Provenance(origin, source, _CAVEATS.get(origin, ""), description, notes, distinct_groups), loaded


def _book_file(data: Data, options: DataOptions) -> Path | None:
    folder = options.book_data or os.environ.get(BOOK_DATA)
    if not folder:
        return None
    if not Path(folder).is_dir():
        raise InputError(f"The folder of the book's data, {os.fspath(folder)}, does not exist.")
    if not data.book_file:
        return None
    files = (path for path in sorted(Path(folder).rglob("*")) if path.name.casefold() == data.book_file.casefold())
    if (book_path := next(files, None)) is None:
        raise InputError(f"This case needs {data.book_file}, which is not in {os.fspath(folder)}.")
    return book_path
