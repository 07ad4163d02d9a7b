"""Which elements each point of each statement writes and reads."""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...numerics.arrays import Array
from ..ir.expressions import ZERO, Const, Expr, Index, Loop, Ref, used_loops, walk_scoped, walk_with_depth
from ..ir.statements import Define, Factor, Statement
from .constants import Constants
from .graphs import components

type Shapes = Mapping[str, tuple[int, ...]]

# The passes that look through definitions are recursive, and a chain of definitions can double in size at each step.
MAX_INLINED_DEPTH, MAX_INLINED_SIZE = 100, 20_000


@dataclass(frozen=True, eq=False)
class Read:
    """One reference. Points that read the same elements share a key, so a sum that every row reads is held once."""

    name: str
    keys: Array  # of each edge
    elements: Array  # of each edge, in the flattened variable
    key_shape: tuple[int, ...]  # the statement's shape, with 1 for each loop that the reference ignores
    shape: tuple[int, ...]

    @cached_property
    def key_of_point(self) -> Array:
        return np.broadcast_to(np.arange(math.prod(self.key_shape)).reshape(self.key_shape), self.shape).ravel()

    def largest(self, marks: Array, none: float) -> Array:
        """For each point, the largest mark among the elements that it reads."""
        by_key = np.full(math.prod(self.key_shape), none, marks.dtype)
        np.maximum.at(by_key, self.keys, marks[self.elements])
        return by_key[self.key_of_point]

    def read_by(self, points: Array) -> Array:
        """The elements that the points in the mask read."""
        used = np.zeros(math.prod(self.key_shape), bool)
        used[self.key_of_point[points]] = True
        return self.elements[used[self.keys]]


def read_of(ref: Ref, outer: tuple[Loop, ...], inner: tuple[Loop, ...], constants: Constants, shapes: Shapes) -> Read:
    """A subscript that is not data may reach any element of its axis."""
    indices = list(ref.indices)
    for axis, index in enumerate(indices):
        if not constants.is_data(index):
            indices[axis] = Index(f"@any{axis}")
            inner += (Loop(f"@any{axis}", ZERO, Const(shapes[ref.name][axis])),)
    loops = used_loops(outer + inner, *indices)
    coordinates = constants.points(loops)
    positions = [constants.at(index, coordinates).astype(int) for index in indices]
    elements = np.ravel_multi_index(positions, shapes[ref.name]) if positions else np.zeros(1, int)
    key_shape = tuple(constants.size(loop) if loop in loops else 1 for loop in outer)
    keys = np.zeros(len(elements), int)
    for loop, size in zip(outer, key_shape, strict=True):
        keys = keys * size + coordinates[loop.index] if loop in loops else keys
    return Read(ref.name, keys, np.asarray(elements), key_shape, constants.shape(outer))


def written(statement: Statement, constants: Constants, shapes: Shapes) -> Array:
    """The flat positions of the target: a row for each point, and a column for each component."""
    coordinates = constants.points(statement.loops + statement.core)
    positions = [constants.at(index, coordinates).astype(int) for index in statement.target.indices]
    count = math.prod(constants.shape(statement.loops))
    flat = np.ravel_multi_index(positions, shapes[statement.target.name]) if positions else np.zeros(count, int)
    return np.reshape(flat, (count, -1))


