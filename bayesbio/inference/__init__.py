"""Fitting: the plan, the backends and their workers, the cache, the verdict on convergence, and the fit."""
