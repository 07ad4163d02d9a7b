"""Statistics of the fitted data keep their values. The draws are given, so each prediction has a closed form."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from given_draws import fit_with
from helpers import bugs
from known_fits import problem_of
from scipy import special, stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.analysis.standardisation.curves import curves_at
from bayesbio.analysis.updating.next_prior import refuse_if_centred
from bayesbio.analysis.updating.sequential import updated_problem
from bayesbio.fields import grouping, survival
from bayesbio.fields.longitudinal.extending import written_out
from bayesbio.inference.quantities import Draws, random_elements
from bayesbio.model.ir.expressions import Const

X, W, G = np.array([3.0, 1, 8, 4, 6, 2]), np.array([1.0, 2, 1, 3, 2, 5]), np.array([1, 1, 2, 2, 2, 1])
Y = np.array([1.1, 0.3, 2.9, 1.2, 2.6, 0.4])
Z = (X - X.mean()) / X.std(ddof=1)
GROUP_MEANS = np.array([X[G == 1].mean(), X[G == 2].mean()])
NEW = [np.array([10.0]), np.array([10, 4, 0.5]), X[::-1] + 7, np.arange(9.0)]


def program(mean, more="", data=""):
    body = f"b ~ dnorm(0, 1); {more}\n for (i in 1:N) {{ mu[i] <- {mean}; y[i] ~ dnorm(mu[i], 1) }}"
    return bb.parse_bugs((f"data {{ {data} }} " if data else "") + f"model {{ {body} }}")


def fitted(model, **draws):
    return fit_with(model, {"N": 6, "J": 2, "x": X, "w": W, "g": G, "y": Y}, b=2, **draws)


def means(fit, **new):
    return fit.predict(new)["mu"][0]


def centred(x):
    return 2 * (x - X.mean())


def standardised(x):
    return 2 * (x - X.mean()) / X.std(ddof=1)


def ranked(x):
    return 2 * (x[:, None] >= X).sum(axis=1)


ROWS = "for (i in 1:N)"
PROGRAMS = [
    (("b * (x[i] - mean(x[]))",), centred),
    (("b * (x[i] - mean(x))",), centred),
    (("b * (x[i] - mean(x[1:N]))",), centred),
    (("b * (x[i] - sum(x[]) / N)",), centred),
    (("b * (x[i] - 1 / length(x) * sum(x))",), centred),
    (("b * (x[i] - m)", "m <- total / N; total <- sum(x[])"), centred),
    (("b * (x[i] - s[N] / N)", "s[1] <- x[1]; for (k in 2:N) { s[k] <- s[k - 1] + x[k] }"), centred),
    (("b * (x[i] - s[N + 1] / N)", "s[1] <- 0; for (k in 1:N) { s[k + 1] <- s[k] + x[k] }"), centred),
    (("b * (x[i] - sum(part[]))", f"{ROWS} {{ part[i] <- x[i] / N }}"), centred),
    (("b * c[i]", "c <- x - mean(x)"), centred),
    (("b * c[i]", "c[1:N] <- x[1:N] - mean(x[1:N])"), centred),
    (("raw[i] - mean(raw[])", f"{ROWS} {{ raw[i] <- b * x[i] }}"), centred),
    (("a + b * x[i]", "a <- -b * mean(x[])"), centred),
    (("b * (x[i] - mean(x[])) / sd(x[])",), standardised),
    (("b * z[i]", "", f"m <- mean(x); s <- sd(x); {ROWS} {{ z[i] <- (x[i] - m) / s }}"), standardised),
    (("b * c[i] / sqrt(inprod(c[], c[]) / (N - 1))", f"{ROWS} {{ c[i] <- x[i] - mean(x[]) }}"), standardised),
    (("b * (x[i] - min(x[])) / (max(x[]) - min(x[]))",), lambda x: 2 * (x - 1) / 7),
    (("b * (x[i] - ranked(x[], 3))",), lambda x: 2 * (x - 3)),
    (("b * (x[i] - s[N / 2])", "s <- sort(x)"), lambda x: 2 * (x - 3)),
    (("b * (x[i] - x[1]) + x[N]",), lambda x: 2 * (x - 3) + 2),
    (("b * (x[i] - inprod(w[], x[]) / sum(w[]))",), lambda x: 2 * (x - np.average(X, weights=W))),
    (("b * x[i] - sum(wx[])", f"{ROWS} {{ wx[i] <- w[i] * x[i] }}"), lambda x: 2 * x - W @ X),
    (("b * x[i] + mean(y[])",), lambda x: 2 * x + Y.mean()),
    (("b * x[i] / sqrt(N)",), lambda x: 2 * x / 6**0.5),
    (("b * rank(x[], i)",), ranked),
    (("b * r[i]", "r <- rank(x)"), ranked),
    (("b * sum(below[i, ])", f"{ROWS} {{ for (k in 1:N) {{ below[i, k] <- step(x[i] - x[k]) }} }}"), ranked),
    (("v[1 + step(x[i] - mean(x[]))]", "v[1] <- 0; v[2] <- b"), lambda x: 2 * (x >= 4)),
    # These run along the rows, and so along the new ones.
    (("b * sum(x[1:i])",), lambda x: 2 * x.cumsum()),
    (("b * s[i]", "s[1] <- x[1]; for (k in 2:N) { s[k] <- s[k - 1] + x[k] }"), lambda x: 2 * x.cumsum()),
]


@pytest.mark.parametrize(("parts", "expected"), PROGRAMS, ids=[" ".join(parts) for parts, _ in PROGRAMS])
def test_a_program_predicts_from_the_fitted_statistics(parts, expected):
    fit = fitted(program(*parts))
    for x in NEW:
        assert means(fit, N=len(x), x=x) == pytest.approx(expected(x))
    assert fit.predict()["mu"][0] == pytest.approx(expected(X))


def python_model(mean):
    model = bb.Model()
    b = model.parameter("b", dist.Normal(mean=0, sd=1))
    model.observe("y", dist.Normal(mean=model.derive("mu", mean(model, b, model.data("x"))), sd=1))
    return model


@pytest.mark.parametrize(
    ("mean", "expected"),
    [
        (lambda m, b, x: b * (x - fn.mean(x)), centred),
        (lambda m, b, x: b * x - fn.mean(b * x), centred),
        (lambda m, b, x: m.derive("raw", b * x) - fn.mean(m["raw"]), centred),
        (lambda m, b, x: b * m.derive("c", x - fn.mean(x)) / fn.sqrt(fn.sum(m["c"] ** 2) / 5), standardised),
        (lambda m, b, x: b * x / fn.max(x) + x[0] - x[-1], lambda x: x / 4 + 1),
        (lambda m, b, x: b * x - fn.sum(m.data("w") * x) / fn.sum(m["w"]), lambda x: 2 * x - W @ X / W.sum()),
        (lambda m, b, x: fn.softmax(b * x / 9), lambda x: np.exp(2 * x / 9 - special.logsumexp(2 * X / 9))),
        (lambda m, b, x: b * fn.cumsum(x) / fn.cumsum(x)[-1], lambda x: 2 * x.cumsum() / X.sum()),
        (lambda m, b, x: b * fn.mean([x, x**2], over="#2"), lambda x: x + x**2),
    ],
)
def test_a_python_model_predicts_from_the_fitted_statistics(mean, expected):
    fit = fitted(python_model(mean))
    for x in NEW:
        assert means(fit, x=x) == pytest.approx(expected(x))


def test_a_matrix_keeps_its_column_means_while_each_row_is_summed_anew():
    old, new = np.c_[X, W], np.array([[10.0, 20], [1, 2], [5, 3]])
    more = "for (k in 1:2) { beta[k] <- b * k; m[k] <- mean(A[, k]); for (i in 1:N) { C[i, k] <- A[i, k] - m[k] } }"
    fit = fit_with(program("inprod(beta[], C[i, ]) + mean(A[i, ]) + mean(A)", more), {"N": 6, "A": old, "y": Y}, b=2)
    assert means(fit, N=3, A=new) == pytest.approx((new - old.mean(axis=0)) @ [2, 4] + new.mean(axis=1) + old.mean())


def test_a_row_with_a_range_of_its_own_is_summed_anew():
    fit = fit_with(
        program("b * mean(dose[first[i]:(first[i + 1] - 1)])"), {"N": 2, "first": [1, 3, 7], "dose": X, "y": Y[:2]}, b=2
    )
    assert means(fit, N=2, first=[1, 2, 4], dose=[5, 7, 9]) == pytest.approx([10, 16])


def test_a_prior_keeps_the_fitted_statistics_for_new_effects():
    fit = fitted(program("u[i]", f"{ROWS} {{ u[i] ~ dnorm(x[i] - mean(x[]), 1.0E12 * N) }}"), u=np.zeros(6))
    assert means(fit, N=2, x=[10, 11]) == pytest.approx([6, 7], abs=1e-4)


def test_a_mean_of_unknowns_is_that_of_the_fitted_ones_in_each_draw():
    effects = np.random.default_rng(0).normal(size=(4, 6))
    fit = fitted(program("b * x[i] + mean(u[])", f"{ROWS} {{ u[i] ~ dnorm(0, 1) }}"), u=effects)
    assert fit.predict({"N": 1, "x": 10})["mu"][:, 0] == pytest.approx(20 + effects.mean(axis=1))
    fit = fitted(program("u[g[i]] - mean(u[])", "for (j in 1:J) { u[j] ~ dnorm(0, 1) }"), u=[1, 5])
    assert means(fit, N=2, J=3, g=[2, 3])[0] == pytest.approx(2)
    assert means(fit, N=1, J=1, g=1) == pytest.approx([-2])


def test_the_mean_of_a_covariate_includes_its_imputed_values():
    model = program("b * (x[i] - mean(x[]))", f"{ROWS} {{ x[i] ~ dnorm(0, 1) }}")
    fit = fit_with(model, {"N": 3, "x": [1, np.nan, 2], "y": Y[:3]}, b=2, x=6)
    assert means(fit, N=2, x=[10, 11]) == pytest.approx([14, 16])


BY_GROUP = "for (j in 1:J) { m[j] <- inprod(x[], equals(g[], j)) / sum(equals(g[], j)) }"


@pytest.mark.parametrize(
    "parts",
    [("b * (x[i] - m[g[i]])", BY_GROUP), ("b * (x[i] - inprod(x[], g[] == g[i]) / sum(g[] == g[i]))", "k <- J")],
)
def test_a_fitted_group_keeps_its_mean_and_a_new_group_has_its_own(parts):
    fit = fitted(program(*parts))
    assert means(fit, N=1, x=10, g=2) == pytest.approx(2 * (10 - GROUP_MEANS[1:]))
    assert means(fit, N=3, J=3, x=[10, 20, 30], g=[1, 3, 3]) == pytest.approx([2 * (10 - GROUP_MEANS[0]), -10, 10])


def test_group_means_in_python():
    def within(model, b, x):
        member = model.index("g") == model.position("g")
        return b * (x - model.derive("m", fn.sum(member * x, "row") / fn.sum(member, "row"))[model["g"]])

    result = means(fitted(python_model(within)), x=[10, 20, 30], g=[2, 7, 7])
    assert result == pytest.approx([2 * (10 - GROUP_MEANS[1]), -10, 10])


def test_a_covariate_of_the_groups_stays_centred_on_the_fitted_groups():
    model = python_model(lambda m, b, x: x + b * (m.data("size", dims="g") - fn.mean(m["size"]))[m.index("g")])
    fit = fit_with(model, {"x": X, "g": G, "size": 10 * G, "y": Y}, b=2)
    assert means(fit, x=[0, 0], g=[1, 3], size=[10, 90]) == pytest.approx([-10, 150])


def test_a_statistic_that_a_new_group_lacks_is_refused():
    more = f"for (j in 1:J) {{ {ROWS} {{ is[i, j] <- equals(g[i], j) }}; m[j] <- inprod(x[], is[, j]) / sum(is[, j]) }}"
    fit = fitted(program("b * (x[i] - m[g[i]])", more))
    assert means(fit, N=1, x=10, g=2) == pytest.approx(2 * (10 - GROUP_MEANS[1:]))
    with pytest.raises(bb.InputError, match="none for a new one"):
        means(fit, N=1, J=3, x=10, g=3)


def test_groups_that_are_ranges_of_rows():
    model = bugs("""b ~ dnorm(0, 1); for (j in 1:J) { m[j] <- mean(x[first[j]:(first[j + 1] - 1)])
        for (i in first[j]:(first[j + 1] - 1)) { mu[i] <- b * (x[i] - m[j]); y[i] ~ dnorm(mu[i], 1) } }""")
    fit = fit_with(model, {"J": 2, "first": [1, 3, 7], "x": X, "y": Y}, b=2)
    assert means(fit, first=[1, 2, 3], x=[10, 20]) == pytest.approx([16, 30])


def wide(mean, more=""):
    loops = f"for (i in 1:N) {{ {more} for (t in 1:T) {{ mu[i, t] <- {mean}; y[i, t] ~ dnorm(mu[i, t], 1) }} }}"
    return bugs(f"b ~ dnorm(0, 1); {loops}")


def test_tables_of_subjects_by_visits():
    table = {"N": 2, "T": 3, "y": Y.reshape(2, 3)}
    growth = wide("a[i] + b * (age[t] - mean(age[]))", "a[i] ~ dnorm(0, 1);")
    assert means(fit_with(growth, table | {"age": [1, 2, 6]}, b=2, a=[0, 1]), T=1, age=10).ravel().tolist() == [14, 15]
    table["x"], new = X.reshape(2, 3), {"N": 1, "T": 2, "x": [[10, 20]]}
    fit = fit_with(wide("a[i] + b * (x[i, t] - mean(x[i, ]))", "a[i] ~ dnorm(0, 1);"), table, b=2, a=[0, 1])
    assert means(fit, **new).tolist() == [[12, 32]]
    with_another = means(fit, N=3, x=np.r_[table["x"], [[1, 2, 3]]])
    assert np.diff(with_another[2]) == pytest.approx([2, 2])


SUBJECTS, VISITS = "for (i in 1:N)", "for (t in 1:T)"
TABLE, NEW_SUBJECTS = X.reshape(2, 3), np.array([[10.0, 20, 60], [1, 2, 3], [5, 5, 8], [0, 4, 2]])


def table_fit(statistic, loops, transposed, more="", **draws):
    """`statistic` is written for subjects by visits, and is turned round with the table."""
    body = f"mu[i,t] <- b * (x[i,t] - {statistic}); y[i,t] ~ dnorm(mu[i,t], 1)"
    body = re.sub(r"\[(\w*),(\w*)\]", r"[\2,\1]", body) if transposed else body
    turn = np.transpose if transposed else np.asarray
    model = bugs(f"b ~ dnorm(0, 1); {more} {loops[0]} {{ {loops[1]} {{ {body} }} }}")
    fit = fit_with(model, {"N": 2, "T": 3, "x": turn(TABLE), "y": turn(Y.reshape(2, 3))}, b=2, **draws)
    return lambda x, **sizes: turn(means(fit, x=turn(x), **sizes))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("loops", [(SUBJECTS, VISITS), (VISITS, SUBJECTS), ("for (t in 1:3)", SUBJECTS)])
@pytest.mark.parametrize(
    ("statistic", "expected"),
    [
        ("mean(x[,t])", lambda x: TABLE.mean(axis=0)),
        ("sum(x[,t]) / N", lambda x: TABLE.mean(axis=0)),
        ("mean(x[i,])", lambda x: x.mean(axis=1, keepdims=True)),
        ("x[i,1]", lambda x: x[:, :1]),
        ("mean(x[,])", lambda x: TABLE.mean()),
    ],
)
def test_new_subjects_are_predicted_alike_whichever_way_the_table_lies(statistic, expected, loops, transposed):
    predicted = table_fit(statistic, loops, transposed)
    for x in (NEW_SUBJECTS[:1], NEW_SUBJECTS[:3], NEW_SUBJECTS):
        assert predicted(x, N=len(x)) == pytest.approx(2 * (x - expected(x)))


@pytest.mark.parametrize("transposed", [False, True])
def test_a_table_whose_new_rows_could_be_either_axis_is_refused_only_if_it_matters(transposed):
    for x, sizes in ((NEW_SUBJECTS[:2], {}), (NEW_SUBJECTS[:, :2], {"N": 4, "T": 2})):
        for statistic in ("mean(x[,t])", "mean(x[i,])"):
            with pytest.raises(bb.InputError, match="lines or its columns"):
                table_fit(statistic, (SUBJECTS, VISITS), transposed)(x, **sizes)
        assert table_fit("mean(x[,])", (SUBJECTS, VISITS), transposed)(x, **sizes) == pytest.approx(2 * (x - 4))
    as_advised = table_fit("mean(x[,t])", (SUBJECTS, "for (t in 1:3)"), transposed)
    assert as_advised(NEW_SUBJECTS[:2]) == pytest.approx(2 * (NEW_SUBJECTS[:2] - TABLE.mean(axis=0)))


@pytest.mark.parametrize("transposed", [False, True])
def test_a_subject_who_is_added_to_a_table_with_effects_meets_the_fitted_means(transposed):
    effects, x = f"{SUBJECTS} {{ a[i] ~ dnorm(0, 1.0E12) }}", np.r_[TABLE, NEW_SUBJECTS[:1]]
    predicted = table_fit("mean(x[,t]) - mean(x[i,]) + a[i]", (VISITS, SUBJECTS), transposed, effects, a=[0, 0])
    expected = 2 * (x - TABLE.mean(axis=0) - x.mean(axis=1, keepdims=True))
    assert predicted(x, N=3) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "terms",
    ["scale(x)", "center(x)", "I(x - mean(x))", "poly(x, 2)", "ns(x, df = 2)", "bs(x, knots = 4)", "s(x, k = 3)"],
)
def test_a_formula_that_holds_statistics_is_no_prior(terms):
    problem = problem_of(f"y ~ {terms}", data={"x": X, "y": Y})
    restored = bb.Model.from_json(bb.Model.of(problem.declaration).to_json()).declaration
    with pytest.raises(bb.InputError, match=r"fit\.update"):
        refuse_if_centred(replace(problem, declaration=restored))


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("w", {"family": "piecewise", "cuts": [3]}),
        ("1", {"family": "piecewise"}),
        ("1", {"family": "cox"}),
        ("w", {"family": "weibull"}),
        ("scale(w)", {"family": "lognormal"}),
    ],
)
def test_a_survival_model_that_holds_statistics_is_no_prior(right, options):
    model = survival.model(f"Surv(time, event) ~ {right}", **options)
    with pytest.raises(bb.InputError, match=r"fit\.update"):
        refuse_if_centred(problem_of(model, data={"time": X, "event": G - 1, "w": W}))


def test_a_model_without_statistics_is_a_prior_but_an_updated_centred_one_is_not():
    data = {"x": X, "y": Y, "event": G - 1}
    refuse_if_centred(problem_of("y ~ log(x) + I(x - 4)", data=data))
    refuse_if_centred(problem_of(survival.model("Surv(y, event) ~ x", family="exponential"), data=data))
    second = updated(fitted(program("b * (x[i] - mean(x[]))")), {"b": 2}, N=1, x=10, y=0)
    with pytest.raises(bb.InputError, match=r"fit\.update"):
        second.as_prior()


def test_a_data_block_that_standardises_both_variables_and_counts_the_outcomes():
    model = bb.parse_bugs("""data { N <- length(y); ym <- mean(y); ys <- sd(y)
        for (i in 1:length(y)) { zx[i] <- (x[i] - mean(x)) / sd(x); zy[i] <- (y[i] - ym) / ys } }
        model { b ~ dnorm(0, 1); for (i in 1:N) { zy[i] ~ dnorm(b * zx[i], 1); mu[i] <- ym + ys * b * zx[i] } }""")
    fit = fit_with(model, {"x": X, "y": Y}, b=2)
    for x in NEW:
        assert means(fit, x=x) == pytest.approx(Y.mean() + Y.std(ddof=1) * standardised(x))


def test_a_total_of_the_outcomes_is_that_of_the_predicted_ones():
    result = fitted(program("b * (x[i] - mean(x[]))", "average <- sum(y[]) / N")).predict({"N": 2, "x": [10, 11]})
    assert result["average"] == pytest.approx(result["y"].mean(axis=1))


def test_replicates_keep_the_statistics_of_the_observed_outcomes():
    model = bugs("m ~ dnorm(mean(y[]), 1.0E12); for (i in 1:6) { y[i] ~ dnorm(m, 1) }")
    assert bb.prior_predictive(model, data={"y": Y}, draws=5)["m"] == pytest.approx(Y.mean(), abs=1e-4)
    model = bugs("p[1:2] ~ ddirch(a[]); for (i in 1:2) { n[i] <- sum(y[i, ]); y[i, 1:2] ~ dmulti(p[], n[i]) }")
    fit = fit_with(model, {"a": [1, 1], "y": [[1, 2], [30, 40]]}, p=[0.5, 0.5])
    assert (fit.predict()["y"].sum(axis=2) == [3, 70]).all()


def test_the_centred_case_predicts_as_the_uncentred_one():
    mean = bb.fit("osteoporosis/centred", seed=0).predict({"bmi": 35}).table["tbbmc[1]"]
    assert abs(mean["mean"] - (0.813 + 0.0404 * 35)) < 0.003 + 5 * mean["mcse_mean"]


def test_a_fit_that_an_earlier_release_saved():
    fit = bb.load(Path(__file__).parents[1] / "inference" / "format-1" / "centred.nc")
    line = fit["a"].reshape(-1, 1) + fit["b"].reshape(-1, 1) * (np.array([10, 11]) - 3)
    errors = (fit.predict({"N": 2, "x": [10, 11]})["y"] - line) * fit["tau"].reshape(-1, 1) ** 0.5
    assert stats.kstest(errors.ravel(), stats.norm.cdf).pvalue > 1e-5


def test_a_curve_keeps_the_fitted_mean():
    for mean in (lambda m, b, x: b * (x - fn.mean(x)), lambda m, b, x: m.derive("raw", b * x) - fn.mean(m["raw"])):
        fit = fitted(model := python_model(mean))
        assert curves_at(fit.posterior, model["mu"].expr, "x", NEW[1], grouping.groups(fit))[0][0] == pytest.approx(
            centred(NEW[1])
        )


def updated(fit, draws, **new):
    """The updated model, with these draws."""
    problem = updated_problem(fit.problem, new, {}, {})
    state = {name: np.array(values, float).reshape(1, 1, -1) for name, values in draws.items()}
    return bb.Fit(replace(fit.posterior, problem=problem, state=state, settings=replace(fit.settings, draws=1)))


def test_an_update_keeps_a_mean_of_effects_and_so_does_a_later_prediction():
    more = "for (j in 1:J) { u[j] ~ dt(0, 1, 3) }; level <- mean(u[])"
    first = fitted(program("b * (x[i] - mean(x[])) + u[g[i]] - mean(u[])", more), u=[1, 5])
    second = updated(first, {"b": 2, "u": [1, 5, 9]}, N=1, J=3, x=10, g=3, y=0)
    assert second["mu"].ravel() == pytest.approx(centred(np.r_[X, 10]) + np.r_[4 * G - 6, 6])
    assert second["level"].item() == pytest.approx(3)
    assert means(second, N=1, J=1, x=20, g=1) == pytest.approx([30])


def test_after_an_update_what_is_only_reported_covers_all_the_groups_and_outcomes():
    more = f"""for (j in 1:J) {{ u[j] ~ dt(0, 1, 3) }}; level <- mean(u[]); best <- max(u[]); error <- sum(r[]) / N
        {ROWS} {{ r[i] <- y[i] - b * (x[i] - sum(x[]) / N) }}"""
    first = fitted(program("b * (x[i] - mean(x[])) + u[g[i]]", more), u=[1, 5])
    second = updated(first, {"b": 2, "u": [1, 5, 9]}, N=1, J=3, x=10, g=3, y=0)
    assert [second[name].item() for name in ("level", "best", "error")] == pytest.approx([5, 9, (Y.sum() - 12) / 7])


def test_every_look_of_a_simulated_trial_is_centred_alike():
    """Centred on their own mean, the first two rows would estimate a - b in place of a."""
    model = bb.Model()
    a, b = (model.parameter(name, dist.Normal(mean=0, sd=1000)) for name in "ab")
    model.observe("y", dist.Normal(mean=a + b * (model.data("x") - fn.mean(model["x"])), sd=0.01))
    data = {"x": [0, 1, 2, 3], "y": np.full(4, np.nan)}
    study = bb.simulate(
        model, data=data, looks=[2, 4], stop="P(b > 0) > 0.9", truth={"a": 5, "b": 2}, replicates=50, seed=0, workers=1
    )
    (design,) = study.designs
    assert design.expected_n == 2
    assert all(abs(estimate.bias) < 0.02 for estimate in design.estimates)


def test_calibration_keeps_a_prior_that_is_centred_on_the_observed_outcomes():
    model = bugs("m ~ dnorm(mean(y[]), 1); for (i in 1:6) { y[i] ~ dnorm(m, 1) }")
    assert bb.calibrate(model, data={"y": Y}, replicates=100, seed=0, workers=1).calibrated


def test_a_left_out_observation_is_predicted_at_the_fitted_mean():
    model = python_model(lambda m, b, x: b * (x - fn.mean(x)) / 3)
    result, x = bb.fit(model, data={"x": X, "y": Y}, seed=0).influence()["log_cpo"].to_numpy(), (X - X.mean()) / 3
    precision = 1 + x @ x - x**2
    expected = stats.norm(x * (x @ Y - x * Y) / precision, (1 + x**2 / precision) ** 0.5).logpdf(Y)
    assert np.sort(result) == pytest.approx(np.sort(expected), abs=0.1)


def test_a_random_walk_over_groups_takes_a_new_step_for_a_new_group():
    def walk(model, b, x):
        visit, steps = model.index("g"), model.parameter("step", dist.Normal(mean=100, sd=1e-9), dims="g")
        earlier = model.position("g'") <= model.position("g")
        return b * x + fn.sum(earlier * steps[model.position("g'")], "g'")[visit]

    assert means(fitted(python_model(walk), step=[1, 2]), x=[0, 0], g=[2, 3]) == pytest.approx([3, 103])


@pytest.mark.parametrize(
    "terms",
    [
        "scale(x)",
        "I(x - mean(x)) + I((x - mean(x))^2)",
        "I((x - median(x)) / sd(x))",
        "I(x / max(x)) + I(log(x / min(x)))",
        "I(x > mean(x)) + I(x * length(x) / sum(x) / var(x))",
        "poly(x, 2)",
        "ns(x, df = 3)",
        "bs(x, knots = median(x))",
    ],
)
def test_a_formula_gives_some_of_the_fitted_rows_their_fitted_means(terms):
    problem = problem_of(f"y ~ {terms}", data={"x": X, "y": Y})
    draws = {name: 1 + np.arange(len(at)) for name, at in random_elements(problem.bound).items()}
    fit = fit_with(f"y ~ {terms}", {"x": X, "y": Y}, **draws)
    assert means(fit, x=X[2:4]) == pytest.approx(fit["mu"][0, 0, 2:4])


def test_the_statistics_of_a_formula_have_their_usual_values():
    formula = (
        "y ~ 0 + I(x + mean(x) + 2 * sd(x) + 3 * median(x) + 4 * min(x) + 5 * max(x) + sum(x) / length(x) + var(x))"
    )
    problem = problem_of(formula, data={"x": X, "y": Y})
    fit = fit_with(formula, {"x": X, "y": Y}, **dict.fromkeys(random_elements(problem.bound), 1))
    assert means(fit, x=0) == pytest.approx([4 + 2 * 6.8**0.5 + 3 * 3.5 + 4 + 40 + 4 + 6.8])


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        ("for (i in 1:length(x)) { mu[i] <- b * (x[i] - sum(x) / N); y[i] ~ dnorm(mu[i], 1) }", {}, {}),
        (
            f"{ROWS} {{ mu[i] <- b * (x[i] - mean(x[])); for (k in 1:N) {{ R[i, k] <- equals(i, k) }} }}; "
            "y[1:N] ~ dmnorm(mu[], R[, ])",
            {},
            {},
        ),
        (
            f"{ROWS} {{ mu[i] <- b * (x[i] - mean(x[])); for (t in 1:2) {{ y[t, i] ~ dnorm(mu[i], 1) }} }}",
            {"y": [Y, Y]},
            {},
        ),
        (
            "for (j in 1:2) { m[j] <- sum(x[first[j]:last[j]]) / n[j] }; "
            f"{ROWS} {{ mu[i] <- b * (x[i] - m[g[i]]); y[i] ~ dnorm(mu[i], 1) }}",
            {"first": [1, 4], "last": [3, 6], "n": [3, 3], "g": [1, 1, 1, 2, 2, 2]},
            {"first": [1, 2], "last": [1, 2], "n": [1, 1], "g": [1, 2]},
        ),
    ],
)
def test_other_layouts_of_the_rows(body, old, new):
    fit = fit_with(bugs(f"b ~ dnorm(0, 1); {body}"), {"N": 6, "x": X, "y": Y} | old, b=2)
    assert means(fit, N=2, x=[10, 11], **new) == pytest.approx([12, 14])


def test_a_survival_model_keeps_its_mean_covariates():
    old, new = {"time": X, "event": G - 1, "w": W}, {"time": [5, 7], "event": [1, 1], "w": [20, 30]}
    problem = updated_problem(
        problem_of(survival.model("Surv(time, event) ~ w", family="piecewise"), data=old), new, {}, {}
    )
    state = {name: np.ones((1, len(at))) for name, at in random_elements(problem.bound).items()}
    assert Draws(problem.bound, state, 1).shaped("eta")[0] == pytest.approx(np.r_[W, 20, 30] - W.mean())


def test_a_mean_that_is_written_out_at_another_time_stays_that_of_the_fitted_times():
    model = python_model(lambda m, b, x: b * (x - fn.mean(x)))
    model.derive("later", fn.Term(written_out(model.declaration, model["mu"].expr, {"x": Const(10)}), ("row",)))
    assert fitted(model)["later"] == pytest.approx(12)


def test_looks_are_refused_if_the_rows_effects_are_centred():
    model = program("b + u[i] - mean(u[])", f"{ROWS} {{ u[i] ~ dnorm(0, 1) }}")
    with pytest.raises(bb.InputError, match="another model at each look"):
        bb.simulate(model, data={"N": 6, "y": Y}, looks=[3, 6], truth={"b": 0, "u": "prior"})
