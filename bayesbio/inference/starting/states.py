"""The mode of the continuous parameters in each state of the discrete ones.

    g ~ Bernoulli(0.5); b ~ Normal(0, 1000); y[i] ~ Normal(g * b * x[i], sd)

With `g` summed out, the density of `b` is a narrow peak on a plateau. The plateau has no mode of its own to be
found, and yet it may hold most of the mass. With `g` fixed at 0 it is a normal density like any other.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...compiler.rewrites.eliminate.discrete import states_of, sum_out_discrete
from ...compiler.rewrites.eliminate.prune import sampled_part
from ...compiler.structure.roles import group_scales
from ...errors import InputError
from ...model.binding.bound import Bound
from ...model.compilation.density import LogDensity
from ...model.evaluation.run import cost, dimension, free_slices
from ...model.ir.statements import Distribution, Draw, Factor, Statement
from ...model.lowering.lower import lower
from ...model.lowering.program import Program
from ...model.tables.densities import is_discrete, log_density
from ...numerics.arrays import Array
from ...numerics.newton import LOG_ROOT_TWO_PI, NEGLIGIBLE, Mode, NewtonOptimiser

MOST_ELEMENTS = 19  # a longer discrete vector has an element for each subject, and stays summed out
MOST_STATES = 600  # that are searched
BUDGET = 20_000_000  # elements in one Hessian evaluation, over all the states searched
FEWEST_STATES = 8


def modes_by_state(unsummed: Bound, program: Program, mode: Mode, most_dense: int) -> tuple[list[Mode], bool]:
    """In the coordinates of `program`, of which `mode` is one. Also whether all the states that matter were searched.

    Where there are too many to take them all, the search goes from the best so far to those that differ in one element.
    """
    fixed = [
        s
        for s in unsummed.statements
        if isinstance(s, Draw) and unsummed.is_parameter(s) and is_discrete(s.distribution)
        if unsummed.count(s) <= MOST_ELEMENTS
    ]
    while sum(map(unsummed.count, fixed)) > MOST_ELEMENTS:
        fixed.remove(max(fixed, key=unsummed.count))
    if not fixed:
        return [], True
    try:
        model = _GivenStates(unsummed, fixed, program, mode, most_dense)
    except InputError:  # the others cannot be summed out first
        return [], True
    most = int(np.clip(BUDGET // (cost(model.program) * (len(model.optimiser.probes) + 1)), FEWEST_STATES, MOST_STATES))
    searched, expanded = dict[tuple[int, ...], Mode](), set[tuple[int, ...]]()
    pending, start = model.first_states(most), model.start
    while pending and len(searched) < most:
        searched |= zip(pending, model.search(pending, start), strict=True)
        order, pending = sorted(searched, key=lambda state: -searched[state].log_mass), []
        for state in order:
            if len(pending) > most // 8 or searched[state].log_mass < searched[order[0]].log_mass - NEGLIGIBLE:
                break
            if state not in expanded:
                expanded.add(state)
                pending += [new for new in model.neighbours(state, most // 4) if new not in searched.keys() | pending]
        start = searched[order[0]].point
    best = max(each.log_mass for each in searched.values())
    modes = [model.transferred(each) for each in searched.values() if each.log_mass > best - NEGLIGIBLE]
    unexpanded = [each.log_mass for state, each in searched.items() if state not in expanded]
    return modes, not pending or max(unexpanded, default=-np.inf) < best - NEGLIGIBLE / 2


class _GivenStates:
    """The model in which the discrete parameters are coordinates that the optimiser does not move."""

    def __init__(self, unsummed: Bound, fixed: list[Draw], program: Program, mode: Mode, most_dense: int) -> None:
        statements: list[Statement] = [s for s in unsummed.statements if not any(s is draw for draw in fixed)]
        for draw in fixed:
            prior = Factor(target=draw.target, loops=draw.loops, expr=log_density(draw.distribution, draw.value))
            statements += [replace(draw, distribution=Distribution("Flat")), prior]
        bound = sampled_part(sum_out_discrete(unsummed.with_statements(statements).draft())[0].finished())
        self.program, self.mode = lower(bound), mode
        here, there = (
            {name: np.arange(part.start, part.stop) for name, part in free_slices(each).items()}
            for each in (self.program, program)
        )
        shared = [name for name in there if name in here]
        self.here, self.there = (
            np.concatenate([np.zeros(0, int), *(at[name] for name in shared)]) for at in (here, there)
        )
        self.discrete = np.concatenate([here[draw.target.name] for draw in fixed])
        self.first, self.counts = np.hstack([states_of(draw, unsummed) for draw in fixed]).astype(int)
        moving = np.ones(dimension(self.program), bool)
        for name in group_scales(bound) | {draw.target.name for draw in fixed}:
            moving[here[name]] = False
        self.optimiser = NewtonOptimiser(LogDensity(self.program), moving, most_dense)
        self.start = np.zeros(len(moving))
        self.start[self.here] = mode.point[self.there]

    def first_states(self, most: int) -> list[tuple[int, ...]]:
        """All of them or, failing that, the two extremes and those that lie evenly between."""
        if math.prod(self.counts.tolist()) <= most:
            return list(np.ndindex(*self.counts))
        shares = np.linspace(0, 1, most // 4)[:, None]
        return list(dict.fromkeys(map(tuple, np.rint(shares * (self.counts - 1)).astype(int).tolist())))

    def neighbours(self, state: tuple[int, ...], most: int) -> Iterator[tuple[int, ...]]:
        for at, (value, count) in enumerate(zip(state, self.counts.tolist(), strict=True)):
            steps = (
                range(1, count) if count <= most // len(state) else (2**power for power in range(count.bit_length()))
            )
            others = {value + sign * step for step in steps for sign in (-1, 1)}
            yield from ((*state[:at], other, *state[at + 1 :]) for other in sorted(others) if 0 <= other < count)

    def search(self, states: list[tuple[int, ...]], start: Array) -> list[Mode]:
        starts = np.tile(start, (len(states), 1))
        starts[:, self.discrete] = self.first + np.array(states)
        modes = self.optimiser.maximise(starts, iterations=20, tolerance=1e-3)
        return [mode if mode.sound else replace(mode, log_density=-np.inf) for mode in modes]

    def transferred(self, given: Mode) -> Mode:
        """In the other coordinates. Those that did not move here keep the place and spread of the known mode."""
        moved = self.optimiser.moving[self.here]
        here, there = self.here[moved], self.there[moved]
        point, scale, dense = self.mode.point.copy(), self.mode.scale.copy(), np.isin(here, given.dense)
        point[there], scale[there] = given.point[here], given.scale[here]
        directions = np.zeros((len(point), len(given.dense)))
        directions[there] = 0 if given.directions is None else given.directions[here]
        log_volume = given.log_volume + (np.log(np.delete(scale, there)) + LOG_ROOT_TWO_PI).sum()
        return replace(
            given,
            point=point,
            scale=scale,
            covariance=None,
            log_volume=log_volume,
            directions=directions,
            dense=there[dense],
        )
