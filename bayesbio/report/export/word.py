"""A Word document, whose tables have the three rules that journals use."""

import io
from collections.abc import Sequence
from typing import Any

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt, RGBColor

from ..blocks import Block, Line, Table, Text
from .cells import column_lengths, for_print

TEXT_WIDTH = 6.5  # inches
_CHARACTER_WIDTH = 0.072  # of a digit in a cell
_CELL_PADDING = 0.2
_MIN_TEXT_COLUMN = 0.9
_RED = RGBColor(0xB2, 0x18, 0x2B)
_RULE = 'w:val="single" w:sz="6" w:color="000000"'
# Each style's size, and the space before and after it, in points.
_STYLES = {"Caption": (10, 14, 4), "Table Text": (9, 1.5, 1.5), "Table Number": (9, 1.5, 1.5), "Table Note": (8, 3, 0)}


def content(blocks: Sequence[Block]) -> bytes:
    document = _empty_document()
    for block in blocks:
        if isinstance(block, Text):
            run = document.add_paragraph().add_run(block.text)
            if block.tone == "bad":
                run.bold = True
                run.font.color.rgb = _RED
        else:
            _add_table(document, for_print(block))
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def _empty_document() -> Document:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    section = document.sections[0]
    section.left_margin = section.right_margin = Inches(1)
    styles: Any = document.styles
    styles["Normal"].font.name = "Times New Roman"
    for name, (size, before, after) in _STYLES.items():
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style = styles["Normal"]
        style.font.size = Pt(size)
        style.font.color.rgb = RGBColor(0, 0, 0)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
    styles["Caption"].paragraph_format.keep_with_next = True
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    return document


def _column_widths(table: Table) -> list[float]:
    """Numbers get the room that they need, and the columns of text share the rest."""
    needed = [_CELL_PADDING + _CHARACTER_WIDTH * length for length in column_lengths(table)]
    for_text = sum(needed[column] for column in table.left)
    share = min(1, (TEXT_WIDTH - sum(needed) + for_text) / (for_text or 1))
    widths = [
        max(width * share, min(width, _MIN_TEXT_COLUMN)) if column in table.left else width
        for column, width in enumerate(needed)
    ]
    return [width * min(TEXT_WIDTH / sum(widths), 1.4) for width in widths]


def _element(name: str, children: str = "") -> Any:
    return parse_xml(f"<w:{name} {nsdecls('w')}>{children}</w:{name}>")


def _add_table(document: Document, table: Table) -> None:
    document.add_paragraph(table.title, "Caption")
    grid = document.add_table(0, len(table.header))
    grid.autofit = False
    for column, width in zip(grid.columns, _column_widths(table), strict=True):
        column.width = Inches(width)
    borders = _element("tblBorders", f"<w:top {_RULE}/><w:bottom {_RULE}/>")
    grid._tbl.tblPr.insert_element_before(borders, "w:tblLayout")
    # Looking a style up for each cell would take most of the time.
    text_style, number_style = (document.styles[name].style_id for name in ("Table Text", "Table Number"))
    for position, line in enumerate((Line(table.header), *table.lines)):
        row = grid.add_row()
        across = len(line.cells) < len(table.header)
        cells = [row.cells[0].merge(row.cells[-1])] if across else row.cells
        row._tr.get_or_add_trPr().append(_element("cantSplit"))
        if not position:
            row._tr.trPr.append(_element("tblHeader"))  # repeated on each page
        for column, (cell, text) in enumerate(zip(cells, line.cells, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = text_style if across or column in table.left else number_style
            run = paragraph.add_run(text)
            if not position or (across and not line.indented):
                run.bold = paragraph.paragraph_format.keep_with_next = True
            if not position:
                cell._tc.get_or_add_tcPr().append(_element("tcBorders", f"<w:bottom {_RULE}/>"))
            if line.indented and not column:
                paragraph.paragraph_format.left_indent = Pt(9)
            if line.failed:
                run.font.color.rgb = _RED
    for note in table.notes or [""]:  # Word joins two tables that have no paragraph between them
        document.add_paragraph(note, "Table Note")
