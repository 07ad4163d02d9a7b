"""A fit's modes, approximations and tests of hypotheses."""

from ..inference.posterior import Posterior
from .displayed import Displayed


class Inferring(Displayed, Posterior):
    pass
