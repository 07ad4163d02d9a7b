"""A model with its data, and what must be said about both wherever a result appears."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..model.binding.bind import bind
from ..model.binding.bound import Bound
from ..model.inputs import Inputs
from ..model.ir.statements import Declaration
from ..model.lowering.expansion import expand

BARE = "chains"  # the origin of draws that were read without their model


@dataclass(frozen=True)
class Provenance:
    origin: str = "user"  # real, fictive, surrogate, simulated, or the user's own
    source: str = ""  # where the data come from
    caveat: str = ""  # shown beside every result; empty unless the data are not what they stand for
    read: str = ""  # rows, columns used and missing values, in one line
    notes: tuple[str, ...] = ()
    distinct: tuple[str, ...] = ()  # the groups whose labels may differ only by case, in new data too


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    declaration: Declaration  # with its compound statements expanded. `as_written` gives them back
    inputs: Inputs
    prior: str = "declared"
    question: str = ""
    data: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        object.__setattr__(self, "declaration", expand(self.declaration))

    @property
    def bare(self) -> bool:
        """Whether the declaration only names the quantities of chains that were drawn elsewhere."""
        return self.data.origin == BARE

    @property
    def prior_only(self) -> bool:
        """Whether nothing is observed, so that a fit gives the prior."""
        return not self.bare and not any(map(self.bound.is_likelihood, self.bound.statements))

    @cached_property
    def fingerprint(self) -> int:
        """Of the data, whatever the order and the names of their rows and columns."""
        columns = (
            np.sort(np.nan_to_num(values, nan=-1e300), axis=None) + 0.0 for values in self.inputs.values.values()
        )
        return sum(zlib.crc32(column.tobytes()) for column in columns)

    @cached_property
    def bound(self) -> Bound:
        return bind(self.declaration, self.inputs)
