"""Cells to numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from decimal import Decimal
from math import inf, isnan, nan
from numbers import Real
from typing import SupportsFloat, TypeGuard

import numpy as np

from bayesbio.data.dataset import Column, quoted
from bayesbio.numerics.arrays import Array

# Among labels only these are missing: None and n/a are common answers in a questionnaire, and null is a genotype.
MISSING_LABELS = frozenset({"", "NA", ".", "NaN", "nan", "<NA>"})
MISSING_NUMBERS = MISSING_LABELS | {"na", "NAN", "N/A", "n/a", "#N/A", "NULL", "null"}

LOGICAL = {"true": 1.0, "false": 0.0}
_SPACES = " \u00a0\u202f'\u2019"  # with the apostrophes, which group thousands in Switzerland


def _number_pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+|[0-9]++)"
    return re.compile(rf"[+-]?(?:(?:{whole}(?:[{mark}][0-9]*+)?|[{mark}][0-9]++)(?:e[+-]?[0-9]++)?|inf(?:inity)?)")


_CONVENTIONS = {
    mark: (_number_pattern(mark, other + _SPACES), str.maketrans(mark + "\u2212", ".-", other + _SPACES))
    for mark, other in (".,", ",.")
}


def readings(text: str) -> dict[str, float]:
    """The value of a text under each decimal mark that can read it."""
    text = text.strip().lower().replace("\u2212", "-")
    return {
        mark: float(text.translate(plain)) for mark, (pattern, plain) in _CONVENTIONS.items() if pattern.fullmatch(text)
    }


def is_number(cell: object) -> TypeGuard[SupportsFloat]:
    return isinstance(cell, Real | Decimal | np.bool_)


def _as_float(cell: SupportsFloat) -> float:
    try:
        return float(cell)
    except OverflowError:  # as for the text 1e999
        return -inf if isinstance(cell, int) and cell < 0 else inf


def is_missing(cell: object, spellings: frozenset[str]) -> bool:
    if isinstance(cell, str):
        return cell.strip() in spellings
    return cell is None or (isinstance(cell, float | np.floating) and isnan(cell))


def distinct(column: Column) -> tuple[Sequence[object], Array]:
    """The different cells, and each cell's flat position among them, so that each is converted once."""
    column.require_usable()
    cells = column.cells.ravel()
    if column.categories is not None:
        return [*column.categories, None], np.where(cells < 0, len(column.categories), cells.astype(np.intp))
    if cells.dtype != object:
        values, codes = np.unique(cells, return_inverse=True)
        return list(values), codes
    seen: dict[object, int] = {}
    positions = [seen.setdefault(cell, len(seen)) for cell in cells.tolist()]
    return list(seen), np.array(positions, dtype=np.intp)


def in_use(codes: Array) -> list[int]:
    return np.flatnonzero(np.bincount(codes)).tolist()


def first_position(codes: Array, chosen: Sequence[int]) -> int:
    return int(np.isin(codes, chosen).argmax())


def to_numbers(column: Column) -> Array:
    """Convert a column to numbers.

    Text may have a decimal point or a decimal comma. TRUE and FALSE become 1 and 0. A cell that is not a number, or
    that could be two different numbers, raises an `InputError` that gives its row.

    Parameters
    ----------
    column : Column
        A column of a `Dataset`.

    Returns
    -------
    ndarray
        Floating-point numbers of the same shape, with NaN for a missing value.

    Examples
    --------
    >>> from bayesbio.data import read, to_numbers
    >>> to_numbers(read({"dose": ["1,5", "NA", "20"]})["dose"]).tolist()
    [1.5, nan, 20.0]
    """
    column.require_usable()
    if column.categories is None and column.cells.dtype.kind in "biuf":
        return column.cells.astype(np.float64)
    if column.categories is None and (plain := _plain_numbers(column)) is not None:
        return plain
    cells, codes = distinct(column)
    values = np.full(len(cells), nan)
    texts: dict[int, dict[str, float]] = {}
    bad = []
    for code in in_use(codes):
        cell = cells[code]
        if is_missing(cell, MISSING_NUMBERS):
            continue
        if is_number(cell):
            values[code] = _as_float(cell)
        elif isinstance(cell, str) and cell.strip().lower() in LOGICAL:
            values[code] = LOGICAL[cell.strip().lower()]
        elif isinstance(cell, str) and (by_mark := readings(cell)):
            texts[code] = by_mark
        else:
            bad.append(code)
    if bad:
        position = first_position(codes, bad)
        message = f"{quoted(cells[codes[position]])} is not a number. Write NA if the value is missing."
        raise column.error(message, position)
    mark = _decimal_mark(column, cells, codes, texts)
    values[list(texts)] = [by_mark[mark] for by_mark in texts.values()]
    numbers: Array = values[codes].reshape(column.cells.shape)
    return numbers


def _plain_numbers(column: Column) -> Array | None:
    """The usual case at NumPy's speed, or None if some cell needs a closer look."""
    cells = column.cells.ravel().tolist()
    kinds = set(map(type, cells))
    if kinds == {str} and column.decimal == ".":
        cells = [None if cell in MISSING_NUMBERS else cell for cell in cells]
        if re.search(r"[^-+.0-9eE]", "".join(filter(None, cells))):
            return None
    elif not kinds <= {int, float, bool, type(None)}:
        return None
    try:
        return np.array(cells, dtype=np.float64).reshape(column.cells.shape)
    except (ValueError, OverflowError):
        return None


def _decimal_mark(column: Column, cells: Sequence[object], codes: Array, texts: dict[int, dict[str, float]]) -> str:
    """The mark that some cell of the column proves, or else the file's."""
    proofs = {mark: [code for code, by_mark in texts.items() if by_mark.keys() == {mark}] for mark in ".,"}
    if all(proofs.values()):
        early, late = sorted(first_position(codes, proof) for proof in proofs.values())
        raise column.error(
            f"{quoted(cells[codes[late]])} and {quoted(cells[codes[early]])} in row {early + 1} "
            "use different decimal marks. Use one throughout.",
            late,
        )
    mark = next((mark for mark, proof in proofs.items() if proof), column.decimal)
    other = "," if mark == "." else "."
    grouped = [code for code in texts if other in str(cells[code])]
    # Beside 1,5 the cell 1.798 may be a slip of the hand. Only a cell such as 1.798,5 shows that thousands are marked.
    if grouped and all(len(texts[code]) == 2 for code in grouped):
        position = first_position(codes, grouped)
        low, high = sorted(texts[codes[position]].values(), key=abs)
        raise column.error(
            f"{quoted(cells[codes[position]])} could be {low:g} or {high:g}. "
            f"Save the numbers with '{mark}' for decimals and no thousands separator.",
            position,
        )
    return mark
