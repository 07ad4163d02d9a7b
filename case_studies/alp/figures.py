"""The figures that Lesaffre & Lawson (2012) print for this case."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bayesbio import Computed, Erratum, Figure, Workbench, teaching

from ..classical import posterior_mode
from ..tables import table

# The earlier survey's mean and SD are printed to 0.005, which can move the conjugate posterior this far.
_MEAN_SLACK, _VARIANCE_SLACK = 0.001, 0.007
START = (6.5, 2.0)


def _alp(y: Any) -> Any:
    return 10_000 / y**2


def _ranges(
    example: str, y: str, alp: str, prior: str | None = None, variant: str | None = None, draws: int = 0, **options: Any
) -> list[Computed]:
    """`draws` is how many outcomes the publication simulated, if it did."""

    def figure(name: str, side: int, printed: str, transform: Callable[[Any], Any] | None) -> Computed:
        def compute(bench: Workbench) -> tuple[float, float]:
            def at(level: float) -> Any:
                predicted = bench.once((variant, prior), bench.fit(variant, prior).predict)
                key = (variant, prior, name, level)
                return bench.once(key, lambda: predicted.reference_range("y[1]", level=level, transform=transform))

            reference_range, theirs = at(0.95), 0.0
            if draws:  # the limit moves with the error of the share of their draws that lay beyond it
                shift = 2 * math.sqrt(0.025 * 0.975 / draws)
                theirs = (at(0.95 + shift).intervals[0][side] - at(0.95 - shift).intervals[0][side]) / 2
            return reference_range.intervals[0][side], math.hypot(reference_range.limit_mcse[side], theirs)

        title = f"{('lower', 'upper')[side]} reference limit of {name}" + f"; prior {prior}" * bool(prior)
        return Computed(example, title, printed, compute, variant, **options)

    scales = (("y", y, None), ("alp", alp, _alp))
    return [figure(name, side, text, how) for name, texts, how in scales for side, text in enumerate(texts.split())]


def _plug_in(sign: int) -> Callable[[Workbench], float]:
    def compute(bench: Workbench) -> float:
        mean = bench.fit("known-sd").maximum_likelihood()["estimate"].iloc[0]
        return float(_alp(mean + sign * 1.96 * bench.data("known-sd")["sigma"]))

    return compute


def _family(example: str, prior: str, printed: dict[str, str], slack: float = 0) -> list[Computed]:
    """The normal-inverse-chi-squared distribution with the posterior's moments, and its predictive t."""

    def parameters(bench: Workbench) -> dict[str, float]:
        rows = bench.fit(None, prior, backend="exact").summary()
        mean, sd, mu_sd = (float(x) for x in (rows["mean"]["sigma2"], rows["sd"]["sigma2"], rows["sd"]["mu"]))
        df, size = 4 + 2 * (mean / sd) ** 2, mean / mu_sd**2
        variance = mean * (df - 2) / df
        return {"df": df, "kappa": size, "variance": variance, "predictive scale": (variance * (1 + 1 / size)) ** 0.5}

    def figure(name: str) -> Computed:
        title = f"{name} of the posterior's family; prior {prior}"
        return Computed(example, title, printed[name], lambda bench: parameters(bench)[name], slack=slack)

    return list(map(figure, printed))


def _log_posterior(bench: Workbench) -> Callable[[Any], float]:
    y = bench.data()["y"]
    n, mean, variance = len(y), y.mean(), y.var()

    def log_density(point: Any) -> float:
        mu, sigma2 = point
        return (
            -(n / 2 + 1) * math.log(sigma2) - n * (variance + (mean - mu) ** 2) / (2 * sigma2)
            if sigma2 > 0
            else -math.inf
        )

    return log_density


def _acceptance(variance: float, printed: str) -> Computed:
    def compute(bench: Workbench) -> tuple[float, float]:
        start = np.array(START)
        rate = teaching.random_walk(_log_posterior(bench), start, variance**0.5, 10_000, seed=bench.seed).acceptance
        return rate, math.sqrt(rate * (1 - rate) * (1 / 1500 + 1 / 10_000))

    return Computed("VI.7", f"acceptance rate with a proposal variance of {variance}", printed, compute)


