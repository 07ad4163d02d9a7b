"""The probability of a condition on effects or means, such as "difference > 0.05"."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...errors import InputError, unknown
from ...model.evaluation.evaluator import Evaluator
from ...model.ir.expressions import Expr, names_read
from ...model.keys import ElementKey
from ..monte_carlo import Probability, probability_from_draws
from .answer import Answer
from .estimates import SLOPE, Estimate


def _labels(estimate: Estimate) -> list[str]:
    """What a subscript may name, apart from the reference."""
    quantity = estimate.quantity
    time = None if quantity.time is None else f"{quantity.time:g}"
    return [label for label in (estimate.level, *estimate.by.values(), time, quantity.category) if label is not None]


def _matching(estimates: Sequence[Estimate], key: ElementKey) -> list[Estimate]:
    if key.variable == "nnt":
        raise InputError(
            'The number needed to treat passes through infinity. For "below 20", ask for "difference > 1/20".'
        )
    measure = "difference" if key.variable == SLOPE and estimates[0].level == SLOPE else key.variable
    if not (measured := [each for each in estimates if each.measure == measure]):
        raise unknown("measure", key.variable, (each.measure for each in estimates if each.measure != "nnt"))
    if not key.has_subscript:
        return measured
    for wanted in ([key.subscript.strip()], [label.strip("'\"") for label in key.labels]):
        for with_reference in (False, True):
            labels = (_labels(each) + [each.reference or ""] * with_reference for each in measured)
            if chosen := [
                each
                for each, its_labels in zip(measured, labels, strict=True)
                if Counter(wanted) <= Counter(its_labels)
            ]:
                return chosen
    raise unknown("row", key, (ElementKey.spell(key.variable, _labels(each)) for each in measured))


def probabilities(answer: Answer, event: Expr) -> dict[str, Probability]:
    """By contrast. A name that stands for several rows takes each in turn, and one that stands for one row stays."""
    if not (keys := sorted(names_read(event))):
        raise InputError('A condition must name a measure, as in "difference > 0".')
    rows = {key: _matching(answer.estimates, ElementKey(key)) for key in keys}
    several = [key for key in keys if len(rows[key]) > 1]
    if len({ElementKey(key).subscript for key in several}) > 1:
        key = next(key for key in several if ElementKey(key).has_subscript)
        example = ElementKey.spell(ElementKey(key).variable, _labels(rows[key][0]))
        raise InputError(f"{key} stands for {len(rows[key])} rows. Name one, as in {example}.")
    by_label = {key: {each.label: each for each in rows[key]} for key in keys}
    leading = several or keys[:1]
    result = {}
    for label in (label for label in by_label[leading[0]] if all(label in by_label[key] for key in leading)):
        draws = {key: (by_label[key][label] if key in leading else rows[key][0]).draws for key in keys}
        with np.errstate(all="ignore"):
            result[label] = probability_from_draws(answer.fit, Evaluator({}).on_arrays(event, draws))
    return result
