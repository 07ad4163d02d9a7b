"""R-hat, effective sample sizes and Monte Carlo errors (Vehtari et al. 2021), for many elements at once.

The values are ArviZ's, and are tested against it. ArviZ itself takes a second to load and works one element at a
time, which would be most of a small fit and most of a large one. Draws have the axes element, chain and draw.
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from .arrays import Array

FIRST_LAGS = (9, 33)  # which cost less, one by one, than the Fourier transform that gives them all


def array_stats() -> Any:
    """ArviZ, for whatever a plain fit does not need."""
    from arviz_stats.base.array import array_stats

    return array_stats


def diagnose(draws: Array) -> dict[str, Array]:
    """Nothing in `draws` is constant."""
    flat = draws.reshape(len(draws), -1)
    # One chain is judged by its halves.
    chains = draws if draws.shape[1] > 1 else draws[..., draws.shape[2] % 2 :].reshape(len(draws), 2, -1)
    with np.errstate(all="ignore"):
        scores, folded_scores = _scores_and_folded(_halves(chains))
        tails = (mean_ess(draws <= end[:, None, None]) for end in quantiles(np.sort(flat, axis=1), (0.05, 0.95)))
        return {
            "mcse_mean": flat.std(axis=1, ddof=1) / np.sqrt(mean_ess(draws)),
            "ess_bulk": _ess(scores) if chains is draws else bulk_ess(draws),
            "ess_tail": np.minimum(*tails),
            "r_hat": np.fmax(_r_hat(scores), _r_hat(folded_scores)),  # folding two values leaves a constant
        }


def quantiles(ordered: Array, probabilities: Sequence[float]) -> Array:
    """NumPy's, with a row for each probability, of rows that are sorted already."""
    positions = np.multiply(probabilities, ordered.shape[1] - 1)
    below = positions.astype(int)
    lower, upper = ordered[:, below], ordered[:, np.minimum(below + 1, ordered.shape[1] - 1)]
    share, gap = positions - below, upper - lower
    values = np.where(share < 0.5, lower + gap * share, upper - gap * (1 - share))
    return np.where(np.isnan(ordered[:, -1]), np.nan, values.T)


def bulk_ess(draws: Array) -> Array:
    return _ess(normal_scores(_halves(draws)))


def mean_ess(draws: Array) -> Array:
    """How many independent draws each element's mean is worth."""
    return _ess(_halves(draws).astype(float))


def pareto_k(ordered: Array) -> float:
    """The shape of the heavier tail of sorted draws, by Zhang and Stephens's (2009) fit of a generalised Pareto."""
    length, shapes = int(min(0.2 * len(ordered), 3 * len(ordered) ** 0.5)), [-np.inf]
    for tail in (ordered[-length - 1 :], -ordered[length::-1]) if length >= 5 else ():
        excess = tail[1:] - tail[0]
        if not (quartile := excess[int(length / 4 + 0.5) - 1]) > 0:  # ties: a few values, and no tail
            continue
        count = 30 + int(length**0.5)
        with np.errstate(all="ignore"):
            rates = 1 / excess[-1] + (1 - np.sqrt(count / (np.arange(count) + 0.5))) / (3 * quartile)
            profile = np.log1p(-rates[:, None] * excess).mean(axis=1)
            logs = length * (np.log(-rates / profile) - profile - 1)
            weights = np.exp(logs - logs.max())
            shape = np.log1p(-(weights @ rates) / weights.sum() * excess).mean()
        shapes.append((length * shape + 5) / (length + 10))  # a weak prior at 0.5
    return float(np.nanmax(shapes))


