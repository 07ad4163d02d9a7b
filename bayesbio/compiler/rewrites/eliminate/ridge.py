"""Integrates out the coefficients of a normal regression that share one unknown SD, as a penalised spline's do.

    before:  b[k] ~ Normal(0, s); y ~ Normal(X b, sd)
    after:   c[k] ~ Normal(0, s); b = V c, where X V has orthogonal columns; c is integrated out

Independent normals with one SD stay so when they are rotated. Along the design's singular vectors the data inform
each separately, so they are integrated out as group effects are.
"""

import math
from dataclasses import replace

import numpy as np

from ....model.binding.bound import Draft, new_variable
from ....model.binding.inline import inline
from ....model.binding.ragged import is_ragged
from ....model.ir.expressions import ONE, ZERO, Expr, Index, Over, Ref, free_indexes, indexes_of, names_read, walk
from ....model.ir.statements import Define, Distribution, Draw
from ...structure.affine import Product, linear_parts
from ...structure.units import sum_all, unused_index
from ..compress.regression import MAX_DESIGN, by_element
from ..pieces import public_name
from .groups import dependents
from .marginals import Integration, Use

MOST_COEFFICIENTS = 300


def integrate_shrunk_coefficients(bound: Draft) -> tuple[Draft, list[str]]:
    notes = []
    for draw in sorted((s for s in bound.statements if isinstance(s, Draw)), key=bound.count, reverse=True):
        if _share_an_unknown_sd(draw, bound) and (regression := _regression(draw, bound)):
            notes.append(f"Integrated out the coefficients {public_name(draw, bound)}, and drew them afterwards.")
            bound = _integrated(bound, draw, *regression)
    return bound, notes


def _share_an_unknown_sd(draw: Draw, bound: Draft) -> bool:
    law = draw.distribution
    alike = bound.is_parameter(draw) and law.family == "Normal" and not free_indexes(*law.expressions())
    return alike and 2 < bound.count(draw) <= MOST_COEFFICIENTS and not bound.constants.is_data(law.arguments["sd"])


def _regression(draw: Draw, bound: Draft) -> tuple[Draw, list[Product]] | None:
    """The one observation that reads the coefficients, and the terms of its mean, if their design is data."""
    constants, dependent = bound.constants, dependents(draw, bound)
    if dependent is None or len(dependent.terms) != 1 or (term := dependent.terms[0]).distribution.family != "Normal":
        return None
    mean, noise = term.distribution.arguments.values()
    if (
        free_indexes(noise)
        or names_read(noise) & dependent.changing
        or bound.count(term) * bound.count(draw) > MAX_DESIGN
    ):
        return None
    in_prior_sd, shared = (names_read(inline(sd, (), bound)) for sd in (draw.distribution.arguments["sd"], noise))
    if all(name in constants for name in in_prior_sd - shared):  # a conjugate prior, which is better left recognisable
        return None
    mean = inline(mean, term.loops, dependent.part, dependent.changing)
    parts = linear_parts(
        mean,
        lambda expr: not names_read(expr) & dependent.changing,
        lambda expr: isinstance(expr, Ref) and expr.name == draw.target.name and constants.is_data(*expr.indices),
    )
    if parts is None or any(map(is_ragged, walk(mean))):
        return None
    return (term, parts) if all(part.atom == ONE or constants.is_data(part.coefficient) for part in parts) else None


def _integrated(bound: Draft, draw: Draw, term: Draw, parts: list[Product]) -> Draft:
    constants, name, shapes = bound.constants, draw.target.name, dict[str, tuple[int, ...]]()
    (mean, sd), count = draw.distribution.arguments.values(), bound.count(draw)
    rows, design = constants.shape(term.loops), np.zeros((bound.count(term), count))
    for part in parts:
        if isinstance(part.atom, Ref):
            plain = part.loops and part.atom.indices == indexes_of(part.loops)
            whole = part if plain and math.prod(constants.shape(part.loops)) == count else by_element(part, bound)
            design += constants.at(Over(whole.loops, whole.coefficient), constants.points(term.loops)).reshape(
                -1, count
            )
    axes = np.linalg.svd(np.linalg.qr(design, mode="r"))[2]
    axis = constants.loop(unused_index("direction", bound).name, count, f"n_{name}_directions")
    rotated = new_variable(f"{name}_rotated", (axis,), constants, shapes, name)
    back = constants.add(f"{name}_axes", axes.reshape(-1, *bound.shapes[name]), Index(axis.index), *draw.target.indices)
    at = indexes_of(term.loops)
    columns = constants.add(f"{name}_design", (design @ axes.T).reshape(*rows, count), *at, Index(axis.index))
    rest: Expr = sum((sum_all(part.coefficient, part.loops) for part in parts if part.atom == ONE), ZERO)
    if mean != ZERO:
        rest += mean * constants.add(f"{name}_row_sums", design.sum(axis=1).reshape(rows), *at)
    new = replace(draw, target=rotated, loops=(axis,), distribution=Distribution("Normal", {"mean": ZERO, "sd": sd}))
    define = Define(
        target=draw.target, loops=draw.loops, expr=mean + sum_all(back * rotated, (axis,)), place=draw.place
    )
    changed = bound.with_statements([*(s for s in bound.statements if s is not draw), new, define], shapes)
    return Integration(changed, new, [Use(term, rotated.indices, rest, [columns], None)]).result()
