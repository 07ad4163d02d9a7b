"""Simulated data for each program in readers/programs.

Each function gives the data, the nodes to compare, and any initial values that JAGS needs. bayesbio gets none.
"""

import numpy as np
from scipy.special import expit

NA = np.nan
STUDIES = {}


def study(nodes):
    def register(simulate):
        STUDIES[simulate.__name__] = simulate, nodes.split()
        return simulate

    return register


def coin(rng, p, size=None):
    return rng.binomial(1, p, size)


def with_gaps(values, *where):
    values = np.array(values, float)
    values[where] = NA
    return values


@study("mu tau theta theta.new benefit")
def meta_normal(rng):
    v = rng.uniform(0.02, 0.2, 12)
    return {"K": 12, "v": v, "y": rng.normal(-0.3, np.sqrt(v + 0.06))}, {}


@study("d sigma delta")
def meta_binomial(rng):
    base, n = rng.normal(-2, 0.5, 15), rng.integers(80, 600, 15)
    arms = {"rc": rng.binomial(n, expit(base)), "rt": rng.binomial(n, expit(base + rng.normal(-0.3, 0.15, 15)))}
    return {"K": 15, "nc": n, "nt": n} | arms, {}


@study("d sd place")
def network_meta(rng):
    t = np.array([[1, 2, NA], [1, 3, NA], [2, 3, NA], [1, 4, NA], [1, 3, 4], [2, 3, 4]] * 3)
    effects = np.array([0, 0, 0.4, 0.7, 1])[np.nan_to_num(t).astype(int)] + rng.normal(0, 0.35, t.shape)
    r = rng.binomial(150, expit(rng.normal(-1.5, 0.4, (18, 1)) + effects)) + 0 * t
    return {"S": 18, "arms": (t > 0).sum(axis=1), "t": t, "r": r, "n": 150 + 0 * t}, {}


def _growth(rng, correlation):
    age, covariance = np.array([8, 15, 22, 29, 36]), [[110, 5.2 * correlation], [5.2 * correlation, 0.25]]
    b = rng.multivariate_normal([105, 6], covariance, 30)
    return {"N": 30, "T": 5, "age": age, "Y": rng.normal(b[:, :1] + b[:, 1:] * age, 5)}


@study("centre tau rho")
def growth_wishart(rng):
    return _growth(rng, 0.4) | {"zero": [0, 0], "vague": 1e-6 * np.eye(2), "R": np.diag([200, 0.2])}, {}


@study("alpha.c beta.c beta.tau tau alpha")
def growth_independent(rng):
    data = _growth(rng, 0)
    return data | {"Y": with_gaps(data["Y"], np.s_[20:], 4)}, {"alpha.c": 100, "beta.c": 6, "tau": 0.03}


@study("a b.age b.treat sigma.u sigma.e")
def poisson_mixed(rng):
    age, treat = rng.normal(30, 6, 40), np.arange(40) % 2
    eta = (1 + 0.02 * age - 0.4 * treat + rng.normal(0, 0.6, 40))[:, None] + rng.normal(0, 0.4, (40, 4))
    return {"N": 40, "age": age, "treat": treat, "y": rng.poisson(np.exp(eta))}, {}


@study("beta sigma")
def logistic_mixed(rng):
    centre, x = np.r_[1:16, rng.integers(1, 16, 285)], np.c_[np.ones(300), rng.normal(60, 8, 300), coin(rng, 0.5, 300)]
    y = coin(rng, expit(x @ [-3, 0.05, 0.6] + rng.normal(0, 0.7, 15)[centre - 1]))
    return {"N": 300, "C": 15, "centre": centre, "X": x, "y": y}, {}


@study("shape scale rate")
def poisson_gamma(rng):
    time = rng.uniform(1, 60, 12)
    return {"N": 12, "time": time, "events": rng.poisson(time * rng.gamma(0.8, 1, 12))}, {}


@study("m size worst p")
def beta_binomial(rng):
    n = rng.integers(40, 600, 12)
    return {"N": 12, "n": n, "r": rng.binomial(n, rng.beta(4, 46, 12))}, {}


def _censored(t, limit):
    data = {"t": np.where(t > limit, NA, t), "censored": (t > limit).astype(int), "limit": limit}
    return data, {"t": np.where(t > limit, limit + 1, NA), "shape": 1}


@study("b0 b.age hazard.ratio shape")
def weibull_survival(rng):
    age, treat = rng.normal(5, 8, 80), np.arange(80) % 2
    t = (rng.exponential(size=80) / np.exp(-4 + 0.03 * age - 0.6 * treat)) ** (1 / 1.4)
    data, inits = _censored(t, rng.uniform(15, 40, 80))
    return data | {"N": 80, "age": age, "treat": treat}, inits


@study("b0 b1 shape sigma")
def weibull_frailty(rng):
    treat = np.arange(50) % 2
    t = (rng.exponential(size=(50, 2)) / np.exp(-2 - 0.7 * treat + rng.normal(0, 0.7, 50))[:, None]) ** (1 / 1.2)
    data, inits = _censored(t, 15)
    return data | {"N": 50, "treat": treat}, inits


