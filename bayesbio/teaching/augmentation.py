"""Data augmentation: Gibbs sampling with the unobserved data that would make every full conditional a standard one."""

from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from ..errors import InputError
from ..numerics.arrays import Array
from .common import Seed, checked_design
from .markov import gibbs


def genetic_linkage(counts: Any, draws: int, *, start: float = 0.5, seed: Seed = None) -> dict[str, Array]:
    """Sample the genetic linkage model by data augmentation, under a flat prior for theta.

    The four counts are multinomial, with the probabilities (2 + theta, 1 - theta, 1 - theta, theta) / 4.

    Parameters
    ----------
    counts : sequence of int
        The four counts.
    draws : int
        The length of the chain. No burn-in is removed.
    start : float, default 0.5
        The starting value of theta.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    dict of str to ndarray
        The chains of `theta` and of `z`, the latent part of the first count that has the probability theta / 4.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> chain = teaching.genetic_linkage([125, 18, 20, 34], 5000, seed=1)
    >>> print(chain["theta"].mean().round(2))
    0.62
    """
    if np.shape(counts) != (4,) or np.any(np.mod(counts, 1) != 0) or min(counts) < 0 or not 0 < start < 1:
        raise InputError("Give four whole counts, and a start between 0 and 1.")
    first, second, third, fourth = map(int, counts)
    conditionals = {
        "z": lambda rng, now: rng.binomial(first, now["theta"] / (2 + now["theta"])),
        "theta": lambda rng, now: rng.beta(now["z"] + fourth + 1, second + third + 1),
    }
    return gibbs(conditionals, {"z": round(first * start / (2 + start)), "theta": start}, draws, seed=seed)


def truncated_normal(rng: np.random.Generator, mean: Any, sd: Any, lower: Array, upper: Array) -> Array:
    """By the inverse CDF on the log scale. An upper tail is reflected into the lower one, which is more accurate."""
    a, b = (lower - mean) / sd, (upper - mean) / sd
    sign = np.where(a > 0, -1, 1)
    log_cdf_low, log_cdf_high = log_ndtr(np.minimum(sign * a, sign * b)), log_ndtr(np.maximum(sign * a, sign * b))
    uniform = rng.random(np.shape(a))
    return np.asarray(
        mean + sd * sign * ndtri_exp(log_cdf_high + np.log1p(uniform * np.expm1(log_cdf_low - log_cdf_high)))
    )


def censored_normal(lower: Any, upper: Any, draws: int, *, seed: Seed = None) -> dict[str, Array]:
    """Sample the mean and SD of interval-censored normal values by data augmentation, under the prior 1 / sigma2.

    Parameters
    ----------
    lower, upper : array_like
        The limits between which each value is known to lie. A missing limit (NaN) leaves that side open.
    draws : int
        The length of the chain. No burn-in is removed.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    dict of str to ndarray
        The chains of `mu`, of `sigma` and of the unobserved values `y`.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> chain = teaching.censored_normal([2, 3, 4, 4, 5, 5, 6, 7], [3, 4, 5, 5, 6, 6, 7, 8], 1000, seed=1)
    >>> round(chain["mu"].mean())
    5
    """
    lower, upper = np.fmax(np.asarray(lower, float), -np.inf), np.fmin(np.asarray(upper, float), np.inf)
    if lower.ndim != 1 or lower.shape != upper.shape or (lower > upper).any():
        raise InputError("Give a lower and an upper bound for each value, with the lower one not above the upper.")
    closed = np.isfinite(lower) & np.isfinite(upper)
    if closed.sum() < 2 or lower.max() <= upper.min():
        raise InputError("The posterior may be improper: it needs two closed intervals, and two that do not overlap.")
    limits = np.array([np.where(np.isinf(a), b, a) for a, b in ((lower, upper), (upper, lower))])
    n = len(lower)
    midpoints = np.where(np.isfinite(limits).all(axis=0), limits, limits[:, closed].mean()).mean(axis=0)
    conditionals = {
        "y": lambda rng, now: truncated_normal(rng, now["mu"], now["sigma"], lower, upper),
        "mu": lambda rng, now: rng.normal(now["y"].mean(), now["sigma"] / np.sqrt(n)),
        "sigma": lambda rng, now: np.sqrt(((now["y"] - now["mu"]) ** 2).sum() / rng.chisquare(n)),
    }
    return gibbs(conditionals, {"y": midpoints, "mu": midpoints.mean(), "sigma": midpoints.std()}, draws, seed=seed)


def probit_regression(design: Any, outcome: Any, draws: int, *, seed: Seed = None) -> dict[str, Array]:
    """Sample a probit regression by Albert and Chib's (1993) data augmentation, under a flat prior.

    Each observation has a latent normal `z`, with the mean `x @ beta` and the SD 1. Its outcome is 1 if z is positive.

    Parameters
    ----------
    design : array_like
        The design matrix, with a row for each observation. Include a column of ones for an intercept.
    outcome : array_like
        The outcome of each observation, 0 or 1.
    draws : int
        The length of the chain. No burn-in is removed.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    dict of str to ndarray
        The chains of the coefficients `beta` and of the latent `z`.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> design = [[1, dose] for dose in range(8)]
    >>> chain = teaching.probit_regression(design, [0, 0, 1, 0, 1, 0, 1, 1], 500, seed=1)
    >>> chain["beta"].shape
    (500, 2)
    """
    x, y = checked_design(design, outcome)
    if not np.isin(y, (0, 1)).all():
        raise InputError("Each outcome must be 0 or 1.")
    _refuse_separation(x * (2 * y - 1)[:, None])
    lower, upper = np.where(y == 1, 0, -np.inf), np.where(y == 1, np.inf, 0)
    least_squares = np.linalg.pinv(x)  # applied to z plus standard noise, it gives Normal(estimate, inverse(x.T @ x))
    conditionals = {
        "z": lambda rng, now: truncated_normal(rng, x @ now["beta"], 1, lower, upper),
        "beta": lambda rng, now: least_squares @ (now["z"] + rng.standard_normal(len(y))),
    }
    return gibbs(conditionals, {"z": y - 0.5, "beta": np.zeros(x.shape[1])}, draws, seed=seed)


def _refuse_separation(signed: Array) -> None:
    from scipy.optimize import linprog

    signed = signed / abs(signed).max(axis=0)
    optimum = linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(signed)), bounds=(-1, 1)).fun
    if optimum and optimum < -1e-7:
        raise InputError("The posterior is improper: a combination of the columns separates the 0s from the 1s.")
