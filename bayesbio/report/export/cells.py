"""What every format needs to know of a table's cells."""

import re
from dataclasses import replace

from ..blocks import Block, Table, Text

NUMBER = re.compile(r"[<>]?-?\d[\d,]*(\.\d+)?(e[-+]?\d+)?")
INFINITY = "\N{INFINITY}"
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


def _one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text).strip()


def cleaned(block: Block) -> Block:
    """Without the terminal's padding, and without line breaks or control characters that came with a user's labels."""
    if isinstance(block, Text):
        return replace(block, text=_one_line(block.text))
    return replace(
        block,
        title=_one_line(block.title),
        header=list(map(_one_line, block.header)),
        lines=[replace(line, cells=list(map(_one_line, line.cells))) for line in block.lines],
        notes=list(map(_one_line, block.notes)),
    )


def for_print(table: Table) -> Table:
    """As a journal prints it: each interval in one column, and the headers capitalised."""
    table = table.with_intervals()
    header = [name[0].upper() + name[1:] if re.match("[a-z]{2}[a-z ]", name) else name for name in table.header]
    lines = [
        replace(
            line,
            cells=[
                cell if column in table.left else re.sub(r"\binf\b", INFINITY, cell)
                for column, cell in enumerate(line.cells)
            ],
        )
        if len(line.cells) > 1
        else line
        for line in table.lines
    ]
    return replace(table, header=header, lines=lines)


def column_lengths(table: Table) -> list[int]:
    """The number of characters in each column's longest cell. A header may wrap, so only its longest word counts."""
    words = [max(name.split(), key=len, default="") for name in table.header]
    rows = [words, *(line.cells for line in table.lines if len(line.cells) > 1)]
    return [max(map(len, column)) for column in zip(*rows, strict=True)]
