"""Fits that release 0.2.0 saved open whole. format-1/make.py says how they were made."""

import json
from pathlib import Path

import numpy as np
import pytest

import bayesbio as bb
from bayesbio.analysis.coefficients import coefficients
from bayesbio.fields import survival

FOLDER = Path(__file__).with_name("format-1")
RESULTS = json.loads((FOLDER / "results.json").read_text())


def test_an_exact_fit():
    fit = bb.load(FOLDER / "coal-mining.nc")
    assert fit.table["ratio"]["mean"] == pytest.approx(3.4241, abs=1e-4)
    assert fit.prob("change_year == 1891") == pytest.approx(0.2405, abs=1e-4)
    assert fit.predict({"year": [1900]})["disasters"].shape == (20, 1)


@pytest.mark.parametrize("name", RESULTS)
def test_a_sampled_fit_gives_what_it_gave(name, tmp_path):
    fit, expected = bb.load(FOLDER / f"{name}.nc"), RESULTS[name]
    for each in (fit, bb.load(fit.save(tmp_path / "again.nc"))):
        assert {key: row["median"] for key, row in each.table.items()} == pytest.approx(expected["medians"])
        total = sum(np.mean(values, axis=(0, 1)).sum() for values in each.log_likelihood().values())
        assert total == pytest.approx(expected["log_likelihood"])
        if "survival" in expected:
            assert survival.curves(each, [1, 3], by="arm")["mean"].tolist() == pytest.approx(expected["survival"])


@pytest.mark.parametrize("name", ["cox", "weibull"])
def test_a_formula_gets_its_labels_and_ratios(name):
    (arm,) = coefficients(bb.load(FOLDER / f"{name}.nc").posterior, intercept=False)
    assert (arm.label, arm.ratio) == ("arm (b vs a)", "hazard ratio")
    assert arm.ratio_row["median"] == pytest.approx(RESULTS[name]["medians"]["hazard_ratio_arm[b]"], rel=1e-3)
