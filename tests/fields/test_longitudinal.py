"""The blocks' densities against SciPy's, and their fits against JAGS, nlme and simulated truths."""

import numpy as np
import pandas as pd
import pytest
from bayesbio.case_studies.jimma import data as jimma
from given_draws import fit_with
from scipy import integrate, stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.api import calls
from bayesbio.fields import longitudinal, measurement, outcomes, survival
from bayesbio.model.evaluation.run import run

LINE = "y ~ t + (1 | id)"
SLOPES = "y ~ t + (1 + t | id)"


def study(subjects=12, visits=(0, 1, 3, 4)):
    """In no order."""
    rng, who = np.random.default_rng(0), np.repeat(np.arange(subjects), len(visits))
    frame = pd.DataFrame({"id": who, "t": np.tile(visits, subjects), "arm": who % 2})
    frame["y"] = rng.normal(size=subjects)[who] + 0.3 * frame["t"] + rng.normal(size=len(who))
    frame["x"], frame["end"] = rng.normal(size=subjects)[who], rng.uniform(4, 9, subjects)[who]
    return frame.assign(died=(who % 3 > 0) * 1).sample(frac=1, random_state=0, ignore_index=True)


def plan_of(model, data, rewrite=False):
    return calls.plan(model, None, rewrite, {"data": data})


def somewhere(plan, seed=1):
    """Every variable at a random point, and the log likelihood there."""
    size = sum(int(np.prod(plan.program.shape(step.name))) for step in plan.program.parameters)
    result = run(plan.program, free=np.random.default_rng(seed).uniform(-0.5, 0.5, (1, size)))
    likelihood = sum(values.sum() for source, values in result.terms if plan.sampled.is_likelihood(source))
    return {name: values[0] for name, values in result.variables.items()}, likelihood


def line(at, data, t=None):
    t, who = data["t"] if t is None else t, data["id"]
    return at["intercept"] + at["b_id"][who] + t * (at["beta_t"] + (at["b_id_t"][who] if "b_id_t" in at else 0))


@pytest.mark.parametrize("visits", [(0, 1, 2, 3), (0.1, 0.35, 0.6, 2.0)])
def test_ar1_errors_with_an_sd_for_each_visit_are_multivariate_normal(visits):
    data = study(visits=visits).iloc[3:]
    at, ours = somewhere(plan_of(longitudinal.with_ar1_errors(longitudinal.with_sd_by(LINE, "t"), "t"), data))
    expected = 0
    for _, each in data.groupby("id"):
        t, sd = each["t"].to_numpy(), at["sigma"][np.searchsorted(visits, each["t"])]
        correlation = at["rho"] ** (abs(t[:, None] - t) / (visits[1] - visits[0]))
        expected += stats.multivariate_normal(line(at, each), sd * correlation * sd[:, None]).logpdf(each["y"])
    assert ours == pytest.approx(expected, rel=1e-7)


def test_a_factor_of_time_keeps_its_distances():
    data = study(visits=(0, 2, 10, 12))
    at, ours = somewhere(plan_of(longitudinal.with_ar1_errors("y ~ 0 + C(t)", "t", subject="id"), data))
    t, wide = np.array([0, 2, 10, 12]), data.pivot(index="id", columns="t", values="y")
    law = stats.multivariate_normal(at["beta_t"], at["sigma"] ** 2 * at["rho"] ** (abs(t[:, None] - t) / 2))
    assert ours == pytest.approx(law.logpdf(wide).sum())


