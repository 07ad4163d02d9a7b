"""Whether ranks are uniform, by a simultaneous band for their distribution function (Säilynoja et al. 2022)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..model.evaluation.primitives import special
from ..numerics.arrays import Array

RANKED_DRAWS = 99  # among which a true value is ranked, so that a rank is from 0 to 99
ERROR_RATE = 0.01  # the family-wise error rate, over all the quantities
ECDF_POINTS = np.arange(1, RANKED_DRAWS + 1) / (RANKED_DRAWS + 1)


def _tail_probabilities(counts: Array, total: int) -> Array:
    """The two-sided probability of each count of ranks below its point of the ECDF."""
    below, above = special("bdtr")(counts, total, ECDF_POINTS), special("bdtrc")(counts - 1, total, ECDF_POINTS)
    return np.asarray(2 * np.minimum(below, np.where(counts == 0, 1, above)))


def band(total: int, tail: float) -> tuple[Array, Array]:
    """At each point, the smallest and the largest count whose two-sided probability is above `tail`."""
    inside = _tail_probabilities(np.arange(total + 1)[:, None], total) > tail * (1 + 1e-9)
    return np.where(inside.any(axis=0), inside.argmax(axis=0), total + 1), total - inside[::-1].argmax(axis=0)


def exit_probability(total: int, lower: Array, upper: Array) -> float:
    """The probability that uniform ranks leave the band. Their counts are independent Poissons, given the total."""

    def poisson(counts: Array, mean: float) -> Array:
        return np.asarray(np.exp(counts * np.log(mean) - mean - special("gammaln")(counts + 1)))

    step = poisson(np.arange(total + 1), total / (RANKED_DRAWS + 1))
    mass = np.ones(1)
    start = 0
    for low, high in zip((*lower, total), (*upper, total), strict=True):
        if max(low, start) > high:
            return 1.0
        mass = np.convolve(mass, step[: high - start + 1])[max(low - start, 0) : high - start + 1]
        start = max(low, start)
    return float(np.clip(1 - mass[0] / poisson(np.array(total), total), 0, 1))


@dataclass(frozen=True, eq=False)
class Ranks:
    """The ranks of one quantity's true values among its posterior draws, one for each replicate."""

    quantity: str
    ranks: Array
    comparisons: int  # the number of quantities tested, for Bonferroni's correction

    @cached_property
    def counts(self) -> Array:
        """The cumulative counts of the ranks."""
        return np.bincount(self.ranks, minlength=RANKED_DRAWS + 1).cumsum()[:-1]

    @cached_property
    def p_value(self) -> float:
        """The p-value of the largest departure from uniformity, for this quantity alone."""
        if not (total := len(self.ranks)):
            return 1.0
        tail = float(_tail_probabilities(self.counts, total).min())
        # Below this, the recursion has only rounding left, and the sum over the points is an upper bound.
        return RANKED_DRAWS * tail if tail < 1e-10 else exit_probability(total, *band(total, tail))

    @property
    def uniform(self) -> bool:
        """Whether the ranks pass the test, after Bonferroni's correction."""
        return self.p_value > ERROR_RATE / self.comparisons

    def allowed(self) -> tuple[Array, Array]:
        """The band that the counts leave if, and only if, they are not uniform."""
        total = len(self.ranks)
        alpha = ERROR_RATE / self.comparisons
        low, high = alpha / RANKED_DRAWS, 2 * alpha
        for _ in range(14):
            middle = (low * high) ** 0.5
            low, high = (middle, high) if exit_probability(total, *band(total, middle)) <= alpha else (low, middle)
        return band(total, low)

    @property
    def reading(self) -> str:
        """What the ranks suggest about the posterior, in words."""
        if self.uniform:
            return "uniform"
        centred = (self.ranks + 0.5) / (RANKED_DRAWS + 1) - 0.5
        shift = centred.mean() * 12**0.5
        spread = (abs(centred).mean() - 0.25) * 48**0.5
        if abs(shift) > abs(spread):
            return f"the posterior lies too {'low' if shift > 0 else 'high'}"
        return f"the posterior is too {'narrow' if spread > 0 else 'wide'}"

    def record(self) -> dict[str, Any]:
        return {"quantity": self.quantity, "p_value": self.p_value, "uniform": self.uniform, "reading": self.reading}