def _ratio(proposal: tuple[float, float], printed: str, **options: Any) -> Computed:
    def compute(bench: Workbench) -> float:
        return math.exp(_log_posterior(bench)(proposal) - _log_posterior(bench)(START))

    return Computed("VI.7", f"posterior at {proposal} over that at {START}", printed, compute, **options)


def _quartile(statistic: Any, key: str, printed: str, right: str) -> list[Figure]:
    why = Erratum(right, "The printed interval is that between the quartiles.")
    return [
        Figure("VI.3", statistic, key, printed, "independent", erratum=why),
        Figure("VI.3", statistic, key, printed, "independent", level=0.5, draws=1000),
    ]


_ALL = "mean variance median lower upper hpd_lower hpd_upper"

FIGURES: list[Figure | Computed] = [
    Computed("III.6", "SD of y", "1.4", lambda bench: float(bench.data()["y"].std(ddof=1))),
    Computed("III.6", "lower plug-in limit of alp", "104.45", _plug_in(1), "known-sd", surrogate_input=True),
    Computed("III.6", "upper plug-in limit of alp", "508.95", _plug_in(-1), "known-sd", surrogate_input=True),
    *_ranges("III.6", "4.43 9.79", "104.33 510.18", variant="known-sd"),
    *table("IV.1", _ALL, {"mu": "7.11 0.0075 - 6.94 7.28 - -", "sigma2": "1.88 0.029 1.87 1.58 2.24 1.56 2.22"}),
    posterior_mode("IV.1", "sigma2", "1.85"),
    *_family("IV.1", "reference", {"df": "249", "predictive scale": "1.37"}),
    *_ranges("IV.1", "4.41 9.80", "104.1 513.2"),
    *table("IV.2", "mean upper", {"mu": "6.72 6.90"}, prior="conjugate", slack=_MEAN_SLACK),
    Figure("IV.2", "lower", "mu", "6.54", "conjugate", erratum=Erratum("6.546", "It was truncated, not rounded.")),
    *table("IV.2", "variance", {"mu": "0.0083", "sigma2": "0.044"}, prior="conjugate"),
    *table("IV.2", _ALL, {"sigma2": "2.62 - 2.61 2.24 3.07 2.23 3.04"}, prior="conjugate", slack=_VARIANCE_SLACK),
    posterior_mode("IV.2", "sigma2", "2.59", "conjugate"),
    *_family("IV.2", "conjugate", {"kappa": "315", "df": "314", "variance": "2.61", "predictive scale": "1.62"}),
    *_ranges("IV.2", "3.54 9.91", "101.9 796.7", "conjugate"),
    *table("IV.5", "mean lower upper", {"mu": "7.11 6.95 7.27", "sigma2": "1.88 1.58 2.23"}, draws=1000),
    *_family("IV.6", "independent", {"df": "294.2", "variance": "2.12"}),
    *_ranges("IV.6", "4.05 9.67", "106.84 609.70", "independent", draws=1000),
    *table("VI.3", "mean", {"mu": "6.79", "sigma2": "2.14"}, prior="independent", draws=1000),
    *_quartile("lower", "mu", "6.73", "6.624"),
    *_quartile("upper", "mu", "6.85", "6.965"),
    *_quartile("lower", "sigma2", "2.01", "1.82"),
    *_quartile("upper", "sigma2", "2.25", "2.51"),
    _acceptance(0.03, "0.40"),
    _acceptance(0.001, "0.84"),
    _ratio((6.76, 1.94), "5.84e-6", erratum=Erratum("6e6", "The exponent has the wrong sign.")),
    # The proposal is printed to 0.005, which can move this ratio by a fifth.
    _ratio((6.79, 2.41), "1483224", slack=3e5),
]
