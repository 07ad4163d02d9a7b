"""Runs generated PyMC source with PyMC's own NUTS. This module is imported only in the worker.

The step method is driven here, not by `pm.sample`, which would compile three more functions, pass every draw through
a pipe, hand back a shortened trace on Ctrl-C, and has no way to continue a chain.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import numpy as np
import pymc as pm
from pymc.model.transform.conditioning import remove_value_transforms
from pymc.step_methods.hmc import quadpotential
from pytensor.compile.maker import function
from pytensor.compile.mode import Mode
from pytensor.graph.replace import graph_replace, vectorize_graph
from pytensor.tensor.type import tensor

from bayesbio.errors import EngineError
from bayesbio.inference.jobs import STATISTICS, Job, Samples, load_source, versions
from bayesbio.inference.progress import ChainCounter, Progress
from bayesbio.numerics.arrays import Array

from .compiled import use_our_cache

use_our_cache()

_STATISTICS = {"lp": "model_logp", "acceptance_rate": "mean_tree_accept", "tree_depth": "depth", "n_steps": "tree_size"}
_INTERPRETED = Mode("py", "None")  # for what runs too few times to be worth compiling


def _model(job: Job) -> Any:
    return load_source(job.source)["build_model"](**job.data)


def log_density(job: Job, progress: Progress) -> list[float]:
    density = remove_value_transforms(_model(job)).compile_logp()
    return [float(density(point)) for point in job.each_point()]


class _Chains:
    """The compiled model. A forked process inherits it; a spawned one builds it again, from the cache."""

    def __init__(self, job: Job) -> None:
        self.job, self.model = job, _model(job)
        self.variables = [self.model[name] for name in job.points]
        self.values = [self.model.rvs_to_values[variable] for variable in self.variables]
        self.starts = self._unconstrained()
        self.gradient = self.model.logp_dlogp_function(self.variables, ravel_inputs=True, initial_point=self.starts[0])
        self.gradient.trust_input = True
        self.gradient([np.concatenate([value.ravel() for value in self.starts[0].values()])], extra_vars={})

    def _unconstrained(self) -> list[dict[str, Array]]:
        inputs = [variable.type() for variable in self.variables]
        maps = (self.model.rvs_to_transforms[variable] for variable in self.variables)
        outputs = [
            given if change is None else change.forward(given, *variable.owner.inputs)
            for change, given, variable in zip(maps, inputs, self.variables, strict=True)
        ]
        outputs = graph_replace(outputs, dict(zip(self.variables, inputs, strict=True)), strict=False)
        forward = function(inputs, outputs, mode=_INTERPRETED)
        names = [value.name for value in self.values]
        return [
            dict(zip(names, map(np.array, forward(*point.values())), strict=True)) for point in self.job.each_point()
        ]

    def constrained(self, free: dict[str, Array]) -> dict[str, Array]:
        """For all chains and draws at once."""
        batched = {value: tensor(shape=(None, None, *value.type.shape)) for value in self.values}
        outputs = vectorize_graph(self.model.replace_rvs_by_values(self.variables), batched)
        backward = function(list(batched.values()), outputs, mode=_INTERPRETED)
        return dict(zip(self.job.points, backward(*(free[value.name] for value in self.values)), strict=True))

    def run(self, number: int, done: Any) -> tuple[dict[str, Array], dict[str, Array], Any]:
        job, settings, point = self.job, self.job.settings, self.starts[number]
        flat = np.concatenate([value.ravel() for value in point.values()])
        if job.metric is not None:
            potential = quadpotential.QuadPotentialFull(job.metric)
        else:
            potential = quadpotential.QuadPotentialDiagAdapt(len(flat), flat, np.ones(len(flat)), 10)
        step = pm.NUTS(
            self.variables,
            model=self.model,
            logp_dlogp_func=self.gradient,
            initial_point=point,
            potential=potential,
            target_accept=settings.target_accept,
            max_treedepth=settings.max_depth,
        )
        step.setup_chain(np.random.default_rng(settings.chain_seeds[number]), settings.warmup, settings.draws)
        if job.resume:
            point, step.sampling_state = job.resume[number]
        points, stats = [], []
        for iteration in range(job.warmup + settings.draws):
            step.tune = iteration < job.warmup
            point, (reported,) = step.step(point)
            done[number] = iteration + 1
            if not step.tune:
                points.append(point)
                stats.append([reported[_STATISTICS.get(name, name)] for name in STATISTICS])
        draws = {name: np.array([each[name] for each in points]) for name in point}
        return draws, dict(zip(STATISTICS, np.array(stats, float).T, strict=True)), (point, step.sampling_state)


_current: dict[str, Any] = {}


def _enter(job: Job, done: Any) -> None:
    _current.update(chains=_current.get("chains") or _Chains(job), done=done)


def _run(number: int) -> Any:
    return _current["chains"].run(number, _current["done"])


def sample(job: Job, progress: Progress) -> Samples:
    started, settings = time.perf_counter(), job.settings
    chains = _current.get("chains")
    if chains is None or not job.continues(chains.job):
        progress.stage("compiling")
        chains = _current["chains"] = _Chains(job)
    chains.job = job
    compiled, counter = time.perf_counter(), ChainCounter(job, progress)
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    done = context.RawArray("q", settings.chains)
    with ProcessPoolExecutor(settings.parallel_chains, context, _enter, (job, done)) as pool:
        futures = [pool.submit(_run, number) for number in range(settings.chains)]
        try:
            while (waited := wait(futures, timeout=0.1)).not_done:
                for future in waited.done:
                    future.result()  # a chain that failed is reported at once
                for number, count in enumerate(done):
                    counter.update(number, count)
            draws, stats, resume = zip(*(future.result() for future in futures), strict=True)
        except Exception as error:
            for process in multiprocessing.active_children():
                process.kill()
            if isinstance(error, BrokenProcessPool):
                raise EngineError("A PyMC chain was killed. The machine may have run out of memory.") from None
            raise
    free, stacked = ({name: np.stack([chain[name] for chain in part]) for name in part[0]} for part in (draws, stats))
    seconds = compiled - started, time.perf_counter() - compiled
    return Samples(
        chains.constrained(free), stacked, job.algorithm, *seconds, versions("pymc", "pytensor"), resume=resume
    )
