"""`read_chains`: draws that were made elsewhere, as a fit."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from ..data.draws import read_draws
from ..errors import InputError, unknown
from ..inference.posterior import Posterior
from ..inference.problem import BARE, Problem, Provenance
from ..inference.settings import Request, Settings
from ..model.builder import dist
from ..model.builder.model import Model
from ..model.inputs import Inputs
from ..model.keys import ElementKey
from ..numerics.arrays import Array
from ..report.labels import listed
from .fit import Fit

_KEY = re.compile(r"([^\[\]/]+)(?:\[([^\[\]]+)\])?")

type Elements = dict[tuple[str, ...], Array]  # of one quantity, by their subscripts


def read_chains(
    source: Any,
    *,
    names: Sequence[str] = (),
    like: Fit | None = None,
    rename: Mapping[str, str] = {},
    burn_in: int = 0,
    thin: int = 1,
    label: str = "own",
    level: float | None = None,
    encoding: str | None = None,
) -> Fit:
    """Your own chains, to summarise, diagnose, plot and compare. docs/diagnostics.md lists the forms of `source`.

    `like` is a fit of the same model, whose labels replace subscripts that count from 1. `rename` goes from the
    chains' names to new ones. `burn_in` draws are dropped from each chain, and of the rest every `thin`-th is kept.
    `encoding` is that of text files, if it is not UTF-8.
    """
    for name, value, least in (("burn_in", burn_in, 0), ("thin", thin, 1)):
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    found = read_draws(source, [names] if isinstance(names, str) else list(names), encoding)
    _check(found.draws, burn_in, thin)
    draws = {key: values[:, burn_in::thin] for key, values in found.draws.items()}
    chains, length = next(iter(draws.values())).shape
    request = Request(chains=chains, level=(like or Request).level if level is None else level)
    model, state, notes = Model("chains"), {}, list(found.notes)
    for name, elements in _quantities(draws, rename).items():
        if like and name in like.names:
            elements = _relabelled(name, elements, like)
        # A corner constraint is monitored with the rest of its vector, and is no chain that failed to move.
        fixed = [at for at, values in elements.items() if not np.ptp(values)]
        if 0 < len(fixed) < len(elements):
            notes.append(f"{name}[{','.join(fixed[0])}]{f' and {len(fixed) - 1} more' * (len(fixed) > 1)} never moved.")
            elements = {at: values for at, values in elements.items() if np.ptp(values)}
        state[name] = _declare(model, name, elements)
    origin = f"read from {listed(path.name for path in found.files)}" if found.files else "given"
    provenance = Provenance(BARE, f"The chains were {origin}, without their model or data.", notes=tuple(notes))
    problem = Problem("chains", model.declaration, Inputs({}), data=provenance)
    settings = Settings(chains=chains, draws=length, warmup=burn_in)
    algorithm = " ".join([f"chains {origin}{f', thinned by {thin}' * (thin > 1)}.", *notes])
    return Fit(Posterior(problem, label, algorithm, settings, state, {}, request.level, markov=True))


def _check(draws: Mapping[str, Array], burn_in: int, thin: int) -> None:
    if len(shapes := {values.shape for values in draws.values()}) != 1:
        raise InputError("Every quantity needs the same numbers of chains and draws.")
    chains, length = shapes.pop()
    if chains > length > 0:
        raise InputError(f"These would be {chains:,} chains of {length} draws. The axes are chain, then draw.")
    if len(range(burn_in, length, thin)) < 4:
        raise InputError(f"A chain needs at least 4 draws after the burn-in and thinning. These have {length} in all.")
    for key, values in draws.items():
        if len(bad := np.argwhere(~np.isfinite(values[:, burn_in:]))):
            raise InputError(
                f"{key} is missing or infinite in draw {bad[0, 1] + burn_in + 1} of chain {bad[0, 0] + 1}."
            )


def _quantities(draws: Mapping[str, Array], rename: Mapping[str, str]) -> dict[str, Elements]:
    known = dict.fromkeys(name for key in draws for name in (ElementKey(key).variable, key))
    if absent := [name for name in rename if name not in known]:
        raise unknown("quantity of the chains", absent[0], known)
    found: dict[str, Elements] = {}
    for key, values in draws.items():
        name = ElementKey(key).variable
        key = rename.get(key, ElementKey(key).with_variable(rename.get(name, name))).strip()
        if not (match := _KEY.fullmatch(key)):
            raise InputError(f"'{key}' is not a name such as theta or b[2,3].")
        at = ElementKey(key).labels
        elements = found.setdefault(match[1].strip(), {})
        if at in elements or len(next(iter(elements), at)) != len(at):
            raise InputError(f"The chains have {match[1]} twice, or with different numbers of subscripts.")
        elements[at] = values
    return {name: _in_order(elements) for name, elements in found.items()}


def _in_order(elements: Elements) -> Elements:
    """Columns that were sorted as text have b[10] before b[2]. Labels that are words keep their order."""
    numbered = all(part.isdecimal() for at in elements for part in at)
    return {at: elements[at] for at in sorted(elements, key=lambda at: list(map(int, at)))} if numbered else elements


def _relabelled(name: str, elements: Elements, like: Fit) -> Elements:
    """Subscripts are positions from 1, unless a 0 or a word among them shows them to be labels already."""
    bound, subscripts = like.problem.bound, np.array(list(elements))
    if not subscripts.size or not all(part.isdecimal() and int(part) for part in subscripts.flat):
        return elements
    shape = bound.shapes[name]
    if subscripts.shape[1] != len(shape) or (subscripts.astype(int) > shape).any():
        if {ElementKey.spell(name, at) for at in elements} <= set(like.keys(name)):
            return elements
        size = " x ".join(map(str, shape)) or "1"
        raise InputError(f"The chains reach {name}[{','.join(subscripts[-1])}], but the fit's {name} has size {size}.")
    labels = [bound.labels(name, axis) for axis in range(len(shape))]
    return {
        tuple(str(own[int(part) - 1]) for own, part in zip(labels, at, strict=True)): values
        for at, values in elements.items()
    }


def _declare(model: Model, name: str, elements: Elements) -> Array:
    """Returns the state. The distribution stands for nothing but whether the values are whole numbers."""
    axes = [list(dict.fromkeys(labels)) for labels in zip(*elements, strict=True)]
    if math.prod(map(len, axes)) == len(elements):
        values = np.stack([elements[at] for at in product(*axes)], axis=-1)
    else:  # a part of an array is kept as a list of its elements
        axes, values = [[",".join(at) for at in elements]], np.stack(list(elements.values()), axis=-1)
    dims = tuple(f"{name} axis {axis}" for axis in range(1, len(axes) + 1))
    for dim, labels in zip(dims, axes, strict=True):
        model.dimension(dim, labels)
    whole = np.ptp(values) and (values == values.round()).all() and abs(values).max() < 2**31
    model.parameter(
        name, dist.DiscreteUniform(lower=values.min(), upper=values.max()) if whole else dist.Flat(), dims=dims
    )
    return values
