"""Draws that were made elsewhere, in any form, as an array by chain and draw for each element."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bayesbio.data import coda
from bayesbio.data.dataset import fold
from bayesbio.data.numbers import distinct, to_numbers
from bayesbio.data.sources import read
from bayesbio.errors import InputError
from bayesbio.numerics.arrays import Array

_COUNTERS = {"", "draw", "iter", "iteration", "unnamed:_0"}


@dataclass(frozen=True)
class Chains:
    draws: dict[str, Array]  # by key, such as b[2,3]. Subscripts count from 1
    files: Sequence[Path] = ()
    notes: list[str] = field(default_factory=list)


def read_draws(source: Any, names: Sequence[str] = (), encoding: str | None = None) -> Chains:
    parts = list(source) if isinstance(source, list | tuple) else [source]
    if parts and all(isinstance(part, str | os.PathLike) for part in parts):
        return _from_files([Path(part).expanduser() for part in parts], encoding)
    if parts and all(hasattr(part, "columns") for part in parts):
        return Chains(_joined([_from_table(part) for part in parts]))
    if parts and all(isinstance(part, Mapping) for part in parts):
        return Chains(_joined([_from_mapping(part) for part in parts]))
    return Chains(_from_array(_numbers(source, "The chains"), names))


def _from_files(paths: list[Path], encoding: str | None) -> Chains:
    indexes = [path for path in paths if coda.is_index(path, encoding)]
    if not indexes and 0 < len(others := [path for path in paths if not coda.is_chain(path, encoding)]) < len(paths):
        indexes = others[:1]  # a damaged one, whose reader names the line
    if len(indexes) > 1:
        raise InputError(f"{indexes[0]} and {indexes[1]} are both CODA index files. Read each run by itself.")
    if indexes:
        chains = [path for path in paths if path not in indexes] or coda.chains_beside(indexes[0])
        draws, notes = coda.read_coda(indexes[0], chains, encoding)
        return Chains(draws, chains, notes)
    if coda.is_chain(paths[0], encoding):
        raise InputError(f"{paths[0]} has draws but no names. Give its CODA index file too, such as CODAindex.txt.")
    return Chains(_joined([_from_table(path, encoding) for path in paths]), paths)


def _from_table(source: Any, encoding: str | None = None) -> dict[str, Array]:
    """A column for each element, and perhaps one that says which chain a row belongs to."""
    table = read(source, encoding=encoding)
    if table.rows is None:
        return _from_mapping({name: to_numbers(table[name]) for name in table})
    roles = {name: fold(name).strip("_") for name in table}
    chain = next((distinct(table[name])[1] for name in table if roles[name] == "chain"), np.zeros(table.rows, int))
    rows = [np.flatnonzero(chain == chain_code) for chain_code in np.unique(chain)]
    # Stan ends the names of its sampler's statistics in two underscores.
    kept = [name for name in table if roles[name] not in (*_COUNTERS, "chain") and not name.endswith("__")]
    columns = {name: values for name in kept if not np.isnan(values := to_numbers(table[name])).all()}
    return _joined([{name: values[None, chain_rows] for name, values in columns.items()} for chain_rows in rows])


def _from_mapping(source: Mapping[str, Any]) -> dict[str, Array]:
    draws = {}
    for name, given in source.items():
        values = np.atleast_2d(_numbers(given, f"The draws of {name}"))
        for at in np.ndindex(values.shape[2:]):
            subscripts = f"[{','.join(str(place + 1) for place in at)}]" if at else ""
            draws[f"{name}{subscripts}"] = values[:, :, *at]
    return draws


def _from_array(values: Array, names: Sequence[str]) -> dict[str, Array]:
    if len(names) == 1 and (values.ndim == 1 or (values.ndim == 2 and values.shape[1] > 1)):
        values = values[..., None]
    if values.ndim not in (2, 3) or not len(set(names)) == len(names) == values.shape[-1]:
        raise InputError(
            "An array of chains has the axes (chain, draw, quantity) or (draw, quantity), and needs names= with a "
            f"different name for each quantity. Its shape is {values.shape}, and there are {len(set(names))} names."
        )
    return {name: np.atleast_2d(values[..., place]) for place, name in enumerate(names)}


def _numbers(given: Any, subject: str) -> Array:
    try:
        return np.array(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{subject} must be numbers, with the same number of draws in each chain.") from None


def _joined(chains: Sequence[dict[str, Array]]) -> dict[str, Array]:
    if not chains or not chains[0]:
        raise InputError("There are no draws.")
    if not_in_all := sorted(set().union(*chains) - set(chains[0]).intersection(*chains)):
        raise InputError(f"Some chains have {not_in_all[0]} and others do not.")
    if len(lengths := sorted({values.shape[1] for chain in chains for values in chain.values()})) > 1:
        raise InputError(f"Every chain needs as many draws, but they have from {lengths[0]:,} to {lengths[-1]:,}.")
    return {key: np.concatenate([chain[key] for chain in chains]) for key in chains[0]}
