"""The figures that Lesaffre & Lawson (2012) print for this case."""

import math
from functools import partial

import numpy as np
from scipy import stats

from bayesbio import Computed, Erratum, Figure, Workbench

_TAIL = "The mean of so high a power comes from a far tail, which a chain seldom visits."
_BOOK_DRAWS = 5000  # effective ones; the run's length is not printed


def _criterion(power: int, times: int, bench: Workbench) -> tuple[float, float]:
    """pD or, counting the mean deviance twice, DIC. The plug-in is the exact mean of psi."""
    fit, counts = bench.fit("coupling", values={"power": power}, backend="exact"), bench.data("coupling")["count"]
    deviance = -2 * fit.log_likelihood()["count"].ravel()
    neither = (1 - (fit.table["psi"]["mean"] or 0) ** (1 / power)) ** 2
    plug_in = -2 * stats.multinomial(
        counts.sum(), np.array([2 + neither, 1 - neither, 1 - neither, neither]) / 4
    ).logpmf(counts)
    error = deviance.std() * math.sqrt(1 / len(deviance) + (power < 20) / _BOOK_DRAWS)
    return float(times * deviance.mean() - plug_in), float(times * error)


_TABLE = {1: ("0.963", "17.043"), 5: ("0.798", "16.816"), 10: ("0.436", "16.494")}
_TABLE |= {20: ("0.047", "15.948"), 30: ("-0.470", "15.752")}
_RIGHT = {20: ("-1.029", "15.068"), 30: ("-2.998", "13.098")}

FIGURES: list[Figure | Computed] = [
    Figure("VII.6", "mean", "theta", "0.6250", variant="augmented", draws=90),
    Figure("VII.6", "mean", "z", "28.63", variant="augmented", draws=90),
    Computed("VII.6", "mode of theta", "0.6268", lambda bench: bench.fit().laplace("theta")["mode"].item()),
    *(
        Computed(
            "X.11",
            f"{title} with the power {power}",
            row[place],
            partial(_criterion, power, place + 1),
            "coupling",
            Erratum(_RIGHT[power][place], _TAIL) if power in _RIGHT else None,
        )
        for power, row in _TABLE.items()
        for place, title in enumerate(("pD", "DIC"))
    ),
]
