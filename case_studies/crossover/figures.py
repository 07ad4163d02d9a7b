"""The figures that Lesaffre & Lawson (2012) print for this case."""

import math

from scipy import stats

from bayesbio import Computed, Erratum, Figure, Workbench

from ..classical import with_error
from ..tables import table


def _ratio(bench: Workbench, theta: float = 0.5) -> float:
    return bench.fit().likelihood_ratio(f"theta = {theta}")


def _likelihood(theta: float, printed: str) -> Computed:
    def compute(bench: Workbench) -> float:
        return _ratio(bench, theta) * math.exp(bench.fit().maximum_likelihood().attrs["log_likelihood"])

    return Computed("III.15", f"likelihood of theta = {theta}", printed, compute)


def _factor(text: str, printed: str) -> Computed:
    return Computed("III.15", f"Bayes factor of {text}", printed, lambda b: with_error(b.fit().bayes_factor(text)))


def _sign_test(bench: Workbench) -> float:
    return float(stats.binomtest(int(bench.data()["successes"]), int(bench.data()["n"])).pvalue)


def _minimum_factor(bench: Workbench) -> float:
    return bench.fit("z").likelihood_ratio("effect = 0")


FIGURES: list[Figure | Computed] = [
    Computed("III.14", "P-value of the sign test", "0.043", _sign_test),
    *table("III.14", "beta_alpha beta_beta hpd_lower hpd_upper", {"theta": "22 10 0.53 0.84"}),
    Computed(
        "III.14",
        "contour probability of theta = 0.5",
        "0.0232",
        lambda bench: with_error(bench.fit().contour("theta = 0.5")),
        erratum=Erratum("0.023086", "The last digit is one too high."),
    ),
    _likelihood(0.5, "0.0133"),
    _likelihood(0.8, "0.0676"),
    _factor("theta = 0.5 vs theta = 0.8", "0.2"),
    Figure("III.15", "probability", "theta < 0.5", "0.01472"),
    _factor("theta < 0.5", "0.015"),
    _factor("theta = 0.5", "0.41"),
    Computed("III.15", "likelihood ratio of theta = 0.5", "0.0847", _ratio),
    Computed("III.15", "its P-value", "0.026", lambda bench: float(stats.chi2.sf(-2 * math.log(_ratio(bench)), 1))),
    Computed("Section 3.8.3", "minimum Bayes factor at z = 1.96", "0.15", _minimum_factor, "z"),
    Computed(
        "Section 3.8.3",
        "minimum probability of the null, from even odds",
        "0.204",
        lambda bench: 1 / (1 + 1 / _minimum_factor(bench)),
        "z",
        Erratum("0.12777", "Odds of 0.15 are a probability of 0.13."),
    ),
]
