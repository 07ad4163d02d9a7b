"""Variable selection and model averaging for a formula's terms. docs/selection.md gives the methods."""

from .classical import penalised, stepwise
from .methods import select
from .result import Selection

__all__ = ["Selection", "penalised", "select", "stepwise"]
