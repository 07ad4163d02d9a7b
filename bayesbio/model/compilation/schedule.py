"""Arranges a graph in loops, and writes it as one LLVM function.

Each node is computed in the outermost loop in which it can be. Sums and statements over one axis share a loop unless
one needs the other's result, so a likelihood and its gradient take one pass over the data. LLVM is left with little
but choosing instructions, which is why compiling takes milliseconds.

Within a loop, code has a *level*: it comes after the inner loops of every lower level, and before all the others.
A long loop is *wide*: each of its iterations handles `LANES` points at once, with everything inside it.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .graph import Axis, Buffer, Inversion, Node, Statement
from .instructions import COSTLY, Block, Loop, Value, Writer
from .memory import LANES, Memory

SHORTEST_WIDE = 6
LONGEST_KEPT = 1 << 20  # values of a costly node that are stored for a later loop, which would compute them again


class Needs(NamedTuple):
    """What a loop takes from outside it."""

    nodes: list[Node]
    buffers: set[Buffer]
    longest: int  # of the loops inside it


@dataclass(eq=False)
class Scope:
    """The body of one loop, or of the function."""

    loop: Loop | None = None
    parent: Scope | None = None
    level: int = 0  # within the parent
    shared: bool = True  # whether other work over the same axis may join it
    code: dict[int, Block] = field(default_factory=lambda: defaultdict(list))
    inner: list[Scope] = field(default_factory=list)
    values: dict[Node, tuple[Value, int]] = field(default_factory=dict)  # each with its level
    written: dict[Buffer, int] = field(default_factory=dict)  # the level from which each may be read

    def __post_init__(self) -> None:
        self.chain: tuple[Scope, ...] = (*(self.parent.chain if self.parent else ()), self)
        self.loops: dict[Axis, Loop] = {scope.loop.axis: scope.loop for scope in self.chain if scope.loop}

    def home(self, node: Node) -> Scope:
        return next(s for s in reversed(self.chain) if s.loop is None or s.loop.axis in node.axes)

    def lines(self) -> Block:
        lines: Block = []
        loops = defaultdict(list)
        for scope in self.inner:
            loops[scope.level].append(scope)
        for level in sorted({*self.code, *loops}):
            lines += self.code.get(level, [])
            for scope in loops[level]:
                assert scope.loop is not None
                lines += scope.loop.around(scope.lines())
        return lines


def schedule(
    forward: Sequence[Statement], result: Node, reverse: Sequence[Statement], memory: Memory
) -> tuple[Block, str, Writer]:
    """The body of the function, the name of its result, and the writer that knows what it calls."""
    scheduler, top = _Scheduler(memory), Scope()
    scheduler.statements(forward, top, descending=False)
    value = scheduler.value(result, top)
    scheduler.statements(reverse, top, descending=True)
    lines = top.lines()
    return lines, scheduler.writer.real(lines, value, wide=False), scheduler.writer


def _parts(statement: Statement) -> tuple[list[Node], list[Buffer], list[Buffer]]:
    """The nodes that it needs, the buffers that it reads other than through them, and those that it writes."""
    if isinstance(statement, Inversion):
        return [], [statement.matrix.buffer], [statement.inverse.buffer, statement.log_determinant.buffer]
    return [statement.value, *statement.address.nodes], [], [statement.address.buffer]


def _needs(roots: Iterable[Node], outside: frozenset[Axis]) -> Needs:
    nodes, buffers, longest = [], set(), 0
    pending, seen = list(roots), set()
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            if node.axes <= outside:
                nodes.append(node)
                continue
            pending += node.operands
            if node.address is not None:
                buffers.add(node.address.buffer)
            if node.axis is not None:
                longest = max(longest, node.axis.size)
    return Needs(nodes, buffers, longest)


class _Scheduler:
    def __init__(self, memory: Memory) -> None:
        self.writer = Writer(memory)
        self.needs: dict[Node, Needs] = {}  # of each reduction
        self.computed: dict[Node, list[Scope]] = defaultdict(list)  # the loops in which each costly node was
        self.kept: dict[tuple[Node, Scope, int], Buffer] = {}

    def statements(self, statements: Sequence[Statement], scope: Scope, *, descending: bool) -> None:
        """They all begin with the loops of `scope`. Those of one recurrence go into its loop together."""
        depth = len(scope.loops)
        groups: dict[object, list[Statement]] = defaultdict(list)
        for statement in statements:
            in_turns = len(statement.axes) > depth and statement.axes[depth].sequential
            groups[statement.axes[depth] if in_turns else statement].append(statement)
        for group in groups.values():
            first = group[0]
            if len(first.axes) == depth:
                self._statement(first, scope)
                continue
            nodes, reads, writes = (
                [x for part in parts for x in part] for parts in zip(*map(_parts, group), strict=True)
            )
            needs = _needs(nodes, frozenset(scope.loops))
            longest = max(needs.longest, 0, *(axis.size for axis in first.axes[depth + 1 :]))
            needs = Needs(needs.nodes, needs.buffers | set(reads), longest)
            axis = first.axes[depth]
            inner = self._enter(scope, axis, needs, alone=axis.sequential or isinstance(first, Inversion))
            if inner.loop and axis.sequential:
                inner.loop.descending = descending
            self.statements(group, inner, descending=descending)
            for buffer in writes:
                scope.written[buffer] = max(scope.written.get(buffer, 0), inner.level + 1)

    def _statement(self, statement: Statement, scope: Scope) -> None:
        nodes, reads, writes = _parts(statement)
        values = [self.value(node, scope) for node in nodes]
        level = self._level(scope, nodes, reads)
        if isinstance(statement, Inversion):
            self.writer.invert(scope.code[level], scope.loops, statement)
        else:
            self.writer.store(scope.code[level], scope.loops, statement.address, values[1:], values[0])
        for buffer in writes:
            scope.written[buffer] = max(scope.written.get(buffer, 0), level)

    @staticmethod
    def _level(scope: Scope, nodes: Iterable[Node], buffers: Iterable[Buffer] = ()) -> int:
        levels = [scope.values[node][1] for node in nodes if node in scope.values]
        return max([0, *levels, *(scope.written.get(buffer, 0) for buffer in buffers)])

    def _enter(self, scope: Scope, axis: Axis, needs: Needs, *, alone: bool = False) -> Scope:
        """A loop over the axis, late enough to have all that it needs."""
        for node in needs.nodes:
            self.value(node, scope)
        level = self._level(scope, needs.nodes, needs.buffers)
        others = [s for s in scope.inner if s.loop and s.loop.axis is axis and s.shared]
        if not alone and (later := [s for s in others if s.level >= level]):
            return min(later, key=lambda s: s.level)
        wide = axis.size >= SHORTEST_WIDE and (axis.size >= 3 * LANES or needs.longest <= 2 * axis.size)
        if others and others[0].loop:
            wide = others[0].loop.wide
        wide &= not alone and not axis.sequential and not any(loop.wide for loop in scope.loops.values())
        scope.inner.append(inner := Scope(self.writer.loop(axis, wide=wide), scope, level, shared=not alone))
        return inner

    def value(self, root: Node, scope: Scope) -> Value:
        pending, wanted = [root], {}
        while pending:
            home = scope.home(node := pending.pop())
            if node in wanted or node in home.values or self._recall(node, home):
                continue
            wanted[node] = home
            if node.axis is None:
                pending += node.operands
            else:
                if node not in self.needs:
                    self.needs[node] = _needs(node.args, node.axes)
                pending += self.needs[node].nodes
        for node in sorted(wanted, key=lambda node: node.number):
            home = wanted[node]
            home.values[node] = self._compute(node, home)
            if home.loop and (node.op in COSTLY or node.axis is not None):
                self.computed[node].append(home)
        return scope.home(root).values[root][0]

    def _compute(self, node: Node, scope: Scope) -> tuple[Value, int]:
        writer = self.writer
        if node.values is not None:
            return writer.data(scope.code[0], scope.loops, node), 0
        if node.axis is not None:
            inner = self._enter(scope, node.axis, self.needs[node])
            assert inner.loop is not None
            term = self.value(node.args[0], inner)
            body, after = inner.code[self._level(inner, node.args)], scope.code[inner.level + 1]
            return writer.reduce(body, after, inner.loop, node.op, term), inner.level + 1
        operands = [scope.home(operand).values[operand][0] for operand in node.operands]
        level = self._level(scope, node.operands, [node.address.buffer] if node.address else [])
        if node.formula is not None:
            return operands[0], level
        if node.address is not None:
            return writer.load(scope.code[level], scope.loops, node.address, operands), level
        return writer.operation(scope.code[level], node.op, operands), level

    def _recall(self, node: Node, scope: Scope) -> bool:
        """Loads the node if an earlier nest of the same loops computed it, and has that nest store it."""
        for earlier in self.computed.get(node, ()):
            depth = next(
                at for at, pair in enumerate(zip(earlier.chain, scope.chain, strict=False)) if len({*pair}) > 1
            )
            before, now = ([(x.axis, x.wide) for x in s.loops.values()][depth - 1 :] for s in (earlier, scope))
            sizes = [LANES * -(-axis.size // LANES) if wide else axis.size for axis, wide in now]
            value, level = earlier.values[node]
            enclosed = any(loop.wide for loop in list(scope.loops.values())[: depth - 1])
            in_time = earlier.chain[depth].level < scope.chain[depth].level
            if before != now or not in_time or math.prod(sizes) * (LANES if enclosed else 1) > LONGEST_KEPT:
                continue
            axes = [axis for axis, _ in now]
            if (key := (node, earlier, depth)) not in self.kept:
                self.kept[key] = Buffer(math.prod(sizes) * (LANES if enclosed else 1))
                self.writer.keep(earlier.code[level], earlier.loops, axes, self.kept[key], value)
            scope.values[node] = self.writer.recall(scope.code[0], scope.loops, axes, self.kept[key], value), 0
            return True
        return False
