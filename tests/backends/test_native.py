"""The compiled sampler: its posteriors, seeds, extended chains and interruption."""

import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
from bayesbio.backends.native.chains import Chain, advance
from helpers import assert_moments, bugs, plan_of
from scipy import stats

import bayesbio as bb
from bayesbio.api import calls
from bayesbio.errors import EngineError
from bayesbio.inference.backends import find_sampler
from bayesbio.inference.fitting import MAX_DRAWS
from bayesbio.inference.jobs import STATISTICS, load_source
from bayesbio.inference.progress import Progress
from bayesbio.inference.settings import Settings
from bayesbio.model.compilation.density import kernel_of, value_and_gradient
from bayesbio.model.evaluation.run import free_slices, free_values

NATIVE = find_sampler("native")
RATES = "for (i in 1:n) { rate[i] ~ dgamma(2, 1); y[i] ~ dpois(rate[i]) }"
COUNTS = {"n": 11, "y": np.arange(11)}


def test_it_is_the_default_where_no_exact_answer_is():
    fit = bb.fit("beetles", seed=0, progress=False)
    assert fit.backend == "native"
    assert fit.stats.keys() == STATISTICS.keys()


def test_conjugate_rates():
    fit = bb.fit(bugs(RATES), COUNTS, backend="native", rewrite=False, seed=0, progress=False)
    for i, y in enumerate(COUNTS["y"]):
        assert_moments(fit, f"rate[{i + 1}]", (2 + y) / 2, (2 + y) ** 0.5 / 2)


def test_a_badly_scaled_regression_against_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(2000, 5, 60)
    y = 3 + 0.5 * x + rng.normal(size=60)
    text = "a ~ dflat(); b ~ dflat(); for (i in 1:60) { y[i] ~ dnorm(a + b * x[i], 1) }"
    fit = bb.fit(bugs(text), {"x": x, "y": y}, backend="native", seed=0, progress=False)
    assert "curvature" in fit.posterior.algorithm
    assert_moments(fit, "b", stats.linregress(x, y).slope, (60 * x.var()) ** -0.5)


def test_extending_a_chain_gives_the_draws_of_a_longer_one():
    plan, settings = plan_of(RATES, COUNTS), Settings(seed=3, chains=5, draws=40, warmup=100)
    first = NATIVE.run(plan, settings, Progress())
    second = NATIVE.resume(first, settings, 300, Progress())
    whole = NATIVE.run(plan, replace(settings, draws=340), Progress())
    np.testing.assert_array_equal(np.hstack([first.draws["rate"], second.draws["rate"]]), whole.draws["rate"])
    np.testing.assert_array_equal(np.hstack([first.stats["lp"], second.stats["lp"]]), whole.stats["lp"])
    other = NATIVE.run(plan, replace(settings, seed=4), Progress())
    assert len(np.unique([first.draws["rate"][:, -1], other.draws["rate"][:, -1]])) == 2 * 5 * 11


def test_each_statistic_belongs_to_its_draw():
    samples = NATIVE.run(plan_of(RATES, COUNTS), Settings(draws=20, warmup=50), Progress())
    rates = samples.draws["rate"]
    terms = stats.gamma.logpdf(rates, 2) + stats.poisson.logpmf(COUNTS["y"], rates) + np.log(rates)
    np.testing.assert_allclose(samples.stats["lp"], terms.sum(axis=2))


@pytest.mark.parametrize("warmup", [0, 1, 5])
def test_a_warm_up_too_short_to_adapt(warmup):
    samples = NATIVE.run(plan_of(RATES, COUNTS), Settings(draws=4, warmup=warmup), Progress())
    assert np.isfinite(samples.draws["rate"]).all()


def test_chains_may_start_where_the_gradient_is_zero():
    model = bugs("x ~ dnorm(0, 1); y ~ dnorm(x, 1)")
    fit = bb.fit(model, {"y": 0}, backend="native", inits={"x": 0}, rewrite=False, seed=0, progress=False)
    assert_moments(fit, "x", 0, 0.5**0.5)


def test_no_thread_outlives_a_fit_or_an_interruption():
    class Interrupting(Progress):
        def advance(self, done, total):
            raise KeyboardInterrupt

    plan, before = plan_of(RATES, COUNTS), psutil.Process().num_threads()
    for _ in range(3):
        NATIVE.run(plan, Settings(draws=10, warmup=10), Progress())
        with pytest.raises(KeyboardInterrupt):
            NATIVE.run(plan, Settings(warmup=10**7), Interrupting())
    assert psutil.Process().num_threads() <= before + 8  # the last chains' threads may still be closing


def test_a_run_loads_no_engine_and_leaves_nutpie_usable():
    script = (
        "import sys, bayesbio as bb; bb.fit('beetles', seed=0, progress=False); print(*sys.modules);"
        "import nutpie; assert nutpie._lib.PyNutsSettings"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "nutpie._lib" in loaded
    assert {"jax", "pymc", "numba", "arviz", "xarray", "nutpie"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    "case",
    [
        "beetles/probit",
        *(
            pytest.param(case, marks=pytest.mark.slow)
            for case in ("caries/negative-binomial", "coal-mining", "gastric/cox", "sids/bym2", "toenail", "rats/m8")
        ),
    ],
)
def test_the_gradient_is_jaxs(case):
    """Of NumPyro's program, on the unconstrained scale."""
    import jax
    from numpyro.infer.util import potential_energy

    plan = calls.plan(case, None, True, {}).for_engines
    job, names = find_sampler("numpyro")._job(plan, {})
    program, slices = plan.program, free_slices(plan.program)
    free = free_values(program, plan.starting_points(Settings(chains=1)))

    def log_density(point):
        values = {names[name]: point[part].reshape(program.shape(name)) for name, part in slices.items()}
        return -potential_energy(load_source(job.source)["model"], (), job.data, values)

    with jax.enable_x64():
        expected = jax.jit(jax.grad(log_density))(free[0])
    np.testing.assert_allclose(value_and_gradient(program, free)[1][0], expected, rtol=1e-8, atol=1e-8)


def test_a_chain_that_has_run_to_its_end_still_gives_its_draws():
    plan, settings = plan_of("x ~ dnorm(0, 1); y ~ dnorm(x, 1)", {"y": 0}), Settings(chains=1, draws=10, warmup=50)
    first = NATIVE.run(plan, settings, Progress())
    (chain,) = first.resume
    chain.run()
    while chain.done < len(chain.draws):
        chain.check()
    time.sleep(0.2)  # for nutpie to notice the end
    chain.check()
    chain.sampler.pause()
    rest = NATIVE.resume(first, settings, MAX_DRAWS - 10, Progress())
    np.testing.assert_allclose(rest.stats["lp"], 2 * stats.norm.logpdf(rest.draws["x"]))


def test_a_start_of_no_density_is_an_error():
    kernel = kernel_of(plan_of("x ~ dnorm(0, 1); y ~ dnorm(log(x), 1)", {"y": 0}).program)
    with pytest.raises(EngineError, match="initialization"):
        advance([Chain(kernel, np.array([-5.0]), 1, Settings())], 10, Progress())
