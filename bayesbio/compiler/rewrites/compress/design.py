"""Gathers the terms of a long linear predictor into one matrix product, which every engine has a fast way to do.

before:  eta[i] = a + b * x[i] + c * z[i] + ...
after:   eta = X (a, b, c, ...)
"""

from dataclasses import replace

import numpy as np

from ....model.binding.bound import Draft
from ....model.ir.expressions import ONE, ZERO, Call, Const, Expr, Index, Loop, Over, Pick, call, free_indexes
from ....model.ir.statements import Draw
from ....model.tables.functions import total
from ...structure.affine import linear_parts
from ...structure.patterns import with_rows_inlined
from ...structure.units import sum_all, unused_index

FEWEST_ROWS = 500
_PREDICTORS = ("logit", "probit", "cloglog", "log_mean", "mean", "location", "meanlog")


def gather_designs(bound: Draft) -> tuple[Draft, list[str]]:
    statements = list(bound.statements)
    for number, draw in enumerate(statements):
        if isinstance(draw, Draw) and bound.is_observed(draw) and not draw.event and bound.count(draw) >= FEWEST_ROWS:
            arguments = with_rows_inlined(draw, bound).distribution.arguments
            for keyword in arguments.keys() & _PREDICTORS:
                if (gathered := _gathered(arguments[keyword], draw, bound)) is not None:
                    changed = {**draw.distribution.arguments, keyword: gathered}
                    statements[number] = replace(draw, distribution=replace(draw.distribution, arguments=changed))
    return bound.with_statements(statements), []


def _gathered(predictor: Expr, draw: Draw, bound: Draft) -> Expr | None:
    constants, rows = bound.constants, {loop.index for loop in draw.loops}

    def is_atom(expr: Expr) -> bool:
        if not free_indexes(expr) & rows or not isinstance(expr, Call):
            return True
        scaled = expr.function in ("multiply", "divide") and any(
            map(constants.is_data, expr.args[expr.function == "divide" :])
        )
        return not scaled and expr.function not in ("add", "subtract", "negative")

    parts = linear_parts(predictor, constants.is_data, is_atom) or []
    columns = [
        part for part in parts if part.atom != ONE and not free_indexes(part.atom) and free_indexes(part.coefficient)
    ]
    rest = sum((sum_all(part.coefficient * part.atom, part.loops) for part in parts if part not in columns), ZERO)
    if len(columns) < 2:  # written out, a matrix product that the model already has is in plain sight of the emitters
        return predictor if any(isinstance(part.atom, Call) and part.atom.function == "sum" for part in parts) else None
    coordinates, column = constants.points(draw.loops), unused_index("column", bound)
    matrix = np.stack([constants.at(part.coefficient, coordinates) for part in columns], axis=-1)
    design = constants.add(
        "design", matrix.reshape(*constants.shape(draw.loops), -1), *(Index(loop.index) for loop in draw.loops), column
    )
    coefficients = Pick(call("stack", *(part.atom for part in columns)), (column,))
    return rest + total(Over((Loop(column.name, ZERO, Const(len(columns))),), design * coefficients))
