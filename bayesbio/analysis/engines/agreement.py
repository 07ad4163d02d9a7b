"""Whether fits of one model, prior and data set found the same posterior. docs/comparing.md gives the method."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from ...inference.exact import Marginal
from ...inference.posterior import Posterior
from ...inference.summary import Row
from ...numerics.arrays import Array
from ..monte_carlo import effective_size

FALSE_ALARMS = 0.002  # in theory, over all comparisons. Estimated errors make it more, and it must stay under 1%
SHIFT = 0.25  # in posterior SDs: the fits agree only if a shift this large would have been seen
POWER = 0.8  # with at least this probability
LEAST_SIZE = 100  # with fewer effective draws, a Monte Carlo error is itself too uncertain to judge by
HEAVY_KURTOSIS = 10  # just above an exponential distribution's
LIKELY_VALUES = 8  # of an integer quantity, whose probabilities are compared
GAPS_KEPT = 5
QUANTILES = np.array([0.025, 0.5, 0.975])


@dataclass(frozen=True)
class Gap:
    """The difference between two fits in one statistic."""

    key: str
    figure: str  # "mean", "SD", or the event whose probability is compared
    fits: tuple[int, int]  # by their places in the group
    values: tuple[float, float]
    errors: float  # the difference, in Monte Carlo standard errors


@dataclass(frozen=True)
class Agreement:
    """Whether several fits of one model, prior and data set found the same posterior.

    Attributes
    ----------
    agree : bool or None
        The verdict. It is None if there is nothing to compare, or if the draws are too few to tell.
    reference : int or None
        The position of the exact fit, if there is one. Each of the others was then compared with it.
    comparisons : int
        The number of means, SDs and probabilities that were compared.
    limit : float or None
        The largest difference that chance explains among so many comparisons, in Monte Carlo standard errors.
    gaps : tuple of Gap
        The largest difference, and any others beyond the limit.
    visible_shift : float or None
        The smallest shift, in posterior SDs, that would be detected in every element.
    weakest : str or None
        The element with the fewest effective draws.
    """

    agree: bool | None = None
    reference: int | None = None
    comparisons: int = 0
    limit: float | None = None
    gaps: tuple[Gap, ...] = ()
    visible_shift: float | None = None
    weakest: str | None = None


class Drawn(NamedTuple):
    """One quantity in one fit."""

    draws: Array
    row: Row
    redraw: Callable[[], Array]  # gives the draws again, so that those of every quantity need not be kept
    marginal: Marginal | None = None


class _Statistic(NamedTuple):
    """Each statistic is the mean of a series, so that all have their Monte Carlo error in the same way."""

    kind: Literal["mean", "SD", "at most", "exactly"]
    at: float = 0.0

    def series(self, draws: Array) -> Array:
        if self.kind in ("mean", "SD"):
            return draws if self.kind == "mean" else (draws - draws.mean()) ** 2
        return draws <= self.at if self.kind == "at most" else draws == self.at

    def name(self, key: str) -> str:
        symbol = {"at most": "<=", "exactly": "="}.get(self.kind)
        return f"P({key} {symbol} {self.at:.{12 if self.at.is_integer() else 4}g})" if symbol else self.kind


class _Estimate(NamedTuple):
    value: float
    variance: float  # of one draw of the series
    size: float  # infinite for an exact value


@dataclass(frozen=True)
class _Test:
    key: str
    statistic: _Statistic
    pair: tuple[int, int]
    estimates: tuple[_Estimate, _Estimate]
    pooled_variance: float
    redraws: Mapping[int, Callable[[], Array]]

    @property
    def errors(self) -> float:
        first, second = self.estimates
        if self.statistic.kind not in ("mean", "SD"):
            return _binomial_errors(first, second)
        # A fit that missed a long tail underestimates its own error, and one that overshot exceeds the pooled one.
        variance = sum(max(estimate.variance, self.pooled_variance) / estimate.size for estimate in self.estimates)
        return abs(first.value - second.value) / math.sqrt(variance) if variance > 0 else 0.0

    def gap(self) -> Gap:
        first, second = (
            estimate.value**0.5 if self.statistic.kind == "SD" else estimate.value for estimate in self.estimates
        )
        return Gap(self.key, self.statistic.name(self.key), self.pair, (first, second), self.errors)


def judge_agreement(fits: Sequence[Posterior]) -> Agreement:
    """Each fit against the exact one if there is one, and otherwise every pair."""
    if len(fits) < 2:
        return Agreement()
    reference = next((place for place, fit in enumerate(fits) if fit.exact.marginals), None)
    return judge_quantities(fits, _shared_elements(fits), reference)


def judge_quantities(
    fits: Sequence[Posterior], quantities: Iterable[tuple[str, Mapping[int, Drawn]]], reference: int | None
) -> Agreement:
    """The same for any named quantities, each with its draws in the fits that have it, by their places."""
    tests = list[_Test]()
    noise = dict[str, float]()
    for key, drawn in quantities:
        if _same_constant([each.draws for each in drawn.values()]):
            continue
        sides = {place: _ElementOfFit(each) for place, each in drawn.items()}
        redraws = {place: each.redraw for place, each in drawn.items()}
        pairs = [pair for pair in combinations(sides, 2) if reference not in sides or reference in pair]
        usable = [(a, b) for a, b in pairs if min(sides[a].size, sides[b].size) >= LEAST_SIZE]
        noise[key] = max(math.sqrt(1 / sides[a].mean_size + 1 / sides[b].mean_size) for a, b in pairs)
        if len(usable) < len(pairs):
            noise[key] = max(noise[key], LEAST_SIZE**-0.5)
        for statistic in _statistics(list(sides.values())) if usable else ():
            estimates = {place: side.estimate(statistic) for place, side in sides.items()}
            pooled = sum(estimate.variance for estimate in estimates.values()) / len(estimates)
            tests += [_Test(key, statistic, (a, b), (estimates[a], estimates[b]), pooled, redraws) for a, b in usable]
    normal = NormalDist()
    limit = -normal.inv_cdf(FALSE_ALARMS / (2 * max(len(tests), 1)))
    gaps = _largest_gaps(tests, fits, limit)
    weakest = max(noise, key=noise.__getitem__, default=None)
    visible = None if weakest is None else noise[weakest] * (limit + normal.inv_cdf(POWER))
    agree: bool | None = None
    if gaps and gaps[0].errors > limit:
        agree = False
    elif (visible or 0) <= SHIFT and all(fit.converged for fit in fits):
        agree = True
    return Agreement(agree, reference, len(tests), limit, gaps, visible, weakest)


def _shared_elements(fits: Sequence[Posterior]) -> Iterator[tuple[str, dict[int, Drawn]]]:
    """The draws, by fit, of each element that two or more report, unless all have it undefined somewhere."""
    reported = [fit.names for fit in fits]
    for name in dict.fromkeys(name for names in reported for name in names):
        columns: dict[str, dict[int, Array]] = {}
        for place in (place for place, names in enumerate(reported) if name in names):
            for key, column in zip(fits[place].keys(name), fits[place].draws.shown(name).T, strict=True):
                columns.setdefault(key, {})[place] = column
        for key, draws in columns.items():
            if len(draws) > 1 and any(np.isfinite(fit_draws).all() for fit_draws in draws.values()):
                yield key, {place: _drawn(fits[place], key, fit_draws) for place, fit_draws in draws.items()}


def _drawn(fit: Posterior, key: str, draws: Array) -> Drawn:
    return Drawn(np.ascontiguousarray(draws), fit.table[key], partial(fit.element, key), fit.exact.marginals.get(key))


def _same_constant(draws: Sequence[Array]) -> bool:
    """To within rounding: shares that add up to one vary in their last digit, and differently on each engine."""
    low = np.min([fit_draws.min() for fit_draws in draws])
    high = np.max([fit_draws.max() for fit_draws in draws])
    return bool(high - low <= 1e-13 * abs(low))


class _ElementOfFit:
    """One fit's knowledge of one element."""

    def __init__(self, drawn: Drawn) -> None:
        draws, row = drawn.draws, drawn.row
        self.draws = draws
        self.marginal = drawn.marginal
        self.integer = "mode" in row
        self.size = self.mean_size = math.inf if self.marginal else float(len(draws))
        self.lacks_moments = "finite_moments" in row
        if not self.marginal and (row["ess_bulk"] or 0) > 0:
            sd, mcse = row["sd"], row["mcse_mean"]
            self.mean_size = (sd / mcse) ** 2 if sd and mcse else row["ess_bulk"] or len(draws)
            self.size = min(len(draws), row["ess_bulk"] or math.inf, row["ess_tail"] or math.inf)

    @property
    def heavy_tailed(self) -> bool:
        if self.lacks_moments or (self.marginal and not math.isfinite(self.marginal.sd)):
            return True
        with np.errstate(all="ignore"):
            squares = (self.draws - self.draws.mean()) ** 2
            return not (squares**2).mean() < HEAVY_KURTOSIS * squares.mean() ** 2

    def estimate(self, statistic: _Statistic) -> _Estimate:
        series = statistic.series(self.draws)
        if statistic.kind in ("mean", "SD"):
            value, variance = float(series.mean()), float(series.var())
        else:
            value = np.count_nonzero(series) / len(series)
            variance = 0.0
        if not self.marginal:
            return _Estimate(value, variance, self.mean_size if statistic.kind == "mean" else self.size)
        if statistic.kind in ("mean", "SD"):
            value = self.marginal.mean if statistic.kind == "mean" else self.marginal.sd**2
        elif self.marginal.discrete:
            value = float(self.marginal.density[statistic.series(self.marginal.values)].sum())
        else:
            value = float(self.marginal.below(np.array([statistic.at]))[0])
        return _Estimate(value, variance, math.inf)


