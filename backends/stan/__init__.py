"""The Stan backend."""

from typing import Any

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

    def environment(self) -> dict[str, str]:
        return settings_in_force()

    def status(self) -> tuple[bool, str]:
        return describe_installation()


backend = Stan()
