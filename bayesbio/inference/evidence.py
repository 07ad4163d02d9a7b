"""What the data alone say of each group's effects, with everything else at the mode."""

from typing import NamedTuple

import numpy as np

from ..model.evaluation.gradient import value_and_gradient
from ..model.evaluation.run import dimension, free_slices
from ..model.inputs import Array
from ..model.ir.statements import Draw
from ..model.lowering.lower import lower
from ..model.lowering.program import Program
from ..rewrites.coordinates import Evidence
from ..rewrites.pieces import flat_on_support
from .start import Start

ROUNDS = 8


def without_prior(draw: Draw, start: Start) -> tuple[Program, Array]:
    """The density without the prior of some effects, and the mode in its coordinates."""
    statements = (flat_on_support(draw, None, None) if s is draw else s for s in start.bound.statements)
    program = lower(start.bound.with_statements(statements))
    theirs, point = free_slices(start.program), np.empty(dimension(program))
    for name, part in free_slices(program).items():
        point[part] = start.summits[0].point[theirs[name]]
    return program, point


def evidence_on(draw: Draw, start: Start) -> Evidence | None:
    """The quadratic that fits best across each group's posterior. The curvature at its mode can be far from typical."""
    name, summit = draw.target.name, start.summits[0]
    own, shape = free_slices(start.program)[name], start.bound.shapes[name]
    centre, root = summit.point[own].reshape(shape), summit.scale[own].reshape(shape)[..., None] * np.eye(shape[-1])
    for _ in range(ROUNDS):
        if (bowl := _bowl(start.program, summit.point, name, centre, root)) is None:
            return None
        # In units of the present spread, and damped, so that a flat or sharp spot throws nothing far.
        step = np.matvec(bowl.axes, np.matvec(bowl.axes.mT, bowl.slope) / np.maximum(bowl.curvatures, 1))
        centre = centre + np.matvec(root, step.clip(-1, 1))
        root = root @ (bowl.axes * bowl.curvatures.clip(0.25, 4)[..., None, :] ** -0.5)
    if (bowl := _bowl(*without_prior(draw, start), name, centre, root)) is None:
        return None
    back = np.linalg.inv(root).mT
    information = (back @ bowl.axes) * np.maximum(bowl.curvatures, 0)[..., None, :] @ (back @ bowl.axes).mT
    score = np.matvec(back, bowl.slope) + np.matvec(information, centre)
    # A patient without events bounds an effect on one side only, which says little of where it lies.
    return Evidence(bowl.symmetry[..., None, None] * information, bowl.symmetry[..., None] * score)


class _Bowl(NamedTuple):
    slope: Array
    curvatures: Array
    axes: Array
    symmetry: Array  # the curvature on the flatter side, as a share of the mean


def _bowl(program: Program, point: Array, name: str, centre: Array, root: Array) -> _Bowl | None:
    """Each group's mean gradient and curvature, along the columns of `root` and in their units."""
    size = centre.shape[-1]
    moves = np.sqrt(size) * np.moveaxis(root, -1, 0)
    own, points = free_slices(program)[name], np.tile(point, (2 * size + 1, 1))
    points[:, own] = np.concatenate([centre + moves, centre - moves, centre[None]]).reshape(len(points), -1)
    gradients = value_and_gradient(program, points)[1][:, own].reshape(len(points), *centre.shape)
    if not np.isfinite(gradients).all():
        return None
    ahead, behind, middle = np.split(np.matvec(root.mT, gradients), [size, 2 * size])
    curvature = np.moveaxis(behind - ahead, 0, -1) / (2 * np.sqrt(size))
    values, vectors = np.linalg.eigh((curvature + curvature.mT) / 2)
    sides = np.einsum("si...i->s...i", np.array([middle - ahead, behind - middle])).clip(1e-12)
    symmetry = sides.min(axis=0).sum(axis=-1) / sides.mean(axis=0).sum(axis=-1)
    return _Bowl((ahead + behind).mean(axis=0) / 2, values, vectors, symmetry)
