"""The tails that a draw has by its family, where no observation depends on it: those of a t prediction, for one."""

from dataclasses import replace

import numpy as np

from ...model.binding.bound import Draft, new_variable
from ...model.binding.dependencies import written
from ...model.binding.inline import inline
from ...model.binding.ranges import Ranges
from ...model.ir.expressions import Expr, Ref, split_offset
from ...model.ir.statements import Define, Draw
from ...model.tables.densities import is_discrete, support
from ...model.tables.moments import tail_orders
from ...numerics.arrays import Array
from ..quantities import Draws, collect
from .probe import Probe

JUST_INSIDE = 1e-3  # a continuous parameter does not take the value at the end of its range


def apply_known_tails(probe: Probe) -> None:
    declared = probe.draws.bound
    bound = replace(declared, constants=probe.bound.constants).draft()
    for draw in (draw for draw in probe.uninformed if draw.target.name in probe.names):
        name = draw.target.name
        for order in tail_orders(draw.distribution):
            orders = np.full(len(declared.dependencies.owner[name]), np.inf)
            orders[written(draw, bound.constants, bound.shapes)] = _least(order, draw, bound, probe.draws)[:, None]
            probe.record(name, orders[None, probe.shown[name]])


def _least(order: Expr, draw: Draw, bound: Draft, draws: Draws) -> Array:
    """At each point of the statement, a value that the posterior reaches."""
    if bound.constants.is_data(order):
        return bound.constants.at(order, bound.constants.points(draw.loops))
    shapes = dict[str, tuple[int, ...]]()
    target = new_variable("order", draw.loops, bound.constants, shapes)
    joined = bound.with_statements([Define(target=target, loops=draw.loops, expr=order), *bound.statements], shapes)
    runs = draws.runs(joined.needed_by([0], known=draws.state))
    least = collect(runs, {target.name: np.arange(bound.count(draw))}, draws.count)[target.name].min(axis=0)
    # Degrees of freedom that are a parameter reach the bottom of their prior's range, even if no draw does.
    parameter, shift = split_offset(inline(order, draw.loops, bound))
    if isinstance(parameter, Ref):
        prior, *others = [s for s in bound.statements if s.target.name == parameter.name]
        if isinstance(prior, Draw) and not others and not is_discrete(prior.distribution):
            lowest = support(prior.distribution)[0]
            if lowest is not None and bound.constants.is_data(lowest):
                return np.asarray(np.minimum(least, Ranges(bound).of(lowest)[1] + shift + JUST_INSIDE))
    return np.asarray(least)
