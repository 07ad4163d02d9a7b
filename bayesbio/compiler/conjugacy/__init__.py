"""Recognising and updating conjugate structure."""

from ..structure.statistics import NotConjugate, require
from .update import ClosedForm, closed_form, has_proper_priors, refuse_improper

__all__ = ["ClosedForm", "NotConjugate", "closed_form", "has_proper_priors", "refuse_improper", "require"]
