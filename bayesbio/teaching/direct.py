"""Independent draws. Here a log density takes an array with a row for each point."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array
from .common import Accepted, LogDensity, Proposal, Seed, check_counts, checked_design, heights


def inverse_cdf(quantile: Callable[[Array], Any], draws: int, *, seed: Seed = None) -> Array:
    """If U is uniform, the quantile function at U has the distribution."""
    check_counts(draws=draws)
    return np.asarray(quantile(np.random.default_rng(seed).random(draws)))


def _log_ratios(log_density: LogDensity, proposal: Proposal, x: Array) -> Array:
    """Of the density to the proposal's. A sum over all the points would broadcast, and give wrong draws."""
    target, proposed = heights(log_density, x), np.asarray(proposal.logpdf(x))
    for name, own in (("The log density", target), ("The proposal's logpdf", proposed)):
        if own.shape != (len(x),):
            raise InputError(f"{name} must give one number for each of {len(x)} points, not the shape {own.shape}.")
    return np.asarray(target - proposed)


def accept_reject(
    log_density: LogDensity, proposal: Proposal, log_bound: float, proposals: int, *, seed: Seed = None
) -> Accepted:
    """Keep the points that fall under the density. It may nowhere exceed `exp(log_bound)` times the proposal's."""
    check_counts(proposals=proposals)
    rng = np.random.default_rng(seed)
    x = proposal.rvs(size=proposals, random_state=rng)
    log_ratio = _log_ratios(log_density, proposal, x) - log_bound
    if log_ratio.max() > 1e-9:
        raise InputError(
            f"The envelope is below the density at {x[log_ratio.argmax()]}, so the draws would be wrong. "
            f"log_bound must be at least {log_bound + log_ratio.max():.6g}."
        )
    kept = rng.random(proposals) < np.exp(log_ratio)
    return Accepted(x[kept], float(kept.mean()))


@dataclass(frozen=True)
class Resampled:
    draws: Array
    proposals: Array
    weights: Array  # they add up to one

    @property
    def effective_size(self) -> float:
        """What the weighted proposals are worth in independent draws. It should be well above the number resampled."""
        return float(1 / (self.weights @ self.weights))


def importance_resampling(
    log_density: LogDensity, proposal: Proposal, proposals: int, draws: int, *, seed: Seed = None
) -> Resampled:
    """Weight each proposal by the density over the proposal's, and draw from them by those weights."""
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
    """p(a, b) = p(a) p(b | a). Each step takes the generator, the number of draws and the earlier steps' draws."""
    check_counts(draws=draws)
    rng, drawn = np.random.default_rng(seed), dict[str, Array]()
    for name, step in steps.items():
        drawn[name] = np.asarray(step(rng, draws, drawn))
    return drawn


def regression_by_composition(design: Any, outcome: Any, draws: int, *, seed: Seed = None) -> dict[str, Array]:
    """Linear regression under the prior 1 / sigma2: sigma2 from its marginal, then beta given it."""
    x, y = checked_design(design, outcome)
    (rows, columns), pseudo_inverse = x.shape, np.linalg.pinv(x)
    estimate = pseudo_inverse @ y
    squares = ((y - x @ estimate) ** 2).sum()
    root = np.linalg.qr(pseudo_inverse.T, "r")  # root.T @ root is the inverse of x.T @ x

    def sigma2(rng: np.random.Generator, size: int, _: object) -> Any:
        return squares / rng.chisquare(rows - columns, size)

    def beta(rng: np.random.Generator, size: int, drawn: Mapping[str, Array]) -> Any:
        return estimate + np.sqrt(drawn["sigma2"])[:, None] * rng.standard_normal((size, columns)) @ root

    return composition({"sigma2": sigma2, "beta": beta}, draws, seed=seed)
