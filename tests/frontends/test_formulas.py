import io
import re
import shutil
import subprocess
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.api.calls import plan
from bayesbio.cli import main
from bayesbio.inference.quantities import Draws, random_elements
from bayesbio.model.ir.notation import describe_distribution

needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 240
    frame = pd.DataFrame(
        {
            "x": rng.normal(50, 10, n),
            "z": rng.uniform(0.1, 3, n),
            "a": rng.choice(["high", "low", "placebo"], n),
            "b": rng.choice(["f", "m"], n),
            "dose": rng.choice([5, 10, 20], n),
            "g": np.arange(n) % 30,
        }
    )
    effects = rng.multivariate_normal([0, 0], [[4, 1.2], [1.2, 1]], 30)[frame.g]
    frame["y"] = 1000 + 0.3 * frame.x + effects[:, 0] + effects[:, 1] * frame.z + rng.normal(0, 1, n)
    frame["k"] = rng.negative_binomial(3, 3 / (3 + frame.z * np.exp(0.03 * frame.x)))
    frame["events"] = rng.binomial(frame.dose, 1 / (1 + np.exp(2 - frame.z)))
    return frame


def from_r(code, table):
    script = f"library(splines); d <- read.csv(file('stdin')); write.csv({code}, row.names=FALSE)"
    done = subprocess.run(
        ["Rscript", "-e", script], input=table.to_csv(index=False), capture_output=True, text=True, check=True
    )
    return pd.read_csv(io.StringIO(done.stdout)).to_numpy()


def design(text, table):
    """The mean of each row when one coefficient is 1 and the others 0."""
    bound = plan(text, None, False, {"data": table}).problem.bound
    sizes = {name: len(each) for name, each in random_elements(bound).items() if name != "sigma"}
    parts = np.split(np.eye(sum(sizes.values())), np.cumsum(list(sizes.values()))[:-1], axis=1)
    return Draws(bound, dict(zip(sizes, parts, strict=True)), len(parts[0])).shown("mu").T


@needs_r
def test_arithmetic_gives_the_values_of_r(table):
    right = "log10(x) + I(x^2 / 100) + scale(x) + pmax(z - 1, 0) + I(x > 50 & z < 2) + I(a == 'low' | z > 2.5)"
    ours, theirs = design(f"y ~ {right}", table), from_r(f"model.matrix(y ~ {right}, d)", table)
    assert ours.shape == theirs.shape
    assert np.abs(ours[:, :, None] - theirs[:, None, :]).max(axis=0).min(axis=0).max() < 1e-9


@needs_r
@pytest.mark.parametrize(
    "curve",
    ["poly(x, 4)", "bs(x, df=12)", "bs(x, knots=c(45, 55), degree=2)", "ns(x, 5)", "bs(x, degree=2)", "poly(x)"],
)
def test_a_curve_predicts_as_in_r_even_beyond_the_data(curve, table):
    new = np.array([15, 33.3, 50, 61, 85])
    fit = bb.fit(bb.formula(f"y ~ {curve}", coefficients=dist.Flat()), data=table, seed=0, progress=False)
    expected = from_r(f"predict(lm(y ~ {curve}, d), data.frame(x=c({','.join(map(str, new))})))", table).ravel()
    rows = fit.predict({"x": new}).summary().filter(like="mu", axis=0)
    assert np.abs((rows["mean"] - expected) / rows["sd"]).max() < 0.1


@needs_r
@pytest.mark.parametrize(
    ("text", "options", "call"),
    [
        (
            "events | trials(dose) ~ z",
            {"link": "probit"},
            "glm(cbind(events, dose - events) ~ z, binomial('probit'), d)",
        ),
        ("k ~ x + offset(log(z))", {"family": "poisson"}, "glm(k ~ x + offset(log(z)), poisson, d)"),
        ("log(y) ~ x", {}, "lm(log(y) ~ x, d)"),
        ("y ~ 0 + b", {}, "lm(y ~ 0 + b, d)"),
        pytest.param("k ~ x", {"family": "negbin"}, "MASS::glm.nb(k ~ x, d)", marks=pytest.mark.slow),
        pytest.param("z ~ x", {"family": "gamma"}, "glm(z ~ x, Gamma('log'), d)", marks=pytest.mark.slow),
    ],
)
def test_the_default_priors_leave_the_estimates_to_the_data(text, options, call, table):
    estimate, error = from_r(f"coef(summary({call}))", table).T[:2]
    rows = bb.fit(text, data=table, seed=0, progress=False, **options).summary()[: len(estimate)]
    assert np.abs((rows["mean"] - estimate) / error).max() < 0.15


