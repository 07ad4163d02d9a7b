"""Runs a compiled Stan model directly, one process for each chain. This module is imported only in the worker."""

import re
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bayesbio.errors import EngineError
from bayesbio.inference import cache
from bayesbio.inference.jobs import Job, Samples, to_json
from bayesbio.inference.progress import ChainCounter, Progress
from bayesbio.model.inputs import Array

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


class _Model:
    def __init__(self, job: Job, folder: Path, progress: Progress) -> None:
        self.cmdstan, self.folder = toolchain.ensure(progress), folder
        key = (job.source, self.cmdstan.home, self.cmdstan.version)
        self.executable = cache.built(
            "stan", key, lambda path: self.cmdstan.build(job.source, path, progress), toolchain.EXECUTABLE
        )
        self.environment = self.cmdstan.environment
        self.write("data.json", to_json(job.data))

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
        said: deque[str] = deque(maxlen=12)
        with subprocess.Popen(
            command, cwd=self.folder, env=self.environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            for line in process.stdout or ():
                said.append(line)
                if found := re.search(r"Iteration: *(\d+)", line):
                    iteration(int(found[1]))
        if process.returncode:
            raise EngineError(f"Stan stopped with status {process.returncode}:\n{''.join(said).strip()}")
        with (self.folder / f"{name}.csv").open(encoding="utf-8") as output:
            header = next(line for line in output if not line.startswith("#"))
            return header.strip().split(","), np.loadtxt(output, delimiter=",", ndmin=2)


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
        own = start + np.arange(points[0].size).reshape(points[0].shape)
        is_matrix = re.search(rf"matrix.* {name};", job.source.partition("parameters {")[2].partition("}")[0])
        places.append((own.mT if is_matrix else own).ravel())
        start += own.size
    return np.concatenate(places)


def sample(job: Job, progress: Progress) -> Samples:
    started, settings = time.perf_counter(), job.settings
    with tempfile.TemporaryDirectory() as folder:
        model = _Model(job, Path(folder), progress)
        compiled, counter = time.perf_counter(), ChainCounter(settings, progress)
        adapt = f"adapt delta={settings.target_accept}" if settings.warmup else "adapt engaged=0"
        metric = "metric=dense_e" if settings.dense else "metric=diag_e"
        if job.metric is not None:
            order = _stan_order(job)
            metric = f"metric=dense_e metric_file={model.write('metric.json', to_json({'inv_metric': job.metric[np.ix_(order, order)]}))}"
            adapt += f" init_buffer=0 window=0 term_buffer={settings.warmup}"  # only the step size adapts
        method = f"sample num_warmup={settings.warmup} num_samples={settings.draws} {adapt} algorithm=hmc engine=nuts max_depth={settings.max_depth} {metric}"
        inits = [model.write(f"init{number}.json", to_json(point)) for number, point in enumerate(job.each_point())]

        def chain(number: int) -> tuple[list[str], Array]:
            arguments = f"{method} init={inits[number]} random seed={settings.chain_seeds[number]}"
            return model.run(f"chain{number}", arguments, lambda done: counter.update(number, done))

        with ThreadPoolExecutor(settings.parallel_chains) as pool:
            headers, chains = zip(*pool.map(chain, range(settings.chains)), strict=True)
    table, owners = np.stack(chains), np.array([column.partition(".")[0] for column in headers[0]])
    draws = {
        name: np.ascontiguousarray(table[..., owners == name].reshape((*table.shape[:2], *points.shape[1:]), order="F"))
        for name, points in job.points.items()
    }
    stats = {name: table[..., headers[0].index(column)] for name, column in COLUMNS.items()}
    return Samples(
        draws,
        stats,
        job.algorithm,
        compiled - started,
        time.perf_counter() - compiled,
        {"cmdstan": model.cmdstan.version},
    )
