"""The real weights cannot be shipped, so the case's own are simulated from the book's final model."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

DAYS = (8, 15, 22, 29, 36)
RATS = 30  # in each group
CURVES = {"control": (95.65, 7.106, 0.0037, -6.62e-4), "treated": (81.97, 7.235, -0.0915, 0.0010)}
SIGMA, SD_INTERCEPT, SD_SLOPE = {"control": 4.373, "treated": 3.453}, 12.78, 0.5455


def simulated() -> dict[str, Any]:
    rng, days, weights = np.random.RandomState(1990), np.array(DAYS), []  # this generator's stream never changes
    for group, curve in CURVES.items():
        deviations = rng.normal(0, SD_INTERCEPT, (RATS, 1)) + rng.normal(0, SD_SLOPE, (RATS, 1)) * days
        weights.append(np.polyval(curve[::-1], days) + deviations + rng.normal(0, SIGMA[group], deviations.shape))
    return {
        "rat": np.repeat(np.arange(1, 2 * RATS + 1), len(DAYS)),
        "group": np.repeat(list(CURVES), RATS * len(DAYS)),
        "age": np.tile(days, 2 * RATS),
        "weight": np.round(weights).ravel(),
    }


def read_book_file(path: Path) -> dict[str, Any]:
    """The R package turboEM has 340 g for rat 9 on day 29. The BUGS example has 350, which the book's figures need."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return {
        "rat": [row["Subject"] for row in rows],
        "group": ["control" if row["Group"] == "0" else "treated" for row in rows],
        "age": [float(row["Age"]) for row in rows],
        "weight": [350 if (row["Subject"], row["Age"]) == ("Rat9", "29") else float(row["Weight"]) for row in rows],
    }
