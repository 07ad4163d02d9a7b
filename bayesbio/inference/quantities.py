"""Everything that follows from draws of the declared model's random elements, computed in chunks and on demand."""

import math
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..errors import InputError, unknown
from ..model.binding.bound import Bound
from ..model.evaluation.extended import COPYING, EXTENDED, compact, is_extended, rounded, rounded_inwards
from ..model.evaluation.primitives import NUMPY, Primitives
from ..model.evaluation.run import Run, chunks, cost, run
from ..model.ir.expressions import Expr, free_indexes, names_read
from ..model.ir.statements import ROW, Draw, Factor, Statement
from ..model.keys import ElementKey
from ..model.lowering.lower import lower
from ..model.lowering.program import Program
from ..model.tables.densities import is_discrete, log_density
from ..numerics.arrays import Array

MOST_EXTENDED = 200  # elements in one draw. A larger simulation rounds extreme numbers before it computes with them
MOST_SHOWN_AT_ONCE = 10_000_000  # values, unless one quantity alone has more


def random_elements(bound: Bound) -> dict[str, Array]:
    """For each variable, the flat positions of its parameters and missing values. A fit stores draws of just these."""
    positions: dict[str, list[Array]] = {}
    for number, elements in bound.dependencies.writes.items():
        if isinstance(statement := bound.statements[number], Draw):
            positions.setdefault(statement.target.name, []).append(elements.ravel())
    return {name: np.sort(np.concatenate(parts)) for name, parts in positions.items()}


def quantity_names(bound: Bound) -> list[str]:
    """Everything that the model gives a value or a distribution, and that is not wholly observed."""
    declared = [statement for statement in bound.declaration.statements if not isinstance(statement, Factor)]
    observed = {s.target.name for s in declared if isinstance(s, Draw) and s.target.name in bound.constants}
    drawn = {s.target.name for s in declared if isinstance(s, Draw)}
    observed |= {variable.name for variable in bound.declaration.variables if variable.role == "prepared"} - drawn
    return [
        name
        for name in dict.fromkeys(s.target.name for s in declared)
        if name not in observed and all(bound.shapes[name])
    ]


def _quantities(bound: Bound) -> Collection[str]:
    """The same, kept with the model for quick look-up."""
    if "_quantities" not in vars(bound):
        vars(bound)["_quantities"] = dict.fromkeys(quantity_names(bound))
    names: Collection[str] = vars(bound)["_quantities"]
    return names


def reported_names(bound: Bound, monitor: Collection[str] = ()) -> list[str]:
    """Every parameter, and every derived quantity that is monitored or does not have one element per observation."""
    names, random = quantity_names(bound), random_elements(bound)
    if absent := [name for name in monitor if name not in names]:
        raise unknown("quantity", absent[0], names)
    outcomes = {bound.shapes[s.target.name] for s in bound.statements if bound.is_observed(s)}

    def per_observation(name: str) -> bool:
        dims, shape = bound.dims(name), bound.shapes[name]
        if "" in dims:
            return math.prod(shape) > 1 and any(shape[: len(outcome)] == outcome for outcome in outcomes if outcome)
        return ROW in dims

    return [name for name in names if name in random or name in monitor or not per_observation(name)]


def shown_elements(bound: Bound, name: str) -> Array:
    """The flat positions that have a value which the data did not simply give."""
    if name in bound.constants:
        return np.flatnonzero(~np.isnan(bound.constants.arrays[name]))
    shown = bound.dependencies.owner[name] >= 0
    if name in bound.known_part:
        shown &= np.isnan(bound.constants.arrays[bound.known_part[name]]).ravel()
    return np.flatnonzero(shown)


def element_keys(bound: Bound, name: str) -> list[str]:
    """`theta`, or `effect[p17]` and so on: the key of each shown element of a quantity."""
    if name not in (known := _quantities(bound)):
        raise unknown("quantity", name, known)
    return bound.element_names(name, shown_elements(bound, name))


def find_element(bound: Bound, key: str) -> tuple[str, int]:
    """The quantity that a key names, and the element's place among those shown. Labels may be spaced or quoted."""
    name = ElementKey(key).variable
    keys = element_keys(bound, name)
    if (position := ElementKey(key).position_in(keys)) is None:
        raise unknown("element", key, keys)
    return name, position


