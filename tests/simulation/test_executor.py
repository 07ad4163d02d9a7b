"""Local workers and a Dask cluster give what one process gives, and a run survives losing either."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from trial_models import LOGISTIC, logistic, patients

import bayesbio as bb
from bayesbio.inference.workers import executor

STUDY = ["simulate", "stroke", "--looks", "20", "--truth", "theta=0.2", "--backend", "importance", "--json"]


def loopback_cluster(folder, workers=1, **environment):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, local_directory=str(folder), env=environment, **loopback
    )


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with loopback_cluster(tmp_path_factory.mktemp("dask"), workers=2) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(params=["workers", pytest.param("scheduler", marks=pytest.mark.slow)])
def elsewhere(request):
    return {"workers": 2} if request.param == "workers" else {"scheduler": request.getfixturevalue("scheduler")}


def test_a_seed_gives_the_same_replicates_anywhere(elsewhere):
    options = {"data": patients(20), "looks": [20, 30], "replicates": 60, "seed": 5} | LOGISTIC
    here, there = (bb.simulate(logistic(), **options, **where).record() for where in ({"workers": 1}, elsewhere))
    assert here == there


def test_a_comparison_is_the_same_anywhere(elsewhere):
    options = {"priors": ["flat", "robust"], "backends": ["exact"], "seed": 5}
    here, there = (bb.compare("stroke", **options, **where) for where in ({"workers": 1}, elsewhere))
    assert repr(here) == repr(there)
    assert all(np.array_equal(a["theta"], b["theta"]) for a, b in zip(here.fits, there.fits, strict=True))


@pytest.mark.slow
def test_verification_and_calibration_are_the_same_anywhere(elsewhere):
    here, there = (bb.verify("stroke", "stroke", seed=5, **where) for where in ({"workers": 1}, elsewhere))
    assert here == there
    here, there = (bb.calibrate("stroke", replicates=20, seed=5, **where) for where in ({"workers": 1}, elsewhere))
    assert here.record() == there.record()


@pytest.mark.slow
def test_an_engine_runs_inside_a_worker_and_its_refusals_come_back(elsewhere):
    options = {"priors": ["flat", "ecass2"], "backends": ["numpyro"], "seed": 5}
    here, there = (bb.compare("stroke", **options, **where) for where in ({"workers": 1}, elsewhere))
    assert all(np.array_equal(a["theta"], b["theta"]) for a, b in zip(here.fits, there.fits, strict=True))
    with pytest.raises(bb.InputError, match="Unknown quantity"):
        bb.compare("stroke", monitor=["absent"], **options, **elsewhere)


@pytest.mark.slow
def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executor, "CONNECTING_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(bb.EngineError, match="No Dask scheduler answered"):
            bb.verify("stroke", scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
    with pytest.raises(bb.InputError, match="given by its address"):
        bb.verify("stroke", scheduler="")
    with pytest.raises(bb.InputError, match="missing port"):
        bb.verify("stroke", scheduler="127.0.0.1")


def started(folder, replicates):
    """The command, once it has finished some replicates."""
    options = ["--replicates", str(replicates), "--workers", "2", "--out", str(folder)]
    process = subprocess.Popen(
        [sys.executable, "-m", "bayesbio", *STUDY, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    deadline = time.monotonic() + 120
    while not list(folder.glob("[!.]*-*.json")) and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.01)
    return process, psutil.Process(process.pid).children()


def undisturbed(folder, replicates):
    seed = json.loads((folder / "seed.json").read_text())
    options = {"looks": [20], "truth": {"theta": 0.2}, "backend": "importance", "workers": 1}
    return bb.simulate("stroke", replicates=replicates, seed=seed, **options).record()


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_a_killed_worker_costs_nothing(tmp_path):
    process, workers = started(tmp_path, 2000)
    workers[0].kill()
    printed, said = process.communicate(timeout=120)
    assert "A worker was lost" in said
    assert json.loads(printed) == undisturbed(tmp_path, 2000)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_an_interrupted_run_stops_its_workers_and_resumes(tmp_path):
    process, workers = started(tmp_path, 2000)
    process.send_signal(signal.SIGINT)
    printed, said = process.communicate(timeout=60)
    assert (process.returncode, printed) == (130, "")
    assert "The same command resumes" in said and "Traceback" not in said
    assert not psutil.wait_procs(workers, timeout=10)[1]
    printed, said = started(tmp_path, 2000)[0].communicate(timeout=120)
    assert "Resumed" in said
    assert json.loads(printed) == undisturbed(tmp_path, 2000)


def test_no_install_reaches_the_cluster_and_ends_with_the_task(tmp_path, monkeypatch):
    bare = {"HOME": str(tmp_path), "BAYESBIO_CACHE": str(tmp_path / "cache"), "CMDSTAN": "", "CONDA_PREFIX": ""}
    with loopback_cluster(tmp_path, **bare) as cluster:
        monkeypatch.setenv("BAYESBIO_NO_INSTALL", "1")
        with pytest.raises(bb.EngineError, match="installing it is forbidden"):
            bb.compare("stroke", backends=["stan"], scheduler=cluster.scheduler_address)
        with cluster.get_client() as client:
            assert "will be fetched" in client.submit(bb.doctor).result()["backends"]["stan"]["status"]
    assert not (tmp_path / "cache/cmdstan").exists()


def test_a_cluster_with_another_version_is_refused(tmp_path):
    (record := tmp_path / "bayesbio-0.0.1.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: bayesbio\nVersion: 0.0.1\n")
    with loopback_cluster(tmp_path) as cluster, cluster.get_client() as client:
        client.run(lambda folder: __import__("sys").path.insert(0, folder), str(tmp_path))
        with pytest.raises(bb.EngineError, match=r"a worker has bayesbio 0\.0\.1, and this machine has"):
            bb.compare("stroke", backends=["exact"], scheduler=cluster.scheduler_address)