@study("beta survival")
def cox_counting(rng):
    z = np.arange(40) % 2 - 0.5
    time, died = np.ceil(rng.exponential(8 / np.exp(z))), coin(rng, 0.8, 40)
    cut = np.r_[np.unique(time[died == 1]), time.max() + 1]
    return {"N": 40, "J": len(cut) - 1, "time": time, "died": died, "z": z, "cut": cut}, {}


@study("m b tau")
def interval_censored(rng):
    girl, visits = np.arange(80) % 2, rng.uniform(6.5, 7.5, (80, 1)) + np.arange(4)
    age = rng.lognormal(2.1 - 0.05 * girl, 0.12)
    data = {"N": 80, "girl": girl, "visits": visits, "interval": (age[:, None] > visits).sum(axis=1)}
    return data, {"age": age}


@study("cut beta")
def ordinal(rng):
    x = rng.normal(size=120)
    return {"N": 120, "x": x, "y": 1 + np.digitize(0.8 * x + rng.logistic(size=120), [-1, 0.3, 1.5])}, {
        "cut": [-1, 0, 1]
    }


@study("a b")
def multinomial_logit(rng):
    weights = np.exp([0, 0.5, -1] + np.arange(6)[:, None] * [0, -0.2, 0.4])
    counts = rng.multinomial(40, weights / weights.sum(axis=1, keepdims=True))
    return {"G": 6, "dose": np.arange(6), "n": [40] * 6, "counts": counts}, {}


@study("centre share tau")
def normal_mixture(rng):
    y = np.sort(rng.normal(530 + 14 * coin(rng, 0.4, 100), 3.5))
    group = with_gaps(np.r_[np.ones(99), 2], np.s_[1:-1])
    return {"N": 100, "y": y, "group": group, "prior": [1, 1]}, {"centre": [530, NA], "gap": 12, "tau": 0.1}


@study("prevalence se sp cases")
def latent_class(rng):
    ill = coin(rng, 0.3, (300, 1))
    return {"N": 300, "result": coin(rng, np.where(ill, [0.85, 0.75, 0.9], [0.1, 0.05, 0.2]))}, {}


@study("b0 b1 q share")
def misclassified_exposure(rng):
    exposed = coin(rng, 0.4, 400)
    data = {"reported": coin(rng, np.where(exposed, 0.8, 0.2)), "case": coin(rng, expit(exposed - 1))}
    return data | {"N": 400, "exposed": with_gaps(exposed, np.s_[150:])}, {}


@study("b0 b1 mu tau.x tau.w")
def measurement_error(rng):
    x = rng.normal(5, 1.2, 120)
    return {"N": 120, "w": rng.normal(x[:, None], 0.7, (120, 2)), "y": coin(rng, expit(0.8 * x - 4))}, {}


@study("b0 b1 mu tau")
def missing_covariate(rng):
    x = rng.normal(26, 4, 60)
    y = 0.8 + 0.04 * x + 0.2 * rng.standard_t(4, 60)
    return {"N": 60, "x": with_gaps(x, np.s_[:10]), "y": with_gaps(y, np.s_[7:14])}, {"mu": 26}


@study("b k")
def change_point(rng):
    return {"N": 100, "count": rng.poisson(np.where(np.arange(100) < 40, 3.2, 1))}, {}


@study("knot level slope tau")
def broken_stick(rng):
    x = np.linspace(0, 10, 50)
    return {"N": 50, "x": x, "y": rng.normal(2 - 0.2 * x - 0.8 * np.maximum(x - 5, 0), 0.25)}, {"knot": 5}


@study("limit gain ratio tau")
def nonlinear_growth(rng):
    age = np.linspace(1, 30, 30)
    return {"N": 30, "age": age, "len": rng.normal(2.65 - 0.97 * 0.85**age, 0.07)}, {"limit": 2, "gain": 1}


@study("mu rho tau y")
def autoregressive(rng):
    y = [0.0]
    for shock in rng.normal(size=79):
        y.append(0.5 * y[-1] + shock)
    return {"N": 80, "y": with_gaps(np.add(y, 3), [10, 11, 40, 77, 78, 79])}, {}


@study("sigma level")
def random_walk_smoothing(rng):
    years = rng.uniform(2000, 5000, 20)
    return {"N": 20, "years": years, "deaths": rng.poisson(years * np.exp(rng.normal(0, 0.25, 20).cumsum() - 5))}, {}


@study("psi b0 b1")
def zero_inflated(rng):
    x = rng.normal(size=120)
    y = coin(rng, 0.7, 120) * rng.poisson(np.exp(1 + 0.4 * x))
    return {"N": 120, "x": x, "y": y}, {"susceptible": np.ones(120)}


@study("a b ld50")
def dose_response(rng):
    dose = np.linspace(1.69, 1.88, 8)
    killed = rng.binomial(60, -np.expm1(-np.exp(22 * dose - 39.6)))
    return {"N": 8, "dose": dose, "n": [60] * 8, "killed": killed}, {"centre": 0, "b": 10}


@study("m s")
def zeros_trick(rng):
    return {"N": 50, "y": np.exp(rng.gumbel(2, 0.5, 50))}, {"m": 2, "s": 1}


@study("start r capacity tau")
def population_recurrence(rng):
    size = [10.0]
    for _ in range(24):
        size.append(size[-1] * (1 + 0.4 * (1 - size[-1] / 400)))
    return {"N": 25, "seen": rng.lognormal(np.log(size), 0.1)}, {}
