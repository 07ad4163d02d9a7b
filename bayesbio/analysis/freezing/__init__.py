"""What was computed from the fitted data is part of the fit, so new data never change it.

`freeze` rewrites a model so that each statistic across the fitted rows reads a copy of those rows. Every path that
joins a fitted model to other data goes through it. docs/prediction.md states the rules.
"""

from .changes import Changes
from .statistics import Frozen, freeze, uses_statistics

__all__ = ["Changes", "Frozen", "freeze", "uses_statistics"]
