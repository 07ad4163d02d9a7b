"""The weighted mean of a smooth function over many numbers, from its values at a few Chebyshev nodes.

The mean of the interpolating polynomial needs only the means of the Chebyshev polynomials over the numbers. Those are
computed once, from a fine histogram that keeps the numbers' mean, and then serve for any function.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from .arrays import Array

SIZES = (16, 28, 48, 96)  # of the sets of nodes to try, in turn
BINS = 4096  # the error is the function's curvature times (range / BINS) ** 2 / 12


@cache
def _polynomials_at_bins() -> Array:
    return np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, BINS + 1), SIZES[-1] - 1)


@cache
def _transform(size: int) -> Array:
    """From the values at the nodes to the coefficients."""
    matrix: Array = np.polynomial.chebyshev.chebvander(np.polynomial.chebyshev.chebpts1(size), size - 1) * 2 / size
    matrix[:, 0] /= 2
    return matrix


@dataclass(frozen=True)
class Moments:
    """Of many sets of numbers: the range of each, and the weighted sum of each Chebyshev polynomial over it."""

    lowest: Array
    span: Array
    sums: Array

    @classmethod
    def empty(cls, count: int) -> Moments:
        return cls(np.empty(count), np.empty(count), np.empty((count, SIZES[-1])))

    def fill(self, sets: Array, numbers: Array, weights: Array) -> None:
        """`numbers` and `weights` have a row for each of the `sets`."""
        histograms = np.zeros((len(sets), BINS + 1))
        for histogram, place, values, weight in zip(histograms, sets, numbers, weights, strict=True):
            self.lowest[place] = lowest = values.min()
            self.span[place] = span = values.max() - lowest
            if not np.isfinite(span):
                histogram[:] = np.nan
                continue
            positions = values - lowest
            positions *= BINS * (1 - 1e-12) / (span or 1)
            bins = positions.astype(np.intp)
            positions -= bins
            positions *= weight
            upper_shares = np.bincount(bins, positions, BINS)
            histogram[:-1] = np.bincount(bins, weight, BINS) - upper_shares
            histogram[1:] += upper_shares
        self.sums[sets] = histograms @ _polynomials_at_bins()

    def nodes(self, sets: Array, size: int) -> Array:
        """Where to evaluate the function, by set and node."""
        shares = (np.polynomial.chebyshev.chebpts1(size) + 1) / 2
        return np.asarray(self.lowest[sets, None] + self.span[sets, None] * shares)

    def mean(self, sets: Array, values: Array) -> tuple[Array, Array]:
        """The weighted sum and a bound on its error, from the values by set, function and node."""
        size = values.shape[-1]
        coefficients = values @ _transform(size)
        sums = self.sums[sets, :size]
        weighted = (coefficients @ sums[:, :, None])[..., 0]
        error = abs(coefficients[..., -3:]).max(axis=-1) * sums[:, :1]
        margin = 0.01 * np.ptp(values, axis=-1)  # the nodes do not quite reach the ends of the range
        lowest, highest = values.min(axis=-1), values.max(axis=-1)
        lowest = np.where(lowest >= 0, (lowest - margin).clip(0), lowest - margin)
        return weighted.clip(lowest * sums[:, :1], (highest + margin) * sums[:, :1]), error
