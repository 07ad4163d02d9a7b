import os
import subprocess
import sys
from pathlib import Path

import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from bayesbio.data import read, sources, to_numbers
from bayesbio.errors import InputError

CLEAN = "centre,dose,weight\nLiège,1200,70.5\nGent,50,\nLiège,0,-3.25\n"
SPACED = "centre dose weight\nLiège 1200 70.5\nGent 50 NA\nLiège 0 -3.25\n"
SAME_TABLE = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs, decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces, decimal commas": SPACED.replace(".", ","),
    "quoted decimal commas": CLEAN.replace("70.5", '"70,5"').replace("-3.25", '"-3,25"'),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": CLEAN.replace("\n", ",\n").replace("weight,", "weight"),
    "trailing separator on one row": CLEAN.replace("-3.25", "-3.25,,"),
    "title": "Trial of 2024\n\n" + CLEAN,
    "padded title": "Trial,,\nExported,today,\n,,\n" + CLEAN,
    "title as wide as the table": "Our dose trial\n" + SPACED,
    "comment": "# weight in kg, dose in mg\n" + CLEAN,
    "title like an assignment": "n = 3\n" + CLEAN,
    "empty rows": CLEAN.replace("\nGent", "\n\n,,\n \nGent") + ",,\n\n",
    "other names": CLEAN.replace("centre,dose,weight", '"Centre"," DOSE ",Weight '),
    "decomposed accent": CLEAN.replace("è", "e\u0300", 1),
    "dot": SPACED.replace("NA", "."),
    "n/a": SPACED.replace("NA", "n/a"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "no-break spaces": SPACED.replace(" ", "\u00a0"),
    "mixed gaps": " centre   dose weight \nLiège\t1200\t70.5\nGent 50\t\tNA\t\n  Liège\t0 -3.25\n",
    "write.table": '"centre" "dose" "weight"\n"1" "Liège" 1200 70.5\n"2" "Gent" 50 NA\n"3" "Liège" 0 -3.25\n',
    "write.table, unquoted": "centre dose weight\n1 Liège 1200 70.5\n2 Gent 50 NA\n3 Liège 0 -3.25\n",
    "write.csv": '"","centre","dose","weight"\n"1","Liège",1200,70.5\n"2","Gent",50,NA\n"3","Liège",0,-3.25\n',
    "odd columns": 'NA,x,x,centre,dose,weight\n?,5" tall,"a,\nb",Liège,1200,70.5\n,,,Gent,50,\n1,2,,Liège,0,-3.25\n',
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_reads_the_same_however_it_is_saved(saved, loaded, text):
    inputs = loaded(saved(text), "centre:group dose weight").inputs
    assert inputs.labels == {"centre": ("Gent", "Liège")}
    assert_array_equal([inputs.values[name] for name in ("centre", "dose")], [[1, 0, 1], [1200, 50, 0]])
    assert_array_equal(inputs.values["weight"], [70.5, nan, -3.25])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y\n1,5\n2,25\n", [1.5, 2.25]),
        ('"y"\n"1" 5\n"2" 7\n', [5, 7]),
        ('y\n1\n""\nNA\n', [1, nan, nan]),
        ("Title\ny\n1\n\n2\n", [1, 2]),
        ("x,y\n1,2\nNA,NA\n", [2, nan]),
        ('x,y\na,"1,234.5"\nb,"2,000"\n', [1234.5, 2000]),
        ("x;y\na;1.234,5\nb;2 000\n", [1234.5, 2000]),
        ("x;y\na;1,798\nb;2,588\n", [1.798, 2.588]),
        ("x;y\n23.61;1.798\n30.47;2.588\n", [1.798, 2.588]),
        ("x,y\na,TRUE\nb,\nc,false\n", [1, nan, 0]),
        ("x,y\na,0.30000000000000004\nb,0.00000000000000000001234\n", [0.1 + 0.2, 1.234e-20]),
    ],
)
def test_numbers(saved, loaded, text, expected):
    assert_array_equal(loaded(saved(text), "y").inputs.values["y"], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\nx,y\n1,2\n\n3,<5\n", r"d.txt, column 'y', row 2 \(line 5\): '<5' is not a number"),
        ("x,y\n1,1_000\n", "'1_000' is not a number"),
        ("x,y\n1,2\n3\n5,6\n", "line 3: '3' has 1 value, but the table has 2 columns"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "line 3: '4 6' has 2 values"),
        ('x,y\n"a,b",2\n3\n5,6\n', "line 3: '3' has 1 value"),
        ('x y\n"a b" 2\n3\n5 6\n', "line 3: '3' has 1 value"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3: '3,4,5' has 3 values"),
        ("x,y\n1,2,5\n2,4,5\n", "line 2: '1,2,5' has 3 values"),
        ("x y\nNew York 1\nSan Jose 2\n", "line 2: 'New York 1' has 3 values"),
        ('y,x\n1,"a\n2,b\n3,"c\n4,d\n', "line 2: a quotation mark is left open"),
        ('y,x\n1,a\n2,"b\n', "line 3: a quotation mark is left open"),
        ('x,y\na,"1,200"\nb,50\n', "'1,200' could be 1.2 or 1200"),
        ("x;y\na;1.200\nb;50\n", "'1.200' could be 1.2 or 1200"),
        ("x;y\na;1,5\nb;1.798\n", "'1.798' could be 1.798 or 1798"),
        ("x;y\na;1,5\nb;2.5\n", "row 2 .*'2.5' and '1,5' in row 1 use different decimal marks"),
        ("x,y\na,1\nb,2\nTotal,3\n", "line 4.*'Total' marks a summary"),
        ("y,y\n1,2\n", "'y' is given twice"),
        ("x,z\ny,1\nb,2\n", "No data for 'y'.*Choose from: x, z"),
        ("x,z\na,b\ny,c\nd,e\n", "No data for 'y'.*Choose from: x, z"),
        ("x,y\n", "no rows of data"),
        (" \n", "holds no data"),
        ("x,y\nLiège,1\n".encode("cp1252"), "line 2: the text is not UTF-8"),
        ("x,y\na,1\x002\n", "line 2: there is a NUL"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_place(saved, loaded, text, message):
    with pytest.raises(InputError, match=message):
        loaded(saved(text), "y")


def test_a_fault_far_down_is_found(saved, loaded):
    with pytest.raises(InputError, match="line 5002: '7' has 1 value"):
        loaded(saved("x,y\n" + "1,2\n" * 5000 + "7\n1,2\n"), "x")


def test_rows_wider_than_the_header_are_not_read_as_one_column(saved):
    with pytest.raises(InputError, match="line 2"):
        read(saved("x,y\n1,2,3\n4,5,6\n"))


def test_what_is_skipped_is_said(saved, loaded):
    result = loaded(saved("Title\nX,y\n1,2\n,\n3,\n"), "x y")
    assert result.description == "d.txt: 2 rows, using X as x, y; missing values: 1 in y"
    assert result.notes == ("d.txt: skipped 1 line above the header.", "d.txt: skipped 1 empty row.")


def test_a_table_without_a_header_keeps_its_first_row(saved, loaded):
    assert_array_equal(loaded(saved("1,0\n63,1\n"), "days", columns={"days": "V1"}).inputs.values["days"], [1, 63])


@pytest.mark.parametrize(("text", "column"), [("NA,x\n4,5\n", "NA"), ("2001,2002\n4,5\n", "2001")])
def test_a_name_may_look_like_a_value(saved, loaded, text, column):
    assert_array_equal(loaded(saved(text), "y", columns={"y": column}).inputs.values["y"], [4])


def test_a_file_beyond_the_limit_is_refused_unread(saved):
    path = saved("y\n1\n")
    os.truncate(path, sources.MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than 1 GiB"):
        read(path)


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_is_no_file(tmp_path, name):
    with pytest.raises(InputError, match="Cannot read the data file"):
        read(tmp_path / name)


def test_the_book_tables_match_a_plain_split_of_their_lines():
    if not (folder := os.environ.get("BAYESBIO_BOOK_DATA")):
        pytest.skip("BAYESBIO_BOOK_DATA is not set")
    tables = [path for path in Path(folder).iterdir() if path.suffix in (".txt", ".csv")]
    tables = [path for path in tables if not path.name.lower().startswith("sc_")]  # a map and a BUGS list
    assert tables
    for path in tables:
        lines = [line for line in path.read_text().splitlines() if line.strip()]
        separator = next((each for each in ",\t" if each in lines[0]), None)
        rows = [line.split(separator) for line in lines[not lines[0][0].isdigit() :]]
        for column, cells in zip(read(path).columns, zip(*rows, strict=True), strict=True):
            try:
                expected = [nan if cell.strip() in ("", ".", "NA") else float(cell) for cell in cells]
            except ValueError:
                assert len(column.cells) == len(cells)
            else:
                assert_array_equal(to_numbers(column), expected, err_msg=f"{path.name}, {column.name}")


@pytest.mark.parametrize("separator", [",", ";", "\t", "  "])
def test_a_table_of_plain_numbers_is_read_as_any_other_and_without_pandas(separator, tmp_path):
    rows = [["a", "b", "c"], ["1", "-.5", "1e3"], ["+2", "007", "2.50"], ["3.", "0.1", "-1E-2"]]
    plain, noted = tmp_path / "plain.txt", tmp_path / "noted.txt"
    plain.write_text("\n".join(map(separator.join, rows)))
    noted.write_text("\n".join(separator.join([*row, "note"]) for row in rows))
    for path in (plain, noted):
        assert [to_numbers(read(path)[name]).tolist() for name in "abc"] == [
            [1, 2, 3],
            [-0.5, 7, 0.1],
            [1e3, 2.5, -0.01],
        ]
    script = "import sys; from bayesbio.data import read; read(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, plain], check=True)
