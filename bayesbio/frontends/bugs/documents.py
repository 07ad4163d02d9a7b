"""The data that a WinBUGS document holds beside its program."""

import re

from ...data import Dataset
from ...data.bugs_text import read_bugs_or_r
from .syntax import program_span

_COMMENTED_HEADING = re.compile(r"(?im)^[ \t]*+#++[# \t]*+(data(?=[#: \t]*+$)|inits?\b|initial\b|starting values).*")
_DATA_HEADING = re.compile(r"(?im)^[ \t]*+data\b")


def attached_data(text: str, source: str) -> Dataset | None:
    """What stands under a heading "Data". Without one, initial values could be taken for observations."""
    start, end = program_span(text)
    around = _COMMENTED_HEADING.sub(r"\1", text[:start] + _line_breaks(text[start:end]) + text[end:])
    if (heading := _DATA_HEADING.search(around)) is None:
        return None
    dataset = read_bugs_or_r(
        _line_breaks(around[: heading.start()]) + around[heading.start() :], source, or_inits=False
    )
    return dataset or None


def _line_breaks(text: str) -> str:
    """So that an error still gives the line in the file."""
    return "\n" * text.count("\n")
