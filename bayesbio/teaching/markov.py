"""Markov chains for a density that you write. The first draw of each is its starting value.

`metropolis_accepts` and `slice_step` work on an array of independent chains at once. The backends are built on them.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array
from .common import Accepted, LogDensity, Proposal, Seed, check_counts, check_positive, checked_start, log_density_at

MOST_WIDTHS = 30  # to which stepping out may extend the interval


def metropolis_accepts(log_ratio: Array, rng: np.random.Generator) -> Array:
    """True with probability min(1, ratio)."""
    return np.asarray(-rng.standard_exponential(np.shape(log_ratio)) < log_ratio)


def random_walk(log_density: LogDensity, start: Any, step: Any, draws: int, *, seed: Seed = None) -> Accepted:
    """Run a random-walk Metropolis chain, which proposes a normal step from the current point.

    Parameters
    ----------
    log_density : callable
        The log of the target density at one point, up to a constant.
    start : float or array_like
        The starting value, which is also the first draw.
    step : float or array_like
        The SD of the proposal, an SD for each coordinate, or a covariance matrix.
    draws : int
        The length of the chain. No burn-in is removed.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    Accepted
        The chain as `draws`, and the `acceptance` rate.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> chain = teaching.random_walk(lambda x: -((x - 3) ** 2) / 2, start=0, step=2.4, draws=5000, seed=1)
    >>> round(chain.draws[500:].mean())
    3
    """
    x = checked_start(log_density, start)
    rng = np.random.default_rng(seed)
    root = _proposal_root(np.asarray(step, float), x.size)

    def propose(x: Array) -> Any:
        return x + (root @ rng.standard_normal(x.size)).reshape(x.shape)

    return _metropolis(log_density, x, propose, draws, rng)


def independence_sampler(
    log_density: LogDensity, start: Any, proposal: Proposal, draws: int, *, seed: Seed = None
) -> Accepted:
    """Run a Metropolis-Hastings chain whose proposals do not depend on the current point.

    Parameters
    ----------
    log_density : callable
        The log of the target density at one point, up to a constant.
    start : float or array_like
        The starting value, which is also the first draw.
    proposal : frozen SciPy distribution
        The distribution from which points are proposed. Its tails should be heavier than the target's.
    draws : int
        The length of the chain. No burn-in is removed.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    Accepted
        The chain as `draws`, and the `acceptance` rate.

    Examples
    --------
    >>> from scipy import stats
    >>> from bayesbio import teaching
    >>> chain = teaching.independence_sampler(lambda x: -((x - 3) ** 2) / 2, 2, stats.t(4, loc=2), 1000, seed=1)
    >>> round(chain.draws.mean())
    3
    """
    rng = np.random.default_rng(seed)

    def log_weight(x: Array) -> Any:  # Hastings's ratio is the ratio of these weights
        return log_density(x) - proposal.logpdf(x)

    return _metropolis(
        log_weight, checked_start(log_weight, start), lambda _: proposal.rvs(random_state=rng), draws, rng
    )


def _metropolis(
    log_density: LogDensity, x: Array, propose: Callable[[Array], Any], draws: int, rng: np.random.Generator
) -> Accepted:
    check_counts(draws=draws)
    chain = [x]
    current_log_density = log_density_at(log_density, x)
    accepted = 0
    for _ in range(draws - 1):
        candidate = propose(x)
        candidate_log_density = log_density_at(log_density, candidate)
        if metropolis_accepts(candidate_log_density - current_log_density, rng):
            x = candidate
            current_log_density = candidate_log_density
            accepted = accepted + 1
        chain.append(x)  # a rejection repeats the point
    return Accepted(np.array(chain), accepted / max(draws - 1, 1))


def _proposal_root(step: Array, size: int) -> Array:
    if step.shape in ((), (size,)):
        check_positive(step=step)
        return np.eye(size) * step
    if step.shape != (size, size) or not np.allclose(step, step.T) or np.linalg.eigvalsh(step).min() <= 0:
        raise InputError(f"step must be one SD, {size} SDs, or a {size} by {size} positive definite covariance matrix.")
    return np.linalg.cholesky(step)


def slice_step(log_density: LogDensity, x: Array, width: Any, rng: np.random.Generator) -> Array:
    """Draw a level under the density at x, then a point where the density is above that level (Neal 2003)."""
    level = log_density_at(log_density, x) - rng.standard_exponential(x.shape)
    left = x - width * rng.random(x.shape)
    steps_left = rng.integers(MOST_WIDTHS, size=x.shape)  # sharing the limit at random keeps the move reversible

    def stepped_out(end: Array, stride: Any, steps_allowed: Array) -> Array:
        expanding = steps_allowed > 0
        while (expanding := expanding & (log_density_at(log_density, end) > level)).any():
            end = end + stride * expanding
            steps_allowed = steps_allowed - 1
            expanding = expanding & (steps_allowed > 0)
        return end

    left, right = stepped_out(left, -width, steps_left), stepped_out(left + width, width, MOST_WIDTHS - 1 - steps_left)
    # Shrink towards x until a point falls inside.
    candidate = x
    searching = np.isfinite(level)
    while searching.any():
        candidate = np.where(searching, left + (right - left) * rng.random(x.shape), candidate)
        searching = searching & (log_density_at(log_density, candidate) < level) & (candidate != x)
        left, right = np.where(candidate < x, candidate, left), np.where(candidate > x, candidate, right)
    return candidate


def slice_sampler(log_density: LogDensity, start: float, width: float, draws: int, *, seed: Seed = None) -> Array:
    """Run a slice sampler for one number, with stepping out and shrinkage (Neal 2003).

    Parameters
    ----------
    log_density : callable
        The log of the target density at one point, up to a constant.
    start : float
        The starting value, which is also the first draw.
    width : float
        A guess at the width of the slice. It changes the cost of a draw, but not the target distribution.
    draws : int
        The length of the chain. No burn-in is removed.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    ndarray
        The chain.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> chain = teaching.slice_sampler(lambda x: -((x - 3) ** 2) / 2, start=0, width=2, draws=1000, seed=1)
    >>> round(chain.mean())
    3
    """
    check_counts(draws=draws)
    check_positive(width=width)
    chain = [checked_start(log_density, start)]
    rng = np.random.default_rng(seed)
    if chain[0].shape:
        raise InputError("The slice sampler moves one number. Use it for each in turn, within `gibbs`.")
    for _ in range(draws - 1):
        chain.append(slice_step(log_density, chain[-1], width, rng))
    return np.array(chain)


def gibbs(
    conditionals: Mapping[str, Callable[..., Any]], start: Mapping[str, Any], draws: int, *, seed: Seed = None
) -> dict[str, Array]:
    """Run a Gibbs sampler, which draws each unknown in turn from its full conditional distribution.

    Parameters
    ----------
    conditionals : mapping of str to callable
        For each unknown, a function `f(rng, now)` that draws it. `rng` is a NumPy generator, and `now` holds the
        latest value of every unknown by name.
    start : mapping
        The starting value of each unknown, which is also its first draw.
    draws : int
        The length of the chain. No burn-in is removed.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    dict of str to ndarray
        The chain of each unknown.

    Examples
    --------
    A bivariate normal distribution with the correlation 0.6:

    >>> import numpy as np
    >>> from bayesbio import teaching
    >>> conditionals = {
    ...     "x": lambda rng, now: rng.normal(0.6 * now["y"], 0.8),
    ...     "y": lambda rng, now: rng.normal(0.6 * now["x"], 0.8),
    ... }
    >>> chain = teaching.gibbs(conditionals, {"x": 0, "y": 0}, 10_000, seed=1)
    >>> print(np.corrcoef(chain["x"], chain["y"])[0, 1].round(1))
    0.6
    """
    check_counts(draws=draws)
    if start.keys() != conditionals.keys():
        raise InputError(f"Give a starting value for each of {', '.join(conditionals)}, and for nothing else.")
    rng = np.random.default_rng(seed)
    state = dict(start)
    chain = {name: np.empty((draws, *np.shape(value))) for name, value in start.items()}
    for draw in range(draws):
        for name, conditional in conditionals.items():
            if draw:
                state[name] = conditional(rng, state)
            chain[name][draw] = state[name]
    return chain
