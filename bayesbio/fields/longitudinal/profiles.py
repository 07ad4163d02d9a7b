"""The fitted course of the outcome over time: of a typical subject, and of a fitted one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError, unknown
from ...model.builder.model import Model
from ...model.builder.term import Term
from ...model.ir.expressions import INFINITY, Expr, Index, Over, Ref, call, substitute, transform
from ...model.ir.statements import ROW, Declaration, Define, Draw, Statement
from ...numerics.arrays import Array
from .. import outcomes, sweeps
from ..sweeps import Group, Settings
from . import subjects
from .extending import effects_of, written_out
from .residuals import MARGINAL_MEAN

if TYPE_CHECKING:
    import pandas as pd

    from ...api.fit import Fit

MOST_VISITS = 30  # more different times than these are not a schedule


def mean_of(declaration: Declaration) -> Term:
    """The outcome's probability or mean in each row, given the effects but not the earlier errors."""
    has_lag = declaration.variable(MARGINAL_MEAN)
    return Model.of(declaration)[MARGINAL_MEAN] if has_lag else outcomes.centre(declaration)


def _typical(declaration: Declaration, expr: Expr, subject: str) -> Expr:
    """With the effects of the subject and of the row at the centres of their distributions."""
    effects = {v.name for group in (subject, ROW) for v in effects_of(declaration, group)}
    within = {v.name for v in declaration.variables if not {subject, ROW}.isdisjoint(v.dims or ())}
    sources = {
        s.target.name: s
        for s in declaration.statements
        if s.target.name in effects or (isinstance(s, Define) and s.target.name in within)
    }

    def change(node: Expr) -> Expr:
        if not (isinstance(node, Ref) and (source := sources.get(node.name))):
            return node
        at = {loop.index: index for loop, index in zip(source.loops, node.indices, strict=False)}
        centre = source.expr if isinstance(source, Define) else _centre(source)
        if isinstance(centre, Over):
            at[centre.loops[0].index] = node.indices[-1]
            centre = centre.body
        return substitute(transform(centre, change), at)

    return transform(expr, change)


def _centre(draw: Statement) -> Expr:
    assert isinstance(draw, Draw)
    arguments = draw.distribution.arguments
    if draw.distribution.family == "Gamma" and "rate" in arguments:
        return arguments["shape"] / arguments["rate"]
    if (centre := arguments.get("mean", arguments.get("location"))) is None:
        raise InputError(f"The distribution of {draw.target.name} names no mean, so it has no typical subject.")
    return centre


@dataclass(frozen=True)
class Study:
    """A fit, seen as subjects who are followed over time."""

    fit: Fit
    time: str
    subject: str

    @classmethod
    def of(cls, fit: Fit, time: str, subject: str | None) -> Study:
        sweeps.column(fit, time)
        subject = subjects.subject_of(fit.problem.declaration, subject)
        sweeps.column(fit, subject)
        return cls(fit, time, subject)

    @cached_property
    def outcome(self) -> Draw:
        return outcomes.response(self.fit.problem.declaration)

    @cached_property
    def who(self) -> Array:
        return sweeps.column(self.fit, self.subject)

    @cached_property
    def when(self) -> Array:
        return subjects.times(self.time, self.fit.problem.inputs)

    @cached_property
    def seen(self) -> Array:
        return outcomes.seen(self.fit.problem)

    @cached_property
    def visits(self) -> Array | None:
        return visits if len(visits := np.unique(self.when)) <= MOST_VISITS else None

    @property
    def is_factor(self) -> bool:
        return self.time in self.fit.problem.inputs.labels

    def grid(self, count: int) -> Array:
        return np.unique(self.when) if self.is_factor else np.linspace(self.when.min(), self.when.max(), count)

    def one_each(self, group: Group) -> Group:
        """Each subject counts once, with the covariates of its earliest row, however long it stayed."""
        rows = group.rows[np.argsort(self.when[group.rows], kind="stable")]
        return replace(group, rows=rows[np.unique(self.who[rows], return_index=True)[1]])

    def _codes(self, grid: Array) -> Array:
        if not self.is_factor:
            return grid
        levels = subjects.level_times(self.time, self.fit.problem.inputs).tolist()
        if strange := [time for time in grid if time not in levels]:
            raise unknown(f"level of {self.time}", f"{strange[0]:g}", self.fit.problem.inputs.labels[self.time])
        return np.array([levels.index(time) for time in grid], float)

    def fitted(self, grid: Array, groups: Sequence[Group], *, typical: bool) -> list[Array]:
        declaration = self.fit.problem.declaration
        mean = written_out(declaration, mean_of(declaration).expr, {})
        mean = _typical(declaration, mean, self.subject) if typical else mean
        level = call("greater", Ref(self.time, (Index(ROW),)), INFINITY)  # 0, so that a flat course is a curve too
        return sweeps.sweep(self.fit, mean + level, self.time, self._codes(grid), list(map(self.one_each, groups)))


def means(
    fit: Fit,
    time: str,
    times: Sequence[float] | None = None,
    *,
    by: str | None = None,
    at: Settings | None = None,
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
    study, groups = Study.of(fit, time, subject), sweeps.groups(fit, by, at)
    grid = sweeps.numbers(times, "The times") if times is not None else study.visits
    if grid is None:
        raise InputError(f"{time} has too many different values to list. Say which times you want.")
    fitted = study.fitted(grid, groups, typical=True)
    curves = {group.label: own for group, own in zip(groups, fitted, strict=True)}
    curves |= {f"{group.label}, less {groups[0].label}": curves[group.label] - fitted[0] for group in groups[1:]}
    draws = {(label, when): own[:, place] for label, own in curves.items() for place, when in enumerate(grid)}
    return sweeps.estimates(fit, draws, ["group", time], level)
