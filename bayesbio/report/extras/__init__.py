"""Tables that appear only on request. Each module here is an `Extra`, named as its option and its key in the JSON."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, Protocol, cast

from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ..blocks import Block, Text
from ..labels import Labels
from .questions import answer_record

NAMES = ("mode", "contour", "bayes_factor", "diagnostics", "hierarchy", "criteria", "influence", "predictive_check")


class Extra(Protocol):
    """`arguments` are the texts given with the option: none for a flag."""

    def check(self, problem: Problem, arguments: Sequence[str]) -> None:
        """Refuse what can be refused before any sampling. A module may leave this out."""

    def record(self, fit: Posterior, arguments: Sequence[str]) -> Any: ...

    def blocks(self, labels: Labels, arguments: Sequence[str]) -> Sequence[Block]: ...


def extra(name: str) -> Extra:
    return cast(Extra, import_module(f".{name}", __name__))


def extra_blocks(labels: Labels) -> list[Block]:
    """If a table cannot be computed, the reason takes its place and the other tables are still shown."""
    blocks: list[Block] = []
    for name, texts in labels.findings.extras.items():
        try:
            blocks.extend(extra(name).blocks(labels, texts))
        except InputError as error:
            blocks.append(Text(f"No table for --{name.replace('_', '-')}: {error}", "caution"))
    return blocks


def extra_records(fit: Posterior, extras: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    return answer_record(list(extras), lambda name: extra(name).record(fit, extras[name]))
