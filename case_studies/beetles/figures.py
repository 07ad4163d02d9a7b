"""The figures that Lesaffre & Lawson (2012) print for this case."""

from bayesbio import Computed, Figure

from ..assessment import criteria
from ..tables import table

_DRAWS = 2000  # what the book's 10,000 draws from a Gibbs sampler are worth, at least
_FITTED = {
    "logit": "6.45 13.73 24.99 33.24 47.26 50.47 56.9 57.19",
    "probit": "4.50 12.14 24.28 33.50 48.49 52.18 58.78 58.73",
    "cloglog": "7.28 13.39 22.95 31.22 47.26 52.98 60.34 59.76",
}

FIGURES: list[Figure | Computed] = [
    *criteria("12.1.2", "dic p_dic", "48.95 1.809", "logit"),
    *criteria("12.1.2", "dic p_dic", "41.46 1.957", "probit"),
    *criteria("12.1.2", "dic p_dic", "35.02 1.727", "cloglog"),
    *(
        Figure("12.1.2", "mean", f"fitted[{row}]", printed, variant=link, draws=_DRAWS)
        for link, column in _FITTED.items()
        for row, printed in enumerate(column.split(), 1)
    ),
    *table(
        "12.1.2",
        "mean lower upper",
        {"beta0": "-35.28 - -", "beta1": "19.66 - -", "ld50": "1.776 1.768 1.784"},
        variant="cloglog",
        draws=_DRAWS,
    ),
]
