"""Simulated designs, against enumeration, closed forms and integration on a grid."""

import json

import numpy as np
import pytest
from scipy import special, stats
from trial_models import LOGISTIC, STROKE, logistic, patients

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.api import calls
from bayesbio.simulation.accrual import accrual_of
from bayesbio.simulation.importance import ImportanceSampler


def agrees(simulated, error, exact):
    return abs(simulated - exact) < 4.5 * error


def sampler_of(model, data, keys):
    accrual = accrual_of(calls.plan(model, None, True, {"data": data}).problem, [], [], [])
    return ImportanceSampler.of(accrual.blank(accrual.looks[0]), ["y"], keys)


def test_simulation_agrees_with_enumeration():
    options = STROKE | {"truth": {"theta": 0.2}, "priors": "flat", "values": {"events": 8}}
    exact = bb.simulate("stroke", **options)
    study = bb.simulate("stroke", backend="importance", replicates=250, workers=1, **options)
    (result,), (expected,) = study.designs, exact.designs
    assert result.tally.replicates == 250
    assert agrees(result.p_stop, result.p_stop_mcse, expected.p_stop)
    assert agrees(result.expected_n, result.expected_n_mcse, expected.expected_n)
    assert agrees(result.estimates[0].bias, result.estimates[0].bias_mcse, expected.estimates[0].bias)
    assert agrees(result.estimates[0].coverage, result.estimates[0].coverage_mcse, expected.estimates[0].coverage)
    ahead, right = (each.record()["interims"][0]["by_rule"][0] for each in (study, exact))
    assert all(agrees(ahead[name], ahead[f"{name}_mcse"], right[name]) for name in ("p_later", "p_at_end"))


@pytest.mark.parametrize("events", [0.02, 0.5])
def test_importance_sampling_agrees_with_a_grid(events):
    """Few events make the posterior skewed."""
    data, rng = patients(40), np.random.default_rng(1)
    outcomes = [{"y": 1.0 * (rng.random(40) < events)} for _ in range(3)]
    grid = np.stack(np.meshgrid(*[np.linspace(-12, 12, 49)] * 3), axis=-1).reshape(-1, 3) * (1 if events < 0.1 else 0.5)
    eta = grid @ np.array([np.ones(40), data["treated"], data["x"]])
    base = stats.norm.logpdf(grid, 0, 2.5).sum(axis=1) - np.logaddexp(0, eta).sum(axis=1)
    for each, result in zip(outcomes, sampler_of(logistic(), data, ["effect"]).posteriors(outcomes, rng), strict=True):
        weights = special.softmax(base + eta @ each["y"])
        mean = weights @ grid[:, 1]
        sd = np.sqrt(weights @ (grid[:, 1] - mean) ** 2)
        assert agrees(result.weights @ result.values["effect"], sd / np.sqrt(1000), mean)
        assert np.sqrt(result.weights @ (result.values["effect"] - mean) ** 2) == pytest.approx(sd, rel=0.08)


def test_importance_sampling_declines_two_modes_and_an_improper_posterior():
    model, rng = bb.Model(), np.random.default_rng(0)
    model.observe("y", dist.Normal(mean=model.parameter("root", dist.Normal(mean=0, sd=5)) ** 2, sd=0.1))
    assert list(sampler_of(model, {"y": [4.0, 4.1]}, ["root"]).posteriors([{"y": np.array([4, 4.1])}], rng)) == [None]
    separated = [{"y": 1.0 * patients(20)["treated"]}]
    assert list(sampler_of(logistic(dist.Flat()), patients(20), ["effect"]).posteriors(separated, rng)) == [None]


def test_a_normal_trial_has_the_power_of_the_t_test():
    model = bb.Model()
    a, effect = (model.parameter(name, dist.Flat()) for name in ("a", "effect"))
    sd = model.parameter("sd", dist.PowerLaw(exponent=-1))
    model.observe("y", dist.Normal(mean=a + effect * model.data("treated"), sd=sd))
    options = {"looks": [20], "stop": "P(effect > 0) > 0.975", "truth": {"a": 100, "effect": 10, "sd": 10}}
    (design,) = bb.simulate(model, data=patients(4), replicates=200, workers=1, **options).designs
    assert agrees(design.p_stop, design.p_stop_mcse, stats.nct.sf(stats.t.ppf(0.975, 18), 18, np.sqrt(5)))
    assert all(agrees(each.coverage, np.sqrt(0.95 * 0.05 / 200), 0.95) for each in design.estimates)


def test_rows_sorted_by_arm_are_taken_evenly():
    data = patients(100) | {"treated": np.arange(100) >= 50, "y": np.arange(100) >= 50}
    accrual = accrual_of(calls.plan(logistic(), None, True, {"data": data}).problem, [40, 100, 130], [], [])
    assert [look.values["treated"].mean() for look in accrual.looks] == pytest.approx([0.5] * 3, abs=0.03)
    assert (accrual.observed_outcomes["y"] == accrual.looks[1].values["treated"]).all()
    assert "sorted by treated" in accrual.note


def test_failed_replicates_are_counted_and_stay_in_the_denominator():
    """Under Haldane's prior the posterior is improper when there is no event."""
    model = bb.Model()
    theta = model.parameter("theta", dist.Kernel(lambda p: -fn.log(p) - fn.log(1 - p), lower=0, upper=1))
    model.observe("y", dist.Binomial(n=model.data("n", dims=()), p=theta), dims=())
    options = {"stop": "P(theta > 0) > 0.5", "truth": {"theta": 0.1}, "replicates": 50, "workers": 1}
    study = bb.simulate(model, values={"n": 20, "y": 3}, looks=[7], **options)
    (design,) = study.designs
    assert agrees(design.tally.failed / 50, 0.5 / np.sqrt(50), 0.9**7)
    assert design.p_stop == pytest.approx(1 - design.tally.failed / 50)
    assert not study.trustworthy
    assert f"{design.tally.failed} failed" in repr(study) and "improper" in repr(study)


