"""The marginal likelihood of each subset of the terms, and the posterior of its coefficients.

The intercept is flat, and a normal outcome's variance has the prior 1/variance. Every other prior is normal, so a
change of coordinates makes it N(0, g I) and the observed information diagonal. That is exact for a normal outcome,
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

BATCH_ELEMENTS = 1_000_000  # in one array, to bound memory
ALIASED = 1e-10  # columns are collinear if an eigenvalue is below this fraction of the largest
PERFECT = 1e-15  # the floor of the residual sum of squares, as a fraction of the total
SEPARATED = 1e-6  # information below this indicates separation, and so infinite estimates


@dataclass(frozen=True, eq=False)
class CoefficientPrior:
    """The prior of the coefficients. With no `slab` it is Zellner's g-prior. An infinite g stands for BIC."""

    g: Array = field(default_factory=lambda: np.ones(1))  # a grid
    log_weights: Array = field(default_factory=lambda: np.zeros(1))
    slab: Array | None = None  # the SD of each column's coefficient if its term is in the model
    spike: Array | None = None  # the SD if its term is not in the model; None for a point mass at 0
    full_variance: bool = False  # BIC takes the variance as known, at its estimate from all the terms

    @property
    def bic(self) -> bool:
        return bool(np.isinf(self.g[0]))


