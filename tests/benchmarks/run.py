"""Times bayesbio beside the hand-written baselines, as whole processes. docs/performance.md gives the method.

uv run python tests/benchmarks/run.py [engines] [growth] [interfaces]
"""

import argparse
import compileall
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from bayesbio.backends.stan import toolchain
from workloads import WORKLOADS, write

from bayesbio.inference.progress import Progress

BAYESBIO = [Path(sys.executable).with_name("bayesbio")]
BASELINES = ("pymc", "nutpie", "numpyro", "stan", "jags")
BACKENDS = ("auto", "pymc", "numpyro", "stan")


def measure(command, environment=None, cap=600, memory=False):
    """Seconds, output and, if asked, the peak megabytes of the whole process tree. None if it fails or runs over."""
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(
            command, env=environment, stdout=output, stderr=subprocess.DEVNULL, start_new_session=True
        )
        while process.poll() is None:
            if time.perf_counter() - started > cap:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                return None
            with suppress(psutil.Error):
                peak = (
                    max(peak, sum(each.memory_info().rss for each in (process, *process.children(True))))
                    if memory
                    else 0
                )
            time.sleep(0.05 if memory else 0.005)
        seconds = time.perf_counter() - started
        output.seek(0)
        return None if process.returncode else (seconds, output.read(), peak / 1e6)


def ours(model, data, backend, environment=None, **options):
    result = measure(
        [*BAYESBIO, "run", model, "--data", data, "--backend", backend, "--seed", "1", "--json"], environment, **options
    )
    if result is None:
        return None
    fit = json.loads(result[1])["fits"][0]
    assert (fit["verdict"]["ess_bulk"] or 1000) >= 1000, "the fit fell short of the target"
    return result[0], result[2], fit["backend"]


def theirs(engine, name, data, cache, environment, cap):
    """A baseline that falls short of the target is charged the draws that it would still need."""
    actual = measure(
        [sys.executable, Path(__file__).with_name("baselines.py"), engine, name, data, cache], environment, cap
    )
    if actual is None:
        return None
    result = json.loads(actual[1].splitlines()[-1])
    return (actual[0] + result["sampling"] / 2 * max(0, 1000 / result["ess"] - 1),)


def cold_and_warm(once, repeats):
    if (cold := once()) is None:
        return "-"
    return f"{cold[0]:.1f} / {statistics.median(once()[0] for _ in range(repeats)):.2f}"


def engines(folder, options):
    cmdstan = toolchain.ensure(Progress())
    print("\n| Cold / warm | " + " | ".join((*(f"bayesbio {name}" for name in BACKENDS), *options.baselines)) + " |")
    for name in options.only or list(WORKLOADS)[:6]:
        model, data = write(name, folder, options.seed)
        (cache := folder / name).mkdir()
        environment = cmdstan.environment | {"CMDSTAN": str(cmdstan.home)}
        runs = [
            partial(ours, model, data, each, environment | {"BAYESBIO_CACHE": str(cache / each)}) for each in BACKENDS
        ]
        environment |= {"PYTENSOR_FLAGS": f"base_compiledir={cache / 'pytensor'}"}
        runs += [partial(theirs, each, name, data, cache, environment, options.cap) for each in options.baselines]
        cells = [cold_and_warm(once, options.repeats) for once in runs]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def growth(folder, options):
    print("\n| Warm | A tenth of the size | Full size |")
    for name in options.only or ("biglogit", "continuous", "groups", "periods"):
        cells = []
        for share in (0.1, 1.0):
            files = write(name, folder, options.seed, share)
            seconds, peak, backend = ours(*files, "auto") and ours(*files, "auto", memory=True)
            cells.append(f"{seconds:.1f} s, {peak:.0f} MB ({backend})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def interfaces(folder, options):
    model, data = write("biglogit", folder, options.seed)
    big = [model, "--data", data]
    commands = {
        "--help": ["--help"],
        "list": ["list"],
        "run stroke": ["run", "stroke"],
        "run stroke --predict": ["run", "stroke", "--predict", "n=50"],
        "compare coal-mining": ["compare", "coal-mining", "--seed", "1"],
        "compare coal-mining --report": ["compare", "coal-mining", "--seed", "1", "--report", folder / "coal.html"],
        "run, 200,000 rows, --report": ["run", *big, "--seed", "1", "--report", folder / "big.html"],
        "run, 200,000 rows, --out": ["run", *big, "--seed", "1", "--out", folder / "big.nc"],
    }
    print("\n| Warm | Seconds |")
    for title, arguments in commands.items():
        print(
            f"| `{title}` | {min(measure([*BAYESBIO, *arguments])[0] for _ in range(options.repeats + 1)):.2f} |",
            flush=True,
        )
    import bayesbio as bb

    for backend in BACKENDS:
        seconds = [bb.fit("osteoporosis", backend=backend, seed=1, progress=False).timing.total for _ in range(3)]
        print(f"| `bb.fit` again in one session, {backend} | {seconds[-1]:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=("engines", "growth", "interfaces"))
    parser.add_argument("--only", nargs="+", choices=WORKLOADS)
    parser.add_argument("--baselines", nargs="*", default=BASELINES, choices=BASELINES)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cap", type=float, default=120, help="seconds after which a baseline is stopped")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated data")
    arguments = parser.parse_args()
    for source in ("bayesbio", "backends", "case_studies"):  # as installing does
        compileall.compile_dir(Path(__file__).parents[2] / source, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts or ("engines", "growth", "interfaces"):
            globals()[part](Path(scratch), arguments)
