"""How other data differ from the fitted ones. A statistic that reads nothing that differs needs no freezing."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...model.binding.bound import Bound
from ...model.inputs import Inputs
from ...model.ir.expressions import Size
from ...model.ir.statements import ROW
from ...numerics.arrays import Array


@dataclass(frozen=True)
class Changes:
    names: frozenset[str]  # the data that differ, and the unknowns that are drawn afresh
    dimensions: frozenset[str] = frozenset()  # the named dimensions that differ
    with_new_groups: frozenset[str] = frozenset()  # columns of whole numbers that have values which were not fitted
    replaces_records: bool = False  # a table with a line for each subject has other values in the fitted lines
    replicates: bool = False  # the rows stay as they are, and only their outcomes are drawn again
    resized: frozenset[Size] | None = None  # the axes whose length differs, or None if no new data are at hand

    @classmethod
    def of_replicates(cls, outcomes: Collection[str]) -> Changes:
        return cls(frozenset(outcomes), replicates=True)

    @classmethod
    def of_everything(cls, fitted: Bound) -> Changes:
        return cls(frozenset(fitted.shapes), frozenset(fitted.dimensions))

    @classmethod
    def between(cls, fitted: Bound, old: Inputs, new: Inputs, redrawn: Collection[str]) -> Changes:
        pairs = {
            name: (old.values[name], values)
            for name, values in new.values.items()
            if name in old.values and name not in redrawn
            if not np.array_equal(old.values[name], values, equal_nan=True)
        }
        names = {*pairs, *redrawn}
        dimensions = {dim for dim, labels in new.labels.items() if labels != old.labels.get(dim)}
        resized = {Size(dim) for dim in dimensions}
        for name in names & new.values.keys() & fitted.shapes.keys():
            shape = np.atleast_1d(new.values[name]).shape
            sizes = list(zip(fitted.dims(name), fitted.shapes[name], shape, strict=False))
            resized |= {Size(name, axis) for axis, (_, before, after) in enumerate(sizes) if before != after}
            dimensions |= {dim for dim, before, after in sizes if before != after or dim == ROW}
        return cls(
            frozenset(names),
            frozenset(dimensions),
            frozenset(name for name, pair in pairs.items() if _has_new_groups(*pair)),
            any(before.ndim > 1 and not _extends(after, before) for before, after in pairs.values()),
            resized=frozenset(resized),
        )


def begins_with(longer: Array, start: Array) -> bool:
    return longer.ndim == start.ndim > 0 and np.array_equal(longer[: len(start)], start, equal_nan=True)


def _extends(larger: Array, table: Array) -> bool:
    """Whether the table is still there, with lines or columns added to it."""
    return larger.ndim == table.ndim and np.array_equal(larger[tuple(map(slice, table.shape))], table, equal_nan=True)


def _has_new_groups(old: Array, new: Array) -> bool:
    return bool((old == np.floor(old)).all() and not np.isin(new, old).all())
