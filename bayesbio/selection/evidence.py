"""The marginal likelihood of each subset of the terms, and the posterior of its coefficients.

The intercept is flat, and a normal outcome's variance has the prior 1/variance. Every other prior is normal, so a
change of coordinates makes it N(0, g I) and the likelihood's curvature diagonal. That is exact for a normal outcome,
whose coefficients are in units of the residual SD, and Laplace's approximation for the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from ..errors import InputError
from ..numerics.arrays import Array
from .design import Design
from .likelihoods import Likelihood

MOST_NUMBERS = 1_000_000  # at a time, to bound memory
ALIASED = 1e-10  # the least eigenvalue of the correlations of a model's columns
PERFECT = 1e-15  # the least share of the squares that a model is taken to leave
SEPARATED = 1e-6  # the least information of a model whose estimates are finite


@dataclass(frozen=True, eq=False)
class Prior:
    """With no `slab` it is Zellner's g-prior. An infinite g stands for BIC."""

    g: Array = field(default_factory=lambda: np.ones(1))  # a grid
    log_weights: Array = field(default_factory=lambda: np.zeros(1))
    slab: Array | None = None  # the SD of each column's coefficient if its term is in the model
    spike: Array | None = None  # and if it is not, unless it is then 0
    full_variance: bool = False  # BIC takes the variance as known, at its estimate from all the terms

    @property
    def bic(self) -> bool:
        return bool(np.isinf(self.g[0]))


