"""How much each group's effect borrows from the others."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...compiler.rewrites.reparameterise.links import use_links
from ...errors import InputError, unknown
from ...inference.posterior import Posterior
from ...inference.quantities import Draws
from ...inference.summary import Row, summarise
from ...model.binding.bound import Bound
from ...model.ir.expressions import Const, Expr
from ...model.ir.statements import Draw, Statement
from ...numerics.arrays import Array
from .cases import Columns
from .checks import fresh_effects
from .deviance import plugged_in
from .effects import Effect, effects_of, sum_by
from .points import Points, batches, mean_and_variance, subset, thinned

MOST_TERMS, LEAST_DRAWS = 10_000_000, 200
SCORING_STEPS = 40
# The variance of the latent error behind a binary outcome.
_LATENT = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


def _latent_moments(statement: Statement, *_: object) -> tuple[Expr, Expr]:
    arguments = statement.distribution.arguments if isinstance(statement, Draw) else {}
    link = next((link for link in _LATENT if link in arguments), None)
    return (arguments[link], Const(_LATENT[link])) if link else mean_and_variance(statement)


def group_effects(declared: Bound) -> dict[str, Effect]:
    bound = use_links(declared.draft())[0].finished()
    names = fresh_effects(bound)
    points = Points.observations(bound)
    if not (
        effects := {
            effect.name: effect for effect in effects_of(points) if effect.name in names and not effect.discrete
        }
    ):
        raise InputError("The model has no scalar group effects that are independent given their distribution.")
    return effects


class Hierarchy:
    """The shrinkage, intraclass correlation and empirical Bayes estimates of one set of group effects."""

    def __init__(self, fit: Posterior, name: str | None = None) -> None:
        self.fit = fit
        self.effects = group_effects(fit.problem.bound)
        if name is not None and name not in self.effects:
            raise unknown("group effect", name, self.effects)
        self.effect = self.effects[name or next(iter(self.effects))]
        self.draws = thinned(fit.draws, max(LEAST_DRAWS, MOST_TERMS / self.effect.observations.count))
        self.notes: list[str] = []

    def _variances(self, effect: Effect, draws: Draws, *, latent: bool) -> tuple[Array, Array]:
        """Of each observation, between and within groups. Two points give them exactly for the conjugate pairs."""
        mean, variance = effect.prior.evaluator(mean_and_variance)(draws)
        evaluate = effect.observations.evaluator(_latent_moments if latent else mean_and_variance)
        above, below = (evaluate(effect.moved(draws, mean + side * np.sqrt(variance))) for side in (1, -1))
        return ((above[0] - below[0]) / 2) ** 2, (above[1] + below[1]) / 2

    def _batches(self) -> list[Draws]:
        return [subset(self.draws, part) for part in batches(self.draws.count, self.effect.observations.count)]

    @cached_property
    def shrinkage(self) -> Array:
        """The posterior mean of the weight on the population, in the best linear estimate of each effect."""
        effect = self.effect
        total = np.zeros(self.effect.prior.count)
        for draws in self._batches():
            with np.errstate(all="ignore"):
                ratios = np.divide(*self._variances(effect, draws, latent=False))
            total += (1 / (1 + sum_by(effect.of_observation, ratios, effect.prior.count))).sum(axis=0)
        return total / self.draws.count

    @cached_property
    def icc(self) -> Row | None:
        """The share of an observation's variance that is between the groups, if its effects can all be told apart."""
        bound = self.effect.observations.bound
        if self.effect.sizes.max() < 2 or fresh_effects(bound) - self.effects.keys():
            return None
        shares = []
        in_a_group = self.effect.of_observation >= 0
        for draws in self._batches():
            parts = {name: self._variances(effect, draws, latent=True) for name, effect in self.effects.items()}
            between, within = parts[self.effect.name]
            shares.append(
                (between / (within + sum(variances[0] for variances in parts.values())))[:, in_a_group].mean(axis=1)
            )
        values = np.concatenate(shares)
        chains = self.fit.settings.chains
        values = values[: len(values) - len(values) % chains].reshape(1, chains, -1)
        if not np.isfinite(values).all():
            return None
        return summarise(values, self.fit.level, may_be_integer=False, independent=self.fit.independent)[0]

    @cached_property
    def unpooled(self) -> Array:
        """Each group's estimate from its own data, by Fisher scoring, with all else at its mean. NaN if it has none."""
        effect = self.effect
        at = plugged_in(self.fit.draws)
        evaluate = effect.observations.evaluator(mean_and_variance)
        y = effect.observations.values
        value = at.state[effect.name][:, effect.columns]
        scale = self.fit.draws.state[effect.name].std(axis=0)[effect.columns]
        settled = np.zeros(value.shape, bool)
        for _ in range(SCORING_STEPS):
            (mean, variance), (further, _) = (evaluate(effect.moved(at, value + h * scale)) for h in (0, 1e-4))
            with np.errstate(all="ignore"):
                slope = (further - mean) / 1e-4
                weight = slope / np.maximum(abs(variance), 1e-300)
                score, information = (sum_by(effect.of_observation, weight * x, len(scale)) for x in (y - mean, slope))
                step = np.where(settled, 0, np.clip(score / information, -8, 8))
            value = value + step * scale
            settled = abs(step) < 1e-6
            if (settled | np.isnan(step)).all():
                break
        return np.where(settled, value, np.nan).ravel()

    @cached_property
    def estimates(self) -> dict[str, float]:
        """Of the other parameters, by marginal maximum likelihood."""
        from ..shape.likelihood import likelihood_of

        try:
            return dict(likelihood_of(self.fit).estimates)
        except InputError as error:
            self.notes.append(f"No empirical Bayes: {error}")
            return {}

    def _empirical_bayes(self) -> tuple[Array, Array]:
        effect = self.effect
        at = plugged_in(self.fit.draws)
        if not self.estimates or len(self.effects) > 1:
            return np.full(effect.prior.count, np.nan), np.full(effect.prior.count, np.nan)
        state = {}
        for name, means in at.state.items():
            keys = at.bound.element_names(name, at.random[name])
            state[name] = np.array([[self.estimates.get(key, mean) for key, mean in zip(keys, means[0], strict=True)]])
        conditional = effect.integrals(replace(at, state=state), effect.guess(self.draws))
        return conditional.mean[0], conditional.sd[0]

    @cached_property
    def pooling(self) -> Columns:
        effect = self.effect
        keys = self.fit.problem.bound.element_names(effect.name, effect.prior.elements)
        values = {"observations": effect.sizes, "unpooled": self.unpooled}
        values["population"] = effect.prior.evaluator(mean_and_variance)(self.draws)[0].mean(axis=0)
        values |= {name: np.array([self.fit.table[key][name] for key in keys], float) for name in ("mean", "sd")}
        values["shrinkage"] = self.shrinkage
        return Columns(keys, values).taking(np.argsort(effect.prior.elements))

    @cached_property
    def groups(self) -> Columns:
        mean, sd = (moment[np.argsort(self.effect.prior.elements)] for moment in self._empirical_bayes())
        return Columns(self.pooling.keys, self.pooling.values | {"eb_mean": mean, "eb_sd": sd})
