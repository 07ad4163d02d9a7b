"""The installed cases: ours and anyone else's, through the entry-point group `bayesbio.cases`."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from ..errors import InputError, unknown
from .case import Case


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="bayesbio.cases")}


def case_names() -> list[str]:
    """The names of the installed cases. No case is imported."""
    return list(_entry_points())


def find_case(name: str) -> Case:
    if name not in _entry_points():
        raise unknown("case", name, _entry_points())
    case = _entry_points()[name].load()
    if not isinstance(case, Case):
        raise InputError(f"The entry point {_entry_points()[name].value} is not a bayesbio.Case.")
    return case
