"""A model's response: the last of its outcomes on which nothing else depends."""

from collections.abc import Callable
from dataclasses import replace

from ..errors import InputError
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.builder.term import Term, apply
from ..model.ir.expressions import names_read
from ..model.ir.statements import ROW, Declaration, Draw

# Each argument that can give an outcome's centre, and the function that takes it to the outcome's scale.
_CENTRES = {"p": "", "mean": "", "location": "", "logit": "inv_logit", "probit": "phi", "cloglog": "inv_cloglog"}
_CENTRES |= {"log_mean": "exp", "meanlog": "exp"}


def response(declaration: Declaration) -> Draw:
    observed = {v.name for v in declaration.variables if v.role == "observed" and v.dims == (ROW,)}
    draws = [s for s in declaration.statements if isinstance(s, Draw) and s.target.name in observed]
    if not draws:
        raise InputError("This needs a model, from a formula or Python, with an outcome in each row.")
    read = names_read(*(expr for s in declaration.statements for expr in s.expressions()))
    return next((draw for draw in reversed(draws) if draw.target.name not in read), draws[-1])


def is_quantal(draw: Draw) -> bool:
    return draw.distribution.family in ("Bernoulli", "Binomial")


def centre(declaration: Declaration) -> Term:
    """The response's probability or mean, in each row."""
    draw = response(declaration)
    for keyword, argument in draw.distribution.arguments.items():
        if keyword in _CENTRES and (keyword != "p" or is_quantal(draw)):
            term = Term(argument, (ROW,))
            return apply(_CENTRES[keyword], term) if _CENTRES[keyword] else term
    if declaration.variable("mu"):
        return Model.of(declaration)["mu"]
    raise InputError(f"The model has no probability or mean of {draw.target.name}. Derive one, and call it mu.")


def with_probability(model: Model, changed: Callable[[Model, Term], Term]) -> Model:
    """A new model, whose binary or binomial response has a probability made from the old one."""
    draw, model = response(model.declaration), model.copy()
    if not is_quantal(draw):
        raise InputError(f"{draw.target.name} must be binary or binomial here, not {draw.distribution.family}.")
    trials = {key: Term(expr, (ROW,)) for key, expr in draw.distribution.arguments.items() if key == "n"}
    likelihood = Dist(draw.distribution.family, trials | {"p": changed(model, centre(model.declaration))})
    model = model.with_likelihood({draw.target.name: likelihood})
    last = sorted(model.declaration.statements, key=lambda s: s.target.name == draw.target.name)
    model.declaration = replace(model.declaration, statements=tuple(last))
    return model
