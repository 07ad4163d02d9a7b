"""A published figure, and how to ask a fit for ours."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from ..errors import InputError, unknown
from ..model.builder.model import Model
from ..model.builder.term import Term

type Statistic = Literal[
    "mean", "sd", "variance", "median", "mode", "lower", "upper", "hpd_lower", "hpd_upper", "probability",
    "gamma_shape", "gamma_rate", "beta_alpha", "beta_beta",
]  # fmt: skip


def _check_digits(number: object) -> None:
    if not (isinstance(number, str) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", number)):
        raise InputError(
            f'A figure is a number in quotes, such as "0.20", so that it keeps its digits; not {number!r}.'
        )


@dataclass(frozen=True)
class Erratum:
    right: str  # recomputed independently, to the digits that it is known
    why: str

    def __post_init__(self) -> None:
        _check_digits(self.right)


@dataclass(frozen=True)
class Figure:
    """`Figure("III.2", "sd", "theta", "0.0267")`. Beta and gamma parameters are found by moments."""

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
    level: float = 0.95  # of an interval
    values: Mapping[str, Any] = field(default_factory=dict)  # data that replace the case's own
    slack: float = 0.0  # how far the publication's rounded inputs, or its stated error, can move the figure
    derived: Callable[[Model], Term] | None = None  # defines `of`, if the model does not have it

    def __post_init__(self) -> None:
        _check_digits(self.published)
        if self.statistic not in (known := get_args(Statistic.__value__)):
            raise unknown("statistic", self.statistic, known)

    @property
    def title(self) -> str:
        what = (
            f"P({self.of})" if self.statistic == "probability" else f"{self.statistic.replace('_', ' ')} of {self.of}"
        )
        what += "".join(f" at {name}={value}" for name, value in (self.predicted_at or {}).items())
        what += "" if self.level == 0.95 else f" ({100 * self.level:g}%)"
        prior = "of the example" if "~" in (self.prior or "") else self.prior
        setting = [f"{kind} {name}" for kind, name in (("variant", self.variant), ("prior", prior)) if name]
        setting += [f"{name}={value}" for name, value in self.values.items()]
        return f"{what}; {', '.join(setting)}" if setting else what


@dataclass(frozen=True)
class Computed:
    """Any other published number. `compute` takes a `Workbench`, and gives ours, or ours and its Monte Carlo error."""

    example: str
    title: str
    published: str
    compute: Callable[[Any], float | tuple[float, float]]
    variant: str | None = None  # whose data it rests on
    erratum: Erratum | None = None
    surrogate_input: bool = False
    needs_data: bool = False
    slack: float = 0.0

    def __post_init__(self) -> None:
        _check_digits(self.published)
