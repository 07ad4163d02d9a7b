"""What the plots of chains show. Every function takes draws by chain and draw."""

from collections.abc import Sequence

import numpy as np

from ...numerics.arrays import Array
from ...numerics.convergence import autocovariances

RANK_BINS = 20
LAGS = 30


def rank_histograms(draws: Array) -> Array:
    """For each chain, its draws in each band of the pooled ranks, over the number expected if the chains mix."""
    flat = draws.ravel()
    # Ties are broken at random, or an integer quantity would leave whole bands empty.
    ranks = np.empty(flat.size, int)
    ranks[np.lexsort((np.random.default_rng(0).random(flat.size), flat))] = np.arange(flat.size)
    bands = ranks.reshape(draws.shape) * RANK_BINS // flat.size
    return np.array([np.bincount(chain, minlength=RANK_BINS) * RANK_BINS / len(chain) for chain in bands])


def autocorrelations(draws: Array) -> Array:
    """For each chain, from lag 0."""
    with np.errstate(all="ignore"):
        covariances = autocovariances(draws)[:, : LAGS + 1]
        return np.asarray(covariances / covariances[:, :1])


def running_means(draws: Array) -> Array:
    return np.asarray(draws.cumsum(axis=-1) / np.arange(1, draws.shape[-1] + 1))


def cusums(draws: Array) -> Array:
    """Yu and Mykland's path: each chain's sum of deviations from its own mean. Slow mixing makes it smooth."""
    return np.asarray((draws - draws.mean(axis=-1, keepdims=True)).cumsum(axis=-1))


def cross_correlations(elements: Sequence[Array]) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.corrcoef([draws.ravel() for draws in elements]))
