"""The prior over subsets of the terms, and the posterior where every subset can be visited."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaln, softmax

from ..errors import InputError
from ..numerics.arrays import Array
from .evidence import Evidence


@dataclass(frozen=True, eq=False)
class Space:
    """A model is a row of flags, one for each term."""

    kept: Array  # the terms of every model
    needs: Array  # whether the row's term may be present only with the column's
    inclusion: float | tuple[float, float]  # each candidate's probability, or the parameters of its beta prior

    @property
    def free(self) -> Array:
        return np.flatnonzero(~self.kept)

    def orphans(self, models: Array) -> Array:
        """The terms that are present without something that they need."""
        return models & (~models @ self.needs.T) if self.needs.any() else np.zeros_like(models)

    def log_prior(self, models: Array) -> Array:
        """Up to a constant."""
        present = models.sum(axis=1) - self.kept.sum()
        if isinstance(self.inclusion, tuple):
            logs = betaln(self.inclusion[0] + present, self.inclusion[1] + len(self.free) - present)
        else:
            logs = present * np.log(self.inclusion / (1 - self.inclusion))
        return np.where(self.orphans(models).any(axis=1), -np.inf, logs)

    def log_posterior(self, models: Array, evidence: Evidence) -> Array:
        logs = self.log_prior(models)
        allowed = np.isfinite(logs)
        logs[allowed] += evidence.log_evidence(models[allowed])
        return logs


@dataclass(frozen=True, eq=False)
class Weighted:
    """Models, the best first."""

    models: Array
    probabilities: Array
    log_posterior: Array | None  # up to a constant. An engine's draws do not give it
    errors: Array | None = None  # the Monte Carlo error of each term's inclusion probability

    @property
    def inclusion(self) -> Array:
        return np.asarray((self.probabilities @ self.models).clip(0, 1))

    def in_window(self, ratio: float | None, razor: bool, most: int | None) -> "Weighted":
        """Occam's window: the models within `ratio` of the best and, with `razor`, better than all their submodels."""
        assert self.log_posterior is not None
        count = (self.log_posterior >= self.log_posterior[0] - np.log(ratio or np.inf)).sum()
        models, kept = self.models[:count], list[int]()
        for place in range(count) if razor else ():
            if (models[kept] & ~models[place]).any(axis=1).all():
                kept.append(place)
        chosen = (np.array(kept) if razor else np.arange(count))[:most]
        logs = self.log_posterior[chosen]
        return replace(self, models=models[chosen], probabilities=softmax(logs), log_posterior=logs, errors=None)


def ranked(logs: Array) -> Array:
    """The places of the possible models, the best first."""
    if not (count := np.isfinite(logs).sum()):
        raise InputError("No model can be fitted: the terms that are kept repeat each other, or outnumber the rows.")
    return np.argsort(-logs, kind="stable")[:count]


def enumerated(space: Space, evidence: Evidence) -> Weighted:
    models = np.tile(space.kept, (2 ** len(space.free), 1))
    for bit, term in enumerate(space.free):
        models[:, term] = np.arange(len(models)) >> bit & 1
    order = ranked(logs := space.log_posterior(models, evidence))
    return Weighted(models[order], softmax(logs[order]), logs[order])
