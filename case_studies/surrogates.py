"""Ingredients for surrogate data. They use no random numbers, so a surrogate is the same on every machine."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray


def shuffled[T: np.generic](values: NDArray[T], stride: float = 0.6180339887) -> NDArray[T]:
    """An order with no trend, from the multiples of an irrational stride."""
    return values[np.argsort(np.argsort(np.arange(1, len(values) + 1) * stride % 1))]


def normal_scores(count: int, stride: float = 0.6180339887) -> NDArray[np.float64]:
    """Bell-shaped numbers with a mean of exactly 0 and an SD (divisor count - 1) of exactly 1."""
    scores = np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])
    return shuffled((scores - scores.mean()) / scores.std(ddof=1), stride)
