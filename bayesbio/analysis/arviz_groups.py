"""The draws that ArviZ needs for predictive checks and for power-scaling, beyond those of the posterior."""

import numpy as np

from ..errors import InputError
from ..inference.posterior import Posterior
from ..inference.saving.datatree import MOST_LOG_LIKELIHOODS, CheckingDraws
from ..model.ir.statements import Draw, Factor
from ..numerics.arrays import Array
from .forecast.prediction import predict
from .updating.sensitivity import hierarchical_names, observation_count, observed_outcomes


def checking_draws(fit: Posterior) -> CheckingDraws:
    return CheckingDraws({}, {}) if fit.problem.bare else CheckingDraws(_replicates(fit), _log_prior(fit))


def _replicates(fit: Posterior) -> dict[str, Array]:
    """None, if the model's likelihood is one that nothing can be drawn from, or if they would be too many."""
    bound = fit.problem.bound
    outcomes = observed_outcomes(bound)
    if not outcomes or observation_count(bound) * fit.draws.count > MOST_LOG_LIKELIHOODS:
        return {}
    try:
        simulated = predict(fit).simulated
    except InputError:
        return {}
    if simulated.draws.count < fit.draws.count:
        return {}
    shape = (fit.settings.chains, fit.settings.draws, -1)
    return {name: simulated[name].reshape(shape)[..., ~np.isnan(values)] for name, values in outcomes.items()}


def _log_prior(fit: Posterior) -> dict[str, Array]:
    """The distribution of group effects is part of the model, so it is left out, as it is by `power_scaling`."""
    bound = fit.problem.bound
    priors = (s for s in bound.statements if isinstance(s, Draw | Factor) and not bound.is_likelihood(s))
    names = {s.target.name for s in priors} - hierarchical_names(bound)
    chunks = list(fit.draws.terms(likelihood=False, only=names))
    shape = (fit.settings.chains, fit.settings.draws, -1)
    return {name: np.concatenate([chunk[name] for chunk in chunks]).reshape(shape) for name in chunks[0]}
