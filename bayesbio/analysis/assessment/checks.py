"""Posterior predictive checks: the data, or a set of effects, beside replicates from the model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import InputError, unknown
from ...inference.posterior import Posterior
from ...inference.quantities import Draws
from ...model.binding.bound import Bound
from ...model.evaluation.primitives import special
from ...model.ir.expressions import Expr, Ref
from ...model.ir.statements import Distribution, Draw, Statement
from ...model.tables.densities import is_discrete, log_density
from ...model.tables.moments import moments
from ...numerics.arrays import Array
from ..forecast.prediction import drawn_forward
from ..monte_carlo import Probability, effective_size
from ..shape.objective import unknowns_to_integrate
from .left_out import observations_of
from .points import Points, is_scalar_draw, thinned

MOST_TERMS, LEAST_DRAWS = 20_000_000, 400


@dataclass(frozen=True)
class Sample:
    """Each array has a row for each draw. `mean` and `sd` are what the model expects of `y` at that draw."""

    y: Array
    mean: Array
    sd: Array
    log_density: Array

    @cached_property
    def residuals(self) -> Array:
        return np.asarray((self.y - self.mean) / self.sd)

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.residuals, axis=1)

    @cached_property
    def standardised(self) -> Array:
        return np.asarray((self.y - self.y.mean(axis=1, keepdims=True)) / self.y.std(axis=1, keepdims=True))


def _kolmogorov(sample: Sample) -> Array:
    count = sample.y.shape[1]
    return np.asarray(abs(special("ndtr")(sample.ordered) - (np.arange(count) + 0.5) / count).max(axis=1) + 0.5 / count)


def _third_moment(x: Array) -> Array:
    return np.asarray((x * x * x).mean(axis=1))


def _excess_kurtosis(x: Array) -> Array:
    return np.asarray(np.square(x * x).mean(axis=1) - 3)


DISCREPANCIES: dict[str, Callable[[Sample], Array]] = {
    "mean": lambda s: s.y.mean(axis=1),
    "sd": lambda s: s.y.std(axis=1, ddof=1),
    "least": lambda s: s.y.min(axis=1),
    "greatest": lambda s: s.y.max(axis=1),
    "zeros": lambda s: (s.y == 0).sum(axis=1),
    "skewness": lambda s: _third_moment(s.standardised),
    "kurtosis": lambda s: _excess_kurtosis(s.standardised),
    "chi-square": lambda s: (s.residuals**2).sum(axis=1),
    "deviance": lambda s: -2 * s.log_density.sum(axis=1),
    "residual skewness": lambda s: _third_moment(s.residuals),
    "residual kurtosis": lambda s: _excess_kurtosis(s.residuals),
    "kolmogorov-smirnov": _kolmogorov,
    "gap": lambda s: np.diff(s.ordered, axis=1).max(axis=1, initial=0),
    "symmetry": lambda s: s.ordered[:, -1] + s.ordered[:, 0] - 2 * np.median(s.ordered, axis=1),
}
_SHAPE = ("residual skewness", "residual kurtosis", "kolmogorov-smirnov", "gap", "symmetry")

type Discrepancies = Sequence[str] | Mapping[str, Callable[..., float]]


@dataclass(frozen=True, eq=False)
class Check:
    """One posterior predictive check: a discrepancy of the data and of their replicates, at each draw."""

    of: str
    name: str
    observed: Array  # at each draw
    replicated: Array
    p: Probability  # that the replicate's is larger, with ties counted as half

    @property
    def surprising(self) -> bool:
        return not 0.025 < self.p.value < 0.975


def _formulas(statement: Statement, drawn: Callable[[Distribution], Ref]) -> list[Expr]:
    assert isinstance(statement, Draw)
    distribution = statement.distribution
    replicate = drawn(statement.distribution)
    return [
        statement.target,
        replicate,
        *moments(distribution),
        log_density(distribution, statement.target),
        log_density(distribution, replicate),
    ]


def _not_replicable(name: str) -> InputError:
    return InputError(f"{name} cannot be replicated value by value: it is censored, multivariate or a custom density.")


def replicable(fit: Posterior, name: str) -> Points:
    """The observations of one outcome, or the elements of a parameter."""
    everything = observations_of(fit)
    statements = tuple(s for s, outcome in zip(everything.statements, everything.names, strict=True) if outcome == name)
    points = Points(everything.bound, statements) if statements else Points.draws_of(everything.bound, name)
    if not points.statements:
        raise unknown("outcome or parameter", name, (*dict.fromkeys(everything.names), *fit.state))
    if not all(map(is_scalar_draw, points.statements)):
        raise _not_replicable(name)
    return points


def fresh_effects(bound: Bound) -> set[str]:
    """The random effects that are drawn afresh for a new group. Missing values are not among them."""
    return unknowns_to_integrate(bound) - bound.known_part.keys()


def replicates(fit: Posterior, points: Points, *, fresh: bool = False) -> Iterator[tuple[Sample, Sample]]:
    """The values and their replicates, at some draws at a time."""
    draws = thinned(fit.draws, max(LEAST_DRAWS, MOST_TERMS / points.count))
    rng = fit.settings.rng("replicates")
    if fresh:
        if not (effects := fresh_effects(draws.bound)):
            raise InputError("The model has no group effects to draw afresh.")
        kept = {name: values for name, values in draws.state.items() if name not in effects}
        draws = drawn_forward(
            draws.bound, Draws(draws.bound, kept, draws.count, {n: draws.random[n] for n in kept}), rng
        )
    for columns in points.by_draws(draws, _formulas, rng):
        value, replicate, mean, variance, observed_log_density, replicate_log_density = (
            column if len(points.statements) == 1 else column[:, points.order] for column in columns
        )
        sd = np.sqrt(variance)
        yield Sample(value, mean, sd, observed_log_density), Sample(replicate, mean, sd, replicate_log_density)


def _defaults(points: Points, *, fresh: bool) -> list[str]:
    """The observed residuals from fresh effects would be large whatever the model, so those get only statistics."""
    if not points.bound.is_observed(first := points.statements[0]):
        return list(_SHAPE)
    assert isinstance(first, Draw)
    of_residuals = [] if fresh else ["chi-square", "deviance"]
    if points.count == 1 or first.distribution.family == "Bernoulli":
        return ["mean", *of_residuals]
    if is_discrete(first.distribution):
        return ["mean", "sd", "greatest", "zeros", *of_residuals]
    return ["mean", "sd", "least", "greatest", "skewness", "kurtosis", *of_residuals, *_SHAPE * (not fresh)]


def _custom_discrepancy(name: str, function: Callable[..., float]) -> Callable[[Sample], Array]:
    try:
        wanted = [word for word in ("mean", "sd") if word in inspect.signature(function).parameters]
    except (TypeError, ValueError):
        wanted = []

    def each_draw(sample: Sample) -> Array:
        values = [function(y, **{w: getattr(sample, w)[row] for w in wanted}) for row, y in enumerate(sample.y)]
        if np.ndim(values[0]):
            raise InputError(f"The discrepancy {name} must give one number for one data set.")
        return np.array(values, float)

    return each_draw


def check(fit: Posterior, of: str, discrepancies: Discrepancies = (), *, fresh: bool = False) -> list[Check]:
    """Posterior predictive checks of one outcome or parameter. With `fresh`, the group effects are redrawn."""
    points = replicable(fit, of)
    if isinstance(discrepancies, Mapping):
        usable = all(map(callable, discrepancies.values()))
    else:
        usable = isinstance(discrepancies, Iterable) and all(isinstance(name, str) for name in discrepancies)
    if not usable:
        raise InputError('Discrepancies are a list of names, or a dict of functions such as {"range": np.ptp}.')
    if isinstance(discrepancies, Mapping):
        chosen = {name: _custom_discrepancy(name, function) for name, function in discrepancies.items()}
    elif unknown_names := [name for name in discrepancies if name not in DISCREPANCIES]:
        raise unknown("discrepancy", unknown_names[0], DISCREPANCIES)
    else:
        chosen = {name: DISCREPANCIES[name] for name in discrepancies or _defaults(points, fresh=fresh)}
    with np.errstate(all="ignore"):
        parts = [[list(map(f, pair)) for f in chosen.values()] for pair in replicates(fit, points, fresh=fresh)]
    checks = []
    for name, (observed, replicated) in zip(chosen, np.concatenate(parts, axis=-1), strict=True):
        if np.isnan(observed + replicated).any():
            if discrepancies:
                raise InputError(f"The discrepancy {name} is undefined for {of} in some draws.")
            continue
        tied = np.isclose(replicated, observed, rtol=1e-12, atol=0)
        larger = np.where(tied, 0.5, replicated > observed)
        size = effective_size(fit, larger[: len(larger) - len(larger) % fit.settings.chains])
        checks.append(Check(of, name, observed, replicated, Probability.from_draws(float(larger.mean()), size)))
    return checks


def checkable_outcomes(bound: Bound) -> list[str]:
    points = Points.observations(bound)
    not_replicable = [name for s, name in zip(points.statements, points.names, strict=True) if not is_scalar_draw(s)]
    if not (names := [name for name in dict.fromkeys(points.names) if name not in not_replicable]):
        raise (
            _not_replicable(not_replicable[0])
            if not_replicable
            else InputError("The model has no observations to be checked against.")
        )
    return names


def check_outcomes(fit: Posterior, discrepancies: Discrepancies = (), *, fresh: bool = False) -> list[Check]:
    names = checkable_outcomes(fit.problem.bound)
    return [outcome_check for name in names for outcome_check in check(fit, name, discrepancies, fresh=fresh)]


def predictive_loss(fit: Posterior) -> tuple[float, float]:
    """The expected squared and absolute distance of an observation from its replicate."""
    if len(names := set(observations_of(fit).names)) > 1:
        raise InputError("The model has several outcomes, whose losses cannot be added.")
    gaps = (abs(observed.y - replicated.y) for observed, replicated in replicates(fit, replicable(fit, min(names))))
    squared, absolute = np.hstack([((gap**2).mean(axis=1), gap.mean(axis=1)) for gap in gaps]).mean(axis=1)
    return float(squared), float(absolute)
