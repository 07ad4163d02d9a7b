"""Runs replicates in batches, keeps those that are finished, and counts what became of them."""

import hashlib
import json
import os
import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields, is_dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..errors import BayesbioError, EngineUnavailable, InputError
from ..inference.backends import Backend
from ..inference.fitting import choose_backend, fit
from ..inference.jobs import versions
from ..inference.plan import Plan
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..inference.progress import Progress
from ..inference.saving.files import atomically
from ..inference.settings import Request
from ..inference.workers.executor import Executor
from ..inference.workers.worker import WorkerLost
from .findings import Tally

MOST_REPLICATES = 1_000_000
MOST_REASONS = 3

# One replicate's results, as JSON. "status" is "failed" or "unconverged", with a "reason", or is absent.
type Record = dict[str, Any]


class Study(Protocol):
    """A dataclass whose fields decide its results, which are the same wherever and in whatever order batches run."""

    @property
    def batch_size(self) -> int: ...

    def batch(self, first: int, count: int) -> list[Record]: ...


def check_replicates(replicates: int, fewest: int = 2) -> None:
    if not (isinstance(replicates, Integral) and fewest <= replicates <= MOST_REPLICATES):
        raise InputError(f"replicates must be a whole number from {fewest} to {MOST_REPLICATES:,}, not {replicates!r}.")


@dataclass(frozen=True)
class Runner:
    executor: Executor
    progress: Progress
    seed: int
    folder: Path | None = None

    @classmethod
    def of(
        cls, executor: Executor, progress: Progress, seed: int | None, out: str | os.PathLike[str] | None
    ) -> "Runner":
        """A folder remembers its seed, so that the same command goes on with the same replicates."""
        chosen = secrets.randbelow(2**31) if Request(seed).seed is None else int(seed or 0)
        if out is None:
            return cls(executor, progress, chosen)
        folder = Path(out).expanduser()
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            reason = "it is a file" if folder.is_file() else error.strerror
            raise InputError(f"Cannot keep replicates in the folder {folder}: {reason}.") from None
        stored_seed = _read(folder / "seed.json")
        if seed is None and isinstance(stored_seed, int):
            return cls(executor, progress, stored_seed, folder)
        _write(folder / "seed.json", chosen)
        return cls(executor, progress, chosen, folder)

    def records(self, studies: Sequence[Study], replicates: int) -> list[list[Record]]:
        """The records of each study's replicates, in order. Batches that are in the folder are not run again."""
        tasks = []
        paths = list[Path | None]()
        owners = []
        for number, study in enumerate(studies):
            fingerprint = self.folder and _fingerprint(study)
            for first in range(0, replicates, study.batch_size):
                tasks.append((study, first, count := min(study.batch_size, replicates - first)))
                paths.append(self.folder and self.folder / f"{fingerprint}-{first + 1}-{first + count}.json")
                owners.append(number)
        batches: list[Any] = [path and _read(path) for path in paths]
        pending = [
            task for task, batch in enumerate(batches) if not (isinstance(batch, list) and len(batch) == tasks[task][2])
        ]
        total = replicates * len(studies)
        if done := total - sum(tasks[task][2] for task in pending):
            self.progress.notice(f"Resumed: {done:,} of {total:,} replicates were in {self.folder}.")
        if pending:
            self.progress.begin("replicates")
            try:
                self.progress.advance(done, total)
                with closing(
                    self.executor.finished(_run_batch, [tasks[task] for task in pending], self.progress)
                ) as finished:
                    for position, records in finished:
                        batches[pending[position]] = records
                        done = done + len(records)
                        if path := paths[pending[position]]:
                            _write(path, records)
                        self.progress.advance(done, total)
            finally:
                self.progress.end()
        by_study: list[list[Record]] = [[] for _ in studies]
        for number, records in zip(owners, batches, strict=True):
            by_study[number] += records
        return by_study


def _run_batch(task: tuple[Study, int, int], progress: Progress) -> list[Record]:
    return task[0].batch(*task[1:])


def _read(path: Path) -> Any:
    """A file that is missing or damaged is work to be done again."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def _write(path: Path, content: object) -> None:
    with atomically(path) as temporary:
        temporary.write_text(json.dumps(content), "utf-8")


def _fingerprint(study: Study) -> str:
    """Batches are filed under it, so that none is ever taken for those of another model, design or seed."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return [type(value).__name__, *(getattr(value, field.name) for field in fields(value))]
        if isinstance(value, np.ndarray | np.generic):
            return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, Mapping | frozenset):
            return dict(value) if isinstance(value, Mapping) else sorted(value)
        return f"{type(value).__module__}.{type(value).__qualname__}"

    return hashlib.sha256(json.dumps([versions("bayesbio"), study], default=plain).encode()).hexdigest()[:16]


def fit_replicate(
    problem: Callable[[], Problem], backend: str | Backend, request: Request, record: Record
) -> Posterior | None:
    """An ordinary fit. What goes wrong is written in `record`, unless it is the machine's fault and not the data's."""
    try:
        plan = Plan(problem(), request.rewrite)
        chosen = choose_backend(backend, plan) if isinstance(backend, str) else backend
        try:
            posterior = fit(plan, chosen, request, Progress())
        except WorkerLost:
            posterior = fit(plan, chosen, request, Progress())
    except (EngineUnavailable, WorkerLost):
        raise
    except BayesbioError as error:
        record |= {"status": "failed", "reason": str(error)}
        return None
    record.setdefault("fits", []).append(chosen.name)
    if not posterior.converged and "status" not in record:
        record |= {"status": "unconverged", "reason": posterior.verdict.problems[0]}
    return posterior


def tally(records: Sequence[Record]) -> Tally:
    """Reasons that differ only in their numbers are counted together, under the first."""
    statuses = Counter(record.get("status") for record in records)
    first_of_kind = dict[str, str]()
    reasons = Counter(
        first_of_kind.setdefault("".join(filter(str.isalpha, record["reason"])), record["reason"])
        for record in records
        if "reason" in record
    )
    fits = Counter(name for record in records for name in record.get("fits", ()))
    return Tally(
        len(records), statuses["failed"], statuses["unconverged"], dict(reasons.most_common(MOST_REASONS)), dict(fits)
    )
