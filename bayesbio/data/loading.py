"""From sources and a model's needs to its inputs."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesbio.data.dataset import Column, Dataset, Wanted, counted, fold, quoted, tidy
from bayesbio.data.events import to_events
from bayesbio.data.labels import (
    holds_labels,
    is_logical,
    refuse_doubtful_labels,
    refuse_lookalikes,
    to_binary,
    to_groups,
)
from bayesbio.data.map_order import ordered_by_rows
from bayesbio.data.numbers import to_numbers
from bayesbio.data.objects import from_value
from bayesbio.data.rectangular import join_matrices
from bayesbio.data.sources import Source, read
from bayesbio.errors import InputError, unknown
from bayesbio.model.inputs import ROW_LABELS, Inputs, Need
from bayesbio.model.ir.statements import ROW
from bayesbio.numerics.arrays import Array


@dataclass(frozen=True)
class Loaded:
    """The data that `load` found for a model, and an account of how it found them.

    Attributes
    ----------
    inputs : Inputs
        The numbers and group labels, under the model's names.
    description : str
        One line on the sources, their rows, the columns used and the missing values.
    notes : tuple of str
        What was decided on the user's behalf, such as the coding of a text outcome.
    used : mapping of str to sequence of Column
        The columns that feed each name.
    unused : sequence of Column
        The columns that feed no name.
    map_mismatch : str
        Why the areas of a map cannot be matched to the rows by position. It is empty if they can.

    Examples
    --------
    >>> from bayesbio.data import load
    >>> model = bb.formula("sbp ~ age")
    >>> loaded = load([{"sbp": [118, None], "age": [35, 50], "id": [1, 2]}], model.needs())
    >>> loaded.description
    'the given values: using age, sbp; missing values: 1 in sbp'
    >>> [column.name for column in loaded.unused]
    ['id']
    """

    inputs: Inputs
    description: str
    notes: tuple[str, ...]
    used: Mapping[str, Sequence[Column]]
    unused: Sequence[Column]
    map_mismatch: str


def load(
    sources: Sequence[Source],
    needs: Sequence[Need],
    *,
    columns: Mapping[str, str] = {},
    overrides: Mapping[str, object] = {},
    levels: Mapping[str, tuple[str, ...]] = {},
    fallback: Source | None = None,
    distinct: Collection[str] = (),
) -> Loaded:
    """Find the data that a model needs, and convert them to numbers. `bb.fit` calls this for you.

    Parameters
    ----------
    sources : sequence of path, DataFrame or mapping
        Where to look.
    needs : sequence of Need
        What to look for, from `Model.needs`.
    columns : mapping of str to str, optional
        The column that feeds each of the model's names, where the two differ.
    overrides : mapping, optional
        Values that replace those in the sources.
    levels : mapping of str to tuple of str, optional
        The group labels of an earlier fit, which keep their codes.
    fallback : path, DataFrame or mapping, optional
        One more source, which is used unless the others have any of its names.
    distinct : collection of str, optional
        The columns whose labels may differ only by letter case, spacing or a final stop. Elsewhere such labels are
        refused as likely typing errors.

    Returns
    -------
    Loaded
        The model's inputs, with an account of how they were found.

    Examples
    --------
    >>> from bayesbio.data import load
    >>> model = bb.formula("sbp ~ age")
    >>> loaded = load([{"pressure": [118, 131], "age": [35, 50]}], model.needs(), columns={"sbp": "pressure"})
    >>> loaded.inputs.values["sbp"].tolist()
    [118.0, 131.0]
    """
    names = [need.name for need in needs]
    if ROW_LABELS in names:  # which the user calls row
        columns = {ROW_LABELS: ROW} | {ROW_LABELS if name == ROW else name: column for name, column in columns.items()}
        overrides = {ROW_LABELS if name == ROW else name: value for name, value in overrides.items()}
    for name in (*columns, *overrides):
        if name not in names:
            raise unknown("data name", name, names)
    sought = {name: tidy(columns.get(name, name)) for name in names}
    wanted = Wanted(
        frozenset(map(fold, sought.values())),
        frozenset(fold(sought[need.name]) for need in needs if need.kind == "group" or need.name in levels),
    )
    datasets = [read(source, wanted) for source in sources]
    if fallback is not None:
        fallback_dataset = read(fallback, wanted)
        datasets += [fallback_dataset] * all(set(fallback_dataset).isdisjoint(dataset) for dataset in datasets)
    known_names = [*names, *levels, *(name for dataset in datasets for name in dataset)]
    if unknown_names := [name for name in distinct if fold(name) not in map(fold, known_names)]:
        raise unknown("column with distinct labels", unknown_names[0], known_names)
    distinct = set(map(fold, distinct))
    datasets, map_mismatch = ordered_by_rows(datasets, wanted)
    available = _Available(datasets, claimed=set(sought.values()))
    notes = [note for dataset in datasets for note in dataset.notes]
    values: dict[str, Array] = {}
    labels: dict[str, tuple[str, ...]] = {}
    used: dict[str, list[Column]] = {}
    for need in needs:
        name = need.name
        known = levels.get(need.name, ())
        if name in overrides:
            matches = [_override(need, overrides[name], known)]
        elif not (matches := available.find(sought[name], need.exact_case)):
            if need.required or (name in columns and sought[name] != ROW):
                raise _missing_data_error(ROW if name == ROW_LABELS else name, sought[name], datasets)
            notes += available.near_misses(name)
            continue
        if taken_for_labels := need.kind == "either" and holds_labels(matches[0]):
            need = replace(need, kind="group")
            name = ROW_LABELS if name == ROW else name
        used[name] = matches
        matches = join_matrices(matches)
        values[name], column_labels = _convert_if_consistent(need, matches, known)
        if taken_for_labels and not known:
            refuse_doubtful_labels(matches[0], values[name], column_labels, name.strip("`"))
        if need.kind == "group" and distinct.isdisjoint((fold(name), fold(matches[0].name))):
            refuse_lookalikes(matches[0], values[name], column_labels, known, name.strip("`"))
        if column_labels or need.kind == "group":
            labels[name] = column_labels
        notes += _notes(need, matches[0], column_labels)
    factors = frozenset(name for name in labels if used[name][0].ordered)
    logical = frozenset(name for name in used.keys() - labels.keys() if is_logical(used[name][0]))
    inputs = Inputs(values, labels, factors=factors, logical=logical)
    taken = {column for matches in used.values() for column in matches}
    unused = [column for dataset in datasets for column in dataset.columns if column not in taken]
    description = _describe(datasets, used, values, overrides)
    return Loaded(inputs, description, tuple(dict.fromkeys(notes)), used, unused, map_mismatch)


class _Available:
    """The columns of all sources. One that a name claims exactly is never another name's near match."""

    def __init__(self, datasets: Sequence[Dataset], claimed: set[str]) -> None:
        self.claimed = claimed
        self.by_fold: dict[str, list[Column]] = {}
        for dataset in datasets:
            for column in dataset.columns:
                self.by_fold.setdefault(fold(column.name), []).append(column)

    def find(self, name: str, exact_case: bool) -> list[Column]:
        similar = self.by_fold.get(fold(name), [])
        exact = [column for column in similar if column.name == name]
        return exact if exact or exact_case else [column for column in similar if column.name not in self.claimed]

    def near_misses(self, name: str) -> list[str]:
        return [
            f"{column.source}: '{column.name}' is not '{name}', which therefore has no data. "
            f"If they are the same, say --column {name}={column.name}."
            for column in self.find(name, exact_case=False)
        ]


