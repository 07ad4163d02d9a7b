"""What the terminal, a notebook and the page all show. Every string here is plain text."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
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

    def with_intervals(self) -> "Table":
        """With each pair of limits, such as 2.5% and 97.5%, as one column: "1.2 to 3.4"."""
        for column, (lower, upper) in enumerate(pairwise(self.header)):
            if name := _interval_name(lower, upper):
                lines = [
                    replace(line, cells=_joined(line.cells, column)) if len(line.cells) > 1 else line
                    for line in self.lines
                ]
                header = [*self.header[:column], name, *self.header[column + 2 :]]
                left = [other - (other > column) for other in self.left]
                return replace(self, header=header, lines=lines, left=left).with_intervals()
        return self


def _interval_name(lower: str, upper: str) -> str:
    if (lower, upper) == ("HPD lower", "HPD upper"):
        return "HPD interval"
    if limits := re.fullmatch(r"([\d.]+)% ([\d.]+)%", f"{lower} {upper}"):
        below, above = map(float, limits.groups())
        return f"{above - below:.6g}% interval" * (below < above and math.isclose(below + above, 100, rel_tol=1e-5))
    return ""


def _joined(cells: Sequence[str], column: int) -> list[str]:
    limits = filter(None, (cell.strip() for cell in cells[column : column + 2]))
    return [*cells[:column], " to ".join(limits), *cells[column + 2 :]]


type Block = Text | Table
