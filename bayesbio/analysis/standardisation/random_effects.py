"""Which unknowns of a row belong to its group, and so can be integrated out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...compiler.structure.graph import is_cyclic
from ...compiler.structure.roles import FEWEST_LATENT, random_effects
from ...model.ir.statements import Draw
from ...model.tables.densities import is_discrete
from ...numerics.arrays import Array
from .covariates import Covariate, columns_behind, is_function_of, patterns
from .population import is_integrable
from .sample import Read, Sample


@dataclass(frozen=True, eq=False)
class GroupEffect:
    name: str
    groups: Array  # of each row, counted from 0
    columns: tuple[Covariate, ...]  # that its subscripts read
    is_exchangeable: bool  # whether a new group's effect has a distribution, as a random walk's or a map's has not
    is_discrete: bool  # a latent class, which has no typical value

    def is_named_by(self, columns: Sequence[Covariate]) -> bool:
        """Whether these columns say which group a row is in."""
        return bool(columns) and is_function_of(self.groups, [column.values for column in columns])


def group_effects(sample: Sample, reads: Sequence[Read], covariates: Mapping[str, Covariate]) -> list[GroupEffect]:
    """The random effects and latent classes that the rows read. The coefficients of a smooth are not among them."""
    bound = sample.problem.bound
    random = random_effects(bound)
    spatial = {car.target.name for car in bound.car_statements if not car.observed}
    effects: dict[str, GroupEffect] = {}
    for read in reads:
        name = read.ref.name
        variable = bound.declaration.variable(name)
        draws = [s for s in bound.statements if isinstance(s, Draw) and s.target.name == name]
        is_unknown = bool(draws) and not sample.is_observed(name) and not (variable and variable.role == "prepared")
        is_discrete_unknown = is_unknown and is_discrete(draws[0].distribution)
        is_latent_class = is_discrete_unknown and math.prod(bound.shapes[name]) >= FEWEST_LATENT
        if name not in effects and (name in spatial or is_latent_class or (is_unknown and name in random)):
            subscripts = [index for index in read.ref.indices if sample.is_column(index)]
            effects[name] = GroupEffect(
                name,
                patterns(list(map(sample.values, subscripts)), sample.count)[1],
                tuple(column for index in subscripts for column in columns_behind(index, covariates)),
                name not in spatial and all(is_integrable(s.distribution) and not is_cyclic(s, bound) for s in draws),
                is_discrete_unknown,
            )
    # The data cannot tell an area's unstructured effect from its spatial one, so the two are treated alike.
    fixed = [effect.groups for effect in effects.values() if not effect.is_exchangeable]
    return [
        replace(effect, is_exchangeable=False)
        if any(np.array_equal(effect.groups, groups) for groups in fixed)
        else effect
        for effect in effects.values()
    ]
