"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from bayesbio.data.dataset import UNSAVED_FORMULA, Column, Dataset, Wanted
from bayesbio.data.header import MAX_TITLE_ROWS, find_header
from bayesbio.data.limits import MAX_BYTES, MAX_GENERATED_VALUES
from bayesbio.data.text_files import too_large
from bayesbio.errors import InputError

type Sheet = list[list[object]]


def read_xlsx(path: Path, wanted: Wanted) -> dict[str, Dataset]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise too_large(path, unpacked=True)
    sheets = _xlsx_cells(path, results=False)
    formulas = [(name, row, cell) for name, sheet in sheets.items() for row, cell in _formulas(sheet)]
    if formulas:
        sheets = _xlsx_cells(path, results=True)
        for name, row, cell in formulas:
            if sheets[name][row][cell] is None:
                sheets[name][row][cell] = UNSAVED_FORMULA
    return _tables(sheets, path.name, wanted)


def _formulas(sheet: Sheet) -> Iterator[tuple[int, int]]:
    return ((i, j) for i, row in enumerate(sheet) for j, cell in enumerate(row) if cell is ...)


def _xlsx_cells(path: Path, *, results: bool) -> dict[str, Sheet]:
    """Every sheet's rows. Without `results`, a formula is an ellipsis."""
    import openpyxl

    def content(cell: Any) -> object:
        if cell.value is None:
            return "" if cell.data_type == "str" else None  # a formula whose result is empty text
        return ... if cell.data_type == "f" else cell.value

    sheets: dict[str, Sheet] = {}
    cells = 0
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),  # about styles, which are not read
        closing(openpyxl.load_workbook(path, read_only=True, data_only=results)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            rows = sheets[sheet.title] = []
            for row in sheet.iter_rows():
                rows.append([content(cell) for cell in row])
                _require_few(cells := cells + len(row), path.name)
    return sheets


def read_xls(path: Path, wanted: Wanted) -> dict[str, Dataset]:
    import xlrd

    book = xlrd.open_workbook(path, logfile=StringIO(), ragged_rows=True)

    def content(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer():
            return int(cell.value)
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    sheets = {sheet.name: [[content(cell) for cell in row] for row in sheet.get_rows()] for sheet in book.sheets()}
    return _tables(sheets, path.name, wanted)


def _require_few(cells: int, source: str) -> None:
    if cells > MAX_GENERATED_VALUES:
        raise InputError(f"{source} spans more than {MAX_GENERATED_VALUES:,} cells, the limit.")


def _tables(sheets: dict[str, Sheet], file: str, wanted: Wanted) -> dict[str, Dataset]:
    tables = {
        name: _table(sheet, f"{file}#{name}" if len(sheets) > 1 else file, wanted) for name, sheet in sheets.items()
    }
    return {name: table for name, table in tables.items() if table is not None}


def _text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _table(sheet: Sheet, source: str, wanted: Wanted) -> Dataset | None:
    lines = [line for line, row in enumerate(sheet, 1) if any(map(_text, row))]
    if not lines:
        return None
    width = max(len(sheet[line - 1]) for line in lines)
    _require_few(width * len(lines), source)
    grid = np.full((len(lines), width), None)
    for position, line in enumerate(lines):
        grid[position, : len(sheet[line - 1])] = sheet[line - 1]
    grid = grid[:, [any(map(_text, column)) for column in grid.T]]
    header = find_header([[_text(cell) for cell in row] for row in grid[: 4 * MAX_TITLE_ROWS]], wanted)
    grid = grid[header.first_data_row :]
    lines = lines[header.first_data_row :]
    if not lines:
        return None
    columns = [
        Column(name, source, cells, untyped=True, line_of=lines.__getitem__)
        for name, cells in zip(header.column_names(), grid.T, strict=True)
    ]
    return Dataset(source, columns, rows=len(lines), notes=header.notes(lines[-1] - lines[0] + 1 - len(lines)))
