"""What a model asks of the data, and what it gets: the contract between `model/` and `data/`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..numerics.arrays import Array

# What a map's file gives beside `adj` and `num`: each area's label, and rows of area, ring, x and y.
MAP_LABELS, MAP_OUTLINE = "map_labels", "map_outline"
OF_A_MAP = ("adj", "num", MAP_LABELS, MAP_OUTLINE)
AREA_OF_ROW = "map_position"  # which a formula works out from the labels
# A column of labels also names a dimension, and `row` is taken. So the user's column `row` has this name in a model.
ROW_LABELS = "`row`"


@dataclass(frozen=True)
class Need:
    """One name that the data may have to supply."""

    name: str
    # A group is a column of labels. A binary outcome may be given as text with two levels. A formula's
    # covariate is either numbers or a group, as its cells show. The event of a survival time may be given in words.
    kind: Literal["number", "group", "binary", "event", "either"] = "number"
    # A BUGS node that has a distribution is observed if the data name it, and a parameter otherwise.
    required: bool = True
    # BUGS tells `N` from `n`, so there another letter case is another name.
    exact_case: bool = False
    # R gives a BUGS program the codes of a factor, whatever its levels say.
    factor_as_codes: bool = False
    # The message for a column that should hold numbers, if it holds two labels.
    if_binary: str = ""


@dataclass(frozen=True)
class Inputs:
    """Numbers under the model's names. Shapes are as the user gave them; binding checks them."""

    # float64, with NaN for a missing value. A group holds positions, from 0, in its labels.
    values: Mapping[str, Array]
    # The labels of each group, and the two levels (for 0, then 1) of each binary outcome that was given as text.
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Names that hold one value for each group. Otherwise as many values as there are rows are taken row by row.
    by_group: frozenset[str] = frozenset()
    # Groups that their file makes factors, so that their labels are no numbers even if they look it.
    factors: frozenset[str] = frozenset()
    # Numbers that were given as true and false, which a formula codes as it does a factor.
    logical: frozenset[str] = frozenset()
    # In a simulated trial, all the true values of each parameter. Default priors must be wide enough for them.
    truths: Mapping[str, Array] | None = None
