"""Runs generated PyMC source with PyMC's own NUTS. This module is imported only in the worker."""

import time
from typing import Any

import numpy as np
import pymc as pm
from pymc.model.transform.conditioning import remove_value_transforms
from pymc.step_methods.hmc.quadpotential import QuadPotentialFull

from bayesbio.inference.jobs import STATISTICS, Job, Samples, load_source, versions
from bayesbio.inference.progress import ChainCounter, Progress


def _model(job: Job) -> Any:
    return load_source(job.source)["build_model"](**job.data)


def log_density(job: Job, progress: Progress) -> list[float]:
    density = remove_value_transforms(_model(job)).compile_logp()
    return [float(density(point)) for point in job.each_point()]


def sample(job: Job, progress: Progress) -> Samples:
    started, settings = time.perf_counter(), job.settings
    progress.stage("compiling")
    counter, tuning = (
        ChainCounter(settings, progress),
        {"target_accept": settings.target_accept, "max_treedepth": settings.max_depth},
    )
    with _model(job) as model:
        if job.metric is None:
            options = {"init": "adapt_full" if settings.dense else "adapt_diag", "nuts": tuning}
        else:
            options = {
                "step": pm.NUTS([model[name] for name in job.points], potential=QuadPotentialFull(job.metric), **tuning)
            }
        idata = pm.sample(
            settings.draws,
            tune=settings.warmup,
            chains=settings.chains,
            cores=settings.parallel_chains,
            random_seed=settings.chain_seeds,
            initvals=list(job.each_point()),
            nuts_sampler="pymc",
            compute_convergence_checks=False,
            quiet=True,
            callback=lambda trace, draw: counter.update(draw.chain, draw.draw_idx + 1),
            **options,
        )
    draws = {name: np.asarray(idata["posterior"][name]) for name in job.points}
    stats = {name: np.asarray(idata["sample_stats"][name]) for name in STATISTICS}
    finished = time.perf_counter()
    return Samples(
        draws, stats, job.algorithm, counter.began - started, finished - counter.began, versions("pymc", "pytensor")
    )
