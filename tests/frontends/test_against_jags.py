"""JAGS is the independent reference: for each density and function, and for the posterior of each program."""

import pickle
import re
from hashlib import sha256
from pathlib import Path

import numpy as np
import pyjags
import pytest
from arviz_stats.base import array_stats
from filelock import FileLock
from helpers import log_density, plan_of
from scipy import stats
from simulated_studies import STUDIES

import bayesbio as bb
from bayesbio.frontends.bugs.distributions import DISTRIBUTIONS

PROGRAMS = Path(__file__).with_name("programs")
CONSTANTS = {
    "v": [0.7, -1.2, 2.5],
    "w": [0.2, 0.5, 0.3],
    "counts": [2, 4, 1],
    "M": [[2, 0.3, 0], [0.3, 1, 0.2], [0, 0.2, 3]],
    "W": [[1.5, -0.4, 0.1], [-0.4, 2, 0], [0.1, 0, 0.7]],
}


def jags(program, data, nodes, inits=None, chains=1, draws=1, burn=0):
    """Draws by node: chain, draw, then the node's own axes."""
    masked = [
        {name: np.ma.masked_invalid(np.array(x, float)) for name, x in each.items()} for each in (data, inits or {})
    ]
    starts = [masked[1] | {".RNG.name": "base::Mersenne-Twister", ".RNG.seed": chain + 1} for chain in range(chains)]
    model = pyjags.Model(program, data=masked[0], init=starts, chains=chains, adapt=burn, progress_bar=False)
    model.update(burn)
    result = model.sample(draws, vars=nodes)
    return {name: np.moveaxis(np.ma.filled(values, np.nan), (-1, -2), (0, 1)) for name, values in result.items()}


# name: (a value, the arguments)
DENSITIES = {
    "dnorm": ("0.7", "1.5, 4"),
    "dlnorm": ("0.7", "1.5, 4"),
    "dt": ("0.7", "1.5, 4, 3"),
    "ddexp": ("0.7", "1.5, 4"),
    "dlogis": ("0.7", "1.5, 4"),
    "dunif": ("0.7", "-1.5, 4"),
    "dbeta": ("0.7", "1.5, 4"),
    "dgamma": ("0.7", "1.5, 4"),
    "dchisqr": ("0.7", "3"),
    "dexp": ("0.7", "4"),
    "dweib": ("0.7", "1.5, 4"),
    "dpar": ("4.7", "1.5, 4"),
    "dgen.gamma": ("0.7", "1.5, 4, 0.6"),
    "df": ("0.7", "3, 5"),
    "dscaled.gamma": ("0.7", "1.5, 4"),
    "dbern": ("0", "0.3"),
    "dbin": ("2", "0.3, 9"),
    "dpois": ("2", "3.5"),
    "dnegbin": ("2", "0.3, 4"),
    "dbetabin": ("2", "1.5, 4, 9"),
    "dcat": ("2", "counts"),
    "dmulti": ("counts", "2 * w[], 7"),
    "ddirch": ("w", "counts"),
    "dmnorm": ("v", "w, M"),
    "dmnorm.vcov": ("v", "w, M"),
    "dmt": ("v", "w, M, 5"),
    "dwish": ("W", "M, 5"),
}


def test_every_distribution_is_compared():
    assert {tuple(row) for row in DISTRIBUTIONS.values()} - {tuple(DISTRIBUTIONS[name]) for name in DENSITIES} == {
        ("Flat",),
        ("Geometric", "p"),  # JAGS has neither
    }


@pytest.mark.parametrize("name", DENSITIES)
def test_densities(name):
    pyjags.load_module("mix")
    pyjags.load_module("glm")
    value, arguments = DENSITIES[name]
    data = CONSTANTS | {"x": CONSTANTS.get(value) or float(value)}
    theirs = jags(f"model {{ d <- logdensity.{name[1:]}(x, {arguments}) }}", used_by(arguments, data), ["d"])[
        "d"
    ].item()
    ours = plan_of(f"s ~ dnorm(0, 1); keeps ~ dloglik(0 * s); x ~ {name}({arguments})", data)
    assert log_density(ours, {"s": [0]})[0] - stats.norm.logpdf(0) == pytest.approx(theirs, rel=1e-10)


def used_by(text, data):
    names = {"x", *re.findall(r"\w+", text)}
    return {name: value for name, value in data.items() if name in names}


