"""Posterior probabilities and means for every possible outcome of a conjugate trial at once.

The last arm is integrated exactly, between the values at which a condition changes. The first of two is integrated by
Gauss-Legendre quadrature, on panels that end wherever the integrand has a kink or a jump.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from ..compiler.conjugacy import NotConjugate
from ..model.evaluation.evaluator import Evaluator
from ..model.ir.expressions import Call, Const, Expr, Ref, walk
from ..model.tables.functions import COMPARISONS
from ..numerics.arrays import Array
from .arms import Arms

LARGEST_LOGIT = 36.0  # in logits or logs: a risk beyond this rounds to 1
PANELS = (100, 200, 400, 800)
NODES = 8
SCAN_POINTS = 240
BISECTIONS = 48
MOST_STEPS = 12  # values of a quantity that moves in steps, as an indicator does
TOLERANCE = 1e-9  # in the total probability of any posterior


@dataclass(frozen=True)
class Posteriors:
    """The posteriors after every possible outcome. Each result has an axis for each arm, along `counts`."""

    trial: Arms
    counts: list[Array]
    _means: dict[str, Array] = field(default_factory=dict)

    def probability(self, event: Expr) -> Array:
        arm = self.trial.arms[-1]
        counts = self.counts[-1]
        comparisons = [node for node in walk(event) if isinstance(node, Call) and node.function in COMPARISONS]
        if len(self.trial.arms) == 1:
            outer = np.zeros(1)
            weights = np.ones((1, 1, 1))
        else:
            ends = self._scan(1)[[0, -1]]
            scan = np.broadcast_to(self._scan(0), (2, SCAN_POINTS))
            kinks = [
                _change_points(partial(self._along_outer, comparison, ends), scan)[1] for comparison in comparisons
            ]
            outer, weights = self._quadrature(0, np.concatenate(kinks))
        # Each row also looks at the other arm's own value, around which an equivalence margin may be narrow.
        scan = np.sort(np.c_[np.broadcast_to(self._scan(-1), (len(outer), SCAN_POINTS)), outer])
        changes = [_change_points(partial(self._along_inner, comparison, outer), scan) for comparison in comparisons]
        rows, cuts = (np.concatenate(part) for part in zip(*changes, strict=True))
        order = np.lexsort((cuts, rows))
        rows = rows[order]
        cuts = cuts[order]
        # The probability is that of the last interval, and each cut adds or takes away what lies below it.
        before = np.where(np.diff(rows, prepend=-1) == 0, np.roll(cuts, 1), scan[rows, 0])
        after = np.where(np.diff(rows, append=-1) == 0, np.roll(cuts, -1), scan[rows, -1])
        left, right = (self._holds(event, outer[rows], (cuts + end) / 2).astype(float) for end in (before, after))
        conditional = (
            np.zeros((len(outer), len(arm.first), len(counts))) + self._holds(event, outer, scan[:, -1])[:, None, None]
        )
        distinct, positions = np.unique(cuts, return_inverse=True)
        cdf_at_cuts = np.moveaxis(arm.cdf(distinct, counts), -1, 0)[positions]
        np.add.at(conditional, rows, (left - right)[:, None, None] * cdf_at_cuts)
        return self._mix_components(weights @ np.moveaxis(conditional, 1, 0)).clip(0, 1)

    def covers(self, key: str, true_value: float, level: float) -> Array:
        """Whether the equal-tailed credible interval contains the value, which may be a point mass."""
        at_most = self.probability(Ref(key) <= Const(true_value))
        below = self.probability(Ref(key) < Const(true_value)) if (self._at_nodes[key] == true_value).any() else at_most
        return np.asarray(np.minimum(at_most, 1 - below) >= (1 - level) / 2)

    def mean(self, key: str) -> Array:
        """NaN where it is infinite, as that of an odds ratio is after no events."""
        if key not in self._means:
            levels = np.unique(self._at_nodes[key])
            stepped = len(levels) <= MOST_STEPS and np.isfinite(levels).all() and not np.allclose(levels, levels[0])
            self._means[key] = self._mean_of_steps(key, levels) if stepped else self._smooth_mean(key)
        return self._means[key]

    def _mean_of_steps(self, key: str, levels: Array) -> Array:
        """Quadrature would miss where in a panel each step lies."""
        rises = ((high - low) * self.probability(Ref(key) > Const(low)) for low, high in pairwise(levels.tolist()))
        return np.asarray(levels[0] + sum(rises))

    def _smooth_mean(self, key: str) -> Array:
        weights = [arm_weights for _, arm_weights in self._quadratures]
        values = np.nan_to_num(self._at_nodes[key].reshape(-1, weights[-1].shape[-1]), posinf=1e300, neginf=-1e300)
        is_tail = np.zeros_like(values)
        is_tail[:, [0, -1]] = 1
        is_tail[[0, -1] if len(weights) == 2 else []] = 1
        outer = weights[0] if len(weights) == 2 else np.ones((1, 1, 1))
        mean, absolute_mean, tail_part = (
            self._mix_components(outer @ integrand @ weights[-1].mT)
            for integrand in (values, abs(values), abs(values) * is_tail)
        )
        return np.where(tail_part > 1e-4 * absolute_mean, np.nan, mean)

    @cached_property
    def _quadratures(self) -> list[tuple[Array, Array]]:
        return [self._quadrature(arm_number, np.zeros(0)) for arm_number in range(len(self.counts))]

    @cached_property
    def _at_nodes(self) -> dict[str, Array]:
        nodes = np.ix_(*(arm_nodes for arm_nodes, _ in self._quadratures))
        return self.trial.read(*(arm.value(arm_nodes) for arm, arm_nodes in zip(self.trial.arms, nodes, strict=True)))

    @cached_property
    def _components(self) -> Array:
        return self.trial.weights(self.counts)

    def _mix_components(self, by_component: Array) -> Array:
        return np.asarray((self._components * by_component.reshape(self._components.shape)).sum(axis=0))

    def _holds(self, event: Expr, outer: Array, inner: Array) -> Array:
        """With one arm, `outer` is passed over."""
        free = (outer, inner)[-len(self.trial.arms) :]
        if not (shape := np.broadcast_shapes(outer.shape, inner.shape))[0]:
            return np.zeros(shape, bool)
        values = self.trial.read(*(arm.value(points) for arm, points in zip(self.trial.arms, free, strict=True)))
        with np.errstate(all="ignore"):
            return np.broadcast_to(Evaluator({}).on_arrays(event, values) != 0, shape)

    def _along_outer(self, event: Expr, inner: Array, points: Array, rows: Array) -> Array:
        return self._holds(event, points, inner[rows])

    def _along_inner(self, event: Expr, outer: Array, points: Array, rows: Array) -> Array:
        return self._holds(event, outer[rows], points)

    def _scan(self, arm_number: int, count: int = SCAN_POINTS) -> Array:
        """Close together where the posteriors lie, and far out into both tails."""
        arm = self.trial.arms[arm_number]
        first, second = arm.updated(self.counts[arm_number].mean())
        centre = 0.0 if arm.is_risk else float(np.log(first / second).mean())
        return np.asarray(centre + np.sinh(np.linspace(-1, 1, count) * np.arcsinh(LARGEST_LOGIT)))

    def _quadrature(self, arm_number: int, kinks: Array) -> tuple[Array, Array]:
        """Nodes, and their weights by component and count. The first and last carry what lies beyond them."""
        arm = self.trial.arms[arm_number]
        counts = self.counts[arm_number]
        nodes, node_weights = np.polynomial.legendre.leggauss(NODES)
        for panels in PANELS:
            edges = np.union1d(self._scan(arm_number, panels + 1), kinks)
            half_widths = np.diff(edges)[:, None] / 2
            inside = (edges[:-1, None] + half_widths * (1 + nodes)).ravel()
            weights = np.exp(arm.log_density(inside, counts)) * (half_widths * node_weights).ravel()
            lower_tail = arm.cdf(edges[:1], counts)
            weights = np.concatenate([lower_tail, weights, arm.survival(edges[-1:], counts)], axis=-1)
            if abs(weights.sum(axis=-1) - 1).max() < TOLERANCE:
                return np.r_[edges[0], inside, edges[-1]], weights
        raise NotConjugate


def _change_points(holds: Callable[[Array, Array], Array], scan: Array) -> tuple[Array, Array]:
    """The row and the location of each change in `holds(points, rows)` along the rows of `scan`, by bisection."""
    holds_on_scan = holds(scan, np.arange(len(scan))[:, None])
    rows, columns = np.nonzero(holds_on_scan[:, :-1] != holds_on_scan[:, 1:])
    low, high = scan[rows, columns], scan[rows, columns + 1]
    for _ in range(BISECTIONS if len(rows) else 0):
        middle = (low + high) / 2
        same = holds(middle, rows) == holds_on_scan[rows, columns]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return rows, high
