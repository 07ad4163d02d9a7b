"""The PyMC backend."""

import os

from bayesbio.inference.workers.worker import SCRATCH
from bayesbio.model.binding.ranges import Ranges
from bayesbio.model.ir.statements import Distribution
from bayesbio.model.lowering.program import Program
from bayesbio.model.tables.densities import family_of

from ..codegen.engine import Engine
from ..codegen.names import Names
from .emitter import DISTRIBUTIONS, ONLY_FOR_DRAWS, PyMCEmitter


class PyMC(Engine):
    name, source_file, drawable = "pymc", "model.py", DISTRIBUTIONS.keys()

    def trusts(self, distribution: Distribution, ranges: Ranges) -> bool:
        key = family_of(distribution).key
        return key in DISTRIBUTIONS and key not in ONLY_FOR_DRAWS

    def emit(self, program: Program, names: Names) -> str:
        return PyMCEmitter(program, names).source()

    def environment(self) -> dict[str, str]:
        # With fast maths, one seed gives other draws from a cold cache than from a warm one.
        flags = "numba__fastmath=False,floatX=float64,mode=Mode,linker=numba"
        flags += f',base_compiledir="{SCRATCH}"'  # what is worth keeping goes to our cache: see compiled.py
        return {"PYTENSOR_FLAGS": ",".join(filter(None, (os.environ.get("PYTENSOR_FLAGS"), flags)))}


backend = PyMC()
