"""Cells to labelled codes: groups, and outcomes with two levels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, time
from decimal import Decimal

import numpy as np

from bayesbio.data.dataset import Column, quoted, tidy
from bayesbio.data.numbers import (
    LOGICAL,
    MISSING_LABELS,
    MISSING_NUMBERS,
    distinct,
    first_position,
    in_use,
    is_missing,
    readings,
    to_numbers,
)
from bayesbio.model.inputs import Array

# The words for 0 and for 1.
_OUTCOME_WORDS = (
    ("no", "yes"),
    ("n", "y"),
    ("false", "true"),
    ("absent", "present"),
    ("negative", "positive"),
    ("failure", "success"),
    ("alive", "dead"),
    ("survived", "died"),
    ("censored", "event"),
    ("control", "case"),
)
_NUMERAL = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]{1,4})?")
_WHOLE = re.compile(r"(-?[0-9]+)\.0")


def to_groups(column: Column, known: Sequence[str] = ()) -> tuple[Array, tuple[str, ...]]:
    """Each cell's position in the labels, and the labels: the known ones, then the others in natural order."""
    spelled, codes = _spell(column, MISSING_LABELS if column.untyped else frozenset({""}), known)
    if absent := [code for code, label in spelled.items() if label is None]:
        spellings = " (an empty cell, NA or .)" if column.untyped else ""
        raise column.error(f"the group label is missing{spellings}.", first_position(codes, absent))
    labels = tuple(dict.fromkeys([*known, *_in_order(column, spelled)]))
    return _recode(column, spelled, codes, {label: code for code, label in enumerate(labels)}), labels


def spelled_out(column: Column) -> list[str | None]:
    """Each cell's label, or None."""
    spelled, codes = _spell(column, MISSING_LABELS, ())
    return [spelled[code] for code in codes.tolist()]


def holds_labels(column: Column) -> bool:
    """Whether its author made it a factor, or none of its cells is a number. One slip among numbers is no label."""
    if column.categories is None and column.cells.dtype.kind in "biuf" and not column.value_labels:
        return False
    cells, codes = distinct(column)
    used = [cells[code] for code in in_use(codes) if not is_missing(cells[code], MISSING_NUMBERS)]
    if column.value_labels:
        return all(cell in column.value_labels for cell in used)
    words = (isinstance(cell, str) and not readings(cell) and cell.strip().lower() not in LOGICAL for cell in used)
    return bool(used) and (column.ordered or all(words))


def lookalikes(labels: Sequence[str]) -> tuple[str, str] | None:
    """Two labels that may be one, typed in two ways. They are not merged: the genotypes Aa and AA differ."""
    seen: dict[str, str] = {}
    for label in labels:
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        if seen.setdefault(plain, label) != label:
            return seen[plain], label
    return None


def to_binary(column: Column, known: Sequence[str] = ()) -> tuple[Array, tuple[str, ...]]:
    """Zeros and ones, with the two levels if the outcome is text. Numbers pass as they are."""
    if column.categories is None and column.cells.dtype.kind in "iuf":
        numbers = to_numbers(column)
        used = set(np.unique(numbers[~np.isnan(numbers)]).tolist())
        if used <= {0, 1} or not used <= column.value_labels.keys():
            return numbers, ()
    spelled, codes = _spell(column, MISSING_NUMBERS, known)
    found = _in_order(column, spelled)
    if not known and {label.casefold() for label in found} <= {"true", "false"}:
        return to_numbers(column), ()
    if not set(found) & set(known) and (not found or any(readings(label) for label in found)):
        return to_numbers(column), ()
    levels = tuple(known) or _levels(column, spelled, codes, found)
    coding = {label.casefold(): code for code, label in enumerate(levels)}
    if strangers := [code for code, label in spelled.items() if label and label.casefold() not in coding]:
        position = first_position(codes, strangers)
        message = f"{quoted(spelled[codes[position]])} is neither of the outcome's levels, {quoted(levels[0])} and"
        raise column.error(f"{message} {quoted(levels[1])}.", position)
    return _recode(column, spelled, codes, {label: coding[label.casefold()] for label in found}), levels


