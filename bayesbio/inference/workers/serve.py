"""The worker's side. Run with the arguments MODULE and SCRATCH, it answers calls to that module's functions."""

import errno
import gc
import os
import pickle
import shutil
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from ...errors import BayesbioError, EngineError, EngineUnavailable
from ..progress import Progress
from . import cache
from .worker import kill_group


class _Replies(Progress):
    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.lock = stream, threading.Lock()

    def send(self, kind: str, content: Any) -> None:
        with self.lock:
            pickle.dump((kind, content), self.stream, pickle.HIGHEST_PROTOCOL)
            self.stream.flush()

    def stage(self, name: str) -> None:
        self.send("stage", (name,))

    def advance(self, done: int, total: int) -> None:
        self.send("advance", (done, total))

    def notice(self, text: str) -> None:
        self.send("notice", (text,))


def _listen(stream: BinaryIO, requests: SimpleQueue[Any], scratch: str) -> None:
    """The pipe closes when the parent dies, however it dies."""
    try:
        while True:
            requests.put(pickle.load(stream))
    except EOFError:
        shutil.rmtree(scratch, ignore_errors=True)
    except Exception:
        traceback.print_exc()
    finally:
        kill_group(os.getpid())


def serve(module: str, scratch: str) -> None:
    # The engines print freely, so the pipes move off the standard streams.
    incoming, replies = os.fdopen(os.dup(0), "rb"), _Replies(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.umask(os.umask(0o077) | cache.WRITABLE_BY_OTHERS)  # what the engines write is code
    requests: SimpleQueue[Any] = SimpleQueue()
    failure = None
    gc.set_threshold(100_000)  # importing an engine and building its graphs makes much that lasts, and little garbage
    try:
        import_module("bayesbio.inference.jobs")  # before another thread could begin to import it, by unpickling
        threading.Thread(target=_listen, args=(incoming, requests, scratch), daemon=True).start()
        engine = import_module(module)
    except ImportError as error:
        failure = EngineUnavailable(f"The engine cannot be loaded: {error}. Reinstall bayesbio with its dependencies.")
    while True:
        function, job = requests.get()
        try:
            if failure is not None:
                raise failure
            replies.send("result", getattr(engine, function)(job, replies))
        except BayesbioError as error:
            replies.send("error", error)
        except Exception as error:
            advice = ""
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                advice = f"\nThe temporary folder {Path(scratch).parent} is full. Set TMPDIR to another."
            failed = EngineError(f"The engine failed: {type(error).__name__}: {str(error)[:1500]}{advice}")
            failed.add_note(traceback.format_exc())
            replies.send("error", failed)


if __name__ == "__main__":
    serve(*sys.argv[1:])
