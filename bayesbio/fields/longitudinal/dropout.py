"""The selection model of Diggle & Kenward (1994): drop-out depends on the outcome, whether observed or not."""

from numbers import Real

import numpy as np

from ...analysis.effects.outcomes import DROPPED
from ...errors import InputError
from ...frontends.formulas import formula
from ...frontends.formulas.defaults import round_up
from ...model.builder import dist
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.inputs import Inputs
from .. import outcomes
from ..composing import formula_name, has_vague_priors, untyped_columns
from . import subjects
from .extending import checked_model, extended, joined, parameters_before_effects, replaced, resolved

PREFIX = "dropout_"
PRIOR_SD = 2  # of the default priors: the change in the log odds for one SD of the outcome

type Dependence = float | Dist | None  # known; a prior; or the default prior


def with_dropout(
    model: str | Model,
    time: str,
    *,
    subject: str | None = None,
    previous: Dependence = None,
    current: Dependence = None,
    given: str = "1",
) -> Model:
    """Return the selection model of Diggle and Kenward, in which drop-out may depend on the outcome.

    The log odds of leaving before a visit are linear in the previous outcome, the current one and the terms `given`.
    The model is fitted to a table from `planned_visits`.

    Parameters
    ----------
    model : str or Model
        A formula, or a model from a formula or Python, for a table with one row for each measurement.
    time : str
        The column that holds the time of each measurement.
    subject : str, optional
        The column that labels the subjects. The default is the one grouping factor that has random effects.
    previous : float or Dist, optional
        The coefficient of the previous outcome: a fixed number or a prior. The default is a weak normal prior.
    current : float or Dist, optional
        The same for the current outcome, which is not observed in those who leave. 0 means missing at random. The data
        say little about this coefficient, so try several fixed values as a sensitivity analysis.
    given : str
        Further terms of the log odds, such as "arm + week".

    Returns
    -------
    Model
        The names of the new parameters begin with `dropout_`.

    Examples
    --------
    >>> from bayesbio.fields import longitudinal
    >>> model = longitudinal.with_dropout("score ~ week + (1 | patient)", "week", given="arm")
    >>> [v.name for v in model.declaration.variables if v.role == "parameter" and v.name.startswith("dropout")]
    ['dropout_intercept', 'dropout_beta_arm', 'dropout_previous', 'dropout_current']
    """
    base = checked_model(model)
    dropout_model = formula(f"{DROPPED} ~ {given}", family="binomial", vague=has_vague_priors(base))
    subject_column = subjects.subject_of(base.declaration, subject)

    def add_dropout(combined: Model, inputs: Inputs | None) -> Model:
        draw = outcomes.response(combined.declaration)
        name = draw.target.name
        if draw.distribution.family in ("Poisson", "NegativeBinomial") and current != 0:
            raise InputError(
                f"Drop-out cannot depend on the unobserved {name}, which is an unbounded count. Say current=0."
            )
        if dropout_model.declaration.variable(name):
            raise InputError(f"{name} enters through previous= and current=, so it cannot be among the terms given.")
        outcome_mean, outcome_sd = 0.0, 1.0
        if inputs:
            _check_dropout_column(name, subject_column, time, inputs)
            outcome_mean, outcome_sd = (
                float(np.nanmean(inputs.values[name])),
                float(np.nanstd(inputs.values[name])) or 1,
            )
        _, previous_row = subjects.previous_rows(combined, subject_column, subjects.time_term(combined, time, inputs))
        combined = joined(combined, resolved(dropout_model, inputs), PREFIX, lambda variable: variable == DROPPED)
        # Centred, so that the intercept is that of an average outcome.
        centred = combined[name] - float(f"{outcome_mean:.3g}")
        default_prior = dist.Normal(mean=0, sd=round_up(PRIOR_SD / outcome_sd))
        shift = _slope(combined, "previous", previous, default_prior, f"the previous {name}") * centred[previous_row]
        if current != 0:
            shift += _slope(combined, "current", current, default_prior, f"the current {name}") * centred
        eta, mu = (PREFIX + formula_name(dropout_model.declaration, role) for role in ("eta", "mu"))
        combined = combined.with_likelihood({DROPPED: dist.Bernoulli(logit=combined[eta] + shift)}).without(mu)
        return parameters_before_effects(replaced(combined, draw, draw))  # the response stays the last outcome

    return extended(base, "with drop-out", add_dropout, untyped_columns(dropout_model))


def _slope(model: Model, name: str, given: Dependence, default: Dist, covariate: str) -> Term:
    if given is None or isinstance(given, Dist):
        return model.parameter(
            PREFIX + name, given or default, description=f"log odds of drop-out, per unit of {covariate}"
        )
    if not (isinstance(given, Real) and np.isfinite(given)):
        raise InputError(f"{name} is a number or a prior, not {given!r}.")
    return as_term(given)


def _check_dropout_column(outcome: str, subject: str, time: str, inputs: Inputs) -> None:
    pairs = subjects.in_sequence(subject, time, inputs)
    dropped = inputs.values[DROPPED]
    missing = np.isnan(inputs.values[outcome])
    at_risk = np.zeros(len(dropped), bool)
    at_risk[pairs.later] = dropped[pairs.earlier] != 1
    advice = "longitudinal.planned_visits makes such a table."
    if not (dropped == 1).any():
        raise InputError(f"No row has {DROPPED} = 1, so no {subject} is seen to leave. {advice}")
    if (bad := (dropped == 1) & ~missing).any():
        raise InputError(f"Row {bad.argmax() + 1} has {DROPPED} = 1, but its {outcome} was measured. {advice}")
    if (bad := ~np.isnan(dropped) & ~at_risk).any():
        raise InputError(
            f"{DROPPED} must be empty in row {bad.argmax() + 1}: a first visit, or after leaving. {advice}"
        )
