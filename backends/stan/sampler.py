"""Runs a compiled Stan model directly, one process for each chain. This module is imported only in the worker.

CmdStanPy finds and builds (see toolchain.py) but does not run, because importing it loads pandas and xarray. A warm
beta-binomial model, with 4 chains of 2,000 iterations, takes 0.51 s through CmdStanPy 2.0 and 0.09 s when run directly.
"""

import errno
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayesbio.errors import EngineError
from bayesbio.inference.jobs import Job, Samples, to_json
from bayesbio.inference.progress import ChainCounter, Progress
from bayesbio.inference.workers import cache
from bayesbio.numerics.arrays import Array

from . import toolchain

COLUMNS = {
    "lp": "lp__",
    "acceptance_rate": "accept_stat__",
    "step_size": "stepsize__",
    "tree_depth": "treedepth__",
    "n_steps": "n_leapfrog__",
    "diverging": "divergent__",
    "energy": "energy__",
}


class _Stop(NamedTuple):
    """Where a chain starts or goes on from."""

    point: dict[str, Array]
    metric: Array | None
    step_size: float
    seed: int


def _executable(job: Job, cmdstan: toolchain.CmdStan, progress: Progress) -> Path:
    key = (job.source, cmdstan.home, cmdstan.version)
    return cache.built(
        "stan", key, lambda path: cmdstan.build(job.source, path, progress), toolchain.EXECUTABLE, os.R_OK | os.X_OK
    )


class _Model:
    def __init__(self, job: Job, folder: Path, progress: Progress) -> None:
        self.cmdstan, self.folder = toolchain.ensure(progress), folder
        self.executable = _executable(job, self.cmdstan, progress)
        self.environment = self.cmdstan.environment_for_models()
        self.processes: list[subprocess.Popen[str]] = []
        self.stopped, self.starting = False, threading.Lock()
        self.write("data.json", to_json(job.data))

    def stop(self) -> None:
        """Kills the chains that are running, and lets no more start."""
        with self.starting:
            self.stopped = True
            for process in self.processes:
                process.kill()

    def _start(self, command: list[str]) -> subprocess.Popen[str]:
        with self.starting:
            if self.stopped:
                raise EngineError("Another chain failed.")
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
            self.processes.append(process)
            return process

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text, "utf-8")
        return name

    def run(
        self, name: str, arguments: str, iteration: Callable[[int], None] = lambda _: None
    ) -> tuple[list[str], Array]:
        """The header and rows of the output. The default of 8 significant figures can round a posterior to a point."""
        command = [
            str(self.executable),
            *arguments.split(),
            *f"data file=data.json output file={name}.csv sig_figs=17 refresh=50".split(),
        ]
        last_lines: deque[str] = deque(maxlen=12)
        with self._start(command) as process:
            for line in process.stdout or ():
                last_lines.append(line)
                if progress_line := re.search(r"Iteration: *(\d+)", line):
                    iteration(int(progress_line[1]))
        if process.returncode < 0:
            advice = " The machine may have run out of memory." if process.returncode == -signal.SIGKILL else ""
            raise EngineError(
                f"A Stan chain was killed by signal {-process.returncode} "
                f"({signal.strsignal(-process.returncode)}).{advice}"
            )
        if process.returncode and shutil.disk_usage(self.folder).free < 2**20:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if process.returncode:
            raise EngineError(f"Stan stopped with status {process.returncode}:\n{''.join(last_lines).strip()}")
        with (self.folder / f"{name}.csv").open(encoding="utf-8") as output:
            header = next(line for line in output if not line.startswith("#"))
            return header.strip().split(","), np.loadtxt(output, delimiter=",", ndmin=2)


def _repairing[R](work: Callable[[Job, Progress], R]) -> Callable[[Job, Progress], R]:
    """Tries once more if the failure came from a damaged installation."""

    def attempt(job: Job, progress: Progress) -> R:
        try:
            return work(job, progress)
        except EngineError:
            if not toolchain.discard_if_damaged(progress):
                raise
        return work(job, progress)

    return attempt


@_repairing
def build(job: Job, progress: Progress) -> None:
    _executable(job, toolchain.ensure(progress), progress)


