"""The families of survival models: from a linear predictor to the distribution of each row's time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from ...analysis.event_times import CUTS, Times, cox_event_times, time_labels
from ...frontends.formulas.defaults import round_up
from ...frontends.formulas.families import auxiliary
from ...model.builder import dist, fn
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.ir.annotations import Annotation
from ...model.ir.expressions import Const, fresh
from ...model.ir.statements import COX, JUMPS, PIECEWISE, Distribution
from ...model.lowering.expansion.censoring import ROUND_OFF
from ...numerics.arrays import Array

MAX_PIECES = 10  # unless the cuts are given


class SurvivalBuilder(Protocol):
    """What a family may ask of the model that is being built."""

    model: Model
    times: Times
    cuts: Array | None

    def parameter(
        self, name: str, default: Dist, description: str, dims: Sequence[str] = (), *, about: Annotation
    ) -> Term: ...


@dataclass(frozen=True)
class Family:
    distribution: Callable[[Term, SurvivalBuilder], Dist | Distribution]
    ratio: Literal["hazard", "time"]  # what a coefficient multiplies
    intercept: Callable[[Times], float] | None  # its prior mean. None if the baseline hazard takes its place


def crude_rate(times: Times) -> float:
    """The number of events divided by the total time at risk."""
    has_event = np.isfinite(times.upper)
    return float(has_event.sum() / ((times.events.sum() + times.time[~has_event].sum() - times.entry.sum()) or 1))


def _log_mean_time(times: Times) -> float:
    return -math.log(crude_rate(times))


def _positive_parameter(builder: SurvivalBuilder, name: str, description: str, label: str = "") -> Term:
    return builder.parameter(
        name, dist.LogNormal(meanlog=0, sdlog=2), description, about=auxiliary(label or description)
    )


def _shape(builder: SurvivalBuilder) -> Term:
    return _positive_parameter(builder, "shape", "above 1 the hazard rises, and below 1 it falls", "Weibull shape")


def _weibull(eta: Term, builder: SurvivalBuilder) -> Dist:
    """The intercept belongs to a time within the study, so neither its prior nor its precision depends on the unit."""
    shape = _shape(builder)
    reference_time = round_up(float(builder.times.events.mean()) or 1)
    builder.model.declaration = builder.model.declaration.with_statistic("the typical event time")
    return dist.Weibull(shape=shape, multiplier=fn.exp(eta) / reference_time**shape)


def _lognormal(eta: Term, builder: SurvivalBuilder) -> Dist:
    return dist.LogNormal(meanlog=eta, sdlog=_positive_parameter(builder, "sigma", "SD of the log time"))


def _loglogistic(eta: Term, builder: SurvivalBuilder) -> Dist:
    return dist.LogLogistic(shape=1 / _positive_parameter(builder, "sigma", "scale of the log time"), scale=fn.exp(eta))


def _dimension(builder: SurvivalBuilder, name: str, labels: list[str]) -> Term:
    declaration = builder.model.declaration
    return builder.model.dimension(fresh(name, {*declaration.labels, *(v.name for v in declaration.variables)}), labels)


def default_cuts(times: Times) -> Array:
    """Cut points at quantiles of the event times, so that the pieces have about equally many events."""
    probabilities = np.linspace(0, 1, min(MAX_PIECES, math.isqrt(len(times.events))) + 1)[1:-1]
    quantiles = np.unique(np.quantile(times.events, probabilities, method="lower"))
    distinct = np.diff(quantiles, prepend=0) > ROUND_OFF * quantiles
    cuts: Array = quantiles[distinct & (quantiles * (1 + ROUND_OFF) < times.events.max())]
    return cuts


def _piecewise(eta: Term, builder: SurvivalBuilder) -> Distribution:
    times = builder.times
    cuts = default_cuts(times) if builder.cuts is None else builder.cuts
    if builder.cuts is None:
        builder.model.declaration = builder.model.declaration.with_statistic("the cuts of the hazard")
    starts = np.r_[0, cuts]
    labels = time_labels(starts)
    piece = _dimension(
        builder, "piece", [f"{a} to {b}" for a, b in itertools.pairwise(labels)] + [f"after {labels[-1]}"]
    )
    prior = dist.Normal(mean=round(math.log(crude_rate(times)), 1), sd=5)
    about = Annotation("baseline", ("log baseline hazards",))
    log_hazard = builder.parameter("log_hazard", prior, "at the mean of the covariates", piece.dims, about=about)
    start = builder.model.derive(CUTS, as_term(starts)[piece], description="where each piece starts", reported=False)
    width = as_term(np.r_[np.diff(starts), np.inf])[piece]
    arrays = {"log_hazards": log_hazard, "starts": start, "widths": width}
    return Distribution(PIECEWISE, {"predictor": eta.expr} | {k: term.array(piece.dims) for k, term in arrays.items()})


def _cox(eta: Term, builder: SurvivalBuilder) -> Distribution:
    """The counting-process likelihood, with a gamma process for the cumulative hazard (Kalbfleisch 1978).

    The process has weight 0, so integrating its increments out leaves exactly Breslow's partial likelihood.
    """
    model = builder.model
    jumps = cox_event_times(builder.times)
    model.declaration = model.declaration.with_statistic("the event times")
    jump = _dimension(builder, "jump", time_labels(jumps))
    event_times = model.derive(JUMPS, as_term(jumps)[jump], description="times of the events", reported=False)
    prior = dist.PowerLaw(exponent=-1)
    about = Annotation("baseline", ("increments of the baseline hazard",))
    increment = builder.parameter(
        "increment", prior, "of the cumulative hazard, at the mean covariates", jump.dims, about=about
    )
    arrays = {"increments": increment.array(jump.dims), "jumps": event_times.array(jump.dims)}
    return Distribution(COX, {"predictor": eta.expr, **arrays, "first": Const(float(jumps[0]))})


FAMILIES = {
    "weibull": Family(_weibull, "hazard", lambda _: 0),
    "exponential": Family(
        lambda eta, _: dist.Exponential(rate=fn.exp(eta)),
        "hazard",
        lambda times: -_log_mean_time(times),
    ),
    "piecewise": Family(_piecewise, "hazard", None),
    "cox": Family(_cox, "hazard", None),
    "weibull-aft": Family(
        lambda eta, builder: dist.Weibull(shape=_shape(builder), scale=fn.exp(eta)),
        "time",
        _log_mean_time,
    ),
    "lognormal": Family(_lognormal, "time", _log_mean_time),
    "loglogistic": Family(_loglogistic, "time", _log_mean_time),
}
