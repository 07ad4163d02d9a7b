"""Python objects to columns: mappings, arrays and data frames. pandas is never imported here."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from bayesbio.data.dataset import Column, Dataset, tidy, unusable
from bayesbio.data.limits import MAX_DEPTH
from bayesbio.numerics.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

_NESTED = (list, tuple, range, np.ndarray)


def is_frame(value: object) -> TypeGuard["pd.DataFrame"]:
    """Whoever holds a pandas object has already imported pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def from_mapping(values: Mapping[Any, object], source: str) -> Dataset:
    return Dataset(source, (from_value(tidy(str(name)), source, value) for name, value in values.items()))


def from_frame(frame: "pd.DataFrame", source: str) -> Dataset:
    columns = [from_value(tidy(str(name)), source, series) for name, series in frame.items()]
    columns += [
        from_value(tidy(str(name)), source, frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return Dataset(source, columns, rows=len(frame))


def from_value(name: str, source: str, value: Any) -> Column:
    if hasattr(value, "isna"):  # anything from pandas
        if str(getattr(value, "dtype", "")) == "category":
            categorical = getattr(value, "array", value)
            return Column(name, source, categorical.codes, categories=list(categorical.categories), ordered=True)
        plain = isinstance(getattr(value, "dtype", None), np.dtype) and value.dtype.kind in "biuf"
        value = value.to_numpy() if plain else _blanked(value.to_numpy(dtype=object), value.isna())
    if isinstance(value, np.ma.MaskedArray):
        value = _blanked(value.data, np.ma.getmaskarray(value))
    if hasattr(value, "__array__"):
        value = np.asarray(value)
        if value.dtype.kind in "biuf":
            return Column(name, source, value)
        if value.dtype.kind in "mM":  # as objects, nanoseconds would pass for numbers
            value = _blanked(value.astype(str), np.isnat(value))
    return _from_nested(name, source, value)


def _blanked(values: Array, missing: ArrayLike) -> Array:
    return np.where(missing, np.array(None), values)


def _from_nested(name: str, source: str, value: object) -> Column:
    try:
        cells = np.array(value, dtype=object)
    except ValueError:
        cells = np.array([[], None], dtype=object)
    if cells.ndim > MAX_DEPTH:
        return unusable(name, source, f"it is nested more than {MAX_DEPTH} deep.")
    kinds = set(map(type, cells.ravel().tolist()))
    if np.ndarray in kinds and all(np.ndim(cell) == 0 for cell in cells.ravel() if isinstance(cell, np.ndarray)):
        items = [cell.item() if isinstance(cell, np.ndarray) else cell for cell in cells.ravel()]
        cells = np.fromiter(items, dtype=object).reshape(cells.shape)
        kinds = set(map(type, items))
    if any(issubclass(kind, _NESTED) for kind in kinds):
        return unusable(name, source, "its rows differ in length. Fill the short ones with missing values.")
    if unhashable := [kind for kind in kinds if kind.__hash__ is None]:
        return unusable(name, source, f"it holds a {unhashable[0].__name__}, not numbers or labels.")
    if absent := {kind for kind in kinds if kind.__name__ in ("NAType", "NaTType")}:
        cells[np.vectorize(lambda cell: type(cell) in absent)(cells)] = None
    return Column(name, source, cells.astype(np.float64) if kinds == {float} else cells)
