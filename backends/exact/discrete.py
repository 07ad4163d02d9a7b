"""The distributions of summed-out discrete parameters: their full conditionals, averaged over the grid."""

import math

import numpy as np

from bayesbio.inference.exact import Marginal
from bayesbio.inference.plan import Plan
from bayesbio.inference.quantities import random_elements, reported_names
from bayesbio.model.evaluation.primitives import NUMPY
from bayesbio.model.evaluation.run import run_in_chunks
from bayesbio.model.ir.expressions import ZERO, Over, Ref, indexes_of
from bayesbio.model.ir.statements import Define, Draw
from bayesbio.model.lowering.lower import lower
from bayesbio.numerics.arrays import Array

from .answer import TOLERANCE
from .grid import Grid
from .quantities import Function, draws_behind, following_draws, wanted

MAX_TABLES = 500  # any further elements are summarised from the draws
NEGLIGIBLE = 1e-14


def discrete_marginals(plan: Plan, grid: Grid) -> dict[str, Marginal]:
    """For each integer quantity that is a function of one summed-out state, and of nothing else that is unknown."""
    bound, declared, by_key = plan.rewritten, plan.problem.bound, {}
    states: dict[str, Array | None] = {}
    following = following_draws(bound, [], only_simulated=True)
    parameters = [step.name for step in plan.program.parameters]
    names = [name for name in reported_names(declared) if name in following]
    for name, elements in wanted(declared, MAX_TABLES, names).items():
        draw, *others = draws_behind(bound, name, parameters)
        state = draw.target.name
        logits, first = (draw.distribution.arguments.get(keyword) for keyword in ("logits", "first"))
        if others or draw.distribution.family != "Categorical" or not isinstance(logits, Over) or first != ZERO:
            continue
        part = bound.computing([name], known=[state])
        is_per_unit = name in random_elements(declared) and bound.shapes[name] == bound.shapes[state]
        if (
            any(isinstance(s, Draw) for s in part.statements)
            or (draw.loops and not is_per_unit)
            or not bound.is_whole(draw)
        ):
            continue
        if state not in states:
            states[state] = _state_probabilities(plan, grid, draw, logits)
        if (probabilities := states[state]) is None:
            continue
        count = probabilities.shape[1]
        each = np.repeat(np.arange(count, dtype=float), len(probabilities)).reshape(count, *bound.shapes[state])
        runs = run_in_chunks(lower(part, known=[state]), {state: each}, count)
        values = np.concatenate([one.variables[name].reshape(one.batch, -1) for one in runs])
        for key, place in zip(declared.element_names(name, elements), elements, strict=True):
            if (values[:, place] % 1 == 0).all():
                by_key[key] = _table(values[:, place], probabilities[place if draw.loops else 0])
    return by_key


def _state_probabilities(plan: Plan, grid: Grid, draw: Draw, logits: Over) -> Array | None:
    """A row for each unit, or None if the grid is too coarse for them."""
    loops = draw.loops + logits.loops
    constants = plan.rewritten.constants.builder()
    target, shape = Ref(constants.new_name("logits"), indexes_of(loops)), constants.shape(loops)
    function = Function(plan, target.name, Define(target=target, loops=loops, expr=logits.body), shape=shape)
    heavy = grid.weights > NEGLIGIBLE
    even = (np.argwhere(heavy) % 2 == 0).all(axis=1)
    weights = grid.weights[heavy] * np.array([np.ones(len(even)), even])
    weights /= weights.sum(axis=1, keepdims=True)
    totals = np.zeros((2, math.prod(shape)))
    for part, values in function.chunks(grid.frame.free(grid.nodes(heavy))):
        totals += weights[:, part] @ NUMPY["softmax"](values.reshape(-1, shape[-1])).reshape(values.shape)
    return totals[0].reshape(-1, shape[-1]) if abs(totals[0] - totals[1]).max() < TOLERANCE else None


def _table(by_state: Array, probabilities: Array) -> Marginal:
    values, group = np.unique(by_state, return_inverse=True)
    masses = np.bincount(group, probabilities)
    mean = float(masses @ values)
    return Marginal(values, masses, np.cumsum(masses), mean, math.sqrt(masses @ (values - mean) ** 2), discrete=True)
