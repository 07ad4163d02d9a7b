"""An updated survival model has the likelihood of all the rows, worked out here without the product."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from known_fits import problem_of
from scipy import special, stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.analysis.updating.sequential import updated_problem
from bayesbio.fields import survival
from bayesbio.inference.plan import Plan
from bayesbio.model.compilation.density import value_and_gradient


def updated(model, *parts):
    problem = problem_of(model, data=parts[0])
    for part in parts[1:]:
        problem = updated_problem(problem, part, {}, {})
    return problem


def log_density_differences(problem, points):
    values = value_and_gradient(Plan(problem).program, np.array(points, float))[0]
    return values[1:] - values[0]


def cox(left="Surv(entry, time, event)"):
    return survival.model(f"{left} ~ x", family="cox", coefficients=dist.Flat())


@pytest.mark.parametrize("late_entry", [False, True])
def test_an_updated_cox_model_has_the_partial_likelihood_of_all_the_rows(late_entry):
    rng = np.random.default_rng(0)
    x, entry = rng.normal(size=45) + np.arange(45) / 20, rng.uniform(-1, 1, 45).clip(0).round(1) * late_entry
    time, event = (entry + rng.exponential(size=45) + 0.1).round(1), rng.random(45) < 0.8
    entry[-2:], time[-2:], event[-2:] = 0, (0.01, 30), True  # before and after all the fitted events
    data = pd.DataFrame({"entry": entry, "time": time, "event": event, "x": x})
    at_risk = (entry < time[event, None]) & (time[event, None] <= time)
    slopes = [0, 0.7, -2]
    expected = [(b * x[event] - special.logsumexp(np.where(at_risk, b * x, -np.inf), axis=1)).sum() for b in slopes]
    data.loc[20:, "time"] *= 1 + 1e-12  # still tied with the fitted times
    model = cox() if late_entry else cox("Surv(time, event)")
    problem = updated(model, data[:20], data[20:35], data[35:])
    assert log_density_differences(problem, np.c_[slopes]) == pytest.approx(np.subtract(expected[1:], expected[0]))
    assert problem.bound.constants.arrays["Surv.jumps"] == pytest.approx(np.unique(time[event]))


def test_a_cox_model_that_an_earlier_release_saved_takes_further_rows():
    problem = bb.load(Path(__file__).parents[1] / "inference" / "format-1" / "cox.nc").problem
    times = problem.bound.constants.arrays["Surv.jumps"]
    following = updated_problem(problem, {"time": [times[0] / 2], "event": [1], "arm": ["b"]}, {}, {})
    assert following.bound.constants.arrays["Surv.jumps"] == pytest.approx(np.r_[times[0] / 2, times])
    assert len(following.bound.constants.arrays["Surv.time"]) == 31


@pytest.mark.parametrize("first", [slice(2), slice(4)])
def test_open_limits_may_be_in_the_old_rows_and_in_the_new(first):
    lower, upper = np.array([1, 2, np.nan, 3, -np.inf, 4, 2, 5]), np.array([2, 2, 3, np.nan, 1, np.inf, 6, 5])
    data = pd.DataFrame({"lower": lower, "upper": upper})
    model = survival.model('Surv(lower, upper, type="interval2") ~ 1', family="exponential", coefficients=dist.Flat())
    start, end = np.where(lower > 0, lower, 0), np.where(np.isnan(upper), np.inf, upper)

    def log_likelihood(log_rate):
        time = stats.expon(scale=np.exp(-log_rate))
        return np.log(np.where(start == end, time.pdf(start), time.cdf(end) - time.cdf(start))).sum()

    problem = updated(model, data[first], data[first.stop :])
    assert log_density_differences(problem, [[0], [-1.5]]) == pytest.approx([log_likelihood(-1.5) - log_likelihood(0)])


def test_the_new_times_are_checked():
    old = {"time": [1, 2, 3], "event": [1, 0, 1], "x": [1, 3, 2]}
    with pytest.raises(bb.InputError, match=r"event in row 4 is 2.*begin at row 4"):
        updated(cox("Surv(time, event)"), old, {"time": [4], "event": [2], "x": [0]})
