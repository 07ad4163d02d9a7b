"""Lesaffre & Lawson (2012), chapter 11. Coefficients are for one SD of their covariate."""

from __future__ import annotations

from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import Computed, Erratum, dist, selection

from ..selections import Selecting, probabilities, row, selecting
from . import TERMS

BEST = [f"sex bmi bp {rest} s5" for rest in ("s3", "s1 s2", "s1 s4", "s1 s3", "s3 s4")]
BIC = selecting(method="bic")
LEAST_SQUARES = selecting(method="bic", keep=TERMS)
OCCAM = selecting(method="bic", full_variance=True, window=20)
BEST_36 = selecting(method="bic", full_variance=True, most=36)
# The book does not print its priors for the penalties. The lasso's is Park and Casella's for these data.
LASSO = selecting(method="lasso", penalty=dist.Gamma(shape=1, rate=1.78))
RIDGE = selecting(method="ridge", penalty=dist.Gamma(shape=0.01, rate=0.01))
UNPRINTED_PRIOR = 0.2
EXCHANGED = "Table 11.1 has exchanged the stepwise and ridge coefficients of sex."
QUARTILES = "The printed limits are the quartiles."


def column(example: str, title: str, run: Selecting, name: str, printed: str, **options: Any) -> list[Computed]:
    return row(example, title, TERMS, printed, lambda bench, term: run(bench).table[term][name], **options)


def penalised(title: str, printed: str, errata: dict[str, Erratum], **penalty: Any) -> list[Computed]:
    def value(bench: bb.Workbench, term: str) -> float:
        return bench.once(title, lambda: selection.penalised(bench.case, **penalty))[term]

    return row("XI.2", f"{title} coefficient of {{}}", TERMS, printed, value, errata)


def stepwise(bench: bb.Workbench, term: str) -> float:
    def refitted() -> dict[str, float]:
        return selection.penalised(f"progression ~ {' + '.join(selection.stepwise(bench.case))}", data=bench.case.data)

    return bench.once("stepwise", refitted).get(term, 0)


def inflation(bench: bb.Workbench, term: str) -> float:
    return float(np.linalg.inv(np.corrcoef([bench.data()[name] for name in TERMS])).diagonal()[TERMS.index(term)])


def shrunk(title: str, run: Selecting, printed: str) -> list[Computed]:
    def value(bench: bb.Workbench, term: str) -> tuple[Any, Any]:
        summary = run(bench).fit.table[f"beta[{term}]"]  # type: ignore[union-attr]
        return summary["mean"], summary["mcse_mean"]

    return row("XI.9", f"mean of {{}}; Bayesian {title}", TERMS, printed, value, slack=UNPRINTED_PRIOR)


def squared_penalty(bench: bb.Workbench, share: float) -> tuple[float, float]:
    batches = LASSO(bench).fit["lambda1_squared"].reshape(20, -1)  # type: ignore[index]
    return float(np.quantile(batches, share)), np.quantile(batches, share, axis=1).std(ddof=1) / np.sqrt(len(batches))


