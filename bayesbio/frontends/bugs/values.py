"""What a BUGS expression stands for: a number or an array, known by its shape and a formula for each element."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from ...errors import InputError
from ...model.ir.expressions import ONE, Expr, Index, Loop, Over, call

MAX_STEPS = 20_000  # in one statement: functions such as sd repeat their argument, so nesting them expands a model
LONGEST_CHAIN = 16  # a longer sum or product is grouped in halves, to keep its tree shallow
SHAPES = ("a number", "a vector", "a matrix")


@dataclass(frozen=True)
class Value:
    shape: tuple[Expr, ...]
    at: Callable[..., Expr]  # takes a position, from 0, on each axis


def scalar(expr: Expr) -> Value:
    return Value((), lambda: expr)


def agreed(first: Expr, second: Expr) -> Expr:
    """A length that binding will check against another."""
    return first if first == second else call("same_length", first, second)


def describe_rank(rank: int) -> str:
    return SHAPES[rank] if rank < len(SHAPES) else f"an array of {rank} dimensions"


class Arrays:
    """Turns values into expressions, with inner indexes that differ from every name in the program."""

    def __init__(self, taken: set[str]) -> None:
        self.taken = taken
        self.begin_statement()

    def begin_statement(self) -> None:
        self.steps = 0
        self.names = (name for name in (f"k{n or ''}" for n in count()) if name not in self.taken)

    def tick(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise InputError(f"This statement expands to more than {MAX_STEPS:,} terms.")

    def loops(self, shape: Sequence[Expr]) -> tuple[tuple[Loop, ...], tuple[Expr, ...]]:
        """A loop from 1 for each axis, and the position that each gives."""
        self.tick()
        loops = tuple(Loop(next(self.names), ONE, size + 1) for size in shape)
        return loops, tuple(Index(loop.index) - 1 for loop in loops)

    def expression(self, value: Value, rank: int, what: str) -> Expr:
        """A number, or the `Over` of a vector or matrix."""
        if len(value.shape) != rank:
            raise InputError(f"{what} must be {describe_rank(rank)}, but it is {describe_rank(len(value.shape))}.")
        loops, positions = self.loops(value.shape)
        return Over(loops, value.at(*positions)) if rank else value.at()

    def reduce(self, function: str, value: Value) -> Expr:
        loops, positions = self.loops(value.shape)
        expr = value.at(*positions)
        for loop in reversed(loops):
            expr = call(function, Over((loop,), expr))
        return expr

    def map(self, build: Callable[..., Expr], *values: Value) -> Value:
        """Element by element. A number goes with every element of an array."""
        shapes = [value.shape for value in values if value.shape]
        if len({len(shape) for shape in shapes}) > 1:
            raise InputError("A vector and a matrix cannot be combined element by element.")
        shape = shapes[0] if shapes else ()
        for other in shapes[1:]:
            shape = tuple(map(agreed, shape, other))

        def at(*positions: Expr) -> Expr:
            self.tick()
            return build(*(value.at(*positions[: len(value.shape)]) for value in values))

        return Value(shape, at)
