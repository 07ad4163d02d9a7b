"""Workers, interruption and the user's settings, seen from outside."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import psutil
import pytest
from nbclient import NotebookClient

import bayesbio as bb
from bayesbio.inference.workers import cache

COMMAND = [sys.executable, "-m", "bayesbio"]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def alive(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if running(process)]


def busy(process, seconds):
    """`process` and its descendants, once those or its own threads have done so much work."""
    try:
        parent = psutil.Process(process.pid)
        children = parent.children(recursive=True)
        work = sum(child.cpu_times().user for child in children)
        work += sum(thread.user_time for thread in parent.threads() if thread.id != parent.pid)
        return [parent, *children] if work > seconds else None
    except psutil.NoSuchProcess:
        return None


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("engine", "stop"),
    [("native", "SIGINT"), ("stan", "SIGINT"), ("pymc", "SIGINT"), ("numpyro", "SIGINT"), ("stan", "SIGKILL")],
)
def test_an_interrupted_run_leaves_nothing_behind(engine, stop, tmp_path):
    bb.fit("stroke", backend=engine, draws=4)  # so that it is sampling, not compiling, when it is stopped
    arguments = ["run", "stroke", "--backend", engine, "--draws", "5000000", "--out", tmp_path / "fit.nc"]
    process = subprocess.Popen(
        [*COMMAND, *arguments],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    try:
        children = wait_until(lambda: busy(process, 0.8 if engine == "stan" else 3))
        process.send_signal(getattr(signal, stop))
        printed, said = process.communicate(timeout=30)
    finally:
        process.kill()
    assert process.returncode in (130, -signal.SIGKILL)
    assert not printed
    assert b"Traceback" not in said
    wait_until(lambda: not alive(children), 30)
    assert list(tmp_path.iterdir()) == []


def test_engines_follow_each_other_in_a_notebook_in_which_jax_has_run():
    source = """
import warnings, jax, jax.numpy as jnp
warnings.filterwarnings("error", message=".*fork.*")
jnp.ones(3).sum()
import bayesbio as bb
for engine in ("numpyro", "pymc", "stan", "numpyro"):
    fit = bb.fit("stroke", backend=engine, seed=1)
    assert fit.converged and fit["theta"].dtype == "float64" and len(set(fit["theta"][:, -1])) == 4
assert not jax.config.jax_enable_x64
"""
    notebook, shown = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), []

    class Watching(NotebookClient):
        def process_message(self, message, *rest):
            shown.append(message["content"].get("data", {}).get("text/html", ""))
            return super().process_message(message, *rest)

    Watching(notebook, timeout=600, kernel_name="python3").execute()
    assert any("<progress value" in text and "pymc" in text for text in shown)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_a_progress_bar():
    import pty

    ours, theirs = pty.openpty()
    command = [*COMMAND, "run", "stroke", "--backend", "stan", "--draws", "30000"]
    process, shown = (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}),
        b"",
    )
    os.close(theirs)
    with pytest.raises(OSError):
        while True:
            shown += os.read(ours, 65536) or os.read(-1, 1)
    assert process.wait() == 0
    assert b"stan: sampling" in shown


def test_without_cmdstan_the_rest_goes_on(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name not in ("CMDSTAN", "CONDA_PREFIX")}
    environment |= {"HOME": str(tmp_path), "BAYESBIO_CACHE": str(tmp_path / "cache")}

    (tmp_path / "cache").mkdir()
    for engine in ("pymc", "numpyro"):  # only Stan is to be absent
        cache.folder(engine).mkdir(parents=True, exist_ok=True)
        (tmp_path / "cache" / engine).symlink_to(cache.folder(engine))

    def bayesbio(*arguments):
        return subprocess.run([*COMMAND, *arguments], env=environment, capture_output=True, text=True)

    refused = bayesbio("run", "stroke", "--backend", "stan", "--no-install")
    assert refused.returncode == 1
    assert "set CMDSTAN" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert "binomial_lpmf" in bayesbio("code", "stroke", "--backend", "stan").stdout
    compared = bayesbio("compare", "stroke", "--no-install", "--seed", "1")
    assert compared.returncode == 0
    assert "numpyro" in compared.stdout
    assert "installing it is forbidden" in compared.stderr + compared.stdout
    assert not (tmp_path / "cache/cmdstan").exists()


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(("engine", "message"), [("stan", "killed by signal 9"), ("pymc", "PyMC chain was killed")])
def test_a_killed_chain_is_reported_before_the_others_end(engine, message):
    bb.fit("stroke", backend=engine, draws=4)
    arguments = ["run", "stroke", "--backend", engine, "--warmup", "10000000", "--chains", "64"]
    process = subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def chains():
        running = [chain for worker in psutil.Process(process.pid).children() for chain in worker.children()]
        with suppress(psutil.NoSuchProcess):
            return running if running and running[-1].cpu_times().user > 0.3 else None

    try:
        running = wait_until(chains)
        for other in running[:-1]:
            other.suspend()  # so that it cannot end by itself
        running[-1].kill()
        said = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 1
    assert message in said
    wait_until(lambda: not alive(running), 30)


@pytest.mark.parametrize(
    "settings",
    [
        {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"},  # what numpyro.set_host_device_count(4) sets
        {
            "JAX_NUM_CPU_DEVICES": "4",
            "JAX_PLATFORM_NAME": "gpu",
            "JAX_DISABLE_JIT": "1",
            "JAX_DEBUG_NANS": "1",
            "JAX_NUMPY_DTYPE_PROMOTION": "strict",
            "JAX_DEFAULT_PRNG_IMPL": "rbg",
        },
    ],
)
def test_the_users_jax_settings_change_nothing(settings, monkeypatch, tmp_path):
    usual = bb.fit("stroke", backend="numpyro", seed=1)["theta"]
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("BAYESBIO_CACHE", str(tmp_path))
    assert (bb.fit("stroke", backend="numpyro", seed=1)["theta"] == usual).all()
