"""Finding CmdStan, and building with it."""

import json
import os
import subprocess
import sys

import pytest
from bayesbio.backends.stan import installation, toolchain

import bayesbio as bb
from bayesbio.inference.progress import Progress
from bayesbio.inference.workers import cache


@pytest.fixture
def home(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE", "BAYESBIO_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for variable in ("CMDSTAN", "CONDA_PREFIX", "BAYESBIO_NO_INSTALL"):
        monkeypatch.delenv(variable, raising=False)
    return tmp_path


def stand_in(folder, version):
    folder.mkdir(parents=True)
    (folder / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    return folder


def test_the_newest_cmdstan_is_found_and_cmdstanpy_is_imported_only_to_search(home):
    def search():
        script = "import sys; from bayesbio.backends.stan import toolchain as t; "
        script += "print(t.find().version, 'cmdstanpy' in sys.modules)"
        return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()

    for version in ("2.9.0", "2.36.0"):
        stand_in(home / f".cmdstan/cmdstan-{version}", version)
    assert search() == ["2.36.0", "True"]
    assert search() == ["2.36.0", "False"]
    stand_in(home / ".cmdstan/cmdstan-2.37.0", "2.37.0")
    assert toolchain.find().version == "2.37.0"
    assert "CMDSTAN" not in os.environ


def test_a_cmdstan_that_is_old_or_unfinished_is_passed_over(home):
    stand_in(home / ".cmdstan/cmdstan-2.20.0", "2.20.0")
    assert toolchain.find() is None
    (home / ".cmdstan/cmdstan-2.37.0").mkdir()
    assert toolchain.find() is None


def test_our_installation_is_discarded_only_if_it_is_damaged(home):
    with cache.installing(prefix := home / installation.FOLDER):
        makefile = stand_in(installation.home_in(prefix), "2.39.0") / "makefile"
        file = {"_path": str(makefile.relative_to(prefix)), "path_type": "hardlink"}
        file["size_in_bytes"] = makefile.stat().st_size
        (prefix / "conda-meta").mkdir()
        (prefix / "conda-meta/cmdstan.json").write_text(json.dumps({"paths_data": {"paths": [file]}}))
    assert not toolchain.discard_if_damaged(Progress())
    makefile.write_text("")
    assert toolchain.discard_if_damaged(Progress())
    assert toolchain.find() is None


def test_stan_builds_and_runs_when_the_temporary_folder_and_the_cache_have_spaces(tmp_path):
    (awkward := tmp_path / "Jo's files (Łódź)").mkdir()
    places = {"TMPDIR": str(awkward), "BAYESBIO_CACHE": str(awkward / "cache")}
    environment = os.environ | places | {"CMDSTAN": str(toolchain.ensure(Progress()).home)}
    arguments = ["run", "stroke", "--backend", "stan", "--seed", "1", "--json"]
    done = subprocess.run([sys.executable, "-m", "bayesbio", *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    theta = json.loads(done.stdout)["fits"][0]["summary"]["theta"]
    assert theta["mean"] == pytest.approx(19 / 152, abs=4 * theta["mcse_mean"])


@pytest.mark.skipif(os.name == "nt", reason="there CmdStanPy finds the libraries of a built model")
def test_a_warm_run_does_not_import_cmdstanpy(tmp_path):
    bb.fit("stroke", backend="stan", draws=4)
    (tmp_path / "cmdstanpy.py").write_text("raise ImportError('too slow for a warm run')")
    command = [sys.executable, "-m", "bayesbio", "run", "stroke", "--backend", "stan", "--seed", "1"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True)
    assert done.returncode == 0, done.stderr
