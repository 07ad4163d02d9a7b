"""The mean of a row's expression over the rows and the random effects, in each draw.

Draws are taken a few at a time, so memory does not grow with rows times draws. Rows that the expression cannot tell
apart are evaluated once. If it is costly, and many rows differ only in one linear predictor, it is interpolated.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ...errors import InputError
from ...inference.quantities import Draws
from ...model.binding.constants import Constants
from ...model.evaluation.evaluator import DRAW, Evaluator
from ...model.evaluation.primitives import NUMPY
from ...model.ir.expressions import Expr, Index, Over, Ref, free_indexes, names_read, substitute, transform, walk
from ...numerics import chebyshev
from ...numerics.arrays import Array
from ...numerics.normal_rules import Rule, normal_rules
from ..assessment.points import subset
from .covariates import patterns
from .population import NODE, PRIMITIVES, Integrand
from .predictors import UNIT, data_columns, without_predictors

POINT = "@point"  # the index along a curve
GRID = Ref("@grid", (Index(POINT),))  # the value there of the covariate that the curve follows

BATCH = 1_000_000  # draws times rows of a linear predictor at a time
BLOCK = 100_000  # elements of an expression at a time, which stay near the cache
MOST_KEPT = 4_000_000  # draws of one variable's elements. Those of a larger one are worked out for each batch
TOLERANCE = 1e-6  # relative, of the quadrature and of the interpolation
LOOSEST = 1e-3  # of the finest quadrature, beyond which the mean may not exist
NEGLIGIBLE = 1e-9  # an error in a probability
PILOT_DRAWS, PILOT_UNITS, PILOT_POINTS = 40, 6, 5  # on which the quadrature is tried
FEWEST_INTERPOLATED = 200  # distinct rows
MOST_STRATA = 12  # sets of rows that differ in more than the linear predictor, as visits do under a random slope


@cache
def _thread_pools() -> ThreadpoolController:
    """The matrix products here are many and small, so threads would mostly wait for each other."""
    return ThreadpoolController()


def _inv_logit(x: Array) -> Array:
    """Faster than the model language's version, which is written for its gradient."""
    return np.asarray(1 / (1 + np.exp(-x)))


class _Evaluator(Evaluator):
    def __init__(self, constants: Mapping[str, Array], variables: dict[str, Array], batch: int) -> None:
        super().__init__(constants, variables, batch, NUMPY | {"inv_logit": _inv_logit})

    def apply(self, function: str, *args: Any) -> Any:
        return PRIMITIVES[function](*args) if function in PRIMITIVES else super().apply(function, *args)


