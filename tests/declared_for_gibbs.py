"""Small models, with the family of each parameter's full conditional."""

import numpy as np

import bayesbio as bb

GROUPS = {"y": [1.2, 0.4, 2.5, 3.1, 2.2, -0.3], "g": [1, 1, 2, 2, 3, 3], "x": [0.5, -1, 2, 1, 0, -2]}
PAIRS = {"Y": np.array([[1, 2], [0.5, 0.1], [2, 2.5], [-1, 0.3], [0.2, 1.1]]), "R": np.eye(2), "zero": [0, 0]}

MODELS = {
    "random intercepts": (
        """for (i in 1:6) { y[i] ~ dnorm(m[i], tau); m[i] <- b[g[i]] + slope * x[i] }
        for (j in 1:3) { b[j] ~ dnorm(mu, 1 / v) }
        mu ~ dnorm(1, 0.5); slope ~ dnorm(0, 1); tau ~ dgamma(3, 2); v <- 1 / w; w ~ dgamma(4, 3)""",
        GROUPS,
        {"b": "Normal", "mu": "Normal", "slope": "Normal", "tau": "Gamma", "w": "Gamma"},
    ),
    "coefficients in one array": (
        """for (i in 1:6) { y[i] ~ dnorm(b[1] + b[2] * x[i], 1 / (s * s)) }
        for (j in 1:2) { b[j] ~ dnorm(0, 0.1) }
        s ~ dunif(0.5, 3)""",
        {name: GROUPS[name] for name in "yx"},
        {"b": "MultivariateNormal", "s": None},
    ),
    "pumps": (
        """for (i in 1:3) { y[i] ~ dpois(rate[i] * t[i]); rate[i] ~ dgamma(a, b) }
        a ~ dexp(1); b ~ dgamma(2, 1)""",
        {"y": [5, 0, 14], "t": [9.4, 1.5, 6]},
        {"rate": "Gamma", "a": None, "b": "Gamma"},
    ),
    "mixture": (
        """for (i in 1:6) { z[i] ~ dcat(p[]); y[i] ~ dnorm(m[z[i]], 2) }
        m[1] ~ dnorm(0, 4); m[2] ~ dnorm(2.5, 4); p[1:2] ~ ddirch(a[])""",
        {"y": GROUPS["y"], "a": [2, 3]},
        {"z": None, "m_free": None, "m_free_2": None, "p": "Dirichlet"},
    ),
    "classes": (
        """for (i in 1:6) { z[i] ~ dbern(p); y[i] ~ dnorm(m[z[i] + 1], 2) }
        for (j in 1:2) { m[j] ~ dnorm(2 * j - 2, 4) }
        p ~ dbeta(2, 3)""",
        {"y": GROUPS["y"]},
        {"z": None, "m": "Normal", "p": "Beta"},
    ),
    "precision matrix": (
        """for (i in 1:5) { Y[i, 1:2] ~ dmnorm(mu[], P[,]) }
        mu[1:2] ~ dmnorm(zero[], R[,]); P[1:2, 1:2] ~ dwish(R[,], 4)""",
        PAIRS,
        {"mu": "MultivariateNormal", "P": "Wishart"},
    ),
    "random slopes": (
        """for (i in 1:6) { y[i] ~ dnorm(b[g[i], 1] + b[g[i], 2] * x[i], 2) }
        for (j in 1:3) { b[j, 1:2] ~ dmnorm(zero[], R[,]) }""",
        GROUPS | {"R": np.array([[1, 0.3], [0.3, 2]]), "zero": [0, 0]},
        {"b": "MultivariateNormal"},
    ),
    "random walk": (
        """s[1] ~ dnorm(0, 1)
        for (i in 2:6) { s[i] ~ dnorm(s[i - 1], 2) }
        for (i in 1:6) { n[i] ~ dpois(exp(s[i])) }""",
        {"n": [1, 0, 3, 5, 4, 9]},
        {"s_free": None, "s_free_2": None},
    ),
    "censored": (
        "rate ~ dgamma(2, 1); y ~ dexp(rate); t ~ dexp(rate) C(3,)",
        {"y": 1, "t": np.nan},
        {"rate": "Gamma"},
    ),
    "truncated": ("rate ~ dgamma(2, 1); y ~ dexp(rate) T(3,)", {"y": 4}, {"rate": "Gamma"}),
    "bound": ("top ~ dgamma(6, 2); y ~ dunif(0, top)", {"y": 2}, {"top": None}),
    "restricted support": ("t ~ dbeta(2, 2); y ~ dnorm(0, t)", {"y": 10}, {"t": None}),
    "scaled probability": ("p ~ dbeta(2, 2); y ~ dbin(p / 2, 9)", {"y": 2}, {"p": None}),
}


def declared(name):
    text, data, _ = MODELS[name]
    return bb.parse_bugs(f"model {{ {text} }}"), data
