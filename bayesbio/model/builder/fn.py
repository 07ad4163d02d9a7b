"""The functions that a model may use. Each takes numbers, lists or declared quantities."""

from collections.abc import Callable

from ...errors import InputError
from ..ir.expressions import Index, Pick, Size, call
from .term import Like, apply, as_term
from .term import Term as Term  # for annotations, as `fn.Term`


def _unary(name: str, description: str) -> Callable[[Like], Term]:
    def function(x: Like) -> Term:
        return apply(name, x)

    function.__name__, function.__doc__ = name, description
    return function


exp = _unary("exp", "The exponential: the inverse of the log link.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "log(1 + x), accurate near 0.")
expm1 = _unary("expm1", "exp(x) - 1, accurate near 0.")
sqrt = _unary("sqrt", "The square root.")
abs = _unary("abs", "The absolute value.")
floor = _unary("floor", "The largest whole number that is not above x.")
lgamma = _unary("lgamma", "The log of the gamma function.")
softplus = _unary("softplus", "log(1 + exp(x)).")
sin = _unary("sin", "The sine.")
cos = _unary("cos", "The cosine.")
tanh = _unary("tanh", "The hyperbolic tangent.")
logit = _unary("logit", "log(p / (1 - p)).")
inv_logit = _unary("inv_logit", "The inverse of the logit link.")
probit = _unary("probit", "The standard normal quantile function.")
inv_probit = phi = _unary("phi", "The standard normal distribution function: the inverse of the probit link.")
cloglog = _unary("cloglog", "log(-log(1 - p)).")
inv_cloglog = _unary("inv_cloglog", "The inverse of the complementary log-log link.")


def where(condition: Like, then: Like, otherwise: Like) -> Term:
    """`then` where the condition holds, and `otherwise` elsewhere."""
    return apply("where", condition, then, otherwise)


def minimum(a: Like, b: Like) -> Term:
    """The smaller of two, element by element."""
    return apply("minimum", a, b)


def maximum(a: Like, b: Like) -> Term:
    """The larger of two, element by element."""
    return apply("maximum", a, b)


def stack(*parts: Like) -> Term:
    """A vector of the given parts. A plain list does the same."""
    return as_term(list(parts))


def _dims(term: Term, over: str | tuple[str, ...]) -> tuple[str, ...]:
    dims = (over,) if isinstance(over, str) else over
    if absent := [dim for dim in dims if dim not in term.dims]:
        raise InputError(
            f"{term} does not run over '{absent[0]}'. Its dimensions are: {', '.join(term.dims) or 'none'}."
        )
    return dims


def _reduction(name: str, description: str) -> Callable[..., Term]:
    def function(x: Like, over: str | tuple[str, ...] | None = None) -> Term:
        term = as_term(x)
        for dim in reversed(term.dims if over is None else _dims(term, over)):
            reduced = call("sum", term.array([dim])) / Size(dim) if name == "mean" else call(name, term.array([dim]))
            term = Term(reduced, tuple(each for each in term.dims if each != dim), term.ties)
        return term

    function.__name__, function.__doc__ = name, f"{description} over the dimensions `over`, or over all of them."
    return function


sum = _reduction("sum", "The sum")
mean = _reduction("mean", "The mean")
prod = _reduction("prod", "The product")
max = _reduction("max", "The largest element")
min = _reduction("min", "The smallest element")
logsumexp = _reduction("logsumexp", "The log of the sum of the exponentials")


def _along(name: str, x: Like, over: str | None, rank: int = 1) -> Term:
    term = as_term(x)
    dims = term.dims[-rank:] if over is None else _dims(term, over)
    if len(dims) < rank:
        raise InputError(f"{name} needs a {'vector' if rank == 1 else 'matrix'}, which {term} is not.")
    ties = term.ties | ({(dims[0], dims[1])} if rank == 2 else set())
    return Term(Pick(call(name, term.array(dims)), tuple(map(Index, dims))), term.dims, ties)


def cumsum(x: Like, over: str | None = None) -> Term:
    """Running totals along the dimension `over`, or the last one."""
    return _along("cumsum", x, over)


def softmax(x: Like, over: str | None = None) -> Term:
    """exp(x) scaled to add up to one along the dimension `over`, or the last one."""
    return _along("softmax", x, over)


def inverse(matrix: Like) -> Term:
    """The inverse of a square matrix."""
    return _along("inverse", matrix, None, rank=2)
