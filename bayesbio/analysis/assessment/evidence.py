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
from ..monte_carlo import effective_size
from .marginalised import Marginalised
from .points import log_sum_exp, subset

MOST_TERMS, LEAST_DRAWS = 30_000_000, 100
DRAWS_FOR_EACH_PARAMETER = 10  # with fewer, the proposal has no correlations
LARGEST_ERROR = 0.3  # beyond this the error estimate is itself unreliable


@dataclass(frozen=True)
class Evidence:
    log: float  # of the marginal likelihood
    error: float  # its Monte Carlo standard error
    method: str
    caveat: str = ""


def refuse_unnormalised(fit: Posterior) -> None:
    bound = fit.problem.bound
    for s in bound.statements:
        improper = isinstance(s, Draw) and bound.is_parameter(s) and not is_proper(s.distribution)
        if improper and "Surv.jumps" in bound.constants and bound.dims(s.target.name) == bound.dims("Surv.jumps"):
            continue  # all Cox models of the same times share the prior of the increments, so its constant cancels
        if improper or (isinstance(s, Factor) and not s.likelihood):
            raise InputError(f"The prior of {s.target.name} is improper, or has no known normalising constant.")


def evidence(model: Marginalised) -> Evidence:
    refuse_unnormalised(model.fit)
    exact = model.fit.exact.log_marginal_likelihood
    return bridge(model) if exact is None else Evidence(exact, 0, "exact")


def bridge(model: Marginalised) -> Evidence:
    """The first half of each chain shapes the proposal, and the second half is bridged to it."""
    fit, program = model.fit, model.prior
    if not program.parameters:
        return Evidence(float(model.log_likelihood(Draws(model.bound, {}, 1))[0]), 0, "exact")
    chains, length = fit.settings.chains, fit.settings.draws
    early, late = np.array_split(np.arange(chains * length).reshape(chains, length), 2, axis=1)
    each = min(late.shape[1], max(LEAST_DRAWS, MOST_TERMS // model.cost) // chains + 1)
    if chains * each < LEAST_DRAWS:
        raise InputError(f"Bridge sampling needs at least {2 * LEAST_DRAWS} draws.")
    late = late[:, np.linspace(0, late.shape[1] - 1, each).astype(int)]
    shaping, held = (_free(model, subset(fit.draws, rows.ravel())) for rows in (early, late))
    if not (np.isfinite(shaping).all() and np.isfinite(held).all() and shaping.std(axis=0).all()):
        raise InputError("Some draws lie on the edge of a parameter's range, or never moved.")
    centre, spread = shaping.mean(axis=0), shaping.std(axis=0)
    dense = len(shaping) >= DRAWS_FOR_EACH_PARAMETER * dimension(program)
    root = np.linalg.cholesky(np.atleast_2d(np.corrcoef(shaping.T))) if dense else None
    noise = fit.settings.rng("bridge").standard_normal(held.shape)
    standard = (held - centre) / spread
    standard = standard if root is None else np.linalg.solve(root, standard.T).T
    proposed = centre + spread * (noise if root is None else noise @ root.T)
    constant = np.log(spread * math.sqrt(2 * math.pi) * (1 if root is None else np.diag(root))).sum()
    ours, theirs = (
        _log_joint(model, free) + (z**2).sum(axis=1) / 2 + constant for free, z in ((held, standard), (proposed, noise))
    )
    found = _iterate(ours, theirs, fit)
    if not found.error <= LARGEST_ERROR:
        raise InputError(
            f"Bridge sampling over {dimension(program)} parameters is too uncertain. More draws may make it possible."
        )
    return found


def _free(model: Marginalised, draws: Draws) -> Array:
    state, program = model.placed(draws).state, model.prior
    return free_values(program, {p.name: state[p.name].reshape(-1, *program.shape(p.name)) for p in program.parameters})


def _log_joint(model: Marginalised, free: Array) -> Array:
    found = []
    for part in chunks(model.prior, len(free)):
        each = run(model.prior, free=free[part])
        state = {step.name: each.variables[step.name].reshape(each.batch, -1) for step in model.prior.parameters}
        found.append(each.log_density + each.log_jacobian + model.log_likelihood(Draws(model.bound, state, each.batch)))
    return np.asarray(np.nan_to_num(np.concatenate(found), nan=-np.inf, neginf=-np.inf))


def _iterate(ours: Array, theirs: Array, fit: Posterior) -> Evidence:
    """From log ratios of the two densities at equally many draws of each. The error is Frühwirth-Schnatter's (2004)."""
    estimate = float(np.median(ours))
    for _ in range(1000):
        above, below = theirs - np.logaddexp(theirs, estimate), -np.logaddexp(ours, estimate)
        previous, estimate = estimate, float(log_sum_exp(above) - log_sum_exp(below))
        if not abs(estimate - previous) > 1e-10:
            break
    with np.errstate(all="ignore"):
        top, bottom = (np.exp(logs - logs.max()) for logs in (above, below))
        squared = top.var() / top.mean() ** 2 / len(top) + bottom.var() / bottom.mean() ** 2 / effective_size(
            fit, bottom
        )
    return Evidence(estimate, math.sqrt(squared), "bridge sampling")
