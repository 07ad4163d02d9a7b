"""Rewrites that make the likelihood of many rows cheaper to compute."""
