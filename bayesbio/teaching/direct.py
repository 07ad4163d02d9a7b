"""Independent draws. Here a log density takes an array with a row for each point."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array
from .common import Accepted, LogDensity, Proposal, Seed, check_counts, checked_design, log_density_at


def inverse_cdf(quantile: Callable[[Array], Any], draws: int, *, seed: Seed = None) -> Array:
    """Draw by the inverse CDF method: if U is uniform, the quantile function at U has the wanted distribution.

    Parameters
    ----------
    quantile : callable
        The quantile function. It takes an array of probabilities.
    draws : int
        The number of draws.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    ndarray
        Independent draws.

    Examples
    --------
    The exponential distribution with mean 1:

    >>> import numpy as np
    >>> from bayesbio import teaching
    >>> draws = teaching.inverse_cdf(lambda u: -np.log(1 - u), 10_000, seed=1)
    >>> print(draws.mean().round(1))
    1.0
    """
    check_counts(draws=draws)
    return np.asarray(quantile(np.random.default_rng(seed).random(draws)))


def _log_ratios(log_density: LogDensity, proposal: Proposal, x: Array) -> Array:
    """The log importance ratios. A log density that summed over the points would broadcast, and give wrong draws."""
    target = log_density_at(log_density, x)
    proposed = np.asarray(proposal.logpdf(x))
    for name, values in (("The log density", target), ("The proposal's logpdf", proposed)):
        if values.shape != (len(x),):
            raise InputError(f"{name} must give one number for each of {len(x)} points, not the shape {values.shape}.")
    return np.asarray(target - proposed)


def accept_reject(
    log_density: LogDensity, proposal: Proposal, log_bound: float, proposals: int, *, seed: Seed = None
) -> Accepted:
    """Draw by accept-reject sampling: keep the proposed points that fall under the density.

    Parameters
    ----------
    log_density : callable
        The log of the target density, up to a constant. It takes all the points at once, and gives a number for each.
    proposal : frozen SciPy distribution
        The distribution from which points are proposed.
    log_bound : float
        The log of the envelope's constant. The density may nowhere exceed `exp(log_bound)` times the proposal's.
    proposals : int
        The number of points to propose.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    Accepted
        The independent `draws`, and the `acceptance` rate.

    Examples
    --------
    The Beta(2, 1) density is 2x, which is at most twice the uniform density:

    >>> import numpy as np
    >>> from scipy import stats
    >>> from bayesbio import teaching
    >>> sample = teaching.accept_reject(lambda x: np.log(2 * x), stats.uniform(), np.log(2), 10_000, seed=1)
    >>> round(sample.acceptance, 1)
    0.5
    """
    check_counts(proposals=proposals)
    rng = np.random.default_rng(seed)
    x = proposal.rvs(size=proposals, random_state=rng)
    log_ratio = _log_ratios(log_density, proposal, x) - log_bound
    if log_ratio.max() > 1e-9:
        raise InputError(
            f"The envelope is below the density at {x[log_ratio.argmax()]}, so the draws would be wrong. "
            f"log_bound must be at least {log_bound + log_ratio.max():.6g}."
        )
    accepted = rng.random(proposals) < np.exp(log_ratio)
    return Accepted(x[accepted], float(accepted.mean()))


@dataclass(frozen=True)
class Resampled:
    """The result of `importance_resampling`.

    Attributes
    ----------
    draws : ndarray
        The resampled points.
    proposals : ndarray
        All the proposed points.
    weights : ndarray
        Their importance weights, which add up to one.
    """

    draws: Array
    proposals: Array
    weights: Array

    @property
    def effective_size(self) -> float:
        """Kish's effective sample size of the weights. It should be well above the number of resampled draws."""
        return float(1 / (self.weights @ self.weights))