def _statistics(sides: Sequence[_ElementOfFit]) -> list[_Statistic]:
    """A quantile is compared through the share of each fit's draws below it, which holds under any tail."""
    pooled = np.sort(np.concatenate([side.draws for side in sides]))
    pooled = pooled[: np.searchsorted(pooled, np.nan)]
    exact = next((side.marginal for side in sides if side.marginal), None)
    cuts = exact.quantile(QUANTILES) if exact else pooled[(QUANTILES * (len(pooled) - 1)).astype(int)]
    statistics = [_Statistic("at most", cut) for cut in np.unique(cuts).astype(float).tolist()]
    if integer := all(side.integer for side in sides):
        values, counts = np.unique(pooled, return_counts=True)
        statistics += [_Statistic("exactly", float(value)) for value in values[np.argsort(-counts)[:LIKELY_VALUES]]]
    if not any(side.heavy_tailed for side in sides):
        statistics += [_Statistic("mean")] if integer else [_Statistic("mean"), _Statistic("SD")]
    return statistics


def _binomial_errors(first: _Estimate, second: _Estimate) -> float:
    """The root of the deviance, which is nearer to normal than a difference over its error when events are rare."""
    exact = [estimate.value for estimate in (first, second) if math.isinf(estimate.size)]
    if len(exact) == 2:
        return 0.0 if abs(exact[0] - exact[1]) < 1e-4 else math.inf
    common = exact[0] if exact else (first.value * first.size + second.value * second.size) / (first.size + second.size)
    common = min(max(common, 1e-15), 1 - 1e-15)
    deviance = sum(
        2 * estimate.size * share * math.log(share / expected)
        for estimate in (first, second)
        for share, expected in ((estimate.value, common), (1 - estimate.value, 1 - common))
        if share > 0 and math.isfinite(estimate.size)
    )
    return math.sqrt(max(deviance, 0))


