"""What every reader returns: columns as the source holds them, not yet converted."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesbio.errors import InputError
from bayesbio.numerics.arrays import Array

UNSAVED_FORMULA = "a formula that was saved without its result"  # stands in the cell, so that it is not missing


@dataclass(frozen=True, eq=False)
class Column:
    """One named value of a data source, of any shape, as the source holds it.

    `to_numbers` converts it.

    Attributes
    ----------
    name : str
        Its name in the source.
    source : str
        The name of the source, for messages.
    cells : ndarray
        Numbers with NaN for a missing value, or objects with None. With `categories`, they are positions in those, and
        -1 for a missing value.
    categories : sequence, optional
        The distinct values, if the cells are codes.

    Examples
    --------
    >>> from bayesbio.data import read
    >>> column = read({"age": [35, 50, 68]})["age"]
    >>> column.name, column.cells.shape
    ('age', (3,))
    """

    name: str
    source: str
    cells: Array
    categories: Sequence[object] | None = None
    # Whether the categories are in an order that their author chose.
    ordered: bool = False
    # Whether it is a factor from R, whose codes are what R passes to a BUGS program.
    r_factor: bool = False
    # Which list of its file it comes from, counted from 1, or 0 if from none.
    list_number: int = 0
    # Whether the numbers were written as TRUE and FALSE.
    logical: bool = False
    # What SPSS and Stata display for each numeric code.
    value_labels: Mapping[object, str] = field(default_factory=dict)
    # The decimal mark that the rest of the file uses. It settles cells such as 1,234.
    decimal: str = "."
    # In a format with no way to mark a missing value, the text NA or . is one, even among labels.
    untyped: bool = False
    # The line of the file that holds a row. It is called only for an error, so it may be slow.
    line_of: Callable[[int], int] | None = None
    # For a matrix given column by column: which of its columns this source gives.
    given: Array | None = None
    # Why the value cannot be used. It is raised on use, so that an odd unused column stops nothing.
    problem: str | None = None
    # What the user should be told if the value is used.
    note: str | None = None

    def error(self, message: str, position: int | None = None) -> InputError:
        """An error about this column, or about the cell at a flat position."""
        place = f"{self.source}, column '{self.name}'"
        if position is None or self.cells.ndim != 1:
            place = f"{self.source}, '{self.name}'"
        if position is not None and self.cells.ndim == 1:
            place += f", row {position + 1}" + (f" (line {self.line_of(position)})" if self.line_of else "")
        elif position is not None and self.cells.ndim > 1:
            place += f", element [{','.join(str(i + 1) for i in np.unravel_index(position, self.cells.shape))}]"
        return InputError(f"{place}: {message}")

    def require_usable(self) -> None:
        """Raise an `InputError` if the reader found that this column cannot be used."""
        if self.problem:
            raise self.error(self.problem)


def unusable(name: str, source: str, problem: str) -> Column:
    return Column(name, source, np.empty(0), problem=problem)


class Dataset(Mapping[str, Column]):
    """Everything in one data source, as a mapping from names to columns. `read` returns one.

    Parameters
    ----------
    source : str
        The name of the source, for messages.
    columns : iterable of Column
        Its columns. A name that occurs twice is an error only if it is used.
    rows : int, optional
        The number of rows, if the source is a table.
    notes : iterable of str, optional
        What the user should be told about how it was read.

    Examples
    --------
    >>> from bayesbio.data import read
    >>> list(read({"age": [35, 50, 68], "arm": ["a", "b", "a"]}))
    ['age', 'arm']
    """

    def __init__(
        self, source: str, columns: Iterable[Column], *, rows: int | None = None, notes: Iterable[str] = ()
    ) -> None:
        self.source = source
        self.columns = tuple(columns)  # a name may occur twice, which matters only if it is used
        self.rows = rows  # None unless the source is a table
        self.notes = tuple(f"{source}: {note}" for note in notes)
        self._by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            self._by_name.setdefault(column.name, []).append(column)

    def __getitem__(self, name: str) -> Column:
        first, *others = self._by_name[name]
        return unusable(name, self.source, "the name occurs more than once.") if others else first

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)


@dataclass(frozen=True)
class Wanted:
    """The folded names that a model is looking for. They help to find the header and the sheet."""

    names: frozenset[str] = frozenset()
    # Those whose spelling matters: as labels, 01 and 1 differ.
    labels: frozenset[str] = frozenset()

    def count_in(self, names: Iterable[str]) -> int:
        return len(self.names.intersection(map(fold, names)))


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen: outer spaces, and two encodings of one accent."""
    return unicodedata.normalize("NFC", text.strip())


def fold(name: str) -> str:
    """A name without its letter case or its choice of word separator."""
    return re.sub(r"[\s._-]+", "_", tidy(name).casefold())


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = " ".join(str(value)[:200].split())
    return f"'{text[:57]}...'" if len(text) > 60 else f"'{text}'"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
