"""BUGS's distributions: for each, our family and the keyword of each positional argument."""

from collections.abc import Sequence

from ...errors import InputError, unknown
from ...model.ir.expressions import ONE, ZERO
from ...model.ir.statements import Distribution
from ...model.tables.densities import spelling_of
from .values import Arrays, Value

_ROWS = {
    "dnorm": "Normal mean precision",
    "dlnorm": "LogNormal meanlog precision",
    "dt": "StudentT location precision df",
    "ddexp": "Laplace location rate",
    "dlogis": "Logistic location rate",
    "dunif": "Uniform lower upper",
    "dbeta": "Beta alpha beta",
    "dgamma": "Gamma shape rate",
    "dchisqr dchisq": "ChiSquared df",
    "dexp": "Exponential rate",
    "dweib": "Weibull shape multiplier",
    "dpar": "Pareto shape minimum",
    "dgen.gamma gen.gamma dggamma": "GeneralisedGamma shape rate power",
    "df": "F df1 df2",
    "dscaled.gamma": "ScaledGamma sd_scale df",
    "dflat": "Flat",
    "dbern": "Bernoulli p",
    "dbin dbinom": "Binomial p n",
    "dpois": "Poisson mean",
    "dnegbin dnbinom": "NegativeBinomial p size",
    "dbetabin": "BetaBinomial alpha beta n",
    "dgeom": "Geometric p",
    "dcat": "Categorical p",
    "dmulti": "Multinomial p n",
    "ddirch ddirich": "Dirichlet alpha",
    "dmnorm": "MultivariateNormal mean precision",
    "dmnorm.vcov": "MultivariateNormal mean covariance",
    "dmt": "MultivariateT location precision df",
    "dwish": "Wishart inverse_scale df",
}
DISTRIBUTIONS = {name: row.split() for names, row in _ROWS.items() for name in names.split()}

_SPATIAL = "is a spatial prior that is not supported; car.normal, car.l1 and car.proper are"
_REFUSED = {
    "dsum": "ties unknowns to an exact total, which a gradient sampler cannot keep",
    "dnchisqr": "has a density that is an infinite series, which is not supported",
    "dhyper": "takes different arguments in OpenBUGS and JAGS: declare it in Python, as dist.Hypergeometric",
    **dict.fromkeys(("mv.car", "spatial.exp", "spatial.disc"), _SPATIAL),
}


def outline(name: str) -> Distribution:
    if name in _REFUSED:
        raise InputError(f"{name} {_REFUSED[name]}.")
    if name not in DISTRIBUTIONS:
        raise unknown("distribution", name, DISTRIBUTIONS)
    family, *keywords = DISTRIBUTIONS[name]
    return Distribution(family, dict.fromkeys(keywords, ZERO) | ({"first": ONE} if family == "Categorical" else {}))


def argument_ranks(name: str) -> list[int]:
    domains = spelling_of(outline(name)).keywords
    return [domains[keyword].rank for keyword in DISTRIBUTIONS[name][1:]]


def distribution(name: str, values: Sequence[Value], arrays: Arrays) -> Distribution:
    empty = outline(name)
    ranks = argument_ranks(name)
    if len(values) != len(ranks):
        raise InputError(
            f"{name} takes {len(ranks)} argument(s) ({', '.join(DISTRIBUTIONS[name][1:])}), not {len(values)}."
        )
    given = {
        keyword: arrays.expression(value, rank, f"The {keyword} of {name}")
        for keyword, value, rank in zip(empty.arguments, values, ranks, strict=False)
    }
    return Distribution(empty.family, {keyword: given.get(keyword, ONE) for keyword in spelling_of(empty).keywords})
