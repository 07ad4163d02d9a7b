"""A declaration as JSON text, and back. Reading builds only the IR's own classes and runs no code."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from ...errors import InputError
from .annotations import Annotation, Regression
from .expressions import Call, Const, Index, Label, Loop, Over, Pick, Ref, Size, Table, Value
from .statements import Car, CensoredTime, Declaration, Define, Distribution, Draw, Expansion, Factor, Variable

_NODES = (Const, Table, Index, Size, Label, Ref, Value, Call, Loop, Over, Pick)
_STATEMENTS = (Define, Factor, Draw, Car, CensoredTime, Distribution, Expansion)
_CLASSES = {cls.__name__: cls for cls in (*_NODES, *_STATEMENTS, Annotation, Regression, Variable, Declaration)}


def to_json(declaration: Declaration) -> str:
    return json.dumps(_encode(declaration), allow_nan=False)


def from_json(text: str) -> Declaration:
    try:
        declaration = _decode(json.loads(text))
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"This is not a model in bayesbio's JSON form ({error!r}).") from None
    if not isinstance(declaration, Declaration):
        raise InputError("This is not a model in bayesbio's JSON form.")
    return declaration


def _encode(value: Any) -> Any:
    if is_dataclass(value):
        return {"is": type(value).__name__} | {part.name: _encode(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, Mapping):
        return {"is": "mapping", "items": [[key, _encode(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"is": "float", "text": str(value)}
    return value


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item) for item in value)
    if not isinstance(value, dict):
        return value
    if value["is"] == "mapping":
        return {key: _decode(item) for key, item in value["items"]}
    if value["is"] == "float":
        return float(value["text"])
    return _CLASSES[value["is"]](**{key: _decode(item) for key, item in value.items() if key != "is"})