def autocovariances(draws: Array) -> Array:
    """Along the last axis, from lag 0."""
    length = draws.shape[-1]
    size = min(factor << (-(-2 * length // factor) - 1).bit_length() for factor in (1, 3, 5))  # quick to transform
    spectrum = np.fft.rfft(draws - draws.mean(axis=-1, keepdims=True), size)
    return np.asarray(np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[..., :length] / length)


def _halves(draws: Array) -> Array:
    half = draws.shape[2] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)


@lru_cache(4)
def _blom_scores(count: int) -> Array:
    """For the ranks 1, 1.5, 2 and so on."""
    shares = (np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    return np.fromiter(map(NormalDist().inv_cdf, shares.tolist()), float)


def _sorted(flat: Array, kind: Literal["stable"] | None = None) -> tuple[Array, Array]:
    """Each row in order, and where each of its values stood in the whole array."""
    order = flat.argsort(axis=1, kind=kind)
    order += flat.shape[1] * np.arange(len(flat))[:, None]
    return flat.take(order), order


def _placed_scores(ordered: Array, order: Array) -> Array:
    """The normal scores of sorted rows, back in their places. Ties share their average rank."""
    count = ordered.shape[1]
    table = _blom_scores(count)
    in_order = np.tile(table[::2], len(ordered))
    if len(tied := np.flatnonzero(np.insert(ordered[:, 1:] == ordered[:, :-1], 0, False, axis=1))):
        begins = np.r_[True, np.diff(tied) > 1]
        first, last = tied[begins] - 1, tied[np.roll(begins, -1)]
        in_order[first] = shared = table[first % count + last % count]
        in_order[tied] = np.repeat(shared, last - first)
    scores = np.empty(ordered.size)
    scores[order.ravel()] = in_order
    return scores


def normal_scores(draws: Array) -> Array:
    return _placed_scores(*_sorted(draws.reshape(len(draws), -1))).reshape(draws.shape)


def _scores_and_folded(draws: Array) -> tuple[Array, Array]:
    """The normal scores of the draws, and those of their distances from the median."""
    ordered, order = _sorted(draws.reshape(len(draws), -1))
    half = ordered.shape[1] // 2
    median = (ordered[:, half - 1] + ordered[:, half]) / 2
    distances, places = _sorted(abs(ordered - median[:, None]), "stable")  # which only has to merge two runs
    scores, folded = _placed_scores(ordered, order), _placed_scores(distances, order.take(places))
    return scores.reshape(draws.shape), folded.reshape(draws.shape)


def _r_hat(chains: Array) -> Array:
    if chains.shape[2] < 2:
        return np.full(len(chains), np.nan)
    between, within = chains.mean(axis=2).var(axis=1, ddof=1), chains.var(axis=2, ddof=1).mean(axis=1)
    return np.asarray(
        np.sqrt(between / np.where(np.ptp(chains, axis=(1, 2)), within, np.nan) + 1 - 1 / chains.shape[2])
    )


def _ess(chains: Array) -> Array:
    """Most chains forget their past within a few draws, so more lags are found only for those that need them."""
    length, means = chains.shape[2], chains.mean(axis=2, keepdims=True)
    sizes, rows = np.empty(len(chains)), np.arange(len(chains))
    with np.errstate(all="ignore"):
        centred, between = chains - means, means.var(axis=1, ddof=1)
        for lags in (*(lags for lags in FIRST_LAGS if 2 * lags < length), length):
            if lags < length:
                products = [np.vecdot(centred[..., lag:], centred[..., : length - lag]) for lag in range(lags)]
                covariances = np.stack(products, axis=-1) / length
            else:
                covariances = autocovariances(centred)
            sizes[rows], ended = _geyer(covariances.mean(axis=1), between[rows], *chains.shape[1:])
            if ended.all():
                break
            rows, centred = rows[~ended], centred[~ended]
        return np.where(np.ptp(chains, axis=(1, 2)) == 0, chains.shape[1] * length, sizes)


def _geyer(covariances: Array, between: Array, count: int, length: int) -> tuple[Array, Array]:
    """The ESS by the initial monotone sequence, and whether that sequence ended within these lags."""
    pooled = covariances[:, :1] + between
    rho = 1 - (covariances[:, :1] * length / (length - 1) - covariances) / pooled
    rho[:, 0] = 1
    most, rows = max((covariances.shape[1] - 1) // 2, 1), np.arange(len(rho))
    pairs = rho[:, : 2 * most : 2] + rho[:, 1 : 2 * most : 2]
    positive = np.cumprod(pairs > 0, axis=1).sum(axis=1)
    stop = np.minimum(positive, most - 1)
    kept = np.where(np.arange(most) < stop[:, None], np.minimum.accumulate(pairs, axis=1), 0).sum(axis=1)
    last = np.where(pairs[rows, stop] >= 0, rho[rows, 2 * stop], np.maximum(rho[rows, 2 * stop], 0))
    sizes = count * length / np.maximum(2 * kept + last - 1, 1 / np.log10(count * length))
    return np.where(np.isfinite(pooled[:, 0]), sizes, np.nan), positive < most
