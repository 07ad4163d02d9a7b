"""Choosing the reader for a source. A heavy library is imported only when its format is met."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesbio.data.bugs_text import looks_like_bugs_or_r, read_bugs_or_r
from bayesbio.data.dataset import Dataset, Wanted, quoted
from bayesbio.data.json_text import read_json
from bayesbio.data.limits import MAX_BYTES
from bayesbio.data.maps import from_edges, looks_like_polygons, read_gal, read_geojson, read_polygons
from bayesbio.data.objects import from_frame, from_mapping, is_frame
from bayesbio.data.packages import READSTAT_READERS, read_r_objects, read_sas_spss_or_stata
from bayesbio.data.workbooks import read_xls, read_xlsx
from bayesbio.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd

type Source = str | os.PathLike[str] | pd.DataFrame | Mapping[str, Any]

_R_BINARY = (".rds", ".rda", ".rdata")
_BINARY = (".xlsx", ".xlsm", ".xls", *_R_BINARY, *READSTAT_READERS)
_JSON_START = re.compile(r"\s*+(?:\{|\[\s*+[{\[])")
_SUMMARY = re.compile(r"(?:(?:grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read(source: Source, wanted: Wanted | None = None) -> Dataset:
    """Everything in one source. `book.xlsx#visits` names one sheet, or one object of an RData file."""
    dataset = _read(source, wanted)
    return from_edges(dataset, wanted) if wanted and "adj" in wanted.names else dataset


def _read(source: Source, wanted: Wanted | None) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if is_frame(source):
        return from_frame(source, "the data frame")
    if isinstance(source, Mapping):
        return from_mapping(source, "the given values")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Data must be a path, a pandas data frame or a mapping, not a {type(source).__name__}.")
    try:
        dataset = _read_file(Path(os.path.expanduser(source)), wanted or Wanted())  # noqa: PTH111
    except OSError as error:
        raise InputError(f"Cannot read the data file '{source}': {error.strerror or error}.") from None
    _refuse_summary_row(dataset)
    return dataset


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return _decode(stream.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror or error}.") from None


def _read_file(path: Path, wanted: Wanted) -> Dataset:
    part = None
    file, _, tail = str(path).rpartition("#")
    if not path.exists() and Path(file).suffix.lower() in (*_BINARY, ".geojson"):
        path, part = Path(file), tail
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path)
    with path.open("rb") as stream:
        # Stan's and JAGS's text dumps are often called .Rdata too.
        if path.suffix.lower() in _BINARY and not (path.suffix.lower() in _R_BINARY and _is_dump(stream.peek())):
            return _choose(_read_binary(path, wanted), part, path.name, wanted)
        text = _decode(stream.read(MAX_BYTES + 1), path)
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


def _too_large(path: Path) -> InputError:
    return InputError(f"{path.name} is larger than {MAX_BYTES >> 30} GiB, the limit for a data file.")


def _is_dump(start: bytes) -> bool:
    return b"\0" not in start and looks_like_bugs_or_r(start.decode("utf-8-sig", errors="replace"))


def _decode(content: bytes, path: Path) -> str:
    if len(content) > MAX_BYTES:  # a pipe has no size until it is read
        raise _too_large(path)
    advice = f"Save it as UTF-8 (Excel's 'CSV UTF-8'), or as one of {', '.join(_BINARY)}."
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(f"{path.name}, line {line}: the text is not UTF-8. {advice}") from None
    if "\0" in text:  # pandas would cut the cell short there
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path.name}, line {line}: there is a NUL character, so this is not plain text. {advice}")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removesuffix("\x1a")  # DOS's end of file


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
