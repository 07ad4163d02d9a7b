"""Stopping rules: conditions on posterior probabilities, such as `harm: P(theta > 0.12) > 0.95`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..frontends.queries import parse_event
from ..model.evaluation.evaluator import Evaluator
from ..model.ir.expressions import Const, Expr, names_read, walk
from ..numerics.arrays import Array

EXAMPLE = 'An example is "P(theta > 0.12) > 0.95".'


@dataclass(frozen=True)
class Rule:
    name: str  # empty if the user gave none
    text: str
    events: dict[str, Expr]  # by their text
    condition: Expr  # of P0, P1 and so on: the probabilities of the events

    @property
    def title(self) -> str:
        return f"{self.name}: {self.text}" if self.name else self.text

    def met(self, probabilities: Sequence[Array | float]) -> Array:
        # Rounding error must not decide a probability that by symmetry equals its threshold.
        named = {f"P{number}": np.round(value, 10) for number, value in enumerate(probabilities)}
        with np.errstate(all="ignore"):
            return np.asarray(Evaluator({}).on_arrays(self.condition, named) != 0)


def parse_rule(given: str) -> Rule:
    if not isinstance(given, str):
        raise InputError(f"A rule is text, not {given!r}. {EXAMPLE}")
    named = re.fullmatch(r"\s*(\w[\w -]*):(.*)", given, re.DOTALL)
    name, text = (named[1].strip(), named[2].strip()) if named else ("", given.strip())
    events = dict[str, Expr]()
    condition_text = ""
    rest = text
    while opening := re.search(r"\bPr?\s*\(", rest):
        depths = np.cumsum([(letter == "(") - (letter == ")") for letter in rest[opening.end() :]])
        if not (depths < 0).any():
            raise InputError(f'The rule "{text}" has a bracket that is not closed.')
        end = opening.end() + int((depths < 0).argmax())
        event_text = rest[opening.end() : end].strip()
        events[event_text] = parse_event(event_text)
        condition_text = f"{condition_text}{rest[: opening.start()]}P{list(events).index(event_text)}"
        rest = rest[end + 1 :]
    try:
        condition = parse_event(condition_text + rest)
    except InputError:
        condition = None
    if not events or condition is None or names_read(condition) != {f"P{number}" for number in range(len(events))}:
        raise InputError(f'The rule "{text}" must compare posterior probabilities with numbers. {EXAMPLE}')
    if any(isinstance(node, Const) and not 0 <= node.value <= 1 for node in walk(condition)):
        raise InputError(f'The rule "{text}" compares a probability with a number that is not from 0 to 1.')
    return Rule(name, text, events, condition)


def keys_read(rules: Sequence[Rule]) -> list[str]:
    return sorted(names_read(*(event for rule in rules for event in rule.events.values())))
