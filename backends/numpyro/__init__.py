"""The NumPyro backend."""

import os

from bayesbio.inference.workers.worker import Environment
from bayesbio.model.binding.ranges import Ranges
from bayesbio.model.ir.expressions import Ref
from bayesbio.model.ir.statements import Define, Distribution
from bayesbio.model.lowering.program import Program
from bayesbio.model.tables.densities import family_of

from ..codegen.engine import Engine
from ..codegen.names import Names
from .emitter import DISTRIBUTIONS, ONLY_FOR_DRAWS, NumPyroEmitter


class NumPyro(Engine):
    name, source_file, drawable = "numpyro", "model.py", DISTRIBUTIONS.keys()

    def trusts(self, distribution: Distribution, ranges: Ranges) -> bool:
        """Under jit NumPyro does not check arguments, and it clips probabilities: a bad one gives a finite density."""
        family = family_of(distribution)
        if family.key not in DISTRIBUTIONS or family.key in ONLY_FOR_DRAWS:
            return False
        if isinstance(p := distribution.arguments.get("p"), Ref):
            if any(isinstance(s, Define) and s.target.name == p.name for s in ranges.bound.statements):
                return False
        elif p is not None:
            return False
        spans = ((domain, ranges.of(distribution.arguments[keyword])) for keyword, domain in family.parameters.items())
        return all(domain.lower <= low and high <= domain.upper for domain, (low, high) in spans)

    def emit(self, program: Program, names: Names) -> str:
        return NumPyroEmitter(program, names).source()

    def environment(self) -> Environment:
        """The user's settings, such as a device count, are for their own JAX. Here they would break cached code."""
        inherited = dict.fromkeys(name for name in os.environ if name.startswith(("JAX_", "XLA_")))
        return {**inherited, "JAX_ENABLE_X64": "1", "JAX_PLATFORMS": "cpu"}


backend = NumPyro()
