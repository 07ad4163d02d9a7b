"""Metropolis-Hastings proposals that reach where a Hamiltonian trajectory does not.

Each takes a batch of points on the unconstrained scale, and gives the proposed points with the log of the Hastings
ratio. The approximations only shape the proposals, so their errors cost acceptances and never bias the draws.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ...numerics.arrays import Array
from ...numerics.newton import Mode
from ..starting.approximation import MOST_FITTED, Approximation, Mixture, StandardT
from ..starting.profiles import Profile, interpolated
from ..starting.search import probabilities
from ..starting.symmetries import Symmetry

FURTHER_NODES = 30
CUTS = np.array([0.002, 0.01, 0.04, 0.15, 0.5, 0.85, 0.96, 0.99, 0.998])  # quantiles of a profile
TAILS = np.minimum(CUTS, 1 - CUTS)
EVEN_SHARE = 0.2  # of the proposals, which ignore the estimated probabilities
MOST_REFITTED = 12  # modes


class Proposal(NamedTuple):
    points: Array
    log_ratio: Array
    independent: Array  # whether each owes nothing to the point that it would replace


class Jump(Protocol):
    def regions(self, points: Array) -> Array:
        """A column for each region whose probability the jump puts right: whether each point is in it."""

    @property
    def expected(self) -> Array:
        """The approximate probability of each region."""

    def propose(self, points: Array, rng: np.random.Generator) -> Proposal: ...

    def adapted(self, points: Array) -> Jump:
        """With what these points say of the posterior. It must then be used on other points."""


def _moved(standard: Array, base: StandardT, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Standardised points that are kept, nudged or drawn afresh; the log Hastings ratio; and which are fresh.

    A fresh point is best in a few dimensions. In many, only one that keeps its place within the mode is accepted.
    """
    count, size = standard.shape
    fresh = np.less(rng.random(count), 0.6 if size <= MOST_FITTED else 0.1)
    steps = (rng.random((count, 1)) < 0.5) * rng.standard_normal((count, size)) * 1.5 / np.sqrt(size)
    moved = np.where(fresh[:, None], base.draw(count, rng), standard + steps)
    return moved, np.where(fresh, base.log_density(standard) - base.log_density(moved), 0), fresh


def _choose(log_terms: Array, rng: np.random.Generator) -> Array:
    return np.asarray((log_terms + rng.gumbel(size=log_terms.shape)).argmax(axis=1))


@dataclass(frozen=True, eq=False)
class ModeJump:
    """Carries a point from one mode to the matching place in another: the Warp-U map of Wang, Jones and Meng (2022)."""

    modes: Mixture  # which defines the regions
    proposal: Mixture

    @classmethod
    def among(cls, modes: list[Mode]) -> ModeJump:
        mixture = Mixture(list(map(Approximation.about, modes)), probabilities(modes))
        return cls(mixture, replace(mixture, weights=_evened(mixture.weights)))

    @property
    def expected(self) -> Array:
        return self.modes.weights

    def regions(self, points: Array) -> Array:
        return np.asarray(self.modes.log_terms(points).argmax(axis=1)[:, None] == np.arange(len(self.expected)))

    def propose(self, points: Array, rng: np.random.Generator) -> Proposal:
        mixture, base = self.proposal, self.proposal.base
        before = mixture.log_terms(points)
        standard = mixture.standardised(points, _choose(before, rng))
        moved, log_ratio, fresh = _moved(standard, base, rng)
        proposed = mixture.located(moved, rng.choice(len(mixture.weights), len(points), p=mixture.weights))
        log_ratio += base.log_density(moved) - base.log_density(standard)
        log_ratio += np.logaddexp.reduce(before, axis=1) - np.logaddexp.reduce(mixture.log_terms(proposed), axis=1)
        return Proposal(proposed, log_ratio, fresh)

    def adapted(self, points: Array) -> ModeJump:
        regions = self.regions(points)
        components, weights = list(self.modes.components), list(_evened((self.expected + regions.mean(axis=0)) / 2))
        for number in np.argsort(-regions.sum(axis=0))[:MOST_REFITTED]:
            if (fitted := Approximation.fitted(points[regions[:, number]])) is not None:
                components.append(fitted)
                weights.append(0.7 * weights[number])
                weights[number] *= 0.3
        return replace(self, proposal=Mixture(components, np.array(weights)))


