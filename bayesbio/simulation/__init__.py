"""Simulation studies: a design's operating characteristics, and simulation-based calibration."""

import lazy_loader

# A worker that runs replicates needs neither, nor the reporting that they bring.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
