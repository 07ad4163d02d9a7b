"""What is asked of a fit, checked as far as that is possible without its model."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ...errors import InputError, unknown
from ..standardisation.covariates import numbers

type Kind = Literal["effects", "means"]

WEIGHTS = ("sample", "equal")
RANDOM_EFFECTS = ("population", "typical", "fitted")


def split_list(text: str) -> list[str]:
    """At each comma, except one inside a label such as (0,10] or a column such as X[,2]."""
    return [part.strip() for part in re.findall(r"(?:[(\[][^()\[\]]*[)\]]|[^,])+", text)]


def _names(given: object, option: str) -> tuple[str, ...]:
    names = () if given is None else (given,) if isinstance(given, str) else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{option} takes the name of a column, or a list of names; not {given!r}.")
    return tuple(dict.fromkeys(names))


@dataclass(frozen=True, eq=False)
class Question:
    """The arguments of `Fit.effect` or `Fit.means`."""

    kind: Kind
    term: str | None
    values: Any = None
    by: Any = ()
    subgroups: Any = ()
    at: Mapping[str, Any] = field(default_factory=dict)
    reference: Any = None
    pairs: bool = False
    weights: str | None = "sample"  # None leaves it to the model
    random_effects: str = "population"
    bootstrap: bool = False
    times: Any = ()
    until: float | None = None
    outcome: str | None = None

    def __post_init__(self) -> None:
        tidy: dict[str, Any] = {"by": _names(self.by, "by"), "subgroups": _names(self.subgroups, "subgroups")}
        if not isinstance(self.term, str) and (self.term is not None or self.kind == "effects"):
            raise InputError(f'This needs the name of one covariate, such as "arm"; not {self.term!r}.')
        if self.term and "=" in self.term and self.values is None:
            term, _, values = self.term.partition("=")
            tidy |= {"term": term.strip(), "values": split_list(values)}
        if not isinstance(self.at, Mapping | None):
            raise InputError(f'at= maps columns to their values, as in {{"age": [40, 60]}}; not {self.at!r}.')
        tidy["at"] = dict(self.at or {})
        has_times = self.times is not None and np.size(self.times)
        tidy["times"] = tuple(dict.fromkeys(numbers(self.times, "The times").tolist())) if has_times else ()
        if self.until is not None:
            if len(until := numbers(self.until, "until")) > 1 or until[0] <= 0:
                raise InputError(f"until must be one time above 0, not {self.until!r}.")
            tidy["until"] = float(until[0])
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        if self.weights is not None and self.weights not in WEIGHTS:
            raise unknown("weights", self.weights, WEIGHTS)
        if self.random_effects not in RANDOM_EFFECTS:
            raise unknown("choice of random effects", self.random_effects, RANDOM_EFFECTS)
        if self.bootstrap and self.weights == "equal":
            raise InputError("Equal weights do not depend on the sample, so the bootstrap has nothing to vary.")
        if self.pairs and self.reference is not None:
            raise InputError("Ask for all pairs of levels or for a reference level, but not for both.")
