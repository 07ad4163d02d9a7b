"""Which of a model's outcomes a question is about, and its expected value in one row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...compiler.structure.graph import VariableGraph
from ...errors import InputError, unknown
from ...inference.problem import Problem
from ...model.ir.expressions import ONE, Const, Expr, Ref, element, names_read, walk
from ...model.ir.statements import EVENT, Declaration, Define, Distribution, Draw
from ...model.keys import ElementKey
from ...model.lowering.expansion.censoring import LOG_SURVIVAL
from ...model.tables.densities import family_of, log_probability, support
from ...model.tables.functions import exp
from ...model.tables.moments import UNDEFINED, moments
from ...numerics.arrays import Array
from ..bare import require_model
from ..event_times import TIME
from ..forecast.scenario import outcome_names
from ..standardisation.averaging import GRID
from ..standardisation.population import classes_of
from ..standardisation.sample import Sample, Source, by_source
from .question import Question

type Scale = Literal["probability", "positive", "real"]

SURVIVAL = "Surv"  # what the user calls the outcome of a survival model
MARGINAL_MEAN = "visit.mean"  # under autoregressive errors, the mean that is not conditional on the previous error
DROPPED, DROPOUT_ETA = "dropped", "dropout_eta"  # the drop-out indicator of a selection model, and its predictor


@dataclass(frozen=True)
class Outcome:
    name: str
    sample: Sample
    scale: Scale | None  # None for a derived quantity, whose expression must tell
    expected: Mapping[str | None, Expr]  # in one row: the mean or, by label, the probability of each category
    survival: Expr | None = None  # the probability of exceeding the time `GRID`
    trials: Expr = ONE
    words: str = ""  # what the mean is, such as "probability of cured"
    is_survival_model: bool = False


def _reads(declaration: Declaration, observed: set[str]) -> dict[str, set[str]]:
    """For each outcome, all the names that its distribution reads, short of other outcomes' distributions."""
    direct = VariableGraph(declaration.statements).needs
    unobserved = VariableGraph(s for s in declaration.statements if s.target.name not in observed)
    return {name: unobserved.ancestors(direct.get(name, ())) for name in observed}


def _measurements(declaration: Declaration, name: str) -> set[str]:
    """The variables that are centred on `name` itself, as a noisy measurement is on its true value."""
    draws = (s for s in declaration.statements if isinstance(s, Draw))
    return {s.target.name for s in draws for expr in s.expressions() if isinstance(expr, Ref) and expr.name == name}


def time_column(problem: Problem) -> str:
    """The user's name for the time of a survival model."""
    defines = (s for s in problem.declaration.statements if isinstance(s, Define) and s.target.name == TIME)
    return min(names_read(*(define.expr for define in defines)), default="time")


def choose_outcome(problem: Problem, question: Question) -> str:
    """The one that the term acts on, leaving out covariates that have a distribution, and drop-out."""
    require_model(problem)
    declaration = problem.declaration
    is_survival = declaration.variable(TIME) is not None
    drawn = {s.target.name for s in declaration.statements if isinstance(s, Draw)}
    observed = [name for name in outcome_names(problem.bound) if name in drawn]
    if (name := question.outcome) is not None:
        if is_survival and name in (SURVIVAL, time_column(problem)):
            return LOG_SURVIVAL
        derived = (s.target.name for s in declaration.statements if isinstance(s, Define) and s.target.indices)
        if name not in (known := [*observed, *[SURVIVAL] * is_survival, *derived]):
            raise unknown("outcome", name, known)
        return name
    reads = _reads(declaration, set(observed))
    if declaration.variable(DROPOUT_ETA):
        reads.pop(DROPPED, None)
    is_covariate = {name for other, read in reads.items() for name in read if name != other}
    candidates = [name for name in observed if name in reads and name not in is_covariate]
    term = ElementKey(question.term or "").variable
    candidates = [name for name in candidates if term in reads[name]] or candidates
    candidates = [name for name in candidates if name not in _measurements(declaration, term)] or candidates
    if is_survival and (question.times or question.until or not any(not term or term in reads[n] for n in candidates)):
        return LOG_SURVIVAL
    if not candidates:
        raise InputError(
            "The model has no outcome with a distribution, so nothing has an expected value. "
            "Name a quantity that it derives for each row, with outcome= or --outcome."
        )
    if len(candidates) > 1:
        raise InputError(f"The model has the outcomes {', '.join(candidates)}. Name one, with outcome= or --outcome.")
    return candidates[0]


