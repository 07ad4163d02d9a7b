"""The distributions of a vector or a matrix."""

# mypy: disable-error-code="empty-body"

from ..term import Like
from .base import Dist, from_table, named


@from_table
def Dirichlet(*, alpha: Like) -> Dist:
    """The Dirichlet distribution of a vector of probabilities that add up to one.

    Parameters
    ----------
    alpha : array_like or Term
        The positive concentration of each category. The mean is `alpha / sum(alpha)`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    The uniform prior over three probabilities.

    >>> bb.dist.Dirichlet(alpha=[1, 1, 1])
    Dirichlet(alpha=(1, 1, 1))
    """


@from_table
def Multinomial(*, n: Like, p: Like | None = None, logits: Like | None = None) -> Dist:
    """The multinomial distribution: the count in each category after `n` independent trials.

    Give `n` and one of `p` and `logits`.

    Parameters
    ----------
    n : float or Term
        The number of trials.
    p : array_like or Term, optional
        The probability of each category. They are scaled to add up to one.
    logits : array_like or Term, optional
        The logarithms of the probabilities, up to a constant.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Multinomial(n=50, p=[0.2, 0.3, 0.5])
    Multinomial(n=50, p=(0.2, 0.3, 0.5))
    """


@from_table
def MultivariateNormal(*, mean: Like, covariance: Like | None = None, precision: Like | None = None, sd: Like | None = None, correlation: Like | None = None, correlation_matrix: Like | None = None) -> Dist:
    """The multivariate normal distribution.

    Give `mean` with `covariance`, with `precision`, or with `sd` and one of `correlation` and `correlation_matrix`.

    Parameters
    ----------
    mean : array_like or Term
        The vector of means.
    covariance : array_like or Term, optional
        The covariance matrix, which is symmetric and positive definite.
    precision : array_like or Term, optional
        The inverse of the covariance matrix, as in BUGS's `dmnorm`.
    sd : array_like or Term, optional
        The vector of standard deviations.
    correlation : float or Term, optional
        One correlation, which every pair of components shares.
    correlation_matrix : array_like or Term, optional
        The matrix of correlations, such as a parameter with an `LKJ` prior.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> prior = bb.dist.MultivariateNormal(mean=[0, 0], covariance=[[1, 0.5], [0.5, 1]])
    >>> effects = bb.Model().parameter("effects", prior)
    >>> bb.dist.MultivariateNormal(mean=[0, 0], sd=[12, 0.5], correlation=-0.2)
    MultivariateNormal(mean=(0, 0), sd=(12, 0.5), correlation=-0.2)
    """


@from_table
def MultivariateT(*, df: Like, location: Like, scale: Like | None = None, precision: Like | None = None) -> Dist:
    """The multivariate t distribution.

    Give `df`, `location` and one of `scale` and `precision`.

    Parameters
    ----------
    df : float or Term
        The degrees of freedom.
    location : array_like or Term
        The vector of medians.
    scale : array_like or Term, optional
        The scale matrix. The covariance matrix is `scale * df / (df - 2)` if `df` is above 2.
    precision : array_like or Term, optional
        The inverse of the scale matrix, as in BUGS's `dmt`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> prior = bb.dist.MultivariateT(df=4, location=[0, 0], scale=[[1, 0.5], [0.5, 1]])
    >>> effects = bb.Model().parameter("effects", prior)
    """


@from_table
def Wishart(*, df: Like, scale: Like | None = None, inverse_scale: Like | None = None) -> Dist:
    """The Wishart distribution of a positive definite matrix, with mean `df * scale`.

    It is the conjugate prior for a precision matrix. Give `df` and one of `scale` and `inverse_scale`.

    Parameters
    ----------
    df : float or Term
        The degrees of freedom, which must be above the number of rows less one.
    scale : array_like or Term, optional
        The scale matrix.
    inverse_scale : array_like or Term, optional
        The inverse of the scale matrix, as in BUGS's `dwish`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Wishart(df=3, scale=[[1, 0], [0, 1]])
    Wishart(df=3, scale=((1, 0), (0, 1)))
    """


@from_table
def InverseWishart(*, df: Like, scale: Like) -> Dist:
    """The inverse Wishart distribution, which is the conjugate prior for a covariance matrix.

    The inverse of the matrix is `Wishart(df=df, inverse_scale=scale)`.

    Parameters
    ----------
    df : float or Term
        The degrees of freedom, which must be above the number of rows less one.
    scale : array_like or Term
        The scale matrix. With k rows, the mean is `scale / (df - k - 1)` if `df` is above k + 1.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.InverseWishart(df=4, scale=[[1, 0], [0, 1]])
    InverseWishart(df=4, scale=((1, 0), (0, 1)))
    """


@from_table
def LKJ(*, size: Like, eta: Like) -> Dist:
    """The Lewandowski-Kurowicka-Joe distribution of a correlation matrix.

    The density is proportional to the matrix's determinant to the power `eta - 1`.

    Parameters
    ----------
    size : float or Term
        The number of rows.
    eta : float or Term
        The shape. With 1, all correlation matrices are equally likely. Larger values favour weak correlations.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.LKJ(size=3, eta=2)
    LKJ(size=3, eta=2)
    """


