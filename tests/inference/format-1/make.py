"""How the files beside this one were made, with release 0.2.0 (commit 8658092). Never regenerate them.

The data are simulated. coal-mining.nc is older, and is `bb.fit("coal-mining")` with 5 draws in each chain.
"""

import json
from pathlib import Path

import numpy as np

import bayesbio as bb
from bayesbio.fields import spatial, survival

rng = np.random.default_rng(0)
arm = np.arange(30) % 2
times = np.round(rng.exponential(np.exp(1.5 - 0.7 * arm)), 1) + 0.1
trial = {"time": np.minimum(times, 6), "event": (times < 6) * 1, "arm": np.array(["a", "b"])[arm]}
areas = {"y": rng.poisson(8, 9), "expected": np.full(9, 8.0), "area": np.arange(1, 10)}
censored = "model { r ~ dgamma(2, 1); for (i in 1:4) { t[i] ~ dexp(r) C(c[i], ) } }"
centred = """model { a ~ dnorm(0, 1.0E-6); b ~ dnorm(0, 1.0E-6); tau ~ dgamma(0.001, 0.001)
  for (i in 1:N) { y[i] ~ dnorm(a + b * (x[i] - mean(x[])), tau) } }"""
options = {"seed": 0, "chains": 2, "draws": 50}
fits = {
    "cox": bb.fit("Surv(time, event) ~ arm", family="cox", data=trial, **options),
    "weibull": bb.fit("Surv(time, event) ~ arm", family="weibull", data=trial, **options),
    "car": bb.fit(
        "y ~ offset(log(expected)) + bym2(area)", family="poisson", data=[areas, spatial.lattice(3, 3)], **options
    ),
    "censored": bb.fit(bb.parse_bugs(censored), data={"t": [1, np.nan, np.nan, 2], "c": [0, 3, 4, 0]}, **options),
    "centred": bb.fit(
        bb.parse_bugs(centred), data={"N": 5, "x": [1, 2, 3, 4, 5], "y": [10.1, 19.9, 30.2, 39.8, 50.0]}, **options
    ),
}
results = {}
for name, fit in fits.items():
    fit.save(Path(__file__).with_name(f"{name}.nc"))
    results[name] = {
        "medians": {key: row["median"] for key, row in fit.table.items()},
        "log_likelihood": float(sum(np.mean(each, axis=(0, 1)).sum() for each in fit.log_likelihood().values())),
    }
    if name in ("cox", "weibull"):
        results[name]["survival"] = survival.curves(fit, [1, 3], by="arm")["mean"].tolist()
Path(__file__).with_name("results.json").write_text(json.dumps(results, indent=1) + "\n")
