"""How a trial's data grow from one look to the next: by rows, or by the counts of its arms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from ..analysis.forecast.prediction import drawn_forward, for_replicates
from ..analysis.freezing import Changes, freeze
from ..analysis.rows import aligned_axes, per_row
from ..errors import InputError, unknown
from ..inference.problem import Problem
from ..inference.quantities import Draws
from ..model.ir.expressions import Index, Ref, names_read
from ..model.ir.statements import ROW, Draw
from ..numerics.arrays import Array
from .generation import Outcomes, blank, follow_up, is_censored, observing, outcomes_of, with_values
from .truths import Truth

ROWS = "rows"
ADDITIVE = ("Binomial", "Multinomial", "Poisson")
LARGEST_LOOK = 10**9
MOST_ROWS = 1_000_000
MOST_ARMS = 10  # a column with more labels names patients, whose rows stay together
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
SORTED_Z = 4.5  # standard errors between a covariate's mean at a look and in all the rows


@dataclass(frozen=True)
class Look:
    """One analysis of the trial, at the total sample size `n`."""

    n: int
    values: Mapping[str, Array]  # the data that differ from look to look, apart from the outcomes
    shapes: Mapping[str, tuple[int, ...]]  # of the outcomes


@dataclass(frozen=True)
class Accrual:
    """The planned looks of a trial, and how its data are simulated up to each of them."""

    problem: Problem
    looks: tuple[Look, ...]
    counters: tuple[str, ...]  # the data that count each arm's patients. With none, a row is a patient
    present: Look | None  # the interim data, if the trial can continue from them
    note: str = ""

    @property
    def outcomes(self) -> list[str]:
        return list(self.looks[0].shapes)

    def blank(self, look: Look) -> Problem:
        """The problem at this look, with its outcomes missing."""
        return blank(with_values(self.problem, look.values), look.shapes)

    def observing(self, look: Look, drawn: Outcomes) -> Problem:
        """The problem at this look, with these outcomes as its data."""
        return observing(with_values(self.problem, look.values), drawn)

    @property
    def observed_outcomes(self) -> Outcomes:
        bound = self.problem.bound
        return {name: bound.constants.arrays[bound.known_part.get(name, name)] for name in self.outcomes}

    def later_looks(self) -> tuple[Look, ...] | None:
        """The looks that follow the interim data. None if those data cannot be the start of such a trial."""
        if (now := self.present) is None:
            return None
        entered = now.n if self.counters else max(shape[0] if shape else 1 for shape in now.shapes.values())
        if entered > self.looks[-1].n:
            return None
        later = tuple(look for look in self.looks if look.n > now.n and look.n >= entered)
        shrinks = any((look.values[name] < now.values[name]).any() for look in later for name in self.counters)
        return () if shrinks else later

    def draw(
        self, truth: Truth, first: int, count: int, rng: np.random.Generator, observed_outcomes: Outcomes | None = None
    ) -> tuple[Draws, list[Outcomes]]:
        """The true values of each trial, and its outcomes at each look. All start with any observed outcomes."""
        last = self.blank(self.looks[-1]).bound
        complete = drawn_forward(last, truth.given(last, first, count), rng)
        if not self.counters:
            drawn = {name: complete.shaped(name) for name in self.outcomes}
            for name, known in (observed_outcomes or {}).items():
                np.copyto(drawn[name][:, : len(known)], known, where=~np.isnan(known))
            return complete, [
                {
                    name: values[:, : look.shapes[name][0]] if values.ndim > 1 else values
                    for name, values in drawn.items()
                }
                for look in self.looks
            ]
        if len(self.looks) == 1 and observed_outcomes is None:
            return complete, [{name: complete.shaped(name) for name in self.outcomes}]
        placed = {name: elements for name, elements in complete.random.items() if name not in self.outcomes}
        previous = self.present if observed_outcomes else None
        totals = [observed_outcomes or dict.fromkeys(self.outcomes, np.zeros(()))]
        for look in self.looks:
            added = {name: look.values[name] - (previous.values[name] if previous else 0) for name in self.counters}
            bound = self.blank(replace(look, values=added)).bound
            previous = look
            increment = drawn_forward(
                bound, Draws(bound, {name: complete.state[name] for name in placed}, count, placed), rng
            )
            totals.append({name: totals[-1][name] + increment.shaped(name) for name in self.outcomes})
        return complete, totals[1:]

    def refuse_unless_additive(self, complete: Draws) -> None:
        """Increments are drawn independently, so the log probability of no events must be proportional to the size."""
        if any(
            statement.distribution.family == "Multinomial" for statement in _likelihoods(self.problem, self.outcomes)
        ):
            return
        last = self.looks[-1]
        log_probabilities = []
        placed = {name: elements for name, elements in complete.random.items() if name not in self.outcomes}
        for factor in (1, 2):
            scaled = replace(last, values={name: factor * values for name, values in last.values.items()})
            bound = self.observing(scaled, {name: np.zeros(shape) for name, shape in last.shapes.items()}).bound
            draws = Draws(bound, {name: complete.state[name] for name in placed}, complete.count, placed)
            log_probabilities.append(
                np.vstack([np.hstack([*terms.values()]) for terms in draws.terms(likelihood=True)]) / factor
            )
        if not np.allclose(log_probabilities[0], log_probabilities[1], 1e-6, 1e-12, equal_nan=True):
            raise InputError(
                f"The expected counts are not proportional to {' and '.join(self.counters)}, so they do not add up "
                "from look to look. Name the exposure with --size, or give a row each."
            )


def accrual_of(problem: Problem, looks: Sequence[int], size: Sequence[str], allocation: Sequence[float]) -> Accrual:
    """With no looks there is one, at the data's own size. Statistics of the data are the same at every look."""
    accrual = _plan_looks(problem, looks, size, allocation)
    fitted = problem.bound
    outcomes = accrual.outcomes
    if not looks:
        return replace(accrual, problem=replace(accrual.problem, declaration=for_replicates(problem).declaration))
    changed = frozenset({*outcomes, *accrual.looks[0].values})
    frozen = freeze(fitted, outcomes, Changes(changed, frozenset(() if accrual.counters else {ROW})))
    if not accrual.counters and (unknowns := per_row(problem.declaration, outcomes) & {*frozen.random_copies.values()}):
        raise InputError(
            f"The model takes a statistic of {min(unknowns)} over all the rows, and these values are unknown, so it "
            "would be another model at each look. Leave out the looks, or put a number in place of the statistic."
        )
    return replace(accrual, problem=replace(accrual.problem, declaration=frozen.declaration))


