"""Densities, ready to be drawn: of a posterior, a prior and a scaled likelihood."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..inference.diagnostics import array_stats
from ..inference.posterior import Posterior
from ..inference.quantities import Draws, find_element, shown_elements
from ..model.inputs import Array
from ..model.tables.densities import is_proper
from .priors import fixed_prior, log_prior_density
from .sensitivity import MOST_TERMS, observation_count, total_log_density

POINTS = 300
MOST_BARS = 120
TAIL = 0.0005  # the probability left out at each end
REACH = 8  # but a curve stops this many interquartile ranges beyond the quartiles
FADED = 6  # a density is negligible this far below its peak, in logs


@dataclass(frozen=True, eq=False)
class Curve:
    x: Array
    y: Array
    bar_width: int = 0  # for an integer quantity, `y` is the probability of each of the values in a bar this wide
    normalised: bool = True  # otherwise it has been scaled to unit area over `x`


@dataclass(frozen=True, eq=False)
class Updating:
    """Either of the first two is None where the model does not give it."""

    prior: Curve | None
    likelihood: Curve | None
    posterior: Curve


def _window(low: float, first: float, third: float, high: float) -> tuple[float, float]:
    reach = REACH * (third - first) or math.inf
    return max(low, first - reach), min(high, third + reach)


def _bars(values: Array, probabilities: Array) -> Curve:
    width = math.ceil((values[-1] - values[0] + 1) / MOST_BARS)
    heights = np.bincount(((values - values[0]) // width).astype(int), probabilities) / width
    return Curve(values[0] + width * np.arange(len(heights)) + (width - 1) / 2, heights, width)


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
    span = high - low  # ArviZ's bandwidth rules lose their digits far from unit scale
    with warnings.catch_warnings(action="ignore"):
        x, y, _ = array_stats().kde((kept - low) / span, grid_len=POINTS, bw="silverman")
    return Curve(low + span * x, y / span * len(kept) / draws.size) if np.isfinite(y).all() else None


def posterior_curve(fit: Posterior, key: str) -> Curve | None:
    if (marginal := fit.exact.marginals.get(key)) is None:
        return curve_of_draws(fit.element(key).ravel(), integer="mode" in fit.table[key])
    places = np.searchsorted(marginal.cdf, (TAIL, 0.25, 0.75, 1 - TAIL)).clip(max=len(marginal.values) - 1)
    low, high = _window(*marginal.values[places])
    if marginal.discrete:
        kept = (marginal.values >= low) & (marginal.values <= high)
        return _bars(marginal.values[kept], marginal.density[kept])
    x = np.linspace(low, high, POINTS)
    return Curve(x, np.interp(x, marginal.values, marginal.density))


def updating(fit: Posterior, key: str, prior_draws: Callable[[], Array | None]) -> Updating | None:
    """With one parameter the likelihood is evaluated. With more, it is the posterior over the prior, which is the
    likelihood averaged over the others' priors, and is known only where the posterior has mass."""
    if (posterior := posterior_curve(fit, key)) is None:
        return None
    bound = fit.problem.bound
    name, column = find_element(bound, key)
    low, high, integer = posterior.x[0], posterior.x[-1], bool(posterior.bar_width)
    if (prior := fixed_prior(bound, name, int(shown_elements(bound, name)[column]))) is None:
        within = (low - (high - low), high + (high - low))
        drawn = None if (draws := prior_draws()) is None else curve_of_draws(draws, integer=integer, within=within)
        return Updating(drawn, None, posterior)

    def log_prior(x: Array) -> Array:
        return log_prior_density(bound, prior, x)

    def log_likelihood(x: Array) -> Array:
        total = total_log_density(Draws(bound, {name: x[:, None]}, len(x)), likelihood=True)
        return np.nan_to_num(total, nan=-np.inf, neginf=-np.inf)

    alone = sum(map(len, fit.draws.random.values())) == 1 and observation_count(bound) * 100 <= MOST_TERMS
    search = (low + high) / 2 + (high - low) / 7 * np.sinh(np.linspace(-6, 6, 81))
    search = np.round(search) if integer else search
    for log_density in (log_prior, log_likelihood) if alone else (log_prior,):
        low, high = _widened(low, high, search, log_density(search), posterior.x[-1] - posterior.x[0])
    x = np.linspace(low, high, POINTS)
    x = np.unique(np.round(x)) if integer else x
    x = x[np.isfinite(log_prior(x))]
    if len(x) < 2:
        return Updating(None, None, posterior)
    if alone:
        likelihood = _scaled(x, log_likelihood(x), integer)
    else:
        trusted = posterior.y > (0 if integer or key in fit.exact.marginals else 0.05 * posterior.y.max())
        at = np.round(posterior.x[trusted]) if integer else posterior.x[trusted]
        with np.errstate(divide="ignore"):
            likelihood = _scaled(at, np.log(posterior.y[trusted]) - log_prior(at), integer)
    shown = Curve(x, np.exp(log_prior(x)), int(integer)) if is_proper(prior) else _scaled(x, log_prior(x), integer)
    return Updating(shown, likelihood, posterior)


def _widened(low: float, high: float, x: Array, log_density: Array, width: float) -> tuple[float, float]:
    """The range, widened to take in a density's peak, and its flanks unless they would dwarf the posterior."""
    visible = np.flatnonzero(log_density > log_density.max() - FADED)
    if not len(visible):
        return low, high
    first, last, peak = x[max(visible[0] - 1, 0)], x[min(visible[-1] + 1, len(x) - 1)], x[log_density.argmax()]
    if last - first > 8 * width:
        return min(low, max(first, low - width / 3)), max(high, min(last, high + width / 3))
    return min(low, max(first, peak - 2 * width)), max(high, min(last, peak + 2 * width))


def _scaled(x: Array, log_density: Array, integer: bool) -> Curve | None:
    finite = np.isfinite(log_density)
    if finite.sum() < 2:
        return None
    x, y = x[finite], np.exp(log_density[finite] - log_density[finite].max())
    return Curve(x, y / (y.sum() if integer and np.ptp(x) < POINTS else np.trapezoid(y, x)), int(integer), False)
