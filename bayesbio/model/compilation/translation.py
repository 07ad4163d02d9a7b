"""From a lowered program to the graph of its log density, as a function of one vector of unconstrained numbers."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..evaluation.run import free_slices
from ..ir.expressions import Call, Const, Expr, Index, Over, Ref, free_indexes, names_read, walk_scoped
from ..lowering.program import Allocate, Assign, Loops, Program, Repeat, Sample, Score, Step, Store, flattened
from ..lowering.unconstrained import free_shape, transform_of
from ..tables.functions import FUNCTIONS, REDUCTIONS
from .arrays import Arrays, Reader
from .graph import IDENTITIES, Axis, Buffer, Graph, Node, View

DEEPEST_INLINING = 12

type Indexes = Mapping[str, tuple[Node, int]]  # the value of each index in force, and the length of its loop


class _Term(NamedTuple):
    """A part of the log Jacobian."""

    loops: Loops
    expr: Expr


def translate(graph: Graph, program: Program, free: Buffer, *, jacobian: bool) -> Node:
    """The log density. The program has no engine's distributions in it, and simulates nothing."""
    translator = _Translator(graph, program)
    slices = free_slices(program)
    steps: list[Step | _Term] = []
    for step in program.steps:
        if isinstance(step, Sample):
            shape = program.shape(step.name)
            transform = transform_of(step, shape)
            view = View(free, free_shape(step.constraint, shape), slices[step.name].start)
            translator.readers[transform.free] = translator.arrays.reader(view)
            steps += [*transform.steps, *[_Term(transform.loops, transform.log_jacobian)] * jacobian]
        else:
            steps.append(step)
    translator.inlined = _worth_inlining(program, steps)
    translator.run(steps, {})
    return translator.log_density


def _worth_inlining(program: Program, steps: Sequence[Step | _Term]) -> set[str]:
    """The arrays that need not be stored, because no element of them would then be computed twice."""
    evaluations: dict[str, dict[tuple[int, Expr], int]] = defaultdict(dict)
    assignments: Counter[str] = Counter()

    def survey(step: Step | _Term, turns: int) -> None:
        if isinstance(step, Repeat):
            for inner in step.body:
                survey(inner, turns * program.size(step.loop.stop))
        elif isinstance(step, Assign | Store | Score | _Term):
            assignments.update([step.name] if isinstance(step, Assign) else [])
            for node, inner_loops in walk_scoped(step.expr):
                if isinstance(node, Ref) and node.indices and node.name not in program.inputs:
                    loops, used = [*step.loops, *inner_loops], free_indexes(node)
                    while loops and loops[-1].index not in used:
                        loops.pop()
                    evaluations[node.name][id(step), node] = turns * math.prod(program.size(x.stop) for x in loops)

    for step in steps:
        survey(step, 1)
    depths: dict[str, int] = {}
    for step in steps:
        if isinstance(step, Assign) and not step.event:
            sources = names_read(step.expr)
            depth = 1 + max((depths.get(name, 0) for name in sources), default=0)
            once = sum(evaluations[step.name].values()) <= math.prod(program.size(loop.stop) for loop in step.loops)
            settled = all(assignments[name] <= 1 for name in (step.name, *sources))
            few_copies = len(evaluations[step.name]) == 1
            if settled and depth <= DEEPEST_INLINING and ((once and few_copies) or isinstance(step.expr, Ref)):
                depths[step.name] = depth
    return set(depths)