@dataclass(frozen=True, eq=False)
class Solved:
    """Models with equally many columns. Given g, the coordinates that `basis` maps to coefficients are independent."""

    places: Array  # among the models asked for
    columns: Array  # model, k
    log_evidence: Array
    basis: Array  # model, 1 + k, 1 + k: the intercept first
    pull: Array  # model, 1 + k: each coordinate's mean times its precision
    precision: Array  # model, g, 1 + k
    g_weights: Array  # model, g
    variance: Array  # model, g: the residual variance's mean, or 1
    df: float

    def moments(self) -> tuple[Array, Array]:
        """The mean and the mean square of each coefficient."""
        means = (self.pull[:, None] / self.precision) @ self.basis.mT
        squares = means**2 + (self.variance[..., None] / self.precision) @ self.basis.mT**2
        return np.vecmat(self.g_weights, means), np.vecmat(self.g_weights, squares)

    def draw(self, rows: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """For each of these models: the coefficients, the residual SD and the place of g in its grid."""
        cumulative = self.g_weights[rows].cumsum(axis=1)
        g = (cumulative < rng.random((len(rows), 1)) * cumulative[:, -1:]).sum(axis=1)
        variance, precision = self.variance[rows, g], self.precision[rows, g]
        if self.df < np.inf:
            variance = variance * (self.df - 2) / rng.chisquare(self.df, len(rows))
        z = self.pull[rows] / precision + rng.normal(size=precision.shape) * np.sqrt(variance[:, None] / precision)
        return np.matvec(self.basis[rows], z), np.sqrt(variance), g


class Evidence:
    def __init__(self, design: Design, prior: Prior) -> None:
        self.design, self.prior, self.n = design, prior, len(design.y)

    @cached_property
    def gram(self) -> Array:
        return self.design.x.T @ self.design.x

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.design)

    @property
    def rows(self) -> int:
        """Those that fitting one model has to pass over."""
        return 0 if self.design.normal else len(self.likelihood.y)

    @cached_property
    def information(self) -> Array:
        """The g-prior's precision at g = 1: Fisher's at a predictor of 0, or for counts at the null model's."""
        design = self.design
        if design.normal:
            return self.gram
        if design.link == "log":
            weights = design.y.sum() * softmax(design.offset)
        else:
            weights = design.trials * {"logit": 1 / 4, "probit": 2 / np.pi, "cloglog": 1 / np.expm1(1)}[design.link]
        x = design.x - np.average(design.x, axis=0, weights=weights)
        return np.asarray(x.T * weights @ x)

    @cached_property
    def size(self) -> float:
        """The number of observations, however binomial trials are grouped into rows."""
        return float(self.design.trials.sum())

    @cached_property
    def _products(self) -> tuple[Array, float]:
        y = self.design.y - self.design.y.mean()
        return y @ self.design.x, float(y @ y)

    @cached_property
    def _full_variance(self) -> float:
        products, total = self._products
        estimates, _, rank, _ = np.linalg.lstsq(self.gram, products, rcond=ALIASED)
        return max(float(total - products @ estimates), total * PERFECT) / (self.n - int(rank) - 1)

    def refuse_aliased(self, needs: Array) -> None:
        """A term that no model can hold would get the probability 0, as if the data had spoken against it."""
        design = self.design
        for at, least in enumerate(needs | np.eye(len(needs), dtype=bool)) if self.prior.slab is None else ():
            columns = np.flatnonzero(least[design.term_of])
            if 1 < len(columns) <= self.n - 2 and not self._g_root(columns[None])[0].all():
                raise InputError(
                    f"The columns of {' + '.join(design.named(least))} repeat each other, as when a level or a cell "
                    f"has no row with an outcome. Merge levels, or drop {design.terms[at]}."
                )

    def log_evidence(self, models: Array) -> Array:
        """Up to a constant. A model whose columns repeat each other has no g-prior or BIC, and gets none."""
        found = np.full(len(models), -np.inf)
        for solved in self.solve(models):
            found[solved.places] = solved.log_evidence
        return found

    def solve(self, models: Array) -> Iterator[Solved]:
        """`models` has a row of flags for each model."""
        prior, present = self.prior, models[:, self.design.term_of]
        used = present if prior.spike is None else np.ones_like(present)
        sizes = used.sum(axis=1)
        for size in np.unique(sizes).tolist():
            if prior.slab is None and size > self.n - 2:
                continue
            alike = np.flatnonzero(sizes == size)
            step = max(1, MOST_NUMBERS // ((size + 1) * max(size + 1, len(prior.g), self.rows)))
            for places in np.split(alike, range(step, len(alike), step)):
                columns = np.nonzero(used[places])[1].reshape(len(places), size)
                if prior.slab is None:
                    kept, root = self._g_root(columns)
                    places, columns = places[kept], columns[kept]
                else:
                    sds = (
                        prior.slab[columns]
                        if prior.spike is None
                        else np.where(present[places], prior.slab, prior.spike)
                    )
                    root = sds[:, None] * np.eye(size)
                if len(places):
                    yield (self._normal if self.design.normal else self._laplace)(places, columns, root)

    def _g_root(self, columns: Array) -> tuple[Array, Array]:
        """Which models have full rank, and for those a root of the prior covariance at g = 1."""
        values, vectors = np.linalg.eigh(self.information[columns[:, :, None], columns[:, None]])
        kept = (values > ALIASED * values[:, -1:]).all(axis=1)
        return kept, vectors[kept] / np.sqrt(values[kept, None])

    def _normal(self, places: Array, columns: Array, root: Array) -> Solved:
        prior, n, (products, total), (count, size) = self.prior, self.n, self._products, columns.shape
        values = np.ones((count, size))
        if prior.slab is not None:
            values, vectors = np.linalg.eigh(root.mT @ self.gram[columns[:, :, None], columns[:, None]] @ root)
            root, values = root @ vectors, values.clip(0)
        pull, precision = np.vecmat(products[columns], root), values[:, None] + 1 / prior.g[:, None]
        squares = np.maximum(total - (pull[:, None] ** 2 / precision).sum(axis=2), total * PERFECT)
        if prior.bic:
            # These degrees of freedom give the draws the variance of least squares.
            misfit, variance, df = n * np.log(squares), squares / (n - 1 - size), n + 1.0 - size
            if prior.full_variance:
                misfit, variance, df = squares / self._full_variance, np.full((count, 1), self._full_variance), np.inf
            logs = -(misfit + size * np.log(n)) / 2
        else:
            logs = -((n - 1) * np.log(squares) + np.log(precision * prior.g[:, None]).sum(axis=2)) / 2
            variance, df = squares / (n - 3), n - 1
        basis = _bordered(root)
        pull = np.insert(pull, 0, n * self.design.y.mean(), axis=1)
        return self._solved(places, columns, logs, basis, pull, np.insert(precision, 0, n, axis=2), variance, df)

    def _laplace(self, places: Array, columns: Array, root: Array) -> Solved:
        prior, (count, size), whitening = self.prior, columns.shape, _bordered(root)
        with_intercept, slopes, at = np.insert(columns + 1, 0, 0, axis=1), np.arange(size + 1) > 0, None
        # A grid of g shares one expansion of the likelihood: the second is about the mode at the likeliest g.
        g = np.full(count, prior.g[0] if len(prior.g) == 1 else self.size)
        for _ in range(1 if len(prior.g) == 1 else 2):
            at, value, slope, curvature = self.likelihood.peaks(with_intercept, whitening, slopes / g[:, None], at)
            pivot, lean = curvature[:, 0, 0], curvature[:, 0, 1:] / curvature[:, :1, 0]
            values, vectors = np.linalg.eigh(curvature[:, 1:, 1:] - curvature[:, 1:, :1] * lean[:, None])
            turn = _bordered(vectors)
            turn[:, 0, 1:] = -np.vecmat(lean, vectors)  # so that the first coordinate is independent of the rest
            pull = np.vecmat(slope + np.matvec(curvature, at), turn)
            precision = np.insert(values.clip(0)[:, None] + 1 / prior.g[:, None], 0, pivot[:, None], axis=2)
            if prior.bic and (values < SEPARATED).any():
                names = ", ".join(self.design.columns[own] for own in columns[values.min(axis=1).argmin()])
                raise InputError(f"The model with {names} fits some outcomes perfectly, so it has no BIC. Use g.")
            base = value - np.vecdot(at, slope + np.matvec(curvature, at) / 2)
            penalty = size * np.log(self.size) if prior.bic else np.log(precision).sum(axis=2) + size * np.log(prior.g)
            logs = base[:, None] + ((pull[:, None] ** 2 / precision).sum(axis=2) - penalty) / 2
            g = prior.g[(logs + prior.log_weights).argmax(axis=1)]
        return self._solved(places, columns, logs, whitening @ turn, pull, precision, np.ones(logs.shape), np.inf)

    def _solved(
        self,
        places: Array,
        columns: Array,
        logs: Array,
        basis: Array,
        pull: Array,
        precision: Array,
        variance: Array,
        df: float,
    ) -> Solved:
        logs = logs + self.prior.log_weights
        total = logs[:, 0] if logs.shape[1] == 1 else logsumexp(logs, axis=1)
        return Solved(places, columns, total, basis, pull, precision, np.exp(logs - total[:, None]), variance, df)


def _bordered(matrices: Array) -> Array:
    """With a first row and column that leave the intercept as it is."""
    found = np.zeros((len(matrices), matrices.shape[1] + 1, matrices.shape[1] + 1))
    found[:, 0, 0], found[:, 1:, 1:] = 1, matrices
    return found
