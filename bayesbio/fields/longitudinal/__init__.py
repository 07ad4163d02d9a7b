"""Repeated measurements: serial errors, missing values, drop-out and joint models, and the profiles of their fits."""

import lazy_loader

# The public names are listed in __init__.pyi. Loading each on first use keeps the list of cases quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
