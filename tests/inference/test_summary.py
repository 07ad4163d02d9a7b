import arviz as az
import numpy as np
import pytest
from scipy.signal import lfilter

from bayesbio.inference.summary import summarise
from bayesbio.inference.verdict import Exploration, judge

RNG = np.random.default_rng(0)
STATS = {
    "diverging": np.zeros((4, 1000), bool),
    "tree_depth": np.full((4, 1000), 3),
    "energy": RNG.normal(size=(4, 1000)),
}


def row_of(draws, integer=False):
    return summarise(np.asarray(draws, float)[None], 0.95, may_be_integer=integer, independent=False)[0]


def problems(draws, **stats):
    return " ".join(judge({"x": row_of(draws)}, ["x"], STATS | stats, 10, Exploration()).problems)


def test_a_row_is_that_of_arviz():
    draws = np.exp(0.3 * lfilter([1], [1, -0.6], RNG.normal(size=(4, 1000))))
    tree, row = az.from_dict({"posterior": {"x": draws}}), row_of(draws)
    theirs = az.summary(tree, ci_prob=0.95, round_to="none").loc["x"]
    for name in ("mean", "sd", "mcse_mean", "ess_bulk", "r_hat"):
        assert row[name] == pytest.approx(theirs[name])
    assert (row["lower"], row["upper"]) == pytest.approx((theirs["eti95_lb"], theirs["eti95_ub"]))
    assert [row["hpd_lower"], row["hpd_upper"]] == pytest.approx(az.hdi(tree, prob=0.95)["x"].values)


def test_integers_stay_integers_and_constants_have_no_diagnostics():
    row = row_of(RNG.poisson(3.5, (4, 1000)), integer=True)
    assert [row[name] for name in ("mode", "median", "lower", "upper")] == [3, 3, 0, 8]
    assert isinstance(row["median"], int)
    assert row_of(np.full((4, 1000), 0.1)) == dict.fromkeys(
        ("mean", "median", "lower", "upper", "hpd_lower", "hpd_upper"), 0.1
    ) | {"sd": 0} | dict.fromkeys(("mcse_mean", "ess_bulk", "ess_tail", "r_hat"))


def test_the_verdict_names_each_failure():
    good = RNG.normal(size=(4, 1000))
    assert problems(good) == problems(1e-20 * good) == problems(good.reshape(1, -1)) == ""
    assert "disagree" in problems(good + np.array([[0], [0], [0], [0.5]]))
    assert "disagree" in problems(np.linspace(0, 3, 4000) + good.reshape(1, -1))
    assert "effective sample size" in problems(lfilter([1], [1, -0.95], good))
    assert "did not move" in problems(np.ones((4, 1000)))
    assert "4 of 4000 transitions diverged" in problems(good, diverging=np.eye(4, 1000, dtype=bool))
