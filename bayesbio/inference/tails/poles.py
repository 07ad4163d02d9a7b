"""Finds where a denominator changes sign inside the posterior's support.

If the density is positive there, and a quantity grows like distance ** -p, its order is 1 / p.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...model.binding.bound import Draft, new_variable
from ...model.binding.inline import definition_of
from ...model.binding.ranges import Ranges
from ...model.ir.expressions import Call, Expr, Loop, Ref, call, free_indexes, used_loops, walk_scoped
from ...model.ir.statements import Define
from ...numerics.arrays import Array
from ..exact import Support
from .probe import Formulas, Points, Probe, Unknown

SCAN = np.sinh(np.linspace(-12, 12, 48))  # along a line, in posterior SDs
BISECTIONS = 45
APPROACH = np.array([1e-4, 1e-6, 1e-8])  # as shares of the stretch of the scan in which the zero lies
STRAIGHT = 0.01
MOST_LINES = 24
TRIES = 3  # zeros of one denominator at which to look for a pole
DEEPEST = 6  # definitions that are looked through for the factors of a denominator


@dataclass(frozen=True)
class Line:
    """One statement's elements move together, in a random direction on their unbounded scale."""

    probe: Probe
    unknown: Unknown
    origin: int
    direction: Array

    def points(self, distances: Array) -> Points:
        points, unknown = self.probe.starting(np.full(len(distances), self.origin)), self.unknown
        values = points[unknown.name][:, unknown.elements]
        moves = distances[:, None, None] * self.direction
        if unknown.is_simplex:
            values *= np.exp(moves)
            values /= values.sum(axis=2, keepdims=True)
        else:
            for support, columns in _supports(unknown):
                values[:, columns] = support.value(support.free(values[:, columns]) + moves[:, columns])
        points[unknown.name][:, unknown.elements] = values
        return points


def _supports(unknown: Unknown) -> Iterator[tuple[Support, Array]]:
    for lower, upper in set(zip(unknown.lower.flat, unknown.upper.flat, strict=True)):
        yield Support(lower, upper), (unknown.lower == lower) & (unknown.upper == upper)


def follow_to_poles(probe: Probe) -> None:
    bound, shapes = probe.bound.draft(), dict[str, tuple[int, ...]]()
    definitions = [
        Define(target=new_variable("denominator", loops, bound.constants, shapes), loops=loops, expr=expr)
        for expr, loops in dict.fromkeys(_denominators(probe, bound))
    ]
    if not definitions:
        return
    count = len(bound.statements)
    joined = bound.with_statements([*bound.statements, *definitions], shapes)
    formulas = Formulas(joined, range(count, len(joined.statements)))
    sources = probe.behind(
        n for number in range(count, len(joined.statements)) for n in joined.dependencies.needs[number]
    )

    def denominators(points: Points) -> Array:
        result = formulas(points)
        return np.hstack([result.variables[name].reshape(result.batch, -1) for name in shapes])

    unknowns = list(filter(None, map(probe.unknown, sorted(sources))))
    lines = (_line(probe, unknown, origin) for origin in (0, probe.origin_count - 1) * 3 for unknown in unknowns)
    tries, allowance = np.full(sum(map(math.prod, shapes.values())), TRIES), probe.most_paths
    for line in islice(lines, MOST_LINES):
        if not tries.any():
            break
        signs = np.sign(denominators(line.points(SCAN)))
        nearness = (signs[:-1] * signs[1:] < 0) / (1 + abs(SCAN[:-1, None]))
        columns = np.flatnonzero(nearness.any(axis=0) & (tries > 0))[: max(allowance // 2, 0)]
        if not len(columns):
            continue
        stretch = nearness.argmax(axis=0)[columns]
        low, high = SCAN[stretch], SCAN[stretch + 1]
        width, allowance = high - low, allowance - 2 * len(columns)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            same = (
                np.sign(denominators(line.points(middle))[np.arange(len(columns)), columns]) == signs[stretch, columns]
            )
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        tries[columns] = np.where(_approach(line, low, width), 0, tries[columns] - 1)


def _line(probe: Probe, unknown: Unknown, origin: int) -> Line:
    spread, draws = np.ones(unknown.elements.shape), probe.draws
    if unknown.name in draws.state and not unknown.is_simplex:
        values = draws.state[unknown.name][:200, np.searchsorted(draws.random[unknown.name], unknown.elements)]
        for support, columns in _supports(unknown):
            spread[columns] = support.free(values[:, columns]).std(axis=0)
    spread = np.where(np.isfinite(spread) & (spread > 0), spread, 1)
    return Line(probe, unknown, origin, spread * probe.rng.standard_normal(spread.shape))


def _approach(line: Line, zeros: Array, widths: Array) -> Array:
    """Come at each zero from both sides. The result says at which of them some quantity has a pole."""
    distances = (zeros[:, None, None] + widths[:, None, None] * np.array([-APPROACH, APPROACH])).ravel()
    points, probe, is_pole = line.points(distances), line.probe, np.zeros(2 * len(zeros), bool)
    changes = probe.density_changes(points, np.full(len(distances), line.origin))
    for name, values in probe.values(points).items():
        first, last = abs(changes[name]).T
        positive_density = np.isfinite(first) & (last <= 0.1 * first + 1e-6)  # its log settles at a finite value
        powers = np.diff(np.log(abs(values)), axis=1) / np.log(APPROACH[0] / APPROACH[1])
        grows = (abs(powers[:, 0] - powers[:, 1]) < STRAIGHT) & (powers[:, 1] > STRAIGHT) & positive_density[:, None]
        probe.record(name, np.where(grows, 1 / powers[:, 1].round(2), np.nan))
        is_pole |= grows.any(axis=1)
    return np.asarray(is_pole.reshape(-1, 2).any(axis=1))


def _denominators(probe: Probe, bound: Draft) -> Iterator[tuple[Expr, tuple[Loop, ...]]]:
    ranges = Ranges(bound)

    def factors(expr: Expr, loops: tuple[Loop, ...], depth: int) -> Iterator[Expr]:
        """`x * x` never changes sign, but `x` does."""
        match expr:
            case _ if bound.constants.is_data(expr):
                return
            case Call("multiply", operands):
                yield from (factor for operand in operands for factor in factors(operand, loops, depth))
            case Call("abs" | "sqrt" | "power" | "negative" | "divide", (operand, *_)):
                yield from factors(operand, loops, depth)
            case Ref() if depth < DEEPEST and (definition := definition_of(expr, loops, bound)) is not None:
                yield from factors(definition, loops, depth + 1)
            case _ if ranges.of(expr)[0] < 0 < ranges.of(expr)[1]:
                yield expr

    for _, definition in probe.definitions(probe.relevant):
        for node, inner in walk_scoped(definition.expr):
            match node:
                case Call("divide", (_, denominator)):
                    pass
                case Call("power", (denominator, power)) if ranges.of(power)[0] < 0:
                    pass
                case Call("tan", (angle,)):
                    denominator = call("cos", angle)
                case _:
                    continue
            if not free_indexes(*(loop.stop for loop in inner)):
                loops = definition.loops + inner
                yield from ((factor, used_loops(loops, factor)) for factor in factors(denominator, loops, 0))
