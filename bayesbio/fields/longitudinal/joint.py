"""Repeated measurements and the time to an event, such as death or drop-out, which share each subject's effects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...analysis.event_times import COUNTED, CUTS, ENTRY, RESERVED, UPPER, read_times
from ...compiler.structure.affine import linear_parts
from ...errors import InputError, unknown
from ...frontends.formulas.defaults import round_up
from ...frontends.formulas.variables import Variables
from ...model.builder import dist, fn
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.inputs import Inputs
from ...model.ir.expressions import Expr, Ref, Value, fresh, names_read, transform
from ...model.ir.statements import ROW, CensoredTime, Variable
from .. import outcomes, survival
from ..composing import formula_name, has_vague_priors, untyped_columns
from ..survival.baselines import default_cuts
from . import subjects
from .extending import (
    checked_model,
    extended,
    joined,
    parameters_before_effects,
    random_effects,
    replaced,
    resolved,
    row_term,
    written_out,
)
from .profiles import mean_of

PREFIX = "event_"
PRIOR_SD = 2  # of the default priors: the change in the log hazard for one SD of the outcome
_CONTINUOUS_HAZARDS = ("weibull", "exponential", "piecewise")


def with_survival(
    model: str | Model,
    event: str,
    *,
    time: str | None = None,
    association: str = "effects",
    subject: str | None = None,
    family: str | None = None,
    cuts: Sequence[float] | None = None,
) -> Model:
    """Return a joint model of repeated measurements and the time to an event, which share the random effects.

    Parameters
    ----------
    model : str or Model
        A formula, or a model from a formula or Python, for a table with one row for each measurement.
        It must have random effects for the subjects.
    event : str
        A survival formula, such as "Surv(months, death) ~ arm". Its columns must be constant within a subject.
    time : str, optional
        The column that holds the time of each measurement. The association "value" needs it.
    association : {"effects", "value"}
        Whether the hazard depends on the subject's random effects, or on the current value of its linear predictor.
    subject : str, optional
        The column that labels the subjects. The default is the one grouping factor that has random effects.
    family : str, optional
        As for `survival.model`. The association "value" needs "weibull" (the default), "exponential" or "piecewise".
    cuts : sequence of float, optional
        The times at which a piecewise hazard changes.

    Returns
    -------
    Model
        The names of the new parameters begin with `event_` or `association`. The curves, summaries and plots of
        `bayesbio.fields.survival` work on its fits.

    Examples
    --------
    >>> from bayesbio.fields import longitudinal
    >>> model = longitudinal.with_survival("cd4 ~ month + (1 | patient)", "Surv(time, death) ~ arm")
    >>> [v.name for v in model.declaration.variables if v.name.startswith(("association", "hazard_ratio"))]
    ['hazard_ratio_arm', 'association_patient']
    """
    base = checked_model(model)
    survival_model = survival.model(event, family=family, cuts=cuts, vague=has_vague_priors(base))
    subject_column = subjects.subject_of(base.declaration, subject)
    if association not in ("effects", "value"):
        raise unknown("association", association, ("effects", "value"))
    if not random_effects(base.declaration, subject_column):
        raise InputError(
            f"A joint model needs random effects of {subject_column}, as in (1 + month | {subject_column})."
        )
    if association == "value" and time is None:
        raise InputError("The current value needs time=, the column with the time of each measurement.")
    if association == "value" and (family or "weibull").lower() not in _CONTINUOUS_HAZARDS:
        raise InputError(
            f"The current value needs a continuous hazard, so the family is one of {', '.join(_CONTINUOUS_HAZARDS)}."
        )

    def add_survival(combined: Model, inputs: Inputs | None) -> Model:
        event_model = resolved(survival_model, inputs)
        if inputs:
            reason = f"each {subject_column} has one time to the event"
            subjects.refuse_changes(subjects.columns(event_model.declaration), subject_column, inputs, reason)
            if cuts is None and event_model.declaration.variable(CUTS):  # an event counts once, not in each row
                subject_times = read_times(event_model.declaration, inputs).at(
                    subjects.first_rows(subject_column, inputs)
                )
                event_model = resolved(
                    survival.model(
                        event,
                        family=family,
                        cuts=default_cuts(subject_times).tolist() or None,
                        vague=has_vague_priors(base),
                    ),
                    inputs,
                )
        eta = _linear_predictor(combined)
        mean = mean_of(combined.declaration) if eta is None else eta
        effects = random_effects(combined.declaration, subject_column)
        ratios = (v.name for v in event_model.declaration.variables if v.annotation and v.annotation.role == "ratio")
        unprefixed = {*RESERVED, _likelihood(event_model).target.name, *ratios}
        event_eta = PREFIX + formula_name(event_model.declaration, "eta")
        combined = joined(combined, event_model, PREFIX, lambda name: name in unprefixed)
        if time and association == "value":
            linked = _link_to_current_value(combined, mean, time, subject_column, inputs)
        else:
            linked = _link_to_random_effects(combined, mean, effects, combined[event_eta], subject_column, inputs)
        counted = linked.derive(COUNTED, subjects.previous_rows(linked, subject_column)[0], reported=False)
        likelihood = _likelihood(linked)
        return parameters_before_effects(replaced(linked, likelihood, subjects.only_where(likelihood, counted.expr)))

    return extended(base, f"with {survival_model.name}", add_survival, untyped_columns(survival_model))


def _likelihood(model: Model) -> CensoredTime:
    return next(s for s in model.declaration.statements if isinstance(s, CensoredTime))


def _linear_predictor(model: Model) -> Term | None:
    """Of the repeated measurements, if they have a link."""
    name = formula_name(model.declaration, "eta")
    return model[name] if model.declaration.variable(name) else None


def _outcome_mean_and_sd(model: Model, inputs: Inputs | None) -> tuple[float, float]:
    """Of the outcome, on the scale of its predictor. Under a link that scale has no unit."""
    draw = outcomes.response(model.declaration)
    has_link = _linear_predictor(model) is not None
    if inputs is None or draw.distribution.family not in ("Normal", "StudentT") or has_link:
        return 0, 1
    values = inputs.values[draw.target.name]
    return float(f"{np.nanmean(values):.3g}"), float(np.nanstd(values)) or 1


def _link_to_random_effects(
    model: Model, mean: Term, effects: Sequence[Variable], eta: Term, subject: str, inputs: Inputs | None
) -> Model:
    """`eta` is the linear predictor of the event."""
    _, outcome_sd = _outcome_mean_and_sd(model, inputs)
    shift = as_term(0)
    predictor = written_out(model.declaration, mean.expr, {})
    for effect in effects:
        if ROW in (dims := effect.dims or ()):
            continue
        if dims[0] != subject or any(model.declaration.variable(dim) for dim in dims[1:]):
            raise InputError(f"{effect.name} has several values for one {subject}, so the hazard cannot share it.")
        prior = dist.Normal(
            mean=0, sd=round_up(PRIOR_SD * _largest_multiplier(model, effect.name, predictor, inputs) / outcome_sd)
        )
        taken = {variable.name for variable in model.declaration.variables}
        name = fresh(f"association_{effect.name.removeprefix('b_')}", taken)
        description = f"coefficient of {effect.name} for the event"
        association = model.parameter(name, prior, dims=dims[1:], description=description)
        shared = association * model[effect.name][model[subject]]
        shift += fn.sum(shared, dims[1:]) if dims[1:] else shared
    shifted = (eta + model.derive(f"{PREFIX}shared", shift, reported=False)).expr

    def change(expr: Expr) -> Expr:
        return transform(expr, lambda node: shifted if node == eta.expr else node)

    return Model.of(replace(model.declaration, statements=tuple(s.map(change) for s in model.declaration.statements)))


def _largest_multiplier(model: Model, effect: str, predictor: Expr, inputs: Inputs | None) -> float:
    """The size of what multiplies an effect, so that the prior for a slope follows the unit of time."""
    if inputs is None:
        return 1
    parts = linear_parts(
        predictor,
        lambda expr: names_read(expr) <= inputs.values.keys(),
        lambda expr: isinstance(expr, Ref) or effect not in names_read(expr),
    )
    columns = Variables(model, inputs, set())
    multipliers = (part.coefficient for part in parts or () if effect in names_read(part.atom) and not part.loops)
    return (
        max((float(abs(columns.values(row_term(multiplier), effect)).max()) for multiplier in multipliers), default=1)
        or 1
    )


def _link_to_current_value(model: Model, mean: Term, time: str, subject: str, inputs: Inputs | None) -> Model:
    declaration = model.declaration
    outcome_mean, outcome_sd = _outcome_mean_and_sd(model, inputs)
    if declaration.variable(ENTRY) or declaration.variable(UPPER):
        raise InputError("The current value needs exact or right-censored times, as in Surv(time, event).")
    read = names_read(written_out(declaration, mean.expr, {}))
    if time not in read or (inputs and time in inputs.labels):
        raise InputError(f"The current value needs a curve in {time}, which the model must use as a number.")
    if inputs:
        others = (name for name in subjects.columns(declaration) if name in read and name != time)
        reason = f"the current value is needed between the visits too. Write it as a function of {time} in the model"
        subjects.refuse_changes(others, subject, inputs, reason)
    prior = dist.Normal(mean=0, sd=round_up(PRIOR_SD / outcome_sd))
    description = "log hazard ratio for one unit of the current value"
    association = model.parameter("association", prior, description=description)
    model.derive("hazard_ratio_value", fn.exp(association), description="for one unit of the current value")

    likelihood = _likelihood(model)
    current_value = written_out(declaration, mean.expr, {time: Value()})
    linked = replace(
        likelihood,
        log_hazard_ratio=association.expr * (current_value - outcome_mean),
        follow_up=read_times(declaration, inputs).end if inputs else 1,
    )
    return replaced(model, likelihood, linked)