@needs_r
@pytest.mark.slow
def test_correlated_effects_agree_with_lme4(table, engine):
    call = "as.data.frame(lme4::VarCorr(lme4::lmer(y ~ x + z + (1 + z | g), d)))$sdcor"
    fit = bb.fit("y ~ x + z + (1 + z | g)", data=table, backend=engine, seed=0, progress=False)
    rows = fit.summary().loc[["sd_g", "sd_g_z", "cor_g", "sigma"]]
    assert fit.converged
    assert np.abs((rows["median"] - from_r(call, table).ravel()) / rows["sd"]).max() < 0.5


def test_three_effects_have_the_covariance_that_is_reported(table):
    from scipy.stats import multivariate_normal

    bound = plan("y ~ (x + z | g)", None, False, {"data": table}).problem.bound
    cor, sd = np.array([[1, 0.5, -0.3], [0.5, 1, 0.2], [-0.3, 0.2, 1]]), np.array([2, 0.5, 1.5])
    b, names = np.random.default_rng(1).normal(size=(30, 3)), ("g", "g_x", "g_z")
    state = {"intercept": [0], "sigma": [1], "cor_g": cor.ravel()}
    state |= {f"sd_{n}": [sd[i]] for i, n in enumerate(names)} | {f"b_{n}": b[:, i] for i, n in enumerate(names)}
    (terms,) = Draws(bound, {n: np.array([v], float) for n, v in state.items()}, 1).terms(likelihood=False)
    expected = multivariate_normal(cov=cor * np.outer(sd, sd)).logpdf(b)
    assert sum(terms[f"b_{n}"][0] for n in names) == pytest.approx(expected)


def test_the_penalty_of_a_smooth_is_its_curvature():
    x = np.linspace(2, 7, 2001)
    columns = design("y ~ s(x, k=6)", pd.DataFrame({"x": x, "y": np.sin(x)}))
    second = np.diff(columns[:, -5:], 2, axis=0)
    penalty = second.T @ second
    assert penalty / penalty[0, 0] == pytest.approx(np.eye(5), abs=1e-4)


def test_changes_to_the_model_outlive_the_reading_of_the_data(table, tmp_path):
    model = bb.formula("y ~ center(x) + C(a, ref='placebo')", priors={"sigma2": dist.PowerLaw(exponent=-1)})
    model = model.with_priors(beta_a=dist.Normal(mean=7, sd=1e-4), intercept=dist.Flat(), beta_x=dist.Flat())
    model.derive("ratio", fn.exp(model["beta_a"]["low"] - 7))
    fit = bb.load(bb.fit(model, data=table, seed=0, progress=False).save(tmp_path / "fit.nc"))
    assert [fit.table[key]["mean"] for key in ("beta_a[high]", "ratio")] == pytest.approx([7, 1], abs=1e-3)
    at_the_mean = fit.predict({"x": [table.x.mean()], "a": ["placebo"]})["mu"]
    assert at_the_mean.ravel() == pytest.approx(fit["intercept"].ravel())
    with pytest.raises(bb.InputError, match=r"fitted level of a.*'medium'"):
        fit.predict({"x": [50], "a": ["medium"]})


def bound_of(model, table, prior=None):
    return plan(model, prior, False, {"data": table}).problem.bound


def mean_given(bound, **values):
    """With every other parameter at 0."""
    state = {name: np.zeros((1, len(each))) for name, each in random_elements(bound).items()}
    return Draws(bound, state | {name: np.atleast_2d(each) for name, each in values.items()}, 1).shown("mu")[0]


def test_a_factor_and_a_curve_may_vary_between_groups(table):
    bound, effects = bound_of("y ~ (a + poly(x, 2) || g)", table), np.arange(30.0)
    assert mean_given(bound, b_g_a_low=effects) == pytest.approx(table.g * (table.a == "low"))
    standard = (table.x - table.x.mean()) / table.x.std(ddof=0)
    assert mean_given(bound, b_g_poly_x_1=effects) == pytest.approx(table.g * standard)


