"""The functions that a model may use. Each takes numbers, lists or declared quantities.

A function computes nothing when it is called. It returns a term, which is a formula that the model evaluates later.

Examples
--------
>>> model = bb.Model()
>>> slope = model.parameter("slope", bb.dist.Normal(mean=0, sd=1))
>>> odds_ratio = model.derive("odds_ratio", bb.fn.exp(slope))
"""

from ...errors import InputError
from ..ir.expressions import Index, Pick, Size, call
from .term import Like, Term, apply, as_term

__all__ = [
    "Term",
    "abs",
    "cloglog",
    "cos",
    "cumsum",
    "exp",
    "expm1",
    "floor",
    "inv_cloglog",
    "inv_logit",
    "inv_probit",
    "inverse",
    "lgamma",
    "log",
    "log1p",
    "logit",
    "logsumexp",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "phi",
    "probit",
    "prod",
    "sin",
    "softmax",
    "softplus",
    "sqrt",
    "stack",
    "sum",
    "tanh",
    "where",
]


def __dir__() -> list[str]:
    return __all__


def exp(x: Like) -> Term:
    """The exponential function, which is the inverse of the log link.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number.

    Returns
    -------
    Term
        e to the power of each element.

    Examples
    --------
    >>> log_odds_ratio = bb.Model().data("log_odds_ratio", dims=())
    >>> bb.fn.exp(log_odds_ratio)
    exp(log_odds_ratio)
    """
    return apply("exp", x)


def log(x: Like) -> Term:
    """The natural logarithm.

    Parameters
    ----------
    x : float, array_like or Term
        A positive number.

    Returns
    -------
    Term
        The logarithm of each element.

    Examples
    --------
    >>> dose = bb.Model().data("dose", dims=())
    >>> bb.fn.log(dose)
    log(dose)
    """
    return apply("log", x)


def log1p(x: Like) -> Term:
    """`log(1 + x)`, computed so that it is accurate near 0.

    Parameters
    ----------
    x : float, array_like or Term
        A number above -1.

    Returns
    -------
    Term
        The logarithm of one more than each element.

    Examples
    --------
    >>> dose = bb.Model().data("dose", dims=())
    >>> bb.fn.log1p(dose)
    log1p(dose)
    """
    return apply("log1p", x)


def expm1(x: Like) -> Term:
    """`exp(x) - 1`, computed so that it is accurate near 0.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number.

    Returns
    -------
    Term
        One less than the exponential of each element.

    Examples
    --------
    >>> log_rate_ratio = bb.Model().data("log_rate_ratio", dims=())
    >>> bb.fn.expm1(log_rate_ratio)
    expm1(log_rate_ratio)
    """
    return apply("expm1", x)


def sqrt(x: Like) -> Term:
    """The square root.

    Parameters
    ----------
    x : float, array_like or Term
        A number that is not negative.

    Returns
    -------
    Term
        The square root of each element.

    Examples
    --------
    >>> variance = bb.Model().data("variance", dims=())
    >>> bb.fn.sqrt(variance)
    sqrt(variance)
    """
    return apply("sqrt", x)


def abs(x: Like) -> Term:
    """The absolute value.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number.

    Returns
    -------
    Term
        Each element without its sign.

    Examples
    --------
    >>> difference = bb.Model().data("difference", dims=())
    >>> bb.fn.abs(difference)
    abs(difference)
    """
    return apply("abs", x)


def floor(x: Like) -> Term:
    """The largest whole number that is not above `x`.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number.

    Returns
    -------
    Term
        Each element, rounded down.

    Examples
    --------
    >>> age = bb.Model().data("age", dims=())
    >>> bb.fn.floor(age / 10)
    floor(age / 10)
    """
    return apply("floor", x)


def lgamma(x: Like) -> Term:
    """The logarithm of the gamma function. `lgamma(n + 1)` is the logarithm of n factorial.

    Parameters
    ----------
    x : float, array_like or Term
        A positive number.

    Returns
    -------
    Term
        The log gamma function of each element.

    Examples
    --------
    >>> count = bb.Model().data("count", dims=())
    >>> bb.fn.lgamma(count + 1)
    lgamma(count + 1)
    """
    return apply("lgamma", x)


def softplus(x: Like) -> Term:
    """`log(1 + exp(x))`, computed so that it does not overflow.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number.

    Returns
    -------
    Term
        A positive number for each element.

    Examples
    --------
    >>> eta = bb.Model().data("eta", dims=())
    >>> bb.fn.softplus(eta)
    softplus(eta)
    """
    return apply("softplus", x)


