"""What a quantity is called in words, for readers who have not seen the model's names."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, partial

from ..analysis.coefficients import element_labels
from ..inference.problem import Problem
from ..model.keys import ElementKey
from .labels import explained

# Such a description goes on from the name, as "hazard_ratio: of the second arm to the first" does.
_CONTINUATION = re.compile(r"(of|for|at|against) ")
# Such a description is a remark, and does not say what the quantity is.
_REMARK = re.compile(r"(above|below|its|the variance is) ")


def capitalised(text: str) -> str:
    """A first word such as "pH" or "dmft2" is left as it is."""
    return text[0].upper() + text[1:] if re.match(r"[a-z]{3,}\b", text) else text


def _element_words(problem: Problem, name: str) -> dict[str, str]:
    """The words that a formula gave to each element of a variable, if it gave any."""
    return {} if problem.bare else {key: text for key, text in element_labels(problem, name).items() if text != key}


def in_words(problem: Problem, key: str, *, with_unit: bool = True) -> str:
    """The description of a variable or an element, with its unit and its labels: "mean intake (mg/day), Leuven"."""
    element = ElementKey(key)
    variable = problem.declaration.variable(element.variable)
    if variable and variable.annotation and len(variable.annotation.labels) == 1:
        text = variable.annotation.labels[0]
    elif variable and variable.description and not _REMARK.match(variable.description):
        text = variable.description
        text = f"{element.variable.replace('_', ' ')} {text}" if _CONTINUATION.match(text) else text
    else:
        return explained(problem, key)
    unit = f" ({variable.unit})" * bool(with_unit and variable.unit)
    return text + unit + f", {element.subscript}" * element.has_subscript


def axis_label(problem: Problem, key: str) -> str:
    """A formula's parameter in words, since the user did not choose its name. Any other keeps its name too."""
    variable = problem.declaration.variable(ElementKey(key).variable)
    if not (variable and variable.annotation):
        return explained(problem, key)
    words = _element_words(problem, variable.name).get(key) or in_words(problem, key)
    prefixes = {"coefficient": "coefficient of ", "ratio": f"{variable.annotation.ratio} of "}
    return prefixes.get(variable.annotation.role, "") * (words != explained(problem, key)) + words


def distinct_words(
    problem: Problem, keys: Iterable[str], *, with_keys: bool = False, capitals: bool = True
) -> dict[str, str]:
    """A label for each element. Two with the same words keep their keys.

    `with_keys` keeps the names that the user chose, but not those that a formula made up.
    """
    of_formula = cache(partial(_element_words, problem))
    words = {key: of_formula(ElementKey(key).variable).get(key) or in_words(problem, key) for key in keys}
    uses = Counter(words.values())
    labels = {}
    for key, text in words.items():
        keeps_key = uses[text] > 1 or (with_keys and not problem.declaration.regressions)
        is_key = text == explained(problem, key)
        labels[key] = (
            text
            if is_key
            else (capitalised(text) if capitals and not problem.declaration.regressions else text)
            + f" ({key})" * keeps_key
        )
    return labels
