"""LaTeX, to be read into a manuscript with \\input."""

import re
from collections.abc import Sequence

import pandas as pd

from ...model.notation.latex import escaped
from ..blocks import Block, Line, Table, Text
from .cells import INFINITY, column_lengths, for_print

MAX_FLOAT_ROWS = 36  # a longer table runs over pages
LINE_LENGTH = 75  # small characters across the text of an article
_COLUMN_GAP = 2
_SPANNED = "\0"  # a cell that a heading covers


def content(blocks: Sequence[Block]) -> bytes:
    body = "\n\n".join(_paragraph(block) if isinstance(block, Text) else _table(for_print(block)) for block in blocks)
    body = body.replace(f" & {_SPANNED}", "")
    packages = [name for name, sign in (("booktabs", r"\toprule"), ("longtable", r"\endhead")) if sign in body]
    needs = [f"% Needs \\usepackage{{{','.join(packages)}}}\n"] * bool(packages)
    needs += ["% Letters outside the Latin alphabet need LuaLaTeX or XeLaTeX, and a font that has them.\n"] * (
        "Umathcode" in body
    )
    return f"{''.join(needs)}{body}\n".encode()


def _escaped(text: str) -> str:
    """The end of the row before would take a leading [ or * as its own."""
    return "{}" * text.startswith(("[", "*")) + escaped(text).replace(r" \textasciitilde{} ", r" $\sim$ ")


def _paragraph(block: Text) -> str:
    return rf"\noindent\textbf{{{_escaped(block.text)}}}" if block.tone == "bad" else _escaped(block.text)


def _number(cell: str) -> str:
    """In mathematics, so that a minus sign is not a hyphen."""
    parts = re.split(r"(?<!\S)([-<>][\d.]+|-?\u221e)(?![^\s,])", cell)
    return "".join(
        "${}$".format(part.replace(INFINITY, r"\infty")) if position % 2 else _escaped(part)
        for position, part in enumerate(parts)
    )


def _row(table: Table, line: Line, wraps: bool) -> list[str]:
    cells = [_escaped(cell) if column in table.left else _number(cell) for column, cell in enumerate(line.cells)]
    if len(cells) < len(table.header):
        text = _escaped(line.cells[0]) if line.indented else rf"\textbf{{{_escaped(line.cells[0])}}}"
        layout = r"p{\linewidth}" if len(line.cells[0]) > LINE_LENGTH * 0.85 else "l"
        return [
            rf"\multicolumn{{{len(table.header)}}}{{@{{}}{layout}@{{}}}}{{{text}}}",
            *[_SPANNED] * (len(table.header) - 1),
        ]
    return [r"\raggedright " * wraps + r"\quad " * line.indented + cells[0], *cells[1:]]


def _column_format(table: Table) -> str:
    """Columns of text wrap if the table would be wider than the page."""
    lengths = column_lengths(table)
    lengths[0] += 2 * any(line.indented for line in table.lines)
    for_text = sum(lengths[column] for column in table.left)
    spare = LINE_LENGTH - sum(lengths) - _COLUMN_GAP * len(lengths) + for_text
    formats = ["r"] * len(lengths)
    for column in table.left:
        share = max(spare * lengths[column] / (for_text or 1), 14)
        formats[column] = "l" if share >= lengths[column] else rf"p{{{share / LINE_LENGTH:.2f}\linewidth}}"
    return f"@{{}}{''.join(formats)}@{{}}"


def _header(table: Table) -> list[str]:
    """A header that is wider than its column goes on two lines."""
    names = []
    for column, (name, length) in enumerate(zip(table.header, column_lengths(table), strict=True)):
        words = _escaped(name).split(" ")
        half = len(words) // 2
        stacked = rf"\shortstack[r]{{{' '.join(words[:half])}\\{' '.join(words[half:])}}}"
        names.append(stacked if half and len(name) > length + 3 and column not in table.left else " ".join(words))
    return names


def _table(table: Table) -> str:
    layout = _column_format(table)
    frame = pd.DataFrame(
        [_row(table, line, layout.startswith("@{}p")) for line in table.lines], columns=range(len(table.header))
    )
    header = _header(table)  # whose names may repeat, as a data frame's styled columns may not
    styler = frame.style.hide().format_index(lambda column: header[int(str(column))], axis=1)
    caption = _escaped(table.title)
    notes = [rf"\par\smallskip\noindent{{\footnotesize {_escaped(note)}\par}}" for note in table.notes]
    if len(frame) > MAX_FLOAT_ROWS:
        body = styler.to_latex(column_format=layout, hrules=True, environment="longtable", caption=caption)
        return "\n".join([r"{\small", body.rstrip(), *notes, "}"])
    body = styler.to_latex(column_format=layout, hrules=True).rstrip()
    return "\n".join(
        [r"\begin{table}[htbp]", rf"\caption{{{caption}}}", r"\smallskip\small\centering", body]
        + [r"\par\raggedright", *notes] * bool(notes)
        + [r"\end{table}"]
    )
