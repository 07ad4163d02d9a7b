"""The records of a design's results. A Monte Carlo error is None where the number is exact."""

from dataclasses import dataclass, field

from ..analysis.monte_carlo import Probability
from ..inference.posterior import Posterior
from .truths import Scenario

TOLERATED_FAILURES = (
    0.01  # the proportion of replicates that may fail, or not converge, before a result is called unreliable
)


@dataclass(frozen=True)
class Tally:
    """The numbers of replicates that failed or did not converge. They all still count in the results."""

    replicates: int
    failed: int = 0  # a fit gave no answer
    unconverged: int = 0
    reasons: dict[str, int] = field(default_factory=dict)  # the commonest, with their counts
    fits: dict[str, int] = field(default_factory=dict)  # by method

    @property
    def reliable(self) -> bool:
        return self.failed + self.unconverged <= TOLERATED_FAILURES * self.replicates


@dataclass(frozen=True)
class Estimate:
    """The frequentist properties of one quantity's posterior mean and credible interval at the end of the trial."""

    quantity: str
    truth: float | None  # None if it differs from trial to trial
    bias: float | None  # None if the posterior mean can be infinite
    rmse: float | None
    coverage: float
    bias_mcse: float | None = None
    coverage_mcse: float | None = None


@dataclass(frozen=True)
class Boundary:
    """A stopping boundary: the numbers of events, in the last arm, at which a rule is met."""

    arms: list[str]  # their parameters
    sizes: list[list[float]]  # by look and arm
    most: list[int]  # by look, the largest count that was enumerated
    unlimited: bool  # whether larger ones are possible, though with negligible probability
    # By look, and by the first arm's count if there are two: the ranges (lowest, highest). None is no limit.
    ranges: list[list[list[tuple[int, int | None]]]]

    @property
    def side(self) -> str | None:
        """The direction, ">=" or "<=", if the boundary is always a single count. Otherwise None."""
        all_ranges = [ranges for look in self.ranges for ranges in look if ranges]
        if all(len(ranges) == 1 and ranges[0][1] is None for ranges in all_ranges):
            return ">="
        return "<=" if all(len(ranges) == 1 and ranges[0][0] == 0 for ranges in all_ranges) else None

    @property
    def counts(self) -> list[object]:
        """By look: the boundary count, None if the rule cannot be met, or else the ranges. Two arms give lists."""
        side = self.side

        def count(look_number: int, ranges: list[tuple[int, int | None]]) -> object:
            if not ranges or side is None:
                return ranges or None
            return ranges[0][0] if side == ">=" else self.most[look_number] if ranges[0][1] is None else ranges[0][1]

        by_look = [[count(look_number, ranges) for ranges in look] for look_number, look in enumerate(self.ranges)]
        return [look[0] if len(self.arms) == 1 else look for look in by_look]


@dataclass(frozen=True)
class Design:
    """The operating characteristics of a design under one prior and one scenario of true values.

    Attributes
    ----------
    prior : str
        The name of the prior.
    truth : dict
        The true values.
    looks : list of int
        The total sample size at each analysis.
    p_stop, p_stop_at : float, list of float
        The probability of stopping overall, and at each look.
    expected_n : float
        The expected sample size.
    boundaries : list or None
        The number of events at which the first rule stops the trial, for each look. It is None for a simulated design.
    estimates : list of Estimate
        The bias, RMSE and coverage for each quantity.

    Examples
    --------
    >>> rule = "P(theta > 0.12) > 0.95"
    >>> study = bb.simulate("stroke", looks=[50, 100, 150], stop=rule, truth={"theta": 0.2}, progress=False)
    >>> round(study.designs[0].expected_n, 1)
    139.8
    """

    prior: str
    truth: Scenario
    looks: list[int]
    stops: list[list[float]]  # by rule and look. Where several rules are met, the stop counts for the first
    estimates: list[Estimate]
    by_rule: list[Boundary] | None = None
    tally: Tally | None = None  # None if every outcome was enumerated

    @property
    def boundaries(self) -> list[object] | None:
        """The stopping boundaries of the first rule, as numbers of events."""
        return self.by_rule[0].counts if self.by_rule else None

    @property
    def p_stop_at(self) -> list[float]:
        """The probability that the trial stops at each look."""
        return [sum(rule[look] for rule in self.stops) for look in range(len(self.looks))]

    @property
    def p_stop(self) -> float:
        """The probability that the trial stops at any look, the last included."""
        return min(1.0, sum(self.p_stop_at))

    @property
    def expected_n(self) -> float:
        """The expected sample size."""
        return self._moment(1)

    @property
    def expected_n_mcse(self) -> float | None:
        """The Monte Carlo standard error of `expected_n`, or None if it is exact."""
        variance = max(self._moment(2) - self.expected_n**2, 0)
        return float((variance / self.tally.replicates) ** 0.5) if self.tally else None

    @property
    def p_stop_mcse(self) -> float | None:
        """The Monte Carlo standard error of `p_stop`, or None if it is exact."""
        return proportion_error(self.p_stop, self.tally)

    def _moment(self, power: int) -> float:
        """A raw moment of the final sample size."""
        stops = zip(self.p_stop_at, self.looks, strict=True)
        return float(self.looks[-1] ** power - sum(p * (self.looks[-1] ** power - n**power) for p, n in stops))


def proportion_error(proportion: float, tally: Tally | None) -> float | None:
    """The binomial standard error. Half a replicate is added on each side, so that 0 is not taken as certain."""
    if tally is None:
        return None
    shrunk = (proportion * tally.replicates + 0.5) / (tally.replicates + 1)
    return float((shrunk * (1 - shrunk) / tally.replicates) ** 0.5)


@dataclass(frozen=True)
class Outlook:
    """The predictive probability that each rule is met, given the interim data."""

    later: list[float]  # that it stops the trial at a later look
    at_end: list[float]  # at the last look, if the trial ran on whatever happened
    tally: Tally | None = None


@dataclass(frozen=True)
class Interim:
    """The interim analysis of the observed data under one prior.

    Attributes
    ----------
    n : int
        The sample size so far.
    probabilities : list of list of Probability
        For each rule, the posterior probability of each event in it.
    met : list of bool
        Whether each rule is met now.
    outlook : Outlook or None
        For each rule, the predictive probability that it stops the trial at a `later` look, and that it is met
        `at_end`. It is None if no look is left.

    Examples
    --------
    >>> rule = "P(theta > 0.12) > 0.95"
    >>> study = bb.simulate("stroke", looks=[50, 100, 150], stop=rule, priors=["flat"], progress=False)
    >>> round(study.interims[0].outlook.at_end[0], 2)
    0.83
    """

    fit: Posterior
    n: int
    probabilities: list[list[Probability]]  # by rule and event
    met: list[bool]
    outlook: Outlook | None  # None if no look is left

    @property
    def prior(self) -> str:
        return self.fit.problem.prior
