"""Whose each row is, when it was measured, and which row came before it.

The order is computed inside the model, so rows may come in any order, and a prediction at new rows has its own.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ...model.builder import fn
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.inputs import Inputs
from ...model.ir.expressions import ZERO, Expr, Index, Loop, Over, Pick, Size, call, names_read
from ...model.ir.statements import ROW, Declaration, Statement
from ...numerics.arrays import Array
from .extending import random_effects, row_term

EXACT_INTEGERS = 2.0**52


def subject_of(declaration: Declaration, subject: str | None) -> str:
    """The column that labels the subjects: as named, as an earlier `with_` call took it, or the one with effects."""
    groups = [v.name for v in declaration.variables if v.role == "index" and random_effects(declaration, v.name)]
    for statement in declaration.statements:
        if statement.target.name in ("visit.is_first", "subject.is_first"):
            read = names_read(*statement.expressions())
            groups = [v.name for v in declaration.variables if v.role == "index" and v.name in read]
    if subject is None and len(groups) != 1:
        reason = f"has effects of {' and '.join(groups)}" if groups else "has no random effects to tell it by"
        raise InputError(f"Name the column that labels the subjects with subject=. The model {reason}.")
    return subject or groups[0]


def labels(model: Model, name: str) -> Term:
    if (variable := model.declaration.variable(name)) and variable.role != "index":
        raise InputError(f"{name} cannot label the subjects, because the model uses it as a number.")
    return model[name] if variable else model.index(name)


def level_times(time: str, inputs: Inputs) -> Array:
    """What the levels stand for, if time is a factor."""
    try:
        return np.array(inputs.labels[time], float)
    except ValueError:
        raise InputError(f"{time} must hold numbers to serve as the time, not {inputs.labels[time][0]!r}.") from None


def times(time: str, inputs: Inputs) -> Array:
    values = np.ravel(inputs.values[time])
    if not np.isfinite(values).all():
        raise InputError(f"{time} in row {np.isfinite(values).argmin() + 1} is missing or infinite.")
    return level_times(time, inputs)[values.astype(int)] if time in inputs.labels else values


def time_term(model: Model, time: str, inputs: Inputs | None) -> Term:
    column = model[time] if model.declaration.variable(time) else model.data(time)
    if inputs is None or time not in inputs.labels:
        return column
    return row_term(as_term(level_times(time, inputs))[column].expr)


@dataclass(frozen=True)
class Pairs:
    """Each pair of a subject's consecutive rows."""

    earlier: Array
    later: Array
    gaps: Array


def in_sequence(subject: str, time: str, inputs: Inputs) -> Pairs:
    codes, row_times = np.ravel(inputs.values[subject]).astype(int), times(time, inputs)
    if len(codes) != len(row_times):
        raise InputError(f"{time} must have one value in each of the {len(codes)} rows.")
    order = np.lexsort((row_times, codes))
    same_subject = np.diff(codes[order]) == 0
    earlier, later = order[:-1][same_subject], order[1:][same_subject]
    if not len(later):
        raise InputError(f"No {subject} has more than one row, so nothing is measured repeatedly.")
    if not (gaps := row_times[later] - row_times[earlier]).all():
        one, other = earlier[gaps.argmin()], later[gaps.argmin()]
        raise InputError(
            f"Rows {one + 1} and {other + 1} are both of {subject} {inputs.labels[subject][codes[one]]} at {time} "
            f"{row_times[one]:g}. Each {subject} may have one row at each {time}."
        )
    return Pairs(earlier, later, gaps)


def first_rows(subject: str, inputs: Inputs) -> Array:
    return np.unique(inputs.values[subject], return_index=True)[1]


def differing_row(name: str, subject: str, inputs: Inputs) -> int | None:
    """A row whose value differs from the first of its subject, if there is one. Missing values are ignored."""
    codes = np.ravel(inputs.values[subject]).astype(int)
    values = np.broadcast_to(inputs.values[name], codes.shape)
    first_values = np.full(codes.max() + 1, np.nan)
    observed = np.flatnonzero(~np.isnan(values))
    first_values[codes[observed[::-1]]] = values[observed[::-1]]
    return next(iter(observed[values[observed] != first_values[codes[observed]]].tolist()), None)


def columns(declaration: Declaration) -> list[str]:
    return [v.name for v in declaration.variables if v.dims == (ROW,) and v.role in ("data", "index", "observed")]


def refuse_changes(names: Iterable[str], subject: str, inputs: Inputs, reason: str) -> None:
    """Each of these columns must have one value for each subject."""
    for name in names:
        if name in inputs.values and (row := differing_row(name, subject, inputs)) is not None:
            label = inputs.labels[subject][int(inputs.values[subject][row])]
            raise InputError(
                f"{name} changes within {subject} {label}, in row {row + 1}. It may not, because {reason}."
            )


def _order(model: Model, name: str, key: Term) -> Term:
    """The rows by a key in whole numbers. The language can only sort, so each key carries its row as a last digit."""
    count = Term(Size(ROW))
    row = model.position()
    packed = row_term(Pick(call("sort", (key * count + row).array((ROW,))), (Index(ROW),)))
    packed = model.derive(f"{name}_key", packed, reported=False)
    return model.derive(name, packed - count * fn.floor(packed / count), reported=False)


def previous_rows(model: Model, subject: str, time: Term | None = None) -> tuple[Term, Term]:
    """Whether each row is its subject's first, and the row before it. That of a first row is itself."""
    name = "visit" if time is not None else "subject"
    if model.declaration.variable(f"{name}.previous"):
        return model[f"{name}.is_first"], model[f"{name}.previous"]
    key = subject_code = row_term(labels(model, subject).expr)
    if time is not None:
        steps = fn.floor(EXACT_INTEGERS / (Term(Size(ROW)) * Term(Size(subject))))
        elapsed = time - fn.min(time)
        key = subject_code * steps + fn.floor((steps - 1) * elapsed / fn.maximum(fn.max(elapsed), 1e-300))
    order = _order(model, f"{name}.order", key)
    rank = _order(model, f"{name}.place", order)
    preceding = order[fn.maximum(rank - 1, 0)]
    is_first = model.derive(
        f"{name}.is_first",
        (rank == 0) | (subject_code[preceding] != subject_code),
        description=f"1 in the first row of each {subject}, and 0 in the others",
        reported=False,
    )
    previous = fn.where(is_first, model.position(), preceding)
    description = f"the previous row of the same {subject}"
    return is_first, model.derive(f"{name}.previous", previous, description=description, reported=False)


def lagged(value: Term, is_first: Term, previous: Term) -> Term:
    """The value in the row before, or 0. It is a sum of one term or none, so that no first row depends on itself."""
    once = Loop("@earlier", ZERO, (1 - is_first).expr)
    return row_term(call("sum", Over((once,), value[previous + Term(Index(once.index))].expr)))


def only_where[S: Statement](statement: S, rows: Expr) -> S:
    """The statement, applied only in the rows in which `rows` is 1."""
    return replace(statement, loops=(*statement.loops, Loop("@once", ZERO, rows)))
