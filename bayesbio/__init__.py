"""Declare a Bayesian model once, run it on PyMC, NumPyro and Stan, and compare the answers."""
