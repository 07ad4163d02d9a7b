"""Times what is done with a fit, on simulated data of two sizes: `uv run python tests/benchmarks/methods.py`.

The memory is the most that Python and NumPy held at once during the call, beyond the fit itself.
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import bayesbio as bb

SIZES = (10_000, 100_000)


def table(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5, rows))
    return {f"x{k}": each for k, each in enumerate(x)} | {"y": rng.poisson(np.exp(0.1 * x.sum(axis=0)))}


def calls(fit, data, folder):
    def criterion(name):
        return lambda: fit.criteria()[name]

    return {
        **{name: criterion(name) for name in ("dic", "aic", "elpd_loo", "mspe", "log_marginal_likelihood")},
        "residuals": fit.residuals,
        "influence": fit.influence,
        "predictive_check": fit.predictive_check,
        "predict": lambda: fit.predict({name: each for name, each in data.items() if name != "y"}).summary(),
        "save": lambda: fit.save(folder / "fit.nc"),
        "report": lambda: fit.report(folder / "fit.html"),
    }


def seconds(call):
    started = time.perf_counter()
    call()
    return f"{time.perf_counter() - started:.1f} s"


def memory(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f} MB"


if __name__ == "__main__":
    cells = {}
    with tempfile.TemporaryDirectory() as scratch:
        # The first round only loads the libraries.
        for rows, measure in ((100, seconds), *((rows, seconds) for rows in SIZES), (SIZES[-1], memory)):
            data = table(rows)
            fit = bb.fit("y ~ x0 + x1 + x2 + x3 + x4", family="poisson", data=data, seed=0, progress=False)
            for name, call in calls(fit, data, Path(scratch)).items():
                cells.setdefault(name, []).append(measure(call))
    for name, (_, *each) in cells.items():
        print(f"| `{name}` | {' | '.join(each)} |")
