"""Climbs the log density on the unconstrained scale by Newton's method, from several points at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...model.evaluation.gradient import value_and_gradient
from ...model.evaluation.run import chunks, dimension, free_slices, run
from ...model.inputs import Array
from ...model.lowering.program import Program

COLOURS = 3
REACH = 2.0  # of a step that is held back, beyond the coordinate's own size
LONGEST_BLOCK = 6
STEP_LENGTHS = np.array([4, 2, 1, 0.5, 0.2, 0.05, 1e-2, 1e-3, 1e-5, 1e-8])


def log_density(program: Program, free: Array) -> Array:
    """With the Jacobian, at each row. It is -inf wherever it is not a finite number."""
    runs = (run(program, free=free[part]) for part in chunks(program, len(free)))
    with np.errstate(all="ignore"):
        values = np.concatenate([each.log_density + each.log_jacobian for each in runs])
    return np.where(np.isfinite(values), values, -np.inf)


def _trials(points: Array, moves: Array) -> Array:
    """Along each move. A coordinate without curvature would leap so far that no other could advance, so it is held."""
    reach, steps = (REACH + abs(points))[:, None], STEP_LENGTHS[:, None] * moves[:, None]
    if (abs(moves[:, None]) > 100 * reach).any():
        steps = np.hstack([steps, STEP_LENGTHS[2:7, None] * moves[:, None].clip(-reach, reach)])
    return np.asarray(points[:, None] + steps)


@dataclass
class Summit:
    point: Array
    height: float
    scale: Array  # each coordinate's SD given the others
    covariance: Array | None = None  # the inverse curvature, if all of it is known and it is positive definite
    settled: bool = False
    log_volume: float = 0.0  # height + log_volume is Laplace's approximation to the log mass, up to a constant
    # A column for each dense coordinate: uncorrelated moves of one SD, along which the other coordinates follow.
    directions: Array | None = None
    weakest: float = 1.0  # the least eigenvalue of the curvature among those, scaled to a unit diagonal


class Climber:
    """Coordinates outside the mask `moving` stay where they start.

    The smallest parameters, up to `most_dense` coordinates, are *dense*: their whole columns of the Hessian are
    found. Each other parameter is probed in a few interleaved groups, and only its diagonal is kept or, if it
    is a short vector for each group, the blocks on its diagonal.
    """

    def __init__(self, program: Program, moving: Array, most_dense: int) -> None:
        self.program, self.moving = program, moving
        colour, count, dense = np.full(dimension(program), -1), 0, 0
        vectors = {p.name: program.shape(p.name)[-1] for p in program.parameters if p.event and not p.constraint}
        self.blocks: list[Array] = []  # coordinates, with a row for each group
        for name, part in sorted(free_slices(program).items(), key=lambda pair: pair[1].stop - pair[1].start):
            own = np.arange(part.start, part.stop)[moving[part]]
            whole = count == dense and dense + len(own) <= most_dense
            colours = len(own) if whole else min(COLOURS, len(own))
            if not whole and moving[part].all() and 1 < vectors.get(name, 0) <= LONGEST_BLOCK:
                self.blocks.append(own.reshape(-1, colours := vectors[name]))
            colour[own] = count + np.arange(len(own)) % max(colours, 1)
            count, dense = count + colours, dense + colours * whole
        self.colour, self.probes = colour, colour == np.arange(count)[:, None]
        self.dense = np.array([np.flatnonzero(colour == each)[0] for each in range(dense)], int)
        self.sparse = np.flatnonzero(colour >= dense)

    def climb(self, starts: Array, iterations: int = 60) -> list[Summit]:
        heights = log_density(self.program, starts)
        summits = [Summit(start, height, np.ones(len(start))) for start, height in zip(starts, heights, strict=True)]
        active = [summit for summit in summits if np.isfinite(summit.height)] if self.moving.any() else []
        for _ in range(iterations):
            if not active:
                break
            steps = [1e-6 * summit.scale + 1e-11 * abs(summit.point) for summit in active]
            probes = np.vstack(
                [row for s, h in zip(active, steps, strict=True) for row in (s.point, s.point + self.probes * h)]
            )
            parts = (value_and_gradient(self.program, probes[part])[1] for part in chunks(self.program, len(probes)))
            gradients = np.concatenate(list(parts)).reshape(len(active), len(self.probes) + 1, -1)
            with np.errstate(all="ignore"):
                moves = [self._direction(*each) for each in zip(active, gradients, steps, strict=True)]
            trials = _trials(np.array([summit.point for summit in active]), np.array(moves))
            reached = log_density(self.program, trials.reshape(-1, trials.shape[-1])).reshape(len(active), -1)
            rising = []
            for summit, points, heights in zip(active, trials, reached, strict=True):
                if not summit.settled and heights.max() > summit.height:
                    rising += [summit] if heights.max() > summit.height + (1e-2 if len(self.sparse) else 0) else []
                    summit.point, summit.height = points[heights.argmax()], heights.max()
            active = rising
        return summits

    def _direction(self, summit: Summit, gradients: Array, steps: Array) -> Array:
        """The Newton step for an arrow-shaped Hessian, with any negative curvature turned over. Updates `summit`."""
        dense, sparse, slope = self.dense, self.sparse, gradients[0]
        move, changes, own = np.zeros(len(slope)), slope - gradients[1:], np.flatnonzero(self.moving)
        if not np.isfinite(gradients[:, own]).all():
            return move
        scale = summit.scale = summit.scale.copy()
        scale[own] = np.clip(abs(changes[self.colour[own], own] / steps[own]), 1e-12, 1e30) ** -0.5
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
        summit.settled, summit.covariance = bool(move @ slope < 1e-4), None
        summit.log_volume, summit.weakest = np.log(scale[own]).sum() - np.log(values).sum() / 2, values.min(initial=1)
        summit.log_volume += log_stretch
        summit.directions = np.zeros((len(slope), len(dense)))
        summit.directions[dense] = vectors / np.sqrt(values)
        summit.directions[sparse] = -edge.T @ summit.directions[dense]
        summit.directions = whiten(summit.directions.T).T * scale[:, None]
        if len(dense) == len(slope) and concave:
            covariance = summit.directions @ summit.directions.T
            summit.covariance = (covariance + covariance.T) / 2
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
