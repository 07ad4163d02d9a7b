"""The selection model of Diggle & Kenward (1994): the chance of leaving depends on the outcome, seen or not."""

from numbers import Real

import numpy as np

from ...errors import InputError
from ...frontends.formulas import formula
from ...frontends.formulas.defaults import round_up
from ...model.builder import dist
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.inputs import Inputs
from .. import outcomes
from ..composing import undecided_in
from ..outcomes import DROPOUT_ETA, DROPPED
from . import subjects
from .extending import as_model, extended, few_first, joined, replaced, settled

PREFIX = "dropout_"
WIDTH = 2  # of the default priors: the change in the log odds for one SD of the outcome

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
    base, leaving = as_model(model), formula(f"{DROPPED} ~ {given}", family="binomial")
    who = subjects.subject_of(base.declaration, subject)

    def change(own: Model, inputs: Inputs | None) -> Model:
        draw, centre, spread = outcomes.response(own.declaration), 0.0, 1.0
        name = draw.target.name
        if draw.distribution.family in ("Poisson", "NegativeBinomial") and current != 0:
            raise InputError(
                f"Drop-out cannot depend on the unseen {name}, which is an unbounded count. Say current=0."
            )
        if leaving.declaration.variable(name):
            raise InputError(f"{name} enters through previous= and current=, so it cannot be among the terms given.")
        if inputs:
            _check(name, who, time, inputs)
            centre, spread = float(np.nanmean(inputs.values[name])), float(np.nanstd(inputs.values[name])) or 1
        _, before = subjects.previous_rows(own, who, subjects.time_term(own, time, inputs))
        own = joined(own, settled(leaving, inputs), PREFIX, lambda each: each == DROPPED)
        # Centred, so that the intercept is that of an average outcome.
        gap, weak = own[name] - float(f"{centre:.3g}"), dist.Normal(mean=0, sd=round_up(WIDTH / spread))
        shift = _slope(own, "previous", previous, weak, f"the last {name}") * gap[before]
        if current != 0:
            shift += _slope(own, "current", current, weak, f"the {name} that is due") * gap
        own = own.with_likelihood({DROPPED: dist.Bernoulli(logit=own[DROPOUT_ETA] + shift)}).without(f"{PREFIX}mu")
        return few_first(replaced(own, draw, draw))  # the response stays the last outcome

    return extended(base, "with drop-out", change, undecided_in(leaving))


def _slope(model: Model, name: str, given: Dependence, default: Dist, of: str) -> Term:
    if given is None or isinstance(given, Dist):
        return model.parameter(PREFIX + name, given or default, description=f"log odds of leaving, per unit of {of}")
    if not (isinstance(given, Real) and np.isfinite(given)):
        raise InputError(f"{name} is a number or a prior, not {given!r}.")
    return as_term(given)


def _check(outcome: str, subject: str, time: str, inputs: Inputs) -> None:
    pairs, dropped = subjects.in_sequence(subject, time, inputs), inputs.values[DROPPED]
    missing, at_risk = np.isnan(inputs.values[outcome]), np.zeros(len(dropped), bool)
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
