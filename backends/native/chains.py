"""Runs nutpie's chains on a compiled density. Each is a thread of nutpie's, and never waits for Python.

nutpie cannot continue a chain that has ended. So each is started as a very long one, and is paused when it has enough
draws. How far it ran before the pause took hold changes nothing, since its next draws are the same in any case.
"""

import importlib.machinery
import importlib.util
import sys
import time
import weakref
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from bayesbio.errors import EngineError
from bayesbio.inference.fitting import MAX_DRAWS, MAX_STORED
from bayesbio.inference.progress import Progress
from bayesbio.inference.settings import Settings, cores
from bayesbio.model.compilation.kernel import Kernel
from bayesbio.model.compilation.machine import Module
from bayesbio.numerics.arrays import Array

STATISTICS = {  # nutpie's name for each
    "lp": "logp",
    "acceptance_rate": "mean_tree_accept",
    "step_size": "step_size",
    "tree_depth": "depth",
    "n_steps": "n_steps",
    "diverging": "diverging",
    "energy": "energy",
}
# What a chain shares with the two functions below. `done` counts the iterations, from minus the warm-up.
CONTEXT = np.dtype([(name, np.int64) for name in ("density", "data", "work", "draws", "done", "stopping")])

# The two functions that nutpie calls. A positive status tells it to reject the point, and not to give up.
CALLBACKS = """
%Context = type {ptr, ptr, ptr, ptr, i64, i64}
declare double @llvm.fabs.f64(double)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define i64 @log_density(i64 %size, ptr %point, ptr %gradient, ptr %result, ptr %shared) nounwind {
entry:
  %context = load %Context, ptr %shared
  %stopping = extractvalue %Context %context, 5
  %stop = icmp ne i64 %stopping, 0
  br i1 %stop, label %reject, label %evaluate
evaluate:
  %density = extractvalue %Context %context, 0
  %data = extractvalue %Context %context, 1
  %work = extractvalue %Context %context, 2
  %value = call double %density(ptr %point, ptr %gradient, ptr %data, ptr %work)
  store double %value, ptr %result
  br label %check
check:
  %i = phi i64 [0, %evaluate], [%next, %further]
  %number = phi double [%value, %evaluate], [%slope, %further]
  %magnitude = call double @llvm.fabs.f64(double %number)
  %finite = fcmp olt double %magnitude, 0x7FF0000000000000
  br i1 %finite, label %passed, label %reject
passed:
  %more = icmp slt i64 %i, %size
  br i1 %more, label %further, label %accept
further:
  %place = getelementptr double, ptr %gradient, i64 %i
  %slope = load double, ptr %place
  %next = add i64 %i, 1
  br label %check
accept:
  ret i64 0
reject:
  ret i64 3
}

define i64 @record(i64 %size, i64 %expanded, ptr %point, ptr %unused, ptr %shared) nounwind {
entry:
  %context = load %Context, ptr %shared
  %done = extractvalue %Context %context, 4
  %warming = icmp slt i64 %done, 0
  br i1 %warming, label %count, label %keep
keep:
  %draws = extractvalue %Context %context, 3
  %start = mul i64 %done, %size
  %row = getelementptr double, ptr %draws, i64 %start
  %bytes = mul i64 %size, 8
  call void @llvm.memcpy.p0.p0.i64(ptr %row, ptr %point, i64 %bytes, i1 false)
  br label %count
count:
  %counter = getelementptr %Context, ptr %shared, i32 0, i32 4
  %next = add i64 %done, 1
  store atomic i64 %next, ptr %counter release, align 8
  ret i64 0
}
"""


@cache
def _callbacks() -> Module:
    return Module(CALLBACKS)


@cache
def _nutpie() -> Any:
    """Its compiled module alone. The package imports ArviZ, which takes longer than most fits."""
    name = "nutpie._lib"
    if name not in sys.modules:
        package = importlib.util.find_spec("nutpie")
        assert package is not None
        spec = importlib.machinery.PathFinder.find_spec(name, package.submodule_search_locations)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _stop(sampler: Any, context: Array) -> None:
    context["stopping"] = 1  # which ends a long trajectory at once
    if not sampler.is_empty(ignore_error=True):
        sampler.abort()


