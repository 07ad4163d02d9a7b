"""What the terminal, a notebook and the page all show. Every string here is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

type Tone = Literal["plain", "good", "caution", "bad"]


@dataclass(frozen=True)
class Text:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Line:
    """A row of a table. One with a single cell is a heading, or a remark, across all the columns."""

    cells: Sequence[str]
    backend: str = ""  # gives the row its colour
    failed: bool = False
    indented: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    lines: Sequence[Line]
    left: Sequence[int] = (0,)  # the columns of text; the rest are numbers
    optional: Sequence[str] = ()  # the columns that a narrow display drops, in this order
    notes: Sequence[str] = ()

    def without(self, *names: str) -> "Table":
        kept_columns = [column for column, name in enumerate(self.header) if name not in names]
        lines = [
            Line([line.cells[column] for column in kept_columns], line.backend, line.failed, line.indented)
            if len(line.cells) > 1
            else line
            for line in self.lines
        ]
        left = [kept_columns.index(column) for column in self.left if column in kept_columns]
        return Table(
            self.title, [self.header[column] for column in kept_columns], lines, left, self.optional, self.notes
        )

    def without_empty_columns(self) -> "Table":
        rows = [line.cells for line in self.lines if len(line.cells) > 1]
        empty = [
            name for column, name in enumerate(self.header) if column and not any(row[column].strip() for row in rows)
        ]
        return self.without(*empty)


type Block = Text | Table
