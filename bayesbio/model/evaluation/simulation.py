"""Random draws from a distribution whose arguments are arrays."""

from collections.abc import Callable

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..ir.expressions import ZERO, Const, Expr, Index, Loop, Over, Ref
from ..ir.statements import Distribution
from ..tables.densities import FAMILIES, family_of, is_discrete, log_probability, support, untruncated
from .evaluator import Evaluator

REJECTION_ROUNDS = 8
BISECTIONS = 64


def simulate(
    distribution: Distribution, value_of: Callable[[Expr], Array], size: tuple[int, ...], rng: np.random.Generator
) -> Array:
    """`value_of` gives an argument as an array that broadcasts against `size`, followed by its core axes."""
    if distribution.truncated:
        return _truncated(distribution, value_of, size, rng)
    family = family_of(distribution)
    args = [value_of(argument) for argument in distribution.arguments.values()]
    if distribution.components:
        chosen = FAMILIES["categorical"].draw(rng, size, args[0], 0)  # type: ignore[misc]
        return np.asarray(np.choose(chosen, [simulate(part, value_of, size, rng) for part in distribution.components]))
    if family.draw is None:
        raise InputError(f"Nothing can be drawn from an improper {family.name} distribution.")
    try:
        return np.asarray(family.draw(rng, size, *args), float)
    except (ValueError, np.linalg.LinAlgError) as error:
        raise InputError(f"A {family.name} distribution has an impossible argument in some draws ({error}).") from None


def _truncated(
    distribution: Distribution, value_of: Callable[[Expr], Array], size: tuple[int, ...], rng: np.random.Generator
) -> Array:
    """Rejection sampling for a few rounds. What remains lies in a tail, and is drawn by inverting the log CDF."""
    lower, upper = (
        np.broadcast_to(default if bound is None else value_of(bound), size)
        for bound, default in zip(support(distribution), (-np.inf, np.inf), strict=True)
    )
    values = np.full(size, np.nan)
    for _ in range(REJECTION_ROUNDS):
        proposal = simulate(untruncated(distribution), value_of, size, rng)
        values = np.where(np.isnan(values) & (proposal >= lower) & (proposal <= upper), proposal, values)
        if not (rejected := np.isnan(values)).any():
            return values
    arrays: dict[str, Array] = {}

    def as_name(expr: Expr) -> Expr:
        if isinstance(expr, Over):  # the weights of a mixture
            weights = np.broadcast_to(value_of(expr), (*size, len(distribution.components)))[rejected]
            arrays[name := f"argument{len(arrays)}"] = weights
            loop = Loop("component", ZERO, Const(weights.shape[-1]))
            return Over((loop,), Ref(name, (Index("point"), Index("component"))))
        arrays[name := f"argument{len(arrays)}"] = np.broadcast_to(value_of(expr), size)[rejected]
        return Ref(name, (Index("point"),))

    log_cdf = log_probability(distribution.map(as_name), None, Ref("x", (Index("point"),)))
    target = np.log(rng.random(rejected.sum()))
    low, high = (
        np.arcsinh(np.clip(end[rejected], -1e300, 1e300)) for end in (lower - is_discrete(distribution), upper)
    )
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        reached = Evaluator(arrays | {"x": np.sinh(middle)}).evaluate(log_cdf, {"point": len(target)}).data >= target
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    values[rejected] = np.clip(
        np.round(np.sinh(high)) if is_discrete(distribution) else np.sinh(high), lower[rejected], upper[rejected]
    )
    return values
