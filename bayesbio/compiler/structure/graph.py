"""The model as a factor graph, with one node for each statement.

    0  tau ~ Gamma(1, 1)          the prior of tau
    1  sd = 1 / sqrt(tau)         a definition
    2  b[j] ~ Normal(0, sd)       the prior of b
    3  y[i] ~ Normal(b[g[i]], 1)  the likelihood

A *term* is a statement that adds to the log density: 0, 2 and 3. A statement *needs* those that write what it reads,
and is one of their *users*. Definitions only pass values on, so 0 is a *parent* of 2. The *Markov blanket* of tau is
the terms that its value changes: 0 and 2. `Dependencies` knows the same for each element.

Before there are data, only names are known. `VariableGraph` has a node for each: y needs b and g, and b needs sd.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property

from ...model.binding.bound import Bound
from ...model.binding.graphs import reachable
from ...model.ir.expressions import Expr, names_read
from ...model.ir.statements import Define, Statement

type Edges = dict[int, list[int]]


def _reversed[Node: Hashable](needs: Mapping[Node, Iterable[Node]]) -> dict[Node, list[Node]]:
    users: dict[Node, list[Node]] = {node: [] for node in needs}
    for user, needed in needs.items():
        for node in needed:
            users.setdefault(node, []).append(user)
    return users


class VariableGraph:
    """What each variable's statements read. `reads` gives the names for one statement."""

    def __init__(
        self,
        statements: Iterable[Statement],
        reads: Callable[[Statement], set[str]] = lambda statement: names_read(*statement.expressions()),
    ) -> None:
        self.needs: dict[str, set[str]] = {}
        for statement in statements:
            self.needs.setdefault(statement.target.name, set()).update(reads(statement))

    @classmethod
    def of_definitions(cls, statements: Iterable[Statement]) -> "VariableGraph":
        """Its paths end at the nearest draws."""
        return cls(statement for statement in statements if isinstance(statement, Define))

    @cached_property
    def users(self) -> dict[str, list[str]]:
        return _reversed(self.needs)

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """These variables, and all on which they depend."""
        return reachable(names, self.needs)

    def descendants(self, names: Iterable[str]) -> set[str]:
        """These variables, and all that depend on them."""
        return reachable(names, self.users)


class FactorGraph:
    """Statements are known by their position in `bound.statements`."""

    def __init__(self, bound: Bound) -> None:
        self.bound, self.statements, self.needs = bound, bound.statements, bound.dependencies.needs
        self.definitions = {number for number, s in enumerate(self.statements) if isinstance(s, Define)}
        self.terms = [number for number in self.needs if number not in self.definitions]

    def number(self, statement: Statement) -> int | None:
        return next((number for number, candidate in enumerate(self.statements) if candidate is statement), None)

    def writers(self, *names: str) -> list[int]:
        return [number for number, statement in enumerate(self.statements) if statement.target.name in names]

    def names(self, numbers: Iterable[int]) -> set[str]:
        return {self.statements[number].target.name for number in numbers}

    def parameters(self, numbers: Iterable[int]) -> set[int]:
        return {number for number in numbers if self.bound.is_parameter(self.statements[number])}

    @cached_property
    def users(self) -> Edges:
        return _reversed(self.needs)

    def ancestors(self, numbers: Iterable[int]) -> set[int]:
        """These statements, and all on which they depend."""
        return reachable(numbers, self.needs)

    def descendants(self, numbers: Iterable[int], stopping_at: Iterable[int] = ()) -> set[int]:
        """These statements, and all that depend on them, but not beyond those in `stopping_at`."""
        stops = set(stopping_at)
        return reachable(
            numbers, {n: users for n, users in self.users.items() if n not in stops} if stops else self.users
        )

    def behind(self, numbers: Iterable[int]) -> set[int]:
        """These statements, and what the definitions among them are computed from, as far as the nearest draws."""
        return reachable(numbers, self._needs_of_definitions)

    @cached_property
    def _needs_of_definitions(self) -> dict[int, set[int]]:
        return {number: self.needs[number] for number in self.definitions}

    def parents(self, numbers: Iterable[int]) -> set[int]:
        """The draws that these statements read, with the definitions in between."""
        return self.behind(needed for number in numbers for needed in self.needs[number])

    def feeding(self, statement: Statement, exprs: Iterable[Expr]) -> set[int]:
        """The same for some of a statement's expressions, such as the scale of its distribution."""
        dependencies = self.bound.dependencies
        return self.behind(dependencies.sources(dependencies.reads_of(statement, exprs)))

    def blanket(self, numbers: Iterable[int]) -> set[int]:
        """These draws, the terms whose density they change, and the definitions in between."""
        passing = self.definitions.union(numbers := list(numbers))
        return reachable(numbers, {number: self.users[number] for number in passing})

    def changing(self, numbers: Iterable[int]) -> set[str]:
        """The names of these draws, and of the definitions whose values they change."""
        numbers = list(numbers)
        return self.names([*numbers, *(self.blanket(numbers) & self.definitions)])


def is_cyclic(statement: Statement, bound: Bound) -> bool:
    """Whether some of its elements depend on others, as in a random walk."""
    dependencies, number = bound.dependencies, bound.statements.index(statement)
    return any(number in group and dependencies.is_cyclic(group) for group in dependencies.groups)
