"""The binary files of statistical packages: SAS, SPSS, Stata and R."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbio.data.dataset import Column, Dataset, unusable
from bayesbio.data.objects import from_frame, from_mapping, from_value

READSTAT_READERS = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
}


def read_sas_spss_or_stata(path: Path) -> Dataset:
    import pyreadstat

    frame, metadata = getattr(pyreadstat, READSTAT_READERS[path.suffix.lower()])(path)

    def labelled(column: Column) -> Column:
        labels = metadata.variable_value_labels.get(column.name)
        if not labels:
            return column
        return replace(column, value_labels=labels, ordered=column.cells.dtype != object)

    return Dataset(path.name, map(labelled, from_frame(frame, path.name).columns), rows=len(frame))


@dataclass(frozen=True)
class _RFrame:
    """A column of R's may be a matrix, as `scale` and `Surv` make, which one of pandas's may not."""

    columns: Mapping[str, Any]

    def dataset(self, source: str) -> Dataset:
        columns = [
            replace(own, cells=own.cells[:, 0]) if own.cells.shape[1:] == (1,) else own
            for own in from_mapping(self.columns, source).columns
        ]
        return Dataset(source, columns, rows=max((len(np.atleast_1d(own.cells)) for own in columns), default=0))


def _r_objects(path: Path) -> dict[str, Any]:
    """Each is converted by itself, so that one that rdata cannot convert, such as a table, stops nothing else."""
    from rdata.conversion import DEFAULT_CLASS_MAP, convert
    from rdata.parser import RObject, RObjectType, parse_file

    parsed, classes = parse_file(path), {**DEFAULT_CLASS_MAP, "data.frame": lambda value, _: _RFrame(dict(value))}

    def converted(node: RObject) -> Any:
        return convert(replace(parsed, object=node), constructor_dict=classes)

    if parsed.object.info.type is not RObjectType.LIST:  # saveRDS writes one object, and save a list of them
        return {path.stem: converted(parsed.object)}
    objects, node = {}, parsed.object
    while node.tag is not None:
        name, (value, node) = str(converted(node.tag)), node.value
        try:
            objects[name] = converted(value)
        except Exception as error:
            objects[name] = unusable(name, path.name, f"this kind of R object cannot be read ({error}).")
    return objects


def read_r_objects(path: Path) -> dict[str, Dataset]:
    """Each data frame or named list by its name, and the loose values together under the empty name."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about classes that rdata leaves as they are
        objects = _r_objects(path)
    parts = {}
    loose = []
    for name, value in objects.items():
        source = path.name if len(objects) == 1 else f"{path.name}#{name}"
        if isinstance(value, _RFrame):
            parts[name] = value.dataset(source)
        elif isinstance(value, Mapping):
            parts[name] = Dataset(source, map(_scalar_if_single, from_mapping(value, source).columns))
        else:
            loose.append(value if isinstance(value, Column) else _scalar_if_single(from_value(name, path.name, value)))
    return parts | ({"": Dataset(path.name, loose)} if loose else {})


def _scalar_if_single(column: Column) -> Column:
    """R has no scalars, and its dump writes a vector of one as a plain number."""
    return replace(column, cells=column.cells.reshape(())) if column.cells.shape == (1,) else column
