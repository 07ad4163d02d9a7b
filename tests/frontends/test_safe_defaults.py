"""Safe defaults: the priors under a link, the family of a binary outcome, and habits from R. Data are simulated."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from known_fits import problem_of
from scipy import special, stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.analysis.forecast.prediction import prior_predictive
from bayesbio.analysis.updating.default_priors import influential_defaults
from bayesbio.inference.quantities import Draws
from bayesbio.model.ir.statements import Draw

RNG = np.random.default_rng(0)
TRIAL = pd.DataFrame(
    {
        "age": RNG.normal(60, 10, 200).round(),
        "arm": RNG.choice(["a", "b", "c"], 200, p=[0.5, 0.3, 0.2]),
        "years": RNG.lognormal(0, 1, 200),
        "cured": RNG.integers(0, 2, 200),
        "count": RNG.poisson(3, 200),
        "centre": np.arange(200) % 8,
    }
)
EXACT = {"backend": "exact", "seed": 0, "progress": False}


def log_prior(text, data, prior=None, *, family, **values):
    state = {name: np.atleast_2d(value).astype(float) for name, value in values.items()}
    draws = Draws(problem_of(text, prior, data=data, family=family).bound, state, 1)
    return {name: terms.sum() for name, terms in next(draws.terms(likelihood=False)).items()}


def test_the_priors_are_for_centred_and_scaled_columns():
    design = np.c_[TRIAL.age, TRIAL.arm == "b", TRIAL.arm == "c"]
    beta = np.array([0.1, 1, -2])
    result = log_prior("cured ~ age + arm", TRIAL, family="binomial", intercept=-3, beta_age=0.1, beta_arm=[1, -2])
    slopes = stats.norm.logpdf(beta, 0, 2.5 / design.std(axis=0, ddof=1)).sum()
    level = stats.norm.logpdf(-3 + design.mean(axis=0) @ beta, 0, 2.5)
    assert sum(result.values()) == pytest.approx(slopes + level, abs=2e-3)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
@pytest.mark.parametrize(("outcome", "family"), [("cured", "binomial"), ("count", "poisson")])
def test_the_scales_are_those_of_rstanarm(outcome, family):
    text = f"{outcome} ~ age + arm + log(years)"
    script = f"""if (!requireNamespace("rstanarm")) quit(status = 9)
        m <- rstanarm::stan_glm({text}, {family}, read.csv(file("stdin")), algorithm = "optimizing", refresh = 0)
        p <- rstanarm::prior_summary(m); cat(p$prior_intercept$scale, p$prior$adjusted_scale)"""
    done = subprocess.run(["Rscript", "-e", script], input=TRIAL.to_csv(), capture_output=True, text=True, check=False)
    if done.returncode == 9:
        pytest.skip("needs rstanarm")
    result = log_prior(text, TRIAL, family=family, intercept=0, beta_age=0, beta_arm=[0, 0], beta_log_years=0)
    level, *scales = map(float, done.stdout.split())
    centre = np.log(TRIAL["count"].mean()) if family == "poisson" else 0
    expected = stats.norm.logpdf(0, centre, level) + stats.norm.logpdf(0, 0, scales).sum()
    assert sum(result.values()) == pytest.approx(expected, abs=2e-3)


def test_few_predicted_trials_cure_everyone_or_no_one():
    def extreme(**options):
        model = bb.formula("cured ~ age + arm + (1 | centre)", family="binomial", **options)
        cured = prior_predictive(problem_of(model, data=TRIAL), 1000, 0).state["cured"].mean(axis=1)
        return np.isin(cured, (0, 1)).mean()

    assert extreme() < 0.01 < 0.3 < extreme(vague=True)


def test_a_stated_prior_for_the_intercept_is_not_centred():
    result = log_prior(
        "cured ~ age", TRIAL, "intercept ~ Normal(mean=1, sd=2)", family="binomial", intercept=3, beta_age=1
    )
    assert result["intercept"] == pytest.approx(stats.norm.logpdf(3, 1, 2))


def test_without_an_intercept_each_level_is_centred_on_the_crude_rate():
    text = "count ~ 0 + arm + age + offset(log(years))"
    result = log_prior(text, TRIAL, family="poisson", beta_arm=[1, 2, 3], beta_age=-0.05)
    levels = np.array([1, 2, 3]) - 0.05 * TRIAL.age.mean()
    crude = np.log(TRIAL["count"].sum() / TRIAL.years.sum())
    assert result["beta_arm"] == pytest.approx(stats.norm.logpdf(levels, crude, 2.5).sum(), abs=2e-3)


@pytest.mark.parametrize(
    ("text", "family", "shift"),
    [("y ~ x", "binomial", 2000), ("y ~ x + offset(log(t))", "poisson", 2000), ("Surv(t, y) ~ x", "exponential", 1)],
)
def test_no_result_depends_on_a_unit_or_an_origin(text, family, shift):
    """The events are separated, so the prior decides the slope's upper limit."""
    x, t = np.arange(8.0), np.array([3, 1, 4, 1, 5, 9, 2, 6.0])
    summaries = []
    for scale, origin, unit in ((1, 0, 1), (365.25, shift, 1e-5 / 3)):
        data = {"y": [0] * 7 + [1], "x": (x + origin) * scale, "t": t * unit}
        row = bb.fit(text, data=data, family=family, **EXACT).table["beta_x"]
        summaries.append([row[name] * scale for name in ("mean", "sd", "upper")])
    assert summaries[1] == pytest.approx(summaries[0], rel=2e-3)


