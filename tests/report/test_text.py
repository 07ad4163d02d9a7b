import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_fits import fit_of, grouped_fits, problem_of, stroke_fit
from rich.cells import cell_len

import bayesbio as bb
from bayesbio.analysis.findings import Findings
from bayesbio.analysis.monte_carlo import Probability
from bayesbio.frontends.queries import parse_event
from bayesbio.report import numbers
from bayesbio.report.blocks import Line, Table
from bayesbio.report.overview import overview
from bayesbio.report.terminal import blocks_text, table_text


def widest(text):
    return max(map(cell_len, text.splitlines()))


def unwrapped(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("mean", "sd", "mcse", "shown"),
    [
        (0.125437, 0.026712, 0.0007, ["0.125", "0.027"]),
        (0.125437, 0.026712, 0.004, ["0.13", "0.03"]),
        (0.125437, 0.026712, None, ["0.1254", "0.0267"]),
        (327.1987, 4.7912, 0.12, ["327.2", "4.8"]),
        (123456.7, 9876.5, 150.0, ["123500", "9900"]),
        (-0.0001, 1.0, 0.016, ["0.00", "1.00"]),
        (1000000.00012, 0.001, 0.000016, ["1000000.00012", "0.00100"]),
        (1.23456e-12, 2.5e-13, 4e-15, ["1.23e-12", "2.5e-13"]),
        (None, None, None, ["-", "-"]),
    ],
)
def test_digits_follow_the_monte_carlo_error(mean, sd, mcse, shown):
    row = {"mean": mean, "sd": sd, "mcse_mean": mcse, "lower": 0.0, "upper": 4 * (sd or 1)}
    assert numbers.estimates(row, ["mean", "sd"]) == shown


def test_a_positive_quantity_never_seems_to_reach_zero():
    row = {"mean": 0.0098, "sd": 0.0137, "mcse_mean": None, "lower": 9.8e-6, "upper": 0.0488}
    assert numbers.estimates(row, ["lower", "upper"]) == ["0.00001", "0.0488"]


@pytest.mark.parametrize(
    ("p", "shown"),
    [
        (Probability(0.0062312), "0.00623"),
        (Probability(0.99993771), "0.99994"),
        (Probability(3.2e-12), "3.20e-12"),
        (Probability(1.0), "1"),
        (Probability.from_draws(0.00625, 2000), "0.006"),
        (Probability.from_draws(0.4321, 2000), "0.43"),
        (Probability.from_draws(0, 2000), "<0.01"),
        (Probability.from_draws(1, 40_000), ">0.999"),
    ],
)
def test_draws_never_show_a_probability_of_zero_or_one(p, shown):
    assert numbers.probability(p) == shown


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(max_size=150), st.lists(st.floats(allow_nan=False), min_size=1, max_size=5))
def test_a_table_fits_80_columns_and_loses_no_number(label, values):
    cells = [f"{value:.3g}" for value in values]
    text = table_text(Table(label, ["", *"abcde"[: len(cells)]], [Line([label, *cells], indented=True)]))
    assert widest(text) <= 80
    assert text.split()[-len(cells) :] == cells
    assert "\x1b" not in text


def test_hundreds_of_effects_with_long_labels_stay_short_and_narrow():
    fits = grouped_fits(label="Universitair Ziekenhuis \u5927\u5b66\u75c5\u9662 Gasthuisberg, afdeling cardiologie {}")
    for shown in (fits[0], bb.Comparison(fits)):
        text = repr(shown)
        assert widest(text) <= 80
        assert len(text.splitlines()) < 70
        assert " 300 " in text and "--monitor effect" in text and "effect[" not in text
    doubled = bb.Model.of(fits[0].problem.declaration)
    doubled.derive("double", 2 * doubled["effect"])
    problem = replace(fits[0].problem, declaration=doubled.declaration)
    with_vector = [bb.Fit(replace(fit.posterior, problem=problem)) for fit in fits]
    for shown, left_out in ((with_vector[0], 288), (bb.Comparison(with_vector), 294)):
        text = repr(shown)
        assert widest(text) <= 80
        assert f"and {left_out} more of double" in text
        assert "cardiologie 0000]" in unwrapped(text)
    assert "cardiologie 0299]" in unwrapped(repr(bb.Fit(replace(fits[0].posterior, monitor=("effect",)))))


def test_own_priors_get_short_names_that_are_explained():
    priors = [
        "theta ~ Beta(alpha=2, beta=8)",
        "theta ~ Beta(alpha=2.0000001, beta=8).truncated(lower=0.001, upper=0.99)",
    ]
    text = repr(bb.Comparison([stroke_fit(backend, prior) for prior in priors for backend in ("pymc", "stan")]))
    assert widest(text) <= 80
    assert f'The prior "custom 2" is {priors[1]}' in unwrapped(text)
    assert "custom 2, stan" in text


def test_every_table_of_results_carries_the_caveat_and_the_failure():
    problem = problem_of("caries/first-ten")
    fits = [
        fit_of(problem, {"theta": np.random.default_rng(n).gamma(29, 1 / 11, (4, 500, 1))}, diverging=n) for n in (0, 9)
    ]
    findings = Findings([fit.posterior for fit in fits], events={"theta > 3": parse_event("theta > 3")})
    tables = [block for blocks in overview(findings) for block in blocks if isinstance(block, Table)]
    assert len(tables) == 4
    assert all("surrogate data; ! NOT CONVERGED" in table.title for table in tables)
    assert all(any(line.cells[0] == "stan #2 !" for line in table.lines) for table in tables)
    assert "9 of 2000 transitions diverged" in unwrapped(blocks_text(overview(findings)))
    assert "surrogate data; NOT CONVERGED" in repr(bb.Comparison(fits).summary())


def test_rewrites_and_retries_are_reported_for_the_fits_that_had_them():
    retried = stroke_fit("stan", rewrites=("Did a thing.",), retries=("Too slow. Tried again.",))
    text = repr(bb.Comparison([stroke_fit("pymc", seed=1, rewrites=("Did a thing.",)), retried]))
    assert "Rewrite: Did a thing." in text
    assert "Retried (stan): Too slow. Tried again." in text


def test_a_disagreement_names_the_statistic_and_the_fits():
    text = unwrapped(repr(bb.Comparison([stroke_fit("pymc"), stroke_fit("stan", seed=1, shift=0.05)])))
    assert re.search(r"DISAGREE: the mean of theta is 0\.12\d by pymc and 0\.17\d by stan", text)


def test_an_integer_quantity_has_a_mode_and_probabilities():
    text = repr(bb.fit("coal-mining", backend="exact"))
    assert re.search(r"change_year +1889\.\d+ +2\.\d+ +1890 +1886 +1896\n", text)
    assert re.search(r"mode .*1891.*\nexact +1891 ", text)
    assert "The priors of theta and lambda are improper." in text
