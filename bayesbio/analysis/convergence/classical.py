"""The convergence diagnostics of WinBUGS and R's coda. Draws run along the last axis, and chains along the one before.

A statistic that cannot be computed, because a chain is too short or does not move, is NaN.
"""

import math
from statistics import NormalDist

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ...numerics.convergence import autocovariances

LEAST_DRAWS = 10  # for a spectral density
BURN_IN_TOLERANCE = 0.001  # Raftery and Lewis's distance from the stationary distribution

type Columns = dict[str, Array]


def _check_shares(**shares: float) -> None:
    for name, share in shares.items():
        if not 0 < share < 1:
            raise InputError(f"{name} must lie between 0 and 1; {share!r} does not.")


def spectrum_at_zero(draws: Array) -> Array:
    """The limit of n times the variance of a chain's mean, from the autoregression that AIC chooses."""
    length = draws.shape[-1]
    if length < LEAST_DRAWS:
        return np.full(draws.shape[:-1], np.nan)
    covariances = autocovariances(draws)
    innovation, weights = covariances[..., 0], covariances[..., :0]
    least_aic = length * np.log(innovation)
    spectrum = innovation * length / (length - 1)
    for order in range(1, min(length - 2, int(10 * math.log10(length))) + 1):  # Levinson and Durbin's recursion
        last = (covariances[..., order] - (weights * covariances[..., order - 1 : 0 : -1]).sum(axis=-1)) / innovation
        weights = np.concatenate([weights - last[..., None] * weights[..., ::-1], last[..., None]], axis=-1)
        innovation = innovation * (1 - last**2)
        aic = length * np.log(innovation) + 2 * order
        spectrum_of_order = innovation * length / (length - order - 1) / (1 - weights.sum(axis=-1)) ** 2
        least_aic, spectrum = np.fmin(aic, least_aic), np.where(aic < least_aic, spectrum_of_order, spectrum)
    return np.where(np.ptp(draws, axis=-1) == 0, 0, spectrum)


@np.errstate(all="ignore")
def geweke(draws: Array, first: float = 0.1, last: float = 0.5) -> Columns:
    """For each chain, the difference between the means of its early and late parts, in standard errors."""
    from scipy.special import ndtr

    _check_shares(first=first, last=last)
    if first + last > 1:
        raise InputError("The first and last parts of a chain must not overlap.")
    length = draws.shape[-1]
    early = draws[..., : math.ceil(1 + first * (length - 1))]
    late = draws[..., math.floor(length - last * (length - 1)) - 1 :]
    variance = sum(spectrum_at_zero(part) / part.shape[-1] for part in (early, late))
    z = np.where(np.ptp(draws, axis=-1), (early.mean(axis=-1) - late.mean(axis=-1)) / np.sqrt(variance), np.nan)
    return {"z": z, "p": 2 * ndtr(-abs(z))}


def cramer_von_mises_tail(statistic: Array) -> Array:
    """Anderson and Darling's series. Cut at four terms, as in coda, it would pass the least stationary chains."""
    from scipy.special import gamma, kv

    x, k = np.minimum(statistic, 8)[..., None], np.arange(16)  # beyond 8 the tail is below rounding
    u = (4 * k + 1) ** 2 / (16 * x)
    terms = gamma(k + 0.5) / gamma(k + 1) * np.sqrt((4 * k + 1) / x) * np.exp(-u) * kv(0.25, u)
    return np.asarray(np.clip(1 - terms.sum(axis=-1) / math.pi**1.5, 0, 1))


@np.errstate(all="ignore")
def heidelberger_welch(draws: Array, accuracy: float = 0.1, alpha: float = 0.05) -> Columns:
    """For each chain, tenths are discarded until the rest is stationary. Then, whether its mean is accurate."""
    _check_shares(accuracy=accuracy, alpha=alpha)
    length = draws.shape[-1]
    spectrum = spectrum_at_zero(draws[..., math.ceil(length / 2) - 1 :])
    discard, p, mean, half_width = np.full((4, *draws.shape[:-1]), np.nan)
    for tenths in range(5):
        pending = np.isnan(discard)
        start = math.ceil(tenths * length / 10)
        rest = draws[pending][:, start:]
        bridge = (rest - rest.mean(axis=1, keepdims=True)).cumsum(axis=1)
        p[pending] = cramer_von_mises_tail((bridge**2).mean(axis=1) / (length - start) / spectrum[pending])
        passed = pending & (p > alpha) & (spectrum > 0)
        rest = draws[passed][:, start:]
        discard[passed] = start
        mean[passed] = rest.mean(axis=1)
        half_width[passed] = 1.96 * np.sqrt(spectrum_at_zero(rest) / (length - start))
    return {
        "stationary": ~np.isnan(discard),
        "discard": discard,
        "p": p,
        "mean": mean,
        "half_width": half_width,
        "accurate": half_width <= accuracy * abs(mean),
    }


def independent_draws_needed(quantile: float = 0.025, accuracy: float = 0.005, probability: float = 0.95) -> int:
    _check_shares(quantile=quantile, accuracy=accuracy, probability=probability)
    return math.ceil(quantile * (1 - quantile) * (NormalDist().inv_cdf((1 + probability) / 2) / accuracy) ** 2)


