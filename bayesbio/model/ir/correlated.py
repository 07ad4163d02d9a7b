"""Correlated normal effects as a chain of scalar draws, each given those before it, and the way back."""

from collections.abc import Sequence
from dataclasses import dataclass

from .expressions import ONE, ZERO, Call, Const, Expr, Ref, call, names_read, walk
from .statements import Distribution, Draw, Statement


def _entry(correlation: Ref, size: int, i: int, j: int) -> Expr:
    return correlation if size == 2 else Ref(correlation.name, (Const(i), Const(j)))


def _cholesky_factor(correlation: Ref, size: int) -> list[list[Expr]]:
    rows: list[list[Expr]] = [[ONE]]
    for i in range(1, size):
        row: list[Expr] = []
        for j in range(i):
            row.append((_entry(correlation, size, i, j) - _inner(row, rows[j])) / rows[j][j])
        rows.append([*row, call("sqrt", 1 - sum((entry**2 for entry in row), ZERO))])
    return rows


def _inner(first: Sequence[Expr], second: Sequence[Expr]) -> Expr:
    return sum((a * b for a, b in zip(first, second, strict=False)), ZERO)


def conditional_normal(earlier: Sequence[Expr], sds: Sequence[Expr], correlation: Ref, size: int) -> tuple[Expr, Expr]:
    """The mean and SD of the next of `size` effects, given the `earlier`. `sds` has the marginal SDs of all these.

    The `correlation` of two effects is a number, and that of more is a matrix.
    """
    standardised: list[Expr] = []
    mean, conditional_sd = ZERO, sds[0]
    for place, (sd, row) in enumerate(zip(sds, _cholesky_factor(correlation, size), strict=False)):
        mean = sd * _inner(row, standardised) if place else ZERO  # type: ignore[assignment]
        conditional_sd = sd * row[-1]
        standardised += [(effect - mean) / conditional_sd for effect in earlier[place : place + 1]]
    return mean, conditional_sd


@dataclass(frozen=True)
class CorrelatedEffects:
    draws: tuple[Draw, ...]
    sds: tuple[Expr, ...]
    correlation: Ref


def correlated_effects(statements: Sequence[Statement]) -> list[CorrelatedEffects]:
    """The draws that `conditional_normal` made, if they are still as it made them."""
    draws = {s.target.name: s for s in statements if isinstance(s, Draw) and "sd" in s.distribution.arguments}
    groups: list[CorrelatedEffects] = []
    for last in reversed(draws.values()):
        read = names_read(*last.expressions())
        members = (*(draw for name, draw in draws.items() if name in read and draw.loops == last.loops), last)
        is_new = not any(last in group.draws for group in groups)
        if len(members) > 1 and is_new and (group := _as_correlated(members)):
            groups.append(group)
    return groups


def _as_correlated(draws: tuple[Draw, ...]) -> CorrelatedEffects | None:
    given = [draw.distribution.arguments["sd"] for draw in draws]
    sds = tuple(sd.args[0] if isinstance(sd, Call) else sd for sd in given)
    correlations = [Ref(node.name) for node in walk(given[1]) if isinstance(node, Ref) and node != sds[1]]
    if not correlations:
        return None
    for place, draw in enumerate(draws):
        earlier = [each.target for each in draws[:place]]
        mean, sd = conditional_normal(earlier, sds[: place + 1], correlations[0], len(draws))
        if draw.distribution != Distribution("Normal", {"mean": mean, "sd": sd}):
            return None
    return CorrelatedEffects(draws, sds, correlations[0])
