"""The figures that Lesaffre & Lawson (2012) print for this case."""

from bayesbio import Computed, Erratum, Figure

from ..assessment import criteria
from ..tables import table

_M1 = {
    "beta0": "16.290 1.183 14.010 18.680",
    "beta1": "0.789 0.103 0.589 0.989",
    "beta2": "1.078 1.453 -1.844 3.883",
    "beta3": "-0.309 0.126 -0.549 -0.058",
    "sigma_b0": "1.786 0.734 0.385 3.381",
    "sigma_b1": "0.139 0.065 0.021 0.280",
    "rho": "-0.143 0.500 -0.829 0.931",
    "sigma0": "1.674 0.183 1.362 2.074",
    "sigma1": "0.726 0.111 0.540 0.976",
}
_M5 = {
    "beta0": "17.040 0.987 15.050 18.970",
    "beta1": "0.694 0.086 0.526 0.867",
    "beta2": "0.698 1.235 -1.716 3.154",
    "beta3": "-0.243 0.106 -0.454 -0.035",
    "sigma_b0": "1.312 0.541 0.341 2.502",
    "sigma_b1": "0.095 0.052 0.007 0.209",
    "rho": "-0.001 0.503 -0.792 0.942",
    "sigma0": "1.032 0.154 0.764 1.365",
    "sigma1": "0.546 0.101 0.382 0.783",
}

_DIC = {
    "m2": "344.670 312.216 32.454 377.124",
    "m3": "376.519 347.129 29.390 405.909",
    "m4": "374.065 342.789 31.276 405.341",
    "m5": "328.201 290.650 37.552 365.753",
}


def _swapped(variant: str, printed: str, p_dic: str, dic: str) -> list[Computed]:
    why = "The table's rows for M6 and M7 are swapped."
    errata = {"p_dic": Erratum(p_dic, why), "dic": Erratum(dic, why)}
    return criteria("X.8", "p_dic dic", printed, variant, errata=errata)


FIGURES: list[Figure | Computed] = [
    *table("X.8", "mean sd lower upper", _M1, variant="m1", draws=500),
    *table("X.8", "mean sd lower upper", _M5, variant="m5", draws=500),
    # The book's run of M1 lies about 1 above an independent recomputation, which gives DIC 377.3 and pD 34.9.
    *criteria("X.8", "d_bar d_hat p_dic dic", "343.443 308.887 34.556 377.999", "m1", slack=1),
    *(figure for name, row in _DIC.items() for figure in criteria("X.8", "d_bar d_hat p_dic dic", row, name)),
    *_swapped("m6", "34.327 378.161", "38.5", "364.6"),
    *_swapped("m7", "38.047 364.949", "34.1", "378.1"),
    *criteria("X.9", "p_dic dic aic parameters marginal_d_bar", "31.282 405.444 443.8 8 435.500", "m4"),
    # The marginal pD runs from 6.1 to 7.3 with the choice of what is averaged, which the book does not state.
    *criteria("X.9", "marginal_dic", "442.572", "m4", slack=1.2),
]
