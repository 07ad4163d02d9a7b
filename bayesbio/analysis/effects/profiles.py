"""The fitted means along one covariate, or survival over time, beside what was observed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...numerics.arrays import Array
from .. import product_limit
from ..description import MOST_POINTS
from ..standardisation.covariates import Covariate, find_covariate
from ..updating.sensitivity import observed_outcomes
from .answer import Answer
from .design import MAX_LEVELS, Design, Subgroup
from .estimates import Estimate
from .notes import title
from .outcomes import time_column
from .question import Question

CURVE_POINTS = 25
TIMES = 60
BINS = 8  # of a covariate, in each of which a binary outcome is shown as a proportion
FEW_LEVELS = 4  # of a factor that gets a curve for each level, unasked


@dataclass(frozen=True, eq=False)
class Series:
    label: str
    x: Array
    quantiles: Array  # the median and the limits, at each x
    data_x: Array
    data_y: Array


@dataclass(frozen=True, eq=False)
class Profile:
    """One panel of a plot."""

    x_name: str
    y_name: str
    series: Sequence[Series]
    levels: Sequence[str] = ()  # of a factor, whose positions are then the values of x
    data_name: str = ""  # what the data are, if they are shown
    title: str = ""
    is_survival: bool = False


def default_questions(problem: Problem) -> list[Question]:
    """The means along each covariate, by the levels of a factor that a formula lets it interact with."""
    design = Design(problem, Question("means", None))
    groupings = [c for effect in design.effects for c in effect.columns if len(c.distinct) > FEW_LEVELS]
    columns = {
        name: column
        for name, column in design.covariates.items()
        if column.is_read and column not in groupings and len(column.distinct) > 1
        if not (column.is_factor and len(column.distinct) > MAX_LEVELS)
    }
    annotations = [variable.annotation for variable in problem.declaration.variables if variable.annotation]
    interactions = [about.term.split(":") for about in annotations if about.interaction]
    predictors = " ".join(about.term for about in annotations)
    questions = []
    for name in columns:
        if problem.declaration.regressions and name.strip("`") not in predictors:
            continue  # an offset
        partners = (columns.get(other) for term in interactions if name in term for other in term if other != name)
        by = [other.name for other in partners if other and other.is_factor and len(other.distinct) <= FEW_LEVELS]
        questions.append(Question("means", name, by=by[:1]))
    return questions


def profiles(fit: Posterior, question: Question) -> list[Profile]:
    """The means that the question is about. A number runs over its whole range, unless it has a few given values."""
    overall = Design(fit.problem, replace(question, kind="means", term=None, values=None, reference=None, pairs=False))
    if question.subgroups:
        each = (replace(question, by=(*question.by, name), subgroups=()) for name in question.subgroups)
        return [profile for asked in each for profile in profiles(fit, asked)]
    question = replace(overall.question, term=question.term, values=question.values)
    term = None if question.term is None else find_covariate(overall.covariates, question.term)
    if overall.is_over_time:
        return list(_survival_profiles(fit, question, term, overall))
    if term and not term.is_factor:
        ends = [term.distinct[0], term.distinct[-1], *(() if question.values is None else term.codes(question.values))]
        at = {name: values for name, values in question.at.items() if name != term.name}
        question = replace(question, values=np.linspace(min(ends), max(ends), CURVE_POINTS).tolist(), at=at)
    return [_mean_profile(Answer(fit, Design(fit.problem, question)))]


def _quantiles(estimates: Sequence[Estimate]) -> Array:
    level = estimates[0].fit.level
    return np.quantile([each.draws for each in estimates], [0.5, (1 - level) / 2, (1 + level) / 2], axis=1)


def _settings(design: Design, subgroup: Subgroup, level: float | None) -> dict[str, str]:
    term = design.term
    return ({} if term is None or level is None else {term.name: term.label(level)}) | dict(subgroup.by)


def _rows_with(design: Design, settings: Mapping[str, str]) -> Array:
    """The rows that really have these values."""
    rows = design.counted
    for name, label in settings.items():
        column = design.covariates[name]
        rows = rows[column.values[rows] == column.codes(label)[0]]
    return rows


def _label(settings: Mapping[str, str], *more: str) -> str:
    return ", ".join(filter(None, (*(f"{name} = {value}" for name, value in settings.items()), *more)))


def _across(design: Design) -> Covariate | None:
    """The covariate on the horizontal axis: the term, unless it is a factor and its means are by visit or by dose."""
    varied = [*design.by, *(column for column, codes in design.at.items() if len(codes) > 1)]
    numbers = (column for column in varied if not column.is_factor)
    visit = design.visit[0] if design.visit else next(numbers, None)
    if design.term is None:
        return visit or next(iter(design.by), None)
    return visit if visit and design.term.is_factor else design.term


def _mean_profile(answer: Answer) -> Profile:
    design = answer.design
    column = _across(design)
    name = column.name if column else ""
    grouped: dict[tuple[tuple[tuple[str, str], ...], str], dict[str, Estimate]] = {}
    for mean in answer.means:
        settings = ({mean.term: mean.level} if mean.term and mean.level is not None else {}) | dict(mean.by)
        position = settings.pop(name, "all rows")
        grouped.setdefault((tuple(settings.items()), mean.quantity.label), {})[position] = mean
    is_factor = column is None or column.is_factor
    levels = list(dict.fromkeys(position for means in grouped.values() for position in means)) if is_factor else []
    outcome = _observed(design)
    as_means = is_factor or design.scale == "probability" or column is not design.term
    series = []
    for (pairs, quantity), means in grouped.items():
        x = np.array([levels.index(position) if is_factor else float(position) for position in means], float)
        data = np.zeros((2, 0))
        if outcome is not None and column:
            rows = _rows_with(design, dict(pairs))
            rows = rows[np.isfinite(outcome[rows] + column.values[rows])]
            codes = {column.codes(level)[0]: place for place, level in enumerate(levels)}
            data = _data(design, column, outcome, rows, codes, as_means=as_means)
        series.append(Series(_label(dict(pairs), quantity), x, _quantiles(list(means.values())), *data))
    data_name = "observed mean" if as_means else "observation"
    at = title(design).partition(", at ")[2]
    y_name = design.outcome.words
    return Profile(name, y_name, series, levels, data_name * (outcome is not None), f"at {at}" * bool(at))


def _observed(design: Design) -> Array | None:
    """Each row's outcome, for one trial. It is None if the means are not of the rows as they were."""
    values = observed_outcomes(design.problem.bound).get(design.outcome.name)
    if values is None or design.at or None not in design.expressions:
        return None
    with np.errstate(all="ignore"):
        return np.asarray(values[design.sample.elements] / design.trials)


