"""A full conditional, by SciPy's density, must change with its parameter as the whole model's density does."""

import numpy as np
import pytest
from declared_for_gibbs import MODELS, PAIRS, declared
from scipy import stats

import bayesbio as bb
from bayesbio import dist, teaching
from bayesbio.api import calls
from bayesbio.compiler.conjugacy.conditionals import full_conditional
from bayesbio.inference.settings import Settings
from bayesbio.model.evaluation.run import run
from bayesbio.teaching.target import Target


def scipy_log_density(conditional, x, a, b=None):
    if conditional.family in ("Normal", "MultivariateNormal"):
        size = a.size // b.size
        blocks = zip(x.reshape(-1, size), np.linalg.inv(a.reshape(-1, size, size)), b.reshape(-1, size), strict=True)
        return sum(stats.multivariate_normal(cov @ shift, cov).logpdf(each) for each, cov, shift in blocks)
    if conditional.family == "Gamma":
        power = conditional.power
        return np.sum(stats.gamma(a, scale=1 / b).logpdf(x**power) + (power - 1) * np.log(x))
    if conditional.family == "Beta":
        return np.sum(stats.beta(a, b).logpdf(x))
    if conditional.family == "Dirichlet":
        return sum(stats.dirichlet(each).logpdf(at) for each, at in zip(*np.atleast_2d(a, x), strict=True))
    b = (b + b.T) / 2
    law = (
        stats.wishart(float(a), np.linalg.inv(b)) if conditional.family == "Wishart" else stats.invwishart(float(a), b)
    )
    return law.logpdf(x)


def checked_families(model, **data):
    target, families = Target(calls.plan(model, None, True, data).problem), {}
    state, rng = target.starting_points(Settings(chains=1)), np.random.default_rng(0)
    for name, prior in target.priors.items():
        conditional = full_conditional(target.sampled, prior)
        families[name] = conditional and conditional.family
        if conditional:
            arguments = conditional.values(state)
            points = [conditional.draw(arguments, rng) for _ in range(3)]
            ours = [scipy_log_density(conditional, x[0], *(each[0] for each in arguments.values())) for x in points]
            whole = [run(target.program, state | {name: x}).log_density[0] for x in points]
            assert np.diff(ours) == pytest.approx(np.diff(whole), abs=1e-6, rel=1e-7), name
    return families


@pytest.mark.parametrize("name", MODELS)
def test_the_conditionals_are_found_and_are_right(name):
    model, data = declared(name)
    assert checked_families(model, data=data) == MODELS[name][2]


def test_a_covariance_matrix_and_an_sd():
    model = bb.Model()
    matrix = model.parameter("S", dist.InverseWishart(df=4, scale=[[1, 0], [0, 2]]), dims=(2, 2))
    model.observe("Y", dist.MultivariateNormal(mean=[0, 1], covariance=matrix), dims=("row", 2))
    model.observe("u", dist.Normal(mean=0, sd=model.parameter("sd", dist.PowerLaw(exponent=-1))))
    data = {"Y": PAIRS["Y"], "u": [1, 2, -1, 0.3, 2]}
    assert checked_families(model, data=data) == {"S": "InverseWishart", "sd": "Gamma"}


@pytest.mark.slow
@pytest.mark.parametrize("case", bb.cases(), ids=lambda case: case.name)
def test_the_conditionals_of_every_case(case):
    for variant in case.variants or [None]:
        assert checked_families(case.only(variant)) is not None


def test_the_printed_conditionals_are_the_textbook_ones():
    def printed(model, **options):
        return teaching.full_conditionals(bb.fit(model, backend="gibbs", draws=4, warmup=0, progress=False, **options))

    assert printed("osteoporosis")[1:] == [
        "beta1 | rest ~ Normal(precision = sum_row(bmi[row]^2) / sigma2, "
        "mean = sum_row(bmi[row] * (tbbmc[row] - beta0)) / sigma2 / precision)",
        "sigma2 | rest ~ InverseGamma(shape = 117, scale = 0.5 * sum_row((tbbmc[row] - (beta0 + beta1 * bmi[row]))^2))",
    ]
    model, data = declared("pumps")
    assert "rate[j] | rest ~ Gamma(shape = y[j] + a, rate = t[j] + b)" in printed(model, data=data)
