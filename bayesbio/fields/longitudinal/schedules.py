"""From a table of the visits that took place to the tables that drop-out and visit-time models read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...analysis.effects.outcomes import DROPPED
from ...analysis.standardisation.covariates import numbers
from ...errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd

START, STOP, VISITED = "start", "stop", "visited"
MAX_ROWS = 5_000_000


def _check_frame(frame: pd.DataFrame, subject: str, numeric: Sequence[str], new_columns: Sequence[str]) -> None:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"This needs a pandas data frame, not {type(frame).__name__}.")
    if frame.empty:
        raise InputError("The data have no rows.")
    if absent := [name for name in (subject, *numeric) if name not in frame]:
        raise unknown("column", absent[0], map(str, frame.columns))
    if not_numeric := [name for name in numeric if not pd.api.types.is_numeric_dtype(frame[name])]:
        raise InputError(f"{not_numeric[0]} must hold numbers.")
    if taken := [name for name in new_columns if name in frame]:
        raise InputError(f"The data already have a column '{taken[0]}'. Rename it first.")
    _refuse(frame[subject].isna(), f"{subject} is missing")
    _refuse(frame[numeric[0]].notna() & frame.duplicated([subject, numeric[0]]), f"The {subject}'s {numeric[0]} recurs")


def _refuse(bad: pd.Series, what: str) -> None:
    if bad.any():
        raise InputError(f"{what} in row {bad.to_numpy(bool).argmax() + 1}.")


def planned_visits(
    frame: pd.DataFrame, outcome: str, *, subject: str, time: str, visits: Sequence[float] | None = None
) -> pd.DataFrame:
    """Return a table with a row for each subject at each planned visit, which is what `with_dropout` needs.

    In a new row the outcome is missing, and every other column repeats the subject's latest value.

    Parameters
    ----------
    frame : pandas.DataFrame
        A row for each visit that took place.
    outcome : str
        The column that holds the outcome.
    subject : str
        The column that labels the subjects.
    time : str
        The column that holds the planned time of each visit.
    visits : sequence of float, optional
        The planned times. The default is every time that occurs in the data.

    Returns
    -------
    pandas.DataFrame
        It has the further column `dropped`. That is 1 at the visit after a subject's last outcome and 0 before it. It
        is missing at the first visit and after the subject has left.

    Examples
    --------
    >>> import pandas as pd
    >>> from bayesbio.fields import longitudinal
    >>> visits = pd.DataFrame({"patient": ["a", "a", "a", "b"], "week": [0, 1, 2, 0], "score": [10, 12, 15, 8]})
    >>> longitudinal.planned_visits(visits, "score", subject="patient", time="week", visits=[0, 1, 2])
      patient  week  score  dropped
    0       a   0.0   10.0      NaN
    1       a   1.0   12.0      0.0
    2       a   2.0   15.0      0.0
    3       b   0.0    8.0      NaN
    4       b   1.0    NaN      1.0
    5       b   2.0    NaN      NaN
    """
    import pandas as pd

    _check_frame(frame, subject, [time], [DROPPED])
    if outcome not in frame:
        raise unknown("column", outcome, map(str, frame.columns))
    _refuse(frame[time].isna(), f"{time} is missing")
    times = np.unique(frame[time] if visits is None else numbers(visits, "The visits"))
    _refuse(~frame[time].isin(times), f"{time} is none of the planned visits")
    subjects = frame[subject].unique()
    if visits is None and (len(times) > len(subjects) or len(subjects) * len(times) > min(MAX_ROWS, 5 * len(frame))):
        raise InputError(
            f"{time} has {len(times):,} different values. It must be the planned time of each visit: if it is, "
            "list those times in visits=."
        )
    grid = pd.MultiIndex.from_product([subjects, times], names=[subject, time])
    attended = frame.set_index([subject, time])
    table = attended.reindex(grid)
    is_new = ~grid.isin(attended.index)
    # Each new row copies a whole row, so that a covariate that is missing stays so.
    source = pd.Series(np.where(is_new, np.nan, np.arange(len(grid)))).groupby(np.arange(len(grid)) // len(times))
    copied = attended.reindex(grid[source.ffill().fillna(source.bfill()).astype(int).tolist()]).set_axis(grid)
    table = copied.assign(**{outcome: table[outcome]})
    is_observed = table[outcome].notna().to_numpy().reshape(len(subjects), -1)
    visit = np.arange(len(times))
    dropout_visit = np.where(is_observed, visit + 1, 0).max(axis=1, keepdims=True)
    table[DROPPED] = np.where((visit > 0) & (visit <= dropout_visit), visit == dropout_visit, np.nan).ravel()
    return table.reset_index()


def visit_intervals(frame: pd.DataFrame, *, subject: str, time: str, end: str | float) -> pd.DataFrame:
    """Return the intervals between visits in counting-process form, for a model of `Surv(start, stop, visited)`.

    Parameters
    ----------
    frame : pandas.DataFrame
        A row for each visit. A subject with no visit has one row, whose time is missing or 0.
    subject : str
        The column that labels the subjects.
    time : str
        The column that holds the time of each visit.
    end : str or float
        The end of follow-up, as a column or a number. Follow-up starts at 0.

    Returns
    -------
    pandas.DataFrame
        It has a row for each interval, with the further columns `start`, `stop` and `visited`. `visited` is 1 if the
        interval ended with a visit, and 0 if it ended with the follow-up.

    Examples
    --------
    >>> import pandas as pd
    >>> from bayesbio.fields import longitudinal
    >>> visits = pd.DataFrame({"patient": ["a", "a", "b"], "month": [2, 7, 4]})
    >>> longitudinal.visit_intervals(visits, subject="patient", time="month", end=12)
      patient  month  start  stop  visited
    0       a    2.0    0.0   2.0        1
    1       a    7.0    2.0   7.0        1
    2       a    NaN    7.0  12.0        0
    3       b    4.0    0.0   4.0        1
    4       b    NaN    4.0  12.0        0
    """
    import pandas as pd

    _check_frame(frame, subject, [time, end] if isinstance(end, str) else [time], [START, STOP, VISITED])
    limit = frame[end] if isinstance(end, str) else pd.Series(numbers(end, "end")[0], frame.index)
    _refuse(~(limit > 0) | np.isinf(limit), "The end of follow-up is not a positive number")
    _refuse(limit != limit.groupby(frame[subject].to_numpy()).transform("first"), f"The {subject}'s end changes")
    _refuse((frame[time] < 0) | (frame[time] > limit), f"{time} is not between 0 and the end of follow-up")
    rows = frame.assign(stop=frame[time].fillna(0), visited=1, start=limit).sort_values(STOP, kind="stable")
    last = rows.drop_duplicates(subject, keep="last").assign(**{time: np.nan})
    last = last[last[STOP] < last[START]].assign(stop=lambda table: table[START], visited=0)
    rows = pd.concat([rows[rows[STOP] > 0], last], ignore_index=True).sort_values([subject, STOP], ignore_index=True)
    rows[START] = rows.groupby(subject, observed=True)[STOP].shift(fill_value=0)
    return rows[[*frame.columns, START, STOP, VISITED]]