class Unknowns:
    """The draws of whole variables, with the given values in place where the data give some."""

    def __init__(self, draws: Draws, first: int = 0) -> None:
        self.draws = draws
        self.first = first  # the place of the first draw among the fit's
        self.count = draws.count
        self._kept: dict[str, Array] = {}
        self._parts: dict[int, list[Unknowns]] = {}

    def in_parts(self, width: int) -> list[Unknowns]:
        """Runs of draws that are short enough for `width` numbers of each draw to be held at once."""
        size = max(MOST_KEPT // width, 1)
        if size < self.count and size not in self._parts:
            starts = range(0, self.count, size)
            self._parts[size] = [Unknowns(subset(self.draws, slice(at, at + size)), self.first + at) for at in starts]
        return self._parts.get(size, [self])

    def of(self, name: str, chosen: slice | Array) -> Array:
        draws = self.draws
        bound = draws.bound
        size = math.prod(bound.shapes[name])
        if name in draws.state and draws.state[name].shape[1] == size:
            return draws.state[name][chosen].reshape(-1, *bound.shapes[name])
        if size * self.count > MOST_KEPT:
            state = {variable: values[chosen] for variable, values in draws.unrounded_state.items()}
            return Draws(bound, state, len(np.arange(self.count)[chosen])).completed(name)
        if name not in self._kept:
            self._kept[name] = draws.completed(name)
        return self._kept[name][chosen]


@dataclass(frozen=True)
class Bootstrap:
    """The Bayesian bootstrap: in each draw, each cluster of rows has a random weight whose mean is 1."""

    clusters: Array  # of each row that is averaged, counted from 0
    sizes: Array  # of each cluster of the whole sample: the independent people that it stands for
    seed: int

    def weights(self, draw: int) -> Array:
        """They depend only on the draw, so that every mean in a contrast has the same ones."""
        sizes = self.sizes.clip(1)
        return np.asarray(np.random.default_rng([self.seed, draw]).standard_gamma(sizes) / sizes)[self.clusters]


@dataclass(frozen=True)
class Rows:
    """What to average over."""

    positions: Mapping[str, Array]  # each index of the expression, in each row
    weights: Array
    bootstrap: Bootstrap | None = None
    on_link_scale: bool = False  # whether to average the linear predictors, as least-squares means do


class Average:
    """The mean of `integrand` over `rows`. Rows that it cannot tell apart make one *unit*."""

    def __init__(self, integrand: Integrand, constants: Constants, unknowns: Unknowns, rows: Rows) -> None:
        self.unknowns, self._rows = unknowns, rows
        self.constants = constants = constants.builder()
        columns = [
            constants.at(column, {index: positions})
            for index, positions in rows.positions.items()
            for column in dict.fromkeys(data_columns(integrand.expr, constants, index))
        ]
        first, self._unit_of_row = patterns(columns, len(rows.weights))
        self.units = len(first)
        self._unit_weights = np.bincount(self._unit_of_row, rows.weights) / rows.weights.sum()
        lookups = {index: constants.add("row", at[first], Index(UNIT)) for index, at in rows.positions.items()}
        expr = substitute(integrand.expr, lookups)
        with np.errstate(all="ignore"):
            self._remainder, self._linear = without_predictors(expr, constants, self.units)
        self._names = {name for name in names_read(expr) if name not in constants} - {GRID.name, NODE}
        self._dimensions = integrand.dimensions
        self._fineness = 0  # which of the ever finer rules is in use
        self._rule = next(normal_rules(self._dimensions))

    def with_unknowns(self, unknowns: Unknowns) -> Average:
        """The same average in other draws."""
        other = copy(self)
        other.unknowns = unknowns
        for of_draws in ("_moments", "_pilot"):
            vars(other).pop(of_draws, None)
        return other

    @cached_property
    def _outer(self) -> Expr:
        """What is left of the expression, for the units in `@block` and their linear predictors."""
        outer = substitute(self._remainder, {UNIT: Ref("@block", (Index(UNIT),))})
        by_unit = {Ref(name): Ref(name, (Index(UNIT),)) for name in self._linear}
        return transform(outer, lambda node: by_unit.get(node, node) if isinstance(node, Ref) else node)

    @cached_property
    def _inner_size(self) -> int:
        """The length of the longest sum that is still evaluated for each unit."""
        sums = (node for node in walk(self._outer) if isinstance(node, Over) and UNIT in free_indexes(node))
        return max((math.prod(self.constants.shape(node.loops)) for node in sums), default=1)

    def at(self, grid: Array | None = None) -> Array:
        """By draw and point. If `grid` is a matrix, it has a row of points for each draw."""
        grid = np.zeros(1) if grid is None else grid
        grid = np.broadcast_to(grid, (self.unknowns.count, grid.shape[-1]))
        means = np.empty(grid.shape)
        with np.errstate(all="ignore"), _thread_pools().limit(limits=1, user_api="blas"):
            self._refine_rule(grid)
            is_costly = grid.shape[1] * len(self._rule[1]) > 2 or "_moments" in vars(self)
            pending = np.arange(len(grid))
            if is_costly and self._strata:
                pending = self._interpolate(grid, means)
            for draws in _batches(pending, BATCH // self.units):
                means[draws] = self._directly(draws, grid[draws])
        return means

    def _variables(self, draws: Array) -> dict[str, Array]:
        return {name: self.unknowns.of(name, draws) for name in self._names}

    def _predictors(self, variables: dict[str, Array], draws: Array) -> dict[str, Array]:
        evaluator = _Evaluator(self.constants.arrays, variables, len(draws))
        values = {name: predictor.values(evaluator) for name, predictor in self._linear.items()}
        if not self._rows.on_link_scale:
            return values
        return {
            name: np.broadcast_to((each @ self._unit_weights)[:, None], each.shape) for name, each in values.items()
        }

    def _weights(self, draws: Array) -> Array:
        """By draw and unit."""
        if (bootstrap := self._rows.bootstrap) is None:
            return np.broadcast_to(self._unit_weights, (len(draws), self.units))
        weights = np.array(
            [
                np.bincount(self._unit_of_row, self._rows.weights * bootstrap.weights(draw))
                for draw in (self.unknowns.first + draws).tolist()
            ]
        )
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _evaluate(
        self,
        variables: Mapping[str, Array],
        predictors: Mapping[str, Array],
        units: Array,
        grid: Array,
        rule: Rule,
    ) -> Iterator[tuple[slice, slice, Array]]:
        """Blocks of draws and of units, with the expression by draw, point and unit, averaged over the nodes."""
        nodes, node_weights = rule
        points = grid.shape[1]
        room = max(BLOCK // (points * len(nodes) * self._inner_size), 1)
        unit_step = min(len(units), max(room, 8))
        draw_step = max(room // unit_step, 1)
        arrays = {**self.constants.arrays, NODE: nodes}
        for draws in (slice(start, start + draw_step) for start in range(0, len(grid), draw_step)):
            here = {name: values[draws] for name, values in variables.items()} | {GRID.name: grid[draws]}
            for block in (slice(start, start + unit_step) for start in range(0, len(units), unit_step)):
                arrays["@block"] = units[block]
                here |= {name: values[draws, block] for name, values in predictors.items()}
                evaluator = _Evaluator(arrays, here, len(grid[draws]))
                sizes = {DRAW: evaluator.batch, POINT: points, NODE: len(nodes), UNIT: len(units[block])}
                values = evaluator.spread(evaluator.evaluate(self._outer, sizes), sizes)
                yield draws, block, node_weights @ values if len(nodes) > 1 else values[:, :, 0]

    def _directly(self, draws: Array, grid: Array) -> Array:
        variables, weights = self._variables(draws), self._weights(draws)
        predictors = self._predictors(variables, draws)
        means = np.zeros(grid.shape)
        for part, block, values in self._evaluate(variables, predictors, np.arange(self.units), grid, self._rule):
            means[part] += (values @ weights[part, block, None])[..., 0]
        return means

    def _whole(
        self, variables: Mapping[str, Array], predictors: Mapping[str, Array], units: Array, grid: Array, rule: Rule
    ) -> Array:
        """`_evaluate`, as one array."""
        result = np.empty((*grid.shape, len(units)))
        for part, block, values in self._evaluate(variables, predictors, units, grid, rule):
            result[part, :, block] = values
        return result

    def _refine_rule(self, grid: Array) -> None:
        """Take more nodes until a finer rule changes nothing, in a few draws, rows and points."""
        if not self._dimensions:
            return
        draws, units, variables, predictors = self._pilot
        pilot = variables, predictors, units, grid[draws][:, _spread(grid.shape[1], PILOT_POINTS)]
        coarse = self._whole(*pilot, self._rule)
        errors = np.zeros(1)
        for finer in islice(normal_rules(self._dimensions), self._fineness + 1, None):
            fine = self._whole(*pilot, finer)
            errors = (abs(fine - coarse) - NEGLIGIBLE).mean(axis=2) / abs(fine).mean(axis=2).clip(NEGLIGIBLE)
            if np.isinf(fine).any():
                errors = np.full(1, np.nan)
                break
            if not (errors > TOLERANCE).any():
                return
            self._rule, self._fineness, coarse = finer, self._fineness + 1, fine
        if not np.quantile(errors, 0.9) < LOOSEST:
            raise InputError(
                "The average over the random effects does not settle, and may not exist, as with t effects under a "
                'log link. Ask for a typical group or for the fitted ones, with random_effects="typical" or "fitted".'
            )

    @cached_property
    def _pilot(self) -> tuple[Array, Array, dict[str, Array], dict[str, Array]]:
        draws, units = _spread(self.unknowns.count, PILOT_DRAWS), _spread(self.units, PILOT_UNITS)
        variables = self._variables(draws)
        predictors = {name: values[:, units] for name, values in self._predictors(variables, draws).items()}
        return draws, units, variables, predictors

    def _patterns(self, columns: Iterable[Expr]) -> tuple[Array, Array]:
        every = {UNIT: np.arange(self.units)}
        return patterns([self.constants.at(column, every) for column in dict.fromkeys(columns)], self.units)

    @cached_property
    def _main(self) -> str:
        """The linear predictor that tells the most units apart."""
        if len(self._linear) == 1:
            return next(iter(self._linear))
        return max(self._linear, key=lambda name: len(self._patterns(self._linear[name].columns)[0]))

    @cached_property
    def _strata(self) -> list[Array]:
        """The sets of units that differ only in the main predictor, if they are large enough to be worth it."""
        if not self._linear or self._rows.on_link_scale or self.units < FEWEST_INTERPOLATED:
            return []
        others = (column for name, linear in self._linear.items() if name != self._main for column in linear.columns)
        first, codes = self._patterns([*data_columns(self._remainder, self.constants), *others])
        if len(first) > min(MOST_STRATA, self.units // FEWEST_INTERPOLATED):
            return []
        return [np.flatnonzero(codes == stratum) for stratum in range(len(first))]

    @cached_property
    def _moments(self) -> list[tuple[chebyshev.Moments, dict[str, Array]]]:
        """For each stratum and draw, the main predictor's distribution and the other predictors' values.

        This is the only pass over the rows.
        """
        count = self.unknowns.count
        others = [name for name in self._linear if name != self._main]
        strata = [(chebyshev.Moments.empty(count), {name: np.empty(count) for name in others}) for _ in self._strata]
        for draws in _batches(np.arange(count), min(BATCH // self.units, 256)):
            predictors, weights = self._predictors(self._variables(draws), draws), self._weights(draws)
            for (moments, shared), units in zip(strata, self._strata, strict=True):
                chosen = slice(None) if len(strata) == 1 else units
                moments.fill(draws, predictors[self._main][:, chosen], weights[:, chosen])
                for name, values in shared.items():
                    values[draws] = predictors[name][:, units[0]]
        return strata

    def _interpolate(self, grid: Array, means: Array) -> Array:
        """Fills in `means`, and returns the draws in which no polynomial was close enough."""
        pending = np.arange(len(grid))
        for size in chebyshev.SIZES:
            failed = [pending[:0]]
            for draws in _batches(pending, BATCH // (size * grid.shape[1])):
                variables = self._variables(draws)
                mean, error = np.zeros((2, len(draws), grid.shape[1]))
                for (moments, shared), units in zip(self._moments, self._strata, strict=True):
                    predictors = {name: np.tile(values[draws, None], size) for name, values in shared.items()}
                    predictors[self._main] = moments.nodes(draws, size)
                    values = self._whole(variables, predictors, np.full(size, units[0]), grid[draws], self._rule)
                    stratum_mean, stratum_error = moments.mean(draws, values)
                    mean, error = mean + stratum_mean, error + stratum_error
                means[draws] = mean
                failed.append(draws[~(error <= TOLERANCE * abs(mean) + NEGLIGIBLE * (abs(mean) <= 1)).all(axis=1)])
            pending = np.concatenate(failed)
        return pending


def _batches(draws: Array, size: int) -> Iterator[Array]:
    size = max(size, 1)
    return (draws[start : start + size] for start in range(0, len(draws), size))


def _spread(count: int, most: int) -> Array:
    return np.unique(np.linspace(0, count - 1, most).astype(int))
