"""The examples in the docstrings run, and print what they show."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import bayesbio as bb

ROOT = Path(bb.__file__).parent
MODULES = [
    ".".join(("bayesbio", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__")
    for path in sorted(ROOT.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(import_module(module), globs={"bb": bb}, optionflags=flags)
    assert (failed, attempted > 0) == (0, True)
