"""The prior over subsets of the terms, and the posterior where every subset can be visited."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ..compiler.conjugacy.pairs import BetaBinomial
from ..errors import InputError
from ..numerics.arrays import Array
from .marginal_likelihood import MarginalLikelihood


@dataclass(frozen=True, eq=False)
class ModelSpace:
    """The model space and its prior. A model is a row of inclusion indicators, one for each term."""

    kept: Array  # the terms of every model
    needs: Array  # [i, j] is true if term i may be present only together with term j
    inclusion: float | tuple[float, float]  # each candidate's probability, or the parameters of its beta prior

    @property
    def free(self) -> Array:
        return np.flatnonzero(~self.kept)

    def heredity_violations(self, models: Array) -> Array:
        """The terms that break heredity, because they are present without a term that they need."""
        return models & (~models @ self.needs.T) if self.needs.any() else np.zeros_like(models)

    def log_prior(self, models: Array) -> Array:
        """Up to a constant."""
        present = models.sum(axis=1) - self.kept.sum()
        if isinstance(self.inclusion, tuple):
            logs = BetaBinomial.log_integral(*BetaBinomial.updated(*self.inclusion, present, len(self.free)))
        else:
            logs = present * np.log(self.inclusion / (1 - self.inclusion))
        return np.where(self.heredity_violations(models).any(axis=1), -np.inf, logs)

    def log_posterior(self, models: Array, marginal: MarginalLikelihood) -> Array:
        logs = self.log_prior(models)
        allowed = np.isfinite(logs)
        logs[allowed] += marginal.log_marginal(models[allowed])
        return logs


@dataclass(frozen=True, eq=False)
class ModelProbabilities:
    """Models with their posterior probabilities, the most probable first."""

    models: Array
    probabilities: Array
    log_posterior: Array | None  # up to a constant. An engine's draws do not give it
    errors: Array | None = None  # the Monte Carlo error of each term's inclusion probability

    @property
    def inclusion(self) -> Array:
        return np.asarray((self.probabilities @ self.models).clip(0, 1))

    def in_window(self, ratio: float | None, razor: bool, most: int | None) -> "ModelProbabilities":
        """Occam's window: the models within `ratio` of the best and, with `razor`, better than all their submodels."""
        assert self.log_posterior is not None
        count = (self.log_posterior >= self.log_posterior[0] - np.log(ratio or np.inf)).sum()
        models = self.models[:count]
        kept = list[int]()
        for rank in range(count) if razor else ():
            if (models[kept] & ~models[rank]).any(axis=1).all():
                kept.append(rank)
        chosen = (np.array(kept) if razor else np.arange(count))[:most]
        logs = self.log_posterior[chosen]
        return replace(self, models=models[chosen], probabilities=softmax(logs), log_posterior=logs, errors=None)


def rank_models(logs: Array) -> Array:
    """The indices of the models whose probability is not zero, the most probable first."""
    if not (count := np.isfinite(logs).sum()):
        raise InputError("No model can be fitted: the terms that are kept are collinear, or outnumber the rows.")
    return np.argsort(-logs, kind="stable")[:count]


def enumerate_models(space: ModelSpace, marginal: MarginalLikelihood) -> ModelProbabilities:
    models = np.tile(space.kept, (2 ** len(space.free), 1))
    for bit, term in enumerate(space.free):
        models[:, term] = np.arange(len(models)) >> bit & 1
    order = rank_models(logs := space.log_posterior(models, marginal))
    return ModelProbabilities(models[order], softmax(logs[order]), logs[order])
