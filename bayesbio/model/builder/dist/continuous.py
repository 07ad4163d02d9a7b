"""The distributions of a continuous number."""

# mypy: disable-error-code="empty-body"

from ..term import Like
from .base import Dist, from_table, named


@from_table
def Normal(*, mean: Like, sd: Like | None = None, variance: Like | None = None, precision: Like | None = None) -> Dist:
    """The normal distribution.

    Give the mean and exactly one of `sd`, `variance` and `precision`.

    Parameters
    ----------
    mean : float or Term
        The mean.
    sd : float or Term, optional
        The standard deviation.
    variance : float or Term, optional
        The square of the standard deviation.
    precision : float or Term, optional
        One over the variance, as in BUGS's `dnorm`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    These two are the same distribution.

    >>> bb.dist.Normal(mean=0, sd=10)
    Normal(mean=0, sd=10)
    >>> bb.dist.Normal(mean=0, precision=0.01)
    Normal(mean=0, precision=0.01)
    """


@from_table
def HalfNormal(*, sd: Like) -> Dist:
    """The half-normal distribution: that of the absolute value of a normal variable with mean 0.

    Parameters
    ----------
    sd : float or Term
        The standard deviation of that normal variable. The half-normal's mean is `sd * sqrt(2 / pi)`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    A prior for a standard deviation that is very likely below 10.

    >>> bb.dist.HalfNormal(sd=5)
    HalfNormal(sd=5)
    """


@from_table
def LogNormal(*, meanlog: Like, sdlog: Like | None = None, precision: Like | None = None) -> Dist:
    """The log-normal distribution: that of a positive variable whose logarithm is normal.

    Give `meanlog` and one of `sdlog` and `precision`. The median is `exp(meanlog)`.

    Parameters
    ----------
    meanlog : float or Term
        The mean of the logarithm.
    sdlog : float or Term, optional
        The standard deviation of the logarithm.
    precision : float or Term, optional
        One over the variance of the logarithm, as in BUGS's `dlnorm`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    A prior for a ratio, with median 1 and 95% of its probability between about 1/2 and 2.

    >>> bb.dist.LogNormal(meanlog=0, sdlog=0.35)
    LogNormal(meanlog=0, sdlog=0.35)
    """


@from_table
def StudentT(*, df: Like, location: Like, scale: Like | None = None, precision: Like | None = None) -> Dist:
    """Student's t distribution, with a location and a scale.

    Give `df`, `location` and one of `scale` and `precision`.

    Parameters
    ----------
    df : float or Term
        The degrees of freedom. Fewer give heavier tails.
    location : float or Term
        The median.
    scale : float or Term, optional
        The scale. It is not the standard deviation, which is `scale * sqrt(df / (df - 2))` if `df` is above 2.
    precision : float or Term, optional
        One over the square of the scale, as in BUGS's `dt`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.StudentT(df=4, location=0, scale=2.5)
    StudentT(df=4, location=0, scale=2.5)
    """


@from_table
def Cauchy(*, location: Like, scale: Like) -> Dist:
    """The Cauchy distribution: Student's t with one degree of freedom. It has no mean.

    Parameters
    ----------
    location : float or Term
        The median.
    scale : float or Term
        The distance from the median to either quartile.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Cauchy(location=0, scale=2.5)
    Cauchy(location=0, scale=2.5)
    """


@from_table
def HalfCauchy(*, scale: Like) -> Dist:
    """The half-Cauchy distribution: that of the absolute value of a Cauchy variable with median 0.

    Parameters
    ----------
    scale : float or Term
        The scale, which is also the half-Cauchy's median.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    A heavy-tailed prior for the standard deviation of random effects.

    >>> bb.dist.HalfCauchy(scale=1)
    HalfCauchy(scale=1)
    """


@from_table
def Laplace(*, location: Like, scale: Like | None = None, rate: Like | None = None) -> Dist:
    """The Laplace, or double exponential, distribution.

    The density is proportional to `exp(-abs(x - location) / scale)`. Give `location` and one of `scale` and `rate`.

    Parameters
    ----------
    location : float or Term
        The mean and median.
    scale : float or Term, optional
        The mean absolute distance from the location.
    rate : float or Term, optional
        One over the scale, as in BUGS's `ddexp`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    The prior of a coefficient in the Bayesian lasso.

    >>> bb.dist.Laplace(location=0, rate=2)
    Laplace(location=0, rate=2)
    """


