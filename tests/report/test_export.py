import csv
import shutil
import subprocess
from itertools import pairwise

import docx
import numpy as np
import pandas as pd
import pytest
from known_fits import fit_of, grouped_fits, problem_of, stroke_fit
from markdown_it import MarkdownIt
from scipy import stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.cli import main

SUFFIXES = [".docx", ".tex", ".md", ".csv"]
LABELS = ["=1+1", "@SUM(A1)", "-2+3", "a|b", "*x* _y_ `z`", "<b>&amp;", r"50% $\input{x}$ #1 ~^", "[a](b)", "a--b"]


def words_of(path):
    if path.suffix != ".docx":
        return path.read_text("utf-8-sig")
    document = docx.Document(path)
    cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
    return "\n".join([*(paragraph.text for paragraph in document.paragraphs), *cells])


@pytest.fixture(scope="module")
def stroke():
    return bb.fit("stroke", progress=False)


@pytest.fixture(scope="module")
def oddly_labelled():
    """Each label starts the description of a parameter, and so a cell."""
    model = bb.Model("a_b & c\x01")
    for number, label in enumerate(LABELS):
        model.parameter(f"p{number}", dist.Normal(mean=0, sd=1), description=label)
    draws = np.random.default_rng(0).normal(-3, 0.1, (len(LABELS), 4, 500, 1))
    return fit_of(problem_of(model), {f"p{number}": values for number, values in enumerate(draws)})


def test_word_has_a_real_table_with_the_posterior(stroke, tmp_path):
    (table,) = docx.Document(stroke.table(tmp_path / "t.docx")).tables
    beta = stats.beta(19, 133)
    interval = "{:.4f} to {:.4f}".format(*beta.interval(0.95))
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["", "Mean", "SD", "Median", "95% interval"],
        ["Risk of haemorrhage (theta)", "0.1250", f"{beta.std():.4f}", f"{beta.median():.4f}", interval],
    ]


def test_a_csv_of_several_fits_is_one_rectangle_of_numbers(tmp_path):
    comparison = bb.compare("stroke", priors=["ecass2", "flat"], backends=["exact"], progress=False)
    frame = pd.read_csv(comparison.table(tmp_path / "t.csv"))
    assert frame["quantity"].tolist() == ["ecass2", "flat"]
    assert frame["97.5%"].tolist() == pytest.approx(stats.beta([19, 11], [133, 41]).ppf(0.975), abs=1e-4)


def test_digits_stop_at_the_monte_carlo_error(tmp_path):
    fit = stroke_fit()
    (row,) = csv.DictReader(fit.table(tmp_path / "t.csv").read_text().splitlines())
    assert 10.0 ** -len(row["mean"].partition(".")[2]) >= fit.table["theta"]["mcse_mean"] / 2


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_file_marks_a_fit_that_did_not_converge(suffix, tmp_path):
    good, bad = stroke_fit("pymc"), stroke_fit(diverging=9)
    path = tmp_path / f"t{suffix}"
    assert "NOT CONVERGED" not in words_of(good.table(path))
    assert "NOT CONVERGED" in words_of(bad.table(path))
    assert "NOT CONVERGED: stan" in words_of(bb.Comparison([good, bad]).table(path))
    assert "DISAGREE" in words_of(bb.Comparison([good, stroke_fit(shift=0.02)]).table(path))


def test_a_long_vector_is_named_or_given_whole(tmp_path):
    fit = grouped_fits(groups=50, draws=100)[0]
    text = words_of(fit.table(tmp_path / "t.md"))
    assert "(50 values)" in text
    assert "simulated data" in text
    assert len(pd.read_csv(fit.table(tmp_path / "t.csv", quantities="effect"))) == 50


def test_labels_stay_text_in_a_spreadsheet_and_in_word(oddly_labelled, tmp_path):
    frame = pd.read_csv(oddly_labelled.table(tmp_path / "t.csv"))
    assert not any(label.startswith(tuple("=+-@")) for label in frame["quantity"])
    assert [label.lstrip("'").rpartition(" (")[0] for label in frame["quantity"]] == LABELS
    assert frame["median"].tolist() == pytest.approx([-3] * len(LABELS), abs=0.02)
    assert all(label in words_of(oddly_labelled.table(tmp_path / "t.docx")) for label in LABELS)


def test_labels_stay_text_in_markdown(oddly_labelled, tmp_path):
    tokens = MarkdownIt().enable("table").parse(words_of(oddly_labelled.table(tmp_path / "t.md")))
    cells = [token.children for before, token in pairwise(tokens) if before.type == "td_open"]
    assert {child.type for children in cells for child in children} == {"text"}
    assert [children[0].content.rpartition(" (")[0] for children in cells[::5]] == LABELS


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and poppler")
def test_latex_compiles_and_prints_the_labels(oddly_labelled, tmp_path):
    oddly_labelled.table(tmp_path / "short.tex")
    grouped_fits(groups=50, draws=100)[0].table(tmp_path / "long.tex", quantities="effect")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}\input{short}\input{long}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.run(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, check=True, capture_output=True, text=True)
    for printed in ("=1+1", "a|b", "<b>&amp;", r"50% $\input{x}$ #1", "[a](b)", "a--b", "effect[centre 0049]"):
        assert printed in text.stdout


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["run", "stroke", "--prob", "theta > 0.2", "--predict", "n=50", "--hpd"], ["HPD", "P(theta", "events"]),
        (["simulate", "stroke", "--truth", "theta=0.2"], ["coverage"]),
        (["select", "diabetes"], ["bmi", "most probable models"]),
        (["verify", "lips"], ["match"]),
    ],
)
def test_commands_write_their_tables(command, expected, tmp_path):
    assert main([*command, "--table", str(tmp_path / "t.docx")]) == 0
    assert all(text.lower() in words_of(tmp_path / "t.docx").lower() for text in expected)


def test_a_table_never_replaces_the_data(stroke, tmp_path, capsys):
    data = tmp_path / "trial.csv"
    data.write_text("events,n\n3,20\n")
    assert main(["run", "stroke", "--data", str(data), "--table", str(data)]) != 0
    assert "same file as the input" in capsys.readouterr().err
    assert data.read_text() == "events,n\n3,20\n"
    with pytest.raises(bb.InputError, match=r"must end in \.docx"):
        stroke.table(tmp_path / "t.doc")
