"""A process of its own for each engine, started on demand and kept for the next fit.

That keeps JAX's threads and settings away from PyMC's forks and from the user's session, and lets Ctrl-C stop any
engine at once: the worker leads a process group, which is killed whole. A worker whose parent has gone kills itself.
"""

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self

from ...errors import EngineError
from ..progress import Progress
from . import cache

# Chains are the parallelism. Threads inside each would only compete with the other chains.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
SCRATCH = "<scratch>"  # in a variable's value, stands for the worker's temporary folder

type Environment = Mapping[str, str | None]  # changes to the user's environment; None removes a variable


class WorkerLost(EngineError):
    """The process died, which says nothing of the job that it had."""


def kill_group(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


class Worker:
    _running: ClassVar[dict[str, Any]] = {}
    _starting: ClassVar[threading.Lock] = threading.Lock()

    @classmethod
    def running(cls, module: str, environment: Environment) -> Self:
        """The worker that has `module` loaded under that environment."""
        environment = {cache.VARIABLE: str(cache.named() or ""), **environment}
        with cls._starting:
            worker: Self | None = cls._running.get(module)
            if worker is not None and worker.parent != os.getpid():  # inherited through a fork, so not ours to use
                worker = None
            if worker is not None and not worker._can_serve(environment):
                with worker.busy:  # another thread's fit may be running in it
                    worker.stop()
                worker = None
            cls._running[module] = worker = worker or cls(module, environment)
            return worker

    def __init__(self, module: str, environment: Environment) -> None:
        self.environment, self.parent, self.busy = environment, os.getpid(), threading.Lock()
        self.cache_root = cache.root()
        self.scratch = Path(tempfile.mkdtemp(prefix="bayesbio-"))
        variables: dict[str, str] = _ONE_THREAD | dict(os.environ)
        for name, value in {**environment, "TMPDIR": SCRATCH}.items():
            if value is None:
                variables.pop(name, None)
            else:
                variables[name] = value.replace(SCRATCH, self.scratch.as_posix())
        with (self.scratch / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "bayesbio.inference.workers.serve", module, str(self.scratch)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=variables,
                start_new_session=True,
            )
        atexit.register(self.stop)

    def _can_serve(self, environment: Environment) -> bool:
        return self.environment == environment and self.cache_root == cache.root() and self.process.poll() is None

    def call(self, function: str, job: object, progress: Progress) -> Any:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests is not None and replies is not None
        with self.busy:
            try:
                pickle.dump((function, job), requests)
                requests.flush()
                while (reply := pickle.load(replies))[0] not in ("result", "error"):
                    getattr(progress, reply[0])(*reply[1])
            except (EOFError, BrokenPipeError, ValueError, pickle.UnpicklingError):  # ValueError: a closed pipe
                log = self.scratch / "log"
                output = ""
                with suppress(OSError):  # another thread may be stopping this worker
                    output = log.read_text("utf-8", "replace").strip()[-1500:]
                self.stop()
                raise WorkerLost(
                    f"The engine's process ended unexpectedly, with status {self.process.returncode}. {output}"
                ) from None
            except BaseException:
                self.stop()
                raise
        if reply[0] == "error":
            raise reply[1]
        return reply[1]

    def stop(self) -> None:
        if self.parent == os.getpid() and self.scratch.exists():
            kill_group(self.process.pid)
            self.process.wait()
            for pipe in (self.process.stdin, self.process.stdout):
                with suppress(OSError):
                    assert pipe is not None
                    pipe.close()
            shutil.rmtree(self.scratch, ignore_errors=True)