def _plan_looks(problem: Problem, looks: Sequence[int], size: Sequence[str], allocation: Sequence[float]) -> Accrual:
    outcomes = outcomes_of(problem)
    bound = problem.bound
    if not all(isinstance(n, Integral) and 0 < n <= LARGEST_LOOK for n in looks) or sorted({*looks}) != list(looks):
        raise InputError(f"Looks are whole numbers of patients in increasing order, as 50,100,150, not {list(looks)}.")
    if is_censored(problem) and follow_up(problem, outcomes) is None:
        raise InputError(
            "To simulate censoring, leave the outcome empty and give every row its length of follow-up "
            "as the lower censoring limit."
        )
    # A long table may repeat a group's values. From here on each array has the shape that the model gives it.
    laid_out = {name: bound.constants.arrays.get(name, values) for name, values in problem.inputs.values.items()}
    problem = replace(problem, inputs=replace(problem.inputs, values=laid_out, by_group=frozenset(laid_out)))
    shapes = {name: bound.shapes[name] for name in outcomes}
    complete = all(name in bound.constants for name in outcomes)
    counters = () if list(size) == [ROWS] else tuple(size) or _trial_counts(problem, outcomes)
    if allocation and not (counters and looks):
        raise InputError(
            "An allocation ratio divides each look among arms that are given as counts. Rows keep their own arms."
        )
    if counters:
        return _by_counts(problem, looks, counters, allocation, shapes, complete)
    rows = {shape[0] if shape else 0 for shape in shapes.values()}
    observed_look = Look(max(rows) or 1, {}, shapes)
    present = observed_look if complete else None
    if len(outcomes) == 1 and outcomes[0] in bound.known_part and len(shapes[outcomes[0]]) == 1:  # some are awaited
        present = replace(
            observed_look, n=int(np.isfinite(bound.constants.arrays[bound.known_part[outcomes[0]]]).sum())
        )
    if not looks:
        return Accrual(problem, (observed_look,), (), present)
    if len(rows) > 1 or 0 in rows:
        raise InputError(
            "The outcomes do not share rows of which a look could take the first. "
            "Name the data that give the sample size with --size."
        )
    return _by_rows(problem, looks, observed_look, present)


def _likelihoods(problem: Problem, outcomes: Sequence[str]) -> list[Draw]:
    return [
        statement
        for statement in problem.declaration.statements
        if isinstance(statement, Draw) and statement.target.name in outcomes
    ]


def _trial_counts(problem: Problem, outcomes: Sequence[str]) -> tuple[str, ...]:
    """The data that give binomial or multinomial outcomes their numbers of trials, if all the outcomes are such."""
    draws = _likelihoods(problem, outcomes)
    sizes = [draw.distribution.arguments.get("n") if draw.distribution.family in ADDITIVE else None for draw in draws]
    names = [size.name for size in sizes if isinstance(size, Ref) and size.name in problem.inputs.values]
    return tuple(dict.fromkeys(names)) if len(names) == len(draws) else ()


