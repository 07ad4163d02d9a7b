"""From a table of the visits that took place to the tables that drop-out and visit-time models read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError, unknown
from ..outcomes import DROPPED
from ..sweeps import numbers

if TYPE_CHECKING:
    import pandas as pd

START, STOP, VISITED = "start", "stop", "visited"
MOST_ROWS = 5_000_000


def _checked(frame: pd.DataFrame, subject: str, numeric: Sequence[str], new: Sequence[str]) -> None:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"This needs a pandas data frame, not {type(frame).__name__}.")
    if frame.empty:
        raise InputError("The data have no rows.")
    if absent := [name for name in (subject, *numeric) if name not in frame]:
        raise unknown("column", absent[0], map(str, frame.columns))
    if words := [name for name in numeric if not pd.api.types.is_numeric_dtype(frame[name])]:
        raise InputError(f"{words[0]} must hold numbers.")
    if taken := [name for name in new if name in frame]:
        raise InputError(f"The data already have a column '{taken[0]}'. Rename it first.")
    _refuse(frame[subject].isna(), f"{subject} is missing")
    _refuse(frame[numeric[0]].notna() & frame.duplicated([subject, numeric[0]]), f"The {subject}'s {numeric[0]} recurs")


def _refuse(bad: pd.Series, what: str) -> None:
    if bad.any():
        raise InputError(f"{what} in row {bad.to_numpy(bool).argmax() + 1}.")


def planned_visits(
    frame: pd.DataFrame, outcome: str, *, subject: str, time: str, visits: Sequence[float] | None = None
) -> pd.DataFrame:
    """A row for each subject at each of `visits`, or at each time that occurs, with the column `dropped`.

    That is 1 at the visit after a subject's last outcome, 0 before it, and empty at the first visit and after leaving.
    In a new row the outcome is missing, and any other column repeats the subject's latest value.
    """
    import pandas as pd

    _checked(frame, subject, [time], [DROPPED])
    if outcome not in frame:
        raise unknown("column", outcome, map(str, frame.columns))
    _refuse(frame[time].isna(), f"{time} is missing")
    times = np.unique(frame[time] if visits is None else numbers(visits, "The visits"))
    _refuse(~frame[time].isin(times), f"{time} is none of the planned visits")
    people = frame[subject].unique()
    if visits is None and (len(times) > len(people) or len(people) * len(times) > min(MOST_ROWS, 5 * len(frame))):
        raise InputError(
            f"{time} has {len(times):,} different values. It must be the planned time of each visit: if it is, "
            "list those times in visits=."
        )
    grid = pd.MultiIndex.from_product([people, times], names=[subject, time])
    given = frame.set_index([subject, time])
    table, is_new = given.reindex(grid), ~grid.isin(given.index)
    # Each new row copies a whole row, so that a covariate that is missing stays so.
    source = pd.Series(np.where(is_new, np.nan, np.arange(len(grid)))).groupby(np.arange(len(grid)) // len(times))
    copied = given.reindex(grid[source.ffill().fillna(source.bfill()).astype(int).tolist()]).set_axis(grid)
    table = copied.assign(**{outcome: table[outcome]})
    seen, place = table[outcome].notna().to_numpy().reshape(len(people), -1), np.arange(len(times))
    gone = np.where(seen, place + 1, 0).max(axis=1, keepdims=True)
    table[DROPPED] = np.where((place > 0) & (place <= gone), place == gone, np.nan).ravel()
    return table.reset_index()


def visit_intervals(frame: pd.DataFrame, *, subject: str, time: str, end: str | float) -> pd.DataFrame:
    """The waits for each visit, as `start`, `stop` and `visited`, for `survival.model("Surv(start, stop, visited) ~")`.

    Follow-up runs from 0 to `end`, a column or a number. A subject with no visit has one row, whose time is empty or 0.
    """
    import pandas as pd

    _checked(frame, subject, [time, end] if isinstance(end, str) else [time], [START, STOP, VISITED])
    limit = frame[end] if isinstance(end, str) else pd.Series(numbers(end, "end")[0], frame.index)
    _refuse(~(limit > 0) | np.isinf(limit), "The end of follow-up is not a positive number")
    _refuse(limit != limit.groupby(frame[subject].to_numpy()).transform("first"), f"The {subject}'s end changes")
    _refuse((frame[time] < 0) | (frame[time] > limit), f"{time} is not between 0 and the end of follow-up")
    rows = frame.assign(stop=frame[time].fillna(0), visited=1, start=limit).sort_values(STOP, kind="stable")
    last = rows.drop_duplicates(subject, keep="last").assign(**{time: np.nan})
    last = last[last[STOP] < last[START]].assign(stop=lambda own: own[START], visited=0)
    rows = pd.concat([rows[rows[STOP] > 0], last], ignore_index=True).sort_values([subject, STOP], ignore_index=True)
    rows[START] = rows.groupby(subject, observed=True)[STOP].shift(fill_value=0)
    return rows[[*frame.columns, START, STOP, VISITED]]
