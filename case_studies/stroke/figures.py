"""The figures that Lesaffre & Lawson (2012) print for this case."""

from functools import partial

from bayesbio import Erratum, Figure, fn

# The prior is the posterior of ECASS 2, so its predictions are those of that fit.
_ecass2 = partial(Figure, prior="flat", values={"events": 8, "n": 100})
_log_theta = partial(Figure, of="log_theta", derived=lambda model: fn.log(model["theta"]), draws=5000)
_WITH_ZERO = Erratum("0.96794", "The printed mass leaves out zero, so the set should start at 1.")

FIGURES = [
    _ecass2("II.1", "beta_alpha", "theta", "9"),
    _ecass2("II.1", "beta_beta", "theta", "93"),
    Figure("II.1", "beta_alpha", "theta", "19"),
    Figure("II.1", "beta_beta", "theta", "133"),
    Figure("III.1", "probability", "theta > 0.2", "0.0062"),
    Figure("III.1", "probability", "theta < 0.088", "0.072"),
    Figure("III.2", "mean", "theta", "0.125"),
    Figure("III.2", "sd", "theta", "0.0267"),
    Figure("III.2", "median", "theta", "0.122", erratum=Erratum("0.123354", "That is the median of Beta(19, 133).")),
    Figure("III.2", "mean", "theta", "0.211", "flat", erratum=Erratum("0.211538", "11/52 was cut short, not rounded.")),
    Figure("III.2", "median", "theta", "0.208", "flat"),
    Figure("III.5", "lower", "theta", "0.077"),
    Figure("III.5", "upper", "theta", "0.18"),
    Figure("III.5", "hpd_lower", "theta", "0.075"),
    Figure("III.5", "hpd_upper", "theta", "0.18"),
    _ecass2("III.7", "probability", "1 <= events <= 9", "0.944", predicted_at={"n": 50}),
    _ecass2("III.7", "probability", "0 <= events <= 9", "0.944", predicted_at={"n": 50}, erratum=_WITH_ZERO),
    Figure("III.12", "lower", "theta", "0.0780", draws=5000),
    Figure("III.12", "upper", "theta", "0.181", draws=5000),
    Figure("III.12", "hpd_lower", "theta", "0.0747", draws=5000),
    Figure("III.12", "hpd_upper", "theta", "0.178", draws=5000),
    _log_theta("III.12", "lower", published="-2.55"),
    _log_theta("III.12", "upper", published="-1.71"),
]
