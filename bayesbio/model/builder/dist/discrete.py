"""The distributions of a whole number."""

# mypy: disable-error-code="empty-body"

from ..term import Like
from .base import Dist, from_table, named


@from_table
def Bernoulli(*, p: Like | None = None, logit: Like | None = None, probit: Like | None = None, cloglog: Like | None = None) -> Dist:
    """The Bernoulli distribution: 1 for a success and 0 for a failure.

    Give exactly one argument: the probability, or its value under a link function.

    Parameters
    ----------
    p : float or Term, optional
        The probability of a success.
    logit : float or Term, optional
        The log odds of a success, `log(p / (1 - p))`.
    probit : float or Term, optional
        The standard normal quantile of `p`.
    cloglog : float or Term, optional
        The complementary log-log of `p`, `log(-log(1 - p))`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Bernoulli(p=0.3)
    Bernoulli(p=0.3)

    The likelihood of a logistic regression.

    >>> model = bb.Model()
    >>> slope = model.parameter("slope", bb.dist.Normal(mean=0, sd=1))
    >>> bb.dist.Bernoulli(logit=slope * model.data("dose"))
    Bernoulli(logit=slope * dose[row])
    """


@from_table
def Binomial(*, n: Like, p: Like | None = None, logit: Like | None = None, probit: Like | None = None, cloglog: Like | None = None) -> Dist:
    """The binomial distribution: the number of successes in `n` independent trials.

    Give `n` and exactly one other argument: the probability, or its value under a link function.

    Parameters
    ----------
    n : float or Term
        The number of trials.
    p : float or Term, optional
        The probability of a success.
    logit : float or Term, optional
        The log odds of a success, `log(p / (1 - p))`.
    probit : float or Term, optional
        The standard normal quantile of `p`.
    cloglog : float or Term, optional
        The complementary log-log of `p`, `log(-log(1 - p))`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Binomial(n=20, p=0.3)
    Binomial(n=20, p=0.3)
    """


@from_table
def Poisson(*, mean: Like | None = None, log_mean: Like | None = None) -> Dist:
    """The Poisson distribution of a count, whose variance equals its mean.

    Give one of `mean` and `log_mean`.

    Parameters
    ----------
    mean : float or Term, optional
        The expected count.
    log_mean : float or Term, optional
        Its logarithm, such as the linear predictor of a Poisson regression.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> model = bb.Model()
    >>> rate = model.parameter("rate", bb.dist.Gamma(shape=1, rate=1))
    >>> bb.dist.Poisson(mean=rate * model.data("years"))
    Poisson(mean=rate * years[row])
    """


@from_table
def NegativeBinomial(*, size: Like, mean: Like | None = None, p: Like | None = None) -> Dist:
    """The negative binomial distribution of a count, with variance `mean + mean ** 2 / size`.

    Give `size` and one of `mean` and `p`, as in R's `dnbinom`.

    Parameters
    ----------
    size : float or Term
        The dispersion parameter. As it grows, the distribution approaches the Poisson.
    mean : float or Term, optional
        The expected count.
    p : float or Term, optional
        The probability of a success, where the count is that of the failures before `size` successes. The mean is `size
        * (1 - p) / p`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    These two are the same distribution.

    >>> bb.dist.NegativeBinomial(size=2, mean=6)
    NegativeBinomial(size=2, mean=6)
    >>> bb.dist.NegativeBinomial(size=2, p=0.25)
    NegativeBinomial(size=2, p=0.25)
    """


@from_table
def BetaBinomial(*, n: Like, alpha: Like, beta: Like) -> Dist:
    """The beta-binomial distribution: a binomial count whose probability has a beta distribution.

    Parameters
    ----------
    n : float or Term
        The number of trials.
    alpha, beta : float or Term
        The shapes of the beta distribution. The mean count is `n * alpha / (alpha + beta)`.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.BetaBinomial(n=20, alpha=2, beta=8)
    BetaBinomial(n=20, alpha=2, beta=8)
    """


@from_table
def Geometric(*, p: Like) -> Dist:
    """The geometric distribution: the number of trials up to and including the first success.

    Its values start at 1, and its mean is `1 / p`. R's `dgeom` counts only the failures, from 0.

    Parameters
    ----------
    p : float or Term
        The probability of a success in each trial.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Geometric(p=0.25)
    Geometric(p=0.25)
    """


@from_table
def Hypergeometric(*, n1: Like, n2: Like, events: Like, odds_ratio: Like) -> Dist:
    """Fisher's noncentral hypergeometric distribution, for a 2 by 2 table with fixed margins.

    It is that of the number of events in the first of two groups, given the number in both.

    Parameters
    ----------
    n1, n2 : float or Term
        The sizes of the first group and of the second.
    events : float or Term
        The number of events in both groups together.
    odds_ratio : float or Term
        The odds of an event in the first group over those in the second. With 1, this is the ordinary hypergeometric
        distribution.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Hypergeometric(n1=10, n2=12, events=7, odds_ratio=2)
    Hypergeometric(n1=10, n2=12, events=7, odds_ratio=2)
    """


@from_table
def DiscreteUniform(*, lower: Like, upper: Like) -> Dist:
    """The distribution that gives the same probability to each whole number in a range.

    Parameters
    ----------
    lower, upper : float or Term
        The smallest and the largest value. Both are included.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    A prior for the year of a change point.

    >>> bb.dist.DiscreteUniform(lower=1851, upper=1962)
    DiscreteUniform(lower=1851, upper=1962)
    """


@from_table
def Categorical(*, p: Like | None = None, logits: Like | None = None, first: Like = 0) -> Dist:
    """The categorical distribution on the whole numbers `first`, `first + 1` and so on.

    Give one of `p` and `logits`.

    Parameters
    ----------
    p : array_like or Term, optional
        The probability of each category. They are scaled to add up to one.
    logits : array_like or Term, optional
        The logarithms of the probabilities, up to a constant.
    first : int, optional
        The value of the first category. The default is 0; BUGS's `dcat` starts at 1.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.Categorical(p=[0.2, 0.3, 0.5], first=1)
    Categorical(p=(0.2, 0.3, 0.5), first=1)
    """


