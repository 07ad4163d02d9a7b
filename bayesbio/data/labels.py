"""Cells to labelled codes: groups, and outcomes with two levels."""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, time
from decimal import Decimal

import numpy as np

from bayesbio.data.dataset import UNSAVED_FORMULA, Column, quoted, tidy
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
from bayesbio.numerics.arrays import Array

# The words for 0 and for 1.
_OUTCOME_WORDS = (
    ("no", "yes"),
    ("n", "y"),
    ("false", "true"),
    ("absent", "present"),
    ("negative", "positive"),
    ("null", "present"),
    ("null", "positive"),
    ("null", "non-null"),
    ("failure", "success"),
    ("alive", "dead"),
    ("survived", "died"),
    ("censored", "event"),
    ("control", "case"),
)
_NUMERAL = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]{1,4})?")
_WHOLE = re.compile(r"(-?[0-9]+)\.0")
# White space, and characters of no width. One space between digits is kept: 1 12 is not 11 2.
_SPACING = re.compile(r"(?<![0-9])\s|\s(?![0-9])|[\u00ad\u200b-\u200f\u2060\ufeff]")
# Excel's errors in its several languages, such as #REF! and #NAME?, a column too narrow to show, and LibreOffice's.
_SPREADSHEET_ERROR = re.compile(
    r"#[¡¿]?[^\W\d_][\w/ .]*[!?]|#(?:N/[ABD]|NV|I/T|YOK|Н/Д|HIÁNYZIK|NENÍ_K_DISPOZICI|GETTING_DATA)"  # noqa: RUF001
    rf"|#{{4,}}|Err:[0-9]{{3}}|{UNSAVED_FORMULA}"
)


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


def is_logical(column: Column) -> bool:
    """Whether every cell that is not missing is true or false."""
    if column.logical or (column.categories is None and column.cells.dtype.kind in "biuf"):
        return column.logical or column.cells.dtype.kind == "b"
    cells = column.cells.flat if column.categories is None else column.categories
    return all(str(cell).strip().lower() in LOGICAL or is_missing(cell, MISSING_NUMBERS) for cell in cells)


def refuse_lookalikes(column: Column, codes: Array, labels: Sequence[str], known: Sequence[str], name: str) -> None:
    """Two labels may be one, typed in two ways. They cannot be merged unasked: the genotypes Aa and AA differ."""
    if lookalikes(known) or (pair := lookalikes(labels)) is None:  # the fitted labels were said to be distinct
        return
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(labels))
    rarer, commoner = sorted(pair, key=lambda code: (code < len(known), counts[code]))
    raise column.error(
        f"{quoted(labels[rarer])} differs from {quoted(labels[commoner])} only by letter case, spacing or a final "
        "stop. If they are one group, spell them alike. If they are different groups, fit with "
        f"--distinct {shlex.quote(name)}, or distinct={name!r} in Python.",
        first_position(codes.ravel(), [rarer]),
    )


def lookalikes(labels: Sequence[str]) -> tuple[int, int] | None:
    """The positions of two labels that differ only by letter case, spacing or a final stop."""
    seen: dict[str, int] = {}
    for code, label in enumerate(labels):
        plain = _SPACING.sub("", unicodedata.normalize("NFKC", label).casefold()).rstrip(".")
        if (first := seen.setdefault(plain or label, code)) != code:
            return first, code
    return None


def refuse_doubtful_labels(column: Column, codes: Array, labels: Sequence[str], name: str) -> None:
    """For a column that nobody has called a factor: N/A, or a database's NULL among small letters, may be missing."""
    doubtful = {"N/A", "n/a", "na"} | (set() if all(label == label.upper() for label in labels) else {"NULL"})
    if column.untyped and (doubtful_codes := [code for code, label in enumerate(labels) if label in doubtful]):
        position = first_position(codes.ravel(), doubtful_codes)
        raise column.error(
            f"{quoted(labels[int(codes.flat[position])])} could be a missing value or a group. If it is missing, "
            f"remove the row. If it is a group, write C({name}) in the formula.",
            position,
        )


