from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from known_fits import chains_of, fit_of, free_problem, problem_of, stroke_fit
from scipy import stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.analysis.engines.agreement import judge_agreement

SHAPES = {
    "normal": stats.norm(3, 2),
    "skewed": stats.gamma(1.5),
    "long-tailed": stats.lognorm(1),
    "no mean": stats.cauchy(),
    "counts": stats.poisson(3),
    "rare event": stats.bernoulli(0.003),
}
PROBLEMS = {False: free_problem(), True: free_problem(integer=True)}


def agreement_of(fits):
    return judge_agreement([fit.posterior for fit in fits])


def judged(distributions, rng, **chains):
    problem = PROBLEMS[isinstance(distributions[0].dist, stats.rv_discrete)]
    return agreement_of([fit_of(problem, {"x": chains_of(each, rng, **chains)}) for each in distributions])


def false_alarms(runs, correlation):
    rng = np.random.default_rng(1)
    verdicts = [judged([shape] * 3, rng, correlation=correlation) for shape in SHAPES.values() for _ in range(runs)]
    return sum(verdict.agree is False for verdict in verdicts), len(verdicts)


def test_fits_of_one_posterior_seldom_disagree():
    alarms, runs = false_alarms(35, 0.5)
    assert alarms < 0.01 * runs


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [-0.3, 0.3, 0.8])
def test_false_alarms_are_shown_to_be_under_one_percent(correlation):
    alarms, runs = false_alarms(300, correlation)
    assert stats.binomtest(alarms, runs, 0.01, alternative="less").pvalue < 0.01


def test_many_comparisons_are_allowed_for():
    rng, problem = np.random.default_rng(2), free_problem(elements=300)
    result = agreement_of([fit_of(problem, {"x": rng.normal(size=(4, 1000, 300))}) for _ in range(2)])
    assert result.agree is True
    assert result.comparisons == 1500
    assert result.limit == pytest.approx(stats.norm.isf(0.001 / 1500))


@pytest.mark.parametrize("family", [stats.norm, partial(stats.gamma, 1.5), partial(stats.t, 3)])
def test_a_shift_of_a_quarter_of_an_sd_is_caught(family):
    rng, shape = np.random.default_rng(3), family()
    shifted = family(loc=shape.std() / 4)
    assert all(judged([shape, shape, shifted], rng).agree is False for _ in range(15))


def test_a_precision_used_as_an_sd_is_caught_though_the_means_agree():
    result = judged([stats.norm(0, 1.2**-0.5), stats.norm(0, 1.2)], np.random.default_rng(4))
    assert result.agree is False
    assert result.gaps[0].figure != "mean"


def test_integers_with_the_same_mean_and_sd_differ_in_their_probabilities():
    three = stats.rv_discrete(values=([0, 2, 4], [1 / 8, 6 / 8, 1 / 8]))()
    result = judged([stats.binom(4, 0.5), three], np.random.default_rng(5))
    assert result.agree is False
    assert result.gaps[0].figure.startswith("P(x ")


@pytest.mark.parametrize("draws", [10, 60, 150])
def test_too_few_draws_cannot_tell(draws):
    result = judged([stats.norm()] * 2, np.random.default_rng(6), draws=draws, correlation=0)
    assert result.agree is None
    assert result.visible_shift > 0.25


def test_the_shift_that_is_called_visible_is_seen_four_times_in_five():
    rng = np.random.default_rng(7)
    shift = np.mean([judged([stats.norm()] * 2, rng, draws=300).visible_shift for _ in range(10)])
    seen = sum(judged([stats.norm(), stats.norm(shift)], rng, draws=300).agree is False for _ in range(100))
    assert seen > 80 - 3 * np.sqrt(100 * 0.8 * 0.2)


def test_a_fit_that_has_not_converged_cannot_be_said_to_agree():
    assert agreement_of([stroke_fit(), stroke_fit(seed=1)]).agree is True
    assert agreement_of([stroke_fit(), stroke_fit(seed=1, diverging=3)]).agree is None


def test_engines_that_agree_with_each_other_are_still_held_to_the_exact_answer():
    wrong = [stroke_fit("pymc", seed=1, shift=0.0267 / 4), stroke_fit("stan", seed=2, shift=0.0267 / 4)]
    exact = bb.fit("stroke", backend="exact")
    assert bb.Comparison(wrong).agree is True
    assert bb.Comparison([*wrong, exact]).agree is False
    assert bb.Comparison([stroke_fit(), exact]).agree is True


def test_agreement_is_judged_only_within_one_prior_and_one_data_set():
    fit = stroke_fit()
    other_data = bb.Fit(replace(stroke_fit(shift=0.1).posterior, problem=problem_of("stroke", values={"events": 25})))
    comparison = bb.Comparison([fit, stroke_fit(prior="flat"), other_data])
    assert comparison.agree is None
    assert list(comparison.agreement) == [("stroke", "ecass2"), ("stroke", "flat"), ("stroke (2)", "ecass2")]


def test_constants_and_undefined_values_raise_no_alarm():
    model, rng = bb.Model(), np.random.default_rng(8)
    x = model.parameter("x", dist.Normal(mean=0, sd=1))
    model.derive("nearly_one", (x + 1) - x)
    model.derive("two", 2)
    model.derive("root", bb.fn.sqrt(x))
    problem = problem_of(model)
    assert agreement_of([fit_of(problem, {"x": rng.normal(size=(4, 1000, 1))}) for _ in range(2)]).agree is True
