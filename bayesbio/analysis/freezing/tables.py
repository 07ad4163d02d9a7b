"""Which axis of a table of outcomes counts the rows. `y[i, t]` and `y[t, i]` look alike, so the new data must tell."""

from collections.abc import Collection, Sequence

from ...errors import InputError
from ...model.binding.bound import Bound
from ...model.ir.expressions import Ref
from ...model.ir.statements import Declaration
from .changes import Changes
from .dimensions import Dimension, Dimensions


def possible_rows(fitted: Bound, outcomes: Collection[str], changes: Changes) -> Sequence[Dimension | None]:
    """The axes whose length or labels change, or else those with a new covariate, or else all. None is the default."""
    if changes.resized is None:
        return [None]
    dimensions = Dimensions(fitted.declaration, outcomes)
    covariates = [name for name in changes.names if name in fitted.constants and name not in outcomes]
    resized = {dimensions.of_length(length) for length in (*changes.resized, *map(Ref, covariates))}
    with_new_covariate = {dimensions.of_axis(name, 0) for name in covariates if len(fitted.shapes[name]) == 1}
    for changed in (resized, with_new_covariate):
        if axes := [axis for axis in dimensions.table_axes if axis in changed]:
            return axes
    return [*dimensions.table_axes] or [None]


def ambiguous_table(fitted: Bound, one: Declaration, other: Declaration) -> InputError:
    """The refusal, if two choices of the rows freeze different things."""
    differing = (
        s for s in (*one.statements, *other.statements) if s not in one.statements or s not in other.statements
    )
    name = next((s.target.name for s in differing if s.target.name in fitted.shapes), "The model")
    return InputError(
        f"{name} reads across a table, and the new data do not show whether its lines or its columns are the new "
        "subjects, so it is not clear what must keep its fitted value. Give new data that change the length of one "
        "axis only, or make the loop within a subject the inner one and write its length as a number, as in "
        "for (t in 1:4)."
    )
