"""The figures that Lesaffre & Lawson (2012) print for this case."""

from bayesbio import Erratum, Figure

_SLOPE = Erratum("0.0404", "Under this prior the posterior mean is the least-squares slope.")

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
    Figure("VI.5", "median", "sigma2", "0.083", draws=1000, surrogate_input=True),
    Figure("VI.5", "lower", "sigma2", "0.069", draws=1000),
    Figure("VI.5", "upper", "sigma2", "0.100", draws=1000),
    Figure("VI.5", "sd", "sigma2", "0.008", draws=1000),
    Figure("sec-8.2.1", "mean", "beta1", "0.0401", erratum=_SLOPE),
    Figure("sec-8.2.1", "sd", "beta0", "0.1166", draws=10_000, surrogate_input=True),
    Figure("sec-8.2.1", "sd", "beta1", "0.00437", draws=10_000, surrogate_input=True),
]
