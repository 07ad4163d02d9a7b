"""The distribution of a continuous quantity, from a grid.

Summing the weights of the nodes below a value would converge slowly, because that integrand jumps. So along each
line of the grid on which the quantity rises, the density is integrated up to the crossing point, by its Fourier
series; the sum over the lines is then smooth again.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesbio.inference.exact import Marginal, Support, rising_cubic
from bayesbio.numerics.arrays import Array

from .answer import TOLERANCE, is_fine_enough
from .grid import Grid, cliff_share, face_shares, halves

NEGLIGIBLE = 1e-13  # the weight of a node that a table may ignore
TAIL = 1e-10  # the probability beyond each end of a table
EDGE = 1e-7  # the part of a moment that may lie at the limits of the grid
NUDGE = 1e-6
SIZES = (301, 1201, 4801)  # of a table, tried in turn
MAX_CROSSINGS = 4_000_000


def moment_terms(grid: Grid, values: Array, order: int) -> Array:
    """The terms of an absolute moment about the mode, with none where the quantity overflows."""
    gaps = abs(values - values.flat[grid.logs.argmax()])
    logs = np.where(np.isfinite(gaps), grid.logs + order * np.log(gaps), -np.inf)
    return np.asarray(np.exp(logs - logs.max()))


def moments(grid: Grid, values: Array, support: Support) -> tuple[float, float] | None:
    """The mean and SD, NaN where the tails are too heavy for the grid, or None if the grid is too coarse."""
    void, mean_and_sd = ~np.isfinite(values + grid.logs), [math.nan, math.nan]
    centre = values.flat[grid.logs.argmax()]
    gaps = np.where(void, 0, values - centre)
    for order in (1, 2):
        terms = moment_terms(grid, values, order)
        edge, bounded = max(face_shares(terms).max(), cliff_share(terms, void)), np.isfinite(support).all()
        if not bounded and not edge < EDGE:
            break
        if not edge < TOLERANCE / 10:  # a bounded quantity has every moment, though this grid cannot give it
            return None
        signed = grid.weights * gaps * gaps ** (order - 1)
        if (
            max(abs(part.sum() * 2**values.ndim - signed.sum()) for part in halves(signed))
            > TOLERANCE * abs(signed).sum()
        ):
            return None
        mean_and_sd[order - 1] = float(signed.sum())
    return float(centre + mean_and_sd[0]), float(np.sqrt(mean_and_sd[1] - mean_and_sd[0] ** 2))


def table(
    grid: Grid, values: Array, quantity: Callable[[Array], Array], support: Support, mean: float, sd: float
) -> Marginal | None:
    """None if the quantity is not monotone along any axis, or the grid is too coarse. `values` has it at the nodes."""
    idle = tuple(axis for axis in range(values.ndim) if (values == values.take([0], axis)).all())
    grids = grid.summed(idle), grid.coarse.summed(idle)
    free = support.free(values[tuple(slice(1 if axis in idle else None) for axis in range(values.ndim))])
    weights = grids[0].weights
    usable = np.isfinite(free) & (weights > NEGLIGIBLE)
    if weights[~usable].sum() > 10 * EDGE:
        return None
    rises = {
        axis: np.nansum(weights * np.gradient(np.where(usable, free, np.nan), axis=axis))
        for axis in range(free.ndim)
        if axis not in idle
    }
    for axis in sorted(rises, key=lambda axis: -abs(rises[axis])):
        fine, coarse = (_Lines.of(each, axis, rises[axis] < 0, lambda x: support.free(quantity(x))) for each in grids)
        if fine is None or coarse is None:
            continue
        for size in (size for size in SIZES if size * len(fine.free) <= MAX_CROSSINGS):
            knots = _knots(free[usable], weights[usable], size)
            cdf, density = fine.distribution(knots)
            if not abs(coarse.distribution(knots[::4])[0] - cdf[::4]).max() < TOLERANCE:
                break
            points = support.value(knots)
            kept = np.isfinite(support.free(points)) & (np.diff(points, prepend=-np.inf) > 0)
            density, cdf = density.clip(0) / support.stretch(points), np.maximum.accumulate(cdf.clip(0, 1))
            marginal = Marginal(points[kept], density[kept], cdf[kept], mean, sd, False, *support, math.isfinite(sd))
            if is_fine_enough(marginal):
                return marginal
    return None


def _knots(free: Array, weights: Array, size: int) -> Array:
    """Values from one far tail to the other, closest together in the middle."""
    order = np.argsort(free)
    running = np.cumsum(weights[order])
    shares = np.array([TAIL, 0.1, 0.5, 0.9, 1 - TAIL]) * running[-1]
    least, low, middle, high, most = free[order[np.searchsorted(running, shares)]]
    scale = (high - low) / 2
    start, stop = np.arcsinh((np.array([least, most]) - middle) / scale)
    return np.asarray(middle + scale * np.sinh(np.linspace(start, stop, size)))


@dataclass(frozen=True, eq=False)
class _Lines:
    """A row for each line of the grid, on which the quantity never falls."""

    free: Array  # the quantity, on the scale of its support
    mass: Array  # up to each point
    slope: Array  # of the mass against the quantity

    @staticmethod
    def of(grid: Grid, axis: int, falling: bool, quantity: Callable[[Array], Array]) -> "_Lines | None":
        weights = np.moveaxis(grid.weights, axis, -1)
        kept = weights.max(axis=-1) > NEGLIGIBLE
        weights, step = (weights[kept][:, ::-1], -grid.step) if falling else (weights[kept], grid.step)
        factor = 4 if weights.size < 10_000 else 2
        density, mass = _integrated(weights, factor)
        # Only the stretch of each line that has weight is used: beyond it the quantity may overflow or turn back.
        places, heavy = np.arange(mass.shape[1]), weights > NEGLIGIBLE
        first, last = heavy.argmax(axis=1), weights.shape[1] - 1 - heavy[:, ::-1].argmax(axis=1)
        inside = (places >= factor * first[:, None]) & (places <= factor * last[:, None])
        line, place = np.nonzero(inside)
        t = grid.first + grid.step * np.insert(np.argwhere(kept), axis, 0, axis=1)[line]
        t[:, axis] = (grid.last if falling else grid.first)[axis] + step * place / factor
        free, rise = np.full(mass.shape, -np.inf), np.full(mass.shape, np.inf)
        free[inside] = quantity(grid.frame.free(t))
        t[:, axis] += NUDGE * np.sign(step)
        rise[inside] = (quantity(grid.frame.free(t)) - free[inside]) * grid.step / NUDGE
        highest = np.maximum.accumulate(np.where(np.isfinite(free), free, -np.inf), axis=1)
        if abs(density[inside & ~((rise > 0) & (free >= highest))]).sum() / factor > 100 * EDGE:
            return None
        least = np.where(np.isfinite(highest), highest, np.inf).min(axis=1, keepdims=True)
        return _Lines(np.maximum(highest, least), mass, density / rise)

    def distribution(self, knots: Array) -> tuple[Array, Array]:
        """The distribution function and the density."""
        width = self.free.shape[1]
        left = np.array([line.searchsorted(knots) for line in self.free])
        between = (left > 0) & (left < width)
        line, knot = np.nonzero(between)
        at = line * width + left[between]
        ends = [(part.ravel()[at - 1], part.ravel()[at]) for part in (self.free, self.mass, self.slope)]
        cdf, density = (np.bincount(knot, part, len(knots)) for part in rising_cubic(knots[knot], *ends))
        return cdf + self.mass[:, -1] @ (left == width), density


def _integrated(weights: Array, factor: int) -> tuple[Array, Array]:
    """Each row's trigonometric interpolant and its integral, at `factor` times as many points."""
    size = weights.shape[1] | 1  # an odd length has no ambiguous highest frequency
    spectrum = np.fft.rfft(weights, size)
    integral = spectrum / (2j * np.pi * np.arange(spectrum.shape[1]).clip(1) / size)
    integral[:, 0] = 0
    density, waves = (np.fft.irfft(each, size * factor) * factor for each in (spectrum, integral))
    return density, waves - waves[:, :1] + spectrum[:, :1].real * np.arange(size * factor) / (size * factor)
