"""The density of one quantity: its mode and its highest-density regions, from an exact table or from draws."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...inference.exact import Marginal
from ...numerics.arrays import Array
from ...numerics.newton import maximise_concave, newton_step
from ..monte_carlo import Probability

BINS, SEGMENTS = 300, 24
PENALTIES = 10.0 ** np.arange(7, -2, -1)
REPLICATES = 200
TIE = 1e-9  # log densities this close are equal

type Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    value: float
    mcse: float | None = None  # None if the value is exact


class ExactDensity:
    """A continuous `Marginal`, with a spline through the log of its density."""

    def __init__(self, marginal: Marginal) -> None:
        from scipy.interpolate import CubicSpline

        self.marginal = marginal
        self.support = marginal.support
        free = self.support.free(marginal.values)
        kept = (marginal.density > 0) & (np.diff(free, prepend=-np.inf) > 1e-9 * np.ptp(free))
        self.knots = free[kept]
        self.logs = np.log(marginal.density[kept])
        self.spline = CubicSpline(self.knots, self.logs, extrapolate=False)

    def log_density(self, value: float) -> float:
        """Beyond the table it is that at the table's end, or -inf if the support ends before the value."""
        if not self.support.lower <= value <= self.support.upper:
            return -math.inf
        return float(self.spline(np.clip(self.support.free(np.array(value)), self.knots[0], self.knots[-1])))

    def mode(self) -> float:
        """NaN if the density is flat."""
        top = int(self.logs.argmax())
        ends = self.logs[[0, -1]] > self.logs[top] - TIE
        if ends.any():
            return math.nan if ends.all() else self.support[int(ends[1])]
        turns = self.spline.derivative().roots(extrapolate=False)
        return float(self.support.value(turns[np.nanargmin(abs(turns - self.knots[top]))]))

    def region(self, log_threshold: float) -> list[Interval]:
        """The intervals in which the log density is above the threshold."""
        above = self.logs > log_threshold + TIE
        crossed = np.flatnonzero(above[:-1] != above[1:])
        low, high = self.knots[crossed], self.knots[crossed + 1]
        for _ in range(50):
            same = (self.spline(middle := (low + high) / 2) > log_threshold + TIE) == above[crossed]
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        cuts = [*self.support[: int(above[0])], *self.support.value(low).tolist(), *self.support[2 - int(above[-1]) :]]
        return list(zip(cuts[::2], cuts[1::2], strict=True))

    def mass(self, region: list[Interval]) -> float:
        return float(np.diff(self.marginal.below(np.array(region))).sum()) if region else 0.0

    def highest(self, level: float) -> list[Interval]:
        """The region of highest density that has that probability."""
        from scipy.optimize import brentq

        ends = self.logs.min() - 1, self.logs.max()
        return self.region(brentq(lambda threshold: self.mass(self.region(threshold)) - level, *ends))


class SplineDensity:
    """A penalised spline for the log density, fitted to a histogram of the draws (Eilers and Marx 1996).

    It shrinks towards a bell, where a kernel estimate would flatten the peak, and it has no bias at an edge. The bins
    widen in the tails. `size` is the number of independent draws that the sample is worth.
    """

    def __init__(self, draws: Array, size: float) -> None:
        first, self.centre, third = np.quantile(draws, (0.25, 0.5, 0.75))
        self.draws = np.sort(draws, None)
        self.size = size
        self.unit = 2 * (third - first) or float(draws.std())
        low, high = self._transformed(self.draws[[0, -1]])
        self.edges: Array = np.linspace(low, high, BINS + 1)

    def _transformed(self, values: Array) -> Array:
        return np.asarray(np.arcsinh((values - self.centre) / self.unit))

    def _basis(self, transformed: Array) -> Array:
        from scipy.interpolate import BSpline

        knots = self.edges[0] + np.ptp(self.edges) * np.arange(-3, SEGMENTS + 4) / SEGMENTS
        return np.asarray(BSpline(knots, np.eye(SEGMENTS + 3), 3)(transformed))

    @cached_property
    def _coefficients(self) -> Array:
        """The first row is the fit. The others scatter about it as its uncertainty does."""
        counts = np.histogram(self._transformed(self.draws), self.edges)[0] * self.size / len(self.draws)
        basis = self._basis((self.edges[1:] + self.edges[:-1]) / 2)
        offset = np.log(np.diff(np.sinh(self.edges)))
        differencing = np.diff(np.eye(SEGMENTS + 3), 3, axis=0)
        penalty = PENALTIES[:, None, None] * (differencing.T @ differencing)

        def expand(_: Array, coefficients: Array) -> tuple[Array, Array, Array]:
            means = np.exp(logs := coefficients @ basis.T + offset)
            return logs @ counts - means.sum(axis=1), (counts - means) @ basis, basis.T * means[:, None] @ basis

        weighted = basis.T * (counts + 0.1)  # the start is a weighted least-squares fit to the log counts
        start = newton_step(weighted @ basis + penalty, weighted @ (np.log(counts + 0.1) - offset))
        fits = maximise_concave(expand, penalty, start)[0]
        precisions = fits.information + penalty
        log_marginals = fits.log_likelihood - PENALTIES * ((fits.point @ differencing.T) ** 2).sum(axis=1) / 2
        log_marginals += (SEGMENTS * np.log(PENALTIES) - np.linalg.slogdet(precisions)[1]) / 2
        best = np.nan_to_num(log_marginals, nan=-np.inf).argmax()
        coefficients, precision = fits.point[best], precisions[best]
        noise = np.random.default_rng(0).standard_normal((len(coefficients), REPLICATES))
        return np.vstack([coefficients, coefficients + np.linalg.solve(np.linalg.cholesky(precision).T, noise).T])

    def _logs(self, values: Array) -> Array:
        return np.asarray(self._coefficients @ self._basis(self._transformed(values)).T)

    @cached_property
    def _places(self) -> Array:
        """Values that each stand for an equal share of the draws."""
        count = min(len(self.draws), 10_000)
        return np.asarray(self.draws[((np.arange(count) + 0.5) * len(self.draws) / count).astype(int)])

    def mode(self) -> Estimate:
        modes = self._places[self._logs(self._places).argmax(axis=1)]
        return Estimate(float(modes[0]), max(float(np.std(modes)), float(self.unit / self.size)))

    def share_below(self, value: float) -> Probability:
        """The contour probability: the mass of the values whose density is no greater than that at `value`."""
        if not self.draws[0] <= value <= self.draws[-1]:
            return Probability.from_draws(0.0, self.size)
        shares = (self._logs(self._places) <= self._logs(np.array([value]))).mean(axis=1)
        counted = Probability.from_draws(float(shares[0]), self.size)
        return Probability(counted.value, math.hypot(counted.mcse or 0, shares.std()))

    def highest(self, level: float) -> list[Interval]:
        logs = self._logs(self._places)[0]
        changes = np.flatnonzero(np.diff(np.r_[False, logs >= np.quantile(logs, 1 - level), False]))
        return list(zip(self._places[changes[::2]].tolist(), self._places[changes[1::2] - 1].tolist(), strict=True))