def test_new_rows_have_their_own_serial_correlation():
    prior = dist.Uniform(lower=0.799, upper=0.801)
    model = longitudinal.with_ar1_errors("y ~ 1", "t", subject="id", prior=prior)
    model = model.with_priors(intercept=dist.Normal(mean=0, sd=1e-6), sigma=dist.Uniform(lower=0.999, upper=1.001))
    data = {"id": [1, 2, 1, 1, 2], "t": [3, 0, 0, 1, 1], "y": [0.1, 0.2, 0.3, 0.4, 0.5]}
    draws = bb.prior_predictive(model, data=data, draws=20_000, seed=0)["y"]
    assert np.corrcoef(draws.T)[2] == pytest.approx([0.8**3, 0, 1, 0.8, 0], abs=0.03)
    assert draws.std(axis=0) == pytest.approx(1, abs=0.03)


def test_planned_visits_mark_the_first_absence_that_lasts():
    seen = pd.DataFrame({"id": list("aaabbcd"), "t": [0, 1, 2, 2, 0, 0, 1], "y": [1, 2, 3, 4, 5, 6, 7.0]})
    table = longitudinal.planned_visits(seen.assign(x=[*"uuuvv", None, "w"]), "y", subject="id", time="t")
    nan = np.nan
    np.testing.assert_array_equal(table["y"], [1, 2, 3, 5, nan, 4, 6, nan, nan, nan, 7, nan])
    np.testing.assert_array_equal(table["dropped"], [nan, 0, 0, nan, 0, 0, nan, 1, nan, nan, 0, 1])
    assert "".join(table["x"].fillna("-")) == "uuuvvv---www"


@pytest.mark.parametrize("given", ["1", "arm"])
def test_the_selection_model_is_that_of_diggle_and_kenward(given):
    data = longitudinal.planned_visits(study().query("t < 3 or id > 3"), "y", subject="id", time="t")
    data = data.sort_values(["id", "t"], ignore_index=True)
    at, ours = somewhere(plan_of(longitudinal.with_dropout(LINE, "t", given=given, previous=0.4), data))
    y, seen, risk = at["y"] - float(f"{data['y'].mean():.3g}"), data["y"].notna(), data["dropped"].notna()
    odds = (
        at["dropout_intercept"]
        + at.get("dropout_beta_arm", 0) * data["arm"]
        + 0.4 * np.roll(y, 1)
        + at["dropout_current"] * y
    )
    leaving = stats.bernoulli(1 / (1 + np.exp(-odds[risk]))).logpmf(data["dropped"][risk]).sum()
    assert ours == pytest.approx(leaving + stats.norm(line(at, data), at["sigma"]).logpdf(data["y"])[seen].sum())


def test_the_profiles_of_a_selection_model_are_those_of_its_outcome():
    data = longitudinal.planned_visits(study().query("t < 4 or id > 3"), "y", subject="id", time="t")
    model = longitudinal.with_dropout(LINE, "t", previous=0.4, current=0)
    fit = fit_with(model, data, intercept=5, beta_t=2, sigma=1, sd_id=1, b_id=np.ones(12), dropout_intercept=0)
    assert longitudinal.means(fit, "t", [0, 3])["mean"].tolist() == pytest.approx([5, 11])


@pytest.mark.parametrize("block", [longitudinal.with_ar1_errors, longitudinal.with_dropout])
def test_the_response_stays_the_response_when_blocks_combine(block):
    model = block(measurement.classical("y ~ t + x + (1 | id)", "x", error_sd=0.1), "t")
    assert outcomes.response(model.declaration).target.name == "y"


def test_a_joint_model_cuts_its_hazard_by_subjects_and_not_by_rows():
    data = study(30).query("t < 1 or end > 6")
    joint = plan_of(longitudinal.with_survival(LINE, "Surv(end, died) ~ 1", family="piecewise"), data)
    alone = plan_of(survival.model("Surv(end, died) ~ 1", family="piecewise"), data.drop_duplicates("id"))
    assert joint.problem.declaration.labels["piece"] == alone.problem.declaration.labels["piece"]


