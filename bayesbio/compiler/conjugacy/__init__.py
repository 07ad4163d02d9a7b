"""Recognising and updating conjugate structure."""

from .update import ClosedForm, closed_form, has_proper_priors, refuse_improper

__all__ = ["ClosedForm", "closed_form", "has_proper_priors", "refuse_improper"]
