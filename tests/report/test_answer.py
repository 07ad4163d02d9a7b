import re

import numpy as np
import pytest
from known_fits import fit_of, problem_of, stroke_fit
from scipy import stats

import bayesbio as bb
from bayesbio.analysis.effects.design import Design
from bayesbio.analysis.effects.question import Question
from bayesbio.analysis.reported import Reported
from bayesbio.frontends.queries import parse_event
from bayesbio.inference.quantities import element_keys, find_element
from bayesbio.model.ir.expressions import names_read
from bayesbio.report.answer import answer, question_of
from bayesbio.report.checks import prior_blocks
from bayesbio.report.intervals import with_interval
from bayesbio.report.labels import Labels
from bayesbio.report.terminal import blocks_text


def sentence_of(shown):
    return " ".join(text.text for text in answer(Labels(shown.findings)).sentences)


def numbers_in(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", text)]


@pytest.mark.parametrize("case", bb.cases(), ids=lambda case: case.name)
def test_every_variant_is_answered_by_quantities_of_its_model(case):
    for variant in case.variants or [None]:
        chosen = case.only(variant)
        assert chosen.answer or chosen.model.declaration.regressions, variant
        problem = problem_of(chosen.name)
        assert question_of(problem) == problem.question == chosen.question
        for estimand in chosen.answer:
            if estimand.measure:
                Design(problem, Question("effects", estimand.of))
                continue
            for name in names_read(parse_event(f"{estimand.of} > 0")):
                assert find_element(problem.bound, name) if "[" in name else element_keys(problem.bound, name)


def test_a_variant_states_its_own_question():
    assert "alcohol" in problem_of("ibbens/alcohol").question
    assert "cholesterol" in problem_of("ibbens").question


def test_the_sentence_gives_the_probability_of_the_claim():
    text, posterior = sentence_of(bb.fit("crossover", progress=False)), stats.beta(22, 10)
    assert text.startswith("The probability that drug A is the better drug is")
    expected = [posterior.sf(0.5), posterior.median(), *posterior.interval(0.95)]
    assert numbers_in(text) == pytest.approx(expected, abs=6e-4)
    assert numbers_in(sentence_of(bb.fit("screening", progress=False))) == pytest.approx([0.024 / 0.121], abs=0.005)


def test_gastric_opens_with_the_hazard_ratio_and_sids_with_counties():
    text = sentence_of(bb.fit("gastric/cox", draws=500, seed=1, progress=False))
    assert "radiation lengthens survival" in text
    assert numbers_in(text)[1] == pytest.approx(1.30, abs=0.08)  # coxph's estimate
    raised = sentence_of(bb.fit("sids/icar", draws=500, seed=1, progress=False)).partition("above 1 for")[2]
    assert all(county in raised for county in ("Anson", "Northampton", "Robeson"))


def test_a_formula_asks_and_answers_in_words():
    data = {"arm": ["drug", "placebo"], "cured": [60, 30], "n": [100, 100]}
    fit = bb.fit("cured | trials(n) ~ arm", data, family="binomial", seed=1, progress=False)
    assert question_of(fit.problem) == "How does cured depend on arm?"
    text = sentence_of(fit)
    assert re.match(r"The odds ratio of arm \(\w+ vs \w+\) is", text)
    assert abs(np.log(numbers_in(text)[0])) == pytest.approx(np.log(3.5), abs=0.06)


def test_the_answer_says_when_it_is_not_to_be_relied_on():
    assert sentence_of(stroke_fit(diverging=9)).startswith("NOT CONVERGED")


def test_other_data_do_not_get_the_cases_claim():
    fit = bb.fit("crossover", {"successes": 3, "n": 10}, progress=False)
    assert "better drug" not in sentence_of(fit)


@pytest.mark.parametrize(
    ("limits", "size", "is_ratio", "expected"),
    [
        ((1.2345, 0.8234, 1.9876), None, True, "1.23 (0.82 to 1.99)"),
        ((1.2345, 0.8234, 1.9876), 50, True, "1.2 (0.8 to 2.0)"),
        ((0.99291, 0.98152, 1.00449), 4000, True, "0.993 (0.982 to 1.004)"),
        ((0.11234, 0.00048, 12.345), None, True, "0.11 (0.0005 to 12)"),
        ((-403.2, -611.8, -188.8), 4000, False, "-403 (-612 to -189)"),
    ],
)
def test_digits_follow_the_interval_and_the_monte_carlo_error(limits, size, is_ratio, expected):
    row = dict(zip(("median", "lower", "upper"), limits, strict=True)) | {"ess_bulk": size}
    assert with_interval(Reported("x", row, is_ratio=is_ratio)) == expected


def test_two_tables_do_not_contradict_each_other_about_a_prior():
    def text_of(fit):
        return " ".join(blocks_text([prior_blocks(Labels(fit.findings))]).split())

    text = text_of(bb.fit("stroke", seed=1, progress=False))
    assert "both matter" in text
    assert "no conflict, because" in text
    assert "possible conflict" not in text
    model = "model { mu ~ dnorm(0, 1); for (i in 1:N) { y[i] ~ dnorm(mu, 1.0E6) } }"
    problem = problem_of(bb.parse_bugs(model), data={"N": 2, "y": [3.5, 3.5]})
    draws = np.random.default_rng(0).normal(3.5, 0.5e-6**0.5, (4, 500, 1))
    assert "did not expect these data, but it matters little" in text_of(fit_of(problem, {"mu": draws}))
