"""A formula and its data, as an outcome and the columns of each candidate term."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data import read
from ..data.dataset import fold
from ..errors import InputError, unknown
from ..frontends.formulas import FormulaModel, model_of
from ..frontends.formulas.building import Builder, Formula
from ..frontends.formulas.syntax import Node, names_in, parse
from ..frontends.formulas.terms import expand, is_grouped
from ..inference.problem import Problem
from ..inference.quantities import Draws, element_keys
from ..model.builder import dist
from ..model.ir.statements import ROW, Draw
from ..numerics.arrays import Array
from ..registry.resolve import DataOptions, ModelLike, subject_of

LINKS: dict[str, tuple[str, ...]] = {"normal": ("identity",), "lognormal": ("identity",), "poisson": ("log",)}
LINKS["binomial"] = ("logit", "probit", "cloglog")
_DOT = re.compile(r"(?<![\w.`])\.(?![\w.`])")


@dataclass(frozen=True, eq=False)
class Design:
    """Only rows with an outcome. `x` is centred, and each column has SD 1."""

    problem: Problem
    family: str
    link: str
    terms: tuple[str, ...]
    parameters: tuple[str, ...]  # of the problem: the intercept, then each term's
    columns: tuple[str, ...]
    term_of: Array  # each column's
    within: Array  # whether the column's term is a part of the row's, as a is of a:b
    x: Array
    centres: Array
    sds: Array
    y: Array  # a normal outcome is on the scale of the predictor, less the offset
    trials: Array
    offset: Array

    @property
    def normal(self) -> bool:
        return self.link == "identity"

    @cached_property
    def widths(self) -> Array:
        return np.bincount(self.term_of)

    def mask(self, terms: Sequence[str]) -> Array:
        places = {term.replace(" ", ""): place for place, term in enumerate(self.terms)}
        wanted = [terms] if isinstance(terms, str) else list(terms)
        if absent := [term for term in wanted if term.replace(" ", "") not in places]:
            raise unknown("term", absent[0], self.terms)
        return np.isin(np.arange(len(self.terms)), [places[term.replace(" ", "")] for term in wanted])

    def named(self, mask: Array) -> tuple[str, ...]:
        return tuple(term for term, present in zip(self.terms, mask, strict=True) if present)


def design_of(model: ModelLike, options: DataOptions) -> Design:
    name = model if isinstance(model, str) and "~" in model else ""
    subject = subject_of(_without_dot(name, options) if name else model, options.encoding).read_as(options)
    if not isinstance(own := subject.model, FormulaModel) or own.formula is None:
        raise InputError(f'Selection needs a plain formula, such as "y ~ age + bmi", which {subject.name} is not.')
    formula, terms = own.formula, expand(own.formula.right)
    if formula.link not in LINKS.get(formula.family, ()):
        raise InputError(
            f"Selection takes the normal, lognormal, binomial and Poisson families with their usual links, not the "
            f"{formula.family} with the {formula.link} link."
        )
    if any(s.target.name == formula.outcome and s not in own.declaration.statements for s in own.as_read.statements):
        raise InputError("Selection takes its likelihood from the formula's family, and this one has been replaced.")
    if any(isinstance(s, Draw) and s.censored != (None, None) for s in own.declaration.statements):
        raise InputError("Selection cannot take a censored outcome.")
    if odd := [part for part, *_ in terms.products if is_grouped(part) or part.calls("s")]:
        raise InputError(f"Selection is among fixed effects, so it cannot take the term {odd[0]}.")
    products = [product for product in terms.products if not product[0].calls("offset")]
    if not terms.intercept or not products:
        raise InputError("Selection needs an intercept, which every model keeps, and at least one candidate.")
    # The formula's own priors play no part, and its defaults would refuse more columns than rows.
    plain = model_of(replace(formula, priors={}, coefficients=dist.Flat()))
    bare = replace(subject, name=" ".join(name.split()) or subject.name, model=plain, formula="")
    case = bare.case and replace(bare.case, priors={"declared": {}})
    problem = replace(bare, case=case).problem(None, replace(options, family=None, link=None))
    within = np.array([[set(part) < set(whole) for part in products] for whole in products])
    return _evaluated(problem, formula, tuple(":".join(map(str, product)) for product in products), within)


def _without_dot(text: str, options: DataOptions) -> str:
    """`.` stands for every column that neither the left of the formula nor an offset uses."""
    left, _, right = text.partition("~")
    parts = right.split("`")  # every other part is a quoted name
    if not any(map(_DOT.search, parts[::2])):
        return text

    def with_terms(terms: str) -> str:
        own = (part if at % 2 else _DOT.sub(lambda _: terms, part) for at, part in enumerate(parts))
        return f"{left}~{'`'.join(own)}"

    sources = list(options.data) if isinstance(options.data, list | tuple) else [options.data]
    if len(sources) != 1 or sources[0] is None or (table := read(sources[0], encoding=options.encoding)).rows is None:  # type: ignore[arg-type]
        raise InputError("The . of a formula stands for the other columns of one table. Give one as the data.")
    outcome, predictor = parse(with_terms("others"))
    used = outcome, *_offsets(predictor)
    taken = {fold(options.columns.get(name, name)) for node in used for name in names_in(node)}
    others = " + ".join(f"`{name}`" for name in table if fold(name) not in taken)
    if not others:
        raise InputError("The . of a formula stands for the table's other columns, and there are none.")
    return with_terms(f"({others})")


def _offsets(node: Node) -> list[Node]:
    return [node] if node.calls("offset") else [own for part in node.parts for own in _offsets(part)]


def _evaluated(problem: Problem, formula: Formula, terms: tuple[str, ...], within: Array) -> Design:
    """The predictor is linear, so each column is its change when one coefficient goes from 0 to 1."""
    bound, variables = problem.bound, problem.declaration.variables
    parameters = tuple(variable.name for variable in variables if variable.role == "parameter")[: len(terms) + 1]
    keys = [element_keys(bound, name) for name in parameters]
    ends = np.cumsum([len(own) for own in keys])
    state = dict(zip(parameters, np.split(np.eye(ends[-1] + 1)[:, 1:], ends[:-1], axis=1), strict=True))
    predictor = next(v.name for v in variables if v.dims == (ROW,) and v.role in ("prepared", "derived"))
    values = Draws(bound, state, ends[-1] + 1).shown(predictor)
    y, trials = problem.inputs.values[formula.outcome], np.ones(values.shape[1])
    if formula.trials:
        reader = Builder(replace(formula, coefficients=dist.Flat()), problem.inputs)
        trials = reader.variables.values(reader.trials, "The trials")  # type: ignore[arg-type]
    rows = ~np.isnan(y) & (trials > 0)
    y, trials, offset, x = y[rows], trials[rows], values[0, rows], (values[2:, rows] - values[0, rows]).T
    if formula.link == "identity":
        y, offset = (np.log(y) if formula.family == "lognormal" else y) - offset, np.zeros(len(y))
    if len(y) < 4 or not np.ptp(y / trials):
        raise InputError(f"Selection needs at least four values of {formula.outcome}, and not all the same.")
    titles = [term.strip("`") if term.count("`") == 2 and ":" not in term else term for term in terms]
    columns = [
        title + key[len(name) :]
        for title, name, own in zip(titles, parameters[1:], keys[1:], strict=True)
        for key in own
    ]
    centres, sds = x.mean(axis=0), x.std(axis=0, ddof=1)
    if len(constant := np.flatnonzero(sds <= 1e-12 * abs(centres))):
        raise InputError(f"{columns[constant[0]]} is the same in every row with an outcome. Drop the term.")
    term_of = np.repeat(np.arange(len(terms)), np.diff(ends))
    about = problem, formula.family, formula.link, tuple(titles), parameters, tuple(columns), term_of, within
    return Design(*about, (x - centres) / sds, centres, sds, y, trials, offset)
