"""Rewrites: each takes a bound model and returns one with the same posterior for the declared variables.

The way back is part of the result: whatever a rewrite removes from the sampler returns as a definition or a
simulated draw. Each rewrite also returns one sentence for every change that a user would want to know of.
"""
