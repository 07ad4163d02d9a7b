"""Sums out finite discrete parameters, which no gradient sampler can move, and draws them afterwards.

A *unit* is one element of the parameter. If each term of the log density depends on at most one unit, then all the
units can be set to their first state at once, then to their second, and so on: everything downstream gains one axis
over the states. Each unit's terms are added up, and the log of their sum over the states replaces them. Those same
sums are the log weights of the unit's full conditional, which is the way back. Units that share terms are
enumerated jointly. Several parameters are summed out one after another, those with the most units first.
"""

import math

import numpy as np

from ..errors import InputError
from ..model.binding.bound import Bound, new_variable
from ..model.binding.checks import located
from ..model.binding.graphs import reachable
from ..model.binding.ranges import Ranges
from ..model.inputs import Array
from ..model.ir.expressions import (
    INFINITY,
    ZERO,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Ref,
    call,
    fresh,
    indexes_of,
    substitute,
    transform,
    walk,
)
from ..model.ir.statements import Define, Distribution, Draw, Factor, Statement
from ..model.tables.densities import family_of, is_discrete, log_density, support
from ..model.tables.functions import minimum, total, where
from .pieces import flat_on_support
from .prune import sampled_part

MAX_JOINT_STATES = 4096
MAX_TERMS = 50_000_000  # states times the points that depend on them


def sum_out_discrete(bound: Bound) -> tuple[Bound, list[str]]:
    notes, declared = [], bound
    while draws := [
        s for s in bound.statements if isinstance(s, Draw) and bound.is_parameter(s) and is_discrete(s.distribution)
    ]:
        draw = max(draws, key=bound.count)
        with located(draw):
            bound = _Elimination(bound, draw).result()
        notes.append(f"Summed out the discrete parameter {_public_name(draw, declared)}, and drew it afterwards.")
    return bound, list(dict.fromkeys(notes))


def _public_name(draw: Draw, bound: Bound) -> str:
    copies = (s.target.name for s in bound.statements if isinstance(s, Define) and s.expr == draw.target)
    return draw.target.name if bound.declaration.variable(draw.target.name) else next(copies, draw.target.name)


