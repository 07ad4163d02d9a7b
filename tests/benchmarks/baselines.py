# ruff: noqa: E501  (the tables read best with one case on each line)
"""Each workload written by hand for each engine, as a competent user would: `baselines.py ENGINE WORKLOAD CSV CACHE`.

Every one runs 4 chains of 1,000 + 1,000 on 2 cores, and ends with ArviZ's summary of the top-level parameters.
"""

import json
import sys
import time
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd

TOP_LEVEL = ["p", "a", "b", "sigma", "rate", "early", "late"]


def arrays(workload, table):
    data = {name: table[name].to_numpy() for name in table if name in ("x", "y", "n")} | {"N": len(table)}
    if workload == "toenail":
        design = np.column_stack([table.treated, table.month, table.treated * table.month])
        data |= {"X": design.astype(float), "K": 3, "patient": table.patient.to_numpy(), "J": int(table.patient.max())}
    if workload == "biglogit":
        data |= {"X": table.filter(like="x").to_numpy(float), "K": 10}
    return data


def pymc(workload, d, cache, sampler="pymc"):
    import pymc as pm

    with pm.Model():
        match workload:
            case "betabin":
                pm.Binomial("y", d["n"], pm.Beta("p", 9, 93), observed=d["y"])
            case "linreg":
                mean = pm.Normal("a", 0, 10) + pm.Normal("b", 0, 10) * d["x"]
                pm.Normal("y", mean, pm.HalfNormal("sigma", 5), observed=d["y"])
            case "poisson":
                pm.Poisson("y", pm.Gamma("rate", 3, 1), observed=d["y"])
            case "coal":
                before = np.arange(d["N"]) < pm.DiscreteUniform("k", 1, d["N"])
                pm.Poisson(
                    "y", pm.math.where(before, pm.Exponential("early", 1), pm.Exponential("late", 1)), observed=d["y"]
                )
            case _:
                eta = pm.Normal("a", 0, 10) + d["X"] @ pm.Normal("b", 0, 10, shape=d["K"])
                if workload == "toenail":
                    eta += pm.HalfNormal("sigma", 5) * pm.Normal("z", shape=d["J"])[d["patient"] - 1]
                pm.Bernoulli("y", logit_p=eta, observed=d["y"])
        tree = pm.sample(1000, tune=1000, chains=4, cores=2, random_seed=1, nuts_sampler=sampler)
    return tree, tree["posterior"].attrs["sampling_time"]


def nutpie(workload, d, cache):
    return pymc(workload, d, cache, "nutpie")


def numpyro(workload, d, cache):
    import jax
    import numpyro
    from numpyro import distributions, sample

    numpyro.set_host_device_count(4)
    numpyro.enable_x64()
    normal, half = distributions.Normal(0, 10), distributions.HalfNormal(5)

    def model():
        match workload:
            case "betabin":
                sample("y", distributions.Binomial(d["n"], sample("p", distributions.Beta(9, 93))), obs=d["y"])
            case "linreg":
                sample(
                    "y",
                    distributions.Normal(sample("a", normal) + sample("b", normal) * d["x"], sample("sigma", half)),
                    obs=d["y"],
                )
            case "poisson":
                sample("y", distributions.Poisson(sample("rate", distributions.Gamma(3, 1))), obs=d["y"])
            case "coal":
                early, late = (
                    distributions.Poisson(sample(name, distributions.Exponential(1))).log_prob(d["y"])
                    for name in ("early", "late")
                )
                numpyro.factor("y", late.sum() + jax.nn.logsumexp((early - late).cumsum()))
            case "toenail":
                effects = sample("sigma", half) * sample("z", distributions.Normal().expand([d["J"]]))
                eta = sample("a", normal) + d["X"] @ sample("b", normal.expand([3])) + effects[d["patient"] - 1]
                sample("y", distributions.Bernoulli(logits=eta), obs=d["y"])
            case _:
                raise SystemExit("not run: parallel chains exhaust the memory")

    mcmc = numpyro.infer.MCMC(numpyro.infer.NUTS(model), num_warmup=1000, num_samples=1000, num_chains=4)
    started = time.perf_counter()
    mcmc.run(jax.random.key(1))
    jax.block_until_ready(mcmc.get_samples())
    return az.from_dict(
        {"posterior": jax.device_get(mcmc.get_samples(group_by_chain=True))}
    ), time.perf_counter() - started