def _data(
    design: Design, column: Covariate, outcome: Array, rows: Array, places: Mapping[float, int], *, as_means: bool
) -> Array:
    """The observations; or their means at each level, or in bins of equal size."""
    if places:
        rows = rows[np.isin(column.values[rows], list(places))]
    if not as_means or not len(rows):
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_POINTS)).astype(int)]
        return np.array([column.values[rows], outcome[rows]])
    x, weights = column.values[rows], design.trials[rows]
    distinct = np.unique(x)
    is_binned = not places and len(distinct) > 2 * BINS
    edges = np.quantile(x, np.arange(BINS) / BINS) if is_binned else distinct
    bins = np.unique(np.searchsorted(edges, x, side="right"), return_inverse=True)[1]
    mean_x, mean_y = (np.bincount(bins, weights * values) / np.bincount(bins, weights) for values in (x, outcome[rows]))
    return np.array([[places[code] for code in distinct] if places else mean_x, mean_y])


def _survival_profiles(
    fit: Posterior, question: Question, term: Covariate | None, overall: Design
) -> Iterator[Profile]:
    """A panel for each subgroup, with a curve for each level. A number is set to its quartiles."""
    if term and not term.is_factor and question.values is None:
        quartiles = np.nanquantile(term.values, (0.25, 0.5, 0.75))
        question = replace(question, values=[float(f"{value:.3g}") for value in quartiles])
    times = overall.times
    grid = np.linspace(0, times.end, TIMES + 1)
    design = Design(fit.problem, replace(question, times=grid[1:].tolist(), until=None))
    means = iter(Answer(fit, design).means)
    with_data = design.outcome.is_survival_model and not design.at and (term is None or term.is_factor)
    estimator = "Turnbull" if times.has_intervals else "Kaplan-Meier"
    x_name = time_column(fit.problem) if design.outcome.is_survival_model else design.outcome.name
    for subgroup in design.subgroups:
        series = []
        for level in design.levels:
            settings = _settings(design, subgroup, level)
            quantiles = np.c_[np.ones(3), _quantiles([next(means) for _ in grid[1:]])]
            data = np.zeros((2, 0))
            if with_data and len(rows := _rows_with(design, settings)):
                when, survival = product_limit.steps(seen := times.tied().at(rows))
                data = np.array([np.r_[0, when, seen.end], np.r_[1, survival, np.r_[1, survival][-1]]])
            label = _label({name: value for name, value in settings.items() if name not in subgroup.by})
            series.append(Series(label, grid, quantiles, *data))
        yield Profile(
            x_name, "survival probability", series, (), estimator * with_data, _label(subgroup.by), is_survival=True
        )
