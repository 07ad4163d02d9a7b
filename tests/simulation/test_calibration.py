"""Calibration passes what is right, catches what is wrong, and raises false alarms as rarely as it says."""

import json
from dataclasses import replace

import numpy as np
import pytest
from bayesbio.backends.numpyro import NumPyro
from scipy import stats
from trial_models import logistic, patients

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.cli import main
from bayesbio.inference.jobs import Samples
from bayesbio.simulation.uniformity import Ranks


class IgnoresTheData:
    name = "prior"

    def status(self):
        return True, ""

    def declines(self, plan):
        return None

    def run(self, plan, settings, progress):
        return Samples({"theta": settings.rng("prior").beta(1, 1, (settings.chains, settings.draws))}, {}, "none")


class SquaresTheSd(NumPyro):
    """As a translation would that took NumPyro's second argument for a variance."""

    def _job(self, plan, points):
        job, names = super()._job(plan, points)
        assert "dist.Normal(mu, sigma)" in job.source
        return replace(job, source=job.source.replace("dist.Normal(mu, sigma)", "dist.Normal(mu, sigma**2)")), names


def test_p_values_are_uniform_for_uniform_ranks_and_the_band_gives_the_verdict():
    rng = np.random.default_rng(0)
    result = [Ranks("x", rng.integers(100, size=40), 1) for _ in range(300)]
    assert stats.kstest([each.p_value for each in result], "uniform").pvalue > 1e-4
    least, most = result[0].allowed()
    counts = rng.multinomial(40, np.full(100, 0.01), 100_000).cumsum(axis=1)[:, :-1]
    assert 0.008 < ((counts < least) | (counts > most)).any(axis=1).mean() < 0.0114


@pytest.mark.parametrize(
    ("mean", "sd", "reading"),
    [(5.5 / 200**0.5, 1, "too low"), (-0.6, 1, "too high"), (0, 1.7, "too narrow"), (0, 0.55, "too wide")],
)
def test_a_departure_of_the_stated_size_is_usually_seen_and_named(mean, sd, reading):
    truths = np.random.default_rng(0).normal(mean, sd, (20, 200))
    result = [Ranks("x", np.random.default_rng(1).binomial(99, stats.norm.cdf(each)), 4) for each in truths]
    assert np.mean([reading in each.reading for each in result]) > 0.7


def test_a_right_fit_passes_from_the_command_line(capsys, tmp_path):
    outputs = ["--json", "--report", str(tmp_path / "page.html"), "--workers", "1"]
    assert main(["calibrate", "stroke", "--prior", "robust", "--replicates", "60", "--seed", "1", *outputs]) == 0
    record = json.loads(capsys.readouterr().out)
    assert [(each["quantity"], len(each["ranks"])) for each in record["quantities"]] == [
        ("theta", 60),
        ("log likelihood", 60),
    ]
    assert "<img" in (tmp_path / "page.html").read_text()


def test_a_fit_that_ignores_the_data_fails_on_the_log_likelihood_alone():
    result = bb.calibrate("stroke", prior="flat", backend=IgnoresTheData(), replicates=40, seed=1)
    assert [each.uniform for each in result.ranks] == [True, False]
    assert not result.calibrated
    assert "NOT CALIBRATED" in repr(result)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (dist.Gamma(shape=0.001, rate=0.001), "too vague"),
        (dist.LogNormal(meanlog=0, sdlog=1000), "too vague"),
        (dist.LogNormal(meanlog=0, sdlog=15), "too vague"),
        (dist.PowerLaw(exponent=-1), "that of rate is not"),
    ],
)
def test_priors_that_cannot_be_simulated_are_refused(prior, message):
    model = bb.Model()
    model.observe("y", dist.Poisson(mean=model.parameter("rate", prior)))
    with pytest.raises(bb.InputError, match=message):
        bb.calibrate(model, data={"y": [1, 2]}, seed=1)


def test_a_custom_likelihood_is_refused():
    model = logistic()
    model.factor("penalty", -(model["a"] ** 2))
    with pytest.raises(bb.InputError, match="custom likelihood penalty"):
        bb.calibrate(model, data=patients(5))


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "right"), [(NumPyro(), True), (SquaresTheSd(), False)])
def test_a_wrong_translation_is_caught(backend, right, without_jumps):
    model = bb.Model()
    mu, sigma = model.parameter("mu", dist.Normal(mean=0, sd=1)), model.parameter("sigma", dist.Gamma(shape=8, rate=4))
    model.observe("y", dist.Normal(mean=mu, sd=sigma))
    result = bb.calibrate(model, data={"y": np.zeros(12)}, backend=backend, replicates=40, rewrite=False, seed=1)
    assert all(each.uniform for each in result.ranks) == right


def _groups(family):
    model, group = bb.Model(), np.arange(40) % 10
    mean = model.parameter("mean", dist.Normal(mean=0, sd=1))
    spread = model.parameter("spread", dist.Gamma(shape=6, rate=6))
    index = model.index("group")
    effect = model.parameter("effect", dist.Normal(mean=mean, sd=spread), dims="group")
    model.observe("y", family(effect[index]))
    return model, {"group": group, "y": np.zeros(40)}


def _regression():
    model = bb.Model()
    a, b = (model.parameter(name, dist.StudentT(df=5, location=0, scale=1)) for name in "ab")
    sd = model.parameter("sd", dist.Gamma(shape=4, rate=4))
    model.observe("y", dist.Normal(mean=a + b * model.data("x"), sd=sd))
    return model, patients(40)


def _change_point():
    model = bb.Model()
    change = model.parameter("change", dist.DiscreteUniform(lower=1, upper=14))
    early, late = (model.parameter(name, dist.Gamma(shape=4, rate=1)) for name in ("early", "late"))
    model.observe("y", dist.Poisson(mean=fn.where(model.position() < change, early, late)))
    return model, {"y": np.zeros(15)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "rewrite"),
    [
        (lambda: (logistic(dist.Normal(mean=0, sd=1)), patients(60) | {"x": np.arange(60) % 3}), "Collapsed"),
        (_regression, "sufficient statistics"),
        (lambda: _groups(lambda eta: dist.Normal(mean=eta, sd=1)), "Integrated"),
        (lambda: _groups(lambda eta: dist.Bernoulli(logit=eta)), "centred"),
        (_change_point, "Summed"),
    ],
    ids=["rows", "regression", "groups", "coordinates", "discrete"],
)
def test_the_rewrites_are_calibrated(make, rewrite):
    model, data = make()
    result = bb.calibrate(model, data=data, backend="numpyro", replicates=60, seed=1, workers=1)
    assert rewrite in " ".join(result.rewrites)
    assert [each.quantity for each in result.ranks if not each.uniform] == []
    assert result.tally.failed == 0