def check_keys(bound: Bound, exprs: Iterable[Expr]) -> None:
    for expr in exprs:
        if not names_read(expr):
            raise InputError("A condition must name at least one of the model's quantities.")
        for key in sorted(names_read(expr)):
            find_element(bound, key)


def recover(
    rewritten: Bound, declared: Bound, draws: Mapping[str, Array], count: int, rng: np.random.Generator
) -> dict[str, Array]:
    """The declared model's random elements, from `count` draws of the rewritten model's parameters.

    Those that floats cannot hold are extended numbers.
    """
    wanted = random_elements(declared)
    program = lower(rewritten.computing(wanted, known=draws), known=draws.keys())
    draws, arithmetic = {name: compact(array) for name, array in draws.items()}, _simulation_arithmetic(program)
    runs = (
        run(
            program,
            {name: array[part] for name, array in draws.items()},
            batch=part.stop - part.start,
            rng=rng,
            primitives=arithmetic,
        )
        for part in chunks(program, count)
    )
    return collect(runs, wanted, count)


def _simulation_arithmetic(program: Program) -> Primitives:
    return EXTENDED if cost(program) <= MOST_EXTENDED else COPYING


def collect(runs: Iterable[Run], wanted: Mapping[str, Array], count: int) -> dict[str, Array]:
    """For each variable, a row for each of the runs' `count` draws and a column for each wanted flat position."""
    arrays, row = {name: np.zeros((count, len(elements))) for name, elements in wanted.items()}, 0
    for each in runs:
        for name, elements in wanted.items():
            values = each.variables[name].reshape(each.batch, -1)[:, elements]
            arrays[name] = EXTENDED["store"](arrays[name], np.s_[row : row + each.batch], values)
        row += each.batch
    return arrays


def split_extended(state: Mapping[str, Array]) -> tuple[dict[str, Array], dict[str, Array]]:
    """Every variable in floats, and the extended numbers of those that need them."""
    state = {name: compact(values) for name, values in state.items()}
    extended = {name: values for name, values in state.items() if is_extended(values)}
    return {name: rounded_inwards(values) for name, values in state.items()}, extended


