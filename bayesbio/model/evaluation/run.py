"""Runs a lowered program on a batch of draws."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...numerics.arrays import Array
from ..ir.expressions import Expr, Over, names_read, used_loops, walk_scoped
from ..ir.statements import Statement
from ..lowering.program import Allocate, Assign, Program, Repeat, Sample, Score, Simulate, Step, Store, flattened
from ..lowering.unconstrained import free_shape
from .evaluator import DRAW, Evaluator, Sizes, Tensor
from .extended import is_extended, rounded
from .extreme_draws import simulate_extended
from .primitives import NUMPY, Primitives
from .simulation import simulate
from .transforms import constrain, unconstrain

CHUNK_ELEMENTS = 1_000_000  # the size of the largest array in one batch: small enough to stay near the cache


class Run(Evaluator):
    """The variables and the log density terms of one pass through a program."""

    def __init__(
        self,
        program: Program,
        variables: dict[str, Any],
        batch: int,
        free: Any,
        rng: np.random.Generator | None,
        primitives: Primitives,
    ) -> None:
        super().__init__(program.arrays, variables, batch, primitives)
        self.program = program
        self.free = free
        self.rng = rng
        self.slices = free_slices(program)
        self.terms: list[tuple[Statement, Any]] = []  # the log density at every point of each statement
        self.log_jacobian: Any = np.zeros(batch)

    @property
    def log_density(self) -> Any:
        return sum((self._total(terms) for _, terms in self.terms), np.zeros(self.batch))

    def _total(self, terms: Any) -> Any:
        return self.primitives["sum"](self.primitives["reshape"](terms, (self.batch, -1)))

    def _aligned(self, expr: Expr, sizes: Sizes) -> Any:
        return self.align(self.evaluate(expr, sizes), tuple(sizes))

    def execute(self, steps: Iterable[Step]) -> None:
        for step in steps:
            match step:
                case Assign(name, loops, expr, _):
                    self.variables[name] = self.at_every_point(expr, loops)
                case Allocate(name):
                    # An element that stays undefined shows as NaN. In a density it is 0, as in compiled code.
                    fill = np.nan if self.free is None else 0.0
                    self.variables[name] = np.full((self.batch, *self.program.shape(name)), fill)
                case Store(target, loops, expr):
                    sizes = self.sizes(loops)
                    picks = self.positions(target.name, self.program.shape(target.name), target.indices, sizes)
                    where = tuple(
                        self.align(pick, tuple(sizes)) for pick in (Tensor(np.arange(self.batch), (DRAW,)), *picks)
                    )
                    values = self.spread(self.evaluate(expr, sizes), sizes)
                    self.variables[target.name] = self.primitives["store"](self.variables[target.name], where, values)
                case Repeat(loop, body):
                    for turn in range(self.program.size(loop.stop)):
                        self.steps[loop.index] = turn
                        self.execute(body)
                    del self.steps[loop.index]
                case Sample() if self.free is not None:
                    self._constrain(step)
                case Score(_, loops, expr, source):
                    self.terms.append((source, self.at_every_point(expr, loops)))
                case Simulate():
                    self._simulate(step)

    def bounds(self, step: Sample) -> tuple[Any, Any]:
        sizes = self.sizes(step.loops + step.event)
        lower, upper = (None if bound is None else self._aligned(bound, sizes) for bound in (step.lower, step.upper))
        return lower, upper

    def _constrain(self, step: Sample) -> None:
        shape = self.program.shape(step.name)
        (lower, upper) = self.bounds(step)
        free = self.primitives["reshape"](
            self.free[:, self.slices[step.name]], (self.batch, *free_shape(step.constraint, shape))
        )
        self.variables[step.name], jacobian = constrain(free, shape, lower, upper, step.constraint)
        self.log_jacobian = self.log_jacobian + self._total(jacobian)

    def _simulate(self, step: Simulate) -> None:
        assert self.rng is not None
        sizes = self.sizes(step.loops)
        size = tuple(sizes.values())
        draw = simulate_extended if self.primitives["plain"] is rounded else simulate
        self.variables[step.name] = draw(
            step.distribution, lambda expr: np.asarray(self._aligned(expr, sizes)), size, self.rng
        )


def run(
    program: Program,
    variables: Mapping[str, Array] = {},
    *,
    batch: int = 1,
    free: Any = None,
    rng: np.random.Generator | None = None,
    primitives: Primitives = NUMPY,
) -> Run:
    """The parameters come from `variables`, or from `free`, which has a row of unconstrained values for each draw."""
    batch = len(free) if free is not None else next((len(values) for values in variables.values()), batch)
    stored = {step.target.name for step in flattened(program.steps) if isinstance(step, Store)}
    writable = {
        name: np.array(values, None if is_extended(values) else float) if name in stored else values
        for name, values in variables.items()
    }
    result = Run(program, writable, batch, free, rng, primitives)
    with np.errstate(all="ignore"):
        result.execute(program.steps)
    return result


def free_slices(program: Program) -> dict[str, slice]:
    """Where each parameter lies in a row of unconstrained values."""
    slices = {}
    start = 0
    for step in program.parameters:
        slices[step.name] = slice(
            start, start := start + math.prod(free_shape(step.constraint, program.shape(step.name)))
        )
    return slices


def _for_parameters(program: Program) -> Program:
    """With only the parameters, and the steps that their bounds need."""
    needed: set[str] = set()
    kept: list[Step] = []
    for step in reversed(program.steps):
        if isinstance(step, Sample):
            needed |= names_read(*(bound for bound in (step.lower, step.upper) if bound is not None))
        else:
            parts = [part for part in flattened([step]) if isinstance(part, Assign | Store | Allocate)]
            if needed.isdisjoint(part.target.name if isinstance(part, Store) else part.name for part in parts):
                continue
            needed |= names_read(*(part.expr for part in parts if not isinstance(part, Allocate)))
            needed |= {part.target.name for part in parts if isinstance(part, Store)}
        kept.append(step)
    return replace(program, steps=tuple(reversed(kept)))


def parameter_values(program: Program, free: Array) -> dict[str, Array]:
    """The parameters that these rows of unconstrained values give."""
    program = _for_parameters(program)
    values = run(program, free=free).variables
    return {step.name: values[step.name] for step in program.parameters}


def free_values(program: Program, variables: Mapping[str, Array]) -> Array:
    """The rows of unconstrained values that give these parameters."""
    completed = run(_for_parameters(program), variables)
    parts = []
    for step in program.parameters:
        with np.errstate(all="ignore"):
            parts.append(
                unconstrain(variables[step.name], *completed.bounds(step), step.constraint).reshape(completed.batch, -1)
            )
    return np.hstack(parts)


def dimension(program: Program) -> int:
    return max((part.stop for part in free_slices(program).values()), default=0)


def cost(program: Program) -> int:
    """Roughly the number of elements in the largest array of one draw."""
    sizes = [math.prod(program.shape(name)) for name in program.shapes]
    for step in flattened(program.steps):
        if isinstance(step, Assign | Store | Score | Simulate):
            exprs = step.distribution.expressions() if isinstance(step, Simulate) else (step.expr,)
            # A sum of products is contracted without forming the products, but its factors are counted.
            nodes = [pair for expr in exprs for pair in walk_scoped(expr)]
            contracted = {
                id(node.body)
                for node, _ in nodes
                if isinstance(node, Over) and getattr(node.body, "function", "") == "multiply"
            }
            arrays = (
                used_loops(step.loops + inner, node)
                for node, inner in nodes
                if inner and id(node) not in contracted and not names_read(node) <= program.inputs.keys()
            )
            sizes += [math.prod(program.size(loop.stop) for loop in loops) for loops in (step.loops, *arrays)]
    return max(sizes, default=1) or 1


def chunks(program: Program, count: int) -> Iterator[slice]:
    """Batches of `count` draws that keep memory bounded."""
    size = max(1, CHUNK_ELEMENTS // max(cost(program), len(program.steps) // 8))  # a run keeps every variable
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def run_in_chunks(
    program: Program, variables: Mapping[str, Array], count: int, rng: np.random.Generator | None = None
) -> Iterator[Run]:
    for part in chunks(program, count):
        yield run(
            program, {name: values[part] for name, values in variables.items()}, batch=part.stop - part.start, rng=rng
        )
