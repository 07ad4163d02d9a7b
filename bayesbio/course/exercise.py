"""An exercise's right answer and its usual wrong ones, and the quadrature that some of them need."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.arrays import Array

ALLOWED_ERRORS = 4  # Monte Carlo errors that an answer may be off by
ROUNDING_ALLOWANCE = 0.002  # the relative error that rounding of intermediate results may cause


@dataclass(frozen=True)
class Exercise:
    right: float  # an `int` must be hit exactly
    mistakes: Mapping[str, float]  # by their hints
    error: float = 0  # the Monte Carlo error of the method that the exercise asks for

    def tolerance(self, target: float) -> float:
        return 0 if isinstance(self.right, int) else ALLOWED_ERRORS * self.error + ROUNDING_ALLOWANCE * abs(target)


def proportion_error(probability: float, draws: int) -> float:
    return float(np.sqrt(probability * (1 - probability) / draws))


class Grid:
    """A posterior on evenly spaced nodes, from its log density. Observations may add theirs along a last axis."""

    def __init__(self, log_density: ArrayLike, observations: ArrayLike = (0,)) -> None:
        total = np.add(log_density, np.asarray(observations).sum(axis=-1))
        weights = np.exp(total - total.max())
        self.weights = weights / weights.sum()

    def mean(self, values: ArrayLike) -> float:
        return float(np.multiply(self.weights, values).sum())

    def median(self, values: Array) -> float:
        order = np.argsort(values, axis=None)
        distinct, first = np.unique(values.ravel()[order], return_index=True)
        masses = np.add.reduceat(self.weights.ravel()[order], first)
        return float(np.interp(0.5, masses.cumsum() - masses / 2, distinct))
