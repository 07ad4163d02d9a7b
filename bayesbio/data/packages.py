"""The binary files of statistical packages: SAS, SPSS, Stata and R."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbio.data.dataset import Column, Dataset, unusable
from bayesbio.data.limits import MAX_BYTES, MAX_GENERATED_VALUES
from bayesbio.data.objects import from_frame, from_mapping, from_value
from bayesbio.data.text_files import too_large
from bayesbio.errors import InputError

READSTAT_READERS = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
}
_GZIP = b"\x1f\x8b"
_GZIP_BEST_RATIO = 1032
_R_COMPRESSIONS: dict[bytes, Callable[[Path], Any]] = {_GZIP: gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def read_sas_spss_or_stata(path: Path) -> Dataset:
    import pyreadstat

    reader = getattr(pyreadstat, READSTAT_READERS[path.suffix.lower()])
    header = reader(path, metadataonly=True)[1]
    row_bytes = sum(max(width or 0, 8) for width in header.variable_storage_width.values())
    max_rows = MAX_BYTES // max(row_bytes, 8)
    if (header.number_rows or 0) > max_rows:
        raise too_large(path, unpacked=True)
    frame, metadata = reader(path, row_limit=0 if header.number_rows else max_rows + 1)  # some state no length
    if len(frame) > max_rows:
        raise too_large(path, unpacked=True)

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
            replace(column, cells=column.cells[:, 0]) if column.cells.shape[1:] == (1,) else column
            for column in map(_from_r, from_mapping(self.columns, source).columns)
        ]
        return Dataset(source, columns, rows=max((len(np.atleast_1d(column.cells)) for column in columns), default=0))


def _require_small_when_unpacked(path: Path) -> None:
    """rdata unpacks a whole file into memory at once, so its size is first counted piece by piece."""
    with path.open("rb") as stream:
        start = stream.read(8)
        if start.startswith(_GZIP) and (size := path.stat().st_size) > 8:
            stream.seek(size - 4)  # gzip ends with the unpacked size modulo 4 GiB, which often spares the count
            if MAX_BYTES < int.from_bytes(stream.read(), "little") <= _GZIP_BEST_RATIO * size:
                raise InputError(f"{too_large(path, unpacked=True)} Or else it is damaged.")
    if unpack := next((opener for magic, opener in _R_COMPRESSIONS.items() if start.startswith(magic)), None):
        with unpack(path) as stream:
            if stream.read(8).startswith(tuple(_R_COMPRESSIONS)):
                raise InputError(f"{path.name} is compressed twice. Unpack it once, or save it again from R.")
            while stream.read(1 << 16):
                if stream.tell() > MAX_BYTES:
                    raise too_large(path, unpacked=True)


def _limited_sequences(path: Path) -> dict[bytes, Any]:
    """rdata's ways to expand R's compact objects, with a limit: R stores `1:n` in a few bytes, whatever n is."""
    from rdata.parser import DEFAULT_ALTREP_MAP

    generated = 0

    def limited(kind: bytes) -> Callable[[Any], Any]:
        def expand(state: Any) -> Any:
            nonlocal generated
            if (generated := generated + state.value[0]) > MAX_GENERATED_VALUES:
                raise InputError(f"{path.name} has ranges of more than {MAX_GENERATED_VALUES:,} values, the limit.")
            return DEFAULT_ALTREP_MAP[kind](state)

        return expand

    return {**DEFAULT_ALTREP_MAP, **{kind: limited(kind) for kind in (b"compact_intseq", b"compact_realseq")}}


def _r_objects(path: Path) -> dict[str, Any]:
    """Each is converted by itself, so that one that rdata cannot convert, such as a table, stops nothing else."""
    from rdata.conversion import DEFAULT_CLASS_MAP, convert
    from rdata.parser import RObject, RObjectType, parse_file

    _require_small_when_unpacked(path)
    parsed = parse_file(path, altrep_constructor_dict=_limited_sequences(path))
    classes = {**DEFAULT_CLASS_MAP, "data.frame": lambda value, _: _RFrame(dict(value))}

    def converted(node: RObject) -> Any:
        return convert(replace(parsed, object=node), constructor_dict=classes)

    if parsed.object.info.type is not RObjectType.LIST:  # saveRDS writes one object, and save a list of them
        return {path.stem: converted(parsed.object)}
    objects = {}
    node = parsed.object
    while node.tag is not None:
        name = str(converted(node.tag))
        (value, node) = node.value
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


def _from_r(column: Column) -> Column:
    return replace(column, r_factor=column.categories is not None)


def _scalar_if_single(column: Column) -> Column:
    """R has no scalars, and its dump writes a vector of one as a plain number."""
    column = _from_r(column)
    return replace(column, cells=column.cells.reshape(())) if column.cells.shape == (1,) else column
