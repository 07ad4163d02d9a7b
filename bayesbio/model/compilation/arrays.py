"""Stored arrays in a graph, and the functions that return arrays. Each acts on the last dimensions of its shape."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from .graph import Axis, Buffer, Graph, Inversion, Node, View

type Reader = Callable[[Sequence[Node]], Node]  # an array's element, given its subscripts
type Shape = tuple[int, ...]


class Arrays:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.turns: tuple[Axis, ...] = ()  # the loops of the recurrences that are being made
        self.changing: dict[Buffer, tuple[Axis, ...]] = {}

    def new(self, shape: Shape, *, active: bool = True, summed: bool = False) -> View:
        """It holds zeros wherever it is not written."""
        size = math.prod((*(turn.size for turn in self.turns), *shape))
        return View(Buffer(size, active, summed), shape, 0, self.turns)

    def read(self, view: View, *subscripts: Node) -> Node:
        return self.graph.load(self.graph.address(view, subscripts, self.changing.get(view.buffer, ())))

    def reader(self, view: View) -> Reader:
        return lambda subscripts: self.read(view, *subscripts)

    def fill(self, view: View, shape: Shape, value: Reader, place: Callable[..., Sequence[Node]] | None = None) -> None:
        """Writes the value at each point of `shape`, to the element that `place` gives for that point."""
        if all(shape):
            axes = [self.graph.axis(size) for size in shape]
            at = [self.graph.counter(axis) for axis in axes]
            address = self.graph.address(view, at if place is None else place(*at))
            self.graph.write((*self.turns, *axes), address, value(at))

    def stored(self, shape: Shape, value: Reader) -> View:
        self.fill(view := self.new(shape), shape, value)
        return view

    @contextmanager
    def recurrence(self, size: int, changing: Iterable[View]) -> Iterator[Node]:
        """What is written inside is written once in each turn. Gives the number of the turn."""
        turn = self.graph.axis(size, sequential=True)
        turns, changed = self.turns, self.changing
        if size > 1:
            self.turns = (*turns, turn)
            self.changing = changed | {view.buffer: self.turns for view in changing}
        yield self.graph.counter(turn)
        self.turns, self.changing = turns, changed

    def stack(self, outer: Shape, parts: Sequence[Reader]) -> Reader:
        view = self.new((*outer, len(parts)))
        for position, part in enumerate(parts):
            self.fill(view, outer, part, lambda *at, last=position: (*at, self.graph.number(last)))
        return self.reader(view)

    def segment_sum(self, shape: Shape, terms: Reader, segments: Reader, count: int) -> Reader:
        view = self.new((*shape[:-1], count), summed=True)
        self.fill(view, shape, terms, lambda *at: (*at[:-1], segments(at)))
        return self.reader(view)

    def _reduced(self, kind: str, size: int, term: Callable[[Node], Node]) -> Node:
        axis = self.graph.axis(size)
        return self.graph.reduce(kind, axis, term(self.graph.counter(axis)))

    def softmax(self, shape: Shape, logits: Reader) -> Reader:
        op, stored = self.graph.op, self.stored(shape, logits)

        def share(at: Sequence[Node]) -> Node:
            normaliser = self._reduced("logsumexp", shape[-1], lambda k: self.read(stored, *at[:-1], k))
            return op("exp", op("subtract", self.read(stored, *at), normaliser))

        return self.reader(self.stored(shape, share))

    def sort(self, shape: Shape, values: Reader) -> Reader:
        """Each value goes to the place that is the number of those before it."""
        op, stored, view = self.graph.op, self.stored(shape, values), self.new(shape, summed=True)

        def place(*at: Node) -> Sequence[Node]:
            def is_before(k: Node) -> Node:
                other, value = self.read(stored, *at[:-1], k), self.read(stored, *at)
                return op("where", op("less", k, at[-1]), op("less_equal", other, value), op("less", other, value))

            return (*at[:-1], self._reduced("sum", shape[-1], is_before))

        self.fill(view, shape, self.reader(stored), place)
        return self.reader(view)

    def _running(self, shape: Shape, step: Callable[[Node, Sequence[Node]], Node], *, active: bool = True) -> View:
        """A zero, and then what `step` makes of each value before it."""
        view = self.new((*shape[:-1], shape[-1] + 1), active=active)
        if all(shape):
            with self.recurrence(shape[-1], [view]) as k:
                self.fill(
                    view,
                    shape[:-1],
                    lambda at: step(self.read(view, *at, k), (*at, k)),
                    lambda *at: (*at, self.graph.op("add", k, 1)),
                )
        return view

    def _after(self, running: View, at: Sequence[Node]) -> Node:
        return self.read(running, *at[:-1], self.graph.op("add", at[-1], 1))

    def cumsum(self, shape: Shape, terms: Reader) -> Reader:
        stored = self.stored(shape, terms)
        totals = self._running(shape, lambda total, at: self.graph.op("add", total, self.read(stored, *at)))
        return lambda at: self._after(totals, at)

    def running_logsumexp(self, shape: Shape, terms: Reader, continues: Reader) -> Reader:
        """The totals are kept relative to the largest term so far, so that no exponential waits for the one before."""
        op, stored = self.graph.op, self.stored(shape, terms)

        def carries(at: Sequence[Node]) -> Node:
            return op("and", continues(at), op("greater", at[-1], 0))

        largest = self._running(
            shape,
            lambda before, at: op("maximum", op("where", carries(at), before, -1e300), self.read(stored, *at)),
            active=False,
        )

        def relative(value: Node, at: Sequence[Node]) -> Node:
            return op("exp", op("subtract", value, self._after(largest, at)))

        decay = self.new(shape, active=False)
        self.fill(decay, shape, lambda at: op("where", carries(at), relative(self.read(largest, *at), at), 0))
        shares = self.stored(shape, lambda at: relative(self.read(stored, *at), at))
        totals = self._running(
            shape, lambda total, at: op("add", op("multiply", total, self.read(decay, *at)), self.read(shares, *at))
        )
        return self.reader(
            self.stored(shape, lambda at: op("add", self._after(largest, at), op("log", self._after(totals, at))))
        )

    def invert(self, shape: Shape, elements: Reader) -> tuple[View, View]:
        """The inverse, and the log of the determinant."""
        graph, size, turns = self.graph, shape[-1], self.turns
        matrix, inverse, log_determinant = self.stored(shape, elements), self.new(shape), self.new(shape[:-2])

        def reverse(adjoint: Callable[[View], View]) -> None:
            """With B the inverse, the adjoint of the matrix is B' (adjoint of logdet - adjoint of B times B')."""
            op, read, self.turns = graph.op, self.read, turns

            def right(at: Sequence[Node]) -> Node:
                *outer, i, j = at
                product = self._reduced(
                    "sum",
                    size,
                    lambda k: op("multiply", read(adjoint(inverse), *outer, i, k), read(inverse, *outer, j, k)),
                )
                return op(
                    "subtract", op("where", op("equal", i, j), read(adjoint(log_determinant), *outer), 0), product
                )

            factor = self.stored(shape, right)

            def left(at: Sequence[Node]) -> Node:
                *outer, i, j = at
                return self._reduced(
                    "sum", size, lambda k: op("multiply", read(inverse, *outer, k, i), read(factor, *outer, k, j))
                )

            self.fill(adjoint(matrix), shape, left)

        axes = [graph.axis(length) for length in shape[:-2]]
        if all(shape):
            at, corner = [graph.counter(axis) for axis in axes], [graph.number(0)] * 2
            places = (graph.address(matrix, at + corner), graph.address(inverse, at + corner))
            graph.tape.append(Inversion((*turns, *axes), size, *places, graph.address(log_determinant, at), reverse))
        return inverse, log_determinant
