"""One row of a table of effects or means, from its draws."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...inference.posterior import Posterior
from ...inference.summary import COLUMNS, Row, summarise
from ...numerics.arrays import Array
from ..monte_carlo import Probability, probability_from_draws
from .outcomes import Scale

SLOPE = "slope"  # the level of an effect that is the derivative in a covariate
SAME = 1e-8  # effects that differ by less than this share in every draw are equal, apart from rounding
SURVIVAL, RESTRICTED_MEAN = "survival", "restricted mean"


def _odds(p: Array) -> Array:
    return np.asarray(p / (1 - p))


# Each measure, from the means at the level and at the reference. An NNT keeps the draws of the difference.
CONTRASTS: dict[str, Callable[[Array, Array], Array]] = {
    "difference": np.subtract,
    "ratio": np.divide,
    "odds_ratio": lambda level, reference: _odds(level) / _odds(reference),
    "nnt": np.subtract,
}
MEASURES: dict[Scale, tuple[str, ...]] = {
    "probability": tuple(CONTRASTS),
    "positive": ("difference", "ratio"),
    "real": ("difference",),
}
NULLS = {"difference": 0.0, "ratio": 1.0, "odds_ratio": 1.0, "nnt": 0.0}  # the values under no effect


@dataclass(frozen=True)
class Quantity:
    """What is averaged: the expected outcome, the probability of one category, or a survival summary."""

    name: str  # "mean", "probability", SURVIVAL or RESTRICTED_MEAN
    scale: Scale
    time: float | None = None
    category: str | None = None

    @property
    def label(self) -> str:
        """What tells it from the other quantities of one table. It is empty for the plain expected outcome."""
        if self.time is not None:
            return f"{self.name} {'at' if self.name == SURVIVAL else 'to'} {self.time:g}"
        return "" if self.category is None else f"category {self.category}"


@dataclass(frozen=True, eq=False)
class Estimate:
    """One measure, for one level of the term, in one subgroup."""

    fit: Posterior
    term: str | None
    level: str | None
    reference: str | None
    by: Mapping[str, str]
    measure: str
    quantity: Quantity
    draws: Array  # of all chains, one after another. For the number needed to treat, those of the difference
    rows: int  # that were averaged over
    at: Mapping[str, str] = field(default_factory=dict)
    by_reference: Mapping[str, str] | None = None  # the subgroup whose effect this one's is compared with

    @property
    def null(self) -> float | None:
        """The measure's value under no effect."""
        return NULLS.get(self.measure)

    @property
    def is_ratio(self) -> bool:
        return self.null == 1

    @cached_property
    def summary(self) -> Row:
        """Of the draws, with the columns of a fit's summary."""
        draws = self.draws.reshape(1, self.fit.settings.chains, -1)
        return summarise(draws, self.fit.level, may_be_integer=False, independent=self.fit.independent)[0]

    @cached_property
    def row(self) -> Row:
        """The number needed to treat has no mean. Its median and limits are the inverses of the difference's."""
        row = self.summary
        if self.measure != "nnt":
            return row
        sources = {"median": "median", "lower": "upper", "upper": "lower"}
        inverses = {column: 1 / value if (value := row[source]) else None for column, source in sources.items()}
        diagnostics = {column: row[column] for column in ("ess_bulk", "ess_tail", "r_hat")}
        return dict.fromkeys(COLUMNS) | inverses | diagnostics

    @property
    def through_infinity(self) -> bool:
        """Whether the interval of a number needed to treat has two branches: from `lower` up, and from `upper` down."""
        return self.measure == "nnt" and (self.summary["lower"] or 0) <= 0 <= (self.summary["upper"] or 0)

    @cached_property
    def p_above(self) -> Probability | None:
        return None if self.null is None else self._probability(self.draws > self.null)

    @cached_property
    def p_below(self) -> Probability | None:
        return None if self.null is None else self._probability(self.draws < self.null)

    @property
    def is_null(self) -> bool:
        """Whether the form of the model leaves no effect, so that every draw has the value under none."""
        return self.null is not None and bool((self.draws == self.null).all())

    def _probability(self, holds: Array) -> Probability:
        return Probability(0.0) if self.is_null else probability_from_draws(self.fit, holds)

    @property
    def contrast_label(self) -> str:
        """Such as "new against placebo", "arm = new" or "per unit of age"."""
        if self.reference is not None:
            return f"{self.level} against {self.reference}"
        if self.measure != "mean":
            return f"per unit of {self.term}"
        return "" if self.term is None else f"{self.term} = {self.level}"

    @property
    def subgroup_label(self) -> str:
        """Such as "sex = F", or "sex = M against F"."""
        other = self.by_reference or self.by
        return ", ".join(
            f"{name} = {value}" + f" against {other[name]}" * (other[name] != value) for name, value in self.by.items()
        )

    @property
    def label(self) -> str:
        """Everything but the measure."""
        return ", ".join(filter(None, (self.contrast_label, self.subgroup_label, self.quantity.label))) or "all rows"

    @property
    def measure_words(self) -> str:
        """Such as "risk difference" or "ratio of odds ratios"."""
        if self.measure == "mean":
            return self.quantity.name
        words = SLOPE if self.level == SLOPE and self.reference is None else _words(self.measure, self.quantity)
        if self.by_reference is None:
            return words
        return f"{'ratio of' if self.is_ratio else 'difference in'} {words}s"

    def against(self, other: Estimate) -> Estimate:
        """How the effect differs from that in another subgroup."""
        with np.errstate(all="ignore"):
            draws = self.draws / other.draws if self.is_ratio else self.draws - other.draws
        if (abs(self.draws - other.draws) <= SAME * abs(other.draws).mean()).all():
            draws = np.full(len(draws), self.null)
        return replace(self, draws=draws, by_reference=other.by, rows=self.rows + other.rows)

    def record(self) -> dict[str, Any]:
        """A row of `summary()`, and of the JSON."""
        quantity = self.quantity
        record: dict[str, Any] = {"term": self.term, "level": self.level}
        record |= {} if self.measure == "mean" else {"reference": self.reference}
        record |= {"by": dict(self.by)}
        record |= {} if self.by_reference is None else {"by_reference": dict(self.by_reference)}
        record |= {"at": dict(self.at)} if self.at else {}
        record |= {} if quantity.time is None else {"quantity": quantity.name, "time": quantity.time}
        record |= {} if quantity.category is None else {"category": quantity.category}
        record |= {"measure": self.measure, **self.row, "p_above": self.p_above and self.p_above.value}
        return record | ({"through_infinity": self.through_infinity} if self.measure == "nnt" else {})


def _words(measure: str, quantity: Quantity) -> str:
    if measure in ("odds_ratio", "nnt"):
        return "odds ratio" if measure == "odds_ratio" else "number needed to treat"
    prefixes = {"probability": "risk", "mean": "mean", SURVIVAL: "survival", RESTRICTED_MEAN: "restricted mean"}
    return f"{prefixes[quantity.name]} {measure}"
