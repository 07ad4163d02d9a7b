"""Why draws may all be the same: a constraint fixes them, an event is rare, or floats cannot tell them apart."""

from collections.abc import Iterator

import numpy as np

from ..model.binding.bound import Bound
from ..model.ir.expressions import Call, Expr, walk
from ..model.ir.statements import Define, Draw
from ..model.tables.densities import family_of, is_discrete, support
from ..model.tables.functions import COMPARISONS, FUNCTIONS
from ..numerics.arrays import Array
from .quantities import Draws

# A chain cannot pass the last float before a bound, so what piles up short of it stands for much that lies beyond.
NEAR_ZERO, NEAR_BOUND, NEAR_INFINITY = 1e-280, 1e-14, 1e280
PILED_UP = 0.005


def _continuous(bound: Bound) -> Iterator[tuple[Draw, Array]]:
    for number, elements in bound.dependencies.writes.items():
        if isinstance(draw := bound.statements[number], Draw) and not is_discrete(draw.distribution):
            yield draw, elements


def moving_keys(draws: Draws) -> list[str]:
    """The continuous random elements, less those that a constraint fixes, such as a correlation matrix's diagonal."""
    keys = []
    for draw, elements in _continuous(draws.bound):
        constraint = family_of(draw.distribution).constraint
        if constraint == "correlation":
            elements = elements[:, ~np.eye(draws.bound.constants.size(draw.core[0]), dtype=bool).ravel()]
        # Extended numbers are independent draws, and may all round to one float.
        if draw.target.name not in draws.extended and (constraint != "simplex" or elements.shape[1] > 1):
            keys += draws.bound.element_names(draw.target.name, elements.ravel())
    return keys


def keys_beyond_floats(draws: Draws) -> list[str]:
    """The elements whose draws pile up where floats can come no nearer to an end of their range."""
    bound, keys = draws.bound, []
    for draw, elements in _continuous(bound):
        name, ends = draw.target.name, support(draw.distribution)
        if name in draws.extended or all(end is None for end in ends) or (draw.core and elements.shape[1] == 1):
            continue
        values = draws.state[name][:, np.searchsorted(draws.random[name], elements.ravel())]
        at_limit = np.isfinite(values) & (abs(values) > NEAR_INFINITY)
        # One share of a simplex is near 1 only if the others are near 0, where floats reach much further.
        for end in ends[:1] if draw.core else ends:
            if end is not None and bound.constants.is_data(end):
                limits = bound.constants.at(end, bound.constants.points(draw.loops + draw.core))
                at_limit |= abs(values - limits) < np.maximum(NEAR_BOUND * abs(limits), NEAR_ZERO)
        keys += bound.element_names(name, elements.ravel()[at_limit.mean(axis=0) > PILED_UP])
    return keys


def _has_jumps(function: str) -> bool:
    definition = FUNCTIONS[function].definition
    parts = () if definition is None else (node for node in walk(definition) if isinstance(node, Call))
    return function in COMPARISONS or function == "floor" or any(_has_jumps(part.function) for part in parts)


def stepwise_elements(bound: Bound) -> dict[str, Array]:
    """Masks of the elements that follow from a discrete draw or a condition on an unknown, such as `step(b)`."""

    def is_step(expr: Expr) -> bool:
        calls = (node for node in walk(expr) if isinstance(node, Call))
        return any(_has_jumps(node.function) and not bound.constants.is_data(node) for node in calls)

    dependencies = bound.dependencies
    marks = {name: np.zeros(len(owner), int) for name, owner in dependencies.owner.items()}
    for number, elements in dependencies.writes.items():
        s = bound.statements[number]
        if is_discrete(s.distribution) if isinstance(s, Draw) else any(map(is_step, s.expressions())):
            marks[s.target.name][elements] = 1
    dependencies.forward(marks, 0, lambda number: isinstance(bound.statements[number], Define))
    return {name: mark > 0 for name, mark in marks.items()}
