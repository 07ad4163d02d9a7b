"""From a model to its posterior in closed form, if it has one."""

from __future__ import annotations

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...model.binding.bound import Bound
from ...model.binding.checks import located
from ...model.binding.constants import Coordinates
from ...model.evaluation import extreme_draws
from ...model.evaluation.extended import EXTENDED, from_log, rounded
from ...model.evaluation.primitives import special
from ...model.ir.expressions import Const, Expr, Index, Ref, element
from ...model.ir.statements import Define, Draw, Factor
from ...model.tables.densities import FAMILIES, family_of, is_discrete, is_proper, support
from ...numerics.arrays import Array
from ..structure.graph import FactorGraph
from ..structure.pointwise import POINT, Reader, count
from ..structure.statistics import NotConjugate, require, unguarded_density
from . import normal
from .families import Support, recognise
from .kernels import Kernels
from .laws import Beta, Law, PowerGamma, Student
from .pairs import BetaBinomial, GammaPoisson

MAX_COMPONENTS = 64  # over all the mixture priors together


def closed_form(bound: Bound) -> ClosedForm | None:
    """The posterior of a model that has had the necessary rewrites. One that is improper raises `InputError`."""
    try:
        with np.errstate(all="ignore"):
            _screen(bound)
            return ClosedForm(tuple((share, Conjugate(each)) for share, each in _without_mixtures(bound)))
    except NotConjugate:
        return None


def refuse_improper(bound: Bound) -> None:
    """Raise `InputError` if a closed form proves the posterior improper. Under proper priors it does no work."""
    if not has_proper_priors(bound):
        closed_form(bound)


def has_proper_priors(bound: Bound) -> bool:
    """Whether every prior is known to integrate to one, so that the marginal likelihood has a meaning."""
    return not any(
        not s.likelihood if isinstance(s, Factor) else isinstance(s, Draw) and not is_proper(s.distribution)
        for s in bound.statements
    )


def _screen(bound: Bound) -> None:
    """Turn most models away without reading their data: only a normal density may involve an unbounded parameter."""
    draws = {n: s for n, s in enumerate(bound.statements) if isinstance(s, Draw) and not s.simulated}
    graph = FactorGraph(bound)
    for number, statement in enumerate(bound.statements):
        if number in draws and normal.is_normal(draws[number], bound.is_observed(statement)):
            continue
        if number in draws or isinstance(statement, Factor):
            read = graph.parents([number])
            require(all(support(draws[n].distribution)[0] is not None for n in read if n in draws))


def _without_mixtures(bound: Bound) -> list[tuple[float, Bound]]:
    """The model under each choice of its mixture priors' components, with the prior probability of the choice."""
    options = []
    for statement in bound.statements:
        if not (isinstance(statement, Draw) and bound.is_parameter(statement) and statement.distribution.components):
            options.append([(1.0, statement)])
            continue
        mixture, points = statement.distribution, bound.constants.points(statement.loops)
        require(
            bound.count(statement) == 1 and not mixture.truncated and bound.constants.is_data(*mixture.expressions())
        )
        weights = [
            float(bound.constants.at(element(mixture.arguments["weights"], Const(k)), points)[0])
            for k in range(len(mixture.components))
        ]
        parts = zip(weights, mixture.components, strict=True)
        options.append([(w / sum(weights), replace(statement, distribution=part)) for w, part in parts if w > 0])
    if not any(isinstance(s, Draw) and bound.is_parameter(s) and s.distribution.components for s in bound.statements):
        return [(1.0, bound)]
    require(math.prod(map(len, options)) <= MAX_COMPONENTS)
    return [
        (math.prod(share for share, _ in choice), bound.with_statements(statement for _, statement in choice))
        for choice in itertools.product(*options)
    ]


