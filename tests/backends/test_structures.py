# ruff: noqa: E501  (the tables read best with one case on each line)
"""Shapes of model that stress binding, lowering and the emitters, against densities written out in NumPy."""

import numpy as np
import pytest
from helpers import log_density, plan_of
from scipy import stats
from scipy.special import expit, logsumexp

from bayesbio.inference.starting.start import scattered
from bayesbio.model.compilation.density import LogDensity, value_and_gradient
from bayesbio.model.evaluation.run import run

NA = np.nan
normal = stats.norm.logpdf
X = np.array([[0.5, -1.0], [1.5, 0.2], [-0.3, 0.8], [0.9, 1.1]])
Y = np.array([0.3, -1.2, 0.8, 2.0])


def ragged(p):
    rows = [[1, 2], [0.5], [3, -1, 2]]
    return normal(p["m"]).sum() + sum(
        normal(row, p["m"][i] * np.arange(1, len(row) + 1)).sum() for i, row in enumerate(rows)
    )


def corner(p):
    effects = np.r_[0, p["a_free"]]
    return normal(p["a_free"]).sum() + normal(Y, effects[[2, 0, 1, 2]] - effects.mean()).sum()


def recurrence(p):
    level = [0.5]
    for _ in range(3):
        level.append(level[-1] + p["r"] * level[-1] * (1 - level[-1] / 3))
    return normal(p["r"]) + normal(Y, level).sum()


def coupled(p):
    s, e = np.ones((2, 3)), np.zeros((2, 3))
    for t in (1, 2):
        e[:, t] = p["g"] * s[:, t - 1] * [1, 2]
        s[:, t] = s[:, t - 1] - e[:, t]
    return normal(p["g"]) + normal([1, 2], s[:, 2]).sum()


def sums(p):
    b = p["b"]
    segments = [b[:1].sum(), 0, 3 * b[1:].sum(), 4 * b[:2].sum()]
    return normal(b).sum() + normal(Y, np.cumsum(b) + segments + np.r_[1, np.cumprod(b)[:3]]).sum()


def sticks(p):
    w = p["v"] * np.r_[1, np.cumprod(1 - p["v"])[:-1]]
    return stats.beta(1, 2).logpdf(p["v"]).sum() + normal(Y, w).sum()


def mixture(p):
    each = np.log(p["w"]) + normal(Y[:, None], p["c"])
    each[1, 0] = -np.inf  # the second label is known
    return stats.dirichlet([2, 3]).logpdf(p["w"]) + normal(p["c"]).sum() + logsumexp(each, axis=1).sum()


def latent_class(p):
    groups, total = [[1, 0, 1], [0], [1, 1]], normal(p["q"])
    for group in groups:
        states = [(z, x) for z in (0, 1) for x in (0, 1)]
        total += logsumexp(
            [
                np.log((0.7, 0.3)[z] * 0.5) + stats.bernoulli(expit(p["q"] * z + x)).logpmf(group).sum()
                for z, x in states
            ]
        )
    return total


def selection(p):
    states = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    each = [stats.bernoulli(0.3).logpmf(g).sum() + normal(Y, X @ (g * p["d"])).sum() for g in states]
    return normal(p["d"]).sum() + logsumexp(each)


def inflated(p):
    y = np.array([0, 3, 0])
    return stats.expon.logpdf(p["h"]) + np.log(0.4 * (y == 0) + 0.6 * stats.poisson(p["h"]).pmf(y)).sum()


def growth(p):
    prior = stats.wishart(3, np.linalg.inv([[2, 0.5], [0.5, 1]])).logpdf(p["W"])
    effects = stats.multivariate_normal([1, 2], np.linalg.inv(p["W"])).logpdf(p["u"]).sum()
    return prior + effects + normal(Y, (X * p["u"]).sum(axis=1) + np.linalg.inv(p["W"])[0, 1]).sum()


def ordered(p):
    k = np.array([p["o_free"], p["o_free_2"], p["o_free_3"]])
    return -np.log(5) - np.log(5 - k[0]) - np.log(5 - k[1]) + normal(Y[:3], k).sum()


