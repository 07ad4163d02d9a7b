"""Which unknowns of a row belong to its group, and so can be integrated out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
    effects: dict[str, GroupEffect] = {}
    for read in reads:
        name = read.ref.name
        draws = [s for s in bound.statements if isinstance(s, Draw) and s.target.name == name]
        if name in effects or not draws or sample.is_observed(name):
            continue
        is_latent_class = is_discrete(draws[0].distribution) and math.prod(bound.shapes[name]) >= FEWEST_LATENT
        if name in random or is_latent_class:
            subscripts = [index for index in read.ref.indices if sample.is_column(index)]
            effects[name] = GroupEffect(
                name,
                patterns(list(map(sample.values, subscripts)), sample.count)[1],
                tuple(column for index in subscripts for column in columns_behind(index, covariates)),
                all(is_integrable(draw.distribution) and not is_cyclic(draw, bound) for draw in draws),
                is_discrete(draws[0].distribution),
            )
    return list(effects.values())