class Conjugate:
    """The posterior of a model without mixture priors: beta, Dirichlet, gamma and normal blocks."""

    def __init__(self, bound: Bound) -> None:
        self.reader = reader = Reader(bound)
        self.priors = reader.priors
        self.simplex = np.full(reader.size, -1)  # the first element of the simplex that each is part of
        flat = np.zeros(reader.size, bool)
        for prior in self.priors:
            numbers, family = reader.numbers[prior.target.name], family_of(prior.distribution)
            require(family.constraint in ("", "simplex") and not is_discrete(prior.distribution))
            self.simplex[numbers] = numbers[..., :1] if family.constraint else -1
            flat[numbers] = family.key == "flat"
        self.real = np.isinf(reader.lower) & np.isinf(reader.upper)
        self.gamma = (reader.lower == 0) & np.isinf(reader.upper)
        self.share = (reader.lower == 0) & (reader.upper == 1)
        require(self.real | self.gamma | self.share)
        self.kernels = Kernels(reader, self.simplex)
        residuals = self._read_terms(bound)
        try:
            self.regressions, self._constant = normal.integrate(residuals, self.real, flat, self.kernels)
        except normal.Unidentified as error:
            self._hyperparameters()
            raise self._improper(error.args[0], "the data do not determine it apart from other coefficients") from None
        self.first, self.second, self.power = self._hyperparameters()
        require(np.isfinite(self.first + self.second))
        improper = ~self.real & ((self.first <= 0) | ((self.second <= 0) & (self.simplex < 0)))
        if improper.any():
            why = "the data are too few or too alike to make up for its improper prior"
            raise self._improper(int(improper.argmax()), why)
        require(self.real | (self.second > 0))

    def _read_terms(self, bound: Bound) -> list[normal.Residuals]:
        reader, residuals = self.reader, []
        for statement in bound.statements:
            if isinstance(statement, Draw) and statement.simulated:
                continue
            if isinstance(statement, Draw) and normal.is_normal(statement, bound.is_observed(statement)):
                residuals.append(normal.residuals(statement, reader, self.kernels))
            elif isinstance(statement, Draw | Factor):
                density = unguarded_density(statement, reader.is_data)
                self.kernels.add(density, reader.points(statement.loops), np.ones(bound.count(statement)))
        return residuals

    def _hyperparameters(self) -> tuple[Array, Array, Array]:
        """The two arguments of each element's marginal beta or gamma, and the power of the element that has it."""
        reader, kernels = self.reader, self.kernels
        arguments, power = np.ones((2, reader.size)), np.ones(reader.size)
        require(not any(present[self.real].any() for present in kernels.present.values()))  # least squares took these
        kinds = [np.where(self.simplex >= 0, 2, self.share), *kernels.present.values()]
        remaining = ~self.real
        while remaining.any():
            first = remaining.argmax()
            alike = remaining & np.all([kind == kind[first] for kind in kinds], axis=0)
            constraint = "simplex" if self.simplex[first] >= 0 else ""
            recognised = recognise(
                Support(reader.lower[first], reader.upper[first], constraint),
                [statistic for statistic, present in kernels.present.items() if present[first]],
            )
            for values, (statistic, offset, scale) in zip(arguments, recognised.arguments.values(), strict=False):
                values[alike] = scale * (offset + (kernels.sums[statistic][alike] if statistic in kernels.sums else 0))
            power[alike] = recognised.power
            remaining &= ~alike
        others = np.bincount(self.simplex + 1, arguments[0])[self.simplex + 1] - arguments[0]
        return arguments[0], np.where(self.simplex >= 0, others, arguments[1]), power

    def _improper(self, number: int, why: str) -> InputError:
        bound, numbers = self.reader.bound, self.reader.numbers
        prior = next(prior for prior in self.priors if number in numbers[prior.target.name])
        name, place = prior.target.name, number - numbers[prior.target.name].flat[0]
        copies = [n for n, s in enumerate(bound.statements) if isinstance(s, Define) and s.expr == prior.target]
        if copies and not bound.declaration.variable(name):  # a piece of a declared array
            copy = copies[0]
            name, place = bound.statements[copy].target.name, bound.dependencies.writes[copy].flat[place]
        with located(prior):
            raise InputError(
                f"The posterior of {bound.element_name(name, int(place))} is improper: {why}. Give it a proper prior."
            )

    @cached_property
    def log_evidence(self) -> float:
        """The log of the integral of prior times likelihood."""
        kernels, lgamma = self.kernels, special("gammaln")
        first, second, simplex = self.first, self.second, self.simplex
        with np.errstate(all="ignore"):
            gamma = GammaPoisson.log_integral(first, second) - np.log(abs(self.power))
            dirichlet = lgamma(first) - (simplex == np.arange(len(first))) * lgamma(first + second)
            terms = np.where(
                self.gamma, gamma, np.where(simplex >= 0, dirichlet, BetaBinomial.log_integral(first, second))
            )
            return float(terms[~self.real].sum() + self._constant + kernels.log_constant())

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """A row for each draw, and a column for each parameter element. Small shapes give extended numbers."""
        values, first, second = np.zeros((size, self.reader.size)), self.first, self.second
        store, power = EXTENDED["store"], EXTENDED["power"]
        beta, gamma = self.share & (self.simplex < 0), self.gamma
        if extreme_draws.has_small_shape(first[beta], second[beta]):
            values = store(
                values, np.s_[:, beta], extreme_draws.beta(rng, (size, beta.sum()), first[beta], second[beta])
            )
        else:
            values[:, beta] = rng.beta(first[beta], second[beta], (size, beta.sum()))
        if extreme_draws.has_small_shape(first[gamma]):
            logs = extreme_draws.log_gamma(rng, (size, gamma.sum()), first[gamma]) - np.log(second[gamma])
            drawn = from_log(logs / self.power[gamma])
        else:
            drawn = (rng.gamma(first[gamma], 1, (size, gamma.sum())) / second[gamma]) ** (1 / self.power[gamma])
        values = store(values, np.s_[:, gamma], drawn)
        for prior in self.priors:
            if family_of(prior.distribution).constraint:
                numbers, draw = self.reader.numbers[prior.target.name], FAMILIES["dirichlet"].draw
                assert draw is not None
                draw = extreme_draws.dirichlet if extreme_draws.has_small_shape(first[numbers]) else draw
                values = store(values, np.s_[:, numbers], draw(rng, (size, *numbers.shape[:-1]), first[numbers]))
        for block in self.regressions:
            noise = rng.standard_normal((size, len(block.centre))) @ block.root.T
            spread = rounded(power(values[:, [block.scale]], block.power)) if block.power else 1
            values = store(values, np.s_[:, block.coefficients], block.centre + spread * noise)
        return np.asarray(values)

    def laws(self, expr: Expr, points: Coordinates) -> list[Law | None]:
        """The distribution at each point, where it is a parameter, a power of a gamma or linear in normal ones."""
        with np.errstate(all="ignore"):
            with suppress(NotConjugate):
                term = self.reader.monomial(expr, points)
                if not self.real[term.parameter[term.parameter >= 0]].any():
                    return [self._power_law(*each) for each in zip(*term, strict=True)]
            with suppress(NotConjugate):
                offset, row, parameter, slope = self.reader.linear(expr, points)
                return [
                    self._linear_law(offset[at], parameter[row == at], slope[row == at]) for at in range(len(offset))
                ]
        return [None] * count(points)

    def _power_law(self, factor: float, number: int, power: float) -> Law | None:
        if power and factor > 0 and self.gamma[number]:
            power = self.power[number] / power
            return PowerGamma(self.first[number], self.second[number] / factor**power, power)
        return Beta(self.first[number], self.second[number]) if factor == power == 1 else None

    @cached_property
    def _places(self) -> dict[int, tuple[normal.Regression, int]]:
        return {n: (block, at) for block in self.regressions for at, n in enumerate(block.coefficients.tolist())}

    def _linear_law(self, offset: float, numbers: Array, slopes: Array) -> Law | None:
        if not self.real[numbers].all():
            return None
        loadings: dict[normal.Regression, Array] = {}
        for number, slope in zip(numbers, slopes, strict=True):
            block, at = self._places[number]
            offset, loadings[block] = offset + slope * block.centre[at], loadings.get(block, 0) + slope * block.root[at]
        spread, scales = math.sqrt(sum(x @ x for x in loadings.values())), {(b.scale, b.power) for b in loadings}
        if len(scales) != 1 or not spread:
            return None
        scale, power = scales.pop()
        if not power:
            return Student(math.inf, offset, spread)
        return Student(2 * self.first[scale], offset, spread * math.sqrt(self.second[scale] / self.first[scale]))


