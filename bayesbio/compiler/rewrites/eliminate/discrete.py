"""Sums out finite discrete parameters, which no gradient sampler can move, and draws them afterwards.

    before:  z[i] ~ Categorical(p); y[i] ~ Normal(mu[z[i]], 1)
    after:   log density += log sum_k p[k] Normal(y[i] | mu[k], 1); z[i] is drawn afterwards

A *unit* is one element of the parameter. If each term of the log density depends on at most one unit, then all the
units can be set to their first state at once, then to their second, and so on: everything downstream gains one axis
over the states. Each unit's terms are added up, and the log of their sum over the states replaces them. Those same
sums are the log weights of the unit's full conditional, which is the way back. Units that share terms are
enumerated jointly. Several parameters are summed out one after another, those with the most units first.
"""

import math

import numpy as np

from ....errors import InputError
from ....model.binding.bound import Bound, Draft, new_variable
from ....model.binding.checks import Checker, located
from ....model.binding.graphs import components
from ....model.binding.inline import inline
from ....model.binding.ranges import Ranges
from ....model.evaluation.run import run
from ....model.ir.expressions import (
    INFINITY,
    ZERO,
    Const,
    Expr,
    Index,
    Over,
    Ref,
    call,
    names_read,
    substitute,
    transform,
)
from ....model.ir.statements import Define, Distribution, Draw, Factor, Statement
from ....model.lowering.lower import lower
from ....model.tables.densities import family_of, is_discrete, log_density, support
from ....model.tables.functions import minimum, where
from ....numerics.arrays import Array
from ...structure.graph import FactorGraph
from ...structure.units import sum_all, sum_by_unit, unused_index
from ..pieces import flat_on_support, public_name
from .prune import sampled_part
from .thresholds import sum_by_threshold

MAX_JOINT_STATES = 4096
MAX_TERMS = 50_000_000  # states times the points that depend on them


def sum_out_discrete(bound: Draft) -> tuple[Draft, list[str]]:
    notes = []
    while draws := [
        s for s in bound.statements if isinstance(s, Draw) and bound.is_parameter(s) and is_discrete(s.distribution)
    ]:
        elimination = _Elimination(bound, max(draws, key=bound.count))
        with located(elimination.draw):
            bound = elimination.result()
        notes.append(f"Summed out the discrete parameter {elimination.public}, and drew it afterwards.")
    return bound, list(dict.fromkeys(notes))


def states_of(draw: Draw, bound: Bound) -> tuple[Array, Array]:
    """Each unit's minimum and number of values. A bound that is not data is replaced by its most extreme value."""
    family, coordinates = family_of(draw.distribution), bound.constants.points(draw.loops)
    least, most = (
        bound.constants.at(end, coordinates)
        if end is not None and bound.constants.is_data(end)
        else np.full(bound.count(draw), Ranges(bound).of(end)[side])
        for side, end in enumerate(support(draw.distribution))
    )
    public = public_name(draw, bound)
    if family.rank:
        raise InputError(f"{public} is a vector of counts that is not observed, so it cannot be summed out.")
    if not np.isfinite([least, most]).all():
        raise InputError(
            f"{public} is a {family.name} count with no upper limit that is not observed, so it cannot be "
            "summed out. Truncate it, or give it a distribution with finitely many values."
        )
    return np.ceil(least), np.floor(most) - np.ceil(least) + 1


