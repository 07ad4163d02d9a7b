"""The operating characteristics of a conjugate design, summed over every outcome that it can have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compiler.conjugacy import require
from ..model.evaluation.primitives import special
from ..numerics.arrays import Array
from .accrual import Accrual
from .arms import Arm, Arms, conjugate_arms
from .findings import Boundary, Design, Estimate, Outlook
from .posteriors import Posteriors
from .rules import Rule
from .truths import Scenario, Truth

MOST_COUNTS = {1: 10_000, 2: 1_000}  # in each arm, by the number of arms
NEGLIGIBLE_TAIL = 1e-10  # the probability that counts without a limit may have beyond those enumerated
CHUNK = 256

# The log of the likelihood's kernel, at a true value or integrated over a prior, from an arm's counts and its size.
type Kernel = Callable[[Array, float], Array]


@dataclass(frozen=True)
class SamplingDistribution:
    """The distribution of the outcomes: a mixture, in each of whose components the arms are independent."""

    components: list[tuple[float, list[Kernel]]]
    events: tuple[int, ...]  # with which the trial starts
    sizes: list[float]


class Enumeration:
    """One prior. Every method may raise `NotConjugate`, if the design turns out to be beyond enumeration."""

    def __init__(self, accrual: Accrual, rules: Sequence[Rule], keys: list[str], level: float) -> None:
        self.accrual = accrual
        self.rules = rules
        self.keys = keys
        self.level = level
        self.trials = [
            conjugate_arms(
                accrual.observing(look, {name: np.zeros(shape) for name, shape in look.shapes.items()}), keys
            )
            for look in accrual.looks
        ]
        self.arms = self.trials[0].arms
        require([self._has_same_prior(trial) for trial in self.trials])
        self.most_events = 32  # in an arm whose count has no limit; raised until enough
        self._posteriors: list[Posteriors] = []
        self._met: list[list[Array]] = []
        self._enumerate()

    def _has_same_prior(self, trial: Arms) -> bool:
        return [arm.key for arm in trial.arms] == [arm.key for arm in self.arms] and all(
            np.allclose([a.first, a.second], [b.first, b.second], 1e-9, 1e-9)
            for a, b in zip(trial.arms, self.arms, strict=True)
        )

    def _counts(self, trial: Arms) -> list[Array]:
        counts = [int(arm.size) if arm.is_risk else self.most_events for arm in trial.arms]
        require(max(counts) <= MOST_COUNTS[len(counts)])
        return [np.arange(count + 1.0) for count in counts]

    def _enumerate(self) -> None:
        self._posteriors = [Posteriors(trial, self._counts(trial)) for trial in self.trials]
        self._met = [
            [rule.met([posteriors.probability(event) for event in rule.events.values()]) for rule in self.rules]
            for posteriors in self._posteriors
        ]

    def cover(self, sources: Sequence[SamplingDistribution]) -> None:
        """Enumerate enough counts for all these sources."""
        before = self.most_events
        for source in sources:
            while 1 - self._reaching(source, [self.trials[-1]], [False])[0].sum() > NEGLIGIBLE_TAIL:
                require(not all(arm.is_risk for arm in self.arms))
                self.most_events += self.most_events // 2
        if self.most_events != before:
            self._enumerate()

    def _reaching(
        self, source: SamplingDistribution, trials: Sequence[Arms], stopping: Sequence[Array | bool]
    ) -> list[Array]:
        """At each look, the probability of each outcome without having stopped before."""
        by_look: list[Array] = [np.zeros(())] * len(trials)
        for weight, kernels in source.components:
            mass = np.zeros([events + 1 for events in source.events])
            mass[source.events] = weight
            sizes = source.sizes
            for look, (trial, stops) in enumerate(zip(trials, stopping, strict=True)):
                for axis, (arm, counts) in enumerate(zip(trial.arms, self._counts(trial), strict=True)):
                    grown = _accrue(np.moveaxis(mass, axis, -1), arm, sizes[axis], counts, kernels[axis])
                    mass = np.moveaxis(grown, -1, axis)
                by_look[look] = by_look[look] + mass
                mass = np.where(stops, 0, mass)
                sizes = [arm.size for arm in trial.arms]
        return by_look

    def _stops(self, source: SamplingDistribution, first: int = 0) -> tuple[list[list[float]], list[Array]]:
        """By rule and look, the probability of stopping; and by look, that of ending with each outcome."""
        met = self._met[first:]
        stopping = [np.any(met_at_look, axis=0) for met_at_look in met]
        reaching = self._reaching(source, self.trials[first:], stopping)
        stops = [
            [
                float((mass * (met_at_look[rule] & ~np.any(met_at_look[:rule], axis=0))).sum())
                for mass, met_at_look in zip(reaching, met, strict=True)
            ]
            for rule in range(len(self.rules))
        ]
        return stops, [mass * stop for mass, stop in zip(reaching, [*stopping[:-1], True], strict=True)]

    def true_values(self, truth: Truth) -> list[float] | None:
        """Of the arms, or None if both are drawn from the prior."""
        if not truth.state:
            return None
        bound = self.accrual.blank(self.accrual.looks[-1]).bound
        given = {
            key: float(value)
            for name, elements in truth.placed.items()
            for key, value in zip(bound.element_names(name, elements), truth.state[name][0], strict=True)
        }
        require(given.keys() == {arm.key for arm in self.arms})
        return [given[arm.key] for arm in self.arms]

    def source(self, truth: Truth) -> SamplingDistribution:
        no_events = (0,) * len(self.arms)
        if (values := self.true_values(truth)) is None:
            require([(arm.first > 0) & (arm.second > 0) for arm in self.arms])
            return _predictive(self.trials[0], no_events, [0.0] * len(no_events))
        return SamplingDistribution(
            [(1.0, list(map(_fixed_kernel, self.arms, values)))], no_events, [0.0] * len(no_events)
        )

    def design(self, scenario: Scenario, truth: Truth, estimands: Sequence[str]) -> Design:
        stops, endings = self._stops(self.source(truth))
        values = self.true_values(truth)
        true_quantities = {} if values is None else self.trials[-1].read(*map(np.atleast_1d, values))
        estimates = [
            self._estimate(key, true_quantities[key].item(), endings)
            for key in estimands
            if np.isfinite(true_quantities.get(key, np.nan))
        ]
        looks = [look.n for look in self.accrual.looks]
        return Design(self.accrual.problem.prior, scenario, looks, stops, estimates, self.boundaries)

    def _estimate(self, key: str, true_value: float, endings: list[Array]) -> Estimate:
        coverage, bias, mse, infinite_mass = np.zeros(4)
        for posteriors, mass in zip(self._posteriors, endings, strict=True):
            error = posteriors.mean(key) - true_value
            coverage += mass[posteriors.covers(key, true_value, self.level)].sum()
            infinite_mass += mass[np.isnan(error)].sum()
            bias = bias + np.nansum(mass * error)
            mse = mse + np.nansum(mass * error**2)
        if infinite_mass > NEGLIGIBLE_TAIL:
            return Estimate(key, true_value, None, None, float(coverage))
        return Estimate(key, true_value, float(bias), float(np.sqrt(mse)), float(coverage))

    @cached_property
    def boundaries(self) -> list[Boundary]:
        """To be read only once the counts are covered."""
        names = [arm.key for arm in self.arms]
        sizes = [[arm.size for arm in trial.arms] for trial in self.trials]
        most = [int(posteriors.counts[-1][-1]) for posteriors in self._posteriors]
        unlimited = not self.arms[-1].is_risk
        return [
            Boundary(
                names, sizes, most, unlimited, [list(map(_true_ranges, np.atleast_2d(met[rule]))) for met in self._met]
            )
            for rule in range(len(self.rules))
        ]

    @cached_property
    def _present(self) -> Arms:
        assert self.accrual.present is not None
        trial = conjugate_arms(self.accrual.observing(self.accrual.present, self.accrual.observed_outcomes), self.keys)
        require(self._has_same_prior(trial))
        return trial

    def present_probabilities(self) -> list[list[float]]:
        """By rule and event, given the interim data."""
        posteriors = Posteriors(self._present, [np.array([float(events)]) for events in self._present.events])
        return [[posteriors.probability(event).item() for event in rule.events.values()] for rule in self.rules]

    def present_source(self) -> SamplingDistribution:
        return _predictive(self._present, self._present.events, [arm.size for arm in self._present.arms])

    def outlook(self, first: int) -> Outlook:
        """The predictive probabilities of stopping, over the looks from `first` on."""
        source = self.present_source()
        at_end = self._reaching(source, self.trials[-1:], [False])[0]
        return Outlook(
            [sum(by_look) for by_look in self._stops(source, first)[0]],
            [float(at_end[met].sum()) for met in self._met[-1]],
        )


def _fixed_kernel(arm: Arm, value: float) -> Kernel:
    def kernel(events: Array, size: float) -> Array:
        rest = special("xlog1py")(size - events, -value) if arm.is_risk else -size * value
        return np.asarray(special("xlogy")(events, value) + rest)

    return kernel


def _predictive(trial: Arms, events: tuple[int, ...], sizes: list[float]) -> SamplingDistribution:
    """The predictive distribution of the outcomes, given these events so far."""

    def kernel(arm: Arm, component: int) -> Kernel:
        return lambda counts, size: arm.log_integral(counts, size)[component]

    weights = trial.weights([np.array([float(count)]) for count in events], sizes).ravel()
    return SamplingDistribution(
        [(weight, [kernel(arm, component) for arm in trial.arms]) for component, weight in enumerate(weights)],
        events,
        sizes,
    )


def _accrue(mass: Array, arm: Arm, size: float, counts: Array, kernel: Kernel) -> Array:
    """The probabilities of the counts, along the last axis, once the arm has grown from `size` to `arm.size`."""
    added = arm.size - size
    lgamma = special("gammaln")
    with np.errstate(all="ignore"):
        if arm.is_risk:
            log_combinations = np.where(counts <= added, lgamma(added + 1) - lgamma(added - counts + 1), -np.inf)
        else:
            log_combinations = special("xlogy")(counts, added)
        log_combinations = np.r_[
            log_combinations - lgamma(counts + 1), -np.inf
        ]  # the last is for a count that would have to fall
        reachable = np.flatnonzero(mass.reshape(-1, mass.shape[-1]).max(axis=0) > 1e-20)
        grown = np.zeros((*mass.shape[:-1], len(counts)))
        after = kernel(counts, arm.size)
        for start in range(0, len(reachable), CHUNK):
            rows = reachable[start : start + CHUNK]
            increments = np.maximum(counts.astype(int) - rows[:, None], -1)
            grown += mass[..., rows] @ np.exp(
                log_combinations[increments] + after - kernel(rows.astype(float), size)[:, None]
            )
    return grown


def _true_ranges(met: Array) -> list[tuple[int, int | None]]:
    edges = np.flatnonzero(np.diff(met, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(start, None if stop == len(met) else stop - 1) for start, stop in edges]
