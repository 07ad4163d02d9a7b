"""An output that fails costs neither the other outputs nor any file that was there."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import bayesbio as bb
from bayesbio.cli import main
from bayesbio.inference.saving.files import atomically

pytestmark = pytest.mark.skipif(os.name != "posix", reason="links, permission bits and resource limits")
DATA = "y,town\n1.2,Łódź\n2.3,Kraków\n1.9,Łódź\n3.1,Kraków\n2.2,Gdańsk\n2.0,Gdańsk\n"
STUDY = ("simulate", "stroke", "--looks", "20", "--truth", "theta=0.2", "--replicates", "20", "--workers", "1")


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "data.csv").write_text(DATA, "utf-8")
    return path


def bayesbio(*arguments, largest_file=None, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **environment):
    import resource

    def limit_files():  # past the limit a write fails, as it does on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    return subprocess.run(
        [sys.executable, "-m", "bayesbio", *arguments],
        env=os.environ | environment | {"PYTHONDONTWRITEBYTECODE": "1"},  # or the limit could cut a .pyc short
        preexec_fn=limit_files if largest_file else None,
        stdout=stdout,
        stderr=stderr,
        encoding="cp1252",
    )


def test_a_fit_that_does_not_fit_on_the_disk_costs_nothing_else():
    Path("fit.nc").write_text("precious")
    outputs = ("--out", "fit.nc", "--plot", "plot.png")
    done = bayesbio("run", "stroke", "--draws", "20000", *outputs, largest_file=400_000)
    assert done.returncode == 1
    assert "Cannot write fit.nc" in done.stderr and "Traceback" not in done.stderr
    assert "theta" in done.stdout
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "fit.nc", "plot.png"]
    assert Path("fit.nc").read_text() == "precious"


def test_a_study_tries_every_output():
    stop = ("--stop", "P(theta > 0.2) > 0.9")
    done = bayesbio(*STUDY, *stop, "--report", "page.html", "--plot", "plot.png", largest_file=1000)
    assert done.returncode == 1
    assert "Cannot write page.html" in done.stderr and "Cannot write plot.png" in done.stderr
    assert "theta" in done.stdout
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_an_export_that_failed_can_be_run_again():
    arguments = ("code", "stroke", "--backend", "stan", "--export", "program")
    assert bayesbio(*arguments, largest_file=100).returncode == 1
    assert bayesbio(*arguments).returncode == 0


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_printing_to_a_full_disk_does_not_cost_the_fit(stream):
    Path("log").write_bytes(bytes(1_000_000))
    with Path("log").open("a") as log:
        done = bayesbio("run", "stroke", "--json", "--out", "fit.nc", largest_file=1_000_000, **{stream: log})
    assert done.returncode == (1 if stream == "stdout" else 0)
    assert bb.load("fit.nc").table["theta"]["mean"] == pytest.approx(19 / 152)


def test_letters_that_the_terminal_lacks_are_escaped_and_the_page_keeps_them():
    done = bayesbio("run", "y ~ town", "--data", "data.csv", "--report", "page.html", PYTHONIOENCODING="cp1252")
    assert done.returncode == 0, done.stderr
    rows = [line for line in done.stdout.splitlines() if line.startswith("beta_town[")]
    assert "\\u0141ód\\u017a" in rows[-1]
    assert len(rows) == 2 and len(rows[0]) == len(rows[1])
    assert "Łódź" in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(("option", "name"), [("--out", "fit.nc"), ("--report", "page.html"), ("--plot", "plot.png")])
def test_an_output_that_is_a_link_to_the_data_is_refused(data, link, option, name, capsys):
    link(Path(name), data)
    assert main(["run", "y ~ town", "--data", "data.csv", option, name]) == 2
    assert "the same file as the input data.csv" in capsys.readouterr().err
    assert data.read_text("utf-8") == DATA


def test_python_never_saves_through_a_link_to_another_kind_of_file(data):
    comparison = bb.compare("stroke", priors=["flat", "ecass2"], backends=["exact"], draws=10)
    first, second = comparison.save("fit.nc")
    first.unlink()
    first.symlink_to(data)
    with pytest.raises(bb.InputError, match="it is a link to"):
        comparison.fits[0].save(first)
    with pytest.raises(bb.EngineError, match="it is a link to"):
        comparison.save("fit.nc")
    Path("hard.nc").hardlink_to(data)
    comparison.fits[0].save("hard.nc")
    assert data.read_text("utf-8") == DATA
    Path("latest.nc").symlink_to(second)
    comparison.fits[0].save("latest.nc")
    assert Path("latest.nc").is_symlink() and bb.load(second).problem.prior == "flat"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_partial_file_is_private_and_the_new_file_is_as_open_as_the_old(data, mode):
    data.chmod(mode)
    if os.geteuid() == 0:
        os.chown(data, 54321, 54322)
    before = data.stat()
    with atomically(data) as temporary:
        temporary.write_text("new")
        assert temporary.stat().st_mode & 0o077 == 0
    after = data.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
