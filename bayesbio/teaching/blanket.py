"""The Markov blanket of some parameters: the terms of the log density that make up their full conditional."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..compiler.structure.graph import FactorGraph
from ..model.evaluation.run import run
from ..model.ir.statements import Define, Draw, Factor, Statement
from ..model.lowering.lower import lower
from ..model.tables.densities import log_density
from ..numerics.arrays import Array
from .target import State, Target

MOST_GROUPS = 16  # tried, before the elements of an array are moved one by one


class Blanket:
    def __init__(self, target: Target, names: Collection[str]) -> None:
        bound = target.collapsed
        known = list(target.priors)
        statements = bound.statements
        declarations = [
            number
            for number, statement in enumerate(statements)
            if bound.is_parameter(statement) and statement.target.name in names
        ]
        touched = (statements[number] for number in sorted(FactorGraph(bound).blanket(declarations)))
        self.terms = [_as_factor(statement) for statement in touched if not isinstance(statement, Define)]
        with_terms = bound.with_statements(
            [*self.terms, *(statement for statement in statements if not isinstance(statement, Factor))]
        )
        self.part = with_terms.needed_by(range(len(self.terms)), known)
        self.program = lower(self.part, known=known)

    def log_density(self, state: State) -> Array:
        return np.fmax(run(self.program, state).log_density, -np.inf)  # type: ignore[no-any-return]

    def by_unit(self, state: State, group: "Group") -> Array:
        """A column for each unit of the group, with the sum of the terms that depend on it."""
        evaluated = run(self.program, state)
        size = len(group.units) + 1
        totals = np.zeros(evaluated.batch * size)
        rows = size * np.arange(evaluated.batch)[:, None]
        for source, values in evaluated.terms:
            if (owners := group.owners.get(id(source))) is not None:
                totals += np.bincount((rows + owners).ravel(), values.ravel(), len(totals))
        return np.fmax(totals.reshape(-1, size)[:, :-1], -np.inf)

    def groups(self, name: str, units: int) -> list["Group"]:
        """Sets of conditionally independent units, which can move at once. A unit is one point of the prior's loops."""
        for count in range(1, min(MOST_GROUPS, units)):
            groups = []
            for first in range(count):
                if (group := self._group(name, units, np.arange(first, units, count))) is None:
                    break
                groups.append(group)
            else:
                return groups
        everything = {id(term): np.zeros(self.part.count(term), int) for term in self.terms}
        return [Group(np.array([unit]), everything) for unit in range(units)]

    def _group(self, name: str, units: int, members: Array) -> "Group | None":
        position = np.full(units, -np.inf)
        position[members] = np.arange(len(members))
        position = np.repeat(position, math.prod(self.part.shapes[name]) // units)
        last, first = (
            self.part.dependencies.forward({name: marks}, -np.inf, lambda _: True)
            for marks in (position, np.where(position < 0, position, -position))
        )
        owners = {}
        for number in last:
            if isinstance(term := self.part.statements[number], Factor):
                if ((last[number] >= 0) & (last[number] != -first[number])).any():
                    return None
                owners[id(term)] = np.where(last[number] >= 0, last[number], len(members)).astype(int)
        return Group(members, owners)


@dataclass(frozen=True, eq=False)
class Group:
    units: Array
    owners: Mapping[int, Array]  # for each term, the position in `units` of the one that each point depends on


def _as_factor(statement: Statement) -> Factor:
    if isinstance(statement, Factor):
        return statement
    assert isinstance(statement, Draw)
    return Factor(
        target=statement.target, loops=statement.loops, expr=log_density(statement.distribution, statement.value)
    )
