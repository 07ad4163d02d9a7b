"""Recognises a trial of one or two conjugate arms, whose posterior depends only on each arm's total of events."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..analysis.forecast.prediction import outcome_names
from ..compiler.conjugacy import closed_form
from ..compiler.conjugacy.forms import NotConjugate, require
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

RISKS = {"bernoulli": "p", "binomial": "p", "poisson": "mean"}  # the argument that must be an arm's parameter


@dataclass(frozen=True)
class Arm:
    """A risk with a beta prior, or a rate with a gamma prior. The prior's arguments have a row for each component."""

    key: str
    is_risk: bool
    size: float  # patients, or exposure
    first: Array
    second: Array

    def updated(self, events: Array | float, size: float | None = None) -> tuple[Array, Array]:
        size = self.size if size is None else size
        return self.first + events, self.second + size - self.is_risk * events

    def log_integral(self, events: Array, size: float | None = None) -> Array:
        """Of the prior's kernel times the likelihood's, by component and count."""
        first, second = self.updated(events, size)
        with np.errstate(all="ignore"):
            found = (
                special("betaln")(first, second) if self.is_risk else special("gammaln")(first) - first * np.log(second)
            )
        return np.asarray(found)

    def value(self, free: Array) -> Array:
        """From the logit or the log."""
        return np.asarray(special("expit")(free) if self.is_risk else np.exp(free))

    def log_density(self, free: Array, events: Array) -> Array:
        """Of the logit or the log: by component, count and place."""
        first, second = (each[..., None] for each in self.updated(events))
        if self.is_risk:
            kernel = -first * np.logaddexp(0, -free) - second * np.logaddexp(0, free)
        else:
            kernel = first * free - second * np.exp(free)
        return np.asarray(kernel - self.log_integral(events)[..., None])

    def below(self, free: Array, events: Array) -> Array:
        """The distribution function, likewise."""
        first, second = (each[..., None] for each in self.updated(events))
        if self.is_risk:
            return np.asarray(special("betainc")(first, second, self.value(free)))
        return np.asarray(special("gammainc")(first, second * self.value(free)))

    def above(self, free: Array, events: Array) -> Array:
        """Its complement, with no digit lost in the far tail."""
        first, second = (each[..., None] for each in self.updated(events))
        if self.is_risk:
            return np.asarray(special("betainc")(second, first, self.value(-free)))
        return np.asarray(special("gammaincc")(first, second * self.value(free)))


@dataclass(frozen=True)
class Arms:
    """A trial at one look."""

    arms: tuple[Arm, ...]
    log_shares: Array  # of the prior's components, each divided by its kernel's integral
    events: tuple[int, ...]  # in the data that it was read from
    numbers: dict[str, Array]  # the arm of each element of each parameter
    readout: Readout

    def weights(self, counts: list[Array], sizes: list[float] | None = None) -> Array:
        """The posterior probability of each component, with an axis for the counts of each arm."""
        logs = self.log_shares.reshape(-1, *[1] * len(counts))
        for at, arm in enumerate(self.arms):
            own = arm.log_integral(counts[at], sizes[at] if sizes else None)
            logs = logs + np.expand_dims(own, tuple(1 + other for other in range(len(counts)) if other != at))
        return np.asarray(special("softmax")(logs, 0))

    def read(self, *values: Any) -> dict[str, Array]:
        """The quantities, at values of the arms' parameters that broadcast together."""
        columns = np.stack(np.broadcast_arrays(*values), axis=-1)
        flat = columns.reshape(-1, len(values))
        found = self.readout({name: flat[:, at] for name, at in self.numbers.items()})
        return {key: own.reshape(columns.shape[:-1]) for key, own in found.items()}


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
    reader, is_risk = parts[0].reader, parts[0].share
    require(reader.size in (1, 2))
    for part in parts:
        require(np.where(is_risk, part.share & (part.kernels.simplex < 0), part.gamma & (part.kernels.power == 1)))
    sizes, events = np.zeros((2, reader.size))
    for s in filter(bound.is_likelihood, bound.statements):
        require(isinstance(s, Draw) and family_of(s.distribution).key in RISKS and not s.distribution.truncated)
        assert isinstance(s, Draw)
        points, arguments = reader.points(s.loops), s.distribution.arguments
        term = reader.monomial(arguments[keyword := RISKS[family_of(s.distribution).key]], points)
        require((term.power == 1) & (is_risk[term.parameter] == (keyword == "p")))
        require((term.factor == 1) | (keyword == "mean"))
        observed = bound.constants.arrays[s.target.name].ravel()[written(s, bound.constants, bound.shapes).ravel()]
        sizes += np.bincount(term.parameter, term.factor * reader.data(arguments.get("n", ONE), points), reader.size)
        events += np.bincount(term.parameter, observed, reader.size)
    # The rewrites may have cut a declared array into pieces, so each arm's name is found by where its value goes.
    declared = problem.bound
    random = {name: at for name, at in random_elements(declared).items() if name not in outcome_names(declared)}
    own = [key for name, at in random.items() for key in declared.element_names(name, at)]
    require(len(own) <= MOST_ELEMENTS)
    probes = (np.arange(reader.size) + 1) / np.pi
    given = {name: probes[numbers][None] for name, numbers in reader.numbers.items()}
    found = Readout(declared, bound, own)(given, np.random.default_rng(0))
    names = [next(key for key in own if found[key] == probe) for probe in probes]
    first, second = np.array([part.first for part in parts]), np.array([part.second for part in parts])
    first, second = first - events, second - sizes + is_risk * events
    arms = tuple(
        Arm(names[at], bool(is_risk[at]), float(sizes[at]), first[:, [at]], second[:, [at]])
        for at in range(reader.size)
    )
    readout = Readout(problem.bound, bound, keys)
    require(not any(isinstance(step, Simulate) for step in readout.program.steps))
    integrals = sum(arm.log_integral(events[[at]])[:, 0] for at, arm in enumerate(arms))
    logs = np.array([np.log(share) + part.log_evidence for share, part in form.components])
    return Arms(arms, logs - integrals, tuple(map(int, events)), reader.numbers, readout)
