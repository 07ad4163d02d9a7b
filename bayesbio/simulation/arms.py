"""Recognises a trial of one or two conjugate arms, whose posterior depends only on each arm's total of events."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..analysis.forecast.scenario import outcome_names
from ..compiler.conjugacy import NotConjugate, closed_form, require
from ..compiler.conjugacy.pairs import BetaBinomial, GammaPoisson, Pair
from ..errors import InputError
from ..inference.plan import Plan
from ..inference.problem import Problem
from ..inference.quantities import random_elements
from ..model.binding.dependencies import written
from ..model.evaluation.primitives import special
from ..model.ir.expressions import ONE
from ..model.ir.statements import Draw
from ..model.lowering.program import Simulate
from ..model.tables.densities import family_of
from ..numerics.arrays import Array
from .truths import MOST_ELEMENTS, Readout

# The outcomes whose totals can be enumerated, and the argument that must be an arm's parameter.
PARAMETER_ARGUMENTS = {"bernoulli": "p", "binomial": "p", "poisson": "mean"}


@dataclass(frozen=True)
class Arm:
    """A risk with a beta prior, or a rate with a gamma prior. The prior's arguments have a row for each component."""

    key: str
    is_risk: bool
    size: float  # patients, or exposure
    first: Array  # the beta's alpha, or the gamma's shape
    second: Array  # the beta's beta, or the gamma's rate

    @property
    def pair(self) -> Pair:
        return BetaBinomial if self.is_risk else GammaPoisson

    def updated(self, events: Array | float, size: float | None = None) -> tuple[Array, Array]:
        """The parameters of the conjugate posterior."""
        return self.pair.updated(self.first, self.second, events, self.size if size is None else size)

    def log_integral(self, events: Array, size: float | None = None) -> Array:
        """Of the prior's kernel times the likelihood's, by component and count."""
        with np.errstate(all="ignore"):
            return self.pair.log_integral(*self.updated(events, size))

    def value(self, unconstrained: Array) -> Array:
        """From the logit or the log."""
        return self.pair.mean(unconstrained)

    def _by_point(self, events: Array) -> list[Array]:
        return [parameter[..., None] for parameter in self.updated(events)]

    def log_density(self, unconstrained: Array, events: Array) -> Array:
        """The posterior log density of the logit or the log, by mixture component, count and point."""
        with np.errstate(all="ignore"):
            return self.pair.log_density(unconstrained, *self._by_point(events))

    def cdf(self, unconstrained: Array, events: Array) -> Array:
        """The posterior distribution function, with the same axes as `log_density`."""
        return self.pair.cdf(unconstrained, *self._by_point(events))

    def survival(self, unconstrained: Array, events: Array) -> Array:
        return self.pair.survival(unconstrained, *self._by_point(events))


@dataclass(frozen=True)
class Arms:
    """A trial at one look."""

    arms: tuple[Arm, ...]
    log_prior_weights: Array  # of the prior's components, each divided by its kernel's integral
    events: tuple[int, ...]  # in the data that it was read from
    numbers: dict[str, Array]  # the arm of each element of each parameter
    readout: Readout

    def weights(self, counts: list[Array], sizes: list[float] | None = None) -> Array:
        """The posterior probability of each component, with an axis for the counts of each arm."""
        log_weights = self.log_prior_weights.reshape(-1, *[1] * len(counts))
        for number, arm in enumerate(self.arms):
            log_integral = arm.log_integral(counts[number], sizes[number] if sizes else None)
            log_weights = log_weights + np.expand_dims(
                log_integral, tuple(1 + other for other in range(len(counts)) if other != number)
            )
        return np.asarray(special("softmax")(log_weights, 0))

    def read(self, *values: Any) -> dict[str, Array]:
        """The quantities, at values of the arms' parameters that broadcast together."""
        columns = np.stack(np.broadcast_arrays(*values), axis=-1)
        flat = columns.reshape(-1, len(values))
        quantities = self.readout({name: flat[:, arm_numbers] for name, arm_numbers in self.numbers.items()})
        return {key: quantity.reshape(columns.shape[:-1]) for key, quantity in quantities.items()}


def conjugate_arms(problem: Problem, keys: list[str]) -> Arms:
    """Raises `NotConjugate` for any other model. `keys` are the quantities that will be read."""
    try:
        bound = Plan(problem, False).rewritten
        form = closed_form(bound)
    except InputError:  # improper for these data, which a simulation may never meet
        raise NotConjugate from None
    require(form is not None)
    assert form is not None
    parts = [part for _, part in form.components]
    reader = parts[0].reader
    is_risk = parts[0].share
    require(reader.size in (1, 2))
    for part in parts:
        require(np.where(is_risk, part.share & (part.simplex < 0), part.gamma & (part.power == 1)))
    sizes, events = np.zeros((2, reader.size))
    for statement in filter(bound.is_likelihood, bound.statements):
        require(
            isinstance(statement, Draw)
            and family_of(statement.distribution).key in PARAMETER_ARGUMENTS
            and not statement.distribution.truncated
        )
        assert isinstance(statement, Draw)
        points = reader.points(statement.loops)
        arguments = statement.distribution.arguments
        term = reader.monomial(arguments[keyword := PARAMETER_ARGUMENTS[family_of(statement.distribution).key]], points)
        require((term.power == 1) & (is_risk[term.parameter] == (keyword == "p")))
        require((term.factor == 1) | (keyword == "mean"))
        observed = bound.constants.arrays[statement.target.name].ravel()[
            written(statement, bound.constants, bound.shapes).ravel()
        ]
        sizes += np.bincount(term.parameter, term.factor * reader.data(arguments.get("n", ONE), points), reader.size)
        events += np.bincount(term.parameter, observed, reader.size)
    # The rewrites may have cut a declared array into pieces, so an arm is named after the element that gets its value.
    declared = problem.bound
    random = {
        name: elements for name, elements in random_elements(declared).items() if name not in outcome_names(declared)
    }
    element_keys = [key for name, elements in random.items() for key in declared.element_names(name, elements)]
    require(len(element_keys) <= MOST_ELEMENTS)
    probes = (np.arange(reader.size) + 1) / np.pi
    given = {name: probes[numbers][None] for name, numbers in reader.numbers.items()}
    probed = Readout(declared, bound, element_keys)(given, np.random.default_rng(0))
    names = [next(key for key in element_keys if probed[key] == probe) for probe in probes]
    first, second = np.array([part.first for part in parts]), np.array([part.second for part in parts])
    arms = []
    for number, name in enumerate(names):
        posterior = Arm(name, bool(is_risk[number]), float(sizes[number]), first[:, [number]], second[:, [number]])
        prior = posterior.updated(-events[number], -posterior.size)  # with the data taken out again
        arms.append(replace(posterior, first=prior[0], second=prior[1]))
    readout = Readout(problem.bound, bound, keys)
    require(not any(isinstance(step, Simulate) for step in readout.program.steps))
    integrals = sum(arm.log_integral(events[[number]])[:, 0] for number, arm in enumerate(arms))
    log_weights = np.array([np.log(weight) + part.log_evidence for weight, part in form.components])
    return Arms(tuple(arms), log_weights - integrals, tuple(map(int, events)), reader.numbers, readout)
