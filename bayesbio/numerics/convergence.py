"""R-hat, effective sample sizes and Monte Carlo errors (Vehtari et al. 2021), for many elements at once.

The values are ArviZ's, and are tested against it. ArviZ itself takes a second to load and works one element at a
time, which would be most of a small fit and most of a large one. Draws have the axes element, chain and draw.
"""

from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np

from .arrays import Array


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
        split = _halves(chains)
        scores, folded = normal_scores(split), abs(split - np.median(split, axis=(1, 2), keepdims=True))
        tails = (mean_ess(draws <= end[:, None, None]) for end in np.quantile(flat, (0.05, 0.95), axis=1))
        return {
            "mcse_mean": flat.std(axis=1, ddof=1) / np.sqrt(mean_ess(draws)),
            "ess_bulk": _ess(scores) if chains is draws else bulk_ess(draws),
            "ess_tail": np.minimum(*tails),
            "r_hat": np.fmax(_r_hat(scores), _r_hat(normal_scores(folded))),  # folding two values leaves a constant
        }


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


def normal_scores(draws: Array) -> Array:
    """Ties share their average rank."""
    flat = draws.reshape(len(draws), -1)
    order, count = flat.argsort(axis=1), flat.shape[1]
    ordered, places = np.take_along_axis(flat, order, axis=1), np.arange(count)
    twice_rank: Array = 2 * places
    if not (rises := ordered[:, 1:] != ordered[:, :-1]).all():
        first = np.maximum.accumulate(np.where(np.insert(rises, 0, True, axis=1), places, 0), axis=1)
        last = np.where(np.insert(rises, count - 1, True, axis=1), places, count)
        twice_rank = first + np.minimum.accumulate(last[:, ::-1], axis=1)[:, ::-1]
    scores = np.empty(flat.shape)
    np.put_along_axis(scores, order, _blom_scores(count)[twice_rank], axis=1)
    return scores.reshape(draws.shape)


def _r_hat(chains: Array) -> Array:
    if chains.shape[2] < 2:
        return np.full(len(chains), np.nan)
    between, within = chains.mean(axis=2).var(axis=1, ddof=1), chains.var(axis=2, ddof=1).mean(axis=1)
    return np.asarray(
        np.sqrt(between / np.where(np.ptp(chains, axis=(1, 2)), within, np.nan) + 1 - 1 / chains.shape[2])
    )


def _ess(chains: Array) -> Array:
    """Geyer's initial monotone sequence."""
    count, length = chains.shape[1:]
    with np.errstate(all="ignore"):
        covariances = autocovariances(chains).mean(axis=1)
        pooled = covariances[:, :1] + chains.mean(axis=2).var(axis=1, ddof=1, keepdims=True)
        rho = 1 - (covariances[:, :1] * length / (length - 1) - covariances) / pooled
        rho[:, 0], most, rows = 1, max((length - 1) // 2, 1), np.arange(len(chains))
        pairs = rho[:, : 2 * most : 2] + rho[:, 1 : 2 * most : 2]
        stop = np.minimum(np.cumprod(pairs > 0, axis=1).sum(axis=1), most - 1)
        kept = np.where(np.arange(most) < stop[:, None], np.minimum.accumulate(pairs, axis=1), 0).sum(axis=1)
        last = np.where(pairs[rows, stop] >= 0, rho[rows, 2 * stop], np.maximum(rho[rows, 2 * stop], 0))
        sizes = count * length / np.maximum(2 * kept + last - 1, 1 / np.log10(count * length))
        return np.where(np.isfinite(pooled[:, 0]), np.where(np.ptp(chains, axis=(1, 2)), sizes, count * length), np.nan)
