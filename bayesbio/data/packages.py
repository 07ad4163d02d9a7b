"""The binary files of statistical packages: SAS, SPSS, Stata and R."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bayesbio.data.dataset import Column, Dataset
from bayesbio.data.objects import from_frame, from_mapping, from_value, is_frame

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


def read_r_objects(path: Path) -> dict[str, Dataset]:
    """Each data frame or named list by its name, and the loose values together under the empty name."""
    import rdata

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about classes that it leaves as they are
        is_single = path.suffix.lower() == ".rds"
        objects = {path.stem: rdata.read_rds(path)} if is_single else rdata.read_rda(path)
    parts = {}
    loose = []
    for name, value in objects.items():
        source = path.name if len(objects) == 1 else f"{path.name}#{name}"
        if is_frame(value):
            parts[str(name)] = from_frame(value, source)
        elif isinstance(value, Mapping):
            parts[str(name)] = Dataset(source, map(_scalar_if_single, from_mapping(value, source).columns))
        else:
            loose.append(_scalar_if_single(from_value(str(name), path.name, value)))
    return parts | ({"": Dataset(path.name, loose)} if loose else {})


def _scalar_if_single(column: Column) -> Column:
    """R has no scalars, and its dump writes a vector of one as a plain number."""
    return replace(column, cells=column.cells.reshape(())) if column.cells.shape == (1,) else column
