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
    """Read Markov chains that were made elsewhere, to summarise, diagnose, plot and compare them.

    Parameters
    ----------
    source : path, DataFrame, dict, array or a list of these
        A CODA index file, a table with a column for each element, a dict of arrays by chain and draw, or an array by
        chain, draw and quantity. A list of tables or dicts has one for each chain.
    names : list of str, optional
        The names of the quantities, if `source` is an array.
    like : Fit, optional
        A fit of the same model. Its labels replace subscripts that count from 1.
    rename : dict of str to str, optional
        New names, by the names that the chains have.
    burn_in : int, default 0
        The number of draws to discard from the start of each chain.
    thin : int, default 1
        Keep one draw in this many.
    label : str, default "own"
        What tables show in place of a backend's name.
    level : float, optional
        The probability of the credible intervals. By default, that of `like`, or 0.95.
    encoding : str, optional
        The encoding of text files, such as "cp1252", if it is not UTF-8.

    Returns
    -------
    Fit
        A fit without a model, so it gives no predictions, information criteria or prior checks.

    Examples
    --------
    >>> import numpy as np
    >>> draws = np.random.default_rng(1).normal(10, 1, size=(4, 1000))
    >>> fit = bb.read_chains({"theta": draws}, burn_in=200)
    >>> fit["theta"].shape, fit.converged
    ((4, 800), True)
    """
    for name, value, minimum in (("burn_in", burn_in, 0), ("thin", thin, 1)):
        if not isinstance(value, int | np.integer) or value < minimum:
            raise InputError(f"{name} must be a whole number, at least {minimum}, not {value!r}.")
    imported = read_draws(source, [names] if isinstance(names, str) else list(names), encoding)
    _check_draws(imported.draws, burn_in, thin)
    draws = {key: values[:, burn_in::thin] for key, values in imported.draws.items()}
    chains, length = next(iter(draws.values())).shape
    request = Request(chains=chains, level=(like or Request).level if level is None else level)
    model = Model("chains")
    state = {}
    notes = list(imported.notes)
    for name, elements in _by_quantity(draws, rename).items():
        if like and name in like.names:
            elements = _relabelled(name, elements, like)
        # A corner constraint is monitored with the rest of its vector, and is no chain that failed to move.
        constant = [index for index, values in elements.items() if not np.ptp(values)]
        if 0 < len(constant) < len(elements):
            others = f" and {len(constant) - 1} more" if len(constant) > 1 else ""
            notes.append(f"{ElementKey.spell(name, constant[0])}{others} never moved.")
            elements = {index: values for index, values in elements.items() if np.ptp(values)}
        state[name] = _declare(model, name, elements)
    origin = f"read from {listed(path.name for path in imported.files)}" if imported.files else "given"
    provenance = Provenance(BARE, f"The chains were {origin}, without their model or data.", notes=tuple(notes))
    problem = Problem("chains", model.declaration, Inputs({}), data=provenance)
    settings = Settings(chains=chains, draws=length, warmup=burn_in)
    thinning = f", thinned by {thin}" if thin > 1 else ""
    algorithm = " ".join([f"chains {origin}{thinning}.", *notes])
    return Fit(Posterior(problem, label, algorithm, settings, state, {}, request.level, markov=True))


def _check_draws(draws: Mapping[str, Array], burn_in: int, thin: int) -> None:
    if len(shapes := {values.shape for values in draws.values()}) != 1:
        raise InputError("Every quantity needs the same numbers of chains and draws.")
    chains, length = shapes.pop()
    if chains > length > 0:
        raise InputError(f"These would be {chains:,} chains of {length} draws. The axes are chain, then draw.")
    if len(range(burn_in, length, thin)) < 4:
        raise InputError(f"A chain needs at least 4 draws after the burn-in and thinning. These have {length} in all.")
    for key, values in draws.items():
        if len(not_finite := np.argwhere(~np.isfinite(values[:, burn_in:]))):
            chain, draw = not_finite[0]
            raise InputError(f"{key} is missing or infinite in draw {draw + burn_in + 1} of chain {chain + 1}.")


def _by_quantity(draws: Mapping[str, Array], rename: Mapping[str, str]) -> dict[str, Elements]:
    known = dict.fromkeys(name for key in draws for name in (ElementKey(key).variable, key))
    if absent := [name for name in rename if name not in known]:
        raise unknown("quantity of the chains", absent[0], known)
    quantities: dict[str, Elements] = {}
    for key, values in draws.items():
        name = ElementKey(key).variable
        key = rename.get(key, ElementKey(key).with_variable(rename.get(name, name))).strip()
        if not (match := _KEY.fullmatch(key)):
            raise InputError(f"'{key}' is not a name such as theta or b[2,3].")
        index = ElementKey(key).labels
        elements = quantities.setdefault(match[1].strip(), {})
        if index in elements or len(next(iter(elements), index)) != len(index):
            raise InputError(f"The chains have {match[1]} twice, or with different numbers of subscripts.")
        elements[index] = values
    return {name: _in_order(elements) for name, elements in quantities.items()}


def _in_order(elements: Elements) -> Elements:
    """Columns that were sorted as text have b[10] before b[2]. Labels that are words keep their order."""
    numbered = all(part.isdecimal() for index in elements for part in index)
    return (
        {index: elements[index] for index in sorted(elements, key=lambda index: list(map(int, index)))}
        if numbered
        else elements
    )


def _relabelled(name: str, elements: Elements, like: Fit) -> Elements:
    """Subscripts are positions from 1, unless a 0 or a word among them shows them to be labels already."""
    bound = like.problem.bound
    subscripts = np.array(list(elements))
    if not subscripts.size or not all(part.isdecimal() and int(part) for part in subscripts.flat):
        return elements
    shape = bound.shapes[name]
    if subscripts.shape[1] != len(shape) or (subscripts.astype(int) > shape).any():
        if {ElementKey.spell(name, index) for index in elements} <= set(like.keys(name)):
            return elements
        size = " x ".join(map(str, shape)) or "1"
        raise InputError(f"The chains reach {name}[{','.join(subscripts[-1])}], but the fit's {name} has size {size}.")
    labels = [bound.labels(name, axis) for axis in range(len(shape))]
    return {
        tuple(str(axis_labels[int(part) - 1]) for axis_labels, part in zip(labels, index, strict=True)): values
        for index, values in elements.items()
    }


def _declare(model: Model, name: str, elements: Elements) -> Array:
    """Declare the quantity and return its draws. Its distribution says only whether they are integers."""
    axes = [list(dict.fromkeys(labels)) for labels in zip(*elements, strict=True)]
    if math.prod(map(len, axes)) == len(elements):
        values = np.stack([elements[index] for index in product(*axes)], axis=-1)
    else:  # a part of an array is kept as a list of its elements
        axes = [[",".join(index) for index in elements]]
        values = np.stack(list(elements.values()), axis=-1)
    dims = tuple(f"{name} axis {axis}" for axis in range(1, len(axes) + 1))
    for dim, labels in zip(dims, axes, strict=True):
        model.dimension(dim, labels)
    is_integer = np.ptp(values) and (values == values.round()).all() and abs(values).max() < 2**31
    model.parameter(
        name, dist.DiscreteUniform(lower=values.min(), upper=values.max()) if is_integer else dist.Flat(), dims=dims
    )
    return values
