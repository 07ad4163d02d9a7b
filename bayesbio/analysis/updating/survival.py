"""A survival model holds its event times and lists its open limits. Further rows extend both."""

from dataclasses import replace

from ...errors import InputError
from ...inference.problem import Problem
from ...model.inputs import Inputs
from ...model.ir.expressions import Call, Const, Expr, Index, Pick, Table, call, names_read, transform
from ...model.ir.statements import EVENT, JUMPS, Declaration, Define
from ...model.lowering.expansion.censoring import CUMULATIVE_HAZARD
from ...numerics.arrays import Array
from ..event_times import (
    CUTS,
    ENTRY,
    TIME,
    UPPER,
    cox_event_times,
    read_times,
    refuse_zero,
    time_labels,
    with_open_limits,
)
from .stacking import holds_list


def for_all_rows(fitted: Problem, frozen: Declaration, stacked: Inputs) -> Declaration:
    """The frozen survival model, with the open limits and the event times of the old and the new rows together."""
    declaration = _with_open_limits(frozen, stacked)
    try:
        times = read_times(declaration, stacked)
        event_times = cox_event_times(times) if declaration.variable(JUMPS) else None
        if event_times is None and not declaration.variable(CUTS):
            refuse_zero(times)
    except InputError as error:
        fitted_rows = len(fitted.bound.constants.arrays[TIME])
        raise InputError(f"{error} The new data begin at row {fitted_rows + 1}.") from None
    return declaration if event_times is None else _with_event_times(fitted, declaration, event_times)


def _definitions(declaration: Declaration) -> dict[str, Expr]:
    return {s.target.name: s.expr for s in declaration.statements if isinstance(s, Define)}


def _redefined(declaration: Declaration, definitions: dict[str, Expr]) -> Declaration:
    statements = (
        replace(s, expr=definitions.get(s.target.name, s.expr)) if isinstance(s, Define) else s
        for s in declaration.statements
    )
    return replace(declaration, statements=tuple(statements))


def _with_open_limits(declaration: Declaration, inputs: Inputs) -> Declaration:
    old = _definitions(declaration)
    new = dict[str, Expr]()
    if ENTRY in old:
        new[ENTRY] = with_open_limits(old[ENTRY], "entry", inputs)
    if UPPER in old and old[EVENT] == call("equal", old[TIME], old[UPPER]):  # Surv(lower, upper, type="interval2")
        new[TIME] = with_open_limits(old[TIME], "lower", inputs)
        new[UPPER] = with_open_limits(old[UPPER], "upper", inputs)
        new[EVENT] = call("equal", new[TIME], new[UPPER])
    return _redefined(declaration, new)


def _with_event_times(fitted: Problem, declaration: Declaration, event_times: Array) -> Declaration:
    old_times = fitted.bound.constants.arrays[JUMPS]
    if len(old_times) < len(cox_event_times(read_times(fitted.declaration, fitted.inputs))):
        raise InputError("This Cox model pooled its event times, so it cannot take further rows. Fit all the data.")
    (dim,) = fitted.bound.dims(JUMPS)
    if len(event_times) != len(old_times) and _has_list_along(declaration, dim):
        raise InputError(
            "The prior of this Cox model has a value for each fitted event time, so it cannot take further ones. "
            "Fit all the data at once."
        )

    def from_first_event(node: Expr) -> Expr:
        match node:
            case Call("where", (Call("greater_equal", (time, Const(start))), hazard, zero)) if start == old_times[
                0
            ] and CUMULATIVE_HAZARD in names_read(hazard):
                return call("where", call("greater_equal", time, Const(float(event_times[0]))), hazard, zero)
        return node

    statements = tuple(s.map(lambda expr: transform(expr, from_first_event)) for s in declaration.statements)
    labels = {**declaration.labels, dim: tuple(time_labels(event_times))}
    listed = Pick(Table(tuple(event_times.tolist())), (Index(dim),))
    return _redefined(replace(declaration, statements=statements, labels=labels), {JUMPS: listed})


def _has_list_along(declaration: Declaration, dim: str) -> bool:
    return any(holds_list(s, dim) for s in declaration.statements if s.target.name != JUMPS)