def outcome_of(problem: Problem, name: str) -> Outcome:
    sample = Sample(problem, name)
    if name == LOG_SURVIVAL:
        events = (s for s in problem.declaration.statements if isinstance(s, Define) and s.target.name == EVENT)
        label = min(names_read(*(define.expr for define in events)), default=time_column(problem))
        return Outcome(label, sample, "probability", {}, exp(sample.element), is_survival_model=True)
    if not sample.is_observed(name) and sample.is_defined(name):
        return Outcome(name, sample, None, {None: sample.element}, words=f"mean of {name}")
    sources = sample.sources(sample.element)
    distributions = [source.statement.distribution for source in sources if isinstance(source.statement, Draw)]
    _refuse_trick(problem, name)
    first = distributions[0]
    labels = problem.inputs.labels.get(name, ())

    def in_row(value: Expr | None, *others: Expr | None) -> Expr:
        by_identity = dict(zip((source.identity for source in sources), (value, *others), strict=True))
        return by_source(sources, lambda source: by_identity[source.identity] or UNDEFINED, Const(0))

    scales = {_scale(distribution) for distribution in distributions}
    if len(scales) > 1:
        raise InputError(f"{name} has distributions of different kinds in different rows, so it has no one mean.")
    scale = scales.pop()
    trials = in_row(*(distribution.arguments.get("n", ONE) for distribution in distributions))
    if not sample.is_column(trials):
        raise InputError(
            f"The number of trials of {name} is not data. Name its probability, with outcome= or --outcome."
        )
    if family_of(first).name == "Categorical":
        classes = [classes_of(distribution, sample.constants) for distribution in distributions]
        expected: dict[str | None, Expr] = {
            labels[place] if len(labels) == len(classes[0]) else f"{code:g}": in_row(*(p.get(code) for p in classes))
            for place, code in enumerate(classes[0])
        }
        return Outcome(name, sample, "probability", expected, words=f"probability of {name}")
    means = [_mean(distribution, source) for distribution, source in zip(distributions, sources, strict=True)]
    mean = in_row(*means)
    if problem.declaration.variable(MARGINAL_MEAN):
        mean = Ref(MARGINAL_MEAN, sample.element.indices)
    survival = None
    if scale == "positive" and all(family_of(d).log_survival and not family_of(d).discrete for d in distributions):
        survival = in_row(*(exp(log_probability(distribution, GRID, None)) for distribution in distributions))
    words = f"mean of {name}"
    if scale == "probability":
        words = f"probability of {name}" + (f" = {labels[1]}" if len(labels) == 2 else "")
    has_mean = not any(node is UNDEFINED for each in means for node in walk(each))
    return Outcome(name, sample, scale, {None: mean} if has_mean else {}, survival, trials, words)


def _refuse_trick(problem: Problem, name: str) -> None:
    """The zeros and ones tricks give a likelihood through an outcome that means nothing."""
    values: Array = problem.bound.constants.arrays.get(name, np.zeros(0))
    if problem.declaration.origin and values.size > 1 and (not values.any() or (values == 1).all()):
        raise InputError(
            f"{name} is {values.flat[0]:g} in every row, so it only carries the likelihood. "
            "Name the quantity that holds each row's mean, with outcome= or --outcome."
        )


def _scale(distribution: Distribution) -> Scale:
    family = family_of(distribution)
    if family.rank and family.name not in ("MultivariateNormal", "MultivariateT"):
        raise InputError(
            f"A {family.name} outcome has no one expected value. "
            "Name a quantity that the model derives for each row, with outcome= or --outcome."
        )
    if family.name in ("Bernoulli", "Categorical") or "n" in distribution.arguments:
        return "probability"
    lower = support(distribution)[0]
    return "positive" if isinstance(lower, Const) and lower.value >= 0 else "real"


def _mean(distribution: Distribution, source: Source) -> Expr:
    """That of a binomial count is for one trial."""
    arguments = distribution.arguments
    if source.component:
        return element(arguments.get("mean") or arguments["location"], *source.component)
    return moments(replace(distribution, arguments={**arguments, "n": ONE}) if "n" in arguments else distribution)[0]
