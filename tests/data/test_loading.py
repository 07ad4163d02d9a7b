import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from bayesbio.data import load
from bayesbio.errors import InputError
from bayesbio.model.inputs import Need


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (5, 5),
        (np.int32(5), 5),
        (np.True_, 1),
        (range(2), [0, 1]),
        ([[1, None], [3, 4.5]], [[1, nan], [3, 4.5]]),
        ([np.array(1.0), np.array(2.0)], [1, 2]),
        (["1", "NA", 2, pd.NA], [1, nan, 2, nan]),
        (np.ma.array([1, 2], mask=[False, True]), [1, nan]),
        (pd.Series([1, None], dtype="Int64"), [1, nan]),
        (pd.Series([30, None, 10], dtype="category"), [30, nan, 10]),
        (pd.DataFrame({"a": [1, 2], "b": [3.5, None]}), [[1, 3.5], [2, nan]]),
    ],
)
def test_python_values_keep_their_shape(loaded, value, expected):
    assert_array_equal(loaded({"y": value}, "y").inputs.values["y"], np.array(expected, dtype=float), strict=True)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([[1, 2], [3]], "rows differ in length"),
        ([[1, 2], [3, "x"]], r"element \[2,2\]: 'x' is not a number"),
        ({"a": 1}, "holds a dict"),
        (np.array([1j]), "is not a number"),
        (pd.Series(pd.to_datetime(["2020-01-01"])), "'2020-01-01.*is not a number"),
        (np.array(["2020-01-01"], dtype="datetime64[ns]"), "is not a number"),
    ],
)
def test_an_odd_value_matters_only_if_needed(loaded, value, message):
    assert loaded({"y": value, "n": 1}, "n").inputs.values == {"n": 1}
    with pytest.raises(InputError, match=message):
        loaded({"y": value}, "y")


def test_the_callers_array_is_not_shared(loaded):
    mine = np.ones(2)
    assert not np.shares_memory(loaded({"y": mine}, "y").inputs.values["y"], mine)


def test_a_named_index_is_a_column(loaded):
    frame = pd.DataFrame({"id": ["b", "a"], "y": [1, 2]}).set_index("id")
    assert_array_equal(loaded(frame, "id:group").inputs.values["id"], [1, 0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"y": [[1, null, 3], [4, "NaN", "-Inf"]], "about": {"a": 1}}', [[1, nan, 3], [4, nan, -np.inf]]),
        ('[{"y": 1}, {"x": 2}]', [1, nan]),
    ],
)
def test_json(saved, loaded, text, expected):
    assert_array_equal(loaded(saved(text), "y").inputs.values["y"], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"y":\n[1,]}', "line 2, character"),
        ('{"y": 1, "y": 2}', "given twice"),
        ("[1, 2]", "expected names"),
        *(('{"y":' + "[" * depth + "]" * depth + "}", "nested more than 32") for depth in (33, 100, 100_000)),
    ],
    ids=lambda value: value[:20],
)
def test_json_faults(saved, loaded, text, message):
    with pytest.raises(InputError, match=message):
        loaded(saved(text, "d.json"), "y")


@pytest.mark.parametrize(
    ("cells", "labels", "codes"),
    [
        ([10.0, 2.0, -1.5], ("-1.5", "2", "10"), [2, 1, 0]),
        (["10.0", "2.0"], ("2", "10"), [1, 0]),
        (["1", "01", "1.0"], ("01", "1", "1.0"), [1, 0, 2]),
        (["p10", "P3", " p2", "p2"], ("p2", "P3", "p10"), [2, 1, 0, 0]),
        ([2**60 + 1, 2**60], (str(2**60), str(2**60 + 1)), [1, 0]),
        (["None", "NA"], ("NA", "None"), [1, 0]),
        (pd.Categorical(["high", "low"], categories=["low", "unused", "high"]), ("low", "high"), [1, 0]),
        (pd.Series(pd.to_datetime(["2020-02-01", "2020-01-01"])), ("2020-01-01", "2020-02-01"), [1, 0]),
    ],
)
def test_group_labels(loaded, cells, labels, codes):
    inputs = loaded({"g": cells}, "g:group").inputs
    assert inputs.labels["g"] == labels
    assert_array_equal(inputs.values["g"], codes)


@pytest.mark.parametrize(
    ("text", "labels"),
    [("G,y\n1,0\n01,0\n1.10,0\n1.1,0\n", ("01", "1", "1.1", "1.10")), ("g;y\n0,5;0\n2,0;0\n", ("0.5", "2"))],
)
def test_group_labels_in_a_file(saved, loaded, text, labels):
    assert loaded(saved(text), "g:group").inputs.labels["g"] == labels


@pytest.mark.parametrize("cells", [["a", None], ["a", " "], [1.0, nan], pd.Categorical(["a", None])])
def test_a_missing_label_names_its_row(loaded, cells):
    with pytest.raises(InputError, match="column 'g', row 2: the group label is missing"):
        loaded({"g": cells}, "g:group")