@from_table
def Logistic(*, location: Like, scale: Like | None = None, rate: Like | None = None) -> Dist:
    """The logistic distribution.

    The distribution function is `inv_logit((x - location) / scale)`. Give `location` and one of `scale` and `rate`.

    Parameters
    ----------
    location : float or Term
        The mean and median.
    scale : float or Term, optional
        The scale. The standard deviation is `scale * pi / sqrt(3)`.
    rate : float or Term, optional
        One over the scale, as in BUGS's `dlogis`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    On a log odds, this prior makes the probability uniform.

    >>> bb.dist.Logistic(location=0, scale=1)
    Logistic(location=0, scale=1)
    """


@from_table
def LogLogistic(*, shape: Like, scale: Like) -> Dist:
    """The log-logistic distribution, whose survival function is `1 / (1 + (x / scale) ** shape)`.

    Parameters
    ----------
    shape : float or Term
        The shape. Above 1, the hazard rises and then falls.
    scale : float or Term
        The median.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.LogLogistic(shape=2, scale=12)
    LogLogistic(shape=2, scale=12)
    """


@from_table
def Gamma(*, shape: Like, rate: Like | None = None, scale: Like | None = None) -> Dist:
    """The gamma distribution, with mean `shape / rate` and variance `shape / rate ** 2`.

    Give `shape` and one of `rate` and `scale`.

    Parameters
    ----------
    shape : float or Term
        The shape.
    rate : float or Term, optional
        The rate, as in BUGS's `dgamma`.
    scale : float or Term, optional
        One over the rate.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    These two are the same distribution, with mean 20.

    >>> bb.dist.Gamma(shape=2, rate=0.1)
    Gamma(shape=2, rate=0.1)
    >>> bb.dist.Gamma(shape=2, scale=10)
    Gamma(shape=2, scale=10)
    """


@from_table
def GeneralisedGamma(*, shape: Like, rate: Like, power: Like) -> Dist:
    """The generalised gamma distribution: `(rate * x) ** power` is gamma with this shape and rate 1.

    Parameters
    ----------
    shape : float or Term
        The shape. With 1, the distribution is Weibull.
    rate : float or Term
        One over the scale.
    power : float or Term
        The power. With 1, the distribution is gamma.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.GeneralisedGamma(shape=2, rate=0.1, power=1.5)
    GeneralisedGamma(shape=2, rate=0.1, power=1.5)
    """


@from_table
def ChiSquared(*, df: Like) -> Dist:
    """The chi-squared distribution, which is `Gamma(shape=df / 2, rate=1 / 2)`.

    Parameters
    ----------
    df : float or Term
        The degrees of freedom, which are also the mean.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.ChiSquared(df=3)
    ChiSquared(df=3)
    """


@from_table
def Exponential(*, rate: Like | None = None, scale: Like | None = None) -> Dist:
    """The exponential distribution, whose hazard is constant.

    Give one of `rate` and `scale`.

    Parameters
    ----------
    rate : float or Term, optional
        The hazard, which is one over the mean.
    scale : float or Term, optional
        The mean.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    These two are the same distribution, with mean 4.

    >>> bb.dist.Exponential(rate=0.25)
    Exponential(rate=0.25)
    >>> bb.dist.Exponential(scale=4)
    Exponential(scale=4)
    """


@from_table
def InverseGamma(*, shape: Like, scale: Like) -> Dist:
    """The inverse gamma distribution: `1 / x` is gamma with this shape and with `scale` as its rate.

    Parameters
    ----------
    shape : float or Term
        The shape.
    scale : float or Term
        The scale. The mean is `scale / (shape - 1)` if `shape` is above 1.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    A conjugate prior for a normal variance, with mean 2.

    >>> bb.dist.InverseGamma(shape=3, scale=4)
    InverseGamma(shape=3, scale=4)
    """


