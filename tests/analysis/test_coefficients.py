"""Each coefficient's label and ratio, whether a front end declared them or they are inferred. Data are simulated."""

import numpy as np
import pytest
from given_draws import fit_with
from known_fits import problem_of

import bayesbio as bb
from bayesbio.analysis.coefficients import coefficients
from bayesbio.analysis.updating.sensitivity import hierarchical_names
from bayesbio.compiler.structure.roles import annotations
from bayesbio.fields import spatial, survival
from bayesbio.model.ir.annotations import Regression
from bayesbio.model.ir.statements import Define

RNG = np.random.default_rng(0)
DATA = {
    "y": RNG.integers(0, 2, 60),
    "t": RNG.exponential(1, 60),
    "age": RNG.normal(60, 10, 60),
    "arm": np.tile(["a", "b", "c"], 20),
    "sex": np.repeat(["F", "M"], 30),
    "centre": np.repeat(list("pqrstu"), 10),
}


def declared(model):
    result = annotations(problem_of(model, data=DATA).bound).values()
    return {label: about.ratio for about in result if about.role == "coefficient" for label in about.labels}


@pytest.mark.parametrize(
    ("right", "with_ratio", "without"),
    [
        ("age + C(arm, ref='b')", ["age", "arm (a vs b)", "arm (c vs b)"], []),
        ("sex * age", ["sex (M vs F)", "age", "sex (M vs F) \N{MULTIPLICATION SIGN} age"], []),
        ("sex / age", ["sex (M vs F)", "age, where sex = F", "age, where sex = M"], []),
        ("0 + sex + I(age > 65)", ["age > 65"], ["sex = F", "sex = M"]),
        ("poly(age, 2)", [], ["poly(age, 2), column 1", "poly(age, 2), column 2"]),
    ],
)
def test_labels_and_which_coefficients_are_log_ratios(right, with_ratio, without):
    expected = dict.fromkeys(with_ratio, "odds ratio") | dict.fromkeys(without, "")
    assert declared(bb.formula(f"y ~ {right}", family="binomial")) == expected


@pytest.mark.parametrize(
    ("model", "ratio"),
    [
        (bb.formula("t ~ age"), ""),
        (bb.formula("log(t) ~ age"), "geometric mean ratio"),
        (bb.formula("t ~ age", family="gamma"), "mean ratio"),
        (bb.formula("y ~ age", family="negative-binomial"), "rate ratio"),
        (bb.formula("y ~ age", family="binomial", link="probit"), ""),
        (survival.model("Surv(t, y) ~ age", family="cox"), "hazard ratio"),
        (survival.model("Surv(t, y) ~ age", family="weibull-aft"), "time ratio"),
    ],
)
def test_the_ratio_follows_the_family_and_link(model, ratio):
    assert declared(model) == {"age": ratio}


def test_a_saved_fit_keeps_its_labels_and_groups(tmp_path):
    model = bb.formula("y ~ sex + (1 | centre)", family="binomial")
    slopes = np.log([[0.5], [2], [2], [2], [8]])
    fit = fit_with(model, DATA, intercept=0, beta_sex=slopes, sd_centre=1, b_centre=np.zeros(6))
    posterior = bb.load(fit.save(tmp_path / "fit.nc")).posterior
    assert posterior.problem.declaration.regressions == (Regression("y", "binomial", "logit", (("centre", 6),)),)
    intercept, sex = coefficients(posterior)
    assert (intercept.is_intercept, intercept.ratio_row) == (True, None)
    assert (sex.key, sex.label, sex.ratio, sex.p_above.value) == ("beta_sex[M]", "sex (M vs F)", "odds ratio", 0.8)
    assert sex.ratio_row["median"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("link", "likelihood", "ratio"),
    [
        ("logit(m[i])", "y[i] ~ dbern(m[i])", "odds ratio"),
        ("probit(m[i])", "y[i] ~ dbern(m[i])", ""),
        ("log(m[i])", "y[i] ~ dpois(m[i] * 2)", "rate ratio"),
        ("log(m[i])", "t[i] ~ dweib(2, m[i])", "hazard ratio"),
        ("m[i]", "t[i] ~ dnorm(m[i], 1)", ""),
    ],
)
def test_roles_in_a_bugs_program_are_inferred(link, likelihood, ratio):
    text = f"""model {{ for (i in 1:60) {{ {link} <- a + b * age[i] + u[g[i]]; {likelihood} }}
        for (j in 1:6) {{ u[j] ~ dnorm(0, tau) }}
        a ~ dnorm(0, 1); b ~ dnorm(0, 1); tau ~ dgamma(1, 1) }}"""
    data = {name: DATA[name] for name in ("age", likelihood[0])} | {"g": np.arange(60) % 6 + 1}
    result = annotations(problem_of(bb.parse_bugs(text), data=data).bound)
    assert [result[name].role for name in ("a", "b", "u", "tau")] == [
        "intercept",
        "coefficient",
        "group effect",
        "scale",
    ]
    assert result["b"].ratio == ratio


@pytest.mark.parametrize(
    ("text", "family", "scaled"),
    [
        ("Surv(t, y) ~ age + (1 | centre)", "cox", {"beta_age", "sd_centre"}),
        ("y ~ 0 + arm + age + bym2(row)", "poisson", {"beta_arm", "beta_age", "sd_bym2", "rho_bym2"}),
    ],
)
def test_only_top_level_priors_are_power_scaled(text, family, scaled):
    bound = problem_of(text, data=[DATA, spatial.lattice(6, 10)], family=family).bound
    priors = {s.target.name for s in bound.statements if not (bound.is_likelihood(s) or isinstance(s, Define))}
    assert priors - hierarchical_names(bound) == scaled
