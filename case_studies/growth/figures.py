"""The figures that Lesaffre & Lawson (2012) print for this case."""

from bayesbio import Computed, Figure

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

FIGURES: list[Figure | Computed] = [
    *table("X.8", "mean sd lower upper", _M1, variant="m1", draws=500),
    *table("X.8", "mean sd lower upper", _M5, variant="m5", draws=500),
]
