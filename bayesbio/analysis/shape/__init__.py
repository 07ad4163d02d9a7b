"""Densities and likelihoods: their curves, their modes and their values at a point."""
