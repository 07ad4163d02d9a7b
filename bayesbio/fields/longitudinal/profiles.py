"""The fitted profile of the outcome over time, for a typical subject or for a particular one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...analysis.effects.outcomes import MARGINAL_MEAN
from ...analysis.standardisation.covariates import numbers
from ...analysis.standardisation.curves import Curves, Group
from ...errors import InputError, unknown
from ...model.builder.model import Model
from ...model.builder.term import Term
from ...model.ir.statements import ROW, Declaration, Draw
from ...numerics.arrays import Array
from .. import grouping, outcomes
from ..grouping import CovariateValues
from . import subjects
from .extending import random_effects

if TYPE_CHECKING:
    import pandas as pd

    from ...api.fit import Fit

MAX_VISITS = 30  # with more different times than this, the visits are taken to be irregular


def mean_of(declaration: Declaration) -> Term:
    """The outcome's probability or mean in each row, given the effects but not the earlier errors."""
    has_lag = declaration.variable(MARGINAL_MEAN)
    return Model.of(declaration)[MARGINAL_MEAN] if has_lag else outcomes.expected_value(declaration)


@dataclass(frozen=True)
class LongitudinalFit:
    """A fit, seen as subjects who are followed over time."""

    fit: Fit
    time: str
    subject: str

    @classmethod
    def of(cls, fit: Fit, time: str, subject: str | None) -> LongitudinalFit:
        grouping.column(fit, time)
        subject = subjects.subject_of(fit.problem.declaration, subject)
        grouping.column(fit, subject)
        return cls(fit, time, subject)

    @cached_property
    def outcome(self) -> Draw:
        return outcomes.response(self.fit.problem.declaration)

    @cached_property
    def subject_codes(self) -> Array:
        return grouping.column(self.fit, self.subject)

    @cached_property
    def times(self) -> Array:
        return subjects.times(self.time, self.fit.problem.inputs)

    @cached_property
    def observed(self) -> Array:
        return outcomes.observed_values(self.fit.problem)

    @cached_property
    def visits(self) -> Array | None:
        return visits if len(visits := np.unique(self.times)) <= MAX_VISITS else None

    @property
    def is_factor(self) -> bool:
        return self.time in self.fit.problem.inputs.labels

    def grid(self, count: int) -> Array:
        return np.unique(self.times) if self.is_factor else np.linspace(self.times.min(), self.times.max(), count)

    def one_row_per_subject(self, group: Group) -> Group:
        """Each subject counts once, with the covariates of its earliest row, however long it stayed."""
        rows = group.rows[np.argsort(self.times[group.rows], kind="stable")]
        return replace(group, rows=rows[np.unique(self.subject_codes[rows], return_index=True)[1]])

    def _codes(self, grid: Array) -> Array:
        if not self.is_factor:
            return grid
        levels = subjects.level_times(self.time, self.fit.problem.inputs).tolist()
        if unknown_times := [time for time in grid if time not in levels]:
            raise unknown(f"level of {self.time}", f"{unknown_times[0]:g}", self.fit.problem.inputs.labels[self.time])
        return np.array([levels.index(time) for time in grid], float)

    def fitted(self, grid: Array, groups: Sequence[Group], *, typical: bool) -> list[Array]:
        declaration = self.fit.problem.declaration
        effects = [v.name for group in (self.subject, ROW) for v in random_effects(declaration, group) if typical]
        groups = list(map(self.one_row_per_subject, groups))
        mean = mean_of(declaration).expr
        curves = Curves(self.fit.posterior, mean, self.time, groups, len(grid), typical=effects, may_be_flat=True)
        return [average.at(self._codes(grid)) for average in curves.averages]


def means(
    fit: Fit,
    time: str,
    times: Sequence[float] | None = None,
    *,
    by: str | None = None,
    at: CovariateValues | None = None,
    subject: str | None = None,
    level: float | None = None,
) -> pd.DataFrame:
    """Return the mean profile of a typical subject in each group, and each group's difference from the first.

    A typical subject has its random effects at their means. Under the identity link this gives the population mean.

    Parameters
    ----------
    fit : Fit
        A fit of a longitudinal model.
    time : str
        The column that holds the time of each measurement.
    times : sequence of float, optional
        The times at which the mean is wanted. The default is the times of the visits, if there are at most 30.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    at : mapping, optional
        For some columns, a value or a list of values that every row is given in turn, as in `{"age": [40, 60]}`.
    subject : str, optional
        The column that labels the subjects. The default is the one grouping factor that has random effects.
    level : float, optional
        The probability of the equal-tailed credible intervals. The default is that of the fit.

    Returns
    -------
    pandas.DataFrame
        It has a row for each group and time.
        The columns are the posterior `mean`, `sd` and `median`, and the `lower` and `upper` credible limits.

    Examples
    --------
    >>> from bayesbio.fields import longitudinal
    >>> scores = [10, 12, 15, 8, 11, 12, 13, 14, 17, 9, 12, 13]  # made up
    >>> visits = {"patient": list("aaabbbcccddd"), "week": [0, 1, 2] * 4, "score": scores}
    >>> fit = bb.fit("score ~ week + (1 | patient)", data=visits, seed=1, progress=False)
    >>> longitudinal.means(fit, "week", [0, 2])["median"].round().tolist()
    [10.0, 14.0]
    """
    study = LongitudinalFit.of(fit, time, subject)
    groups = grouping.groups(fit, by, at)
    grid = numbers(times, "The times") if times is not None else study.visits
    if grid is None:
        raise InputError(f"{time} has too many different values to list. Say which times you want.")
    fitted = study.fitted(grid, groups, typical=True)
    curves = {group.label: profile for group, profile in zip(groups, fitted, strict=True)}
    curves |= {f"{group.label}, less {groups[0].label}": curves[group.label] - fitted[0] for group in groups[1:]}
    draws = {
        (label, visit): profile[:, column] for label, profile in curves.items() for column, visit in enumerate(grid)
    }
    return grouping.estimates(fit, draws, ["group", time], level)
