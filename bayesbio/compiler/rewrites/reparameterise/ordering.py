"""Samples in order a vector that the model only ever sorts, as JAGS programs do to order cut points or components.

    before:  raw[k] ~ Normal(0, 10); cut = sort(raw)
    after:   cut[k] = minimum + the sum of the first k - 1 positive gaps; raw is a random permutation of cut

As declared, such a posterior has a mode for every permutation. Here the sampler sees one of them, as the minimum
and the gaps above it, and the declared vector is a random permutation of that.
"""

import math
from dataclasses import replace

from ....model.binding.bound import Draft, new_variable
from ....model.ir.expressions import (
    ONE,
    ZERO,
    Call,
    Expr,
    Index,
    Over,
    Pick,
    Ref,
    call,
    free_indexes,
    indexes_of,
    map_children,
    names_read,
    substitute,
)
from ....model.ir.statements import Define, Distribution, Draw, Factor, Statement
from ....model.tables.densities import is_discrete, log_density, support
from ....model.tables.functions import maximum, total, where
from ...structure.units import unused_index
from ..eliminate.prune import sampled_part
from ..pieces import public_name


def order_sorted_vectors(bound: Draft) -> tuple[Draft, list[str]]:
    notes = []
    for number, draw in enumerate(bound.statements):
        vector = isinstance(draw, Draw) and bound.is_parameter(draw) and len(draw.loops) == 1 and not draw.event
        if vector and (ordered := _ordered(bound, number)) is not None:
            notes.append(f"Sampled {public_name(draw, bound)} in increasing order, and shuffled it afterwards.")
            bound = ordered
    return bound, notes


def _ordered(bound: Draft, number: int) -> Draft | None:
    """The changed statements keep their places."""
    draw, constants = bound.statements[number], bound.constants
    assert isinstance(draw, Draw)
    name, (loop,), (lower, upper), count = draw.target.name, draw.loops, support(draw.distribution), bound.count(draw)
    if free_indexes(*draw.expressions()) or upper is not None or is_discrete(draw.distribution) or count < 2:
        return None
    stand_in = f"@{name}"

    def without_sort(expr: Expr, target: str = stand_in) -> Expr:
        match expr:
            case Pick(Call("sort", (Over(loops, body),)), at) if (
                body == Ref(name, indexes_of(loops)) and constants.size(loops[0]) == count
            ):
                return Ref(target, at)
        return map_children(expr, lambda child: without_sort(child, target))

    reads = names_read(*(without_sort(expr) for s in sampled_part(bound).statements for expr in s.expressions()))
    if name in reads or stand_in not in reads:
        return None
    shapes: dict[str, tuple[int, ...]] = {}
    between, other = (
        constants.loop(loop.index, count - 1, f"n_{name}_gaps"),
        replace(loop, index=unused_index("other", bound).name),
    )
    least, gaps, ordered, keys = (
        new_variable(f"{name}_{part}", loops, constants, shapes, name)
        for part, loops in (("least", ()), ("gaps", (between,)), ("ordered", (loop,)), ("shuffle", (loop,)))
    )
    here = Index(loop.index)
    above = where(here > 0, Pick(call("cumsum", Over((between,), gaps)), (maximum(here - 1, 0),)), 0)
    place = total(Over((other,), substitute(keys, {loop.index: Index(other.index)}) < keys))
    statements: list[Statement] = [s.map(lambda expr: without_sort(expr, ordered.name)) for s in bound.statements]
    statements[number] = Define(target=draw.target, loops=draw.loops, expr=Ref(ordered.name, (place,)))
    statements += [
        Draw(target=least, distribution=Distribution("Flat", lower=lower)),
        Draw(target=gaps, loops=(between,), distribution=Distribution("Flat", lower=ZERO)),
        Define(target=ordered, loops=draw.loops, expr=least + above),
        Factor(
            target=ordered,
            loops=draw.loops,
            expr=log_density(draw.distribution, ordered) + math.lgamma(count + 1) / count,
            likelihood=False,
        ),
        Draw(
            target=keys,
            loops=draw.loops,
            distribution=Distribution("Uniform", {"lower": ZERO, "upper": ONE}),
            simulated=True,
        ),
    ]
    return bound.with_statements(statements, shapes)
