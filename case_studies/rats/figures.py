"""The figures that Lesaffre & Lawson (2012) print for this case. All need the real weights."""

import math
from typing import Literal

from bayesbio import Computed, Erratum, Figure, Fit

from ..assessment import criteria, of_fit
from ..tables import table

DRAWS = 200  # about what one WinBUGS chain is worth, with the age uncentred

_COLUMNS: tuple[Literal["mean", "sd"], ...] = ("mean", "sd")
_FINAL = {
    "intercept[control]": "95.65 5.207",
    "linear[control]": "7.106 0.819",
    "quadratic[control]": "0.0037 0.0407",
    "cubic[control]": "-6.62e-4 6.13e-4",
    "sigma[control]": "4.373 0.332",
    "intercept[treated]": "81.97 4.317",
    "linear[treated]": "7.235 0.645",
    "quadratic[treated]": "-0.0915 0.0320",
    "cubic[treated]": "0.0010 4.81e-4",
    "sigma[treated]": "3.453 0.262",
    "delta[15]": "-27.47 3.906",
    "delta[22]": "-38.97 4.495",
    "delta[29]": "-48.91 5.268",
    "delta[36]": "-53.82 6.099",
}
_SWAPPED = "Table 15.1 swaps the SDs of the intercepts and the slopes."
_WRONG = {
    "sd_intercept": ("0.5455 0.0568", "12.8 1.3", _SWAPPED),
    "sd_slope": ("12.78 1.319", "0.54 0.057", _SWAPPED),
    "delta[8]": ("-13.68 6.731", "-18.3 3.6", "The table gives the difference at age 0."),
}
_CRITERIA = {
    "m1": ("1950.75 104.2", "16580"),
    "m2": ("1952.18 105.0", "16670"),
    "m3": ("1952.18 105.0", "16750"),
    "m6": ("1775.5 115.7", "9231"),
    "m7": ("1870.5 109.5", "14600"),
    "m8": ("1775.4 114.2", "9290.0"),
}
_REPEATED = {"m3": {"dic": Erratum("1936.5", "The text repeats the figures of model 2.")}}


def _predictive_loss(fit: Fit) -> tuple[float, float]:
    """The book's error is taken to be like ours."""
    losses = ((fit.predict()["weight"] - fit.problem.inputs.values["weight"]) ** 2).sum(axis=1)
    batches = losses.reshape(40, -1).mean(axis=1)
    return losses.mean(), math.sqrt(2 * batches.var(ddof=1) / len(batches))


FIGURES: list[Figure | Computed] = [
    *(
        figure
        for name, (row, loss) in _CRITERIA.items()
        for figure in (
            *criteria("15.1.2a", "dic p_dic", row, name, errata=_REPEATED.get(name, {}), needs_data=True),
            of_fit("15.1.2a", "MSPE", loss, _predictive_loss, name, needs_data=True),
        )
    ),
    # The AR(1) model's DIC is not checked: the book does not say how its errors start.
    *table("15.1.2a", "mean sd", {"correlation": "-0.13 0.14"}, variant="m6", draws=DRAWS, needs_data=True),
    *table("15.1.2b", "mean sd", _FINAL, variant="m8", draws=DRAWS, needs_data=True),
    *(
        Figure("15.1.2b", statistic, name, printed, variant="m8", erratum=Erratum(right, why), needs_data=True)
        for name, (row, rights, why) in _WRONG.items()
        for statistic, printed, right in zip(_COLUMNS, row.split(), rights.split(), strict=True)
    ),
]
