"""A parameter's transform, which `lowering/unconstrained.py` defines, and its inverse, on arrays."""

from functools import cache
from typing import Any

import numpy as np

from ...numerics.arrays import Array
from ..ir.expressions import ZERO, Const, Expr, Loop, Ref
from ..lowering.program import Sample
from ..lowering.unconstrained import transform_of, within
from .evaluator import Evaluator


@cache
def _scalar_transform(has_lower: bool, has_upper: bool) -> tuple[Expr, Expr]:
    return within(Ref("free"), Ref("lower") if has_lower else None, Ref("upper") if has_upper else None)


def constrain(free: Array, shape: tuple[int, ...], lower: Any, upper: Any, constraint: str) -> tuple[Array, Array]:
    """The values, and terms that add up to the log Jacobian. Both have the batch as their first axis."""
    if not constraint:
        arrays = {"free": free, "lower": lower, "upper": upper}
        formulas = _scalar_transform(lower is not None, upper is not None)
        values, log_jacobian = (Evaluator({}).on_arrays(formula, arrays) for formula in formulas)
        return values, log_jacobian + np.zeros(free.shape)
    loops = tuple(Loop(f"axis{axis}", ZERO, Const(size)) for axis, size in enumerate(shape))
    outer = len(shape) - (1 if constraint == "simplex" else 2)
    transform = transform_of(Sample("values", loops[:outer], loops[outer:], None, None, constraint, None), shape)
    evaluator = Evaluator({}, {transform.free: free}, len(free))
    for step in transform.steps:
        evaluator.variables[step.name] = evaluator.at_every_point(step.expr, step.loops)
    return evaluator.variables["values"], evaluator.at_every_point(transform.log_jacobian, transform.loops)


def unconstrain(values: Any, lower: Any, upper: Any, constraint: str) -> Any:
    """The inverse of `constrain`, on NumPy arrays."""
    if constraint == "simplex":
        return np.log(values[..., :-1] / values[..., -1:])
    if constraint:
        cholesky_factor = np.linalg.cholesky(values)
        eye = np.eye(values.shape[-1], dtype=bool)
        diagonal = cholesky_factor[..., eye][..., None]
        cholesky_factor = (
            np.where(eye, np.log(diagonal), cholesky_factor)
            if constraint == "positive_definite"
            else cholesky_factor / diagonal
        )
        return cholesky_factor[..., *np.tril_indices(len(eye), 0 if constraint == "positive_definite" else -1)]
    if lower is None and upper is None:
        return values
    if lower is None or upper is None:
        return np.log(upper - values if lower is None else values - lower)
    return np.log((values - lower) / (upper - values))
