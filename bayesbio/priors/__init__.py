"""Priors made from beliefs, from earlier data and from formal rules. docs/priors.md is their manual."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
