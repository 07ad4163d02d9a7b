"""What the trace, rank and autocorrelation plots show. Every function takes draws by chain and draw."""

import numpy as np

from ..inference.diagnostics import autocovariances
from ..model.inputs import Array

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
