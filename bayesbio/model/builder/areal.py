"""Conditional autoregressive priors on a map, as ordinary statements whose cost grows only with its edges.

What is sampled is a Markov random field of unit scale, `raw`. An intrinsic prior does not identify the mean of each
connected component. Here that mean has a normal prior and is then subtracted, so the effect sums to zero exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..ir.expressions import ONE, ZERO, Expr, Index, Loop, Over, Pick, Ref, call, element, fresh, length
from ..ir.statements import Define, Distribution, Draw, Factor, Statement, Variable
from ..tables.functions import equal, log, log1p, total

type Vector = Callable[[Expr], Expr]  # from a position, counted from 0


@dataclass
class Field:
    """A Markov random field on a map. `adj` and `num` are arrays, as in GeoBUGS.

    The variables and statements that its methods need collect in `variables` and `statements`.
    """

    name: str
    adj: Expr
    num: Expr
    taken: set[str]
    origin: int = 0
    dims: tuple[str, ...] | None = None  # of the areas, if the model names them
    variables: list[Variable] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)

    def _loop(self, hint: str, size: Expr) -> tuple[Loop, Expr]:
        index = fresh(hint, self.taken)
        return Loop(index, ZERO + self.origin, size + self.origin), Index(index) - self.origin

    def _target(self, suffix: str, loop: Loop) -> Ref:
        self.taken.add(name := fresh(f"{self.name}_{suffix}", self.taken))
        return Ref(name, (Index(loop.index),))

    def _vector(self, target: Ref) -> Vector:
        return lambda position: Ref(target.name, (position + self.origin,))

    def array(self, size: Expr, value: Vector) -> Over:
        loop, position = self._loop("entry", size)
        return Over((loop,), value(position))

    def _define(self, suffix: str, hint: str, size: Expr, value: Vector) -> Vector:
        loop, position = self._loop(hint, size)
        self.statements.append(
            Define(target=(target := self._target(suffix, loop)), loops=(loop,), expr=value(position))
        )
        self.variables.append(Variable(target.name, "prepared"))
        return self._vector(target)

    def _by_area(self, suffix: str, function: str, *more: Expr) -> Vector:
        array = call(function, self.adj, self.num, *more)
        return self._define(suffix, "area", length(self.num), lambda i: Pick(array, (i,)))

    def _factor(self, suffix: str, hint: str, size: Expr, value: Vector, *, likelihood: bool = False) -> None:
        loop, position = self._loop(hint, size)
        target = self._target(suffix, loop)
        self.statements.append(Factor(target=target, loops=(loop,), expr=value(position), likelihood=likelihood))

    def _drawn(self, suffix: str, distribution: Distribution) -> Vector:
        loop, _ = self._loop("area", length(self.num))
        target = self._target(suffix, loop)
        self.statements.append(Draw(target=target, loops=(loop,), distribution=distribution))
        self.variables.append(Variable(target.name, "prepared", self.dims))
        return self._vector(target)

    def _raw(self) -> Vector:
        return self._drawn("raw", Distribution("Flat"))

    def independent(self) -> Vector:
        """The unstructured effects of a BYM model, which are standard normal."""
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
