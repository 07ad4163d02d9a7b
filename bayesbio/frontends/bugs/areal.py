"""GeoBUGS's conditional autoregressive distributions."""

from collections.abc import Sequence

from ...errors import InputError
from ...model.builder.areal import Field, Vector
from ...model.ir.expressions import ONE, Expr, Over, Pick, call, length
from ...model.tables.functions import sqrt
from .values import Arrays, Value, agreed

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


def _precision(c: Value, adj: Expr, num: Expr, m: Value, arrays: Arrays) -> tuple[Expr, Expr]:
    """Off and on the diagonal."""
    loops, (k,) = arrays.loops((agreed(c.shape[0], length(adj)),))
    diagonal = arrays.expression(arrays.map(lambda variance: 1 / variance, m), 1, "M")
    return Over(loops, c.at(k) / m.at(Pick(call("map_owners", adj, num), (k,)))), diagonal


def dependence_bound(name: str, args: Sequence[Value], arrays: Arrays) -> Expr:
    """`min.bound` or `max.bound`."""
    given = _named(name, _BOUND_ARGUMENTS, args, arrays)
    adj, num = given["adj"], given["num"]
    eigenvalues = call("map_eigenvalues", adj, num, *_precision(args[0], adj, num, args[3], arrays))
    return 1 / arrays.reduce(name[:3], Value(args[2].shape, lambda i: Pick(eigenvalues, (i,))))


class Car:
    def __init__(self, name: str, args: Sequence[Value], arrays: Arrays, target: str) -> None:
        self.name = name
        self.args = args
        self.arrays = arrays
        self.given = given = _named(name, _ARGUMENTS[name], args, arrays)
        self.size = args[list(given).index("num")].shape[0]
        self.field = Field(target, given["adj"], given["num"], arrays.taken, origin=1)
        self.power = 1 if name == "car.l1" else 2
        self.scale = ONE / (given["tau"] if self.power == 1 else sqrt(given["tau"]))

    def _proper(self, values: Vector | None = None) -> Vector:
        precision = _precision(self.args[1], self.field.adj, self.field.num, self.args[4], self.arrays)
        return self.field.proper(*precision, self.given["gamma"], values)

    def effect(self) -> Vector:
        if self.name != "car.proper":
            return self.field.as_in_geobugs(self.given["weights"], self.scale, self.power)
        standard = self._proper()
        return lambda i: self.args[0].at(i) + self.scale * standard(i)

    def observe(self, values: Vector) -> None:
        if self.name != "car.proper":
            self.field.observed(values, self.given["weights"], self.scale, self.power)
            return
        self._proper(lambda i: (values(i) - self.args[0].at(i)) / self.scale)
        self.field.normalise(self.size, self.scale)
