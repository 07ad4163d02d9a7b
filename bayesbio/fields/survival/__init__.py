"""Times to an event: regression models under any censoring, and the curves and summaries of their fits."""

import lazy_loader

# The public names are listed in __init__.pyi. Loading each on first use keeps the list of cases quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