def _missing_data_error(name: str, column: str, datasets: Sequence[Dataset]) -> InputError:
    if not datasets:
        return InputError(f"The model needs data for '{name}'. Give --data FILE or --set {name}=VALUE.")
    where = " or ".join(dataset.source for dataset in datasets)
    nearest = unknown("column", column, (available for dataset in datasets for available in dataset))
    notes = "".join(f" {note}" for dataset in datasets for note in dataset.notes)
    if name in ("adj", "num"):
        notes += " A map is one more --data file."
    return InputError(f"No data for '{name}' in {where}. {nearest} --column {name}=COLUMN maps a column to it.{notes}")


def _override(need: Need, value: object, known: Sequence[str]) -> Column:
    """A value as it is, or text as typed on a command line, where commas separate the items of a list."""
    if not isinstance(value, str) or tidy(value) in known:
        return from_value(need.name, "--set", value)
    brackets = re.fullmatch(r"c?\((.*)\)|\[(.*)\]", value.strip()) if need.kind != "group" else None
    text = (brackets[1] or brackets[2] or "") if brackets else value
    if not text.strip():
        raise InputError(f"--set {need.name}= has no value. Write NA for a missing one.")
    if need.kind != "group" and re.search(r"[0-9],0[0-9]|[0-9] +[0-9]", text):
        raise InputError(
            f"--set {need.name}: {quoted(value)} could be one number or several. "
            "Write a number as 1000.05 and a list as 1,2,3."
        )
    items = text.strip().removesuffix(",").split(",")
    return from_value(need.name, "--set", items if brackets or "," in text else text)


