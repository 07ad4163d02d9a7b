"""The solutions' notebooks test the right answers against bayesbio. These test how an answer is judged."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesbio as bb
from bayesbio import teaching
from bayesbio.course import check, table
from bayesbio.course.checking import NOTEBOOKS, exercises
from bayesbio.course.exercise import Grid


@pytest.mark.parametrize("notebook", range(1, len(NOTEBOOKS) + 1))
@pytest.mark.parametrize("digits", [4, 17])
def test_a_right_answer_passes_and_each_mistake_gets_its_own_hint(notebook, digits):
    for name, exercise in exercises(notebook).items():
        assert check(name, float(f"{exercise.right:.{digits - 1}g}")), name
        assert exercise.mistakes
        for hint, wrong in exercise.mistakes.items():
            verdict = check(name, float(f"{wrong:.{digits}g}"))
            assert not verdict
            assert not check(name, float(f"{wrong:.3g}")), name
            assert verdict.message.endswith(hint), name


@pytest.mark.parametrize(
    ("exercise", "answer", "said"),
    [
        ("1.1", 0.47, "correct."),
        ("01.1", "0.471", "correct."),
        (1.1, pd.Series([8 / 17]), "correct."),
        ("1.1", 0.48, "Check the data"),
        ("1.1", 0.474, "Check the data"),
        ("1.1", 0.5, "more digits"),
        ("1.1", 0, "more digits"),
        ("1.1", 47, "percentage"),
        ("1.1", 1e300, "Check the data"),
        ("1.1", ..., "not answered"),
        ("8.1", 1.8, "more digits"),  # both the right dose and two wrong ones
        ("2.1", 23.0, "correct."),  # though 23 is also a wrong limit, rounded
        ("6.2", 513, "correct."),
        ("6.2", 500, "Check the data"),
        ("12.1", 0.3, "correct."),
        ("12.2", 16, "Check the data"),
    ],
)
def test_what_is_said(exercise, answer, said):
    verdict = check(exercise, answer)
    assert said in repr(verdict)
    assert bool(verdict) == (said == "correct.")


def test_monte_carlo_error_is_allowed_for():
    rng, shape = np.random.default_rng(), (100, 4000)
    controls, cases = rng.beta(252, 161, shape), rng.beta(139, 12, shape)
    alone, radiation = rng.gamma(38, 1 / (365 + 27_023), shape), rng.gamma(38, 1 / (365 + 20_778), shape)

    def linkage(theta):
        return 14 * np.log(2 + theta) + np.log(1 - theta) + 5 * np.log(theta) if 0 < theta < 1 else -np.inf

    answers = {
        "2.3": (cases / (1 - cases) * (1 - controls) / controls).mean(axis=1),
        "5.2": [teaching.random_walk(linkage, 0.8, step, 20_000).draws.mean() for step in (0.1, 0.25, 0.6)],
        "11.1": np.median(np.log(2) / radiation, axis=1),
        "11.2": (radiation > alone).mean(axis=1),
    }
    assert sum(not check(name, value) for name, values in answers.items() for value in values) <= 1


@pytest.mark.parametrize(
    ("exercise", "answer", "cause"),
    [
        ("13.1", 1, "no exercise"),
        ("", 1, "no exercise"),
        ("1.4", 1, "1.1, 1.2, 1.3"),
        ("1.1", "0,47", "one number"),
        ("1.1", np.ones(4000), "has 4000"),
        ("1.1", None, "finite"),
        ("1.1", float("nan"), "finite"),
    ],
)
def test_bad_input_is_named(exercise, answer, cause):
    with pytest.raises(bb.InputError, match=cause):
        check(exercise, answer)


def test_a_grid_has_the_mean_and_median_of_its_density():
    x, y = np.meshgrid(np.linspace(0.01, 30, 300), np.linspace(-6, 6, 50))
    grid = Grid(stats.gamma.logpdf(x, 4) + stats.norm.logpdf(y))
    assert [grid.mean(x), grid.median(x)] == pytest.approx([4, stats.gamma.median(4)], abs=1e-3)


def test_a_table_has_the_rows_with_their_labels_and_origin():
    assert table("sids").set_index("county").loc["Anson", "deaths"] == 15
    assert table("sids").columns.name is None
    assert table("osteoporosis").columns.name == "surrogate data"
    with pytest.raises(bb.InputError, match="not rows"):
        table("stroke")