def tables(p):
    counts = [
        stats.multinomial(n, q / q.sum()).logpmf(c) for n, q, c in ((3, p["f"][:2], [1, 2]), (4, p["f"], [0, 3, 1]))
    ]
    return stats.gamma(2).logpdf(p["f"]).sum() + sum(counts) + normal(1, np.sort(p["f"])[1])


def cube(p):
    return (
        normal(p["z3"]).sum()
        + normal(np.arange(6).reshape(3, 2), p["z3"][[1, 0, 1], :, 1] * p["z3"][..., 0].sum()).sum()
    )


# name: (program, data, log density). The names differ from one to the next, so that they can share one model.
STRUCTURES = {
    "ragged loop": (
        "for (i in 1:3) { m[i] ~ dnorm(0, 1); for (j in 1:n[i]) { y1[i, j] ~ dnorm(j * m[i], 1) } }",
        {"n": [2, 1, 3], "y1": [[1, 2, NA], [0.5, NA, NA], [3, -1, 2]]},
        ragged,
    ),
    "corner constraint": (
        "a[1] <- 0; for (k in 2:3) { a[k] ~ dnorm(0, 1) }; for (i in 1:4) { y2[i] ~ dnorm(a[arm[i]] - mean(a[]), 1) }",
        {"arm": [3, 1, 2, 3], "y2": Y},
        corner,
    ),
    "deterministic recurrence": (
        "r ~ dnorm(0, 1); for (t in 2:4) { l[t] <- l[t-1] + r * l[t-1] * (1 - l[t-1] / 3) }; l[1] <- 0.5;"
        "for (t in 1:4) { y3[t] ~ dnorm(l[t], 1) }",
        {"y3": Y},
        recurrence,
    ),
    "two recurrences in parallel lanes": (
        "g ~ dnorm(0, 1); for (i in 1:2) { s[i, 1] <- 1; y4[i] ~ dnorm(s[i, 3], 1);"
        "for (t in 2:3) { s[i, t] <- s[i, t-1] - e[i, t]; e[i, t] <- g * i * s[i, t-1] } }",
        {"y4": [1, 2]},
        coupled,
    ),
    "random walk": (
        "x[1] ~ dnorm(0, 1); for (t in 2:4) { x[t] ~ dnorm(x[t-1], 4) }; for (t in 1:4) { y5[t] ~ dnorm(x[t], 1) }",
        {"y5": Y},
        lambda p: normal(p["x_free"]) + normal(np.diff(np.r_[p["x_free"], p["x_free_2"]]), 0, 0.5).sum() + normal(Y, np.r_[p["x_free"], p["x_free_2"]]).sum(),
    ),
    "ragged sums and products": (
        "for (i in 1:4) { b[i] ~ dnorm(0, 1); y6[i] ~ dnorm(sum(b[1:i]) + sum(i * b[from[i]:to[i]]) + prod(b[1:(i-1)]), 1) }",
        {"from": [1, 3, 2, 1], "to": [1, 2, 4, 2], "y6": Y},
        sums,
    ),
    "stick breaking": (
        "st[1] <- v[1]; for (j in 2:4) { st[j] <- v[j] * (1 - sum(st[1:(j-1)])) };"
        "for (j in 1:4) { v[j] ~ dbeta(1, 2); y7[j] ~ dnorm(st[j], 1) }",
        {"y7": Y},
        sticks,
    ),
    "mixture with a known label": (
        "w[1:2] ~ ddirch(counts[]); for (k in 1:2) { c[k] ~ dnorm(0, 1) };"
        "for (i in 1:4) { T[i] ~ dcat(w[]); mu[i] <- c[T[i]]; y8[i] ~ dnorm(mu[i], 1) }",
        {"counts": [2, 3], "T": [NA, 2, NA, NA], "y8": Y},
        mixture,
    ),
    "two latent states for each of unequal groups": (
        "q ~ dnorm(0, 1); for (j in 1:3) { z[j] ~ dbern(0.3); zz[j] ~ dbern(0.5) };"
        "for (i in 1:6) { logit(pr[i]) <- q * z[id[i]] + zz[id[i]]; y9[i] ~ dbern(pr[i]) }",
        {"id": [1, 3, 1, 2, 1, 3], "y9": [1, 1, 0, 0, 1, 1]},
        latent_class,
    ),
    "coupled indicators": (
        "for (k in 1:2) { on[k] ~ dbern(0.3); d[k] ~ dnorm(0, 1); used[k] <- on[k] * d[k] };"
        "for (i in 1:4) { y10[i] ~ dnorm(inprod(X[i, ], used[]), 1) }",
        {"X": X, "y10": Y},
        selection,
    ),
    "zero inflation": (
        "h ~ dexp(1); for (i in 1:3) { risk[i] ~ dbern(0.6); y11[i] ~ dpois(h * risk[i]) }",
        {"y11": [0, 3, 0]},
        inflated,
    ),
    "correlated effects": (
        "W[1:2, 1:2] ~ dwish(R[, ], 3); V <- inverse(W);"
        "for (i in 1:4) { u[i, 1:2] ~ dmnorm(centre, W); y12[i] ~ dnorm(X[i, ] %*% u[i, ] + V[1, 2], 1) }",
        {"R": [[2, 0.5], [0.5, 1]], "centre": [1, 2], "X": X, "y12": Y},
        growth,
    ),
    "order constraint": (
        "o[1] ~ dunif(0, 5); for (k in 2:3) { o[k] ~ dunif(o[k-1], 5) }; for (k in 1:3) { y13[k] ~ dnorm(o[k], 1) }",
        {"y13": Y[:3]},
        ordered,
    ),
    "vectors of unequal length": (
        "for (k in 1:3) { f[k] ~ dgamma(2, 1) }; y15 ~ dnorm(ranked(f[], 2), 1);"
        "for (i in 1:2) { y14[i, 1:cells[i]] ~ dmulti(f[1:cells[i]], trials[i]) }",
        {"cells": [2, 3], "trials": [3, 4], "y14": [[1, 2, NA], [0, 3, 1]], "y15": 1},
        tables,
    ),
    "three axes": (
        "for (i in 1:2) { for (j in 1:2) { for (k in 1:2) { z3[i, j, k] ~ dnorm(0, 1) } } };"
        "for (j in 1:2) { for (i in 1:3) { y16[i, j] ~ dnorm(z3[pick[i], j, 2] * sum(z3[, , 1]), 1) } }",
        {"pick": [2, 1, 2], "y16": np.arange(6).reshape(3, 2)},
        cube,
    ),
    "missing covariate": (
        "slope ~ dnorm(0, 1); for (i in 1:4) { cov[i] ~ dnorm(0, 1); y17[i] ~ dnorm(slope * cov[i], 1) }",
        {"cov": [1, NA, 2, NA], "y17": [0.3, -1.2, 0.8, NA]},
        lambda p: normal([p["slope"], 1, 2, *p["cov_free"]]).sum() + normal(Y[:3], p["slope"] * np.r_[1, p["cov_free"], 2]).sum(),
    ),
}  # fmt: skip


def check(names, backend):
    programs, datas, truths = zip(*(STRUCTURES[name] for name in names), strict=True)
    plan = plan_of("; ".join(programs), {key: value for data in datas for key, value in data.items()})
    points = run(plan.program, free=scattered(plan.program, 3, np.random.default_rng(0))).variables
    expected = [
        sum(truth({name: values[row] for name, values in points.items()}) for truth in truths) for row in range(3)
    ]
    np.testing.assert_allclose(log_density(plan, points, backend), expected, rtol=1e-10)
    return plan


@pytest.mark.parametrize("name", STRUCTURES)
def test_the_evaluator_and_its_gradient(name):
    program = check([name], "evaluator").program
    free = scattered(program, 1, np.random.default_rng(1))
    steps = 1e-6 * np.eye(free.shape[1])
    differences = (LogDensity(program).values(free + steps) - LogDensity(program).values(free - steps)) / 2e-6
    np.testing.assert_allclose(value_and_gradient(program, free)[1][0], differences, rtol=1e-5, atol=1e-6)


def test_the_samplers(sampler):
    check(STRUCTURES, sampler)
