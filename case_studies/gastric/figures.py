"""The figures that Lesaffre & Lawson (2012) print for this case."""

from bayesbio import Computed, Erratum, Figure, Fit

from ..assessment import criteria, of_fit

_WHY = "The book's fit seems to leave out the censored patients. The right value is JAGS's."


def _deviance(variant: str, printed: str, mean: str, dic: str) -> list[Computed]:
    errata = {"d_bar": Erratum(mean, _WHY), "dic": Erratum(dic, _WHY)}
    return criteria("14.3.1a", "d_bar dic", printed, variant, errata=errata)


def _shape(statistic: str, arm: str, printed: str, right: str) -> Figure:
    erratum = Erratum(right, _WHY)
    return Figure("14.3.1a", statistic, f"shape[{arm}]", printed, variant="arm-shapes", erratum=erratum)  # type: ignore[arg-type]


def _log_pseudo_marginal(fit: Fit) -> tuple[float, float]:
    """It is about half a deviance, and so is its Monte Carlo error."""
    criteria = fit.criteria()
    return criteria["elpd_loo"], criteria["dic_mcse"] / 2


FIGURES: list[Figure | Computed] = [
    *_deviance("weibull", "1043.60 1046.54", "1107", "1110"),
    *_deviance("arm-shapes", "1043.00 1046.55", "1106", "1109"),
    _shape("mean", "chemotherapy", "1.525", "1.08"),
    _shape("mean", "radiation", "1.19", "0.93"),
    _shape("sd", "chemotherapy", "0.2073", "0.13"),
    _shape("sd", "radiation", "0.137", "0.10"),
    # The book's own two means differ by 0.480, which shows how little its draws are worth.
    Figure("14.3.1b", "mean", "mu_diff", "0.4969", variant="loglogistic", draws=400),
    Figure("14.3.1b", "sd", "mu_diff", "0.1964", variant="loglogistic", erratum=Erratum("0.26", _WHY)),
    of_fit(
        "14.3.1b", "sum of the log CPOs", "-466.1", _log_pseudo_marginal, "loglogistic", erratum=Erratum("-553", _WHY)
    ),
]
