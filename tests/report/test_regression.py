"""A regression's summary reads like one, in the terminal, in a notebook and on the page. The draws are made up."""

import re
from pathlib import Path

import numpy as np
import pytest
from known_fits import chains_of, fit_of, problem_of
from scipy import stats

import bayesbio as bb
from bayesbio.inference.quantities import random_elements

RNG = np.random.default_rng(0)
DATA = {
    "cured": np.tile(["no", "yes", "no", "no"], 15),
    "age": RNG.normal(60, 10, 60),
    "arm": np.tile(["a", "<b>"], 30),
    "centre": np.repeat(list("pqrstu"), 10),
}
TEXT = 'cured ~ age + C(arm, ref="a") + (1 + age | centre)'


def made_up(problem, backend="stan", **more):
    """Every element is Normal(log 2, 0.5), except that SDs and correlations are Beta(5, 5)."""
    state = {
        name: chains_of(
            stats.beta(5, 5) if name.startswith(("sd", "cor")) else stats.norm(np.log(2), 0.5),
            RNG,
            elements=len(places),
        )
        for name, places in random_elements(problem.bound).items()
    }
    return fit_of(problem, state, backend, **more)


@pytest.fixture(scope="module")
def problem():
    return problem_of(TEXT, data=DATA, family="binomial")


def row(text, label):
    return [float(cell) for cell in re.search(rf"^{re.escape(label)}((?: +[-\d.]+)+)$", text, re.MULTILINE)[1].split()]


def test_one_fit(problem):
    text = repr(made_up(problem))
    header = "binomial family, logit link. 60 rows, 15 events ('yes'). Groups: centre (6)."
    assert header in " ".join(text.split())
    ratio = stats.lognorm(0.5, scale=2)
    expected = [*ratio.ppf([0.5, 0.025, 0.975]), ratio.sf(1), ratio.cdf(1)]
    assert row(text, "arm (<b> vs a)") == pytest.approx(expected, rel=0.08, abs=0.02)
    order = ["Fixed effects as odds ratios", "log odds scale", "beta_age", "sd_centre ", "cor_centre", "\nb_centre "]
    assert sorted(order, key=text.index) == order
    assert row(text, "b_centre")[0] == 6 and "b_centre[" not in text
    assert max(map(len, text.splitlines())) <= 80


def test_a_monitored_effect_is_shown_whole(problem):
    text = repr(made_up(problem, monitor=("b_centre",)))
    assert text.count("\nb_centre[") == 6 and "b_centre_age[" not in text


@pytest.mark.parametrize("on_the_page", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_comparison_in_a_notebook_and_on_the_page(problem, on_the_page, tmp_path):
    comparison = bb.Comparison([made_up(problem), made_up(problem, "pymc")])
    assert re.search(r"arm \(<b> vs a\)\n  stan +[12]\..*\n  pymc +[12]\.", repr(comparison))
    html = comparison.report(tmp_path / "page.html").read_text("utf-8") if on_the_page else comparison._repr_html_()
    for words in ("logit link", "Fixed effects as odds ratios", "arm (&lt;b&gt; vs a)", "one line each"):
        assert words in html


def test_a_format_1_fit():
    text = repr(bb.load(Path(__file__).parents[1] / "inference/format-1/cox.nc"))
    assert "Cox proportional hazards model. 30 rows" in text and "arm (b vs a)" in text
    assert "\nincrement[" not in text and "\nincrement " in text


def test_in_a_bugs_program_the_top_level_comes_first():
    program = """model { for (i in 1:12) {
        mu[i] ~ dnorm(0, 0.01); delta[i] ~ dnorm(d, 1 / (sd * sd)); or[i] <- exp(delta[i])
        logit(pc[i]) <- mu[i]; logit(pt[i]) <- mu[i] + delta[i]; rc[i] ~ dbin(pc[i], 20); rt[i] ~ dbin(pt[i], 20) }
        for (k in 1:10) { curve[k] <- k * d }
        d ~ dnorm(0, 0.01); sd ~ dunif(0, 5) }"""
    text = repr(made_up(problem_of(bb.parse_bugs(program), data={"rc": [3] * 12, "rt": [5] * 12})))
    order = ["\nd ", "\nsd ", "\ncurve[1] ", "\nmu ", "\ndelta "]
    assert sorted(order, key=text.index) == order
    assert "mu[" not in text and "delta[" not in text
