"""What is found out about a design. A Monte Carlo error is None where the figure is exact."""

from dataclasses import dataclass, field

from ..analysis.monte_carlo import Probability
from ..inference.posterior import Posterior
from .truths import Scenario

TOLERATED = 0.01  # the share of replicates that may fail, or not converge, before a result is called unreliable


@dataclass(frozen=True)
class Tally:
    """What became of the replicates. Every one is in the results, whatever became of it."""

    replicates: int
    failed: int = 0  # a fit gave no answer
    unconverged: int = 0
    reasons: dict[str, int] = field(default_factory=dict)  # the commonest, with their counts
    fits: dict[str, int] = field(default_factory=dict)  # by method

    @property
    def reliable(self) -> bool:
        return self.failed + self.unconverged <= TOLERATED * self.replicates


@dataclass(frozen=True)
class Estimate:
    """How the posterior mean and the equal-tailed interval of one quantity fare, when the trial ends."""

    quantity: str
    truth: float | None  # None if it differs from trial to trial
    bias: float | None  # None if the posterior mean can be infinite
    rmse: float | None
    coverage: float
    bias_mcse: float | None = None
    coverage_mcse: float | None = None


@dataclass(frozen=True)
class Boundary:
    """The counts of events, in the last arm, at which a rule is met."""

    arms: list[str]  # their parameters
    sizes: list[list[float]]  # by look and arm
    most: list[int]  # by look, the largest count that was enumerated
    unlimited: bool  # whether larger ones are possible, though all but ruled out
    # By look, and by the first arm's count if there are two: the stretches (least, most), where None has no limit.
    stretches: list[list[list[tuple[int, int | None]]]]

    @property
    def side(self) -> str | None:
        """ ">=" or "<=" if one count is always the boundary."""
        every = [own for look in self.stretches for own in look if own]
        if all(len(own) == 1 and own[0][1] is None for own in every):
            return ">="
        return "<=" if all(len(own) == 1 and own[0][0] == 0 for own in every) else None

    @property
    def counts(self) -> list[object]:
        """For each look that count, None where the rule cannot be met, or else the stretches. Two arms give lists."""
        side = self.side

        def count(at: int, own: list[tuple[int, int | None]]) -> object:
            if not own or side is None:
                return own or None
            return own[0][0] if side == ">=" else self.most[at] if own[0][1] is None else own[0][1]

        found = [[count(at, own) for own in look] for at, look in enumerate(self.stretches)]
        return [look[0] if len(self.arms) == 1 else look for look in found]


@dataclass(frozen=True)
class Design:
    """The operating characteristics under one prior and one truth."""

    prior: str
    truth: Scenario
    looks: list[int]
    stops: list[list[float]]  # by rule and look. Where several rules are met, the first has the credit
    estimates: list[Estimate]
    by_rule: list[Boundary] | None = None
    tally: Tally | None = None  # None if every outcome was enumerated

    @property
    def boundaries(self) -> list[object] | None:
        """Those of the first rule."""
        return self.by_rule[0].counts if self.by_rule else None

    @property
    def p_stop_at(self) -> list[float]:
        return [sum(rule[at] for rule in self.stops) for at in range(len(self.looks))]

    @property
    def p_stop(self) -> float:
        """At any look, the last included."""
        return min(1.0, sum(self.p_stop_at))

    @property
    def expected_n(self) -> float:
        return self._moment(1)

    @property
    def expected_n_mcse(self) -> float | None:
        variance = max(self._moment(2) - self.expected_n**2, 0)
        return float((variance / self.tally.replicates) ** 0.5) if self.tally else None

    @property
    def p_stop_mcse(self) -> float | None:
        return share_error(self.p_stop, self.tally)

    def _moment(self, power: int) -> float:
        saved = zip(self.p_stop_at, self.looks, strict=True)
        return float(self.looks[-1] ** power - sum(p * (self.looks[-1] ** power - n**power) for p, n in saved))


def share_error(share: float, tally: Tally | None) -> float | None:
    """Half a replicate is added on each side, so that a share of 0 is not taken to be certain."""
    if tally is None:
        return None
    shrunk = (share * tally.replicates + 0.5) / (tally.replicates + 1)
    return float((shrunk * (1 - shrunk) / tally.replicates) ** 0.5)


@dataclass(frozen=True)
class Outlook:
    """The predictive probability that each rule is met, given the data in hand."""

    later: list[float]  # that it stops the trial at a later look
    at_end: list[float]  # at the last look, if the trial ran on whatever happened
    tally: Tally | None = None


@dataclass(frozen=True)
class Interim:
    """The data in hand, under one prior."""

    fit: Posterior
    n: int
    probabilities: list[list[Probability]]  # by rule and event
    met: list[bool]
    outlook: Outlook | None  # None if no look is left

    @property
    def prior(self) -> str:
        return self.fit.problem.prior
