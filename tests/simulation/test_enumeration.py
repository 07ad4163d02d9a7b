"""Enumerated designs, against sums over every path that are written out with SciPy."""

import itertools
import json

import numpy as np
import pytest
from scipy import integrate, stats
from trial_models import STROKE, two_arms

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.cli import main


def test_the_stroke_trial(capsys, tmp_path):
    design = ["--looks", "50,100,150", "--stop", "P(theta > 0.12) > 0.95", "--truth", "theta=0.12,0.20"]
    priors = ["--prior", "flat", "--prior", "ecass2", "--prior", "robust"]
    assert main(["simulate", "stroke", *design, *priors, "--json", "--report", str(tmp_path / "board.html")]) == 0
    result = json.loads(capsys.readouterr().out)["designs"]
    expected = {
        "flat": ([10, 18, 25], 0.1182185, 0.9006899, 83.4242),
        "ecass2": ([17, 24, 31], 0.0020651, 0.4604410, 139.7706),
        "robust": ([14, 22, 29], 0.0091452, 0.6306788, 126.4949),
    }
    for null, high, (prior, row) in zip(result[::2], result[1::2], expected.items(), strict=True):
        assert (null["prior"], null["truth"], high["truth"]) == (prior, {"theta": 0.12}, {"theta": 0.2})
        assert null["boundaries"] == high["boundaries"] == row[0]
        assert [null["p_stop"], high["p_stop"]] == pytest.approx(row[1:3], abs=5e-8)
        assert high["expected_n"] == pytest.approx(row[3], abs=5e-5)
    page = (tmp_path / "board.html").read_text()
    assert "A rule is met under flat, but not ecass2 or robust." in page
    assert page.count("<img") == 3


def test_bias_and_coverage_allow_for_early_stopping():
    study = bb.simulate("stroke", looks=[20, 45], stop="P(theta > 0.12) > 0.9", truth={"theta": 0.2}, priors="jeffreys")
    first, more = np.meshgrid(np.arange(21), np.arange(26))
    chance = stats.binom.pmf(first, 20, 0.2) * stats.binom.pmf(more, 25, 0.2)
    stopped = stats.beta.sf(0.12, first + 0.5, 20 - first + 0.5) > 0.9
    events, n = np.where(stopped, first, first + more), np.where(stopped, 20, 45)
    final = stats.beta(events + 0.5, n - events + 0.5)
    (estimate,) = study.designs[0].estimates
    assert estimate.bias == pytest.approx((chance * (final.mean() - 0.2)).sum(), abs=1e-9)
    assert estimate.rmse == pytest.approx(np.sqrt((chance * (final.mean() - 0.2) ** 2).sum()), abs=1e-9)
    assert estimate.coverage == pytest.approx(chance[(final.ppf(0.025) < 0.2) & (final.ppf(0.975) > 0.2)].sum())


def test_the_predictive_probability_under_a_mixture_prior():
    (interim,) = bb.simulate("stroke", priors="robust", **STROKE).interims
    shares = np.array([0.8 * stats.betabinom.pmf(10, 50, 9, 93), 0.2 * stats.betabinom.pmf(10, 50, 1, 1)])
    second, later, at_end, now = np.arange(51), 0, 0, 0
    for share, (a, b) in zip(shares / shares.sum(), [(19, 133), (11, 41)], strict=True):
        reaches_29 = stats.betabinom.sf(18 - second, 50, a + second, b + 50 - second)
        later += share * stats.betabinom.pmf(second, 50, a, b) @ np.where(10 + second >= 22, 1, reaches_29)
        at_end += share * stats.betabinom.sf(18, 100, a, b)
        now += share * stats.beta.sf(0.12, a, b)
    assert interim.met == [False]
    assert interim.probabilities[0][0].value == pytest.approx(now, abs=1e-10)
    assert [*interim.outlook.later, *interim.outlook.at_end] == pytest.approx([later, at_end], abs=1e-10)


def test_without_a_truth_the_trial_is_drawn_from_the_prior():
    (design,) = bb.simulate("stroke", looks=[80], stop="P(theta > 0.08) > 0.9").designs
    least = (stats.beta.sf(0.08, 9 + np.arange(81), 173 - np.arange(81)) > 0.9).argmax()
    assert design.boundaries == [least]
    assert design.p_stop == pytest.approx(stats.betabinom.sf(least - 1, 80, 9, 93))


