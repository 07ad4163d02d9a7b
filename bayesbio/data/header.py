"""Finding the header among the first rows of a table, below any title."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bayesbio.data.dataset import Wanted, counted, tidy
from bayesbio.data.numbers import MISSING_NUMBERS, readings

type Row = Sequence[str]

MAX_TITLE_ROWS = 50


@dataclass(frozen=True)
class Header:
    names: list[str]  # empty text for a column without a name
    titles: int  # rows above the header
    present: bool = True

    @property
    def first_data_row(self) -> int:
        return self.titles + self.present

    def column_names(self) -> list[str]:
        """A column without a name is called after its position, as in R."""
        return [name or f"V{position}" for position, name in enumerate(self.names, 1)]

    def notes(self, empty_rows: int) -> list[str]:
        notes = [] if self.present else ["there is no header, so the columns are called V1, V2 and so on."]
        if self.titles:
            notes.append(f"skipped {counted(self.titles, 'line')} above the header.")
        if empty_rows:
            notes.append(f"skipped {counted(empty_rows, 'empty row')}.")
        return notes


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells. Of equals, the latest, because titles come first."""
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def filled_width(row: Row) -> int:
    """The number of cells up to the last that holds something."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def find_header(rows: Sequence[Row], wanted: Wanted) -> Header:
    """The row that names most of what is wanted, or else the first that is as wide as the data."""
    width = usual_width(rows)
    filled = usual_width([[cell for cell in row if cell.strip()] for row in rows])
    top = rows[: MAX_TITLE_ROWS + 1]
    plausible = [len(row) >= width - 1 and not _is_title(row, filled) for row in top]
    # The search ends at the first row of data, so that none is ever taken for a title. That row may itself be a
    # header with numbers among its names, but only if nothing above it will do.
    data = next((position for position, row in enumerate(top) if _is_data(row, width, filled)), None)
    if data is not None:
        last = data - 1 if any(plausible[:data]) else data
    elif any(plausible):
        last = plausible.index(True)
    else:
        last = len(top) - 1
    position = max(
        range(last + 1), key=lambda at: (wanted.count_in(top[at]), at != data, plausible[at], len(top[at]) == width)
    )
    row = rows[position]
    if position == 0 and not wanted.count_in(row) and all(_is_value(cell) for cell in row) and any(map(readings, row)):
        return Header([""] * len(row), 0, present=False)
    return Header([tidy(cell) for cell in row], position)


def _is_value(cell: str) -> bool:
    return cell.strip() in MISSING_NUMBERS or bool(readings(cell))


def _is_data(row: Row, width: int, filled: int) -> bool:
    numbers = sum(bool(readings(cell)) for cell in row)
    return numbers > 0 and (len(row) == width or numbers == len(row) > 1) and not _is_title(row, filled, numbers)


def _is_title(row: Row, filled: int, numbers: int = 0) -> bool:
    """Whether the row is a remark that fills little of the table's width."""
    cells = sum(bool(cell.strip()) for cell in row)
    return cells > numbers and (2 * cells < filled or (filled > 1 and filled_width(row) == 1))
