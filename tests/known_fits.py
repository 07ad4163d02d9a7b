"""Fits whose draws come from SciPy and no engine, so that the right answer is known and no test waits."""

import numpy as np
from scipy import signal, special, stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.inference.posterior import Posterior, Timing
from bayesbio.inference.settings import Settings
from bayesbio.registry.resolve import DataOptions, subject_of


def problem_of(model, prior=None, **data):
    return subject_of(model).problem(prior, DataOptions(**data))


def chains_of(distribution, rng, draws=1000, correlation=0.3, elements=1):
    """Four stationary autoregressive chains with exactly this marginal distribution."""
    noise = rng.normal(size=(4, draws, elements))
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return distribution.ppf(special.ndtr(signal.lfilter([1], [1, -correlation], noise, axis=1))).astype(float)


def fit_of(problem, state, backend="stan", diverging=0, **more):
    shape = next(iter(state.values())).shape[:2]
    sampler = {
        "diverging": (np.arange(np.prod(shape)) < diverging).reshape(shape),
        "tree_depth": np.full(shape, 3),
        "energy": np.random.default_rng(0).normal(size=shape),
    }
    settings = Settings(seed=7, chains=shape[0], draws=shape[1])
    return bb.Fit(Posterior(problem, backend, "NUTS", settings, state, sampler, timing=Timing(3, 2, 0.5), **more))


def free_problem(*, integer=False, elements=None):
    """One parameter, x, whose draws may be anything."""
    model = bb.Model("free")
    model.parameter("x", dist.Poisson(mean=3) if integer else dist.Normal(mean=0, sd=1), dims=elements)
    return problem_of(model)


def stroke_fit(backend="stan", prior="ecass2", seed=0, shift=0.0, **more):
    alpha, beta = {"ecass2": (19, 133), "flat": (11, 41)}.get(prior, (12, 48))
    draws = chains_of(stats.beta(alpha, beta), np.random.default_rng(seed), correlation=0.1) + shift
    return fit_of(problem_of("stroke", prior), {"theta": draws}, backend, **more)


def grouped_fits(groups=300, rows=3, label="centre {}", backends=("pymc", "stan"), draws=1000):
    """A random-intercept model with simulated data, and draws that merely look like its posterior."""
    model, rng = bb.Model("centres"), np.random.default_rng(1)
    centre = model.index("centre")
    mu = model.parameter("mu", dist.Normal(mean=0, sd=10), description="overall mean", unit="mmHg")
    sd = model.parameter("sd", dist.HalfNormal(sd=2))
    effect = model.parameter("effect", dist.Normal(mean=mu, sd=sd), dims="centre", unit="mmHg")
    model.observe("y", dist.Normal(mean=effect[centre], sd=1))
    truth = rng.normal(size=groups)
    labels = np.repeat([label.format(f"{number:04}") for number in range(groups)], rows)
    values = {"centre": labels, "y": np.repeat(truth, rows) + rng.normal(size=groups * rows)}
    problem = problem_of(model, data=bb.Data(values=values, origin="simulated", source="Simulated for a test."))

    def state():
        noise = rng.normal(size=(4, draws, groups + 2))
        return {"mu": 0.1 * noise[..., :1], "sd": np.exp(0.1 * noise[..., 1:2]), "effect": truth + noise[..., 2:] / 2}

    return [fit_of(problem, state(), backend) for backend in backends]
