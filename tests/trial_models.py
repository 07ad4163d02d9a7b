"""Small trials, for the tests of the studies."""

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn

STROKE = {"looks": [50, 100, 150], "stop": "P(theta > 0.12) > 0.95", "progress": False}


def two_arms(prior=None):
    model = bb.Model("two arms")
    model.dimension("arm", ["control", "treated"])
    p = model.parameter("p", prior or dist.Beta(alpha=1, beta=1), dims="arm")
    model.observe("y", dist.Binomial(n=model.data("n", dims="arm"), p=p), dims="arm")
    model.derive("difference", p["treated"] - p["control"])
    return model


def logistic(prior=None):
    model = bb.Model("logistic")
    a, effect, b = (model.parameter(name, prior or dist.Normal(mean=0, sd=2.5)) for name in ("a", "effect", "b"))
    model.observe("y", dist.Bernoulli(p=fn.inv_logit(a + effect * model.data("treated") + b * model.data("x"))))
    return model


def patients(rows):
    """A design, with no outcomes yet."""
    x = np.random.default_rng(0).normal(size=rows)
    return {"treated": np.arange(rows) % 2, "x": x, "y": np.full(rows, np.nan)}


LOGISTIC = {"stop": "P(effect > 0) > 0.975", "truth": {"a": -0.5, "effect": 0.8, "b": 0.5}, "progress": False}
