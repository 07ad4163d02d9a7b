"""The order in which the rewrites run."""

from collections.abc import Callable
from typing import NamedTuple

from ...model.binding.bound import Bound
from .compress.collapse import collapse_rows
from .compress.design import gather_designs
from .compress.regression import reduce_regressions
from .eliminate.discrete import sum_out_discrete
from .eliminate.groups import integrate_group_effects
from .eliminate.increments import integrate_increments
from .eliminate.joining import join_effects
from .eliminate.prune import simulate_leaves
from .eliminate.ridge import integrate_shrunk_coefficients
from .eliminate.sharing import condition_shared_effects
from .pieces import separate_parameters
from .reparameterise.choices import spell_out_choices
from .reparameterise.links import use_links
from .reparameterise.logs import take_logs
from .reparameterise.ordering import order_sorted_vectors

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
