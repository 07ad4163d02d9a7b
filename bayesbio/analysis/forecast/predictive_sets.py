"""Highest predictive sets and reference ranges.

The outcome's own distribution is averaged over the draws of the parameters. That leaves out the noise of drawing the
outcome, which is nearly all the noise in the tails of a prediction.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...inference.exact import Marginal, Support
from ...inference.posterior import Posterior
from ...inference.quantities import Draws, find_element, shown_elements
from ...model.binding.ranges import Ranges
from ...model.ir.expressions import Const, Expr, Index, Ref
from ...model.ir.statements import Draw, Factor
from ...model.keys import ElementKey
from ...model.tables.densities import is_discrete, log_density, log_probability
from ...numerics.arrays import Array
from ..monte_carlo import effective_size
from ..shape.density import ExactDensity, Interval, SplineDensity

POINTS, MOST_VALUES = 201, 2000


@dataclass(frozen=True)
class PredictiveSet:
    """A set of values that holds a future outcome with a stated probability.

    Attributes
    ----------
    key : str
        The element that is predicted.
    intervals : tuple of (float, float)
        One or more intervals. Each includes both of its limits.
    probability : float
        The predictive probability of the set. For a count it is usually above the level that was asked for.
    mcse : float
        The Monte Carlo standard error of `probability`.
    limit_mcse : (float, float)
        The Monte Carlo standard errors of `lower` and `upper`, if the outcome is continuous.
    caveat : str
        A warning that belongs beside the result. It is usually empty.

    Examples
    --------
    >>> fit = bb.fit("stroke", seed=0, progress=False)
    >>> likeliest = fit.predict({"n": 50}).highest_set(level=0.9)
    >>> likeliest.intervals == ((likeliest.lower, likeliest.upper),)
    True
    """

    key: str
    intervals: tuple[Interval, ...]
    probability: float
    mcse: float
    limit_mcse: tuple[float, float] = (0, 0)
    caveat: str = ""

    @property
    def lower(self) -> float:
        """The smallest value in the set."""
        return self.intervals[0][0]

    @property
    def upper(self) -> float:
        """The largest value in the set."""
        return self.intervals[-1][1]

    def __repr__(self) -> str:
        parts = " and ".join(f"{low:.4g}" + f" to {high:.4g}" * (high > low) for low, high in self.intervals)
        text = f"{self.key}: {parts}, with probability {self.probability:.3f} (MCSE {self.mcse:.1g})"
        return text + f" [{self.caveat}]" * bool(self.caveat)


class Predictive:
    """The distribution of one element of a prediction."""

    def __init__(self, simulated: Posterior, key: str, caveat: str = "", known: Mapping[str, Marginal] = {}) -> None:
        self.simulated = simulated
        self.key = key
        self.caveat = caveat
        self.known = known
        self.draws = simulated.element(key).ravel()
        if not np.isfinite(self.draws).all() or not np.ptp(self.draws):
            raise InputError(f"The prediction of {key} is constant, or undefined in some draws.")
        self.outcome_draw = self._outcome_draw()
        self.discrete = (
            is_discrete(self.outcome_draw.distribution) if self.outcome_draw else bool((self.draws % 1 == 0).all())
        )
        if self.discrete and np.ptp(self.draws) > MOST_VALUES:  # then single values hardly matter
            self.outcome_draw, self.discrete = None, False
        self.marginal = self._table()

    def _outcome_draw(self) -> Draw | None:
        """The statement that draws this one element, if its distribution function is known."""
        bound = self.simulated.problem.bound
        name, column = find_element(bound, self.key)
        element = shown_elements(bound, name)[column]
        statement = bound.statements[bound.dependencies.owner[name][element]]
        if not isinstance(statement, Draw) or statement.core:
            return None
        if not is_discrete(statement.distribution):
            try:
                log_probability(statement.distribution, None, statement.value)
            except InputError:
                return None
        at = np.unravel_index(bound.dependencies.point[name][element], bound.constants.shape(statement.loops))
        return statement.reindexed((), {loop.index: Const(int(i)) for loop, i in zip(statement.loops, at, strict=True)})

    @cached_property
    def _parameters(self) -> Draws:
        """If there is only one, whose posterior is known, its draws give way to evenly spaced quantiles."""
        draws = self.simulated.draws
        names = draws.state.keys() - {ElementKey(self.key).variable}
        if len(names) != 1 or not names <= self.known.keys():
            return draws
        even = self.known[name := min(names)].quantile((np.arange(draws.count) + 0.5) / draws.count)
        return replace(draws, state={**draws.state, name: even[:, None]})

    def _given_each_draw(self, formula: Callable[[Expr], Expr], values: Array) -> Array:
        """A row for each draw and a column for each value: the exponential of the formula."""
        draws = self._parameters
        bound = self.simulated.problem.bound.draft()
        loop = bound.constants.loop("@value", len(values), "n_values")
        term = Factor(
            target=Ref("@term", (Index(loop.index),)),
            loops=(loop,),
            expr=formula(bound.constants.add("values", values, Index(loop.index))),
        )
        part = bound.with_statements([term, *(s for s in bound.statements if not isinstance(s, Factor))])
        runs = draws.runs(part.needed_by([0], known=draws.state))
        return np.exp(np.concatenate([batch_run.terms[0][1] for batch_run in runs]))

    def _masses(self, values: Array) -> Array:
        draw = self.outcome_draw
        if draw is None:
            return np.asarray(self.draws[:, None] == values)
        return self._given_each_draw(lambda x: log_density(draw.distribution, x), values)

    def _below(self, values: Array) -> Array:
        draw = self.outcome_draw
        if draw is None:
            return np.asarray(self.draws[:, None] <= values)
        return self._given_each_draw(lambda x: log_probability(draw.distribution, None, x), values)

    def _table(self) -> Marginal | None:
        ends = np.round(Ranges(self.simulated.problem.bound).of(Ref(ElementKey(self.key).variable)), 15)
        if self.discrete:
            margin = math.ceil(np.ptp(self.draws) / 2) + 5
            values = np.arange(max(self.draws.min() - margin, ends[0]), min(self.draws.max() + margin, ends[1]) + 1)
            masses = self._masses(values).mean(axis=0)
            return Marginal(values, masses, masses.cumsum(), math.nan, math.nan, True)
        if self.outcome_draw is None:
            return None
        support = Support(*ends)
        free = support.free(self.draws)
        first, centre, third = np.quantile(free := free[np.isfinite(free)], (0.25, 0.5, 0.75))
        reach = np.arcsinh(2 * (np.array([free.min(), free.max()]) - centre) / (third - first))
        spread = centre + (third - first) * np.sinh(np.linspace(reach[0], reach[1], POINTS))
        values = np.unique(support.value(np.r_[spread, np.quantile(free, np.linspace(0.005, 0.995, POINTS // 2))]))
        density = self._masses(values := values[(values > ends[0]) & (values < ends[1])]).mean(axis=0)
        below = self._below(values := values[density > 0]).mean(axis=0)
        return Marginal(values, density[density > 0], np.maximum.accumulate(below), math.nan, math.nan, False, *ends)

    def _error(self, series: Array) -> float:
        return float(series.std() / math.sqrt(effective_size(self.simulated, series)))

    def _quantile(self, probabilities: Array) -> Array:
        if self.marginal is None:
            return np.asarray(np.quantile(self.draws, probabilities.clip(0, 1)))
        return self.marginal.quantile(probabilities)

    def _of_values(self, values: Array) -> PredictiveSet:
        held = self._masses(values).sum(axis=1)
        values = np.sort(values).astype(int)
        runs = np.split(values, np.flatnonzero(np.diff(values) > 1) + 1)
        intervals = tuple((int(run[0]), int(run[-1])) for run in runs)
        return PredictiveSet(self.key, intervals, float(held.mean()), self._error(held), caveat=self.caveat)

    def _of_intervals(self, intervals: list[Interval], level: float) -> PredictiveSet:
        below = self._below(np.ravel(intervals)).astype(float)
        held = (below[:, 1::2] - below[:, ::2]).sum(axis=1)
        lower, upper = (
            float(np.ptp(self._quantile(tail.mean() + 2 * self._error(tail) * np.array([-1, 1]))) / 4)
            for tail in (below[:, 0], below[:, -1])
        )
        return PredictiveSet(self.key, tuple(intervals), level, self._error(held), (lower, upper), self.caveat)

    def highest(self, level: float) -> PredictiveSet:
        if self.marginal is None:
            return self._of_intervals(
                SplineDensity(self.draws, effective_size(self.simulated, self.draws)).highest(level), level
            )
        if not self.discrete:
            return self._of_intervals(ExactDensity(self.marginal).highest(level), level)
        order = np.argsort(-self.marginal.density, kind="stable")
        count = np.searchsorted(self.marginal.density[order].cumsum(), level - 1e-12) + 1
        return self._of_values(self.marginal.values[order[:count]])

    def central(self, level: float, transform: Callable[[Array], Array] | None = None) -> PredictiveSet:
        low, high = self._quantile(np.array([1 - level, 1 + level]) / 2).tolist()
        untransformed = (
            self._of_values(np.arange(low, high + 1)) if self.discrete else self._of_intervals([(low, high)], level)
        )
        if transform is None:
            return untransformed
        with np.errstate(all="ignore"):
            moved = np.asarray(transform(np.linspace(low, high, 1001)), float)
        steps = np.diff(moved)
        if not np.isfinite(moved).all() or not ((steps > 0).all() or (steps < 0).all()):
            raise InputError(f"The transform must rise or fall all the way from {low:.4g} to {high:.4g}.")
        order = slice(None, None, 1 if steps[0] > 0 else -1)
        lower, upper = moved[[0, -1]][order].tolist()
        first, second = (abs(steps[[0, -1]]) * 1000 / (high - low) * untransformed.limit_mcse)[order].tolist()
        return PredictiveSet(
            f"{self.key}, transformed",
            ((lower, upper),),
            untransformed.probability,
            untransformed.mcse,
            (first, second),
            self.caveat,
        )
