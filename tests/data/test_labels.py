"""Cells that are not the labels that they look like, and labels that look like missing values."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayesbio as bb
from bayesbio.cli import main
from bayesbio.errors import InputError


def table(*labels):
    return "g,y\n" + "".join(f"{label},{row}.5\n" for row, label in enumerate(labels))


@pytest.mark.parametrize("kind", ["group", "either"])
@pytest.mark.parametrize("word", ["null", "Null", "None", "none", "nil"])
def test_words_for_nothing_are_labels(saved, loaded, word, kind):
    inputs = loaded(saved(table(word, "present", word) + "present,null\n"), f"g:{kind} y").inputs
    assert inputs.labels["g"] == (word, "present")
    np.testing.assert_array_equal(inputs.values["g"], [0, 1, 0, 1])
    np.testing.assert_array_equal(inputs.values["y"], [0.5, 1.5, 2.5, np.nan])


def test_null_is_a_level_of_an_outcome_only_beside_one_other(saved, loaded):
    def coded(*labels):
        return loaded(saved(table(*labels)), "g:binary").inputs.values["g"]

    np.testing.assert_array_equal(coded("present", "null", "present"), [1, 0, 1])
    np.testing.assert_array_equal(coded("yes", "NULL", "no"), [1, np.nan, 0])
    np.testing.assert_array_equal(coded("1", "null", "1"), [1, np.nan, 1])
    with pytest.raises(InputError, match="could be missing or the other level"):
        coded("yes", "null", "yes")


@pytest.mark.parametrize("word", ["NULL", "N/A", "NaN", "<NA>"])
def test_what_an_export_writes_for_a_missing_label_is_no_group(saved, loaded, word):
    with pytest.raises(InputError, match=r"row 2 .*missing"):
        loaded(saved(table("drug", word, "placebo")), "g:either")


@pytest.mark.parametrize("kind", ["group", "either", "binary"])
@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#NAME?", "#VALUE!", "#NV", "#¡VALOR!", "Err:502", "#######"])
def test_spreadsheet_errors_are_no_labels(saved, loaded, tmp_path, error, kind):
    book = openpyxl.Workbook()
    for row in (["g", "y"], ["a", 1], [error, 2], ["a", 3]):
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    for source in (saved(table("a", error, "a")), tmp_path / "d.xlsx", pd.DataFrame({"g": ["a", error, "a"]})):
        with pytest.raises(InputError, match=r"row 2.*spreadsheet's error"):
            loaded(source, f"g:{kind}")


@pytest.mark.parametrize("odd", ["DRUG A", "drugA", "drug  A", "drug A.", "drug\u200b A"])
def test_labels_that_look_alike_are_refused_unless_said_to_be_distinct(saved, loaded, odd):
    path = saved(table("drug A", "placebo", odd, "drug A"))
    with pytest.raises(InputError, match=r"row 3 .*--distinct g"):
        loaded(path, "g:either")
    assert set(loaded(path, "g:either", distinct=["g"]).inputs.labels["g"]) == {"drug A", "placebo", odd}


def test_labels_that_differ_in_earnest_pass(loaded):
    labels = ["#1", "#A", "1 12", "11 2", "1.5", "15"]
    assert set(loaded({"g": labels}, "g:group").inputs.labels["g"]) == set(labels)


def test_genotypes_stay_distinct_in_a_saved_fit_and_its_predictions(saved, tmp_path):
    model = bb.Model("carriers")
    p = model.parameter("p", bb.dist.Beta(alpha=1, beta=1), dims=model.index("g").positions_in)
    model.observe("y", bb.dist.Binomial(n=10, p=p[model["g"]]))
    data = {"g": ["AA", "Aa", "aa"], "y": [1, 5, 9]}
    fit = bb.fit(model, data=data, distinct="g", progress=False)
    assert [fit.table[f"p[{g}]"]["mean"] for g in data["g"]] == pytest.approx([2 / 12, 6 / 12, 10 / 12])

    without_aa = {"g": ["AA", "Bb"], "y": [1, 5]}
    with pytest.raises(InputError, match="'aa' differs from 'AA'"):
        bb.fit(model, data=without_aa, progress=False).predict({"g": ["aa"]})
    bb.fit(model, data=without_aa, distinct=["g"], progress=False).save(tmp_path / "fit.nc")
    assert bb.load(tmp_path / "fit.nc").predict({"g": ["aa"]}).table

    path = str(saved(table("AA", "Aa", "aa", "AA")))
    assert [main(["show", "y ~ g", "--data", path, *more]) for more in ([], ["--distinct", "g"])] == [2, 0]
