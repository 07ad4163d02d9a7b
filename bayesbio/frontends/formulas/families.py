"""The outcome's distribution, given the linear predictor."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...errors import InputError, unknown
from ...model.builder import dist, fn
from ...model.builder.dist import Dist
from ...model.builder.term import Term
from ...model.ir.annotations import Annotation, Ratio
from ...numerics.arrays import Array

INVERSE_LINKS: dict[str, Callable[[Term], Term]] = {
    "identity": lambda eta: eta,
    "log": fn.exp,
    "logit": fn.inv_logit,
    "probit": fn.inv_probit,
    "cloglog": fn.inv_cloglog,
}


class Parts(Protocol):
    """What a family may ask of the model that is being built."""

    trials: Term | None

    def parameter(self, name: str, default: Dist, description: str, *, about: Annotation) -> Term: ...

    def residual_sd(self) -> Term: ...


@dataclass(frozen=True)
class Family:
    links: tuple[str, ...]  # the default first
    likelihood: Callable[[Term, Parts], Dist]  # from the inverse link of the predictor
    meaning: str = "mean"  # of that
    scale: Callable[[Array], Array] = lambda y: y  # on which the link applies
    log_ratio: Ratio = "mean ratio"  # what a coefficient's exponential is, under the log link


def auxiliary(label: str) -> Annotation:
    return Annotation("auxiliary", (label,))


def _positive(parts: Parts, name: str, description: str, label: str) -> Term:
    return parts.parameter(name, dist.LogNormal(meanlog=1, sdlog=3), description, about=auxiliary(label))


def _binomial(p: Term, parts: Parts) -> Dist:
    return dist.Bernoulli(p=p) if parts.trials is None else dist.Binomial(n=parts.trials, p=p)


def _student(location: Term, parts: Parts) -> Dist:
    df = parts.parameter(
        "nu", dist.Gamma(shape=2, rate=0.1), "degrees of freedom", about=auxiliary("degrees of freedom")
    )
    return dist.StudentT(df=df, location=location, scale=parts.residual_sd())


def _gamma(mean: Term, parts: Parts) -> Dist:
    shape = _positive(parts, "shape", "1 / squared coefficient of variation", "shape")
    return dist.Gamma(shape=shape, rate=shape / mean)


def _beta(mean: Term, parts: Parts) -> Dist:
    phi = _positive(parts, "phi", "precision", "precision")
    return dist.Beta(alpha=mean * phi, beta=(1 - mean) * phi)


def _poisson(mean: Term, _: Parts) -> Dist:
    return dist.Poisson(mean=mean)


def _negative_binomial(mean: Term, parts: Parts) -> Dist:
    return dist.NegativeBinomial(
        size=_positive(parts, "size", "the variance is mu + mu^2 / size", "negative binomial size"), mean=mean
    )


def _inflated(counts: Callable[[Term, Parts], Dist]) -> Family:
    def likelihood(mean: Term, parts: Parts) -> Dist:
        meaning = "probability of an extra zero"
        p_zero = parts.parameter("p_zero", dist.Beta(alpha=1, beta=1), meaning, about=auxiliary(meaning))
        zero = dist.DiscreteUniform(lower=0, upper=0)
        return dist.Mixture(weights=[p_zero, 1 - p_zero], components=[zero, counts(mean, parts)])

    return Family(("log",), likelihood, "mean without the extra zeros", log_ratio="rate ratio")


_PROPORTION = ("logit", "probit", "cloglog")
FAMILIES = {
    "normal": Family(("identity", "log"), lambda mean, parts: dist.Normal(mean=mean, sd=parts.residual_sd())),
    "student-t": Family(("identity", "log"), _student, "centre"),
    "lognormal": Family(
        ("identity",), lambda mu, parts: dist.LogNormal(meanlog=mu, sdlog=parts.residual_sd()), "mean log", np.log
    ),
    "gamma": Family(("log",), _gamma),
    "beta": Family(_PROPORTION, _beta),
    "binomial": Family(_PROPORTION, _binomial, "probability"),
    "poisson": Family(("log",), _poisson, log_ratio="rate ratio"),
    "negative-binomial": Family(("log",), _negative_binomial, log_ratio="rate ratio"),
    "zero-inflated-poisson": _inflated(_poisson),
    "zero-inflated-negative-binomial": _inflated(_negative_binomial),
}
_ALIASES = {"gaussian": "normal", "t": "student-t", "bernoulli": "binomial", "negbin": "negative-binomial"}


# What R, brms and glmmTMB call some families, by their letters and digits alone.
_IN_R = {
    **dict.fromkeys(("negbinomial", "negbinomial2", "negbinom", "nbinom", "nbinom2", "nb"), "negative-binomial"),
    **dict.fromkeys(("zeroinflatednegbinomial", "zinb"), "zero-inflated-negative-binomial"),
    **dict.fromkeys(("logistic", "logit", "binary"), "binomial"),
    **dict.fromkeys(("betafamily", "betar"), "beta"),
    "student": "student-t",
    "zip": "zero-inflated-poisson",
    **{name.replace("-", ""): _ALIASES.get(name, name) for name in (*FAMILIES, *_ALIASES)},
}
_OVERDISPERSED = {"quasipoisson": "use negative-binomial", "quasibinomial": "use binomial, and add (1 | row)"}
_SURVIVAL = ("cox", "weibull", "exponential", "piecewise", "weibull-aft", "loglogistic")


def family_name(typed: str) -> str:
    name = typed.strip().lower().replace("_", "-").replace(" ", "-")
    if (name := _ALIASES.get(name, name)) in FAMILIES:
        return name
    called, _, arguments = typed.lower().partition("(")
    letters = re.sub(r"[\W_]", "", called)
    if letters in _IN_R:
        links = [word for word in re.findall(r"\w+", arguments) if word in INVERSE_LINKS]
        with_link = f", with the link '{links[0]}' as --link or link=" if links else ""
        raise InputError(f"The family {typed} is written '{_IN_R[letters]}' here{with_link}.")
    if letters in _OVERDISPERSED:
        raise InputError(f"The family {typed} has no likelihood. For overdispersion, {_OVERDISPERSED[letters]}.")
    if name in _SURVIVAL:
        raise InputError(f'{typed} is a family of survival models, whose formula is "Surv(time, event) ~ ...".')
    raise unknown("family", typed, FAMILIES)


def ratio_of(family: str, link: str) -> Ratio:
    """What the exponential of a coefficient is."""
    if family == "lognormal":
        return "geometric mean ratio"
    by_link: dict[str, Ratio] = {"log": FAMILIES[family].log_ratio, "logit": "odds ratio", "cloglog": "hazard ratio"}
    return by_link.get(link, "")


def link_of(family: str, link: str | None) -> str:
    links = FAMILIES[family].links
    if link is not None and link not in links:
        others = [name for name, other in FAMILIES.items() if link in other.links]
        advice = f" That link goes with the family {' or '.join(others)}." if others else ""
        raise InputError(f"The {family} family takes the link {' or '.join(links)}, not '{link}'.{advice}")
    return link or links[0]
