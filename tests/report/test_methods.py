import docx
import numpy as np
import pytest
from known_fits import stroke_fit

import bayesbio as bb
from bayesbio.cli import main


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    centre, age = np.repeat(np.arange(8), 10), rng.normal(60, 10, 80)
    cured = np.where(np.arange(80) < 3, np.nan, rng.random(80) < 0.5)
    data = {"centre": centre, "age": age, "cured": cured}
    prior = "beta_age ~ Normal(mean=0, sd=0.123)"
    options = {"chains": 3, "draws": 700, "warmup": 400, "seed": 42, "level": 0.9, "progress": False}
    return bb.fit("cured ~ age + (1 | centre)", data, family="binomial", prior=prior, **options)


def test_a_sampled_fit_says_what_was_done(mixed):
    text = mixed.methods()
    for fact in (
        "mixed-effects logistic regression",
        "cured ~ age + (1 | centre), to 77 observations of cured, in 8 groups",
        "0.123) for age",
        "3 of the 80 values of cured",
        "3 chains of 700 draws, after 400 warm-up iterations",
        "seed 42",
        f"R-hat was {mixed.verdict.r_hat:.3f}",
        "90% equal-tailed",
        "power-scaling",
        f"bayesbio {mixed.versions['bayesbio']}",
    ):
        assert fact in text


def test_a_saved_fit_says_the_same(mixed, tmp_path):
    assert bb.load(mixed.save(tmp_path / "fit.nc")).methods() == mixed.methods()


def test_an_exact_fit_claims_no_sampler():
    text = bb.fit("stroke", progress=False).methods()
    assert "closed form" in text
    assert "No values were missing" in text
    assert not any(word in text for word in ("NUTS", "R-hat", "warm-up", "diverge"))


def test_a_comparison_gives_each_prior_and_the_verdicts():
    fits = [stroke_fit("pymc"), stroke_fit("stan", seed=1), stroke_fit("stan", "flat", diverging=9)]
    text = bb.Comparison(fits).methods()
    assert text.startswith("NOT CONVERGED")
    for fact in ('"ecass2" was Beta(', '"flat" was Beta(', "PyMC", "Stan", "they agreed", "9 transitions diverged"):
        assert fact in text
    assert "they disagreed" in bb.Comparison([fits[0], stroke_fit(shift=0.02)]).methods()


def test_the_command_writes_the_paragraph(tmp_path, capsys):
    path = str(tmp_path / "methods.docx")
    assert main(["run", "stroke", "--hpd", "--methods", path]) == 0
    assert "highest posterior density" in docx.Document(path).paragraphs[0].text
    assert main(["run", "stroke", "--methods", path, "--table", path]) != 0
    assert "a file of its own" in capsys.readouterr().err
