"""Looks along rays from the mode for a density that does not die away."""

import itertools

import numpy as np

from ...model.compilation.density import log_density
from ...model.lowering.program import Program
from ...numerics.arrays import Array

RADII = np.concatenate([1.5 ** np.arange(23), 10.0 ** np.arange(4.5, 9), 10.0 ** np.arange(10, 61, 10)])  # in SDs
MOST_COMBINED = 3  # axes, along every combination of which there is a ray


def rays(centre: Array, root: Array, alone: Array) -> tuple[Array, Array]:
    """Points by ray and radius, and the number of axes that move along each ray.

    The axes are the columns of `root`. The rows of `alone` each move one parameter, while the others stay.
    """
    size = root.shape[1]
    combinations = (
        itertools.product((-1.0, 0, 1), repeat=size) if size <= MOST_COMBINED else (*np.eye(size), *-np.eye(size))
    )
    signs = np.reshape([each for each in combinations if any(each)], (-1, max(size, 1)))[:, :size]
    directions = np.vstack([signs @ root.T, alone, -alone])
    return centre + directions[:, None] * RADII[:, None], np.append(abs(signs).sum(axis=1), np.ones(2 * len(alone)))


def endless_rays(program: Program, points: Array, moving: Array) -> Array:
    """Along which of them the mass is still not falling where the density can last be computed."""
    values = log_density(program, points.reshape(-1, points.shape[-1])).reshape(len(points), -1)
    # The volume grows as the radius to the number of axes that move.
    masses = (ray[np.isfinite(ray)] for ray in values + moving[:, None] * np.log(RADII))
    return np.array([len(ray) > 8 and ray[-1] >= ray[-2] - 1e-6 for ray in masses])
