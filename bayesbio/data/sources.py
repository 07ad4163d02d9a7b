"""Choosing the reader for a source. A heavy library is imported only when its format is met."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesbio.data.bugs_text import INITIAL_VALUES, looks_like_bugs_or_r, read_bugs_or_r
from bayesbio.data.dataset import Dataset, Wanted, quoted
from bayesbio.data.json_text import read_json
from bayesbio.data.limits import MAX_BYTES
from bayesbio.data.maps import EDGE_COLUMNS, from_edges, looks_like_polygons, read_gal, read_geojson, read_polygons
from bayesbio.data.objects import from_frame, from_mapping, is_frame
from bayesbio.data.packages import READSTAT_READERS, read_r_objects, read_sas_spss_or_stata
from bayesbio.data.text_files import EncodedFile, decode, too_large, with_encoding
from bayesbio.data.workbooks import read_xls, read_xlsx
from bayesbio.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd

type Source = str | os.PathLike[str] | pd.DataFrame | Mapping[str, Any]

_R_BINARY = (".rds", ".rda", ".rdata")
_BINARY = (".xlsx", ".xlsm", ".xls", *_R_BINARY, *READSTAT_READERS)
_JSON_START = re.compile(r"\s*+(?:\{|\[\s*+[{\[])")
_SUMMARY = re.compile(r"(?:(?:grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read(source: Source, wanted: Wanted | None = None, *, encoding: str | None = None) -> Dataset:
    """Read everything in one data source.

    Parameters
    ----------
    source : path, DataFrame or mapping
        A file may be a text table, an Excel workbook, JSON, a BUGS list, a map, or a data file of R, SPSS, Stata or
        SAS. "book.xlsx#visits" names one sheet, or one object of an RData file.
    wanted : Wanted, optional
        The names that a model is looking for, which help to find the header and the sheet.
    encoding : str, optional
        The encoding of a text file, such as "cp1252". The default is UTF-8.

    Returns
    -------
    Dataset
        The columns by name, not yet converted.

    Examples
    --------
    >>> from pathlib import Path
    >>> from bayesbio.data import read
    >>> _ = Path("visits.csv").write_text("age,sbp\\n35,118\\n50,131\\n")
    >>> visits = read("visits.csv")
    >>> list(visits), visits.rows
    (['age', 'sbp'], 2)
    """
    source = with_encoding(source, encoding)
    if not wanted or "adj" not in wanted.names:
        return _read(source, wanted)
    return from_edges(_read(source, replace(wanted, labels=wanted.labels.union(*EDGE_COLUMNS))), wanted)


def _read(source: Source, wanted: Wanted | None) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if is_frame(source):
        return from_frame(source, "the data frame")
    if isinstance(source, Mapping):
        return from_mapping(source, "the given values")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Data must be a path, a pandas data frame or a mapping, not a {type(source).__name__}.")
    encoding = source.encoding if isinstance(source, EncodedFile) else None
    try:
        dataset = _read_file(Path(os.path.expanduser(source)), wanted or Wanted(), encoding)  # noqa: PTH111
    except OSError as error:
        raise InputError(f"Cannot read the data file '{os.fspath(source)}': {error.strerror or error}.") from None
    _refuse_summary_row(dataset)
    return dataset


def _read_file(path: Path, wanted: Wanted, encoding: str | None) -> Dataset:
    part = None
    file, _, tail = str(path).rpartition("#")
    if not path.exists() and Path(file).suffix.lower() in (*_BINARY, ".geojson"):
        path = Path(file)
        part = tail
    if path.stat().st_size > MAX_BYTES:
        raise too_large(path)
    with path.open("rb") as stream:
        # Stan's and JAGS's text dumps are often called .Rdata too.
        if path.suffix.lower() in _BINARY and not (path.suffix.lower() in _R_BINARY and _is_dump(stream.peek())):
            return _choose(_read_binary(path, wanted), part, path.name, wanted)
        text = decode(stream.read(MAX_BYTES + 1), path, encoding)
    if not text or text.isspace():
        raise InputError(f"{path.name} holds no data.")
    if path.suffix.lower() == ".geojson":
        return read_geojson(text, path.name, part)
    if path.suffix.lower() == ".gal":
        return read_gal(text, path.name)
    if looks_like_polygons(text):
        return read_polygons(text, path.name)
    if path.suffix.lower() == ".json" or _JSON_START.match(text):
        return read_json(text, path.name)
    if path.suffix.lower() in (".r", ".dump") or looks_like_bugs_or_r(text):
        return read_bugs_or_r(text, path.name)

    from bayesbio.data.delimited import read_table

    return read_table(text, path.name, wanted)


def _is_dump(start: bytes) -> bool:
    return b"\0" not in start and looks_like_bugs_or_r(start.decode("utf-8-sig", errors="replace"))


def _read_binary(path: Path, wanted: Wanted) -> dict[str, Dataset]:
    suffix = path.suffix.lower()
    try:
        if suffix in READSTAT_READERS:
            return {"": read_sas_spss_or_stata(path)}
        if suffix in _R_BINARY:
            return read_r_objects(path)
        return read_xls(path, wanted) if suffix == ".xls" else read_xlsx(path, wanted)
    except (InputError, ImportError):
        raise
    except Exception as error:  # a damaged file can make these libraries raise anything
        raise InputError(f"{path.name} cannot be read as a {suffix} file: {error or type(error).__name__}") from error


def _choose(parts: dict[str, Dataset], part: str | None, file: str, wanted: Wanted) -> Dataset:
    """The sheet or object that was named, or the only one that has most of the wanted names."""
    if not parts:
        raise InputError(f"{file} holds no data.")
    if part is not None:
        if part not in parts:
            raise unknown(f"sheet or object of {file}", part, filter(None, parts))
        return parts[part]
    parts = {name: dataset for name, dataset in parts.items() if not INITIAL_VALUES.fullmatch(name)} or parts
    loose = parts.get("", Dataset(file, ()))
    counts = {name: wanted.count_in(dataset) for name, dataset in parts.items() if name}
    most = max(counts.values(), default=0)
    best = [name for name, count in counts.items() if count == most]
    if not best or (most == 0 and wanted.count_in(loose)):
        return loose
    if len(best) > 1:
        raise InputError(f"{file} holds several tables: {', '.join(best)}. Name one, as in '{file}#{best[0]}'.")
    chosen = parts[best[0]]
    return Dataset(chosen.source, chosen.columns + loose.columns, rows=chosen.rows) if loose else chosen


def _refuse_summary_row(dataset: Dataset) -> None:
    """A spreadsheet's line of totals would pass for one more observation."""
    if (dataset.rows or 0) < 3 or not dataset.columns or not dataset.columns[0].untyped:
        return
    column = dataset.columns[0]
    cells = column.cells
    last = column.categories[cells[-1]] if column.categories and cells[-1] >= 0 else cells[-1]
    if isinstance(last, str) and _SUMMARY.fullmatch(last.strip()) and (cells == cells[-1]).sum() == 1:
        message = f"{quoted(last)} marks a summary of the rows above. Remove the row, or rename it if it is data."
        raise column.error(message, len(cells) - 1)