def test_outcomes_are_censored_at_the_end_of_follow_up():
    model = bb.Model()
    rate = model.parameter("rate", dist.Gamma(shape=1, rate=1))
    model.observe("time", dist.Exponential(rate=rate), censored=(model.data("end"), None))
    options = {"looks": [30], "truth": {"rate": 0.2}, "replicates": 5, "backend": "exact", "workers": 1}
    accrual = bb.simulate(model, data={"time": [np.nan] * 2, "end": [1, 3]}, **options).accruals[0]
    drawn = np.linspace(0.1, 6, 30)
    fit = bb.fit(model, data=dict(accrual.observing(accrual.looks[0], {"time": drawn}).inputs.values))
    ends = np.tile([1, 3], 15)
    assert fit.table["rate"]["mean"] == pytest.approx((1 + (drawn <= ends).sum()) / (1 + np.minimum(drawn, ends).sum()))
    with pytest.raises(bb.InputError, match="length of follow-up"):
        bb.simulate(model, data={"time": [np.nan, 0.4], "end": [1, np.nan]}, **options)


def test_a_folder_resumes_with_its_own_seed_and_never_mixes_designs(tmp_path, capsys):
    def run(**options):
        design = {"data": patients(20), "replicates": 60, "workers": 1, "out": tmp_path} | LOGISTIC | options
        return bb.simulate(logistic(), **design).record()

    first = run()
    whole, part = sorted(tmp_path.glob("*-*.json"), key=lambda path: -path.stat().st_size)
    part.write_text(part.read_text()[:20])
    assert run() == first
    assert "Resumed: 50 of 60" in capsys.readouterr().err
    assert len(json.loads(whole.read_text())) == 50
    run(truth={"a": -0.5, "effect": 0.81, "b": 0.5}, replicates=10)
    run(seed=first["seed"] + 1, replicates=10)
    assert len(list(tmp_path.glob("*-*.json"))) == 4
    with pytest.raises(bb.InputError, match="it is a file"):
        run(out=whole)


@pytest.mark.slow
def test_an_engine_compiles_once_and_decides_as_importance_sampling_does(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESBIO_CACHE", str(tmp_path / "cache"))
    options = {"data": patients(60), "replicates": 5, "seed": 3, "workers": 1} | LOGISTIC
    bb.simulate(logistic(), backend="numpyro", out=tmp_path / "engine", **options)
    assert len([path for path in (tmp_path / "cache" / "numpyro").iterdir() if not path.suffix]) == 1
    bb.simulate(logistic(), out=tmp_path / "quick", **options)
    engine, quick = (json.loads(next((tmp_path / name).glob("*-*")).read_text()) for name in ("engine", "quick"))
    assert {name for each in engine for name in each["fits"]} == {"numpyro"}
    assert np.array([each["mean"] for each in engine]) == pytest.approx(
        np.array([each["mean"] for each in quick]), abs=0.1
    )


@pytest.mark.slow
def test_random_effects_are_drawn_afresh_and_fitted_by_an_engine():
    model = bb.Model()
    centre, mean = model.index("centre"), model.parameter("mean", dist.Normal(mean=0, sd=10))
    effect = model.parameter(
        "effect", dist.Normal(mean=0, sd=model.parameter("sd", dist.HalfNormal(sd=2))), dims="centre"
    )
    model.observe("y", dist.Normal(mean=mean + effect[centre], sd=1))
    data = {"centre": [f"c{at % 8}" for at in range(16)], "y": np.random.default_rng(0).normal(size=16)}
    options = {"looks": [16, 32], "stop": "P(mean > 0) > 0.9", "replicates": 20, "workers": 1}
    study = bb.simulate(model, data=data, truth={"mean": 0, "sd": 1.5}, **options)
    estimate = study.designs[0].estimates[0]
    assert [each.quantity for each in study.designs[0].estimates] == ["mean", "sd"]
    assert 0.4 < estimate.rmse / np.sqrt(1.5**2 / 8 + 1 / 32) < 1.8
    assert study.interims[0].outlook.tally.replicates == 20


def test_totals_add_up_only_if_their_means_are_proportional_to_the_size():
    def study(mean):
        model = bb.Model("rate")
        a = model.parameter("a", dist.Normal(mean=0, sd=10))
        model.observe("y", dist.Poisson(mean=mean(a, model.data("years", dims=()))), dims=())
        design = {"size": "years", "looks": [100, 200, 400], "truth": {"a": 0}, "replicates": 50}
        return bb.simulate(model, data={"y": 3, "years": 10}, **design, workers=1, seed=1, progress=False)

    (estimate,) = study(lambda a, years: fn.exp(a + fn.log(years))).designs[0].estimates
    assert agrees(estimate.bias, estimate.bias_mcse, 0)
    with pytest.raises(bb.InputError, match="not proportional to years"):
        study(lambda a, years: fn.exp(a) * years + 50)


@pytest.mark.parametrize(
    ("options", "cause"), [({"stop": 0.9}, "A rule is text"), ({"allocation": "1:2"}, "needs a positive number")]
)
def test_options_of_the_wrong_type_are_named(options, cause):
    with pytest.raises(bb.InputError, match=cause):
        bb.simulate("stroke", **STROKE | options)
