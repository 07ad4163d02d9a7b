"""The figures that Lesaffre & Lawson (2012) print for this case in chapter 10. All need the real data."""

from bayesbio import Computed, Erratum, Figure

from ..assessment import criteria, of_fit, p_value, ranked

_HIGH = "It is about log(2 pi) too high, by least squares on the book's own file."
_RIGHT = {"aic": "83.749", "bic": "94.115", "d_bar": "80.767", "d_hat": "77.757", "dic": "83.777"}
_ERRATA = {name: Erratum(right, _HIGH) for name, right in _RIGHT.items()}
_ERRATA["bic"] = Erratum(_RIGHT["bic"], "It is too high, by least squares on the book's own file.")
_SHAPE = {"skewness": "0.13", "kurtosis": "0.055", "residual skewness": "0.27", "residual kurtosis": "0.26"}

FIGURES: list[Figure | Computed] = [
    *criteria(
        "X.7",
        "aic bic parameters d_bar d_hat p_dic dic",
        "85.6 95.4 3 82.619 79.582 3.038 85.657",
        plug_in={"sigma2": -1},
        errata=_ERRATA,
        needs_data=True,
    ),
    of_fit(
        "X.13",
        "row of the largest residual",
        "179",
        lambda fit: ranked(abs(fit.residuals()["residual"])),
        needs_data=True,
    ),
    of_fit(
        "X.17", "most influential row", "197", lambda fit: ranked(fit.influence()["kl"]), "outlier", needs_data=True
    ),
    *(p_value("X.19", name, printed, "no-slope", draws=1000, needs_data=True) for name, printed in _SHAPE.items()),
    Figure("X.25", "median", "lambda", "5799", variant="thin-plate", draws=1000, needs_data=True),
    *criteria("X.25", "p_dic dic", "5.96 78.3", "thin-plate", needs_data=True),
    # The book does not say where these splines end, which moves their DIC by 0.3, so that is not checked.
    *criteria("X.26", "p_dic", "9.02", "b-spline", needs_data=True),
    Figure("X.26", "median", "lambda", "35.1", variant="p-spline", draws=1000, needs_data=True),
    *criteria("X.26", "p_dic dic", "5.8 77.6", "p-spline", needs_data=True),
]
