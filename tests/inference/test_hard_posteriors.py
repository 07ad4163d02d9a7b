"""No fit may be both wrong and unmarked. `pytest -m slow -s -k ten_seeds` prints how many are right."""

import numpy as np
import pytest
from hard_posteriors import HARD
from helpers import bugs, plan_of

import bayesbio as bb
from bayesbio.analysis.monte_carlo import probability_of
from bayesbio.compiler.structure.concavity import non_concave_parameters
from bayesbio.frontends.queries import parse_event
from bayesbio.inference.exploring import explore, jumps

ERRORS = 4.5  # a false alarm in about 1 of 200 runs of the whole slow test


def fit_of(name, **options):
    return bb.fit(bugs((hard := HARD[name]()).program), data=hard.data, progress=False, **options), hard.reference


def wrong_probabilities(fit, reference):
    """Those that are further from the reference than the fit's own Monte Carlo error allows."""
    wrong = {}
    for condition, expected in reference.items():
        result = probability_of(fit.posterior, parse_event(condition))
        error = max(
            result.mcse or 0,
            np.sqrt((expected * (1 - expected) + 1 / fit.posterior.draws.count) / fit.posterior.draws.count),
        )
        if abs(result.value - expected) > ERRORS * error:
            wrong[condition] = result, expected
    return wrong


@pytest.mark.slow
@pytest.mark.parametrize("name", HARD)
def test_ten_seeds(name):
    """On an engine, and once by default, which is the exact backend if that takes the model."""
    hard, marked = HARD[name](), 0
    for seed, backend in (*((seed, "native") for seed in range(10)), (10, "auto")):
        fit = bb.fit(bugs(hard.program), data=hard.data, seed=seed, backend=backend, progress=False)
        marked += not fit.converged and backend != "auto"
        if hard.reference is None:
            assert "improper" in fit.verdict.problems[0]
        elif fit.converged:
            assert wrong_probabilities(fit, hard.reference) == {}, (seed, backend)
    print(f"\n{name}: {10 - marked} right, {marked} marked")
    assert not marked or "meta" not in name


@pytest.mark.parametrize(
    ("name", "backend"),
    [("indicator", "numpyro"), ("flip-flop", "stan"), ("meta-regression", "pymc"), ("distant-broken-stick", "numpyro")],
)
def test_modes_and_necks_get_their_right_probabilities(name, backend):
    fit, reference = fit_of(name, backend=backend, seed=0)
    assert fit.converged, fit.verdict.problems
    assert wrong_probabilities(fit, reference) == {}


@pytest.mark.parametrize("name", ["improper-scale", "improper-binomial-scale", "improper-emax"])
def test_a_tail_that_never_dies_away_is_found(name):
    hard = HARD[name]()
    assert plan_of(hard.program, hard.data, rewrite=True).start.endless == "u"


@pytest.mark.parametrize(
    "program",
    [
        "m ~ dflat(); u ~ dflat(); for (i in 1:2) { y[i] ~ dnorm(m, exp(u)) }",
        "m ~ dflat(); for (i in 1:2) { y[i] ~ dt(m, 1, 1) }",
        "s ~ dflat() T(0, ); for (i in 1:2) { y[i] ~ dnorm(0, 1 / (s * s)) }",
    ],
)
def test_a_long_tail_that_dies_away_is_not_called_improper(program):
    assert plan_of(program, {"y": [100, 300]}, rewrite=True).start.endless is None


@pytest.mark.parametrize("backend", ["auto", "metropolis"])
def test_an_improper_posterior_is_marked_and_stays_so_when_saved(backend, tmp_path):
    program = "m ~ dflat(); u ~ dflat(); for (j in 1:8) { y[j] ~ dnorm(m, 1 / (100 + exp(2 * u))) }"
    fit = bb.fit(bugs(program), data={"y": [84, 24, -9, 21, -3, 3, 54, 36]}, backend=backend, seed=0, progress=False)
    assert "u does not die away" in fit.verdict.problems[0]
    assert bb.load(fit.save(tmp_path / "fit.nc")).verdict == fit.verdict