class Dependencies:
    """Statements are known by their position in `statements`."""

    def __init__(self, statements: Sequence[Statement], constants: Constants, shapes: Shapes) -> None:
        self.statements, self.constants, self.shapes = statements, constants, shapes
        self.writes = {
            number: written(statement, constants, shapes)
            for number, statement in enumerate(statements)
            if not isinstance(statement, Factor) and statement.target.name not in constants
        }
        self.owner: dict[str, Array] = {}  # the statement that writes each element, or -1
        self.point: dict[str, Array] = {}  # and the point at which it does
        for number, elements in self.writes.items():
            name = statements[number].target.name
            if name not in self.owner:
                self.owner[name], self.point[name] = np.full((2, math.prod(shapes[name])), -1)
            self.owner[name][elements] = number
            self.point[name][elements] = np.arange(len(elements))[:, None]

    def with_constants(self, constants: Constants, shapes: Shapes) -> Dependencies:
        """The same, for a model that has the same statements and more constants."""
        shared = copy.copy(self)
        shared.constants, shared.shapes, shared.reads = constants, shapes, self.reads
        return shared

    def reads_of(self, statement: Statement, exprs: Iterable[Expr]) -> list[Read]:
        references = {
            (node, inner): None
            for expr in exprs
            for node, inner in walk_scoped(expr)
            if isinstance(node, Ref) and node.name not in self.constants
        }
        return [read_of(ref, statement.loops, inner, self.constants, self.shapes) for ref, inner in references]

    @cached_property
    def reads(self) -> list[list[Read]]:
        return [self.reads_of(statement, statement.expressions()) for statement in self.statements]

    def sources(self, reads: Iterable[Read]) -> set[int]:
        owners = (self.owner[read.name][read.elements] for read in reads if read.name in self.owner)
        distinct = (owner if len(owner) < 100 else np.flatnonzero(np.bincount(owner + 1)) - 1 for owner in owners)
        return {number for owner in distinct for number in owner.tolist()} - {-1}

    @cached_property
    def needs(self) -> dict[int, set[int]]:
        return {number: self.sources(reads) for number, reads in enumerate(self.reads)}

    @cached_property
    def groups(self) -> list[list[int]]:
        """Statements in an order in which they can run. Those that need each other form one group."""
        return components(self.needs)

    @cached_property
    def opaque(self) -> set[int]:
        """The definitions that are never written out where they are read.

        These depend on themselves through definitions alone, or would be too deep or too long when written out.
        """
        needs = {number: self.needs[number] for number, s in enumerate(self.statements) if isinstance(s, Define)}
        opaque: set[int] = set()
        depths: dict[int, int] = {}
        sizes: dict[int, int] = {}
        for group in components(needs):
            if self.is_cyclic(group):
                opaque.update(group)
                continue
            read_depths, read_sizes = Counter[str](), Counter[str]()
            for other in needs[number := group[0]] & depths.keys():
                name = self.statements[other].target.name
                read_depths[name] = max(read_depths[name], depths[other])
                read_sizes[name] = max(read_sizes[name], sizes[other])
            nodes = [
                (node.name if isinstance(node, Ref) else "", depth)
                for expr in self.statements[number].expressions()
                for node, depth in walk_with_depth(expr)
            ]
            depth = max(depth + read_depths[name] for name, depth in nodes)
            size = sum(1 + read_sizes[name] for name, _ in nodes)
            if read_depths and (depth > MAX_INLINED_DEPTH or size > MAX_INLINED_SIZE):
                opaque.add(number)
            else:
                depths[number], sizes[number] = depth, size
        return opaque

    def is_cyclic(self, group: list[int]) -> bool:
        return len(group) > 1 or group[0] in self.needs[group[0]]

    def count(self, number: int) -> int:
        return math.prod(self.constants.shape(self.statements[number].loops))

    def forward(self, marks: dict[str, Array], none: float, through: Callable[[int], bool]) -> dict[int, Array]:
        """Carry the largest of the elements' marks downstream, through the statements for which `through` holds.

        `marks` is updated. The result has the mark of each point, for each statement that reads a marked variable.
        """
        reached: dict[int, Array] = {}
        for group in self.groups:
            changed = True
            while changed:
                changed = False
                for number in group:
                    incoming = [
                        read.largest(marks[read.name], none) for read in self.reads[number] if read.name in marks
                    ]
                    if not incoming or np.array_equal(mark := np.max(incoming, axis=0), reached.get(number, ())):
                        continue
                    reached[number], changed = mark, self.is_cyclic(group)
                    if number in self.writes and through(number):
                        name = self.statements[number].target.name
                        array = marks.setdefault(name, np.full(len(self.owner[name]), none, mark.dtype))
                        array[self.writes[number]] = np.maximum(array[self.writes[number]], mark[:, None])
        return reached

    def backward(self, roots: Iterable[int]) -> list[Array]:
        """For each statement, the mask of the points on which the statements `roots` depend."""
        needed = [np.zeros(self.count(number), bool) for number in range(len(self.statements))]
        for number in roots:
            needed[number][:] = True
        elements = {name: np.zeros(len(owner), bool) for name, owner in self.owner.items()}
        for group in reversed(self.groups):
            totals = None
            while totals != (totals := [int(needed[number].sum()) for number in group]):
                for number in reversed(group):
                    if number in self.writes:
                        needed[number] |= elements[self.statements[number].target.name][self.writes[number]].any(axis=1)
                    for read in self.reads[number]:
                        elements[read.name][read.read_by(needed[number])] = True
        return needed


class PointGraph:
    """The dependencies among the points of a cyclic group. Each edge runs from a point to a key or back."""

    def __init__(self, dependencies: Dependencies, group: list[int]) -> None:
        self.nodes: dict[int, slice] = {}  # the points of each statement; the keys follow them all
        first = np.full(len(dependencies.statements) + 1, -1)
        self.size = 0
        for number in group:
            first[number], self.size = self.size, self.size + dependencies.count(number)
            self.nodes[number] = slice(int(first[number]), self.size)
        self.first_key = self.size
        tails, heads = [], []
        for number in group:
            for read in dependencies.reads[number]:
                if read.name not in dependencies.owner:
                    continue
                start = first[dependencies.owner[read.name][read.elements]]
                inside = start >= 0
                tails += [(start + dependencies.point[read.name][read.elements])[inside], self.size + read.key_of_point]
                heads += [self.size + read.keys[inside], first[number] + np.arange(len(read.key_of_point))]
                self.size += math.prod(read.key_shape)
        self.tails, self.heads = np.concatenate(tails), np.concatenate(heads)
