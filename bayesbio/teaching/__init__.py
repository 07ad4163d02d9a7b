"""Samplers that are short enough to read. docs/teaching.md introduces them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