class _Elimination:
    def __init__(self, bound: Bound, draw: Draw) -> None:
        self.bound, self.draw, self.constants = bound, draw, bound.constants
        self.name, self.public = draw.target.name, _public_name(draw, bound)
        self.part = sampled_part(bound)
        self.shapes: dict[str, tuple[int, ...]] = {}
        nodes = (node for s in bound.statements for expr in (s.value, *s.expressions()) for node in walk(expr))
        taken = {node.name for node in nodes if isinstance(node, Index)} | {
            p.index for s in bound.statements for p in s.loops
        }
        self.state, self.term = (Index(fresh(hint, taken)) for hint in ("state", "term"))

    def result(self) -> Bound:
        lower, counts = self._support()
        units, separate = self._units()
        if separate and self.draw.loops:
            batch, states = self.draw.loops, int(counts.max())
            value = self._separate_value(lower, counts)
        else:
            batch, states = (), self._joint_states(counts)
            table = lower[:, None] + np.array(np.unravel_index(np.arange(states), counts.astype(int)))
            shaped = table.reshape((*self.bound.shapes[self.name], states))
            value = self.constants.add(f"{self.public}_values", shaped, *self.draw.target.indices, self.state)
        self.states = self.constants.loop(self.state.name, states, f"n_{self.public}_states")
        terms = self._terms(units, value)
        weights = new_variable(f"{self.public}_log_weight", (*batch, self.states), self.constants, self.shapes)
        sums = [
            self._by_unit(statement, expr, units[number] if batch else None, batch)
            for number, statement, expr in terms
        ]
        if batch and counts.min() < states:
            sums.append(where(self.state < self._per_unit("count", counts), 0, -INFINITY))
        if fixed := [term for term in sums if self.constants.is_data(term)]:
            values, axes = self.constants.evaluate(sum(fixed, ZERO), (*batch, self.states))
            prior = self.constants.add(f"{self.public}_log_prior", values, *map(Index, axes))
            sums = [prior, *(term for term in sums if term not in fixed)]
        logits = Over((self.states,), weights)
        chosen = new_variable(f"{self.public}_state", batch, self.constants, self.shapes)
        replaced = {id(statement) for _, statement, _ in terms}
        statements = [s for s in self.bound.statements if id(s) not in replaced] + self.added
        statements += [
            Define(target=weights, loops=(*batch, self.states), expr=sum(sums, ZERO)),
            Factor(
                target=Ref(self.constants.new_name(f"{self.public}_marginal"), chosen.indices),
                loops=batch,
                expr=call("logsumexp", logits),
                place=self.draw.place,
            ),
            Draw(
                target=chosen,
                loops=batch,
                distribution=Distribution("Categorical", {"logits": logits, "first": ZERO}),
                simulated=True,
            ),
            Define(target=self.draw.target, loops=self.draw.loops, expr=substitute(value, {self.state.name: chosen})),
        ]
        return self.bound.with_statements(statements, self.shapes)

    def _support(self) -> tuple[Array, Array]:
        """Each unit's least value and number of values. A bound that is not data is replaced by its own extreme."""
        family, ends = family_of(self.draw.distribution), []
        coordinates, ranges = self.constants.points(self.draw.loops), Ranges(self.bound)
        for side, end in enumerate(support(self.draw.distribution)):
            data = end is not None and self.constants.is_data(end)
            ends.append(
                self.constants.at(end, coordinates)
                if data and end
                else np.full(self.bound.count(self.draw), ranges.of(end)[side])
            )
        if family.rank or not np.isfinite(ends).all():
            what = "a vector of counts" if family.rank else "a count with no upper limit"
            raise InputError(
                f"{self.public} is {what} ({family.name}) that is not observed, so it cannot be summed out. "
                + ("" if family.rank else "Truncate it, or give it a distribution with finitely many values.")
            )
        return np.ceil(ends[0]), np.floor(ends[1]) - np.ceil(ends[0]) + 1

    def _units(self) -> tuple[dict[int, Array], bool]:
        """The unit of each point of each statement that depends on the parameter, and whether no point has two."""
        dependencies, statements = self.part.dependencies, self.part.statements
        ids = np.arange(self.bound.count(self.draw), dtype=float)
        highest, lowest = (
            dependencies.forward(
                {self.name: sign * ids}, -np.inf, lambda number: isinstance(statements[number], Define)
            )
            for sign in (1, -1)
        )
        own = next(number for number, statement in enumerate(statements) if statement is self.draw)
        highest[own], lowest[own] = np.maximum(highest.get(own, ids), ids), np.maximum(lowest.get(own, -ids), -ids)
        separate = all((marks == -lowest[number])[np.isfinite(marks)].all() for number, marks in highest.items())
        passing = [number for number, s in enumerate(statements) if isinstance(s, Define) or number == own]
        users = {n: [user for user, needs in dependencies.needs.items() if n in needs] for n in passing}
        # A term that depends on no unit is the same in every state, so it can be counted with any.
        return {n: np.maximum(highest[n], 0).astype(int) for n in sorted(reachable([own], users))}, separate

    def _per_unit(self, hint: str, values: Array) -> Expr:
        if values.min() == values.max():
            return ZERO if values[0] == 0 else self.constants.add(f"{self.public}_{hint}", values[0])
        return self.constants.add(
            f"{self.public}_{hint}", values.reshape(self.bound.shapes[self.name]), *self.draw.target.indices
        )

    def _separate_value(self, lower: Array, counts: Array) -> Expr:
        step = self.state if counts.min() == counts.max() else minimum(self.state, self._per_unit("count", counts) - 1)
        return self._per_unit("first", lower) + step

    def _joint_states(self, counts: Array) -> int:
        if len(counts) > 1 and np.log(counts).sum() > math.log(MAX_JOINT_STATES) + 1e-9:
            raise InputError(
                f"The {len(counts)} elements of the discrete parameter {self.public} are coupled, and have more than "
                f"{MAX_JOINT_STATES:,} joint states, so they cannot be summed out."
            )
        if counts.prod() > MAX_TERMS:
            raise InputError(f"{self.public} has more than {MAX_TERMS:,} possible values, too many to sum over.")
        return int(counts.prod())

    def _terms(self, units: dict[int, Array], value: Expr) -> list[tuple[int, Statement, Expr]]:
        """The log density terms in each state. Definitions on the way to them are copied with an axis of states."""
        statements, count = self.part.statements, self.constants.size(self.states)
        if count * sum(map(len, units.values())) > MAX_TERMS:
            raise InputError(f"Summing out {self.public} would take more than {MAX_TERMS:,} terms at each step.")
        changing = {statements[number].target.name for number in units if isinstance(statements[number], Define)}
        copies: dict[str, str] = {}
        self.added: list[Statement] = []

        def in_state(expr: Expr) -> Expr:
            def change(node: Expr) -> Expr:
                if isinstance(node, Ref) and node.name == self.name:
                    return substitute(
                        value, {loop.index: at for loop, at in zip(self.draw.loops, node.indices, strict=True)}
                    )
                return (
                    Ref(copies[node.name], (*node.indices, self.state))
                    if isinstance(node, Ref) and node.name in copies
                    else node
                )

            return transform(expr, change)

        for name in sorted(changing):
            copies[name] = self.constants.new_name(f"{name}_by_state")
            self.shapes[copies[name]] = (*self.bound.shapes[name], count)
        for number, statement in enumerate(statements):
            if number in self.part.dependencies.writes and statement.target.name in changing:
                changed = isinstance(statement, Define) and number in units
                expr = in_state(statement.expr) if isinstance(statement, Define) and changed else statement.target
                target = Ref(copies[statement.target.name], (*statement.target.indices, self.state))
                self.added.append(
                    Define(target=target, loops=(*statement.loops, *statement.core, self.states), expr=expr)
                )
        terms: list[tuple[int, Statement, Expr]] = []
        for number in units:
            statement = statements[number]
            if isinstance(statement, Factor):
                terms.append((number, statement, in_state(statement.expr)))
            elif isinstance(statement, Draw):
                terms.append((number, statement, in_state(log_density(statement.distribution, statement.value))))
                if statement is not self.draw and not self.bound.is_observed(statement):
                    self.added.append(self._flat(statement, changing | {self.name}))
        return terms

    def _flat(self, draw: Draw, changing: set[str]) -> Draw:
        """A parameter whose prior has moved into the sum keeps only its support."""
        lower, upper = support(draw.distribution)
        if any(isinstance(node, Ref) and node.name in changing for end in (lower, upper) if end for node in walk(end)):
            if not is_discrete(draw.distribution):
                raise InputError(
                    f"The range of {draw.target.name} depends on the discrete parameter {self.public}, which cannot then be summed out."
                )
            ranges = Ranges(self.bound)
            lower, upper = Const(ranges.of(lower)[0]), Const(ranges.of(upper)[1])
        return flat_on_support(draw, lower, upper)

    def _by_unit(self, statement: Statement, expr: Expr, units: Array | None, batch: tuple[Loop, ...]) -> Expr:
        """The sum of a statement's terms that belong to the current unit."""
        loops, sizes = statement.loops, self.constants.shape(batch)
        by_loop = self._loops_of_unit(statement, units, sizes) if units is not None else {}
        if by_loop is not None:
            for loop in reversed(loops):
                expr = expr if loop.index in by_loop else total(Over((loop,), expr))
            return substitute(expr, {index: Index(batch[axis].index) for index, axis in by_loop.items()})
        assert units is not None
        order, counts = np.argsort(units, kind="stable"), np.bincount(units, minlength=math.prod(sizes))
        here = indexes_of(batch)
        start = self.constants.add("start", (np.cumsum(counts) - counts).reshape(sizes), *here)
        stop = (
            self.constants.add("count", counts.reshape(sizes), *here)
            if counts.min() < counts.max()
            else self.constants.add("n_per_unit", counts[0])
        )
        points = {
            index: self.constants.add(f"{index}_index", at[order], start + self.term)
            for index, at in self.constants.points(loops).items()
        }
        return total(Over((Loop(self.term.name, ZERO, stop),), substitute(expr, points)))

    def _loops_of_unit(self, statement: Statement, units: Array, sizes: tuple[int, ...]) -> dict[str, int] | None:
        """The statement's loops that are simply the axes of the units, if it has them all."""
        coordinates, found = self.constants.points(statement.loops), {}
        for axis, wanted in enumerate(np.unravel_index(units, sizes) if sizes else ()):
            same = (
                loop.index
                for loop in statement.loops
                if loop.index not in found and self.constants.size(loop) == sizes[axis]
            )
            if (index := next((index for index in same if np.array_equal(coordinates[index], wanted)), None)) is None:
                return None
            found[index] = axis
        return found
