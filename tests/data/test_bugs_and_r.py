import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

from bayesbio.data import read, to_numbers
from bayesbio.errors import InputError

BY_ROW = [[1, 2, 3], [4, 5, 6]]
BY_COLUMN = [[1, 3, 5], [2, 4, 6]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("list(Y = structure(.Data = c(1,2,3,4,5,6), .Dim = c(2,3)))", BY_ROW),
        ("list(Y = structure(c(1,2,3,4,5,6), .Dim = c(2,3)))", BY_ROW),
        ("list(Y = structure(.Data = 1:6, dim = as.integer(c(2L,3L))))", BY_ROW),
        ("list(Y = structure(.Dim = c(2,1,2), .Data = 1:4))", [[[1, 2]], [[3, 4]]]),
        ("Y <- structure(.Data = c(1,2,3,4,5,6), .Dim = c(2,3))", BY_COLUMN),
        ('"Y" <-\nstructure(c(1,2,3,4,5,6), .Dim = as.integer(c(2,3)))', BY_COLUMN),
        ('`Y` <- structure(1:6, dim = 2:3, dimnames = list(NULL, c("a", "b", "c")))', BY_COLUMN),
        ("data <- list(Y = structure(1:6, dim = 2:3))", BY_COLUMN),
        ("Y = matrix(1:6, nrow = 2)", BY_COLUMN),
        ("list(Y = c(\u22121.5, 1e\u22122))", [-1.5, 0.01]),
        ("Y <- matrix(1:6, ncol = 3, byrow = TRUE)", BY_ROW),
        ("Y <- array(1:6, c(2, 3))", BY_COLUMN),
        (
            "Data\n# it's (a) list\nlist(a.b = 1, T = 2, Y = c(1.0E-6, NA, # one, (two)\n - 2, .5,),\n)",
            [1e-6, nan, -2, 0.5],
        ),
        ("Data: list('Y' = c(5L, 3:1, -Inf, TRUE, NA_real_))", [5, 3, 2, 1, -inf, 1, nan]),
        ("list(Y = 5L)", 5),
        ("list(Y = c(5))", [5]),
        ("n = 2\nY = -1.5", -1.5),
        ("n <- 2; Y <- integer(0)", []),
        ("Y <- c(rep(0, 2), rep(1:2, each = 2))", [0, 0, 1, 1, 2, 2]),
        ("other <- seq(1, 2)\nY <- 1", 1),
        ('d <- structure(list(Y = c(1, 2)), class = "data.frame", row.names = c(NA, -2L))', [1, 2]),
        ('structure(list(1, 2), .Names = c("n", "Y"))', 2),
        ('Y <- structure(c(2L, NA, 1L), levels = c("10", "20"), class = "factor")', [20, nan, 10]),
        ("list(N = 2)\nx[] Y[,1] Y[, 2] Y[ ,3]\n0 1 2 3\n\n0\t4 5 6\nEND\n", BY_ROW),
        ("Y[,3] Y[,1]\n3 1\n6 4\nEND\nY[,2]\n2\n5\nEND", BY_ROW),
        ("Y[,1] Y[,2]\nY[,3]\n1 2\n3\n4 5\n6\nEND", BY_ROW),
        ("Y[,1,1] Y[,1,2] Y[,2,1] Y[,2,2]\n1 2 3 4\nEND", [[[1, 2], [3, 4]]]),
        ("Y[]\n1\nNA\n-2.5E1\n", [1, nan, -25]),
    ],
)
def test_values(saved, loaded, text, expected):
    value = loaded(saved(text), "Y").inputs.values["Y"]
    assert_array_equal(value, expected)
    assert value.shape == np.shape(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("list(n = 2,\nY = c(1 2))", r"line 2: expected ',' or '\)', but found '2"),
        ("list(Y = c(1,,2))", "line 1: expected a value"),
        ("list(Y = c(1, 2)", "the end of the file"),
        ("list(1, 2)", "needs a name"),
        ("Y <- 2 pi", "expected the end of the line"),
        ("Y <- 2 * 3", "expected the end of the line"),
        ('Y <- system("ls")', r"system\(...\) is not read"),
        ("list(Y = structure(.Data = 1:5, .Dim = c(2,3)))", "5 values, but its dimensions 2 x 3 need 6"),
        ("list(Y = structure(.Data = 1:6, .dim = c(2,3)))", "write .Dim"),
        ("list(Y = structure(1:6, dim = 2:3))", "marks of both"),
        ("list(Y = structure(1:6, .Dim = c(2L, 3L)))", "marks of both"),
        ("d <- list(Y = structure(.Data = 1:6, .Dim = c(2,3)))", "marks of both"),
        ("list(Y = 1)\nlist(mu = 0)", "line 2: a second list"),
        ("list(Y = 1, Y = 2)", "given twice"),
        ("list(Y = 1:1e12)", "more than 50,000,000 values"),
        ("Y <- rep(1:1000, 1e9)", "more than 50,000,000 values"),
        ("Y[,999999999]\n1\nEND", "more than 50,000,000 values"),
        ("Y <- " + "c(" * 5000, "nested more than 32"),
        ("x[] Y[]\n1 2\n3\n4\nEND", "line 3: the row does not fit the 2 headings"),
        ("x[] Y[]\n1 2 3\nEND", "line 2: the row does not fit"),
        ("x[] Y[]\n1 2\nEND\nNA 4", "line 4: expected"),
        ("Y[,1] Y[,2]\n1 2\n3 x\nEND", r"row 2 \(line 3\): 'x' is not a number"),
        ("Y[,0]\n1\nEND", "counts from 1"),
    ],
)
def test_faults(saved, loaded, text, message):
    with pytest.raises(InputError, match=message):
        loaded(saved(text), "Y")


@pytest.mark.parametrize(
    "text",
    [
        "Data\nlist(y = 1)\nInits for chain 1\nlist(mu = 0)\nlist(mu = 1)",
        "Initial values\nlist(mu = 0)\nData\nlist(y = 1)",
        "inits <- list(mu = 0)\ny <- 1",
    ],
)
def test_initial_values_are_never_mixed_with_data(saved, text):
    assert list(read(saved(text))) == ["y"]


def test_a_file_of_initial_values_is_read(saved):
    assert {name: to_numbers(column).tolist() for name, column in read(saved("Inits\nlist(b = c(0, 1))")).items()} == {
        "b": [0, 1]
    }


def test_files_give_different_columns_of_one_matrix(saved, loaded):
    first, second = saved("Y[,1] Y[,3]\n1 3\n4 6\nEND", "a.txt"), saved("Y[,2] Y[,3]\n2 3\n5 6\nEND", "b.txt")
    assert_array_equal(loaded([first, second], "Y").inputs.values["Y"], BY_ROW)
    assert "no column is headed Y[,2]" in loaded(first, "Y").notes[0]
    with pytest.raises(InputError, match="given twice"):
        loaded([first, saved("Y[,1]\n1\n9\nEND", "c.txt")], "Y")


def test_text_and_factors_in_a_dump(saved, loaded):
    text = 'g <- c("a#, b", \'c\\\'\', "a#, b")\nf <- structure(2:1, .Label = c("low", "high"), class = "factor")'
    inputs = loaded(saved(text, "d.Rdata"), "g:group f:group").inputs
    assert inputs.labels == {"g": ("a#, b", "c'"), "f": ("low", "high")}
    assert_array_equal(inputs.values["f"], [1, 0])
