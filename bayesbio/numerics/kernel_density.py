"""The kernel density estimate behind every plotted curve and contour.

It is binned, as ArviZ's is. ArviZ takes a second to load, and its estimate in two dimensions has a fixed bandwidth.
"""

import numpy as np

from .arrays import Array


def silverman_bandwidth(values: Array) -> float:
    """Silverman's rule of thumb, as in R's `bw.nrd0`."""
    sd = values.std(ddof=1)
    return float(0.9 * (min(sd, np.ptp(np.quantile(values, (0.25, 0.75))) / 1.34) or sd) * len(values) ** -0.2)


def kernel_density(points: Array, limits: Array, bins: int, bandwidth: float) -> tuple[list[Array], Array]:
    """The centres of the bins along each axis, and the density on that grid, by a normal kernel.

    `points` has a row for each axis, and so has `limits`. The kernel is reflected at the limits, so that a density
    that ends there is not halved.
    """
    from scipy.ndimage import gaussian_filter

    counts, edges = np.histogramdd(points.T, bins, [(low, high) for low, high in limits])
    widths = np.ptp(limits, axis=1) / bins
    density = gaussian_filter(counts, bandwidth / widths, mode="reflect") / (points.shape[1] * widths.prod())
    return [(each[1:] + each[:-1]) / 2 for each in edges], density
