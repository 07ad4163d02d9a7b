"""The Cox model against the partial likelihood summed risk set by risk set, and against R's coxph on real data."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from given_draws import fit_with
from helpers import assert_moments
from scipy import optimize, special

import bayesbio as bb
from bayesbio import dist
from bayesbio.analysis.assessment.effects import Effect
from bayesbio.analysis.assessment.points import Points
from bayesbio.analysis.shape.likelihood import maximum_likelihood
from bayesbio.api import calls
from bayesbio.compiler.rewrites.eliminate.risk_sets import nested_spans
from bayesbio.fields import survival
from bayesbio.model.compilation.density import value_and_gradient
from bayesbio.model.evaluation.run import run

FLAT = dist.Flat()


def study(rows=60, *, late=True, slope=0.8, decimals=1):
    rng = np.random.default_rng(5)
    x, entry = rng.normal(size=rows), (rng.uniform(-1, 2, rows).clip(0) * late).round(decimals)
    time = (entry + rng.exponential(size=rows) / np.exp(slope * x) + 10.0**-decimals).round(decimals)
    others = {"shift": rng.normal(size=rows), "centre": np.arange(rows) % 4}
    return pd.DataFrame({"entry": entry, "time": time, "event": rng.random(rows) < 0.8, "x": x, **others})


def risk_sets(data, eta):
    """The number of events, and the log of the total risk, at each event time."""
    times, events = np.unique(data.time[data.event], return_counts=True)
    at_risk = (data.entry.to_numpy() < times[:, None]) & (times[:, None] <= data.time.to_numpy())
    return events, special.logsumexp(np.where(at_risk, np.asarray(eta), -np.inf), axis=1)


def partial_likelihood(data, eta):
    events, log_totals = risk_sets(data, eta)
    return np.asarray(eta)[data.event].sum() - events @ log_totals


def cox(right="x", left="Surv(entry, time, event)", **options):
    return survival.model(f"{left} ~ {right}", family="cox", **options)


def plan_of(model, data):
    return calls.plan(model, None, True, {"data": data})


def test_the_runs_hold_exactly_the_rows_at_risk():
    rng = np.random.default_rng(0)
    for size in (1, 2, 3, 16, 37):
        first, stop = np.sort(rng.integers(0, size + 1, (2, 80)), axis=0)
        rows, continues, times, halves = nested_spans(first, stop)
        run_starts = np.maximum.accumulate(np.where(continues, 0, np.arange(len(rows))))
        for time in range(size):
            held = [row for half in halves[times == time] for row in rows[run_starts[half] : half + 1]]
            assert sorted(held) == np.flatnonzero((first <= time) & (time < stop)).tolist()


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("beta", [0.7, -40, 3000])
def test_the_sampled_density_is_the_partial_likelihood_however_strong_the_covariate(late, beta):
    data = study(late=late).eval("x = x + 2000")
    program = plan_of(cox("x + offset(shift)", coefficients=FLAT), data).program
    (value,), ((slope,),) = value_and_gradient(program, np.array([[beta]], float))
    below, at, above = (
        partial_likelihood(data, (beta + h) * (data.x - 2000) + data["shift"]) for h in (-1e-4, 0, 1e-4)
    )
    assert value - special.gammaln(risk_sets(data, data.x)[0]).sum() == pytest.approx(at, rel=1e-9)
    assert slope == pytest.approx((above - below) / 2e-4, rel=1e-5)


def test_frailties_enter_the_risk_sets():
    data, effects = study(), np.array([0.5, -1, 2, 0])
    program = plan_of(cox("x + (1 | centre)", coefficients=FLAT), data).program
    at = {"beta_x": np.array([0.3, 0.3]), "sd_centre": np.ones(2), "b_centre": np.array([effects, -effects])}
    one, other = (partial_likelihood(data, 0.3 * data.x + sign * effects[data.centre]) for sign in (1, -1))
    assert -np.diff(run(program, at).log_density) == pytest.approx(one - other)


def test_frailties_are_not_taken_for_independent_once_the_risk_sets_join_them():
    sampled = plan_of(cox("x + (1 | centre)"), study(late=False)).sampled
    assert Effect.find(Points.observations(sampled), "b_centre") is None


def test_a_gamma_process_with_weight_is_integrated_out_too():
    data = study()
    program = plan_of(cox(coefficients=FLAT, priors={"increment": dist.Gamma(shape=2, rate=30)}), data).program
    events, log_totals = risk_sets(data, eta := 0.5 * (data.x - data.x.mean()))
    each = 2 * np.log(30) + special.gammaln(2 + events) - (2 + events) * np.log(30 + np.exp(log_totals))
    assert run(program, {"beta_x": np.array([0.5])}).log_density == pytest.approx(eta[data.event].sum() + each.sum())


def test_the_increments_and_the_marginal_likelihood_follow_from_the_partial_likelihood():
    data, grid = study(), np.linspace(-1, 3, 401)
    fit = bb.fit(cox(coefficients=dist.Normal(mean=0, sd=1)), data=data, seed=1)
    log_joint = np.array([partial_likelihood(data, b * data.x) for b in grid]) - grid**2 / 2 - np.log(2 * np.pi) / 2
    assert fit.table["beta_x"]["mean"] == pytest.approx(grid @ special.softmax(log_joint), abs=1e-4)
    events, centred = risk_sets(data, data.x)[0], data.x - data.x.mean()
    totals = np.exp([risk_sets(data, beta * centred)[1] for beta in fit["beta_x"][0]])
    standard = (fit["increment"][0] * totals - events) / np.sqrt(events)  # Gamma(events, 1), standardised
    assert abs(standard.mean(axis=0)).max() < 4.5 / np.sqrt(len(standard))
    assert standard.var() == pytest.approx(1, abs=0.06)
    expected = special.logsumexp(log_joint) + np.log(0.01) + special.gammaln(events).sum()
    assert fit.marginal_likelihood().log == pytest.approx(expected, abs=0.02)


def test_the_maximum_likelihood_is_that_of_the_partial_likelihood():
    data = study(700, decimals=6)
    best = optimize.minimize_scalar(lambda beta: -partial_likelihood(data, beta * data.x))
    maximum = maximum_likelihood(plan_of(cox(), data).problem)
    assert (maximum.estimates["beta_x"], maximum.log_likelihood) == pytest.approx((best.x, -best.fun), rel=1e-4)
    assert maximum.parameters == 1


def test_times_that_differ_by_round_off_are_tied():
    data = study()
    start = np.random.default_rng(0).uniform(20, 80, len(data)).round(1)
    noisy = data.assign(time=(start + data.time) - start, entry=(start + data.entry) - start)
    assert noisy.time.nunique() > data.time.nunique()
    clean, tied = (bb.fit(cox(), data=each, seed=1) for each in (data, noisy))
    assert tied.table["beta_x"]["mean"] == pytest.approx(clean.table["beta_x"]["mean"])
    assert survival.kaplan_meier(tied).to_numpy() == pytest.approx(survival.kaplan_meier(clean).to_numpy())
    with pytest.raises(bb.InputError, match="row 1 differ only by round-off"):
        plan_of(cox(), data.assign(entry=data.time - 1e-12))


def test_the_curve_through_many_steps_is_the_average_over_the_rows():
    data = study(900, late=False, slope=2, decimals=6)
    eta, times = 2 * (data.x - data.x.mean()), np.unique(data.time[data.event])
    events, log_totals = risk_sets(data, eta)
    fit = fit_with(cox(), data, beta_x=2, increment=events / np.exp(log_totals))
    expected = np.exp(-np.outer(np.cumsum(events / np.exp(log_totals)), np.exp(eta))).mean(axis=1)
    assert survival.curves(fit, times)["median"].to_numpy() == pytest.approx(expected, abs=2e-5)
    median, area = survival.summary_draws(fit, until=times[-1]).values()
    assert median == pytest.approx(times[(expected <= 0.5).argmax()])
    assert area == pytest.approx(times[0] + np.diff(times) @ expected[:-1], rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("late", [False, True])
def test_each_engine_has_the_partial_likelihood(engine, late):
    data, grid = study(late=late, slope=3), np.linspace(0, 6, 601)
    weights = special.softmax([partial_likelihood(data, beta * data.x) for beta in grid])
    fit = bb.fit(cox(coefficients=FLAT), data=data, backend=engine, seed=1)
    assert fit.converged
    assert_moments(fit, "beta_x", grid @ weights, np.sqrt((grid - grid @ weights) ** 2 @ weights))


@pytest.mark.slow
def test_no_event_times_are_pooled():
    data = study(15_000, decimals=6)
    fit = bb.fit(cox(), data=data, seed=1)
    assert len(fit.keys("increment")) == data.time[data.event].nunique() > 11_000
    assert abs(fit.table["beta_x"]["mean"] - 0.8) < 3 * fit.table["beta_x"]["sd"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lung", "Surv(time, status == 2) ~ age + sex"),
        ("veteran", "Surv(time, status) ~ trt + karno + age + celltype"),
        ("heart", "Surv(start, stop, event) ~ age + year + surgery + transplant"),
        ("pbc", "Surv(time, status == 2) ~ age + edema + log(bili) + log(albumin)"),
    ],
)
def test_real_data_agree_with_coxph(tmp_path, name, text):
    """A posterior mean is not a maximum, but with this many events they are within a fifth of a standard error."""
    script = f"""library(survival); write.csv({name}, "d.csv", row.names=FALSE)
    f <- coxph({text}, read.csv("d.csv"), ties="breslow"); cat(coef(f), sqrt(diag(vcov(f))))"""
    printed = subprocess.run(["Rscript", "-"], input=script, cwd=tmp_path, capture_output=True, text=True, check=True)
    estimates, errors = np.array(printed.stdout.split(), float).reshape(2, -1)
    fit = bb.fit(text, family="cox", data=tmp_path / "d.csv", draws=2500, seed=1)  # each SD is then within about 1%
    means, sds = np.array([(row["mean"], row["sd"]) for key, row in fit.table.items() if key.startswith("beta")]).T
    assert fit.converged
    assert abs((means - estimates) / errors).max() < 0.2
    assert sds == pytest.approx(errors, rel=0.07)


def test_the_prior_that_defines_the_model_is_not_remarked_on():
    model = survival.model("Surv(time, event) ~ x", family="cox", priors={"beta_x": bb.dist.Flat()})
    fit = bb.fit(model, study(late=False), draws=200, seed=1, progress=False)
    assert fit.findings.groups[0].doubtful_priors.keys() == {"beta_x", "increment"}
    assert "The prior of beta_x is improper." in repr(fit)
