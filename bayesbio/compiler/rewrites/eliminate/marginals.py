"""The marginal density and the conditional posterior of conjugate group effects."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ....model.binding.bound import Draft, new_variable
from ....model.binding.inline import inline
from ....model.binding.ranges import Ranges
from ....model.ir.expressions import ONE, ZERO, Expr, Ref, free_indexes, indexes_of, substitute
from ....model.ir.statements import Define, Distribution, Draw, Factor
from ....model.tables.families import guard
from ....model.tables.functions import lgamma, log, log1p, log_choose, log_rising, sqrt, xlogy
from ....numerics.arrays import Array
from ...structure.affine import linear_parts
from ...structure.units import sum_all, sum_by_unit
from ..compress.collapse import constant_term
from ..pieces import public_name
from ..vectors import Algebra, Matrix, Update, Vector, components, dot


@dataclass(frozen=True)
class Use:
    """An observation whose argument is `rest + slopes @ effects`, for the effects of one group."""

    original: Draw
    group: tuple[Expr, ...]  # its subscripts
    rest: Expr
    slopes: Vector
    units: Array | None  # None if every observation reads all the effects, through orthogonal columns


class Integration:
    def __init__(self, bound: Draft, draw: Draw, uses: list[Use]) -> None:
        self.bound, self.draw, self.uses, self.name = bound, draw, uses, public_name(draw, bound)
        self.algebra = Algebra(bound, draw.loops, self.name)
        self.added, self.shapes = self.algebra.statements, self.algebra.shapes

    def result(self) -> Draft:
        marginal = self._of_vectors() if self.draw.event else self._of_scalars()
        target = Ref(self.bound.constants.new_name(f"{self.name}_marginal"), indexes_of(self.draw.loops))
        if marginal != ZERO:
            self.added.append(Factor(target=target, loops=self.draw.loops, expr=marginal, place=self.draw.place))
        replaced = {id(self.draw), *(id(use.original) for use in self.uses)}
        kept = [s for s in self.bound.statements if id(s) not in replaced]
        return self.bound.with_statements(kept + self.added, self.shapes)

    def _of_scalars(self) -> Expr:
        law, ranges = self.draw.distribution, Ranges(self.bound)
        update = {"Normal": self._normal, "Gamma": self._gamma, "Beta": self._beta}[law.family]
        marginal, posterior = update(*law.arguments.values())
        conditional = Distribution(law.family, dict(zip(law.arguments, posterior, strict=True)))
        self.added.append(replace(self.draw, distribution=conditional, simulated=True))
        return guard([x > 0 for key, x in law.arguments.items() if key != "mean" and ranges.of(x)[0] < 0], marginal)

    def _of_vectors(self) -> Expr:
        means, root = self.algebra.location_and_root(self.draw)
        targets = components(self.draw.target, len(means))
        update, loops = Update(self.algebra, root, *self._information_and_score(means)), self.draw.loops
        noise = [new_variable(f"{self.name}_noise", loops, self.bound.constants, self.shapes, self.name) for _ in means]
        standard = Distribution("Normal", {"mean": ZERO, "sd": ONE})
        self.added += [Draw(target=each, loops=loops, distribution=standard, simulated=True) for each in noise]
        effects = update.effects(means, update.standardised(noise))
        self.added += [Define(target=t, loops=loops, expr=expr) for t, expr in zip(targets, effects, strict=True)]
        return update.log_marginal

    def _sum(self, use: Use, expr: Expr) -> Expr:
        """Over each group's observations. Parameters that are common to them all are taken out of a linear sum."""
        loops, constants = use.original.loops, self.bound.constants

        def summed(each: Expr) -> Expr:
            if use.units is None:
                return sum_all(each, loops)
            return sum_by_unit(each, loops, use.units, self.draw.loops, self.bound)

        parts = linear_parts(expr, constants.is_data, lambda each: not free_indexes(each))
        if parts is None or any(part.loops for part in parts):
            return summed(expr)
        atoms = list(dict.fromkeys(part.atom for part in parts))
        weights = (sum((part.coefficient for part in parts if part.atom == atom), ZERO) for atom in atoms)
        return dot(atoms, list(map(summed, weights)))

    def _statistic(self, hint: str, each: Callable[[Use], Expr]) -> Expr:
        """One number for each group, under a name."""
        constants, loops, value = self.bound.constants, self.draw.loops, sum(map(each, self.uses), ZERO)
        if constants.is_data(value):
            return constants.add(
                f"{self.name}_{hint}",
                constants.at(value, constants.points(loops)).reshape(constants.shape(loops)),
                *indexes_of(loops),
            )
        named = new_variable(f"{self.name}_{hint}", loops, constants, self.shapes)
        self.added.append(Define(target=named, loops=loops, expr=value))
        return named

    def _remainder(self, use: Use, expr: Expr) -> None:
        """The part of an observation's density in which the effect does not appear."""
        term, constants = use.original, self.bound.constants
        name = self.bound.declared_name(term.target.name)
        constant = constant_term(sum_all(expr, term.loops), name, self.bound) if constants.is_data(expr) else None
        self.added.append(constant or Factor(target=term.target, loops=term.loops, expr=expr, place=term.place))

    def _information_and_score(self, means: Vector, spread: Expr | None = None) -> tuple[Matrix, Vector]:
        """Of the effects' deviations from their means. The observations stay, with those deviations at zero.

        `spread` is an SD of the effects that the observations are to take into their own.
        """
        gaps, constants = {}, self.bound.constants
        for use in self.uses:
            term = use.original
            at = dict(zip((loop.index for loop in self.draw.loops), use.group, strict=True))
            centre = use.rest + dot(use.slopes, [substitute(mean, at) for mean in means])
            written = inline(centre, term.loops, self.bound)
            linear = linear_parts(written, constants.is_data, lambda each: not free_indexes(each))
            if linear is None or any(part.loops for part in linear):
                hint = f"{self.bound.declared_name(term.target.name)}_centre"
                written = new_variable(hint, term.loops, constants, self.shapes)
                self.added.append(Define(target=written, loops=term.loops, expr=centre))
            gaps[id(use)] = term.target - written
            arguments = {**term.distribution.arguments, "mean": written}
            if spread is not None:
                arguments["sd"] = sqrt(arguments["sd"] ** 2 + (use.slopes[0] * substitute(spread, at)) ** 2)
            self.added.append(replace(term, distribution=Distribution("Normal", arguments)))

        def weighted(hint: str, place: int, other: int | None = None) -> Expr:
            def each(use: Use) -> Expr:
                noise = use.original.distribution.arguments["sd"]
                expr = use.slopes[place] * (gaps[id(use)] if other is None else use.slopes[other])
                return self._sum(use, expr / noise**2) if free_indexes(noise) else self._sum(use, expr) / noise**2

            return self._statistic(hint, each)

        places = range(len(means))
        lower = {(i, j): weighted("information", i, j) for i in places for j in range(i + 1)}
        return [[lower[max(i, j), min(i, j)] for j in places] for i in places], [weighted("score", i) for i in places]

    def _normal(self, mean: Expr, sd: Expr) -> tuple[Expr, tuple[Expr, Expr]]:
        # With one observation each the variances add. The general form cancels to noise as the residual SD vanishes.
        use, *others = self.uses
        alone = not others and use.units is not None and len(set(use.units.tolist())) == len(use.units)
        alone &= Ranges(self.bound).of(use.original.distribution.arguments["sd"])[0] >= 0
        ((information,),), (score,) = self._information_and_score([mean], sd if alone else None)
        variance = sd**2 / (1 + sd**2 * information)
        marginal = ZERO if alone else 0.5 * (score**2 * variance - log1p(sd**2 * information))
        return marginal, (mean + score * variance, sqrt(variance))

    def _gamma(self, shape: Expr, rate: Expr) -> tuple[Expr, tuple[Expr, Expr]]:
        for use in self.uses:
            self._remainder(use, xlogy(use.original.target, use.slopes[0]) - lgamma(use.original.target + 1))
        events = self._statistic("events", lambda use: self._sum(use, use.original.target))
        exposure = self._statistic("exposure", lambda use: self._sum(use, use.slopes[0]))
        marginal = log_rising(shape, events) - shape * log1p(exposure / rate) - events * log(rate + exposure)
        return marginal, (shape + events, rate + exposure)

    def _beta(self, alpha: Expr, beta: Expr) -> tuple[Expr, tuple[Expr, Expr]]:
        def trials(use: Use) -> Expr:
            return use.original.distribution.arguments.get("n", ONE)

        for use in self.uses:
            self._remainder(use, log_choose(trials(use), use.original.target))
        yes = self._statistic("successes", lambda use: self._sum(use, use.original.target))
        no = self._statistic("failures", lambda use: self._sum(use, trials(use) - use.original.target))
        return log_rising(alpha, yes) + log_rising(beta, no) - log_rising(alpha + beta, yes + no), (
            alpha + yes,
            beta + no,
        )
