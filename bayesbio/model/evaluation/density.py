"""A program's log density on the unconstrained scale, and its gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...numerics.arrays import Array
from ..lowering.program import Program
from .primitives import SPECIAL, Primitives, primitives, running_logsumexp, segment_sum, special, store
from .run import chunks, free_slices, run


def log_density(program: Program, free: Array) -> Array:
    """With the Jacobian, at each row. It is -inf wherever it is not a finite number."""
    runs = (run(program, free=free[part]) for part in chunks(program, len(free)))
    with np.errstate(all="ignore"):
        values = np.concatenate([each.log_density + each.log_jacobian for each in runs])
    return np.where(np.isfinite(values), values, -np.inf)


@dataclass(frozen=True)
class LogDensity:
    """What Newton's method needs of a program."""

    program: Program

    @property
    def parameters(self) -> list[tuple[slice, int]]:
        program, slices = self.program, free_slices(self.program)
        return [
            (slices[step.name], program.shape(step.name)[-1] if step.event and not step.constraint else 0)
            for step in program.parameters
        ]

    def values(self, points: Array) -> Array:
        return log_density(self.program, points)

    def values_and_gradients(self, points: Array) -> tuple[Array, Array]:
        parts = (value_and_gradient(self.program, points[part]) for part in chunks(self.program, len(points)))
        values, gradients = map(np.concatenate, zip(*parts, strict=True))
        return values, gradients


def value_and_gradient(program: Program, free: Array) -> tuple[Array, Array]:
    """The log density with its Jacobian, and its gradient, at each row of unconstrained values."""
    from autograd import make_vjp

    def density(points: Any) -> Any:
        result = run(program, free=points, primitives=_differentiable())
        return result.log_density + result.log_jacobian

    with np.errstate(all="ignore"):
        pull_back, values = make_vjp(density)(free)
        return values, pull_back(np.ones(len(free)))


def _through_running_totals(totals: Array, terms: Array, continues: Array) -> Callable[[Array], Array]:
    """A term has the weight exp(term - total) in each later total of its run. Logs need the two signs apart."""
    backwards = np.roll(np.ravel(continues), -1)[::-1]

    def positive_part(slopes: Array) -> Array:
        later = running_logsumexp((np.log(np.maximum(slopes, 0)) - totals)[..., ::-1], backwards)
        return np.asarray(np.exp(terms + later[..., ::-1]))

    return lambda slopes: positive_part(slopes) - positive_part(-slopes)


@cache
def _differentiable() -> Primitives:
    import autograd.numpy as anp
    from autograd.extend import defvjp, primitive
    from autograd.numpy.numpy_vjps import unbroadcast_f
    from autograd.tracer import getval

    def differentiated(function: Callable[..., Any], *rules: Callable[..., Any]) -> Any:
        traced = primitive(function)
        defvjp(traced, *rules)
        return traced

    def by_differences(function: Callable[..., Any], position: int) -> Callable[..., Any]:
        """For SciPy's special functions, several of which have no derivative in closed form."""

        def rule(_: Array, *args: Array) -> Any:
            step = 1e-6 * abs(args[position]) + (1e-300 if len(args) > 1 else 1e-9)
            above, below = (
                function(*args[:position], args[position] + h, *args[position + 1 :]) for h in (step, -step)
            )
            return unbroadcast_f(args[position], lambda g: np.where(g == 0, 0, g * (above - below) / (2 * step)))

        return rule

    table = primitives(anp, getval)
    for name, scipy_name in SPECIAL.items():
        table[name] = differentiated(special(scipy_name), *(by_differences(special(scipy_name), at) for at in range(3)))
    digamma = special("digamma")
    table["lgamma"] = differentiated(special("gammaln"), lambda _, x: lambda g: g * digamma(x))
    table["segment_sum"] = differentiated(segment_sum, lambda _, terms, segments, count: lambda g: g[..., segments])
    table["running_logsumexp"] = differentiated(running_logsumexp, _through_running_totals)
    table["store"] = differentiated(
        lambda array, where, values: store(array.copy(), where, values),
        lambda _, array, where, values: lambda g: store(np.array(g), where, np.zeros(())),
        lambda *_: None,
        lambda _, array, where, values: lambda g: g[where],
    )
    table["where"] = differentiated(
        np.where,
        lambda _, test, if_true, if_false: lambda g: np.zeros(np.shape(test)),
        lambda _, test, if_true, if_false: unbroadcast_f(if_true, lambda g: np.where(test, g, 0)),
        lambda _, test, if_true, if_false: unbroadcast_f(if_false, lambda g: np.where(test, 0, g)),
    )
    table["broadcast_to"] = differentiated(np.broadcast_to, lambda _, x, shape: unbroadcast_f(x, lambda g: g))
    table["einsum"] = lambda *args, **_: anp.einsum(*args)
    return table