EXPRESSIONS = """
    -2^2 + 7 / 2 * 3 / 4; 2^-1 + 1 - 2 - 3; (v[1] > 0 && v[2] > 0) || v[3] != 2.5; step(0) + step(v[2])
    equals(v[1], 0.7); ifelse(v[] > 0, w[], 9); round(v[] + 0.01); trunc(v[])
    abs(v[]) * pow(w[], 1.5); logfact(4) + loggam(2.5)
    phi(0.4) + ilogit(0.2) + icloglog(0.7); probit(0.3) + logit(0.2) + cloglog(0.6)
    sin(1) + cos(2) * tan(3) + arctan(2)
    mean(v) + sd(v) + prod(w) + sum(M[, ]); max(v[], 3) + min(w) + max(1, 2); inprod(v[], M[2, ]); logdet(M); inverse(M)
    M %*% W; t(v) %*% M[, ] %*% w; W[1:2, ] * 2 - M[2:3, ]; t(M[1:2, ]); rank(v); order(v); sort(v)
    c(1, v[], w[2:3]); rep(w[], 2)
    v[counts[3]] + length(v); dim(M); v[c(3, 1)]; interp.lin(0.25, sort(w), v)
    pnorm(1, 0.5, 4) + dpois(2, 3); qnorm(0.3, 1, 4)
    qlnorm(0.3, 1, 4); qlogis(0.3, 1, 4); qexp(0.3, 4); qweib(0.3, 1.5, 4)
"""


@pytest.mark.parametrize("text", [part.strip() for part in re.split(r"[;\n]", EXPRESSIONS) if part.strip()])
def test_functions(text):
    program, data = f"value <- {text}", used_by(text, CONSTANTS)
    theirs = jags(f"model {{ {program} }}", data, ["value"])["value"][0, 0]
    np.testing.assert_allclose(
        np.squeeze(plan_of(program, data).problem.bound.constants.arrays["value"]), np.squeeze(theirs)
    )


def reference(name, folder):
    """JAGS runs once for each program and data set, however many engines and test processes ask."""
    pyjags.load_module("glm")
    source = next(PROGRAMS.glob(f"{name}.jags"), PROGRAMS / f"{name}.bug")  # a form in which JAGS converges
    (simulate, nodes), program = STUDIES[name], source.read_text()
    data, inits = simulate(np.random.default_rng(0))
    path = folder / f"{sha256(pickle.dumps((program, data, inits, nodes))).hexdigest()}.npz"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            np.savez(path, **jags(program, data, nodes, inits, chains=4, draws=5000, burn=1000))
    return data, dict(np.load(path))


def test_every_program_has_data():
    assert {path.stem for path in PROGRAMS.glob("*.bug")} == STUDIES.keys()


QUICK = {("network_meta", "numpyro"), ("weibull_survival", "stan"), ("cox_counting", "pymc")}


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        pytest.param(name, backend, marks=() if (name, backend) in QUICK else pytest.mark.slow)
        for name in STUDIES
        for backend in ("native", "pymc", "numpyro", "stan")
    ],
)
def test_posteriors(name, backend, cache):
    """Means and SDs, within five Monte Carlo errors of their difference: a false alarm in 1 of 1,000 whole runs."""
    data, theirs = reference(name, cache.mkdir("jags"))
    fit = bb.fit(PROGRAMS / f"{name}.bug", data=data, backend=backend, seed=0)
    assert fit.converged, fit.verdict.problems
    for node, draws in theirs.items():
        ours = fit[node].reshape(*fit[node].shape[:2], -1)
        varying = np.flatnonzero(ours.std(axis=(0, 1)) > 0)
        pair = [np.moveaxis(each[..., varying], -1, 0) for each in (ours, draws.reshape(*draws.shape[:2], -1))]
        for method, statistic in (("mean", np.mean), ("sd", np.std)):
            gaps = np.subtract(*(statistic(each, axis=(1, 2)) for each in pair))
            errors = np.hypot(*(array_stats.mcse(each, method=method) for each in pair))
            assert len(gaps)
            assert abs(gaps / errors).max() < 5, (node, method, gaps, errors)


@pytest.mark.parametrize("expression", ["equals(a[], b[])", "a[] == b[]", "a[] != b[]", "round(a[]) + 0 * b[]"])
def test_equality_and_rounding_are_those_of_jags(expression):
    steps = np.arange(-20, 21) * 2.0**-52
    pairs = [(base * (1 + step), base) for base in (1, -3, 1e10, 1e-10) for step in steps]
    pairs += [(0.1 * 3, 0.3), (1e-8, 0), (1e-15, 0), *((half, 0) for half in np.arange(-3.5, 4))]
    data = dict(zip("ab", np.transpose(pairs), strict=True))
    program = f"value <- {expression}"  # on vectors, because JAGS merges scalar nodes whose parents are close
    expected = jags(f"model {{ {program}; z ~ dnorm(0, 1) }}", data, ["value"])["value"][0, 0]
    np.testing.assert_array_equal(plan_of(program, data).problem.bound.constants.arrays["value"], expected)