def _by_counts(
    problem: Problem,
    looks: Sequence[int],
    counters: tuple[str, ...],
    allocation: Sequence[float],
    shapes: Mapping[str, tuple[int, ...]],
    complete: bool,
) -> Accrual:
    known = {name: values for name, values in problem.inputs.values.items() if name not in shapes}
    if absent := [name for name in counters if name not in known]:
        raise unknown("data name", absent[0], [*known, ROWS])
    current_sizes = np.concatenate([known[name].ravel() for name in counters])
    observed_look = Look(round(current_sizes.sum()), {name: known[name] for name in counters}, shapes)
    draws = _likelihoods(problem, list(shapes))
    read = names_read(*(expr for draw in draws for expr in draw.expressions()))
    additive = read.isdisjoint(shapes) and all(
        draw.distribution.family in ADDITIVE and not draw.distribution.truncated for draw in draws
    )
    if not looks:
        return Accrual(problem, (observed_look,), counters, observed_look if complete and additive else None)
    if len(looks) > 1 and not additive:
        raise InputError("Only binomial, multinomial and Poisson totals add up from look to look. Give a row each.")
    weights = np.array(
        [weight if isinstance(weight, Real) else np.nan for weight in allocation] or np.ones(len(current_sizes)), float
    )
    if weights.shape != current_sizes.shape or not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(
            f"The allocation needs a positive number for each of the {len(current_sizes)} arms, as 1:2 for two."
        )
    ends = np.cumsum([known[name].size for name in counters])[:-1]
    planned = []
    for n in looks:
        parts = zip(counters, np.split(_allocate(n, weights), ends), strict=True)
        planned.append(Look(n, {name: part.reshape(known[name].shape) for name, part in parts}, shapes))
    ratio = "equally" if np.ptp(weights) == 0 else ":".join(f"{weight:g}" for weight in weights)
    note = ""
    if len(current_sizes) > 1:
        note = f"Each look's total of {' and '.join(counters)} is allocated {ratio} among the {len(weights)} arms."
    return Accrual(problem, tuple(planned), counters, observed_look if complete and additive else None, note)


def _allocate(n: int, weights: Array) -> Array:
    """Each patient joins the arm that is furthest behind, so that no arm shrinks from one look to the next."""
    sizes = np.maximum(np.floor((n - len(weights)) * weights / weights.sum()), 0)
    for _ in range(n - int(sizes.sum())):
        sizes[((sizes + 0.5) / weights).argmin()] += 1
    return np.asarray(sizes)


def _by_rows(problem: Problem, looks: Sequence[int], observed_look: Look, present: Look | None) -> Accrual:
    if looks[-1] > MOST_ROWS:
        raise InputError(f"A simulated trial may have at most {MOST_ROWS:,} rows.")
    declaration = problem.declaration
    values = problem.inputs.values
    axes = dict(pair for name in observed_look.shapes for pair in aligned_axes(declaration, name).get(0, ()))
    axes |= {
        variable.name: variable.dims.index(ROW)
        for variable in declaration.variables
        if variable.dims and ROW in variable.dims
    }
    if named := [
        problem.bound.dims(name)[0] for name in observed_look.shapes if problem.bound.dims(name)[0] not in ("", ROW)
    ]:
        raise InputError(f"The outcomes run over {named[0]}, not rows. Name the sample size's data with --size.")
    lengths = {  # in BUGS the number of rows is itself data
        name
        for draw in _likelihoods(problem, list(observed_look.shapes))
        for loop in draw.loops
        if draw.target.indices[0] == Index(loop.index)
        for name in names_read(loop.stop) & values.keys()
    }
    columns = {name: axis for name, axis in axes.items() if name in values and name not in observed_look.shapes}
    note = "Patients enter in the order of the data's rows"
    clustered = any(len(problem.inputs.labels.get(name, ())) > MOST_ARMS for name in columns)
    sorted_by = [name for name, axis in columns.items() if _is_sorted(np.moveaxis(values[name], axis, 0), looks)]
    if sorted_by and not clustered:
        evenly = np.argsort(np.arange(observed_look.n) * GOLDEN_RATIO % 1)
        problem = with_values(problem, {name: values[name].take(evenly, axes[name]) for name in axes.keys() & values})
        note = f"The data's rows are sorted by {sorted_by[0]}, so patients are taken evenly from all of them"
    order = np.arange(looks[-1]) % observed_look.n
    values = problem.inputs.values
    planned = [
        Look(
            n,
            {name: values[name].take(order[:n], axis) for name, axis in columns.items()}
            | {name: values[name] + n - observed_look.n for name in lengths},
            {name: (n, *shape[1:]) for name, shape in observed_look.shapes.items()},
        )
        for n in looks
    ]
    note += ", which are used again once they run out." if looks[-1] > observed_look.n else "."
    return Accrual(problem, tuple(planned), (), present, note * bool(columns))


def _is_sorted(column: Array, looks: Sequence[int]) -> bool:
    """Whether the first rows are unlike the rest by more than chance, as when a file lists one arm after another."""
    rows = len(column)
    table = column.reshape(len(column), -1)
    for n in {look % rows for look in looks} - {0}:
        error = table.std(axis=0) * math.sqrt((rows - n) / (n * (rows - 1)))
        if (abs(table[:n].mean(axis=0) - table.mean(axis=0)) > SORTED_Z * error + 1e-12).any():
            return True
    return False
