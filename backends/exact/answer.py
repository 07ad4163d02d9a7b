"""What either method finds, and the accuracy that it must show first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayesbio.inference.exact import Marginal
from bayesbio.numerics.arrays import Array

# How far a result may move when half the nodes are dropped: in probability, or in SDs. The error of a smooth
# integral is about the square of that movement.
TOLERANCE = 1e-4


class Declined(Exception):
    """No answer can be vouched for. The message says why."""


class Endless(Declined):
    """The posterior does not die away, which no sampler can mend."""

    def __init__(self) -> None:
        super().__init__("the posterior does not die away in some direction, so it may be improper.")


@dataclass(frozen=True, eq=False)
class Answer:
    method: str
    marginals: Mapping[str, Marginal]
    log_evidence: float
    draw: Callable[[np.random.Generator, int], dict[str, Array]]


def is_fine_enough(table: Marginal) -> bool:
    """Whether half of the table's values give the other half, and it misses no tail that its support leaves open."""
    if len(table.values) < 8 or not np.isfinite([table.values, table.density, table.cdf]).all():
        return False
    if any(
        np.isinf(end) and lost > 1e-7
        for end, lost in zip(table.support, (table.cdf[0], 1 - table.cdf[-1]), strict=True)
    ):
        return False
    half = replace(table, values=table.values[::2], density=table.density[::2], cdf=table.cdf[::2])
    return bool(abs(half.below(table.values[1:-1:2]) - table.cdf[1:-1:2]).max() < TOLERANCE)
