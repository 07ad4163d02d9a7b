"""Text tables. NumPy or pandas parses them; this file makes sure that no row is padded, shifted or swallowed."""

from __future__ import annotations

import csv
import io
import re
from contextlib import suppress
from itertools import islice, starmap
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesbio.data.dataset import Column, Dataset, Wanted, counted, fold, quoted
from bayesbio.data.header import filled_width
from bayesbio.data.layout import WHITE_SPACE, Layout, empty_row, find_layout, records
from bayesbio.data.numbers import MISSING_LABELS, MISSING_NUMBERS
from bayesbio.errors import InputError
from bayesbio.numerics.arrays import Array

if TYPE_CHECKING:
    import pandas as pd


def read_table(text: str, source: str, wanted: Wanted) -> Dataset:
    text = text.replace("\u00a0", " ")  # as pasted from a web page
    layout = find_layout(text, source, wanted)
    if not layout.sample:
        raise InputError(f"{source} has no rows of data below its header, {quoted(' '.join(layout.header.names))}.")
    start = layout.sample[0].start
    names = layout.header.column_names()
    spelled = {position for position, name in enumerate(names) if fold(name) in wanted.labels}
    body = text[start:].rstrip("\n").encode()
    body, empty_rows = re.subn(rb"\n" + empty_row(layout.separator).encode() + rb"(?=\n|\Z)", b"", body)
    columns = (None if spelled else _all_numbers(body, layout)) or _any_cells(text, body, layout, spelled, source)

    def line_of(row: int) -> int:
        return next(islice(records(text, layout.separator, source, start), row, None)).line

    def column(position: int, name: str) -> Column:
        cells = columns[position]
        categories = None
        if position in spelled:
            from pandas import factorize

            cells, labels = factorize(cells)
            categories = labels.tolist()
        return Column(name, source, cells, categories, decimal=layout.decimal, untyped=True, line_of=line_of)

    notes = layout.header.notes(empty_rows)
    if layout.row_names:
        notes.append("the header is one name short, so the first column is read as row names.")
    return Dataset(source, starmap(column, enumerate(names)), rows=len(columns[0]), notes=notes)


def _all_numbers(body: bytes, layout: Layout) -> list[Array] | None:
    """The columns, if every cell is a plain number. That spares loading pandas, which is a third of a small run."""
    if layout.decimal != "." or body.translate(None, b"0123456789+-.eE \n" + layout.separator.encode()):
        return None
    try:
        delimiter = None if layout.separator == WHITE_SPACE else layout.separator
        table = np.loadtxt(io.BytesIO(body), delimiter=delimiter, ndmin=2)
    except ValueError:
        return None
    exact = max(table.max(), -table.min()) < 2**53  # longer integers may be labels
    return list(table.T) if exact and table.shape[1] == len(layout.header.names) else None


def _any_cells(text: str, body: bytes, layout: Layout, spelled: set[int], source: str) -> list[Array]:
    from pandas.errors import ParserError

    lines = body.count(b"\n") + 1
    width = len(layout.header.names)
    frame = None
    if len(layout.sample[0].cells) == width:  # pandas takes the width from the first row
        with suppress(ParserError):  # _check_rows names the cause
            frame = _parse(body, layout, spelled)
    if frame is None or frame.shape != (lines, width) or _may_be_padded(frame, body, layout.separator):
        rows = _check_rows(text, layout, source)
        if frame is None or frame.shape[1] != width:
            frame = _parse_ragged(text, layout, spelled, source)
        if len(frame) != rows:
            raise InputError(f"{source}: its rows cannot be told apart. Check the quotation marks.")
    return [np.asarray(frame[position]) for position in range(width)]


def _parse(body: bytes, layout: Layout, spelled: set[int]) -> pd.DataFrame:
    """Words such as null are missing among numbers, but a column of text keeps them, because they may be labels."""
    frame = _read_csv(body, layout, spelled)
    worded = {at for at in range(frame.shape[1]) if frame[at].dtype.kind == "O" and frame[at].hasnans} - spelled
    if worded and any(word.encode() in body for word in MISSING_NUMBERS - MISSING_LABELS):
        return _read_csv(body, layout, spelled | worded)
    return frame


