"""Reduces a normal linear regression to as many rows as it has coefficients.

    before:  y ~ Normal(X b, sd), with n rows
    after:   r ~ Normal(R b, sd), with p + 1 rows; log density -= (n - p - 1) * log(sd * sqrt(2 pi))

If [X, y] = QR, then the residual sum of squares at any coefficients is that of the few rows of R.
"""

import math

import numpy as np

from ....model.binding.bound import Draft
from ....model.binding.ragged import is_ragged
from ....model.ir.expressions import ONE, ZERO, Expr, Index, Over, Ref, free_indexes, indexes_of, walk
from ....model.ir.statements import Distribution, Draw, Factor, Statement
from ....model.tables.continuous import LOG_ROOT_TWO_PI
from ....model.tables.functions import equal, log
from ....numerics.arrays import Array
from ...structure.affine import Product, linear_parts
from ...structure.patterns import with_rows_inlined
from ...structure.units import sum_all, unused_index
from ..eliminate.prune import sampled_part
from .collapse import FEWEST_ROWS

MAX_COLUMNS = 100
MAX_DESIGN = 50_000_000


def reduce_regressions(bound: Draft) -> tuple[Draft, list[str]]:
    statements, notes, shapes = list[Statement](), list[str](), dict[str, tuple[int, ...]]()
    for statement in bound.statements:
        reduced = None
        long = bound.is_observed(statement) and bound.count(statement) >= FEWEST_ROWS
        if long and isinstance(statement, Draw) and statement.distribution.family == "Normal":
            reduced = _reduced(with_rows_inlined(statement, bound), bound, shapes)
        statements += reduced or [statement]
        if reduced:
            name = bound.declared_name(statement.target.name)
            notes.append(
                f"Replaced the {bound.count(statement):,} normal observations of {name} by their sufficient statistics."
            )
    return bound.with_statements(statements, shapes), notes


def _reduced(draw: Draw, bound: Draft, shapes: dict[str, tuple[int, ...]]) -> list[Statement] | None:
    constants, rows = bound.constants, {loop.index for loop in draw.loops}
    mean, sd = draw.distribution.arguments.values()

    def is_atom(expr: Expr) -> bool:
        return not free_indexes(expr) & rows or (isinstance(expr, Ref) and constants.is_data(*expr.indices))

    parts = linear_parts(mean, constants.is_data, is_atom)
    if parts is None or draw.distribution.truncated or free_indexes(sd) or any(map(is_ragged, walk(mean))):
        return None
    terms = [part for part in parts if part.atom != ONE]
    by_row = [isinstance(part.atom, Ref) and bool(free_indexes(part.atom) & rows) for part in terms]
    if any(part.loops for part, varies_by_row in zip(terms, by_row, strict=True) if varies_by_row):
        return None
    gathered = (
        part.atom.name
        for part, varies_by_row in zip(terms, by_row, strict=True)
        if varies_by_row and isinstance(part.atom, Ref)
    )
    if not all(_all_sampled(name, bound) for name in gathered):
        return None
    blocks = [
        by_element(part, bound) if varies_by_row else part for part, varies_by_row in zip(terms, by_row, strict=True)
    ]
    widths, count = [math.prod(constants.shape(part.loops)) for part in blocks], bound.count(draw)
    if sum(widths) > min(MAX_COLUMNS, count // 4) or sum(widths) * count > MAX_DESIGN:
        return None
    coordinates = constants.points(draw.loops)
    offset = sum((sum_all(part.coefficient, part.loops) for part in parts if part.atom == ONE), ZERO)
    columns: list[Array] = [
        constants.at(Over(p.loops, p.coefficient) if p.loops else p.coefficient, coordinates) for p in blocks
    ]
    table = np.column_stack(
        [column.reshape(count, -1) for column in (*columns, constants.at(draw.target - offset, coordinates))]
    )
    reduced, name = np.linalg.qr(table, mode="r"), bound.declared_name(draw.target.name)
    row = constants.loop(unused_index("row", bound).name, len(reduced), f"n_{name}_reduced")
    fitted: Expr = ZERO
    for part, block in zip(blocks, np.split(reduced, np.cumsum(widths), axis=1), strict=False):
        hint = f"{part.atom.name}_design" if isinstance(part.atom, Ref) else "design"
        design = constants.add(
            hint, block.reshape(constants.shape((row, *part.loops))), *indexes_of((row, *part.loops))
        )
        fitted += sum_all(design * part.atom, part.loops)
    outcome = constants.add(f"{name}_reduced", reduced[:, -1], Index(row.index))
    shapes[outcome.name], left_out = (len(reduced),), constants.add(f"n_{name}_left_out", count - len(reduced))
    return [
        Draw(
            target=outcome,
            loops=(row,),
            distribution=Distribution("Normal", {"mean": fitted, "sd": sd}),
            place=draw.place,
        ),
        Factor(target=Ref(constants.new_name(f"{name}_normaliser")), expr=-left_out * (log(sd) + LOG_ROOT_TWO_PI)),
    ]


def by_element(part: Product, bound: Draft) -> Product:
    """`effect[group]` as a sum over all the effects, with indicators as their coefficients."""
    assert isinstance(part.atom, Ref)
    shape, name = bound.shapes[part.atom.name], part.atom.name
    loops = tuple(
        bound.constants.loop(unused_index(f"level{axis}", bound).name, size, f"n_{name}")
        for axis, size in enumerate(shape)
    )
    coefficient = part.coefficient
    for loop, index in zip(loops, part.atom.indices, strict=True):
        coefficient *= equal(Index(loop.index), index)
    return Product(sum_all(coefficient, part.loops), Ref(name, indexes_of(loops)), loops)


def _all_sampled(name: str, bound: Draft) -> bool:
    """Whether every element of a variable has a value while the engine runs."""
    owner = sampled_part(bound).dependencies.owner.get(name)
    return owner is not None and bool((owner >= 0).all())
