"""The steps by which Farrow's notes reach their prior, and the two numbers that their program has instead."""

import math
from collections.abc import Callable
from statistics import NormalDist

from bayesbio import Computed, Erratum, Figure, priors

# The notes take 1.645 for the normal quantile of a 90% interval, and that shows in their fourth decimals.
LINE = priors.line({2: (0.2, 0.7), 4: (0.3, 0.9)}, level=2 * NormalDist().cdf(1.645) - 1)
_MEAN_SLIP = Erratum("0.4722", "The two limits of the log odds at the dose 4 were added, but not halved.")
_PRECISION_SLIP = Erratum("10.12", "The SD of the log odds at the dose 4 was taken for its variance.")


def _mean(dose: float, which: int = 0) -> float:
    return float(LINE.moments(dose)[0][which])


def _variance(dose: float, which: int = 0) -> float:
    return float(LINE.moments(dose)[1][which, which])


def _step(title: str, printed: str, compute: Callable[[], float], slack: float = 0) -> Computed:
    return Computed("2.2.4", f"prior {title}", printed, lambda _: compute(), slack=slack)


FIGURES: list[Figure | Computed] = [
    _step("lower limit of beta2", "-1.3863", lambda: _mean(2) - 1.645 * math.sqrt(_variance(2))),
    _step("upper limit of beta2", "0.8473", lambda: _mean(2) + 1.645 * math.sqrt(_variance(2))),
    _step("mean of beta2", "-0.2695", lambda: _mean(2)),
    _step("SD of beta2", "0.6789", lambda: math.sqrt(_variance(2))),
    _step("variance of beta2", "0.4609", lambda: _variance(2)),
    _step("precision of beta2", "2.1696", lambda: 1 / _variance(2)),
    _step("mean of the log odds at the dose 4", "0.6750", lambda: _mean(4)),
    _step("variance of the log odds at the dose 4", "0.8563", lambda: _variance(4)),
    _step("mean of the rise from the dose 2 to 4", "0.9445", lambda: 2 * _mean(2, 1)),
    _step("variance of that rise", "0.3954", lambda: 4 * _variance(2, 1)),
    _step("mean of beta", "0.4723", lambda: _mean(2, 1), slack=0.00005 / 2),  # half of the rounded 0.9445
    _step("variance of beta", "0.0989", lambda: _variance(2, 1)),
    _step("precision of beta", "10.12", lambda: 1 / _variance(2, 1)),
    Computed("2.2.2", "prior mean of beta in the program", "0.81", lambda _: _mean(2, 1), erratum=_MEAN_SLIP),
    Computed(
        "2.2.2",
        "prior precision of beta in the program",
        "8.61",
        lambda _: 1 / _variance(2, 1),
        erratum=_PRECISION_SLIP,
    ),
]
