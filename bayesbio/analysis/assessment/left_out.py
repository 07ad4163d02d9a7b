"""The posterior without one observation, or without one group of them, by Pareto-smoothed importance sampling."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...errors import InputError, unknown
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...inference.quantities import Draws
from ...numerics.arrays import Array
from ...numerics.convergence import array_stats
from ..bare import require_model
from ..forecast.prediction import drawn_forward
from .effects import Effect, effects_of, sum_by
from .points import Points, batches, log_sum_exp, log_term, thinned

MOST_TERMS = 50_000_000  # draws times observations: beyond this the draws are thinned
LEAST_DRAWS = 500
MOST_INTEGRALS, LEAST_INTEGRATED = 400_000, 100  # the same, where an effect is integrated out
HIGH_K = 0.7
NARROW = 1.0  # log weights that all lie this close have no tail to smooth


def affordable(draws: Draws, points: Points) -> Draws:
    """The draws, thinned if the log likelihood of every draw and observation would be too large."""
    return thinned(draws, max(LEAST_DRAWS, MOST_TERMS / points.count))


def assessable(problem: Problem) -> Points:
    require_model(problem)
    if not (points := Points.observations(problem.bound)).count:
        raise InputError("The model has no observations to be assessed by.")
    return points


def observations_of(fit: Posterior) -> Points:
    return assessable(fit.problem)


class Block(NamedTuple):
    units: slice
    terms: Array  # the log likelihood: a row for each draw, a column for each unit
    log_weights: Array  # which add up to one in each column
    pareto_k: Array  # NaN where the weights are too even to have a tail


def smoothed(terms: Array) -> tuple[Array, Array]:
    """The Pareto-smoothed leave-one-out log weights, and the Pareto k of each column."""
    log_weights = -terms - log_sum_exp(-terms)
    k = np.full(terms.shape[1], np.nan)
    for unit in np.flatnonzero(np.ptp(terms, axis=0) > NARROW):
        with suppress(ValueError), np.errstate(all="ignore"):  # a tail of equal weights, as discrete parameters give
            log_weights[:, unit], k[unit] = array_stats().psislw(terms[:, unit], 1.0)
    return log_weights, k


class LeftOut:
    """An effect that only one unit informs is integrated out: reweighting cannot turn its posterior into its prior."""

    def __init__(self, fit: Posterior, by: str | None = None, *, integrate: bool = True) -> None:
        self.fit = fit
        self.by = by
        self.points = observations_of(fit)
        self.unit_of, self.count = self._units()
        candidates = (private for effect in effects_of(self.points) if integrate and (private := self._private(effect)))
        best: tuple[Effect | None, Array, Array] = max(
            candidates, key=lambda candidate: len(candidate[1]), default=(None, np.empty(0, int), np.empty(0, int))
        )
        self.effect, self._units_with_effect, self._integrated_elements = best
        self.draws = affordable(fit.draws, self.points)
        if self.effect:
            self.draws = thinned(self.draws, max(LEAST_INTEGRATED, MOST_INTEGRALS / self.points.count))

    def _units(self) -> tuple[Array, int]:
        if self.by is None:
            return np.arange(self.points.count), self.points.count
        inputs = self.fit.problem.inputs
        rows = np.concatenate([subscripts[:1].ravel() for subscripts in self.points.subscripts])
        lengths = {self.fit.problem.bound.shapes.get(name, ())[:1] for name in self.points.names}
        columns = {
            name: column
            for name, column in inputs.values.items()
            if {column.shape} == lengths and np.isfinite(column).all()
        }
        if self.by not in columns:
            raise unknown("column with a value for each observation", self.by, columns)
        self._codes, units = np.unique(columns[self.by][rows], return_inverse=True)
        return units, len(self._codes)

    @cached_property
    def keys(self) -> list[str]:
        if self.by is None:
            return self.points.keys
        labels = self.fit.problem.inputs.labels.get(self.by)
        return [f"{self.by}[{labels[int(code)] if labels else f'{code:g}'}]" for code in self._codes]

    @property
    def order(self) -> Array:
        return self.points.order if self.by is None else np.arange(self.count)

    def _private(self, effect: Effect) -> tuple[Effect, Array, Array] | None:
        """The units that are exactly the observations of one element, and those elements."""
        pairs, sizes = np.unique(np.c_[self.unit_of, effect.of_observation], axis=0, return_counts=True)
        units, elements = pairs.T
        whole = (elements >= 0) & (sizes == np.bincount(self.unit_of)[units]) & (sizes == effect.sizes[elements])
        return (effect, units[whole], elements[whole]) if whole.any() else None

    @cached_property
    def _integrated(self) -> Array:
        assert self.effect
        guess = self.effect.guess(self.draws)
        return self.effect.integrals(self.draws, guess).log_integral[:, self._integrated_elements]

    @cached_property
    def with_redrawn_effects(self) -> Draws:
        """The draws, with each integrated element drawn afresh from its prior."""
        if not self.effect:
            return self.draws
        name = self.effect.name
        columns = self.effect.columns[self._integrated_elements]
        others = {other: values for other, values in self.draws.state.items() if other != name}
        rest = Draws(self.draws.bound, others, self.draws.count, {other: self.draws.random[other] for other in others})
        state = np.array(self.draws.state[name])
        state[:, columns] = drawn_forward(rest.bound, rest, self.fit.settings.rng("left out")).state[name][:, columns]
        return Draws(rest.bound, {**others, name: state}, rest.count)

    def _conditional(self) -> Iterator[tuple[slice, Array]]:
        if self.by is None:
            yield from ((part, terms) for part, (terms,) in self.points.by_points(self.draws, log_term))
            return
        sums = np.vstack(
            [sum_by(self.unit_of, terms, self.count) for (terms,) in self.points.by_draws(self.draws, log_term)]
        )
        yield from ((part, sums[:, part]) for part in batches(self.count, self.draws.count))

    def blocks(self) -> Iterator[Block]:
        for part, terms in self._conditional():
            if (inside := (self._units_with_effect >= part.start) & (self._units_with_effect < part.stop)).any():
                terms[:, self._units_with_effect[inside] - part.start] = self._integrated[:, inside]
            yield Block(part, terms, *smoothed(terms))
