"""What a question means in one model: the rows to average over, and the covariates to set. It needs no draws."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...inference.problem import Problem
from ...model.ir.expressions import Call, Const, Expr, Index, free_indexes
from ...numerics.arrays import Array
from ..event_times import COUNTED, TIME, Times, read_times
from ..standardisation import survival
from ..standardisation.averaging import GRID, Bootstrap, Rows
from ..standardisation.covariates import Covariate, covariates_of, find_covariate, is_function_of, patterns
from ..standardisation.curves import whole_variables
from ..standardisation.population import Integrand, integrated
from ..standardisation.predictors import data_columns
from ..standardisation.random_effects import group_effects
from ..standardisation.sample import EACH_ROW
from ..standardisation.writing import Setting, Writer
from .outcomes import Scale, choose_outcome, outcome_of, time_column
from .question import Question

MAX_LEVELS = 100  # of the term, or of a column that makes subgroups
MAX_MEANS = 1000
MAX_CELLS = 1_000_000  # of the grid of least-squares means
STEP = 1e-3  # of the central difference that gives a slope, in SDs of the covariate

type Values = Mapping[Covariate, float]


@dataclass(frozen=True, eq=False)
class Subgroup:
    by: Mapping[str, str]  # what tells it from the other subgroups
    rows: Array
    values: Values  # that its rows are given


class Design:
    def __init__(self, problem: Problem, question: Question) -> None:
        self.problem = problem
        self.question = question = _with_weights(problem, _with_times_from_at(problem, question))
        self.outcome = outcome = outcome_of(problem, choose_outcome(problem, question))
        self.sample = sample = outcome.sample
        self.is_over_time = outcome.is_survival_model or bool(question.times or question.until)
        self.expressions = self._expressions()
        stops = (TIME, survival.time_variable(problem))
        reads = [read for expr in self.expressions.values() for read in sample.reads(expr, stops)]
        self.covariates = covariates_of(sample, reads)
        self.reads_outcome = any(
            read.ref.name == sample.element.name for read in reads if sample.is_observed(read.ref.name)
        )
        # An unknown of each row, such as the true value of a noisy covariate, may be set like a covariate.
        unknowns = {read.ref.name for read in reads} & {question.term, *question.at} - problem.inputs.values.keys()
        unknowns -= {sample.element.name}
        self.covariates |= {name: Covariate(name, name, np.full(sample.count, np.nan)) for name in sorted(unknowns)}
        self.effects = [each for each in group_effects(sample, reads, self.covariates) if each.name not in unknowns]
        self.term = None if question.term is None else self._settable(question.term)
        self.at = {
            column: column.codes(given) for name, given in question.at.items() for column in [self._settable(name)]
        }
        self.by, self.each = ([self._divider(name) for name in names] for names in (question.by, question.subgroups))
        self.is_slope = question.kind == "effects" and question.values is None and not self._term.is_factor
        if (
            both := next((c for c in self.at if c in (*self.by, *self.each) or self._is_set_term(c)), None)
        ) is not None:
            raise InputError(f"{both.name} is named twice. Give its values in one place.")
        self.levels = self._levels()
        self.subgroups = list(self._subgroups())
        if (count := len(self.subgroups) * len(self.levels)) > MAX_MEANS:
            raise InputError(f"That is {count:,} means, and the limit is {MAX_MEANS:,}. Ask for fewer levels.")
        self._check_times()
        self.integrand(next(iter(self.expressions.values())), self.subgroups[0], self.levels[0])

    @property
    def _term(self) -> Covariate:
        assert self.term is not None
        return self.term

    def _is_set_term(self, column: Covariate) -> bool:
        return column is self.term and not self.is_slope

    def _expressions(self) -> Mapping[str | None, Expr]:
        outcome = self.outcome
        if not self.is_over_time and outcome.expected:
            return outcome.expected
        if self.is_over_time and outcome.survival is not None:
            return {None: outcome.survival}
        if self.is_over_time:
            raise InputError(f"{outcome.name} is not a time to an event, so it has no survival or restricted mean.")
        advice = "Ask for its survival, with times=" if outcome.survival else "Name a derived quantity, with outcome="
        raise InputError(f"The distribution of {outcome.name} has no mean, or none in closed form. {advice}.")

    def _settable(self, name: str) -> Covariate:
        if name in (self.outcome.name, self.sample.element.name) and name not in self.covariates:
            raise InputError(f"{name} is the outcome. Name a covariate.")
        column = find_covariate(self.covariates, name)
        if name in self.sample.loop_indexes and not column.is_read:
            raise InputError(f"{name} is the index of a loop, so it cannot be set. Ask for the means by {name}.")
        if not column.is_read:
            raise InputError(
                f"The expected value of {self.outcome.name} does not depend on {name}, so it cannot be set."
            )
        if column.at_other_rows:
            raise InputError(
                f"Each row of the model reads {name} in other rows too, as a lag or a baseline does, so giving it one "
                "value everywhere is no effect. Name a quantity that reads only its own row, with outcome= or "
                "--outcome, or derive the contrast that you want."
            )
        return column

    def _divider(self, name: str) -> Covariate:
        column = find_covariate(self.covariates, name)
        if len(column.distinct) > MAX_LEVELS:
            raise InputError(
                f"{name} has {len(column.distinct):,} different values, which are too many for subgroups. "
                f"Choose a few with at= or --at, as in {name}={column.label(column.distinct[0])}."
            )
        return column

    def _levels(self) -> Sequence[float | None]:
        """The term's values. The first is the reference."""
        question, term = self.question, self.term
        if term and question.values is None and not len(term.distinct):
            raise InputError(f'The data do not give {term.name}, so say at which values, as in "{term.name}=0,1".')
        if term is None or self.is_slope:
            if question.pairs or question.reference is not None:
                raise InputError(
                    f"{question.term} is a number, so say which values to compare, as in {question.term}=1,2."
                )
            if term and len(term.distinct) < 2:
                raise InputError(f"{term.name} has one value in the data. Say which values to compare.")
            return [None]
        if question.values is not None:
            levels = term.codes(question.values)
        elif not term.is_factor:
            quartiles = ",".join(f"{value:.3g}" for value in np.nanquantile(term.values, (0.25, 0.75)))
            raise InputError(f'{term.name} is a number, so say at which values, as in "{term.name}={quartiles}".')
        else:
            levels = term.distinct.tolist()
        if question.reference is not None:
            if len(reference := term.codes(question.reference)) > 1:
                raise InputError(f"The reference is one level of {term.name}, not {question.reference!r}.")
            levels = [*reference, *levels]
        elif question.values is None and question.kind == "effects":
            levels = [*self._model_reference(term), *levels]
        if len(levels := list(dict.fromkeys(levels))) > MAX_LEVELS:
            raise InputError(f"{term.name} has {len(levels):,} levels, and the limit is {MAX_LEVELS}. Choose some.")
        if question.kind == "effects" and len(levels) < 2:
            raise InputError(f'An effect compares two or more values, as in "{term.name}={term.label(levels[0])},...".')
        return levels

    def _model_reference(self, term: Covariate) -> list[float]:
        """The level that a formula's coefficients are against."""
        contrasts = self.problem.declaration.labels.get(f"{term.name.strip('`')}_contrast", term.labels)
        return [float(code) for code, label in enumerate(term.labels) if label not in contrasts][:1]

    @cached_property
    def counted(self) -> Array:
        """The rows to average over. In a joint model's long table, one row of each subject has its survival."""
        marks = self.problem.bound.constants.arrays.get(COUNTED) if self.outcome.is_survival_model else None
        rows = self.trials > 0 if marks is None else marks == 1
        return np.flatnonzero(rows)

    @cached_property
    def trials(self) -> Array:
        return self.sample.values(self.outcome.trials)

    @cached_property
    def _subjects(self) -> list[Array]:
        """Each way in which the model groups its rows, from the smallest groups to the largest."""
        groupings = [effect.groups for effect in self.effects if effect.is_exchangeable]
        # Correlated errors group the rows by a column that the mean does not read, and that has many labels.
        unread = (c for c in self.covariates.values() if c.labels and not c.is_read)
        groupings += (patterns([c.values], len(c.values))[1] for c in unread if len(c.distinct) ** 2 > len(c.values))
        return sorted((groups for groups in groupings if groups.max() + 1 < len(groups)), key=lambda g: -g.max())

    @cached_property
    def visit(self) -> tuple[Covariate, Array] | None:
        """A column of `by` that counts each subject's visits, and the subjects, if no other covariate follows it."""
        for column, subjects in itertools.product(
            (c for c in self.by if c.is_read and c is not self.term), self._subjects
        ):
            others = (c for c in self.covariates.values() if c.is_read and c not in (column, self.term, *self.at))
            is_once_each = len(patterns([subjects, column.values], len(subjects))[0]) == len(subjects)
            are_steady = (is_function_of(c.values, [subjects]) for c in (*others, *self.by) if c is not column)
            if is_once_each and not column.at_other_rows and all(are_steady):
                return column, subjects
        return None

    def _subgroups(self) -> Iterator[Subgroup]:
        visit = self.visit[0] if self.visit else None
        for columns in [[*self.by, column] for column in self.each if column not in self.by] or [self.by]:
            choices = {column: column.distinct.tolist() for column in columns} | self.at
            if (count := math.prod(map(len, choices.values()))) > MAX_MEANS:
                raise InputError(f"That is {count:,} subgroups, and the limit is {MAX_MEANS:,}. Ask for fewer.")
            for codes in itertools.product(*map(dict.fromkeys, choices.values())):
                chosen = dict(zip(choices, codes, strict=True))
                rows = self.counted
                for column in (column for column in columns if column is not visit):
                    rows = rows[column.values[rows] == chosen[column]]
                by = {c.name: c.label(code) for c, code in chosen.items() if c in columns or len(self.at[c]) > 1}
                is_set = self.question.weights == "equal"
                values = {c: code for c, code in chosen.items() if c in self.at or c is visit or (is_set and c.is_read)}
                if len(rows) or (is_set and all(column.is_read for column in columns)):
                    yield Subgroup(by, rows if len(rows) else self.counted, values)

    @cached_property
    def times(self) -> Times:
        """Those that were observed."""
        if self.outcome.is_survival_model:
            return read_times(self.problem.declaration, self.problem.inputs)
        values = self.problem.inputs.values.get(self.outcome.name, np.ones(1))
        seen = values[np.isfinite(values)]
        return Times(seen, seen, np.zeros(len(seen)))

    @cached_property
    def until(self) -> float | None:
        """The horizon of the restricted mean. By default it is the shortest follow-up of the groups compared."""
        question = self.question
        if question.until or question.times or not self.is_over_time:
            return question.until
        levels = self.term.values if self.term and self.term.is_factor else np.zeros(self.sample.count)
        compared = (group.rows[levels[group.rows] == code] for group in self.subgroups for code in np.unique(levels))
        return min(self.times.at(rows).end for rows in compared if len(rows))

    def _check_times(self) -> None:
        if self.is_over_time:
            survival.check_times(self.problem, np.array([*self.question.times, self.until or 0]), self.times.end)

    def kept(self, subgroup: Subgroup) -> list[str]:
        """The group effects that keep their fitted values, because their groups are named or are not exchangeable."""
        dividers = (column for column in (*self.by, *self.each) if column.name in subgroup.by)
        named = [*dividers, *self.at, *([self.term] if self.term else [])]
        indexes = self.sample.loop_indexes
        groupings = [c for c in named if c.name in indexes or any(c in effect.columns for effect in self.effects)]
        is_fitted = self.question.random_effects == "fitted"
        return [e.name for e in self.effects if is_fitted or not e.is_exchangeable or e.is_named_by(groupings)]

    def _with_enclosing_groups(self, values: Values) -> Values:
        """Naming a patient names her centre too."""
        groupings = dict.fromkeys(column for effect in self.effects for column in effect.columns)
        named = [column for column in values if column in groupings]
        if not named:
            return values
        rows = np.flatnonzero(np.all([column.values == values[column] for column in named], axis=0))
        enclosing = (c for c in groupings if len(rows) and is_function_of(c.values, [n.values for n in named]))
        return {**{column: float(column.values[rows[0]]) for column in enclosing}, **values}

    @cached_property
    def step(self) -> float:
        """It stays above 0 if the covariate does, as the model may take its log."""
        values = self._term.distinct
        lowest = min([values[0], *self.at.get(self._term, ())])
        return float(min(STEP * np.nanstd(self._term.values), lowest / 100 if lowest > 0 else math.inf))

    def integrand(
        self, expr: Expr, subgroup: Subgroup, level: float | None, shift: float = 0, seed: int = 0
    ) -> tuple[Integrand, Rows]:
        """With the term at `level`, or moved by `shift`."""
        chosen = self._with_enclosing_groups({**subgroup.values, **({} if level is None else {self._term: level})})
        values: dict[Covariate, Expr] = {column: Const(code) for column, code in chosen.items()}
        factors: dict[str, int] = {}
        for column in self.covariates.values() if self.question.weights == "equal" else ():
            if column.is_read and column not in values and not column.at_other_rows:
                values[column] = self._in_grid(column, factors)
        if self.outcome.is_survival_model:
            values |= whole_variables({survival.time_variable(self.problem): GRID})
        kept = self.kept(subgroup)
        free = [effect.name for effect in self.effects if effect.name not in kept]
        is_typical = self.question.random_effects == "typical"
        typical = [name for name in free if is_typical and not self._is_discrete(name)]
        setting = Setting(values, {self._term: shift} if shift else {}, set(free) - set(typical), typical)
        writer = Writer(self.sample, setting)
        integrand = integrated(writer.written_out(expr), writer.noise)
        if self.question.weights == "equal":
            return integrand, self._grid(integrand.expr, subgroup, factors)
        return integrand, self._rows(subgroup, seed)

    def _is_discrete(self, name: str) -> bool:
        return next(effect.is_discrete for effect in self.effects if effect.name == name)

    def _rows(self, subgroup: Subgroup, seed: int) -> Rows:
        rows = subgroup.rows
        weights = self.trials[rows]
        if self.visit:
            subjects = self.visit[1]
            weights = weights / np.bincount(subjects)[subjects[rows]]
        bootstrap = None
        if self.question.bootstrap:
            clusters = self._subjects[0] if self._subjects else np.arange(self.sample.count)
            sizes = np.ones(self.sample.count) if self._subjects else self.trials
            bootstrap = Bootstrap(clusters[rows], sizes[: clusters.max() + 1], seed)
        return Rows({EACH_ROW: rows}, weights, bootstrap)

    def _in_grid(self, column: Covariate, factors: dict[str, int]) -> Expr:
        """A factor takes each of its levels, and a number its mean over the rows whose outcome is known."""
        if not column.is_factor:
            return Const(float(np.nanmean(column.values[self._observed_rows])))
        factors[index := f"@level{len(factors)}"] = len(column.distinct)
        return self.sample.constants.add("levels", column.distinct, Index(index))

    @cached_property
    def _observed_rows(self) -> Array:
        bound, name = self.problem.bound, self.sample.element.name
        if name not in bound.known_part:
            return self.counted
        values = bound.constants.arrays[bound.known_part[name]].ravel()[self.sample.elements]
        return self.counted[~np.isnan(values[self.counted])]

    def _grid(self, expr: Expr, subgroup: Subgroup, factors: Mapping[str, int]) -> Rows:
        """Every combination of the factors' levels, with the fitted rows for whatever else the expression reads."""
        constants, rows = self.sample.constants, subgroup.rows
        columns = [constants.at(column, {EACH_ROW: rows}) for column in data_columns(expr, constants, EACH_ROW)]
        first, codes = patterns(columns, len(rows))
        used = free_indexes(expr)
        sizes = {index: size for index, size in factors.items() if index in used} | {EACH_ROW: len(first)}
        if (count := math.prod(sizes.values())) > MAX_CELLS:
            raise InputError(
                f"The factors make {count:,} cells, and equal weights allow {MAX_CELLS:,}. Fix some with at=."
            )
        positions = dict(zip(sizes, np.indices(tuple(sizes.values())).reshape(len(sizes), -1), strict=True))
        weights = np.bincount(codes)[positions[EACH_ROW]].astype(float)
        return Rows(positions | {EACH_ROW: rows[first][positions[EACH_ROW]]}, weights, on_link_scale=True)

    @cached_property
    def scale(self) -> Scale:
        """The outcome's or, where that allows any number, the one that its link implies."""
        if (scale := self.outcome.scale) not in (None, "real"):
            return scale
        expr = Writer(self.sample, Setting(shifts=dict.fromkeys([self.term] if self.term else [], 0))).written_out(
            next(iter(self.expressions.values()))
        )
        link = expr.function if isinstance(expr, Call) else ""
        if link in ("inv_logit", "phi", "inv_cloglog"):
            return "positive" if scale else "probability"
        return "positive" if link == "exp" else "real"


def _with_weights(problem: Problem, question: Question) -> Question:
    """By custom, the means of a linear model are least-squares means, and risks and rates are standardised."""
    if question.weights is not None:
        return question
    is_linear = [(each.family, each.link) for each in problem.declaration.regressions] == [("normal", "identity")]
    is_plain = not (question.bootstrap or question.outcome or question.random_effects == "fitted")
    return replace(question, weights="equal" if question.kind == "means" and is_linear and is_plain else "sample")


def _with_times_from_at(problem: Problem, question: Question) -> Question:
    """In a survival model, `at` may give the times under the name of their column."""
    if problem.bare or not problem.declaration.variable(TIME):
        return question
    names = {time_column(problem), *({"time"} - problem.inputs.values.keys())}
    if not (given := [values for name, values in question.at.items() if name in names]):
        return question
    at = {name: values for name, values in question.at.items() if name not in names}
    return replace(question, at=at, times=[*question.times, *(time for each in given for time in np.ravel(each))])
