"""What the text of a prior may call, as in `--prior "theta ~ sceptical(effect=0.288)"`."""

from collections.abc import Callable

from ..model.builder.dist import Dist
from .elicitation import from_histogram, from_interval, from_mode, from_moments, from_quantiles
from .historical import power
from .predictive import meta_analytic
from .regression import g_prior
from .rules import enthusiastic, jeffreys, sceptical
from .sample_size import robust

_ELICITED: list[Callable[..., Dist]] = [from_interval, from_mode, from_quantiles, from_histogram, from_moments]
_BY_RULE: list[Callable[..., Dist]] = [jeffreys, sceptical, enthusiastic, power, meta_analytic, robust, g_prior]
MAKERS = {maker.__name__: maker for maker in _ELICITED + _BY_RULE} | {"skeptical": sceptical}
