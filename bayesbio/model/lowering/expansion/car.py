"""Conditional autoregressive priors on a map, as ordinary statements whose cost grows only with its edges.

What is sampled is a Markov random field of unit scale, `raw`. An intrinsic prior does not identify the mean of each
connected component. Here that mean has a normal prior and is then subtracted, so the effect sums to zero exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...ir.expressions import (
    ONE,
    ZERO,
    Expr,
    Index,
    Loop,
    Over,
    Pick,
    Ref,
    call,
    element,
    elementwise,
    fresh,
    length,
    over,
)
from ...ir.statements import Car, Define, Distribution, Draw, Factor, Variable
from ...tables.functions import equal, log, log1p, sqrt, total
from .parts import Parts

type Vector = Callable[[Expr], Expr]  # from a position, counted from 0


def expand_car(car: Car, parts: Parts, origin: int, dims: tuple[str, ...] | None) -> None:
    family, given = car.distribution.family, car.distribution.arguments
    field = _Field(car.target.name, given["adj"], given["num"], parts, origin, dims)
    (loop,) = car.loops
    if car.observed:
        _observe(field, family, given, lambda i: element(Over(car.loops, car.target), i))
        return
    effect = (_formula_effect if "sd" in given else _geobugs_effect)(field, family, given)
    parts.statements.append(Define(target=car.target, loops=car.loops, expr=effect(Index(loop.index) - loop.start)))


def _formula_effect(field: _Field, family: str, given: Mapping[str, Expr]) -> Vector:
    sd = given["sd"]
    if family == "CAR":
        spatial = field.by_neighbours(given["rho"])
    else:
        spatial = field.intrinsic(power=1 if family == "L1CAR" else 2, scaled=family == "BYM2")
    if family != "BYM2":
        return lambda i: sd * spatial(i)
    unstructured = field.independent()
    return lambda i: sd * (sqrt(given["rho"]) * spatial(i) + sqrt(1 - given["rho"]) * unstructured(i))


def _power_and_scale(family: str, tau: Expr) -> tuple[int, Expr]:
    return (1, ONE / tau) if family == "car.l1" else (2, ONE / sqrt(tau))


def proper_precision(given: Mapping[str, Expr]) -> tuple[Expr, Expr]:
    """Off and on the diagonal, from the arguments of `car.proper`."""
    c, adj, num, m = (given[keyword] for keyword in ("C", "adj", "num", "M"))
    size = length(c) if length(c) == length(adj) else call("same_length", length(c), length(adj))
    owners = call("map_owners", adj, num)
    weights = over((size,), lambda k: element(c, k) / element(m, Pick(owners, (k,))), c, adj, num, m)
    return weights, elementwise(lambda variance: 1 / variance, m)


def _geobugs_effect(field: _Field, family: str, given: Mapping[str, Expr]) -> Vector:
    power, scale = _power_and_scale(family, given["tau"])
    if family != "car.proper":
        return field.as_in_geobugs(given["weights"], scale, power)
    standard = field.proper(*proper_precision(given), given["gamma"])
    return lambda i: element(given["mu"], i) + scale * standard(i)


def _observe(field: _Field, family: str, given: Mapping[str, Expr], values: Vector) -> None:
    power, scale = _power_and_scale(family, given["tau"])
    if family != "car.proper":
        field.observed(values, given["weights"], scale, power)
        return
    field.proper(*proper_precision(given), given["gamma"], lambda i: (values(i) - element(given["mu"], i)) / scale)
    field.normalise(length(field.num), scale)


@dataclass
class _Field:
    """A Markov random field on a map. `adj` and `num` are arrays, as in GeoBUGS. Its methods add to `parts`."""

    name: str
    adj: Expr
    num: Expr
    parts: Parts
    origin: int
    dims: tuple[str, ...] | None  # of the areas, if the model names them

    def _loop(self, hint: str, size: Expr) -> tuple[Loop, Expr]:
        index = fresh(hint, self.parts.taken)
        return Loop(index, ZERO + self.origin, size + self.origin), Index(index) - self.origin

    def _target(self, suffix: str, loop: Loop) -> Ref:
        return Ref(self.parts.new_name(suffix, f"{self.name}_{suffix}"), (Index(loop.index),))

    def _vector(self, target: Ref) -> Vector:
        return lambda position: Ref(target.name, (position + self.origin,))

    def array(self, size: Expr, value: Vector) -> Over:
        loop, position = self._loop("entry", size)
        return Over((loop,), value(position))

    def _define(self, suffix: str, hint: str, size: Expr, value: Vector) -> Vector:
        loop, position = self._loop(hint, size)
        self.parts.statements.append(
            Define(target=(target := self._target(suffix, loop)), loops=(loop,), expr=value(position))
        )
        self.parts.variables.append(Variable(target.name, "prepared"))
        return self._vector(target)

    def _by_area(self, suffix: str, function: str, *more: Expr) -> Vector:
        array = call(function, self.adj, self.num, *more)
        return self._define(suffix, "area", length(self.num), lambda i: Pick(array, (i,)))

    def _factor(self, suffix: str, hint: str, size: Expr, value: Vector, *, likelihood: bool = False) -> None:
        loop, position = self._loop(hint, size)
        target = self._target(suffix, loop)
        self.parts.statements.append(Factor(target=target, loops=(loop,), expr=value(position), likelihood=likelihood))

    def _drawn(self, suffix: str, distribution: Distribution) -> Vector:
        loop, _ = self._loop("area", length(self.num))
        target = self._target(suffix, loop)
        self.parts.statements.append(Draw(target=target, loops=(loop,), distribution=distribution))
        self.parts.variables.append(Variable(target.name, "prepared", self.dims))
        return self._vector(target)

    def _raw(self) -> Vector:
        return self._drawn("raw", Distribution("Flat"))

    def independent(self) -> Vector:
        """The unstructured effects of a BYM model, which are standard normal. Their name is a key of `fit.table`."""
        return self._drawn("own", Distribution("Normal", {"mean": ZERO, "sd": ONE}))

    def _pairs(self, weights: Expr, term: Callable[[Expr, Expr, Expr], Expr], *, likelihood: bool = False) -> None:
        """A term for each pair of neighbours, from their positions and their weight."""
        edges = call("map_edges", self.adj, self.num, weights)
        count = call("floor", length(self.adj) / 2)
        first, second, weight = (
            self._define(suffix, "pair", count, lambda k, at=ZERO + column: Pick(edges, (k, at)))  # type: ignore[misc]
            for column, suffix in enumerate(("first", "second", "weight"))
        )
        self._factor("pairs", "pair", count, lambda k: term(first(k), second(k), weight(k)), likelihood=likelihood)

    def _differences(self, x: Vector, weights: Expr, power: int, *, likelihood: bool = False) -> None:
        def term(first: Expr, second: Expr, weight: Expr) -> Expr:
            return -weight * (call("abs", x(first) - x(second)) if power == 1 else (x(first) - x(second)) ** 2 / 2)

        self._pairs(weights, term, likelihood=likelihood)

    def _centred(self, raw: Vector, part: Vector, count: Expr) -> Vector:
        """Each connected component less its mean. An island, which is in none, stays standard normal."""
        areas = length(self.num)
        size = self._define("size", "part", count, lambda c: total(self.array(areas, lambda i: equal(part(i), c + 1))))
        level = self._define(
            "level",
            "part",
            count,
            lambda c: total(self.array(areas, lambda i: equal(part(i), c + 1) / size(c) * raw(i))),
        )
        self._factor("levels", "part", count, lambda c: -size(c) * level(c) ** 2 / 2)
        self._factor("islands", "area", areas, lambda i: -equal(part(i), 0) * raw(i) ** 2 / 2)
        return lambda i: raw(i) - (part(i) > 0) * level(call("maximum", part(i) - 1, 0))

    def _parts(self) -> tuple[Vector, Expr]:
        part = self._by_area("component", "map_components")
        return part, call("max", self.array(length(self.num), part))

    def intrinsic(self, *, power: int = 2, scaled: bool = False) -> Vector:
        """An intrinsic CAR that sums to zero in each component. If `scaled`, its geometric mean variance is 1."""
        raw = self._raw()
        self._differences(raw, self.array(length(self.adj), lambda _: ONE), power)
        centred = self._centred(raw, *self._parts())
        scale = self._by_area("scale", "map_scales") if scaled else lambda _: ONE
        return lambda i: centred(i) / scale(i)

    def as_in_geobugs(self, weights: Expr, scale: Expr, power: int) -> Vector:
        """One sum is zero, over all the components, whose means are otherwise flat. An island's effect is zero."""
        raw = self._raw()
        (part, count) = self._parts()
        self._differences(raw, weights, power)
        centred = self._centred(raw, lambda i: part(i) > 0, ONE)
        self._factor("flat_levels", "part", ONE, lambda _: (count - 1) * log(scale))
        return lambda i: (part(i) > 0) * scale * centred(i)

    def observed(self, values: Vector, weights: Expr, scale: Expr, power: int) -> None:
        """The intrinsic density of values that are data."""
        part, count = self._parts()
        self._differences(lambda i: values(i) / scale, weights, power, likelihood=True)
        rank = total(self.array(length(self.num), lambda i: part(i) > 0)) - count
        self.normalise(rank, scale)

    def normalise(self, rank: Expr, scale: Expr) -> None:
        self._factor("normaliser", "part", ONE, lambda _: -rank * log(scale), likelihood=True)

    def proper(self, weights: Expr, precisions: Expr, dependence: Expr, values: Vector | None = None) -> Vector:
        """The precision matrix has `-dependence * weights` off its diagonal. With `values`, it is their likelihood."""
        x = values or self._raw()
        eigenvalue = self._by_area("eigenvalue", "map_eigenvalues", weights, precisions)
        is_observed = bool(values)

        def area_term(i: Expr) -> Expr:
            return (log1p(-dependence * eigenvalue(i)) - element(precisions, i) * x(i) ** 2) / 2

        self._factor("areas", "area", length(self.num), area_term, likelihood=is_observed)
        self._pairs(weights, lambda i, j, weight: dependence * weight * x(i) * x(j), likelihood=is_observed)
        return x

    def by_neighbours(self, dependence: Expr) -> Vector:
        """Given the rest, an area's mean is `dependence` times its neighbours' mean, and its precision their number."""
        precisions = self.array(length(self.num), lambda i: call("maximum", element(self.num, i), 1))
        return self.proper(self.array(length(self.adj), lambda _: ONE), precisions, dependence)
