"""What a backend knows of a posterior without Monte Carlo error."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..model.evaluation.evaluator import Evaluator
from ..model.ir.expressions import Call, Const, Expr, Ref, names_read, walk
from ..model.tables.functions import COMPARISONS
from ..numerics.arrays import Array
from .summary import COLUMNS, Row

type Ends = tuple[Array, Array]

NEGLIGIBLE = 1e-7  # the probability that a table may leave out at each end
UNSEEN = 1e-4  # and the probability there below which draws could tell no more than the table


class Support(NamedTuple):
    """An interval, with an increasing map onto the whole line. There even a density with a pole at an end is smooth."""

    lower: float = -math.inf
    upper: float = math.inf

    def free(self, values: Array) -> Array:
        ends = [(sign, end) for sign, end in zip((1, -1), self, strict=True) if math.isfinite(end)]
        with np.errstate(all="ignore"):
            return np.asarray(sum(sign * np.log(sign * (values - end)) for sign, end in ends) if ends else values)

    def value(self, free: Array) -> Array:
        with np.errstate(all="ignore"):
            if math.isfinite(self.lower) and math.isfinite(self.upper):
                return np.asarray(self.lower + (self.upper - self.lower) / (1 + np.exp(-free)))
            if math.isfinite(self.lower):
                return np.asarray(self.lower + np.exp(free))
            return np.asarray(self.upper - np.exp(-free) if math.isfinite(self.upper) else free)

    def stretch(self, values: Array) -> Array:
        """The derivative of `value`, where it gives `values`."""
        if self == Support():
            return np.ones_like(values)
        with np.errstate(all="ignore"):
            return np.asarray(1 / (1 / (values - self.lower) + 1 / (self.upper - values)))


def rising_cubic(at: Array, x: Ends, y: Ends, slopes: Ends) -> Ends:
    """Hermite's cubic between two knots, and its derivative. Slopes are limited so that it never turns back."""
    with np.errstate(all="ignore"):
        rise, secant = y[1] - y[0], (y[1] - y[0]) / (x[1] - x[0])
        a, b = (np.fmin(np.fmax(slope / secant, 0), 3) for slope in slopes)
        t = np.fmin(np.fmax((at - x[0]) / (x[1] - x[0]), 0), 1)
        square, cube = 3 - 2 * a - b, a + b - 2
        derivative = np.where((at > x[0]) & (at <= x[1]), secant * (a + t * (2 * square + 3 * t * cube)), 0)
        return y[0] + rise * t * (a + t * (square + t * cube)), derivative


def _interpolate(at: Array, x: Array, y: Array, slopes: Array) -> Array:
    left = np.clip(np.searchsorted(x, at) - 1, 0, len(x) - 2)
    return rising_cubic(at, (x[left], x[left + 1]), (y[left], y[left + 1]), (slopes[left], slopes[left + 1]))[0]


