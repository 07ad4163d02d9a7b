"""Runs generated NumPyro source. This module is imported only in the worker.

Each chain is a thread that calls one compiled function, a block of iterations at a time. The compiled functions
are cached with the data as arguments, so a later run neither traces nor compiles, nor even imports NumPyro.
"""

import math
import pickle
import platform
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import serialize_executable

from bayesbio.inference.jobs import Job, Samples, load_source, versions
from bayesbio.inference.progress import ChainCounter, Progress
from bayesbio.inference.workers import cache

BLOCK = 50
PACKAGES = ("numpyro", "jax", "jaxlib")


def _split(job: Job) -> tuple[dict[str, int], dict[str, Any]]:
    """Sizes are fixed when the model is traced; arrays stay arguments."""
    sizes = {name: value for name, value in job.data.items() if isinstance(value, int)}
    return sizes, {name: jnp.asarray(value) for name, value in job.data.items() if name not in sizes}


def log_density(job: Job, progress: Progress) -> list[float]:
    from numpyro.infer import util

    model, (sizes, data) = load_source(job.source)["model"], _split(job)
    density = jax.jit(lambda point, data: util.log_density(model, (), sizes | data, point)[0])
    return [float(density(point, data)) for point in job.each_point()]


def _compile(job: Job, arguments: tuple[Any, ...]) -> list[Any]:
    from numpyro.infer import util
    from numpyro.infer.hmc import hmc

    model, (sizes, _), settings = load_source(job.source)["model"], _split(job), job.settings
    _, point, _, data = arguments
    shapes = jax.eval_shape(lambda point, data: util.unconstrain_fn(model, (), sizes | data, point), point, data)
    ends = np.cumsum([math.prod(shapes[name].shape) for name in job.points])

    def unflatten(flat: Any) -> dict[str, Any]:
        return {
            name: part.reshape(shapes[name].shape)
            for name, part in zip(job.points, jnp.split(flat, ends[:-1]), strict=True)
        }

    def potential(data: dict[str, Any]) -> Callable[[Any], Any]:
        return lambda flat: util.potential_energy(model, (), sizes | data, unflatten(flat))

    initialise, iterate = hmc(potential_fn_gen=potential, algo="NUTS")
    structure = []

    def begin(seed: Any, point: Any, metric: Any, data: Any) -> Any:
        free = util.unconstrain_fn(model, (), sizes | data, point)
        state = initialise(
            jnp.concatenate([free[name].ravel() for name in job.points]),
            settings.warmup,
            inverse_mass_matrix=metric,
            adapt_mass_matrix=metric is None,
            dense_mass=metric is not None,
            target_accept_prob=settings.target_accept,
            max_tree_depth=settings.max_depth,
            trajectory_length=None,
            model_args=(data,),
            rng_key=jax.random.PRNGKey(seed),
        )
        leaves, tree = jax.tree.flatten(state)
        structure.append(tree)
        return leaves

    def advance(leaves: Any, data: Any) -> Any:
        def step(state: Any, _: None) -> Any:
            state = iterate(state, model_args=(data,))
            stats = {
                "diverging": state.diverging,
                "energy": state.energy,
                "lp": -state.potential_energy,
                "n_steps": state.num_steps,
                "acceptance_rate": state.accept_prob,
                "step_size": state.adapt_state.step_size,
            }
            return state, (util.constrain_fn(model, (), sizes | data, unflatten(state.z)), stats)

        state, kept = jax.lax.scan(step, jax.tree.unflatten(structure[0], leaves), length=BLOCK)
        return jax.tree.leaves(state), kept

    first = jax.jit(begin).lower(*arguments)
    with ThreadPoolExecutor() as pool:
        lowered = (first, jax.jit(advance).lower(first.out_info, data))
        return list(pool.map(lambda function: serialize_executable.serialize(function.compile()), lowered))


def _processor() -> str:
    """Machine code is tied to it, and a cache may be shared or cloned. Only Linux lists its instructions."""
    listing = Path("/proc/cpuinfo")
    flags = listing.exists() and re.search(r"^(flags|Features)\b.*", listing.read_text("utf-8"), re.MULTILINE)
    return flags[0] if flags else platform.node()


def sample(job: Job, progress: Progress) -> Samples:
    started, settings, (sizes, data) = time.perf_counter(), job.settings, _split(job)
    arguments = [
        (np.uint32(seed), point, job.metric, data)
        for seed, point in zip(settings.chain_seeds, job.each_point(), strict=True)
    ]
    layout = jax.tree.map(lambda array: (np.shape(array), str(array.dtype)), arguments[0])
    tuning = (settings.warmup, settings.target_accept, settings.max_depth)
    key = (job.source, sizes, layout, tuning, versions(*PACKAGES), _processor(), Path(__file__).read_bytes())

    def build(path: Path) -> None:
        progress.stage("compiling")
        path.write_bytes(pickle.dumps(_compile(job, arguments[0])))

    jax.jit(jnp.linalg.cholesky).lower(np.eye(2))  # lowering this loads the LAPACK kernels that cached code may call
    begin, advance = (
        serialize_executable.deserialize_and_load(*part)
        for part in pickle.loads(cache.built("numpyro", key, build).read_bytes())
    )
    compiled, counter = time.perf_counter(), ChainCounter(job, progress)

    def chain(number: int) -> Any:
        state, blocks = job.resume[number] if job.resume else begin(*arguments[number]), []
        for done in range(0, job.warmup + settings.draws, BLOCK):
            state, kept = advance(state, data)
            blocks.append(jax.device_get(kept))
            counter.update(number, done + BLOCK)
        kept = jax.tree.map(lambda *parts: np.concatenate(parts)[job.warmup :][: settings.draws], *blocks)
        return kept, jax.device_get(state)

    with ThreadPoolExecutor(settings.parallel_chains) as pool:
        results, resume = zip(*pool.map(chain, range(settings.chains)), strict=True)
    draws, stats = jax.tree.map(lambda *chains: np.stack(chains), *results)
    stats["tree_depth"] = np.floor(np.log2(np.maximum(stats["n_steps"], 1))).astype(int) + 1
    return Samples(
        draws, stats, job.algorithm, compiled - started, time.perf_counter() - compiled, versions(*PACKAGES), resume
    )
