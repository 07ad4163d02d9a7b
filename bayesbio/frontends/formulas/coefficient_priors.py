"""The default priors of the intercept and the coefficients. `defaults.py` finds their scales in the data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...model.builder import dist, fn
from ...model.builder.dist import Dist
from ...model.builder.term import Term, as_term
from ...numerics.arrays import Array
from .defaults import COEFFICIENT_WIDTH, WEAK_WIDTH, four_digits, round_up, rounded, widened
from .variables import halved_sum

if TYPE_CHECKING:
    from .building import Block, Builder


def vague_prior(builder: Builder, name: str, block: Block, bounds: Array, blocks: Sequence[Block]) -> Dist:
    has_intercept = any(not other.name for other in blocks)
    scale = (builder.spread if has_intercept else math.hypot(builder.spread, builder.centre)) * float(bounds.max())
    truth = builder.largest_truth(name, 0 if block.name else builder.centre) or 0
    builder.relative_truths += [truth / scale] * bool(block.name)
    sd = round_up(COEFFICIENT_WIDTH * widened(scale, truth))
    mean = 0 if block.name else round(builder.centre, 2 - math.floor(math.log10(sd))) + 0
    return dist.Normal(mean=mean, sd=sd)


def weak_prior(builder: Builder, name: str, block: Block, scales: Array) -> Dist:
    truth = builder.largest_truth(name) or 0
    sds = [four_digits(WEAK_WIDTH * widened(builder.effect_scale * scale, truth)) for scale in scales.tolist()]
    return dist.Normal(mean=0, sd=_by_column(builder, sds, block.dims))


def _by_column(builder: Builder, values: Sequence[float], dims: Sequence[str]) -> Term:
    if len(set(values)) == 1:
        return as_term(values[0])
    shape = [len(builder.model.declaration.labels[dim]) for dim in dims]
    return as_term(np.reshape(values, shape))[tuple(map(builder.model.position, dims))]


def centre_prior(builder: Builder, name: str, columns: Mapping[str, Array], scales: Mapping[str, Array]) -> None:
    """The prior is for the predictor at the means of the other `columns`, while `name` is its value at 0."""
    shifts = []
    truth = builder.largest_truth(name, builder.centre) or 0
    for other in (other for other in columns if other != name):
        beta = builder.model[other]
        means = list(map(rounded, columns[other].mean(axis=0).tolist(), (1e-3 / scales[other]).tolist()))
        truth += (builder.largest_truth(other) or 0) * max(map(abs, means))
        shifts += [fn.sum(_by_column(builder, means, beta.dims) * beta, beta.dims)] * any(means)
    sd = four_digits(builder.level_width * widened(builder.spread * float(scales[name].max()), truth))
    centre = rounded(builder.centre, 1e-3)
    shift = halved_sum(shifts)
    prior = dist.Normal(mean=centre - shift if centre or not shifts else -shift, sd=sd)
    builder.model.declaration = builder.model.with_priors({name: prior}).declaration
