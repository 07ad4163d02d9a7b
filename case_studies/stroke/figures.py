"""The figures that Lesaffre & Lawson (2012) print for this case."""

from collections.abc import Callable
from functools import partial

from scipy import stats

from bayesbio import Computed, Erratum, Figure, Workbench, priors

from ..classical import by_likelihood, posterior_mode

# The prior is the posterior of ECASS 2, so its predictions are those of that fit.
_EARLIER = {"events": 8, "n": 100}
_ecass2 = partial(Figure, prior="flat", values=_EARLIER)
_log_theta = partial(Figure, of="log_theta", variant="log", draws=5000)
_WITH_ZERO = Erratum("0.96794", "The printed mass leaves out zero, so the set should start at 1.")
_FROM_ONE = Erratum("1", "Zero is less likely than any count in the set, and the printed probability leaves it out.")


def _predictive_limit(side: int) -> Callable[[Workbench], float]:
    """Any level from 0.915 to 0.944 gives the same set."""
    return lambda b: b.fit(None, "flat", values=_EARLIER).predict({"n": 50}).highest_set(level=0.93).intervals[0][side]


def _plug_in(bench: Workbench) -> float:
    risk = bench.fit(None, "flat", values=_EARLIER).maximum_likelihood()["estimate"].iloc[0]
    return float(stats.binom.cdf(7, 50, risk) - stats.binom.cdf(0, 50, risk))


def _expert(probability: float) -> Callable[[Workbench], float]:
    return lambda bench: float(priors.Curve(bench.case.priors["expert"]["theta"]).quantile(probability))


FIGURES: list[Figure | Computed] = [
    *by_likelihood("II.1", "theta", {"estimate": "0.20", "wald_lower": "0.089", "wald_upper": "0.31"}),
    *by_likelihood("II.1", "theta", {"lower": "0.09", "upper": "0.36"}, share=0.05),
    posterior_mode("II.1", "theta", "0.08", "flat", values=_EARLIER),
    _ecass2("II.1", "beta_alpha", "theta", "9"),
    _ecass2("II.1", "beta_beta", "theta", "93"),
    Figure("II.1", "beta_alpha", "theta", "19"),
    Figure("II.1", "beta_beta", "theta", "133"),
    Figure("III.1", "probability", "theta > 0.2", "0.0062"),
    Figure("III.1", "probability", "theta < 0.088", "0.072"),
    posterior_mode("III.2", "theta", "0.12"),
    posterior_mode("III.2", "theta", "0.20", "flat"),
    Figure("III.2", "mean", "theta", "0.125"),
    Figure("III.2", "sd", "theta", "0.0267"),
    Figure("III.2", "median", "theta", "0.122", erratum=Erratum("0.123354", "That is the median of Beta(19, 133).")),
    Figure("III.2", "mean", "theta", "0.211", "flat", erratum=Erratum("0.211538", "11/52 was truncated, not rounded.")),
    Figure("III.2", "median", "theta", "0.208", "flat"),
    Figure("III.5", "lower", "theta", "0.077"),
    Figure("III.5", "upper", "theta", "0.18"),
    Figure("III.5", "hpd_lower", "theta", "0.075"),
    Figure("III.5", "hpd_upper", "theta", "0.18"),
    _ecass2("III.7", "probability", "1 <= events <= 9", "0.944", predicted_at={"n": 50}),
    _ecass2("III.7", "probability", "0 <= events <= 9", "0.944", predicted_at={"n": 50}, erratum=_WITH_ZERO),
    Computed("III.7", "lowest count of the highest predictive set", "0", _predictive_limit(0), erratum=_FROM_ONE),
    Computed("III.7", "greatest count of the highest predictive set", "9", _predictive_limit(1)),
    Computed("III.7", "P(1 <= events <= 7) at the estimated risk", "0.94", _plug_in),
    Figure("III.12", "lower", "theta", "0.0780", draws=5000),
    Figure("III.12", "upper", "theta", "0.181", draws=5000),
    Figure("III.12", "hpd_lower", "theta", "0.0747", draws=5000),
    Figure("III.12", "hpd_upper", "theta", "0.178", draws=5000),
    _log_theta("III.12", "lower", published="-2.55"),
    _log_theta("III.12", "upper", published="-1.71"),
    Computed("V.5", "lower of the prior expert", "0.05", _expert(0.025)),
    Computed("V.5", "upper of the prior expert", "0.20", _expert(0.975)),
]
