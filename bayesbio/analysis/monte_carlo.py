"""The Monte Carlo error of figures that are not in a fit's summary."""

import math
from dataclasses import dataclass

import numpy as np

from ..inference.diagnostics import mean_ess
from ..inference.posterior import Posterior
from ..model.inputs import Array
from ..model.ir.expressions import Expr


def effective_size(fit: Posterior, series: Array) -> float:
    """How many independent draws the mean of `series`, a function of each of the fit's draws, is worth."""
    values = np.asarray(series, float).reshape(fit.settings.chains, -1)
    if fit.independent or not values.std() > 0:
        return float(values.size)
    return size if (size := float(mean_ess(values[None])[0])) > 0 else 1.0


@dataclass(frozen=True)
class Probability:
    value: float
    mcse: float | None = None  # None if the value is exact

    @classmethod
    def from_draws(cls, value: float, size: float) -> "Probability":
        """An event that was never seen may still have a chance of about one in `size`."""
        return cls(value, math.sqrt(max(value * (1 - value), 1 / size) / size))


def probability_of(fit: Posterior, event: Expr) -> Probability:
    if (exact := fit.exact.probability(event)) is not None:
        return Probability(exact)
    holds = fit.evaluate(event)
    share = float(holds.mean())
    size = effective_size(fit, holds) if 0 < share < 1 else min(holds.size, fit.verdict.ess_tail or holds.size)
    return Probability.from_draws(share, size)


def value_probabilities(fit: Posterior, key: str) -> dict[int, Probability]:
    """The probability of each value that an integer quantity takes."""
    if marginal := fit.exact.marginals.get(key):
        return {int(value): Probability(float(p)) for value, p in zip(marginal.values, marginal.density, strict=True)}
    values, counts = np.unique(fit.element(key), return_counts=True)
    total = int(counts.sum())
    size = min(total, fit.table[key]["ess_bulk"] or total)
    return {int(v): Probability.from_draws(int(count) / total, size) for v, count in zip(values, counts, strict=True)}


def effective_draws_per_second(fit: Posterior) -> float | None:
    """The least bulk ESS over the time spent sampling, with warm-up and dropped attempts but without compiling."""
    size, seconds = fit.verdict.ess_bulk, fit.timing.sampling
    return size / seconds if size and seconds > 0 else None