@dataclass(frozen=True, eq=False)
class Draws:
    """`state` has, for each variable, a row for each of `count` draws and a column for each random element.

    It may be given extended numbers. They are moved to `extended`, and leave their floats in `state`.
    """

    bound: Bound
    state: Mapping[str, Array]
    count: int
    placed: Mapping[str, Array] | None = None  # the elements that `state` holds, if it does not hold them all
    extended: Mapping[str, Array] = field(init=False)

    def __post_init__(self) -> None:
        for name, values in zip(("state", "extended"), split_extended(self.state), strict=True):
            object.__setattr__(self, name, values)

    @property
    def unrounded_state(self) -> dict[str, Array]:
        return {**self.state, **self.extended}

    @cached_property
    def random(self) -> Mapping[str, Array]:
        return random_elements(self.bound) if self.placed is None else self.placed

    def runs(self, part: Bound, rng: np.random.Generator | None = None, *, extended: bool = False) -> Iterator[Run]:
        """Passes through the statements of `part`, with the state in place. They may hold `extended` numbers."""
        used = {read.name for reads in part.dependencies.reads for read in reads} | part.dependencies.owner.keys()
        known = [name for name in self.state if name in used]
        program = lower(part, known=known)
        state, arithmetic = self.state, NUMPY
        if extended and (self.extended or rng):
            state, arithmetic = self.unrounded_state, _simulation_arithmetic(program) if rng else EXTENDED
        for chunk in chunks(program, self.count):
            variables = {name: self._whole(name, state[name][chunk]) for name in known}
            yield run(program, variables, batch=chunk.stop - chunk.start, rng=rng, primitives=arithmetic)

    def _whole(self, name: str, values: Array) -> Array:
        shape = self.bound.shapes[name]
        if values.shape[1] < math.prod(shape):
            blank = np.full((len(values), math.prod(shape)), np.nan)
            values = EXTENDED["store"](blank, np.s_[:, self.random[name]], values)
        return values.reshape(len(values), *shape)

    def shown(self, name: str) -> Array:
        """A column for each of the variable's shown elements."""
        return np.asarray(rounded(self.unrounded(name)))

    def unrounded(self, name: str) -> Array:
        """The same, as extended numbers if it follows from draws that floats cannot hold."""
        elements = shown_elements(self.bound, name)
        if name in self.bound.constants:
            return np.broadcast_to(self.bound.constants.arrays[name].ravel()[elements], (self.count, len(elements)))
        if name in self.state and len(self.random[name]) == len(elements):
            return self.unrounded_state[name]
        runs = self.runs(self.bound.computing([name], known=self.state), extended=True)
        return collect(runs, {name: elements}, self.count)[name]

    def each_shown(self, names: Collection[str]) -> Iterator[tuple[str, Array]]:
        """`shown` for each name. Derived quantities share a pass, as each may be defined by all those before it."""
        derived = (name for name in names if name not in self.bound.constants and name not in self.state)
        waiting = deque((name, shown_elements(self.bound, name)) for name in derived)
        ready: dict[str, Array] = {}
        for name in names:
            if waiting and waiting[0][0] == name:
                batch, room = dict([waiting.popleft()]), MOST_SHOWN_AT_ONCE // self.count
                room -= len(batch[name])
                while waiting and (room := room - len(waiting[0][1])) >= 0:
                    batch.update([waiting.popleft()])
                runs = self.runs(self.bound.computing(batch, known=self.state), extended=True)
                ready = collect(runs, batch, self.count)
            yield name, np.asarray(rounded(ready.pop(name))) if name in ready else self.shown(name)

    def shaped(self, name: str) -> Array:
        """A row for each draw, then the variable's own axes. An element that is not shown is NaN."""
        values = np.full((self.count, math.prod(self.bound.shapes[name])), np.nan)
        values[:, shown_elements(self.bound, name)] = self.shown(name)
        return values.reshape(self.count, *self.bound.shapes[name])

    def completed(self, name: str) -> Array:
        """The same, with the given values in place if the data give some."""
        values, given = self.shaped(name), self.bound.constants.arrays.get(self.bound.known_part.get(name, name))
        return values if given is None else np.where(np.isnan(given), values, given)

    def is_discrete(self, name: str) -> bool:
        draws = (s for s in self.bound.statements if isinstance(s, Draw) and s.target.name == name)
        return all(is_discrete(statement.distribution) for statement in draws)

    def terms(self, *, likelihood: bool, only: Collection[str] | None = None) -> Iterator[dict[str, Array]]:
        """Chunks of the log likelihood of each observation, or of the log prior of each element, by variable.

        A censored value counts as an observation. A missing one belongs to neither. `only` names the variables wanted.
        """
        bound, factors = self.bound, list[Statement]()
        outcomes = {bound.declared_name(s.target.name) for s in bound.statements if bound.is_likelihood(s)}
        for s in bound.statements:
            is_prior = not bound.is_likelihood(s) and (isinstance(s, Factor) or s.target.name not in outcomes)
            if only is not None and s.target.name not in only:
                continue
            if isinstance(s, Draw | Factor) and (bound.is_likelihood(s) if likelihood else is_prior):
                expr = log_density(s.distribution, s.value) if isinstance(s, Draw) else s.expr
                factors.append(Factor(target=s.target, loops=s.loops, expr=expr))
        others = [statement for statement in bound.statements if not isinstance(statement, Factor)]
        joined = bound.with_statements(factors + others)
        orders = _observation_orders(bound, factors)
        for each in self.runs(joined.needed_by(range(len(factors)), known=self.state), extended=not likelihood):
            by_statement = {id(source): rounded(values).reshape(each.batch, -1) for source, values in each.terms}
            yield {
                name: np.hstack([by_statement.get(id(s), np.zeros((each.batch, bound.count(s)))) for s in statements])[
                    :, order
                ]
                for name, (statements, order) in orders.items()
            }


def _observation_orders(bound: Bound, factors: list[Statement]) -> dict[str, tuple[list[Statement], Array | slice]]:
    """Each variable's statements, and the order that puts their points back as they stand in the data."""
    by_name: dict[str, list[Statement]] = {}
    for factor in factors:
        by_name.setdefault(bound.declared_name(factor.target.name), []).append(factor)
    orders: dict[str, tuple[list[Statement], Array | slice]] = {}
    for name, statements in by_name.items():
        keys = [
            np.array(
                [
                    bound.constants.at(index, bound.constants.points(s.loops))
                    for index in s.target.indices
                    if free_indexes(index) <= {loop.index for loop in s.loops}
                ]
            )
            for s in statements
        ]
        ordered = len({len(key) for key in keys}) == 1 and len(keys[0]) > 0
        orders[name] = statements, np.lexsort(np.hstack(keys)[::-1]) if ordered else slice(None)
    return orders
