"""Whether a prior that the user never chose affects a result. It needs no further fit, and no likelihood.

If a prior is raised to the power a, the derivative of the posterior mean of any quantity at a = 1 is the posterior
covariance of that quantity with the log prior (Giordano, Broderick and Jordan 2018). That is about how far the mean
would move back if the prior were flat.
"""

import math

import numpy as np

from ...compiler.structure.roles import NUISANCE, annotations
from ...inference.posterior import Posterior
from ...model.ir.statements import Draw
from ...numerics.convergence import normal_scores
from .sensitivity import hierarchical_names

SHIFT = 0.2  # posterior SDs
NARROWING = 0.1  # of the posterior SD
CHANCE = 4  # Monte Carlo standard errors
NEARLY_FLAT = 0.02  # the posterior SD of a log prior whose covariance with anything is too small to matter
MOST_ELEMENTS = 200


def influential_defaults(fit: Posterior) -> dict[str, str]:
    """The elements that the default priors move or narrow, each with the parameter whose prior does so most."""
    bound = fit.problem.bound
    defaults = {s.target.name for s in bound.statements if isinstance(s, Draw) and s.default}
    if not defaults or fit.problem.prior_only or not (defaults := defaults - hierarchical_names(bound)):
        return {}
    chunks = list(fit.draws.terms(likelihood=False, only=defaults))
    priors = {name: np.concatenate([chunk[name].sum(axis=1) for chunk in chunks]) for name in chunks[0]}
    priors = {name: values - values.mean() for name, values in priors.items() if np.isfinite(values).all()}
    log_priors = np.array(list(priors.values())).reshape(len(priors), fit.draws.count)
    spread = float(log_priors.sum(axis=0).std())
    if spread < NEARLY_FLAT:
        return {}
    error = CHANCE * spread / math.sqrt(fit.verdict.ess_bulk or fit.draws.count)
    roles = {name: about.role for name, about in annotations(bound).items()}
    names = [name for name in fit.shown_names if roles[name] not in (*NUISANCE, "ratio")]
    influential: dict[str, str] = {}
    for name, values in fit.draws.each_shown([name for name in names if len(fit.keys(name)) <= MOST_ELEMENTS]):
        # A derived ratio gets the verdict of its logarithm, and not that of its few largest draws.
        scores = values.T if name in fit.state else normal_scores(values.T[:, None, :])[:, 0]
        with np.errstate(all="ignore"):
            scores = (scores - scores.mean(axis=1, keepdims=True)) / scores.std(axis=1, keepdims=True)
        shifts = scores @ log_priors.T / fit.draws.count
        narrowings = scores**2 @ log_priors.T / fit.draws.count / 2
        for key, shift, narrowing in zip(fit.keys(name), shifts, narrowings, strict=True):
            for parts, least in ((shift, SHIFT), (narrowing, NARROWING)):
                if abs(parts.sum()) > max(least, error):
                    influential.setdefault(key, list(priors)[int(abs(parts).argmax())])
    return influential
