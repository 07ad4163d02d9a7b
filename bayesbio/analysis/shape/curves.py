"""Densities, ready to be drawn: of a posterior, a prior and a scaled likelihood."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...inference.posterior import Posterior
from ...inference.quantities import Draws, find_element, shown_elements
from ...model.tables.densities import is_proper
from ...numerics.arrays import Array
from ...numerics.kernel_density import kernel_density, silverman_bandwidth
from ..updating.priors import fixed_prior, log_prior_density
from ..updating.sensitivity import MOST_TERMS, observation_count, total_log_density

POINTS = 300
CONTOUR_POINTS = 60
MOST_EFFECTIVE = 3000  # draws. Those of a chain are correlated, so more do not narrow a contour's kernel
MOST_BARS = 120
TAIL = 0.0005  # the probability left out at each end
REACH = 8  # but a curve stops this many interquartile ranges beyond the quartiles
FADED = 6  # a density is negligible this far below its peak, in logs


@dataclass(frozen=True, eq=False)
class Curve:
    x: Array
    y: Array
    bar_width: int = 0  # for an integer quantity, `y` is the probability of each of the values in a bar this wide


@dataclass(frozen=True, eq=False)
class Contours:
    x: Array
    y: Array
    density: Array  # up to a constant factor
    levels: Array


@dataclass(frozen=True, eq=False)
class Triplot:
    """The prior, the scaled likelihood and the posterior of one element. The first two are None if unknown."""

    prior: Curve | None
    likelihood: Curve | None
    posterior: Curve


def _window(low: float, first: float, third: float, high: float) -> tuple[float, float]:
    reach = REACH * (third - first) or math.inf
    return max(low, first - reach), min(high, third + reach)


def _bars(values: Array, probabilities: Array) -> Curve:
    width = math.ceil((values[-1] - values[0] + 1) / MOST_BARS)
    bar_heights = np.bincount(((values - values[0]) // width).astype(int), probabilities) / width
    return Curve(values[0] + width * np.arange(len(bar_heights)) + (width - 1) / 2, bar_heights, width)


def curve_of_draws(draws: Array, *, integer: bool, within: tuple[float, float] | None = None) -> Curve | None:
    """None if there is nothing to draw: the values are constant, or too few of them are finite."""
    finite = draws[np.isfinite(draws)]
    if len(finite) < 4:
        return None
    low, high = within or _window(*np.quantile(finite, (TAIL, 0.25, 0.75, 1 - TAIL), method="inverted_cdf"))
    kept = finite[(finite >= low) & (finite <= high)]
    if integer and len(kept):
        values, counts = np.unique(kept, return_counts=True)
        return _bars(values, counts / draws.size)
    if len(kept) < 4 or not np.ptp(kept) > 1e-13 * abs(low):
        return None
    span = np.ptp(kept)  # in its units, nothing underflows or loses its digits
    scaled = (kept - kept.min()) / span
    (x,), y = kernel_density(scaled[None], np.array([[0, 1]]), POINTS, silverman_bandwidth(scaled))
    return Curve(kept.min() + span * x, y / span * len(kept) / draws.size)


@np.errstate(all="ignore")
def contours_of_draws(draws: Array, masses: Sequence[float]) -> Contours | None:
    """Of two rows of draws. The grid and the kernel follow their covariance, so that a narrow ridge stays narrow."""
    draws = draws[:, np.isfinite(draws).all(axis=0)]
    if draws.shape[1] < 50 or not abs(np.corrcoef(draws)[0, 1]) < 1 - 1e-12:
        return None
    centre = draws.mean(axis=1, keepdims=True)
    root = np.linalg.cholesky(np.cov(draws))
    whitened = np.linalg.solve(root, draws - centre)
    limits = np.quantile(whitened, [0.001, 0.999], axis=1).T + np.array([-1, 1])
    bandwidth = 1.4 * min(draws.shape[1], MOST_EFFECTIVE) ** (-1 / 6)
    shrunk = whitened * np.sqrt(1 - bandwidth**2)  # as smoothing adds variance
    axes, density = kernel_density(shrunk, limits, CONTOUR_POINTS, bandwidth)
    ordered = np.sort(density, None)[::-1]
    levels = np.unique(ordered[np.searchsorted(ordered.cumsum() / ordered.sum(), masses)])
    x, y = centre[..., None] + np.tensordot(root, np.meshgrid(*axes, indexing="ij"), 1)
    return Contours(x, y, density, levels)


def posterior_curve(fit: Posterior, key: str) -> Curve | None:
    if (marginal := fit.exact.marginals.get(key)) is None:
        return curve_of_draws(fit.element(key).ravel(), integer="mode" in fit.table[key])
    low, high = _window(*marginal.quantile(np.array([TAIL, 0.25, 0.75, 1 - TAIL])))
    if marginal.discrete:
        kept = (marginal.values >= low) & (marginal.values <= high)
        return _bars(marginal.values[kept], marginal.density[kept])
    edges = np.linspace(low, high, POINTS + 1)  # the mean density in each step is finite even beside a pole
    return Curve((edges[1:] + edges[:-1]) / 2, np.diff(marginal.below(edges)) / np.diff(edges))


class TriplotBuilder:
    """How one fit got from the prior of one element to its posterior.

    With one parameter the likelihood is evaluated. With more, it is the posterior over the prior, which is the
    likelihood averaged over the others' priors, and is known only where the posterior has mass.
    """

    def __init__(self, fit: Posterior, key: str, posterior: Curve, prior_draws: Callable[[], Array | None]) -> None:
        self.bound = fit.problem.bound
        self.posterior = posterior
        self.prior_draws = prior_draws
        self.name, column = find_element(self.bound, key)
        self.prior = fixed_prior(self.bound, self.name, int(shown_elements(self.bound, self.name)[column]))
        self.integer = bool(posterior.bar_width)
        self.exact = key in fit.exact.marginals
        affordable = observation_count(self.bound) * 100 <= MOST_TERMS
        self.alone = sum(map(len, fit.draws.random.values())) == 1 and affordable

    def _log_likelihood(self, x: Array) -> Array:
        total = total_log_density(Draws(self.bound, {self.name: x[:, None]}, len(x)), likelihood=True)
        return np.nan_to_num(total, nan=-np.inf, neginf=-np.inf)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The posterior's range, widened for the prior and the likelihood unless they would dwarf it."""
        low, high = self.posterior.x[0], self.posterior.x[-1]
        centre = (low + high) / 2
        width = high - low
        ends = [low - width / 6, high + width / 6]
        if self.prior is not None:
            x = centre + width / 7 * np.sinh(np.linspace(-6, 6, 81))
            x = np.unique(np.round(x)) if self.integer else x
            log_prior = log_prior_density(self.bound, self.prior, x)
            ends += _bulk(x, log_prior, centre, width)
            if self.alone and (possible := np.isfinite(log_prior)).any():
                ends += _bulk(x[possible], self._log_likelihood(x[possible]), centre, width)
        return min(ends), max(ends)

    def curves(self, span: tuple[float, float]) -> Triplot:
        """The three curves, over a range that contains `self.span`."""
        if self.prior is None:
            draws = self.prior_draws()
            drawn = None if draws is None else curve_of_draws(draws, integer=self.integer, within=span)
            return Triplot(drawn, None, self.posterior)
        x = np.concatenate([np.linspace(*ends, POINTS // 2) for ends in (self.span, span)])
        x = np.unique(np.round(x) if self.integer else x)
        log_prior = log_prior_density(self.bound, self.prior, x)
        x = x[np.isfinite(log_prior)]
        log_prior = log_prior[np.isfinite(log_prior)]
        if len(x) < 2:
            return Triplot(None, None, self.posterior)
        proper = is_proper(self.prior)
        prior = Curve(x, np.exp(log_prior), int(self.integer)) if proper else _scaled(x, log_prior, self.integer)
        if self.alone:
            return Triplot(prior, _scaled(x, self._log_likelihood(x), self.integer), self.posterior)
        x = np.round(self.posterior.x) if self.integer else self.posterior.x
        y = self.posterior.y
        trusted = y > (0 if self.exact else 0.02 * y.max())
        ratio = np.log(y[trusted]) - log_prior_density(self.bound, self.prior, x[trusted])
        return Triplot(prior, _scaled(x[trusted], ratio, self.integer), self.posterior)


def _bulk(x: Array, log_density: Array, centre: float, width: float) -> list[float]:
    """The ends of a density's bulk. Of one that is much wider than the posterior, only the surroundings of its peak,
    and only if that is near or the posterior lies out in its tail."""
    x = x[np.isfinite(log_density)]
    log_density = log_density[np.isfinite(log_density)]
    if len(x) < 3 or np.ptp(log_density) < 1:
        return []
    visible = np.flatnonzero(log_density >= log_density.max() - FADED)
    top = log_density.argmax()
    first, last = x[max(visible[0] - 1, 0)], x[min(visible[-1] + 1, len(x) - 1)]
    if last - first < 3 * width:
        return [first, last]
    distance = abs(x[top] - centre)
    in_tail = np.interp(centre, x, log_density) < log_density[top] - 2
    reach = max(width, distance / 3)
    wanted = 0 < top < len(x) - 1 and (in_tail or distance < 2 * width)
    return [max(first, x[top] - reach), min(last, x[top] + reach)] if wanted else []


def _scaled(x: Array, log_density: Array, integer: bool) -> Curve | None:
    finite = np.isfinite(log_density)
    if finite.sum() < 2:
        return None
    x = x[finite]
    y = np.exp(log_density[finite] - log_density[finite].max())
    return Curve(x, y / (y.sum() if integer and np.ptp(x) < POINTS // 2 else np.trapezoid(y, x)), int(integer))
