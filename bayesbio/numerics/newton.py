"""Maximises a log density by Newton's method, from several points at once, and gives Laplace's approximation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from .arrays import Array

COLOURS = 3
REACH = 2.0  # of a step that is held back, beyond the coordinate's own size
LONGEST_BLOCK = 6
PROBED = 12  # coordinates, to see whether they interact
ROUNDING = 0.01  # the error in a log density that can be borne
LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
NEGLIGIBLE = 12.0  # what is this much lower in log mass is left out
STEP_LENGTHS = np.array([4, 2, 1, 0.5, 0.2, 0.05, 1e-2, 1e-3, 1e-5, 1e-8])
MOST_CONCAVE_STEPS = 100
CONCAVE_TOLERANCE = 1e-9  # of the log posterior


class Density(Protocol):
    """A log density of unbounded coordinates. Each row of `points` is a point."""

    @property
    def parameters(self) -> Sequence[tuple[slice, int]]:
        """The coordinates of each parameter, and the length of its vectors if it has one for each group, or else 0."""

    def values(self, points: Array) -> Array:
        """It is -inf wherever it is not a finite number."""

    def values_and_gradients(self, points: Array) -> tuple[Array, Array]: ...


def _trials(points: Array, moves: Array) -> Array:
    """Along each move. A coordinate without curvature would leap so far that no other could advance, so it is held."""
    reach, steps = (REACH + abs(points))[:, None], STEP_LENGTHS[:, None] * moves[:, None]
    if (abs(moves[:, None]) > 100 * reach).any():
        steps = np.hstack([steps, STEP_LENGTHS[2:7, None] * moves[:, None].clip(-reach, reach)])
    return np.asarray(points[:, None] + steps)


@dataclass(eq=False)
class Mode:
    """Where Newton's method stopped, with the curvature there."""

    point: Array
    log_density: float
    scale: Array  # each coordinate's SD given the others
    covariance: Array | None = None  # the inverse curvature, if all of it is known and it is positive definite
    stationary: bool = False  # the gradient is zero
    log_volume: float = 0.0  # of the normal approximation, over the coordinates that moved
    # A column for each dense coordinate: uncorrelated moves of one SD, along which the other coordinates follow.
    directions: Array | None = None
    dense: Array = field(default_factory=lambda: np.zeros(0, int))
    weakest: float = 1.0  # the least eigenvalue of the curvature among those, scaled to a unit diagonal
    last_gain: float = 0.0  # in log density
    expected_gain: float = 0.0  # of the last step, by the quadratic approximation
    sound: bool = True  # False far out, where rounding errors swamp the log density and can make it seem very high
    rising: bool = False  # when the search ended, as it is on the way up a pole

    @property
    def log_mass(self) -> float:
        """Laplace's approximation to the log of the density's integral about the mode."""
        return self.log_density + self.log_volume


def is_hopeless(mode: Mode, gain: float, best: float) -> bool:
    """Whether a search that rises at this pace would stay far below the best log density."""
    return mode.log_density + 10 * gain < best - 3 * NEGLIGIBLE