@np.errstate(all="ignore")
def raftery_lewis(draws: Array, quantile: float = 0.025, accuracy: float = 0.005, probability: float = 0.95) -> Columns:
    """For each chain, the run that fixes the probability below a quantile to within `accuracy`."""
    least = independent_draws_needed(quantile, accuracy, probability)
    z = NormalDist().inv_cdf((1 + probability) / 2)
    thin, enter, leave = np.full((3, *draws.shape[:-1]), np.nan)
    for at in np.ndindex(thin.shape) if draws.shape[-1] >= least else ():
        thin[at], enter[at], leave[at] = _first_order_chain(draws[at] <= np.quantile(draws[at], quantile))
    moves = enter + leave
    burn_in = thin * np.ceil(np.log(BURN_IN_TOLERANCE * moves / np.maximum(enter, leave)) / np.log(abs(1 - moves)))
    total = burn_in + thin * np.ceil((2 - moves) * enter * leave / moves**3 * (z / accuracy) ** 2)
    return {
        "burn_in": burn_in,
        "total": total,
        "least": np.full(thin.shape, least),
        "dependence": total / least,
        "thin": thin,
    }


def _first_order_chain(below: Array) -> tuple[float, float, float]:
    """The least thinning at which BIC prefers a first-order chain, and that chain's two rates of change."""
    for thin in range(1, len(below) // 4):
        kept = below[::thin].astype(np.intp)
        triples = np.bincount(4 * kept[:-2] + 2 * kept[1:-1] + kept[2:], minlength=8).reshape(2, 2, 2)
        fitted = triples.sum(axis=2, keepdims=True) * triples.sum(axis=0) / triples.sum(axis=(0, 2))[:, None]
        if np.nansum(triples * np.log(triples / fitted)) < math.log(len(kept) - 2):
            pairs = np.bincount(2 * kept[:-1] + kept[1:], minlength=4).reshape(2, 2)
            if pairs[0, 1] and pairs[1, 0]:  # one that never comes back says nothing of how long it would take
                return thin, pairs[0, 1] / pairs[0].sum(), pairs[1, 0] / pairs[1].sum()
            break
    return math.nan, math.nan, math.nan


@np.errstate(all="ignore")
def gelman_rubin(draws: Array, confidence: float = 0.95, interval: float = 0.8) -> Columns:
    """Brooks and Gelman's corrected scale reduction factor, its upper limit, and their ratio of interval lengths."""
    from scipy.special import fdtri

    _check_shares(confidence=confidence, interval=interval)
    chains, length = draws.shape[-2:]
    if chains < 2:
        return dict.fromkeys(("psrf", "upper", "interval_ratio"), np.full(draws.shape[:-2], np.nan))
    means = draws.mean(axis=-1)
    variances = draws.var(axis=-1, ddof=1)
    offsets = means - means.mean(axis=-1, keepdims=True)
    within = variances.mean(axis=-1)
    shrink = 1 - 1 / length
    between = (1 + 1 / chains) * means.var(axis=-1, ddof=1)
    within_error = variances.var(axis=-1, ddof=1) / chains
    covariance = ((variances - within[..., None]) * offsets**2).sum(axis=-1) / (chains - 1) / chains
    error = shrink**2 * within_error + 2 * between**2 / (chains - 1) + 2 * shrink * (1 + 1 / chains) * covariance
    correction = 1 + 2 / (2 * (shrink * within + between) ** 2 / error + 1)
    stretch = fdtri(chains - 1, np.minimum(2 * within**2 / within_error, 1e9), (1 + confidence) / 2)
    pooled, within_chain = interval_lengths(draws, interval)
    return {
        "psrf": np.sqrt(correction * (shrink + between / within)),
        "upper": np.sqrt(correction * (shrink + stretch * between / within)),
        "interval_ratio": pooled / within_chain,
    }


def interval_lengths(draws: Array, interval: float = 0.8) -> tuple[Array, Array]:
    """Of the central interval of all chains together, and the average of those of single chains."""
    ends = (1 - interval) / 2, (1 + interval) / 2
    pooled, within_chain = np.quantile(draws, ends, axis=(-2, -1)), np.quantile(draws, ends, axis=-1)
    return pooled[1] - pooled[0], (within_chain[1] - within_chain[0]).mean(axis=-1)


@np.errstate(all="ignore")
def monte_carlo_errors(draws: Array, batch: int | None = None) -> Columns:
    """Of the mean of all chains. A batch has the root of a chain's length in draws, as in WinBUGS, unless given."""
    chains, length = draws.shape[-2:]
    batch = math.isqrt(length) if batch is None else batch
    if not (isinstance(batch, int | np.integer) and batch >= 1 and chains * (length // batch) >= 2):
        raise InputError(f"batch must be a whole number of draws that leaves at least two batches, not {batch!r}.")
    means = draws[..., : length // batch * batch].reshape(*draws.shape[:-2], -1, batch).mean(axis=-1)
    spectra = spectrum_at_zero(draws)
    count = chains * length
    following = autocovariances(means.reshape(*draws.shape[:-1], -1)).mean(axis=-2)
    return {
        "naive": np.sqrt(draws.var(axis=(-2, -1), ddof=1) / count),
        "batch_means": np.sqrt(means.var(axis=-1, ddof=1) * batch / count),
        "batch_correlation": following[..., min(1, following.shape[-1] - 1)] / following[..., 0],
        "spectral": np.sqrt(spectra.mean(axis=-1) / count),
        "ess": np.where(spectra == 0, 0, length * draws.var(axis=-1, ddof=1) / spectra).sum(axis=-1),
    }
