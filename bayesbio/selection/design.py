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
    """The design matrix and the outcome, for the rows that have an outcome. Each column of `x` has mean 0 and SD 1."""

    problem: Problem
    family: str
    link: str
    terms: tuple[str, ...]
    parameters: tuple[str, ...]  # of the problem: the intercept, then each term's
    columns: tuple[str, ...]
    term_of: Array  # the number of the term to which each column belongs
    within: Array  # [i, j] is true if term j is marginal to term i, as a is to a:b
    x: Array
    centres: Array
    sds: Array
    y: Array  # a normal outcome is on the scale of the linear predictor, minus the offset
    trials: Array
    offset: Array

    @property
    def normal(self) -> bool:
        return self.link == "identity"

    @cached_property
    def widths(self) -> Array:
        """The number of columns of each term."""
        return np.bincount(self.term_of)

    def mask(self, terms: Sequence[str]) -> Array:
        """A flag for each candidate, which is true for the named terms."""
        positions = {term.replace(" ", ""): position for position, term in enumerate(self.terms)}
        wanted = [terms] if isinstance(terms, str) else list(terms)
        if absent := [term for term in wanted if term.replace(" ", "") not in positions]:
            raise unknown("term", absent[0], self.terms)
        return np.isin(np.arange(len(self.terms)), [positions[term.replace(" ", "")] for term in wanted])

    def named(self, mask: Array) -> tuple[str, ...]:
        return tuple(term for term, present in zip(self.terms, mask, strict=True) if present)


def design_of(model: ModelLike, options: DataOptions) -> Design:
    name = model if isinstance(model, str) and "~" in model else ""
    subject = subject_of(_expand_dot(name, options) if name else model, options.encoding).read_as(options)
    if not isinstance(formula_model := subject.model, FormulaModel) or formula_model.formula is None:
        raise InputError(f'Selection needs a plain formula, such as "y ~ age + bmi", which {subject.name} is not.')
    formula = formula_model.formula
    terms = expand(formula_model.formula.right)
    if formula.link not in LINKS.get(formula.family, ()):
        raise InputError(
            f"Selection takes the normal, lognormal, binomial and Poisson families with their usual links, not the "
            f"{formula.family} with the {formula.link} link."
        )
    if any(
        statement.target.name == formula.outcome and statement not in formula_model.declaration.statements
        for statement in formula_model.as_read.statements
    ):
        raise InputError("Selection takes its likelihood from the formula's family, and this one has been replaced.")
    if any(
        isinstance(statement, Draw) and statement.censored != (None, None)
        for statement in formula_model.declaration.statements
    ):
        raise InputError("Selection cannot take a censored outcome.")
    if unsupported := [part for part, *_ in terms.products if is_grouped(part) or part.calls("s")]:
        raise InputError(f"Selection is among fixed effects, so it cannot take the term {unsupported[0]}.")
    products = [product for product in terms.products if not product[0].calls("offset")]
    if not terms.intercept or not products:
        raise InputError("Selection needs an intercept, which every model keeps, and at least one candidate.")
    # The formula's own priors play no part, and its defaults would refuse more columns than rows.
    flat_model = model_of(replace(formula, priors={}, coefficients=dist.Flat()))
    flat_subject = replace(subject, name=" ".join(name.split()) or subject.name, model=flat_model, formula="")
    case = flat_subject.case and replace(flat_subject.case, priors={"declared": {}})
    problem = replace(flat_subject, case=case).problem(None, replace(options, family=None, link=None))
    within = np.array([[set(part) < set(product) for part in products] for product in products])
    return _design_matrix(problem, formula, tuple(":".join(map(str, product)) for product in products), within)


def _expand_dot(text: str, options: DataOptions) -> str:
    """`.` stands for every column that neither the left of the formula nor an offset uses."""
    left, _, right = text.partition("~")
    parts = right.split("`")  # every other part is a quoted name
    if not any(map(_DOT.search, parts[::2])):
        return text

    def with_terms(terms: str) -> str:
        expanded = (part if position % 2 else _DOT.sub(lambda _: terms, part) for position, part in enumerate(parts))
        return f"{left}~{'`'.join(expanded)}"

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
    return [node] if node.calls("offset") else [offset for part in node.parts for offset in _offsets(part)]


def _design_matrix(problem: Problem, formula: Formula, terms: tuple[str, ...], within: Array) -> Design:
    """The predictor is linear, so each column is its change when one coefficient goes from 0 to 1."""
    bound = problem.bound
    variables = problem.declaration.variables
    parameters = tuple(variable.name for variable in variables if variable.role == "parameter")[: len(terms) + 1]
    keys = [element_keys(bound, name) for name in parameters]
    ends = np.cumsum([len(term_keys) for term_keys in keys])
    state = dict(zip(parameters, np.split(np.eye(ends[-1] + 1)[:, 1:], ends[:-1], axis=1), strict=True))
    predictor = next(v.name for v in variables if v.dims == (ROW,) and v.role in ("prepared", "derived"))
    predictions = Draws(bound, state, ends[-1] + 1).shown(predictor)
    y = problem.inputs.values[formula.outcome]
    trials = np.ones(predictions.shape[1])
    if formula.trials:
        builder = Builder(replace(formula, coefficients=dist.Flat()), problem.inputs)
        trials = builder.variables.values(builder.trials, "The trials")  # type: ignore[arg-type]
    rows = ~np.isnan(y) & (trials > 0)
    y = y[rows]
    trials = trials[rows]
    offset = predictions[0, rows]
    x = (predictions[2:, rows] - predictions[0, rows]).T
    if formula.link == "identity":
        y = (np.log(y) if formula.family == "lognormal" else y) - offset
        offset = np.zeros(len(y))
    if len(y) < 4 or not np.ptp(y / trials):
        raise InputError(f"Selection needs at least four values of {formula.outcome}, and not all the same.")
    term_labels = [term.strip("`") if term.count("`") == 2 and ":" not in term else term for term in terms]
    columns = [
        label + key[len(name) :]
        for label, name, term_keys in zip(term_labels, parameters[1:], keys[1:], strict=True)
        for key in term_keys
    ]
    centres = x.mean(axis=0)
    sds = x.std(axis=0, ddof=1)
    if len(constant := np.flatnonzero(sds <= 1e-12 * abs(centres))):
        raise InputError(f"{columns[constant[0]]} is the same in every row with an outcome. Drop the term.")
    term_of = np.repeat(np.arange(len(terms)), np.diff(ends))
    return Design(
        problem=problem,
        family=formula.family,
        link=formula.link,
        terms=tuple(term_labels),
        parameters=parameters,
        columns=tuple(columns),
        term_of=term_of,
        within=within,
        x=(x - centres) / sds,
        centres=centres,
        sds=sds,
        y=y,
        trials=trials,
        offset=offset,
    )
