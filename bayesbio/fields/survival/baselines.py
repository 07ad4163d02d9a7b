"""The families of survival models: from a linear predictor to the distribution of each row's time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from ...errors import InputError
from ...model.builder import dist, fn
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.inputs import Array
from ...model.ir.expressions import fresh
from ...readers.formulas.defaults import round_up
from .times import JUMPS, Law, Times

MOST_PIECES = 10  # unless the cuts are given
MOST_JUMPS = 300
CONFIDENCE = 0.001  # in the gamma process's guess: worth this many subjects at risk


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
    return Law.of(dist.Weibull(shape=shape, multiplier=fn.exp(eta) / typical**shape))


def _lognormal(eta: Term, parts: Parts) -> Law:
    return Law.of(dist.LogNormal(meanlog=eta, sdlog=_positive(parts, "sigma", "SD of the log time")))


def _loglogistic(eta: Term, parts: Parts) -> Law:
    return Law.of(dist.LogLogistic(shape=1 / _positive(parts, "sigma", "scale of the log time"), scale=fn.exp(eta)))


def _dimension(parts: Parts, name: str, labels: list[str]) -> Term:
    declaration = parts.model.declaration
    return parts.model.dimension(fresh(name, {*declaration.labels, *(v.name for v in declaration.variables)}), labels)


def _texts(values: Array) -> list[str]:
    """As short as tells them apart."""
    for digits in (6, 10, 17):
        if len(set(texts := [f"{value:.{digits}g}" for value in values])) == len(values):
            break
    return texts


def default_cuts(times: Times) -> Array:
    shares = np.linspace(0, 1, min(MOST_PIECES, math.isqrt(len(times.events))) + 1)[1:-1]
    quantiles = np.unique(np.quantile(times.events, shares, method="lower"))
    cuts: Array = quantiles[(quantiles > 0) & (quantiles < times.events.max())]
    return cuts


def _piecewise(eta: Term, parts: Parts) -> Law:
    times = parts.times
    cuts = default_cuts(times) if parts.cuts is None else parts.cuts
    starts = np.r_[0, cuts]
    texts = _texts(starts)
    piece = _dimension(parts, "piece", [f"{a} to {b}" for a, b in itertools.pairwise(texts)] + [f"after {texts[-1]}"])
    prior = dist.Normal(mean=round(math.log(crude_rate(times)), 1), sd=5)
    log_hazard = parts.parameter("log_hazard", prior, "at the mean of the covariates", piece.dims)
    start, width = as_term(starts)[piece], as_term(np.r_[np.diff(starts), np.inf])[piece]

    def log_survival(t: Term) -> Term:
        return -fn.exp(eta) * fn.sum(fn.exp(log_hazard) * fn.minimum(fn.maximum(t - start, 0), width), piece.dims)

    return Law(
        log_survival, lambda t, survived: eta + log_hazard[fn.sum((t > start) & (piece > 0), piece.dims)] + survived
    )


def _cox(eta: Term, parts: Parts) -> Law:
    """The counting-process likelihood, with a gamma process for the cumulative hazard (Kalbfleisch 1978).

    Summed over its risk sets, a row's Poisson terms need only the running total of the increments.
    """
    times = parts.times
    if times.has_intervals:
        raise InputError("The Cox model needs exact or right-censored times. The piecewise model takes intervals.")
    if pooled := len(jumps := np.unique(times.events)) > MOST_JUMPS:
        jumps = np.unique(np.quantile(times.events, np.arange(MOST_JUMPS) / MOST_JUMPS, method="lower"))
    jump = _dimension(parts, "jump", _texts(jumps))
    when = parts.model.derive(JUMPS, as_term(jumps)[jump], description="times of the events", reported=False)
    prior = dist.Gamma(shape=CONFIDENCE / len(jumps), rate=CONFIDENCE)
    increment = parts.parameter("increment", prior, "of the cumulative hazard, at the mean covariates", jump.dims)
    total = parts.model.derive("Surv.cumulative_hazard", fn.cumsum(increment), reported=False)

    def last(t: Term) -> Term:
        return fn.sum((t >= when) & (jump > 0), jump.dims)

    def log_survival(t: Term) -> Term:
        reached = total[last(t)]
        if pooled:  # taken as ties, a pool's events would pull the coefficients towards 0
            end, pace = (as_term(values)[last(t)] for values in _pools(times.events, jumps))
            reached -= increment[last(t)] * pace * fn.maximum(end - t, 0)
        return -fn.exp(eta) * reached * (t >= float(jumps[0]))

    return Law(log_survival, lambda t, survived: eta + fn.log(increment[last(t)]) + survived)


def _pools(events: Array, starts: Array) -> tuple[Array, Array]:
    """Each pool's last event, and the share of its increment in each unit of time until then.

    The events at its start take their share at once, and the rest is spread evenly.
    """
    events = np.sort(events)
    first, after = np.searchsorted(events, starts), np.searchsorted(events, starts, side="right")
    stop = np.r_[first[1:], len(events)]
    ends = events[stop - 1]
    return ends, (stop - after) / (stop - first) / np.where(ends > starts, ends - starts, 1)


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
