"""Any text gives data or an error that names the file, and what is written is read back."""

import csv
import io
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from bayesbio.data import load
from bayesbio.errors import InputError
from bayesbio.model.inputs import Need

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=int(os.environ.get("BAYESBIO_EXAMPLES", "100"))
)
NUMBERS = st.floats(allow_infinity=False)
SAMPLES = [
    "Data\nlist(n = 2, y = structure(.Data = c(1, NA, -3.0E-2, 4), .Dim = c(2, 2)))",
    'y <- structure(c(2L, 1L), levels = c("a", "b"), class = "factor")\nn = rep(1:2, 2)',
    'structure(list(matrix(1:4, 2), integer(0)), .Names = c("y", "n"))',
    "n[] y[,1] y[,2]\n1 2 3\n4 NA 6\nEND\n",
    'Title\nn,y\n1,"a"\n2,\n',
    '"n" "y"\n"1" 1 2\n"2" 3 NA\n',
    "n;y\n1,5;2\n3;4\n",
    "n\ty\n1\t2\n\t4\n",
    '{"n": 2, "y": [[1, null], [3, "a"]]}',
]
PIECES = st.sampled_from([*"\"'`\\\n\r\t ,;|.:#=()[]{}-0y\x0c\x1f\u00a0²", "NA", "c(", "list(", "END", "1e999", ""])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "d.txt"


@st.composite
def damaged(draw):
    text = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(PIECES) + text[start + draw(st.integers(0, 3)) :]
    return text


@settings(seeded, max_examples=4 * seeded.max_examples)
@given(damaged() | st.lists(PIECES).map("".join) | st.text(), st.sampled_from(["number", "group", "binary"]))
def test_any_text_gives_data_or_a_located_error(path, text, kind):
    path.write_bytes(text.encode())
    try:
        values = load([path], [Need("y", kind), Need("n", required=False)]).inputs.values
    except InputError as error:
        assert "d.txt" in str(error)
    else:
        assert values["y"].dtype == np.float64


def written(value):
    return "NA" if np.isnan(value) else repr(float(value))


@seeded
@given(arrays(float, array_shapes(max_side=3), elements=NUMBERS))
def test_arrays_come_back_from_each_syntax(path, array):
    def structure(order):
        return f"structure(.Data=c({', '.join(map(written, array.ravel(order)))}), .Dim=c{array.shape})"

    headings = [f"y[{''.join(f',{i + 1}' for i in index)}]" for index in np.ndindex(array.shape[1:])]
    block = "\n".join([" ".join(headings), *(" ".join(map(written, row.ravel())) for row in array), "END"])
    for text in (f"list(y={structure('C')})", f"y <- {structure('F')}", block):
        path.write_text(text)
        assert_array_equal(load([path], [Need("y")]).inputs.values["y"], array, strict=True)


@seeded
@given(
    st.lists(st.tuples(st.from_regex(r"[a-cé][a-c ,;\t\"'|#0-9]{0,5}[a-c]", fullmatch=True), NUMBERS), min_size=1),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
)
def test_tables_come_back_from_a_csv_writer(path, rows, marks):
    rows = [*rows, ("last", 0.5)]  # it shows which decimal mark is meant
    text = io.StringIO()
    cells = [(label, written(number).replace(".", marks[1])) for label, number in rows]
    csv.writer(text, delimiter=marks[0]).writerows([("g", "y"), *cells])
    path.write_bytes(text.getvalue().encode())
    inputs = load([path], [Need("g", "group"), Need("y")]).inputs
    assert [inputs.labels["g"][int(code)] for code in inputs.values["g"]] == [label for label, _ in rows]
    assert_array_equal(inputs.values["y"], [number for _, number in rows])