def test_nearly_collinear_columns_and_rare_events_are_not_held_back():
    data = TRIAL.assign(year=2000 + np.arange(200) % 10, events=1, n=10**6)
    priors = {
        s.target.name: s.distribution.arguments["sd"].value
        for s in problem_of("events | trials(n) ~ cured * year", data=data).declaration.statements
        if isinstance(s, Draw) and s.default
    }
    assert priors["beta_cured_year"] > 1  # 2.5 over the SD of its column would be 0.0025
    assert priors["beta_cured"] > 2000
    assert priors["intercept"] == pytest.approx(-special.logit(1e-6), rel=0.01)


def test_the_summary_says_when_a_default_prior_matters():
    separated = {"y": [0] * 10 + [0, 1] * 5, "x": [0] * 10 + [1] * 10}
    fit = bb.fit("y ~ x", data=separated, family="binomial", **EXACT)
    assert "beta_x" in influential_defaults(fit.posterior)
    assert "The default prior" in repr(fit) and "The default prior" in fit._repr_html_()
    stated = bb.formula("y ~ x", family="binomial", coefficients=dist.Normal(mean=0, sd=2))
    assert not influential_defaults(bb.fit(stated, data=separated, **EXACT).posterior)
    assert not influential_defaults(bb.fit("cured ~ age", data=TRIAL, family="binomial", **EXACT).posterior)


@pytest.mark.parametrize("values", [(0, 1), (1, 2), (False, True), ("no", "yes")])
def test_a_two_valued_outcome_needs_a_family(values):
    data = {"y": list(values) * 3, "x": range(6)}
    with pytest.raises(bb.InputError, match=r"--family binomial .* --family normal"):
        problem_of("y ~ x", data=data)
    if values != ("no", "yes"):
        assert problem_of("y ~ x", data=data, family="normal").declaration.variable("sigma")


@pytest.mark.parametrize(
    ("prior", "spelling"),
    [
        ("beta_age ~ normal(0, 1)", "beta_age ~ Normal(mean=0, sd=1)"),
        ("beta_age ~ Normal(0, log(2))", "Normal(mean=0, sd=log(2))"),
        ("beta_age ~ normal(location = 0, scale = 2.5)", "Normal(mean=0, sd=2.5)"),
        ("beta_age ~ beta(2, 8)", "Beta(alpha=2, beta=8)"),
        ("beta_age ~ dnorm(0, 0.01)", "precision="),
        ("intercept ~ Flat(); beta_age ~ double_exponential(0, 1)", "beta_age ~ Laplace(location=0, scale=1)"),
        ("sigma ~ normal(0, 1)", "sigma ~ HalfNormal(sd=1)"),
        ("sigma ~ student_t(3, 0, 2.5)", "StudentT(df=3, location=0, scale=2.5).truncated(lower=0)"),
        ("sigma ~ exponential(1)", "Exponential(rate=1)"),
        ("sigma ~ inv_gamma(2, 3)", "InverseGamma(shape=2, scale=3)"),
        ("b ~ normal(0, 1)", "PARAMETER is one of: intercept, beta_age, sigma"),
        ("prior(normal(0, 1), class = b)", "PARAMETER ~ Normal(mean=0, sd=1)"),
    ],
)
def test_a_prior_from_r_gets_its_spelling(prior, spelling):
    with pytest.raises(bb.InputError) as error:
        problem_of("years ~ age", prior, data=TRIAL)
    assert spelling in str(error.value)
    problem_of("years ~ age", str(error.value).split('"')[1].replace("PARAMETER", "beta_age"), data=TRIAL)


@pytest.mark.parametrize(
    ("text", "family", "advice"),
    [
        ("count ~ age", "negbinomial", "'negative-binomial'"),
        ("count ~ age", "zero_inflated_negbinomial()", "'zero-inflated-negative-binomial'"),
        ("years ~ age", "student", "'student-t'"),
        ("cured ~ age", 'binomial(link = "probit")', "'binomial' here, with the link 'probit'"),
        ("count ~ age", "quasipoisson", "use negative-binomial"),
        ("years ~ age", "weibull", "Surv(time, event)"),
        ("count ~ age", "binomial", "count | trials(n)"),
        ("cbind(count, n - count) ~ age", "binomial", '"count | trials(n)"'),
        ("cbind(dead, alive) ~ age", "binomial", '"dead | trials(dead + alive)"'),
    ],
)
def test_a_family_from_r_gets_its_spelling(text, family, advice):
    with pytest.raises(bb.InputError) as error:
        problem_of(text, data=TRIAL, family=family)
    assert advice in str(error.value)
