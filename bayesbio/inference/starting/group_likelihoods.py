"""What the data alone say of each group's effects, with everything else at the mode."""

import numpy as np

from ...compiler.rewrites.pieces import flat_on_support
from ...compiler.rewrites.reparameterise.coordinates import GroupLikelihood
from ...model.compilation.density import value_and_gradient
from ...model.evaluation.run import dimension, free_slices
from ...model.ir.statements import Draw
from ...model.lowering.lower import lower
from ...model.lowering.program import Program
from ...numerics.arrays import Array
from .start import Start

ROUNDS = 8
STEP = 1e-4  # of a finite difference, in posterior SDs
MOST_COEFFICIENTS = 30
MOST_COUPLING = 0.3


def without_prior(draw: Draw, start: Start) -> tuple[Program, Array]:
    """The density without the prior of some effects, and the mode in its coordinates."""
    statements = (flat_on_support(draw, None, None) if s is draw else s for s in start.bound.statements)
    program = lower(start.bound.with_statements(statements))
    start_slices, point = free_slices(start.program), np.empty(dimension(program))
    for name, part in free_slices(program).items():
        point[part] = start.modes[0].point[start_slices[name]]
    return program, point


def group_likelihood(draw: Draw, start: Start) -> GroupLikelihood | None:
    """The quadratic that fits best across each group's posterior. The curvature at its mode can be far from typical."""
    name = draw.target.name
    if (spread := _spread(draw, start)) is None:
        return None
    (centre, root), (program, point) = spread, without_prior(draw, start)
    size, slices, start_slices = centre.shape[-1], free_slices(program), free_slices(start.program)
    coefficients, point[slices[name]] = _coefficients(start), 0
    moves = [np.zeros(len(point))]
    for column in np.moveaxis(root, -1, 0):
        moves.append(np.zeros(len(point)))
        moves[-1][slices[name]] = column.ravel()
    for each in coefficients:
        for place, scale in enumerate(start.modes[0].scale[start_slices[each]], slices[each].start):
            moves.append(np.zeros(len(point)))
            moves[-1][place] = scale
    slopes = np.array([_slopes(program, point + STEP * move, name, centre, root) for move in moves])
    if not np.isfinite(slopes).all():
        return None
    changes = np.moveaxis((slopes[0] - slopes[1:]).mean(axis=1) / STEP, 0, -1)
    # All groups were moved at once. Unless they are nearly unrelated, moving some the other way tells another story.
    signs = np.random.default_rng(0).choice([-1, 1], (*centre.shape[:-1], 1))
    moves[1][slices[name]] = (signs * root[..., 0]).ravel()
    mixed = signs * (slopes[0] - _slopes(program, point + STEP * moves[1], name, centre, root)).mean(axis=0) / STEP
    if not abs(mixed - changes[..., 0]).sum() <= MOST_COUPLING * abs(mixed).sum():
        return None
    values, axes = _eigen(changes[..., :size])
    # A patient without events bounds an effect on one side only, which says little of where it lies.
    trust = _symmetry(slopes[0])[..., None] * (values > 0)
    back = np.linalg.inv(root).mT @ axes * trust[..., None, :] @ axes.mT
    information = back @ axes * values[..., None, :] @ axes.mT @ np.linalg.inv(root)
    score = np.matvec(back, slopes[0].mean(axis=0)) + np.matvec(information, centre)
    loadings, first = {}, size
    for each in coefficients:
        scale = start.modes[0].scale[start_slices[each]]
        loading, first = -back @ changes[..., first : first + len(scale)] / scale, first + len(scale)
        score -= loading @ point[slices[each]]
        loadings[each] = loading.reshape(*centre.shape, *program.shape(each))
    return GroupLikelihood(information, score, loadings)


def _coefficients(start: Start) -> list[str]:
    """The unbounded parameters with fixed priors, from the smallest, as long as they are few."""
    bound, slices = start.bound, free_slices(start.program)
    unbounded = {p.name for p in start.program.parameters if p.lower is None and p.upper is None and not p.constraint}
    draws = (s for s in bound.statements if bound.is_parameter(s) and bound.constants.is_data(*s.expressions()))
    sizes = {name: slices[name].stop - slices[name].start for s in draws if (name := s.target.name) in unbounded}
    names = sorted(sizes, key=sizes.__getitem__)
    return names[: np.searchsorted(np.cumsum([sizes[name] for name in names]), MOST_COEFFICIENTS, side="right")]


def _spread(draw: Draw, start: Start) -> tuple[Array, Array] | None:
    """The mean, and a root of the covariance, of a normal approximation to each group's conditional posterior."""
    name, mode = draw.target.name, start.modes[0]
    coordinates, shape = free_slices(start.program)[name], start.bound.shapes[name] + (() if draw.event else (1,))
    centre, root = (
        mode.point[coordinates].reshape(shape),
        mode.scale[coordinates].reshape(shape)[..., None] * np.eye(shape[-1]),
    )
    point = mode.point.copy()
    point[coordinates] = 0
    for _ in range(ROUNDS):
        if not np.isfinite(slopes := _slopes(start.program, point, name, centre, root)).all():
            return None
        ahead, behind = np.split(slopes[:-1], 2)
        values, axes = _eigen(np.moveaxis(behind - ahead, 0, -1) / (2 * np.sqrt(shape[-1])))
        # Damped, so that a flat or sharp spot throws nothing far.
        step = np.matvec(axes, np.matvec(axes.mT, slopes[:-1].mean(axis=0)) / np.maximum(values, 1))
        centre = centre + np.matvec(root, step.clip(-1, 1))
        root = root @ (axes * values.clip(0.25, 4)[..., None, :] ** -0.5)
    return centre, root


def _slopes(program: Program, point: Array, name: str, centre: Array, root: Array) -> Array:
    """Each group's gradient in units of `root`: ahead along each of its columns, behind along each, and between.

    Those places are added to `point`.
    """
    coordinates, moves = free_slices(program)[name], np.sqrt(centre.shape[-1]) * np.moveaxis(root, -1, 0)
    points = np.tile(point, (2 * len(moves) + 1, 1))
    points[:, coordinates] += np.concatenate([centre + moves, centre - moves, centre[None]]).reshape(len(points), -1)
    return np.asarray(
        np.matvec(root.mT, value_and_gradient(program, points)[1][:, coordinates].reshape(-1, *centre.shape))
    )


def _eigen(curvature: Array) -> tuple[Array, Array]:
    values, axes = np.linalg.eigh((curvature + curvature.mT) / 2)
    return values, axes


def _symmetry(slopes: Array) -> Array:
    """The curvature on the flatter side, as a share of the mean."""
    ahead, behind = np.split(slopes[:-1], 2)
    sides = np.einsum("si...i->s...i", np.array([slopes[-1] - ahead, behind - slopes[-1]])).clip(1e-12)
    return np.asarray(sides.min(axis=0).sum(axis=-1) / sides.mean(axis=0).sum(axis=-1))
