"""The objects that join a result to its display."""

from .comparison import Comparison
from .fit import Fit

__all__ = ["Comparison", "Fit"]
