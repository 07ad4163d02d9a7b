"""Turns LLVM's assembly language into machine code for this processor, in memory. No C compiler is needed."""

import threading
from functools import cache, lru_cache
from typing import Any

_COMPILING = threading.RLock()


@cache
def llvm() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


@cache
def _processor() -> dict[str, str]:
    return {"cpu": llvm().get_host_cpu_name(), "features": llvm().get_host_cpu_features().flatten()}


class Module:
    """Compiled functions. Their addresses are good for as long as this object lives."""

    def __init__(self, source: str, *, vectorise: bool = False) -> None:
        with _COMPILING:
            binding = llvm()
            target = binding.Target.from_triple(binding.get_process_triple())
            machine = target.create_target_machine(**_processor(), opt=1, jit=True)
            module = binding.parse_assembly(source)
            if vectorise:
                module.triple, module.data_layout = machine.triple, str(machine.target_data)
                options = binding.create_pipeline_tuning_options(speed_level=2)
                builder = binding.create_pass_builder(machine, options)
                builder.getModulePassManager().run(module, builder)
            self._engine = binding.create_mcjit_compiler(module, machine)
            self._engine.finalize_object()

    def address(self, function: str) -> int:
        with _COMPILING:
            return int(self._engine.get_function_address(function))


@lru_cache(64)
def compiled(source: str) -> Module:
    """The source holds no data, so the replicates of a simulation often share it."""
    return Module(source)
