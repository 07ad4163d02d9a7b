"""Times a simulated two-arm logistic trial with a covariate, against loops over hand-written NumPyro and Stan models.

    python tests/benchmarks/replicates.py [--replicates 1000] [--loop-replicates N] [--only bayesbio,numpyro,stan]

Each contender is a process of its own that is timed whole, once its compiled model is in the cache. The loops compile
once, use every core, and take 4 chains of 500 + 500 for each replicate. That is half of the engines' defaults, and
about as precise as the 1,000 effective draws that bayesbio insists on. They compute no diagnostics.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PATIENTS, THRESHOLD = 200, 0.975
TRUTH = {"a": -0.5, "effect": 0.8, "b": 0.5}
CHAINS, WARMUP, DRAWS = 4, 500, 500
TREATED, COVARIATE = np.arange(PATIENTS) % 2, np.random.default_rng(0).normal(size=PATIENTS)
DESIGN = np.column_stack([TREATED, COVARIATE])

STAN = """
data { int N; matrix[N, 2] X; array[N] int y; }
parameters { real a; vector[2] b; }
model {
  a ~ normal(0, 2.5);
  b ~ normal(0, 2.5);
  y ~ bernoulli_logit_glm(X, a, b);
}
"""


def outcomes(replicates):
    risk = 1 / (1 + np.exp(-TRUTH["a"] - DESIGN @ [TRUTH["effect"], TRUTH["b"]]))
    return np.random.default_rng(1).binomial(1, risk, (replicates, PATIENTS))


def ours(replicates, folder):
    import bayesbio as bb
    from bayesbio import dist

    model = bb.Model("trial")
    a, effect, b = (model.parameter(name, dist.Normal(mean=0, sd=2.5)) for name in TRUTH)
    model.observe("y", dist.Bernoulli(logit=a + effect * model.data("treated") + b * model.data("x")))
    data = {"treated": TREATED, "x": COVARIATE, "y": np.full(PATIENTS, np.nan)}
    study = bb.simulate(model, data=data, stop=f"P(effect > 0) > {THRESHOLD}", truth=TRUTH, replicates=replicates)
    assert study.trustworthy
    return study.designs[0].p_stop


def numpyro(replicates, folder):
    """The whole run of one chain is compiled once, with the outcomes as an argument. `MCMC.run` would be slower."""
    from concurrent.futures import ThreadPoolExecutor

    import jax
    import numpyro
    import numpyro.distributions as dist
    from numpyro.infer import MCMC, NUTS

    numpyro.enable_x64()
    jax.config.update("jax_compilation_cache_dir", str(folder / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

    def model(y):
        a = numpyro.sample("a", dist.Normal(0, 2.5))
        b = numpyro.sample("b", dist.Normal(0, 2.5).expand([2]))
        numpyro.sample("y", dist.Bernoulli(logits=a + DESIGN @ b), obs=y)

    def chain(seed, y):
        mcmc = MCMC(NUTS(model), num_warmup=WARMUP, num_samples=DRAWS, progress_bar=False)
        mcmc.run(jax.random.PRNGKey(seed), y)
        return (mcmc.get_samples()["b"][:, 0] > 0).mean()

    data = outcomes(replicates)
    compiled = jax.jit(chain).lower(0, data[0]).compile()

    def succeeds(at):
        return np.mean([float(compiled(CHAINS * at + each, data[at])) for each in range(CHAINS)]) > THRESHOLD

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return float(np.mean(list(pool.map(succeeds, range(replicates)))))


def stan(replicates, folder):
    import logging

    import cmdstanpy

    logging.getLogger("cmdstanpy").disabled = True
    if not (source := folder / "trial.stan").exists():
        source.write_text(STAN)
    model, successes = cmdstanpy.CmdStanModel(stan_file=source), []
    for seed, y in enumerate(outcomes(replicates)):
        options = {"chains": CHAINS, "iter_warmup": WARMUP, "iter_sampling": DRAWS, "show_progress": False}
        fit = model.sample({"N": PATIENTS, "X": DESIGN, "y": y}, seed=seed, **options)
        successes.append((fit.stan_variable("b")[:, 0] > 0).mean() > THRESHOLD)
    return float(np.mean(successes))


CONTENDERS = {"bayesbio": ours, "numpyro": numpyro, "stan": stan}


def timed(name, replicates, folder):
    environment = dict(os.environ)
    if name == "stan":
        from bayesbio.backends.stan import toolchain

        from bayesbio.inference.progress import Progress

        cmdstan = toolchain.ensure(Progress())
        environment |= cmdstan.environment | {"CMDSTAN": str(cmdstan.home)}
    started = time.perf_counter()
    command = [sys.executable, __file__, "--as", name, "--replicates", str(replicates), "--folder", folder]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout
    return time.perf_counter() - started, json.loads(printed.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--loop-replicates", type=int, help="run the loops for only so many, and scale their time up")
    parser.add_argument("--only", default=",".join(CONTENDERS))
    parser.add_argument("--as", dest="contender", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.contender:
        print(json.dumps(CONTENDERS[options.contender](options.replicates, options.folder)))
        return
    seconds = {}
    print("| Contender | Replicates run | Seconds for", f"{options.replicates:,} | Power |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only.split(","):
            count = options.replicates if name == "bayesbio" else options.loop_replicates or options.replicates
            timed(name, 2, folder)  # fills the cache
            seconds[name], power = timed(name, count, folder)
            if count != options.replicates:  # starting up is paid for only once
                start = timed(name, 2, folder)[0]
                seconds[name] = start + (seconds[name] - start) * (options.replicates - 2) / (count - 2)
            error = (power * (1 - power) / count) ** 0.5
            print(f"| {name} | {count:,} | {seconds[name]:.1f} | {power:.3f} ± {error:.3f} |", flush=True)
    if (our_time := seconds.pop("bayesbio", None)) and seconds:
        fastest = min(seconds, key=seconds.get)
        print(f"\nbayesbio is {seconds[fastest] / our_time:.1f} times as fast as the faster loop, {fastest}.")


if __name__ == "__main__":
    main()
