"""What the small cases say beyond their published figures."""

import shlex

import numpy as np
import pytest
from bayesbio.case_studies.toenail import week48
from scipy import stats

import bayesbio as bb
from bayesbio.cli import main

NAMES = ("stroke", "surgery", "screening", "kaldor", "crossover", "young-adults", "gusto", "alp")
EXAMPLES = {key: text for name in NAMES for key, text in bb.case(name).examples.items()} | week48.EXAMPLES


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES)
def test_the_examples_run(example, capsys):
    if (text := EXAMPLES[example]).startswith("bb."):
        assert repr(eval(text))
    else:
        assert not main([*shlex.split(text)[1:], "--seed", "1"])
        assert "Posterior" in capsys.readouterr().out


@pytest.mark.parametrize("variant", ["binomial", "negative-binomial"])
def test_the_stopping_rule_does_not_reach_the_posterior(variant):
    assert bb.fit(f"surgery/{variant}").prob("theta < 0.5") == pytest.approx(stats.beta.cdf(0.5, 10, 4), rel=1e-4)


@pytest.mark.parametrize(("prior", "mean", "se"), [("gissi2", -0.6377, 0.4022), ("isis3", 0.2431, 0.3686)])
def test_gusto_weighs_two_trials_by_their_precisions(prior, mean, se):
    weights, row = np.array([0.3011, se]) ** -2, bb.fit("gusto", prior=prior).table["ar"]
    right = np.average([0.9981, mean], weights=weights), weights.sum() ** -0.5
    assert (row["mean"], row["sd"]) == pytest.approx(right, abs=2e-4)


def test_the_pooled_model_is_the_t_test():
    test = stats.ttest_ind_from_stats(9.07, 4.92, 131, 7.70, 5.33, 133)
    assert bb.fit("toenail/week48-pooled").contour("delta = 0").value == pytest.approx(test.pvalue, rel=1e-4)
    assert week48.surrogate()["length"].min() > 0
