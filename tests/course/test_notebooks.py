import re
from pathlib import Path

import nbclient
import nbformat
import pytest

from bayesbio.course.checking import NOTEBOOKS, exercises

COURSE = Path(__file__).parents[2] / "docs" / "course"
each_notebook = pytest.mark.parametrize("name", sorted(path.name for path in COURSE.glob("*.ipynb")))


def read(path):
    return nbformat.read(path, as_version=4)


def shown(path, folder):
    """What running a notebook displays, by media type."""
    notebook, displayed = read(path), {}
    nbclient.NotebookClient(notebook, timeout=900, resources={"metadata": {"path": folder}}).execute()
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        for kind, content in output.get("data", {"text/plain": output.get("text")}).items():
            displayed[kind] = f"{displayed.get(kind, '')}\n{content}"
    return displayed


def test_the_guide_lists_a_notebook_for_each_set_of_answers():
    names = sorted(path.name for path in COURSE.glob("*.ipynb"))
    assert [int(name[:2]) for name in names] == list(range(1, len(NOTEBOOKS) + 1))
    assert re.findall(r"\]\((\d\d-[\w-]+\.ipynb)\)", (COURSE / "README.md").read_text("utf-8")) == names


@each_notebook
def test_a_notebook_and_its_solutions_ask_the_same_and_keep_no_output(name):
    lesson, solutions = read(COURSE / name).cells, read(COURSE / "solutions" / name).cells

    def questions(cells):
        return [cell.source for cell in cells if re.match(r"\*\*\d+\.\d+\*\*", cell.source)]

    assert questions(lesson) == questions(solutions) != []
    assert "**Aims.**" in lesson[0].source
    blanks = [cell.source for cell in lesson if cell.source.startswith("check(")]
    assert blanks == [f'check("{exercise}", ...)' for exercise in exercises(int(name[:2]))]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in (*lesson, *solutions))


@pytest.mark.slow
@each_notebook
def test_a_course_notebook_runs_and_displays_its_results(name, tmp_path):
    displayed = shown(COURSE / name, tmp_path)
    assert "image/png" in displayed
    assert ("NOT CONVERGED" in displayed["text/plain"]) == ("convergence" in name)
    if "engines" in name:
        assert "<math>" in displayed["text/html"]
        assert "pymc, numpyro and stan agree with the exact answer" in displayed["text/plain"]


@pytest.mark.slow
@each_notebook
def test_the_course_solutions_pass_the_check(name, tmp_path):
    verdicts = re.findall(r"Exercise (\S+): (.*)", shown(COURSE / "solutions" / name, tmp_path)["text/plain"])
    assert verdicts == [(exercise, "correct.") for exercise in exercises(int(name[:2]))]
