"""Errors that are correlated over time, or whose SD differs between groups."""

from dataclasses import replace

import numpy as np

from ...analysis.effects.outcomes import MARGINAL_MEAN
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
from ..grouping import MAX_GROUPS
from . import subjects
from .extending import checked_model, extended, parameters_before_effects, replaced, row_term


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
    base = checked_model(model)
    subject_column = subjects.subject_of(base.declaration, subject)

    def add_errors(combined: Model, inputs: Inputs | None) -> Model:
        draw = outcomes.response(combined.declaration)
        if draw.distribution.family != "Normal" or draw.distribution.truncated or draw.censored != (None, None):
            raise InputError(f"AR(1) errors need a plain normal outcome, which {draw.target.name} is not.")
        median_gap = (
            float(np.quantile(subjects.in_sequence(subject_column, time, inputs).gaps, 0.5, method="lower"))
            if inputs
            else 1
        )
        times = subjects.time_term(combined, time, inputs)
        is_first, previous = subjects.previous_rows(combined, subject_column, times)
        description = f"correlation of errors {median_gap:g} apart in {time}"
        rho = combined.parameter("rho", prior or dist.Uniform(lower=0, upper=1), description=description)
        # Rounded, because a negative rho has only whole powers.
        lag = fn.where(is_first, 1, fn.floor(1e9 * abs(times - times[previous]) / median_gap + 0.5) / 1e9)
        description = f"the time since the previous row, in units of {median_gap:g}"
        lag = combined.derive("visit.steps", lag, description=description, reported=False)
        correlation = combined.derive("visit.correlation", (1 - is_first) * rho**lag, reported=False)
        mean, sd = map(row_term, canonical(draw.distribution).arguments.values())
        mean = combined.derive(MARGINAL_MEAN, mean, reported=False)
        error = subjects.lagged(combined[draw.target.name], is_first, previous) - mean[previous]
        scale = sd / sd[previous] if sd.expr != sd[previous].expr else 1
        arguments = {"mean": (mean + correlation * scale * error).expr, "sd": (sd * fn.sqrt(1 - correlation**2)).expr}
        return parameters_before_effects(
            replaced(combined, draw, replace(draw, distribution=Distribution("Normal", arguments)))
        )

    return extended(base, "AR(1) errors", add_errors)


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

    def split_sd(combined: Model, inputs: Inputs | None) -> Model:
        declaration = combined.declaration
        draw = outcomes.response(declaration)
        keyword = next((key for key in ("sd", "scale", "sdlog") if key in draw.distribution.arguments), "")
        sd = draw.distribution.arguments.get(keyword)
        prior = next((s for s in declaration.statements if isinstance(s, Draw) and s.target == sd), None)
        others = (s for s in declaration.statements if s is not draw)
        if prior is None or prior.loops or any(prior.target.name in names_read(*s.expressions()) for s in others):
            raise InputError(
                f"The errors of {draw.target.name} must have one SD, which is a parameter that nothing else uses. "
                "with_sd_by goes before with_ar1_errors."
            )
        dim, level_of_row = _levels(combined, by, inputs)
        name = prior.target.name
        variables = tuple(replace(v, dims=(dim,)) if v.name == name else v for v in combined.declaration.variables)
        vector_prior = replace(prior, target=Ref(name, (Index(dim),)), loops=loops_over((dim,)))
        statements = tuple(vector_prior if s is prior else s for s in combined.declaration.statements)
        combined = Model.of(replace(combined.declaration, variables=variables, statements=statements))
        arguments = {**draw.distribution.arguments, keyword: Ref(name, (level_of_row,))}
        return replaced(combined, draw, replace(draw, distribution=replace(draw.distribution, arguments=arguments)))

    return extended(checked_model(model), f"an SD for each {by}", split_sd)


def _levels(model: Model, by: str, inputs: Inputs | None) -> tuple[str, Expr]:
    """The dimension of a column's values, and each row's place in it."""
    variable = model.declaration.variable(by)
    if variable is None or variable.role == "index":
        return by, (model[by] if variable else model.index(by)).expr
    values = np.unique(inputs.values[by]) if inputs else np.arange(2)
    if len(values) > MAX_GROUPS:
        raise InputError(f"{by} has {len(values):,} different values, and at most {MAX_GROUPS} can each have an SD.")
    level = model.dimension(f"{by}_value", [f"{value:.15g}" for value in values])
    return level.dims[0], fn.sum((model[by] >= as_term(values)[level]) & (level > 0), level.dims).expr
