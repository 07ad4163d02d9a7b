"""Posterior probabilities and means for every possible outcome of a conjugate trial at once.

The last arm is integrated exactly, between the values at which a condition turns. The first of two is integrated by
Gauss's rule, on panels that end wherever the integrand has a corner or a step.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from ..compiler.conjugacy.forms import NotConjugate
from ..model.evaluation.evaluator import Evaluator
from ..model.ir.expressions import Call, Const, Expr, Ref, walk
from ..model.tables.functions import COMPARISONS
from ..numerics.arrays import Array
from .arms import Arms

REACH = 36.0  # in logits or logs: a risk beyond this rounds to 1
PANELS = (100, 200, 400, 800)
NODES = 8
SCAN = 240
BISECTIONS = 48
MOST_STEPS = 12  # values of a quantity that moves in steps, as an indicator does
TOLERANCE = 1e-9  # in the total probability of any posterior


@dataclass(frozen=True)
class States:
    """Results have an axis for each arm, along `counts`."""

    trial: Arms
    counts: list[Array]
    _means: dict[str, Array] = field(default_factory=dict)

    def probability(self, event: Expr) -> Array:
        arm, counts = self.trial.arms[-1], self.counts[-1]
        comparisons = [node for node in walk(event) if isinstance(node, Call) and node.function in COMPARISONS]
        if len(self.trial.arms) == 1:
            outer, weights = np.zeros(1), np.ones((1, 1, 1))
        else:
            ends = self._scan(1)[[0, -1]]
            scan = np.broadcast_to(self._scan(0), (2, SCAN))
            corners = [_turns(partial(self._along_outer, own, ends), scan)[1] for own in comparisons]
            outer, weights = self._rule(0, np.concatenate(corners))
        # Each row also looks at the other arm's own value, around which an equivalence margin may be narrow.
        scan = np.sort(np.c_[np.broadcast_to(self._scan(-1), (len(outer), SCAN)), outer])
        found = [_turns(partial(self._along_inner, own, outer), scan) for own in comparisons]
        rows, cuts = (np.concatenate(part) for part in zip(*found, strict=True))
        order = np.lexsort((cuts, rows))
        rows, cuts = rows[order], cuts[order]
        # The probability is that of the last stretch, and each cut adds or takes away what lies below it.
        before = np.where(np.diff(rows, prepend=-1) == 0, np.roll(cuts, 1), scan[rows, 0])
        after = np.where(np.diff(rows, append=-1) == 0, np.roll(cuts, -1), scan[rows, -1])
        left, right = (self._holds(event, outer[rows], (cuts + end) / 2).astype(float) for end in (before, after))
        given = (
            np.zeros((len(outer), len(arm.first), len(counts))) + self._holds(event, outer, scan[:, -1])[:, None, None]
        )
        distinct, places = np.unique(cuts, return_inverse=True)
        below = np.moveaxis(arm.below(distinct, counts), -1, 0)[places]
        np.add.at(given, rows, (left - right)[:, None, None] * below)
        return self._mixed(weights @ np.moveaxis(given, 1, 0)).clip(0, 1)

    def covers(self, key: str, true: float, level: float) -> Array:
        """Whether the equal-tailed interval holds the value, which may have a probability of its own."""
        at_most = self.probability(Ref(key) <= Const(true))
        below = self.probability(Ref(key) < Const(true)) if (self._at_nodes[key] == true).any() else at_most
        return np.asarray(np.minimum(at_most, 1 - below) >= (1 - level) / 2)

    def mean(self, key: str) -> Array:
        """NaN where it is infinite, as that of an odds ratio is after no events."""
        if key not in self._means:
            levels = np.unique(self._at_nodes[key])
            stepped = len(levels) <= MOST_STEPS and np.isfinite(levels).all() and not np.allclose(levels, levels[0])
            self._means[key] = self._mean_of_steps(key, levels) if stepped else self._smooth_mean(key)
        return self._means[key]

    def _mean_of_steps(self, key: str, levels: Array) -> Array:
        """Gauss's rule would miss where in a panel each step lies."""
        rises = ((high - low) * self.probability(Ref(key) > Const(low)) for low, high in pairwise(levels.tolist()))
        return np.asarray(levels[0] + sum(rises))

    def _smooth_mean(self, key: str) -> Array:
        weights = [own for _, own in self._rules]
        values = np.nan_to_num(self._at_nodes[key].reshape(-1, weights[-1].shape[-1]), posinf=1e300, neginf=-1e300)
        far = np.zeros_like(values)
        far[:, [0, -1]] = 1
        far[[0, -1] if len(weights) == 2 else []] = 1
        outer = weights[0] if len(weights) == 2 else np.ones((1, 1, 1))
        mean, size, tails = (
            self._mixed(outer @ each @ weights[-1].mT) for each in (values, abs(values), abs(values) * far)
        )
        return np.where(tails > 1e-4 * size, np.nan, mean)

    @cached_property
    def _rules(self) -> list[tuple[Array, Array]]:
        return [self._rule(at, np.zeros(0)) for at in range(len(self.counts))]

    @cached_property
    def _at_nodes(self) -> dict[str, Array]:
        nodes = np.ix_(*(own for own, _ in self._rules))
        return self.trial.read(*(arm.value(own) for arm, own in zip(self.trial.arms, nodes, strict=True)))

    @cached_property
    def _components(self) -> Array:
        return self.trial.weights(self.counts)

    def _mixed(self, by_component: Array) -> Array:
        return np.asarray((self._components * by_component.reshape(self._components.shape)).sum(axis=0))

    def _holds(self, event: Expr, outer: Array, inner: Array) -> Array:
        """With one arm, `outer` is passed over."""
        free = (outer, inner)[-len(self.trial.arms) :]
        if not (shape := np.broadcast_shapes(outer.shape, inner.shape))[0]:
            return np.zeros(shape, bool)
        values = self.trial.read(*(arm.value(own) for arm, own in zip(self.trial.arms, free, strict=True)))
        with np.errstate(all="ignore"):
            return np.broadcast_to(Evaluator({}).on_arrays(event, values) != 0, shape)

    def _along_outer(self, event: Expr, inner: Array, places: Array, rows: Array) -> Array:
        return self._holds(event, places, inner[rows])

    def _along_inner(self, event: Expr, outer: Array, places: Array, rows: Array) -> Array:
        return self._holds(event, outer[rows], places)

    def _scan(self, at: int, count: int = SCAN) -> Array:
        """Close together where the posteriors lie, and far out into both tails."""
        arm = self.trial.arms[at]
        first, second = arm.updated(self.counts[at].mean())
        centre = 0.0 if arm.is_risk else float(np.log(first / second).mean())
        return np.asarray(centre + np.sinh(np.linspace(-1, 1, count) * np.arcsinh(REACH)))

    def _rule(self, at: int, corners: Array) -> tuple[Array, Array]:
        """Nodes, and their weights by component and count. The first and last carry what lies beyond them."""
        arm, counts = self.trial.arms[at], self.counts[at]
        nodes, shares = np.polynomial.legendre.leggauss(NODES)
        for panels in PANELS:
            edges = np.union1d(self._scan(at, panels + 1), corners)
            half = np.diff(edges)[:, None] / 2
            inside = (edges[:-1, None] + half * (1 + nodes)).ravel()
            weights = np.exp(arm.log_density(inside, counts)) * (half * shares).ravel()
            low = arm.below(edges[:1], counts)
            weights = np.concatenate([low, weights, arm.above(edges[-1:], counts)], axis=-1)
            if abs(weights.sum(axis=-1) - 1).max() < TOLERANCE:
                return np.r_[edges[0], inside, edges[-1]], weights
        raise NotConjugate


def _turns(holds: Callable[[Array, Array], Array], scan: Array) -> tuple[Array, Array]:
    """The row and the place of each change in `holds(places, rows)` along the rows of `scan`."""
    truth = holds(scan, np.arange(len(scan))[:, None])
    rows, columns = np.nonzero(truth[:, :-1] != truth[:, 1:])
    low, high = scan[rows, columns], scan[rows, columns + 1]
    for _ in range(BISECTIONS if len(rows) else 0):
        middle = (low + high) / 2
        same = holds(middle, rows) == truth[rows, columns]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return rows, high
