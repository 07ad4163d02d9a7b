"""Where an expression stands in its statement, and how its reads relate to the loops around it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...model.ir.expressions import Call, Expr, Ref
from .dimensions import Dimension, bare_indexes


@dataclass(frozen=True)
class Scope:
    target: Ref
    indexes: Mapping[str, Dimension | None]  # those that run over the new data, with their dimensions
    new_lengths: frozenset[Dimension] = frozenset()  # the dimensions whose length is here that of the new data
    scales_statistic: bool = False  # it multiplies or divides a statistic of the fitted data

    def over(self, dimensions: Collection[Dimension | None]) -> set[str]:
        return {index for index, dimension in self.indexes.items() if dimension in dimensions}


def reads_at(expr: Expr, indexes: Collection[str]) -> bool:
    """Whether `expr` reads a value at one of the indexes. `first[i] + 1` does at `i`, but `first[group[i]]` not."""
    if isinstance(expr, Ref):
        return any(bare_indexes(subscript).intersection(indexes) for subscript in expr.indices)
    return isinstance(expr, Call) and any(reads_at(arg, indexes) for arg in expr.args)


def is_pair(ref: Ref, first: Collection[str], second: Collection[str]) -> bool:
    """Whether the element is read at one of each kind of index, as `distance[i, k]` is."""
    return reads_at(ref, first) and reads_at(ref, second)
