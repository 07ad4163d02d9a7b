"""Makes units of regression coefficients that share one unknown SD, as a penalised spline's do.

    before:  b[k] ~ Normal(0, s); y ~ Normal(X b, sd)
    after:   c[k] ~ Normal(0, s); b = V c, where X V has orthogonal columns

Independent normals with one SD stay so when they are rotated. Along the design's singular vectors the data inform
each separately, as they do group effects.
"""

import math
from dataclasses import replace

import numpy as np

from .....model.binding.bound import Draft
from .....model.binding.inline import inline
from .....model.binding.ragged import is_ragged
from .....model.ir.expressions import ZERO, Expr, Over, Ref, free_indexes, indexes_of, names_read, walk
from .....model.ir.statements import Distribution, Draw
from .....numerics.arrays import Array
from ....structure.blocks import Block, Use, rest_of
from ....structure.units import sum_all, unused_index
from ...compress.regression import MAX_DESIGN, by_element
from ...vectors import Algebra
from ..prune import sampled_part

MOST_COEFFICIENTS = 300


def rotated(bound: Draft, block: Block) -> tuple[Draft, Block, list[Use]] | None:
    """The model, the block and its use after the rotation. None unless the coefficients are of that kind."""
    if (regression := _regression(block)) is None:
        return None
    term, design, rest = regression
    constants, draw = bound.constants, block.draws[0]
    name = draw.target.name
    mean, sd = draw.distribution.arguments.values()
    axes = np.linalg.svd(np.linalg.qr(design.reshape(-1, block.count), mode="r"))[2]
    loop = constants.loop(unused_index("direction", bound).name, block.count, f"n_{name}_directions")
    algebra = Algebra(bound, draw.loops, name, draw.place)
    law = Distribution("Normal", {"mean": ZERO, "sd": sd})
    new = replace(draw, target=algebra.variable("rotated", (loop,)), loops=(loop,), distribution=law)
    back = constants.add(f"{name}_axes", axes.reshape(-1, *bound.shapes[name]), *indexes_of((loop, *draw.loops)))
    algebra.statements.append(new)
    algebra.define([draw.target], [mean + sum_all(back * new.target, (loop,))])
    columns = constants.add(f"{name}_design", design @ axes.T, *indexes_of((*term.loops, loop)))
    if mean != ZERO:
        rest += mean * constants.add(f"{name}_row_sums", design.sum(axis=-1), *indexes_of(term.loops))
    bound = algebra.replacing(draw)
    return bound, Block.of(new, sampled_part(bound)), [Use(term, rest, [columns], {}, None)]


def _regression(block: Block) -> tuple[Draw, Array, Expr] | None:
    """The one observation that reads the coefficients, their design, which must be data, and the rest of its mean."""
    bound, constants = block.bound, block.bound.constants
    if not block.is_only_observed or [s.distribution.family for s in block.observations] != ["Normal"]:
        return None
    prior, term = block.draws[0].distribution, block.observations[0]
    mean, sd = term.distribution.arguments.values()
    alike = len(block.components) == 1 and prior.family == "Normal" and not free_indexes(*prior.expressions(), sd)
    if not alike or not 2 < block.count <= min(MOST_COEFFICIENTS, MAX_DESIGN / bound.count(term)):
        return None
    in_prior, in_errors = (names_read(inline(each, (), bound)) for each in (prior.arguments["sd"], sd))
    conjugate = all(name in constants for name in in_prior - in_errors)  # such a prior is better left recognisable
    if conjugate or (parts := block.parts(mean, term, besides=[sd])) is None:
        return None
    design = np.zeros((*constants.shape(term.loops), block.count))
    for part in parts:
        if isinstance(part.atom, Ref):
            if not constants.is_data(part.coefficient) or any(map(is_ragged, walk(Over(part.loops, part.coefficient)))):
                return None
            plain = (
                part.atom.indices == indexes_of(part.loops) and math.prod(constants.shape(part.loops)) == block.count
            )
            whole = part if plain else by_element(part, bound)
            columns = constants.at(Over(whole.loops, whole.coefficient), constants.points(term.loops))
            design += columns.reshape(design.shape)
    return term, design, rest_of(parts)