def _takes_codes(need: Need, column: Column) -> bool:
    return need.kind == "number" and need.factor_as_codes and column.r_factor


def _is_binary(column: Column) -> bool:
    try:
        return bool(to_binary(column)[1])
    except InputError:
        return False


def _convert(need: Need, column: Column, known: Sequence[str]) -> tuple[Array, tuple[str, ...]]:
    if _takes_codes(need, column):
        return np.where(column.cells < 0, np.nan, column.cells + 1.0), ()
    if need.kind == "number":
        try:
            return to_numbers(column), ()
        except InputError:
            if need.if_binary and _is_binary(column):
                raise InputError(need.if_binary) from None
            raise
    if need.kind == "event":
        return to_events(column, need.name)[0], ()
    if need.kind == "either":
        column.require_usable()
        try:
            return to_numbers(column), ()
        except InputError as error:
            raise InputError(f"{error} If the column holds labels, write C({need.name}) in the formula.") from None
    return to_groups(column, known) if need.kind == "group" else to_binary(column, known)


def _convert_if_consistent(
    need: Need, columns: Sequence[Column], known: Sequence[str]
) -> tuple[Array, tuple[str, ...]]:
    """The value of the first column, if every other says the same."""
    first, *others = columns
    values, labels = _convert(need, first, known)
    for other in others:
        other_values, other_labels = _convert(need, other, labels)
        if other_labels not in ((), labels) or not np.array_equal(values, other_values, equal_nan=True):
            raise InputError(
                f"'{need.name}' is given twice, with different values: as '{first.name}' in {first.source} "
                f"and as '{other.name}' in {other.source}. Remove or rename one."
            )
    return values, labels


def _notes(need: Need, column: Column, labels: tuple[str, ...]) -> list[str]:
    notes = [f"{column.source}: {column.note}"] if column.note else []
    if need.kind == "event" and (reading := to_events(column, need.name)[1]):
        notes.append(reading)
    if need.kind == "binary" and labels:
        notes.append(f"{need.name}: '{labels[1]}' is coded 1 and '{labels[0]}' is coded 0.")
    if _takes_codes(need, column):
        levels = column.categories or ()
        codes = ", ".join(f"{quoted(level)} is {code}" for code, level in enumerate(levels[:6], 1))
        notes.append(
            f"{need.name} is a factor, so the model gets its codes: {codes}{', and so on' * (len(levels) > 6)}."
        )
    if column.given is not None and not column.given.all():
        index = ",".join(str(position + 1) for position in np.argwhere(~column.given)[0])
        notes.append(f"{column.source}: no column is headed {column.name}[,{index}], so its values are missing.")
    return notes


def _describe(
    datasets: Sequence[Dataset],
    used: Mapping[str, list[Column]],
    values: Mapping[str, Array],
    overrides: Mapping[str, object],
) -> str:
    parts = []
    for dataset in datasets:
        dataset_columns = set(dataset.columns)
        taken = [
            column.name if name in (column.name, f"`{column.name}`") else f"{column.name} as {name}"
            for name, columns in used.items()
            for column in columns
            if column in dataset_columns
        ]
        rows = "" if dataset.rows is None else f"{counted(dataset.rows, 'row')}, "
        parts.append(f"{dataset.source}: {rows}using {', '.join(dict.fromkeys(taken)) or 'nothing'}")
    if overrides:
        parts.append(f"set {', '.join(overrides)}")
    if not parts:
        return "no data"
    missing_counts = {name: int(np.isnan(value).sum()) for name, value in values.items()}
    missing = ", ".join(f"{count} in {name}" for name, count in missing_counts.items() if count)
    return "; ".join([*parts, f"missing values: {missing}" if missing else "no missing values"])