class NewtonOptimiser[D: Density]:
    """Coordinates outside the mask `moving` stay where they start.

    The smallest parameters, up to `most_dense` coordinates, are *dense*: their whole columns of the Hessian are
    found. Each other parameter is probed in a few interleaved groups, and only its diagonal is kept or, if it
    is a short vector for each group, the blocks on its diagonal.
    """

    def __init__(self, density: D, moving: Array, most_dense: int, *, decrement: float = 1e-4) -> None:
        self.density = density
        self.decrement = decrement  # the squared distance from a mode, in SDs, within which it counts as reached
        self.moving = moving
        colour = np.full(len(moving), -1)
        count = dense = 0
        self.blocks: list[Array] = []  # coordinates, with a row for each group
        for part, vector in sorted(density.parameters, key=lambda pair: pair[0].stop - pair[0].start):
            coordinates = np.arange(part.start, part.stop)[moving[part]]
            whole = count == dense and dense + len(coordinates) <= most_dense
            colours = len(coordinates) if whole else min(COLOURS, len(coordinates))
            if not whole and moving[part].all() and 1 < vector <= LONGEST_BLOCK:
                self.blocks.append(coordinates.reshape(-1, colours := vector))
            colour[coordinates] = count + np.arange(len(coordinates)) % max(colours, 1)
            count, dense = count + colours, dense + colours * whole
        self.colour, self.probes = colour, colour == np.arange(count)[:, None]
        self.dense = np.array([np.flatnonzero(colour == each)[0] for each in range(dense)], int)
        self.sparse = np.flatnonzero(colour >= dense)

    def maximise(
        self,
        starts: Array,
        iterations: int = 60,
        *,
        fixed: Sequence[int] | None = None,
        tolerance: float = 0.0,
        abandon: Callable[[Mode, float], bool] = lambda mode, gain: False,
    ) -> list[Mode]:
        """From each row of `starts`, with one more coordinate held for each if `fixed` gives them.

        A search ends when a step gains less than `tolerance`, or when `abandon` says so of its state and last gain.
        """
        values, tolerance = self.density.values(starts), max(tolerance, 1e-2 if len(self.sparse) else 0)
        modes = [Mode(start, value, np.ones(len(start))) for start, value in zip(starts, values, strict=True)]
        held = dict(zip(modes, fixed, strict=True)) if fixed is not None else {}
        last_sound: dict[Mode, tuple[Array, float]] = {}
        active = [mode for mode in modes if np.isfinite(mode.log_density)] if self.moving.any() else []
        for _ in range(iterations):
            if not active:
                break
            trials = _trials(np.array([mode.point for mode in active]), self._moves(active, held))
            reached = self.density.values(trials.reshape(-1, trials.shape[-1])).reshape(len(active), -1)
            rising = []
            for mode, points, values in zip(active, trials, reached, strict=True):
                if mode.sound:
                    last_sound[mode] = mode.point, mode.log_density
                if not mode.sound and mode in last_sound:  # the last rise was only rounding error
                    mode.point, mode.log_density = last_sound[mode]
                    mode.scale, mode.directions, mode.covariance, mode.log_volume = (
                        np.ones(len(mode.point)),
                        None,
                        None,
                        0,
                    )
                elif not mode.stationary and (gain := values.max() - mode.log_density) > 0:
                    mode.point, mode.log_density = points[values.argmax()], values.max()
                    mode.last_gain, mode.rising = gain, gain > tolerance
                    rising += [mode] if mode.rising and not abandon(mode, gain) else []
                else:
                    mode.last_gain, mode.rising = 0.0, False
            active = rising
        return modes

    def knows_curvature(self, mode: Mode) -> bool:
        """Whether the Hessian has the shape that is assumed. It has not for crossed, nested or spatial effects."""
        if not len(self.sparse):
            return True
        group = np.arange(len(self.moving))
        for block in self.blocks:
            group[block] = block[:, :1]
        probed = self.sparse[np.linspace(0, len(self.sparse) - 1, PROBED).astype(int)]
        offsets = 1e-4 * mode.scale * (probed[:, None] == np.arange(len(group)))
        gradients = self.density.values_and_gradients(np.vstack([mode.point, mode.point + offsets]))[1]
        correlations = abs(gradients[1:] - gradients[0]) * mode.scale / 1e-4
        return bool((correlations * (group != group[probed, None]))[:, self.sparse].sum(axis=1).max() < 0.05)

    def _moves(self, modes: list[Mode], held: dict[Mode, int]) -> Array:
        """The Newton steps, with the Hessian from differences of the gradient."""
        steps = np.array([1e-6 * mode.scale + 1e-11 * abs(mode.point) for mode in modes])
        rows = np.flatnonzero([mode in held for mode in modes])
        columns = np.array([held[modes[row]] for row in rows], int)
        offsets = np.vstack([np.zeros(len(self.moving)), self.probes]) * steps[:, None]
        offsets[rows, :, columns] = 0
        probes = (np.array([mode.point for mode in modes])[:, None] + offsets).reshape(-1, len(self.moving))
        values, gradients = self.density.values_and_gradients(probes)
        values, gradients = values.reshape(len(modes), -1), np.where(self.moving, gradients.reshape(offsets.shape), 0)
        with np.errstate(all="ignore"):
            # What neither the gradient nor its change accounts for.
            errors = abs(values - values[:, :1] - (offsets * gradients[:, :1]).sum(axis=-1))
            errors -= abs(offsets * (gradients - gradients[:, :1])).sum(axis=-1)
        for mode, error, value in zip(modes, errors.max(axis=1), values[:, 0], strict=True):
            mode.sound = 1e-14 * abs(value) < ROUNDING and not ROUNDING < error < np.inf  # inf is a hard edge
        # A coordinate that is held for one search looks to it like an independent standard normal at its mode.
        gradients[rows, :, columns] = 0
        gradients[rows, 1 + self.colour[columns], columns] = -steps[rows, columns] * self.moving[columns]
        with np.errstate(all="ignore"):
            moves = np.array([self._direction(*each) for each in zip(modes, gradients, steps, strict=True)])
        moves[rows, columns] = 0
        return moves

    def _direction(self, mode: Mode, gradients: Array, steps: Array) -> Array:
        """The Newton step for an arrow-shaped Hessian, with any negative curvature turned over. Updates `mode`."""
        dense, sparse, slope = self.dense, self.sparse, gradients[0]
        move, changes, free = np.zeros(len(slope)), slope - gradients[1:], np.flatnonzero(self.moving)
        if not np.isfinite(gradients[:, free]).all():
            return move
        scale = mode.scale = mode.scale.copy()
        scale[free] = np.clip(abs(changes[self.colour[free], free] / steps[free]), 1e-12, 1e30) ** -0.5
        columns = changes[: len(dense)] * (scale[dense] / steps[dense])[:, None] * scale  # in units of `scale`
        whiten, log_stretch = self._whitening(changes, steps, scale)
        corner, slope = (columns[:, dense] + columns[:, dense].T) / 2, whiten(slope * scale)
        edge = whiten(columns)[:, sparse]
        if not np.isfinite(reduced := corner - edge @ edge.T).all():  # so steep that it overflows
            return move
        values, vectors = np.linalg.eigh(reduced)
        concave, values = (values > 1e-9).all(), np.maximum(abs(values), 1e-9)
        inverse = vectors / values @ vectors.T
        move[dense] = inverse @ (slope[dense] - edge @ slope[sparse])
        move[sparse] = slope[sparse] - move[dense] @ edge
        mode.stationary, mode.covariance = bool(move @ slope < self.decrement), None
        mode.log_volume, mode.weakest = np.log(scale[free]).sum() - np.log(values).sum() / 2, values.min(initial=1)
        mode.log_volume += log_stretch + len(free) * LOG_ROOT_TWO_PI
        mode.dense, mode.expected_gain = dense, float(move @ slope) / 2
        mode.directions = np.zeros((len(slope), len(dense)))
        mode.directions[dense] = vectors / np.sqrt(values)
        mode.directions[sparse] = -edge.T @ mode.directions[dense]
        mode.directions = whiten(mode.directions.T).T * scale[:, None]
        if len(dense) == len(slope) and concave:
            covariance = mode.directions @ mode.directions.T
            mode.covariance = (covariance + covariance.T) / 2
        return whiten(move) * scale

    def _whitening(self, changes: Array, steps: Array, scale: Array) -> tuple[Callable[[Array], Array], float]:
        """The symmetric map of the last axis that makes each block the identity, and the log of its determinant."""
        roots, log_stretch = [], 0.0
        for block in self.blocks:
            rows, columns = block[:, :, None], block[:, None, :]
            curvature = changes[self.colour[rows], columns] / steps[rows] * scale[rows] * scale[columns]
            values, vectors = np.linalg.eigh(np.nan_to_num((curvature + curvature.mT) / 2, posinf=0, neginf=0))
            stretch = np.maximum(abs(values), 1e-9) ** -0.5
            roots.append(vectors * stretch[:, None] @ vectors.mT)
            log_stretch += np.log(stretch).sum()

        def whiten(array: Array) -> Array:
            result = array.copy() if roots else array
            for block, root in zip(self.blocks, roots, strict=True):
                result[..., block] = np.einsum("gij,...gj->...gi", root, array[..., block])
            return result

        return whiten, log_stretch


