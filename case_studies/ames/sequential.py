"""The figures that Lesaffre & Lawson (2012) print for the assay of quinoline."""

from bayesbio import Computed, Figure, Fit, Workbench

from . import REPLICATES


def _after(bench: Workbench, replicates: int) -> Fit:
    """Each replicate is fitted alone, with the last posterior as its prior."""
    values = {"count": REPLICATES[replicates - 1]}
    if replicates == 1:
        return bench.fit(values=values)

    def updated() -> Fit:
        bench.used.append(fit := _after(bench, replicates - 1).update(values=values, progress=False))
        return fit

    return bench.once(("replicate", replicates), updated)


def _mean(replicates: int, printed: str) -> Computed:
    def mean(bench: Workbench) -> tuple[float, float]:
        row = _after(bench, replicates).table["theta"]
        return row["mean"] or 0, row["mcse_mean"] or 0

    return Computed("V.1", f"mean of theta after replicate {replicates}", printed, mean)


def _argument(replicates: int, name: str, printed: str) -> Computed:
    def argument(bench: Workbench) -> float:
        return float(repr(_after(bench, replicates).as_prior()["theta"].arguments[name]))

    return Computed("V.1", f"gamma {name} of theta after replicate {replicates}", printed, argument)


def _estimate(bench: Workbench) -> float:
    return float(_after(bench, 1).maximum_likelihood("theta")["estimate"].iloc[0])


FIGURES: list[Figure | Computed] = [
    Computed("V.1", "maximum-likelihood estimate from replicate 1", "21.667", _estimate),
    _mean(1, "21.653"),
    _argument(1, "shape", "65.5"),
    _argument(1, "rate", "3.025"),
    _mean(2, "21.494"),
    _argument(2, "shape", "129.5"),
    _argument(2, "rate", "6.025"),
    _mean(3, "20.443"),
]
