"""The figures that Lesaffre & Lawson (2012) print for this case."""

import math
from functools import partial
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import Computed, Erratum, Figure, Workbench, teaching

from ..tables import table
from . import MIXTURE

_ORDER = ("II.3", "III.10", "III.11", "III.13", "III.16", "V.3", "VI.9", "VI.10")
_AS_RATES = "The mixture's scales were taken for rates."
_OVERDISPERSED = "The variance of 4351 counts is 3.5 times their mean, which leaves the Poisson model no probability."

# Table 6.2: the mean, SD and median by three samplers, each with the effective draws that its MCSE implies.
_SAMPLERS = [
    (
        700,
        {
            "intercept": "-0.5880 0.2840 -0.5860",
            "beta_gender": "-0.0516 0.1850 -0.0578",
            "beta_x": "0.0052 0.0017 0.0052",
        },
    ),
    (
        900,
        {
            "intercept": "-0.5800 0.2810 -0.5730",
            "beta_gender": "-0.0379 0.1770 -0.0324",
            "beta_x": "0.0052 0.0018 0.0053",
        },
    ),
    (
        85,
        {
            "intercept": "-0.6530 0.2600 -0.6450",
            "beta_gender": "-0.0319 0.1950 -0.0443",
            "beta_x": "0.0055 0.0016 0.0055",
        },
    ),
]
# Its column of estimates and standard errors is printed to three digits and padded with zeros.
_LOGISTIC = {"intercept": ("-0.590", "0.280"), "beta_gender": ("-0.0379", "0.181"), "beta_x": ("0.0052", "0.0017")}


def _likelihood(variant: str | None, key: str, column: str, bench: Workbench) -> float:
    return float(bench.once(("likelihood", variant), lambda: bench.fit(variant).maximum_likelihood())[column][key])


def _by_likelihood(
    example: str, column: str, key: str, printed: str, variant: str | None = None, **options: Any
) -> Computed:
    compute = partial(_likelihood, variant, key, column)
    return Computed(example, f"maximum likelihood: {column} of {key}", printed, compute, variant, **options)


def _accepted(bench: Workbench) -> tuple[float, float]:
    """Of 1000. The posterior over the proposal is the prior's density of log(theta), up to a constant."""
    from scipy import stats

    counts = bench.data("first-ten")["dmft"]
    proposal = stats.gamma(counts.sum(), scale=1 / len(counts))
    share = teaching.accept_reject(
        lambda x: proposal.logpdf(x) - 2 * np.log(x / 2) ** 2, proposal, 0, 100_000, seed=bench.seed
    ).acceptance
    return 1000 * share, math.sqrt(1010 * share * (1 - share))


def _null_probability(n: int, bench: Workbench) -> float:
    model = bb.parse_bugs("model { theta ~ dnorm(0, 1); z ~ dnorm(theta * sqrt(n), 1) }")
    odds = bb.fit(model, values={"z": 1.96, "n": n}, backend="exact", progress=False).bayes_factor("theta = 0").value
    return odds / (1 + odds)


def _negative_binomial(bench: Workbench) -> float:
    priors: Any = {"mean_prior": (22.43, 1), "kappa_prior": (11.69, 1)}
    chain = teaching.poisson_or_negative_binomial(bench.data()["dmft"], 2000, seed=bench.seed, **priors)
    return float(chain["negative_binomial"][500:].mean())


def _dispersion(bench: Workbench) -> float:
    counts = bench.data()["dmft"]
    return float(counts.var(ddof=1) / counts.mean())


FIGURES: list[Figure | Computed] = [
    Computed("II.3", "variance over mean", "3.53", _dispersion, needs_data=True),
    _by_likelihood("II.3", "estimate", "theta", "2.24", surrogate_input=True),
    _by_likelihood("II.3", "lower", "theta", "2.1984", erratum=Erratum("2.1985", "The last digit is one too low.")),
    _by_likelihood("II.3", "upper", "theta", "2.2875"),
    _by_likelihood("III.10", "estimate", "theta", "2.6", "first-ten", surrogate_input=True),
    Computed(
        "III.10",
        "variance of the normal approximation",
        "0.26",
        lambda bench: _likelihood("first-ten", "theta", "se", bench) ** 2,
        "first-ten",
    ),
    Computed("III.13", "accepted of 1000 proposals", "840", _accepted, "first-ten"),
    Computed("III.16", "P(null) at z = 1.96 with n = 5", "0.33", partial(_null_probability, 5)),
    Computed("III.16", "P(null) at z = 1.96 with n = 1000", "0.82", partial(_null_probability, 1000)),
    *(
        _by_likelihood("VI.9", column, key, printed, "logistic", needs_data=True)
        for key, row in _LOGISTIC.items()
        for column, printed in zip(("estimate", "se"), row, strict=True)
    ),
    *(
        figure
        for draws, rows in _SAMPLERS
        for figure in table("VI.9", "mean sd median", rows, variant="logistic", draws=draws, needs_data=True)
    ),
    Computed(
        "VI.10", "P(negative binomial), at most", "0.74", _negative_binomial, erratum=Erratum("1.00", _OVERDISPERSED)
    ),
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
    Figure("V.3", "mean", "theta", "2.66", MIXTURE, "first-ten", erratum=Erratum("2.4991", _AS_RATES)),
    Figure("V.3", "variance", "theta", "0.27", MIXTURE, "first-ten", erratum=Erratum("0.21659", _AS_RATES)),
]
FIGURES.sort(key=lambda figure: _ORDER.index(figure.example))
