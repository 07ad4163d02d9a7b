"""Blocks as HTML, for the page and for notebooks."""

from collections.abc import Iterable
from dataclasses import replace
from html import escape
from importlib.resources import files

from .blocks import Block, Line, Table, Text
from .labels import colour

_FIGURE_SPACE = "\u2007"  # as wide as a digit
_POINT_SPACE = "\u2008"


def resource(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _number(cell: str) -> str:
    """Keeps the padding that lines up decimal points."""
    digits = cell.rstrip()
    padding = len(cell) - len(digits)
    if padding and "." not in digits:
        return escape(digits) + _POINT_SPACE + _FIGURE_SPACE * (padding - 1)
    return escape(digits) + _FIGURE_SPACE * padding


def swatch(backend: str) -> str:
    return f'<span class="swatch" style="background:{colour(backend)}"></span>' if backend else ""


def _row(table: Table, line: Line) -> str:
    if len(line.cells) == 1:
        kind = "remark" if line.indented else "heading"
        return f'<tr class="{kind}"><td class="text" colspan="{len(table.header)}">{escape(line.cells[0])}</td></tr>'
    cells = "".join(
        f'<td class="text">{"" if column else swatch(line.backend)}{escape(cell)}</td>'
        if column in table.left
        else f'<td class="spare">{_number(cell)}</td>'
        if table.header[column] in table.optional
        else f"<td>{_number(cell)}</td>"
        for column, cell in enumerate(line.cells)
    )
    return f'<tr class="failed">{cells}</tr>' if line.failed else f"<tr>{cells}</tr>"


def _header_class(table: Table, column: int) -> str:
    """A telephone leaves out the spare columns, as a narrow terminal does, to keep the intervals in view."""
    return "text" if column in table.left else "number spare" if table.header[column] in table.optional else "number"


def block_html(block: Block) -> str:
    if isinstance(block, Text):
        return f'<p class="{block.tone}">{escape(block.text)}</p>'
    if not any(name.endswith("interval") for name in block.with_intervals().header):
        block = replace(block, optional=())
    header = "".join(
        f'<th class="{_header_class(block, column)}">{escape(name)}</th>' for column, name in enumerate(block.header)
    )
    notes = "".join(f'<p class="note">{escape(note)}</p>' for note in block.notes)
    return (
        f'<div class="table"><p class="title">{escape(block.title)}</p><table class="numbers"><thead><tr>{header}</tr>'
        f"</thead><tbody>{''.join(_row(block, line) for line in block.lines)}</tbody></table>{notes}</div>"
    )


def document_html(title: str, body: str) -> str:
    """A whole page, whose policy lets it run no script and fetch nothing."""
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title>
<style>{resource("page.css")}{resource("blocks.css")}</style>
</head>
<body class="bayesbio">
{body}
</body>
</html>"""


def notebook_html(paragraphs: Iterable[Iterable[Block]]) -> str:
    body = "".join(block_html(block) for blocks in paragraphs for block in blocks)
    return f'<div class="bayesbio"><style>{resource("blocks.css")}</style>{body}</div>'
