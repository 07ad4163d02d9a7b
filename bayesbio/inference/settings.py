"""How long and how carefully to sample."""

import os
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from ..errors import InputError


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Request:
    """What the user asked for. Whatever is None is chosen, and may be raised by a retry."""

    seed: int | None = None
    chains: int = 4
    draws: int | None = None
    warmup: int | None = None
    level: float = 0.95
    rewrite: bool = True

    def __post_init__(self) -> None:
        for name, least, most in (
            ("seed", 0, 2**63 - 1),
            ("chains", 1, 256),
            ("draws", 4, 10**7),
            ("warmup", 0, 10**7),
        ):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
                raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
        if not 0 < self.level < 1:
            raise InputError(f"level must lie between 0 and 1, as 0.95 does; {self.level!r} does not.")


@dataclass(frozen=True)
class Settings:
    """One attempt."""

    seed: int = 0
    chains: int = 4
    draws: int = 1000
    warmup: int = 1000
    target_accept: float = 0.8
    max_depth: int = 10
    use_curvature: bool = False  # keep the curvature at the mode as the metric, and adapt only the step size
    stream: int = 0  # from the data, so that one seed gives independent draws for two data sets
    stuck_before: bool = False  # an earlier attempt mixed poorly

    @property
    def parallel_chains(self) -> int:
        return min(self.chains, cores())

    @property
    def chain_seeds(self) -> list[int]:
        return self.rng("chains").choice(2**31 - 1, self.chains, replace=False).tolist()  # type: ignore[no-any-return]

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each use of the seed."""
        return np.random.default_rng([self.seed, self.stream, *purpose.encode()])
