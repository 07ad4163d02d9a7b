"""Plain text, 80 columns wide. The words and tables come from elsewhere."""

from __future__ import annotations

import re
import sys
import textwrap
from collections.abc import Iterable

from rich.cells import cell_len, chop_cells

from .blocks import Block, Line, Table, Text

WIDTH = 80
MIN_LABEL_WIDTH = 12
_GAP = "  "


def _printable(text: str) -> str:
    """A label from a data file must not move the cursor or change the colours.

    A letter that the output's encoding lacks is escaped here, before the columns are measured.
    """
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).encode(encoding, "backslashreplace").decode(encoding)


def paragraph(text: str, indent: str = "", hanging: str = "  ") -> str:
    text = _printable(text)
    lines = textwrap.wrap(
        text, WIDTH, initial_indent=indent, subsequent_indent=indent + hanging, break_on_hyphens=False
    )
    return "\n".join(part for line in lines for part in chop_cells(line, WIDTH))  # some letters take two columns


def _cells(line: Line) -> list[str]:
    return ["  " * line.indented + _printable(line.cells[0]), *map(_printable, line.cells[1:])]


def _widths(table: Table) -> list[int]:
    rows = [_cells(line) for line in (Line(table.header), *table.lines) if len(line.cells) == len(table.header)]
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def _fit_to_width(table: Table) -> tuple[Table, list[int]]:
    """Drop optional columns to make room for the labels. Labels that still do not fit go on separate lines."""
    narrower = [table.without(*table.optional[:count]) for count in range(len(table.optional) + 1)]
    sized = [(candidate, _widths(candidate)) for candidate in narrower]
    spare_widths = [WIDTH - sum(widths[1:]) - len(_GAP) * (len(widths) - 1) for _, widths in sized]
    label_width = sized[0][1][0]
    fitting = [dropped for dropped, spare in enumerate(spare_widths[:3]) if spare >= label_width]
    chosen = next(
        iter(
            fitting
            or [dropped for dropped, spare in enumerate(spare_widths) if spare >= min(label_width, MIN_LABEL_WIDTH)]
        ),
        -1,
    )
    table, widths = sized[chosen]
    return table, [max(min(label_width, spare_widths[chosen]), 0), *widths[1:]]


def table_text(table: Table) -> str:
    table, widths = _fit_to_width(table)
    texts = [paragraph(table.title)] if table.title else []
    for line in (Line(table.header), *table.lines):
        cells = _cells(line)
        if len(cells) < len(widths) or cell_len(cells[0]) > widths[0]:
            texts.append(paragraph(cells[0].strip(), "  " * line.indented))
            cells = ["", *cells[1:]] if len(cells) == len(widths) else []
        padded = []
        for column, (cell, width) in enumerate(zip(cells, widths, strict=False)):
            space = " " * (width - cell_len(cell))
            padded.append(cell + space if column in table.left else space + cell)
        texts += chop_cells(_GAP.join(padded).rstrip(), WIDTH) if cells else []
    return "\n".join([*texts, *(paragraph(note, "  ") for note in table.notes)])


def blocks_text(paragraphs: Iterable[Iterable[Block]]) -> str:
    return "\n\n".join(
        "\n".join(paragraph(block.text) if isinstance(block, Text) else table_text(block) for block in blocks)
        for blocks in paragraphs
    )
