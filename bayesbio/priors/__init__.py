"""Priors made from beliefs, from earlier data and from formal rules. docs/priors.md is their manual."""

from .mixtures import fit_mixture

__all__ = ["fit_mixture"]
