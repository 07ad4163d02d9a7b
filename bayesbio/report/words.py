"""What a quantity is called in words, for readers who have not seen the model's names."""

import re
from collections import Counter
from collections.abc import Iterable

from ..inference.problem import Problem
from ..model.keys import ElementKey
from .labels import explained

# Such a description goes on from the name, as "hazard_ratio: of the second arm to the first" does.
_CONTINUATION = re.compile(r"(of|for|at|against) ")
# Such a description is a remark, and does not say what the quantity is.
_REMARK = re.compile(r"(above|below|its|the variance is) ")


def capitalised(text: str) -> str:
    """A first word such as "pH" or "dmft2" is left as it is."""
    return text[0].upper() + text[1:] if re.match(r"[a-z]{2,}\b", text) else text


def in_words(problem: Problem, key: str) -> str:
    """The description of an element, with its unit and its labels: "mean intake (mg/day), Leuven"."""
    element = ElementKey(key)
    variable = problem.declaration.variable(element.variable)
    if variable is None or not variable.description or _REMARK.match(variable.description):
        return explained(problem, key)
    text = variable.description
    if _CONTINUATION.match(text):
        text = f"{element.variable.replace('_', ' ')} {text}"
    return text + f" ({variable.unit})" * bool(variable.unit) + f", {element.subscript}" * element.has_subscript


def distinct_words(problem: Problem, keys: Iterable[str], *, with_keys: bool = False) -> dict[str, str]:
    """A label for each element. Two that have the same description keep their keys, as all do `with_keys`."""
    words = {key: in_words(problem, key) for key in keys}
    uses = Counter(words.values())
    return {
        key: text
        if text == explained(problem, key)
        else capitalised(text) + f" ({key})" * (with_keys or uses[text] > 1)
        for key, text in words.items()
    }