@pytest.mark.parametrize("steady", [True, False])
def test_a_subjects_missing_covariate_counts_once(steady):
    data = study()
    data["x"] = (data["x"] if steady else data["x"] + data["t"]).where(data["id"] > 1)
    at, ours = somewhere(plan_of(longitudinal.with_missing_covariate("y ~ t + x + arm + (1 | id)", "x"), data))
    x, rows = at["x"][data["id"]] if steady else at["x"], data.drop_duplicates("id") if steady else data
    centre = at["x_intercept"] + at["x_beta_arm"] * rows["arm"] + (0 if steady else at["x_beta_t"] * rows["t"])
    mean = line(at, data) + at["beta_x"] * x + at["beta_arm"] * data["arm"]
    expected = np.nansum(stats.norm(centre, at["x_sigma"]).logpdf(rows["x"]))
    assert ours == pytest.approx(expected + stats.norm(mean, at["sigma"]).logpdf(data["y"]).sum())


@pytest.mark.parametrize("association", ["effects", "value"])
def test_the_joint_likelihood_has_one_event_for_each_subject(association):
    data = study()
    model = longitudinal.with_survival(SLOPES, "Surv(end, died) ~ arm", time="t", association=association)
    at, ours = somewhere(plan_of(model, data))

    def hazard(t, subject):
        eta, who = at["event_intercept"] + at["event_beta_arm"] * subject["arm"], subject["id"]
        if association == "value":
            eta += at["association"] * (line(at, subject, t) - float(f"{data['y'].mean():.3g}"))
        else:
            eta += at["association_id"] * at["b_id"][who] + at["association_id_t"] * at["b_id_t"][who]
        return at["event_shape"] / t * (t / 10) ** at["event_shape"] * np.exp(eta)

    events = sum(
        subject["died"] * np.log(hazard(subject["end"], subject))
        - integrate.quad(hazard, 0, subject["end"], (subject,))[0]
        for subject in data.drop_duplicates("id").to_dict("records")
    )
    measured = stats.norm(line(at, data), at["sigma"]).logpdf(data["y"]).sum()
    assert ours - measured == pytest.approx(events, rel=1e-3 if association == "value" else 1e-7)


def test_a_hazard_that_dies_away_leaves_survivors_at_any_horizon():
    model = longitudinal.with_survival(LINE, "Surv(end, died) ~ 1", time="t", association="value", family="exponential")
    data, zero = study(), dict.fromkeys(("intercept", "event_intercept"), 0)
    fit = fit_with(model, data, **zero, beta_t=-0.5, association=1, sigma=1, sd_id=1, b_id=np.zeros(12))
    total = np.exp(-float(f"{data['y'].mean():.3g}")) / 0.5  # of the hazard, over all time
    assert -np.log(survival.curves(fit, [100, 1e5])["median"].to_numpy()) == pytest.approx(total, rel=0.01)


def test_a_missing_covariate_with_one_row_for_each_subject():
    data = {"id": np.arange(8), "x": [1, 2, np.nan, 4, 5, np.nan, 7, 8], "y": [1.2, 1.9, 3.3, 3.8, 5.1, 6.2, 6.8, 8.3]}
    plan = plan_of(longitudinal.with_missing_covariate("y ~ x", "x", subject="id"), data)
    at, ours = somewhere(plan)
    measured = stats.norm(at["intercept"] + at["beta_x"] * at["x"], at["sigma"]).logpdf(data["y"]).sum()
    assert ours == pytest.approx(measured + np.nansum(stats.norm(at["x_intercept"], at["x_sigma"]).logpdf(data["x"])))
    assert all(len(statement.loops) <= 1 for statement in plan.problem.bound.statements)


