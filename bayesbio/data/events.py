"""Cells to the event indicator of a survival time: 1 for an event, and 0 for a censored time.

Only the words decide. Neither the order of the labels nor the codes behind them do: SPSS files often have 1 for
dead and 2 for alive, where R reads 2 as the event.
"""

import re

import numpy as np

from bayesbio.data.dataset import Column, quoted
from bayesbio.data.labels import spelled_out
from bayesbio.data.numbers import MISSING_NUMBERS, readings, to_numbers
from bayesbio.numerics.arrays import Array

# Two of these kinds in one column may be competing risks, of which the user has to choose.
_KINDS_OF_EVENT = (
    {"dead", "died", "death", "deceased", "expired"},
    {"relapse", "relapsed", "recurred", "recurrence", "progressed", "progression"},
    {"true", "t", "yes", "y", "event", "failed", "failure", "uncensored", "observed"},
)
_CENSORED = """
    false f no n none censored censor censoring alive living survived surviving survivor remission
    rightcensored losttofollowup
"""
_MEANINGS = dict.fromkeys(set().union(*_KINDS_OF_EVENT), 1.0) | dict.fromkeys(_CENSORED.split(), 0.0)


def _word(label: str) -> str:
    return re.sub(r"^[01]\s*[:=]|[\s._-]", "", label.casefold())  # some registries write 1:DECEASED


def _meaning(label: str) -> float | None:
    word = _word(label)
    if (negated := re.fullmatch(r"(?:not?|non)(.{4,})|(.+)free", word)) and word not in _MEANINGS:
        meaning = _MEANINGS.get(negated[1] or negated[2])
        return None if meaning is None else 1 - meaning
    return _MEANINGS.get(word)


def to_events(column: Column, name: str) -> tuple[Array, str]:
    """The indicator, and a note on how any words were read."""
    if column.categories is None and column.cells.dtype.kind in "biuf" and not column.value_labels:
        return to_numbers(column), ""
    cells = [None if label in MISSING_NUMBERS else label for label in spelled_out(column)]
    meanings = {label: _meaning(label) for label in cells if label is not None}
    if all(readings(label) or label.casefold() in ("true", "false") for label in meanings):
        return to_numbers(column), ""
    events = np.array([meanings.get(label or "") for label in cells], float).reshape(column.cells.shape)
    words = [label for label in meanings if not readings(label)]
    if column.value_labels and np.isin((codes := to_numbers(column))[~np.isnan(codes)], (0, 1)).all():
        if (events == 1 - codes).any():
            event = next((label for label in words if meanings[label] == 1), "...")
            raise column.error(
                f"1 should stand for an event and 0 for a censored time, but the labels say otherwise: "
                f"{', '.join(f'{code:g} is {quoted(label)}' for code, label in column.value_labels.items())}. "
                f'Name the event, as in Surv(time, {name} == "{event}").'
            )
        return codes, ""
    unclear = [label for label, meaning in meanings.items() if meaning is None]
    if sum(not kind.isdisjoint(map(_word, words)) for kind in _KINDS_OF_EVENT) > 1:
        unclear += [label for label in words if meanings[label] == 1]
    if unclear:
        example = next((label for label in words if meanings[label] == 1), "...")
        raise column.error(
            f"{quoted(unclear[0])} could mean an event or a censored time. The labels are "
            f'{", ".join(map(quoted, list(meanings)[:6]))}. Name the event, as in Surv(time, {name} == "{example}").',
            cells.index(unclear[0]),
        )
    of_events, of_others = ([quoted(label) for label in meanings if meanings[label] == code] for code in (1, 0))
    parts = [
        f"{' or '.join(labels)} is {what}"
        for labels, what in ((of_events, "an event"), (of_others, "censored"))
        if labels
    ]
    return events, f"{name}: {', and '.join(parts)}."
