"""Judges a student's number, allowing for Monte Carlo error and rounding."""

import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

import numpy as np

from ..errors import InputError
from . import applications, foundations
from .exercise import Exercise

NOTEBOOKS = (*foundations.NOTEBOOKS, *applications.NOTEBOOKS)


@dataclass(frozen=True, repr=False)
class Verdict:
    """The result of `check`. It counts as true if the answer is right, and it never gives the answer away.

    Attributes
    ----------
    exercise : str
        The number of the exercise.
    correct : bool
        Whether the answer is right.
    message : str
        The verdict in words, with a hint if there is one.

    Examples
    --------
    >>> from bayesbio.course import check
    >>> check("1.1", 0.5).correct
    False
    """

    exercise: str
    correct: bool
    message: str

    def __bool__(self) -> bool:
        return self.correct

    def __repr__(self) -> str:
        return f"Exercise {self.exercise}: {self.message}"


@cache
def exercises(notebook: int) -> dict[str, Exercise]:
    return {f"{notebook}.{number}": exercise for number, exercise in enumerate(NOTEBOOKS[notebook - 1](), 1)}


def check(exercise: str, answer: object) -> Verdict:
    """Check your answer to an exercise of the course. It allows for rounding and for Monte Carlo error.

    Parameters
    ----------
    exercise : str
        The number of the exercise. "3.2" is the second exercise of the third notebook.
    answer : float
        Your answer, as one number.

    Returns
    -------
    Verdict
        Whether the answer is right, with a hint if it comes from a common mistake.

    Examples
    --------
    >>> from bayesbio.course import check
    >>> check("1.1", 0.8)
    Exercise 1.1: not yet. That is the sensitivity, P(positive | diabetes). Use Bayes' theorem to reverse it.
    """
    name = str(exercise).strip().lstrip("0")
    solution = _find_exercise(name)
    if answer is ...:
        return Verdict(name, False, "not answered yet. Put your number in place of the dots.")
    return Verdict(name, *_judge(solution, _as_number(answer)))


def _find_exercise(name: str) -> Exercise:
    notebook = name.partition(".")[0]
    if notebook not in map(str, range(1, len(NOTEBOOKS) + 1)):
        raise InputError(f'There is no exercise "{name}". They are named as "3.2", in notebooks 1 to {len(NOTEBOOKS)}.')
    if name not in (known := exercises(int(notebook))):
        raise InputError(f'Exercise "{name}" has no check. In notebook {notebook} these do: {", ".join(known)}.')
    return known[name]


def _as_number(answer: object) -> float:
    try:
        values = np.asarray(answer, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The answer must be one number, such as 0.125.") from None
    if values.size != 1:
        raise InputError(f"The answer must be one number, but it has {values.size}. Pick one out, or summarise them.")
    if not math.isfinite(value := values.item()):
        raise InputError(f"The answer must be a finite number, but it is {answer}.")
    return float(value)


def _judge(exercise: Exercise, value: float) -> tuple[bool, str]:
    rounding = 0.5 * 10.0 ** min(0, int(Decimal(repr(value)).normalize().as_tuple().exponent))

    def matches(target: float, digits: int = 2) -> bool:
        # Python drops the zeros of 0.100, so a short number is taken to have at least `digits` significant ones.
        allowed = min(rounding, 5 * 10.0 ** (Decimal(float(target)).adjusted() - digits))
        return abs(value - target) <= exercise.tolerance(target) + allowed * (1 + 1e-9)

    is_right = matches(exercise.right)
    hints = [hint for hint, wrong in exercise.mistakes.items() if matches(wrong)]
    if matches(exercise.right, digits=3) or (is_right and not hints):
        return True, "correct."
    if hints and not is_right:
        return False, f"not yet. {min(hints, key=lambda hint: abs(exercise.mistakes[hint] - value))}"
    if matches(exercise.right, digits=0):
        return False, "too roughly rounded to tell. Give more digits."
    if (
        0 < exercise.right < 1
        and abs(value / 100 - exercise.right) <= exercise.tolerance(exercise.right) + rounding / 100
    ):
        return False, "not yet. Give a proportion, not a percentage."
    method = "If you sampled, take enough draws from converged chains." if exercise.error else "It needs no sampling."
    return False, f"not yet. Check the data, the prior and which quantity is asked for. {method}"
