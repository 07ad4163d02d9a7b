"""No default prior holds an SD back, whatever the origin and the units of the data."""

import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import bayesbio as bb
from bayesbio.api.calls import plan

GROUPS, VISITS = 20, 6


def visits(level=0.0, origin=0.0, unit=1.0):
    """The same simulated visits, with the outcome shifted by `level` and the time shifted and rescaled."""
    rng = np.random.default_rng(0)
    g, time = np.repeat(np.arange(GROUPS), VISITS), np.tile(np.arange(VISITS), GROUPS)
    intercepts, slopes = rng.normal(0, 2, GROUPS), rng.normal(0, 1, GROUPS)
    y = level + intercepts[g] + slopes[g] * time + rng.normal(size=len(g))
    arm, one = np.where(g % 2, "a", "b"), np.full(len(g), unit)
    return pd.DataFrame({"y": y, "x": (time + origin) * unit, "g": g, "arm": arm, "one": one, "big": 100.0 * time})


def prior_sds(text, data, **options):
    statements = plan(text, None, False, {"data": data, **options}).problem.declaration.statements
    return {
        s.target.name: s.distribution.arguments["sd"].value
        for s in statements
        if s.target.name.startswith(("sd_", "sigma"))
    }


def sds_from_r(text, data):
    """Those of the effects, and then that of the residuals."""
    call = f"lm({text}, d)"
    if "|" in text:  # from its usual start, lmer can stop at a far lower local maximum
        starts = (
            "list(c(1, 0, 1), c(100, -1, 0.1))" if "(1 + x" in text else f"lapply(c(1, 1000), rep, {text.count('|')})"
        )
        fits = f"lapply({starts}, function(theta) lme4::lmer({text}, d, start=theta))"
        call = f"{fits}; v <- as.data.frame(lme4::VarCorr(v[[which.max(sapply(v, logLik))]]))"
    value = "v$sdcor[is.na(v$var2)]" if "|" in text else "sigma(v)"
    script = f"d <- read.csv(file('stdin')); v <- {call}; write.csv({value}, row.names=FALSE)"
    done = subprocess.run(
        ["Rscript", "-e", script], input=data.to_csv(index=False), capture_output=True, text=True, check=True
    )
    return pd.read_csv(io.StringIO(done.stdout)).to_numpy().ravel()


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("y ~ 0 + (1 | g)", {"level": 1000}),
        ("y ~ 0 + x", {"level": 1000, "origin": -2.5}),
        pytest.param("y ~ 0 + x + (1 | g)", {"level": -1000, "origin": 50}, marks=pytest.mark.slow),
        pytest.param("y ~ 0 + arm + (1 | g)", {"level": 1000}, marks=pytest.mark.slow),
        pytest.param("y ~ 0 + offset(big) + (1 | g)", {"level": 1e4}, marks=pytest.mark.slow),
        pytest.param("y ~ 1 + (0 + one | g)", {"unit": 1e-4}, marks=pytest.mark.slow),
        pytest.param("y ~ x + (1 | g) + (0 + x | g)", {"unit": 1e-3}, marks=pytest.mark.slow),
        pytest.param("y ~ x + (1 + x | g)", {"origin": 100}, marks=pytest.mark.slow),
    ],
)
def test_the_sds_are_those_of_lm_and_lmer(text, changes):
    data = visits(**changes)
    fit = bb.fit(text, data=data, seed=0, progress=False)
    rows = fit.summary().loc[list(prior_sds(text, data))]
    assert fit.converged
    assert np.abs((rows["median"] - sds_from_r(text, data)) / rows["sd"]).max() < 0.75


def test_ordinary_models_keep_five_times_the_outcome_s_sd():
    data = visits(level=1000)
    assert 2 < data.y.std() < 4
    for text in ("y ~ (1 | g)", "y ~ 0 + arm + (1 | g)", "y ~ x + (1 + x | g)"):
        assert [prior_sds(text, data)[name] for name in ("sd_g", "sigma")] == [20, 20]


def test_effects_cover_the_level_under_any_link():
    data = visits(level=1e6).assign(events=1, n=10**6)
    assert prior_sds("y ~ 0 + (1 | g)", data, family="gamma")["sd_g"] > 4 * np.log(1e6)
    assert prior_sds("events | trials(n) ~ 0 + (1 | g)", data)["sd_g"] > 4 * np.log(1e6)
    assert prior_sds("y ~ 0 + x", data, link="log")["sigma"] > 4e6
    areas = {"y": [1000, 1001, 999], "adj": [2, 1, 3, 2], "num": [1, 2, 1]}
    assert min(prior_sds("y ~ 0 + car(row)", areas).values()) > 4000