@dataclass(frozen=True, eq=False)
class ClosedForm:
    """A mixture of conjugate posteriors. Without a mixture prior it has one component."""

    components: tuple[tuple[float, Conjugate], ...]  # each with its prior probability

    @cached_property
    def _logs(self) -> Array:
        return np.array([math.log(share) + part.log_evidence for share, part in self.components])

    @property
    def log_evidence(self) -> float:
        """The log of the integral of prior times likelihood: under proper priors, the marginal likelihood."""
        return float(np.logaddexp.reduce(self._logs))

    @property
    def weights(self) -> Array:
        """The posterior probability of each component."""
        weights = np.exp(self._logs - self._logs.max())
        return np.asarray(weights / weights.sum())

    def draw(self, rng: np.random.Generator, size: int) -> dict[str, Array]:
        """Independent draws of each parameter, as extended numbers if floats cannot hold them."""
        reader, chosen = self.components[0][1].reader, rng.choice(len(self.components), size, p=self.weights)
        values = np.zeros((size, reader.size))
        for number, (_, part) in enumerate(self.components):
            with np.errstate(all="ignore"):
                values = EXTENDED["store"](values, chosen == number, part.draw(rng, int((chosen == number).sum())))
        return {name: values[:, numbers] for name, numbers in reader.numbers.items()}

    def laws(self, name: str, elements: Array) -> dict[int, list[Law]]:
        """For those of a variable's flat positions whose distribution is known, that under each component."""
        bound, by_element = self.components[0][1].reader.bound, {}
        owners, shape = bound.dependencies.owner[name][elements], bound.shapes[name]
        for block_elements in (elements[owners == number] for number in set(owners.tolist())):
            points = {
                f"@{axis}": at for axis, at in enumerate(np.unravel_index(block_elements, shape) if shape else ())
            }
            ref = Ref(name, tuple(map(Index, points)))
            by_component = [part.laws(ref, points | {POINT: block_elements}) for _, part in self.components]
            for place, laws in zip(block_elements.tolist(), zip(*by_component, strict=True), strict=True):
                if None not in laws:
                    by_element[place] = list(laws)
        return by_element
