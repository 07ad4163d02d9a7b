"""The figures that Lesaffre & Lawson (2012) print for the assay of 1-nitropyrene."""

import math

import numpy as np

from bayesbio import Computed, Erratum, Figure, Fit

from ..assessment import criteria, of_fit
from ..tables import table

_STUCK = "The book's chain cannot have converged. The right value is by importance sampling."


def _mspe(fit: Fit) -> tuple[float, float]:
    """A replicate's expected squared distance from its count is the squared residual plus the Poisson variance."""
    mu, counts = fit["mu"], fit.problem.inputs.values["count"]
    losses = ((counts - mu) ** 2 + mu).mean(axis=-1)
    return float(losses.mean()), float(np.std(losses) / math.sqrt(fit.verdict.ess_bulk or losses.size))


def _loss(example: str, variant: str, printed: str, right: str = "") -> Computed:
    """The book's figures have four digits, and a Monte Carlo error of about one part in a thousand."""
    options = {"erratum": Erratum(right, _STUCK)} if right else {"slack": float(printed) / 1000}
    return of_fit(example, "MSPE", printed, _mspe, variant, **options)


def _dic(variant: str, printed: str, right: str) -> list[Computed]:
    return criteria("12.3c", "dic", printed, variant, errata={"dic": Erratum(right, _STUCK)})


# The book's effective draws follow from the Monte Carlo errors in its Figure 12.5.
FIGURES: list[Figure | Computed] = [
    *table(
        "12.3a",
        "mean sd lower median upper",
        {
            "b0": "120.1 3.534 112.9 120.1 127.2",
            "b1": "144.6 3.498 137.8 144.6 151.4",
            "b2": "0.02883 0.001148 0.02657 0.02883 0.03109",
        },
        variant="dose",
        draws=1900,
    ),
    *criteria("12.3a", "p_dic dic d_bar", "1.98 1309.9 1308", "dose"),
    *criteria("12.3a", "p_dic dic", "1.77 1984.6", "dose-linear"),
    _loss("12.3a", "dose", "38960"),
    _loss("12.3a", "dose-linear", "59990"),
    # With a free exponent the posterior is a curved ridge. Its mean lies off it, so that pD and DIC mean nothing.
    _loss("12.3b", "dose-free", "141300", "2.92e4"),
    _loss("12.3c", "long-term-free", "170500", "3.05e4"),
    *_dic("long-term-linear", "13300.5", "1374"),
    *_dic("long-term", "13355.5", "1032"),
    _loss("12.3c", "long-term-linear", "170500", "4.09e4"),
    _loss("12.3c", "long-term", "170600", "3.04e4"),
]
