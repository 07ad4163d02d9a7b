"""The figures that Lesaffre & Lawson (2012) print for this case."""

from bayesbio import Erratum, Figure

_MIXTURE = (
    "theta ~ Mixture(weights=[0.15, 0.30, 0.55], components=["
    "Gamma(shape=2.5, scale=1.75), Gamma(shape=3.8, scale=0.67), Gamma(shape=6, scale=0.3)])"
)
_AS_RATES = "The mixture's scales were taken for rates."

FIGURES = [
    # The posterior's parameters are the prior's plus the total and the count, from which the surrogates were made.
    Figure("II.3", "gamma_shape", "theta", "9761", surrogate_input=True),
    Figure("II.3", "gamma_rate", "theta", "4352", surrogate_input=True),
    Figure("III.10", "gamma_shape", "theta", "29", variant="first-ten", surrogate_input=True),
    Figure("III.10", "gamma_rate", "theta", "11", variant="first-ten", surrogate_input=True),
    Figure("III.11", "mean", "theta", "2.52", "lognormal", "first-ten"),
    Figure("III.11", "variance", "theta", "0.22", "lognormal", "first-ten"),
    Figure("III.13", "mean", "theta", "2.50", "lognormal", "first-ten", draws=840),
    Figure("III.13", "median", "theta", "2.48", "lognormal", "first-ten", draws=840),
    Figure("III.13", "variance", "theta", "0.21", "lognormal", "first-ten", draws=840),
    Figure("III.13", "lower", "theta", "1.66", "lognormal", "first-ten", draws=840),
    Figure("III.13", "upper", "theta", "3.44", "lognormal", "first-ten", draws=840),
    Figure("V.3", "mean", "theta", "2.66", _MIXTURE, "first-ten", erratum=Erratum("2.4991", _AS_RATES)),
    Figure("V.3", "variance", "theta", "0.27", _MIXTURE, "first-ten", erratum=Erratum("0.21659", _AS_RATES)),
]