@pytest.mark.parametrize(
    ("cells", "levels", "codes"),
    [
        (["Yes", "no", "yes", "NA"], ("no", "Yes"), [1, 0, 1, nan]),
        (["case", "control"], ("control", "case"), [1, 0]),
        (["yes", "yes"], ("no", "yes"), [1, 1]),
        (["severe", "mild"], ("mild", "severe"), [1, 0]),
        (pd.Categorical(["ill", "ill"], categories=["well", "ill"]), ("well", "ill"), [1, 1]),
        ([True, False, None], None, [1, 0, nan]),
        (["1", "1"], None, [1, 1]),
        ([2, 1], None, [2, 1]),
    ],
)
def test_binary_outcomes(loaded, cells, levels, codes):
    result = loaded({"y": cells}, "y:binary")
    assert result.inputs.labels.get("y") == levels
    assert_array_equal(result.inputs.values["y"], codes)
    assert result.notes == ((f"y: '{levels[1]}' is coded 1 and '{levels[0]}' is coded 0.",) if levels else ())


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["no", "ys", "yes", "yes", "no"], "row 2: 'ys' is neither"), (["ill"], "0 or for 1"), (["1", "?"], "row 2")],
)
def test_binary_faults(loaded, cells, message):
    with pytest.raises(InputError, match=message):
        loaded({"y": cells}, "y:binary")


def test_earlier_levels_keep_their_codes(loaded):
    levels = {"g": ("z", "b"), "y": ("well", "ill")}
    inputs = loaded({"g": ["c", "b", "a"], "y": ["ill"]}, "g:group y:binary", levels=levels).inputs
    assert inputs.labels == {"g": ("z", "b", "a", "c"), "y": ("well", "ill")}
    assert_array_equal(inputs.values["g"], [3, 1, 2])
    assert_array_equal(inputs.values["y"], [1])


@pytest.mark.parametrize(
    ("typed", "expected"), [("50", 50), ("1, 2,NA", [1, 2, nan]), ("c(5)", [5]), ("[1,2]", [1, 2]), ([3, 4], [3, 4])]
)
def test_overrides_win(loaded, typed, expected):
    value = loaded({"n": "junk"}, "n", overrides={"n": typed}).inputs.values["n"]
    assert_array_equal(value, np.array(expected, dtype=float), strict=True)


def test_an_override_may_be_a_label(loaded):
    inputs = loaded([], "g:group", overrides={"g": "Leuven, BE"}, levels={"g": ("Gent", "Leuven, BE")}).inputs
    assert inputs.values == {"g": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "No data for 'dmft'.*Did you mean 'dmf'.*--column dmft=COLUMN"),
        ({"columns": {"dmtf": "dmf"}}, "Did you mean 'dmft'"),
        ({"columns": {"dmft": "agee"}}, "Did you mean 'age'"),
        ({"overrides": {"dmtf": 1}}, "Did you mean 'dmft'"),
        ({"overrides": {"dmft": "1,000"}}, "one number or several"),
        ({"overrides": {"dmft": ""}}, "has no value"),
        ({"overrides": {"dmft": "ten"}}, "--set.*'ten' is not a number"),
    ],
)
def test_wrong_names_and_options(loaded, options, message):
    with pytest.raises(InputError, match=message):
        loaded({"dmf": 1, "age": 2}, "dmft", **options)


def test_letter_case():
    strict = load([{"N": 1}], [Need("n", required=False, exact_case=True)])
    assert strict.inputs.values == {}
    assert "--column n=N" in strict.notes[0]
    assert load([{"N": 1}], [Need("N"), Need("n", required=False)]).inputs.values == {"N": 1}
    assert load([{"N": 1, "n": 2, "Body mass": 3}], [Need("n"), Need("body_mass")]).inputs.values == {
        "n": 2,
        "body_mass": 3,
    }


def test_two_sources_must_agree(loaded):
    assert_array_equal(loaded([{"y": [1, None]}, {"y": ["1", "NA"]}], "y").inputs.values["y"], [1, nan])
    for need, first, second in [("y", [1], [2]), ("y", 1, [1]), ("y:group", ["a"], ["b"])]:
        with pytest.raises(InputError, match="given twice"):
            loaded([{"y": first}, {"y": second}], need)


def test_light_formats_import_nothing_heavy(saved):
    texts = ['{"y": 1}', "list(y = 1)", "y <- 1", "y[]\n1\nEND"]
    script = (
        "import sys; from bayesbio.data import load; from bayesbio.model.inputs import Need\n"
        "for source in [{'y': 1}, *sys.argv[1:]]: load([source], [Need('y')])\n"
        "print(sys.modules.keys() & {'pandas', 'scipy', 'xarray', 'openpyxl', 'xlrd', 'rdata', 'pyreadstat'})"
    )
    paths = [saved(text, f"{number}.txt") for number, text in enumerate(texts)]
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True).strip() == "set()"
