"""Densities and likelihoods: their curves, peaks and heights."""
