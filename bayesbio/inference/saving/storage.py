"""Saved fits: ArviZ's groups, and one more with all else that a fit needs. docs/saved-fits.md gives the format."""

import json
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...data.limits import MAX_BYTES
from ...errors import InputError
from ...model.evaluation.extended import NUMBER
from ...model.inputs import Inputs
from ...model.ir.serialise import from_json, to_json
from ...numerics.arrays import Array
from ..exact import Exact, Marginal
from ..posterior import Posterior, Timing
from ..problem import Problem, Provenance
from ..quantities import random_elements, shown_elements
from ..settings import Settings
from ..verdict import Exploration
from .datatree import CheckingDraws, Layout
from .files import atomically

FORMAT = 2  # which only adds to format 1, so what a file lacks takes its default
MAX_COMPRESSION = 100  # draws hardly compress, so no large fit is this much smaller as a file
_PLAIN = ("backend", "algorithm", "level", "monitor", "rewrites", "retries")


def save(posterior: Posterior, path: Path, checking: CheckingDraws) -> None:
    layout, problem, pool = Layout(posterior), posterior.problem, list[Array]()

    def pooled(value: Any) -> Any:
        """An array goes into one vector of numbers, and leaves its place there."""
        pool.append(np.ravel(value))
        return {"part": len(pool) - 1, "shape": np.shape(value)}

    def marginal_record(marginal: Marginal) -> dict[str, Any]:
        return {
            name: pooled(value) if np.ndim(value) else np.asarray(value).item()
            for name, value in vars(marginal).items()
        }

    groups = layout.groups(checking)
    manifest = {
        **{name: getattr(posterior, name) for name in _PLAIN},
        **{name: getattr(problem, name) for name in ("name", "prior", "question")},
        "markov": not posterior.independent,
        "settings": asdict(posterior.settings),
        "timing": asdict(posterior.timing),
        "exploration": asdict(posterior.exploration),
        "versions": dict(posterior.versions),
        "provenance": asdict(problem.data),
        "labels": dict(problem.inputs.labels),
        "inputs": {name: pooled(values) for name, values in problem.inputs.values.items()},
        "variables": {name: layout.name("variable", name) for name in posterior.state},
        "extended": {
            name: pooled(np.ascontiguousarray(values).view(float)) for name, values in posterior.extended.items()
        },
        "marginals": {key: marginal_record(marginal) for key, marginal in posterior.exact.marginals.items()},
        "log_marginal_likelihood": posterior.exact.log_marginal_likelihood,
    }
    groups["bayesbio"] = xr.Dataset(
        {
            "numbers": ("number", np.concatenate([np.zeros(1), *pool])),
            "ends": ("part", np.cumsum([1, *map(len, pool)])),
        },
        attrs={"model": to_json(problem.declaration), "manifest": json.dumps(manifest, default=lambda x: x.item())},
    )
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=layout.attributes() | {"bayesbio_format": FORMAT}), **groups})
    content = tree.to_netcdf(engine="h5netcdf")  # in memory, because HDF5 crashes the process when a write fails
    with atomically(path) as temporary:
        temporary.write_bytes(content)


def load(path: str | os.PathLike[str]) -> Posterior:
    try:
        # Given a path, xarray would reuse a handle that is still open on the file that this one replaced.
        file = Path(path).expanduser().open("rb")
    except FileNotFoundError:
        raise InputError(f"The saved fit {os.fspath(path)} does not exist.") from None
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from None
    try:
        with file, xr.open_datatree(file, engine="h5netcdf") as tree:
            if (version := tree.attrs.get("bayesbio_format")) is None:
                raise InputError("it was not saved by bayesbio")
            if version > FORMAT:
                raise InputError(f"it has format {version}, which needs a newer bayesbio")
            if tree.nbytes > max(MAX_BYTES, MAX_COMPRESSION * os.fstat(file.fileno()).st_size):
                raise InputError(f"it unpacks to {tree.nbytes >> 20:,} MiB, far more than a saved fit of its size")
            return _restore(tree)
    except InputError as error:
        raise InputError(f"Cannot load {os.fspath(path)}: {str(error).rstrip('.')}.") from None
    except (OSError, ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"Cannot load {os.fspath(path)}: it is damaged, or is not a saved fit ({error}).") from None


def _record[T](kind: type[T], values: dict[str, Any]) -> T:
    names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(
        **{name: tuple(value) if isinstance(value, list) else value for name, value in values.items() if name in names}
    )


def _restore(tree: xr.DataTree) -> Posterior:
    stored, drawn = tree.children["bayesbio"].dataset, tree.children["posterior"].dataset
    manifest, pool = json.loads(stored.attrs["manifest"]), np.split(stored["numbers"].values, stored["ends"].values)[1:]

    def unpooled(value: Any) -> Any:
        return pool[value["part"]].reshape(value["shape"]) if isinstance(value, dict) else value

    values = {name: unpooled(place) for name, place in manifest["inputs"].items()}
    inputs = Inputs(values, {name: tuple(labels) for name, labels in manifest["labels"].items()})
    provenance, settings = _record(Provenance, manifest["provenance"]), _record(Settings, manifest["settings"])
    declaration = from_json(stored.attrs["model"])
    if tree.attrs["bayesbio_format"] == 1:
        from .format_1 import with_annotations

        declaration = with_annotations(declaration, inputs)
    problem = Problem(manifest["name"], declaration, inputs, manifest["prior"], manifest["question"], provenance)
    state = {}
    for name, elements in random_elements(problem.bound).items():
        shown = shown_elements(problem.bound, name)
        draws = drawn[manifest["variables"][name]].values.reshape(settings.chains, settings.draws, len(shown))
        state[name] = np.ascontiguousarray(draws[..., np.searchsorted(shown, elements)])
    state |= {name: unpooled(place).view(NUMBER) for name, place in manifest.get("extended", {}).items()}
    marginals = {
        key: _record(Marginal, {name: unpooled(value) for name, value in record.items()})
        for key, record in manifest["marginals"].items()
    }
    stats = tree["sample_stats"].to_dataset() if "sample_stats" in tree.children else xr.Dataset()
    return _record(
        Posterior,
        {name: manifest[name] for name in (*_PLAIN, "versions")}
        | {
            "problem": problem,
            "settings": settings,
            "state": state,
            "stats": {str(name): array.values for name, array in stats.items()},
            "markov": manifest.get("markov", False),
            "timing": _record(Timing, manifest["timing"]),
            "exploration": _record(Exploration, manifest.get("exploration", {})),
            "exact": Exact(marginals, manifest["log_marginal_likelihood"]),
        },
    )
