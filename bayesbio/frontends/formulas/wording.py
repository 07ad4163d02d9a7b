"""Each column of a design in words, such as "arm (high vs placebo)" or "age, where sex = F"."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...model.builder.term import Term
from ...model.ir.statements import ROW
from .syntax import Node

TIMES = " \N{MULTIPLICATION SIGN} "


@dataclass(frozen=True)
class Phrases:
    """What each position along one dimension of a term stands for."""

    texts: tuple[str, ...]
    selects_rows: bool = False  # it picks out a level or a cell, and compares it with none


def plain(node: Node) -> str:
    """A variable without the marks that only the formula needs."""
    return str(node.parts[0] if node.calls("I") and node.parts else node).replace("`", "")


def _compared(parts: Mapping[Node, Term], phrases: Mapping[str, Phrases]) -> dict[Node, str | None]:
    """The variables that vary within a coefficient's rows, each with the dimension of its columns if it has one."""
    dims = {node: next((dim for dim in part.dims if dim != ROW), None) for node, part in parts.items()}
    return {node: dim for node, dim in dims.items() if dim is None or not phrases[dim].selects_rows}


def is_interaction(parts: Mapping[Node, Term], phrases: Mapping[str, Phrases]) -> bool:
    return len(_compared(parts, phrases)) > 1


def column_labels(parts: Mapping[Node, Term], dims: Sequence[str], phrases: Mapping[str, Phrases]) -> tuple[str, ...]:
    """For the product of `parts`, whose columns run over `dims`."""
    compared = _compared(parts, phrases)
    labels = []
    for texts in itertools.product(*(phrases[dim].texts for dim in dims)):
        at = dict(zip(dims, texts, strict=True))
        effect = TIMES.join(plain(node) if dim is None else at[dim] for node, dim in compared.items())
        rows = " and ".join(text for dim, text in at.items() if phrases[dim].selects_rows)
        labels.append(", where ".join(filter(None, (effect, rows))))
    return tuple(labels)
