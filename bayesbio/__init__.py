"""Declare a Bayesian model once, run it on PyMC, NumPyro and Stan, and compare the answers."""

import lazy_loader

# The public names are listed in __init__.pyi. Loading each on first use keeps `--help` and the workers quick to start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
