"""Tabulates a conjugate posterior."""

import math

import numpy as np

from bayesbio.compiler.conjugacy import ClosedForm
from bayesbio.compiler.conjugacy.laws import Law
from bayesbio.inference.exact import Marginal, Support
from bayesbio.inference.plan import Plan
from bayesbio.numerics.arrays import Array

from .answer import Answer, Declined, is_fine_enough
from .quantities import wanted

MAX_TABLES = 500  # any further elements are summarised from the draws

# Close together in the middle, and out to 1e-14 in each tail.
_LOGITS = 1.5 * np.sinh(np.linspace(-3.76, 3.76, 601))
_PROBABILITIES = 1 / (1 + np.exp(-_LOGITS))
# Under a tiny shape most of those quantiles round to a bound. These cover the rest, on the unbounded scale.
_FREE = np.concatenate([np.linspace(-690, -37, 200), np.linspace(-36, 36, 1441)])


def closed_answer(form: ClosedForm, plan: Plan) -> Answer:
    if not math.isfinite(form.log_evidence):
        raise Declined("the data are impossible under the model.")
    marginals, declared = {}, plan.problem.bound
    for name, elements in wanted(declared, MAX_TABLES).items():
        for place, laws in form.laws(name, elements).items():
            if is_fine_enough(table := _table(laws, form.weights)):
                marginals[declared.element_name(name, place)] = table
    method = "closed form" if len(form.components) == 1 else f"closed form, a mixture of {len(form.components)}"
    return Answer(method, marginals, form.log_evidence, form.draw)


def _table(laws: list[Law], weights: Array) -> Marginal:
    support = Support(min(law.support[0] for law in laws), max(law.support[1] for law in laws))
    with np.errstate(all="ignore"):
        values = np.sort(np.concatenate([law.quantile(_PROBABILITIES) for law in dict.fromkeys(laws)]))
        if (values[0] < 1e-300 and support.lower == 0) or values[-1] == support.upper:
            extra = support.value(_FREE)
            values = np.sort(np.concatenate([values, extra[(extra > values[0]) & (extra < values[-1])]]))
        values = values[(values > support.lower) & (values < support.upper) & ((abs(values) > 1e-300) | (values == 0))]
        values = values[np.diff(support.free(values), prepend=-np.inf) > 0]
        inside = [(values > law.support[0]) & (values < law.support[1]) for law in laws]
        density = weights @ np.where(inside, np.exp([law.log_density(values) for law in laws]), 0)
        cdf = weights @ [law.cdf(values.clip(*law.support)) for law in laws]
        means, sds = np.transpose([law.moments() for law in laws])
        mean = weights @ means
        sd = math.sqrt(weights @ (sds**2 + (means - mean) ** 2))
    return Marginal(values, density, np.maximum.accumulate(cdf).clip(0, 1), float(mean), sd, False, *support)
