"""A published figure, and how to ask a fit for ours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

type Statistic = Literal[
    "mean", "sd", "variance", "median", "mode", "lower", "upper", "hpd_lower", "hpd_upper", "probability",
    "gamma_shape", "gamma_rate", "beta_alpha", "beta_beta",
]  # fmt: skip


@dataclass(frozen=True)
class Erratum:
    right: str  # recomputed independently, to the digits that it is known
    why: str


@dataclass(frozen=True)
class Figure:
    """`Figure("III.2", "sd", "theta", "0.0267")`. Intervals are of 95%, and beta and gamma parameters are by moments."""

    example: str
    statistic: Statistic
    of: str  # an element's key or, for a probability, the condition
    published: str  # as printed, because its digits give its precision
    prior: str | None = None
    variant: str | None = None
    predicted_at: Mapping[str, Any] | None = None  # new data, if the figure is of a prediction
    draws: int | None = None  # how many the publication used, if it sampled
    erratum: Erratum | None = None
    surrogate_input: bool = False  # the surrogate was built from it, so there it proves nothing
    needs_data: bool = False  # only the real data can give it

    @property
    def title(self) -> str:
        what = (
            f"P({self.of})" if self.statistic == "probability" else f"{self.statistic.replace('_', ' ')} of {self.of}"
        )
        what += "".join(f" at {name}={value}" for name, value in (self.predicted_at or {}).items())
        setting = [f"{kind} {name}" for kind, name in (("variant", self.variant), ("prior", self.prior)) if name]
        return f"{what}; {', '.join(setting)}" if setting else what
