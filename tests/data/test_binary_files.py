import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
import xlwt
from numpy import nan
from numpy.testing import assert_array_equal

from bayesbio.data import read
from bayesbio.errors import InputError

FRAME = pd.DataFrame({"arm": ["b", "01", "b"], "y": [1.5, nan, 3.0]})
R_FILES = rdata.TESTDATA_PATH / "generated"  # written by R itself


def write_xlsx(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate([frame.columns, *frame.to_numpy()]):
        for j, cell in enumerate(row):
            sheet.write(i, j, None if pd.isna(cell) else cell)
    book.save(path)


WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1),
    "xls": write_xls,
    "dta": lambda frame, path: frame.to_stata(path),
    "sav": pyreadstat.write_sav,
    "por": pyreadstat.write_por,
    "xpt": pyreadstat.write_xport,
    "rds": lambda frame, path: rdata.write_rds(path, frame.astype({"arm": object})),
    "RData": lambda frame, path: rdata.write_rda(path, {"trial": frame.astype({"arm": object})}),
}


@pytest.mark.parametrize("extension", WRITERS)
def test_each_format(tmp_path, loaded, extension):
    path = tmp_path / f"d.{extension}"
    WRITERS[extension](FRAME, path)
    inputs = loaded(path, "arm:group y").inputs
    assert inputs.labels == {"arm": ("01", "b")}
    assert_array_equal([inputs.values["arm"], inputs.values["y"]], [[1, 0, 1], [1.5, nan, 3]])


@pytest.mark.parametrize("extension", [*WRITERS, "sas7bdat"])
def test_a_damaged_file(saved, extension):
    with pytest.raises(InputError, match=f"d.{extension} cannot be read"):
        read(saved(bytes(range(256)), f"d.{extension}"))


def test_value_labels_and_declared_missing_values(tmp_path, loaded):
    frame = pd.DataFrame({"arm": [2, 1, 3], "cured": [1, 2, 2], "y": [1, 99, 3]})
    labels = {"arm": {1: "placebo", 2: "drug", 3: "drug"}, "cured": {1: "yes", 2: "no"}}
    pyreadstat.write_sav(frame, tmp_path / "d.sav", variable_value_labels=labels, missing_ranges={"y": [99]})
    inputs = loaded(tmp_path / "d.sav", "arm:group cured:binary y code", columns={"code": "arm"}).inputs
    assert inputs.labels == {"arm": ("placebo", "drug (2)", "drug (3)"), "cured": ("no", "yes")}
    assert_array_equal(list(inputs.values.values()), [[1, 0, 2], [1, 0, 0], [1, nan, 3], [2, 1, 3]])


def test_the_sheet_is_found_or_named(tmp_path, loaded):
    first = [["Our trial"], [], ["x", "y"], [1, 2], [], [3, "NA"]]
    path = write_xlsx(tmp_path / "d.xlsx", notes=[["About"], ["text"]], first=first, second=[["y"], [7]])
    assert_array_equal(loaded(path, "x y").inputs.values["y"], [2, nan])
    assert_array_equal(loaded(f"{path}#second", "y").inputs.values["y"], [7])
    with pytest.raises(InputError, match="several tables: first, second"):
        loaded(path, "y")
    with pytest.raises(InputError, match="Did you mean 'second'"):
        loaded(f"{path}#secnd", "y")


@pytest.mark.parametrize(("cell", "message"), [("=A2*2", "saved without its result"), ("#DIV/0!", "#DIV/0!")])
def test_a_broken_cell_is_not_a_missing_value(tmp_path, loaded, cell, message):
    path = write_xlsx(tmp_path / "d.xlsx", data=[["x", "y"], [1, 2], [3, cell]])
    with pytest.raises(InputError, match=rf"row 2 \(line 3\).*{message}"):
        loaded(path, "y")


@pytest.mark.parametrize("name", ["test_matrix", "test_full_named_matrix"])
def test_r_matrices_keep_their_order(loaded, name):
    # matrix(1:6, nrow = 2, byrow = TRUE)
    assert_array_equal(
        loaded(R_FILES / f"{name}__xdr__version_3.rda", name).inputs.values[name], [[1, 2, 3], [4, 5, 6]]
    )


def test_r_missing_integers(loaded):
    name = "test_nullable_int"
    assert_array_equal(loaded(R_FILES / f"{name}__xdr__version_3.rda", name).inputs.values[name], [313, -12, nan])


def test_loose_r_values_go_with_the_table(tmp_path, loaded):
    rdata.write_rda(tmp_path / "d.rda", {"trial": FRAME[["y"]], "n": 3})
    values = loaded(tmp_path / "d.rda", "y n").inputs.values
    assert (values["y"].shape, values["n"].shape, values["n"]) == ((3,), (), 3)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_an_r_workspace_with_matrix_columns_a_table_and_a_fit(tmp_path, loaded):
    script = (
        "d <- data.frame(y = c(1L, NA, 4L)); d$z <- scale(c(10, 20, 30)); d$X <- matrix(1:6, 3); n <- 3; "
        "counts <- table(d$y, d$y); fit <- lm(y ~ z, d); save.image('all.RData')"
    )
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    values = loaded(tmp_path / "all.RData", "y z X n").inputs.values
    for name, expected in {"y": [1, nan, 4], "z": [-1, 0, 1], "X": [[1, 4], [2, 5], [3, 6]], "n": 3}.items():
        assert_array_equal(values[name], np.array(expected, float), strict=True)
    with pytest.raises(InputError, match="'counts': this kind of R object"):
        loaded(tmp_path / "all.RData", "counts")