@pytest.mark.slow
def test_the_sign_of_a_factor_is_even():
    """The scores of 60 subjects change sign with the loadings, which is too many for an approximation to follow."""
    rng = np.random.default_rng(0)
    data = {"y": rng.normal(size=(60, 1)) * [1, 2, 1, 1.5] + rng.normal(size=(60, 4))}
    program = """for (k in 1:4) { l[k] ~ dnorm(0, 0.1); tau[k] ~ dgamma(1, 1) }
        for (i in 1:60) { f[i] ~ dnorm(0, 1); for (k in 1:4) { y[i, k] ~ dnorm(l[k] * f[i], tau[k]) } }"""
    for seed in range(10):
        fit = bb.fit(bugs(program), data=data, seed=seed, progress=False)
        assert not fit.converged or wrong_probabilities(fit, {"l[1] < 0": 0.5}) == {}


def test_initial_values_choose_among_mirror_images_but_hide_no_other_mode():
    fit, _ = fit_of("mixture", backend="native", seed=0, inits={"mu": [106, 100]})
    assert (fit.converged, (fit["mu[1]"] > fit["mu[2]"]).all()) == (True, True)
    assert "mirror images" in fit.verdict.warnings[0]
    assert wrong_probabilities(*fit_of("indicator", backend="native", seed=0, inits={"b": [0.5], "a": 0})) == {}


def test_modes_that_the_jumps_cannot_weigh_are_marked(monkeypatch):
    def refused(self, points, rng):
        return jumps.Proposal(points, np.full(len(points), -np.inf), np.ones(len(points), bool))

    for kind in (jumps.ModeJump, jumps.MirrorJump):
        monkeypatch.setattr(kind, "propose", refused)
    fit, _ = fit_of("three-components", backend="native", seed=0, draws=200)  # four chains, six modes
    assert "several modes" in fit.verdict.problems[0]


@pytest.mark.parametrize("name", ["product", "binomial-groups", "meta-analysis", "uneven-mixture"])
def test_the_jumps_alone_reach_the_posterior_from_one_mode(name):
    hard = HARD[name]()
    plan = plan_of(hard.program, hard.data, rewrite=True)
    start, rng = plan.start, np.random.default_rng(0)
    points = start.modes[0].point + 0.1 * start.modes[0].scale * rng.normal(size=(2000, len(start.moving)))
    population = explore.Population(start, explore.choose_jumps(start, points, 4).jumps, points, 4, rng)
    for count in (4, 60):
        population.sweep(count)
    draws = start.constrained(population.points)
    values = {key: draws[key] for key in ("r", "u") if key in draws} | {"s": draws.get("tau", np.nan) ** -0.5}
    values |= {f"mu[{k + 1}]": column for k, column in enumerate(np.transpose(draws.get("mu", []))) if column.ndim}
    for condition, expected in hard.reference.items():
        key, sign, limit = condition.split()
        share = np.mean((values[key] < float(limit)) == (sign == "<"))
        assert abs(share - expected) < ERRORS * np.sqrt(expected * (1 - expected) / 2000), condition


@pytest.mark.parametrize(
    ("likelihood", "expected"),
    [
        ("y[i] ~ dbern(ilogit(a + b * x[i]))", ""),
        ("y[i] ~ dpois(x[i] * exp(a + b * x[i]))", ""),
        ("y[i] ~ dnorm(a + b * x[i], exp(c))", "c"),
        ("y[i] ~ dnorm(a + b * exp(-c * x[i]), 1)", "c"),
        ("y[i] ~ dnorm(a * a + b * x[i], 1)", "a"),
        ("y[i] ~ dt(a + b * x[i], 1, 4)", "ab"),
        ("y[i] ~ dbern(0.1 + 0.8 * ilogit(a + b * x[i]))", "ab"),
        ("z[i] ~ dbern(0.5); y[i] ~ dnorm(a + b * z[i], 1)", "abz"),
    ],
)
def test_which_parameters_spoil_log_concavity(likelihood, expected):
    program = f"a ~ dnorm(0, 1); b ~ dnorm(a, 1); c ~ dunif(0, 3); for (i in 1:3) {{ {likelihood} }}"
    start = plan_of(program, {"x": [1, 2, 3], "y": [0, 1, 1]}, rewrite=True).start
    assert non_concave_parameters(start.unsummed) == set(expected)
