"""The labels of a factor or group, as a formula refers to them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from ...errors import unknown
from ...model.ir.expressions import Label
from ...numerics.arrays import Array
from .syntax import Node


def as_numbers(labels: Sequence[str]) -> Array | None:
    with suppress(ValueError):
        return numbers if np.isfinite(numbers := np.array(labels, float)).all() else None
    return None


def level_named(node: Node, levels: Sequence[str]) -> str:
    """The label that a part of a formula names. A number finds it however either is spelt."""
    typed = str(node).replace(" ", "") if node.parts else node.value
    if node.kind != "text" and typed not in levels and (number := as_numbers([typed])) is not None:
        return next((level for level in levels if as_numbers([level]) == number), typed)
    return typed


def position_of(label: Label, labels: Mapping[str, tuple[str, ...]]) -> int:
    if label.text not in labels[label.dim]:
        raise unknown(f"level of {label.dim}", label.text, labels[label.dim])
    return labels[label.dim].index(label.text)
