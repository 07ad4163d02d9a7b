"""Bad input is refused before any engine starts, by a message that names the variable, the row and the rule."""

import numpy as np
import pytest

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.inference.workers.worker import Worker

GOOD = {"y": [1, 0, 2], "n": [3, 3, 3], "x": [0.1, 0.2, 0.3], "site": ["a", "b", "a"], "size": [5, 7, 5]}


@pytest.fixture(autouse=True)
def no_engine(monkeypatch):
    monkeypatch.setattr(Worker, "running", lambda *_: pytest.fail("an engine was started"))


def regression():
    model = bb.Model()
    site = model.index("site")
    eta = (
        model.parameter("b", dist.Normal(mean=0, sd=1)) * model.data("x")
        + fn.log(model.data("size", dims="site"))[site]
    )
    model.observe("y", dist.Binomial(n=model.data("n"), p=fn.inv_logit(eta)))
    return model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, -1, 2]}, "y in row 2 is -1, but a Binomial observation must be at least 0"),
        ({"y": [1, 0, 2.7]}, "y in row 3 is 2.7, but a Binomial observation must be a whole number"),
        ({"y": [4, 0, 2]}, r"y in row 1 is 4, but a Binomial observation must be at most 3 \(n in row 1\)"),
        ({"y": [1, np.inf, 2]}, "y in row 2 is inf, but a Binomial observation must be finite"),
        ({"n": [3, 3e9, 3]}, "must be at most 2,147,483,647, but n in row 2 is 3000000000"),
        ({"n": [3, 2.5, 3]}, "must be a whole number, zero or more, but n in row 2 is 2.5"),
        ({"x": [0.1, np.nan, 0.3]}, "x in row 2 is missing, but y needs it"),
        ({"x": [0.1, 0.2, np.inf]}, "x in row 3 is infinite"),
        ({"x": [0.1, 0.2]}, "lengths do not match: x has 2 rows, but site has 3"),
        ({"size": [5, 7, 6]}, "size in row 3 is 6, but an earlier row of site a has 5"),
        ({"size": [5, -7, 5]}, r"size\[b\] is undefined"),
        ({name: [] for name in GOOD}, "no rows|empty"),
    ],
)
def test_bad_data(change, message):
    with pytest.raises(bb.InputError, match=message):
        bb.fit(regression(), data=GOOD | change, backend="stan")


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (dist.Gamma(shape=0, rate=1), "shape in the Gamma distribution of b must be positive, but it is 0"),
        (dist.Normal(mean=0, variance=-1), "variance in the Normal distribution of b must be positive"),
        (dist.Uniform(lower=2, upper=1), "lower bound below its upper bound"),
        (dist.Beta(alpha=1, beta=1).truncated(lower=2), "lower bound below its upper bound"),
        (dist.Poisson(mean=3), "no upper limit"),
        ("b ~ Normal(mean=0, sigma=1)", "Normal takes"),
        ("b ~ Gama(shape=1, rate=1)", "Did you mean 'Gamma'"),
        ("b ~ Normal(mean=0, sd=1", "ends too soon"),
        ("b ~ __import__('os')", "Cannot read"),
        ("b ~ 3", "needs a distribution"),
    ],
)
def test_bad_priors(prior, message):
    with pytest.raises(bb.InputError, match=message):
        bb.fit(regression(), data=GOOD, prior=prior if isinstance(prior, str) else {"b": prior}, backend="stan")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("strok", {}, "Did you mean 'stroke'"),
        ("stroke", {"prior": "flatt"}, "Did you mean 'flat'"),
        ("caries/poison", {}, "Did you mean 'poisson'"),
        ("stroke", {"backend": "stann"}, "Did you mean 'stan'"),
        ("osteoporosis", {"data": {"bmii": [1], "tbbmc": [1]}}, "bmii"),
        ("stroke", {"values": {"events": 60}}, "events is 60, but a Binomial observation must be at most 50"),
        ("stroke", {"chains": 0}, "chains must be"),
        ("stroke", {"level": 95}, "level must lie between"),
        ("stroke", {"monitor": ["thetta"]}, "Did you mean 'theta'"),
        ("nowhere.py", {}, "does not exist"),
    ],
)
def test_bad_names_and_options(model, options, message):
    with pytest.raises(bb.InputError, match=message):
        bb.fit(model, **{"backend": "stan"} | options)


def test_data_that_no_parameter_value_allows():
    model = bb.Model()
    model.observe("y", dist.Poisson(mean=model.parameter("rate", dist.Exponential(rate=1)) * model.data("exposure")))
    with pytest.raises(bb.InputError, match="y in row 2 is zero or undefined"):
        bb.fit(model, data={"y": [1, 2], "exposure": [1, 0]}, backend="stan")


def test_a_likelihood_that_jumps_is_refused_but_a_hinge_is_not():
    def model(after):
        built = bb.Model()
        x, knot = built.data("x"), built.parameter("knot", dist.Uniform(lower=0, upper=5))
        built.observe("y", dist.Normal(mean=fn.where(x > knot, after(x, knot), 0), sd=1))
        return built

    data = {"x": [1, 2, 3, 4], "y": [0, 0, 1, 2]}
    with pytest.raises(bb.InputError, match="jumps"):
        bb.fit(model(lambda x, knot: 2), data=data, backend="stan")
    assert "knot" in bb.code(model(lambda x, knot: x - knot), "stan", data=data)
