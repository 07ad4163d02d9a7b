"""The trapezoid rule on the whole line, for integrating a group effect out. Its error falls geometrically.

`integrate` moves and refines the nodes for each integral. A compiled model cannot, so it is given one `Trapezoid` for
all its groups, and is checked against the `finer` one. SciPy's rules adapt to one integral at a time, or need the
integrand's location, and here there are millions, each with a location of its own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .arrays import Array

MOST_NODES = 400
MOST_ROUNDS = 12
TOLERANCE = 0.01  # between the rules on all and on every other node. The error of the first is about its square
BLOCK = 2_000_000  # values of the integrand at a time

# From some rows, and points by node, row and column: the log of the integrand, and a quantity whose moments are wanted.
type Integrand = Callable[[Array, Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Trapezoid:
    """`size` even steps t from `-reach` to `reach`. The nodes are t or, if `stretched`, sinh(t), which reaches far."""

    reach: float
    size: int
    stretched: bool = False

    @classmethod
    def spaced(cls, reach: float, spacing: float) -> "Trapezoid":
        """The size is rounded up, so that similar data can share one compiled model."""
        return cls(reach, 10 * math.ceil(reach / spacing / 5) + 1)

    @property
    def spacing(self) -> float:
        return 2 * self.reach / (self.size - 1)

    @property
    def nodes(self) -> Array:
        steps = np.linspace(-self.reach, self.reach, self.size)
        return np.sinh(steps) if self.stretched else steps

    @property
    def log_weights(self) -> Array:
        return np.asarray(np.log(self.spacing * np.hypot(1, self.nodes * self.stretched)))

    def finer(self) -> "Trapezoid":
        """Of even nodes in SDs: twice as close, and three SDs further each way."""
        return self.spaced(self.reach + 3, self.spacing / 2)


FIRST_RULE = Trapezoid(3.7, 27, stretched=True)  # it reaches 20 SDs


class Integrals(NamedTuple):
    """With the mean and SD of the quantity under each normalised integrand."""

    log_integral: Array
    mean: Array
    sd: Array


def weighted_sum(logs: Array, quantity: Array) -> Integrals:
    """Of the terms `exp(logs)` along the first axis."""
    log_total, weights = _normalised(logs)
    return Integrals(log_total, *_moments(weights, quantity))


def integrate(integrand: Integrand, centre: Array, scale: Array, row_cost: int = 1) -> Integrals:
    """One integral for each row and column of `centre` and `scale`, which guess where its mass lies.

    `row_cost` is the size of any larger array that the integrand makes for one row.
    """
    centre, scale = (np.array(guess, float) for guess in np.broadcast_arrays(centre, scale))
    results = np.empty((3, *centre.shape))
    rule = FIRST_RULE  # each batch of rows begins with the rule that the last one needed

    def most_rows() -> int:
        return max(1, BLOCK // max(centre.shape[1] * rule.size, row_cost))

    start = 0
    while start < len(centre):
        rows = np.arange(start, start := min(start + most_rows(), len(centre)))
        for _ in range(MOST_ROUNDS):  # the rows in which some grid was misplaced or too coarse go round again
            parts = np.array_split(rows, math.ceil(len(rows) / most_rows()))
            estimates = np.concatenate([_apply(rule, integrand, at, centre[at], scale[at]) for at in parts], axis=1)
            results[:, rows] = estimates[:3]
            shift, spread, error = np.nan_to_num(estimates[3:], nan=3)
            misplaced = (abs(shift) > 1.5 * spread) | (spread < 0.6) | (spread > 2)
            coarse = (error > TOLERANCE) & ~misplaced & (2 * rule.size < MOST_NODES)
            centre[rows] += scale[rows] * shift * misplaced
            scale[rows] *= np.where(misplaced, np.maximum(spread, 0.1 * np.hypot(1, shift)), 1)
            rule = replace(rule, size=2 * rule.size - 1) if coarse.any() else rule
            if not len(rows := rows[(misplaced | coarse).any(axis=1)]):
                break
    return Integrals(*results)


@np.errstate(all="ignore")
def _apply(rule: Trapezoid, integrand: Integrand, rows: Array, centre: Array, scale: Array) -> Array:
    """The three results, then the integrand's mean and SD in units of the grid, and a measure of the error."""
    nodes = rule.nodes[:, None, None]
    logs, quantity = integrand(rows, centre + scale * nodes)
    log_total, weights = _normalised(logs + rule.log_weights[:, None, None])
    error = abs(np.log(2 * weights[::2].sum(axis=0)))
    moments = _moments(weights, np.where(weights > 0, quantity, 0))
    return np.array([log_total + np.log(scale), *moments, *_moments(weights, nodes), error])


@np.errstate(all="ignore")
def _normalised(logs: Array) -> tuple[Array, Array]:
    """The log of the total weight along the first axis, and each weight's share of it."""
    top = np.nan_to_num(logs.max(axis=0), neginf=0)
    weights = np.exp(logs - top)
    total = weights.sum(axis=0)
    weights /= total
    return np.log(total) + top, weights


def _moments(weights: Array, values: Array) -> tuple[Array, Array]:
    mean = np.einsum("i...,i...->...", weights, values)
    gaps = values - mean
    return mean, np.sqrt(np.einsum("i...,i...,i...->...", weights, gaps, gaps))
