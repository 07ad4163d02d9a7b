"""Chains that were read without their model have a stand-in for one, which must never be analysed."""

from ..errors import InputError
from ..inference.problem import Problem

NO_MODEL = "The chains came without their model."


def require_model(problem: Problem) -> None:
    if problem.bare:
        raise InputError(NO_MODEL)
