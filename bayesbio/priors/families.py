"""The families that can be fitted to beliefs or to draws, each in terms of a centre and a spread."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..errors import InputError, unknown
from ..model.builder import dist
from ..model.builder.dist import Dist
from ..model.evaluation.primitives import special
from ..numerics.arrays import Array

type FamilyLike = str | Callable[..., Dist]  # "Beta" or dist.Beta
type Arguments = Mapping[str, float]

DIGITS = 7  # of a fitted argument: enough to keep any stated probability, and few enough to read
_LARGEST = 1e60
_SCALE_OF_LOCATION = {"mean": "sd", "meanlog": "sdlog", "location": "scale"}


@dataclass(frozen=True)
class Domain:
    """A range of values, and the transformation from it to the real line."""

    lower: float
    upper: float
    unconstrain: Callable[[Any], Any]
    description: str


REAL_LINE = Domain(-math.inf, math.inf, np.asarray, "finite")
POSITIVE = Domain(0, math.inf, np.log, "positive")
UNIT = Domain(0, 1, lambda p: special("logit")(p), "between 0 and 1")


@dataclass(frozen=True)
class FittableFamily:
    """A family of distributions, and the ways to find the arguments of one of its members."""

    name: str
    domain: Domain
    near: Callable[[float, float], Arguments]  # roughly with this mean and SD on the unconstrained scale
    with_mode: Callable[[float, float], Arguments] | None = None  # exactly with this mode; wider as the second grows
    with_moments: Callable[[float, float], Arguments] | None = None  # exactly with this mean and SD
    argument_count: int = 2

    def of(self, arguments: Arguments) -> Dist:
        return dist.named(self.name, **{name: float(value) for name, value in arguments.items()})

    def rounded(self, arguments: Arguments) -> Dist:
        """A location keeps as many decimals as its scale, and a narrow distribution gains digits."""
        units = {name: arguments[_SCALE_OF_LOCATION.get(name, name)] for name in arguments}
        shape = min((arguments[name] for name in ("alpha", "beta", "shape") if name in arguments), default=1)
        digits = DIGITS + max(0, math.floor(math.log10(shape) / 2))
        places = {name: digits - 1 - math.floor(math.log10(unit)) for name, unit in units.items()}
        return self.of({name: round(float(value), places[name]) + 0.0 for name, value in arguments.items()})

    def check(self, values: Any, what: str) -> None:
        array = np.asarray(values, float)
        if (outside := ~((array > self.domain.lower) & (array < self.domain.upper))).any():
            raise InputError(
                f"For a {self.name} distribution {what} must be strictly {self.domain.description}, "
                f"and {array[outside].flat[0]:g} is not."
            )


def _location_scale(
    name: str, location: str = "location", scale: str = "scale", sd_of_unit: float | None = None
) -> FittableFamily:
    def arguments(centre: float, spread: float) -> Arguments:
        return {location: centre, scale: spread}

    moments = None if sd_of_unit is None else lambda mean, sd: arguments(mean, sd / sd_of_unit)
    return FittableFamily(name, REAL_LINE, arguments, arguments, moments)


def _beta_with_moments(mean: float, sd: float) -> Arguments:
    if (size := mean * (1 - mean) / sd**2 - 1) <= 0:
        raise InputError(
            f"A Beta distribution with the mean {mean:g} has an SD below {(mean * (1 - mean)) ** 0.5:.4g}."
        )
    return {"alpha": mean * size, "beta": (1 - mean) * size}


def _lognormal_with_moments(mean: float, sd: float) -> Arguments:
    variance = math.log1p((sd / mean) ** 2)
    return {"meanlog": math.log(mean) - variance / 2, "sdlog": math.sqrt(variance)}


_FAMILIES = [
    FittableFamily(
        "Beta",
        UNIT,
        lambda m, s: {"alpha": (1 + np.exp(m)) / s**2, "beta": (1 + np.exp(-m)) / s**2},
        lambda mode, s: {"alpha": 1 + mode / s**2, "beta": 1 + (1 - mode) / s**2},
        _beta_with_moments,
    ),
    FittableFamily(
        "Gamma",
        POSITIVE,
        lambda m, s: {"shape": s**-2, "rate": np.exp(-m) / s**2},
        lambda mode, s: {"shape": 1 + s**-2, "rate": s**-2 / mode},
        lambda mean, sd: {"shape": (mean / sd) ** 2, "rate": mean / sd**2},
    ),
    FittableFamily(
        "InverseGamma",
        POSITIVE,
        lambda m, s: {"shape": s**-2, "scale": np.exp(m) / s**2},
        lambda mode, s: {"shape": s**-2, "scale": mode * (1 + s**-2)},
        lambda mean, sd: {"shape": 2 + (mean / sd) ** 2, "scale": mean * (1 + (mean / sd) ** 2)},
    ),
    FittableFamily(
        "LogNormal",
        POSITIVE,
        lambda m, s: {"meanlog": m, "sdlog": s},
        lambda mode, s: {"meanlog": math.log(mode) + s**2, "sdlog": s},
        _lognormal_with_moments,
    ),
    _location_scale("Normal", "mean", "sd", sd_of_unit=1),
    _location_scale("Logistic", sd_of_unit=math.pi / math.sqrt(3)),
    _location_scale("Cauchy"),
    FittableFamily("Exponential", POSITIVE, lambda m, _: {"rate": np.exp(-m)}, argument_count=1),
    FittableFamily("HalfNormal", POSITIVE, lambda m, _: {"sd": np.exp(m)}, argument_count=1),
    FittableFamily("HalfCauchy", POSITIVE, lambda m, _: {"scale": np.exp(m)}, argument_count=1),
]
FITTABLE = {family.name: family for family in _FAMILIES}


def family_name(family: FamilyLike, known: Iterable[str]) -> str:
    """A family's name, from its constructor or from text in any case."""
    given = family if isinstance(family, str) else getattr(family, "__name__", None)
    names = {name.casefold(): name for name in known}
    if given is None:
        raise InputError(f"Name a family, such as {next(iter(names.values()))}, without arguments; not {family!r}.")
    if given.casefold() not in names:
        raise unknown("family for this prior", given, names.values())
    return names[given.casefold()]


def number(name: str, value: Any, domain: Domain = REAL_LINE) -> float:
    if not isinstance(value, Real) or not domain.lower < float(value) < domain.upper:
        wanted = domain.description if isinstance(value, Real) else "a number"
        raise InputError(f"{name} must be {wanted}, not {value!r}.")
    if value and not 1 / _LARGEST < abs(float(value)) < _LARGEST:
        raise InputError(f"{name} is {value!r}, which is too extreme to compute with. Use other units.")
    return float(value)


def numbers(name: str, values: Any, domain: Domain = REAL_LINE) -> Array:
    if isinstance(values, str) or not isinstance(values, Iterable) or not (listed := list(values)):
        raise InputError(f"{name} must be a list of numbers, not {values!r}.")
    return np.array([number(f"Each of the {name}", value, domain) for value in listed])