def _largest_gaps(tests: Sequence[_Test], fits: Sequence[Posterior], limit: float) -> tuple[Gap, ...]:
    """A series may mix more slowly than the summary says. Allowing for that only shrinks a gap, so it is costly
    work that only the largest gaps need."""
    queue = [(-test.errors, number, False, test) for number, test in enumerate(tests)]
    heapq.heapify(queue)
    gaps: dict[tuple[str, tuple[int, int]], Gap] = {}
    while queue and len(gaps) < GAPS_KEPT and not (gaps and -queue[0][0] <= limit):
        _, number, settled, test = heapq.heappop(queue)
        if (test.key, test.pair) in gaps:
            continue
        if settled:
            gaps[test.key, test.pair] = test.gap()
            continue
        first, second = (
            _with_series_ess(estimate, fits[place], test.redraws[place], test)
            for estimate, place in zip(test.estimates, test.pair, strict=True)
        )
        test = replace(test, estimates=(first, second))
        heapq.heappush(queue, (-test.errors, number, True, test))
    return tuple(gaps.values())


def _with_series_ess(estimate: _Estimate, fit: Posterior, redraw: Callable[[], Array], test: _Test) -> _Estimate:
    if math.isinf(estimate.size) or test.statistic.kind == "mean":
        return estimate
    return estimate._replace(size=min(estimate.size, effective_size(fit, test.statistic.series(redraw()))))
