"""The censored times of a survival model, read from its declaration and its data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..compiler.structure.graph import VariableGraph
from ..errors import InputError
from ..model.binding.bind import bind
from ..model.inputs import Inputs
from ..model.ir.expressions import Call, Const, Expr, Index, Pick, Table, call, names_read
from ..model.ir.statements import EVENT, JUMPS, ROW, Declaration, Define
from ..model.lowering.expansion.censoring import ROUND_OFF
from ..numerics.arrays import Array

# Under these names a fit, even a saved one, tells what its times and its survival function are.
TIME, ENTRY, UPPER = "Surv.time", "Surv.entry", "Surv.upper"
CUTS = "Surv.cuts"
COUNTED = "Surv.counted"  # where a subject has several rows, 1 in one of them
RESERVED = (TIME, ENTRY, UPPER, EVENT, CUTS, JUMPS)


@dataclass(frozen=True)
class Times:
    """Each event came after `time` and by `upper`, or at `time` if the two are equal."""

    time: Array
    upper: Array  # infinite if the event was not seen
    entry: Array

    @property
    def exact(self) -> Array:
        exact: Array = self.time == self.upper
        return exact

    @property
    def has_intervals(self) -> bool:
        return bool((np.isfinite(self.upper) & ~self.exact).any())

    @property
    def events(self) -> Array:
        """When they happened, or the middles of their intervals."""
        middles: Array = ((self.time + self.upper) / 2)[np.isfinite(self.upper)]
        return middles

    @property
    def end(self) -> float:
        return float(np.where(np.isfinite(self.upper), self.upper, self.time).max())

    def tied(self) -> Times:
        """Times that differ only by round-off become the earliest of them, by the rule of R's `aeqSurv`."""
        distinct = np.unique(np.r_[self.time, self.upper, self.entry if self.entry.any() else []])
        finite = distinct[np.isfinite(distinct)]
        earliest = distinct[np.r_[True, np.diff(distinct) > ROUND_OFF * max(1, finite.mean())]]
        time, upper, entry = (
            earliest[(np.searchsorted(earliest, values, side="right") - 1).clip(0)]
            for values in (self.time, self.upper, self.entry)
        )
        return Times(time, upper, np.where(self.entry > 0, np.minimum(entry, np.nextafter(time, 0)), 0))

    def at(self, rows: Array) -> Times:
        return Times(self.time[rows], self.upper[rows], self.entry[rows])


def _refuse(bad: Array, values: Array, what: str, rule: str) -> None:
    if bad.any():
        value = values[bad.argmax()]
        raise InputError(
            f"{what} in row {bad.argmax() + 1} is {'missing' if np.isnan(value) else f'{value:g}'}. {rule}"
        )


def refuse_zero(times: Times) -> None:
    zero = (times.time == 0) & (times.exact | (not times.has_intervals))
    _refuse(zero, times.time, "The time", "This distribution needs times above 0. The piecewise and Cox models do not.")


def read_times(declaration: Declaration, inputs: Inputs) -> Times:
    if not declaration.variable(TIME):
        raise InputError("This is not a survival model. Make one with survival.model or survival.SurvivalModel.")
    defines = {s.target.name: s for s in declaration.statements if isinstance(s, Define)}
    used = VariableGraph(defines.values()).ancestors([TIME, EVENT, ENTRY, UPPER])
    variables = tuple(variable for variable in declaration.variables if variable.name in used)
    statements = tuple(s for name, s in defines.items() if name in used)
    arrays = bind(
        replace(declaration, variables=variables, statements=statements, equal_sizes=()), inputs
    ).constants.arrays
    time, event = arrays[TIME], arrays[EVENT]
    entry, upper = arrays.get(ENTRY, np.zeros(len(time))), arrays.get(UPPER, np.full(len(time), np.inf))
    _refuse(~(np.isfinite(time) & (time >= 0)), time, "The time", "It must be finite and not negative.")
    coding = (
        "It must be 1 for an event and 0 for a censored time. For other codes, look up which is the event: "
        "write Surv(time, status == 2) if it is 2, as in R, and Surv(time, status == 1) if it is 1."
    )
    _refuse((event != 0) & (event != 1), event, "The event", coding)
    _refuse(~(upper > time) & (event == 0), upper, "The upper limit", "It must be above the lower one.")
    if ENTRY in arrays:
        _refuse(~((entry >= 0) & (entry < time)), entry, "The entry", "It must be at least 0, and before the time.")
    times = Times(time, np.where(event == 1, time, upper), entry)
    if not len(times.events):
        raise InputError("The data have no events, so they cannot show when events happen.")
    return times


def with_open_limits(limit: Expr, end: Literal["entry", "lower", "upper"], inputs: Inputs) -> Expr:
    """The limit, which is 0 or infinite in the rows where the data leave it open.

    An infinite value is open, and so is a missing end of an interval. A missing entry is an error, and stays missing.
    The model language cannot ask whether a value is missing, so the rows are listed. An earlier list is replaced.
    """
    match limit:
        case Call("where", (Pick(Table(), _), Const(), given)):
            limit = given
    columns = [inputs.values[name] for name in names_read(limit) if name in inputs.values]
    unbounded = np.inf if end == "upper" else -np.inf
    is_open = ((values == unbounded) | (np.isnan(values) & (end != "entry")) for values in columns)
    open_rows = np.any(np.broadcast_arrays(*is_open), axis=0)
    if not open_rows.any():
        return limit
    listed = Pick(Table(tuple(np.ravel(open_rows).astype(int).tolist())), (Index(ROW),))
    return call("where", listed, Const(max(unbounded, 0)), limit)


def cox_event_times(times: Times) -> Array:
    """The distinct times at which the cumulative hazard of a Cox model rises."""
    if times.has_intervals:
        raise InputError("The Cox model needs exact or right-censored times. The piecewise model takes intervals.")
    tied = times.tied()
    if (instant := (tied.entry > 0) & (tied.entry >= np.nextafter(tied.time, 0))).any():
        raise InputError(f"The entry and the time in row {instant.argmax() + 1} differ only by round-off.")
    return np.unique(tied.events)


def cox_increments(declaration: Declaration) -> set[str]:
    """The parameter that holds the steps of a Cox model's cumulative hazard. Other models have none."""
    jumps = declaration.variable(JUMPS)
    return {v.name for v in declaration.variables if jumps and v.role == "parameter" and v.dims == jumps.dims}


def time_labels(values: Array) -> list[str]:
    """As short as tells them apart."""
    for digits in (6, 10, 17):
        if len(set(texts := [f"{value:.{digits}g}" for value in values])) == len(values):
            break
    return texts
