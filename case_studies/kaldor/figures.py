"""The figures that Lesaffre & Lawson (2012) print for this case."""

import math
from collections.abc import Callable

import numpy as np
from scipy import stats

from bayesbio import Computed, Erratum, Figure, Workbench

from ..classical import by_likelihood
from ..tables import table


def _cells(bench: Workbench, variant: str | None = None) -> list[list[int]]:
    data = bench.data(variant)
    return [[int(x := data[f"exposed_{group}"]), int(data[group] - x)] for group in ("controls", "cases")]


def _pearson(bench: Workbench) -> float:
    return float(stats.chi2_contingency(_cells(bench), correction=False).statistic)


def _odds_limit(column: str) -> Callable[[Workbench], float]:
    return lambda bench: math.exp(bench.fit().maximum_likelihood("log_odds_ratio")[column].iloc[0])


def _limit(prior: str, below: float, printed: str) -> Computed:
    """The book took 1000 draws. Their error comes from the exact density, since our own draws give it only roughly."""

    def compute(bench: Workbench) -> tuple[float, float]:
        marginal = bench.fit(None, prior, backend="exact").exact.marginals["difference"]
        shifts = math.sqrt(below * (1 - below) / 1000) * np.array([-1, 0, 1])
        low, limit, high = marginal.quantile(below + shifts)
        return limit, (high - low) / 2

    return Computed("IV.4", f"{'lower' if below < 0.5 else 'upper'} of difference; prior {prior}", printed, compute)


_ROUNDING = Erratum("7.8961e-13", "One minus the distribution function has lost its fifth digit.")

FIGURES: list[Figure | Computed] = [
    Computed("I.4", "Pearson's chi-squared", "51.3", _pearson),
    Computed("I.4", "its P-value", "7.8959e-13", lambda b: float(stats.chi2.sf(_pearson(b), 1)), erratum=_ROUNDING),
    Computed("I.4", "Fisher's P-value", "1.487e-14", lambda bench: float(stats.fisher_exact(_cells(bench)).pvalue)),
    *by_likelihood("I.4", "odds_ratio", {"estimate": "7.9971"}),
    Computed("I.4", "lower Wald limit of odds_ratio, from its log", "4.19", _odds_limit("wald_lower")),
    Computed("I.4", "upper Wald limit of odds_ratio, from its log", "15.25", _odds_limit("wald_upper")),
    Computed(
        "I.5",
        "P-value with Yates's correction; variant merseyside",
        "0.67",
        lambda bench: float(stats.chi2_contingency(_cells(bench, "merseyside")).pvalue),
        "merseyside",
    ),
    *table(
        "III.9",
        "median lower upper",
        {"log_odds_ratio": "2.08 1.43 2.72", "odds_ratio": "8.0 4.2 15.2"},
        variant="normal",
    ),
    *table("III.9", "median lower upper", {"odds_ratio": "7.5 4.1 13.6"}, variant="normal", prior="expert"),
    _limit("uniform", 0.025, "0.249"),
    _limit("uniform", 0.975, "0.373"),
    _limit("jeffreys", 0.025, "0.251"),
    _limit("jeffreys", 0.975, "0.379"),
    _limit("haldane", 0.025, "0.259"),
    _limit("haldane", 0.975, "0.381"),
]