FIGURES = [
    *column(
        "XI.1",
        "least-squares coefficient of {}",
        LEAST_SQUARES,
        "mean_per_sd",
        "-0.48 -11.42 24.75 15.44 -37.72 22.70 4.81 8.43 35.77 3.22",
        errata={"bp": Erratum("15.45", "R's lm gives 15.447, which was truncated.")},
    ),
    *column(
        "XI.1",
        "standard error of {}",
        LEAST_SQUARES,
        "sd_per_sd",
        "2.9 2.9 3.2 3.1 19.8 16.1 10.1 7.7 8.2 3.1",
        errata={"age": Erratum("2.8", "R's lm gives 2.845, which was rounded twice.")},
    ),
    *row("XI.1", "variance inflation of {}", TERMS, "1.22 1.28 1.51 1.46 59.20 39.19 15.40 8.89 10.08 1.48", inflation),
    *row(
        "XI.1",
        "stepwise coefficient of {}",
        TERMS,
        "- -10.68 25.23 15.58 -36.09 25.65 - - 38.29 -",
        stepwise,
        {"sex": Erratum("-10.79", EXCHANGED)},
    ),
    *penalised(
        "ridge",
        "-0.17 -10.79 24.34 14.93 -7.69 -0.012 -7.94 5.43 23.63 3.69",
        {"sex": Erratum("-10.68", EXCHANGED), "s2": Erratum("-0.95", "It was divided by the SD of the outcome.")},
        ridge=0.04,
    ),
    *penalised(
        "lasso",
        "- -9.42 24.87 14.15 -4.95 - -10.66 - 24.51 2.69",
        {"s6": Erratum("2.61", "The other coefficients are those of the knot at 19.98, where it is 2.61.")},
        lasso=19.98,
    ),
    *probabilities("XI.3", "BIC", BIC, BEST[:2], "0.28 0.22"),
    Computed("XI.3", "models above 5%; BIC", "5", lambda bench: (BIC(bench).models()["probability"] > 0.05).sum()),
    *column("XI.3", "inclusion of {}; BIC", BIC, "inclusion", "0.05 0.98 1.0 1.0 0.57 0.38 0.57 0.20 1.0 0.07"),
    Computed(
        "XI.3",
        "terms of the median-probability model",
        "5",
        lambda bench: len(BIC(bench).median_model),
        erratum=Erratum("6", "It is said to be the most probable model, but s1 has the probability 0.57 too."),
    ),
    *probabilities(
        "XI.3", "inclusion 0.01", selecting(method="bic", inclusion=0.01), ["bmi bp s5", "bmi s5"], "0.61 0.24"
    ),
    *probabilities("XI.3", "inclusion 0.99", selecting(method="bic", inclusion=0.99), [" ".join(TERMS)], "0.50"),
    *probabilities("XI.5", "BIC", BIC, BEST, "0.278 0.224 0.116 0.105 0.023"),
    *probabilities("XI.5", "Occam's window", OCCAM, BEST, "0.326 0.253 0.133 0.120 0.027"),
    *probabilities("XI.5", "the best 36", BEST_36, BEST, "0.286 0.223 0.117 0.106 0.023"),
    *probabilities(
        "XI.5",
        "g = n",
        selecting(method="g"),
        BEST,
        "0.281 0.224 0.116 0.105 0.022",
        errata={
            BEST[at]: Erratum(right, "The closed form of the g-prior's Bayes factor gives this.")
            for at, right in ((1, "0.222"), (3, "0.104"), (4, "0.023"))
        },
    ),
    *shrunk("lasso", LASSO, "-0.11 -9.96 24.93 14.44 -8.00 -0.14 -7.60 4.46 24.52 3.11"),
    *shrunk("ridge", RIDGE, "-0.23 -10.75 24.44 15.00 -10.00 0.85 -6.94 5.68 24.65 3.58"),
    *row(
        "XI.9",
        "{:.1%} quantile of the squared penalty",
        [0.025, 0.975],
        "0.052 0.11",
        squared_penalty,
        {0.025: Erratum("0.019", QUARTILES), 0.975: Erratum("0.23", QUARTILES)},
    ),
    Computed("XI.13", "models in Occam's window", "9", lambda bench: len(OCCAM(bench).models(1024))),
    *column(
        "XI.13",
        "mean of {}; Occam's window",
        OCCAM,
        "mean_per_sd",
        "0.000 -10.958 25.294 15.599 -13.317 7.065 -7.633 1.787 28.253 0.132",
    ),
    *column(
        "XI.13",
        "SD of {}; Occam's window",
        OCCAM,
        "sd_per_sd",
        "0.000 2.877 3.139 3.002 15.962 12.464 7.119 5.004 7.394 0.898",
    ),
    *column(
        "XI.13",
        "inclusion of {}; Occam's window",
        OCCAM,
        "inclusion",
        "0.0 1.00 1.00 1.00 0.55 0.37 0.57 0.18 1.00 0.04",
    ),
    *column(
        "XI.13",
        "mean of {}; the best 36",
        BEST_36,
        "mean_per_sd",
        "-0.012 -10.761 25.355 15.546 -13.244 6.748 -7.414 1.950 28.232 0.216",
    ),
    *column(
        "XI.13",
        "SD of {}; the best 36",
        BEST_36,
        "sd_per_sd",
        "0.584 3.175 3.161 3.024 15.793 12.477 7.140 5.202 7.346 1.141",
    ),
    *column(
        "XI.13",
        "inclusion of {}; the best 36",
        BEST_36,
        "inclusion",
        "0.04 0.98 1.00 1.00 0.57 0.38 0.57 0.20 1.00 0.07",
    ),
]
