"""Reversible jump: one chain that moves between two models with different numbers of parameters."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from ..errors import InputError
from ..numerics.arrays import Array
from .common import Seed, check_counts, check_positive
from .markov import metropolis_accepts


def poisson_or_negative_binomial(
    counts: Any,
    draws: int,
    *,
    mean_prior: tuple[float, float] = (1, 0.1),
    kappa_prior: tuple[float, float] = (1, 1),
    centre: float = 1.0,
    spread: float = 1.0,
    seed: Seed = None,
) -> dict[str, Array]:
    """Choose between a Poisson and a negative binomial model for counts, by reversible jump MCMC.

    The counts have the variance `mean * (1 + kappa * mean)`. The Poisson model has kappa = 0, and the prior
    probability 1/2.

    Parameters
    ----------
    counts : array_like
        The observed counts.
    draws : int
        The length of the chain. No burn-in is removed.
    mean_prior : (float, float), default (1, 0.1)
        The shape and rate of the gamma prior of the mean.
    kappa_prior : (float, float), default (1, 1)
        The shape and rate of the gamma prior of the overdispersion kappa.
    centre, spread : float, default 1
        A jump from the Poisson model proposes `kappa = centre * exp(u)`, where u is normal with the SD `spread`.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same draws.

    Returns
    -------
    dict of str to ndarray
        The chains of `mean`, of `kappa` and of the indicator `negative_binomial`. The average of the indicator is the
        posterior probability of the negative binomial model.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> chain = teaching.poisson_or_negative_binomial([0, 0, 1, 0, 14, 2, 0, 9, 0, 21], 2000, seed=1)
    >>> print(chain["negative_binomial"].mean().round(1))
    1.0
    """
    check_counts(draws=draws)
    check_positive(mean_prior=mean_prior, kappa_prior=kappa_prior, centre=centre, spread=spread)
    y, frequencies = np.unique(np.asarray(counts, float), return_counts=True)
    if not len(y) or not np.isfinite(y).all() or (y % 1).any() or y[0] < 0:
        raise InputError("The counts must be whole numbers, zero or more.")
    rng = np.random.default_rng(seed)
    total = y @ frequencies
    n = frequencies.sum()

    def log_posterior(mean: float, kappa: float) -> Any:
        """Only a constant that both models have may be left out."""
        if not kappa:
            return _log_gamma(mean, *mean_prior) + total * np.log(mean) - n * mean
        size = 1 / kappa
        log_rising_factorial = (
            gammaln(size + y) - gammaln(size) if size < 1e8 else y * np.log(size) + y * (y - 1) * kappa / 2
        )
        log_likelihood = frequencies @ (
            log_rising_factorial + y * np.log(kappa * mean) - (y + size) * np.log1p(kappa * mean)
        )
        return _log_gamma(mean, *mean_prior) + _log_gamma(kappa, *kappa_prior) + log_likelihood

    def log_proposal(kappa: float) -> Any:
        """The density of u, over the Jacobian of u -> kappa, which is kappa."""
        return -0.5 * (np.log(kappa / centre) / spread) ** 2 - np.log(spread * np.sqrt(2 * np.pi) * kappa)

    mean = (total + mean_prior[0]) / (n + mean_prior[1])
    kappa = 0.0
    chain = np.empty((draws, 2))
    for draw in range(draws):
        chain[draw] = mean, kappa
        # Between the models, keeping the mean.
        proposed_kappa = 0.0 if kappa else centre * np.exp(spread * rng.standard_normal())
        log_hastings = log_proposal(kappa) if kappa else -log_proposal(proposed_kappa)
        if metropolis_accepts(log_posterior(mean, proposed_kappa) - log_posterior(mean, kappa) + log_hastings, rng):
            kappa = proposed_kappa
        # Within the model: an exact draw, or a random walk on the logs.
        if not kappa:
            mean = rng.gamma(mean_prior[0] + total) / (mean_prior[1] + n)
            continue
        step = rng.normal(0, 2.5 / np.sqrt([total + mean_prior[0], n / 4 + kappa_prior[0]]))
        proposed = mean * np.exp(step[0]), kappa * np.exp(step[1])
        if metropolis_accepts(log_posterior(*proposed) - log_posterior(mean, kappa) + step.sum(), rng):
            mean, kappa = proposed
    return {"negative_binomial": chain[:, 1] > 0, "mean": chain[:, 0], "kappa": chain[:, 1]}


def _log_gamma(x: float, shape: float, rate: float) -> Any:
    return shape * np.log(rate) - gammaln(shape) + (shape - 1) * np.log(x) - rate * x
