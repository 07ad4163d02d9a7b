"""The marginal likelihood, by the bridge sampling of Meng and Wong (1996) with a normal proposal."""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.quantities import Draws
from ...model.evaluation.run import chunks, dimension, free_values, run
from ...model.ir.statements import Draw, Factor
from ...model.tables.densities import is_proper
from ...numerics.arrays import Array
from ..event_times import cox_increments
from ..monte_carlo import effective_size
from .marginalised import Marginalised
from .points import log_sum_exp, subset

MOST_TERMS, LEAST_DRAWS = 30_000_000, 100
DRAWS_FOR_EACH_PARAMETER = 10  # with fewer, the proposal has no correlations
LARGEST_ERROR = 0.3  # beyond this the error estimate is itself unreliable


@dataclass(frozen=True)
class MarginalLikelihood:
    """The probability of the data under a model and its prior, as `fit.marginal_likelihood` returns it.

    The difference between the `log` of two models of the same data is their log Bayes factor.

    Attributes
    ----------
    log : float
        The natural logarithm of the marginal likelihood.
    error : float
        The Monte Carlo standard error of `log`. It is 0 if the value is exact.
    method : str
        "exact" or "bridge sampling".
    caveat : str
        A warning that belongs beside the result. It is usually empty.

    Examples
    --------
    Under a flat prior, each of the 100 possible counts among 99 patients has the probability 0.01.

    >>> fit = bb.fit("stroke", prior="flat", values={"events": 8, "n": 99}, progress=False)
    >>> result = fit.marginal_likelihood()
    >>> round(result.log, 3), result.method
    (-4.605, 'exact')
    """

    log: float
    error: float
    method: str
    caveat: str = ""


def refuse_unnormalised(fit: Posterior) -> None:
    bound = fit.problem.bound
    for s in bound.statements:
        improper = isinstance(s, Draw) and bound.is_parameter(s) and not is_proper(s.distribution)
        if improper and s.target.name in cox_increments(bound.declaration):
            continue  # all Cox models of the same times share the prior of the increments, so its constant cancels
        if improper or (isinstance(s, Factor) and not s.likelihood):
            raise InputError(f"The prior of {s.target.name} is improper, or has no known normalising constant.")


def marginal_likelihood(model: Marginalised) -> MarginalLikelihood:
    """The exact value where the fit has one, and otherwise the bridge sampling estimate."""
    refuse_unnormalised(model.fit)
    exact = model.fit.exact.log_marginal_likelihood
    return bridge(model) if exact is None else MarginalLikelihood(exact, 0, "exact")


def bridge(model: Marginalised) -> MarginalLikelihood:
    """The first half of each chain shapes the proposal, and the second half is bridged to it."""
    fit = model.fit
    program = model.prior
    if not program.parameters:
        return MarginalLikelihood(float(model.log_likelihood(Draws(model.bound, {}, 1))[0]), 0, "exact")
    chains = fit.settings.chains
    length = fit.settings.draws
    early, late = np.array_split(np.arange(chains * length).reshape(chains, length), 2, axis=1)
    draws_per_chain = min(late.shape[1], max(LEAST_DRAWS, MOST_TERMS // model.cost) // chains + 1)
    if chains * draws_per_chain < LEAST_DRAWS:
        raise InputError(f"Bridge sampling needs at least {2 * LEAST_DRAWS} draws.")
    late = late[:, np.linspace(0, late.shape[1] - 1, draws_per_chain).astype(int)]
    proposal_sample, held_out = (_free(model, subset(fit.draws, rows.ravel())) for rows in (early, late))
    if not (np.isfinite(proposal_sample).all() and np.isfinite(held_out).all() and proposal_sample.std(axis=0).all()):
        raise InputError("Some draws lie on the edge of a parameter's range, or never moved.")
    centre = proposal_sample.mean(axis=0)
    spread = proposal_sample.std(axis=0)
    dense = len(proposal_sample) >= DRAWS_FOR_EACH_PARAMETER * dimension(program)
    root = np.linalg.cholesky(np.atleast_2d(np.corrcoef(proposal_sample.T))) if dense else None
    noise = fit.settings.rng("bridge").standard_normal(held_out.shape)
    standard = (held_out - centre) / spread
    standard = standard if root is None else np.linalg.solve(root, standard.T).T
    proposed = centre + spread * (noise if root is None else noise @ root.T)
    constant = np.log(spread * math.sqrt(2 * math.pi) * (1 if root is None else np.diag(root))).sum()
    posterior_log_ratios, proposal_log_ratios = (
        _log_joint(model, free) + (z**2).sum(axis=1) / 2 + constant
        for free, z in ((held_out, standard), (proposed, noise))
    )
    estimate = _iterate(posterior_log_ratios, proposal_log_ratios, fit)
    if not estimate.error <= LARGEST_ERROR:
        raise InputError(
            f"Bridge sampling over {dimension(program)} parameters is too uncertain. More draws may make it possible."
        )
    return estimate


def _free(model: Marginalised, draws: Draws) -> Array:
    state = model.placed(draws).state
    program = model.prior
    return free_values(program, {p.name: state[p.name].reshape(-1, *program.shape(p.name)) for p in program.parameters})


def _log_joint(model: Marginalised, free: Array) -> Array:
    log_densities = []
    for part in chunks(model.prior, len(free)):
        batch_run = run(model.prior, free=free[part])
        state = {
            step.name: batch_run.variables[step.name].reshape(batch_run.batch, -1) for step in model.prior.parameters
        }
        log_densities.append(
            batch_run.log_density
            + batch_run.log_jacobian
            + model.log_likelihood(Draws(model.bound, state, batch_run.batch))
        )
    return np.asarray(np.nan_to_num(np.concatenate(log_densities), nan=-np.inf, neginf=-np.inf))


def _iterate(posterior_log_ratios: Array, proposal_log_ratios: Array, fit: Posterior) -> MarginalLikelihood:
    """From log ratios of the two densities at equally many draws of each. The error is Frühwirth-Schnatter's (2004)."""
    estimate = float(np.median(posterior_log_ratios))
    for _ in range(1000):
        above = proposal_log_ratios - np.logaddexp(proposal_log_ratios, estimate)
        below = -np.logaddexp(posterior_log_ratios, estimate)
        previous = estimate
        estimate = float(log_sum_exp(above) - log_sum_exp(below))
        if not abs(estimate - previous) > 1e-10:
            break
    with np.errstate(all="ignore"):
        top, bottom = (np.exp(logs - logs.max()) for logs in (above, below))
        squared = top.var() / top.mean() ** 2 / len(top) + bottom.var() / bottom.mean() ** 2 / effective_size(
            fit, bottom
        )
    return MarginalLikelihood(estimate, math.sqrt(squared), "bridge sampling")
