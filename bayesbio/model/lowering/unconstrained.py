"""The steps that compute a parameter from unconstrained numbers, and the log of that map's Jacobian.

    sd ~ HalfNormal(1)        becomes        sd = exp(free);  log density += free

For scalar bounds these are the engines' own maps: log, and the logit of the position between two bounds.
"""

import math
from typing import NamedTuple

from ..ir.expressions import ZERO, Const, Expr, Index, Loop, Over, Ref, call, indexes_of
from ..tables.functions import equal, exp, log, minimum, softplus, sqrt, total, where
from .program import Assign, Loops, Sample


class Transform(NamedTuple):
    free: str  # the name under which the steps read the unconstrained numbers
    steps: tuple[Assign, ...]  # the last one gives the parameter
    loops: Loops
    log_jacobian: Expr  # to be summed over `loops`


def free_shape(constraint: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if constraint == "simplex":
        return (*shape[:-1], shape[-1] - 1)
    if constraint:
        return (*shape[:-2], shape[-1] * (shape[-1] + (1 if constraint == "positive_definite" else -1)) // 2)
    return shape


def within(free: Expr, lower: Expr | None, upper: Expr | None) -> tuple[Expr, Expr]:
    """A value between the bounds, and the log Jacobian."""
    if lower is None:
        return (free, ZERO) if upper is None else (upper - exp(free), free)
    if upper is None:
        return lower + exp(free), free
    return lower + (upper - lower) * call("inv_logit", free), log(upper - lower) - softplus(free) - softplus(-free)


def transform_of(step: Sample, shape: tuple[int, ...]) -> Transform:
    free = f"@free {step.name}"
    loops = step.loops + step.event
    if step.constraint:
        return (_simplex if step.constraint == "simplex" else _matrix)(step, free, shape[-1])
    value, log_jacobian = within(Ref(free, indexes_of(loops)), step.lower, step.upper)
    return Transform(free, (Assign(step.name, loops, value),), loops, log_jacobian)


def _simplex(step: Sample, free: str, size: int) -> Transform:
    """The softmax of the free numbers and a zero."""
    outer, loops = indexes_of(step.loops), step.loops + step.event
    k = Index(step.event[0].index)
    logit = Ref(f"@logit {step.name}", (*outer, k))
    normaliser = Ref(f"@normaliser {step.name}", outer)
    padded = where(k < size - 1, Ref(free, (*outer, minimum(k, size - 2))), 0) if size > 1 else ZERO
    steps = (
        Assign(logit.name, loops, padded),
        Assign(normaliser.name, step.loops, call("logsumexp", Over(step.event, logit))),
        Assign(step.name, loops, exp(logit - normaliser)),
    )
    return Transform(free, steps, loops, logit - normaliser)


def _matrix(step: Sample, free: str, size: int) -> Transform:
    """Through a Cholesky factor: with a log diagonal, or with a unit diagonal and then rows of length one."""
    outer, loops, rows = indexes_of(step.loops), step.loops + step.event, step.loops + step.event[:1]
    i, j = indexes_of(step.event)
    k, inner = Index("@k"), (Loop("@k", ZERO, Const(size)),)
    factor = f"@factor {step.name}"

    def product(row: Expr, column: Expr) -> Expr:
        return total(Over(inner, Ref(factor, (*outer, row, k)) * Ref(factor, (*outer, column, k))))

    if step.constraint == "positive_definite":
        element = Ref(free, (*outer, i * (i + 1) / 2 + minimum(j, i)))
        log_diagonal = Ref(free, (*outer, i * (i + 3) / 2))
        steps = (
            Assign(factor, loops, where(j < i, element, where(equal(i, j), exp(log_diagonal), 0))),
            Assign(step.name, loops, product(i, j)),
        )
        return Transform(free, steps, rows, math.log(2) + (size + 1 - i) * log_diagonal)
    below = Ref(free, (*outer, where(j < i, i * (i - 1) / 2 + j, 0))) if size > 1 else ZERO
    row_norm, column_norm = (Ref(f"@norm {step.name}", (*outer, index)) for index in (i, j))
    correlation_steps = (
        Assign(factor, loops, where(j < i, below, equal(i, j))),
        Assign(row_norm.name, rows, sqrt(product(i, i))),
        Assign(step.name, loops, product(i, j) / (row_norm * column_norm)),
    )
    return Transform(free, correlation_steps, rows, -(size + 1) * log(row_norm))
