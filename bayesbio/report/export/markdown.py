"""Markdown, with the pipe tables of GitHub, pandoc and Quarto."""

import re
from collections.abc import Sequence

from tabulate import tabulate

from ..blocks import Block, Line, Table, Text
from .cells import NUMBER, for_print

# An underscore inside a word is only an underscore. At the start of a line, more characters have a meaning.
_SPECIAL = re.compile(r"[\\`*\[\]<|&$^@]|(?<! )~|~(?! )|(?<![^\W_])_|_(?![^\W_])|^[#+:=>]|^-(?=[ -])")


def content(blocks: Sequence[Block]) -> bytes:
    parts = (_paragraph(block) if isinstance(block, Text) else _table(for_print(block)) for block in blocks)
    return ("\n\n".join(parts) + "\n").encode()


def _escaped(text: str) -> str:
    return text if NUMBER.fullmatch(text) else _SPECIAL.sub(r"\\\g<0>", text)


def _paragraph(block: Text) -> str:
    return f"**{_escaped(block.text)}**" if block.tone == "bad" else _escaped(block.text)


def _row(table: Table, line: Line) -> list[str]:
    cells = list(map(_escaped, line.cells))
    if len(cells) < len(table.header):
        return [cells[0] if line.indented else f"**{cells[0]}**", *[""] * (len(table.header) - 1)]
    return cells


def _table(table: Table) -> str:
    grid = tabulate(
        [_row(table, line) for line in table.lines],
        list(map(_escaped, table.header)),
        "pipe",
        disable_numparse=True,
        colalign=["left" if column in table.left else "right" for column in range(len(table.header))],
    )
    title = [f"**{_escaped(table.title)}**"] * bool(table.title)
    return "\n\n".join([*title, grid, *map(_escaped, table.notes)])
