"""The terms of a log density in which some parameters appear: their full conditional, up to a constant."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..model.binding.graphs import reachable
from ..model.evaluation.run import run
from ..model.ir.statements import Define, Draw, Factor, Statement
from ..model.lowering.lower import lower
from ..model.tables.densities import log_density
from ..numerics.arrays import Array
from .target import State, Target

MOST_GROUPS = 16  # tried, before the elements of an array are moved one by one


class Blanket:
    def __init__(self, target: Target, names: Collection[str]) -> None:
        bound, known = target.collapsed, list(target.priors)
        statements, needs = bound.statements, bound.dependencies.needs
        own = [number for number, s in enumerate(statements) if bound.is_parameter(s) and s.target.name in names]
        passing = {*own, *(number for number, s in enumerate(statements) if isinstance(s, Define))}
        users = {n: [user for user in needs if n in needs[user]] if n in passing else [] for n in needs}
        touched = (statements[number] for number in sorted(reachable(own, users)))
        self.terms = [_as_factor(s) for s in touched if not isinstance(s, Define)]
        whole = bound.with_statements([*self.terms, *(s for s in statements if not isinstance(s, Factor))])
        self.part = whole.needed_by(range(len(self.terms)), known)
        self.program = lower(self.part, known=known)

    def log_density(self, state: State) -> Array:
        return np.fmax(run(self.program, state).log_density, -np.inf)  # type: ignore[no-any-return]

    def by_unit(self, state: State, group: "Group") -> Array:
        """A column for each unit of the group, with the sum of its own terms."""
        found, size = run(self.program, state), len(group.units) + 1
        totals, rows = np.zeros(found.batch * size), size * np.arange(found.batch)[:, None]
        for source, values in found.terms:
            if (owners := group.owners.get(id(source))) is not None:
                totals += np.bincount((rows + owners).ravel(), values.ravel(), len(totals))
        return np.fmax(totals.reshape(-1, size)[:, :-1], -np.inf)

    def groups(self, name: str, units: int) -> list["Group"]:
        """Sets of units that share no term, and so can move at once. A unit is one point of the prior's loops."""
        for count in range(1, min(MOST_GROUPS, units)):
            found = []
            for first in range(count):
                if (group := self._group(name, units, np.arange(first, units, count))) is None:
                    break
                found.append(group)
            else:
                return found
        everything = {id(term): np.zeros(self.part.count(term), int) for term in self.terms}
        return [Group(np.array([unit]), everything) for unit in range(units)]

    def _group(self, name: str, units: int, members: Array) -> "Group | None":
        place = np.full(units, -np.inf)
        place[members] = np.arange(len(members))
        place = np.repeat(place, math.prod(self.part.shapes[name]) // units)
        last, first = (
            self.part.dependencies.forward({name: marks}, -np.inf, lambda _: True)
            for marks in (place, np.where(place < 0, place, -place))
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
    owners: Mapping[int, Array]  # for each term, the place in `units` of the one that each point depends on


def _as_factor(statement: Statement) -> Factor:
    if isinstance(statement, Factor):
        return statement
    assert isinstance(statement, Draw)
    return Factor(
        target=statement.target, loops=statement.loops, expr=log_density(statement.distribution, statement.value)
    )
