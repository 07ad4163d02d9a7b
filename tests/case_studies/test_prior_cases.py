"""The cases whose sources print no posterior, against grids, importance sampling and closed forms made apart."""

import numpy as np
import pytest
from bayesbio.case_studies import separation, strongyloides
from bayesbio.case_studies.cysticercosis.augmentation import chain
from scipy import optimize, stats

import bayesbio as bb
from bayesbio import priors

OUTCOMES = ("term_died", "premature_alive", "premature_died")


def assert_means(fit, expected, accuracy):
    assert fit.converged
    for key, value in expected.items():
        row = fit.table[key]
        assert row["mean"] == pytest.approx(value, abs=accuracy + 4.5 * (row["mcse_mean"] or 0)), key


@pytest.mark.parametrize(
    ("case", "prior", "expected", "accuracy"),
    [
        ("side-effect", "elicited", {"beta2": 0.03991, "beta": 0.75182, "alpha": -1.46373}, 1e-5),
        ("side-effect", "printed-code", {"beta2": 0.03415, "beta": 0.78888, "alpha": -1.54362}, 1e-5),
        ("aircraft", None, {"beta0": 1.30226}, 1e-5),
        ("aircraft", None, {"beta1": 0.0019508}, 1e-7),
        ("cooling", None, {"theta": 0.48495}, 1e-5),
    ],
)
def test_the_exact_posteriors(case, prior, expected, accuracy):
    assert_means(bb.fit(case, prior=prior, backend="exact"), expected, accuracy)


def by_outcome(**rows):
    return {
        f"{name}[{outcome}]": value for name, row in rows.items() for outcome, value in zip(OUTCOMES, row, strict=True)
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (
            "babies",
            by_outcome(beta0=(-4.722, -2.461, -3.896), betaa=(0.058, 0.039, 0.262), betas=(0.197, 0.007, 0.132)),
        ),
        ("babies/printed-codes", by_outcome(betas=(-0.161, -0.040, -0.100), betaas=(0.155, 0.010, 0.117))),
        (
            "tonsils",
            {"beta[carrier]": -1.450, "beta[very_large]": -0.232, "log_rr_large": 0.299, "log_rr_very_large": 0.805},
        ),
    ],
)
def test_the_sampled_posteriors(case, expected):
    assert_means(bb.fit(case, seed=0), expected, 0.001)


def imperfect_test_means(positive, n, sensitivity, specificity):
    """The midpoint rule over the priors' quantiles."""
    u = (np.arange(150) + 0.5) / 150
    prevalence, se, sp = np.meshgrid(u, stats.beta.ppf(u, *sensitivity), stats.beta.ppf(u, *specificity))
    apparent = prevalence * se + (1 - prevalence) * (1 - sp)
    weights = np.exp(positive * np.log(apparent) + (n - positive) * np.log1p(-apparent) + n / 2)
    grids = {"prevalence": prevalence, "sensitivity": se, "found": positive * prevalence * se / apparent}
    return {name: np.average(grid, weights=weights) for name, grid in grids.items()}


@pytest.mark.slow
def test_the_prevalence_of_strongyloides():
    expected = imperfect_test_means(125, 162, (18.5261, 3.864652), (3.365968, 0.9076868))
    assert_means(bb.fit("strongyloides", seed=0), {"prevalence": expected["prevalence"]}, 0.001)


@pytest.mark.slow
def test_the_infected_pigs():
    expected = imperfect_test_means(496, 868, (21, 12), (32, 4))
    assert_means(bb.fit("cysticercosis/augmented", seed=0), expected, 0.001)
    for name, draws in chain(100_000, seed=0).items():
        batches = draws.reshape(50, -1).mean(axis=1)
        assert name not in expected or batches.mean() == pytest.approx(expected[name], abs=4.5 * stats.sem(batches))


def test_the_priors_of_strongyloides_are_those_of_its_intervals():
    for written, lower, upper in ((strongyloides.SENSITIVITY, 0.65, 0.95), (strongyloides.SPECIFICITY, 0.35, 0.995)):
        assert repr(written) == repr(priors.from_interval("Beta", lower=lower, upper=upper))


def test_the_separation_is_quasi_complete():
    data = separation.points()
    signed = np.column_stack([np.ones(28), data["x1"], data["x2"]]) * (2 * data["y"] - 1)[:, None]
    assert (signed @ [0, 1, 1] >= 0).all()
    assert optimize.linprog(np.zeros(3), A_ub=-signed, b_ub=-np.ones(28), bounds=(None, None)).status == 2
    assert np.std([data["x1"], data["x2"]], axis=1) == pytest.approx(0.5, abs=0.11)


def test_the_slips_explain_the_slope_prior_of_the_notes_program():
    (at_2, at_4), variances = (line := priors.line({2: (0.2, 0.7), 4: (0.3, 0.9)}, level=0.9)).means, line.covariance
    slipped = (2 * at_4 - at_2) / 2, 4 / (variances[1, 1] ** 0.5 - variances[0, 0])
    assert slipped == pytest.approx((0.81, 8.61), abs=0.005)


def test_the_second_exercise_of_the_notes():
    mean, covariance = priors.line({50: (0.05, 0.2), 70: (0.1, 0.4)}, correlation=0.8).moments()
    assert [*mean, *covariance.ravel()] == pytest.approx(
        [-4.32542, 0.04320, 0.697668, -0.0101609, -0.0101609, 0.00019057], rel=1e-4
    )


@pytest.mark.parametrize("name", ["side-effect", "aircraft", "separation"])
def test_a_picture_shows_every_observation(name):
    fit = bb.fit(name)
    (axes,) = next(iter(bb.case(name).pictures.values()))(fit).axes
    shown = sum(len(line.get_xdata()) for line in axes.lines if line.get_marker() == "o")
    assert shown == max(map(len, fit.problem.inputs.values.values()))
