"""CSV: one rectangle with one header, however many tables there are, so that R and pandas read it as it is."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from ..blocks import Block, Table, Text
from ..numbers import UNDEFINED, limit_names
from .cells import NUMBER

_FIRST = ("section", "quantity")
_LAST = ("warning", "table", "notes")


def content(blocks: Sequence[Block]) -> bytes:
    warning = " ".join(block.text for block in blocks if isinstance(block, Text))
    records = [record for block in blocks if isinstance(block, Table) for record in _records(block, warning)]
    names = dict.fromkeys(name for record in records for name, cell in record.items() if cell)
    columns = sorted(names, key=lambda name: _FIRST.index(name) if name in _FIRST else 2 + (name in _LAST))
    frame = pd.DataFrame(records, columns=columns).fillna("").map(_as_text).rename(columns=_as_text)
    text = frame.to_csv(index=False, lineterminator="\n")
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel reads UTF-8 only after a byte order mark


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. After an apostrophe it is text."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(cell) else cell


def _limits(name: str, cell: str) -> dict[str, str]:
    """An interval such as "1.2 to 3.4" becomes two numbers. One with two branches stays as it is."""
    interval = re.fullmatch(r"([\d.]+)% (credible|HPD) interval", name)
    if not interval or len(limits := cell.split(" to ")) != 2:
        return {name: cell}
    names = ["HPD lower", "HPD upper"] if interval[2] == "HPD" else limit_names(float(interval[1]) / 100)
    return dict(zip(names, limits, strict=True))


def _records(table: Table, warning: str) -> Iterator[dict[str, str]]:
    """Each row carries its heading, title and warnings, because rows are sorted and copied without their neighbours."""
    seen = Counter[str]()
    header = []
    for name in (name or "quantity" for name in table.header):
        seen[name] += 1
        header.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    remarks = [line.cells[0] for line in table.lines if len(line.cells) == 1 and line.indented]
    notes = " ".join([*remarks, *table.notes])
    section = ""
    for line in table.lines:
        if len(line.cells) < len(header):
            section = section if line.indented else line.cells[0]
            continue
        cells = (
            "" if cell == UNDEFINED and column not in table.left else cell for column, cell in enumerate(line.cells)
        )
        row_warning = warning or "NOT CONVERGED" * line.failed
        record = {"section": section}
        for name, cell in zip(header, cells, strict=True):
            record |= _limits(name, cell)
        yield record | {"warning": row_warning, "table": table.title, "notes": notes}
        notes = ""