def to_binary(column: Column, known: Sequence[str] = ()) -> tuple[Array, tuple[str, ...]]:
    """Zeros and ones, with the two levels if the outcome is text. Numbers pass as they are."""
    if column.categories is None and column.cells.dtype.kind in "iuf":
        numbers = to_numbers(column)
        used = set(np.unique(numbers[~np.isnan(numbers)]).tolist())
        if used <= {0, 1} or not used <= column.value_labels.keys():
            return numbers, ()
    spelled, codes = _spell(column, _missing_outcomes(column, known), known)
    labels = _in_order(column, spelled)
    if not known and {label.casefold() for label in labels} <= {"true", "false"}:
        return to_numbers(column), ()
    if not set(labels) & set(known) and (not labels or any(readings(label) for label in labels)):
        return to_numbers(column), ()
    levels = tuple(known) or _levels(column, spelled, codes, labels)
    coding = {label.casefold(): code for code, label in enumerate(levels)}
    if unknown_codes := [code for code, label in spelled.items() if label and label.casefold() not in coding]:
        position = first_position(codes, unknown_codes)
        message = f"{quoted(spelled[codes[position]])} is neither of the outcome's levels, {quoted(levels[0])} and"
        raise column.error(f"{message} {quoted(levels[1])}.", position)
    return _recode(column, spelled, codes, {label: coding[label.casefold()] for label in labels}), levels


def _missing_outcomes(column: Column, known: Sequence[str]) -> frozenset[str]:
    """Beside two levels null is a database's missing value, but beside one it is the other level, as in a genotype."""
    nulls = {"null", "NULL"}
    if known:
        return MISSING_NUMBERS - nulls if "null" in map(str.casefold, known) else MISSING_NUMBERS
    cells, codes = distinct(column)
    texts = {code: _text(cells[code]) for code in in_use(codes) if not is_missing(cells[code], MISSING_NUMBERS - nulls)}
    others = {text.casefold() for text in texts.values() if text not in nulls}
    null_codes = [code for code, text in texts.items() if text in nulls]
    if not null_codes or len(others) != 1 or readings(other := others.pop()) or other in LOGICAL:
        return MISSING_NUMBERS
    if ("null", other) not in _OUTCOME_WORDS:
        message = f"beside {quoted(other)}, 'null' could be missing or the other level. Code the outcome as 0, 1 or NA."
        raise column.error(message, first_position(codes, null_codes))
    return MISSING_NUMBERS - nulls


def _levels(column: Column, spelled: dict[int, str | None], codes: Array, labels: list[str]) -> tuple[str, ...]:
    """The labels for 0 and for 1. Of more than two, the commonest, so that the error points at the odd one."""
    counts = np.bincount(codes)
    frequency: Counter[str] = Counter()
    for code, label in spelled.items():
        if label:
            frequency[label.casefold()] += counts[code]
    common = dict(frequency.most_common(2))
    spelling = {label.casefold(): label for label in reversed(labels)}
    levels = sorted((spelling[word] for word in common), key=labels.index)
    if len(levels) == 1 and column.ordered:
        declared = [_text(cell) for cell in column.categories or column.value_labels.values()]
        if len({label.casefold() for label in declared}) == len(declared) == 2:
            levels = declared
    for words in _OUTCOME_WORDS:
        if {label.casefold() for label in levels} <= set(words):
            return tuple(spelling.get(word, word) for word in words)
    if len(levels) == 1 or lookalikes(levels):
        raise column.error(f"every value is {quoted(levels[0])}, which could stand for 0 or for 1. Code it as 0 or 1.")
    return tuple(levels)


def _spell(column: Column, missing: frozenset[str], known: Sequence[str]) -> tuple[dict[int, str | None], Array]:
    """The label of each different cell in use, None if it is missing, and the key of every cell."""
    cells, codes = distinct(column)
    used = in_use(codes)
    labels = {code: _text(cells[code]) for code in used if not is_missing(cells[code], missing)}
    if errors := [code for code, label in labels.items() if _SPREADSHEET_ERROR.fullmatch(label)]:
        position = first_position(codes, errors)
        message = f"{quoted(labels[codes[position]])} is a spreadsheet's error, so the label is missing. Mend the cell."
        raise column.error(message, position)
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
    taken = set(labels.values())
    kept = set(known)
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