def sin(x: Like) -> Term:
    """The sine.

    Parameters
    ----------
    x : float, array_like or Term
        An angle in radians.

    Returns
    -------
    Term
        The sine of each element.

    Examples
    --------
    >>> month = bb.Model().data("month", dims=())
    >>> bb.fn.sin(0.5236 * month)
    sin(0.5236 * month)
    """
    return apply("sin", x)


def cos(x: Like) -> Term:
    """The cosine.

    Parameters
    ----------
    x : float, array_like or Term
        An angle in radians.

    Returns
    -------
    Term
        The cosine of each element.

    Examples
    --------
    >>> month = bb.Model().data("month", dims=())
    >>> bb.fn.cos(0.5236 * month)
    cos(0.5236 * month)
    """
    return apply("cos", x)


def tanh(x: Like) -> Term:
    """The hyperbolic tangent, which is the inverse of Fisher's z transformation.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number.

    Returns
    -------
    Term
        A number between -1 and 1 for each element.

    Examples
    --------
    >>> z = bb.Model().data("z", dims=())
    >>> bb.fn.tanh(z)
    tanh(z)
    """
    return apply("tanh", x)


def logit(x: Like) -> Term:
    """The logit link, `log(x / (1 - x))`.

    Parameters
    ----------
    x : float, array_like or Term
        A probability, between 0 and 1.

    Returns
    -------
    Term
        The log odds of each element.

    Examples
    --------
    >>> risk = bb.Model().data("risk", dims=())
    >>> bb.fn.logit(risk)
    logit(risk)
    """
    return apply("logit", x)


def inv_logit(x: Like) -> Term:
    """The inverse of the logit link, `1 / (1 + exp(-x))`.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number, such as a linear predictor.

    Returns
    -------
    Term
        A probability for each element.

    Examples
    --------
    >>> log_odds = bb.Model().data("log_odds", dims=())
    >>> bb.fn.inv_logit(log_odds)
    inv_logit(log_odds)
    """
    return apply("inv_logit", x)


def probit(x: Like) -> Term:
    """The probit link, which is the standard normal quantile function.

    Parameters
    ----------
    x : float, array_like or Term
        A probability, between 0 and 1.

    Returns
    -------
    Term
        The standard normal quantile of each element.

    Examples
    --------
    >>> risk = bb.Model().data("risk", dims=())
    >>> bb.fn.probit(risk)
    probit(risk)
    """
    return apply("probit", x)


def inv_probit(x: Like) -> Term:
    """The inverse of the probit link, which is the standard normal distribution function, `phi`.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number, such as a linear predictor.

    Returns
    -------
    Term
        A probability for each element.

    Examples
    --------
    >>> eta = bb.Model().data("eta", dims=())
    >>> bb.fn.inv_probit(eta)
    phi(eta)
    """
    return apply("phi", x)


def phi(x: Like) -> Term:
    """The standard normal distribution function, under its name in BUGS. It is the same as `inv_probit`.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number.

    Returns
    -------
    Term
        The probability that a standard normal variable is below each element.

    Examples
    --------
    >>> z = bb.Model().data("z", dims=())
    >>> bb.fn.phi(z)
    phi(z)
    """
    return apply("phi", x)


def cloglog(x: Like) -> Term:
    """The complementary log-log link, `log(-log(1 - x))`.

    Parameters
    ----------
    x : float, array_like or Term
        A probability, between 0 and 1.

    Returns
    -------
    Term
        The complementary log-log of each element.

    Examples
    --------
    >>> risk = bb.Model().data("risk", dims=())
    >>> bb.fn.cloglog(risk)
    cloglog(risk)
    """
    return apply("cloglog", x)


def inv_cloglog(x: Like) -> Term:
    """The inverse of the complementary log-log link, `1 - exp(-exp(x))`.

    Parameters
    ----------
    x : float, array_like or Term
        Any real number, such as a linear predictor.

    Returns
    -------
    Term
        A probability for each element.

    Examples
    --------
    >>> eta = bb.Model().data("eta", dims=())
    >>> bb.fn.inv_cloglog(eta)
    inv_cloglog(eta)
    """
    return apply("inv_cloglog", x)


