"""Integrates a normal random effect out of a binomial or Poisson likelihood numerically.

    before:  u[j] ~ Normal(0, s); y[i] ~ Bernoulli(logit=eta[i] + u[g[i]])
    after:   log density += log sum_k w[k] prod_{i in j} Bernoulli(y[i] | logit=eta[i] + s * node[k])

The trapezoid rule on the standardised effect converges geometrically. Each distinct row is evaluated once at each
node, and each distinct pattern of rows once, so the cost does not grow with the number of groups. The result is
only as good as the grid: whoever uses it must compare it with a finer one at the posterior draws.

Afterwards each effect is drawn as a node plus triangular noise. The weights are first sharpened by their second
difference (Sheppard's correction), so that the first three moments are those of the exact conditional posterior.
"""

from dataclasses import replace

import numpy as np

from ....model.binding.bound import Bound, new_variable
from ....model.binding.inline import inline
from ....model.ir.expressions import (
    ONE,
    ZERO,
    Index,
    Over,
    Ref,
    call,
    free_indexes,
    indexes_of,
    substitute,
    transform,
    walk,
)
from ....model.ir.statements import Define, Distribution, Draw, Factor, Statement
from ....model.tables.continuous import LOG_ROOT_TWO_PI
from ....model.tables.densities import log_density
from ....model.tables.functions import exp, maximum, minimum, total
from ....numerics.quadrature import Trapezoid
from ...structure.blocks import Block
from ...structure.patterns import data_patterns, distinct_rows, with_rows_inlined
from ...structure.units import unit_of, unused_index
from ..pieces import public_name
from .prune import sampled_part

_LINKS = {"logit", "probit", "cloglog", "log_mean"}  # under these the log density is finite at every node
MAX_COUNTS = 20_000_000  # groups times distinct rows
EFFICIENCY = 6  # sampling the effects takes at least this many times the gradients, for the same effective draws


def integrate_numerically(bound: Bound, draw: Draw, rule: Trapezoid, *, must_pay: bool = True) -> Bound | None:
    """By a rule with even nodes. None unless the effect feeds one outcome, with so few patterns that this pays."""
    bound = bound.draft()
    constants = bound.constants
    block = Block.of(draw, sampled_part(bound))
    if not block.is_only_observed or len(block.readers) != 1 or draw.distribution.truncated:
        return None
    if not _LINKS & (term := block.observations[0]).distribution.arguments.keys():
        return None
    density = log_density(with_rows_inlined(term, bound).distribution, term.value)
    density = inline(density, term.loops, block.bound, block.changing)
    effects = {node for node in walk(density) if isinstance(node, Ref) and node.name in block.changing}
    effect = next(iter(effects))
    if (
        term.event
        or len(effects) > 1
        or effect.name != draw.target.name
        or not free_indexes(effect) <= {loop.index for loop in term.loops}
    ):
        return None
    mean, sd = draw.distribution.arguments.values()
    node, name = constants.loop(unused_index("node", bound).name, rule.size, "n_nodes"), public_name(draw, bound)
    grid = constants.add("nodes", rule.nodes, Index(node.index))
    at_node = substitute(mean + sd * grid, dict(zip((loop.index for loop in draw.loops), effect.indices, strict=True)))
    density = transform(density, lambda each: at_node if each == effect else each)
    groups, budget = bound.count(draw), EFFICIENCY * bound.count(term) / rule.size if must_pay else np.inf
    rows = data_patterns([Over((node,), density)], term.loops, constants, min(budget, MAX_COUNTS / groups))
    if rows is None:
        return None
    width = len(rows.first)
    counts = np.bincount(unit_of(effect, term, bound) * width + rows.of_row, minlength=groups * width).reshape(
        groups, width
    )
    if (patterns := distinct_rows([counts], groups, (budget - width) / (1 + width / 50))) is None:
        return None

    shapes: dict[str, tuple[int, ...]] = {}
    row = constants.loop(unused_index("kind", bound).name, width, "n_distinct_rows")
    pattern = constants.loop(unused_index("pattern", bound).name, len(patterns.first), "n_patterns")
    chosen = constants.tables(
        row, {index: values[rows.first] for index, values in constants.points(term.loops).items()}
    )
    terms = new_variable(f"{bound.declared_name(term.target.name)}_at_node", (row, node), constants, shapes)
    weights = new_variable(f"{name}_log_weight", (pattern, node), constants, shapes)
    prior = constants.add("node_log_prior", rule.log_weights - rule.nodes**2 / 2 - LOG_ROOT_TWO_PI, Index(node.index))
    repeats = constants.add("pattern_counts", counts[patterns.first], *indexes_of((pattern, row)))
    sizes, marginal = (
        constants.add("pattern_size", patterns.sizes, Index(pattern.index)),
        call("logsumexp", Over((node,), weights)),
    )
    added: list[Statement] = [
        Define(target=terms, loops=(row, node), expr=substitute(density, chosen), place=term.place),
        Define(target=weights, loops=(pattern, node), expr=prior + total(Over((row,), repeats * terms))),
        Factor(
            target=Ref(constants.new_name(f"{name}_marginal"), sizes.indices), loops=(pattern,), expr=sizes * marginal
        ),
    ]

    shares, sharp = (
        new_variable(f"{name}_{part}", (pattern, node), constants, shapes) for part in ("share", "sharpened")
    )
    here = Index(node.index)
    sides = [substitute(shares, {node.index: at}) for at in (maximum(here - 1, 0), minimum(here + 1, node.stop - 1))]
    state, first, second = (
        new_variable(f"{name}_{part}", draw.loops, constants, shapes, name) for part in ("node", "up", "down")
    )
    pattern_of_group = constants.add(
        f"{name}_pattern", patterns.of_row.reshape(bound.shapes[effect.name]), *draw.target.indices
    )
    choice = Distribution(
        "Categorical", {"p": Over((node,), substitute(sharp, {pattern.index: pattern_of_group})), "first": ZERO}
    )
    uniform = Distribution("Uniform", {"lower": ZERO, "upper": ONE})
    standard = constants.add("first_node", -rule.reach) + constants.add("node_spacing", rule.spacing) * (
        state + first - second
    )
    added += [
        Define(target=shares, loops=(pattern, node), expr=exp(weights - marginal)),
        Define(target=sharp, loops=(pattern, node), expr=maximum(shares - (sides[0] + sides[1] - 2 * shares) / 12, 0)),
        *(
            replace(draw, target=target, distribution=law, simulated=True)
            for target, law in ((state, choice), (first, uniform), (second, uniform))
        ),
        Define(target=draw.target, loops=draw.loops, expr=mean + sd * standard),
    ]
    return bound.with_statements(
        [s for s in bound.statements if s is not draw and s is not term] + added, shapes
    ).finished()