@pytest.mark.parametrize("text", [LINE, SLOPES])
def test_shared_effects_are_rewritten_with_the_same_density(text):
    model = longitudinal.with_survival(text, "Surv(end, died) ~ 1")
    declared, rewritten = plan_of(model, study()), plan_of(model, study(), rewrite=True)
    noise = [step.name for step in rewritten.program.parameters if "noise" in step.name]
    effects = ["b_id", "b_id_t"][: text.count("t")]
    assert len(noise) == len(effects)
    assert rewritten.start.loadings == {name.replace("b_", "association_") for name in effects}
    for seed in range(2):
        at = somewhere(rewritten, seed)[0]
        point = {step.name: at[step.name][None] for step in rewritten.program.parameters}
        moved = [run(rewritten.program, point | {name: point[name] + 1}).variables for name in noise]
        slopes = np.array([[each[name][0] - at[name] for name in effects] for each in moved])
        theirs = run(declared.program, {step.name: at[step.name][None] for step in declared.program.parameters})
        jacobian = np.log(abs(np.linalg.det(slopes.transpose(2, 0, 1)))).sum()
        assert run(rewritten.program, point).log_density == pytest.approx(theirs.log_density + jacobian)


def test_the_waits_for_visits_give_the_likelihood_of_a_poisson_process():
    visits = pd.DataFrame({"id": [1, 1, 2, 3, 3], "t": [4, 1, np.nan, 0, 6], "end": [5, 5, 2, 6, 6]})
    waits = longitudinal.visit_intervals(visits, subject="id", time="t", end="end")
    expected = [[1, 0, 1, 1], [1, 1, 4, 1], [1, 4, 5, 0], [2, 0, 2, 0], [3, 0, 6, 1]]
    assert waits[["id", "start", "stop", "visited"]].to_numpy().tolist() == expected
    at, ours = somewhere(plan_of(survival.model("Surv(start, stop, visited) ~ 1", family="exponential"), waits))
    assert ours == pytest.approx(3 * at["intercept"] - 13 * np.exp(at["intercept"]))


@pytest.mark.parametrize(
    ("make", "data", "message"),
    [
        (lambda: longitudinal.with_ar1_errors("y ~ t", "t"), study(), "subject="),
        (lambda: longitudinal.with_ar1_errors(LINE, "t"), study(visits=(0, 1, 1)), "one row at each t"),
        (lambda: longitudinal.with_ar1_errors(LINE, "t"), study(visits=(0,)).assign(t=range(12)), "more than one row"),
        (lambda: longitudinal.with_ar1_errors(LINE, "t"), study().assign(t=["u", "v"] * 24), "numbers"),
        (lambda: longitudinal.with_ar1_errors(bb.formula(LINE, family="poisson"), "t"), study(), "normal outcome"),
        (lambda: longitudinal.with_sd_by(longitudinal.with_ar1_errors(LINE, "t"), "arm"), study(), "goes before"),
        (lambda: longitudinal.with_dropout(LINE, "t"), study().assign(dropped=0), "planned_visits"),
        (lambda: longitudinal.with_dropout(LINE, "t"), study().assign(dropped=1), "was measured"),
        (lambda: longitudinal.with_dropout(LINE, "t", current="big"), study(), "number or a prior"),
        (lambda: longitudinal.with_survival("y ~ arm + (1 | id)", "Surv(end) ~ C(arm)"), study(), "copy of it"),
        (lambda: longitudinal.with_missing_covariate(LINE, "z"), study(), "covariate of the model"),
        (lambda: longitudinal.with_survival(LINE, "Surv(end, died) ~ t"), study(), "t changes within id"),
        (lambda: longitudinal.with_survival(LINE, "Surv(end) ~ 1", association="value"), study(), "time="),
        (
            lambda: longitudinal.with_survival(f"{LINE} + z", "Surv(end) ~ 1", association="value", time="t"),
            study().eval("z = t * t"),
            "z changes within id",
        ),
        (lambda: longitudinal.with_survival("y ~ t", "Surv(end) ~ 1", subject="id"), study(), "random effects"),
        (lambda: longitudinal.planned_visits(study(), "y", subject="id", time="y"), None, "planned time"),
        (lambda: longitudinal.visit_intervals(study(), subject="id", time="t", end=2), None, "end of follow-up"),
    ],
)
def test_bad_input_is_named(make, data, message):
    with pytest.raises(bb.InputError, match=message):
        plan_of(make(), data)