class _Translator:
    def __init__(self, graph: Graph, program: Program) -> None:
        self.graph = graph
        self.program = program
        self.arrays = Arrays(graph)
        self.readers: dict[str, Reader] = {}
        self.allocated: dict[str, View] = {}
        self.inlined: set[str] = set()
        self.inversions: dict[object, tuple[View, View]] = {}
        self.log_density = graph.number(0)

    def sizes(self, loops: Loops) -> tuple[int, ...]:
        return tuple(self.program.size(loop.stop) for loop in loops)

    def within(self, indexes: Indexes, loops: Loops, subscripts: Sequence[Node]) -> Indexes:
        pairs = zip(loops, subscripts, strict=True)
        return {**indexes, **{loop.index: (subscript, self.program.size(loop.stop)) for loop, subscript in pairs}}

    def nest(self, loops: Loops, indexes: Indexes) -> tuple[list[Axis], Indexes]:
        axes = [self.graph.axis(size) for size in self.sizes(loops)]
        return axes, self.within(indexes, loops, [self.graph.counter(axis) for axis in axes])

    def run(self, steps: Sequence[Step | _Term], indexes: Indexes) -> None:
        graph, arrays = self.graph, self.arrays
        for step in steps:
            match step:
                case Assign(name=name):
                    self.readers[name] = self.assign(step, indexes)
                case Allocate(name):
                    self.allocated[name] = arrays.new(self.program.shape(name))
                    self.readers[name] = arrays.reader(self.allocated[name])
                case Store(target, loops, expr) if all(self.sizes(loops)):
                    axes, inner = self.nest(loops, indexes)
                    subscripts = [self.node(index, inner) for index in target.indices]
                    address = graph.address(self.allocated[target.name], subscripts)
                    graph.write((*arrays.turns, *axes), address, self.node(expr, inner))
                case Score(loops=loops, expr=expr) | _Term(loops, expr) if all(self.sizes(loops)):
                    axes, inner = self.nest(loops, indexes)
                    total = graph.total((*arrays.turns, *axes), self.node(expr, inner))
                    self.log_density = graph.op("add", self.log_density, total)
                case Repeat(loop, body):
                    changing = [self.allocated[s.target.name] for s in flattened(body) if isinstance(s, Store)]
                    with arrays.recurrence(self.program.size(loop.stop), changing) as turn:
                        self.run(body, self.within(indexes, (loop,), [turn]))

    def reader_of(self, expr: Expr, loops: Loops, indexes: Indexes) -> Reader:
        """Computes the expression afresh wherever it is read."""
        return lambda at: self.node(expr, self.within(indexes, loops, at))

    def assign(self, step: Assign, indexes: Indexes) -> Reader:
        arrays, outer, expr = self.arrays, self.sizes(step.loops), step.expr
        if not step.event:
            read = self.reader_of(expr, step.loops, indexes)
            if not step.loops:
                value = read(())
                return lambda _: value
            return read if step.name in self.inlined else arrays.reader(arrays.stored(outer, read))
        assert isinstance(expr, Call)
        if expr.function == "inverse":
            return arrays.reader(self.inverted(expr.args[0], step.loops, indexes)[0])
        parts = [
            self.reader_of(arg.body, step.loops + arg.loops, indexes)
            if isinstance(arg, Over)
            else self.reader_of(arg, step.loops, indexes)
            for arg in expr.args
        ]
        if expr.function == "stack":
            return arrays.stack(outer, parts)
        assert isinstance(expr.args[0], Over)
        shape = (*outer, *self.sizes(expr.args[0].loops))
        if expr.function == "segment_sum":
            return arrays.segment_sum(shape, parts[0], parts[1], self.sizes(step.event)[0])
        function: Callable[..., Reader] = getattr(arrays, expr.function)
        return function(shape, *parts)

    def inverted(self, matrix: Expr, loops: Loops, indexes: Indexes) -> tuple[View, View]:
        """The inverse and the log determinant, which come from one elimination."""
        assert isinstance(matrix, Over)
        sources = (self.readers.get(name) for name in sorted(names_read(matrix)))
        key = (matrix, *(loop.index for loop in loops), self.sizes(loops), self.arrays.turns, *sources)
        if key not in self.inversions:
            read = self.reader_of(matrix.body, loops + matrix.loops, indexes)
            self.inversions[key] = self.arrays.invert(self.sizes(loops + matrix.loops), read)
        return self.inversions[key]

    def node(self, expr: Expr, indexes: Indexes) -> Node:
        graph = self.graph
        match expr:
            case Const(value):
                return graph.number(value)
            case Index(name):
                return indexes[name][0]
            case Ref(name, subscripts):
                at = [self.node(subscript, indexes) for subscript in subscripts]
                return (
                    self.readers[name](at)
                    if name in self.readers
                    else graph.read_data(name, self.program.arrays[name], at)
                )
            case Call(function, (Over(loops, body),)) if function in REDUCTIONS:
                if not all(self.sizes(loops)):
                    return graph.number(IDENTITIES.get(function, -math.inf))
                (axis,), inner = self.nest(loops, indexes)
                return graph.reduce(function, axis, self.node(body, inner))
            case Call("logdet", (Over(loops, _) as matrix,)):
                turns = set(map(graph.counter, self.arrays.turns))
                names = [name for name in indexes if name in free_indexes(matrix) and indexes[name][0] not in turns]
                outer = tuple(replace(loops[0], index=name, stop=Const(indexes[name][1])) for name in names)
                return self.arrays.reader(self.inverted(matrix, outer, indexes)[1])([indexes[n][0] for n in names])
            case Call(function, args) if FUNCTIONS[function].elementwise:
                return graph.op(function, *(self.node(arg, indexes) for arg in args))
        raise TypeError(expr)
