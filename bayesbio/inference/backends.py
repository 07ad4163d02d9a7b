"""What a backend is, and finding them through the entry-point group `bayesbio.backends`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from ..errors import InputError, unknown

if TYPE_CHECKING:
    from ..numerics.arrays import Array
    from .jobs import Samples
    from .plan import Plan
    from .progress import Progress
    from .settings import Settings

ORDER = ("exact", "native", "pymc", "numpyro", "stan")  # in tables; any others follow


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def status(self) -> tuple[bool, str]:
        """Whether it can run on this machine, with its version or else the fix."""

    def declines(self, plan: Plan) -> str | None:
        """Why it cannot take this model, if it cannot."""

    def run(self, plan: Plan, settings: Settings, progress: Progress) -> Samples: ...


@runtime_checkable
class FixedLength(Backend, Protocol):
    """Its chains are as long as the user says, or else as it says. They are judged, but not extended or retried."""

    @property
    def usual_draws(self) -> int: ...

    @property
    def usual_warmup(self) -> int: ...


@runtime_checkable
class GradientSampler(Backend, Protocol):
    """It samples `plan.for_engines`. Its chains are extended, or started again, until they converge."""

    def prepare(self) -> None:
        """Start loading the engine, without waiting for it."""

    def resume(self, earlier: Samples, settings: Settings, draws: int, progress: Progress) -> Samples:
        """So many more draws from each of the chains that a run under `settings` gave."""

    def log_density(self, plan: Plan, points: dict[str, Array], progress: Progress) -> Array: ...


@runtime_checkable
class GeneratesSource(GradientSampler, Protocol):
    def compiling(self, plans: Sequence[Plan], progress: Progress) -> AbstractContextManager[None]:
        """Get ready for these plans in the background, for as long as the context lasts."""

    def code(self, plan: Plan) -> str: ...

    def export(self, plan: Plan) -> dict[str, str]: ...


@cache
def _entry_points() -> dict[str, EntryPoint]:
    by_name = {point.name: point for point in entry_points(group="bayesbio.backends")}
    return dict(sorted(by_name.items(), key=lambda item: (*ORDER, item[0]).index(item[0])))


def backend_names() -> list[str]:
    return list(_entry_points())


def usual_backend_names() -> list[str]:
    """Without those that set `only_when_named`, as the teaching samplers do."""
    return [name for name in backend_names() if not getattr(find_backend(name), "only_when_named", False)]


def find_backend(name: str) -> Backend:
    if name not in _entry_points():
        raise unknown("backend", name, _entry_points())
    backend: Backend = _entry_points()[name].load()
    return backend


def engine_names() -> list[str]:
    return [name for name in backend_names() if isinstance(find_backend(name), GeneratesSource)]


def sampler_names() -> list[str]:
    return [name for name in backend_names() if isinstance(find_backend(name), GradientSampler)]


def find_sampler(name: str) -> GradientSampler:
    if not isinstance(backend := find_backend(name), GradientSampler):
        raise InputError(f"The {name} backend translates no model. Choose from: {', '.join(sampler_names())}.")
    return backend


def start_engines(names: Sequence[str]) -> None:
    """Those that are named can load while the model and data are read."""
    for name in filter(backend_names().__contains__, names):
        if isinstance(backend := find_backend(name), GeneratesSource) and backend.status()[0]:
            backend.prepare()


def find_engine(name: str) -> GeneratesSource:
    if not isinstance(backend := find_backend(name), GeneratesSource):
        raise InputError(f"The {name} backend generates no source. Choose from: {', '.join(engine_names())}.")
    return backend