def where(condition: Like, then: Like, otherwise: Like) -> Term:
    """Choose between two values by a condition, element by element. It takes the place of Python's `if`.

    Parameters
    ----------
    condition : Term
        A comparison, such as `age > 65`. Join several with `&` and `|`.
    then, otherwise : float, array_like or Term
        The value where the condition holds, and the value where it does not.

    Returns
    -------
    Term
        The chosen value for each element.

    Examples
    --------
    >>> age = bb.Model().data("age", dims=())
    >>> bb.fn.where(age > 65, age - 65, 0)
    where(age > 65, age - 65, 0)
    """
    return apply("where", condition, then, otherwise)


def minimum(a: Like, b: Like) -> Term:
    """The smaller of two values, element by element. `min` reduces a dimension instead.

    Parameters
    ----------
    a, b : float, array_like or Term
        The values to compare.

    Returns
    -------
    Term
        The smaller value of each pair.

    Examples
    --------
    >>> age = bb.Model().data("age", dims=())
    >>> bb.fn.minimum(age, 90)
    minimum(age, 90)
    """
    return apply("minimum", a, b)


def maximum(a: Like, b: Like) -> Term:
    """The larger of two values, element by element. `max` reduces a dimension instead.

    Parameters
    ----------
    a, b : float, array_like or Term
        The values to compare.

    Returns
    -------
    Term
        The larger value of each pair.

    Examples
    --------
    >>> age = bb.Model().data("age", dims=())
    >>> bb.fn.maximum(age - 65, 0)
    maximum(age - 65, 0)
    """
    return apply("maximum", a, b)


def stack(*parts: Like) -> Term:
    """A vector of the given parts. A plain list does the same.

    Parameters
    ----------
    *parts : float, array_like or Term
        The elements, in order.

    Returns
    -------
    Term
        A term with one more dimension, which has no labels.

    Examples
    --------
    >>> p = bb.Model().parameter("p", bb.dist.Beta(alpha=1, beta=1))
    >>> genotypes = bb.fn.stack(p**2, 2 * p * (1 - p), (1 - p) ** 2)
    >>> len(genotypes.dims)
    1
    """
    return as_term(list(parts))


def _dims(term: Term, over: str | tuple[str, ...]) -> tuple[str, ...]:
    dims = (over,) if isinstance(over, str) else over
    if absent := [dim for dim in dims if dim not in term.dims]:
        raise InputError(
            f"{term} does not run over '{absent[0]}'. Its dimensions are: {', '.join(term.dims) or 'none'}."
        )
    return dims


def _reduce(name: str, x: Like, over: str | tuple[str, ...] | None) -> Term:
    term = as_term(x)
    for dim in reversed(term.dims if over is None else _dims(term, over)):
        reduced = call("sum", term.array([dim])) / Size(dim) if name == "mean" else call(name, term.array([dim]))
        term = Term(reduced, tuple(other for other in term.dims if other != dim), term.ties)
    return term


def sum(x: Like, over: str | tuple[str, ...] | None = None) -> Term:
    """The sum over one or more dimensions.

    Parameters
    ----------
    x : array_like or Term
        The values to add up.
    over : str or tuple of str, optional
        The dimensions to reduce. The default is all of them.

    Returns
    -------
    Term
        A term with the dimensions that remain.

    Examples
    --------
    >>> score = bb.Model().data("score", dims=("patient", "visit"))
    >>> bb.fn.sum(score, over="visit").dims
    ('patient',)
    >>> bb.fn.sum(score).dims
    ()
    """
    return _reduce("sum", x, over)


def mean(x: Like, over: str | tuple[str, ...] | None = None) -> Term:
    """The arithmetic mean over one or more dimensions. It is not a posterior mean.

    Parameters
    ----------
    x : array_like or Term
        The values to average.
    over : str or tuple of str, optional
        The dimensions to reduce. The default is all of them.

    Returns
    -------
    Term
        A term with the dimensions that remain.

    Examples
    --------
    >>> score = bb.Model().data("score", dims=("patient", "visit"))
    >>> bb.fn.mean(score, over="visit").dims
    ('patient',)
    >>> bb.fn.mean(score).dims
    ()
    """
    return _reduce("mean", x, over)


def prod(x: Like, over: str | tuple[str, ...] | None = None) -> Term:
    """The product over one or more dimensions.

    Parameters
    ----------
    x : array_like or Term
        The values to multiply.
    over : str or tuple of str, optional
        The dimensions to reduce. The default is all of them.

    Returns
    -------
    Term
        A term with the dimensions that remain.

    Examples
    --------
    >>> score = bb.Model().data("score", dims=("patient", "visit"))
    >>> bb.fn.prod(score, over="visit").dims
    ('patient',)
    >>> bb.fn.prod(score).dims
    ()
    """
    return _reduce("prod", x, over)


