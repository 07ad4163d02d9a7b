"""What a backend knows of a posterior without Monte Carlo error."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..model.inputs import Array
from ..model.ir.expressions import Expr
from .summary import Row


@dataclass(frozen=True, eq=False)
class Marginal:
    """The distribution of one element, as a table. It holds only numbers and arrays, so that it can be saved."""

    values: Array  # increasing
    density: Array  # at each value; for a discrete element, its probability
    cdf: Array
    mean: float  # NaN if there is none
    sd: float
    discrete: bool = False


@dataclass(frozen=True, eq=False)
class Exact:
    marginals: Mapping[str, Marginal] = field(default_factory=dict)  # by element key
    log_marginal_likelihood: float | None = None

    def rows(self, level: float) -> dict[str, Row]:
        return {}

    def probability(self, event: Expr) -> float | None:
        """None if the event is not one whose probability the marginals give."""
        return None
