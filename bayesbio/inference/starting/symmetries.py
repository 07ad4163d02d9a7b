"""Maps under which a posterior may be symmetric: signs changed, two coordinates swapped, or two labels swapped.

Each takes rows of unconstrained values, is its own inverse, and keeps volumes.
"""

import itertools
from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np

from ...model.evaluation.run import free_slices
from ...model.lowering.program import Program
from ...model.lowering.unconstrained import free_shape
from ...numerics.arrays import Array

type Symmetry = Callable[[Array], Array]

MOST_PAIRED = 10  # coordinates or parameters, of which every pair is tried
MOST_LABELS = 8


def symmetries(program: Program, varied: Collection[str], flippable: Collection[str]) -> Iterator[Symmetry]:
    """`varied` names the parameters that may have several modes, and `flippable` those whose signs may change."""
    places = {
        step.name: np.r_[free_slices(program)[step.name]].reshape(free_shape(step.constraint, program.shape(step.name)))
        for step in program.parameters
    }
    coordinates = [int(at) for name in places if name in varied for at in places[name].ravel()][:MOST_PAIRED]
    blocks = [places[name].ravel() for name in flippable]
    pairs = map(np.concatenate, itertools.combinations(blocks[:MOST_PAIRED], 2))
    for flipped in (
        *([at] for at in coordinates),
        coordinates,
        *blocks,
        *pairs,
        [at for block in blocks for at in block],
    ):
        yield partial(_flipped, np.array(flipped, int))
    for pair in itertools.combinations(coordinates, 2):
        yield partial(_swapped, list(pair))
    for size in sorted({size for name in varied for size in program.shape(name) if 1 < size <= MOST_LABELS}):
        labelled = [places[name] for name in flippable if size in places[name].shape]
        for label in range(size if len(labelled) > 1 else 0):  # one factor's loadings and scores
            yield partial(_flipped, np.concatenate([at.take(label, at.shape.index(size)).ravel() for at in labelled]))
        for pair in itertools.combinations(range(size), 2):
            yield partial(_relabelled, program, places, _swapped(list(pair), np.arange(size)[None])[0])


def _flipped(coordinates: Array, points: Array) -> Array:
    image = points.copy()
    image[:, coordinates] *= -1
    return image


def _swapped(pair: list[int], points: Array) -> Array:
    image = points.copy()
    image[:, pair] = points[:, pair[::-1]]
    return image


def _relabelled(program: Program, places: dict[str, Array], order: Array, points: Array) -> Array:
    """Every axis of that length is put in that order, apart from those of a covariance or correlation matrix."""
    image = points.copy()
    for step in program.parameters:
        values, simplex = points[:, places[step.name]], step.constraint == "simplex"
        if simplex:  # whose coordinates are log ratios to its last element
            values = np.insert(values, values.shape[-1], 0, axis=-1)
        for axis in range(1, values.ndim - bool(step.constraint and not simplex)):
            values = values.take(order, axis) if values.shape[axis] == len(order) else values
        image[:, places[step.name]] = values[..., :-1] - values[..., -1:] if simplex else values
    return image
