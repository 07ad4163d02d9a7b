"""GeoBUGS's conditional autoregressive distributions."""

from collections.abc import Sequence

from ...errors import InputError
from ...model.ir.expressions import Expr, Pick, call
from ...model.ir.statements import Distribution
from ...model.lowering.expansion.car import proper_precision
from .values import Arrays, Value

_ARGUMENTS = {
    "car.normal": {"adj": 1, "weights": 1, "num": 1, "tau": 0},
    "car.l1": {"adj": 1, "weights": 1, "num": 1, "tau": 0},
    "car.proper": {"mu": 1, "C": 1, "adj": 1, "num": 1, "M": 1, "tau": 0, "gamma": 0},
}
_BOUND_ARGUMENTS = {"C": 1, "adj": 1, "num": 1, "M": 1}
CAR_RANKS = {name: tuple(argument_ranks.values()) for name, argument_ranks in _ARGUMENTS.items()}


def _named(name: str, ranks: dict[str, int], args: Sequence[Value], arrays: Arrays) -> dict[str, Expr]:
    if len(args) != len(ranks):
        raise InputError(f"{name} takes {len(ranks)} arguments ({', '.join(ranks)}), not {len(args)}.")
    pairs = zip(ranks.items(), args, strict=True)
    return {word: arrays.expression(value, rank, f"The {word} of {name}") for (word, rank), value in pairs}


def dependence_bound(name: str, args: Sequence[Value], arrays: Arrays) -> Expr:
    """`min.bound` or `max.bound`."""
    given = _named(name, _BOUND_ARGUMENTS, args, arrays)
    eigenvalues = call("map_eigenvalues", given["adj"], given["num"], *proper_precision(given))
    return 1 / arrays.reduce(name[:3], Value(args[2].shape, lambda i: Pick(eigenvalues, (i,))))


def car_distribution(name: str, args: Sequence[Value], arrays: Arrays) -> tuple[Distribution, Expr]:
    """The distribution, and the number of its areas."""
    given = _named(name, _ARGUMENTS[name], args, arrays)
    return Distribution(name, given), args[list(given).index("num")].shape[0]
