"""The elements that a user names, as the summary spells them. An unknown one is refused."""

from collections.abc import Sequence

from ..errors import InputError
from ..inference.problem import Problem
from ..inference.quantities import element_keys, find_element
from ..model.keys import ElementKey


def tidy_key(problem: Problem, key: str) -> str:
    name, place = find_element(problem.bound, key)
    return element_keys(problem.bound, name)[place]


def named_keys(problem: Problem, names: Sequence[str]) -> list[str]:
    """Of whole quantities and of single elements, each once."""
    if not_text := [name for name in names if not isinstance(name, str)]:
        raise InputError(f"Give each quantity by its name, as an argument of its own; not {not_text[0]!r}.")
    keys_by_name = (
        [tidy_key(problem, name)] if ElementKey(name).has_subscript else element_keys(problem.bound, name)
        for name in names
    )
    return list(dict.fromkeys(key for keys in keys_by_name for key in keys))
