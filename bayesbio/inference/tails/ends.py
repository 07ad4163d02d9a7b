"""Follows single unknowns to the ends of their ranges.

If the probability beyond a distance d falls like d ** -a, and a quantity grows like d ** p, its order is a / p.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...model.binding.ranges import Ranges
from ...model.evaluation.extended import EXTENDED, extend, rounded
from ...model.ir.expressions import Call, Expr, names_read, walk
from ...model.ir.statements import Distribution, Draw
from ...model.tables.densities import family_of, is_proper
from ...model.tables.moments import tail_orders
from ...numerics.arrays import Array
from .probe import POINTS, Points, Probe, Unknown

FAR = np.array([1e30, 1e45, 1e60])
FAR_ON_LOG_SCALE = np.array([100.0, 200.0, 300.0])  # for an unknown that is exponentiated
NEAR_BOUND = 2.0 ** np.array([-40, -44, -48])  # as a share of a bound other than zero
STRAIGHT = 1e-8  # how closely two slopes agree where a power law holds
EXPLOSIVE = 1e6  # a slope that no power has
MOST_FOLLOWED_FAR = 30  # elements. A longer vector is one of effects, which hold each other in
MOST_EXPLOSIVE = 100  # paths, for each quantity, that are followed again in extended numbers
# Two arguments hold in nearly every fit, about regions that the data rule out in practice. They count only:
THIN_TAIL = 5  # for the exponential of a parameter, if its tail has at most this order;
WITHIN_REACH = 0.2  # and for the scale of random effects, if some draw is below this share of the median.
_EXPONENTIAL_TAILS = ("laplace", "logistic", "exponential", "gamma")


class Path(NamedTuple):
    unknown: Unknown
    place: tuple[int, int]  # in `unknown.elements`
    origin: int
    values: Array
    distance: Array  # the coordinate in which the logs of the density and of a quantity are straight lines
    log_jacobian: Array  # of the values against that coordinate


def follow_to_ends(probe: Probe) -> None:
    inverted, exponentiated = _operands(probe)
    searches = []
    for number in probe.relevant:
        draw = probe.bound.statements[number]
        if not isinstance(draw, Draw):
            continue
        law = draw.distribution
        heavy, bounded_ends = _has_heavy_tail(law), number in inverted | exponentiated
        log_scale = number in exponentiated and (heavy or family_of(law).key in _EXPONENTIAL_TAILS)
        if (heavy or bounded_ends) and (unknown := probe.unknown(number)):
            if unknown.informed and unknown.elements.size > MOST_FOLLOWED_FAR:
                heavy = log_scale = False
            rank = (unknown.elements.size, number not in inverted, number)
            searches.append((rank, _paths(probe, unknown, bounded=bounded_ends, far=heavy, log_scale=log_scale)))
    _follow(probe, (path for _, paths in sorted(searches, key=lambda search: search[0]) for path in paths))


def follow_scales_to_zero(probe: Probe) -> None:
    """With its effects held, an SD cannot reach zero. With their standard scores held it can, as its posterior does."""
    if probe.carried:
        return
    draws, statements = probe.draws, probe.bound.statements
    dependencies = probe.bound.dependencies
    effects = [s for s in probe.informed if s.distribution.family == "Normal"]
    reads = (read for s in effects for read in dependencies.reads_of(s, [s.distribution.arguments["sd"]]))
    scales = {statements[n].target.name for n in probe.behind(dependencies.sources(reads)) & _operands(probe)[0]}
    reached = {
        name
        for name in scales & draws.state.keys()
        if (draws.state[name].min(axis=0) < WITHIN_REACH * np.median(draws.state[name], axis=0)).any()
    }
    if reached:
        noncentred = Probe(draws, probe.names, None, noncentred=True)
        unknowns = filter(None, map(noncentred.unknown, noncentred.writers(reached)))
        _follow(noncentred, (path for unknown in unknowns for path in _paths(noncentred, unknown, bounded=True)))
        for name in probe.names:
            probe.record(name, noncentred.orders[name][None])


def _has_heavy_tail(distribution: Distribution) -> bool:
    parts = distribution.components
    return any(map(_has_heavy_tail, parts)) or not is_proper(distribution) or bool(tail_orders(distribution))


def _operands(probe: Probe) -> tuple[set[int], set[int]]:
    """The statements behind whatever a quantity divides by, and behind whatever it takes the exponential of."""
    inverted, exponentiated, ranges = set[int](), set[int](), Ranges(probe.bound)
    for _, definition in probe.definitions(probe.relevant):
        for node in walk(definition.expr):
            match node:
                case Call("divide", (_, operand)) | Call("tan", (operand,)):
                    inverted |= _writers_of(probe, operand)
                case Call("power", (base, power)):
                    inverted |= _writers_of(probe, base) if ranges.of(power)[0] < 0 else set()
                    exponentiated |= _writers_of(probe, power)
                case Call("exp" | "expm1" | "sinh" | "cosh", (operand,)):
                    exponentiated |= _writers_of(probe, operand)
    return probe.behind(inverted), probe.behind(exponentiated)


def _writers_of(probe: Probe, expr: Expr) -> set[int]:
    return set(probe.writers(names_read(expr))) & probe.relevant


def _paths(
    probe: Probe, unknown: Unknown, *, bounded: bool, far: bool = False, log_scale: bool = False
) -> Iterator[Path]:
    ends = [(-1, unknown.lower)] + [(1, unknown.upper)] * (not unknown.is_simplex)
    if not (far or log_scale or any(np.isfinite(limits).any() for _, limits in ends)):
        return
    for origin in range(probe.origin_count):
        for row, column in np.ndindex(unknown.elements.shape):
            for side, limits in ends:
                start = unknown, (row, column), origin
                if np.isinf(limit := limits[row, column]):
                    if far:
                        yield Path(*start, side * FAR, np.log(FAR), np.log(FAR))
                    if log_scale:
                        yield Path(*start, side * FAR_ON_LOG_SCALE, FAR_ON_LOG_SCALE, np.zeros(POINTS))
                elif bounded:
                    values = limit - side * (abs(limit) * NEAR_BOUND if limit else 1 / FAR)
                    yield Path(*start, values, -np.log(abs(values - limit)), np.log(abs(values - limit)))


def _points(probe: Probe, paths: list[Path]) -> tuple[Points, Array]:
    origins = np.repeat([path.origin for path in paths], POINTS)
    points = probe.starting(origins)
    for number, (unknown, place, _, values, *_) in enumerate(paths):
        rows = points[unknown.name][POINTS * number : POINTS * (number + 1)]
        rows[:, unknown.elements[place]] = values
        if unknown.is_simplex:
            shares = unknown.elements[place[0]]
            rows[:, shares] /= rows[:, shares].sum(axis=1, keepdims=True)
    return points, origins


def _steady(slopes: Array) -> Array:
    """The slope along axis 1 if it is constant and positive, and otherwise NaN."""
    first, last = slopes[:, 0], slopes[:, -1]
    return np.where((abs(first - last) < STRAIGHT * last) & (last > STRAIGHT), last, np.nan)


def _follow(probe: Probe, candidates: Iterator[Path]) -> None:
    if (first := next(candidates, None)) is None:
        return
    paths = [first, *islice(candidates, probe.most_paths - 1)]
    points, origins = _points(probe, paths)
    steps = np.diff([path.distance for path in paths])
    stretches = np.diff([path.log_jacobian for path in paths])
    changes, informed = probe.density_changes(points, origins), np.array([path.unknown.informed for path in paths])
    power_law = np.array([path.log_jacobian.any() for path in paths])
    for name, values in probe.values(points).items():
        decay = _steady(-(changes[name] + stretches) / steps)
        probe.record(name, decay[:, None] / _steady(np.diff(np.log(abs(values)), axis=1) / steps[..., None]))
        overflows = np.isinf(values).any(axis=(1, 2)) & power_law & (decay <= np.where(informed, THIN_TAIL, np.inf))
        if overflows.any():
            chosen = [paths[number] for number in np.flatnonzero(overflows)[:MOST_EXPLOSIVE]]
            probe.record(name, np.where(_explodes(probe, chosen, name), 0, np.nan))


def _explodes(probe: Probe, paths: list[Path], name: str) -> Array:
    """Whether a quantity that overflows really outgrows every power. `log(1 + exp(x))` only seems to."""
    points, _ = _points(probe, paths)
    values = probe.values({variable: extend(array) for variable, array in points.items()})[name]
    rises = np.diff(rounded(EXTENDED["log"](EXTENDED["abs"](values))), axis=1)
    return np.asarray((np.isfinite(rises) & (rises > EXPLOSIVE)).all(axis=1))
