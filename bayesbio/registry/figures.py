"""A published value, and how to recompute it from a fit."""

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
            f'A published value is a number in quotes, such as "0.20", so that it keeps its digits; not {number!r}.'
        )


@dataclass(frozen=True)
class Erratum:
    """The correction of a published value that is wrong.

    Parameters
    ----------
    right : str
        The right value, computed independently. It is in quotes, with as many digits as are known.
    why : str
        What went wrong in the publication.

    Examples
    --------
    >>> erratum = bb.Erratum("0.125", "Two digits were swapped.")
    >>> bb.Figure("notes, p. 3", "mean", "theta", "0.152", erratum=erratum).erratum.right
    '0.125'
    """

    right: str
    why: str

    def __post_init__(self) -> None:
        _check_digits(self.right)


@dataclass(frozen=True)
class Figure:
    """A published posterior summary, which `bb.verify` recomputes. It is a number, not a plot.

    Parameters
    ----------
    example : str
        Where it was published, such as the number of a book's example.
    statistic : str
        "mean", "sd", "variance", "median", "mode", "lower", "upper", "hpd_lower", "hpd_upper" or "probability"; or,
        by the method of moments, "gamma_shape", "gamma_rate", "beta_alpha" or "beta_beta".
    of : str
        An element such as "theta" or, for a probability, the event.
    published : str
        The number as it was printed, in quotes, because its digits give its precision.
    prior, variant : str, optional
        The case's prior and variant that give the value, if they are not the defaults.
    predicted_at : dict, optional
        The new data, if the value summarises a posterior predictive distribution.
    draws : int, optional
        The number of draws that the publication used, if it sampled. Its Monte Carlo error is then allowed for.
    erratum : Erratum, optional
        The right value, if the published one is wrong.
    surrogate_input : bool, default False
        Whether the surrogate data were made from this value, so that a match on them proves nothing.
    needs_data : bool, default False
        Whether only the real data can give the value.
    slack : float, default 0
        How far the publication's rounded inputs, or its stated error, can move the value.
    level : float, default 0.95
        The probability of a credible interval.
    values : dict, optional
        Values that replace those in the case's data.
    derived : function, optional
        Defines `of` from the model, if the model does not have that quantity.

    Examples
    --------
    >>> from dataclasses import replace
    >>> case = replace(bb.case("stroke"), figures=[bb.Figure("III.2", "sd", "theta", "0.0267")])
    >>> [check.status for check in bb.verify(case, progress=False)]
    ['match']
    """

    example: str
    statistic: Statistic
    of: str
    published: str
    prior: str | None = None
    variant: str | None = None
    predicted_at: Mapping[str, Any] | None = None
    draws: int | None = None
    erratum: Erratum | None = None
    surrogate_input: bool = False
    needs_data: bool = False
    level: float = 0.95
    values: Mapping[str, Any] = field(default_factory=dict)
    slack: float = 0.0
    derived: Callable[[Model], Term] | None = None

    def __post_init__(self) -> None:
        _check_digits(self.published)
        if self.statistic not in (known := get_args(Statistic.__value__)):
            raise unknown("statistic", self.statistic, known)

    @property
    def title(self) -> str:
        """The description that `verify` prints, such as "mean of theta; prior flat"."""
        description = (
            f"P({self.of})" if self.statistic == "probability" else f"{self.statistic.replace('_', ' ')} of {self.of}"
        )
        description += "".join(f" at {name}={value}" for name, value in (self.predicted_at or {}).items())
        description += "" if self.level == 0.95 else f" ({100 * self.level:g}%)"
        prior = "of the example" if "~" in (self.prior or "") else self.prior
        setting = [f"{kind} {name}" for kind, name in (("variant", self.variant), ("prior", prior)) if name]
        setting += [f"{name}={value}" for name, value in self.values.items()]
        return f"{description}; {', '.join(setting)}" if setting else description


@dataclass(frozen=True)
class Computed:
    """Any other published number, with the function that recomputes it.

    Parameters
    ----------
    example : str
        Where it was published, such as the number of a book's example.
    title : str
        What the number is.
    published : str
        The number as it was printed, in quotes, because its digits give its precision.
    compute : function
        Takes a `Workbench`. Returns our value, or our value and its Monte Carlo standard error.
    variant : str, optional
        The variant on whose data the value rests.
    erratum : Erratum, optional
        The right value, if the published one is wrong.
    surrogate_input : bool, default False
        Whether the surrogate data were made from this value, so that a match on them proves nothing.
    needs_data : bool, default False
        Whether only the real data can give the value.
    slack : float, default 0
        How far the publication's rounded inputs, or its stated error, can move the value.

    Examples
    --------
    >>> from dataclasses import replace
    >>> percent = bb.Computed("notes, p. 3", "percent", "12.5", lambda bench: 100 * bench.fit().table["theta"]["mean"])
    >>> [check.status for check in bb.verify(replace(bb.case("stroke"), figures=[percent]), progress=False)]
    ['match']
    """

    example: str
    title: str
    published: str
    compute: Callable[[Any], float | tuple[float, float]]
    variant: str | None = None
    erratum: Erratum | None = None
    surrogate_input: bool = False
    needs_data: bool = False
    slack: float = 0.0

    def __post_init__(self) -> None:
        _check_digits(self.published)