class Chain:
    def __init__(self, kernel: Kernel, start: Array, seed: int, settings: Settings) -> None:
        self.kernel = kernel
        self.start = start
        self.seed = seed
        self.settings = settings
        self.warmup = max(settings.warmup, 1)
        longest = max(settings.draws, min(MAX_DRAWS, 2 * MAX_STORED // (settings.chains * kernel.size)))
        self.draws = np.empty((longest + 1, kernel.size))  # which takes memory only as it is filled
        self.work = kernel.work_area()
        pointers = (array.ctypes.data for array in (kernel.data, self.work, self.draws))
        self.context = np.array((kernel.address, *pointers, -self.warmup, 0), CONTEXT)
        self.taken = 0  # of the draws
        self.sampler: Any = None

    @property
    def done(self) -> int:
        return int(self.context["done"])

    def run(self) -> None:
        if self.sampler is not None:
            self.sampler.resume()
            return
        nutpie, size, callbacks = _nutpie(), self.kernel.size, _callbacks()
        options = nutpie.PyNutsSettings.Diag(self.seed)
        options.update(
            {
                "num_chains": 1,
                "num_tune": self.warmup,
                "num_draws": len(self.draws),
                "maxdepth": self.settings.max_depth,
                "target_accept": self.settings.target_accept,
                # A metric from the gradients is learnt sooner, but one from the draws alone suits long tails better.
                "use_grad_based_mass_matrix": not self.settings.stuck_before,
            }
        )
        start, tries, rng = self.start, count(), np.random.default_rng(self.seed)

        def initial_point(_: int) -> Array:
            """nutpie asks again if any slope there is exactly zero, because it takes its first metric from them."""
            return np.asarray(start + min(next(tries), 10) * 1e-4 * rng.standard_normal(size))

        shared, kept = self.context.ctypes.data, (self.kernel, self.work, self.draws, self.context)
        model = nutpie.PyMcModel(
            nutpie.LogpFunc(callbacks.address("log_density"), shared, kept),
            nutpie.ExpandFunc(size, 0, callbacks.address("record"), shared, kept),
            [],
            size,
            {},
            {},
            initial_point,
            None,
        )
        quiet, storage = nutpie.ProgressType.none(), nutpie.PyStorage.arrow()
        self.sampler = nutpie.PySampler.from_pymc(options, 1, model, quiet, None, 1000, storage)
        self.stop = weakref.finalize(self, _stop, self.sampler, self.context)

    def check(self) -> None:
        """Raises the error of a chain that has failed."""
        try:
            self.sampler.wait(0.001)  # with no time at all, it would not look
        except TimeoutError:
            return
        except RuntimeError as error:
            reason = str(error).split("Stack backtrace")[0]
            raise EngineError(f"The native sampler failed: {' '.join(reason.split())}") from None

    def take(self, draws: int) -> tuple[Array, dict[str, Array]]:
        """The next so many draws, with their statistics."""
        rows = slice(self.taken, self.taken + draws)
        self.taken += draws
        (table,) = self.sampler.inspect().get_arrow_trace()[1]
        stats = {name: np.asarray(table.column(key))[self.warmup :][rows] for name, key in STATISTICS.items()}
        return self.draws[rows], stats


def advance(chains: Sequence[Chain], draws: int, progress: Progress) -> tuple[Array, dict[str, Array]]:
    """So many more draws from each chain. The first two axes of each array are the chain and the draw."""
    goal = chains[0].taken + draws + 1  # a draw's statistics are recorded after the draw itself
    first = sum(min(chain.done, goal) for chain in chains)
    waiting, running = [chain for chain in chains if chain.done < goal], list[Chain]()
    started = reported = time.perf_counter()
    try:
        while waiting or running:
            while waiting and len(running) < 2 * cores():  # more than the cores, so that they end together
                running.append(waiting.pop(0))
                running[-1].run()
            time.sleep(min(0.0005 + (time.perf_counter() - started) / 100, 0.05))
            for chain in [chain for chain in running if chain.done >= goal]:
                chain.sampler.pause()
                running.remove(chain)
            if (now := time.perf_counter()) - reported > 0.1:
                reported = now
                for chain in running:
                    chain.check()
                progress.advance(sum(min(chain.done, goal) for chain in chains) - first, goal * len(chains) - first)
    except BaseException:
        for chain in chains:
            if chain.sampler is not None:
                chain.stop()
        raise
    free, stats = zip(*(chain.take(draws) for chain in chains), strict=True)
    return np.stack(free), {name: np.stack([each[name] for each in stats]) for name in STATISTICS}
