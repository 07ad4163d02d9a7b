"""Rewrites: each takes a bound model and returns one with the same posterior for the declared variables.

The way back is part of the result: whatever a rewrite removes from the sampler returns as a definition or a
simulated draw. Each rewrite also returns one sentence for every change that a user would want to know of.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..model.binding.bound import Bound
from .choices import spell_out_choices
from .collapse import collapse_rows
from .design import gather_designs
from .discrete import sum_out_discrete
from .groups import integrate_group_effects
from .increments import integrate_increments
from .joining import join_effects
from .links import use_links
from .logs import take_logs
from .ordering import order_sorted_vectors
from .pieces import separate_parameters
from .prune import simulate_leaves
from .regression import reduce_regressions
from .ridge import integrate_shrunk_coefficients
from .sharing import condition_shared_effects

type Rewrite = Callable[[Bound], tuple[Bound, list[str]]]

# In order. The flag marks those without which an engine cannot run a model, or would get it wrong.
REWRITES: tuple[tuple[Rewrite, bool], ...] = (
    (use_links, True),
    (simulate_leaves, True),
    (separate_parameters, True),
    (order_sorted_vectors, True),
    (sum_out_discrete, True),
    (spell_out_choices, True),
    (integrate_increments, False),
    (take_logs, False),
    (join_effects, False),
    (integrate_group_effects, False),
    (condition_shared_effects, False),
    (integrate_shrunk_coefficients, False),
    (reduce_regressions, False),
    (collapse_rows, False),
    (gather_designs, False),
)


class Rewritten(NamedTuple):
    bound: Bound
    notes: list[str]
    unsummed: Bound  # as it was while it still had its discrete parameters and all its effects


def rewrite(bound: Bound, *, optional: bool = True) -> Rewritten:
    notes, unsummed = [], bound
    for step, needed in REWRITES:
        unsummed = bound if step is sum_out_discrete else unsummed
        if needed or optional:
            bound, said = step(bound)
            notes += said
    return Rewritten(bound, notes, unsummed)
