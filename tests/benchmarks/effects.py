"""The CPU time and the extra memory of an effect on 100,000 simulated rows: `effects.py DRAWS`. It needs Linux.

With R's rstanarm, marginaleffects and collapse, it also runs effects.R on the same rows.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import bayesbio as bb

ROWS = 100_000
FIXED = "y ~ arm * sex + age + bmi"


def simulated_trial():
    rng = np.random.default_rng(1)
    trial = pd.DataFrame({"arm": rng.choice(["a", "b"], ROWS), "sex": rng.choice(["F", "M"], ROWS)})
    trial = trial.assign(age=rng.normal(60, 10, ROWS), bmi=rng.normal(size=ROWS), centre=rng.integers(50, size=ROWS))
    eta = 0.5 * (trial.arm == "b") + 0.03 * (trial.age - 60) + 0.4 * trial.bmi + rng.normal(size=50)[trial.centre]
    return trial.assign(y=1 * (rng.logistic(size=ROWS) < eta))


def megabytes(key):
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[key].split()[0]) / 1024


def measure(formula, trial, draws):
    fit = bb.fit(formula, trial, family="binomial", draws=draws // 4, seed=1, progress=False)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    memory, start = megabytes("VmRSS"), time.process_time()
    difference = fit.effect("arm").summary()["median"][0]
    print(f"{formula}: {time.process_time() - start:.1f} CPU s, {megabytes('VmHWM') - memory:.0f} MB, {difference:.4f}")


if __name__ == "__main__":
    draws, trial = int(sys.argv[1]), simulated_trial()
    for formula in (FIXED, f"{FIXED} + (1 | centre)"):
        measure(formula, trial, draws)
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            trial.to_csv(path := Path(folder) / "trial.csv", index=False)
            subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), path, str(draws)], check=False)
