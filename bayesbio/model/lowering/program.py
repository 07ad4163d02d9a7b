"""The lowered form: ordered steps over rectangular loops, with every piece of data as a named input.

Expressions here hold no ragged loop, no `Pick` and no arithmetic on data alone. A subscript is a loop index plus a
literal, a literal, a read of a position input or, among simulated quantities only, any expression.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ...numerics.arrays import Array
from ..ir.expressions import Const, Expr, Loop, Ref
from ..ir.statements import Distribution, Statement

type Loops = tuple[Loop, ...]
type Kind = Literal["size", "position", "integer", "real"]


@dataclass(frozen=True)
class Input:
    kind: Kind  # a position is a subscript, counted from 0
    shape: tuple[Expr, ...]
    values: Array


@dataclass(frozen=True)
class Assign:
    """A whole array. With `event` loops, `expr` is a call that returns an array of that shape."""

    name: str
    loops: Loops
    expr: Expr
    event: Loops = ()


@dataclass(frozen=True)
class Allocate:
    """An array that `Store` steps will fill."""

    name: str


@dataclass(frozen=True)
class Store:
    target: Ref
    loops: Loops
    expr: Expr


@dataclass(frozen=True)
class Repeat:
    """A recurrence: `body` runs once for each value of the loop's index, in order."""

    loop: Loop
    body: tuple["Step", ...]


@dataclass(frozen=True)
class Sample:
    """A parameter. Without a distribution it is flat on its support, and a later step scores it."""

    name: str
    loops: Loops
    event: Loops
    lower: Expr | None
    upper: Expr | None
    constraint: str
    distribution: Distribution | None


@dataclass(frozen=True)
class Observe:
    """Adds the log density of `value`, under a distribution that the engine has."""

    name: str
    loops: Loops
    value: Expr
    distribution: Distribution


@dataclass(frozen=True)
class Score:
    """Adds `expr` to the log density at every point."""

    name: str
    loops: Loops
    expr: Expr
    source: Statement


@dataclass(frozen=True)
class Simulate:
    name: str
    loops: Loops
    event: Loops
    distribution: Distribution


type Step = Assign | Allocate | Store | Repeat | Sample | Observe | Score | Simulate


@dataclass(frozen=True, eq=False)
class Program:
    inputs: Mapping[str, Input]
    shapes: Mapping[str, tuple[Expr, ...]]  # of every array that is not an input; each size is a literal or an input
    steps: tuple[Step, ...]
    # For a program that is to stand alone: the steps from the parameters to the other declared quantities.
    afterwards: tuple[Step, ...] = ()
    outputs: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()  # quantities that need a distribution which the engine cannot draw from

    @cached_property
    def arrays(self) -> dict[str, Array]:
        return {name: given.values for name, given in self.inputs.items()}

    @cached_property
    def parameters(self) -> tuple[Sample, ...]:
        return tuple(step for step in self.steps if isinstance(step, Sample))

    def size(self, size: Expr) -> int:
        assert isinstance(size, Const | Ref)
        return int(size.value if isinstance(size, Const) else self.inputs[size.name].values)

    def sizes_of(self, name: str) -> tuple[Expr, ...]:
        return self.inputs[name].shape if name in self.inputs else self.shapes[name]

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(map(self.size, self.sizes_of(name)))


def flattened(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, Repeat):
            yield from flattened(step.body)
