"""The covariates of a sample: the data that have a value in each row, however the model subscripts them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ...errors import InputError, unknown
from ...model.ir.expressions import Const, Expr, Ref, free_indexes, names_read, split_offset
from ...model.ir.statements import ROW
from ...model.keys import ElementKey
from ...numerics.arrays import Array
from ..rows import aligned_axes
from .sample import EACH_ROW, Read, Sample

_TRUTHS = ("FALSE", "TRUE")


@dataclass(frozen=True, eq=False)
class Covariate:
    name: str  # a variable, or one column of a matrix, such as X[,2]
    variable: str
    values: Array  # in each row. A factor has the positions of its labels
    labels: tuple[str, ...] = ()
    column: tuple[tuple[int, int], ...] = ()  # of a matrix: each fixed axis, and the position along it
    is_subscript: bool = False  # whether it picks an element, as `arm` does in `beta[arm[i]]`
    is_read: bool = True  # otherwise it can only divide the rows into subgroups
    at_other_rows: bool = False  # whether a row also reads another's value, as with a lag

    @cached_property
    def distinct(self) -> Array:
        return np.unique(self.values[~np.isnan(self.values)])

    @property
    def is_factor(self) -> bool:
        """A number that has only two values counts as one, as it does in emmeans."""
        return bool(self.labels) or self.is_subscript or len(self.distinct) == 2

    def label(self, code: float) -> str:
        return self.labels[int(code)] if self.labels else f"{code + 0.0:.15g}"

    def codes(self, given: Any) -> list[float]:
        """The codes of one value or several, as a user gave them."""
        if not (values := np.ravel(np.array(given, object)).tolist()):
            raise InputError(f"There is no value for {self.name}.")
        if self.labels:
            return [self._position(value) for value in values]
        codes = numbers(values, f"The values of {self.name}")
        if self.is_subscript and len(others := codes[~np.isin(codes, self.distinct)]):
            raise unknown(f"level of {self.name}", self.label(others[0]), map(self.label, self.distinct))
        return list(codes.tolist())

    def _position(self, value: object) -> int:
        (text,) = as_labels(value)
        if self.labels == _TRUTHS:
            text = {"0": "FALSE", "1": "TRUE"}.get(text, text.upper())
        if text not in self.labels:
            raise unknown(f"level of {self.name}", text, self.labels)
        return self.labels.index(text)


def numbers(given: Any, what: str) -> Array:
    try:
        values = np.ravel(np.array(given, float))
    except (TypeError, ValueError):
        values = np.zeros(0)
    if not len(values) or not np.isfinite(values).all():
        raise InputError(f"{what} must be finite numbers, not {given!r}.")
    return values


def as_labels(given: Any) -> list[str]:
    """One label or several, as a data file spells them."""
    return [f"{label:.15g}" if isinstance(label, Real) else str(label) for label in np.ravel(np.array(given, object))]


def find_covariate(covariates: Mapping[str, Covariate], name: object) -> Covariate:
    if not isinstance(name, str):
        raise InputError(f"This needs the name of one column, not {name!r}.")
    for spelling in (name, f"`{name}`", name.replace(" ", "")):
        if spelling in covariates:
            return covariates[spelling]
    error = unknown("covariate", name, covariates)
    raise InputError(f"{error} A fit keeps only the columns that its model uses.")


def covariates_of(sample: Sample, reads: Sequence[Read]) -> dict[str, Covariate]:
    """Those that `reads` has, then the other columns of the same rows, then the loops of a BUGS table."""
    given = sample.problem.inputs.values
    subscripts = {
        base.name
        for read in reads
        for base, _ in map(split_offset, read.ref.indices)
        if isinstance(base, Ref) and base.name in given
    }
    by_variable: dict[str, list[Read]] = {}
    for read in reads:
        if read.ref.name in given and read.ref.name != sample.element.name:
            by_variable.setdefault(read.ref.name, []).append(read)
    covariates = [
        covariate
        for name, its_reads in by_variable.items()
        for covariate in _read_covariates(sample, name, its_reads, name in subscripts)
    ]
    covariates += (
        Covariate(name, name, values, _labels(sample, name), is_read=False)
        for name, values in (*_other_columns(sample), *sample.loop_indexes.items())
        if name not in by_variable
    )
    return {covariate.name: covariate for covariate in covariates}


def _labels(sample: Sample, name: str) -> tuple[str, ...]:
    inputs = sample.problem.inputs
    return inputs.labels.get(name, _TRUTHS if name in inputs.logical else ())


def _given(sample: Sample, name: str) -> Array:
    bound = sample.problem.bound
    return bound.constants.arrays.get(bound.known_part.get(name, name), np.full(bound.shapes[name], np.nan))


def _read_covariates(sample: Sample, name: str, reads: Sequence[Read], is_subscript: bool) -> Iterator[Covariate]:
    """`x[i]` and `x[subject[i]]` are one covariate each, and so is each column of `X[i, k]` in a sum over k."""
    array = _given(sample, name)
    of_row = [[EACH_ROW in free_indexes(index) and sample.is_column(index) for index in r.ref.indices] for r in reads]
    row_axes = np.flatnonzero(np.any(of_row, axis=0)).tolist() or [0]
    fixed_axes = [axis for axis in range(array.ndim) if axis not in row_axes]
    positions = np.full((len(row_axes), sample.count), -1)
    at_other_rows = False
    for read in reads:
        if all(sample.is_column(read.ref.indices[axis]) for axis in row_axes):
            here = np.array([sample.values(read.ref.indices[axis]) for axis in row_axes]).astype(int)
            at_other_rows |= bool(((positions >= 0) & (positions != here) & read.rows).any())
            positions = np.where(read.rows & (positions < 0), here, positions)
    if (positions < 0).all() and array.shape == (sample.count,):  # only a running total reads it
        positions = np.arange(sample.count)[None]
    by_row = np.moveaxis(array, row_axes, range(len(row_axes)))[tuple(positions.clip(0))].astype(float)
    by_row[(positions < 0).any(axis=0)] = np.nan
    for cell in np.ndindex(by_row.shape[1:]):
        column = dict(zip(fixed_axes, cell, strict=True))
        if any(_may_read(read.ref, column) for read in reads):
            spelt = (
                sample.bound.labels(name, axis)[column[axis]] if axis in column else "" for axis in range(array.ndim)
            )
            yield Covariate(
                ElementKey.spell(name, spelt) if column else name,
                name,
                by_row[(slice(None), *cell)],
                _labels(sample, name),
                tuple(column.items()),
                is_subscript,
                at_other_rows=at_other_rows,
            )


def _may_read(ref: Ref, column: Mapping[int, int]) -> bool:
    subscripts = ((ref.indices[axis], position) for axis, position in column.items())
    return all(not isinstance(index, Const) or index.value == position for index, position in subscripts)


def _other_columns(sample: Sample) -> Iterator[tuple[str, Array]]:
    problem, outcome = sample.problem, sample.element
    aligned = aligned_axes(problem.declaration, outcome.name)
    for name in problem.inputs.values:
        if name == outcome.name or name not in problem.bound.shapes or len(problem.bound.shapes[name]) != 1:
            continue
        on_rows = problem.bound.dims(name) == (ROW,) == problem.bound.dims(outcome.name)
        for axis in [0] if on_rows else [axis for axis, axes in aligned.items() if (name, 0) in axes][:1]:
            positions = sample.values(outcome.indices[axis]).astype(int)
            if positions.max() < len(array := _given(sample, name)):
                yield name, array[positions]


def columns_behind(expr: Expr, covariates: Mapping[str, Covariate]) -> list[Covariate]:
    """The covariates that an expression reads directly."""
    names = names_read(expr)
    return [covariate for covariate in covariates.values() if covariate.variable in names]


def patterns(columns: Sequence[Array], count: int) -> tuple[Array, Array]:
    """The first row with each distinct combination of values, and the number of each row's combination."""
    codes = np.zeros(count, np.int64)
    first = np.zeros(min(count, 1), np.int64)
    for column in columns:
        if len(first) == count:
            break
        values, levels = np.unique(column, return_inverse=True)
        _, first, codes = np.unique(codes * len(values) + levels, return_index=True, return_inverse=True)
    return first, codes


def is_function_of(values: Array, columns: Sequence[Array]) -> bool:
    """Whether the rows that agree in all the columns agree in `values` too."""
    first, codes = patterns(columns, len(values))
    return bool(np.array_equal(values[first][codes], values, equal_nan=True))
