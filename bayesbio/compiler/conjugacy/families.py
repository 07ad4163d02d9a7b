"""The one recogniser of conjugacy: from a parameter's support and sufficient statistics, to its distribution.

    support (0, inf), log density  s * log(x) + t * x           x is Gamma(shape = 1 + s, rate = -t)
    support (0, 1),   log density  s * log(x) + t * log(1 - x)  x is Beta(alpha = 1 + s, beta = 1 + t)

The sums s and t are numbers for a posterior in closed form, and expressions in the other parameters for a full
conditional. The prior adds to them as the likelihood does, so this is also the conjugate update.
"""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..structure.statistics import INVERSE, LINEAR, LOG, LOG1M, LOGDET, PAIR, SQUARE, NotConjugate, Statistic


class Support(NamedTuple):
    lower: float
    upper: float
    constraint: str = ""  # of a vector or a matrix
    order: int = 0  # of a matrix


class Hyperparameter(NamedTuple):
    """`scale` times the sum of `offset` and all that multiplies the statistic in the log density."""

    statistic: Statistic
    offset: float = 0.0
    scale: float = 1.0


class Recognised(NamedTuple):
    """`x ** power` has the distribution `family`."""

    family: str
    arguments: Mapping[str, Hyperparameter]
    power: float = 1.0


def recognise(support: Support, statistics: Collection[Statistic]) -> Recognised:
    """Raises `NotConjugate` if no standard family has that support and those statistics."""
    present, half = set(statistics), (support.order + 1) / 2
    match support:
        case Support(constraint="simplex") if present <= {LOG}:
            return Recognised("Dirichlet", {"alpha": Hyperparameter(LOG, 1)})
        case Support(constraint="positive_definite") if present == {LOGDET, LINEAR}:
            df, inverse_scale = Hyperparameter(LOGDET, half, 2), Hyperparameter(LINEAR, 0, -2)
            return Recognised("Wishart", {"df": df, "inverse_scale": inverse_scale})
        case Support(constraint="positive_definite") if present == {LOGDET, INVERSE}:
            df, scale = Hyperparameter(LOGDET, half, -2), Hyperparameter(INVERSE, 0, -2)
            return Recognised("InverseWishart", {"df": df, "scale": scale})
        case Support(0, 1, "") if present <= {LOG, LOG1M}:
            return Recognised("Beta", {"alpha": Hyperparameter(LOG, 1), "beta": Hyperparameter(LOG1M, 1)})
        case Support(0, math.inf, "") if len(others := present - {LOG} or {LINEAR}) == 1:
            (other,) = others
            if other.function == "power":
                shape, rate = Hyperparameter(LOG, 1, 1 / other.power), Hyperparameter(other, 0, -1)
                return Recognised("Gamma", {"shape": shape, "rate": rate}, other.power)
        case Support(lower, math.inf, "") if lower == -math.inf and present <= {LINEAR, SQUARE, PAIR}:
            return Recognised("Normal", {"precision": Hyperparameter(SQUARE, 0, -2), "shift": Hyperparameter(LINEAR)})
    raise NotConjugate
