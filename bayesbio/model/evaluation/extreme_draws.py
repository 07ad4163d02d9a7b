"""Random draws that may lie too near 0, 1 or infinity for a float. Those are returned as extended numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...numerics.arrays import Array
from ..ir.expressions import Expr
from ..ir.statements import Distribution
from ..tables.densities import FAMILIES, family_of
from .extended import EXTENDED, extend, from_log, is_extended, rounded
from .primitives import NUMPY
from .simulation import simulate

SMALL_SHAPE = 0.4  # above it, fewer than one draw in a million is within rounding of 0 or 1
LARGE_SDLOG = 5.0

type Size = tuple[int, ...]

_add, _multiply, _divide = (EXTENDED[name] for name in ("add", "multiply", "divide"))


def has_small_shape(*shapes: Array) -> bool:
    """An impossible shape is left to the ordinary draw, which refuses it."""
    return all((shape > 0).all() for shape in shapes) and any((shape < SMALL_SHAPE).any() for shape in shapes)


def log_gamma(rng: np.random.Generator, size: Size, shape: Array) -> Array:
    """Logs of standard gamma draws. Gamma(a) is Gamma(a + 1) times a uniform to the power 1 / a."""
    return np.asarray(np.log(rng.gamma(shape + 1, 1, size)) - rng.exponential(1, size) / shape)


def beta(rng: np.random.Generator, size: Size, first: Array, second: Array) -> Array:
    logits = log_gamma(rng, size, first) - log_gamma(rng, size, second)
    return from_log(-np.logaddexp(0, -logits), -np.logaddexp(0, logits))


def dirichlet(rng: np.random.Generator, size: Size, alpha: Array) -> Array:
    logs = log_gamma(rng, (*size, alpha.shape[-1]), alpha)
    logs -= NUMPY["logsumexp"](logs)[..., None]
    largest = logs == logs.max(axis=-1, keepdims=True)
    with np.errstate(divide="ignore"):
        rest = NUMPY["logsumexp"](np.where(largest, -np.inf, logs))[..., None]
    return from_log(logs, np.where(largest, rest, 0))


def simulate_extended(
    distribution: Distribution, value_of: Callable[[Expr], Array], size: Size, rng: np.random.Generator
) -> Any:
    """As `simulate`, whose draws it gives wherever floats are enough. The arguments may be extended numbers."""
    values = {id(argument): value_of(argument) for argument in distribution.arguments.values()}
    args = [values[id(argument)] for argument in distribution.arguments.values()]
    floats = list(map(rounded, args))
    extreme_argument = any(map(is_extended, args))
    match "" if distribution.truncated else family_of(distribution).key:
        case "mixture":
            chosen = FAMILIES["categorical"].draw(rng, size, floats[0], 0)  # type: ignore[misc]
            parts = [simulate_extended(part, value_of, size, rng) for part in distribution.components]
            parts = list(map(extend, parts)) if any(map(is_extended, parts)) else parts
            return np.take_along_axis(np.stack(parts), chosen[None].astype(int), axis=0)[0]
        case "gamma" if has_small_shape(floats[0]):
            return _divide(from_log(log_gamma(rng, size, floats[0])), args[1])
        case "inverse_gamma" if has_small_shape(floats[0]):
            return _divide(args[1], from_log(log_gamma(rng, size, floats[0])))
        case "generalised_gamma" if has_small_shape(floats[0]):
            return _divide(from_log(log_gamma(rng, size, floats[0]) / floats[2]), args[1])
        case "beta" if has_small_shape(*floats):
            return beta(rng, size, *floats)
        case "dirichlet" if has_small_shape(*floats):
            return dirichlet(rng, size, *floats)
        case "log_normal" if (floats[1] > LARGE_SDLOG).any():
            return from_log(floats[0] + floats[1] * rng.standard_normal(size))
        case "normal" if extreme_argument:
            return _add(args[0], _multiply(args[1], rng.standard_normal(size)))
        case "gamma" if extreme_argument and (floats[0] > 0).all():
            return _divide(rng.gamma(floats[0], 1, size), args[1])
        case "exponential" if extreme_argument:
            return _divide(rng.exponential(1, size), args[0])
    return simulate(
        distribution, lambda expr: rounded(values[id(expr)] if id(expr) in values else value_of(expr)), size, rng
    )
