"""How a text table is laid out: its separator, header, row names and decimal mark."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from bayesbio.data.dataset import Wanted
from bayesbio.data.header import Header, Row, filled_width, find_header, usual_width
from bayesbio.data.numbers import readings
from bayesbio.errors import InputError

WHITE_SPACE = " "
ONE_COLUMN = "\x1f"
# In order of preference: a comma may be a decimal mark, and a space may be part of a label.
_SEPARATORS = ("\t", ";", ",", "|", WHITE_SPACE, ONE_COLUMN)
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 200_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Record:
    line: int
    start: int
    end: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    sample: list[Record]  # the first rows of data
    row_names: bool = False
    decimal: str = "."


def empty_row(separator: str) -> str:
    """The pattern of a line that holds no cell."""
    return rf"[ \t{re.escape(separator)}]*+"


def records(text: str, separator: str, source: str, start: int = 0) -> Iterator[Record]:
    """The rows that hold something, from an offset on."""
    end = start
    first_line = line = text.count("\n", 0, start) + 1
    is_empty = re.compile(empty_row(separator) + r"\n?").fullmatch

    def lines() -> Iterator[str]:
        nonlocal end
        for match in _LINE.finditer(text, end):
            end = match.end()
            yield match[0].replace("\t", " ").strip(" \n") if separator == WHITE_SPACE else match[0]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if not is_empty(text, start, end):
                yield Record(line, start, end, cells)
            start = end
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: {error}. Is a quotation mark left open?") from None


def find_layout(text: str, source: str, wanted: Wanted) -> Layout:
    """The separator under which the first rows make the most convincing table."""
    if declared := re.match(r'"?sep=([\t;,|])"?\n', text):  # Excel's own way to say it
        separators = [declared[1]]
        start = declared.end()
    else:
        separators = [
            separator for separator in _SEPARATORS if separator in text or separator in (WHITE_SPACE, ONE_COLUMN)
        ]
        start = 0
    candidates = []
    failure = InputError(f"{source} holds no data.")
    for separator in separators:
        try:
            if sample := _sample(records(text, separator, source, start)):
                candidates.append(_layout(text, separator, sample, wanted))
        except InputError as error:
            failure = error
    if not candidates:
        raise failure
    best = max(candidates, key=lambda layout: _layout_score(layout, wanted))
    return replace(best, decimal=_decimal_mark(best))


def _sample(rows: Iterator[Record]) -> list[Record]:
    sample = []
    for record in islice(rows, _SAMPLE_ROWS):
        sample.append(record)
        if record.end > _SAMPLE_CHARACTERS and len(sample) > 10:
            break
    return sample


def _layout(text: str, separator: str, sample: list[Record], wanted: Wanted) -> Layout:
    header = find_header([record.cells for record in sample], wanted)
    if not header.present and text[sample[0].start] == '"' and not any(text[row.start] == '"' for row in sample[1:]):
        header = Header(sample[0].cells, 0)  # numbers that alone are quoted are names
    data = sample[header.first_data_row :]
    if data and header.present and _has_row_names(text, separator, header.names, data):
        return Layout(separator, replace(header, names=["row.names", *header.names]), data, row_names=True)
    return Layout(separator, header, data)


def _has_row_names(text: str, separator: str, names: Row, data: list[Record]) -> bool:
    """Whether each row starts with a name that the header lacks, as R's write.table leaves it."""
    rows = [record.cells for record in data]
    if usual_width(rows) != len(names) + 1 or len({row[0] for row in rows}) < len(rows):
        return False
    if all(filled_width(row) <= len(names) for row in rows):
        return False  # the rows merely end in a separator
    if all(text[record.start] == '"' for record in data):
        return True
    # Without quotes, the extra cell could be the rest of a label or the decimals of a number.
    return separator == "\t" or (separator in (WHITE_SPACE, ";") and all(row[0].isdecimal() for row in rows))


def _layout_score(layout: Layout, wanted: Wanted) -> tuple[int, bool, float, bool, int, bool]:
    names = layout.header.names
    fitting = sum(filled_width(row.cells) <= len(names) <= len(row.cells) for row in layout.sample)
    fitting_fraction = fitting / len(layout.sample) if layout.sample else 0
    return (
        wanted.count_in(names),
        len(names) > 1 and (not layout.sample or usual_width([row.cells for row in layout.sample]) > 1),
        fitting_fraction,
        not layout.row_names,
        -layout.header.titles if len(names) > 1 else 0,
        len(names) > 1 or layout.separator == ONE_COLUMN,
    )


def _decimal_mark(layout: Layout) -> str:
    """The only mark that the sample proves, or else the one that goes with the separator."""
    cells = {cell for row in layout.sample for cell in row.cells}
    proven = {mark for by_mark in map(readings, cells) if len(by_mark) == 1 for mark in by_mark}
    if layout.separator != "," and len(proven) == 1:
        return proven.pop()
    return "," if layout.separator == ";" else "."
