"""The figures that Lesaffre & Lawson (2012) print for this case. All need the real data."""

from dataclasses import replace
from functools import partial
from typing import Any

from bayesbio import Computed, Erratum, Figure, Fit

from ..assessment import criteria, of_fit, p_value, ranked, rejections
from ..tables import table

_table = partial(table, needs_data=True)
_ALL = "mean sd median lower upper"

_THIRTY: list[tuple[Any, str, str, str]] = [
    ("mean", "alpha", "9.74", "10.95"),
    ("median", "alpha", "8.67", "9.77"),
    ("mean", "beta", "4.87", "5.53"),
    ("median", "beta", "4.30", "4.90"),
]
_TAIL = "By a grid. The book's chain seems to have missed some of the long tail."
_NOT_THE_MAXIMUM = "The marginal likelihood is greatest there, as glm.nb of R's MASS confirms."


def _empirical_bayes(name: str, printed: str, right: str | None = None, variant: str | None = None) -> Computed:
    def compute(fit: Fit) -> float:
        return float(fit.hierarchy().attrs["estimates"][name])

    erratum = Erratum(right, _NOT_THE_MAXIMUM) if right else None
    return of_fit("IX.6", f"empirical Bayes {name}", printed, compute, variant, erratum=erratum, needs_data=True)


def _outlier(title: str, printed: str, place: int) -> Computed:
    return of_fit(
        "X.16", title, printed, lambda fit: ranked(-fit.influence()["log_cpo"], place), "aff", needs_data=True
    )


# The book's effective draws follow from the Monte Carlo errors in its Table 9.1.
FIGURES: list[Figure | Computed] = [
    *_table(
        "IX.3",
        _ALL,
        {
            "alpha": "5.844 0.8656 5.786 4.325 7.712",
            "beta": "4.91 0.7728 4.861 3.563 6.573",
            "sdtheta": "0.4976 0.04384 0.4951 0.4194 0.5906",
            "vartheta": "0.2496 0.04443 0.2451 0.1759 0.3488",
        },
        draws=425,
    ),
    *_table("IX.3", _ALL, {"mtheta": "1.193 0.04556 1.191 1.107 1.287"}, draws=3600),
    *_table("IX.3", "hpd_lower hpd_upper", {"alpha": "4.275 7.692"}, draws=425),
    *_table("IX.3", "mean", {"theta": "0.95"}, variant="full-pooling"),
    *_table(
        "IX.4",
        "mean sd lower upper hpd_lower hpd_upper",
        {"alpha": "5.84 0.89 4.2462 7.7176 4.1104 7.5102", "beta": "4.91 0.79 3.4930 6.6245 3.3268 6.4110"},
        draws=700,
    ),
    *_table(
        "IX.5",
        "mean sd",
        {"observed[1]": "6.0 3.0", "observed[184]": "3.5 -", "observed[195]": "114.0 15.4"},
        predicted_at={},
        draws=5000,
    ),
    *_table("IX.5", "mean sd median", {"observed[1]": "118.8 50.7 111"}, predicted_at={"expected": 100}, draws=5000),
    *(
        Figure("IX.6", statistic, name, printed, variant="first-thirty", erratum=Erratum(right, _TAIL), needs_data=True)
        for statistic, name, printed, right in _THIRTY
    ),
    *_table("IX.13", "mean sd lower upper", {"beta1": "2.23 0.33 1.55 2.93"}, variant="aff", draws=1000),
    *_table("IX.13", "median", {"sigma_b": "0.38"}, variant="aff", draws=1000),
    *_table("IX.13", "median", {"sigma_b": "0.44"}, variant="lognormal", draws=1000),
    *_table(
        "IX.16",
        _ALL,
        {"beta0": "0.162 0.035 - - -", "beta1": "1.92 0.31 - 1.29 2.51", "lambda": "- - 6.05 4.35 8.53"},
        variant="gamma-regression",
        draws=1000,
    ),
    *_table(
        "IX.17",
        "mean sd median",
        {"beta0": "0.11 0.035 -", "beta1": "2.20 0.36 -", "sigma_b": "- - 0.257", "sd_b": "- - 0.44"},
        variant="t-effects",
        draws=1000,
    ),
    _empirical_bayes("alpha", "5.66", "5.702"),
    _empirical_bayes("beta", "4.81", "4.780"),
    _empirical_bayes("mtheta", "1.18", "1.193"),
    _empirical_bayes("alpha", "7.30", None, "first-thirty"),
    _empirical_bayes("beta", "3.62", "3.605", "first-thirty"),
    _outlier("region with the lowest CPO", "169", 0),
    _outlier("region with the next lowest CPO", "118", 1),
    p_value("X.20", "chi-square", "0.00", "full-pooling", needs_data=True),
    p_value("X.20", "deviance", "0.00", "full-pooling", needs_data=True),
    replace(
        p_value("X.20", "deviance", "0.325", slack=0.185, needs_data=True),
        title="predictive p of deviance, against the middle of the printed range 0.14 to 0.51",
    ),
    rejections("X.21", "b", "aff", needs_data=True),
    *criteria("16.2.4", "dic p_dic", "1122.19 125.6", "lognormal", needs_data=True),
    *criteria("16.2.4", "dic p_dic", "1109.90 114.8", "aff", needs_data=True),
    *criteria("16.2.4", "dic p_dic", "1424.49 2.03", "aff-only", needs_data=True),
]
