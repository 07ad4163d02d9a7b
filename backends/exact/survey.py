"""Looks for mass that a grid about the mode could miss: in further modes, in narrow spikes and in the far tails."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayesbio.inference.exact import Support
from bayesbio.inference.plan import Plan
from bayesbio.inference.starting.mode import Climber, Summit, log_density
from bayesbio.model.binding.ranges import Ranges
from bayesbio.model.evaluation.run import free_slices
from bayesbio.model.evaluation.simulation import simulate
from bayesbio.model.inputs import Array
from bayesbio.model.ir.expressions import Ref
from bayesbio.model.ir.statements import Draw
from bayesbio.model.lowering.program import Program

from .grid import Frame

RADII = np.concatenate([1.5 ** np.arange(23), 10.0 ** np.arange(4.5, 9), 10.0 ** np.arange(10, 61, 10)])  # in SDs
LANDMARKS = 12  # values taken from each array of data or of a prior's constants
MAX_LANDMARKS = 120
CLIMBS = 8


@dataclass(frozen=True, eq=False)
class Survey:
    """Points off the grid, as `t`, with their log densities. The grid must account for every one."""

    frame: Frame
    t: Array
    logs: Array
    diverges: bool  # along some ray the mass is still not falling where the density can last be computed


def survey(plan: Plan) -> Survey:
    program, summits = plan.program, plan.start.summits
    top, size = summits[0], len(summits[0].point)
    frame = _frame(program, top)
    signs = np.array([each for each in itertools.product((-1.0, 0, 1), repeat=size) if any(each)])
    alone = np.diag(1 / np.linalg.norm(np.linalg.inv(frame.root), axis=0))  # one parameter moves, and the others stay
    directions = np.vstack([signs @ frame.root.T, *([alone, -alone] if size > 1 else [])])
    rays = top.point + directions[:, None] * RADII[:, None]
    lines = [*rays, *_scans(plan, top.point)]
    mirrors = [
        sign * top.point[list(order)]
        for sign in signs[signs.all(axis=1)]
        for order in itertools.permutations(range(size))
    ]
    points = np.vstack([*lines, mirrors, [summit.point for summit in summits]])
    heights = log_density(program, points)
    along = np.split(heights, np.cumsum([len(line) for line in lines]))[:-1]
    bumps = np.flatnonzero(np.concatenate([_bumps(line) for line in along]))
    bumps = bumps[abs(frame.locate(points[bumps])).max(axis=1) > 1]
    if len(bumps):
        found = Climber(program, np.ones(size, bool), size).climb(points[bumps[np.argsort(-heights[bumps])[:CLIMBS]]])
        points = np.vstack([points, [summit.point for summit in found]])
        heights = np.append(heights, [summit.height for summit in found])
    t = frame.locate(points)
    logs = heights + frame.log_jacobian(t)
    # Along a ray, the volume grows as the radius to the number of coordinates that move.
    moving = np.append(abs(signs).sum(axis=1), np.ones(len(rays) - len(signs)))
    masses = (ray[np.isfinite(ray)] for ray in np.array(along[: len(rays)]) + moving[:, None] * np.log(RADII))
    return Survey(frame, t, logs, any(len(ray) > 8 and ray[-1] >= ray[-2] - 1e-6 for ray in masses))


def _frame(program: Program, top: Summit) -> Frame:
    """At a kink or on a flat top the curvature says little of the spread, so each axis is also measured."""
    root = np.diag(top.scale) if top.covariance is None else _root(top.covariance)
    lengths = 2.0 ** np.arange(-30, 31, 2)
    steps = np.array([root.T, -root.T])[:, :, None] * lengths[:, None]
    heights = log_density(program, top.point + steps.reshape(-1, len(root))).reshape(steps.shape[:-1])
    spreads = lengths[(heights < top.height - 0.25).any(axis=0).argmax(axis=1)]
    return Frame(program, top.point, root * np.where((spreads > 4) | (spreads < 1), spreads, 1))


def _root(covariance: Array) -> Array:
    """A Cholesky factor without its slight entries, so that each parameter changes along as few axes as will do."""
    scale = np.sqrt(np.diag(covariance))
    root = np.linalg.cholesky(covariance / np.outer(scale, scale))
    return np.asarray(scale[:, None] * np.where(abs(root) < 0.15 * np.diag(root)[:, None], 0, root))


def _bumps(heights: Array) -> Array:
    inner = (heights[1:-1] > heights[:-2] + 1e-6) & (heights[1:-1] >= heights[2:])
    return np.concatenate([[False], inner, [False]])


def _scans(plan: Plan, centre: Array) -> Iterator[Array]:
    """Lines through the mode along each parameter, at the numbers in the model, where further modes tend to lie."""
    numbers = np.concatenate([[0.0], *(_spread(values, LANDMARKS) for values in plan.program.arrays.values())])
    numbers, ranges = _spread(numbers, MAX_LANDMARKS), Ranges(plan.sampled)
    for name, part in free_slices(plan.program).items():
        support = Support(*ranges.of(Ref(name)))
        free = support.free(np.concatenate([numbers, *_component_draws(plan, name)]))
        free = -free if np.isinf(support.lower) and np.isfinite(support.upper) else free  # as the engines map it
        for axis in range(part.start, part.stop):
            values = _spread(np.append(free, centre[axis] + np.array([-1e3, 0, 1e3])), None)
            yield np.where(np.arange(len(centre)) == axis, values[:, None], centre)


def _spread(values: Array, count: int | None) -> Array:
    """The distinct finite values in order, or `count` of them from the least to the greatest."""
    ordered = np.sort(values[np.isfinite(values)], axis=None)
    ordered = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if count is None or len(ordered) <= count:
        return np.asarray(ordered)
    return np.asarray(ordered[np.linspace(0, len(ordered) - 1, count).astype(int)])


def _component_draws(plan: Plan, name: str) -> Iterator[Array]:
    """A few values from each component of a mixture prior, however narrow it is."""
    constants, rng = plan.sampled.constants, np.random.default_rng(0)
    for draw in plan.sampled.statements:
        if isinstance(draw, Draw) and draw.target.name == name:
            points, size = constants.points(draw.loops), (4, plan.sampled.count(draw))
            for part in draw.distribution.components:
                if constants.is_data(*part.expressions()):
                    yield simulate(part, partial(constants.at, coordinates=points), size, rng).ravel()
