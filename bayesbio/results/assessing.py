"""How well a fit's model describes its data."""

from ..inference.posterior import Posterior
from .displayed import Displayed


class Assessing(Displayed, Posterior):
    pass
