"""Runs many tasks: in processes on this machine, or on a Dask cluster. Where a task runs never changes its result."""

import pickle
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

from ...errors import EngineError, EngineUnavailable, InputError
from ..jobs import versions
from ..progress import NoticesOnly, Progress
from ..settings import cores
from . import downloads
from .worker import Worker, WorkerLost

MOST_WORKERS = 16  # unless more are asked for: each may load an engine of its own
ATTEMPTS = 3  # at a task whose process dies
CONNECTING_SECONDS = 10
# Or glibc hands each temporary array back to the system, and a batch spends half its time on page faults.
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}

type Work[T, R] = Callable[[T, Progress], R]
type Submit = Callable[[Any, Any], futures.Future[Any]]


@dataclass(frozen=True)
class Executor:
    workers: int | None = None  # local processes; by default, as many as the cores and the tasks can use
    scheduler: str | None = None  # the address of a Dask scheduler, which then takes their place

    def __post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, Integral) and 1 <= self.workers <= 1024):
            raise InputError(f"workers must be a whole number from 1 to 1,024, not {self.workers!r}.")
        if self.workers is not None and self.scheduler is not None:
            raise InputError("Give a number of local workers or a scheduler, not both.")
        if self.scheduler is not None and not (isinstance(self.scheduler, str) and self.scheduler.strip()):
            raise InputError("A scheduler is given by its address, as tcp://HOST:PORT.")

    def suited_to(self, tasks: int, cores_each: int = 1) -> "Executor":
        """With the number of local workers settled."""
        if self.scheduler:
            return self
        return Executor(max(1, min(tasks, self.workers or min(cores() // cores_each, MOST_WORKERS))))

    @property
    def stays_here(self) -> bool:
        """One worker is this process, whose engines are already loaded."""
        return self.workers == 1

    def finished[T, R](self, work: Work[T, R], tasks: Sequence[T], progress: Progress) -> Generator[tuple[int, R]]:
        """Each task's place and result, as it is finished. Closing the iterator stops the rest.

        `work` is a module's function. In another process it can show only notices.
        """
        executor = self.suited_to(len(tasks))
        if executor.stays_here:
            yield from ((place, work(task, progress)) for place, task in enumerate(tasks))
        elif tasks:
            with (
                _cluster(executor.scheduler, progress)
                if executor.scheduler
                else _processes(executor.workers, progress) as submit
            ):
                places = {submit(work, task): place for place, task in enumerate(tasks)}
                for future in futures.as_completed(places):
                    yield places.pop(future), future.result()

    def map[T, R](self, work: Work[T, R], tasks: Sequence[T], progress: Progress, title: str) -> list[R]:
        """The results in order. Here each task shows its own progress; from elsewhere the tasks are counted."""
        executor = self.suited_to(len(tasks))
        shown = Progress() if executor.stays_here else progress
        results: dict[int, R] = {}
        shown.begin(title)
        try:
            for place, result in executor.finished(work, tasks, progress):
                results[place] = result
                shown.advance(len(results), len(tasks))
        finally:
            shown.end()
        return [results[place] for place in range(len(tasks))]


def perform(job: bytes, progress: Progress) -> Any:
    """In a worker. The task comes as bytes, so that the modules which it needs are imported by the main thread."""
    work, task = pickle.loads(job)
    return work(task, NoticesOnly(progress))


@contextmanager
def _processes(count: int | None, progress: Progress) -> Iterator[Submit]:
    """A thread for each worker. Unlike a process pool's, these never run the user's script again or outlive it."""
    workers, starting, over = dict[int, Worker](), threading.Lock(), threading.Event()

    def attempt(job: bytes, left: int) -> Any:
        with starting:
            if over.is_set():
                return None
            if (worker := workers.get(threading.get_ident())) is None:
                worker = workers[threading.get_ident()] = Worker(__name__, KEEP_MEMORY)
        try:
            return worker.call("perform", job, progress)
        except WorkerLost:
            with starting:
                workers.pop(threading.get_ident()).stop()
            if over.is_set() or left == 1:
                raise
            progress.notice("A worker was lost. Its task was given to a new one.")
            return attempt(job, left - 1)

    pool = futures.ThreadPoolExecutor(count)
    try:
        yield lambda work, task: pool.submit(lambda: attempt(pickle.dumps((work, task)), ATTEMPTS))
    finally:
        with starting:
            over.set()
            for worker in workers.values():
                worker.stop()
        pool.shutdown(cancel_futures=True)


def _perform_on_cluster[T, R](work: Work[T, R], task: T, downloads_forbidden: bool) -> R:
    with downloads.forbidden_if(downloads_forbidden):
        return work(task, Progress())


def _with_version_check(expected: str) -> Callable[..., Any]:
    """Dask sends a nested function as code, so this one runs on a worker with any version of bayesbio, or none."""

    def run_checked(pickled_call: bytes | None = None) -> Any:
        from importlib.metadata import version

        if (installed := version("bayesbio")) != expected:
            raise ImportError(f"a worker has bayesbio {installed}, and this machine has {expected}")
        return pickled_call and pickle.loads(pickled_call)()

    return run_checked


@contextmanager
def _cluster(address: str, progress: Progress) -> Iterator[Submit]:
    try:
        import distributed
    except ImportError:
        raise EngineUnavailable("A scheduler needs Dask. Install it with: pip install 'bayesbio[cluster]'") from None
    dask: Any = distributed
    try:
        dask.comm.get_address_host_port(address)
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"'{address}' is not a scheduler's address, such as tcp://HOST:PORT: {error}.") from None
    try:
        client = dask.Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
    except OSError:
        raise EngineError(f"No Dask scheduler answered at {address} in {CONNECTING_SECONDS} seconds.") from None
    with client:
        if not client.nthreads():
            progress.notice(f"The scheduler at {address} has no workers. Waiting for one.")
        pool, forbidden = client.get_executor(pure=False), downloads.are_forbidden()
        run_checked = _with_version_check(versions("bayesbio")["bayesbio"])

        def submit(work: Any, task: Any) -> Any:
            return pool.submit(partial(run_checked, pickle.dumps(partial(_perform_on_cluster, work, task, forbidden))))

        try:
            client.run(run_checked)  # before any work is sent; a worker that joins later is checked by each task
            yield submit
        except (dask.KilledWorker, futures.CancelledError) as error:
            raise EngineError(f"The cluster did not finish a task: {error or 'it was cancelled'}") from None
        except ImportError as error:
            raise EngineUnavailable(f"The cluster's workers need the same packages as this machine: {error}.") from None
        finally:
            pool.shutdown(wait=False)