class _Elimination:
    def __init__(self, bound: Draft, draw: Draw) -> None:
        self.bound, self.draw, self.constants = bound, draw, bound.constants
        self.name, self.public = draw.target.name, public_name(draw, bound)
        self.part, self.state = sampled_part(bound), unused_index("state", bound)
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.copies: dict[str, str] = {}  # of the variables downstream, with an axis of states
        self.added: list[Statement] = []

    def result(self) -> Draft:
        first, counts = states_of(self.draw, self.bound)
        self.units, separate = self._units()
        statements = self.part.statements
        self.changing = {statements[n].target.name for n in self.units if isinstance(statements[n], Define)}
        self.batch = batch = self.draw.loops if separate else ()
        states, self.value = self._by_unit(first, counts) if batch else self._jointly(first, counts)
        self.states = self.constants.loop(self.state.name, states, f"n_{self.public}_states")
        terms = {number: term for number in self.units if isinstance(term := statements[number], Draw | Factor)}
        sums = [self._summed(number, term) for number, term in terms.items()]
        loops = (*batch, self.states)
        each = (
            Define(target=t.target, loops=loops, expr=expr, place=t.place)
            for t, expr in zip(terms.values(), sums, strict=True)
        )
        self._check_subscripts(self.bound.with_statements(each))
        if batch and counts.min() < states:
            sums.append(where(self.state < self._per_unit("count", counts), 0, -INFINITY))
        if fixed := [term for term in sums if self.constants.is_data(term)]:
            values, axes = self.constants.evaluate(sum(fixed, ZERO), (*batch, self.states))
            prior = self.constants.add(f"{self.public}_log_prior", values, *map(Index, axes))
            sums = [prior, *(term for term in sums if term not in fixed)]
        weights = new_variable(f"{self.public}_log_weight", (*batch, self.states), self.constants, self.shapes)
        chosen = new_variable(f"{self.public}_state", batch, self.constants, self.shapes, self.public)
        logits, marginal = Over((self.states,), weights), self.constants.new_name(f"{self.public}_marginal")
        self.added += [
            Define(target=weights, loops=(*batch, self.states), expr=sum(sums, ZERO), place=self.draw.place),
            *(
                self._flat(t)
                for t in terms.values()
                if isinstance(t, Draw) and t is not self.draw and self.bound.is_parameter(t)
            ),
            Factor(
                target=Ref(marginal, chosen.indices), loops=batch, expr=call("logsumexp", logits), place=self.draw.place
            ),
            Draw(
                target=chosen,
                loops=batch,
                distribution=Distribution("Categorical", {"logits": logits, "first": ZERO}),
                simulated=True,
            ),
            Define(
                target=self.draw.target, loops=self.draw.loops, expr=substitute(self.value, {self.state.name: chosen})
            ),
        ]
        replaced = set(map(id, terms.values()))
        added = self._without_constants(self.bound.with_statements(self.added, self.shapes))
        return self.bound.with_statements(
            [s for s in self.bound.statements if id(s) not in replaced] + added, self.shapes
        )

    def _units(self) -> tuple[dict[int, Array], bool]:
        """The unit of each point of each statement that depends on the parameter, and whether no point has two."""
        dependencies, statements = self.part.dependencies, self.part.statements
        prior = next(number for number, statement in enumerate(statements) if statement is self.draw)
        passing = {number for number, s in enumerate(statements) if isinstance(s, Define)}
        ids = np.arange(self.bound.count(self.draw), dtype=float)
        highest, lowest = (
            dependencies.forward({self.name: sign * ids}, -np.inf, passing.__contains__) for sign in (1, -1)
        )
        highest[prior], lowest[prior] = (
            np.maximum(highest.get(prior, ids), ids),
            np.maximum(lowest.get(prior, -ids), -ids),
        )
        separate = all((marks == -lowest[number])[np.isfinite(marks)].all() for number, marks in highest.items())
        # A term that depends on no unit is the same in every state, so it can be counted with any.
        return {
            n: np.maximum(highest[n], 0).astype(int) for n in sorted(FactorGraph(self.part).blanket([prior]))
        }, separate

    def _per_unit(self, hint: str, values: Array) -> Expr:
        if values.min() == values.max():
            return ZERO if values[0] == 0 else self.constants.add(f"{self.public}_{hint}", values[0])
        return self.constants.add(
            f"{self.public}_{hint}", values.reshape(self.bound.shapes[self.name]), *self.draw.target.indices
        )

    def _by_unit(self, first: Array, counts: Array) -> tuple[int, Expr]:
        """The number of states, and a unit's value in the current one."""
        self._check_terms(counts.max() * len(counts))
        step = self.state if counts.min() == counts.max() else minimum(self.state, self._per_unit("count", counts) - 1)
        return int(counts.max()), self._per_unit("first", first) + step

    def _jointly(self, first: Array, counts: Array) -> tuple[int, Expr]:
        if len(counts) > 1 and np.log(counts).sum() > math.log(MAX_JOINT_STATES) + 1e-9:
            raise InputError(
                f"The {len(counts)} elements of the discrete parameter {self.public} are coupled, and have more than "
                f"{MAX_JOINT_STATES:,} joint states, so they cannot be summed out."
            )
        self._check_terms(states := int(counts.prod()))
        table = first[:, None] + np.array(np.unravel_index(np.arange(states), counts.astype(int)))
        shaped = table.reshape((*self.bound.shapes[self.name], states))
        return states, self.constants.add(f"{self.public}_values", shaped, *self.draw.target.indices, self.state)

    def _check_terms(self, count: float) -> None:
        if count > MAX_TERMS:
            raise InputError(f"Summing out {self.public} would take more than {MAX_TERMS:,} terms at each step.")

    def _summed(self, number: int, term: Draw | Factor) -> Expr:
        """A statement's part of the current unit's log weight in the current state."""
        expr = log_density(term.distribution, term.value) if isinstance(term, Draw) else term.expr
        if term.loops and not self.batch:
            direct = inline(expr, term.loops, self.part, self.changing)
            if not names_read(direct) & self.changing:
                running_sum = sum_by_threshold(
                    self._in_state(direct), term.loops, self.states, self.constants, self.public
                )
                if running_sum is not None:
                    return running_sum
        self._check_terms(self.constants.size(self.states) * len(self.units[number]))
        if names_read(expr) & self.changing and not self.copies:
            self._copy_definitions()
        if not self.batch:
            return sum_all(self._in_state(expr), term.loops)
        return sum_by_unit(self._in_state(expr), term.loops, self.units[number], self.batch, self.bound)

    def _in_state(self, expr: Expr) -> Expr:
        def change(node: Expr) -> Expr:
            if isinstance(node, Ref) and node.name == self.name:
                return substitute(
                    self.value, {loop.index: at for loop, at in zip(self.draw.loops, node.indices, strict=True)}
                )
            if isinstance(node, Ref) and node.name in self.copies:
                return Ref(self.copies[node.name], (*node.indices, self.state))
            return node

        return transform(expr, change)

    def _copy_definitions(self) -> None:
        for name in sorted(self.changing):
            self.copies[name] = self.constants.new_name(f"{name}_by_state")
            self.shapes[self.copies[name]] = (*self.bound.shapes[name], self.constants.size(self.states))
            self._check_terms(math.prod(self.shapes[self.copies[name]]))
        for number in self.part.dependencies.writes:
            if (s := self.part.statements[number]).target.name in self.changing:
                expr = self._in_state(s.expr) if isinstance(s, Define) else s.target
                target = Ref(self.copies[s.target.name], (*s.target.indices, self.state))
                self.added.append(
                    Define(target=target, loops=(*s.loops, *s.core, self.states), expr=expr, place=s.place)
                )

    def _without_constants(self, added: Draft) -> list[Statement]:
        """A copy that follows from the state and the data alone becomes data, so that it can serve as a subscript."""
        reads: dict[str, set[str]] = {}
        for statement in added.statements:
            reads.setdefault(statement.target.name, set()).update(names_read(*statement.expressions()))
        for group in components({name: reads[name] for name in self.copies.values()}):
            definitions = added.with_statements(s for s in added.statements if s.target.name in group)
            self._check_subscripts(definitions)
            if all(name in self.constants or name in group for name in set().union(*(reads[name] for name in group))):
                values = run(lower(definitions)).variables
                self.constants.arrays.update({name: np.array(values[name][0]) for name in group})
        remaining = added.with_statements(s for s in added.statements if s.target.name not in self.constants)
        self._check_subscripts(remaining)
        return list(remaining.statements)

    @staticmethod
    def _check_subscripts(added: Draft) -> None:
        for statement in added.statements:
            with located(statement):
                Checker(added, statement).subscripts(*statement.expressions())

    def _flat(self, draw: Draw) -> Draw:
        """A parameter whose prior has moved into the sum keeps only its support."""
        lower, upper = support(draw.distribution)
        if names_read(*(end for end in (lower, upper) if end is not None)) & (self.changing | {self.name}):
            if not is_discrete(draw.distribution):
                raise InputError(
                    f"The range of {draw.target.name} depends on the discrete parameter {self.public}, "
                    "which cannot then be summed out."
                )
            ranges = Ranges(self.bound)
            lower, upper = Const(ranges.of(lower)[0]), Const(ranges.of(upper)[1])
        return flat_on_support(draw, lower, upper)
