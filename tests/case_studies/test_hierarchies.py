"""The cases of chapters 9 and 10: prediction for old and new groups, and the shipped data."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayesbio as bb


def assert_same_law(draws, expected, errors=5):
    """In mean and variance, to that many Monte Carlo errors."""
    for order in (1, 2):
        ours, theirs = ((each - expected.mean()) ** order for each in (draws, expected))
        assert abs(ours.mean() - theirs.mean()) < errors * np.hypot(ours.std(), theirs.std()) / len(draws) ** 0.5


def test_a_new_region_has_a_risk_of_its_own():
    fit, rng = bb.fit("lip-cancer", seed=0), np.random.default_rng(0)
    alpha, beta, expected = fit["alpha"].ravel(), fit["beta"].ravel(), fit.problem.inputs.values["expected"][0]
    new = fit.predict({"expected": [100, 100]})["observed"]
    assert_same_law(new[:, 0], rng.negative_binomial(alpha, beta / (beta + 100)))
    assert abs(np.corrcoef(new[:, 0], fit["theta[1]"].ravel())[0, 1]) < 0.1
    assert abs(np.corrcoef(new.T)[0, 1]) < 0.1
    assert_same_law(fit.predict()["observed"][:, 0], rng.poisson(fit["theta[1]"].ravel() * expected))


def test_a_new_child_has_a_line_of_its_own_and_a_known_child_keeps_its_line():
    fit, rng = bb.fit("growth/m4", seed=0), np.random.default_rng(0)
    at = {name: fit[name].ravel() for name in ("beta0", "beta1", "sigma_b0", "sigma_b1", "rho", "sigma")}
    rows = fit.predict({"child": ["M10", "new", "new", "other"], "age": [14] * 4, "female": [0] * 4})["distance"]
    line, child_line = (
        at["beta0"] + 14 * at["beta1"],
        fit["b[M10,intercept]"].ravel() + 14 * fit["b[M10,slope]"].ravel(),
    )
    between = at["sigma_b0"] ** 2 + 28 * at["rho"] * at["sigma_b0"] * at["sigma_b1"] + 196 * at["sigma_b1"] ** 2
    assert_same_law(rows[:, 0], rng.normal(line + child_line, at["sigma"]))
    assert_same_law(rows[:, 1], rng.normal(line, np.sqrt(between + at["sigma"] ** 2)))
    assert_same_law(rows[:, 1] - rows[:, 2], rng.normal(0, 2**0.5 * at["sigma"]))
    assert_same_law(rows[:, 1] - rows[:, 3], rng.normal(0, np.sqrt(2 * (between + at["sigma"] ** 2))))


def test_a_bounded_parameter_with_a_long_tail_has_an_sd(book_data):
    fit = bb.fit("lip-cancer/first-thirty", book_data=book_data, backend="exact")
    data, alpha = fit.problem.inputs.values, np.arange(0.05, 100, 0.1)[:, None]
    logs = sum(
        special.gammaln(alpha + y)
        - special.gammaln(alpha)
        + alpha * np.log(alpha.T)
        - (alpha + y) * np.log(alpha.T + e)
        for y, e in zip(data["observed"], data["expected"], strict=True)
    )
    weights = special.softmax(logs).sum(axis=1)
    assert fit.table["alpha"]["sd"] == pytest.approx(np.cov(alpha[:, 0], aweights=weights, ddof=0) ** 0.5, rel=1e-3)


def test_the_public_data_are_complete():
    nails, jaws = (pd.read_csv(bb.case(name).data.values) for name in ("toenail", "growth"))
    assert (len(nails), nails["patient"].nunique(), nails["onycholysis"].sum()) == (1908, 294, 408)
    assert (nails.groupby("patient")["onycholysis"].sum() == 0).sum() == 163
    assert jaws.groupby("female")["child"].nunique().tolist() == [16, 11]
    assert jaws.groupby("female")["distance"].mean().round(3).tolist() == [24.969, 22.648]


def test_stan_is_never_given_a_bare_transpose_as_a_scale_matrix():
    """It would not return."""
    (line,) = (line for line in bb.code("growth/m5", "stan").splitlines() if "multi_student_t_lpdf" in line)
    assert "'" not in line
