"""The manual's examples run, and its generated pages are up to date."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    path.stem: blocks
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if (blocks := re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.S))
}


def test_the_generated_pages_are_up_to_date():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    assert [path.name for path, text in pages.items() if path.read_text("utf-8") != text] == [], "run docs/generate.py"


@pytest.mark.slow
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    import bayesbio as bb

    monkeypatch.chdir(tmp_path)
    Path("trial.csv").write_text("month,y\n1,0\n2,1\n")
    names = {"bb": bb}
    for example in EXAMPLES[page]:
        exec(example, names)
    assert [name for name, thing in names.items() if isinstance(thing, bb.Comparison) and thing.agree is False] == []