@dataclass(frozen=True, eq=False)
class ModelPosteriors:
    """The posteriors of some models that have the same number k of columns. The comments give the arrays' axes.

    Given g, the coordinates that `basis` maps to coefficients are independent.
    """

    model_numbers: Array  # among the models asked for
    columns: Array  # model, k
    log_marginal: Array
    basis: Array  # model, 1 + k, 1 + k: the intercept first
    precision_mean: Array  # model, 1 + k: each coordinate's mean times its precision
    precision: Array  # model, g, 1 + k
    g_weights: Array  # model, g
    variance: Array  # model, g: the residual variance's mean, or 1
    df: float

    def moments(self) -> tuple[Array, Array]:
        """The mean and the mean square of each coefficient."""
        means = (self.precision_mean[:, None] / self.precision) @ self.basis.mT
        squares = means**2 + (self.variance[..., None] / self.precision) @ self.basis.mT**2
        return np.vecmat(self.g_weights, means), np.vecmat(self.g_weights, squares)

    def draw(self, rows: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """For each of these models: the coefficients, the residual SD and the index of g in its grid."""
        cumulative = self.g_weights[rows].cumsum(axis=1)
        g_index = (cumulative < rng.random((len(rows), 1)) * cumulative[:, -1:]).sum(axis=1)
        variance = self.variance[rows, g_index]
        precision = self.precision[rows, g_index]
        if self.df < np.inf:
            variance = variance * (self.df - 2) / rng.chisquare(self.df, len(rows))
        z = self.precision_mean[rows] / precision + rng.normal(size=precision.shape) * np.sqrt(
            variance[:, None] / precision
        )
        return np.matvec(self.basis[rows], z), np.sqrt(variance), g_index


class MarginalLikelihood:
    """The marginal likelihoods of the submodels of one design, under one prior of the coefficients."""

    def __init__(self, design: Design, prior: CoefficientPrior) -> None:
        self.design = design
        self.prior = prior
        self.n = len(design.y)

    @cached_property
    def gram(self) -> Array:
        return self.design.x.T @ self.design.x

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.design)

    @property
    def rows(self) -> int:
        """The number of rows that fitting one model must read. A normal model needs only sufficient statistics."""
        return 0 if self.design.normal else len(self.likelihood.y)

    @cached_property
    def information(self) -> Array:
        """The g-prior's precision at g = 1: the Fisher information at a predictor of 0, or for counts at the null."""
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
    def _cross_products(self) -> tuple[Array, float]:
        """X'y and y'y, for the centred outcome."""
        y = self.design.y - self.design.y.mean()
        return y @ self.design.x, float(y @ y)

    @cached_property
    def _full_variance(self) -> float:
        xty, total_squares = self._cross_products
        estimates, _, rank, _ = np.linalg.lstsq(self.gram, xty, rcond=ALIASED)
        return max(float(total_squares - xty @ estimates), total_squares * PERFECT) / (self.n - int(rank) - 1)

    def refuse_aliased(self, needs: Array) -> None:
        """A term that no model can hold would get the probability 0, as if the data had spoken against it."""
        design = self.design
        for term, smallest_model in (
            enumerate(needs | np.eye(len(needs), dtype=bool)) if self.prior.slab is None else ()
        ):
            columns = np.flatnonzero(smallest_model[design.term_of])
            if 1 < len(columns) <= self.n - 2 and not self._g_root(columns[None])[0].all():
                raise InputError(
                    f"The columns of {' + '.join(design.named(smallest_model))} are collinear, as when a level or a "
                    f"cell has no row with an outcome. Merge levels, or drop {design.terms[term]}."
                )

    def log_marginal(self, models: Array) -> Array:
        """Up to a constant. A model with collinear columns has no g-prior or BIC, and gets minus infinity."""
        log_marginals = np.full(len(models), -np.inf)
        for posteriors in self.solve(models):
            log_marginals[posteriors.model_numbers] = posteriors.log_marginal
        return log_marginals

    def solve(self, models: Array) -> Iterator[ModelPosteriors]:
        """The posteriors of the models, in batches. `models` has a row of inclusion indicators for each."""
        prior = self.prior
        present = models[:, self.design.term_of]
        used = present if prior.spike is None else np.ones_like(present)
        sizes = used.sum(axis=1)
        for size in np.unique(sizes).tolist():
            if prior.slab is None and size > self.n - 2:
                continue
            same_size = np.flatnonzero(sizes == size)
            batch_size = max(1, BATCH_ELEMENTS // ((size + 1) * max(size + 1, len(prior.g), self.rows)))
            for model_numbers in np.split(same_size, range(batch_size, len(same_size), batch_size)):
                columns = np.nonzero(used[model_numbers])[1].reshape(len(model_numbers), size)
                if prior.slab is None:
                    full_rank, root = self._g_root(columns)
                    model_numbers = model_numbers[full_rank]
                    columns = columns[full_rank]
                else:
                    sds = (
                        prior.slab[columns]
                        if prior.spike is None
                        else np.where(present[model_numbers], prior.slab, prior.spike)
                    )
                    root = sds[:, None] * np.eye(size)
                if len(model_numbers):
                    yield (self._normal if self.design.normal else self._laplace)(model_numbers, columns, root)

    def _g_root(self, columns: Array) -> tuple[Array, Array]:
        """Which models have full rank, and for those a root of the prior covariance at g = 1."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.information[columns[:, :, None], columns[:, None]])
        full_rank = (eigenvalues > ALIASED * eigenvalues[:, -1:]).all(axis=1)
        return full_rank, eigenvectors[full_rank] / np.sqrt(eigenvalues[full_rank, None])

    def _normal(self, model_numbers: Array, columns: Array, root: Array) -> ModelPosteriors:
        """The conjugate update, for a normal outcome."""
        prior = self.prior
        n = self.n
        xty, total_squares = self._cross_products
        count, size = columns.shape
        eigenvalues = np.ones((count, size))
        if prior.slab is not None:
            eigenvalues, eigenvectors = np.linalg.eigh(
                root.mT @ self.gram[columns[:, :, None], columns[:, None]] @ root
            )
            root = root @ eigenvectors
            eigenvalues = eigenvalues.clip(0)
        precision_mean = np.vecmat(xty[columns], root)
        precision = eigenvalues[:, None] + 1 / prior.g[:, None]
        residual_squares = np.maximum(
            total_squares - (precision_mean[:, None] ** 2 / precision).sum(axis=2), total_squares * PERFECT
        )
        if prior.bic:
            # These degrees of freedom give the draws the variance of least squares.
            deviance = n * np.log(residual_squares)
            variance = residual_squares / (n - 1 - size)
            df = n + 1.0 - size
            if prior.full_variance:
                deviance = residual_squares / self._full_variance
                variance = np.full((count, 1), self._full_variance)
                df = np.inf
            log_marginals = -(deviance + size * np.log(n)) / 2
        else:
            log_marginals = -((n - 1) * np.log(residual_squares) + np.log(precision * prior.g[:, None]).sum(axis=2)) / 2
            variance = residual_squares / (n - 3)
            df = n - 1
        basis = _with_intercept(root)
        precision_mean = np.insert(precision_mean, 0, n * self.design.y.mean(), axis=1)
        return self._integrate_g(
            model_numbers,
            columns,
            log_marginals,
            basis,
            precision_mean,
            np.insert(precision, 0, n, axis=2),
            variance,
            df,
        )

    def _laplace(self, model_numbers: Array, columns: Array, root: Array) -> ModelPosteriors:
        """Laplace's approximation, for a binomial or Poisson outcome."""
        prior = self.prior
        count, size = columns.shape
        whitening = _with_intercept(root)
        with_intercept = np.insert(columns + 1, 0, 0, axis=1)
        is_slope = np.arange(size + 1) > 0
        mode = None
        # All the values of g share one expansion of the likelihood. A second pass expands at the most probable g.
        g = np.full(count, prior.g[0] if len(prior.g) == 1 else self.size)
        for _ in range(1 if len(prior.g) == 1 else 2):
            mode, log_likelihood, score, information = self.likelihood.at_modes(
                with_intercept, whitening, is_slope / g[:, None], mode
            )
            intercept_precision = information[:, 0, 0]
            intercept_regression = information[:, 0, 1:] / information[:, :1, 0]
            eigenvalues, eigenvectors = np.linalg.eigh(
                information[:, 1:, 1:] - information[:, 1:, :1] * intercept_regression[:, None]
            )
            rotation = _with_intercept(eigenvectors)
            # This makes the first coordinate independent of the others.
            rotation[:, 0, 1:] = -np.vecmat(intercept_regression, eigenvectors)
            precision_mean = np.vecmat(score + np.matvec(information, mode), rotation)
            precision = np.insert(
                eigenvalues.clip(0)[:, None] + 1 / prior.g[:, None], 0, intercept_precision[:, None], axis=2
            )
            if prior.bic and (eigenvalues < SEPARATED).any():
                names = ", ".join(self.design.columns[column] for column in columns[eigenvalues.min(axis=1).argmin()])
                raise InputError(
                    f"The model with {names} fits some outcomes perfectly (separation), so it has no BIC. Use g."
                )
            at_origin = log_likelihood - np.vecdot(mode, score + np.matvec(information, mode) / 2)
            penalty = size * np.log(self.size) if prior.bic else np.log(precision).sum(axis=2) + size * np.log(prior.g)
            log_marginals = at_origin[:, None] + ((precision_mean[:, None] ** 2 / precision).sum(axis=2) - penalty) / 2
            g = prior.g[(log_marginals + prior.log_weights).argmax(axis=1)]
        return self._integrate_g(
            model_numbers,
            columns,
            log_marginals,
            whitening @ rotation,
            precision_mean,
            precision,
            np.ones(log_marginals.shape),
            np.inf,
        )

    def _integrate_g(
        self,
        model_numbers: Array,
        columns: Array,
        log_marginals: Array,
        basis: Array,
        precision_mean: Array,
        precision: Array,
        variance: Array,
        df: float,
    ) -> ModelPosteriors:
        """Integrates over the grid of g."""
        log_marginals = log_marginals + self.prior.log_weights
        total = log_marginals[:, 0] if log_marginals.shape[1] == 1 else logsumexp(log_marginals, axis=1)
        return ModelPosteriors(
            model_numbers,
            columns,
            total,
            basis,
            precision_mean,
            precision,
            np.exp(log_marginals - total[:, None]),
            variance,
            df,
        )


def _with_intercept(matrices: Array) -> Array:
    """With a first row and column that leave the intercept as it is."""
    bordered = np.zeros((len(matrices), matrices.shape[1] + 1, matrices.shape[1] + 1))
    bordered[:, 0, 0] = 1
    bordered[:, 1:, 1:] = matrices
    return bordered
