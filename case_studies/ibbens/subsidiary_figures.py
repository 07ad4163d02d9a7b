"""The figures that Lesaffre & Lawson (2012) print for the survey by subsidiary."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bayesbio import Computed, Erratum, Figure, Fit, Model, fn

from ..assessment import criteria, of_fit
from ..classical import by_likelihood
from ..tables import table

MAIN = "subsidiaries"
DRAWS = 1500  # effective, as the Monte Carlo errors of Example IX.21 imply
PRECISION = {"sigma2": -1}  # what WinBUGS averages


def _near(name: str, value: float) -> str:
    """A prior that fixes a parameter."""
    return f"{name} ~ Uniform(lower={value:.6g}, upper={value + 1e-4:.8g})"


def _each(example: str, statistic: str, printed: str, **options: Any) -> Iterator[Figure]:
    for number, value in enumerate(printed.split(), 1):
        yield Figure(example, statistic, f"theta[{number}]", value, variant=MAIN, **options)  # type: ignore[arg-type]


def _shrinkage(size: int, printed: str) -> Figure:
    def weight(model: Model) -> fn.Term:
        return model["sigma2"] / (model["sigma2"] + size * model["sigma_theta"] ** 2)

    return Figure("IX.7", "median", f"shrinkage_of_{size}", printed, variant=MAIN, derived=weight, draws=DRAWS)


def _average(label: str, mean: str, sd: str) -> list[Computed]:
    """Of 82 more employees."""

    def moments(fit: Fit) -> tuple[tuple[float, float], tuple[float, float]]:
        values = fit.predict({"subsidiary": [label] * 82})["cholesterol"].mean(axis=1)
        share, squares = math.sqrt(1 / len(values) + 1 / DRAWS), (values - values.mean()) ** 2
        return (values.mean(), values.std() * share), (values.std(), squares.std() / (2 * values.std()) * share)

    about = f"of the average of 82 more in subsidiary {label}"
    return [
        of_fit("IX.9", f"mean {about}", mean, lambda fit: moments(fit)[0], MAIN),
        of_fit("IX.9", f"sd {about}", sd, lambda fit: moments(fit)[1], MAIN),
    ]


def _empirical_bayes(number: int, printed: str) -> Computed:
    def compute(fit: Fit) -> float:
        return float(fit.hierarchy()["eb_mean"][f"theta[{number}]"])

    # The surrogate's means are rounded to 0.1.
    return of_fit("IX.10", f"empirical Bayes theta[{number}]", printed, compute, MAIN, slack=0.05)


def _correlation(variant: str, effects: str, with_mu: bool, printed: str, erratum: Erratum | None = None) -> Computed:
    def compute(fit: Fit) -> tuple[float, float]:
        matrix = np.corrcoef(fit["mu"].ravel(), np.concatenate(fit[effects]).T)
        correlation = matrix[0, 1:].mean() if with_mu else matrix[1:, 1:][np.triu_indices(8, 1)].mean()
        size = fit.table["sigma_theta"]["ess_bulk"] or fit["mu"].size
        return correlation, math.sqrt(1 / size + (0 if erratum else 1 / DRAWS))

    title = f"correlation of {effects} with {'mu' if with_mu else 'each other'}"
    return of_fit("IX.21", title, printed, compute, variant, erratum=erratum)


def _on_the_log_scale(fit: Fit) -> tuple[float, float]:
    criteria, logs = fit.criteria(plug_in=PRECISION), np.log(fit.problem.inputs.values["cholesterol"])
    return criteria["dic"] - 2 * logs.sum(), math.sqrt(2) * criteria["dic_mcse"]


_BY_FIXED_SD = {
    5: "6983.430 6974.500 8.937 6992.370",
    4: "6983.100 6974.550 8.546 6991.640",
    3: "6982.860 6976.230 6.632 6989.490",
    2: "6987.900 6984.440 3.459 6991.360",
    1: "6991.780 6989.530 2.248 6994.030",
    0: "6992.530 6990.510 2.018 6994.550",
    -1: "6992.560 6990.680 1.880 6994.440",
}
_ML_MEANS = "313.8 327.0 335.6 330.6 339.5 310.7 333.4 338.8"
_DIC = "d_bar d_hat p_dic dic"
_AT_ML, _AT_REML = _near("sigma_theta", 14.4), _near("sigma_theta", 16.3)

FIGURES: list[Figure | Computed] = [
    *table(
        "IX.7",
        "mean sd median",
        {"mu": "328.3 9.44 -", "sigma": "- - 119.5", "sigma_theta": "- - 18.26", "icc": "- - 0.022"},
        variant=MAIN,
        draws=DRAWS,
    ),
    *_each("IX.7", "mean", "311.8 326.4 336.8 330.8 341.2 307.3 334.1 340.0", draws=DRAWS),
    *_each("IX.7", "sd", "12.6 12.7 11.7 11.6 12.8 14.2 11.4 11.4", draws=DRAWS),
    _shrinkage(83, "0.33"),
    _shrinkage(51, "0.45"),
    *_each("IX.8", "mean", "312.0 326.6 336.6 330.9 341.3 307.8 334.2 340.0", prior="jeffreys", draws=10_000),
    *_each("IX.8", "sd", "12.0 12.7 11.7 11.5 12.6 13.5 11.2 11.4", prior="jeffreys", draws=10_000),
    *_average("1", "312.2", "18"),
    *_average("new", "328.6", "27.39"),
    *map(_empirical_bayes, range(1, 9), _ML_MEANS.split()),
    # The prediction errors include that of mu, as a posterior does once the published SD is plugged in.
    *_each("IX.10", "sd", "10.3 11.7 10.7 10.7 11.1 10.8 10.6 10.2", prior=_AT_ML, slack=0.05),
    *_each("IX.10", "mean", "312.2 326.7 336.4 330.8 340.9 308.4 333.9 340.0", prior=_AT_REML, slack=0.05),
    Figure(
        "IX.10",
        "sd",
        "theta[1]",
        "11.3",
        _AT_REML,
        MAIN,
        erratum=Erratum("10.7", "The errors under REML are those of theta - mu, not of theta."),
    ),
    *table(
        "IX.11",
        "mean sd median",
        {
            "beta1": "-0.69 0.57 -",
            "beta2": "-62.67 10.67 -",
            "sigma": "- - 116.3",
            "sigma_theta": "- - 14.16",
            "icc": "- - 0.015",
        },
        variant="age-sex",
        draws=DRAWS,
        needs_data=True,
    ),
    _correlation("uncentred", "b", True, "-0.48"),
    _correlation("uncentred", "b", False, "0.26"),
    _correlation(MAIN, "theta", True, "0.35", Erratum("0.22", "No subsidiary's exceeds 0.25, by a grid.")),
    _correlation(MAIN, "theta", False, "0.081"),
    *by_likelihood("IX.22", "sigma", {"estimate": "119.4"}, variant=MAIN, slack=0.05),
    *by_likelihood("IX.22", "sigma_theta", {"estimate": "14.4"}, variant=MAIN),
    *criteria("X.10", _DIC, "6984.150 6977.250 6.902 6991.060", MAIN, plug_in=PRECISION),
    *(
        figure
        for power, row in _BY_FIXED_SD.items()
        for figure in criteria(
            "X.10",
            _DIC,
            row,
            MAIN,
            _near("sigma_theta", math.exp(power)),
            plug_in=PRECISION,
            setting=f"sigma_theta=exp({power})",
        )
    ),
    *criteria("X.10", "p_dic dic", "6.285 6909.670", "lognormal", plug_in=PRECISION, needs_data=True),
    of_fit("X.10", "DIC of the logs", "457.525", _on_the_log_scale, "lognormal", needs_data=True),
    *(
        figure
        for power, dic in ((0, "6909.666"), (1, "6991.300"))
        for figure in criteria(
            "X.24",
            "dic",
            dic,
            "box-cox",
            _near("lambda", power),
            plug_in=PRECISION,
            setting=f"lambda={power}",
            needs_data=True,
        )
    ),
    # The book does not state its prior for the subsidiaries' SD. Usual ones move pD by 1 and the DIC hardly at all.
    *criteria("X.27", "dic", "642.9", "alcohol", needs_data=True),
]
