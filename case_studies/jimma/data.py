"""Simulated infants, on the design of the Jimma study. The constants are the truth that a fit should find."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

INFANTS, MONTHS, DAYS_A_MONTH = 200, np.arange(0, 13, 2), 30
GROWTH = {"intercept": 2.7, "beta_sqrt_month": 1.45, "beta_girl": -0.3, "beta_mother_age": 0.025}
SPREAD = {"sd_child": 0.4, "sd_child_sqrt_month": 0.3, "sigma": 0.35}
LEAVING = {"dropout_previous": 1.0, "dropout_current": -2.0, "dropout_beta_sqrt_month": 1.0}
CLINIC = {"beta_underweight": 0.7, "shape": 0.7, "sd_child": 0.5}


def _infants(seed: int, *, on_time: bool) -> dict[str, Any]:
    """Arrays by infant and visit. This generator's stream never changes."""
    rng, shape = np.random.RandomState(seed), (INFANTS, len(MONTHS))
    girl, mother_age = rng.binomial(1, 0.5, (INFANTS, 1)), np.round(15 + rng.gamma(3, 3.5, (INFANTS, 1)))
    days = abs(MONTHS * DAYS_A_MONTH + np.round(rng.laplace(0, 0 if on_time else 5, shape)))
    month = np.round(days / DAYS_A_MONTH, 3)
    effects = [rng.normal(0, sd, (INFANTS, 1)) for sd in (SPREAD["sd_child"], SPREAD["sd_child_sqrt_month"])]
    weight = np.stack(np.broadcast_arrays(1, np.sqrt(month), girl, mother_age), axis=-1) @ list(GROWTH.values())
    weight = np.round(weight + effects[0] + effects[1] * np.sqrt(month) + rng.normal(0, SPREAD["sigma"], shape), 2)
    columns: dict[str, Any] = {"child": np.arange(1, INFANTS + 1)[:, None], "girl": girl, "mother_age": mother_age}
    return {name: np.broadcast_to(x, shape) for name, x in (columns | {"month": month, "weight": weight}).items()}


def irregular() -> dict[str, Any]:
    attended = np.random.RandomState(2).uniform(size=(INFANTS, len(MONTHS))) > 0.015 * MONTHS
    return {name: values[attended] for name, values in _infants(1, on_time=False).items()}


def incomplete() -> dict[str, Any]:
    """A fifth of the mothers' ages are unknown, and one weight in ten."""
    rng, columns = np.random.RandomState(3), irregular()
    unknown = (rng.uniform(size=INFANTS + 1) < 0.2)[columns["child"]]
    unweighed = rng.uniform(size=len(unknown)) < 0.1
    return columns | {
        "mother_age": np.where(unknown, np.nan, columns["mother_age"]),
        "weight": np.where(unweighed, np.nan, columns["weight"]),
    }


def _planned(columns: Any) -> "pd.DataFrame":
    import pandas as pd

    from bayesbio.fields import longitudinal

    return longitudinal.planned_visits(pd.DataFrame(columns), "weight", subject="child", time="month")


def with_dropouts() -> "pd.DataFrame":
    columns = _infants(4, on_time=True)
    weight, roots = columns["weight"], np.sqrt(MONTHS[1:])
    odds = 2 + LEAVING["dropout_previous"] * weight[:, :-1] + LEAVING["dropout_current"] * weight[:, 1:]
    leaves = np.random.RandomState(5).logistic(size=odds.shape) < odds + LEAVING["dropout_beta_sqrt_month"] * roots
    stays = np.c_[np.ones(INFANTS, bool), ~leaves].cumprod(axis=1) == 1
    return _planned({name: values[stays] for name, values in columns.items()})


def clinic_visits() -> "pd.DataFrame":
    """A Poisson process for each infant, whose rate falls with age."""
    import pandas as pd

    from bayesbio.fields import longitudinal

    rng, rows = np.random.RandomState(6), list[tuple[float, ...]]()
    for child in range(1, INFANTS + 1):
        underweight, end = rng.binomial(1, 0.3), min(12, round(rng.uniform(4, 30), 1))
        rate = 0.4 * np.exp(CLINIC["beta_underweight"] * underweight + rng.normal(0, CLINIC["sd_child"]))
        months = end * rng.uniform(size=rng.poisson(rate * end ** CLINIC["shape"])) ** (1 / CLINIC["shape"])
        rows += [(child, underweight, end, month) for month in (0, *months)]
    visits = pd.DataFrame(rows, columns=["child", "underweight", "end", "month"])
    return longitudinal.visit_intervals(visits, subject="child", time="month", end="end")


def read_book_file(path: Path, *, planned: bool = False) -> "pd.DataFrame":
    import pandas as pd

    visits = pd.read_csv(path, sep="\t")
    columns = {
        "child": visits["IDNO"],
        "girl": visits["SEX"] - 1,
        "mother_age": visits["AGEM"],
        "weight": visits["WEIGHT"],
    }
    if planned:
        return _planned(columns | {"month": 2 * (visits["VISIT"] - 1)})
    return pd.DataFrame(columns | {"month": visits["AGE"] / DAYS_A_MONTH})
