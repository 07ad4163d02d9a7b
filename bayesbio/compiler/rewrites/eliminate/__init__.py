"""Rewrites that take parameters away from the sampler, by summing, integrating or simulating them."""
