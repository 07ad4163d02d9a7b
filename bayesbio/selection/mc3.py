"""Markov chain Monte Carlo model composition (MC3): a Metropolis sampler for when the models are too many to list."""

import numpy as np
from scipy.special import softmax

from ..inference.progress import Progress
from ..numerics.arrays import Array
from .marginal_likelihood import MarginalLikelihood
from .space import ModelProbabilities, ModelSpace, rank_models

CHAINS = 64  # they step together, so that their models are solved together
STORED_STATES = 250  # states of each chain, however long the run
SWAP_RATE = 0.3  # the proportion of proposals that swap two terms, which helps correlated terms to mix
LARGEST_ERROR = 0.0125  # of an inclusion probability
LARGEST_DRIFT = 5  # between the first and the second half of the run, in Monte Carlo errors
MOST_STEPS = 64_000
CACHE_SIZE = 500_000
RENORMALISED = 200  # the best models, whose visits are divided in proportion to their exact posterior weights


class Chains:
    def __init__(self, space: ModelSpace, marginal: MarginalLikelihood, rng: np.random.Generator) -> None:
        self.space = space
        self.marginal = marginal
        self.rng = rng
        self.free = space.free
        self.cache: dict[bytes, float] = {}
        # The starting models are overdispersed, from no candidates to as many as the rows can support.
        start_rates = np.linspace(
            0, min(1, len(marginal.design.y) / 4 / len(marginal.design.columns), 30 / len(self.free)), CHAINS
        )
        self.models = space.kept | (rng.random((CHAINS, len(space.kept))) < start_rates[:, None])
        self.models &= ~space.heredity_violations(self.models)
        self.models[~np.isfinite(self.log_posterior(self.models))] = space.kept
        self.current_logs = self.log_posterior(self.models)
        rank_models(self.current_logs)

    def log_posterior(self, models: Array) -> Array:
        if len(self.cache) > CACHE_SIZE:
            self.cache.clear()
        keys = [row.tobytes() for row in np.packbits(models, axis=1)]
        if new := {key: row_number for row_number, key in enumerate(keys) if key not in self.cache}:
            logs = self.space.log_posterior(models[list(new.values())], self.marginal)
            self.cache |= zip(new, logs.tolist(), strict=True)
        return np.array([self.cache[key] for key in keys])

    def step(self) -> None:
        """Both kinds of proposal are symmetric. A swap with no term to drop or none to add changes nothing."""
        included = self.models[:, self.free]
        chains = np.arange(CHAINS)
        priorities = self.rng.random((CHAINS, len(self.free))) + 1
        swap = self.rng.random(CHAINS) < SWAP_RATE
        first = np.where(swap, (priorities * included).argmax(axis=1), priorities.argmax(axis=1))
        second = (priorities * ~included).argmax(axis=1)
        can_swap = included.any(axis=1) & ~included.all(axis=1)
        proposed = self.models.copy()
        proposed[chains, self.free[first]] ^= ~swap | can_swap
        proposed[chains, self.free[second]] ^= swap & can_swap
        proposed_logs = self.log_posterior(proposed)
        accepted = proposed_logs - self.current_logs > -self.rng.exponential(size=CHAINS)
        self.models[accepted] = proposed[accepted]
        self.current_logs[accepted] = proposed_logs[accepted]

    def run(self, steps: int, progress: Progress) -> tuple[Array, Array]:
        """Evenly spaced states and their log posteriors, by state and chain."""
        models = []
        logs = []
        for done in range(STORED_STATES):
            for _ in range(steps // STORED_STATES):
                self.step()
            models.append(self.models.copy())
            logs.append(self.current_logs.copy())
            progress.advance(done + 1, STORED_STATES)
        return np.array(models), np.array(logs)


def sample_models(
    space: ModelSpace, marginal: MarginalLikelihood, rng: np.random.Generator, progress: Progress
) -> tuple[ModelProbabilities, int, str]:
    """The models, the steps of each chain, and why they cannot be trusted if they cannot.

    The run doubles until the Monte Carlo errors are small and nothing drifts. Its first third is the burn-in.
    """
    chains = Chains(space, marginal, rng)
    steps = STORED_STATES * -(-len(space.free) // 16) * 2
    chains.run(steps // 2, progress)
    models, logs = chains.run(steps, progress)
    while (problem := _convergence_problem(models, marginal.design.terms)) and steps < MOST_STEPS:
        later = chains.run(steps, progress)
        models, logs = (np.concatenate([old[1::2], new[1::2]]) for old, new in zip((models, logs), later, strict=True))
        steps *= 2
    distinct, first, visits = np.unique(models.reshape(logs.size, -1), axis=0, return_index=True, return_counts=True)
    order = rank_models(logs.ravel()[first])
    logs = logs.ravel()[first][order]
    probabilities = visits[order] / visits.sum()
    probabilities[:RENORMALISED] = probabilities[:RENORMALISED].sum() * softmax(logs[:RENORMALISED])
    return (
        ModelProbabilities(distinct[order], probabilities, logs, _standard_errors(models.mean(axis=0))),
        steps,
        problem,
    )


def _standard_errors(means: Array) -> Array:
    """The chains are independent, so their spread gives the error whatever their autocorrelation."""
    return np.asarray(means.std(axis=0, ddof=1) / np.sqrt(CHAINS))


def _convergence_problem(models: Array, terms: tuple[str, ...]) -> str:
    errors = _standard_errors(models.mean(axis=0))
    if errors.max() > LARGEST_ERROR:
        return f"The chains disagree about {terms[errors.argmax()]}: its Monte Carlo error is {errors.max():.3f}."
    change = models[STORED_STATES // 2 :].mean(axis=0) - models[: STORED_STATES // 2].mean(axis=0)
    if (drifting := abs(change.mean(axis=0)) > LARGEST_DRIFT * _standard_errors(change) + LARGEST_ERROR).any():
        return f"The inclusion probability of {terms[drifting.argmax()]} is still drifting."
    return ""
