"""Small posteriors with several modes, necks or plateaus, each with probabilities found by quadrature.

The data are simulated. The references use NumPy and SciPy alone: coefficients that enter linearly are integrated in
closed form, and the rest on a grid.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit, gammaln, log_expit, logsumexp


class Hard(NamedTuple):
    program: str
    data: dict
    reference: dict | None  # the probability of each condition; None if the posterior is improper


HARD = {}


def hard(**variants):
    def register(make):
        for name, arguments in variants.items():
            HARD[name.replace("_", "-")] = lambda arguments=arguments: make(np.random.default_rng(0), *arguments)
        return make

    return register


def axis(low, high, count):
    """Midpoints, so that a round number falls between two of them."""
    return low + (np.arange(count) + 0.5) * (high - low) / count


def grid(*axes):
    return np.meshgrid(*axes, indexing="ij", sparse=True)


def shares(log_density, conditions):
    weights = np.exp(log_density - logsumexp(log_density))
    return {text: float((weights * holds).sum()) for text, holds in conditions.items()}


def log_gamma(log_value, shape=0.001, rate=0.001):
    """The density of the log of a gamma variable."""
    return shape * log_value - rate * np.exp(log_value)


def linear(y, design, variance, prior_variance):
    """The log density of y with the normal coefficients integrated out. `variance` has an axis for the rows."""
    weights = 1 / variance * np.ones(len(y))
    precision = (
        design.mT @ (weights[..., None] * design) + np.eye(design.shape[-1]) / np.asarray(prior_variance)[..., None]
    )
    score = design.mT @ (weights * y)[..., None]
    explained = (score * np.linalg.solve(precision, score)).sum(axis=(-1, -2))
    log_prior_variance = np.log(prior_variance * np.ones(design.shape[-1])).sum(axis=-1)
    logdets = np.log(weights).sum(axis=-1) - np.linalg.slogdet(precision)[1] - log_prior_variance
    return (logdets - (weights * y**2).sum(axis=-1) + explained) / 2


LOG_TAU = axis(-12, 8, 200)
VAGUE_TAU = "tau ~ dgamma(0.001, 0.001)"


def regression(y, design, prior_variance):
    """The log marginal likelihood, with a vague gamma prior on the precision."""
    return logsumexp(linear(y, design, np.exp(-LOG_TAU)[:, None], prior_variance) + log_gamma(LOG_TAU))


@hard(
    indicator=(1, 0.45, 1e6),
    indicator_narrow_prior=(1, 0.3, 100),
    three_indicators=(3, 0.45, 1e6),
    four_indicators=(4, 0.35, 1e3),
)
def indicators(rng, count, slope, variance):
    x = rng.normal(size=(100, count))
    y = x[:, : (count + 1) // 2].sum(axis=1) * slope + rng.normal(size=100)
    states = np.array(list(itertools.product((0, 1), repeat=count)))
    logs = np.array([regression(y, np.c_[np.ones(100), x * g], variance) for g in states])
    program = f"""a ~ dnorm(0, {1 / variance}); {VAGUE_TAU}
        for (j in 1:{count}) {{ g[j] ~ dbern(0.5); b[j] ~ dnorm(0, {1 / variance}); gb[j] <- g[j] * b[j] }}
        for (i in 1:100) {{ y[i] ~ dnorm(a + inprod(gb, x[i, ]), tau) }}"""
    return Hard(program, {"x": x, "y": y}, shares(logs, {f"g[{j + 1}] == 1": states[:, j] for j in range(count)}))


@hard(spike_and_slab=(1e-4, 0.35), thin_spike=(1e-8, 0.45))
def spike(rng, variance, slope):
    design = np.c_[np.ones(80), rng.normal(size=(80, 2))]
    y = design @ [1, slope, 1] + rng.normal(size=80)
    logs = np.array([regression(y, design, np.array([1e4, each, 1e4])) for each in (variance, 100)])
    program = f"""a ~ dnorm(0, 1.0E-4); c ~ dnorm(0, 1.0E-4); {VAGUE_TAU}
        g ~ dbern(0.5); b ~ dnorm(0, (1 - g) * {1 / variance} + g * 0.01)
        for (i in 1:80) {{ y[i] ~ dnorm(a + b * x[i] + c * z[i], tau) }}"""
    return Hard(program, {"x": design[:, 1], "z": design[:, 2], "y": y}, shares(logs, {"g == 1": np.arange(2)}))


@hard(logistic_indicator=())
def logistic_indicator(rng):
    x = rng.normal(size=120)
    y = rng.binomial(1, expit(0.75 * x))
    a, b = grid(axis(-2, 2, 120), axis(-1, 3, 120))
    eta, signs = a[..., None] + b[..., None] * x, 2 * y - 1
    present = logsumexp(log_expit(signs * eta).sum(axis=-1) + stats.norm(0, 100).logpdf(b)) + np.log(4 / 120)
    absent = logsumexp(log_expit(signs * a).sum(axis=-1))
    program = """a ~ dnorm(0, 1.0E-4); b ~ dnorm(0, 1.0E-4); g ~ dbern(0.5)
        for (i in 1:120) { y[i] ~ dbern(ilogit(a + g * b * x[i])) }"""
    return Hard(program, {"x": x, "y": y}, shares(np.array([absent, present]), {"g == 1": np.arange(2)}))


@hard(choice_of_covariate=())
def choice(rng):
    common = rng.normal(size=60)
    x = (common[:, None] + 0.15 * rng.normal(size=(60, 3))) * [1, -1, 20]
    y = common + 0.7 * rng.normal(size=60)
    logs = np.array([regression(y, np.c_[np.ones(60), column], 1e4) for column in x.T])
    program = f"""a ~ dnorm(0, 1.0E-4); b ~ dnorm(0, 1.0E-4); {VAGUE_TAU}; m ~ dcat(p)
        for (i in 1:60) {{ y[i] ~ dnorm(a + b * x[i, m], tau) }}"""
    conditions = {f"m == {m + 1}": np.arange(3) == m for m in range(3)}
    return Hard(program, {"x": x, "y": y, "p": [1 / 3] * 3}, shares(logs, conditions))


@hard(broken_stick=(12, 2.0, 0.4), faint_broken_stick=(25, 0.2, 1.0), distant_broken_stick=(8, 30.0, 8.0))
def broken_stick(rng, count, change, sd):
    t = np.arange(1.0, count + 1)
    y = 1 + 0.5 * t + change * np.maximum(t - count // 2 - 0.35, 0) + sd * rng.normal(size=count)
    logs = np.array([regression(y, np.c_[t**0, t, np.maximum(t - k, 0)], 1e6) for k in t])
    program = f"""for (j in 1:3) {{ b[j] ~ dnorm(0, 1.0E-6) }}; {VAGUE_TAU}; k ~ dcat(p)
        for (i in 1:{count}) {{ y[i] ~ dnorm(b[1] + b[2] * i + b[3] * (i - k) * step(i - k), tau) }}"""
    conditions = {f"k == {k:g}": t == k for k in (*t[np.argsort(-logs)[:3]], count)}
    return Hard(program, {"y": y, "p": t**0 / count}, shares(logs, conditions))


@hard(two_shifts=())
def shifts(rng):
    t = np.arange(1, 61)
    y = 4.0 * ((t > 20) & (t <= 40)) + 0.3 * rng.normal(size=60)
    logs = np.array([regression(y, np.c_[t**0, t > k, t % 2], 1e4) for k in t])
    program = f"""for (j in 1:3) {{ b[j] ~ dnorm(0, 1.0E-4) }}; {VAGUE_TAU}; k ~ dcat(p)
        for (i in 1:60) {{ y[i] ~ dnorm(b[1] + b[2] * (i > k) + b[3] * odd[i], tau) }}"""
    return Hard(program, {"y": y, "odd": t % 2, "p": t**0 / 60}, shares(logs, {"k < 30": t < 30, "k == 20": t == 20}))


@hard(flip_flop=(0.0, 0.1), uneven_flip_flop=(1.0, 0.5))
def flip_flop(rng, prior_mean, precision):
    t = np.array([0.25, 0.5, 1, 2, 3, 5, 7, 9, 12, 24])
    y = 10 * 1.2 / 1.1 * (np.exp(-0.1 * t) - np.exp(-1.2 * t)) + 0.4 * rng.normal(size=10)
    lka, lke, log_tau = grid(axis(-4, 2, 150), axis(-4, 2, 150) + 1e-6, axis(-3, 5, 40))
    ka, ke = np.exp(lka)[..., None], np.exp(lke)[..., None]
    curve = ka / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t))
    logs = linear(y, curve[..., None], np.exp(-log_tau)[..., None], 1e4) + log_gamma(log_tau)
    logs = logs - precision * ((lka - prior_mean) ** 2 + lke**2) / 2
    program = f"""lka ~ dnorm({prior_mean}, {precision}); lke ~ dnorm(0, {precision}); c ~ dnorm(0, 1.0E-4); {VAGUE_TAU}
        ka <- exp(lka); ke <- exp(lke)
        for (i in 1:10) {{ y[i] ~ dnorm(c * ka / (ka - ke) * (exp(-ke * t[i]) - exp(-ka * t[i])), tau) }}"""
    return Hard(program, {"t": t, "y": y}, shares(logs, {"ka > ke": lka > lke}))


@hard(two_exponentials=())
def two_exponentials(rng):
    t = np.geomspace(0.05, 30, 25)
    y = 10 * np.exp(-2 * t) + 4 * np.exp(-0.1 * t) + 0.15 * rng.normal(size=25)
    u, v, log_tau = grid(axis(-3, 1.5, 250), axis(-3, 1.5, 250) + 1e-6, axis(2, 6, 12))
    design = np.stack(np.broadcast_arrays(*(np.exp(-np.exp(k)[..., None] * t) for k in (u, v))), axis=-1)
    logs = linear(y, design, np.exp(-log_tau)[..., None], 1e4) + log_gamma(log_tau) - ((u - 1) ** 2 + v**2) / 8
    program = f"""u ~ dnorm(1, 0.25); v ~ dnorm(0, 0.25); a ~ dnorm(0, 1.0E-4); b ~ dnorm(0, 1.0E-4); {VAGUE_TAU}
        for (i in 1:25) {{ y[i] ~ dnorm(a * exp(-exp(u) * t[i]) + b * exp(-exp(v) * t[i]), tau) }}"""
    return Hard(program, {"t": t, "y": y}, shares(logs, {"u > v": u > v}))


def one_nonlinear(y, design, log_prior, prior_variance=1e4):
    """For each value of one parameter, on which the design depends."""
    log_tau = axis(-6, 8, 70)
    logs = linear(y, design[:, None], np.exp(-log_tau)[:, None], prior_variance) + log_gamma(log_tau)
    return logsumexp(logs, axis=1) + log_prior


@hard(aliased_frequency=(0.0, 6.0), frequency=(0.3, 6.0), wide_frequency=(0.03, 20.0))
def frequency(rng, jitter, highest):
    t = np.arange(24) + jitter * rng.normal(size=24)
    y = 2 + 1.5 * np.sin(1.1 * t + 0.5) + 0.7 * rng.normal(size=24)
    w = axis(0.5, highest, 5500)
    design = np.stack([np.ones((len(w), 24)), np.sin(w[:, None] * t), np.cos(w[:, None] * t)], axis=-1)
    program = f"""w ~ dunif(0.5, {highest}); for (j in 1:3) {{ b[j] ~ dnorm(0, 0.04) }}; {VAGUE_TAU}
        for (i in 1:24) {{ y[i] ~ dnorm(b[1] + b[2] * sin(w * t[i]) + b[3] * cos(w * t[i]), tau) }}"""
    return Hard(program, {"t": t, "y": y}, shares(one_nonlinear(y, design, 0, 25), {"w < 3": w < 3, "w < 9": w < 9}))


@hard(continuous_change_point=())
def hinge(rng):
    t, k = np.linspace(0, 10, 40), axis(0, 10, 4000)
    y = np.maximum(t - 2.5, 0) - np.maximum(t - 7.5, 0) + 0.3 * rng.normal(size=40)
    design = np.stack(np.broadcast_arrays(1.0, t, np.maximum(t - k[:, None], 0)), axis=-1)
    program = f"""k ~ dunif(0, 10); for (j in 1:3) {{ b[j] ~ dnorm(0, 1.0E-4) }}; {VAGUE_TAU}
        for (i in 1:40) {{ y[i] ~ dnorm(b[1] + b[2] * t[i] + b[3] * max(t[i] - k, 0), tau) }}"""
    return Hard(program, {"t": t, "y": y}, shares(one_nonlinear(y, design, 0), {"k < 5": k < 5, "k < 1": k < 1}))


@hard(indicator_in_a_mixed_model=())
def mixed_indicator(rng):
    group, x = np.arange(60) % 12, rng.normal(size=60)
    y = 1 + 0.3 * x + rng.normal(size=12)[group] + rng.normal(size=60)
    s, log_tau = grid(axis(0, 5, 100), axis(-2, 2, 40))
    variances = np.concatenate([np.full((100, 1, 2), 1e6), np.repeat(s[..., None] ** 2, 12, axis=-1)], axis=-1)
    designs = (np.c_[np.ones(60), g * x, np.eye(12)[group]] for g in (0, 1))
    logs = [logsumexp(linear(y, each, np.exp(-log_tau)[..., None], variances) + log_gamma(log_tau)) for each in designs]
    program = f"""a ~ dnorm(0, 1.0E-6); b ~ dnorm(0, 1.0E-6); g ~ dbern(0.5); s ~ dunif(0, 5); {VAGUE_TAU}
        for (j in 1:12) {{ u[j] ~ dnorm(0, 1 / (s * s)) }}
        for (i in 1:60) {{ y[i] ~ dnorm(a + g * b * x[i] + u[group[i]], tau) }}"""
    return Hard(program, {"x": x, "y": y, "group": group + 1}, shares(np.array(logs), {"g == 1": np.arange(2)}))


@hard(two_peaks_one_fitted=())
def peak(rng):
    t = np.linspace(1000, 1100, 60)
    y = 3.55 * np.exp(-((t - 1020) ** 2) / 18) + 3.1 * np.exp(-((t - 1075) ** 2) / 18) + 0.3 * rng.normal(size=60)
    m = axis(1000, 1100, 2000)
    design = np.stack([np.ones((2000, 60)), np.exp(-((t - m[:, None]) ** 2) / 18)], axis=-1)
    program = f"""m ~ dunif(1000, 1100); a ~ dnorm(0, 1.0E-4); b ~ dnorm(0, 1.0E-4); {VAGUE_TAU}
        for (i in 1:60) {{ y[i] ~ dnorm(a + b * exp(-pow(t[i] - m, 2) / 18), tau) }}"""
    return Hard(program, {"t": t, "y": y}, shares(one_nonlinear(y, design, 0), {"m < 1050": m < 1050}))


@hard(emax_plateau=(0.9,), clear_emax=(0.55,))
def emax(rng, sd):
    dose = np.repeat([0, 1, 3, 10, 30], 6)
    y = 1 + 3 * dose / (dose + 1) + sd * rng.normal(size=30)
    u = axis(-50, 50, 2000)
    design = np.stack([np.ones((2000, 30)), dose / (dose + np.exp(u)[:, None])], axis=-1)
    program = f"""u ~ dnorm(0, 0.01); a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); {VAGUE_TAU}
        for (i in 1:30) {{ y[i] ~ dnorm(a + b * dose[i] / (dose[i] + exp(u)), tau) }}"""
    logs = one_nonlinear(y, design, -(u**2) / 200, 100)
    return Hard(program, {"dose": dose, "y": y}, shares(logs, {"u < -4": u < -4, "u < 0": u < 0}))


@hard(square=(0.5,), lopsided_square=(3.0,))
def square(rng, prior_mean):
    x = rng.normal(size=(40, 2))
    y = 1 + 4 * x[:, 0] + x[:, 1] + rng.normal(size=40)
    r = axis(-3, 3, 1200)
    logs = np.array([regression(y - each**2 * x[:, 0], np.c_[np.ones(40), x[:, 1]], 1e4) for each in r])
    program = f"""r ~ dnorm({prior_mean}, 0.25); a ~ dnorm(0, 1.0E-4); b ~ dnorm(0, 1.0E-4); {VAGUE_TAU}
        for (i in 1:40) {{ y[i] ~ dnorm(a + r * r * x[i, 1] + b * x[i, 2], tau) }}"""
    return Hard(program, {"x": x, "y": y}, shares(logs - (r - prior_mean) ** 2 / 8, {"r < 0": r < 0}))


@hard(product=())
def product(rng):
    x = rng.normal(size=40)
    y = 1 + 3 * x + rng.normal(size=40)
    r = axis(-6, 6, 1200)
    design = np.stack([np.ones((1200, 40)), r[:, None] * x], axis=-1)
    program = f"""r ~ dnorm(0.3, 1); a ~ dnorm(0, 1); b ~ dnorm(0, 1); {VAGUE_TAU}
        for (i in 1:40) {{ y[i] ~ dnorm(a + r * b * x[i], tau) }}"""
    logs = one_nonlinear(y, design, -((r - 0.3) ** 2) / 2, 1)
    return Hard(program, {"x": x, "y": y}, shares(logs, {"r < 0": r < 0, "r > 2": r > 2}))


@hard(prior_in_conflict=())
def conflict(rng):
    design = np.c_[np.ones(8), rng.normal(size=(8, 2))]
    y = 8.2 + 0.02 * rng.normal(size=8)
    log_tau = axis(-10, 12, 440)
    logs = linear(y, design, np.exp(-log_tau)[:, None], 1) + log_gamma(log_tau)
    program = f"""for (j in 1:3) {{ b[j] ~ dnorm(0, 1) }}; {VAGUE_TAU}
        for (i in 1:8) {{ y[i] ~ dnorm(inprod(b, X[i, ]), tau) }}"""
    return Hard(program, {"X": design, "y": y}, shares(logs, {"tau < 1": log_tau < 0}))


@hard(cauchy_clusters=())
def cauchy(rng):
    y = np.r_[-40 + rng.normal(size=3), 25 + rng.normal(size=3), 90 + rng.normal(size=3)]
    m = axis(-100, 150, 10_000)
    program = "m ~ dnorm(0, 1.0E-4); for (i in 1:9) { y[i] ~ dt(m, 1, 1) }"
    logs = stats.cauchy(m[:, None]).logpdf(y).sum(axis=1) - m**2 / 2e4
    return Hard(program, {"y": y}, shares(logs, {"m < 0": m < 0, "m > 60": m > 60}))


@hard(mixture=(2, 0.0), uneven_mixture=(2, 1.0), three_components=(3, 0.3))
def mixture(rng, count, prior_shift):
    y = np.concatenate([100 + 6 * k + rng.normal(size=12) for k in range(count)])
    means = grid(*[axis(98, 96 + 6 * count + 2, 30 * count)] * count)
    centres = 103 + prior_shift * np.arange(count)
    logs = sum(np.log(sum(np.exp(-((value - mean) ** 2) / 2) for mean in means)) for value in y)
    logs = logs - sum((mean - centre) ** 2 / 50 for mean, centre in zip(means, centres, strict=True))
    program = f"""for (k in 1:{count}) {{ mu[k] ~ dnorm(centre[k], 0.04) }}
        for (i in 1:{len(y)}) {{ z[i] ~ dcat(p); y[i] ~ dnorm(mu[z[i]], 1) }}"""
    conditions = {"mu[1] < 103": means[0] < 103, "mu[2] < 103": means[1] < 103}
    return Hard(program, {"y": y, "centre": centres, "p": [1 / count] * count}, shares(logs, conditions))


@hard(
    meta_regression=(12, 4, 100.0, 1.3),
    small_meta_regression=(10, 3, 3.0, 1.0),
    meta_regression_in_grams=(20, 3, 3000.0, 0.9),
    meta_analysis=(8, 1, 10.0, 1.5),
)
def meta_regression(rng, studies, columns, se, heterogeneity):
    design = np.c_[np.ones(studies), rng.normal(size=(studies, columns - 1))]
    errors = rng.normal(size=studies)
    errors -= design @ np.linalg.lstsq(design, errors)[0]
    y = se * np.hypot(1, heterogeneity) * errors * np.sqrt(studies) / np.linalg.norm(errors)
    log_tau = axis(-30, 12, 8400)
    logs = linear(y, design, se**2 + np.exp(-log_tau)[:, None], 1e10) + log_gamma(log_tau)
    program = f"""for (k in 1:{columns}) {{ b[k] ~ dnorm(0, 1.0E-10) }}; {VAGUE_TAU}; s <- 1 / sqrt(tau)
        for (j in 1:{studies}) {{ t[j] ~ dnorm(inprod(b, X[j, ]), tau); y[j] ~ dnorm(t[j], {se**-2}) }}"""
    conditions = {f"s < {se * share:g}": np.exp(-log_tau / 2) < se * share for share in (0.2, 1)}
    return Hard(program, {"X": design, "y": y}, shares(logs, conditions))


@hard(
    binomial_groups=("binomial", 10, 0.37),
    many_binomial_groups=("binomial", 30, 0.25),
    poisson_groups=("poisson", 12, 0.22),
)
def groups(rng, family, count, sd):
    effects = rng.normal(size=count)
    effects = sd * (effects - effects.mean()) / effects.std()
    y = np.rint(100 * expit(effects) if family == "binomial" else 30 * np.exp(effects)) + rng.integers(-7, 8, count)
    mu, u, z = grid(axis(-1, 1, 80), axis(-12, 2, 140), axis(-6, 6, 400))
    eta = mu + np.exp(u) * z
    terms = (k * eta - (100 * np.logaddexp(0, eta) if family == "binomial" else 30 * np.exp(eta)) for k in y)
    logs = sum(logsumexp(term - z**2 / 2, axis=-1, keepdims=True) for term in terms) - mu**2 / 2
    likelihood = "dbin(ilogit(t[j]), 100)" if family == "binomial" else "dpois(30 * exp(t[j]))"
    program = f"""mu ~ dnorm(0, 1); u ~ dunif(-12, 2)
        for (j in 1:{count}) {{ t[j] ~ dnorm(mu, exp(-2 * u)); y[j] ~ {likelihood} }}"""
    return Hard(program, {"y": y}, shares(logs, {"u < -3": u < -3, "u < -1.5": u < -1.5}))


@hard(two_variances_one_sum=())
def variances(rng):
    y = 3 * rng.normal(size=40)
    first, second = grid(axis(-4, 10, 700), axis(-4, 10, 700))
    variance = np.exp(-first) + np.exp(-second)
    logs = -(39 * np.log(variance) + 40 * y.var() / variance) / 2 + log_gamma(first) + log_gamma(second)
    program = """m ~ dnorm(0, 1.0E-8); a ~ dgamma(0.001, 0.001); b ~ dgamma(0.001, 0.001)
        for (i in 1:40) { t[i] ~ dnorm(m, a); y[i] ~ dnorm(t[i], b) }"""
    limits = (-2, -1, 3, 6)
    return Hard(program, {"y": y}, shares(logs, {f"log(a) < {limit}": first < limit for limit in limits}))


@hard(negative_binomial_plateau=())
def negative_binomial(rng):
    y = rng.negative_binomial(8, 8 / 18, 30)
    u, m = grid(axis(-3, 17, 400), axis(1, 3.5, 200))
    size, mean = np.exp(u)[..., None], np.exp(m)[..., None]
    logs = gammaln(y + size) - gammaln(size) - size * np.log1p(mean / size) + y * np.log(mean / (mean + size))
    program = """u ~ dunif(-3, 17); m ~ dnorm(0, 0.01)
        for (i in 1:30) { y[i] ~ dnegbin(exp(u) / (exp(u) + exp(m)), exp(u)) }"""
    return Hard(program, {"y": y}, shares(logs.sum(axis=-1) - m**2 / 200, {"u > 5": u > 5, "u > 2": u > 2}))


@hard(improper_scale=("normal",), improper_binomial_scale=("binomial",))
def improper_scale(rng, family):
    x, effects = rng.normal(size=(12, 3)), rng.normal(size=12)
    likelihood = "dnorm(t[j], 1)" if family == "normal" else "dbin(ilogit(t[j]), 60)"
    y = 4 * effects if family == "normal" else rng.binomial(60, expit(effects))
    program = f"""for (k in 1:3) {{ b[k] ~ dnorm(0, 0.01) }}; u ~ dflat()
        for (j in 1:12) {{ t[j] ~ dnorm(inprod(b, X[j, ]), exp(-2 * u)); y[j] ~ {likelihood} }}"""
    return Hard(program, {"X": x, "y": y}, None)


@hard(improper_emax=())
def improper_emax(rng):
    program, data, _ = emax(rng, 0.3)
    return Hard(program.replace("u ~ dnorm(0, 0.01)", "u ~ dflat()"), data, None)