def _read_csv(body: bytes, layout: Layout, spelled: set[int]) -> pd.DataFrame:
    import pandas as pd

    missing: dict[Any, list[str]] = {
        position: list(MISSING_LABELS if position in spelled else MISSING_NUMBERS)
        for position in range(len(layout.header.names))
    }
    return pd.read_csv(
        io.BytesIO(body),
        sep=r"\s+" if layout.separator == WHITE_SPACE else layout.separator,
        header=None,
        dtype=dict.fromkeys(spelled, object),  # as a category, 01 would become 1
        decimal=layout.decimal,
        na_values=missing,
        keep_default_na=False,
        skipinitialspace=True,
        low_memory=False,
    )


def _parse_ragged(text: str, layout: Layout, spelled: set[int], source: str) -> pd.DataFrame:
    """Parse rows that end in differing numbers of empty cells, by first giving all the header's width."""
    width = len(layout.header.names)
    rows = records(text, layout.separator, source, layout.sample[0].start)
    even = io.StringIO()
    writer = csv.writer(even, delimiter=layout.separator, quoting=csv.QUOTE_ALL)
    writer.writerows(row.cells[:width] + [""] * (width - len(row.cells)) for row in rows)
    return _parse(even.getvalue().encode(), layout, spelled)


def _may_be_padded(frame: pd.DataFrame, body: bytes, separator: str) -> bool:
    """Whether a missing value in the last column could stand for a row that was too short."""
    if not frame.iloc[:, -1].hasnans:
        return False
    characters = np.frombuffer(body, dtype=np.uint8)
    gaps = characters == ord("\n")
    for gap in " \t" if separator == WHITE_SPACE else separator:
        gaps |= characters == ord(gap)
    if b'"' in body:
        gaps[np.logical_xor.accumulate(characters == ord('"'))] = False
    if separator == WHITE_SPACE:  # a run of it is one gap
        return bool(np.count_nonzero(gaps[:-1] > gaps[1:]) + (not gaps[0]) != frame.size)
    return bool(np.count_nonzero(gaps) + 1 != frame.size)


def _check_rows(text: str, layout: Layout, source: str) -> int:
    """Count the rows, and name the first that does not fit the header."""
    width = len(layout.header.names)
    named = filled_width(layout.header.names) or len(layout.header.names)
    rows = 0
    for row in records(text, layout.separator, source, layout.sample[0].start):
        rows += 1
        written = text[row.start : row.end]
        if '"' in written and (row.end == len(text) or "\n" in written[:-1]) and _leaves_quote_open(written, layout):
            raise InputError(f"{source}, line {row.line}: a quotation mark is left open in {quoted(written)}.")
        if len(row.cells) < named:
            advice = "Write NA for a missing value, and remove remarks from among the rows."
        elif len(row.cells) > width and filled_width(row.cells) > width:
            advice = "Put quotation marks round a value that holds the separator."
        else:
            continue
        raise InputError(
            f"{source}, line {row.line}: {quoted(written)} has {counted(len(row.cells), 'value')}, "
            f"but the table has {counted(width, 'column')}. {advice}"
        )
    return rows


def _leaves_quote_open(written: str, layout: Layout) -> bool:
    """Two stray quotation marks would join the rows between them into one cell."""
    gap = r"[ \t]++" if layout.separator == WHITE_SPACE else rf" *+{re.escape(layout.separator)} *+"
    ends = r" \t" if layout.separator == WHITE_SPACE else re.escape(layout.separator)
    cell = rf'(?:"(?:[^"]|"")*+"|(?!")[^{ends}\n]*+)'
    return not re.fullmatch(rf"{cell}(?:{gap}{cell})*+", written.strip(" \n"))
