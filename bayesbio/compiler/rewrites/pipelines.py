"""The order in which the rewrites run."""

from collections.abc import Callable
from typing import NamedTuple

from ...model.binding.bound import Bound, Draft
from .compress.collapse import collapse_rows
from .compress.design import gather_designs
from .compress.regression import reduce_regressions
from .eliminate.discrete import sum_out_discrete
from .eliminate.gamma_beta import integrate_gamma_and_beta_effects
from .eliminate.gaussian import eliminate_normal_effects
from .eliminate.increments import integrate_increments
from .eliminate.prune import simulate_leaves
from .pieces import separate_parameters
from .reparameterise.choices import spell_out_choices
from .reparameterise.links import use_links
from .reparameterise.logs import take_logs
from .reparameterise.ordering import order_sorted_vectors

type Rewrite = Callable[[Draft], tuple[Bound, list[str]]]

type Pipeline = tuple[Rewrite, ...]

# For any sampler, with or without gradients. The parameters stay those that were declared.
PREPARE: Pipeline = (use_links, simulate_leaves, separate_parameters, order_sorted_vectors)
# Without these an engine cannot run a model, or would get it wrong.
MAKE_CONTINUOUS: Pipeline = (sum_out_discrete, spell_out_choices)
INTEGRATE_EFFECTS: Pipeline = (eliminate_normal_effects, integrate_gamma_and_beta_effects)
ELIMINATE: Pipeline = (integrate_increments, take_logs, *INTEGRATE_EFFECTS)
COMPRESS: Pipeline = (reduce_regressions, collapse_rows, gather_designs)


class Rewritten(NamedTuple):
    bound: Bound
    notes: list[str]
    unsummed: Bound  # as it was while it still had its discrete parameters and all its effects


def apply(pipeline: Pipeline, bound: Bound) -> Rewritten:
    notes, unsummed = [], bound
    for step in pipeline:
        changed, sentences = step(bound.draft())
        bound = changed.finished()
        notes += sentences
        unsummed = bound if step in PREPARE else unsummed
    return Rewritten(bound, notes, unsummed)


def rewrite(bound: Bound, *, optional: bool = True) -> Rewritten:
    """For the engines: with everything that makes a model cheaper or, unless `optional`, with only what they need."""
    return apply((*PREPARE, *MAKE_CONTINUOUS, *((*ELIMINATE, *COMPRESS) if optional else ())), bound)
