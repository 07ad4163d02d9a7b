"""The figures that Lesaffre & Lawson (2012) print for this case in chapter 10. All need the real counts."""

import numpy as np

from bayesbio import Computed, Erratum, Figure, Fit

from ..assessment import criteria, of_fit
from ..classical import by_likelihood

_CHILDREN = 4351
_FLAT = "theta ~ Uniform(lower=0, upper=20)"
_BY_CHILD = "The parameter was integrated out child by child, which gives each child its own."
_FAILED = "The average over draws from the prior failed. The right value is by exact integration."


def _evidence(example: str, printed: str, right: str, variant: str | None, prior: str | None) -> list[Computed]:
    name, why = "log_marginal_likelihood", _BY_CHILD if example == "X.1" else _FAILED
    return criteria(example, name, printed, variant, prior, errata={name: Erratum(right, why)}, needs_data=True)


def _mean_log_cpo(printed: str, variant: str | None, prior: str | None) -> Computed:
    """The book calls these sums."""

    def compute(fit: Fit) -> float:
        return fit.criteria()["elpd_loo"] / _CHILDREN

    return of_fit("X.3", "mean log CPO", printed, compute, variant, prior, needs_data=True)


def _cpo_above_ppo(fit: Fit) -> float:
    return float((fit.influence()["log_cpo"] > np.log(fit.residuals()["ppo"])).sum())


FIGURES: list[Figure | Computed] = [
    *_evidence("X.1", "-9781.793", "-11469.9", None, None),
    *_evidence("X.1", "-10065.36", "-12241.2", "binomial", None),
    *_evidence("X.2", "-13040.75", "-11471.6", None, _FLAT),
    *_evidence("X.2", "-13246.82", "-12242.9", "binomial", "uniform"),
    *_evidence("X.2", "-10499.42", "-8580.15", "poisson-gamma", None),
    *_evidence("X.2", "-15186.84", "-8584.76", "poisson-gamma", "wide"),
    *by_likelihood("X.2", "alpha", {"estimate": "0.56"}, variant="poisson-gamma", needs_data=True),
    *by_likelihood("X.2", "beta", {"estimate": "0.25"}, variant="poisson-gamma", needs_data=True),
    _mean_log_cpo("-2.64", None, _FLAT),
    _mean_log_cpo("-2.81", "binomial", "uniform"),
    _mean_log_cpo("-1.97", "poisson-gamma", None),
    of_fit("X.15", "children whose CPO exceeds their PPO", "0", _cpo_above_ppo, "regression", needs_data=True),
]