def test_two_arms_with_two_rules_and_unequal_allocation():
    def above(margin, control, treated, n):
        one, other = stats.beta(control + 1, n - control + 1), stats.beta(treated + 1, 2 * n - treated + 1)
        return integrate.fixed_quad(lambda p: one.pdf(p) * other.sf(p + margin), 0, 1 - margin, n=20)[0]

    def verdicts(n):
        states = itertools.product(range(n + 1), range(2 * n + 1))
        return {at: 0 if above(0, *at, n) > 0.9 else 1 if above(0.15, *at, n) < 0.2 else None for at in states}

    first, second, stops = verdicts(2), verdicts(4), np.zeros((2, 2))
    for start, more in itertools.product(first, first):
        chance = stats.binom.pmf([*start, *more], [2, 4, 2, 4], [0.3, 0.6, 0.3, 0.6]).prod()
        end = second[start[0] + more[0], start[1] + more[1]]
        if first[start] is not None or end is not None:
            stops[(first[start], 0) if first[start] is not None else (end, 1)] += chance
    study = bb.simulate(
        two_arms(),
        values={"n": [2, 4], "y": [1, 3]},
        looks=[6, 12],
        allocation=[1, 2],
        stop=["benefit: P(difference > 0) > 0.9", "futility: P(p[treated] > p[control] + 0.15) < 0.2"],
        truth={"p[control]": 0.3, "p[treated]": 0.6},
    )
    assert study.designs[0].tally is None
    assert np.array(study.designs[0].stops) == pytest.approx(stops, abs=1e-12)
    least = [min((y for y in range(9) if second[x, y] == 0), default=None) for x in range(5)]
    assert study.designs[0].boundaries[1] == least
    assert [each[0].value for each in study.interims[0].probabilities] == pytest.approx(
        [above(0, 1, 3, 2), above(0.15, 1, 3, 2)], abs=1e-9
    )
    assert study.plot().axes


@pytest.mark.parametrize(
    ("event", "inner"),
    [
        ("abs(difference) < 0.002", lambda law, p: law.cdf(p + 0.002) - law.cdf(p - 0.002)),
        ("p[control] < 0.3 and p[treated] > 0.4", lambda law, p: (p < 0.3) * law.sf(0.4)),
    ],
)
def test_narrow_margins_and_steps_are_integrated_accurately(event, inner):
    model, values = two_arms(dist.Beta(alpha=0.5, beta=0.5)), {"n": [30, 30], "y": [9, 13]}
    (interim,) = bb.simulate(model, values=values, stop=f"P({event}) > 0.5").interims
    control, treated = stats.beta(9.5, 21.5), stats.beta(13.5, 17.5)
    expected = integrate.quad(lambda p: control.pdf(p) * inner(treated, p), 0, 1, points=[0.3])[0]
    assert interim.probabilities[0][0].value == pytest.approx(expected, abs=1e-8)


def test_a_rate_grows_with_its_exposure():
    model = bb.Model()
    rate = model.parameter("rate", dist.Gamma(shape=2, rate=10))
    model.observe("y", dist.Poisson(mean=rate * model.data("years", dims=())), dims=())
    options = {"looks": [100, 300], "size": "years", "stop": "P(rate > 0.3) > 0.95", "truth": {"rate": 0.4}}
    study = bb.simulate(model, values={"years": 40, "y": 17}, **options)
    least = [(stats.gamma.sf(0.3, 2 + np.arange(999), scale=1 / (10 + n)) > 0.95).argmax() for n in (100, 300)]
    early = np.arange(least[0])
    late = stats.poisson.pmf(early, 40) @ stats.poisson.sf(least[1] - 1 - early, 80)
    assert study.designs[0].boundaries == least
    assert study.designs[0].p_stop_at == pytest.approx([stats.poisson.sf(least[0] - 1, 40), late], abs=1e-9)
    assert study.interims[0].outlook.at_end[0] == pytest.approx(stats.nbinom.sf(least[1] - 18, 19, 50 / 310), abs=1e-9)


