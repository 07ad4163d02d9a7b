"""MC3: a Metropolis walk over the subsets, for when there are too many to visit."""

import numpy as np
from scipy.special import softmax

from ..inference.progress import Progress
from ..numerics.arrays import Array
from .evidence import Evidence
from .space import Space, Weighted, ranked

CHAINS = 64  # they step together, so that their models are solved together
KEPT = 250  # states of each chain, however long the run
SWAPS = 0.3  # the share of proposals that exchange two terms, which is how correlated ones take turns
LARGEST_ERROR = 0.0125  # of an inclusion probability
LARGEST_DRIFT = 5  # between the first and the second half of the run, in Monte Carlo errors
MOST_STEPS = 64_000
MOST_REMEMBERED = 500_000
BEST = 200  # models that share their visits in proportion to their known weights


class Walk:
    def __init__(self, space: Space, evidence: Evidence, rng: np.random.Generator) -> None:
        self.space, self.evidence, self.rng, self.free = space, evidence, rng, space.free
        self.known: dict[bytes, float] = {}
        # Chains start apart, with from none of the candidates to as many as the rows can bear.
        shares = np.linspace(
            0, min(1, len(evidence.design.y) / 4 / len(evidence.design.columns), 30 / len(self.free)), CHAINS
        )
        self.models = space.kept | (rng.random((CHAINS, len(space.kept))) < shares[:, None])
        self.models &= ~space.orphans(self.models)
        self.models[~np.isfinite(self.logs_of(self.models))] = space.kept
        self.logs = self.logs_of(self.models)
        ranked(self.logs)

    def logs_of(self, models: Array) -> Array:
        if len(self.known) > MOST_REMEMBERED:
            self.known.clear()
        keys = [row.tobytes() for row in np.packbits(models, axis=1)]
        if new := {key: place for place, key in enumerate(keys) if key not in self.known}:
            logs = self.space.log_posterior(models[list(new.values())], self.evidence)
            self.known |= zip(new, logs.tolist(), strict=True)
        return np.array([self.known[key] for key in keys])

    def step(self) -> None:
        """Both kinds of proposal are symmetric. An exchange with nothing to give or take stays where it is."""
        own, chains, marks = self.models[:, self.free], np.arange(CHAINS), self.rng.random((CHAINS, len(self.free))) + 1
        exchange = self.rng.random(CHAINS) < SWAPS
        first = np.where(exchange, (marks * own).argmax(axis=1), marks.argmax(axis=1))
        second, possible = (marks * ~own).argmax(axis=1), own.any(axis=1) & ~own.all(axis=1)
        proposed = self.models.copy()
        proposed[chains, self.free[first]] ^= ~exchange | possible
        proposed[chains, self.free[second]] ^= exchange & possible
        logs = self.logs_of(proposed)
        accepted = logs - self.logs > -self.rng.exponential(size=CHAINS)
        self.models[accepted], self.logs[accepted] = proposed[accepted], logs[accepted]

    def run(self, steps: int, progress: Progress) -> tuple[Array, Array]:
        """Evenly spaced states and their log posteriors, by state and chain."""
        models, logs = [], []
        for done in range(KEPT):
            for _ in range(steps // KEPT):
                self.step()
            models.append(self.models.copy())
            logs.append(self.logs.copy())
            progress.advance(done + 1, KEPT)
        return np.array(models), np.array(logs)


def walked(space: Space, evidence: Evidence, rng: np.random.Generator, progress: Progress) -> tuple[Weighted, int, str]:
    """The models, the steps of each chain, and why they cannot be trusted if they cannot.

    The run doubles until it is precise and steady. Its first third is the burn-in.
    """
    walk, steps = Walk(space, evidence, rng), KEPT * -(-len(space.free) // 16) * 2
    walk.run(steps // 2, progress)
    models, logs = walk.run(steps, progress)
    while (doubt := _doubt(models, evidence.design.terms)) and steps < MOST_STEPS:
        later = walk.run(steps, progress)
        models, logs = (np.concatenate([old[1::2], new[1::2]]) for old, new in zip((models, logs), later, strict=True))
        steps *= 2
    distinct, first, visits = np.unique(models.reshape(logs.size, -1), axis=0, return_index=True, return_counts=True)
    order = ranked(logs.ravel()[first])
    logs, shares = logs.ravel()[first][order], visits[order] / visits.sum()
    shares[:BEST] = shares[:BEST].sum() * softmax(logs[:BEST])
    return Weighted(distinct[order], shares, logs, _errors(models.mean(axis=0))), steps, doubt


def _errors(means: Array) -> Array:
    """The chains are independent, so their spread gives the error whatever their autocorrelation."""
    return np.asarray(means.std(axis=0, ddof=1) / np.sqrt(CHAINS))


def _doubt(models: Array, terms: tuple[str, ...]) -> str:
    errors = _errors(models.mean(axis=0))
    if errors.max() > LARGEST_ERROR:
        return f"The chains disagree about {terms[errors.argmax()]}: its Monte Carlo error is {errors.max():.3f}."
    change = models[KEPT // 2 :].mean(axis=0) - models[: KEPT // 2].mean(axis=0)
    if (drift := abs(change.mean(axis=0)) > LARGEST_DRIFT * _errors(change) + LARGEST_ERROR).any():
        return f"The inclusion probability of {terms[drift.argmax()]} is still drifting."
    return ""
