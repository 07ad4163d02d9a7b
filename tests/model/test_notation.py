"""The model as it is printed: in text, as MathML and as LaTeX."""

import re
import shutil
import subprocess
from collections import defaultdict
from xml.etree import ElementTree

import numpy as np
import pytest

import bayesbio as bb
from bayesbio import dist, priors
from bayesbio.fields import longitudinal, spatial, survival
from bayesbio.model.evaluation.run import run
from bayesbio.model.lowering.lower import lower
from bayesbio.model.notation.latex import escaped
from bayesbio.registry.catalogue import case_names
from bayesbio.registry.resolve import DataOptions, subject_of
from bayesbio.report.model import statement_lines

rng = np.random.default_rng(0)
ROWS = np.arange(60)
TRIAL = {  # simulated
    "y": rng.normal(size=60),
    "time": np.repeat(rng.exponential(5, 10).round(1) + 6, 6),
    "death": ROWS // 6 % 2,
    "entry": np.full(60, 0.5),
    "arm": np.array(["high", "low", "placebo"])[ROWS % 3],
    "sex": np.array(["f", "m"])[ROWS // 3 % 2],
    "age": rng.normal(60, 9, 60).round(),
    "centre": ROWS // 6,
    "month": ROWS % 6,
}
AREAS = {"y": rng.poisson(8, 9), "expected": np.full(9, 8.0), "area": np.arange(1, 10)} | spatial.lattice(3, 3)
AWKWARD = ["50% & $5_a", r"\input{x}^~#", "<b>--é年"]
INTERNALS = r"_contrast|_level\b|_cell|_column|_piece|_wiggle|_raw|_log_survival|_log_density|Surv\.|map_|stack|sort\("


def problem_of(model, data=TRIAL):
    return subject_of(model).problem(None, DataOptions(data=data))


def settled(model, data=TRIAL):
    return bb.Model.of(problem_of(model, data).declaration)


def lines(model, data=TRIAL):
    return statement_lines(problem_of(model, data).declaration)


def awkward_model():
    model = bb.Model("<i>&")
    arm = model.dimension("arm {1}", AWKWARD)
    risk = model.parameter("beta_50%", dist.Beta(alpha=1, beta=1), dims=arm.dims, description=" ".join(AWKWARD))
    model.derive("a&b\\end{align*}", sum(risk[label] for label in AWKWARD), unit="µg/m²")
    return model


@pytest.fixture(scope="module")
def models():
    formulas = ["y ~ arm * sex + sex:bs(age, df=4)", "y ~ s(age) + (1 + month + sex | centre)", "y ~ arm:sex"]
    families = ["weibull", "piecewise", "cox", "loglogistic"]
    joint = [
        longitudinal.with_survival("y ~ month + (1 | centre)", "Surv(time, death) ~ 1", time="month", association=how)
        for how in ("effects", "value")
    ]
    return [
        *(settled(bb.formula(text)) for text in formulas),
        *(bb.formula(text.replace("arm", "C(arm)")) for text in formulas),
        *(settled(survival.model("Surv(entry, time, death) ~ arm + age", family=family)) for family in families),
        *(settled(bb.formula(f"y ~ {term}(area)", family="poisson"), AREAS) for term in ("icar", "bym2", "car", "l1")),
        *map(settled, joint),
        settled(longitudinal.with_ar1_errors("y ~ month + (1 | centre)", time="month")),
        *(bb.case(name).model for name in case_names()),
        priors.with_power_prior(survival.model("Surv(time, death) ~ 1"), TRIAL, weight=0.5, data=TRIAL),
        awkward_model(),
    ]


def test_no_model_shows_internals_or_is_too_wide(models):
    for model in models:
        equations = [line for line in repr(model).splitlines() if line.startswith("  ")]
        assert equations
        assert [line for line in equations if len(line) > 80 or re.search(INTERNALS, line)] == []


def test_a_bym2_model():
    model = bb.formula("y ~ offset(log(expected)) + bym2(area)", family="poisson")
    assert lines(model, AREAS)[:5] == [
        "y[i] ~ Poisson(mean=mu[i])  for each row i",
        "log(mu[i]) = intercept + b_bym2[area[i]] + log(expected[i])  for each row i",
        "b_bym2[j] = sd_bym2 * (sqrt(rho_bym2) * u[j] + sqrt(1 - rho_bym2) * v[j])  for each area j",
        "u ~ scaled ICAR",
        "v[j] ~ Normal(mean=0, sd=1)  for each area j",
    ]


def test_survival_regressions():
    assert lines(survival.model("Surv(time, death) ~ arm", family="weibull-aft"))[:4] == [
        "T[i] ~ Weibull(shape=shape, scale=exp(eta[i]))  for each row i",
        "T[i] = time[i]  if death[i] = 1",
        "T[i] > time[i]  otherwise (right censoring)",
        "eta[i] = intercept + beta_arm[arm[i]]  for each row i",
    ]
    assert lines(survival.model("Surv(time, death) ~ arm", family="cox"))[:2] == [
        "h[i](t) = h0(t) * exp(eta[i])  for each row i",
        "H0(t) = sum(increment[j] for t[j] <= t)",
    ]
    left = lines(survival.model('Surv(time, death, type="left") ~ 1'))
    assert left[1:3] == ["T[i] = time[i]  if death[i] = 1", "T[i] <= time[i]  otherwise (left censoring)"]


@pytest.mark.parametrize(
    "right",
    ["arm * sex * age", "arm:sex", "0 + arm + arm:age", "C(arm, ref='low') + I(age > 60) + log(age)", "sex + arm:sex"],
)
def test_the_printed_predictor_is_the_one_that_is_fitted(right):
    """The line is run as Python, with 0 for each level that has no coefficient."""
    problem = problem_of(bb.formula(f"y ~ {right}"))
    bound = problem.bound
    names = [v.name for v in problem.declaration.variables if v.role == "parameter" and v.name != "sigma"]
    draws = {name: np.random.default_rng(1).normal(size=(1, *bound.shapes[name])) for name in names}
    scope = TRIAL | {"I": float, "log": np.log}
    for name, values in draws.items():
        keys = bound.element_names(name, np.arange(values.size))
        levels = [tuple(re.split("[:,] ?", key[len(name) + 1 : -1])) for key in keys]
        by_level = {level if level[1:] else level[0]: x for level, x in zip(levels, values.ravel(), strict=True)}
        scope[name] = defaultdict(float, by_level) if bound.shapes[name] else values.item()
    printed = statement_lines(problem.declaration)[1].removeprefix("mu[i] = ").removesuffix("for each row i")
    fitted = run(lower(bound.computing(["mu"], names), known=names), draws).variables["mu"][0]
    assert [eval(printed, scope | {"i": i}) for i in ROWS] == pytest.approx(fitted)


def test_a_factor_names_its_reference_and_a_spline_its_knots():
    assert re.search(r"beta_arm\[j\] ~ .*  for j = low, placebo  \(beta_arm\[high\] = 0\)", "\n".join(lines("y ~ arm")))
    spline = settled("y ~ ns(age, knots=c(55, 62))")
    assert "sum(beta_ns_age[j] * B[j](age[i]) for j = 1, 2, 3)" in repr(spline)
    assert "natural cubic splines with inner knots at 55, 62" in spline.to_latex()


def test_a_centred_prior_is_printed_for_the_centred_intercept():
    data = {"y": [0, 1, 1, 0, 1], "x": [-1, -2, -3, -4, -5], "arm": list("aabcc")}
    printed = lines(bb.formula("y ~ x + arm", family="binomial"), data)
    assert printed[2].startswith("intercept - 3 * beta_x + 0.2 * beta_arm[b] + 0.4 * beta_arm[c] ~ Normal(mean=0,")
    assert [line.partition(" ~")[0] for line in printed[3:]] == ["beta_x", "beta_arm[b]", "beta_arm[c]"]


def test_indicators_that_are_not_a_factor_stay_a_sum():
    model = bb.Model()
    place = model.dimension("place", ["a", "b"])
    beta = model.parameter("beta", dist.Normal(mean=0, sd=1), dims="place")
    model.derive("mu", bb.fn.sum(beta * (model.data("x") == place + 1), "place"))
    assert "sum(beta[j] * I(x[i] = j + 1) for each place j from 0)" in repr(model)


def test_correlated_effects_are_one_draw_unless_a_prior_has_changed_that():
    model = settled("y ~ month + (1 + month | centre)")
    assert statement_lines(model.declaration)[2:4] == [
        "(b_centre[j], b_centre_month[j]) ~ MultivariateNormal(mean=0, covariance=Sigma_centre)  for each centre j",
        "Sigma_centre = diag(sd_centre, sd_centre_month) * ((1, cor_centre), (cor_centre, 1)) "
        "* diag(sd_centre, sd_centre_month)",
    ]
    assert "MultivariateNormal" not in repr(model.with_priors(b_centre=dist.Normal(mean=1, sd=model["sd_centre"])))


def test_a_bugs_program_keeps_its_order_links_and_indexes():
    program = """model { a ~ dnorm(0, 0.25); b[1:N] ~ car.normal(adj[], w[], num[], tau)
      for (k in 1:N) { logit(p[k]) <- a + b[k] - (x[k] - mean(x[])) / 2; r[k] ~ dbin(p[k], n[k]) } }"""
    assert statement_lines(bb.parse_bugs(program).declaration) == [
        "a ~ Normal(mean=0, precision=0.25), so sd = 2",
        "b[1:N] ~ car.normal(adj=adj, weights=w, num=num, tau=tau)",
        "logit(p[k]) = a + b[k] - (x[k] - mean(x)) / 2  for k in 1:N",
        "r[k] ~ Binomial(n=n[k], p=p[k])  for k in 1:N",
    ]


def test_markup_is_well_formed_and_text_stays_text(models):
    for model in models:
        page = ElementTree.fromstring(f"<div>{model._repr_html_()}</div>")
    text = "".join(page.itertext()).replace("\u00a0", " ")
    assert all(text.count(label) == 2 for label in AWKWARD)


def test_latex_of_a_small_model():
    model = bb.Model()
    sigma2 = model.parameter("sigma2", dist.InverseGamma(shape=1, scale=1))
    model.observe("y", dist.Normal(mean=model.parameter("beta_age", dist.Flat()) * model.data("x"), variance=sigma2))
    assert [line.strip(" \\") for line in model.to_latex().splitlines()[4:6]] == [
        r"p(\beta_{\text{age}}) & \propto 1",
        r"y_{i} & \sim \text{N}(\beta_{\text{age}}\,x_{i}, \sigma^{2}) \quad \text{for each row }i",
    ]
    assert escaped(r"5% a_b \x{}") == r"5\% a\_b \textbackslash{}x\{\}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_within_the_margins(models, tmp_path):
    body = "\n".join(model.to_latex() for model in models)
    source = f"\\documentclass{{article}}\\usepackage{{amsmath}}\\begin{{document}}\n{body}\\end{{document}}"
    (tmp_path / "models.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "-draftmode", "models.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout
    assert not re.findall(r"Overfull \\hbox .* (?:detected|in alignment) at", done.stdout)