def test_a_bugs_program_with_a_row_for_each_patient_is_the_same_trial():
    model = bb.parse_bugs("model { for (i in 1:N) { y[i] ~ dbern(theta) }\n theta ~ dbeta(9, 93) }")
    rows = bb.simulate(model, data={"N": 50, "y": [1] * 10 + [0] * 40}, truth={"theta": 0.2}, **STROKE)
    counts = bb.simulate("stroke", truth={"theta": 0.2}, **STROKE)
    assert rows.designs[0].boundaries == [17, 24, 31]
    assert rows.designs[0].p_stop_at == pytest.approx(counts.designs[0].p_stop_at)
    assert rows.interims[0].outlook.later == pytest.approx(counts.interims[0].outlook.later)


def test_outcomes_that_are_awaited_are_predicted():
    model = bb.parse_bugs("model { for (i in 1:N) { y[i] ~ dbern(theta) }\n theta ~ dbeta(1, 1) }")
    options = {"data": {"N": 10, "y": [1, np.nan, 0, 1, 1, 0, 1, np.nan, 0, np.nan]}, "looks": [10], "workers": 1}
    (exact,), (simulated,) = (
        bb.simulate(model, stop="P(theta > 0.5) > 0.6", backend=name, replicates=200, **options).interims
        for name in ("auto", "importance")
    )
    expected = stats.betabinom.sf(1, 3, 5, 4)  # 6 of 10 are needed, and 4 of 7 are known
    assert (exact.n, exact.outlook.later[0]) == (7, pytest.approx(expected))
    assert simulated.outlook.later[0] == pytest.approx(expected, abs=4.5 * 0.5 / 200**0.5)


def test_arms_with_priors_of_their_own_are_enumerated():
    text = "model { for (i in 1:2) { r[i] ~ dbin(p[i], n[i]) }\n p[2] ~ dunif(0, 1)\n p[1] ~ dbeta(2, 8) }"
    study = bb.simulate(bb.parse_bugs(text), data={"r": [3, 6], "n": [10, 20]}, truth={"p[1]": 0.1, "p[2]": 0.4})
    biases = {each.quantity: each.bias for each in study.designs[0].estimates}
    assert biases == pytest.approx({"p[1]": 3 / 20 - 0.1, "p[2]": 9 / 22 - 0.4})


def test_a_truth_at_the_edge_and_a_rule_on_both_sides():
    rule = "P(theta > 0.3) > 0.9 or P(theta < 0.3) > 0.9"
    never, always = bb.simulate("stroke", looks=[10], stop=rule, truth={"theta": [0, 1]}, priors="flat").designs
    assert (never.p_stop, always.p_stop) == pytest.approx((1, 1))
    assert never.boundaries == [[(0, 0), (5, None)]]


def test_a_mean_that_can_be_infinite_has_no_bias():
    model = two_arms()
    model.derive("ratio", model["p"]["treated"] / model["p"]["control"])
    study = bb.simulate(model, values={"n": [10, 10], "y": [0, 0]}, truth={"p": 0.3})
    result = {each.quantity: each for each in study.designs[0].estimates}
    assert result["ratio"].bias is None
    assert result["ratio"].coverage == pytest.approx(result["difference"].coverage)
    assert result["p[control]"].bias == pytest.approx(4 / 12 - 0.3)