@dataclass(frozen=True, eq=False)
class MirrorJump:
    """Carries a point to its mirror image. It needs no approximation, so it serves in any number of dimensions."""

    symmetry: Symmetry
    centre: Array  # of some draws that lie on one side
    spread: Array

    @property
    def expected(self) -> Array:
        return np.zeros(1)

    def regions(self, points: Array) -> Array:
        near, far = ((((points - at) / self.spread) ** 2).sum(axis=1) for at in (self.centre, self.image))
        return np.asarray(far < near)[:, None]

    @cached_property
    def image(self) -> Array:
        return np.asarray(self.symmetry(self.centre[None])[0])

    def propose(self, points: Array, rng: np.random.Generator) -> Proposal:
        proposed = np.where(rng.random((len(points), 1)) < 0.5, self.symmetry(points), points)
        return Proposal(proposed, np.zeros(len(points)), np.zeros(len(points), bool))

    def adapted(self, points: Array) -> MirrorJump:
        return self


def _evened(weights: Array) -> Array:
    return np.asarray((1 - EVEN_SHARE) * weights + EVEN_SHARE * np.sqrt(weights) / np.sqrt(weights).sum())


@dataclass(frozen=True, eq=False)
class NeckJump:
    """Draws one coordinate from its profile, and carries the others to the matching place given its new value.

    This is the one-block update of Knorr-Held and Rue (2002).
    """

    rough: Profile
    spread: Array  # the SDs of the other coordinates that the profile held

    @cached_property
    def profile(self) -> Profile:
        return self.rough.refined(FURTHER_NODES)

    @cached_property
    def _conditionals(self) -> list[Approximation]:
        moving = self.profile.optimiser.moving
        nodes = (replace(node, scale=np.where(moving, node.scale, self.spread)) for node in self.profile.nodes)
        return list(map(Approximation.about, nodes))

    @property
    def expected(self) -> Array:
        """Only of a marginal density with a neck. A plain tail that seems to be missed was probably misjudged."""
        others_held = np.delete(~self.rough.optimiser.moving, self.rough.coordinate).any()
        if others_held or not (self.rough.is_marginal and self.profile.has_neck):
            return np.zeros(len(CUTS))
        edges, _, shares = self.profile.cells
        below = np.interp(self._cuts, edges, np.r_[0, np.cumsum(shares)])
        return np.where(CUTS <= 0.5, below, 1 - below)

    @cached_property
    def _cuts(self) -> Array:
        edges, _, shares = self.rough.cells
        return np.asarray(np.interp(CUTS, np.r_[0, np.cumsum(shares)], edges))

    def regions(self, points: Array) -> Array:
        """The tails beyond some quantiles."""
        return np.asarray((points[:, [self.rough.coordinate]] < self._cuts) == (CUTS <= 0.5))

    def propose(self, points: Array, rng: np.random.Generator) -> Proposal:
        at, (edges, _, shares) = self.profile.coordinate, self.profile.cells
        shares, widths = _evened(shares), np.diff(edges)
        new_cell = rng.choice(len(shares), len(points), p=shares)
        old_cell = np.searchsorted(edges[1:-1], points[:, at])
        log_density = np.log(shares / widths)
        log_ratio = np.where((points[:, at] < edges[0]) | (points[:, at] > edges[-1]), -np.inf, log_density[old_cell])
        (mean, scale, nearest), others = self._given(points[:, at]), np.arange(points.shape[1]) != at
        errors = self._by_node(Approximation.errors, points - mean, nearest)
        base = StandardT(int(others.sum()))
        standard, change, fresh = np.zeros(points.shape), np.zeros(len(points)), np.ones(len(points), bool)
        if base.size:
            standard[:, others], change, fresh = _moved((errors / scale)[:, others], base, rng)
        new_mean, new_scale, nearest = self._given(edges[new_cell] + widths[new_cell] * rng.random(len(points)))
        log_ratio += change - log_density[new_cell] + np.log(new_scale / scale)[:, others].sum(axis=1)
        proposed = new_mean + self._by_node(Approximation.deviations, standard * new_scale, nearest)
        return Proposal(proposed, log_ratio, fresh)

    def _given(self, values: Array) -> tuple[Array, Array, Array]:
        """The conditional mean and scale of every coordinate, and the nearest node."""
        positions = np.interp(values, self.profile.values, np.arange(len(self._conditionals)))
        mean = interpolated(np.array([each.mean for each in self._conditionals]), positions)
        scale = np.exp(interpolated(np.log([each.scale for each in self._conditionals]), positions))
        return mean, scale, np.rint(positions).astype(int)

    def _by_node(self, change: Callable[[Approximation, Array], Array], rows: Array, nearest: Array) -> Array:
        for node in np.unique(nearest):
            rows[nearest == node] = change(self._conditionals[node], rows[nearest == node])
        return rows

    def adapted(self, points: Array) -> NeckJump:
        return self
