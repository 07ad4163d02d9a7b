"""Errors that are correlated over time, or whose SD differs between groups."""

from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...model.builder import dist, fn
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import as_term, loops_over
from ...model.inputs import Inputs
from ...model.ir.expressions import Expr, Index, Ref, names_read
from ...model.ir.statements import Distribution, Draw
from ...model.tables.densities import canonical
from .. import outcomes
from ..sweeps import MOST_GROUPS
from . import subjects
from .extending import as_model, extended, few_first, of_rows, replaced

MARGINAL_MEAN = "visit.mean"  # the outcome's, before the earlier error is known


def with_ar1_errors(model: str | Model, time: str, *, subject: str | None = None, prior: Dist | None = None) -> Model:
    """Return a model whose normal errors are first-order autoregressive within each subject.

    Two errors that are `gap` apart in time have the correlation `rho ** (gap / median_gap)`, where `median_gap` is the
    median time between a subject's consecutive visits. Visits may therefore be irregular or missed.

    Parameters
    ----------
    model : str or Model
        A formula, or a model from a formula or Python, for a table with one row for each measurement.
    time : str
        The column that holds the time of each measurement.
    subject : str, optional
        The column that labels the subjects. The default is the one grouping factor that has random effects.
    prior : Dist, optional
        The prior of `rho`. The default is uniform from 0 to 1.

    Returns
    -------
    Model
        It has the further parameter `rho`. `sigma` remains the standard deviation of one error.

    Examples
    --------
    >>> from bayesbio.fields import longitudinal
    >>> model = longitudinal.with_ar1_errors("score ~ week", "week", subject="patient")
    >>> [v.name for v in model.declaration.variables if v.role == "parameter"]
    ['intercept', 'beta_week', 'sigma', 'rho']
    """
    base = as_model(model)
    who = subjects.subject_of(base.declaration, subject)

    def change(own: Model, inputs: Inputs | None) -> Model:
        draw = outcomes.response(own.declaration)
        if draw.distribution.family != "Normal" or draw.distribution.truncated or draw.censored != (None, None):
            raise InputError(f"AR(1) errors need a plain normal outcome, which {draw.target.name} is not.")
        usual = float(np.quantile(subjects.in_sequence(who, time, inputs).gaps, 0.5, method="lower")) if inputs else 1
        when = subjects.time_term(own, time, inputs)
        first, previous = subjects.previous_rows(own, who, when)
        about = f"correlation of errors {usual:g} apart in {time}"
        rho = own.parameter("rho", prior or dist.Uniform(lower=0, upper=1), description=about)
        # Rounded, because a negative rho has only whole powers.
        steps = fn.where(first, 1, fn.floor(1e9 * abs(when - when[previous]) / usual + 0.5) / 1e9)
        steps = own.derive("visit.steps", steps, reported=False)
        carried = own.derive("visit.correlation", (1 - first) * rho**steps, reported=False)
        mean, sd = map(of_rows, canonical(draw.distribution).arguments.values())
        mean = own.derive(MARGINAL_MEAN, mean, reported=False)
        error = subjects.lagged(own[draw.target.name], first, previous) - mean[previous]
        scale = sd / sd[previous] if sd.expr != sd[previous].expr else 1
        given = {"mean": (mean + carried * scale * error).expr, "sd": (sd * fn.sqrt(1 - carried**2)).expr}
        return few_first(replaced(own, draw, replace(draw, distribution=Distribution("Normal", given))))

    return extended(base, "AR(1) errors", change)


def with_sd_by(model: str | Model, by: str) -> Model:
    """Return a model whose errors have a separate standard deviation for each value of a column.

    Apply it before `with_ar1_errors`.

    Parameters
    ----------
    model : str or Model
        A formula, or a model from a formula or Python, for a table with one row for each measurement.
    by : str
        The column, such as the arm or the visit.

    Returns
    -------
    Model
        Its `sigma` is a vector, and each element has the prior that the single one had.

    Examples
    --------
    >>> from bayesbio.fields import longitudinal
    >>> model = longitudinal.with_sd_by("score ~ week + (1 | patient)", "arm")
    >>> model["sigma"].dims
    ('arm',)
    """

    def change(own: Model, inputs: Inputs | None) -> Model:
        draw, declaration = outcomes.response(own.declaration), own.declaration
        keyword = next((key for key in ("sd", "scale", "sdlog") if key in draw.distribution.arguments), "")
        sd = draw.distribution.arguments.get(keyword)
        prior = next((s for s in declaration.statements if isinstance(s, Draw) and s.target == sd), None)
        others = (s for s in declaration.statements if s is not draw)
        if prior is None or prior.loops or any(prior.target.name in names_read(*s.expressions()) for s in others):
            raise InputError(
                f"The errors of {draw.target.name} must have one SD, which is a parameter that nothing else uses. "
                "with_sd_by goes before with_ar1_errors."
            )
        dim, place = _levels(own, by, inputs)
        name = prior.target.name
        variables = tuple(replace(v, dims=(dim,)) if v.name == name else v for v in own.declaration.variables)
        each = replace(prior, target=Ref(name, (Index(dim),)), loops=loops_over((dim,)))
        statements = tuple(each if s is prior else s for s in own.declaration.statements)
        own = Model.of(replace(own.declaration, variables=variables, statements=statements))
        arguments = {**draw.distribution.arguments, keyword: Ref(name, (place,))}
        return replaced(own, draw, replace(draw, distribution=replace(draw.distribution, arguments=arguments)))

    return extended(as_model(model), f"an SD for each {by}", change)


def _levels(model: Model, by: str, inputs: Inputs | None) -> tuple[str, Expr]:
    """The dimension of a column's values, and each row's place in it."""
    variable = model.declaration.variable(by)
    if variable is None or variable.role == "index":
        return by, (model[by] if variable else model.index(by)).expr
    values = np.unique(inputs.values[by]) if inputs else np.arange(2)
    if len(values) > MOST_GROUPS:
        raise InputError(f"{by} has {len(values):,} different values, and at most {MOST_GROUPS} can each have an SD.")
    level = model.dimension(f"{by}_value", [f"{value:.15g}" for value in values])
    return level.dims[0], fn.sum((model[by] >= as_term(values)[level]) & (level > 0), level.dims).expr
