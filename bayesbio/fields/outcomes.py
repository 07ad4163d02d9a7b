"""A model's response: the last of its outcomes on which nothing else depends, apart from drop-out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..analysis.effects.outcomes import DROPOUT_ETA, DROPPED
from ..errors import InputError
from ..inference.problem import Problem
from ..model.binding.bound import Bound
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.builder.term import Term, apply
from ..model.ir.expressions import names_read
from ..model.ir.statements import ROW, Declaration, Draw
from ..numerics.arrays import Array
from .composing import formula_name

# Each argument that can give an outcome's location, and the inverse link that takes it to the outcome's scale.
_INVERSE_LINKS = {"p": "", "mean": "", "location": "", "logit": "inv_logit", "probit": "phi", "cloglog": "inv_cloglog"}
_INVERSE_LINKS |= {"log_mean": "exp", "meanlog": "exp"}


def response(declaration: Declaration) -> Draw:
    observed = {v.name for v in declaration.variables if v.role == "observed" and v.dims == (ROW,)}
    statements = [
        s for s in declaration.statements if s.target.name != DROPPED or not declaration.variable(DROPOUT_ETA)
    ]
    draws = [s for s in statements if isinstance(s, Draw) and s.target.name in observed]
    if not draws:
        raise InputError("This needs a model, from a formula or Python, with an outcome in each row.")
    read = {name for s in statements for name in names_read(*s.expressions()) if name != s.target.name}
    return next((draw for draw in reversed(draws) if draw.target.name not in read), draws[-1])


def is_quantal(draw: Draw) -> bool:
    return draw.distribution.family in ("Bernoulli", "Binomial")


def trials(bound: Bound, draw: Draw) -> Array:
    """The number of trials in each row, which is 1 unless the response is binomial."""
    rows = np.arange(bound.shapes[draw.target.name][0])
    n = draw.distribution.arguments.get("n") if is_quantal(draw) else None
    return np.ones(len(rows)) if n is None else bound.constants.at(n, {ROW: rows})


def observed_values(problem: Problem) -> Array:
    """Each row's response on the scale of its `expected_value`, so that a binomial count becomes a proportion."""
    draw = response(problem.declaration)
    with np.errstate(all="ignore"):
        values: Array = problem.inputs.values[draw.target.name] / trials(problem.bound, draw)
    return values


def expected_value(declaration: Declaration) -> Term:
    """The response's probability or mean in each row. For a log-normal response it is the median."""
    draw = response(declaration)
    for keyword, argument in draw.distribution.arguments.items():
        if keyword in _INVERSE_LINKS and (keyword != "p" or is_quantal(draw)):
            term = Term(argument, (ROW,))
            return apply(_INVERSE_LINKS[keyword], term) if _INVERSE_LINKS[keyword] else term
    if declaration.variable(mean := formula_name(declaration, "mu")):
        return Model.of(declaration)[mean]
    raise InputError(f"The model has no probability or mean of {draw.target.name}. Derive one, and call it mu.")


def with_probability(model: Model, new_probability: Callable[[Model, Term], Term]) -> Model:
    """A new model, whose binary or binomial response has a probability made from the old one."""
    draw = response(model.declaration)
    model = model.copy()
    if not is_quantal(draw):
        raise InputError(f"{draw.target.name} must be binary or binomial here, not {draw.distribution.family}.")
    size = {key: Term(expr, (ROW,)) for key, expr in draw.distribution.arguments.items() if key == "n"}
    likelihood = Dist(draw.distribution.family, size | {"p": new_probability(model, expected_value(model.declaration))})
    model = model.with_likelihood({draw.target.name: likelihood})
    response_last = sorted(model.declaration.statements, key=lambda s: s.target.name == draw.target.name)
    model.declaration = replace(model.declaration, statements=tuple(response_last))
    return model