def test_the_typical_course_and_its_pictures(tmp_path):
    data = study().query("t < 3 or id > 3").astype({"x": float})
    model = longitudinal.with_missing_covariate("y ~ t * arm + x + (1 + t | id)", "x")
    data["x"] = data["x"].where(data["id"] > 0)
    fit = bb.fit(model, data=data, backend="native", chains=1, draws=50, warmup=50, seed=0, progress=False)
    fit = bb.load(fit.save(tmp_path / "fit.nc"))
    at = {name: fit[name][0] for name in ("intercept", "beta_t", "beta_arm", "beta_t_arm", "beta_x")}
    x = (fit["x[0]"][0] + data.groupby("id")["x"].first().sum()) / 12  # each subject once, however long it stayed
    table = longitudinal.means(fit, "t", [2], at={"arm": [0, 1]})["mean"]
    assert table.iloc[0] == pytest.approx((at["intercept"] + 2 * at["beta_t"] + at["beta_x"] * x).mean())
    assert table.iloc[2] == pytest.approx((at["beta_arm"] + 2 * at["beta_t_arm"]).mean())
    new = fit.predict({"id": ["new"], "t": [2], "arm": [0], "x": [0.5]}, seed=0)
    assert new["mu"][:, 0] == pytest.approx(
        at["intercept"] + new["b_id[new]"] + 2 * (at["beta_t"] + new["b_id_t[new]"]) + 0.5 * at["beta_x"]
    )
    assert [len(axes.collections[0].get_segments()) for axes in longitudinal.plot(fit, "t", by="arm").axes] == [6, 6]
    assert [axes.get_title() for axes in longitudinal.plot_subjects(fit, "t", [3, 7]).axes] == ["id 3", "id 7"]


def assert_near(fit, expected, sds):
    """Within that many posterior SDs."""
    assert fit.converged
    table = fit.summary()
    assert {
        name: value for name, value in expected.items() if abs(table["mean"][name] - value) > sds * table["sd"][name]
    } == {}


@pytest.mark.slow
def test_ar1_errors_agree_with_nlme():
    """gls(distance ~ age * female, correlation = corAR1(form = ~ 1 | child)), by REML."""
    model = longitudinal.with_ar1_errors("distance ~ age * female", "age", subject="child")
    fit = bb.fit(model, data=bb.case("growth").data, seed=0, progress=False)
    nlme = {
        "intercept": 16.599,
        "beta_age": 0.7693,
        "beta_female": 0.721,
        "beta_age_female": -0.2854,
        "rho": 0.6245,
        "sigma": 2.284,
    }
    assert_near(fit, nlme, 0.5)


@pytest.mark.slow
def test_the_joint_model_agrees_with_jags():
    """JAGS's own errors are up to 0.15 posterior SDs."""
    jags = {"beta_month": -0.1863, "beta_prev": -2.344, "sigma2": 3.055, "sd_slope": 0.173, "event_intercept": -4.077}
    jags |= {"event_beta_prev": 0.793, "association_b[intercept]": -0.208, "association_b[slope]": -2.355}
    assert_near(fit := bb.fit("aids", seed=0, progress=False), jags, 0.5)
    steps = survival.kaplan_meier(fit)["survival"]
    assert steps.iloc[0] == pytest.approx(1 - 1 / 467)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "truth"),
    [
        ("incomplete", jimma.GROWTH | jimma.SPREAD),
        ("informative", jimma.GROWTH | jimma.SPREAD | jimma.LEAVING),
        ("clinic", jimma.CLINIC),
    ],
)
def test_the_simulated_truth_is_recovered(variant, truth):
    assert_near(bb.fit(f"jimma/{variant}", seed=0, progress=False), truth, 3.5)
