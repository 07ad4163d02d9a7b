"""Whether ranks are uniform, by a simultaneous band for their distribution function (Säilynoja et al. 2022)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..model.evaluation.primitives import special
from ..numerics.arrays import Array

DRAWS = 99  # among which a true value is ranked, so that a rank is from 0 to 99
FALSE_ALARM = 0.01  # over all the quantities together
PLACES = np.arange(1, DRAWS + 1) / (DRAWS + 1)


def _tails(counts: Array, total: int) -> Array:
    """The two-sided probability of each count of ranks below its place."""
    below, above = special("bdtr")(counts, total, PLACES), special("bdtrc")(counts - 1, total, PLACES)
    return np.asarray(2 * np.minimum(below, np.where(counts == 0, 1, above)))


def band(total: int, tail: float) -> tuple[Array, Array]:
    """At each place, the least and the greatest count whose two-sided probability is above `tail`."""
    inside = _tails(np.arange(total + 1)[:, None], total) > tail * (1 + 1e-9)
    return np.where(inside.any(axis=0), inside.argmax(axis=0), total + 1), total - inside[::-1].argmax(axis=0)


def chance_of_leaving(total: int, least: Array, most: Array) -> float:
    """That uniform ranks leave the band. Their counts are independent Poisson ones, given what they add up to."""

    def poisson(counts: Array, mean: float) -> Array:
        return np.asarray(np.exp(counts * np.log(mean) - mean - special("gammaln")(counts + 1)))

    step, mass, start = poisson(np.arange(total + 1), total / (DRAWS + 1)), np.ones(1), 0
    for low, high in zip((*least, total), (*most, total), strict=True):
        if max(low, start) > high:
            return 1.0
        mass = np.convolve(mass, step[: high - start + 1])[max(low - start, 0) : high - start + 1]
        start = max(low, start)
    return float(np.clip(1 - mass[0] / poisson(np.array(total), total), 0, 1))


@dataclass(frozen=True, eq=False)
class Ranks:
    quantity: str
    ranks: Array
    family: int  # the number of quantities that share the chance of a false alarm

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.ranks, minlength=DRAWS + 1).cumsum()[:-1]

    @cached_property
    def p_value(self) -> float:
        """Of a departure anywhere as large as the largest, for this quantity alone."""
        if not (total := len(self.ranks)):
            return 1.0
        tail = float(_tails(self.counts, total).min())
        # Below this, the recursion has only rounding left, and the sum over the places is an upper bound.
        return DRAWS * tail if tail < 1e-10 else chance_of_leaving(total, *band(total, tail))

    @property
    def uniform(self) -> bool:
        return self.p_value > FALSE_ALARM / self.family

    def allowed(self) -> tuple[Array, Array]:
        """The band that the counts leave if, and only if, they are not uniform."""
        total, share = len(self.ranks), FALSE_ALARM / self.family
        low, high = share / DRAWS, 2 * share
        for _ in range(14):
            middle = (low * high) ** 0.5
            low, high = (middle, high) if chance_of_leaving(total, *band(total, middle)) <= share else (low, middle)
        return band(total, low)

    @property
    def reading(self) -> str:
        if self.uniform:
            return "uniform"
        centred = (self.ranks + 0.5) / (DRAWS + 1) - 0.5
        shift, spread = centred.mean() * 12**0.5, (abs(centred).mean() - 0.25) * 48**0.5
        if abs(shift) > abs(spread):
            return f"the posterior lies too {'low' if shift > 0 else 'high'}"
        return f"the posterior is too {'narrow' if spread > 0 else 'wide'}"

    def record(self) -> dict[str, Any]:
        return {"quantity": self.quantity, "p_value": self.p_value, "uniform": self.uniform, "reading": self.reading}
