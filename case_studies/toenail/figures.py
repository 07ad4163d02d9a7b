"""The figures that Lesaffre & Lawson (2012) print for the mixed models."""

from bayesbio import Computed, Erratum, Figure

from ..assessment import p_value, rejections
from ..tables import table

# The book's effective draws follow from the Monte Carlo error in Example IX.15. It gives none for the others.
FIGURES: list[Figure | Computed] = [
    *table(
        "IX.12",
        "mean sd median",
        {
            "beta1": "0.58 0.043 -",
            "beta2": "0.057 0.058 -",
            "sigma_b0": "- - 2.71",
            "sigma_b1": "- - 0.48",
            "rho": "- - -0.39",
            "sigma": "- - 1.78",
        },
        variant="length",
        draws=1200,
        needs_data=True,
    ),
    *table(
        "IX.14",
        "mean sd median",
        {
            "beta0": "-1.74 0.34 -",
            "beta1": "-0.41 0.045 -",
            "beta2": "-0.17 0.069 -",
            "icc": "- - 0.84",
        },
        draws=1200,
    ),
    Figure("IX.14", "median", "sigma2_b", "17.44", draws=1200),
    *table(
        "IX.15",
        "mean sd median lower upper",
        {
            "beta2": "-0.38 0.19 - -0.78 -0.039",
            "rho": "- - -0.58 -0.74 -0.33",
            "G[intercept,intercept]": "- - 73.61 42.93 127.1",
            "G[slope,slope]": "- - - 0.62 2.02",
        },
        variant="slopes",
        draws=1200,
    ),
    Figure(
        "IX.15",
        "median",
        "G[slope,slope]",
        "1.18",
        variant="slopes",
        erratum=Erratum("1.08", "By quadrature. The book's chains of the variances mixed slowly."),
    ),
    *table(
        "IX.19",
        "mean lower upper",
        {"length[1]": "6.073 0.92 11.28"},
        variant="length",
        predicted_at={"patient": 2, "treat": 0, "month": 12},
        draws=5000,
        needs_data=True,
    ),
    *table("X.22", "mean", {"sigma_b": "4"}),
    rejections("X.22", "b"),
    p_value(
        "X.23",
        "kolmogorov-smirnov",
        "0.32",
        of="b",
        erratum=Erratum("0.42", "The book's chain was short, or it standardised the effects in another way."),
    ),
]