def test_a_rules_name_stays_text_on_the_page(tmp_path):
    model = two_arms().copy("<script>x</script>")
    page = bb.simulate(model, values={"n": [5, 5], "y": [1, 2]}, stop="P(difference<0)>0.9").report(tmp_path / "a.html")
    assert "<script" not in page.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"looks": [100, 50]}, "increasing"),
        ({"looks": [0]}, "increasing"),
        ({"looks": [10.5]}, "whole numbers"),
        ({"stop": "theta > 0.12"}, "must compare posterior probabilities"),
        ({"stop": "P(theta > 0.12)"}, "must compare posterior probabilities"),
        ({"stop": "P(theta > 0.12) > 95"}, "not from 0 to 1"),
        ({"stop": "P(theta > 0.12 > 0.95"}, "not closed"),
        ({"stop": "P(thta > 0.12) > 0.95"}, "Did you mean 'theta'"),
        ({"stop": "P(events > 3) > 0.95"}, "not of the outcome events"),
        ({"stop": ()}, "Give a rule"),
        ({"truth": {"theta": 1.2}}, "outside its range"),
        ({"truth": {"theta": "high"}}, "must be a number"),
        ({"truth": {"theta": []}}, "combinations"),
        ({"truth": {"thta": 0.2}}, "Did you mean 'theta'"),
        ({"size": "m"}, "Unknown data name"),
        ({"size": "rows"}, "do not share rows"),
        ({"allocation": [1, 2]}, "each of the 1 arms"),
        ({"replicates": 0}, "replicates must be"),
        ({"backend": "stna"}, "Did you mean 'stan'"),
        ({"workers": 0}, "workers must be"),
        ({"level": 95}, "level must"),
    ],
)
def test_a_bad_design_is_refused(options, message):
    with pytest.raises(bb.InputError, match=message):
        bb.simulate("stroke", **STROKE | options)


def test_a_plot_without_a_rule_is_refused_before_the_study_runs(tmp_path, capsys):
    design = ["simulate", "stroke", "--truth", "theta=0.2", "--out", str(tmp_path / "replicates")]
    assert main([*design, "--plot", str(tmp_path / "design.png")]) == 2
    printed = capsys.readouterr()
    assert "Give --stop" in printed.err
    assert (printed.out, list(tmp_path.iterdir())) == ("", [])
    with pytest.raises(bb.InputError, match="has no rule"):
        bb.simulate("stroke", truth={"theta": 0.2}).plot()


def test_a_forgotten_parameter_is_not_drawn_from_its_prior():
    with pytest.raises(bb.InputError, match=r"p\[treated\] needs a true value"):
        bb.simulate(two_arms(), values={"n": [5, 5], "y": [1, 2]}, truth={"p[control]": 0.2})


def test_an_indicator_has_the_mean_and_coverage_of_its_probability():
    model = two_arms()
    model.derive("high", fn.where(model["p"]["treated"] > 0.12, 1, 0))
    model.derive("better", fn.where(model["difference"] > 0, 1, 0))
    truth = {"p[control]": 0.3, "p[treated]": 0.15}
    study = bb.simulate(model, data={"n": [12, 40], "y": [0, 0]}, truth=truth, progress=False)
    result = {each.quantity: each for each in study.designs[0].estimates}
    control, treated = np.ogrid[:13, :41]
    chance = stats.binom.pmf(control, 12, 0.3) * stats.binom.pmf(treated, 40, 0.15)
    first, second = stats.beta(control + 1, 13 - control), stats.beta(treated + 1, 41 - treated)
    right = {  # the posterior probability of the true value, which is 1 and 0
        "high": second.sf(0.12),
        "better": integrate.quad_vec(lambda p: first.pdf(p) * second.cdf(p), 0, 1)[0],
    }
    for key, p in right.items():
        assert abs(result[key].bias) == pytest.approx((chance * (1 - p)).sum(), abs=1e-8)
        assert result[key].coverage == pytest.approx((chance * (p >= 0.025)).sum())


def test_the_board_page_takes_outcomes_that_are_awaited(tmp_path):
    model = bb.Model("one arm")
    model.observe("y", dist.Bernoulli(p=model.parameter("theta", dist.Beta(alpha=1, beta=1))))
    data = {"y": [1, 0, 0, 1, np.nan, 0, np.nan]}
    study = bb.simulate(model, data=data, looks=[10, 20], stop="P(theta > 0.3) > 0.9", progress=False)
    assert "At n = 5, no stopping rule is met." in study.report(tmp_path / "board.html").read_text()
    assert study.plot().axes[0].lines[-1].get_xydata().tolist() == [[5, 2]]


def test_an_arm_beyond_its_share_is_said_to_have_no_outlook():
    data = {"n": [60, 20], "y": [1, 2]}
    study = bb.simulate(two_arms(), data=data, looks=[100], stop="P(difference > 0) > 0.99", progress=False)
    assert study.interims[0].outlook is None
    assert "no predictive probabilities" in repr(study)
