"""The figures that Lesaffre & Lawson (2012) print for this case."""

from typing import Literal

from bayesbio import Computed, Erratum, Figure

from ..assessment import criteria
from ..tables import table

_COLUMNS: tuple[Literal["mean", "sd"], ...] = ("mean", "sd")
_RIGHT = {"intercept": "-1.403 1.262", "log_baseline": "0.884 0.138", "treatment": "-0.939 0.413"}
_SWAPPED = {
    "log_age": ("0.342 0.210", "0.48 0.37", "the interaction"),
    "interaction": ("0.476 0.371", "0.35 0.21", "log_age"),
    "sd_kappa": ("0.372 0.0434", "0.51 0.07", "sd_psi"),
    "sd_psi": ("0.507 0.0727", "0.37 0.044", "sd_kappa"),
}

FIGURES: list[Figure | Computed] = [
    *criteria("15.1.3.1a", "dic p_dic", "1156.0 121.3"),
    *table("15.1.3.1a", "mean sd", _RIGHT, draws=500),
    *(
        Figure("15.1.3.1a", statistic, name, printed, erratum=Erratum(right, f"Table 15.2 swaps it with {other}."))
        for name, (row, rights, other) in _SWAPPED.items()
        for statistic, printed, right in zip(_COLUMNS, row.split(), rights.split(), strict=True)
    ),
]