@dataclass(frozen=True, eq=False)
class Marginal:
    """The distribution of one element, as a table. It holds only numbers and arrays, so that it can be saved.

    The table runs far into both tails: take the limits of a plot from `quantile`. If floats cannot come near enough
    to a bound, as under Gamma(0.001, 0.001), the tail beyond the table is a power of the distance to that bound.
    """

    values: Array  # increasing
    density: Array  # at each value; for a discrete element, its probability
    cdf: Array
    mean: float  # NaN if there is none
    sd: float
    discrete: bool = False
    lower: float = -math.inf  # the values lie strictly between these, which set the scale of the interpolation
    upper: float = math.inf
    moments_settled: bool = True  # otherwise a NaN mean or SD was out of reach, and may yet exist

    @property
    def support(self) -> Support:
        return Support(self.lower, self.upper)

    def _tails_beyond(self) -> list[tuple[int, float, float, float]]:
        """Each side, -1 or 1, that the table cuts short: with its last free value, the mass beyond, and its decay."""
        ends = self.values[[0, -1]]
        masses, slopes = (self.cdf[0], 1 - self.cdf[-1]), self.density[[0, -1]] * self.support.stretch(ends)
        sides = zip((-1, 1), self.support, self.support.free(ends), masses, slopes, strict=True)
        return [
            (side, end, mass, slope / mass)
            for side, bound, end, mass, slope in sides
            if math.isfinite(bound) and mass > NEGLIGIBLE and slope > 0
        ]

    def below(self, values: Array) -> Array:
        """The distribution function."""
        if self.discrete:
            return np.asarray(np.append(0, self.cdf)[np.searchsorted(self.values, values, "right")])
        support = self.support
        slopes = self.density * support.stretch(self.values)
        inside = _interpolate(free := support.free(values), support.free(self.values), self.cdf, slopes)
        for side, end, mass, decay in self._tails_beyond():
            beyond = mass * np.exp(-decay * abs(free - end))
            inside = np.where(side * (free - end) > 0, beyond if side < 0 else 1 - beyond, inside)
        return np.where(values <= self.lower, 0, np.where(values >= self.upper, 1, inside))

    def quantile(self, probabilities: Array) -> Array:
        if self.discrete:
            places = np.searchsorted(self.cdf, np.asarray(probabilities) - 1e-12)
            return np.asarray(self.values[places.clip(max=len(self.values) - 1)])
        support = self.support
        with np.errstate(all="ignore"):
            slopes = 1 / (self.density * support.stretch(self.values))
            free = _interpolate(below := np.asarray(probabilities), self.cdf, support.free(self.values), slopes)
            for side, end, mass, decay in self._tails_beyond():
                beyond = below if side < 0 else 1 - below
                free = np.where(beyond < mass, end + side * np.log(mass / beyond) / decay, free)
        return support.value(free)

    def hpd(self, level: float) -> tuple[float, float]:
        """The shortest interval with probability `level`; for a discrete element, with at least that."""
        if self.discrete:
            before = self.cdf - self.density
            last = np.searchsorted(self.cdf, before + level - 1e-12)
            first = np.flatnonzero(last < len(self.values))
            last = last[first]
            best = np.lexsort((before[first] - self.cdf[last], self.values[last] - self.values[first]))[0]
            return float(self.values[first[best]]), float(self.values[last[best]])
        low, high = 0.0, 1 - level
        for _ in range(3):
            tails = np.linspace(low, high, 201)
            ends = self.quantile(np.array([tails, tails + level]))
            best = int((ends[1] - ends[0]).argmin())
            low, high = tails[max(best - 1, 0)], tails[min(best + 1, 200)]
        start, stop = ends[:, best].tolist()
        near = 1e-6 * (stop - start)
        return self.lower if start - self.lower < near else start, self.upper if self.upper - stop < near else stop

    def row(self, level: float) -> Row:
        limits = [*self.quantile(np.array([0.5, (1 - level) / 2, (1 + level) / 2])), *self.hpd(level)]
        row: Row = dict.fromkeys(COLUMNS)
        row |= {name: float(x) for name, x in (("mean", self.mean), ("sd", self.sd)) if math.isfinite(x)}
        row |= zip(COLUMNS[2:7], map(int if self.discrete else float, limits), strict=True)
        return row | {"mode": int(self.values[self.density.argmax()])} if self.discrete else row

    def decides(self, event: Expr) -> bool:
        """Whether the condition cannot turn in a tail that the table cuts short, as `log(x) < -1000` would."""

        def is_threshold(operand: Expr) -> bool:
            if not isinstance(operand, Const):
                return isinstance(operand, Ref)
            return self.values[0] < operand.value < self.values[-1] or not self.lower < operand.value < self.upper

        comparisons = (node for node in walk(event) if isinstance(node, Call) and node.function in COMPARISONS)
        operands = (operand for comparison in comparisons for operand in comparison.args)
        whole = self.discrete or max(self.cdf[0], 1 - self.cdf[-1]) < UNSEEN
        return bool(whole) or all(map(is_threshold, operands))

    def probability(self, event: Expr) -> float:
        """Of a condition in which every name stands for this element."""
        if self.discrete:
            return min(1.0, float(self.density[_holds(event, self.values)].sum()))
        constants = [node.value for node in walk(event) if isinstance(node, Const)]
        points = np.unique([*self.values, *(x for x in constants if self.lower < x < self.upper)])
        comparisons = (node for node in walk(event) if isinstance(node, Call) and node.function in COMPARISONS)
        cuts = np.unique(np.concatenate([points[[0, -1]], *(_switches(each, points) for each in comparisons)]))
        masses = np.diff([0, *self.below(cuts), 1])
        inside = np.concatenate([cuts[:1], (cuts[:-1] + cuts[1:]) / 2, cuts[-1:]])
        return float(np.clip(masses[_holds(event, inside)].sum(), 0, 1))


def _holds(event: Expr, values: Array) -> Array:
    with np.errstate(all="ignore"):
        truth = Evaluator({}).on_arrays(event, dict.fromkeys(names_read(event), values))
    return np.broadcast_to(truth != 0, values.shape)


def _switches(comparison: Expr, points: Array) -> Array:
    """Where the comparison turns true or false, by bisection between neighbouring points."""
    truth = _holds(comparison, points)
    at = np.flatnonzero(truth[:-1] != truth[1:])
    low, high = points[at], points[at + 1]
    for _ in range(52):
        middle = (low + high) / 2
        same = _holds(comparison, middle) == truth[at]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return np.asarray(high)


@dataclass(frozen=True, eq=False)
class Exact:
    marginals: Mapping[str, Marginal] = field(default_factory=dict)  # by element key
    log_marginal_likelihood: float | None = None  # None under an improper prior

    def probability(self, event: Expr) -> float | None:
        """None if the event is not one whose probability the marginals give."""
        keys = names_read(event)
        if len(keys) != 1 or not keys <= self.marginals.keys():
            return None
        marginal = self.marginals[keys.pop()]
        return marginal.probability(event) if marginal.decides(event) else None
