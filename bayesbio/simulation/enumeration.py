"""The operating characteristics of a conjugate design, summed over every outcome that it can have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compiler.conjugacy.forms import require
from ..model.evaluation.primitives import special
from ..numerics.arrays import Array
from .accrual import Accrual
from .arms import Arm, Arms, conjugate_arms
from .findings import Boundary, Design, Estimate, Outlook
from .rules import Rule
from .states import States
from .truths import Scenario, Truth

MOST_COUNTS = {1: 10_000, 2: 1_000}  # in each arm, by the number of arms
LOST = 1e-10  # the probability that counts without a limit may have beyond those enumerated
CHUNK = 256

# The log of the likelihood's kernel, at a true value or integrated over a prior, from an arm's counts and its size.
type Kernel = Callable[[Array, float], Array]


@dataclass(frozen=True)
class Source:
    """Where the outcomes come from: a mixture, in each of whose components the arms are independent."""

    components: list[tuple[float, list[Kernel]]]
    events: tuple[int, ...]  # with which the trial starts
    sizes: list[float]


class Enumeration:
    """One prior. Every method may raise `NotConjugate`, if the design turns out to be beyond enumeration."""

    def __init__(self, accrual: Accrual, rules: Sequence[Rule], keys: list[str], level: float) -> None:
        self.accrual, self.rules, self.keys, self.level = accrual, rules, keys, level
        self.trials = [
            conjugate_arms(accrual.observing(look, {name: np.zeros(own) for name, own in look.shapes.items()}), keys)
            for look in accrual.looks
        ]
        self.arms = self.trials[0].arms
        require([self._has_same_prior(trial) for trial in self.trials])
        self.most_events = 32  # in an arm whose count has no limit; raised until enough
        self._states: list[States] = []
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
        self._states = [States(trial, self._counts(trial)) for trial in self.trials]
        self._met = [
            [rule.met([states.probability(event) for event in rule.events.values()]) for rule in self.rules]
            for states in self._states
        ]

    def cover(self, sources: Sequence[Source]) -> None:
        """Enumerate enough counts for all these sources."""
        before = self.most_events
        for source in sources:
            while 1 - self._reaching(source, [self.trials[-1]], [False])[0].sum() > LOST:
                require(not all(arm.is_risk for arm in self.arms))
                self.most_events += self.most_events // 2
        if self.most_events != before:
            self._enumerate()

    def _reaching(self, source: Source, trials: Sequence[Arms], stopping: Sequence[Array | bool]) -> list[Array]:
        """At each look, the probability of each outcome without having stopped before."""
        found: list[Array] = [np.zeros(())] * len(trials)
        for share, kernels in source.components:
            mass = np.zeros([events + 1 for events in source.events])
            mass[source.events], sizes = share, source.sizes
            for at, (trial, stops) in enumerate(zip(trials, stopping, strict=True)):
                for axis, (arm, counts) in enumerate(zip(trial.arms, self._counts(trial), strict=True)):
                    grown = _grown(np.moveaxis(mass, axis, -1), arm, sizes[axis], counts, kernels[axis])
                    mass = np.moveaxis(grown, -1, axis)
                found[at], mass, sizes = found[at] + mass, np.where(stops, 0, mass), [arm.size for arm in trial.arms]
        return found

    def _stops(self, source: Source, first: int = 0) -> tuple[list[list[float]], list[Array]]:
        """By rule and look, the probability of stopping; and by look, that of ending with each outcome."""
        met = self._met[first:]
        stopping = [np.any(own, axis=0) for own in met]
        reaching = self._reaching(source, self.trials[first:], stopping)
        stops = [
            [
                float((mass * (own[at] & ~np.any(own[:at], axis=0))).sum())
                for mass, own in zip(reaching, met, strict=True)
            ]
            for at in range(len(self.rules))
        ]
        return stops, [mass * stop for mass, stop in zip(reaching, [*stopping[:-1], True], strict=True)]

    def true_values(self, truth: Truth) -> list[float] | None:
        """Of the arms, or None if both are drawn from the prior."""
        if not truth.state:
            return None
        bound = self.accrual.blank(self.accrual.looks[-1]).bound
        given = {
            key: float(value)
            for name, at in truth.placed.items()
            for key, value in zip(bound.element_names(name, at), truth.state[name][0], strict=True)
        }
        require(given.keys() == {arm.key for arm in self.arms})
        return [given[arm.key] for arm in self.arms]

    def source(self, truth: Truth) -> Source:
        nothing = (0,) * len(self.arms)
        if (values := self.true_values(truth)) is None:
            require([(arm.first > 0) & (arm.second > 0) for arm in self.arms])
            return _predictive(self.trials[0], nothing, [0.0] * len(nothing))
        return Source([(1.0, list(map(_at_value, self.arms, values)))], nothing, [0.0] * len(nothing))

    def design(self, scenario: Scenario, truth: Truth, judged: Sequence[str]) -> Design:
        stops, endings = self._stops(self.source(truth))
        values = self.true_values(truth)
        true = {} if values is None else self.trials[-1].read(*map(np.atleast_1d, values))
        estimates = [
            self._estimate(key, true[key].item(), endings) for key in judged if np.isfinite(true.get(key, np.nan))
        ]
        looks = [look.n for look in self.accrual.looks]
        return Design(self.accrual.problem.prior, scenario, looks, stops, estimates, self.boundaries)

    def _estimate(self, key: str, true: float, endings: list[Array]) -> Estimate:
        coverage, bias, square, infinite = np.zeros(4)
        for states, mass in zip(self._states, endings, strict=True):
            error = states.mean(key) - true
            coverage += mass[states.covers(key, true, self.level)].sum()
            infinite += mass[np.isnan(error)].sum()
            bias, square = bias + np.nansum(mass * error), square + np.nansum(mass * error**2)
        if infinite > LOST:
            return Estimate(key, true, None, None, float(coverage))
        return Estimate(key, true, float(bias), float(np.sqrt(square)), float(coverage))

    @cached_property
    def boundaries(self) -> list[Boundary]:
        """To be read only once the counts are covered."""
        names, sizes = [arm.key for arm in self.arms], [[arm.size for arm in trial.arms] for trial in self.trials]
        most, unlimited = [int(states.counts[-1][-1]) for states in self._states], not self.arms[-1].is_risk
        return [
            Boundary(
                names, sizes, most, unlimited, [list(map(_stretches, np.atleast_2d(met[at]))) for met in self._met]
            )
            for at in range(len(self.rules))
        ]

    @cached_property
    def _present(self) -> Arms:
        assert self.accrual.present is not None
        trial = conjugate_arms(self.accrual.observing(self.accrual.present, self.accrual.in_hand), self.keys)
        require(self._has_same_prior(trial))
        return trial

    def present_probabilities(self) -> list[list[float]]:
        """By rule and event, given the data in hand."""
        states = States(self._present, [np.array([float(events)]) for events in self._present.events])
        return [[states.probability(event).item() for event in rule.events.values()] for rule in self.rules]

    def present_source(self) -> Source:
        return _predictive(self._present, self._present.events, [arm.size for arm in self._present.arms])

    def outlook(self, first: int) -> Outlook:
        """Over the looks from `first` on."""
        source = self.present_source()
        at_end = self._reaching(source, self.trials[-1:], [False])[0]
        return Outlook(
            [sum(own) for own in self._stops(source, first)[0]], [float(at_end[met].sum()) for met in self._met[-1]]
        )


def _at_value(arm: Arm, value: float) -> Kernel:
    def kernel(events: Array, size: float) -> Array:
        rest = special("xlog1py")(size - events, -value) if arm.is_risk else -size * value
        return np.asarray(special("xlogy")(events, value) + rest)

    return kernel


def _predictive(trial: Arms, events: tuple[int, ...], sizes: list[float]) -> Source:
    def kernel(arm: Arm, component: int) -> Kernel:
        return lambda counts, size: arm.log_integral(counts, size)[component]

    shares = trial.weights([np.array([float(each)]) for each in events], sizes).ravel()
    return Source([(share, [kernel(arm, at) for arm in trial.arms]) for at, share in enumerate(shares)], events, sizes)


def _grown(mass: Array, arm: Arm, size: float, counts: Array, kernel: Kernel) -> Array:
    """The probabilities of the counts, along the last axis, once the arm has grown from `size` to its own."""
    added, lgamma = arm.size - size, special("gammaln")
    with np.errstate(all="ignore"):
        if arm.is_risk:
            ways = np.where(counts <= added, lgamma(added + 1) - lgamma(added - counts + 1), -np.inf)
        else:
            ways = special("xlogy")(counts, added)
        ways = np.r_[ways - lgamma(counts + 1), -np.inf]  # the last is for a count that would have to fall
        live = np.flatnonzero(mass.reshape(-1, mass.shape[-1]).max(axis=0) > 1e-20)
        grown, after = np.zeros((*mass.shape[:-1], len(counts))), kernel(counts, arm.size)
        for start in range(0, len(live), CHUNK):
            rows = live[start : start + CHUNK]
            steps = np.maximum(counts.astype(int) - rows[:, None], -1)
            grown += mass[..., rows] @ np.exp(ways[steps] + after - kernel(rows.astype(float), size)[:, None])
    return grown


def _stretches(met: Array) -> list[tuple[int, int | None]]:
    edges = np.flatnonzero(np.diff(met, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(start, None if stop == len(met) else stop - 1) for start, stop in edges]
