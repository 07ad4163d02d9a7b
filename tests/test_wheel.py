"""What a stranger gets: the wheel, in a new environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from bayesbio.backends.stan import toolchain

from bayesbio.inference.progress import Progress

ROOT = Path(__file__).parent.parent
PACKAGES = {"bayesbio": "bayesbio", "backends": "bayesbio/backends", "case_studies": "bayesbio/case_studies"}

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("uv"), reason="builds with uv")]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--out-dir", folder, cwd=ROOT)  # through the source distribution
    return next(folder.glob("*.whl"))


def test_it_holds_every_file_and_each_data_file_has_its_source(wheel):
    files = set(zipfile.ZipFile(wheel).namelist())
    for folder, package in PACKAGES.items():
        tracked = run("git", "ls-files", cwd=ROOT / folder).splitlines()
        assert {f"{package}/{name}" for name in tracked} - files == set()
    data = [Path(name) for name in files if "case_studies" in name and not name.endswith((".py", ".md", "LICENSE"))]
    assert data
    assert [
        path
        for path in data
        if path.name not in (ROOT / "case_studies" / path.parent.name / "SOURCE.md").read_text("utf-8")
    ] == []


def test_it_compares_a_case_from_an_empty_home(wheel, tmp_path):
    run("uv", "venv", "--python", sys.executable, tmp_path / "env")
    run("uv", "pip", "install", "--python", tmp_path / "env", wheel)
    (tmp_path / "home").mkdir()
    # CmdStan is lent, so that it is not fetched twice.
    bare = {"HOME": str(tmp_path / "home"), "PATH": os.defpath, "CMDSTAN": str(toolchain.ensure(Progress()).home)}
    command = (tmp_path / "env/bin/bayesbio", "compare", "coal-mining", "--report", "r.html", "--json", "--seed", "0")
    result = json.loads(run(*command, cwd=tmp_path, env=bare))
    assert [fit["backend"] for fit in result["fits"]] == ["exact", "pymc", "numpyro", "stan"]
    assert result["agree"]
    assert "change_year" in (tmp_path / "r.html").read_text("utf-8")
