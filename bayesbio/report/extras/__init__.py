"""Tables that appear only on request. Each module here is an `Extra`, named as its option and its key in the JSON."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol, cast

from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ..blocks import Block
from ..labels import Labels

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
    return [block for name, texts in labels.findings.extras.items() for block in extra(name).blocks(labels, texts)]
