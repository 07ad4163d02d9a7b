"""The figures that Lesaffre & Lawson (2012) print for this case."""

from typing import Any

from bayesbio import Erratum, Figure, fn

_SLOPE = Erratum("0.0404", "Under this prior the posterior mean is the least-squares slope.")

# Table 6.1, by the method of composition. Its Gibbs rows rest on about 13 effective draws, and are left out.
_COLUMNS: list[tuple[Any, float]] = [
    ("lower", 0.95), ("lower", 0.5), ("median", 0.95), ("upper", 0.5), ("upper", 0.95), ("mean", 0.95), ("sd", 0.95),
]  # fmt: skip
_TABLE = {
    "beta0": ("0.57", "0.74", "0.81", "0.89", "1.05", "0.81", "0.12"),
    "beta1": ("0.032", "0.038", "0.040", "0.043", "0.049", "0.040", "0.004"),
    "sigma2": ("0.069", "0.078", "0.083", "0.088", "0.100", "0.083", "0.008"),
}
_INPUT = ("median", "sigma2")

FIGURES = [
    Figure("IV.7", "mean", "beta0", "0.813", surrogate_input=True),
    Figure("IV.7", "mean", "beta1", "0.0404", surrogate_input=True),
    Figure("IV.8", "mean", "beta0", "0.816", draws=1000),
    Figure("IV.8", "mean", "beta1", "0.0403", draws=1000),
    Figure("IV.8", "lower", "beta0", "0.594", draws=1000),
    Figure("IV.8", "upper", "beta0", "1.040", draws=1000),
    Figure("IV.8", "lower", "beta1", "0.0317", draws=1000),
    Figure("IV.8", "upper", "beta1", "0.0486", draws=1000),
    Figure("IV.8", "mean", "tbbmc[1]", "2.033", predicted_at={"bmi": 30}, draws=1000),
    Figure("IV.8", "sd", "tbbmc[1]", "0.282", predicted_at={"bmi": 30}, draws=1000),
    *(
        Figure("VI.5", statistic, name, printed, draws=1000, level=level, surrogate_input=(statistic, name) == _INPUT)
        for name, row in _TABLE.items()
        for (statistic, level), printed in zip(_COLUMNS, row, strict=True)
    ),
    Figure("sec-8.2.1", "mean", "beta1", "0.0401", erratum=_SLOPE),
    Figure("sec-8.2.1", "sd", "beta0", "0.1166", draws=10_000, surrogate_input=True),
    Figure("sec-8.2.1", "sd", "beta1", "0.00437", draws=10_000, surrogate_input=True),
    Figure("sec-8.2.1", "sd", "sigma", "0.0133", draws=10_000, derived=lambda model: fn.sqrt(model["sigma2"])),
]
