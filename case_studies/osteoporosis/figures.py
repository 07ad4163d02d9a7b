"""The figures that Lesaffre & Lawson (2012) print for this case."""

from typing import Any

import numpy as np

from bayesbio import Computed, Erratum, Figure, Workbench, fn, teaching

_SLOPE = Erratum("0.0404", "Under this prior the posterior mean is the least-squares slope.")

# Table 6.1, by the method of composition. Its Gibbs rows rest on about 13 effective draws, and are left out
# but for one slip.
_COLUMNS: list[tuple[Any, float]] = [
    ("lower", 0.95), ("lower", 0.5), ("median", 0.95), ("upper", 0.5), ("upper", 0.95), ("mean", 0.95), ("sd", 0.95),
]  # fmt: skip
_TABLE = {
    "beta0": ("0.57", "0.74", "0.81", "0.89", "1.05", "0.81", "0.12"),
    "beta1": ("0.032", "0.038", "0.040", "0.043", "0.049", "0.040", "0.004"),
    "sigma2": ("0.069", "0.078", "0.083", "0.088", "0.100", "0.083", "0.008"),
}
_INPUT = ("median", "sigma2")
_SLIP = "It repeats the lower quartile of its own row."
_SCALE = "The rate is near 0.48 only if 2 is the target's SD, and not its scale."


def _least_squares(bench: Workbench) -> dict[str, float]:
    """By maximum likelihood, with the variance's divisor changed from n to n - 2."""
    estimates, n = bench.fit().maximum_likelihood(), len(bench.data()["bmi"])
    errors = estimates["se"] * (n / (n - 2)) ** 0.5
    return {**errors, "s2": estimates["estimate"]["sigma2"] * n / (n - 2)}


def _from_least_squares(title: str, key: str, printed: str, **options: Any) -> Computed:
    return Computed(
        "IV.7", title, printed, lambda bench: bench.once("ls", lambda: _least_squares(bench))[key], **options
    )


def _correlation(bench: Workbench) -> tuple[float, float]:
    fit = bench.fit()
    correlation = np.corrcoef(fit["beta0"].ravel(), fit["beta1"].ravel())[0, 1]
    return correlation, (1 - correlation**2) / (fit.table["beta1"]["ess_tail"] or fit["beta1"].size) ** 0.5


def _acceptance(bench: Workbench) -> tuple[float, float]:
    from scipy import stats

    chain = teaching.independence_sampler(stats.t(3, 3, 2).logpdf, 3, stats.norm(3, 4), 2000, seed=bench.seed)
    return chain.acceptance, 0.015  # the SD over repeated runs


def _minimum_run(bench: Workbench) -> float:
    return float(
        bench.fit(backend="gibbs", variant="centred", chains=1, draws=4000).raftery_lewis("sigma2")["least"].item()
    )


FIGURES: list[Figure | Computed] = [
    _from_least_squares("standard error of beta0", "beta0", "0.12", surrogate_input=True),
    _from_least_squares("standard error of beta1", "beta1", "0.0043", surrogate_input=True),
    _from_least_squares("residual variance", "s2", "0.29", erratum=Erratum("0.08", "0.29 is s.")),
    Computed("IV.7", "correlation of beta0 and beta1", "-0.99", _correlation, surrogate_input=True),
    Figure("VI.5", "mean", "beta0", "0.77", erratum=Erratum("0.813", _SLIP)),
    Computed("VI.8", "acceptance of Normal(3, 4) proposals", "0.48", _acceptance, erratum=Erratum("0.694", _SCALE)),
    Computed("VII.2", "Raftery and Lewis's minimum run length", "3746", _minimum_run),
    Figure(
        "sec-8.1.4",
        "median",
        "lambda",
        "0.2",
        "ridge",
        "multiple",
        needs_data=True,
        erratum=Erratum("0.26", "Five times the residual variance, 0.052, was truncated."),
        derived=lambda model: 5 * model["sigma2"],
    ),
    Computed("sec-8.2.1", "correlation of beta0 and beta1", "-0.987", _correlation, surrogate_input=True),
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
