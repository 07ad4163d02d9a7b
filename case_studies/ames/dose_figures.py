"""The figures that Lesaffre & Lawson (2012) print for the assay of 1-nitropyrene."""

from bayesbio import Computed, Figure

from ..tables import table

# The book's effective draws follow from the Monte Carlo errors in its Figure 12.5.
FIGURES: list[Figure | Computed] = [
    *table(
        "12.3a",
        "mean sd lower median upper",
        {
            "b0": "120.1 3.534 112.9 120.1 127.2",
            "b1": "144.6 3.498 137.8 144.6 151.4",
            "b2": "0.02883 0.001148 0.02657 0.02883 0.03109",
        },
        variant="dose",
        draws=1900,
    ),
]