def test_a_number_that_labels_groups_still_has_a_slope(table):
    model = bb.formula("y ~ dose + (1 | dose)")
    model.derive("ratio", fn.exp(model["beta_dose"]))
    assert mean_given(bound_of(model, table), beta_dose=2.0) == pytest.approx(2 * table.dose)
    assert bound_of("y ~ dose + (1 | dose:g)", table.astype({"dose": "category"})).shapes["beta_dose"] == (2,)


@pytest.mark.parametrize(("patient", "shape"), [(lambda g: g, (30,)), (lambda g: g % 6, (5, 6))])
def test_nested_groups_have_one_effect_each_however_they_are_numbered(patient, shape, table):
    bound = bound_of("y ~ (1 | centre / patient)", table.assign(centre=table.g // 6, patient=patient(table.g)))
    assert bound.shapes["b_centre_patient"] == shape
    assert mean_given(bound, b_centre_patient=np.arange(30.0)) == pytest.approx(table.g)


@pytest.mark.parametrize(("typed", "others"), [("-1", ("0.5", "2")), (".5", ("-1", "2")), ("2.0", ("-1", "0.5"))])
def test_a_reference_level_is_found_by_its_value(typed, others, table):
    bound = bound_of(f"y ~ C(dose, ref={typed})", table.assign(dose=table.dose.map({5: -1, 10: 0.5, 20: 2})))
    assert bound.labels("beta_dose", 0) == others


@pytest.mark.parametrize("source", ["frame", "nullable", "d.csv", "d.xlsx", "d.json", "d.R"])
def test_a_logical_column_is_a_factor_whose_one_contrast_has_no_label(source, table, tmp_path):
    data = frame = table[["y", "x"]].assign(smoker=table.b == "m")
    path = tmp_path / source
    if source == "nullable":
        data = frame.astype({"smoker": "boolean"})
    elif source == "d.R":
        path.write_text("\n".join(f"{name} <- c({', '.join(map(str, each)).upper()})" for name, each in frame.items()))
    elif source != "frame":
        write = {"d.csv": frame.to_csv, "d.xlsx": frame.to_excel, "d.json": partial(frame.to_json, orient="records")}
        write[source](path, index=False)
    bound = bound_of("y ~ smoker / x", path if path.suffix else data)
    assert bound.shapes["beta_smoker"] == ()
    assert bound.labels("beta_smoker_x", 0) == ("FALSE", "TRUE")
    assert mean_given(bound, beta_smoker_x=[2.0, 3.0]) == pytest.approx(frame.x * (2 + frame.smoker))
    assert bound_of("y ~ smoker / x", frame.astype({"smoker": int})).shapes["beta_smoker_x"] == ()


def test_cells_that_the_intercept_repeats_are_left_out(table, tmp_path):
    fit = bb.load(bb.fit("y ~ a:b", data=table, seed=0, progress=False).save(tmp_path / "fit.nc"))
    means, row = table.groupby(["a", "b"]).y.mean(), fit.table["beta_a_b[low:m]"]
    assert row["mean"] == pytest.approx(means["low", "m"] - means["high", "f"], abs=0.15 * row["sd"])


@pytest.mark.parametrize("name", ["row", "intercept", "sigma", "mu", "beta_x", "a_contrast"])
@pytest.mark.parametrize("term", ["(1 | {})", "C({})", "{}", "{0} + (1 | {0})", "(0 + {} | b)"])
@pytest.mark.parametrize("column", ["dose", "words"])
def test_a_column_wins_over_a_built_in_or_generated_name(name, term, column, table):
    values = table.dose if column == "dose" else table.dose.map({5: "p", 10: "q", 20: "r"})
    named, plain = (
        bound_of(f"y ~ x + a + {term.format(each)}", table.assign(**{each: values})) for each in (name, "plain")
    )
    means = []
    for bound in (named, plain):
        state = {key: np.arange(1.0, len(each) + 1)[None] / 9 for key, each in random_elements(bound).items()}
        means.append(Draws(bound, state, 1).shown("mu_2" if bound is named and name == "mu" else "mu"))
    assert means[0] == pytest.approx(means[1])


def test_row_is_the_column_if_there_is_one_and_otherwise_each_row(table, tmp_path):
    assert bound_of("y ~ (1 | row)", table).shapes["b_row"] == (240,)
    mapped = plan("y ~ (1 | row)", None, False, {"data": table, "columns": {"row": "g"}}).problem.bound
    assert mapped.shapes["b_row"] == (30,)
    assert bound_of("Surv(z) ~ (1 | row)", table.assign(row=table.g)).shapes["b_row"] == (30,)
    fit = bb.load(bb.fit("y ~ row", data=table.assign(row=table.a), seed=0, progress=False).save(tmp_path / "fit.nc"))
    expected = fit["intercept"] + fit["beta_row[low]"]
    assert fit.predict({"row": ["low"]})["mu"].ravel() == pytest.approx(expected.ravel())


def test_a_column_keeps_its_coefficient_s_name(table):
    bound = bound_of("y ~ log(z) + log_z", table.assign(log_z=table.x))
    assert mean_given(bound, beta_log_z=1.0) == pytest.approx(table.x)


def prior_of(name, bound):
    return describe_distribution(next(s.distribution for s in bound.declaration.statements if s.target.name == name))


def test_a_prior_that_equals_the_placeholder_is_kept(table):
    model = bb.formula("y ~ z").with_priors(intercept=dist.Normal(mean=0, sd=10))
    assert repr(model) == repr(bb.formula("y ~ z"))
    assert prior_of("intercept", bound_of(model, table)) == "Normal(mean=0, sd=10)"


def test_priors_may_name_what_only_the_data_create(table):
    text, priors = "y ~ a + (a | g)", {"sd_g_a_low": dist.HalfNormal(sd=3), "cor_g": dist.LKJ(size=3, eta=2)}
    typed = "sd_g_a_low ~ HalfNormal(sd=3); cor_g ~ LKJ(size=3, eta=2)"
    for bound in (bound_of(bb.formula(text, priors=priors), table), bound_of(text, table, typed)):
        assert [prior_of(name, bound) for name in priors] == ["HalfNormal(sd=3)", "LKJ(size=3, eta=2)"]
    changed = {"sd_g_a": dist.HalfNormal(sd=3)}
    for model in (bb.formula(text).with_priors(changed), bb.formula(text, priors=changed)):
        with pytest.raises(bb.InputError, match=r"Unknown parameter 'sd_g_a'.*sd_g_a_low"):
            bound_of(model, table)


def test_what_is_derived_from_a_factor_has_a_value_for_each_level(table):
    model, flat = bb.formula("y ~ a"), {"intercept": dist.Flat(), "beta_a": dist.Flat()}
    flat["sigma"] = dist.PowerLaw(exponent=-1)
    model.derive("percent", 100 * model.derive("ratio", fn.exp(model["beta_a"])))
    fit = bb.fit(model.with_priors(flat), data=table, seed=0, progress=False)
    assert fit["percent[placebo]"] == pytest.approx(100 * np.exp(fit["beta_a[placebo]"]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y ~ x z", "cannot go on with 'z'"),
        ("y ~ x +", "ends too soon"),
        ("y ~ .", "Name each covariate"),
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ eval(x)", "function for a formula"),
        ("y ~ x + I(2 * x)", r"cannot tell I\(2 \* x\)"),
        ("y ~ log(x - 50)", "is nan in row"),
        ("y ~ log(a)", "is not a number"),
        ("y ~ bs(dose, df=5)", "3 different values"),
        ("y ~ C(a, ref='none')", "level of a"),
        ("y ~ C(a) + I(a == x)", "quotation marks"),
        ("y ~ (1 | a) + log(a)", "is not a number"),
        ("y ~ x + (0 | g)", "Nothing varies"),
        ("y ~ y", "is the outcome"),
        ("y ~ 0", "nothing|no column"),
        ("y ~ (1 | log(g))", "label the groups"),
        ("sqrt(y) ~ x", "The left of a formula"),
    ],
)
def test_what_is_refused(text, cause, table):
    with pytest.raises(bb.InputError, match=cause):
        bb.fit(text, data=table, family="poisson" if text == "y ~ 0" else None, columns={"y": "k"})


def test_one_slip_does_not_turn_numbers_into_a_factor(tmp_path, capsys):
    (path := tmp_path / "slip.csv").write_text("y,x\n1,1.5\n2,2.5\n3,3.5x\n5,4\n")
    assert main(["run", "y ~ x", "--data", str(path)]) == 2
    assert re.search(r"'3.5x' is not a number.*C\(x\)", capsys.readouterr().err, re.DOTALL)
    assert main(["run", "stroke", "--family", "poisson"]) == 2
