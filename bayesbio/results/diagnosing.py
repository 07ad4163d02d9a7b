"""A fit's classical convergence diagnostics."""

from ..inference.posterior import Posterior
from .displayed import Displayed


class Diagnosing(Displayed, Posterior):
    pass
