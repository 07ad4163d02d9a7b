"""Integrates a posterior of a few dimensions on a grid, and declines unless the grid passes every check."""

import math
from functools import partial

import numpy as np

from bayesbio.compiler.conjugacy import has_proper_priors
from bayesbio.inference.exact import Marginal
from bayesbio.inference.plan import Plan
from bayesbio.inference.quantities import random_elements
from bayesbio.model.evaluation.run import dimension
from bayesbio.numerics.arrays import Array

from . import marginals
from .answer import TOLERANCE, Answer, Declined, Endless
from .discrete import discrete_marginals
from .grid import Frame, Grid, affordable, cliff_share, face_shares
from .quantities import Quantities, constrained
from .survey import Survey, survey

MAX_DIMENSION = 3
STEP, REACH = 0.5, 5.0  # of the first grid, which spans 7.7 SDs each way
FARTHEST = 120.0  # some 1e17 SDs
FACE = 1e-10  # the mass that may lie on a face of the grid
CLIFF = 1e-6  # and next to points where the density is zero or cannot be computed
FEW_NODES = 3000  # up to which a grid is refined whether or not it needs to be
LEAST_SIDE = round(4 * REACH / STEP) + 1

_BUDGET = (
    "quadrature did not converge within its budget. "
    "The posterior may have a thin ridge, a narrow peak or distant modes, or be improper."
)


def quadrature_answer(plan: Plan) -> Answer:
    program = plan.program
    if (size := dimension(program)) > MAX_DIMENSION:
        raise Declined(
            f"it is not conjugate, and it has {size:,} continuous dimensions; quadrature takes at most {MAX_DIMENSION}."
        )
    if not affordable(program, (max(LEAST_SIDE, 600 * (size == 1)),) * size):
        raise Declined("it is not conjugate, and its density has too many terms for quadrature.")
    with np.errstate(all="ignore"):
        grid, tables = _integrate(plan) if size else (_single_point(plan), {})
        tables |= discrete_marginals(plan, grid)
    method = f"quadrature on {' x '.join(map(str, grid.logs.shape))} nodes" if size else "enumeration"
    return Answer(method, tables, grid.log_integral, lambda rng, count: constrained(program, grid.draw(rng, count)))


def _single_point(plan: Plan) -> Grid:
    frame = Frame(plan.program, np.zeros(0), np.zeros((0, 0)))
    if not np.isfinite(logs := frame.log_density(np.zeros((1, 0))).reshape(())):
        raise Declined("the data are impossible under the model.")
    return Grid(frame, 1.0, frame.centre, logs)


def _integrate(plan: Plan) -> tuple[Grid, dict[str, Marginal]]:
    surveyed, quantities = survey(plan), Quantities(plan)
    if not has_proper_priors(plan.problem.bound) and surveyed.diverges:
        raise Endless
    grid, tables = _widened(surveyed, quantities), None
    matter = surveyed.logs > grid.logs.max() + math.log(FACE)
    while (finer := _refined(grid)) is not None:
        grid = finer
        if face_shares(grid.weights).max() > 100 * FACE:
            break
        if cliff_share(grid.weights, np.isinf(grid.logs)) > CLIFF * grid.step:
            raise Declined("the density drops to zero, or cannot be computed, next to values that are probable.")
        if grid.logs.size * 2**grid.logs.ndim <= FEW_NODES and _can_refine(grid):
            continue
        if grid.roughness < TOLERANCE / 10 and grid.misses(surveyed.t[matter], surveyed.logs[matter]) < TOLERANCE:
            retried, tables = (
                tables is not None,
                {key: _marginal(grid, quantities, key) for key in quantities.keys},
            )
            parameters = [
                key for key, (name, _) in quantities.keys.items() if name in random_elements(plan.problem.bound)
            ]
            # Whatever still has no table is summarised from the draws, for which this grid is fine enough.
            if retried or all(tables[key] for key in parameters) or not _can_refine(grid):
                return grid, {key: table for key, table in tables.items() if table}
        elif grid.roughness > 0.1 and not affordable(plan.program, tuple(4 * side for side in grid.logs.shape)):
            break  # one more halving would not do
    raise Declined(_BUDGET)


def _can_refine(grid: Grid) -> bool:
    return affordable(grid.frame.program, tuple(2 * side - 1 for side in grid.logs.shape))


def _refined(grid: Grid) -> Grid | None:
    return Grid.covering(grid.frame, grid.step / 2, grid.first, grid.last, grid) if _can_refine(grid) else None


def _widened(surveyed: Survey, quantities: Quantities) -> Grid:
    """A coarse grid that holds all the mass and, if that takes little more, all of each mean and variance."""
    matter = surveyed.t[surveyed.logs >= surveyed.logs.max() + math.log(FACE)]
    reach = np.maximum(np.ceil(np.array([-matter.min(axis=0), matter.max(axis=0)]) / STEP) * STEP, REACH)
    grid, extensions = None, 0
    while True:
        fits = affordable(surveyed.frame.program, tuple((2 * reach.sum(axis=0) / STEP + 1).astype(int).tolist()))
        if reach.max() > FARTHEST or not fits:
            if grid is None or not extensions:
                raise Endless if reach.max() > FARTHEST else Declined(_BUDGET)
            return grid
        grid = Grid.covering(surveyed.frame, STEP, -reach[0], reach[1], grid)
        if not (short := face_shares(grid.weights) > FACE).any():
            for key in quantities.keys:
                values = _at_nodes(grid, quantities, key)
                for order in (1, 2):
                    shares = face_shares(marginals.moment_terms(grid, values, order))
                    short |= (shares > marginals.EDGE / 10) & (shares.max() < 0.01)
            if not short.any() or (extensions := extensions + 1) > 6:
                return grid
        reach = reach + short * np.ceil(0.2 * reach / STEP) * STEP


def _at_nodes(grid: Grid, quantities: Quantities, key: str) -> Array:
    return quantities.at(key, grid.free).reshape(grid.logs.shape)


def _marginal(grid: Grid, quantities: Quantities, key: str) -> Marginal | None:
    values = _at_nodes(grid, quantities, key)
    if (moments := marginals.moments(grid, values, quantities.support(key))) is None:
        return None
    return marginals.table(grid, values, partial(quantities.at, key), quantities.support(key), *moments)
