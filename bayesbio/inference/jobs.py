"""What goes to an engine's worker, and what any backend gives back."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..numerics.arrays import Array
from .settings import Settings

if TYPE_CHECKING:
    from .exact import Exact
    from .plan import Plan

# Every engine reports these for each draw, under ArviZ's names. Other chains may have any of them, or none.
STATISTICS = {
    "lp": float,
    "acceptance_rate": float,
    "step_size": float,
    "tree_depth": int,
    "n_steps": int,
    "diverging": bool,
    "energy": float,
}


@dataclass(frozen=True)
class Job:
    """Source and arrays, under the source's own identifiers."""

    source: str
    data: Mapping[str, Any]
    points: Mapping[str, Array]  # constrained values of each parameter, with one row for each chain or point
    settings: Settings = field(default_factory=Settings)
    metric: Array | None = None  # the inverse metric, over the unconstrained `points` flattened by rows
    resume: Sequence[Any] = ()  # for each chain, the engine's own record of where it stopped

    def each_point(self) -> Iterator[dict[str, Array]]:
        for row in range(len(next(iter(self.points.values())))):
            yield {name: np.array(values[row]) for name, values in self.points.items()}

    @property
    def warmup(self) -> int:
        """The iterations to discard now."""
        return 0 if self.resume else self.settings.warmup

    def continues(self, earlier: "Job") -> bool:
        same = self.source == earlier.source and all(
            np.array_equal(self.data[name], earlier.data[name]) for name in self.data
        )
        return same and bool(self.resume) and self.settings.chains == earlier.settings.chains

    @property
    def algorithm(self) -> str:
        return nuts_description(from_curvature=self.metric is not None)


def nuts_description(*, from_curvature: bool) -> str:
    return f"NUTS, {'metric from the curvature at the mode' if from_curvature else 'adapted diagonal metric'}"


@dataclass(frozen=True)
class Samples:
    """Arrays have the chain and the draw as their first two axes."""

    draws: Mapping[str, Array]  # of the parameters of the plan's rewritten model
    stats: Mapping[str, Array]
    algorithm: str
    compile_seconds: float = 0.0
    sampling_seconds: float = 0.0
    versions: Mapping[str, str] = field(default_factory=dict)
    resume: Sequence[Any] = ()  # what an engine needs to run the same chains on
    exact: "Exact | None" = None
    plan: "Plan | None" = None  # the one whose parameters were drawn, if the backend made another of its own
    markov: bool = False  # the draws are Markov chains, even if they have no statistics


def joined(first: Samples, second: Samples) -> Samples:
    """The same chains, extended."""
    draws, stats = (
        {name: np.concatenate([a[name], b[name]], axis=1) for name in a}
        for a, b in ((first.draws, second.draws), (first.stats, second.stats))
    )
    return replace(second, draws=draws, stats=stats)


def load_source(source: str) -> dict[str, Any]:
    """Run generated Python source as a module."""
    namespace: dict[str, Any] = {"__name__": "generated_model"}
    exec(compile(source, "<generated model>", "exec"), namespace)
    return namespace


def versions(*packages: str) -> dict[str, str]:
    from importlib.metadata import version

    return {package: version(package) for package in packages}


def to_json(values: Mapping[str, Any]) -> str:
    """One name on each line. Python and Stan both read the non-standard `Infinity`."""
    lines = (f" {json.dumps(name)}: {json.dumps(np.asarray(value).tolist())}" for name, value in values.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
