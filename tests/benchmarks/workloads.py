"""The benchmark's data. All but `betabin` and `coal` are simulated."""

import json
from pathlib import Path

import numpy as np
import pandas as pd


def _events(rng, eta):
    return (rng.logistic(size=np.shape(eta)) < eta).astype(int)


def _trial(rng, patients):
    patient, month = np.repeat(np.arange(patients), 7), np.tile([0, 1, 2, 3, 6, 9, 12], patients)
    treated, effects = patient % 2, rng.normal(0, 4, patients)
    eta = -1.6 - 0.15 * treated - (0.39 + 0.14 * treated) * month + effects[patient]
    return {"patient": patient + 1, "treated": treated, "month": month, "y": _events(rng, eta)}


def _logistic(rng, design):
    columns = {f"x{number}": column for number, column in enumerate(design.T, 1)}
    return columns | {"y": _events(rng, design @ rng.normal(0, 0.5, 10) - 1)}


def _factors(rng, rows):
    codes = [(rng.integers(levels, size=rows), levels) for levels in (2, 3, 4, 5)]
    return np.column_stack([code == level for code, levels in codes for level in range(1, levels)]).astype(int)


def _line(rng, rows):
    x = rng.normal(26, 4, rows)
    return {"x": x, "y": rng.normal(0.8 + 0.04 * x, 0.3)}


def _periods(rng, count):
    return {"y": rng.poisson(np.where(np.arange(count) < 0.37 * count, 3, 2.4))}


def _coal(*_):
    return {
        "y": json.loads((Path(__file__).parents[2] / "case_studies/coal_mining/disasters.json").read_text())[
            "disasters"
        ]
    }


# name: (model file, data from a generator and a size, the usual size)
WORKLOADS = {
    "betabin": ("betabin.py", lambda *_: {"n": [50], "y": [10]}, 1),
    "linreg": ("linreg.py", _line, 234),
    "poisson": ("poisson.py", lambda rng, rows: {"y": rng.poisson(2.24, rows)}, 4351),
    "coal": ("change.bug", _coal, 112),
    "toenail": ("toenail.py", _trial, 294),
    "biglogit": ("logistic.py", lambda rng, rows: _logistic(rng, _factors(rng, rows)), 200_000),
    # These three have no baseline. They show how time and memory grow.
    "continuous": ("logistic.py", lambda rng, rows: _logistic(rng, rng.normal(size=(rows, 10)).round(4)), 100_000),
    "groups": ("toenail.py", _trial, 5000),
    "periods": ("change.bug", _periods, 10_000),
}


def write(name, folder, seed, share=1.0):
    """The paths of the workload's model and of its data, as a CSV file."""
    model, make, size = WORKLOADS[name]
    path = Path(folder) / f"{name}-{share}.csv"
    pd.DataFrame(make(np.random.default_rng(seed), round(size * share))).to_csv(path, index=False)
    return Path(__file__).with_name("models") / model, path
