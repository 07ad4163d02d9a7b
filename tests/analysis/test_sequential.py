import numpy as np
import pytest
from scipy import stats

import bayesbio as bb
from bayesbio import dist, fn

RNG = np.random.default_rng(3)
X, Z = RNG.normal(25, 4, (2, 20))
ROWS = {"x": X, "z": Z, "y": 1 + 0.1 * X + RNG.normal(0, 0.3, 20)}


def halves(rows):
    return ({name: values[part] for name, values in rows.items()} for part in (slice(8), slice(8, None)))


def limits(fit):
    return fit.summary()[["median", "lower", "upper"]].to_numpy()


def line(spread="variance", centred=False):
    model = bb.Model()
    scale = model.parameter("scale", dist.PowerLaw(exponent=-1))
    a, b = model.parameter("a", dist.Flat()), model.parameter("b", dist.Flat(), dims=2)
    x, z = model.data("x"), model.data("z")
    model.observe("y", dist.Normal(mean=a + b[0] * (x - fn.mean(x) if centred else x) + b[1] * z, **{spread: scale}))
    return model


def test_the_earlier_trial_gives_the_prior_of_the_next():
    first = bb.fit("stroke", prior="flat", values={"events": 8, "n": 100})
    assert repr(first.as_prior()["theta"]) == repr(dist.Beta(alpha=9, beta=93))
    second = first.update({"events": 10, "n": 50})
    assert second.prob("theta > 0.2") == pytest.approx(stats.beta.sf(0.2, 19, 133), rel=1e-5)
    assert second.update(values={"events": 1, "n": 4}).table["theta"]["mean"] == pytest.approx(20 / 156)


def test_a_mixture_keeps_its_updated_weights():
    stepwise = bb.fit("stroke", prior="robust").update({"events": 9, "n": 20})
    assert limits(stepwise) == pytest.approx(limits(bb.fit("stroke", prior="robust", values={"events": 19, "n": 70})))


@pytest.mark.parametrize("spread", ["variance", "precision", "sd"])
def test_a_regression_in_two_steps_is_the_regression_in_one(spread):
    early, late = halves(ROWS)
    first, whole = bb.fit(line(spread), data=early), limits(bb.fit(line(spread), data=ROWS))
    assert limits(first.update(late)) == pytest.approx(whole, rel=1e-6)
    assert limits(bb.fit(line(spread), data=late, prior=first.as_prior())) == pytest.approx(whole, rel=1e-6)


def test_a_covariate_stays_centred_on_the_mean_of_the_first_fit(tmp_path):
    early, late = halves(ROWS)
    first = bb.fit(line(centred=True), data=early)
    first.update({name: values[:5] for name, values in late.items()}).save(tmp_path / "fit.nc")
    last = bb.load(tmp_path / "fit.nc").update({name: values[5:] for name, values in late.items()})
    estimates = np.linalg.lstsq(np.c_[np.ones(20), X - X[:8].mean(), Z], ROWS["y"])[0]
    assert [last.table[key]["mean"] for key in ("a", "b[0]", "b[1]")] == pytest.approx(estimates)
    predicted = last.predict({"x": 60, "z": 25}).table["y[1]"]
    assert abs(predicted["mean"] - estimates @ [1, 60 - X[:8].mean(), 25]) < 5 * predicted["mcse_mean"]
    with pytest.raises(bb.InputError, match="statistic of the data"):
        first.as_prior()


def poisson_program(centre):
    return bb.parse_bugs(f"""model {{ a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); at.zero <- a - b * {centre}
        for (i in 1:N) {{ m[i] <- exp(a + b * (x[i] - {centre})); y[i] ~ dpois(m[i]); r[i] <- y[i] - m[i] }}
        residual <- sum(r[]) / N }}""")


def test_a_program_without_a_closed_form_takes_further_rows():
    early, late = halves(rows := {"x": X, "y": np.random.default_rng(1).poisson(np.exp(1 + 0.1 * X))})
    first = bb.fit(poisson_program("mean(x[])"), data=early | {"N": 8}, seed=1)
    updated, whole = (
        first.update(late | {"N": 12}),
        bb.fit(poisson_program(X[:8].mean()), data=rows | {"N": 20}, seed=1),
    )
    for key, row in whole.table.items():
        assert abs(updated.table[key]["mean"] - row["mean"]) < 1e-5 + 7 * (row["mcse_mean"] or 0)
    with pytest.raises(bb.InputError, match="N must be the length"):
        first.update(late | {"N": 5})


def test_rates_by_group_with_a_new_group():
    model = bb.Model()
    ward = model.index("ward")
    model.observe("y", dist.Poisson(mean=model.parameter("rate", dist.Gamma(shape=2, rate=1), dims="ward")[ward]))
    first = bb.fit(model, data={"ward": ["a", "b", "b"], "y": [1, 4, 6]})
    assert first.update({"ward": ["b", "a"], "y": [4, 0]}).summary()["mean"].tolist() == pytest.approx([1, 4])
    assert first.update({"ward": ["c", "a"], "y": [8, 3]}).summary()["mean"].tolist() == pytest.approx([2, 4, 5])


def test_a_dirichlet_and_a_bugs_program():
    model = bb.Model()
    model.observe("y", dist.Categorical(p=model.parameter("p", dist.Dirichlet(alpha=[1, 1, 1]))))
    assert bb.fit(model, data={"y": [0, 0, 1]}).update({"y": [2, 0]}).summary()["mean"].tolist() == pytest.approx(
        [0.5, 0.25, 0.25]
    )
    program = bb.parse_bugs("model { l ~ dgamma(2, 1); for (i in 1:N) { y[i] ~ dpois(l) } }")
    assert bb.fit(program, data={"N": 2, "y": [1, 3]}).update({"N": 3, "y": [2, 2, 2]}).table["l"][
        "mean"
    ] == pytest.approx(2)
    with pytest.raises(bb.InputError, match=r"\bN\b"):
        bb.fit(program, data={"N": 2, "y": [1, 3]}).update({"y": [2, 2, 2]})


def test_without_a_closed_form_nothing_is_lost_unless_that_is_asked_for():
    model = bb.Model()
    a, b = (model.parameter(name, dist.Normal(mean=0, sd=10)) for name in "ab")
    model.observe("y", dist.Poisson(log_mean=a + b * model.data("x")))
    early, late = halves(rows := {"x": X, "y": np.random.default_rng(1).poisson(np.exp(1 + 0.1 * X))})
    first, whole = bb.fit(model, data=early, seed=1), bb.fit(model, data=rows)
    assert limits(first.update(late)) == pytest.approx(limits(whole), rel=1e-4)
    with pytest.raises(bb.InputError, match="approximate=True"):
        first.as_prior()
    rough = bb.fit(model, data=late, prior=first.as_prior(approximate=True))
    assert (abs(limits(rough) - limits(whole)) < 0.1 * whole.summary()[["sd"]].to_numpy()).all()


@pytest.mark.parametrize(
    ("prior", "data", "why"),
    [
        ("flat", None, "no new data"),
        ("flat", {"n": 20}, "events"),
        ("flat", {"events": 3}, r"\bn\b"),
        ("theta ~ Normal(mean=0.1, sd=0.1).truncated(lower=0, upper=1)", {"events": 3, "n": 9}, "no closed form"),
    ],
)
def test_bad_updates_are_refused(prior, data, why):
    with pytest.raises(bb.InputError, match=why):
        bb.fit("stroke", prior=prior).update(data)
