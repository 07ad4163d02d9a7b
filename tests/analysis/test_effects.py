"""Effects and means of fits whose draws are given, beside NumPy and SciPy's quadrature."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from given_draws import fit_with
from known_fits import chains_of, fit_of, problem_of
from scipy import integrate, special, stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.cli import main
from bayesbio.fields import longitudinal, survival

RNG = np.random.default_rng(4)
N = 24
X = RNG.normal(size=N).round(2)
ARM = np.tile([0, 1, 1, 0, 1, 0], 4)
G = np.repeat(np.arange(4), 6)
H = np.tile(np.arange(3), 8)
DATA = {"y": np.tile([0, 1, 1], 8), "x": X, "arm": np.array(["a", "b"])[ARM], "g": G, "h": H}
DATA |= {"sex": np.where(X > 0, "F", "M"), "count": np.arange(N) % 5, "t": 1.0 + np.arange(N)}
BASE = {"intercept": -0.4, "beta_arm": 0.9, "beta_x": 0.7}
ETA = -0.4 + 0.9 * np.arange(2)[:, None] + 0.7 * X  # by arm and row


def medians(effects, measure=None):
    rows = effects.summary()
    return rows[rows["measure"] == (measure or rows["measure"][0])]["median"].to_numpy()


def formula(text, family="binomial", data=DATA, link=None, **values):
    return fit_with(bb.formula(text, family=family, link=link), data, **BASE | values)


def bugs(text, data, **values):
    return fit_with(bb.parse_bugs(f"model {{ {text} }}"), data, **values)


def over_normal(function):
    return integrate.quad_vec(lambda z: function(z) * stats.norm.pdf(z), -12, 12, epsabs=1e-11)[0]


def close(expected):
    return pytest.approx(np.ravel(expected), rel=1e-5)


INVERSES = {"logit": special.expit, "probit": special.ndtr, "cloglog": lambda eta: -np.expm1(-np.exp(eta))}


@pytest.mark.parametrize("link", INVERSES)
@pytest.mark.parametrize("sd", [0.3, 6])
def test_a_population_average_integrates_the_random_intercept_out(link, sd):
    fit = formula("y ~ arm + x + (1 | g)", link=link, sd_g=sd, b_g=[1, 2, 3, 4])
    assert medians(fit.means("arm")) == close(over_normal(lambda z: INVERSES[link](ETA + sd * z)).mean(axis=1))
    assert medians(fit.means("arm", random_effects="typical")) == close(INVERSES[link](ETA).mean(axis=1))
    assert medians(fit.means("arm", random_effects="fitted")) == close(INVERSES[link](ETA + G + 1).mean(axis=1))
    assert medians(fit.means("arm", at={"g": 2})) == close(INVERSES[link](ETA + 3).mean(axis=1))
    assert medians(fit.means("arm", by="g")) == close(INVERSES[link](ETA + G + 1).reshape(2, 4, 6).mean(axis=2).T)


def test_crossed_nested_and_correlated_effects():
    def expected(variance, eta=ETA):
        return close(over_normal(lambda z: special.expit(eta + np.sqrt(variance) * z)).mean(axis=1))

    crossed = formula("y ~ arm + x + (1 | g) + (1 | h)", sd_g=1, sd_h=2, b_g=[1, 2, 3, 4], b_h=[0] * 3)
    assert medians(crossed.means("arm")) == expected(5)
    assert medians(crossed.means("arm", at={"g": 1})) == expected(4, ETA + 2)
    nested = formula("y ~ arm + x + (1 | g/h)", sd_g=1, sd_g_h=2, b_g=[1, 2, 3, 4], b_g_h=np.arange(12) / 10)
    assert medians(nested.means("arm")) == expected(5)
    assert medians(nested.means("arm", at={"g": 1, "h": 2})) == expected(0, ETA + 2.5)
    zeros = {"b_g": [0] * 4, "b_g_x": [0] * 4}
    slopes = formula("y ~ arm + x + (1 + x | g)", sd_g=1, sd_g_x=2, cor_g=-0.6, **zeros)
    assert medians(slopes.means("arm")) == expected(1 - 2.4 * X + 4 * X**2)
    correlation = np.array([[1, 0.5, -0.3], [0.5, 1, 0.2], [-0.3, 0.2, 1]])
    sds = {"sd_g": 1, "sd_g_x": 2, "sd_g_arm_b": 0.5}
    three = formula("y ~ arm + x + (1 + x + arm | g)", cor_g=correlation.ravel(), b_g_arm_b=[0] * 4, **sds, **zeros)
    z = np.stack(np.broadcast_arrays(1, 2 * X, 0.5 * np.arange(2)[:, None]), axis=-1)
    assert medians(three.means("arm")) == expected(np.einsum("ari,ij,arj->ar", z, correlation, z))


def test_naming_a_patient_names_her_centre():
    data = DATA | {"patient": np.arange(N) // 2}
    text = "y ~ arm + x + (1 | g) + (1 | patient)"
    fit = formula(text, data=data, sd_g=1, sd_patient=1, b_g=[1, 2, 3, 4], b_patient=np.arange(12) / 10)
    assert medians(fit.means("arm", at={"patient": 7})) == close(special.expit(ETA + 3.7).mean(axis=1))


@pytest.mark.parametrize(
    ("family", "more", "factor"),
    [
        ("poisson", {}, 1),
        ("negative-binomial", {"size": 2}, 1),
        ("gamma", {"shape": 2}, 1),
        ("lognormal", {"sigma": 0.5}, np.exp(0.125)),
        ("zero-inflated-poisson", {"p_zero": 0.3}, 0.7),
        ("zero-inflated-negative-binomial", {"p_zero": 0.3, "size": 2}, 0.7),
    ],
)
def test_the_mean_of_each_family_with_an_offset(family, more, factor):
    data = DATA | {"count": DATA["count"] + 1}
    fit = formula("count ~ arm + x + offset(log(t)) + (1 | g)", family, data, sd_g=0.8, b_g=[0] * 4, **more)
    assert medians(fit.means("arm")) == close(factor * (DATA["t"] * np.exp(ETA + 0.32)).mean(axis=1))
    assert fit.effect("arm").summary()["measure"].tolist() == ["difference", "ratio"]
    assert medians(fit.effect("arm"), "ratio") == close(np.exp(0.9))


def test_counts_of_trials_give_what_their_rows_would():
    n = 1 + np.arange(N) % 4
    grouped = formula("y | trials(n) ~ arm + x", data=DATA | {"n": n})
    single = formula("y ~ arm + x", data={name: np.repeat(values, n) for name, values in DATA.items()})
    assert grouped.effect("arm").draws == pytest.approx(single.effect("arm").draws)


def test_a_smooth_is_no_random_effect_and_a_map_keeps_its_areas():
    fit = formula("y ~ arm + s(x, k=4)", beta_s_x=0.5, sd_s_x=2, b_s_x=[1, -1, 0.5])
    eta = special.logit(fit["mu"][0, 0]) + 0.9 * (np.arange(2)[:, None] - ARM)
    assert medians(fit.means("arm")) == close(special.expit(eta).mean(axis=1))
    data = DATA | {"g": G + 1, "adj": [2, 1, 3, 2, 4, 3], "num": [1, 2, 2, 1]}
    areas = {"b_bym2_raw": [1, 0, 0.5, -1], "b_bym2_own": [1, 2, 0, 0]}
    fit = formula("y ~ arm + x + bym2(g)", data=data, sd_bym2=2, rho_bym2=0.5, **areas)
    eta = special.logit(fit["mu"][0, 0]) + 0.9 * (np.arange(2)[:, None] - ARM)
    assert medians(fit.means("arm")) == close(special.expit(eta).mean(axis=1))


def test_a_visit_counts_those_who_dropped_out_before_it():
    rows = [(p, v) for p in range(6) for v in range(3) if v < 2 or p < 2]
    patient, visit = np.transpose(rows)
    data = {"y": RNG.normal(size=len(rows)), "x": X[patient], "arm": DATA["arm"][patient], "p": patient, "visit": visit}
    fit = formula("y ~ arm + x + visit + (1 | p)", "normal", data, beta_visit=2, sd_p=1, b_p=[0] * 6, sigma=1)
    trend = 2 * np.arange(3)[:, None]
    assert medians(fit.means("arm", by="visit", weights="sample")) == close(ETA[:, :6].mean(axis=1) + trend)
    # Least-squares means hold x at its mean over the rows, as emmeans does.
    assert medians(fit.means("arm", by="visit")) == close(ETA[:, patient].mean(axis=1) + trend)
    model = longitudinal.with_ar1_errors("y ~ arm + x + visit", "visit", subject="p")
    fit = fit_with(model, data, **BASE, beta_visit=2, sigma=1, rho=0.8)
    assert medians(fit.means("arm", by="visit", weights="sample")) == close(ETA[:, :6].mean(axis=1) + trend)


VAGUE = "a ~ dnorm(0, 1); b ~ dnorm(0, 1); c ~ dnorm(0, 1); s ~ dunif(0, 9);"
AS_BUGS = {"N": N, "y": DATA["y"], "x": X, "arm": ARM, "g": G + 1}
ABC = {"a": -0.4, "b": 0.9, "c": 0.7, "s": 1.5}


def logistic(predictor, more="", data=AS_BUGS, **values):
    text = f"{VAGUE} for (i in 1:N) {{ y[i] ~ dbern(p[i]); logit(p[i]) <- {predictor} }}; {more}"
    return bugs(text, {name: value for name, value in (AS_BUGS | data).items() if name in text}, **ABC | values)


@pytest.mark.parametrize(
    ("predictor", "more", "shift"),
    [
        ("a + b * arm[i] + c * x[i]", "", 0),
        ("a + b * (arm[i] - mean(arm[])) + c * x[i]", "", -0.45),
        ("a + b * z[i] + c * x[i]", "m <- sum(arm[]) / N; for (i in 1:N) { z[i] <- arm[i] - m }", -0.45),
        ("e[i] - mean(e[])", "for (i in 1:N) { e[i] <- b * arm[i] + c * x[i] }", 0.4 - 0.45 - 0.7 * X.mean()),
        ("a + d[arm[i] + 1] + c * x[i]", "d[1] <- 0; d[2] <- b", 0),
        ("e[i]", "e[1] <- a + b * arm[1] + c * x[1]; for (i in 2:N) { e[i] <- a + b * arm[i] + c * x[i] }", 0),
    ],
)
def test_a_bugs_program_keeps_its_statistics_however_it_is_written(predictor, more, shift):
    assert medians(logistic(predictor, more).means("arm")) == close(special.expit(ETA + shift).mean(axis=1))


def test_a_column_of_a_design_matrix_and_a_missing_covariate():
    fit = logistic("a + inprod(X[i, ], w[])", "w[1] <- b; w[2] <- c", {"X": np.c_[ARM, X]})
    assert medians(fit.means("X[,1]")) == close(special.expit(ETA).mean(axis=1))
    p = special.expit(ETA[ARM, np.arange(N)])
    assert medians(fit.effect("X[, 2]")) == close(0.7 * (p * (1 - p)).mean())
    imputed = "for (i in 1:N) { x[i] ~ dnorm(0, 1) }"
    fit = logistic("a + b * arm[i] + c * x[i]", imputed, {"x": np.r_[np.nan, X[1:]]}, x=X[0])
    assert medians(fit.means("arm")) == close(special.expit(ETA).mean(axis=1))
    assert medians(fit.effect("x")) == close(0.7 * (p * (1 - p)).mean())


@pytest.mark.parametrize(
    ("effect", "prior", "quantile"),
    [
        ("u[g[i]]", "dnorm(0, pow(s, -2))", lambda z: 1.5 * z),
        ("s * u[g[i]]", "dnorm(0, 1)", lambda z: 1.5 * z),
        ("u[g[i]]", "dt(0, pow(s, -2), 4)", lambda z: -1.5 * np.sign(z) * stats.t(4).ppf(special.ndtr(-abs(z)))),
        ("log(u[g[i]])", "dgamma(s, s)", lambda z: np.log(stats.gamma(1.5, scale=1 / 1.5).ppf(special.ndtr(z)))),
        ("u[g[i]]", "dlogis(0, s)", lambda z: (special.log_ndtr(z) - special.log_ndtr(-z)) / 1.5),
    ],
)
def test_random_effects_of_other_distributions(effect, prior, quantile):
    fit = logistic(f"a + b * arm[i] + c * x[i] + {effect}", f"for (j in 1:4) {{ u[j] ~ {prior} }}", u=[1, 2, 3, 4])
    assert medians(fit.means("arm")) == close(over_normal(lambda z: special.expit(ETA + quantile(z))).mean(axis=1))


def test_a_table_with_multivariate_effects_whose_mean_has_the_treatment():
    text = f"""{VAGUE} S[1, 1] <- s; S[1, 2] <- 0.5; S[2, 1] <- 0.5; S[2, 2] <- 1; P[1:2, 1:2] <- inverse(S[, ])
        for (j in 1:3) {{ Z[j, 1] <- 1; Z[j, 2] <- week[j] - mean(week[]) }}
        for (i in 1:4) {{ m[i, 1] <- a + b * arm[i]; m[i, 2] <- c; u[i, 1:2] ~ dmnorm(m[i, ], P[, ])
            for (j in 1:3) {{ y[i, j] ~ dbern(p[i, j]); logit(p[i, j]) <- inprod(u[i, ], Z[j, ]) }} }}"""
    u = np.arange(8).reshape(4, 2) / 10
    fit = bugs(text, {"y": DATA["y"][:12].reshape(4, 3), "arm": [0, 1, 0, 1], "week": [0, 1, 2]}, **ABC, u=u.ravel())
    week = np.arange(3)[:, None] - 1
    eta = -0.4 + 0.9 * np.arange(2) + 0.7 * week
    expected = over_normal(lambda z: special.expit(eta + np.sqrt(1.5 + week + week**2) * z))
    assert medians(fit.means("arm", by="week")) == close(expected)
    assert medians(fit.means("arm", by="j")) == close(expected)
    assert medians(fit.means("week=0,1,2", at={"arm": 1})) == close(expected[:, 1])
    assert medians(fit.means("arm", by="week", random_effects="typical")) == close(special.expit(eta))
    each = (u[:, 0] - 0.9 * np.array([0, 1, 0, 1])) + 0.9 * np.arange(2)[:, None] + u[:, 1] * week[..., None]
    assert medians(fit.means("arm", by="week", random_effects="fitted")) == close(special.expit(each).mean(axis=2))


def test_zero_inflation_by_a_latent_class_with_effects_in_both_parts():
    text = f"""{VAGUE} for (j in 1:4) {{ u[j] ~ dnorm(0, pow(s, -2)); v[j] ~ dnorm(0, s); w[j] ~ dnorm(0, s) }}
        for (i in 1:N) {{ y[i] ~ dpois(z[i] * exp(a + b * arm[i] + c * x[i] + v[g[i]]) + 1.0E-12); z[i] ~ dbern(q[i])
            logit(q[i]) <- arm[i] + u[g[i]] + v[g[i]] + w[g[i]] }}"""
    fit = bugs(text, AS_BUGS, **ABC, u=[0] * 4, v=[0] * 4, w=[0] * 4, z=[1] * N)
    variance = 1 / 1.5  # of v, by which the weight exp(v) shifts the logit
    counted = over_normal(lambda z: special.expit(np.arange(2) + variance + np.sqrt(2.25 + 2 * variance) * z))
    assert medians(fit.means("arm")) == close(counted * np.exp(ETA + variance / 2).mean(axis=1))


def test_an_ordinal_outcome_has_a_probability_for_each_category():
    text = f"""{VAGUE} for (j in 1:4) {{ u[j] ~ dnorm(0, pow(s, -2)) }}
        for (i in 1:N) {{ e[i] <- b * arm[i] + c * x[i] + u[g[i]]; y[i] ~ dcat(p[i, 1:3])
            for (k in 1:2) {{ logit(q[i, k]) <- a + k - e[i] }}
            p[i, 1] <- q[i, 1]; p[i, 2] <- q[i, 2] - q[i, 1]; p[i, 3] <- 1 - q[i, 2] }}"""
    means = bugs(text, AS_BUGS | {"y": H + 1}, **ABC, u=[0] * 4).means("arm")
    below = [over_normal(lambda z, k=k: special.expit(k - 0.8 - ETA - 1.5 * z)).mean(axis=1) for k in (1, 2)]
    assert medians(means) == close(np.diff([[0, 0], *below, [1, 1]], axis=0).T)
    assert means.summary()["category"].tolist() == ["1", "2", "3"] * 2


def test_the_true_value_of_a_noisy_covariate_is_set_or_integrated_out():
    noisy = "for (i in 1:N) { w[i] ~ dnorm(0, pow(s, -2)); x[i] ~ dnorm(w[i], 1) }"
    fit = logistic("a + b * arm[i] + c * w[i]", noisy, w=X)
    assert medians(fit.means("w=0,2", at={"arm": 1})) == close(special.expit([0.5, 1.9]))
    assert medians(fit.means("arm")) == close(over_normal(lambda z: special.expit(np.r_[-0.4, 0.5] + 1.05 * z)))


def test_a_population_mean_that_does_not_exist_is_refused():
    text = f"""{VAGUE} for (j in 1:4) {{ u[j] ~ dt(0, s, 4) }}
        for (i in 1:N) {{ y[i] ~ dpois(exp(a + b * arm[i] + c * x[i] + u[g[i]])) }}"""
    fit = bugs(text, AS_BUGS, **ABC, u=[0] * 4)
    with pytest.raises(bb.InputError, match="does not settle"):
        fit.effect("arm")
    assert medians(fit.means("arm", random_effects="typical")) == close(np.exp(ETA).mean(axis=1))


def test_censored_times_in_bugs_and_a_frailty_model():
    text = f"{VAGUE} for (i in 1:N) {{ t[i] ~ dweib(s, exp(a + b * arm[i] + c * x[i])) C(seen[i], ) }}"
    data = {"N": N, "x": X, "arm": ARM, "t": np.r_[np.nan, DATA["t"][1:]], "seen": np.r_[2, np.zeros(N - 1)]}
    fit = bugs(text, data, **ABC, t=3)
    times = stats.weibull_min(1.5, scale=np.exp(-ETA / 1.5))
    assert medians(fit.means("arm")) == close(times.mean().mean(axis=1))
    areas = integrate.quad_vec(times.sf, 0, 2)[0]
    assert medians(fit.means("arm", times=1, until=2)) == close(np.c_[times.sf(1).mean(axis=1), areas.mean(axis=1)])
    model = survival.model("Surv(t, y) ~ arm + x + (1 | g)", family="exponential")
    fit = fit_with(model, DATA, **BASE, sd_g=1.2, b_g=[0] * 4)
    expected = over_normal(lambda z: np.exp(-2 * np.exp(ETA + 1.2 * z))).mean(axis=1)
    assert medians(fit.means("arm", times=2)) == close(expected)


def test_a_cox_model_gives_the_same_in_runs_of_draws(monkeypatch):
    increments = RNG.gamma(2, 0.05, (40, int(DATA["y"].sum())))
    fit = fit_with(
        survival.model("Surv(t, y) ~ arm + x", family="cox"), DATA, beta_arm=0.9, beta_x=0.7, increment=increments
    )
    hazards = np.exp(ETA - ETA[ARM, np.arange(N)].mean())
    steps = np.exp(-increments.cumsum(axis=1)[..., None, None] * hazards).mean(axis=3)
    jumps = DATA["t"][DATA["y"] == 1]
    areas = jumps[0] + np.einsum("dja,j->da", steps, np.diff(np.r_[jumps, 24].clip(0, 20)))
    whole = fit.means("arm", until=20, bootstrap=True).draws
    monkeypatch.setattr("bayesbio.analysis.standardisation.averaging.MOST_KEPT", 200)
    assert fit.means("arm", until=20).draws == pytest.approx(areas)
    assert fit.means("arm", until=20, bootstrap=True).draws == pytest.approx(whole)


def test_a_python_model_with_a_covariate_of_the_group():
    model = bb.Model("clusters")
    g, x = model.index("g"), model.data("x")
    dose = model.data("dose", dims="g")
    b, s = model.parameter("b", dist.Normal(mean=0, sd=1)), model.parameter("s", dist.HalfNormal(sd=1))
    u = model.parameter("u", dist.Normal(mean=b * (dose - fn.mean(dose)), sd=s), dims="g")
    model.observe("y", dist.Bernoulli(logit=u[g] + x - fn.mean(x)))
    fit = fit_with(model, {"y": DATA["y"], "x": X, "g": G, "dose": G * 2.0}, b=0.5, s=2, u=[0] * 4)
    eta = 0.5 * (np.array([[0], [10]]) - 3) + X - X.mean()
    assert medians(fit.means("dose", [0, 10])) == close(over_normal(lambda z: special.expit(eta + 2 * z)).mean(axis=1))


@pytest.fixture(scope="module")
def large():
    rows, draws = 10_000, 1000
    rng = np.random.default_rng(1)
    data = {"y": rng.integers(2, size=rows), "x": rng.normal(size=rows), "g": rng.integers(4, size=rows)}
    data |= {"arm": rng.choice(["a", "b"], rows), "visit": rng.integers(3, size=rows)}
    values = {"beta_x": rng.normal(1, 1, (draws, 1)), "sd_g": 1.5, "sd_g_visit": 0.5, "b_g": [0] * 4}
    return formula("y ~ arm + x + (1 + visit || g)", data=data, b_g_visit=[0] * 4, **values), data


def test_many_rows_are_interpolated_accurately_and_in_little_memory(large):
    fit, data = large
    tracemalloc.start()
    draws = fit.means("arm").draws
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 10_000 * 1000 / 2
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    spread = np.hypot(1.5, 0.5 * data["visit"])[:, None] * nodes
    for draw in (0, int(fit["beta_x"].argmax())):
        eta = 0.5 + fit["beta_x"][0, draw] * data["x"][:, None] + spread
        assert draws[draw, 1] == pytest.approx((special.expit(eta) @ weights).mean() / weights.sum(), rel=1e-5)


def test_the_bootstrap_adds_the_variance_of_a_dirichlet_mean():
    fit = formula("y ~ arm + x", intercept=np.full((4000, 1), -0.4))
    differences = np.diff(special.expit(ETA), axis=0)[0]
    row = fit.effect("arm", bootstrap=True).summary().iloc[0]
    sd = np.sqrt(differences.var() / (N + 1))
    assert row["mean"] == pytest.approx(differences.mean(), abs=4 * sd / np.sqrt(4000))
    assert row["sd"] == pytest.approx(sd, rel=4 / np.sqrt(4000))
    assert fit.effect("arm").summary()["sd"][0] == 0


def sampled(backend="stan", shift=0, seed=0, prior=None, slope=0.9):
    problem = problem_of(bb.formula("y ~ arm + x + sex", family="binomial"), prior, data=DATA)
    rng = np.random.default_rng(seed)
    means = BASE | {"beta_arm": slope + shift, "beta_sex": 0.2}
    return fit_of(problem, {name: chains_of(stats.norm(mean, 0.3), rng) for name, mean in means.items()}, backend)


def test_the_rows_have_the_promised_keys_and_the_nnt_inverts_the_difference():
    fit = sampled(slope=0.2)
    effect = fit.effect("arm", by="sex", at={"x": 0.5})
    rows = effect.summary()
    assert {"term", "level", "reference", "by", "measure", "p_above", *fit.summary().columns} <= set(rows.columns)
    assert rows["by"].tolist() == [{"sex": "F"}] * 4 + [{"sex": "M"}] * 4
    assert "reference" not in fit.means("arm").summary()
    difference, ratio, odds_ratio, nnt = (rows.iloc[k] for k in range(4))
    assert (nnt["median"], nnt["lower"], nnt["upper"]) == tuple(1 / difference[["median", "upper", "lower"]])
    assert nnt["through_infinity"]
    assert "-inf to -" in repr(effect)
    assert odds_ratio["median"] == pytest.approx(np.median(np.exp(fit["beta_arm"])), rel=1e-6)
    assert nnt["p_above"] == ratio["p_above"] == difference["p_above"] == (fit["beta_arm"] > 0).mean()
    draws = effect.draws
    assert effect.prob("difference > 0.05").tolist() == (draws[:, [0, 4]] > 0.05).mean(axis=0).tolist()
    assert effect.prob("difference[F] > difference[M]") == (draws[:, 0] > draws[:, 4]).mean()
    assert effect.prob("ratio[M] > 1.1 and odds_ratio[M] < 2") == ((draws[:, 5] > 1.1) & (draws[:, 6] < 2)).mean()


def test_without_an_interaction_a_linear_effect_is_exactly_the_same_in_every_subgroup():
    fit = formula("t ~ arm + x + sex", "normal", beta_arm=RNG.normal(size=(50, 1)), beta_sex=0.3, sigma=1)
    for term in ("arm", "x"):
        effect = fit.effect(term, by="sex")
        assert effect.between_subgroups().loc[0, ["lower", "upper", "p_above"]].tolist() == [0, 0, 0]
        assert "same in every subgroup" in repr(effect)


def test_a_comparison_says_whether_its_engines_agree_on_the_effect():
    prior = "beta_x ~ Normal(mean=0, sd=1)"
    fits = [sampled(), sampled("pymc", seed=1), sampled(prior=prior, shift=1)]
    effect = bb.Comparison(fits).effect("arm")
    assert effect.agree is True
    assert effect.summary()[["prior", "backend"]].drop_duplicates().shape == (3, 2)
    assert "stan and pymc agree" in " ".join(repr(effect).split())
    disputed = bb.Comparison([fits[0], sampled("pymc", 0.1, seed=1)]).effect("arm")
    assert disputed.agree is False
    assert "THE FITS DISAGREE" in disputed._repr_html_()


def test_an_effect_of_a_fit_that_has_not_converged_says_so():
    posterior = sampled().posterior
    fit = bb.Fit(replace(posterior, stats={**posterior.stats, "diverging": np.ones((4, 1000), bool)}))
    effect = fit.effect("arm")
    assert "NOT CONVERGED" in repr(effect)
    assert "NOT CONVERGED" in repr(effect.summary())
    with pytest.warns(UserWarning, match="NOT CONVERGED"):
        effect.prob("difference > 0")


def test_the_command_line_on_a_saved_fit(tmp_path, capsys):
    fit = sampled()
    path = str(fit.save(tmp_path / "fit.nc"))
    options = ["--effect", "x=0,1", "--effect", "arm", "--means", "arm", "--at", "sex=F"]
    assert main(["report", path, *options, "--json"]) == 0
    (record,) = json.loads(capsys.readouterr().out)["fits"]
    assert [row["median"] for row in record["effects"][:4]] == pytest.approx(
        fit.effect("x", [0, 1], at={"sex": "F"}).summary()["median"].tolist()
    )
    assert [(row["term"], row["level"], row["by"]) for row in record["means"]] == [("arm", "a", {}), ("arm", "b", {})]
    assert main(["report", path, "--effect", "arm", "--subgroups", "sex"]) == 0
    assert "difference in risk differences" in capsys.readouterr().out
    assert main(["report", path, "--by", "sex"]) == 2
    assert "--by needs --effect" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.effect("amr"), "Did you mean 'arm'"),
        (lambda fit: fit.effect("y"), "is the outcome"),
        (lambda fit: fit.effect("arm=a,c"), "Unknown level of arm 'c'"),
        (lambda fit: fit.effect("arm=a"), "two or more"),
        (lambda fit: fit.effect("x=1,old"), "finite numbers"),
        (lambda fit: fit.effect("arm", at={"arm": "a"}), "named twice"),
        (lambda fit: fit.effect("arm", by="t"), "only the columns that its model uses"),
        (lambda fit: fit.effect("arm", times=3), "not a time to an event"),
        (lambda fit: fit.effect("arm", weights="equal", bootstrap=True), "nothing to vary"),
        (lambda fit: fit.means("x"), "say at which values"),
        (lambda fit: fit.effect("arm").prob("nnt < 10"), "through infinity"),
        (lambda fit: fit.effect("arm").prob("beta_x > 0"), "Unknown measure"),
        (lambda _: formula("y ~ arm + log(t)", beta_log_t=1).effect("t=-1,1"), "undefined"),
        (lambda _: formula("y ~ arm + I(t > 5)", beta_t_5=1).effect("t"), "in steps"),
        (lambda _: logistic("a + b * (x[i] - x[max(i - 1, 1)])").effect("x=0,1"), "other rows"),
        (lambda _: logistic("a + b * arm[i]", data={"y": np.ones(N)}).effect("arm"), "only carries the likelihood"),
        (lambda _: bb.fit("stroke", progress=False).effect("theta"), "Unknown covariate"),
    ],
)
def test_what_has_no_meaning_is_refused(ask, message):
    with pytest.raises(bb.InputError, match=message):
        ask(formula("y ~ arm + x"))