@_repairing
def log_density(job: Job, progress: Progress) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        model, densities = _Model(job, Path(folder), progress), []
        for point in job.each_point():
            header, rows = model.run(
                "density", f"log_prob jacobian=0 constrained_params={model.write('point.json', to_json(point))}"
            )
            densities.append(float(rows[0, header.index("lp__")]))
        return densities


def _stan_order(job: Job) -> Array:
    """Our place of each unconstrained value, in Stan's order: a matrix goes by columns, an array by rows."""
    places, start = [], 0
    for name, points in job.points.items():
        positions = start + np.arange(points[0].size).reshape(points[0].shape)
        is_matrix = re.search(rf"matrix.* {name};", job.source.partition("parameters {")[2].partition("}")[0])
        places.append((positions.mT if is_matrix else positions).ravel())
        start += positions.size
    return np.concatenate(places)


def _adaptation(path: Path) -> Array:
    """The inverse metric that a chain settled on, from the comments in its output."""
    with path.open(encoding="utf-8") as output:
        lines = dropwhile(lambda line: "inverse mass matrix" not in line, output)
        return np.array(
            [line[1:].split(",") for line in takewhile(lambda line: line.startswith("#"), islice(lines, 1, None))],
            float,
        )


@_repairing
def sample(job: Job, progress: Progress) -> Samples:
    started, settings, dense = time.perf_counter(), job.settings, job.metric is not None
    with tempfile.TemporaryDirectory() as folder:
        model = _Model(job, Path(folder), progress)
        compiled, counter, points = time.perf_counter(), ChainCounter(job, progress), list(job.each_point())
        adapt = f"adapt delta={settings.target_accept}" if job.warmup else "adapt engaged=0"
        adapt += f" init_buffer=0 window=0 term_buffer={job.warmup}" if dense else ""  # only the step size adapts
        method = f"sample num_warmup={job.warmup} num_samples={settings.draws} {adapt} algorithm=hmc engine=nuts"
        method += f" max_depth={settings.max_depth} metric={'dense_e' if dense else 'diag_e'}"
        given = None if job.metric is None else job.metric[np.ix_(*[_stan_order(job)] * 2)]

        def chain(number: int) -> tuple[dict[str, Array], dict[str, Array], _Stop]:
            start = (
                job.resume[number] if job.resume else _Stop(points[number], given, 1.0, settings.chain_seeds[number])
            )
            arguments = f"{method} stepsize={start.step_size!r}"
            if start.metric is not None:
                arguments += (
                    f" metric_file={model.write(f'metric{number}.json', to_json({'inv_metric': start.metric}))}"
                )
            arguments += f" init={model.write(f'init{number}.json', to_json(start.point))} random seed={start.seed}"
            header, table = model.run(f"chain{number}", arguments, lambda done: counter.update(number, done))
            if len(table) != settings.draws:
                raise EngineError(f"A Stan chain wrote {len(table):,} of its {settings.draws:,} draws to {folder}.")
            owners = np.array([column.partition(".")[0] for column in header])
            draws = {
                name: table[:, owners == name].reshape((-1, *starts.shape[1:]), order="F")
                for name, starts in job.points.items()
            }
            stats = {name: table[:, header.index(column)] for name, column in COLUMNS.items()}
            metric = _adaptation(model.folder / f"chain{number}.csv")[0] if job.warmup and not dense else start.metric
            last, seed = (
                {name: values[-1] for name, values in draws.items()},
                np.random.default_rng(start.seed).integers(2**31 - 1),
            )
            return draws, stats, _Stop(last, metric, float(stats["step_size"][-1]), int(seed))

        with ThreadPoolExecutor(settings.parallel_chains) as pool:
            futures = [pool.submit(chain, number) for number in range(settings.chains)]
            try:
                for future in as_completed(futures):
                    future.result()  # a chain that failed is reported at once
            finally:
                model.stop()
        *parts, stops = zip(*(future.result() for future in futures), strict=True)
    draws, stats = ({name: np.array([chain[name] for chain in part]) for name in part[0]} for part in parts)
    seconds = compiled - started, time.perf_counter() - compiled
    return Samples(draws, stats, job.algorithm, *seconds, {"cmdstan": model.cmdstan.version}, stops)
