"""BUGS's rectangular format: `x[] y[,1] y[,2]`, rows of numbers, and `END`."""

import re
from dataclasses import replace
from math import prod

import numpy as np

from bayesbio.data.dataset import Column, counted, quoted, unusable
from bayesbio.data.limits import MAX_DEPTH, MAX_GENERATED_VALUES
from bayesbio.data.numbers import to_numbers
from bayesbio.data.r_syntax import WORD, Scanner
from bayesbio.errors import InputError
from bayesbio.numerics.arrays import Array

HEADING = rf"({WORD})[ \t]*+\[\s*+((?:,\s*+[0-9]{{1,9}}\s*+){{0,{MAX_DEPTH - 1}}})\]"
_BLOCK_END = re.compile(r"(?<!\S)END\b|^[ \t]*+(?:list\s*+\(|[^\s\[]++[ \t]*+\[)", re.MULTILINE | re.IGNORECASE)


def read_block(scanner: Scanner) -> list[Column]:
    """The columns of the block that starts at the scanner's position."""
    start = scanner.offset
    headings = []
    while heading := scanner.take(HEADING):
        index = tuple(int(number) - 1 for number in heading[2].split(",")[1:])
        if -1 in index:
            raise scanner.error(f"{quoted(heading[0])}: BUGS counts from 1.", heading.start())
        headings.append((heading[1], index))
    if scanner.peek(rf"{WORD}[ \t]*+\["):
        raise scanner.expected("a heading such as x[] or y[,1]")
    cells, lines = _rows(scanner, len(headings))
    pieces: dict[str, dict[tuple[int, ...], Column]] = {}
    for position, (name, index) in enumerate(headings):
        column = Column(name, scanner.source, cells[:, position], untyped=True, line_of=lines.__getitem__)
        if pieces.setdefault(name, {}).setdefault(index, column) is not column:
            raise scanner.error(f"a column of '{name}' has two headings.", start)
    return [_assemble(scanner, start, parts) for parts in pieces.values()]


def _rows(scanner: Scanner, width: int) -> tuple[Array, list[int]]:
    """The cells and the line of each row. A row may run over several lines, but the next starts on a new one."""
    end = _BLOCK_END.search(scanner.text, scanner.offset)
    stop = end.start() if end else len(scanner.text)
    first_line = scanner.text.count("\n", 0, scanner.offset) + 1
    cells: list[str] = []
    lines: list[int] = []
    shape: list[int] = []  # how the first row is spread over lines; a short row must not borrow from the next
    step = 0
    for line, written in enumerate(scanner.text[scanner.offset : stop].split("\n"), first_line):
        if not (values := written.split()):
            continue
        if len(cells) % width == 0:
            lines.append(line)
            step = 0
        if len(lines) == 1:
            shape.append(len(values))
        if sum(shape) > width or len(values) != shape[step]:
            raise _misfit(scanner, lines[-1], width)
        cells += values
        step += 1
    if not cells:
        raise scanner.expected("rows of numbers")
    if len(cells) % width:
        raise _misfit(scanner, lines[-1], width)
    scanner.move_to(stop)
    scanner.take(r"(?i)END\b")
    return np.array(cells, dtype=object).reshape(-1, width), lines


def _misfit(scanner: Scanner, line: int, width: int) -> InputError:
    message = f"the row does not fit the {counted(width, 'heading')} above it"
    return InputError(f"{scanner.source}, line {line}: {message}. Write NA for a missing value.")


def _assemble(scanner: Scanner, offset: int, parts: dict[tuple[int, ...], Column]) -> Column:
    first = next(iter(parts.values()))
    if len({len(index) for index in parts}) > 1:
        raise scanner.error(f"the headings of '{first.name}' differ in their number of indices.", offset)
    if () in parts:
        return first
    shape = [max(sizes) + 1 for sizes in zip(*parts, strict=True)]
    scanner.reserve(len(first.cells) * (prod(shape) - len(parts)), offset)
    cells = np.full((len(first.cells), *shape), np.nan)
    given = np.zeros(shape, dtype=bool)
    try:
        for index, part in parts.items():
            np.moveaxis(cells, 0, -1)[index] = to_numbers(part)
            given[index] = True
    except InputError as error:
        return unusable(first.name, first.source, str(error).removeprefix(f"{first.source}, column '{first.name}', "))
    return Column(first.name, first.source, cells, given=given)


def join_matrices(parts: list[Column]) -> list[Column]:
    """One matrix from blocks that each give other columns of it, or else the parts as they are."""
    masks = [part.given for part in parts if part.given is not None]
    if len(masks) < max(len(parts), 2) or len({(len(part.cells), part.cells.ndim) for part in parts}) > 1:
        return parts
    shape = [max(sizes) for sizes in zip(*(mask.shape for mask in masks), strict=True)]
    if len(parts[0].cells) * prod(shape) > MAX_GENERATED_VALUES:
        raise parts[0].error(f"it would have more than {MAX_GENERATED_VALUES:,} values, the limit.")
    cells = np.full((len(parts[0].cells), *shape), np.nan)
    given = np.zeros(shape, dtype=bool)
    by_column = np.moveaxis(cells, 0, -1)
    for part, mask in zip(parts, masks, strict=True):
        index = mask.nonzero()
        values = np.moveaxis(part.cells, 0, -1)[index]
        repeated = given[index]
        if not np.array_equal(by_column[index][repeated], values[repeated], equal_nan=True):
            return parts
        by_column[index] = values
        given[index] = True
    source = " and ".join(dict.fromkeys(part.source for part in parts))
    return [replace(parts[0], source=source, cells=cells, given=given)]
