"""The distributions that one element has under a conjugate posterior. A moment that does not exist is NaN."""

import math
from dataclasses import dataclass

import numpy as np

from ...model.evaluation.primitives import special
from ...numerics.arrays import Array


@dataclass(frozen=True)
class Beta:
    alpha: float
    beta: float

    support = (0.0, 1.0)

    def moments(self) -> tuple[float, float]:
        """The mean and the SD."""
        total = self.alpha + self.beta
        return self.alpha / total, math.sqrt(self.alpha * self.beta / (total + 1)) / total

    def log_density(self, x: Array) -> Array:
        kernel = (self.alpha - 1) * np.log(x) + (self.beta - 1) * np.log1p(-x)
        return np.asarray(kernel - special("betaln")(self.alpha, self.beta))

    def cdf(self, x: Array) -> Array:
        return np.asarray(special("betainc")(self.alpha, self.beta, x))

    def quantile(self, p: Array) -> Array:
        return np.asarray(special("betaincinv")(self.alpha, self.beta, p))


@dataclass(frozen=True)
class PowerGamma:
    """`x ** power` is Gamma(shape, rate). The power is 1 for a rate or precision, -1 for a variance, -2 for an SD."""

    shape: float
    rate: float
    power: float

    support = (0.0, math.inf)

    def moments(self) -> tuple[float, float]:
        first, second = (
            float(special("poch")(self.shape, order)) if self.shape + order > 0 else math.nan
            for order in (1 / self.power, 2 / self.power)
        )
        unit = np.power(self.rate, -1 / self.power)
        return float(unit * first), float(unit * np.sqrt(second - first * first))

    def log_density(self, x: Array) -> Array:
        logs = math.log(self.rate) + self.power * np.log(x)
        constant = math.log(abs(self.power)) - math.lgamma(self.shape)
        return np.asarray(self.shape * logs - np.exp(logs) - np.log(x) + constant)

    def cdf(self, x: Array) -> Array:
        return np.asarray(special("gammainc" if self.power > 0 else "gammaincc")(self.shape, self.rate * x**self.power))

    def quantile(self, p: Array) -> Array:
        standard = special("gammaincinv" if self.power > 0 else "gammainccinv")(self.shape, p)
        return np.asarray((standard / self.rate) ** (1 / self.power))


@dataclass(frozen=True)
class Student:
    """With infinite `df` it is normal."""

    df: float
    location: float
    scale: float

    support = (-math.inf, math.inf)

    def moments(self) -> tuple[float, float]:
        sd = self.scale / math.sqrt(1 - 2 / self.df) if self.df > 2 else math.nan
        return self.location if self.df > 1 else math.nan, sd

    def log_density(self, x: Array) -> Array:
        square = ((x - self.location) / self.scale) ** 2
        if math.isinf(self.df):
            return np.asarray(-square / 2 - math.log(self.scale * math.sqrt(2 * math.pi)))
        constant = special("betaln")(self.df / 2, 0.5) + math.log(self.scale * math.sqrt(self.df))
        return np.asarray(-(self.df + 1) / 2 * np.log1p(square / self.df) - constant)

    def cdf(self, x: Array) -> Array:
        return np.asarray(special("stdtr")(self.df, (x - self.location) / self.scale))

    def quantile(self, p: Array) -> Array:
        return np.asarray(self.location + self.scale * special("stdtrit")(self.df, p))


type Law = Beta | PowerGamma | Student
