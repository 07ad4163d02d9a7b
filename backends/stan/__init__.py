"""The Stan backend."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from bayesbio.errors import BayesbioError
from bayesbio.inference.plan import Plan
from bayesbio.inference.progress import NoticesOnly, Progress
from bayesbio.model.binding.ranges import Ranges
from bayesbio.model.ir.statements import Distribution
from bayesbio.model.lowering.program import Program
from bayesbio.model.tables.densities import family_of

from ..codegen.engine import Engine
from ..codegen.names import Names
from .emitter import StanEmitter
from .spelling import DENSITIES, DRAWS
from .toolchain import describe_installation, settings_in_force


class Stan(Engine):
    name, source_file, drawable = "stan", "model.stan", DRAWS.keys()

    def trusts(self, distribution: Distribution, ranges: Ranges) -> bool:
        return family_of(distribution).key in DENSITIES

    def emit(self, program: Program, names: Names) -> str:
        return StanEmitter(program, names).source()

    def encode(self, program: Program, names: Names) -> dict[str, Any]:
        """Stan counts from 1."""
        positions = {
            names[name]: given.values + 1 for name, given in program.inputs.items() if given.kind == "position"
        }
        return super().encode(program, names) | positions

    @contextmanager
    def compiling(self, plans: Sequence[Plan], progress: Progress) -> Iterator[None]:
        """A C++ build takes one core for many seconds, during which the other engines can run."""
        jobs, worker = [self._job(plan.for_engines, {})[0] for plan in plans], self._worker()

        def build() -> None:
            with suppress(
                BayesbioError, OSError, ValueError
            ):  # the fit itself will meet the error again, and report it
                for job in jobs:
                    worker.call("build", job, NoticesOnly(progress))

        (thread := threading.Thread(target=build, daemon=True)).start()
        try:
            yield
        except BaseException:
            if thread.is_alive():
                worker.stop()
            raise

    def environment(self) -> dict[str, str]:
        return settings_in_force()

    def status(self) -> tuple[bool, str]:
        return describe_installation()


backend = Stan()