def max(x: Like, over: str | tuple[str, ...] | None = None) -> Term:
    """The largest element over one or more dimensions. `maximum` compares two terms instead.

    Parameters
    ----------
    x : array_like or Term
        The values to compare.
    over : str or tuple of str, optional
        The dimensions to reduce. The default is all of them.

    Returns
    -------
    Term
        A term with the dimensions that remain.

    Examples
    --------
    >>> score = bb.Model().data("score", dims=("patient", "visit"))
    >>> bb.fn.max(score, over="visit").dims
    ('patient',)
    >>> bb.fn.max(score).dims
    ()
    """
    return _reduce("max", x, over)


def min(x: Like, over: str | tuple[str, ...] | None = None) -> Term:
    """The smallest element over one or more dimensions. `minimum` compares two terms instead.

    Parameters
    ----------
    x : array_like or Term
        The values to compare.
    over : str or tuple of str, optional
        The dimensions to reduce. The default is all of them.

    Returns
    -------
    Term
        A term with the dimensions that remain.

    Examples
    --------
    >>> score = bb.Model().data("score", dims=("patient", "visit"))
    >>> bb.fn.min(score, over="visit").dims
    ('patient',)
    >>> bb.fn.min(score).dims
    ()
    """
    return _reduce("min", x, over)


def logsumexp(x: Like, over: str | tuple[str, ...] | None = None) -> Term:
    """`log(sum(exp(x)))` over one or more dimensions, computed so that it does not overflow.

    Parameters
    ----------
    x : array_like or Term
        The logarithms of the values to add up.
    over : str or tuple of str, optional
        The dimensions to reduce. The default is all of them.

    Returns
    -------
    Term
        A term with the dimensions that remain.

    Examples
    --------
    >>> score = bb.Model().data("score", dims=("patient", "visit"))
    >>> bb.fn.logsumexp(score, over="visit").dims
    ('patient',)
    >>> bb.fn.logsumexp(score).dims
    ()
    """
    return _reduce("logsumexp", x, over)


def _along(name: str, x: Like, over: str | None, rank: int = 1) -> Term:
    term = as_term(x)
    dims = term.dims[-rank:] if over is None else _dims(term, over)
    if len(dims) < rank:
        raise InputError(f"{name} needs a {'vector' if rank == 1 else 'matrix'}, which {term} is not.")
    ties = term.ties | ({(dims[0], dims[1])} if rank == 2 else set())
    return Term(Pick(call(name, term.array(dims)), tuple(map(Index, dims))), term.dims, ties)


def cumsum(x: Like, over: str | None = None) -> Term:
    """The cumulative sums along a dimension.

    Parameters
    ----------
    x : array_like or Term
        The values to add up.
    over : str, optional
        The dimension to work along. The default is the last one.

    Returns
    -------
    Term
        The sum of each element and those before it, with the dimensions of `x`.

    Examples
    --------
    >>> step = bb.Model().parameter("step", bb.dist.Normal(mean=0, sd=1), dims="year")
    >>> random_walk = bb.fn.cumsum(step)
    >>> random_walk.dims
    ('year',)
    """
    return _along("cumsum", x, over)


def softmax(x: Like, over: str | None = None) -> Term:
    """`exp(x)`, scaled to add up to one along a dimension. It is the inverse of the multinomial logit link.

    Parameters
    ----------
    x : array_like or Term
        The logarithms of the probabilities, up to a constant.
    over : str, optional
        The dimension to work along. The default is the last one.

    Returns
    -------
    Term
        The probabilities, with the dimensions of `x`.

    Examples
    --------
    >>> eta = bb.Model().parameter("eta", bb.dist.Normal(mean=0, sd=1), dims="category")
    >>> bb.fn.softmax(eta).dims
    ('category',)
    """
    return _along("softmax", x, over)


def inverse(matrix: Like) -> Term:
    """The inverse of a square matrix.

    Parameters
    ----------
    matrix : array_like or Term
        The matrix, in the last two dimensions.

    Returns
    -------
    Term
        The inverse, with the same dimensions.

    Examples
    --------
    >>> model = bb.Model()
    >>> precision = model.parameter("precision", bb.dist.Wishart(df=3, scale=[[1, 0], [0, 1]]))
    >>> covariance = model.derive("covariance", bb.fn.inverse(precision))
    """
    return _along("inverse", matrix, None, rank=2)
