"""The families of survival models: from a linear predictor to the distribution of each row's time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from ...analysis.event_times import (
    BASELINE,
    CUMULATIVE_HAZARD,
    CUTS,
    ROUND_OFF,
    TIME,
    Times,
    cox_event_times,
    time_labels,
)
from ...frontends.formulas.defaults import round_up
from ...model.builder import dist, fn
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.ir.expressions import call, fresh
from ...model.ir.statements import JUMPS
from ...numerics.arrays import Array
from .times import Law

MOST_PIECES = 10  # unless the cuts are given


class Parts(Protocol):
    """What a family may ask of the model that is being built."""

    model: Model
    times: Times
    cuts: Array | None

    def parameter(self, name: str, default: Dist, description: str, dims: Sequence[str] = ()) -> Term: ...


@dataclass(frozen=True)
class Family:
    law: Callable[[Term, Parts], Law]
    ratio: Literal["hazard", "time"]  # what a coefficient multiplies
    intercept: Callable[[Times], float] | None  # about where it lies. None if the baseline takes its place


def crude_rate(times: Times) -> float:
    seen = np.isfinite(times.upper)
    return float(seen.sum() / ((times.events.sum() + times.time[~seen].sum() - times.entry.sum()) or 1))


def _log_time(times: Times) -> float:
    return -math.log(crude_rate(times))


def _positive(parts: Parts, name: str, description: str) -> Term:
    return parts.parameter(name, dist.LogNormal(meanlog=0, sdlog=2), description)


def _shape(parts: Parts) -> Term:
    return _positive(parts, "shape", "above 1 the hazard rises, and below 1 it falls")


def _weibull(eta: Term, parts: Parts) -> Law:
    """The intercept belongs to a time within the study, so neither its prior nor its precision depends on the unit."""
    shape, typical = _shape(parts), round_up(float(parts.times.events.mean()) or 1)
    parts.model.declaration = parts.model.declaration.with_statistic("the typical event time")
    return Law.of(dist.Weibull(shape=shape, multiplier=fn.exp(eta) / typical**shape))


def _lognormal(eta: Term, parts: Parts) -> Law:
    return Law.of(dist.LogNormal(meanlog=eta, sdlog=_positive(parts, "sigma", "SD of the log time")))


def _loglogistic(eta: Term, parts: Parts) -> Law:
    return Law.of(dist.LogLogistic(shape=1 / _positive(parts, "sigma", "scale of the log time"), scale=fn.exp(eta)))


def _dimension(parts: Parts, name: str, labels: list[str]) -> Term:
    declaration = parts.model.declaration
    return parts.model.dimension(fresh(name, {*declaration.labels, *(v.name for v in declaration.variables)}), labels)


def default_cuts(times: Times) -> Array:
    shares = np.linspace(0, 1, min(MOST_PIECES, math.isqrt(len(times.events))) + 1)[1:-1]
    quantiles = np.unique(np.quantile(times.events, shares, method="lower"))
    distinct = np.diff(quantiles, prepend=0) > ROUND_OFF * quantiles
    cuts: Array = quantiles[distinct & (quantiles * (1 + ROUND_OFF) < times.events.max())]
    return cuts


def _piecewise(eta: Term, parts: Parts) -> Law:
    times = parts.times
    cuts = default_cuts(times) if parts.cuts is None else parts.cuts
    if parts.cuts is None:
        parts.model.declaration = parts.model.declaration.with_statistic("the cuts of the hazard")
    starts = np.r_[0, cuts]
    texts = time_labels(starts)
    piece = _dimension(parts, "piece", [f"{a} to {b}" for a, b in itertools.pairwise(texts)] + [f"after {texts[-1]}"])
    prior = dist.Normal(mean=round(math.log(crude_rate(times)), 1), sd=5)
    log_hazard = parts.parameter("log_hazard", prior, "at the mean of the covariates", piece.dims)
    start = parts.model.derive(CUTS, as_term(starts)[piece], description="where each piece starts", reported=False)
    width = as_term(np.r_[np.diff(starts), np.inf])[piece]

    def log_survival(t: Term) -> Term:
        return -fn.exp(eta) * fn.sum(fn.exp(log_hazard) * fn.minimum(fn.maximum(t - start, 0), width), piece.dims)

    def log_density(t: Term, survived: Term) -> Term:
        """An event at a cut belongs to the piece that ends there, even if round-off has put it a little later."""
        return eta + log_hazard[fn.sum((t > start * (1 + ROUND_OFF)) & (piece > 0), piece.dims)] + survived

    return Law(log_survival, log_density)


def _cox(eta: Term, parts: Parts) -> Law:
    """The counting-process likelihood, with a gamma process for the cumulative hazard (Kalbfleisch 1978).

    The process has weight 0, so integrating its increments out leaves exactly Breslow's partial likelihood. Summed
    over its risk sets, a row's Poisson terms need only the running total of the increments.
    """
    model, jumps = parts.model, cox_event_times(parts.times)
    model.declaration = model.declaration.with_statistic("the event times")
    jump = _dimension(parts, "jump", time_labels(jumps))
    when = model.derive(JUMPS, as_term(jumps)[jump], description="times of the events", reported=False)
    prior = dist.PowerLaw(exponent=-1)
    increment = parts.parameter("increment", prior, "of the cumulative hazard, at the mean covariates", jump.dims)
    total = model.derive(CUMULATIVE_HAZARD, fn.cumsum(increment), reported=False)

    def last(t: Term) -> Term:
        """A jump is at the earliest of the times that are tied with it, so all of these find it."""
        return fn.maximum(Term(call("count_up_to", when.array(jump.dims), t.expr), t.dims) - 1, 0)

    def baseline(t: Term) -> Term:
        return fn.where(t >= float(jumps[0]), total[last(t)], 0)

    at_exit = model.derive(BASELINE, baseline(model[TIME]), reported=False)
    return Law(
        lambda t: -(fn.exp(eta) * (at_exit if t.expr == model[TIME].expr else baseline(t))),
        lambda t, survived: eta + fn.log(increment[last(t)]) + survived,
    )


FAMILIES = {
    "weibull": Family(_weibull, "hazard", lambda _: 0),
    "exponential": Family(
        lambda eta, _: Law.of(dist.Exponential(rate=fn.exp(eta))), "hazard", lambda times: -_log_time(times)
    ),
    "piecewise": Family(_piecewise, "hazard", None),
    "cox": Family(_cox, "hazard", None),
    "weibull-aft": Family(
        lambda eta, parts: Law.of(dist.Weibull(shape=_shape(parts), scale=fn.exp(eta))), "time", _log_time
    ),
    "lognormal": Family(_lognormal, "time", _log_time),
    "loglogistic": Family(_loglogistic, "time", _log_time),
}