class Expansion(NamedTuple):
    """The second-order expansion of a log likelihood about a point, with a row for each of several problems."""

    point: Array
    log_likelihood: Array
    score: Array
    information: Array  # the negative Hessian


def newton_step(information: Array, gradient: Array) -> Array:
    return np.asarray(np.linalg.solve(information + 1e-12 * np.eye(gradient.shape[-1]), gradient[..., None])[..., 0])


@np.errstate(all="ignore")
def maximise_concave(
    expand: Callable[[Array, Array], tuple[Array, Array, Array]],
    penalty: Array,
    start: Array,
    guess: tuple[Array, float] | None = None,
    is_negligible: Callable[[Array, Array], Array | bool] = lambda rows, steps: False,
) -> tuple[Expansion, bool]:
    """Newton's method with step halving, for many concave log likelihoods whose Hessians are known.

    It needs neither the differences nor the safeguards of `NewtonOptimiser`, so one evaluation makes a step for all.
    `expand(rows, points)` gives the rest of the `Expansion` of those rows. Each has a normal prior about zero, with the
    precision matrix `penalty`. A guess comes with the log posterior that it must beat to be used in place of `start`.
    Also returns whether all converged.
    """
    active = np.arange(len(start))
    best = Expansion(start.copy(), np.zeros(len(start)), np.zeros(start.shape), np.zeros(penalty.shape))
    log_posterior = np.full(len(start), guess[1] if guess else -np.inf)
    step = guess[0] - start if guess else np.zeros(start.shape)
    for iteration in range(MOST_CONCAVE_STEPS):
        point = best.point[active] + step[active]
        candidate = Expansion(point, *expand(active, point))
        pull = np.matvec(penalty[active], point)
        reached = candidate.log_likelihood - np.vecdot(point, pull) / 2
        rounding = CONCAVE_TOLERANCE * (1 + abs(candidate.log_likelihood) * 1e-3)
        improved = np.isfinite(reached) & (reached >= log_posterior[active] - rounding)
        accepted, rejected = active[improved], active[~improved]
        step[rejected] = step[rejected] / 2 if iteration else 0
        log_posterior[rejected] = log_posterior[rejected] if iteration else -np.inf
        for stored, new in zip((log_posterior, *best), (reached, *candidate), strict=True):
            stored[accepted] = new[improved]
        gradient = best.score[accepted] - pull[improved]
        step[accepted] = newton_step(best.information[accepted] + penalty[accepted], gradient)
        done = (np.vecdot(gradient, step[accepted]) < CONCAVE_TOLERANCE) | is_negligible(accepted, step[accepted])
        if not len(active := np.setdiff1d(active, accepted[done])):
            break
    return best, not len(active)
