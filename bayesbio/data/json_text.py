"""JSON: Stan's layout of one object of names, or a list of records."""

import json
from typing import Any

from bayesbio.data.dataset import Dataset
from bayesbio.data.limits import MAX_DEPTH
from bayesbio.data.objects import from_mapping
from bayesbio.errors import InputError


def read_json(text: str, source: str) -> Dataset:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for name, value in pairs:
            if members.setdefault(name, value) is not value and members[name] != value:
                raise InputError(f"{source}: '{name}' is given twice, with different values.")
        return members

    try:
        content = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}, character {error.colno}: not JSON. {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{source}: the data are nested more than {MAX_DEPTH} deep.") from None
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{source}: a number has thousands of digits.") from None
    if isinstance(content, dict):
        return from_mapping(content, source)
    if isinstance(content, list) and content and all(isinstance(record, dict) for record in content):
        names = dict.fromkeys(name for record in content for name in record)
        if len(names) * len(content) > max(len(text), 10**6):
            raise InputError(f"{source}: the records have too few names in common to be the rows of a table.")
        table = from_mapping({name: [record.get(name) for record in content] for name in names}, source)
        return Dataset(source, table.columns, rows=len(content))
    raise InputError(f'{source}: expected names with their values, as in {{"n": 2, "y": [0, 1]}}, or a list of rows.')