def importance_resampling(
    log_density: LogDensity, proposal: Proposal, proposals: int, draws: int, *, seed: Seed = None
) -> Resampled:
    """Draw by sampling importance resampling (SIR).

    Each proposed point is weighted by the ratio of the target density to the proposal's. The draws are then taken from
    those points, with replacement, in proportion to the weights.

    Parameters
    ----------
    log_density : callable
        The log of the target density, up to a constant. It takes all the points at once, and gives a number for each.
    proposal : frozen SciPy distribution
        The distribution from which points are proposed. Its tails should be heavier than the target's.
    proposals : int
        The number of points to propose.
    draws : int
        The number of points to resample. It should be much smaller than `proposals`.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    Resampled
        The `draws`, the `proposals`, their `weights` and the `effective_size` of these.

    Examples
    --------
    >>> from scipy import stats
    >>> from bayesbio import teaching
    >>> sample = teaching.importance_resampling(stats.beta(3, 7).logpdf, stats.uniform(), 10_000, 1000, seed=1)
    >>> print(sample.draws.mean().round(1))
    0.3
    """
    check_counts(proposals=proposals, draws=draws)
    rng = np.random.default_rng(seed)
    x = proposal.rvs(size=proposals, random_state=rng)
    log_weights = _log_ratios(log_density, proposal, x)
    if not np.isfinite(log_weights.max()):
        raise InputError("The density is zero at every proposal, or infinite at one. Choose another proposal.")
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    return Resampled(x[rng.choice(proposals, draws, p=weights)], x, weights)


def composition(steps: Mapping[str, Callable[..., Any]], draws: int, *, seed: Seed = None) -> dict[str, Array]:
    """Draw by the method of composition, which uses p(a, b) = p(a) p(b | a).

    Parameters
    ----------
    steps : mapping of str to callable
        For each unknown in order, a function `f(rng, size, drawn)` that gives `size` draws of it. `rng` is a NumPy
        generator, and `drawn` holds the draws of the earlier steps by name.
    draws : int
        The number of draws.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    dict of str to ndarray
        Independent draws from the joint distribution, by name.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> steps = {
    ...     "risk": lambda rng, size, drawn: rng.beta(3, 7, size),
    ...     "events": lambda rng, size, drawn: rng.binomial(20, drawn["risk"]),
    ... }
    >>> round(teaching.composition(steps, 10_000, seed=1)["events"].mean())
    6
    """
    check_counts(draws=draws)
    rng = np.random.default_rng(seed)
    drawn = dict[str, Array]()
    for name, step in steps.items():
        drawn[name] = np.asarray(step(rng, draws, drawn))
    return drawn


def regression_by_composition(design: Any, outcome: Any, draws: int, *, seed: Seed = None) -> dict[str, Array]:
    """Draw from the posterior of a linear regression under the prior 1 / sigma2, by the method of composition.

    The variance `sigma2` is drawn from its marginal posterior, and then the coefficients `beta` given it.

    Parameters
    ----------
    design : array_like
        The design matrix, with a row for each observation. Include a column of ones for an intercept.
    outcome : array_like
        The outcome of each observation.
    draws : int
        The number of draws.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    dict of str to ndarray
        Independent draws of `sigma2` and `beta`.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> design = [[1, x] for x in range(6)]
    >>> draws = teaching.regression_by_composition(design, [1.1, 2.9, 5.2, 6.8, 9.1, 11.0], 4000, seed=1)
    >>> draws["beta"].mean(axis=0).round().tolist()
    [1.0, 2.0]
    """
    x, y = checked_design(design, outcome)
    rows, columns = x.shape
    pseudo_inverse = np.linalg.pinv(x)
    estimate = pseudo_inverse @ y
    residual_squares = ((y - x @ estimate) ** 2).sum()
    root = np.linalg.qr(pseudo_inverse.T, "r")  # root.T @ root is the inverse of x.T @ x

    def sigma2(rng: np.random.Generator, size: int, _: object) -> Any:
        return residual_squares / rng.chisquare(rows - columns, size)

    def beta(rng: np.random.Generator, size: int, drawn: Mapping[str, Array]) -> Any:
        return estimate + np.sqrt(drawn["sigma2"])[:, None] * rng.standard_normal((size, columns)) @ root

    return composition({"sigma2": sigma2, "beta": beta}, draws, seed=seed)