def _levels(column: Column, spelled: dict[int, str | None], codes: Array, found: list[str]) -> tuple[str, ...]:
    """The labels for 0 and for 1. Of more than two, the commonest, so that the error points at the odd one."""
    counts = np.bincount(codes)
    frequency: Counter[str] = Counter()
    for code, label in spelled.items():
        if label:
            frequency[label.casefold()] += counts[code]
    common = dict(frequency.most_common(2))
    spelling = {label.casefold(): label for label in reversed(found)}
    levels = sorted((spelling[word] for word in common), key=found.index)
    if len(levels) == 1 and column.ordered:
        declared = [_text(cell) for cell in column.categories or column.value_labels.values()]
        if len({label.casefold() for label in declared}) == len(declared) == 2:
            levels = declared
    for words in _OUTCOME_WORDS:
        if {label.casefold() for label in levels} <= set(words):
            return tuple(spelling.get(word, word) for word in words)
    if len(levels) == 1:
        raise column.error(f"every value is {quoted(levels[0])}, which could stand for 0 or for 1. Code it as 0 or 1.")
    return tuple(levels)


def _spell(column: Column, missing: frozenset[str], known: Sequence[str]) -> tuple[dict[int, str | None], Array]:
    """The label of each different cell in use, None if it is missing, and the key of every cell."""
    cells, codes = distinct(column)
    used = in_use(codes)
    labels = {code: _text(cells[code]) for code in used if not is_missing(cells[code], missing)}
    if column.value_labels:
        shown = {code: tidy(column.value_labels.get(cells[code], "")) or label for code, label in labels.items()}
        uses = Counter(shown.values())
        labels = {code: text if uses[text] == 1 else f"{text} ({labels[code]})" for code, text in shown.items()}
    if column.decimal == "," and all(_NUMERAL.fullmatch(label.replace(",", ".")) for label in labels.values()):
        labels = _respell(labels, {label: label.replace(",", ".") for label in labels.values()}, known)
    if all(_NUMERAL.fullmatch(label) for label in labels.values()):
        whole = {label: match[1] for label in labels.values() if (match := _WHOLE.fullmatch(label))}
        labels = _respell(labels, whole, known)
    return {code: labels.get(code) for code in used}, codes


def _respell(labels: dict[int, str], changes: dict[str, str], known: Sequence[str]) -> dict[int, str]:
    """Apply the changes that merge no two labels and lose no known one."""
    taken, kept = set(labels.values()), set(known)
    safe = {old: new for old, new in changes.items() if new not in taken and old not in kept}
    return {code: safe.get(label, label) for code, label in labels.items()}


def _text(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        return str(cell + 0).removesuffix(".0")  # adding 0 turns -0.0 into 0.0
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return tidy(str(cell))


def _in_order(column: Column, spelled: dict[int, str | None]) -> list[str]:
    labels = list(dict.fromkeys(label for label in spelled.values() if label is not None))
    if column.ordered:
        return labels
    if all(_NUMERAL.fullmatch(label) for label in labels):
        return sorted(labels, key=lambda label: (Decimal(label), label))
    return sorted(labels, key=_natural_key)


def _natural_key(label: str) -> tuple[list[str | Decimal], str]:
    """Alphabetical whatever the case, with runs of digits by value: p2 comes before p10."""
    parts = re.split(r"([0-9]+)", label.casefold())
    return [Decimal(part) if position % 2 else part for position, part in enumerate(parts)], label


def _recode(column: Column, spelled: dict[int, str | None], codes: Array, coding: dict[str, int]) -> Array:
    table = np.full(max(spelled, default=0) + 1, np.nan)
    table[list(spelled)] = [np.nan if label is None else coding[label] for label in spelled.values()]
    recoded: Array = table[codes].reshape(column.cells.shape)
    return recoded