@from_table
def InverseChiSquared(*, df: Like, variance: Like | None = None) -> Dist:
    """The inverse chi-squared distribution: `1 / x` is chi-squared.

    Parameters
    ----------
    df : float or Term
        The degrees of freedom.
    variance : float or Term, optional
        With this, the distribution is the scaled one. See `ScaledInverseChiSquared`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.InverseChiSquared(df=5)
    InverseChiSquared(df=5)
    """


def ScaledInverseChiSquared(*, df: Like, variance: Like) -> Dist:
    """The scaled inverse chi-squared distribution: `df * variance / x` is chi-squared.

    It is `InverseGamma(shape=df / 2, scale=df * variance / 2)`, the conjugate prior for a normal variance.

    Parameters
    ----------
    df : float or Term
        The degrees of freedom: the number of observations that the prior is worth.
    variance : float or Term
        The scale: a prior estimate of the variance, not of the standard deviation.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.ScaledInverseChiSquared(df=10, variance=4)
    InverseChiSquared(df=10, variance=4)
    """
    return named("InverseChiSquared", df=df, variance=variance)


@from_table
def Weibull(*, shape: Like, scale: Like | None = None, multiplier: Like | None = None) -> Dist:
    """The Weibull distribution, whose survival function is `exp(-(x / scale) ** shape)`.

    Give `shape` and one of `scale` and `multiplier`.

    Parameters
    ----------
    shape : float or Term
        The shape. The hazard rises if it is above 1, and falls if it is below 1.
    scale : float or Term, optional
        The scale, as in R's `dweibull`.
    multiplier : float or Term, optional
        `scale ** -shape`, as in BUGS's `dweib`. The survival function is then `exp(-multiplier * x ** shape)`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    These two are the same distribution.

    >>> bb.dist.Weibull(shape=2, scale=10)
    Weibull(shape=2, scale=10)
    >>> bb.dist.Weibull(shape=2, multiplier=0.01)
    Weibull(shape=2, multiplier=0.01)
    """


@from_table
def Pareto(*, shape: Like, minimum: Like) -> Dist:
    """The Pareto distribution, whose survival function is `(minimum / x) ** shape`.

    Parameters
    ----------
    shape : float or Term
        The tail index. The mean exists if it is above 1.
    minimum : float or Term
        The smallest possible value, which is positive.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Pareto(shape=1.5, minimum=1)
    Pareto(shape=1.5, minimum=1)
    """


@from_table
def F(*, df1: Like, df2: Like, scale: Like | None = None) -> Dist:
    """The F distribution: that of the ratio of two chi-squared variables, each over its degrees of freedom.

    Parameters
    ----------
    df1, df2 : float or Term
        The degrees of freedom of the numerator and of the denominator.
    scale : float or Term, optional
        A factor that multiplies the variable. It is 1 if it is not given.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.F(df1=3, df2=20)
    F(df1=3, df2=20)
    """


@from_table
def ScaledGamma(*, sd_scale: Like, df: Like) -> Dist:
    """The distribution of a precision whose standard deviation, `1 / sqrt(x)`, is half-t.

    It is JAGS's `dscaled.gamma`.

    Parameters
    ----------
    sd_scale : float or Term
        The scale of the half-t distribution.
    df : float or Term
        Its degrees of freedom. With 1, the standard deviation is half-Cauchy.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.ScaledGamma(sd_scale=10, df=2)
    ScaledGamma(sd_scale=10, df=2)
    """


@from_table
def Beta(*, alpha: Like, beta: Like) -> Dist:
    """The beta distribution on the interval from 0 to 1, with mean `alpha / (alpha + beta)`.

    The density is proportional to `x ** (alpha - 1) * (1 - x) ** (beta - 1)`.

    Parameters
    ----------
    alpha, beta : float or Term
        The two shapes. In a prior for a probability they act as earlier successes and failures.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    A prior with mean 0.2 that is worth ten observations.

    >>> bb.dist.Beta(alpha=2, beta=8)
    Beta(alpha=2, beta=8)
    """


@from_table
def Uniform(*, lower: Like, upper: Like) -> Dist:
    """The uniform distribution on an interval.

    Parameters
    ----------
    lower, upper : float or Term
        The ends of the interval, which must be finite. `Flat` has no such limit.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Uniform(lower=0, upper=100)
    Uniform(lower=0, upper=100)
    """