STAN = {
    "betabin": ("array[N] int n, y;", "real<lower=0, upper=1> p;", "p ~ beta(9, 93); y ~ binomial(n, p);"),
    "linreg": ("vector[N] x, y;", "real a, b; real<lower=0> sigma;", "[a, b] ~ normal(0, 10); sigma ~ normal(0, 5); y ~ normal(a + b * x, sigma);"),
    "poisson": ("array[N] int y;", "real<lower=0> rate;", "rate ~ gamma(3, 1); y ~ poisson(rate);"),
    "coal": (
        "vector[N] y;",
        "real<lower=0> early, late;",
        "[early, late] ~ exponential(1); target += sum(y) * log(late) - N * late + log_sum_exp(cumulative_sum(y * log(early / late) - early + late));",
    ),
    "toenail": (
        "int K, J; matrix[N, K] X; array[N] int patient, y;",
        "real a; vector[K] b; real<lower=0> sigma; vector[J] z;",
        "a ~ normal(0, 10); b ~ normal(0, 10); sigma ~ normal(0, 5); z ~ std_normal(); y ~ bernoulli_logit(a + X * b + sigma * z[patient]);",
    ),
    "biglogit": ("int K; matrix[N, K] X; array[N] int y;", "real a; vector[K] b;", "a ~ normal(0, 10); b ~ normal(0, 10); y ~ bernoulli_logit(a + X * b);"),
}  # fmt: skip


def stan(workload, d, cache):
    from cmdstanpy import CmdStanModel

    if not (source := cache / f"{workload}.stan").exists():
        source.write_text("data {{ int N; {} }} parameters {{ {} }} model {{ {} }}".format(*STAN[workload]))
    model, started = CmdStanModel(stan_file=source), time.perf_counter()
    fit = model.sample(d, chains=4, parallel_chains=2, seed=1)
    seconds = time.perf_counter() - started
    return az.from_cmdstanpy(fit), seconds


_COEFFICIENTS = "a ~ dnorm(0, 0.01); for (k in 1:K) { b[k] ~ dnorm(0, 0.01) };"
JAGS = {
    "betabin": ("p", "p ~ dbeta(9, 93)", "dbin(p, n[i])"),
    "linreg": ("a b sigma", "a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); sigma ~ dnorm(0, 0.04) T(0,)", "dnorm(a + b * x[i], 1 / sigma^2)"),
    "poisson": ("rate", "rate ~ dgamma(3, 1)", "dpois(rate)"),
    "coal": ("early late", "early ~ dexp(1); late ~ dexp(1); k ~ dcat(rep(1, N))", "dpois(ifelse(i <= k, early, late))"),
    "toenail": (
        "a b sigma",
        _COEFFICIENTS + "sigma ~ dnorm(0, 0.04) T(0,); for (j in 1:J) { u[j] ~ dnorm(0, 1 / sigma^2) }",
        "dbern(ilogit(a + inprod(X[i, ], b) + u[patient[i]]))",
    ),
    "biglogit": ("a b", _COEFFICIENTS, "dbern(ilogit(a + inprod(X[i, ], b)))"),
}  # fmt: skip


def jags(workload, d, cache):
    import pyjags

    pyjags.load_module("glm")
    names, priors, likelihood = JAGS[workload]
    model = pyjags.Model(
        f"model {{ {priors} \n for (i in 1:N) {{ y[i] ~ {likelihood} }} }}",
        data=d,
        chains=4,
        adapt=0,
        threads=1,  # the glm module crashes in threads
        progress_bar=False,
    )
    started = time.perf_counter()
    model.adapt(1000)
    draws = model.sample(1000, vars=names.split())
    return az.from_dict(
        {"posterior": {name: values.T for name, values in draws.items()}}
    ), time.perf_counter() - started


if __name__ == "__main__":
    engine, workload, path, cache = sys.argv[1:]
    tree, seconds = globals()[engine](workload, arrays(workload, pd.read_csv(path)), Path(cache))
    summary = az.summary(tree, var_names=[name for name in TOP_LEVEL if name in tree["posterior"]], round_to="none")
    print("\n" + json.dumps({"ess": summary["ess_bulk"].min(), "sampling": seconds}))
