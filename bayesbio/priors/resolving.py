"""Fixes what a formula leaves open, before a prior is built on it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import InputError
from ..model.builder.model import Model

if TYPE_CHECKING:
    from ..data import Source


def resolved(model: Model, data: Source | None) -> Model:
    """A copy of the model with the levels, knots and centres that the current `data` give it."""
    if not isinstance(model, Model):
        raise InputError(f"This prior is built on a bayesbio.Model, not on {type(model).__name__}.")
    if any(variable.dims is None for variable in model.declaration.variables):
        raise InputError("This prior needs a model with named dimensions, which a BUGS program lacks.")
    if type(model).suited_to is Model.suited_to:
        return model.copy()
    if data is None:
        raise InputError("A formula takes its levels, knots and centres from the current data. Give them as data=.")
    from ..data import load

    needs = model.needs()  # the fit reads the same data, and it is there that labels are said to be distinct
    return model.suited_to(load([data], needs, distinct=[need.name for need in needs]).inputs)
