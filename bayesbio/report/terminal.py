"""Plain text, 80 columns wide. The words and tables come from elsewhere."""

from __future__ import annotations

import re
import sys
import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells

from .blocks import Block, Line, Table, Text

WIDTH = 80
NARROWEST_LABEL = 12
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


def table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are text, and the rest are numbers."""
    return table_text(Table("", header, [Line(row) for row in rows], range(left)))


def _cells(line: Line) -> list[str]:
    return ["  " * line.indented + _printable(line.cells[0]), *map(_printable, line.cells[1:])]


def _widths(table: Table) -> list[int]:
    rows = [_cells(line) for line in (Line(table.header), *table.lines) if len(line.cells) == len(table.header)]
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def _fitted(table: Table) -> tuple[Table, list[int]]:
    """Optional columns give way to the labels, unless these would not fit even so. Then they get lines of their own."""
    narrower = [table.without(*table.optional[:count]) for count in range(len(table.optional) + 1)]
    sized = [(each, _widths(each)) for each in narrower]
    rooms = [WIDTH - sum(widths[1:]) - len(_GAP) * (len(widths) - 1) for _, widths in sized]
    label = sized[0][1][0]
    fitting = [at for at, room in enumerate(rooms[:3]) if room >= label]
    chosen = next(iter(fitting or [at for at, room in enumerate(rooms) if room >= min(label, NARROWEST_LABEL)]), -1)
    table, widths = sized[chosen]
    return table, [max(min(label, rooms[chosen]), 0), *widths[1:]]


def table_text(table: Table) -> str:
    table, widths = _fitted(table)
    texts = [paragraph(table.title)] if table.title else []
    for line in (Line(table.header), *table.lines):
        cells = _cells(line)
        if len(cells) < len(widths) or cell_len(cells[0]) > widths[0]:
            texts.append(paragraph(cells[0].strip(), "  " * line.indented))
            cells = ["", *cells[1:]] if len(cells) == len(widths) else []
        padded = []
        for at, (cell, width) in enumerate(zip(cells, widths, strict=False)):
            space = " " * (width - cell_len(cell))
            padded.append(cell + space if at in table.left else space + cell)
        texts += chop_cells(_GAP.join(padded).rstrip(), WIDTH) if cells else []
    return "\n".join([*texts, *(paragraph(note, "  ") for note in table.notes)])


def blocks_text(paragraphs: Iterable[Iterable[Block]]) -> str:
    return "\n\n".join(
        "\n".join(paragraph(block.text) if isinstance(block, Text) else table_text(block) for block in blocks)
        for blocks in paragraphs
    )
