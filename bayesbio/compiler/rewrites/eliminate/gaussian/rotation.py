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
from .....model.ir.expressions import ZERO, Index, Over, Ref, free_indexes, indexes_of, names_read, walk
from .....model.ir.statements import Define, Distribution
from .....numerics.arrays import Array
from ....structure.blocks import Block, Use, rest_of
from ....structure.units import sum_all, unused_index
from ...compress.regression import MAX_DESIGN, by_element
from ...vectors import Algebra
from ..prune import sampled_part

MOST_COEFFICIENTS = 300


def rotated(bound: Draft, block: Block) -> tuple[Draft, Block, list[Use]] | None:
    """The model, the block and its use after the rotation. None unless the coefficients are of that kind."""
    constants, draw, count = bound.constants, block.draws[0], block.count
    (mean, sd), name = draw.distribution.arguments.values(), draw.target.name
    alike = (
        len(block.components) == 1 and not draw.event and not free_indexes(mean, sd) and 2 < count <= MOST_COEFFICIENTS
    )
    if not alike or not block.is_only_observed or [s.distribution.family for s in block.observations] != ["Normal"]:
        return None
    predictor, noise = (term := block.observations[0]).distribution.arguments.values()
    if free_indexes(noise) or bound.count(term) * count > MAX_DESIGN:
        return None
    in_prior, in_noise = (names_read(inline(each, (), bound)) for each in (sd, noise))
    if all(each in constants for each in in_prior - in_noise):  # a conjugate prior, which is better left recognisable
        return None
    if (parts := block.parts(predictor, term, besides=[noise])) is None:
        return None
    design: Array = np.zeros((bound.count(term), count))
    for part in parts:
        if isinstance(part.atom, Ref):
            if not constants.is_data(part.coefficient) or any(map(is_ragged, walk(Over(part.loops, part.coefficient)))):
                return None
            plain = part.atom.indices == indexes_of(part.loops) and math.prod(constants.shape(part.loops)) == count
            whole = part if plain else by_element(part, bound)
            design += constants.at(Over(whole.loops, whole.coefficient), constants.points(term.loops)).reshape(
                -1, count
            )

    axes, rows, row = (
        np.linalg.svd(np.linalg.qr(design, mode="r"))[2],
        constants.shape(term.loops),
        indexes_of(term.loops),
    )
    loop = constants.loop(unused_index("direction", bound).name, count, f"n_{name}_directions")
    algebra, direction = Algebra(bound, (loop,), name), Index(loop.index)
    new = replace(
        draw,
        target=algebra.variable("rotated", (loop,)),
        loops=(loop,),
        distribution=Distribution("Normal", {"mean": ZERO, "sd": sd}),
    )
    back = constants.add(f"{name}_axes", axes.reshape(-1, *bound.shapes[name]), direction, *draw.target.indices)
    algebra.statements += [
        new,
        Define(target=draw.target, loops=draw.loops, expr=mean + sum_all(back * new.target, (loop,)), place=draw.place),
    ]
    columns, rest = (
        constants.add(f"{name}_design", (design @ axes.T).reshape(*rows, count), *row, direction),
        rest_of(parts),
    )
    if mean != ZERO:
        rest += mean * constants.add(f"{name}_row_sums", design.sum(axis=1).reshape(rows), *row)
    bound = algebra.replacing(draw)
    return bound, Block.of(new, sampled_part(bound)), [Use(rest, [columns], term, {}, None)]
