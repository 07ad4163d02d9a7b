"""Rewrites that change the variables, or the way in which a density is written."""
