"""The marginal density of one coordinate, by Laplace's approximation over the others at each of its values.

It shows what the curvature at the mode cannot: the neck of a funnel, a long plateau, or a tail that never dies away.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...model.compilation.density import LogDensity
from ...numerics.arrays import Array
from ...numerics.newton import NEGLIGIBLE, Mode, NewtonOptimiser, is_hopeless

COARSE = np.array([-9, -5, -2, 0, 2, 5, 9])  # offsets of a scale whose place is not yet known
FINER = (np.array([-2.2, 2.2]), np.array([-1.2, -0.6, -0.25, 0.25, 0.6, 1.2]))  # from the best value so far
ABOUT_MODE = np.array([-8, -5, -2.8, -1.3, 0, 1.3, 2.8, 5, 8])  # in SDs
OUTWARDS = np.array([0.5, 1.2, 3.2])  # from an end, in units of its last step
EXTENSIONS = 7
FAR = 40.0  # on the unconstrained scale, and in SDs: a tail that still falls there has died away
ILL_CONDITIONED = 1e-8  # a least eigenvalue below which the curvature has lost its digits
LEVEL = 0.15  # a fall in the log density. A tail as long as 1 / x falls by 0.29
FINE = 400  # points at which the density is interpolated
ITERATIONS, TOLERANCE = 5, 0.01


def locate_scale(optimiser: NewtonOptimiser[LogDensity], coordinate: int, mode: Mode) -> Profile:
    """From a point at which the coordinate may be far from its mass."""
    profile = Profile(optimiser, coordinate)
    profiles = _grown([profile], [profile.offset(mode.point, COARSE)], exact=True)
    profiles = _extended(profiles, lambda profile, end: profile.best is profile.nodes[end], exact=True)
    for offsets in FINER:
        profiles = _grown(profiles, [profile.offset(profiles[0].best.point, offsets)], exact=True)
    return profiles[0]


def profiles_about(optimiser: NewtonOptimiser[LogDensity], coordinates: list[int], mode: Mode) -> list[Profile]:
    """From the joint mode. The other coordinates start where the normal approximation expects them."""
    directions = np.zeros((len(mode.point), 0)) if mode.directions is None else np.nan_to_num(mode.directions)
    profiles, starts = [Profile(optimiser, coordinate) for coordinate in coordinates], []
    for at in coordinates:
        covariances = directions @ directions[at]
        covariances[at] = max(covariances[at], mode.scale[at] ** 2)
        sd = min(np.sqrt(covariances[at]), 10 * mode.scale[at] + 1)
        starts.append(mode.point + np.outer(ABOUT_MODE * sd, covariances / covariances[at]))
    return _grown(profiles, starts, best=mode.log_density)


def with_tails(profiles: list[Profile], improper: Array) -> list[Profile]:
    """Followed outwards until the mass is negligible and, where the prior is improper, until it has clearly died."""

    def unfinished(profile: Profile, end: int) -> bool:
        reach = abs(profile.values[end] - profile.best.point[profile.coordinate])
        if improper[profile.coordinate] and reach < FAR * max(1, profile.sd):
            return True
        width = FAR if profile.fall(end) < 1 else max(reach / profile.sd, 1)  # that the rest of the tail may have
        return bool(profile.log_marginal[end] + np.log(width) > profile.log_marginal.max() - NEGLIGIBLE)

    return _extended(profiles, unfinished, exact=any(improper[profile.coordinate] for profile in profiles))


def _extended(profiles: list[Profile], unfinished: Callable[[Profile, int], bool], *, exact: bool) -> list[Profile]:
    tried = set[Mode]()
    for _ in range(EXTENSIONS):
        starts = []
        for profile in profiles:
            ends = [(end, inner) for end, inner in ((0, 1), (-1, -2)) if len(profile.nodes) > 1 and profile.reliable]
            ends = [(end, inner) for end, inner in ends if profile.nodes[end] not in tried and unfinished(profile, end)]
            tried.update(profile.nodes[end] for end, _ in ends)
            steps = ((profile.nodes[end].point, profile.values[end] - profile.values[inner]) for end, inner in ends)
            starts.append([row for point, step in steps for row in profile.offset(point, step * OUTWARDS)])
        if not any(starts):
            break
        best = max(profile.best.log_density for profile in profiles)
        profiles = _grown(profiles, starts, exact=exact, best=best)
    return profiles


def _grown(
    profiles: list[Profile], starts: Sequence[Iterable[Array]], *, exact: bool = False, best: float = -np.inf
) -> list[Profile]:
    """With a node from each start. All are computed in one batch. Unless `exact`, those far below `best` stay rough."""
    if not (
        rows := [
            (profile.coordinate, row)
            for profile, new_starts in zip(profiles, starts, strict=True)
            for row in new_starts
        ]
    ):
        return profiles
    fixed, points = zip(*rows, strict=True)
    nodes = profiles[0].optimiser.maximise(
        np.array(points),
        ITERATIONS,
        fixed=fixed,
        tolerance=TOLERANCE,
        abandon=lambda node, gain: not exact and is_hopeless(node, gain, best),
    )
    return [p.including(node for node, at in zip(nodes, fixed, strict=True) if at == p.coordinate) for p in profiles]


@dataclass(frozen=True, eq=False)
class Profile:
    optimiser: NewtonOptimiser[LogDensity]
    coordinate: int
    nodes: tuple[Mode, ...] = ()  # the mode of the other coordinates at each value, in increasing order

    def offset(self, point: Array, offsets: Array) -> Array:
        return np.asarray(point + np.outer(offsets, np.arange(len(point)) == self.coordinate))

    def including(self, more: Iterable[Mode]) -> Profile:
        nodes = [*self.nodes, *more]
        finite = [node for node in nodes if np.isfinite(node.log_mass) and node.sound]
        # Where the curvature has lost its digits the mass would seem to fall, so such nodes are left out.
        floor = min(ILL_CONDITIONED, max((node.weakest for node in finite), default=0) / 100)
        usable = sorted((node for node in finite if node.weakest > floor), key=lambda node: node.log_mass)
        by_value = {round(node.point[self.coordinate], 12): node for node in usable or nodes[:1]}
        return replace(self, nodes=tuple(by_value[value] for value in sorted(by_value)))

    def refined(self, count: int) -> Profile:
        """With so many more nodes, evenly spread over the values that matter."""
        matter = np.flatnonzero(self.log_marginal > self.log_marginal.max() - NEGLIGIBLE)
        ends = self.values[[max(matter[0] - 1, 0), min(matter[-1] + 1, len(self.nodes) - 1)]]
        positions = np.interp(np.linspace(ends[0], ends[1], count + 2)[1:-1], self.values, np.arange(len(self.nodes)))
        return _grown([self], [interpolated(np.array([node.point for node in self.nodes]), positions)])[0]

    @cached_property
    def values(self) -> Array:
        return np.array([node.point[self.coordinate] for node in self.nodes])

    @cached_property
    def log_marginal(self) -> Array:
        """At each node, up to a constant."""
        return np.array([node.log_mass for node in self.nodes])

    @property
    def best(self) -> Mode:
        return self.nodes[int(self.log_marginal.argmax())]

    @cached_property
    def weights(self) -> Array:
        """The probability about each node."""
        widths = np.gradient(self.values) if len(self.nodes) > 1 else 1
        shares = np.nan_to_num(np.exp(self.log_marginal - self.log_marginal.max()) * widths, nan=1)
        return np.asarray(shares / shares.sum())

    @property
    def reliable(self) -> bool:
        """False if Newton's method was still far from the mode of the others, as it can be among crossed effects."""
        return self.best.last_gain < 0.5

    @property
    def accurate(self) -> bool:
        """Whether Newton's method converged at every node that holds mass."""
        matter = (node for node in self.nodes if node.log_mass > self.best.log_mass - NEGLIGIBLE / 2)
        return len(self.nodes) > 2 and all(max(node.last_gain, node.expected_gain) < 0.25 for node in matter)

    @cached_property
    def is_marginal(self) -> bool:
        """False if it only roughly follows the marginal density, because the others' volume was misjudged.

        That happens if effects depend on each other, or if Newton's method stalled among them, as it can when they
        have t distributions.
        """
        stalled = len(self.optimiser.sparse) > 0 and not self.best.stationary
        return not stalled and self.optimiser.knows_curvature(self.best)

    @property
    def spread(self) -> float:
        """The root mean square distance from the best value."""
        return float(np.sqrt(self.weights @ (self.values - self.best.point[self.coordinate]) ** 2))

    @property
    def sd(self) -> float:
        """The same, but no less than the nodes can resolve."""
        distances = abs(self.values - self.best.point[self.coordinate])
        nearest = distances[distances > 0].min() if len(distances) > 1 else 2
        return float(max(self.spread, 0.4 * nearest))

    @cached_property
    def cells(self) -> tuple[Array, Array, Array]:
        """The edges of many narrow cells, with the log density in each, less its maximum, and its probability."""
        edges = interpolated(self.values, np.linspace(0, len(self.nodes) - 1, FINE + 1))
        logs = np.interp((edges[1:] + edges[:-1]) / 2, self.values, self.log_marginal - self.log_marginal.max())
        shares = np.exp((logs - logs.max()).clip(-100)) * np.diff(edges)
        return edges, logs, shares / shares.sum()

    @property
    def has_neck(self) -> bool:
        """Whether there is more mass at a low density than an exponential tail would hold, or beyond a valley.

        A Hamiltonian sampler goes there seldom, and then stays long.
        """
        _, logs, shares = self.cells
        order = np.argsort(logs)
        below, depths = np.cumsum(shares[order]), -logs[order]
        valleys = np.minimum(np.maximum.accumulate(logs), np.maximum.accumulate(logs[::-1])[::-1]) - logs > 1
        beyond = np.minimum(np.cumsum(shares), 1 - np.cumsum(shares))[valleys]
        return bool(((depths > 2.5) & (below > np.maximum(1e-3, 1.5 * np.exp(-depths)))).any() or (beyond > 1e-3).any())

    def fall(self, end: int) -> float:
        """Of the log density, over the last quarter of the way from the best value to an end."""
        outer, best = self.values[end], self.best.point[self.coordinate]
        return float(np.interp(outer + (best - outer) / 4, self.values, self.log_marginal) - self.log_marginal[end])

    @property
    def dies_away(self) -> bool:
        """False if the density is level, or rises, at an end that is not a mere step from the other."""
        return bool(np.ptp(self.values) < 8 or min(self.fall(0), self.fall(-1)) > LEVEL)


def interpolated(rows: Array, positions: Array) -> Array:
    """Linearly, at positions that lie between the rows' numbers."""
    below = np.minimum(positions.astype(int), max(len(rows) - 2, 0))
    share = (positions - below).reshape(-1, *[1] * (rows.ndim - 1))
    return np.asarray(rows[below] + share * (rows[np.minimum(below + 1, len(rows) - 1)] - rows[below]))
